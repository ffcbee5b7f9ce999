//! As much of an MCP client as it takes to list and call the tools of a server on stdio.

use std::fmt;
use std::io::{self, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::lines::{Line, Lines};
use crate::process::Group;

/// How many of the last lines of a server's stderr an error quotes.
const MAX_STDERR_LINES: usize = 3;
/// How many lines of one pipe may wait to be read.
const MAX_QUEUED_LINES: usize = 10_000;
/// How long a server has to end once its stdin is closed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);

/// How many pages of tools are read.
const MAX_PAGES: usize = 100;

/// Why a server gave no result, with the last lines of its stderr if it has ended.
#[derive(Debug)]
pub struct Error {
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

impl Error {
    /// Whether the server answered with an error, and so still runs.
    pub fn is_refusal(&self) -> bool {
        matches!(self.cause, Cause::Refused(_))
    }

    /// Whether the server's program couldn't be started.
    pub fn is_spawn_failure(&self) -> bool {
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

impl fmt::Display for Error {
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

impl std::error::Error for Error {}

/// A server that has started and listed its tools. Dropping it ends the server and all that it started.
pub struct Client {
    /// `None` once it is closed.
    stdin: Option<ChildStdin>,
    messages: Receiver<Value>,
    stderr: Receiver<String>,
    child: Child,
    group: Option<Group>,
    last_id: u64,
    /// What each request must carry, if the server has no sessions.
    meta: Option<Value>,
    tools: Vec<Value>,
}

impl Client {
    /// Starts a server and lists its tools, within `timeout`. The client introduces itself as `name`.
    pub fn start(command: &mut Command, name: &str, timeout: Duration) -> Result<Self, Error> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (group, mut child) = Group::spawn(command).map_err(|error| {
            let program = command.get_program().display().to_string();
            Error::new(Cause::Spawn { program, error }, &[])
        })?;

        let mut client = Self {
            stdin: child.stdin.take(),
            messages: read_in_background(
                child.stdout.take().expect("stdout is piped"),
                parse_message,
            ),
            stderr: read_in_background(child.stderr.take().expect("stderr is piped"), shorten_line),
            child,
            group: Some(group),
            last_id: 0,
            meta: None,
            tools: Vec::new(),
        };
        match client.greet_and_list(name, Instant::now() + timeout) {
            Ok(()) => Ok(client),
            Err(cause) => Err(Error::new(cause, &client.close())),
        }
    }

    /// The definitions of the server's tools.
    pub fn tools(&self) -> &[Value] {
        &self.tools
    }

    /// Calls a tool, and gives its result. `arguments` is a JSON object on one line.
    ///
    /// Unless the error [is a refusal](Error::is_refusal), the server is closed.
    pub fn call(&mut self, tool: &str, arguments: &str, timeout: Duration) -> Result<Value, Error> {
        // The arguments are spliced in as text, because a `Value` would round long numbers.
        let params = self.with_meta(json!({"name": tool})).to_string();
        let params = format!("{{\"arguments\":{arguments},{}", &params[1..]);

        self.request("tools/call", &params, Instant::now() + timeout).map_err(|cause| match cause {
            Cause::Refused(_) => Error::new(cause, &[]),
            _ => Error::new(cause, &self.close()),
        })
    }

    fn greet_and_list(&mut self, name: &str, deadline: Instant) -> Result<(), Cause> {
        let client = json!({"name": name, "version": env!("CARGO_PKG_VERSION")});
        let greeting =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});

        match self.request("initialize", &greeting.to_string(), deadline) {
            Ok(result) if result["capabilities"]["tools"].is_null() => Ok(()),
            Ok(_) => {
                self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
                self.list_tools(deadline)
            }
            // A server that speaks only revision 2026-07-28 has no `initialize`. If listing
            // fails too, the first refusal is the one to report.
            Err(refusal @ Cause::Refused(_)) => {
                self.meta = Some(json!({
                    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                    "io.modelcontextprotocol/clientInfo": client,
                    "io.modelcontextprotocol/clientCapabilities": {},
                }));
                self.list_tools(deadline).map_err(|_| refusal)
            }
            Err(cause) => Err(cause),
        }
    }

    fn list_tools(&mut self, deadline: Instant) -> Result<(), Cause> {
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            let page = self.request("tools/list", &self.with_meta(params).to_string(), deadline)?;
            self.tools.extend(page["tools"].as_array().into_iter().flatten().cloned());

            let Some(cursor) = page["nextCursor"].as_str() else { break };
            params = json!({"cursor": cursor});
        }
        Ok(())
    }

    fn with_meta(&self, mut params: Value) -> Value {
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        params
    }

    fn send(&mut self, message: impl fmt::Display) {
        // If the server has ended, waiting for its answer reports that.
        if let Some(stdin) = &mut self.stdin
            && let Err(error) = stdin.write_all(format!("{message}\n").as_bytes())
        {
            tracing::debug!(%error, "can't write to the server");
        }
    }

    /// Sends a request, and waits for its result.
    fn request(
        &mut self,
        method: &'static str,
        params: &str,
        deadline: Instant,
    ) -> Result<Value, Cause> {
        self.last_id += 1;
        let id = self.last_id;
        self.send(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#
        ));

        while let Some(time_left) = deadline.checked_duration_since(Instant::now()) {
            let mut message = match self.messages.recv_timeout(time_left) {
                Ok(message) => message,
                Err(RecvTimeoutError::Disconnected) => return Err(Cause::Ended),
                Err(RecvTimeoutError::Timeout) => break,
            };

            if !message["method"].is_null() {
                self.answer(&message);
            } else if message["id"] == id {
                return match message["error"]["message"].as_str() {
                    Some(error) => Err(Cause::Refused(error.into())),
                    None => Ok(message["result"].take()),
                };
            }
        }
        Err(Cause::TimedOut { method })
    }

    /// Answers a request of the server's. This client has declared no capability, so it knows only `ping`.
    fn answer(&mut self, request: &Value) {
        let id = &request["id"];
        if request["method"] == "ping" {
            self.send(json!({"jsonrpc": "2.0", "id": id, "result": {}}));
        } else {
            let error = json!({"code": -32601, "message": "Method not found"});
            self.send(json!({"jsonrpc": "2.0", "id": id, "error": error}));
        }
    }

    /// Ends the server, and returns what it has written to stderr.
    fn close(&mut self) -> Vec<String> {
        // A server ends when its stdin closes, and that closes its stderr.
        if self.stdin.take().is_none() {
            return Vec::new();
        }
        let lines = collect_until(&self.stderr, Instant::now() + EXIT_TIMEOUT);

        self.group = None;
        if let Err(error) = self.child.wait() {
            tracing::debug!(%error, "can't wait for the server's end");
        }
        lines
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.close();
    }
}

/// A line of stdout that is not JSON is skipped, and so is a notification.
fn parse_message(line: &[u8]) -> Option<Value> {
    serde_json::from_slice(line).ok().filter(|message: &Value| !message["id"].is_null())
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
