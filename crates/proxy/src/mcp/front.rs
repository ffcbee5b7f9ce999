//! The side of a proxy that faces the client, whichever way the server is reached.

use std::io::{self, Write};

use parking_lot::Mutex;
use tersely_stats::Recorder;

use super::Options;
use super::relay::Relay;
use super::rpc::Request;

/// Shows each line to the relay, writes to the client, and records what was saved.
pub(super) struct Front {
    pub(super) relay: Mutex<Relay>,
    recorder: Mutex<Option<Recorder>>,
}

/// What becomes of a line of the client.
#[derive(PartialEq, Eq)]
pub(super) enum Route {
    ToServer,
    /// The proxy has answered it.
    Answered,
}

impl Front {
    pub(super) fn new(options: &Options, fallback_name: &str) -> Self {
        let relay = Relay::new(options, fallback_name);
        let tokenizer = &options.rewriter.tokenizer;
        let recorder =
            options.ledger.clone().map(|path| Recorder::start(path, "proxy", tokenizer.clone()));
        Self { relay: relay.into(), recorder: recorder.into() }
    }

    pub(super) fn client_says(&self, requests: &[Request]) -> io::Result<Route> {
        let Some(answer) = self.relay.lock().client_says(requests) else {
            return Ok(Route::ToServer);
        };
        self.write(answer.as_bytes())?;
        Ok(Route::Answered)
    }

    pub(super) fn server_says(&self, line: &[u8]) -> io::Result<()> {
        let changed = self.relay.lock().server_says(line);
        self.write(changed.as_ref().map_or(line, String::as_bytes))
    }

    /// Answers every open request with an error, and says whether there was any.
    pub(super) fn server_is_gone(&self, reason: &str) -> bool {
        let errors = self.relay.lock().server_is_gone(reason);
        self.write_errors(&errors);
        !errors.is_empty()
    }

    /// Answers one request with an error, unless it has had its answer.
    pub(super) fn abandon(&self, key: &str, reason: &str) {
        let error = self.relay.lock().abandon(key, reason);
        if let Some(error) = error {
            self.write_errors(&error);
        }
    }

    fn write_errors(&self, lines: &str) {
        if let Err(error) = self.write(lines.as_bytes()) {
            tracing::debug!(%error, "can't tell the client that its requests failed");
        }
    }

    fn write(&self, lines: &[u8]) -> io::Result<()> {
        let entries = std::mem::take(&mut self.relay.lock().entries);

        // Locked before the client has its answer, so that `close` waits until the answer is recorded.
        let recorder = self.recorder.lock();
        let mut stdout = io::stdout().lock();
        stdout.write_all(lines)?;
        stdout.flush()?;

        if let Some(recorder) = &*recorder {
            for entry in entries {
                recorder.record(entry);
            }
        }
        Ok(())
    }

    /// Saves the stats. Dropping can't do that, as threads that wait for input still hold the front.
    pub(super) fn close(&self) {
        drop(self.recorder.lock().take());
    }
}
