//! Texts that stand alone: the files of `tersely pack --from`, and the results of the MCP proxy.

use std::borrow::Cow;

use tersely_pack::internal::{csv, pack_body, yaml};
use tersely_pack::{Packer, minify, unpack};

use crate::call::Call;
use crate::choose::choose;
use crate::error::{Error, Result};
use crate::expand::expand_alone;
use crate::formats::{Format, python, wrapper};
use crate::mark::{self, Mark, Marked, check_of};
use crate::outline::{self, render};
use crate::propose::Proposal;
use crate::rewriter::{Rewriter, ToolResult};

/// What a document is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// YAML, with any number of documents.
    Yaml,
    /// CSV or TSV with a header.
    Csv,
    /// One Python literal.
    Python,
    /// Anything that a tool may return.
    Text,
}

/// A packed document.
#[derive(Clone, Debug)]
pub struct Document {
    /// What [`restore`] reads.
    pub text: String,
    /// Why its data could not be told from its text, if so.
    pub why_text: Option<&'static str>,
}

impl Language {
    fn why_text(self) -> Option<&'static str> {
        match self {
            Self::Yaml => {
                Some("it has comments, anchors, tags, or values that YAML's readers disagree on")
            }
            Self::Csv => Some(
                "it is not a header and rows of the same two or more columns, with regular quotes",
            ),
            Self::Python => Some("it has a value that would not come back the same"),
            Self::Text => None,
        }
    }
}

impl Rewriter {
    /// Packs a document so that [`restore`] gives it back.
    ///
    /// What its data would lose, such as the comments of YAML, makes it go as text.
    ///
    /// # Errors
    ///
    /// The text is not in that language.
    pub fn pack_document(&self, text: &str, language: Language) -> Result<Document> {
        let data = read_document(text, language)?;
        let why_text = language.why_text().filter(|_| data.is_none() && !text.trim().is_empty());

        if let Some((format, json)) = data {
            let mut proposal = Proposal::of_data(&format, &json);
            proposal.is_read_back = language == Language::Yaml
                && yaml::to_json(&yaml_text(&format, &json))?.map(Format::of_yaml)
                    == Some((format, json));
            if text.ends_with('\n') {
                proposal.outline.push('\n');
            }
            if let Some(chosen) =
                choose(self, &ToolResult::new(text, &Call::for_data()), &[proposal], None)
            {
                return Ok(Document { text: chosen.text, why_text });
            }
        }

        // A table may stand below a title. In other files, tidying could take a value's own spaces for padding.
        let is_text = language == Language::Text || language == Language::Csv && why_text.is_some();
        let packed = if is_text { self.rewrite_data(text) } else { text.into() };
        let is_marked = packed != text && Marked::parse(&packed).is_some();
        let text = if is_marked || is_plain_text(&packed) {
            packed.into_owned()
        } else {
            marked_as_it_is(&packed)
        };
        Ok(Document { text, why_text })
    }

    /// JSON under a legend that says whether it is all of a result, even where that saves nothing.
    ///
    /// # Errors
    ///
    /// The text is not JSON.
    pub fn pack_page(&self, json: &str, is_complete: bool) -> Result<String> {
        let packer = Packer::new().level(self.level).tokenizer(self.tokenizer.clone());
        let packed = packer.legend(true).pack(json)?;

        let extent = if is_complete { "complete" } else { "in part" };
        Ok(match packed.strip_prefix("# packed JSON:") {
            Some(rest) => format!("# packed JSON, {extent}:{rest}"),
            None => format!("# packed JSON, {extent}: minified\n{packed}"),
        })
    }
}

/// None where the data can't be told from the text without a loss.
fn read_document(text: &str, language: Language) -> Result<Option<(Format, String)>> {
    match language {
        Language::Text => Ok(None),
        _ if text.trim().is_empty() => Ok(None),
        Language::Yaml => Ok(yaml::to_json(text)?.map(Format::of_yaml)),
        Language::Csv => {
            let table = csv::to_json(text.trim_end_matches(['\r', '\n']));
            Ok(table.map(|(delimiter, json)| (Format::Csv(delimiter), json)))
        }
        Language::Python => python::read_document(text),
    }
}

fn yaml_text(format: &Format, json: &str) -> String {
    format.write(json).unwrap_or_default()
}

/// A text that `unpack` would misread or refuse needs a mark, though that makes it longer.
fn marked_as_it_is(text: &str) -> String {
    if !outline::has_sigil(text) {
        return Mark::Text { check: check_of(text) }.above(&[], text);
    }

    let json = tersely_pack::internal::quoted(text);
    let outline = outline::of_data(&Format::Verbatim, &json);
    let body = pack_body(&json, tersely_pack::Level::Plain).text;
    let body = if body.contains(outline::END) { json } else { body };
    Mark::Text { check: check_of(&outline) }.above(&[], &outline::of_data(&Format::Verbatim, &body))
}

/// Whether a text of several lines neither begins nor ends as packed JSON does, so that it stands for itself.
fn is_plain_text(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim();
    let Some((first, _)) = text.split_once('\n') else { return false };
    let last = text.rsplit('\n').next().unwrap_or(text).trim_start();

    let after_name = first.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    let begins_packed = first.starts_with(['{', '"', '$', '@'])
        || first.starts_with('[') && !is_log_line(first)
        || first.starts_with("# packed")
        || first.starts_with("record ")
        || after_name.starts_with('(')
        || minify(first).is_ok();
    !begins_packed && (!last.starts_with([']', '}']) || text.contains("\n\n"))
}

/// As in `[INFO] Building`.
fn is_log_line(line: &str) -> bool {
    line.split_once("] ").is_some_and(|(label, _)| !label[1..].contains(['[', '{', '(', '"']))
}

/// Whether [`restore`] is for this text, and not `unpack`.
pub fn is_rewritten(text: &str) -> bool {
    match Marked::parse(text) {
        Some(marked) => matches!(marked.mark, Mark::Text { .. }),
        None => is_plain_text(text),
    }
}

/// Gives back the text that a rewritten one stands for. A text with no mark stands for itself.
///
/// # Errors
///
/// The text is damaged, or builds on other results.
pub fn restore(text: &str) -> Result<String> {
    let Some(marked) = Marked::parse(text) else { return Ok(text.into()) };
    if marked.mark == Mark::Json {
        return Ok(unpack(text)?);
    }

    let expanded = match expand_alone(&marked, &Call::for_data()) {
        Ok(expanded) => expanded,
        Err(error) => {
            let mended = forms_before_saving(text)
                .iter()
                .find_map(|form| expand_alone(&Marked::parse(form)?, &Call::for_data()).ok());
            mended.ok_or_else(|| moved_past_mark(error, text, marked.body))?
        }
    };
    render(&expanded.outline)
}

/// What a text may have been before an editor changed its line breaks or its end. The check tells which.
fn forms_before_saving(text: &str) -> [String; 5] {
    let text = text.replace("\r\n", "\n");
    let without_last_break = text.strip_suffix('\n').unwrap_or(&text);
    [
        text.clone(),
        without_last_break.to_owned(),
        format!("{text}\n"),
        text.trim_end().to_owned(),
        format!("{}\n", text.trim_end()),
    ]
}

fn moved_past_mark(error: Error, text: &str, body: &str) -> Error {
    let offset = error.place().map_or(0, |place| text.len() - body.len() + place.offset);
    error.at(text, offset)
}

/// The plain text of a result that the proxy has packed, also below a host's own lines or within its wrapper.
pub(crate) fn without_marks<'r>(result: &ToolResult<'r>) -> Cow<'r, str> {
    let text = result.text;
    let start = memchr::memmem::find(text.as_bytes(), mark::START.as_bytes());
    let Some(start) = start.filter(|_| !result.call.gives_file_text()) else { return text.into() };

    let plain = if start == 0 || text[..start].ends_with('\n') {
        standing_alone(&text[start..]).map(|plain| format!("{}{plain}", &text[..start]))
    } else {
        wrapper::with_contents(text, standing_alone)
    };
    plain.map_or(text.into(), Cow::Owned)
}

/// What a text stands for, if it has a mark that needs no history, and is whole.
fn standing_alone(text: &str) -> Option<String> {
    render(&outline_standing_alone(text)?).ok()
}

pub(crate) fn outline_standing_alone(text: &str) -> Option<String> {
    let marked = Marked::parse(text)?;
    if !matches!(marked.mark, Mark::Json | Mark::Text { .. }) {
        return None;
    }
    Some(expand_alone(&marked, &Call::for_data()).ok()?.outline)
}
