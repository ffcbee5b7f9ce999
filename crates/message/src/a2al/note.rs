//! A note, and its text.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use super::facts::{self, Fact};
use super::fields::{self, is_key};
use super::header::{Header, MAX_HEADER_BYTES, STRAY_SEMICOLON, too_long};
use super::markdown::is_markdown;
use super::prose::Prose;
use super::{locate, note_form, party};
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result, first_in, locate, shown};
use crate::text::offset_in;
use crate::value::Value;

pub(super) const COMMAND: &str = "NOTE";

/// A [`Message`] that can be written as A2AL: the command `NOTE`, with a header as its payload.
///
/// It parses from A2AL and displays as A2AL. `Message::from` and [`from_message`](Self::from_message)
/// convert between notes and any other messages.
///
/// It remembers the [prose](Self::prose) that it was read from among. Its JSON form and its English
/// show that, but its text and its equality are those of the note alone.
#[derive(Clone, Debug, Eq)]
pub struct Note(pub(super) Message, Prose);

impl PartialEq for Note {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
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
    first_in(header.faults, text).map_or(Ok(note), Err)
}

/// Reads a note as [`decode`] does, but takes a `;` within free text for `,`, with a warning.
///
/// # Errors
///
/// The note has another fault.
pub fn decode_lenient(text: &str) -> Result<(Note, Vec<Problem>)> {
    let Parsed { note, header, .. } = only_note(text)?;
    let (strays, faults): (Vec<_>, _) =
        header.faults.into_iter().partition(|fault| fault.code() == STRAY_SEMICOLON);
    let repairs = strays.into_iter().map(|stray| {
        Problem::new(STRAY_SEMICOLON, "read the `;` before this as `,`", stray.hint())
            .at(stray.offset().unwrap_or(0))
            .warning()
    });
    first_in(faults, text).map_or_else(|| Ok((note, locate(repairs.collect(), text))), Err)
}

/// The text of each note in a text that may hold several.
///
/// A note begins in each fenced block that begins with a header, or else at each whole header
/// that begins a line outside a fence.
pub fn split(text: &str) -> Vec<&str> {
    locate::all_notes(text).into_iter().map(|range| &text[range]).collect()
}

fn only_note(text: &str) -> Result<Parsed<'_>> {
    check_size(text)?;
    match &locate::notes(text)[..] {
        [] => Err(locate::missing_header(text).located(text)),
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

/// A note as it stands in a text. It is valid only if its header has no faults.
pub(super) struct Parsed<'a> {
    pub(super) note: Note,
    pub(super) header: Header,
    pub(super) at: usize,
    /// The body with its line breaks as they are in the text.
    pub(super) body: &'a str,
}

impl<'a> Parsed<'a> {
    /// Reads the note at `place` among the notes of a text.
    pub(super) fn read(text: &'a str, notes: &[Range<usize>], place: usize) -> Self {
        let whole = &text[notes[place].clone()];
        let (line, rest) = whole.split_at(whole.find(['\n', '\r']).unwrap_or(whole.len()));
        let body = rest.strip_prefix("\r\n").or_else(|| rest.get(1..)).unwrap_or(rest);
        let next_line = body.split(['\n', '\r']).next().unwrap_or_default();
        let mut header = Header::read(text, line.trim_end(), next_line);
        // The header's own line break tells how the file was saved.
        let mut kept = match rest.starts_with('\r') {
            true => body.replace("\r\n", "\n").replace('\r', "\n"),
            false => body.to_owned(),
        };
        kept.truncate(kept.strip_suffix('\n').map_or(kept.len(), str::len));
        let note = Note::unchecked(std::mem::take(&mut header.fields), Some(kept))
            .with_prose(Prose::of(text, notes, place));
        Self { note, header, at: offset_in(text, line), body }
    }

    /// Where a field begins, or else the note.
    pub(super) fn field_at(&self, key: &str) -> usize {
        let place = self.note.header().position(|field| field.0 == key);
        place.map_or(self.at, |place| self.header.fields_at[place])
    }
}

impl Note {
    fn unchecked(payload: Vec<(String, Value)>, body: Option<String>) -> Self {
        let mut note = Self(
            Message {
                payload,
                body: body.filter(|body| !body.is_empty()),
                ..Message::bare(COMMAND.into())
            },
            Prose::default(),
        );
        note.0.sender = party::parties(note.get("from")).first().map(|party| party.name.into());
        note.0.receiver = note.get("to").and_then(party::receiver);
        note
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
        let fields = header.into_iter().map(|(key, value)| {
            let (key, value) = (key.as_ref(), value.as_ref());
            check_writable(key, value)
                .map(|()| (fields::known(key).unwrap_or(key).into(), value.into()))
        });
        let note = Self::unchecked(fields.collect::<Result<_>>()?, Some(body.into()));
        let line = note.header_line();
        if line.len() > MAX_HEADER_BYTES {
            return Err(too_long());
        }
        Header::read(&line, &line, "").faults.into_iter().next().map_or(Ok(note), Err)
    }

    /// Reads the JSON form. Its `format` and `facts` come from the body, and are not read.
    ///
    /// # Errors
    ///
    /// The text is not JSON, or not the JSON form of a note.
    pub fn from_json(json: &str) -> Result<Self> {
        check_size(json)?;
        note_form::read(json.parse()?)
    }

    /// The JSON form, minified: `header`, for a body `body`, `format` and `facts`, and for prose `before` and `after`.
    pub fn to_json(&self) -> String {
        note_form::write(self).to_string()
    }

    /// The header's fields in order, with their values as spelled. Known keys are in lower case.
    pub fn header(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.payload.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
    }

    /// The value of a field of the header.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// The names in `cc`, without their roles.
    pub fn cc(&self) -> Vec<&str> {
        party::parties(self.get("cc")).iter().map(|party| party.name).collect()
    }

    /// The wrong values of optional fields, which reading keeps. They have no places.
    ///
    /// [`Checker`](super::Checker) finds these too, and what is wrong with the body.
    pub fn check_header(&self) -> Vec<Problem> {
        self.header().filter_map(|(key, value)| fields::fault(key, value)).collect()
    }

    /// All that follows the header's line, less one final line break.
    pub fn body(&self) -> Option<&str> {
        self.0.body()
    }

    /// What stood before and after it in the text that it was read from.
    pub fn prose(&self) -> &Prose {
        &self.1
    }

    /// The same note, with this prose around it.
    #[must_use]
    pub fn with_prose(self, prose: Prose) -> Self {
        Self(self.0, prose)
    }

    /// The note with its prose moved into its body, so that writing it anew loses none of that.
    #[must_use]
    pub fn with_prose_in_body(self) -> Self {
        let Self(mut message, prose) = self;
        if !prose.is_empty() {
            message.body = Some(prose.around(message.body().unwrap_or("")));
        }
        Self(message, Prose::default())
    }

    /// The facts of a body in shorthand. A Markdown body has none.
    pub fn facts(&self) -> Vec<Fact<'_>> {
        self.facts_as(self.format())
    }

    /// For a caller that knows the format, as finding it parses the body.
    pub(super) fn facts_as(&self, format: Format) -> Vec<Fact<'_>> {
        self.body().filter(|_| format == Format::Shorthand).map(facts::read).unwrap_or_default()
    }

    /// Whether the body is a message in AIL.
    pub(super) fn is_carrier(&self) -> bool {
        self.body().is_some() && self.says(super::convert::FORMAT_KEY, Format::Ail.name())
    }

    /// Whether a field holds this word, in any case.
    pub(super) fn says(&self, key: &str, word: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case(word))
    }

    pub(super) fn format(&self) -> Format {
        match self.body() {
            _ if self.is_carrier() => Format::Ail,
            Some(body) if is_markdown(body) => Format::Markdown,
            _ => Format::Shorthand,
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

pub(super) fn check_writable(key: &str, value: &str) -> Result<()> {
    let refuse = |cause: String, hint: &str| Err(Problem::new("bad-field", cause, hint));
    if !is_key(key) {
        return refuse(
            format!("{} can't be the key of a field", shown(key)),
            "use letters, digits, `-`, `_` and `.`",
        );
    }
    if value.contains([';', '\n', '\r']) || value.trim() != value {
        let cause =
            format!("the value of {} has `;`, a line break or white space at an edge", shown(key));
        return refuse(cause, "a header can't hold that; put it in the body");
    }
    Ok(())
}

impl FromStr for Note {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self> {
        decode(text)
    }
}

/// The text ends in a line break only if the body does, and then in one more, which reading drops.
impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.header_line())?;
        self.body().map_or(Ok(()), |body| {
            write!(f, "\n{body}{}", if body.ends_with('\n') { "\n" } else { "" })
        })
    }
}
