//! Runs a command in a process group of its own, until it ends, is stopped or runs out of time.

use std::io::{self, Read, Write};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use tersely_system::process::Group;
use tersely_system::state::StateFolder;

use super::capture::{Capture, Stream};
use super::{CommandResult, Ending, POLL_INTERVAL};
use crate::stop::Stop;

const MAX_OUTPUT_BYTES: usize = 1 << 30;

/// How long a command has to end after it is asked to.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
/// How long output is read after the shell has ended. What it left in the background may never close the pipes.
const DRAIN_PERIOD: Duration = Duration::from_millis(200);

/// What the threads that watch a command send.
enum Update {
    Output(Stream, Vec<u8>),
    Exit(io::Result<ExitStatus>),
}

pub(super) struct Job<'s> {
    pub(super) command: Command,
    pub(super) input: Option<String>,
    pub(super) state: &'s StateFolder,
    pub(super) timeout: Duration,
}

/// A command was asked to end.
struct Interruption {
    reason: Ending,
    at: Instant,
}

/// `echo` gets the output as it comes.
pub(super) fn run(job: Job, stop: &Stop, mut echo: impl FnMut(Stream, &[u8])) -> CommandResult {
    let started = Instant::now();
    let mut capture = Capture::new(job.state);
    let (sender, updates) = sync_channel(16);
    let group = match start(job.command, job.input, sender) {
        Ok(group) => group,
        Err(error) => {
            return capture.finish(Ending::Broke(format!("could not be started: {error}")));
        }
    };

    let mut exit = None;
    let mut draining_since = Instant::now();
    let mut interruption: Option<Interruption> = None;
    loop {
        match updates.recv_timeout(POLL_INTERVAL) {
            Ok(Update::Output(stream, bytes)) => {
                let before = Instant::now();
                capture.add(stream, &bytes);
                echo(stream, &bytes);
                // Time lost to a slow reader of the echo doesn't count, or output would be cut off.
                draining_since += before.elapsed();
            }
            Ok(Update::Exit(status)) => {
                exit = Some(status);
                draining_since = Instant::now();
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }

        if let Some(interruption) = &interruption {
            if interruption.at.elapsed() > GRACE_PERIOD {
                break;
            }
        } else if exit.is_some() && draining_since.elapsed() > DRAIN_PERIOD {
            break;
        } else if let Some(reason) = reason_to_interrupt(stop, started, job.timeout, &capture) {
            group.ask_to_end();
            interruption = Some(Interruption { reason, at: Instant::now() });
        }
    }

    let ending = if let Some(interruption) = interruption {
        // Dropping the group kills what is left of it.
        drop(group);
        interruption.reason
    } else {
        // A command that ended by itself may leave a server in the background.
        group.release();
        ending_of(exit)
    };
    tracing::debug!(?ending, elapsed = ?started.elapsed(), "a command has ended");
    capture.finish(ending)
}

/// Starts the command, with a thread to wait for it and one for each of its pipes.
fn start(
    mut command: Command,
    input: Option<String>,
    updates: SyncSender<Update>,
) -> io::Result<Group> {
    let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (group, mut child) = Group::spawn(&mut command)?;

    let stdin = child.stdin.take();
    let stdout = child.stdout.take().expect("stdout is piped");
    let stderr = child.stderr.take().expect("stderr is piped");
    let stdout_updates = updates.clone();
    let stderr_updates = updates.clone();

    spawn(move || {
        // Nobody listens any more if the command has outlived its grace period.
        _ = updates.send(Update::Exit(child.wait()));
    })?;
    spawn(move || forward(Stream::Stdout, stdout, &stdout_updates))?;
    spawn(move || forward(Stream::Stderr, stderr, &stderr_updates))?;
    if let (Some(pipe), Some(input)) = (stdin, input) {
        spawn(move || feed(pipe, &input))?;
    }
    Ok(group)
}

/// The thread is never joined, because a pipe may stay open after the command has ended.
fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().spawn(work)?;
    Ok(())
}

fn forward(stream: Stream, mut pipe: impl Read, updates: &SyncSender<Update>) {
    let mut buffer = [0; 16 << 10];
    loop {
        match pipe.read(&mut buffer) {
            Ok(0) => return,
            // Reading goes on when nobody listens, so that a server left in the background isn't blocked.
            Ok(length) => _ = updates.send(Update::Output(stream, buffer[..length].into())),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => {
                tracing::warn!(%error, "a command's output can't be read");
                return;
            }
        }
    }
}

fn feed(mut pipe: ChildStdin, input: &str) {
    if let Err(error) = pipe.write_all(input.as_bytes()) {
        tracing::debug!(%error, "a command did not read all of its input");
    }
}

fn reason_to_interrupt(
    stop: &Stop,
    started: Instant,
    timeout: Duration,
    capture: &Capture,
) -> Option<Ending> {
    if stop.is_requested() {
        Some(Ending::Stopped)
    } else if started.elapsed() > timeout {
        Some(Ending::Broke(format!("timed out after {timeout:?}")))
    } else if capture.total_bytes > MAX_OUTPUT_BYTES {
        Some(Ending::Broke("wrote more than the limit of 1 GiB".into()))
    } else {
        None
    }
}

fn ending_of(exit: Option<io::Result<ExitStatus>>) -> Ending {
    if let Some(Err(error)) = &exit {
        tracing::warn!(%error, "can't wait for a command");
    }
    let Some(Ok(status)) = exit else { return Ending::Broke("ended in an unknown way".into()) };

    match status.code() {
        Some(code) => Ending::Exited(code),
        None => Ending::Broke(format!("was ended by {status}")),
    }
}
