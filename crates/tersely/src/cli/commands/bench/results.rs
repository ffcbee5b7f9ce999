//! Measures the files that are tool results: whole requests, and single texts.

use tersely_rewrite::request;
use tersely_rewrite::{Call, Rewriter, ToolResult};

use super::{Kind, Row};
use crate::cli::failure::Result;
use crate::cli::read_input::Input;

/// None if the file is not a request that has tool results.
pub(super) fn request(rewriter: &Rewriter, path: &str, file: &Input) -> Result<Option<Row>> {
    if !request::results(&file.text).is_ok_and(|results| !results.is_empty()) {
        return Ok(None);
    }
    let shrunk = file.apply(|text| request::shrink(rewriter, text))?;
    file.apply(|_| request::restore(rewriter, &shrunk.request))?;

    let mut before = 0;
    let mut after = 0;
    for report in &shrunk.reports {
        let own = rewriter.tokens(&report.before);
        before += own;
        after += report.rewritten.text.as_ref().map_or(own, |text| rewriter.tokens(&[text]));
    }
    Ok(Some(Row::of_file(path, Kind::Request, before, after)))
}

pub(super) fn text(rewriter: &Rewriter, path: &str, file: &Input) -> Row {
    let rewritten = rewriter.rewrite(&ToolResult::new(&file.text, &Call::for_data()), None);
    let before = rewriter.tokens(&[&file.text]);
    let after = rewritten.text.map_or(before, |text| rewriter.tokens(&[text]));
    Row::of_file(path, Kind::Text, before, after)
}
