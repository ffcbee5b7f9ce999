//! Moves through the source: blanks, names and strings.
//!
//! A method named `eat…` moves past a token and returns `true`, or else stays where it is.

use std::sync::Arc;

use tersely_pack::internal::is_space_or_bom;

use super::{Handler, Kind, Node};
use crate::problem::Problem;
use crate::quote::quoted;

pub(super) type Parsed<T> = Result<T, Problem>;

const MAX_DEPTH: usize = 200;

/// Each opening quote with its closing one. Chat windows and word processors curl them.
const QUOTES: [(char, char); 6] =
    [('"', '"'), ('\'', '\''), ('`', '`'), ('“', '”'), ('‘', '’'), ('„', '“')];

pub(super) struct Cursor {
    pub(super) source: Arc<str>,
    pub(super) at: usize,
    pub(super) depth: usize,
    /// In a condition, `>` compares.
    pub(super) is_condition: bool,
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of the name that a text begins with, or 0. A name may have a `-` between its words.
pub(super) fn name_len(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    joined_words_len(text, &['-'])
}

/// Like [`name_len`], for a name after a scope, which may be a script's, such as `test:e2e` or `2fa`.
pub(super) fn scoped_name_len(text: &str) -> usize {
    joined_words_len(text, &['-', ':'])
}

fn joined_words_len(text: &str, joiners: &[char]) -> usize {
    for (at, c) in text.char_indices() {
        if is_name_char(c) {
            continue;
        }
        let joins_words =
            at > 0 && joiners.contains(&c) && text[at + 1..].starts_with(is_name_char);
        if !joins_words {
            return at;
        }
    }
    text.len()
}

/// The length of the dotted name that a text begins with, or 0. `.then(` and its like are no part of it.
pub(super) fn path_len(text: &str) -> usize {
    let mut end = match &text[..name_len(text)] {
        "" => return 0,
        // The colon of the prefix `ACL:` joins no words.
        "ACL" => "ACL".len(),
        _ => scoped_name_len(text),
    };

    while let Some(rest) = text[end..].strip_prefix('.') {
        let name = &rest[..scoped_name_len(rest)];
        if name.is_empty() || Handler::named(name).is_some() {
            break;
        }
        end += 1 + name.len();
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

    /// The rest of the line, without its line break.
    pub(super) fn line(&self) -> &str {
        let rest = self.rest();
        &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())]
    }

    pub(super) fn skip_rest_of_line(&mut self) {
        self.at += self.line().len();
    }

    /// Skips blanks and a comment, but no line break.
    pub(super) fn skip_blanks(&mut self) {
        // A journal keeps its program as it was given, so a byte order mark must parse as a blank.
        let rest =
            self.rest().trim_start_matches(|c| is_space_or_bom(c) && !matches!(c, '\n' | '\r'));
        self.at = self.source.len() - rest.len();

        if self.rest().starts_with('#') || self.rest().starts_with("//") {
            self.skip_rest_of_line();
        }
    }

    /// Skips blanks, comments and line breaks.
    pub(super) fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.rest().starts_with(['\n', '\r']) {
            self.at += 1;
            self.skip_blanks();
        }
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let start = self.at;
        self.skip_blanks();
        if self.rest().starts_with(token) {
            self.at += token.len();
            return true;
        }
        self.at = start;
        false
    }

    /// Like `eat`, on this line or at the start of the next that isn't blank.
    pub(super) fn eat_across_lines(&mut self, token: &str) -> bool {
        self.attempt(|cursor| {
            cursor.skip_lines();
            cursor.eat(token)
        })
    }

    /// Like `eat_across_lines`, unless the word is only the start of a name.
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.attempt(|cursor| {
            cursor.eat_across_lines(word)
                && !cursor.rest().starts_with(|c| is_name_char(c) || c == '-' || c == '.')
        })
    }

    /// Goes back unless `read` returns `true`.
    pub(super) fn attempt(&mut self, read: impl FnOnce(&mut Self) -> bool) -> bool {
        let start = self.at;
        if read(self) {
            return true;
        }
        self.at = start;
        false
    }

    pub(super) fn expect(&mut self, token: &str, hint: &str) -> Parsed<()> {
        self.skip_lines();
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"), hint)) }
    }

    /// The problem that `what` is not at the cursor.
    pub(super) fn expected(&self, what: &str, hint: &str) -> Problem {
        if self.rest().trim().is_empty() {
            let message = format!("the text ends too early: expected {what}");
            return Problem::new("cut-off", message, hint)
                .at(&self.source, self.source.trim_end().len());
        }

        let found = match self.line().trim() {
            "" => "the end of the line".into(),
            line => quoted(line),
        };
        Problem::new("syntax", format!("expected {what}, found {found}"), hint)
            .at(&self.source, self.at)
    }

    /// Skips blanks, and takes as many bytes as `measure` says. Returns `None` if that is 0.
    pub(super) fn take(&mut self, measure: fn(&str) -> usize) -> Option<String> {
        self.skip_blanks();
        let length = measure(self.rest());
        if length == 0 {
            return None;
        }

        let taken = self.rest()[..length].to_owned();
        self.at += length;
        Some(taken)
    }

    pub(super) fn name(&mut self, what: &str) -> Parsed<String> {
        self.take(name_len).ok_or_else(|| self.expected(what, "a name is letters, digits and `_`"))
    }

    /// The opening quote at the cursor, with its closing one.
    fn quotes(&self) -> Option<(char, char)> {
        QUOTES.into_iter().find(|&(opening, _)| self.rest().starts_with(opening))
    }

    pub(super) fn is_at_quote(&self) -> bool {
        self.quotes().is_some()
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
        self.skip_blanks();
        let Some((opening, closing)) = self.quotes() else {
            return Err(self.expected("a text in quotes", "put it in double quotes"));
        };

        let start = self.at + opening.len_utf8();
        let mut text = String::new();
        let mut chars = self.source[start..].char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            let next = chars.peek().map(|&(_, next)| next);
            if c == closing && !is_apostrophe(c, next) {
                self.at = start + at + c.len_utf8();
                return Ok(text);
            }

            if c == '\\'
                && let Some(escaped) = unescape(next, closing)
            {
                text.push(escaped);
                chars.next();
            } else if c != '\r' || next != Some('\n') {
                text.push(c);
            }
        }

        let hint = format!("end the text with {closing}");
        Err(Problem::new("cut-off", "this quote is not closed", hint).at(&self.source, self.at))
    }

    /// A node that reaches from `start` to the cursor.
    pub(super) fn node(&self, start: usize, kind: Kind) -> Node {
        Node { kind, source: self.source.clone(), span: start..self.at.max(start) }
    }

    /// Counts a level of the tree. The enclosing call of `nested` sets `depth` back.
    pub(super) fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth <= MAX_DEPTH {
            return Ok(());
        }

        let message = format!("brackets and chains nest deeper than the limit of {MAX_DEPTH}");
        let problem = Problem::new("limit", message, "define a method for a part of it");
        Err(problem.at(&self.source, self.at))
    }
}

/// A single quote before a letter, as in `don't`, doesn't end a text.
fn is_apostrophe(c: char, next: Option<char>) -> bool {
    matches!(c, '\'' | '’') && next.is_some_and(char::is_alphabetic)
}

/// What a `\` and the character after it stand for. Any other `\` stays, so that paths and patterns need no doubling.
fn unescape(next: Option<char>, closing: char) -> Option<char> {
    match next? {
        'n' => Some('\n'),
        't' => Some('\t'),
        c if c == '\\' || c == closing => Some(c),
        _ => None,
    }
}
