//! JSON within text: whole, cut off, with NaN, or as JSON Lines.

use std::borrow::Cow;
use std::fmt;

use tersely_pack::minify;

use super::{Format, Search, Span, split_left_open, without_closers, write_left_open};
use crate::lines::Lines;
use crate::rewriter::one_value;

/// As Python writes them. In packed text they are strings.
const NOT_FINITE: [&str; 3] = ["NaN", "Infinity", "-Infinity"];
const WITH_NAN: &str = " with NaN";
/// Fewer lines of JSON between other lines are a log, which templates say better.
const MIN_LINES: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub(super) has_nan: bool,
    pub(super) left_open: usize,
}

impl Dialect {
    pub(super) fn parse(words: &str) -> Option<Self> {
        let (rest, left_open) = split_left_open(words.strip_prefix("JSON")?)?;
        match rest {
            "" => Some(Self { has_nan: false, left_open }),
            WITH_NAN => Some(Self { has_nan: true, left_open }),
            _ => None,
        }
    }

    pub(super) fn write(&self, json: &str) -> Option<String> {
        if !self.has_nan {
            return without_closers(json.into(), self.left_open);
        }

        let mut text = String::with_capacity(json.len());
        let mut rest = json;
        while let Some(quote) = rest.find('"') {
            let end = string_end(rest.as_bytes(), quote)?;
            let content = &rest[quote + 1..end - 1];

            // Before a colon it is a key, which keeps its quotes.
            let is_number = NOT_FINITE.contains(&content) && !rest[end..].starts_with(':');
            if is_number {
                text.extend([&rest[..quote], content]);
            } else {
                text.push_str(&rest[..end]);
            }
            rest = &rest[end..];
        }
        without_closers(text + rest, self.left_open)
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JSON{}", if self.has_nan { WITH_NAN } else { "" })?;
        write_left_open(f, self.left_open)
    }
}

pub(super) fn is_finished(format: &Format) -> bool {
    matches!(format, Format::Json(Dialect { left_open: 0, .. }))
}

/// JSON Lines that begin at a line.
pub(super) fn lines_at(lines: &Lines, first: usize) -> Search {
    // A line is read only if a second one follows, as a single value has its own reader.
    if first + 1 == lines.len() || !lines.text(first + 1).starts_with(['{', '[']) {
        return Search::none_before(first + 1);
    }
    let values: Vec<_> =
        (first..lines.len()).map_while(|index| line_value(lines.text(index))).collect();
    let end = first + values.len();

    let is_most_of_text = values.len() >= 2 && values.len() * 2 >= lines.len();
    if values.len() < MIN_LINES && !is_most_of_text {
        return Search::none_before(end);
    }
    let json = format!("[{}]", values.join(","));
    Search {
        span: Some(Span::of_lines(lines, first..end, Format::JsonLines, json)),
        next_line: end,
    }
}

/// A line minified, if it is one list or object.
fn line_value(line: &str) -> Option<Cow<'_, str>> {
    if line.starts_with(['{', '[']) && line.ends_with(['}', ']']) { one_value(line) } else { None }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Expected {
    Value,
    Key,
    Colon,
    /// A comma or a closing bracket.
    More,
}

/// Finds how far a text is JSON. `minify` then checks what it has found.
struct Scanner<'t> {
    bytes: &'t [u8],
    at: usize,
    expected: Expected,
    closers: Vec<u8>,
    /// Where the last whole value ends, and how many brackets are open there.
    whole: (usize, usize),
    not_finite: Vec<std::ops::Range<usize>>,
    /// Whether it has a string such as `"NaN"`, which would come back without its quotes.
    has_lookalike: bool,
}

/// The list or object that begins at `start`, up to its last whole value, and how far the text is JSON.
pub(super) fn value_at(text: &str, start: usize, min_len: usize) -> (Option<Span>, usize) {
    let mut scanner = Scanner {
        bytes: text.as_bytes(),
        at: start,
        expected: Expected::Value,
        closers: Vec::new(),
        whole: (start, 0),
        not_finite: Vec::new(),
        has_lookalike: false,
    };
    while scanner.token().is_some() && !scanner.closers.is_empty() {}

    let (end, left_open) = scanner.whole;
    let has_nan = scanner.not_finite.iter().any(|word| word.end <= end);
    if end - start < min_len || (has_nan && scanner.has_lookalike) {
        return (None, scanner.at);
    }

    // Make it valid JSON: quote each NaN, and close what is open.
    let mut json = String::with_capacity(end - start + left_open);
    let mut copied = start;
    for word in scanner.not_finite.iter().filter(|word| word.end <= end) {
        json.extend([&text[copied..word.start], "\"", &text[word.clone()], "\""]);
        copied = word.end;
    }
    json.push_str(&text[copied..end]);
    json.extend(scanner.closers[..left_open].iter().rev().map(|&closer| char::from(closer)));

    let format = Format::Json(Dialect { has_nan, left_open });
    let span =
        minify(&json).ok().map(|json| Span { range: start..end, format, json: json.into_owned() });
    (span, scanner.at)
}

impl Scanner<'_> {
    /// Moves past the next token, if JSON may have it there.
    fn token(&mut self) -> Option<()> {
        let spaces =
            self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        let start = self.at + spaces;
        let byte = *self.bytes.get(start)?;
        let is_empty = self.at > 0 && b"[{".contains(&self.bytes[self.at - 1]);

        match (self.expected, byte) {
            (expected, b']' | b'}')
                if (expected == Expected::More || is_empty)
                    && self.closers.last() == Some(&byte) =>
            {
                self.closers.pop();
                self.value_ends(start + 1);
            }
            (Expected::Value, b'[') => self.open(start, b']', Expected::Value),
            (Expected::Value, b'{') => self.open(start, b'}', Expected::Key),
            (Expected::Value, b'"') => {
                let end = string_end(self.bytes, start)?;
                self.has_lookalike |= NOT_FINITE
                    .iter()
                    .any(|word| word.as_bytes() == &self.bytes[start + 1..end - 1]);
                self.value_ends(end);
            }
            (Expected::Value, _) => self.word(start)?,
            (Expected::Key, b'"') => self.go_on(string_end(self.bytes, start)?, Expected::Colon),
            (Expected::Colon, b':') => self.go_on(start + 1, Expected::Value),
            (Expected::More, b',') if self.closers.last() == Some(&b'}') => {
                self.go_on(start + 1, Expected::Key);
            }
            (Expected::More, b',') => self.go_on(start + 1, Expected::Value),
            _ => return None,
        }
        Some(())
    }

    fn word(&mut self, start: usize) -> Option<()> {
        let rest = self.bytes[start..].iter();
        let end = start
            + rest.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let word = str::from_utf8(&self.bytes[start..end]).ok()?;

        // A number at a cut may be a part of a longer one, so only what follows it makes it whole.
        let next = self.bytes[end..].iter().find(|byte| !byte.is_ascii_whitespace())?;
        if !b",]}".contains(next) {
            return None;
        }

        if NOT_FINITE.contains(&word) {
            self.not_finite.push(start..end);
        } else if !matches!(word, "true" | "false" | "null")
            && !tersely_pack::internal::is_number(word)
        {
            return None;
        }
        self.value_ends(end);
        Some(())
    }

    fn open(&mut self, start: usize, closer: u8, expected: Expected) {
        self.closers.push(closer);
        self.go_on(start + 1, expected);
    }

    fn value_ends(&mut self, end: usize) {
        self.whole = (end, self.closers.len());
        self.go_on(end, Expected::More);
    }

    fn go_on(&mut self, at: usize, expected: Expected) {
        self.at = at;
        self.expected = expected;
    }
}

/// Where the string ends that begins at `quote`, if it ends on its line.
pub(super) fn string_end(bytes: &[u8], quote: usize) -> Option<usize> {
    let mut at = quote + 1;
    loop {
        at += memchr::memchr3(bytes[quote], b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' => return None,
            _ => return Some(at + 1),
        }
    }
}
