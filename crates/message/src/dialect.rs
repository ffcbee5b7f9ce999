//! Tells which language a text is in.

use crate::builder::is_command;
use crate::text::filled_lines;
use crate::{a2al, ail};

/// A language of messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// Commands, like `A→B:DO:task:build`.
    Ail,
    /// Notes under a header, like `from=A; to=B; date=2026-05-13; topic=build`.
    A2al,
}

impl Dialect {
    /// The dialect that a text is meant to be in, even if it has faults. `None` if it looks like neither.
    ///
    /// ```
    /// use tersely_message::Dialect;
    ///
    /// assert_eq!(Dialect::of("A->B:PING"), Some(Dialect::Ail));
    /// assert_eq!(Dialect::of("From = A; To = B"), Some(Dialect::A2al));
    /// assert_eq!(Dialect::of("Dear B, the build is done."), None);
    /// ```
    pub fn of(text: &str) -> Option<Self> {
        const LINES_LOOKED_AT: usize = 20;
        let first = filled_lines(text).next()?;
        if a2al::begins_like_header(first) {
            return Some(Self::A2al);
        }
        // The body of a hybrid may quote a note.
        if a2al::holds_note(text) && ail::decode(text).is_err() {
            return Some(Self::A2al);
        }
        let is_ail = is_like_ail(&first.to_ascii_uppercase())
            || filled_lines(text).take(LINES_LOOKED_AT).any(is_like_ail)
            || ail::decode(text).is_ok();
        is_ail.then_some(Self::Ail)
    }
}

/// Whether a line begins with a route, or with a command as a sentence would not.
fn is_like_ail(line: &str) -> bool {
    let (head, rest) = line.split_once(':').unwrap_or((line, ""));
    let is_route = head.replace("->", "→").split_once('→').is_some_and(|(sender, receiver)| {
        let is_name = |side: &str| side.starts_with(['"', '[']) || !side.contains(' ');
        is_name(sender.trim()) && is_name(receiver.trim())
    });
    is_route || (is_command(head.trim_end()) && (rest.trim().is_empty() || !is_sentence(rest)))
}

fn is_sentence(rest: &str) -> bool {
    rest.starts_with(' ') && rest.trim().contains(' ') && !rest.contains([':', '|'])
}
