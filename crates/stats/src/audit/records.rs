//! Cuts a file into JSON values: one a line, or else indented ones.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// The limit on a line, and on a file of indented JSON.
const MAX_BYTES: usize = 256 << 20;

/// A value's text, or why there is none. The text may still be damaged.
pub(super) type Record<'r> = Result<&'r str, String>;

struct Line {
    number: usize,
    /// None if it is over the limit.
    bytes: Option<Vec<u8>>,
}

/// Gives each value with the number of its line, until `visit` breaks. Of a list it gives each item.
pub(super) fn each(
    file: impl Read,
    mut visit: impl FnMut(usize, Record) -> ControlFlow<()>,
) -> io::Result<()> {
    each_value(file, |line, record| {
        let list = record.as_ref().ok().filter(|text| text.starts_with('['));
        match list.and_then(|list| serde_json::from_str::<Vec<&RawValue>>(list).ok()) {
            Some(items) => items.iter().try_for_each(|item| visit(line, Ok(item.get()))),
            None => visit(line, record),
        }
    })
}

fn each_value(
    file: impl Read,
    mut visit: impl FnMut(usize, Record) -> ControlFlow<()>,
) -> io::Result<()> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut lines = Lines { reader: BufReader::with_capacity(1 << 16, decoded), count: 0 };

    let Some(first) = lines.next()? else { return Ok(()) };
    // The second line tells indented JSON from JSON Lines whose first line is cut off.
    let mut second = if is_unfinished(&first) { lines.next()? } else { None };
    if let Some(second) = second.take_if(|line| !is_whole_object(line)) {
        return each_indented(first, second, lines.reader, visit);
    }

    let mut next = Some(first);
    while let Some(line) = next {
        if visit(line.number, text_of(line.bytes.as_deref())).is_break() {
            break;
        }
        next = if second.is_some() { second.take() } else { lines.next()? };
    }
    Ok(())
}

fn each_indented(
    first: Line,
    second: Line,
    rest: impl Read,
    mut visit: impl FnMut(usize, Record) -> ControlFlow<()>,
) -> io::Result<()> {
    let blank_lines = vec![b'\n'; second.number - first.number - 1];
    let mut whole = None;
    if let Some((first, second)) = first.bytes.zip(second.bytes) {
        let mut bytes = [first, blank_lines, second].concat();
        rest.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
        whole = Some(bytes).filter(|bytes| bytes.len() <= MAX_BYTES);
    }

    let text = match text_of(whole.as_deref()) {
        Ok(text) => text,
        Err(cause) => {
            _ = visit(first.number, Err(cause));
            return Ok(());
        }
    };

    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut line = first.number;
    let mut counted = 0;
    while let Some(value) = values.next() {
        let flow = match value {
            Ok(value) => {
                let start = values.byte_offset() - value.get().len();
                line += text[counted..start].matches('\n').count();
                counted = start;
                visit(line, Ok(value.get()))
            }
            // The iterator ends after an error.
            Err(error) => visit(first.number + error.line() - 1, Err(cause_of(&error))),
        };
        if flow.is_break() {
            break;
        }
    }
    Ok(())
}

fn text_of(bytes: Option<&[u8]>) -> Record<'_> {
    let bytes = bytes.ok_or_else(|| format!("it is over the limit of {} MiB", MAX_BYTES >> 20))?;
    let text = str::from_utf8(bytes).map_err(|error| format!("it is not UTF-8: {error}"))?;
    // Files that were joined have a byte order mark each.
    Ok(tersely_pack::internal::without_bom(text).trim())
}

/// An error without the line that it names, which is one within the value.
pub(super) fn cause_of(error: &serde_json::Error) -> String {
    if error.is_eof() {
        return "the JSON is cut off".into();
    }
    let place = format!(" at line {} column {}", error.line(), error.column());
    let message = error.to_string();
    format!("{:.120} (column {})", message.trim_end_matches(&place), error.column())
}

fn is_unfinished(line: &Line) -> bool {
    let Some(bytes) = &line.bytes else { return false };
    serde_json::from_slice::<IgnoredAny>(bytes).is_err_and(|error| error.is_eof())
}

fn is_whole_object(line: &Line) -> bool {
    let Some(bytes) = &line.bytes else { return false };
    bytes.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

struct Lines<R> {
    reader: R,
    count: usize,
}

impl<R: BufRead> Lines<R> {
    /// The next line that is not blank.
    fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let mut bytes = Vec::new();
            if self.reader.by_ref().take(MAX_BYTES as u64).read_until(b'\n', &mut bytes)? == 0 {
                return Ok(None);
            }
            self.count += 1;

            if bytes.len() == MAX_BYTES && !bytes.ends_with(b"\n") {
                self.reader.skip_until(b'\n')?;
                return Ok(Some(Line { number: self.count, bytes: None }));
            }
            if !bytes.trim_ascii().is_empty() {
                return Ok(Some(Line { number: self.count, bytes: Some(bytes) }));
            }
        }
    }
}
