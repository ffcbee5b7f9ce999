//! The words around a note in a text: a line of introduction, or the paragraphs around its fenced block.

use std::ops::Range;

use super::locate;

/// What a text says before and after a note in it. Either may be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prose {
    /// The text since the previous note, or since the start.
    pub before: String,
    /// The rest of the text, if this is its last note.
    pub after: String,
}

impl Prose {
    /// Whether the note stood alone.
    pub fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    /// A text between the two parts, with blank lines between them.
    pub fn around(&self, text: &str) -> String {
        let mut parts = vec![&*self.before, text, &self.after];
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    /// That of the note at `place` among the notes of a text.
    pub(super) fn of(text: &str, notes: &[Range<usize>], place: usize) -> Self {
        let start = place.checked_sub(1).map_or(0, |previous| notes[previous].end);
        let mut before = without_opening_fence(&text[start..notes[place].start]);
        if place > 0 {
            before = without_closing_fence(before);
        }
        let rest = if place + 1 == notes.len() { &text[notes[place].end..] } else { "" };
        Self { before: tidied(before), after: tidied(without_closing_fence(rest)) }
    }
}

/// The prose around each of the notes that [`split`](super::split) finds in a text.
pub fn prose(text: &str) -> Vec<Prose> {
    let notes = locate::all_notes(text);
    (0..notes.len()).map(|place| Prose::of(text, &notes, place)).collect()
}

fn is_fence(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '\u{feff}']);
    line.starts_with("```") || line.starts_with("~~~")
}

fn without_opening_fence(text: &str) -> &str {
    let text = text.trim_end();
    let (above, last) = text.rsplit_once(['\n', '\r']).unwrap_or(("", text));
    if is_fence(last) { above } else { text }
}

fn without_closing_fence(text: &str) -> &str {
    let text = text.trim_start();
    let (first, below) = text.split_once(['\n', '\r']).unwrap_or((text, ""));
    if is_fence(first) { below } else { text }
}

fn tidied(text: &str) -> String {
    text.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n").replace('\r', "\n")
}
