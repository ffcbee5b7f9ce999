//! Starts a server as a host would, to see whether it answers.

use std::io::{Read, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tersely_system::process::Group;

use tersely_system::lines::{Line, Lines};

const LAST_WORDS: usize = 3;

struct Conversation {
    input: Option<ChildStdin>,
    messages: Receiver<Value>,
    end: Instant,
}

impl Conversation {
    fn tell(&mut self, message: &Value) {
        _ = self.input.as_mut().map(|input| writeln!(input, "{message}"));
    }

    /// The result of a request, or the server's own error.
    fn ask(
        &mut self,
        id: u32,
        method: &str,
        params: &Value,
    ) -> Result<Result<Value, String>, String> {
        self.tell(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        loop {
            let mut message = match self
                .messages
                .recv_timeout(self.end.saturating_duration_since(Instant::now()))
            {
                Ok(message) if message["id"] == id && message["method"].is_null() => message,
                Ok(_) if Instant::now() < self.end => continue,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err("it ended before it answered".into());
                }
                _ => return Err(format!("it didn't answer {method} in time")),
            };
            let error = message["error"]["message"].as_str().map(String::from);
            return Ok(error.map_or_else(|| Ok(message["result"].take()), Err));
        }
    }

    fn count_tools(&mut self) -> Result<usize, String> {
        let client = json!({"name": "tersely doctor", "version": env!("CARGO_PKG_VERSION")});
        let greeting =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        let listed = match self.ask(1, "initialize", &greeting)? {
            Ok(result) if result["capabilities"]["tools"].is_null() => return Ok(0),
            Ok(_) => {
                self.tell(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
                self.ask(2, "tools/list", &json!({}))?
            }
            // A server of revision 2026-07-28 alone knows no greeting.
            Err(refusal) => {
                let meta = json!({
                    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                    "io.modelcontextprotocol/clientInfo": client,
                    "io.modelcontextprotocol/clientCapabilities": {},
                });
                self.ask(2, "tools/list", &json!({"_meta": meta}))
                    .ok()
                    .and_then(Result::ok)
                    .ok_or(refusal)
            }
        };
        Ok(listed?["tools"].as_array().map_or(0, Vec::len))
    }
}

/// How many tools the server that a command starts lists.
///
/// # Errors
///
/// It can't be started, ends, refuses or is too slow. The error ends with its last words on stderr.
pub fn count_tools(mut command: Command, patience: Duration) -> Result<usize, String> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (group, mut child) = Group::spawn(&mut command)
        .map_err(|error| format!("can't start {}: {error}", command.get_program().display()))?;
    let messages = lines_of(child.stdout.take(), |line| serde_json::from_slice(line).ok());
    let complaints = lines_of(child.stderr.take(), |line| {
        Some(format!("{:.300}", String::from_utf8_lossy(line).trim()))
    });
    let mut conversation =
        Conversation { input: child.stdin.take(), messages, end: Instant::now() + patience };
    let counted = conversation.count_tools();
    conversation.input = None;
    // Our proxy gives its reason both as the answer and on stderr.
    let reason = counted.as_ref().err().and_then(|error| error.strip_prefix("tersely: "));
    let repeats_error = |line: &str| reason.is_some_and(|reason| line.ends_with(reason));
    let end = Instant::now() + Duration::from_secs(3);
    let said = std::iter::from_fn(|| {
        complaints.recv_timeout(end.checked_duration_since(Instant::now())?).ok()
    });
    let said: Vec<_> = said
        .map(|line| line.trim_start_matches(['|', '=', ' ']).to_owned())
        .filter(|line| !line.is_empty() && !repeats_error(line))
        .collect();
    drop(group);
    _ = child.wait();
    let last_words = said[said.len().saturating_sub(LAST_WORDS)..].join(" / ");
    counted.map_err(|error| {
        if last_words.is_empty() { error } else { format!("{error}; it said: {last_words}") }
    })
}

fn lines_of<T: Send + 'static>(
    pipe: Option<impl Read + Send + 'static>,
    read: fn(&[u8]) -> Option<T>,
) -> Receiver<T> {
    let (sender, lines) = mpsc::sync_channel(10_000);
    _ = std::thread::Builder::new().spawn(move || {
        let mut lines = Lines::new(pipe?);
        while let Line::Whole(line) = lines.next_line()? {
            _ = read(line).map(|item| sender.try_send(item));
        }
        Some(())
    });
    lines
}
