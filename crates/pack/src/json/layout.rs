//! Puts white space back into minified JSON, in the ways that common libraries do.

use super::escape::string_len;
use super::minify;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::expansion_budget;

/// The widest indent that `json(… indent=N)` takes.
pub(crate) const MAX_INDENT: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Minified,
    /// A space after each `,` and `:`, as Python writes by default.
    Spaced,
    /// An item a line, indented by this many spaces a level.
    Indented(u8),
}

/// Lays out JSON with an item a line and an indent of two spaces, changing nothing else.
///
/// Each value of JSON Lines is laid out in turn.
///
/// # Errors
///
/// The text is not JSON or JSON Lines, or it or the result exceeds a limit.
pub fn pretty(json: &str) -> Result<String> {
    let limit = expansion_budget(json.len());
    Layout::Indented(2).apply(&minify(json)?, limit).ok_or_else(|| {
        let message = format!("indented, the JSON passes the limit of {} MiB", limit >> 20);
        Error::new(ErrorKind::Limit, message).with_hint("leave it minified")
    })
}

impl Layout {
    /// The text in this layout, or `None` if that is longer than `limit`.
    pub(crate) fn apply(self, minified: &str, limit: usize) -> Option<String> {
        let mut out = String::with_capacity(minified.len());
        let mut rest = minified;
        let mut depth = 0;
        // Indents can make deep JSON far larger, so the limit is checked as the text grows.
        while !rest.is_empty() && out.len() <= limit {
            let (token, after) = rest.split_at(token_len(rest.as_bytes()));
            rest = after;

            if matches!(token, "]" | "}") {
                depth -= 1;
                self.break_line(&mut out, depth);
            }
            out.push_str(token);
            match token {
                "[" | "{" => {
                    depth += 1;
                    self.break_line(&mut out, depth);
                }
                "," | ":" if self == Self::Spaced => out.push(' '),
                ":" if self != Self::Minified => out.push(' '),
                "," => self.break_line(&mut out, depth),
                _ => {}
            }
        }
        if out.len() <= limit { Some(out) } else { None }
    }

    fn break_line(self, out: &mut String, depth: usize) {
        if let Self::Indented(width) = self {
            out.push('\n');
            out.extend(std::iter::repeat_n(' ', depth * usize::from(width)));
        }
    }
}

/// The length of the first token of minified JSON. An empty list or object is one token.
pub(crate) fn token_len(minified: &[u8]) -> usize {
    match minified {
        [b'"', ..] => string_len(minified),
        [b'[', b']', ..] | [b'{', b'}', ..] => 2,
        _ => {
            let next_mark = minified
                .iter()
                .position(|byte| matches!(byte, b',' | b':' | b'[' | b']' | b'{' | b'}' | b'\n'));
            // A mark at the very start is itself the token.
            next_mark.unwrap_or(minified.len()).max(1)
        }
    }
}
