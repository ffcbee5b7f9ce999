//! The outlines that a result could have. `choose` packs, checks and counts them.

use tersely_pack::Level;

use crate::formats::{self, Format, wrapper};
use crate::outcome::Kind;
use crate::outline;
use crate::rewriter::{Shape, ToolResult, one_value};

/// No shorter text can pay for a mark.
const SHORTEST: usize = 40;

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

/// Those with data come first.
pub(crate) fn outlines(result: &ToolResult, level: Level) -> Vec<Proposal> {
    let ToolResult { text, call, shape, .. } = *result;
    if text.len() < SHORTEST || outline::has_sigil(text) {
        return Vec::new();
    }

    if call.gives_file_text() {
        if shape != Shape::Text {
            return Vec::new();
        }
        // Unescaping shows a file as it is. But a JSON file on disk must not be taken for a wrapper.
        let opened =
            (call.may_wrap_file && wrapper::is_text_block(text)).then(|| wrapper::open(text));
        return vec![match opened.flatten() {
            Some(outline) => Proposal::new(outline, Some(Kind::File)),
            None => Proposal::new(text.into(), None),
        }];
    }

    let mut proposals = Vec::new();
    let json = one_value(text);
    if let Some(json) = &json {
        proposals.push(Proposal::of_data(&Format::of_shape(shape), json));
    }
    if shape != Shape::Text {
        return proposals;
    }

    let opened = wrapper::open(text);
    if opened.is_none() && json.is_some() {
        return proposals;
    }
    let wrapper_kind = opened.as_ref().map(|_| Kind::Wrapper);
    let outline = opened.unwrap_or_else(|| text.into());

    let found = formats::find_data(&outline, call, level);
    let is_all_data = found.as_ref().is_some_and(|found| found.is_nearly_all);
    proposals
        .extend(found.map(|found| Proposal::new(found.outline, wrapper_kind.or(Some(found.kind)))));
    if !is_all_data {
        proposals.push(Proposal::new(outline, wrapper_kind));
    }
    proposals
}
