//! The one way in for a tool result.

use std::borrow::Cow;

use tersely_pack::{Level, Tokenizer, minify};

use crate::call::Call;
use crate::choose::{Chosen, choose};
use crate::document::without_marks;
use crate::history::History;
use crate::lines::kind_of;
use crate::mark::Marked;
use crate::outcome::{Kind, Reason, Rewritten};
use crate::propose::outlines;
use crate::selection::Selection;
use crate::tidy::tidy;

/// The longest token of the vocabularies that we know.
const MAX_TOKEN_BYTES: usize = 128;

/// The settings for rewriting tool results.
#[derive(Clone, Debug, Default)]
pub struct Rewriter {
    /// How much of the notation may be used.
    pub level: Level,
    /// The tokenizer under which a result never gets longer.
    pub tokenizer: Tokenizer,
    /// The tools whose results may change.
    pub selection: Selection,
}

/// One text that a tool gave.
#[derive(Clone, Copy)]
pub struct ToolResult<'r> {
    /// The text.
    pub text: &'r str,
    /// The call that it answers.
    pub call: &'r Call,
    /// Whether the API marks it as a failure.
    pub is_error: bool,
    /// How it was sent.
    pub shape: Shape,
}

/// How a result was sent, which restoring must know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// As a string.
    Text,
    /// As a JSON value of the request itself. The text is that value.
    Value,
    /// As one text block for each item. The text is the JSON list of them.
    Blocks,
}

impl<'r> ToolResult<'r> {
    /// A text that is not marked as a failure.
    pub fn new(text: &'r str, call: &'r Call) -> Self {
        Self { text, call, is_error: false, shape: Shape::Text }
    }
}

impl Rewriter {
    /// Rewrites a result, or says why it stays. A new text was restored and compared, and has fewer tokens.
    ///
    /// With a `history`, the text may build on the results in it, and is added to it.
    pub fn rewrite(&self, result: &ToolResult, history: Option<&mut History>) -> Rewritten {
        if let Some(reason) = self.reason_to_leave(result) {
            return leave(result, reason, history);
        }

        // Behind the proxy a result is packed already. With a history its plain text packs better.
        let plain = without_marks(result);
        let was_packed = matches!(plain, Cow::Owned(_));
        if was_packed && history.is_none() {
            return leave(result, Reason::Kept, None);
        }

        let tidied = self.tidied(&plain, result.call);
        let tidy_result = ToolResult { text: &tidied, ..*result };

        // The model needs the plain text after a failed edit, and when it repeats a read that got a pointer.
        let mut is_asked_again =
            history.as_ref().is_some_and(|history| history.follows_failed_edit(result.call));
        let proposals =
            if is_asked_again { Vec::new() } else { outlines(&tidy_result, self.level) };
        if let Some(chosen) = choose(self, &tidy_result, &proposals, history.as_deref()) {
            is_asked_again = history
                .as_ref()
                .is_some_and(|history| history.is_asked_again(result.call, &chosen.expanded));
            if !is_asked_again {
                return accept(chosen, &tidy_result, history);
            }
        }

        let proposed_kind = proposals.first().and_then(|proposal| proposal.kind);
        let kind = proposed_kind.unwrap_or_else(|| kind_of(&tidy_result));
        let text = if was_packed {
            Err(Reason::Kept)
        } else if let Cow::Owned(tidied) = tidied {
            Ok(tidied)
        } else if is_asked_again {
            Err(Reason::AskedAgain)
        } else if kind == Kind::File {
            Err(Reason::File)
        } else {
            Err(Reason::NotSmaller)
        };

        if let Some(history) = history {
            history.add_plain(result, text.as_deref().unwrap_or(result.text));
        }
        Rewritten { kind, text }
    }

    /// A text as a model should get it, where no call and no history are known.
    pub fn rewrite_data<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match self.rewrite(&ToolResult::new(text, &Call::for_data()), None).text {
            Ok(rewritten) => rewritten.into(),
            Err(_) => text.into(),
        }
    }

    fn reason_to_leave(&self, result: &ToolResult) -> Option<Reason> {
        let is_chosen = match &result.call.tool {
            Some(tool) => self.selection.chooses(tool),
            None => self.selection.chooses_all(),
        };

        if !is_chosen {
            Some(Reason::Skipped)
        } else if result.call.is_by_program {
            Some(Reason::ForProgram)
        } else {
            None
        }
    }

    fn tidied<'t>(&self, text: &'t str, call: &Call) -> Cow<'t, str> {
        let tidied = tidy(text, call);

        // The built-in tokenizers split at white space and marks, so dropping those always saves.
        let needs_count = matches!(tidied, Cow::Owned(_)) && !self.tokenizer.is_built_in();
        if needs_count && self.tokens(&[&tidied]) >= self.tokens(&[text]) {
            return text.into();
        }
        tidied
    }

    /// The tokens of some texts. One that can't be counted has at most a token a byte.
    pub fn tokens(&self, texts: &[impl AsRef<str>]) -> usize {
        let texts = texts.iter().map(AsRef::as_ref);
        texts.map(|text| self.tokenizer.count(text).unwrap_or(text.len())).sum()
    }

    /// Whether some texts keep to a budget of tokens. It counts only where their length leaves a doubt.
    pub fn fits(&self, texts: &[impl AsRef<str>], budget: usize) -> bool {
        let bytes: usize = texts.iter().map(|text| text.as_ref().len()).sum();
        // A token has at least one byte, and at most `MAX_TOKEN_BYTES`.
        bytes <= budget || (bytes / MAX_TOKEN_BYTES <= budget && self.tokens(texts) <= budget)
    }
}

/// Gives out a chosen text, and adds it to the history.
fn accept(chosen: Chosen, result: &ToolResult, history: Option<&mut History>) -> Rewritten {
    let Chosen { text, kind, expanded } = chosen;
    if let Some(history) = history {
        let marked = Marked::parse(&text).expect("the check has read this mark");
        history.add_marked(result, &marked, expanded);
    }
    Rewritten { kind: kind.unwrap_or_else(|| kind_of(result)), text: Ok(text) }
}

/// Leaves a result as it is. It still joins the history, as later results may point into it.
pub(crate) fn leave(
    result: &ToolResult,
    reason: Reason,
    history: Option<&mut History>,
) -> Rewritten {
    if let Some(history) = history {
        history.add_plain(result, result.text);
    }
    Rewritten { kind: kind_of(result), text: Err(reason) }
}

/// A text minified, if it is one JSON value.
pub fn one_value(text: &str) -> Option<Cow<'_, str>> {
    // Minified JSON has a line break only between the values of JSON Lines.
    minify(text).ok().filter(|json| !json.is_empty() && !json.as_bytes().contains(&b'\n'))
}
