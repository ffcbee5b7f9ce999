//! A note, and its text.

pub(super) mod convert;
pub(super) mod find;
pub(super) mod json_form;
pub(super) mod prose;

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use super::body::facts::{self, Fact};
use super::body::markdown::is_markdown;
use super::header::fields::{self, is_key};
use super::header::{Header, MAX_HEADER_BYTES, STRAY_SEMICOLON, party, too_long};
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result, fail_on_first, locate, shown};
use crate::text::{first_line, offset_in, with_lf_breaks};
use crate::value::Value;
use prose::Prose;

const COMMAND: &str = "NOTE";

/// A [`Message`] that can be written as A2AL: the command `NOTE`, with a header as its payload.
///
/// It parses from A2AL and displays as A2AL. `Message::from` and [`from_message`](Self::from_message)
/// convert between notes and any other messages.
///
/// It remembers the [prose](Self::prose) that stood around it. Its JSON form and its English
/// show that, but its text and its equality are those of the note alone.
#[derive(Clone, Debug, Eq)]
pub struct Note {
    pub(super) message: Message,
    prose: Prose,
}

impl PartialEq for Note {
    fn eq(&self, other: &Self) -> bool {
        self.message == other.message
    }
}

/// Reads one note. It may stand in a fenced block, or under one line of introduction.
///
/// # Errors
///
/// There is no header, it can't be read, or a required field is missing or wrong. A wrong value of
/// an optional field is kept, and [`Checker`](super::Checker) reports it.
pub fn decode(text: &str) -> Result<Note> {
    let Parsed { note, header, .. } = only_note(text)?;
    fail_on_first(header.fatal, text)?;
    Ok(note)
}

/// Reads a note as [`decode`] does, but takes a `;` within free text for `,`, with a warning.
///
/// # Errors
///
/// The note has another fault.
pub fn decode_lenient(text: &str) -> Result<(Note, Vec<Problem>)> {
    let Parsed { note, header, .. } = only_note(text)?;

    // `Header::read` has already joined each stray piece to its field, so only the warning is left.
    let mut repairs = Vec::new();
    let mut faults = Vec::new();
    for problem in header.fatal {
        if problem.code() == STRAY_SEMICOLON {
            let repair =
                Problem::new(STRAY_SEMICOLON, "read the `;` before this as `,`", problem.hint());
            repairs.push(repair.at(problem.offset().unwrap_or(0)).warning());
        } else {
            faults.push(problem);
        }
    }

    fail_on_first(faults, text)?;
    Ok((note, locate(repairs, text)))
}

/// The text of each note in a text that may hold several.
///
/// A note begins in each fenced block that begins with a header, or else at each whole header
/// that begins a line outside a fence.
pub fn split(text: &str) -> Vec<&str> {
    find::all_notes(text).into_iter().map(|range| &text[range]).collect()
}

fn only_note(text: &str) -> Result<Parsed<'_>> {
    check_size(text)?;
    match &find::notes(text)[..] {
        [] => Err(find::missing_header(text).located(text)),
        notes @ [_] => Ok(Parsed::read(text, notes, 0)),
        [_, second, ..] => {
            let problem = Problem::new(
                "several-messages",
                "expected one note, found another",
                "split the text first",
            );
            Err(problem.at(second.start).located(text))
        }
    }
}

/// A note as it stands in a text. It is valid only if its header has no fatal problems.
pub(super) struct Parsed<'a> {
    pub(super) note: Note,
    pub(super) header: Header,
    /// Where its header begins in the text.
    pub(super) at: usize,
    /// The body with its line breaks as they are in the text.
    pub(super) body: &'a str,
}

impl<'a> Parsed<'a> {
    /// Reads the note at `index` among the notes of a text.
    pub(super) fn read(text: &'a str, notes: &[Range<usize>], index: usize) -> Self {
        let whole = &text[notes[index].clone()];
        let line = first_line(whole);
        let rest = &whole[line.len()..];
        let body = rest.strip_prefix("\r\n").or_else(|| rest.get(1..)).unwrap_or(rest);
        let mut header = Header::read(text, line.trim_end(), first_line(body));

        // The header's own line break tells how the file was saved. After an LF, a CR is content.
        let mut note_body =
            if rest.starts_with('\r') { with_lf_breaks(body) } else { body.to_owned() };
        if note_body.ends_with('\n') {
            note_body.pop();
        }

        let note = Note::unchecked(std::mem::take(&mut header.fields), note_body)
            .with_prose(Prose::of(text, notes, index));
        Self { note, header, at: offset_in(text, line), body }
    }

    /// Where a field begins in the text, or where the note does if it lacks the field.
    pub(super) fn field_at(&self, key: &str) -> usize {
        match self.note.header().position(|(own_key, _)| own_key == key) {
            Some(index) => self.header.fields_at[index],
            None => self.at,
        }
    }
}

impl Note {
    fn unchecked(fields: Vec<(String, Value)>, body: String) -> Self {
        let mut message = Message::bare(COMMAND.into());
        message.payload = fields;
        if !body.is_empty() {
            message.body = Some(body);
        }

        let senders = party::parties(message.get("from").and_then(Value::as_str));
        message.sender = senders.first().map(|party| party.name.into());
        message.receiver = message.get("to").and_then(Value::as_str).and_then(party::receiver);
        Self { message, prose: Prose::default() }
    }

    /// Makes a note of a header's fields, in this order, and a body, which may be empty.
    ///
    /// # Errors
    ///
    /// A required field is missing or wrong, a key is not a word or is given twice, or a value has
    /// `;`, a line break or white space at an edge.
    pub fn new<K: AsRef<str>, V: AsRef<str>>(
        header: impl IntoIterator<Item = (K, V)>,
        body: impl Into<String>,
    ) -> Result<Self> {
        let mut payload = Vec::new();
        for (key, value) in header {
            let key = key.as_ref();
            let value = value.as_ref();
            check_writable(key, value)?;
            payload.push((fields::known_key(key).unwrap_or(key).into(), value.into()));
        }
        let note = Self::unchecked(payload, body.into());

        // Reading the header back applies the rules of `decode`, so every note can be read again.
        let line = note.header_line();
        if line.len() > MAX_HEADER_BYTES {
            return Err(too_long());
        }
        match Header::read(&line, &line, "").fatal.into_iter().next() {
            Some(problem) => Err(problem),
            None => Ok(note),
        }
    }

    /// Reads the JSON form. Its `format` and `facts` come from the body, and are not read.
    ///
    /// # Errors
    ///
    /// The text is not JSON, or not the JSON form of a note.
    pub fn from_json(json: &str) -> Result<Self> {
        check_size(json)?;
        json_form::read(json.parse()?)
    }

    /// The JSON form, minified: `header`, for a body `body`, `format` and `facts`, and for prose `before` and `after`.
    pub fn to_json(&self) -> String {
        json_form::write(self).to_string()
    }

    /// The header's fields in order, with their values as spelled. Known keys are in lower case.
    pub fn header(&self) -> impl Iterator<Item = (&str, &str)> {
        self.message.payload.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
    }

    /// The value of a field of the header.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.message.get(key)?.as_str()
    }

    /// The names in `cc`, without their roles.
    pub fn cc(&self) -> Vec<&str> {
        party::parties(self.get("cc")).iter().map(|party| party.name).collect()
    }

    /// The wrong values of optional fields, which reading keeps. They have no places.
    ///
    /// [`Checker`](super::Checker) finds these too, and what is wrong with the body.
    pub fn check_header(&self) -> Vec<Problem> {
        self.header().filter_map(|(key, value)| fields::check(key, value).err()).collect()
    }

    /// All that follows the header's line, less one final line break.
    pub fn body(&self) -> Option<&str> {
        self.message.body()
    }

    /// What stood before and after it in the text that it was read from.
    pub fn prose(&self) -> &Prose {
        &self.prose
    }

    /// The same note, with this prose around it.
    #[must_use]
    pub fn with_prose(self, prose: Prose) -> Self {
        Self { prose, ..self }
    }

    /// The note with its prose moved into its body, so that writing it anew loses none of that.
    #[must_use]
    pub fn with_prose_in_body(self) -> Self {
        let Self { mut message, prose } = self;
        if !prose.is_empty() {
            message.body = Some(prose.around(message.body().unwrap_or("")));
        }
        Self { message, prose: Prose::default() }
    }

    /// The facts of a body in shorthand. A Markdown body has none.
    pub fn facts(&self) -> Vec<Fact<'_>> {
        match self.body() {
            Some(body) if self.format() == Format::Shorthand => facts::read(body),
            _ => Vec::new(),
        }
    }

    /// Whether the body is a message in AIL.
    pub(super) fn is_carrier(&self) -> bool {
        self.body().is_some() && self.says(convert::FORMAT_KEY, Format::Ail.name())
    }

    /// Whether a field holds this word, in any case.
    pub(super) fn says(&self, key: &str, word: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case(word))
    }

    /// What the body is written in. This parses the body, so callers keep the result.
    pub(super) fn format(&self) -> Format {
        if self.is_carrier() {
            Format::Ail
        } else if self.body().is_some_and(is_markdown) {
            Format::Markdown
        } else {
            Format::Shorthand
        }
    }

    fn header_line(&self) -> String {
        self.header().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("; ")
    }
}

/// What a body is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Shorthand,
    Markdown,
    Ail,
}

impl Format {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Shorthand => "shorthand",
            Self::Markdown => "markdown",
            Self::Ail => "ail",
        }
    }
}

/// Checks that a field would be read back unchanged from a header's line.
fn check_writable(key: &str, value: &str) -> Result<()> {
    if !is_key(key) {
        let message = format!("{} can't be the key of a field", shown(key));
        return Err(Problem::new("bad-field", message, "use letters, digits, `-`, `_` and `.`"));
    }

    if value.contains([';', '\n', '\r']) || value.trim() != value {
        let message =
            format!("the value of {} has `;`, a line break or white space at an edge", shown(key));
        let hint = "a header can't hold that; put it in the body";
        return Err(Problem::new("bad-field", message, hint));
    }
    Ok(())
}

impl FromStr for Note {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self> {
        decode(text)
    }
}

/// The note as A2AL. It ends in a line break only if its body does.
impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.header_line())?;
        let Some(body) = self.body() else { return Ok(()) };
        write!(f, "\n{body}")?;

        // Reading drops one final line break, so a body that ends in one gets another.
        if body.ends_with('\n') {
            f.write_str("\n")?;
        }
        Ok(())
    }
}
