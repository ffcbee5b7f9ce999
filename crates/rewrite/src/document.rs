//! Texts that stand alone: the files of `tersely pack --from`, and the results of the MCP proxy.

use std::borrow::Cow;

use tersely_pack::internal::{csv, pack_body, without_bom, yaml};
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
        let why_text =
            if data.is_none() && !text.trim().is_empty() { language.why_text() } else { None };

        if let Some((format, json)) = data {
            let mut proposal = Proposal::of_data(&format, &json);
            proposal.is_read_back = language == Language::Yaml && yaml_reads_back(format, json)?;
            if text.ends_with('\n') {
                proposal.outline.push('\n');
            }

            let call = Call::for_data();
            if let Some(chosen) = choose(self, &ToolResult::new(text, &call), &[proposal], None) {
                return Ok(Document { text: chosen.text, why_text });
            }
        }

        // A table may stand below a title. In other files, tidying could take a value's own spaces for padding.
        let is_text =
            language == Language::Text || (language == Language::Csv && why_text.is_some());
        let packed = if is_text { self.rewrite_data(text) } else { text.into() };

        let is_marked = packed != text && Marked::parse(&packed).is_some();
        if is_marked || is_plain_text(without_bom(&packed)) {
            return Ok(Document { text: packed.into_owned(), why_text });
        }
        Ok(Document { text: with_mark_only(&packed), why_text })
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

/// Whether the YAML that restoring would write reads as the same data.
fn yaml_reads_back(format: Format, json: String) -> Result<bool> {
    let Some(written) = format.write(&json) else { return Ok(false) };
    Ok(yaml::to_json(&written)?.map(Format::of_yaml) == Some((format, json)))
}

/// A text that `unpack` would misread or refuse needs a mark, though that makes it longer.
fn with_mark_only(text: &str) -> String {
    if !outline::has_sigil(text) {
        return Mark::Text { check: check_of(text) }.above(&[], text);
    }

    // A line that begins with the sigil would be read as a directive, so the text goes as one string.
    let json = tersely_pack::internal::quoted(text);
    let check = check_of(&outline::of_data(&Format::Verbatim, &json));

    let packed = pack_body(&json, tersely_pack::Level::Plain).text;
    let body = if packed.contains(outline::END) { json } else { packed };
    Mark::Text { check }.above(&[], &outline::of_data(&Format::Verbatim, &body))
}

/// Whether a text of several lines neither begins nor ends as packed JSON does, so that it stands for itself.
fn is_plain_text(text: &str) -> bool {
    let text = text.trim();
    let Some((first, _)) = text.split_once('\n') else { return false };
    let last = text.rsplit('\n').next().unwrap_or(text).trim_start();

    let after_name = first.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    let begins_packed = first.starts_with(['{', '"', '$', '@'])
        || (first.starts_with('[') && !is_log_line(first))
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
        None => is_plain_text(without_bom(text)),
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

    let error = match expand_alone(&marked, &Call::for_data()) {
        Ok(expanded) => return render(&expanded.outline),
        Err(error) => error,
    };

    // If no other form is intact either, the error of the text as it came is the one to report.
    for form in forms_before_saving(text) {
        if let Some(marked) = Marked::parse(&form)
            && let Ok(expanded) = expand_alone(&marked, &Call::for_data())
        {
            return render(&expanded.outline);
        }
    }
    Err(with_place_in_text(error, text, marked.body))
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

/// Turns an error's place in the body into its place in the whole text.
fn with_place_in_text(error: Error, text: &str, body: &str) -> Error {
    let offset = error.place().map_or(0, |place| text.len() - body.len() + place.offset);
    error.at(text, offset)
}

/// The plain text of a result that the proxy has packed, also below a host's own lines or within its wrapper.
pub(crate) fn without_marks<'r>(result: &ToolResult<'r>) -> Cow<'r, str> {
    let text = result.text;
    if result.call.gives_file_text() {
        return text.into();
    }
    let Some(start) = memchr::memmem::find(text.as_bytes(), mark::START.as_bytes()) else {
        return text.into();
    };

    let plain = if start == 0 || text[..start].ends_with('\n') {
        restore_standalone(&text[start..]).map(|plain| format!("{}{plain}", &text[..start]))
    } else {
        wrapper::with_contents(text, restore_standalone)
    };
    plain.map_or(text.into(), Cow::Owned)
}

/// What a text stands for, if it has a mark that needs no history, and is whole.
fn restore_standalone(text: &str) -> Option<String> {
    render(&standalone_outline(text)?).ok()
}

/// The outline of a text whose mark needs no history. None also if it only looks like one of ours.
pub(crate) fn standalone_outline(text: &str) -> Option<String> {
    let marked = Marked::parse(text)?;
    if !matches!(marked.mark, Mark::Json | Mark::Text { .. }) {
        return None;
    }
    Some(expand_alone(&marked, &Call::for_data()).ok()?.outline)
}
