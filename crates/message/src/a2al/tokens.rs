//! Cuts a body into words and marks, keeping code, quotes and paths whole.

use std::iter::Peekable;
use std::ops::Range;
use std::vec::IntoIter;

use super::lexicon::has;
use super::markdown::verbatim_spans;
use crate::text::offset_in;

/// How far a quotation mark is followed, so that many open ones take linear time.
const LONGEST_QUOTE: usize = 1000;

const ABBREVIATIONS: [&str; 6] = ["e.g.", "i.e.", "etc.", "vs.", "cf.", "approx."];

pub(super) const DASH: &str = "--";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// Code, a quote or a path, which is never advised on or expanded.
    Verbatim,
    /// Punctuation or a line break.
    Mark,
}

/// A slice of the body.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    pub(super) kind: Kind,
}

pub(super) type Tokens<'t, 'a> = &'t [Token<'a>];

impl<'a> Token<'a> {
    /// The mark, with one spelling for dashes and one for line breaks, or else nothing.
    pub(super) fn mark(&self) -> &'a str {
        match (self.kind, self.text) {
            (Kind::Mark, "—" | "–") => DASH,
            (Kind::Mark, "\r") => "\n",
            (Kind::Mark, text) => text,
            _ => "",
        }
    }

    pub(super) fn word(&self) -> Option<&'a str> {
        (self.kind == Kind::Word).then_some(self.text)
    }

    /// Whether it is one of these words, in any case.
    pub(super) fn is_in(&self, words: &[&str]) -> bool {
        self.kind == Kind::Word && has(words, self.text)
    }
}

/// The text from the first of some tokens to the last.
pub(super) fn span<'a>(body: &'a str, tokens: &[Token<'a>]) -> Option<&'a str> {
    let (first, last) = (tokens.first()?, tokens.last()?);
    Some(&body[offset_in(body, first.text)..offset_in(body, last.text) + last.text.len()])
}

pub(super) fn scan(body: &str) -> Vec<Token<'_>> {
    let verbatim = verbatim_spans(body).into_iter().peekable();
    let mut scanner = Scanner { body, at: 0, verbatim, tokens: Vec::new() };
    while let Some(c) = body[scanner.at..].chars().next() {
        match c {
            _ if scanner.verbatim.peek().is_some_and(|span| span.start <= scanner.at) => {
                scanner.chunk();
            }
            '\n' | '\r' | ';' | '(' | '[' => scanner.push(scanner.at + 1, Kind::Mark),
            ' ' | '\t' if scanner.begins_indented_code() => scanner.indented_code(),
            _ if c.is_whitespace() => scanner.at += c.len_utf8(),
            _ => scanner.chunk(),
        }
    }
    scanner.tokens
}

struct Scanner<'a> {
    body: &'a str,
    at: usize,
    verbatim: Peekable<IntoIter<Range<usize>>>,
    tokens: Vec<Token<'a>>,
}

impl Scanner<'_> {
    fn push(&mut self, end: usize, kind: Kind) {
        self.tokens.extend((end > self.at).then(|| Token { text: &self.body[self.at..end], kind }));
        self.at = end;
    }

    /// Indented lines under a colon. Markdown wants a blank line there, and agents leave it out.
    fn begins_indented_code(&self) -> bool {
        let (before, rest) = self.body.split_at(self.at);
        [":\n", ":\r\n"].iter().any(|end| before.ends_with(end)) && is_indented(rest)
    }

    fn indented_code(&mut self) {
        let rest = &self.body[self.at..];
        let lines = rest.split_inclusive('\n').take_while(|line| is_indented(line));
        let end = self.at + rest[..lines.map(str::len).sum()].trim_end().len();
        while self.verbatim.next_if(|span| span.start < end).is_some() {}
        self.push(end.max(self.at + 1), Kind::Verbatim);
    }

    /// Reads up to white space or `;`: a word, and the marks after it.
    fn chunk(&mut self) {
        let (end, kept) = self.chunk_end();
        let chunk = &self.body[self.at..end];
        let core = &chunk[..(kept - self.at).max(without_marks(chunk).len())];
        let kind = match core {
            DASH | "—" | "–" => Kind::Mark,
            _ if kept > self.at || is_like_code(core) => Kind::Verbatim,
            _ => Kind::Word,
        };
        self.push(self.at + core.len(), kind);
        (self.at..end).for_each(|at| self.push(at + 1, Kind::Mark));
    }

    /// Where the chunk ends, and where the last code or quote in it does.
    fn chunk_end(&mut self) -> (usize, usize) {
        let (mut end, mut kept, mut is_url) = (self.at, self.at, false);
        while let Some(c) = self.body[end..].chars().next() {
            let span_end = self.verbatim.next_if(|span| span.start <= end).map(|span| span.end);
            let rest = &self.body[end..];
            is_url |= rest.starts_with("://");
            if let Some(closed) = span_end.or_else(|| self.quote_end(end, c)) {
                (end, kept) = (closed.max(end), closed.max(kept));
            } else if c.is_whitespace()
                || c == ';' && !(is_url && rest[1..].starts_with(char::is_alphanumeric))
            {
                break;
            } else {
                end += c.len_utf8();
            }
        }
        (end, kept)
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
        // Within a word it is an apostrophe, or inches.
        if opening.is_ascii() && self.body[..at].ends_with(char::is_alphanumeric) {
            return None;
        }
        let rest = &self.body[at + opening.len_utf8()..];
        let line = rest[..rest.floor_char_boundary(LONGEST_QUOTE)].split(['\n', '\r']).next()?;
        let is_in_word = |side: Option<char>| side.is_some_and(char::is_alphanumeric);
        let sides = |at: usize| {
            (is_in_word(line[..at].chars().next_back()), is_in_word(line[at..].chars().nth(1)))
        };
        let is_single = matches!(closing, '\'' | '’');
        let (end, _) =
            line.match_indices(closing).find(|(at, _)| !is_single || sides(*at) != (true, true))?;
        // A single quote before a word opens the next quote, so this one was never closed.
        (!is_single || !sides(end).1).then(|| offset_in(self.body, rest) + end + closing.len_utf8())
    }
}

/// A chunk without the punctuation that follows its word.
fn without_marks(chunk: &str) -> &str {
    let is_open = chunk.contains(['(', '[']);
    let core = chunk.trim_end_matches(|c| {
        matches!(c, '.' | '?' | '!' | ',' | ':') || !is_open && matches!(c, ')' | ']')
    });
    let with_next = chunk.get(..core.len() + 1).unwrap_or(core);
    let is_whole = ABBREVIATIONS.iter().any(|known| known.eq_ignore_ascii_case(with_next))
        || with_next.ends_with("=?")
        || core.is_empty() && chunk == "...";
    match is_whole {
        true if core.is_empty() => chunk,
        true => with_next,
        false => core,
    }
}

fn is_like_code(word: &str) -> bool {
    word.contains(['/', '\\', '.', '_', '@', '#', '$', '(', '[', '{', '<', '`'])
        || word.starts_with('-') && word != "->"
}

fn is_indented(line: &str) -> bool {
    line.starts_with("    ") || line.starts_with('\t')
}
