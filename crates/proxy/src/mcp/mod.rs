//! Stands between a client on stdio and any MCP server, and packs the JSON in tool results.

mod child;
mod client;
mod json;
mod overlap;
mod relay;
mod remote;
mod rewrite;
mod rpc;
#[cfg(test)]
mod tests;

use parking_lot::Mutex;
use std::io::{self, Write};
use std::path::PathBuf;

use tersely_stats::Recorder;

pub use child::wrap_command;
pub use remote::{Endpoint, asks_for_sign_in, wrap_url};

use relay::Relay;
use rpc::Request;
use tersely_rewrite::Rewriter;

/// What a proxy does to results.
#[derive(Debug, Default)]
pub struct Options {
    /// How they are packed.
    pub rewriter: Rewriter,
    /// Leaves `structuredContent` and `outputSchema` for every client, and packs the text alone.
    pub keep_structured: bool,
    /// How many tokens a result may have before it is paged.
    pub budget: Option<usize>,
    /// The server's name in the ledger, in place of the one that it gives itself.
    pub name: Option<String>,
    /// Where savings are recorded.
    pub ledger: Option<PathBuf>,
}

/// The side of a proxy that faces the client, whichever way the server is reached.
struct Front {
    relay: Mutex<Relay>,
    recorder: Mutex<Option<Recorder>>,
}

impl Front {
    fn new(options: &Options, fallback_name: &str) -> Self {
        let start = |path| Recorder::start(path, "proxy", options.rewriter.tokenizer.clone());
        let (relay, recorder) =
            (Relay::new(options, fallback_name), options.ledger.clone().map(start));
        Self { relay: relay.into(), recorder: recorder.into() }
    }

    /// Says whether the line goes on to the server.
    fn client_says(&self, requests: &[Request]) -> io::Result<bool> {
        let answer = self.relay.lock().client_says(requests);
        answer.map_or(Ok(true), |answer| self.say(answer.as_bytes()).map(|()| false))
    }

    fn server_says(&self, line: &[u8]) -> io::Result<()> {
        let changed = self.relay.lock().server_says(line);
        self.say(changed.as_ref().map_or(line, String::as_bytes))
    }

    /// Says whether any request was still open.
    fn server_is_gone(&self, reason: &str) -> bool {
        let errors = self.relay.lock().server_is_gone(reason);
        _ = self.say(errors.as_bytes());
        !errors.is_empty()
    }

    fn say(&self, lines: &[u8]) -> io::Result<()> {
        let entries = std::mem::take(&mut self.relay.lock().entries);
        // Held from before the client has its answer, so that it can't end us before that is recorded.
        let recorder = self.recorder.lock();
        let mut stdout = io::stdout().lock();
        stdout.write_all(lines).and_then(|()| stdout.flush())?;
        if let Some(recorder) = &*recorder {
            entries.into_iter().for_each(|entry| recorder.record(entry));
        }
        Ok(())
    }

    /// Saves the ledger. Threads that wait for input still hold the rest.
    fn close(&self) {
        drop(self.recorder.lock().take());
    }
}
