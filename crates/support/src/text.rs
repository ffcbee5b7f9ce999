//! Changes parts of a user's file, and keeps every other byte, its encoding and its line breaks.

use std::ops::Range;

/// New text, with LF, in place of some of the old.
pub struct Splice(pub Range<usize>, pub String);

impl Splice {
    /// Adds a line at the end.
    pub fn line(text: &str, line: &str) -> Self {
        let is_ended = text.trim_start_matches('\u{feff}').is_empty() || text.ends_with('\n');
        Self(text.len()..text.len(), format!("{}{line}", if is_ended { "" } else { "\n" }))
    }

    /// Adds lines at the end, after a blank one, so that [`Self::without_block`] gives back every byte.
    pub fn block(text: &str, lines: &str) -> Self {
        let new = match text.trim_start_matches('\u{feff}') {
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
        let is_apart = text.trim_start_matches('\u{feff}').is_empty()
            || text.ends_with("\n\n")
            || text.ends_with("\n\r\n");
        Self::line(text, &format!("{}{section}", if is_apart { "" } else { "\n" }))
    }
}

type Units = (fn([u8; 2]) -> u16, fn(u16) -> [u8; 2]);

fn utf16(bytes: &[u8]) -> Option<Units> {
    match bytes {
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => {
            Some((u16::from_le_bytes, u16::to_le_bytes))
        }
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => {
            Some((u16::from_be_bytes, u16::to_be_bytes))
        }
        _ => None,
    }
}

/// A byte that isn't UTF-8 becomes one `?`, so that places in the text are places in the file.
pub fn decoded(bytes: &[u8]) -> String {
    match utf16(bytes) {
        Some((read, _)) => String::from_utf16_lossy(
            &bytes.as_chunks().0.iter().copied().map(read).collect::<Vec<_>>(),
        ),
        None => bytes
            .utf8_chunks()
            .map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()))
            .collect(),
    }
}

/// The file with the splices made, whose places are those of its [`decoded`] text.
pub fn spliced(bytes: &[u8], mut splices: Vec<Splice>) -> Vec<u8> {
    let (text, units, mut edited) = (decoded(bytes), utf16(bytes), bytes.to_vec());
    let place =
        |at: usize| if units.is_some() { 2 * text[..at].encode_utf16().count() } else { at };
    let has_returns = text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    splices.sort_by_key(|splice| std::cmp::Reverse(splice.0.start));
    for Splice(range, new) in splices {
        let new = if has_returns { new.replace("\r\n", "\n").replace('\n', "\r\n") } else { new };
        let new = units.map_or_else(
            || new.clone().into_bytes(),
            |(_, write)| new.encode_utf16().flat_map(write).collect(),
        );
        edited.splice(place(range.start)..place(range.end), new);
    }
    edited
}

/// The words of a file or a request: with LF for each CRLF, and without the last line break.
pub fn as_body(text: &str) -> String {
    let body = text.replace("\r\n", "\n");
    body.strip_suffix('\n').unwrap_or(&body).into()
}
