//! Changes parts of a user's file, and keeps every other byte, its encoding and its line breaks.

use std::ops::Range;

use tersely_pack::internal::{Encoding, lossy_text};

/// A range of the old text, and the new text that takes its place, with LF as its line break.
pub struct Splice(pub Range<usize>, pub String);

impl Splice {
    /// Adds a line at the end.
    pub fn line(text: &str, line: &str) -> Self {
        let is_ended = text.is_empty() || text.ends_with('\n');
        let new = if is_ended { line.into() } else { format!("\n{line}") };
        Self(text.len()..text.len(), new)
    }

    /// Adds lines at the end, after a blank one, so that [`Self::without_block`] gives back every byte.
    pub fn block(text: &str, lines: &str) -> Self {
        let new = if text.is_empty() {
            format!("{lines}\n")
        } else if text.ends_with('\n') {
            format!("\n{lines}\n")
        } else {
            // A text with no last line break stays so, which tells `without_block` to remove both of these.
            format!("\n\n{lines}")
        };
        Self(text.len()..text.len(), new)
    }

    /// Removes whole lines, whose range leaves out their last line break, and the blank line before them.
    pub fn without_block(text: &str, Range { start, end }: Range<usize>) -> Self {
        let before = &text[..start];
        let before_blank_line = strip_line_break(before).filter(|rest| rest.ends_with('\n'));

        let range = if let Some(line_break) = leading_line_break(&text[end..]) {
            before_blank_line.unwrap_or(before).len()..end + line_break.len()
        } else {
            // The block has no last line break, so the text before it had none either.
            before_blank_line.and_then(strip_line_break).unwrap_or(before).len()..end
        };
        Self(range, String::new())
    }

    /// Adds a section at the end, after a blank line.
    pub fn section(text: &str, section: &str) -> Self {
        let is_apart = text.is_empty() || text.ends_with("\n\n") || text.ends_with("\n\r\n");
        if is_apart { Self::line(text, section) } else { Self::line(text, &format!("\n{section}")) }
    }
}

/// A text without its last line break, if it ends with one.
fn strip_line_break(text: &str) -> Option<&str> {
    text.strip_suffix("\r\n").or(text.strip_suffix('\n'))
}

fn leading_line_break(text: &str) -> Option<&'static str> {
    ["\n", "\r\n"].into_iter().find(|line_break| text.starts_with(line_break))
}

/// The file with the splices made. Their places are those of its [`lossy_text`].
pub fn spliced(bytes: &[u8], mut splices: Vec<Splice>) -> Vec<u8> {
    let text = lossy_text(bytes);
    let (encoding, bom_length) = Encoding::of(bytes);
    let has_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));

    // From the end, so that each splice leaves the places of the others as they are.
    splices.sort_by_key(|splice| std::cmp::Reverse(splice.0.start));
    let mut edited = bytes.to_vec();
    for Splice(range, mut new) in splices {
        if has_crlf {
            new = new.replace("\r\n", "\n").replace('\n', "\r\n");
        }

        // If the file ends within a character, the text has a whole one there, so its encoding
        // may be longer than the file.
        let start = (bom_length + encoding.encode(&text[..range.start]).len()).min(bytes.len());
        let end = (start + encoding.encode(&text[range]).len()).min(edited.len());
        edited.splice(start..end, encoding.encode(&new));
    }
    edited
}
