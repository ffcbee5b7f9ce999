//! The outlines that a result could have. `choose` packs, checks and counts them.

use tersely_pack::Level;

use crate::call::Call;
use crate::formats::{self, Format, wrapper};
use crate::outcome::Kind;
use crate::outline;
use crate::rewriter::{Shape, ToolResult, one_value};

/// No shorter text can pay for a mark.
const MIN_TEXT_BYTES: usize = 40;

pub(crate) struct Proposal {
    pub(crate) outline: String,
    /// The format of most of its data. None if it is all lines of text.
    pub(crate) kind: Option<Kind>,
    /// Whether its data was compared by reading it again. That allows `~` to come back as `null`.
    pub(crate) is_read_back: bool,
}

impl Proposal {
    fn new(outline: String, kind: Option<Kind>) -> Self {
        Self { outline, kind, is_read_back: false }
    }

    pub(crate) fn of_data(format: &Format, json: &str) -> Self {
        Self::new(outline::of_data(format, json), Some(format.kind()))
    }
}

/// The proposals for a result. Those that pack data come before the one that only shortens lines.
pub(crate) fn outlines(result: &ToolResult, level: Level) -> Vec<Proposal> {
    let ToolResult { text, call, shape, .. } = *result;
    if text.len() < MIN_TEXT_BYTES || outline::has_sigil(text) {
        return Vec::new();
    }

    if call.gives_file_text() {
        if shape != Shape::Text {
            return Vec::new();
        }
        return vec![file_text_outline(text, call)];
    }

    let mut proposals = Vec::new();
    let json = one_value(text);
    if let Some(json) = &json {
        proposals.push(Proposal::of_data(&Format::of_shape(shape), json));
    }
    if shape != Shape::Text {
        return proposals;
    }

    let (outline, wrapper_kind) = match wrapper::open(text) {
        Some(opened) => (opened, Some(Kind::Wrapper)),
        None if json.is_some() => return proposals,
        None => (text.into(), None),
    };

    if let Some(found) = formats::find_data(&outline, call, level) {
        proposals.push(Proposal::new(found.outline, wrapper_kind.or(Some(found.kind))));
        if found.is_nearly_all {
            return proposals;
        }
    }
    proposals.push(Proposal::new(outline, wrapper_kind));
    proposals
}

/// File text is never reshaped, so its only outline is the text itself.
fn file_text_outline(text: &str, call: &Call) -> Proposal {
    // Unescaping shows a file as it is. But a JSON file on disk must not be taken for a wrapper.
    if call.may_wrap_file
        && wrapper::is_text_block(text)
        && let Some(outline) = wrapper::open(text)
    {
        return Proposal::new(outline, Some(Kind::File));
    }
    Proposal::new(text.into(), None)
}
