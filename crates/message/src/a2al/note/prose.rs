//! The words around a note in a text: a line of introduction, or the paragraphs around its fenced block.

use std::ops::Range;

use tersely_pack::internal::without_bom;

use super::find;
use crate::text::{LINE_BREAKS, with_lf_breaks};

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

    /// Puts a text between `before` and `after`, with a blank line on either side.
    pub fn around(&self, text: &str) -> String {
        let mut parts = vec![&*self.before, text, &self.after];
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }

    /// The prose around the note at `index` among the notes of a text.
    pub(super) fn of(text: &str, notes: &[Range<usize>], index: usize) -> Self {
        let note = &notes[index];

        // The fences around notes are not prose.
        let before = if index == 0 {
            without_opening_fence(without_bom(&text[..note.start]))
        } else {
            let between = &text[notes[index - 1].end..note.start];
            without_closing_fence(without_opening_fence(between))
        };
        let is_last = index + 1 == notes.len();
        let after = if is_last { without_closing_fence(&text[note.end..]) } else { "" };

        Self { before: tidied(before), after: tidied(after) }
    }
}

/// The prose around each of the notes that [`split`](crate::a2al::split) finds in a text.
pub fn prose(text: &str) -> Vec<Prose> {
    let notes = find::all_notes(text);
    (0..notes.len()).map(|index| Prose::of(text, &notes, index)).collect()
}

fn is_fence(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t']);
    line.starts_with("```") || line.starts_with("~~~")
}

fn without_opening_fence(text: &str) -> &str {
    let text = text.trim_end();
    let (above, last) = text.rsplit_once(LINE_BREAKS).unwrap_or(("", text));
    if is_fence(last) { above } else { text }
}

fn without_closing_fence(text: &str) -> &str {
    let text = text.trim_start();
    let (first, below) = text.split_once(LINE_BREAKS).unwrap_or((text, ""));
    if is_fence(first) { below } else { text }
}

fn tidied(prose: &str) -> String {
    // Where two files were joined, the byte order mark of the second follows a closing fence.
    with_lf_breaks(without_bom(prose).trim())
}
