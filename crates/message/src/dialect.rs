//! Tells which language a text is in.

use crate::a2al::letterhead::Letterhead;
use crate::builder::is_command;
use crate::text::non_blank_lines;
use crate::{a2al, ail};

/// How many lines are searched for AIL, which may follow an introduction.
const MAX_SEARCHED_LINES: usize = 20;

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
        let first = non_blank_lines(text).next()?;
        if a2al::begins_like_header(first) {
            return Some(Self::A2al);
        }

        // Valid AIL wins, because the body of a hybrid message may quote a note.
        if a2al::holds_note(text) && ail::decode(text).is_err() {
            return Some(Self::A2al);
        }

        if begins_like_ail(text) {
            return Some(Self::Ail);
        }
        let has_ail_below = non_blank_lines(text).take(MAX_SEARCHED_LINES).any(is_like_ail);
        if (has_ail_below && !is_letter(text)) || ail::decode(text).is_ok() {
            Some(Self::Ail)
        } else {
            None
        }
    }
}

/// Whether the first line of a text is meant as a command, even in lower case.
pub fn begins_like_ail(text: &str) -> bool {
    let Some(first) = non_blank_lines(text).next() else { return false };
    // `From: Ann. To: Bob` looks like a command in lower case.
    is_like_ail(first) || (is_like_ail(&first.to_ascii_uppercase()) && !is_letter(text))
}

fn is_letter(text: &str) -> bool {
    Letterhead::read(text).from.is_some()
}

/// Whether a line begins with a route, or with a command that isn't just the label of a sentence.
fn is_like_ail(line: &str) -> bool {
    let (head, rest) = line.split_once(':').unwrap_or((line, ""));
    if let Some((sender, receiver)) = head.replace("->", "→").split_once('→')
        && is_like_name(sender.trim())
        && is_like_name(receiver.trim())
    {
        return true;
    }

    is_command(head.trim_end()) && (rest.trim().is_empty() || !is_sentence(rest))
}

/// Whether one side of an arrow could name agents. Only quotes and lists may hold spaces.
fn is_like_name(side: &str) -> bool {
    side.starts_with(['"', '[']) || !side.contains(' ')
}

fn is_sentence(rest: &str) -> bool {
    rest.starts_with(' ') && rest.trim().contains(' ') && !rest.contains([':', '|'])
}
