//! Changes parts of a user's file, and keeps every other byte, its encoding and its line breaks.

use std::ops::Range;

use tersely_pack::internal::{Encoding, lossy_text};

/// New text, with LF, in place of some of the old.
pub struct Splice(pub Range<usize>, pub String);

impl Splice {
    /// Adds a line at the end.
    pub fn line(text: &str, line: &str) -> Self {
        let is_ended = text.is_empty() || text.ends_with('\n');
        Self(text.len()..text.len(), format!("{}{line}", if is_ended { "" } else { "\n" }))
    }

    /// Adds lines at the end, after a blank one, so that [`Self::without_block`] gives back every byte.
    pub fn block(text: &str, lines: &str) -> Self {
        let new = match text {
            "" => format!("{lines}\n"),
            ended if ended.ends_with('\n') => format!("\n{lines}\n"),
            _ => format!("\n\n{lines}"),
        };
        Self(text.len()..text.len(), new)
    }

    /// Removes whole lines, whose range leaves out their last line break, and the blank line before them.
    pub fn without_block(text: &str, Range { start, end }: Range<usize>) -> Self {
        let without_break = |text: &'_ str| {
            text.strip_suffix('\n').map(|rest| rest.strip_suffix('\r').unwrap_or(rest).len())
        };
        let blank = without_break(&text[..start]).filter(|blank| text[..*blank].ends_with('\n'));
        let range = match ["\n", "\r\n"].iter().find(|ending| text[end..].starts_with(**ending)) {
            Some(ending) => blank.unwrap_or(start)..end + ending.len(),
            None => blank.and_then(|blank| without_break(&text[..blank])).unwrap_or(start)..end,
        };
        Self(range, String::new())
    }

    /// Adds a section at the end, after a blank line.
    pub fn section(text: &str, section: &str) -> Self {
        let is_apart = text.is_empty() || text.ends_with("\n\n") || text.ends_with("\n\r\n");
        Self::line(text, &format!("{}{section}", if is_apart { "" } else { "\n" }))
    }
}

/// The file with the splices made. Their places are those of its [`lossy_text`].
pub fn spliced(bytes: &[u8], mut splices: Vec<Splice>) -> Vec<u8> {
    let text = lossy_text(bytes);
    let (encoding, mark) = Encoding::of(bytes);
    let has_crlf = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));

    // From the end, so that each splice leaves the places of the others as they are.
    splices.sort_by_key(|splice| std::cmp::Reverse(splice.0.start));
    let mut edited = bytes.to_vec();
    for Splice(range, mut new) in splices {
        if has_crlf {
            new = new.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        // A last byte that is half a character has become a whole one in the text.
        let start = (mark + encoding.encode(&text[..range.start]).len()).min(bytes.len());
        let end = (start + encoding.encode(&text[range]).len()).min(edited.len());
        edited.splice(start..end, encoding.encode(&new));
    }
    edited
}
