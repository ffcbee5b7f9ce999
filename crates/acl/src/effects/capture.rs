//! Collects a command's output, and saves it to a log file if it is long.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use tersely_system::state::StateFolder;

use super::{CommandResult, Ending};

/// Longer output is saved to a log.
const MAX_UNLOGGED_BYTES: usize = 4 << 10;
/// A longer line is merged before it ends.
const MAX_LINE_BYTES: usize = 4 << 10;
/// So much of each stream is kept as a value.
const MAX_KEPT_BYTES: usize = 8 << 20;

const LOG_FOLDER: &str = "acl/output";
const MAX_OLD_LOGS: usize = 200;

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

/// A file for output that is too long for a prompt.
pub(super) struct Log {
    file: File,
    pub(super) path: PathBuf,
}

impl Log {
    /// Makes a new log, and removes the oldest ones.
    pub(super) fn create(state: &StateFolder) -> tersely_system::Result<Self> {
        for (_, name) in state.own_files(LOG_FOLDER, is_log)?.iter().rev().skip(MAX_OLD_LOGS) {
            state.remove(name)?;
        }

        let id: String = std::iter::repeat_with(fastrand::lowercase).take(10).collect();
        let name = format!("{LOG_FOLDER}/output-{id}.log");
        Ok(Self { file: state.append_to(&name)?, path: state.locate(&name)? })
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> tersely_system::Result<()> {
        self.file
            .write_all(bytes)
            .map_err(|error| tersely_system::Error::io("write", &self.path, &error))
    }
}

fn is_log(name: &str) -> bool {
    name.starts_with("output-") && name.ends_with(".log")
}

#[derive(Default)]
struct StreamBuffer {
    /// The start of the stream.
    kept: Vec<u8>,
    /// What is not yet merged, because its line has not ended.
    partial_line: Vec<u8>,
}

impl StreamBuffer {
    /// Adds bytes, and returns the lines that they complete.
    fn add(&mut self, bytes: &[u8]) -> Vec<u8> {
        let room = MAX_KEPT_BYTES - self.kept.len();
        self.kept.extend(&bytes[..bytes.len().min(room)]);

        self.partial_line.extend(bytes);
        let end = if self.partial_line.len() > MAX_LINE_BYTES {
            self.partial_line.len()
        } else {
            self.partial_line.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)
        };
        self.partial_line.drain(..end).collect()
    }

    fn text(&self, log: Option<&str>) -> String {
        let mut text = String::from_utf8_lossy(&self.kept).into_owned();
        if self.kept.len() == MAX_KEPT_BYTES {
            let log = log.unwrap_or("no file");
            text += &format!("\n[cut at {} MiB; all of it is in {log}]", MAX_KEPT_BYTES >> 20);
        }
        text
    }
}

pub(super) struct Capture<'s> {
    state: &'s StateFolder,
    stdout: StreamBuffer,
    stderr: StreamBuffer,
    /// The end of both streams, in the order in which their lines came.
    merged: Vec<u8>,
    pub(super) total_bytes: usize,
    log: Option<Log>,
}

impl<'s> Capture<'s> {
    pub(super) fn new(state: &'s StateFolder) -> Self {
        Self {
            state,
            stdout: StreamBuffer::default(),
            stderr: StreamBuffer::default(),
            merged: Vec::new(),
            total_bytes: 0,
            log: None,
        }
    }

    pub(super) fn add(&mut self, stream: Stream, bytes: &[u8]) {
        // The streams are merged by whole lines, or one could cut a test runner's totals in two.
        let lines = match stream {
            Stream::Stdout => self.stdout.add(bytes),
            Stream::Stderr => self.stderr.add(bytes),
        };
        self.merge(&lines);
    }

    fn merge(&mut self, bytes: &[u8]) {
        // Without a log, the output is still the step's result, so the step goes on.
        if let Err(error) = self.write_to_log(bytes) {
            tracing::warn!(%error, "a command's long output can't be saved");
            self.log = None;
        }

        self.total_bytes += bytes.len();
        self.merged.extend(bytes);
        // Failures and totals come last, so the start is dropped.
        if self.merged.len() > 2 * MAX_KEPT_BYTES {
            self.merged.drain(..MAX_KEPT_BYTES);
        }
    }

    fn write_to_log(&mut self, bytes: &[u8]) -> tersely_system::Result<()> {
        let becomes_long = self.total_bytes <= MAX_UNLOGGED_BYTES
            && self.total_bytes + bytes.len() > MAX_UNLOGGED_BYTES;
        if becomes_long {
            let mut log = Log::create(self.state)?;
            log.write(&self.merged)?;
            self.log = Some(log);
        }

        if let Some(log) = &mut self.log {
            log.write(bytes)?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self, ending: Ending) -> CommandResult {
        let last_of_stdout = std::mem::take(&mut self.stdout.partial_line);
        let last_of_stderr = std::mem::take(&mut self.stderr.partial_line);
        self.merge(&last_of_stdout);
        self.merge(&last_of_stderr);

        let log = self.log.map(|log| log.path.display().to_string());
        CommandResult {
            ending,
            stdout: self.stdout.text(log.as_deref()),
            stderr: self.stderr.text(log.as_deref()),
            output: String::from_utf8_lossy(&self.merged).into_owned(),
            log,
            junit: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Capture, Ending, StateFolder, Stream};

    #[test]
    fn one_stream_never_cuts_a_line_of_the_other() {
        let folder = tempfile::tempdir().unwrap();
        let state = StateFolder::open(folder.path()).unwrap();
        let mut capture = Capture::new(&state);
        capture.add(Stream::Stdout, b"test result: ");
        capture.add(Stream::Stderr, b"error\n");
        capture.add(Stream::Stdout, b"1 passed\nlast");
        assert_eq!(capture.finish(Ending::Exited(1)).output, "error\ntest result: 1 passed\nlast");
    }
}
