//! Moves through the source: blanks, names and strings.

use std::sync::Arc;

use super::{Kind, Node};
use crate::problem::{Problem, shown};

pub(super) type Parsed<T> = Result<T, Problem>;

const DEEPEST: usize = 200;

/// Each opening quote with its closing one. Chat windows and word processors curl them.
const QUOTES: [(char, char); 6] =
    [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('„', '“')];

pub(super) struct Cursor {
    pub(super) source: Arc<str>,
    pub(super) at: usize,
    pub(super) depth: usize,
    /// In a condition, `>` compares and `then` ends it.
    pub(super) is_condition: bool,
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of the name that a text begins with. Scripts have `-` in theirs, and `:` or a first digit as after a scope.
pub(super) fn name_len(text: &str, is_scoped: bool) -> usize {
    if !text.starts_with(|c: char| is_name_char(c) && (is_scoped || !c.is_ascii_digit())) {
        return 0;
    }
    let joins = |at: usize, c: char| {
        (c == '-' || (c == ':' && is_scoped)) && text[at + 1..].starts_with(is_name_char)
    };
    text.char_indices()
        .find(|&(at, c)| !is_name_char(c) && !joins(at, c))
        .map_or(text.len(), |(at, _)| at)
}

/// The length of the dotted name that a text begins with. `.then(` and its like are no part of it.
pub(super) fn path_len(text: &str) -> usize {
    let mut end = match name_len(text, false) {
        plain if matches!(&text[..plain], "" | "ACL") => plain,
        _ => name_len(text, true),
    };
    while let Some(rest) = text[end..].strip_prefix('.').filter(|_| end > 0) {
        let length = name_len(rest, true);
        if length == 0 || matches!(&rest[..length], "then" | "catch" | "finally") {
            break;
        }
        end += 1 + length;
    }
    end
}

impl Cursor {
    pub(super) fn new(source: Arc<str>, at: usize) -> Self {
        Self { source, at, depth: 0, is_condition: false }
    }

    pub(super) fn rest(&self) -> &str {
        &self.source[self.at..]
    }

    pub(super) fn line(&self) -> &str {
        self.rest().split(['\n', '\r']).next().unwrap_or_default()
    }

    /// Passes blanks and a comment, but no line break.
    pub(super) fn skip_blanks(&mut self) {
        let rest = self.rest().trim_start_matches(|c: char| {
            (c.is_whitespace() || c == '\u{feff}') && !matches!(c, '\n' | '\r')
        });
        self.at = self.source.len() - rest.len();
        if self.rest().starts_with('#') || self.rest().starts_with("//") {
            self.at += self.line().len();
        }
    }

    pub(super) fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.rest().starts_with(['\n', '\r']) {
            self.at += 1;
            self.skip_blanks();
        }
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        self.attempt(|cursor| {
            cursor.skip_blanks();
            let is_there = cursor.rest().starts_with(mark);
            cursor.at += if is_there { mark.len() } else { 0 };
            is_there
        })
    }

    /// Like `eat`, on this line or at the start of the next that isn't blank.
    pub(super) fn eat_below(&mut self, mark: &str) -> bool {
        self.attempt(|cursor| {
            cursor.skip_lines();
            cursor.eat(mark)
        })
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.attempt(|cursor| {
            cursor.eat_below(word)
                && !cursor.rest().starts_with(|c| is_name_char(c) || c == '-' || c == '.')
        })
    }

    /// Goes back unless the step succeeds.
    pub(super) fn attempt(&mut self, step: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.at;
        let has_succeeded = step(self);
        self.at = if has_succeeded { self.at } else { start };
        has_succeeded
    }

    pub(super) fn expect(&mut self, mark: &str, hint: &str) -> Parsed<()> {
        self.skip_lines();
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"), hint)) }
    }

    pub(super) fn expected(&self, what: &str, hint: &str) -> Problem {
        match (self.rest().trim().is_empty(), self.line().trim()) {
            (true, _) => {
                Problem::new("cut-off", format!("the text ends too early: expected {what}"), hint)
                    .at(&self.source, self.source.trim_end().len())
            }
            (_, "") => {
                Problem::new("syntax", format!("expected {what}, found the end of the line"), hint)
                    .at(&self.source, self.at)
            }
            (_, found) => {
                Problem::new("syntax", format!("expected {what}, found {}", shown(found)), hint)
                    .at(&self.source, self.at)
            }
        }
    }

    pub(super) fn take(&mut self, length: impl FnOnce(&str) -> usize) -> Option<String> {
        self.skip_blanks();
        let taken = self.rest()[..length(self.rest())].to_owned();
        self.at += taken.len();
        Some(taken).filter(|taken| !taken.is_empty())
    }

    pub(super) fn name(&mut self, what: &str) -> Parsed<String> {
        self.take(|rest| name_len(rest, false))
            .ok_or_else(|| self.expected(what, "a name is letters, digits and `_`"))
    }

    pub(super) fn is_at_quote(&self) -> bool {
        self.rest().starts_with(QUOTES.map(|quotes| quotes.0))
    }

    /// A `\` before any other character stays, so that paths and patterns need no doubling.
    pub(super) fn string(&mut self) -> Parsed<String> {
        self.skip_blanks();
        let Some(&(opening, closing)) =
            QUOTES.iter().find(|quotes| self.rest().starts_with(quotes.0))
        else {
            return Err(self.expected("a text in quotes", "put it in double quotes"));
        };
        let start = self.at + opening.len_utf8();
        let (mut text, mut chars) = (String::new(), self.source[start..].char_indices().peekable());
        while let Some((at, c)) = chars.next() {
            match (c, chars.peek().map(|next| next.1)) {
                // An apostrophe within a word ends nothing.
                _ if c == closing
                    && !(matches!(c, '\'' | '’')
                        && chars.peek().is_some_and(|next| next.1.is_alphabetic())) =>
                {
                    self.at = start + at + c.len_utf8();
                    return Ok(text);
                }
                ('\\', Some(next)) if next == closing || matches!(next, '\\' | 'n' | 't') => {
                    text.push(match next {
                        'n' => '\n',
                        't' => '\t',
                        other => other,
                    });
                    chars.next();
                }
                ('\r', Some('\n')) => {}
                _ => text.push(c),
            }
        }
        Err(Problem::new(
            "cut-off",
            "this quote is not closed",
            format!("end the text with {closing}"),
        )
        .at(&self.source, self.at))
    }

    pub(super) fn node(&self, start: usize, kind: Kind) -> Node {
        Node { kind, source: self.source.clone(), span: start..self.at.max(start) }
    }

    /// Counts a level of the tree. The caller that began it sets `depth` back.
    pub(super) fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth <= DEEPEST {
            return Ok(());
        }
        let message = format!("brackets and chains nest deeper than the limit of {DEEPEST}");
        Err(Problem::new("limit", message, "define a method for a part of it")
            .at(&self.source, self.at))
    }
}
