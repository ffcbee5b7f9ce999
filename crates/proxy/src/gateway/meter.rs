//! Reads the usage from a reply's bytes as they are relayed, and records it when the reply ends in any way.

use std::io::{self, Write};
use std::sync::Arc;

use axum::http::header::{self, HeaderMap, HeaderName};
use flate2::write::MultiGzDecoder;
use tersely_stats::Reported;

use super::Gateway;

/// The usage of a longer reply, or of a longer line of a stream, is not read.
const MAX_BUFFERED_BYTES: usize = 32 << 20;

pub(super) struct Meter {
    gateway: Arc<Gateway>,
    sink: Sink,
}

enum Sink {
    Plain(Scanner),
    Gzip(Box<MultiGzDecoder<Scanner>>),
}

#[derive(Default)]
struct Scanner {
    is_stream: bool,
    /// A whole reply, or the line of a stream that has begun.
    buffer: Vec<u8>,
    reported: Reported,
}

impl Scanner {
    /// Takes the usage from the buffer, if it has any, and empties the buffer.
    fn read_buffer(&mut self) {
        let json = if self.is_stream {
            self.buffer.strip_prefix(b"data:")
        } else {
            Some(&self.buffer[..])
        };

        // Most events have no usage, or a null one, and aren't worth parsing.
        if let Some(json) = json
            && memchr::memmem::find(json, b"_tokens\"").is_some()
        {
            match serde_json::from_slice(json) {
                Ok(reply) => self.reported.read(&reply),
                Err(error) => {
                    tracing::debug!(kind = ?error.classify(), "can't read a reply's usage");
                }
            }
        }
        self.buffer.clear();
    }
}

impl Write for Scanner {
    /// Takes a stream up to the end of one line. `write_all` calls again with the rest.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line_end = if self.is_stream { memchr::memchr2(b'\n', b'\r', bytes) } else { None };
        let part = match line_end {
            Some(end) => &bytes[..=end],
            None => bytes,
        };

        if self.buffer.len() <= MAX_BUFFERED_BYTES {
            self.buffer.extend_from_slice(part);
        }
        if line_end.is_some() {
            self.read_buffer();
        }
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Meter {
    pub(super) fn new(gateway: Arc<Gateway>, headers: &HeaderMap) -> Self {
        let is_stream = header_starts_with(headers, header::CONTENT_TYPE, b"text/event-stream");
        let scanner = Scanner { is_stream, ..Scanner::default() };

        let sink = if header_starts_with(headers, header::CONTENT_ENCODING, b"gzip") {
            Sink::Gzip(MultiGzDecoder::new(scanner).into())
        } else {
            Sink::Plain(scanner)
        };
        Self { gateway, sink }
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        let written = match &mut self.sink {
            Sink::Plain(scanner) => scanner.write_all(bytes),
            Sink::Gzip(decoder) => decoder.write_all(bytes).and_then(|()| decoder.flush()),
        };
        // The client still gets these bytes. Only the usage is lost.
        if let Err(error) = written {
            tracing::debug!(kind = ?error.kind(), "can't decompress a reply to read its usage");
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let scanner = match &mut self.sink {
            Sink::Plain(scanner) => scanner,
            Sink::Gzip(decoder) => decoder.get_mut(),
        };
        scanner.read_buffer();

        let Reported { model, usage } = std::mem::take(&mut scanner.reported);
        if usage.requests == 0 {
            tracing::debug!("a reply reported no usage");
        } else if let Some(recorder) = &self.gateway.recorder {
            recorder.bill(self.gateway.host(), model, usage);
        }
    }
}

fn header_starts_with(headers: &HeaderMap, name: HeaderName, start: &[u8]) -> bool {
    headers.get(name).is_some_and(|value| value.as_bytes().to_ascii_lowercase().starts_with(start))
}
