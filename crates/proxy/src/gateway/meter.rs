//! Reads the usage from a reply's bytes as they pass, and records it when the reply ends in any way.

use std::io::{self, Write};
use std::sync::Arc;

use axum::http::header::{self, HeaderMap};
use flate2::write::MultiGzDecoder;

use super::Gateway;
use tersely_stats::Reported;

/// The usage of a longer reply, or of a longer line of a stream, is not read.
const LONGEST_KEPT: usize = 32 << 20;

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
    kept: Vec<u8>,
    reported: Reported,
}

impl Scanner {
    fn read_kept(&mut self) {
        let json =
            if self.is_stream { self.kept.strip_prefix(b"data:") } else { Some(&self.kept[..]) };
        // Most events have none, or a null one.
        if let Some(json) = json.filter(|json| memchr::memmem::find(json, b"_tokens\"").is_some()) {
            self.reported.read(&serde_json::from_slice(json).unwrap_or_default());
        }
        self.kept.clear();
    }
}

impl Write for Scanner {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line_end = self.is_stream.then(|| memchr::memchr2(b'\n', b'\r', bytes)).flatten();
        let part = &bytes[..line_end.map_or(bytes.len(), |end| end + 1)];
        if self.kept.len() <= LONGEST_KEPT {
            self.kept.extend_from_slice(part);
        }
        if line_end.is_some() {
            self.read_kept();
        }
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Meter {
    pub(super) fn new(gateway: Arc<Gateway>, headers: &HeaderMap) -> Self {
        let is = |name, start: &[u8]| {
            headers
                .get(name)
                .is_some_and(|value| value.as_bytes().to_ascii_lowercase().starts_with(start))
        };
        let scanner = Scanner {
            is_stream: is(header::CONTENT_TYPE, b"text/event-stream"),
            ..Scanner::default()
        };
        let sink = if is(header::CONTENT_ENCODING, b"gzip") {
            Sink::Gzip(MultiGzDecoder::new(scanner).into())
        } else {
            Sink::Plain(scanner)
        };
        Self { gateway, sink }
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        _ = match &mut self.sink {
            Sink::Plain(scanner) => scanner.write_all(bytes),
            Sink::Gzip(decoder) => decoder.write_all(bytes).and_then(|()| decoder.flush()),
        };
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        let scanner = match &mut self.sink {
            Sink::Plain(scanner) => scanner,
            Sink::Gzip(decoder) => decoder.get_mut(),
        };
        scanner.read_kept();
        let Reported { model, usage } = std::mem::take(&mut scanner.reported);
        if let Some(recorder) = self.gateway.recorder.as_ref().filter(|_| usage.requests > 0) {
            recorder.bill(self.gateway.host(), model, usage);
        }
    }
}
