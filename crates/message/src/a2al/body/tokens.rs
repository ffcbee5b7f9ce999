//! Cuts a body into words and marks, keeping code, quotes and paths whole.

use std::iter::Peekable;
use std::ops::Range;
use std::vec::IntoIter;

use super::lexicon::has;
use super::markdown::verbatim_spans;
use crate::text::{first_line, offset_in};

/// How far a closing quotation mark is searched for. The limit keeps unclosed quotes linear in time.
const MAX_QUOTE_BYTES: usize = 1000;

/// Words whose final full stop doesn't end a fragment.
const ABBREVIATIONS: [&str; 6] = ["e.g.", "i.e.", "etc.", "vs.", "cf.", "approx."];

pub(crate) const DASH: &str = "--";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Word,
    /// Code, a quote or a path, which is never advised on or expanded.
    Verbatim,
    /// Punctuation or a line break.
    Mark,
}

/// A slice of the body.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a str,
    pub(crate) kind: TokenKind,
}

pub(crate) type Tokens<'t, 'a> = &'t [Token<'a>];

impl<'a> Token<'a> {
    /// The mark that this token is, or `""`. All dashes give `--`, question marks `?`, and line breaks `\n`.
    pub(crate) fn mark(&self) -> &'a str {
        match (self.kind, self.text) {
            (TokenKind::Mark, "—" | "–") => DASH,
            (TokenKind::Mark, "？" | "؟") => "?",
            (TokenKind::Mark, "\r") => "\n",
            (TokenKind::Mark, text) => text,
            _ => "",
        }
    }

    pub(crate) fn word(&self) -> Option<&'a str> {
        if self.kind == TokenKind::Word { Some(self.text) } else { None }
    }

    /// Whether it is one of these words, in any case.
    pub(crate) fn is_in(&self, words: &[&str]) -> bool {
        self.kind == TokenKind::Word && has(words, self.text)
    }
}

/// The text from the first of some tokens to the last.
pub(crate) fn span<'a>(body: &'a str, tokens: &[Token<'a>]) -> Option<&'a str> {
    Some(span_between(body, tokens.first()?.text, tokens.last()?.text))
}

/// The text from the start of `first` to the end of `last`, which are both slices of `body`.
pub(super) fn span_between<'a>(body: &'a str, first: &str, last: &str) -> &'a str {
    &body[offset_in(body, first)..offset_in(body, last) + last.len()]
}

pub(crate) fn scan(body: &str) -> Vec<Token<'_>> {
    let verbatim = verbatim_spans(body).into_iter().peekable();
    let mut scanner = Scanner { body, at: 0, verbatim, tokens: Vec::new() };

    while let Some(c) = body[scanner.at..].chars().next() {
        match c {
            // This comes first, because a block of code may begin with white space.
            _ if scanner.at_verbatim_span() => scanner.read_chunk(),
            '\n' | '\r' | ';' | '(' | '[' | '？' | '؟' => {
                scanner.push(scanner.at + c.len_utf8(), TokenKind::Mark);
            }
            ' ' | '\t' if scanner.at_indented_code() => scanner.read_indented_code(),
            _ if c.is_whitespace() => scanner.at += c.len_utf8(),
            _ => scanner.read_chunk(),
        }
    }
    scanner.tokens
}

struct Scanner<'a> {
    body: &'a str,
    at: usize,
    /// The code and block quotes that Markdown finds in the rest of the body.
    verbatim: Peekable<IntoIter<Range<usize>>>,
    tokens: Vec<Token<'a>>,
}

impl Scanner<'_> {
    /// Moves on to `end`, and adds the text up to there as a token unless it is empty.
    fn push(&mut self, end: usize, kind: TokenKind) {
        if end > self.at {
            self.tokens.push(Token { text: &self.body[self.at..end], kind });
        }
        self.at = end;
    }

    fn at_verbatim_span(&mut self) -> bool {
        self.verbatim.peek().is_some_and(|span| span.start <= self.at)
    }

    /// Whether indented lines begin here, right under a colon.
    ///
    /// Markdown wants a blank line before indented code, but agents leave it out.
    fn at_indented_code(&self) -> bool {
        let (before, rest) = self.body.split_at(self.at);
        (before.ends_with(":\n") || before.ends_with(":\r\n")) && is_indented(rest)
    }

    fn read_indented_code(&mut self) {
        let rest = &self.body[self.at..];
        let lines = rest.split_inclusive('\n').take_while(|line| is_indented(line));
        let block = &rest[..lines.map(str::len).sum()];
        let end = self.at + block.trim_end().len();

        // Code spans within the block are covered by it.
        while self.verbatim.next_if(|span| span.start < end).is_some() {}

        // A block of nothing but white space must still move the scanner on.
        self.push(end.max(self.at + 1), TokenKind::Verbatim);
    }

    /// Reads up to white space or `;`: a word, and the marks after it.
    fn read_chunk(&mut self) {
        let (end, verbatim_end) = self.chunk_end();
        let chunk = &self.body[self.at..end];

        // Punctuation is cut off the end, but never out of code or a quote.
        let verbatim_len = verbatim_end - self.at;
        let word = &chunk[..without_marks(chunk).len().max(verbatim_len)];
        let kind = match word {
            DASH | "—" | "–" => TokenKind::Mark,
            _ if verbatim_len > 0 || is_like_code(word) => TokenKind::Verbatim,
            _ => TokenKind::Word,
        };
        self.push(self.at + word.len(), kind);

        // What is left is ASCII punctuation, so each byte is a mark.
        while self.at < end {
            self.push(self.at + 1, TokenKind::Mark);
        }
    }

    /// Where the chunk ends, and where the last code or quote in it ends.
    fn chunk_end(&mut self) -> (usize, usize) {
        let mut end = self.at;
        let mut verbatim_end = self.at;
        let mut is_url = false;
        while let Some(c) = self.body[end..].chars().next() {
            let rest = &self.body[end..];
            is_url |= rest.starts_with("://");

            // Code and quotes are taken whole, with any white space and `;` in them.
            let span_end = self.verbatim.next_if(|span| span.start <= end).map(|span| span.end);
            if let Some(closed) = span_end.or_else(|| self.quote_end(end, c)) {
                end = end.max(closed);
                verbatim_end = verbatim_end.max(closed);
                continue;
            }

            // A URL may hold a `;`, as in `https://host/a;b`.
            let is_separator =
                c == ';' && !(is_url && rest[1..].starts_with(char::is_alphanumeric));
            if c.is_whitespace() || is_separator || matches!(c, '？' | '؟') {
                break;
            }
            end += c.len_utf8();
        }
        (end, verbatim_end)
    }

    /// Where the quote that `opening` begins at `at` ends, within its line.
    fn quote_end(&self, at: usize, opening: char) -> Option<usize> {
        let closing = match opening {
            '"' | '\'' => opening,
            '“' => '”',
            '‘' => '’',
            '«' => '»',
            '「' => '」',
            _ => return None,
        };

        // After a letter or a digit, a straight quote is an apostrophe or means inches.
        if opening.is_ascii() && self.body[..at].ends_with(char::is_alphanumeric) {
            return None;
        }

        let rest = &self.body[at + opening.len_utf8()..];
        let line = first_line(&rest[..rest.floor_char_boundary(MAX_QUOTE_BYTES)]);
        let close = if matches!(closing, '\'' | '’') {
            find_closing_single_quote(line, closing)?
        } else {
            line.find(closing)?
        };
        Some(offset_in(self.body, rest) + close + closing.len_utf8())
    }
}

/// The offset of the single quote that closes one opened just before `line`.
fn find_closing_single_quote(line: &str, quote: char) -> Option<usize> {
    for (at, _) in line.match_indices(quote) {
        if !line[at + quote.len_utf8()..].starts_with(char::is_alphanumeric) {
            return Some(at);
        }

        // Within a word it is an apostrophe. At the start of one it opens the next quote,
        // so this quote was never closed.
        if !line[..at].ends_with(char::is_alphanumeric) {
            return None;
        }
    }
    None
}

/// A chunk without the punctuation that follows its word.
fn without_marks(chunk: &str) -> &str {
    if chunk == "..." {
        return chunk;
    }

    // In `f(x)` and `a[0]` the closing bracket is part of the word.
    let has_bracket = chunk.contains(['(', '[']);
    let word = chunk.trim_end_matches(|c| {
        matches!(c, '.' | '?' | '!' | ',' | ':') || (!has_bracket && matches!(c, ')' | ']'))
    });

    // `e.g.` and `DR=?` keep their last mark.
    match chunk.get(..word.len() + 1) {
        Some(with_mark) if has(&ABBREVIATIONS, with_mark) || with_mark.ends_with("=?") => with_mark,
        _ => word,
    }
}

fn is_like_code(word: &str) -> bool {
    word.contains(['/', '\\', '.', '_', '@', '#', '$', '(', '[', '{', '<', '`'])
        || (word.starts_with('-') && word != "->")
}

fn is_indented(line: &str) -> bool {
    line.starts_with("    ") || line.starts_with('\t')
}
