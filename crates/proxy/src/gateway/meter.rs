//! Reads the usage from a reply's bytes as they are relayed, and settles the bill when the reply ends in any way.

use std::io::{self, Write};

use axum::http::header::{self, HeaderMap};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::write::MultiGzDecoder;
use serde_json::Value;
use tersely_stats::Reported;

use super::accounts::OpenBill;
use super::headers::starts_with;

/// The usage of a longer reply, or of a longer event of a stream, is not read.
const MAX_BUFFERED_BYTES: usize = 32 << 20;
/// An event of AWS begins with its length, that of its headers and a checksum, and ends with another.
const AWS_PRELUDE_BYTES: usize = 12;
const AWS_CHECKSUM_BYTES: usize = 4;

pub(super) struct Meter {
    /// It is taken when the meter is dropped.
    bill: Option<OpenBill>,
    reader: UsageReader,
}

/// Reads the usage from the bytes of a reply.
pub(super) struct UsageReader(Sink);

enum Sink {
    Plain(Scanner),
    Gzip(Box<MultiGzDecoder<Scanner>>),
}

/// How a reply is cut into events.
#[derive(Clone, Copy)]
enum Framing {
    Whole,
    /// Server-sent events.
    Lines,
    /// Bedrock's binary event stream.
    Aws,
}

struct Scanner {
    framing: Framing,
    /// The event that has begun.
    buffer: Vec<u8>,
    reported: Reported,
}

impl Scanner {
    /// How many of these bytes belong to the event that has begun, if it ends within them.
    fn event_end(&self, bytes: &[u8]) -> Option<usize> {
        match self.framing {
            Framing::Whole => None,
            Framing::Lines => Some(memchr::memchr2(b'\n', b'\r', bytes)? + 1),
            Framing::Aws => {
                let start: Vec<_> = self.buffer.iter().chain(bytes).copied().take(4).collect();
                let length = big_endian(&start, 0)?.max(AWS_PRELUDE_BYTES);
                Some(length.checked_sub(self.buffer.len())?)
                    .filter(|&end| 0 < end && end <= bytes.len())
            }
        }
    }

    /// Takes the usage from the buffer, if it has any, and empties the buffer.
    fn read_buffer(&mut self) {
        let event = match self.framing {
            Framing::Whole => parse_if_counted(&self.buffer),
            Framing::Lines => {
                parse_if_counted(self.buffer.strip_prefix(b"data:").unwrap_or(&self.buffer))
            }
            Framing::Aws => aws_event(&self.buffer),
        };
        if let Some(event) = event {
            self.reported.read(&event);
        }
        self.buffer.clear();
    }
}

/// Most events have no usage, or a null one, and aren't worth parsing.
fn parse_if_counted(json: &[u8]) -> Option<Value> {
    // Every provider's counts have `token` or `Token` in their names.
    memchr::memmem::find(json, b"oken")?;

    let parsed = serde_json::from_slice(json);
    parsed
        .inspect_err(
            |error| tracing::debug!(kind = ?error.classify(), "can't read a reply's usage"),
        )
        .ok()
}

fn aws_event(frame: &[u8]) -> Option<Value> {
    let start = AWS_PRELUDE_BYTES.checked_add(big_endian(frame, 4)?)?;
    let payload = frame.get(start..frame.len().checked_sub(AWS_CHECKSUM_BYTES)?)?;
    let event: Value = serde_json::from_slice(payload).ok()?;

    // `InvokeModel` wraps the model's own events.
    match event["bytes"].as_str() {
        Some(encoded) => parse_if_counted(&BASE64_STANDARD.decode(encoded).ok()?),
        None => Some(event),
    }
}

fn big_endian(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

impl Write for Scanner {
    /// Takes bytes up to the end of one event. `write_all` calls again with the rest.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.event_end(bytes);
        let part = &bytes[..end.unwrap_or(bytes.len())];

        if self.buffer.len() <= MAX_BUFFERED_BYTES {
            self.buffer.extend_from_slice(part);
        }
        if end.is_some() {
            self.read_buffer();
        }
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl UsageReader {
    pub(super) fn new(headers: &HeaderMap) -> Self {
        // A reply with no type is a stream, or JSON of one line.
        let framing = if starts_with(headers, header::CONTENT_TYPE, "text/event-stream")
            || !headers.contains_key(header::CONTENT_TYPE)
        {
            Framing::Lines
        } else if starts_with(headers, header::CONTENT_TYPE, "application/vnd.amazon.eventstream") {
            Framing::Aws
        } else {
            Framing::Whole
        };
        let scanner = Scanner { framing, buffer: Vec::new(), reported: Reported::default() };

        let sink = if starts_with(headers, header::CONTENT_ENCODING, "gzip") {
            Sink::Gzip(MultiGzDecoder::new(scanner).into())
        } else {
            Sink::Plain(scanner)
        };
        Self(sink)
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        let written = match &mut self.0 {
            Sink::Plain(scanner) => scanner.write_all(bytes),
            Sink::Gzip(decoder) => decoder.write_all(bytes).and_then(|()| decoder.flush()),
        };
        // The client still gets these bytes. Only the usage is lost.
        if let Err(error) = written {
            tracing::debug!(kind = ?error.kind(), "can't decompress a reply to read its usage");
        }
    }

    /// What the reply has reported up to here.
    pub(super) fn finish(&mut self) -> Reported {
        let scanner = match &mut self.0 {
            Sink::Plain(scanner) => scanner,
            Sink::Gzip(decoder) => decoder.get_mut(),
        };
        scanner.read_buffer();
        std::mem::take(&mut scanner.reported)
    }
}

impl Meter {
    pub(super) fn new(bill: OpenBill, headers: &HeaderMap) -> Self {
        Self { bill: Some(bill), reader: UsageReader::new(headers) }
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        self.reader.feed(bytes);
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if let Some(bill) = self.bill.take() {
            bill.settle(self.reader.finish());
        }
    }
}
