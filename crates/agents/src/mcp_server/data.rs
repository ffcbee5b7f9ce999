//! The tools `terms` and `read_json`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use tersely_message::a2al::Term;
use tersely_pack::{minify, text_from_bytes};
use tersely_stats::Outcome;
use tersely_system::files;

use super::{Said, Server};
use tersely_rewrite::{Call, ToolResult};

const MOST_ASKED: usize = 50;
const MOST_FOUND: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Terms {
    query: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadJson {
    path: PathBuf,
}

impl Server {
    pub(super) fn terms(&self, Terms { query }: &Terms) -> String {
        let vocabulary = &self.options.vocabulary;
        let look_up = |query: &str| {
            let exact: Option<Vec<_>> =
                query.split_whitespace().map(|word| vocabulary.get(word)).collect();
            let found = exact
                .unwrap_or_else(|| vocabulary.search(query).into_iter().take(MOST_FOUND).collect());
            let lines: Vec<_> = found
                .iter()
                .map(|Term { term, expansion, domain, .. }| {
                    format!("{term} = {expansion} ({domain})")
                })
                .collect();
            if lines.is_empty() { format!("{query:.80}: no such term") } else { lines.join("\n") }
        };
        let asked: Vec<_> =
            query.split(',').map(str::trim).filter(|query| !query.is_empty()).collect();
        match asked.len() {
            1..=MOST_ASKED => asked.into_iter().map(look_up).collect::<Vec<_>>().join("\n"),
            _ => format!("Ask for 1 to {MOST_ASKED} terms."),
        }
    }

    pub(super) fn read_json(&self, ReadJson { path }: &ReadJson) -> Said {
        let (name, rewriter) = (path.display(), &self.options.rewriter);
        let failed = |error: tersely_pack::Error| format!("{name}: {error}");
        let bytes = files::read(&self.readable(path)?)?.unwrap_or_default();
        let text = text_from_bytes(bytes).map_err(failed)?;
        let minified = minify(&text).map_err(failed)?;
        // The model has asked for the data, and not for the file's text.
        let rewritten = rewriter.rewrite(&ToolResult::new(&text, &Call::for_data()), None);
        let outcome = Outcome::of(&rewritten);
        let whole = rewritten.text.unwrap_or_else(|_| text.clone());
        let mut pager = self.pager.lock();
        let (outcome, page) = match pager.fits(&[&whole]) {
            true => (outcome, vec![whole]),
            false => {
                // JSON Lines are paged as the rows of one list.
                let raw = if minified.contains('\n') {
                    format!("[{}]", minified.trim().replace('\n', ","))
                } else {
                    text.clone()
                };
                (Outcome::Paged, pager.first("read_json", raw, true, usize::MAX))
            }
        };
        self.record(outcome, vec![text], &page);
        Ok(page)
    }

    /// A host asks its user before its own tools leave the project, and can't know that ours would.
    fn readable(&self, path: &Path) -> Result<PathBuf, String> {
        let (root, name) = (self.options.runner.root(), path.display());
        let real = root
            .join(path)
            .canonicalize()
            .map_err(|error| format!("can't read {name}: {error}"))?;
        let folders = self.options.readable.iter().map(PathBuf::as_path).chain([root]);
        if !folders
            .filter_map(|folder| folder.canonicalize().ok())
            .any(|folder| real.starts_with(folder))
        {
            return Err(format!(
                "{name} is outside the project; the user can allow its folder with --allow-read"
            ));
        }
        if real.is_file() { Ok(real) } else { Err(format!("{name} is not a file")) }
    }
}
