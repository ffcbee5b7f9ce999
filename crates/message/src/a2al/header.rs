//! Reads the line of `key=value` fields that begins a note. It goes on after a fault.

use super::fields::{self, REQUIRED, is_key, is_key_char, known};
use crate::problem::{Problem, shown};
use crate::text::offset_in;
use crate::value::{Value, field, repeated_keys};

pub(super) const MAX_HEADER_BYTES: usize = 64 << 10;

pub(super) const HEADER_HINT: &str =
    "a note begins with from=Name(Role); to=Name(Role); date=2026-05-13; topic=a label";

pub(super) const STRAY_SEMICOLON: &str = "stray-semicolon";

#[derive(Default)]
pub(super) struct Header {
    pub(super) fields: Vec<(String, Value)>,
    /// Where each field begins in the text.
    pub(super) fields_at: Vec<usize>,
    /// The faults that leave no note to read.
    pub(super) faults: Vec<Problem>,
    /// The wrong values of optional fields, and warnings.
    pub(super) flaws: Vec<Problem>,
}

/// The key of `key=value`, and also of `key: value` so that it can be refused by name.
fn key_of(piece: &str) -> Option<&str> {
    piece.split_once(['=', ':']).map(|(key, _)| key.trim()).filter(|key| is_key(key))
}

/// Whether a line is surely meant as a header: it has two of the required fields.
pub(super) fn is_like_header(line: &str) -> bool {
    let keys = line.split(';').filter_map(key_of).filter_map(known);
    !line.contains('|') && keys.filter(|key| REQUIRED.contains(key)).nth(1).is_some()
        || begins_with_field(line)
            && inner_keys(line).filter(|inner| REQUIRED.contains(&inner.1)).nth(1).is_some()
}

/// Whether the first line of a text is meant as a header, however wrong.
pub(crate) fn begins_like_header(line: &str) -> bool {
    let first_key = line.split_once('=').and_then(|(key, _)| known(key.trim()));
    first_key.is_some()
        || is_like_header(line)
            && key_of(line).is_some_and(|key| known(key).is_some() || begins_with_field(line))
}

fn begins_with_field(line: &str) -> bool {
    line.split_once('=').is_some_and(|(key, _)| is_key(key.trim()))
}

/// Each known key that is followed by `=` anywhere in a text: as it stands there, and as it is known.
fn inner_keys(text: &str) -> impl Iterator<Item = (&str, &'static str)> {
    let before_signs = text.split_inclusive('=').filter_map(|piece| piece.strip_suffix('='));
    let words =
        before_signs.filter_map(|piece| piece.trim_end().rsplit(|c| !is_key_char(c)).next());
    words.filter_map(|word| Some((word, known(word)?)))
}

pub(super) fn too_long() -> Problem {
    let message = format!("the header is longer than the limit of {} KiB", MAX_HEADER_BYTES >> 10);
    Problem::new("limit", message, "move the text to the body")
}

impl Header {
    /// Reads `line`, a slice of `text` that `next_line` follows.
    pub(super) fn read(text: &str, line: &str, next_line: &str) -> Self {
        let (mut header, line_at) = (Self::default(), offset_in(text, line));
        if line.len() > MAX_HEADER_BYTES {
            header.faults.push(too_long().at(line_at));
            return header;
        }
        let mut values = Vec::new();
        for piece in line.split(';').map(str::trim).filter(|piece| !piece.is_empty()) {
            values.extend(header.piece(piece, offset_in(text, piece)));
        }
        let mut missing: Vec<_> =
            REQUIRED.into_iter().filter(|key| field(&header.fields, key).is_none()).collect();
        for (place, value) in values.into_iter().enumerate() {
            header.check_value(place, value, text, &mut missing);
        }
        for place in repeated_keys(&header.fields) {
            let message = format!("the field {} is given twice", shown(&header.fields[place].0));
            let hint = "keep one; a list goes in one field, with commas";
            header
                .faults
                .push(Problem::new("duplicate-key", message, hint).at(header.fields_at[place]));
        }
        header.faults.extend(
            missing.into_iter().map(|key| lacking(key, next_line).at(line_at + line.len())),
        );
        header
    }

    /// Adds the field that a piece between semicolons holds, and returns its value.
    fn piece<'a>(&mut self, piece: &'a str, at: usize) -> Option<&'a str> {
        let Some(key) = key_of(piece) else { return self.stray(piece, at) };
        let after = piece[key.len()..].trim_start();
        if after.starts_with(':') {
            if known(key).is_none() {
                return self.stray(piece, at);
            }
            let message = format!("expected `=` after `{key}`, found `:`");
            self.faults.push(
                Problem::new("syntax", message, HEADER_HINT).at(at + offset_in(piece, after)),
            );
        }
        let value = after[1..].trim_start();
        self.fields.push((known(key).unwrap_or(key).into(), value.into()));
        self.fields_at.push(at);
        Some(value)
    }

    /// Records a piece that is no field. After free text, it is most likely more of that.
    fn stray<'a>(&mut self, piece: &str, at: usize) -> Option<&'a str> {
        let problem = match self.fields.last_mut() {
            Some((key, Value::String(value))) if fields::is_free_text(key) => {
                value.extend([", ", piece]);
                let message =
                    format!("{} is no field: a `;` ended {} before it", shown(piece), shown(key));
                Problem::new(STRAY_SEMICOLON, message, "a value can't hold `;`; write `,` or `--`")
            }
            _ => Problem::new(
                "syntax",
                format!("expected key=value, found {}", shown(piece)),
                "`;` parts fields, and `,` the items of a list",
            ),
        };
        self.faults.push(problem.at(at));
        None
    }

    fn check_value(&mut self, place: usize, value: &str, text: &str, missing: &mut Vec<&str>) {
        let key = &self.fields[place].0;
        let problems =
            if REQUIRED.contains(&key.as_str()) { &mut self.faults } else { &mut self.flaws };
        let is_lost =
            |inner: &(&str, &str)| missing.contains(&inner.1) || !fields::is_free_text(key);
        let lost: Vec<_> = inner_keys(value).filter(is_lost).collect();
        let Some((word, _)) = lost.first() else {
            let doubtful = inner_keys(value)
                .find(|inner| key == "topic" && field(&self.fields, inner.1).is_none());
            let doubt = doubtful
                .map(|(word, _)| within_value(word, key).at(offset_in(text, word)).warning());
            problems.extend(
                fields::fault(key, value).map(|problem| problem.at(offset_in(text, value))),
            );
            return self.flaws.extend(doubt);
        };
        let problem = within_value(word, key).at(offset_in(text, word));
        let count = missing.len();
        missing.retain(|key| lost.iter().all(|inner| inner.1 != *key));
        if missing.len() < count { self.faults.push(problem) } else { problems.push(problem) }
    }
}

fn within_value(inner: &str, key: &str) -> Problem {
    Problem::new(
        "ambiguous",
        format!("`{inner}=` stands within the value of {}", shown(key)),
        "part the fields with `;`",
    )
}

fn lacking(key: &str, next_line: &str) -> Problem {
    if !begins_with_field(next_line) || inner_keys(next_line).all(|inner| inner.1 != key) {
        return fields::missing(key);
    }
    let message = format!("the header has no `{key}`, which stands on the next line");
    Problem::new("missing-field", message, "the header is one line; join the two with `; `")
}
