//! Starts a server as a host would, to see whether it answers.

use std::fmt;
use std::io::{self, Read, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tersely_system::lines::{Line, Lines};
use tersely_system::process::Group;

/// How many of the last lines of a server's stderr an error quotes.
const MAX_STDERR_LINES: usize = 3;
/// How many lines of one pipe may wait to be read.
const MAX_QUEUED_LINES: usize = 10_000;
/// How long a server has to end once its stdin is closed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

/// Why a server listed no tools, with the last lines of its stderr.
#[derive(Debug)]
pub(super) struct ProbeError {
    cause: Cause,
    stderr: Vec<String>,
}

#[derive(Debug)]
enum Cause {
    Spawn {
        program: String,
        error: io::Error,
    },
    Ended,
    TimedOut {
        method: &'static str,
    },
    /// It answered with an error that has this message.
    Refused(String),
}

impl ProbeError {
    pub(super) fn is_spawn_failure(&self) -> bool {
        matches!(self.cause, Cause::Spawn { .. })
    }

    /// Keeps the last lines of `stderr` that add something to the cause.
    fn new(cause: Cause, stderr: &[String]) -> Self {
        // Our proxy gives its reason both as the answer and on stderr.
        let known_reason = match &cause {
            Cause::Refused(message) => message.strip_prefix("tersely: "),
            _ => None,
        };

        let mut lines = Vec::new();
        for line in stderr {
            // Our own errors are drawn with a margin of these characters.
            let line = line.trim_start_matches(['|', '=', ' ']);
            let is_repeat = known_reason.is_some_and(|reason| line.ends_with(reason));
            if !line.is_empty() && !is_repeat {
                lines.push(line.to_owned());
            }
        }

        let last_lines = lines.split_off(lines.len().saturating_sub(MAX_STDERR_LINES));
        Self { cause, stderr: last_lines }
    }
}

impl fmt::Display for ProbeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.cause {
            Cause::Spawn { program, error } => write!(f, "can't start {program}: {error}")?,
            Cause::Ended => f.write_str("it ended before it answered")?,
            Cause::TimedOut { method } => write!(f, "it didn't answer {method} in time")?,
            Cause::Refused(message) => f.write_str(message)?,
        }
        if !self.stderr.is_empty() {
            write!(f, "; it said: {}", self.stderr.join(" / "))?;
        }
        Ok(())
    }
}

impl std::error::Error for ProbeError {}

/// Starts a server, counts the tools that it lists, and ends it.
pub(super) fn count_tools(mut command: Command, timeout: Duration) -> Result<usize, ProbeError> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (group, mut child) = Group::spawn(&mut command).map_err(|error| {
        let program = command.get_program().display().to_string();
        ProbeError::new(Cause::Spawn { program, error }, &[])
    })?;

    let stdin = child.stdin.take().expect("stdin is piped");
    let messages = read_in_background(child.stdout.take().expect("stdout is piped"), parse_message);
    let stderr = read_in_background(child.stderr.take().expect("stderr is piped"), shorten_line);

    let mut client = Client { stdin, messages, deadline: Instant::now() + timeout };
    let outcome = client.count_tools();

    // A server ends when its stdin closes, and that closes its stderr.
    drop(client);
    let stderr_lines = collect_until(&stderr, Instant::now() + EXIT_TIMEOUT);
    drop(group);
    if let Err(error) = child.wait() {
        tracing::debug!(%error, "can't wait for the server's end");
    }

    outcome.map_err(|cause| ProbeError::new(cause, &stderr_lines))
}

/// As much of an MCP client as it takes to list tools.
struct Client {
    stdin: ChildStdin,
    messages: Receiver<Value>,
    deadline: Instant,
}

impl Client {
    fn count_tools(&mut self) -> Result<usize, Cause> {
        let client = json!({"name": "tersely doctor", "version": env!("CARGO_PKG_VERSION")});
        let greeting =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});

        let listing = match self.request(1, "initialize", &greeting) {
            Ok(result) if result["capabilities"]["tools"].is_null() => return Ok(0),
            Ok(_) => {
                self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
                self.request(2, "tools/list", &json!({}))?
            }
            // A server that speaks only revision 2026-07-28 has no `initialize`. If listing
            // fails too, the first refusal is the one to report.
            Err(refusal @ Cause::Refused(_)) => {
                let meta = json!({
                    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                    "io.modelcontextprotocol/clientInfo": client,
                    "io.modelcontextprotocol/clientCapabilities": {},
                });
                self.request(2, "tools/list", &json!({"_meta": meta})).map_err(|_| refusal)?
            }
            Err(cause) => return Err(cause),
        };
        Ok(listing["tools"].as_array().map_or(0, Vec::len))
    }

    fn send(&mut self, message: &Value) {
        // If the server has ended, waiting for its answer reports that.
        if let Err(error) = writeln!(self.stdin, "{message}") {
            tracing::debug!(%error, "can't write to the server");
        }
    }

    /// Sends a request, and waits for its result. Other messages are skipped.
    fn request(&mut self, id: u32, method: &'static str, params: &Value) -> Result<Value, Cause> {
        self.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));

        loop {
            let time_left = self.deadline.saturating_duration_since(Instant::now());
            let mut message = match self.messages.recv_timeout(time_left) {
                Ok(message) => message,
                Err(RecvTimeoutError::Disconnected) => return Err(Cause::Ended),
                Err(RecvTimeoutError::Timeout) => return Err(Cause::TimedOut { method }),
            };

            // A request of the server's may have the same id, but it has a method too.
            if message["id"] == id && message["method"].is_null() {
                return match message["error"]["message"].as_str() {
                    Some(error) => Err(Cause::Refused(error.into())),
                    None => Ok(message["result"].take()),
                };
            }
            if Instant::now() >= self.deadline {
                return Err(Cause::TimedOut { method });
            }
        }
    }
}

/// A line of stdout that is not JSON answers nothing, and is skipped.
fn parse_message(line: &[u8]) -> Option<Value> {
    serde_json::from_slice(line).ok()
}

fn shorten_line(line: &[u8]) -> Option<String> {
    Some(format!("{:.300}", String::from_utf8_lossy(line).trim()))
}

/// Reads a pipe on a thread, and gives what `parse` makes of each line.
fn read_in_background<T: Send + 'static>(
    pipe: impl Read + Send + 'static,
    parse: fn(&[u8]) -> Option<T>,
) -> Receiver<T> {
    let (sender, receiver) = mpsc::sync_channel(MAX_QUEUED_LINES);
    let spawned = std::thread::Builder::new().spawn(move || {
        let mut lines = Lines::new(pipe);
        while let Some(Line::Whole(line)) = lines.next_line() {
            if let Some(item) = parse(line) {
                // Lines beyond the limit are dropped, as a full pipe would block the server.
                _ = sender.try_send(item);
            }
        }
    });

    if let Err(error) = spawned {
        tracing::warn!(%error, "can't start a thread to read the server's output");
    }
    receiver
}

/// The lines that come before the pipe closes or the deadline passes.
fn collect_until(receiver: &Receiver<String>, deadline: Instant) -> Vec<String> {
    let mut lines = Vec::new();
    while let Some(time_left) = deadline.checked_duration_since(Instant::now())
        && let Ok(line) = receiver.recv_timeout(time_left)
    {
        lines.push(line);
    }
    lines
}
