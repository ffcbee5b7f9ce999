//! Reads the line of `key=value` fields that begins a note. It goes on after a fault.

pub(crate) mod date;
pub(super) mod fields;
pub(crate) mod party;

use crate::problem::{Problem, shown};
use crate::text::offset_in;
use crate::value::{Value, field, repeated_keys};
use fields::{REQUIRED, is_key, is_key_char, known_key};

pub(super) const MAX_HEADER_BYTES: usize = 64 << 10;

pub(super) const HEADER_HINT: &str =
    "a note begins with from=Name(Role); to=Name(Role); date=2026-05-13; topic=a label";

/// The code of the one fault that the lenient mode repairs.
pub(super) const STRAY_SEMICOLON: &str = "stray-semicolon";

#[derive(Default)]
pub(super) struct Header {
    pub(super) fields: Vec<(String, Value)>,
    /// Where each field begins in the text.
    pub(super) fields_at: Vec<usize>,
    /// The problems that make `decode` fail.
    pub(super) fatal: Vec<Problem>,
    /// The problems that only the checker reports: wrong values of optional fields, and warnings.
    pub(super) tolerated: Vec<Problem>,
}

/// A known key that is followed by `=` somewhere within a text.
struct InnerKey<'a> {
    /// The slice of the text, in the case that it has there.
    written: &'a str,
    known: &'static str,
}

/// The key of `key=value`, and also of `key: value` so that the error can name it.
fn key_of(piece: &str) -> Option<&str> {
    piece.split_once(['=', ':']).map(|(key, _)| key.trim()).filter(|key| is_key(key))
}

/// Whether a line is surely meant as a header: it has two of the required fields.
pub(super) fn is_like_header(line: &str) -> bool {
    // AIL has `key:value` too, and its groups are separated by `|`.
    let keys = line.split(';').filter_map(key_of).filter_map(known_key);
    if !line.contains('|') && has_two_required(keys) {
        return true;
    }

    // The fields may be separated by something other than `;`, which is reported later.
    begins_with_field(line) && has_two_required(inner_keys(line).map(|inner| inner.known))
}

fn has_two_required(keys: impl Iterator<Item = &'static str>) -> bool {
    keys.filter(|key| REQUIRED.contains(key)).nth(1).is_some()
}

/// Whether the first line of a text is meant as a header, however wrong.
pub(crate) fn begins_like_header(line: &str) -> bool {
    if line.split_once('=').is_some_and(|(key, _)| known_key(key.trim()).is_some()) {
        return true;
    }

    is_like_header(line)
        && key_of(line).is_some_and(|key| known_key(key).is_some() || begins_with_field(line))
}

fn begins_with_field(line: &str) -> bool {
    line.split_once('=').is_some_and(|(key, _)| is_key(key.trim()))
}

fn inner_keys(text: &str) -> impl Iterator<Item = InnerKey<'_>> {
    text.split_inclusive('=').filter_map(|piece| {
        let before_sign = piece.strip_suffix('=')?.trim_end();
        let written = before_sign.rsplit(|c| !is_key_char(c)).next()?;
        Some(InnerKey { written, known: known_key(written)? })
    })
}

pub(super) fn too_long() -> Problem {
    let message = format!("the header is longer than the limit of {} KiB", MAX_HEADER_BYTES >> 10);
    Problem::new("limit", message, "move the text to the body")
}

impl Header {
    /// Reads `line`, which is a slice of `text`. `next_line` is used only to word a hint.
    pub(super) fn read(text: &str, line: &str, next_line: &str) -> Self {
        let mut header = Self::default();
        let line_at = offset_in(text, line);
        if line.len() > MAX_HEADER_BYTES {
            header.fatal.push(too_long().at(line_at));
            return header;
        }

        // The values are also kept as slices of the text, which gives problems their offsets.
        let mut values = Vec::new();
        for piece in line.split(';').map(str::trim).filter(|piece| !piece.is_empty()) {
            let at = offset_in(text, piece);
            match header.add_field(piece, at) {
                Some(value) => values.push(value),
                None => header.add_stray(piece, at),
            }
        }

        let mut missing: Vec<_> =
            REQUIRED.into_iter().filter(|key| field(&header.fields, key).is_none()).collect();
        for (index, value) in values.into_iter().enumerate() {
            header.check_value(index, value, text, &mut missing);
        }
        header.check_repeats();
        for key in missing {
            header.fatal.push(missing_field(key, next_line).at(line_at + line.len()));
        }
        header
    }

    /// All problems, the fatal ones first.
    pub(super) fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.fatal.iter().chain(&self.tolerated)
    }

    /// Adds the field in a piece between semicolons, and returns its value. `None` if it is no field.
    fn add_field<'a>(&mut self, piece: &'a str, at: usize) -> Option<&'a str> {
        let key = key_of(piece)?;
        let after_key = piece[key.len()..].trim_start();

        // A colon after a known key is a slip for `=`. After any other word it is prose.
        if after_key.starts_with(':') {
            known_key(key)?;
            let message = format!("expected `=` after `{key}`, found `:`");
            let colon_at = at + offset_in(piece, after_key);
            self.fatal.push(Problem::new("syntax", message, HEADER_HINT).at(colon_at));
        }

        let value = after_key[1..].trim_start();
        self.fields.push((known_key(key).unwrap_or(key).into(), value.into()));
        self.fields_at.push(at);
        Some(value)
    }

    /// Reports a piece that is no field.
    fn add_stray(&mut self, piece: &str, at: usize) {
        let problem = match self.fields.last_mut() {
            Some((key, Value::String(value))) if fields::is_free_text(key) => {
                // It is most likely more of the free text, and the lenient mode reads it as that.
                value.extend([", ", piece]);

                let message =
                    format!("{} is no field: a `;` ended {} before it", shown(piece), shown(key));
                Problem::new(STRAY_SEMICOLON, message, "a value can't hold `;`; write `,` or `--`")
            }
            _ => {
                let message = format!("expected key=value, found {}", shown(piece));
                Problem::new("syntax", message, "`;` separates fields, and `,` the items of a list")
            }
        };
        self.fatal.push(problem.at(at));
    }

    /// Checks the value of the field at `index`. A key that is found within it leaves `missing`.
    fn check_value(&mut self, index: usize, value: &str, text: &str, missing: &mut Vec<&str>) {
        let key = self.fields[index].0.as_str();
        let is_required = REQUIRED.contains(&key);

        // In `from=A to=B` a forgotten `;` has put one field within another. Free text may
        // mention a key, so there it counts only if the header lacks that required field.
        let swallowed: Vec<_> = inner_keys(value)
            .filter(|inner| missing.contains(&inner.known) || !fields::is_free_text(key))
            .collect();
        if let Some(first) = swallowed.first() {
            let problem = within_value(first.written, key).at(offset_in(text, first.written));
            let hides_required = swallowed.iter().any(|inner| missing.contains(&inner.known));

            // This problem explains why those fields are missing, so they aren't reported again.
            missing.retain(|key| swallowed.iter().all(|inner| inner.known != *key));
            self.report(problem, is_required || hides_required);
            return;
        }

        // The topic is usually last, so an optional field that lacks its `;` ends up in it.
        if key == "topic"
            && let Some(inner) =
                inner_keys(value).find(|inner| field(&self.fields, inner.known).is_none())
        {
            let problem = within_value(inner.written, key).at(offset_in(text, inner.written));
            self.tolerated.push(problem.warning());
        }

        if let Err(problem) = fields::check(key, value) {
            self.report(problem.at(offset_in(text, value)), is_required);
        }
    }

    fn check_repeats(&mut self) {
        for index in repeated_keys(&self.fields) {
            let message = format!("the field {} is given twice", shown(&self.fields[index].0));
            let hint = "keep one; a list goes in one field, with commas";
            self.fatal.push(Problem::new("duplicate-key", message, hint).at(self.fields_at[index]));
        }
    }

    fn report(&mut self, problem: Problem, is_fatal: bool) {
        if is_fatal {
            self.fatal.push(problem);
        } else {
            self.tolerated.push(problem);
        }
    }
}

fn within_value(inner_key: &str, key: &str) -> Problem {
    let message = format!("`{inner_key}=` is inside the value of {}", shown(key));
    Problem::new("ambiguous", message, "separate the fields with `;`")
}

fn missing_field(key: &str, next_line: &str) -> Problem {
    let is_on_next_line =
        begins_with_field(next_line) && inner_keys(next_line).any(|inner| inner.known == key);
    if !is_on_next_line {
        return fields::missing(key);
    }

    let message = format!("the header has no `{key}`, which is on the next line");
    Problem::new("missing-field", message, "the header is one line; join the two with `; `")
}
