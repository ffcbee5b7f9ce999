//! Runs a server as a child, and relays its stdio. A thread waits on each pipe.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use tersely_system::lines::{Line, Lines};
use tersely_system::process::Group;

use super::Options;
use super::front::{Front, Route};
use super::rpc::Request;
use crate::Error;

/// How long a server has to end by itself, and then again once it is asked to.
const GRACE: Duration = Duration::from_secs(2);
/// How long a server has to end by itself while it still owes answers.
const GRACE_WHEN_BUSY: Duration = Duration::from_secs(5);
/// How long the last answer of a server that has ended may take to reach the client.
const LAST_ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// How many lines wait for a server that doesn't read, before the client waits too.
const MAX_QUEUED_LINES: usize = 64;

#[derive(Debug)]
enum Event {
    ClientLeft,
    OutputEnded,
    Exited(Option<ExitStatus>),
}

/// What the threads have reported so far.
struct Watch {
    events: Receiver<Event>,
    has_client_left: bool,
    has_output_ended: bool,
    has_exited: bool,
    status: Option<ExitStatus>,
}

impl Watch {
    fn new(events: Receiver<Event>) -> Self {
        Self {
            events,
            has_client_left: false,
            has_output_ended: false,
            has_exited: false,
            status: None,
        }
    }

    fn wait_until(&mut self, timeout: Option<Duration>, is_done: fn(&Self) -> bool) {
        let deadline = timeout.map(|timeout| Instant::now() + timeout);
        while !is_done(self) {
            let left = match deadline {
                Some(deadline) => deadline.saturating_duration_since(Instant::now()),
                None => Duration::MAX,
            };
            // The time is up, or every thread has ended.
            let Ok(event) = self.events.recv_timeout(left) else { return };

            tracing::debug!(?event, "the proxy is ending");
            match event {
                Event::ClientLeft => self.has_client_left = true,
                Event::OutputEnded => self.has_output_ended = true,
                Event::Exited(status) => {
                    self.has_exited = true;
                    self.status = status;
                }
            }
        }
    }
}

/// Stands in for the server that a command starts, until the client or the server ends.
///
/// # Errors
///
/// The server can't be started, ends before the client, or leaves requests unanswered.
pub fn wrap_command(mut command: Command, options: &Options) -> Result<(), Error> {
    // A path such as `..` has no file name, and is no program either.
    let program =
        Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let (group, child) = Group::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))
        .map_err(|cause| Error::Spawn { program: program.clone(), cause })?;

    let front = Arc::new(Front::new(options, &program));
    let (events, received) = mpsc::channel();
    start_threads(child, &front, &events)
        .map_err(|cause| Error::Spawn { program: program.clone(), cause })?;

    let ended = wait_for_end(Watch::new(received), group, &front, program);
    front.close();
    ended
}

fn start_threads(mut child: Child, front: &Arc<Front>, events: &Sender<Event>) -> io::Result<()> {
    let input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let (queue, queued) = mpsc::sync_channel(MAX_QUEUED_LINES);

    thread::Builder::new().spawn(move || write_to_server(queued, input))?;

    let request_front = front.clone();
    let request_events = events.clone();
    thread::Builder::new().spawn(move || {
        if let Err(error) = relay_requests(&request_front, &queue) {
            tracing::debug!(%error, "the connection to the client broke");
        }
        // Reported before dropping the queue closes the server's stdin, or its exit would look like a crash.
        report(&request_events, Event::ClientLeft);
    })?;

    let answer_front = front.clone();
    let answer_events = events.clone();
    thread::Builder::new().spawn(move || match relay_answers(&answer_front, output) {
        Ok(()) => report(&answer_events, Event::OutputEnded),
        Err(error) => {
            tracing::debug!(%error, "can't relay an answer to the client");
            report(&answer_events, Event::ClientLeft);
        }
    })?;

    let exit_events = events.clone();
    thread::Builder::new().spawn(move || {
        let status =
            child.wait().inspect_err(|error| tracing::warn!(%error, "can't wait for the server"));
        report(&exit_events, Event::Exited(status.ok()));
    })?;
    Ok(())
}

fn report(events: &Sender<Event>, event: Event) {
    // The send fails only once the proxy has ended, and waits for nothing more.
    _ = events.send(event);
}

/// Waits until either side ends, and then stops the server and answers what is still open.
fn wait_for_end(
    mut watch: Watch,
    group: Group,
    front: &Front,
    program: String,
) -> Result<(), Error> {
    watch.wait_until(None, |watch| {
        watch.has_client_left || watch.has_output_ended || watch.has_exited
    });
    let was_expected = watch.has_client_left;

    let is_busy = was_expected && !front.relay.lock().is_idle();
    let grace = if is_busy { GRACE_WHEN_BUSY } else { GRACE };
    watch.wait_until(Some(grace), |watch| watch.has_exited);
    let ended = Error::ServerEnded { program, status: watch.status };

    // Processes that the server started may still hold its stdout.
    group.ask_to_end();
    watch.wait_until(Some(GRACE), |watch| watch.has_exited && watch.has_output_ended);
    drop(group);

    // The last answer may be large, and still on its way to the client.
    watch.wait_until(Some(LAST_ANSWER_TIMEOUT), |watch| {
        watch.has_output_ended || watch.has_client_left
    });
    let owed_answers = front.server_is_gone(&ended.to_string());
    if owed_answers {
        return Err(ended);
    }

    // A request that is on its way, such as the first, gets the reason too.
    watch.wait_until(Some(GRACE), |watch| watch.has_client_left);
    if was_expected { Ok(()) } else { Err(ended) }
}

/// Takes the receiver, so that `enqueue` fails and doesn't block once the server reads no more.
fn write_to_server(queued: Receiver<Vec<u8>>, mut input: ChildStdin) {
    for bytes in queued {
        if let Err(error) = input.write_all(&bytes) {
            tracing::debug!(%error, "can't write to the server");
            return;
        }
    }
}

fn relay_requests(front: &Front, queue: &SyncSender<Vec<u8>>) -> io::Result<()> {
    let mut lines = Lines::new(io::stdin());
    while let Some(line) = lines.next_line() {
        match line {
            Line::Whole(line) => {
                if front.client_says(&Request::all_in(line))? == Route::ToServer {
                    enqueue(queue, line);
                }
            }
            Line::TooLong => {
                tracing::debug!(
                    "a line of the client is too long to read, and is relayed as it is"
                );
                lines.pass_on(|bytes| {
                    enqueue(queue, bytes);
                    Ok(())
                })?;
            }
        }
    }
    Ok(())
}

fn enqueue(queue: &SyncSender<Vec<u8>>, bytes: &[u8]) {
    // A server that reads no more is about to end, and its requests get their errors then.
    if queue.send(bytes.into()).is_err() {
        tracing::debug!(bytes = bytes.len(), "dropped a message, as the server reads no more");
    }
}

fn relay_answers(front: &Front, output: ChildStdout) -> io::Result<()> {
    let mut lines = Lines::new(output);
    while let Some(line) = lines.next_line() {
        match line {
            Line::Whole(line) => front.server_says(line)?,
            Line::TooLong => {
                tracing::debug!(
                    "a line of the server is too long to read, and is relayed as it is"
                );
                // One lock for the whole line, so that no other message lands within it.
                let mut stdout = io::stdout().lock();
                lines.pass_on(|bytes| stdout.write_all(bytes))?;
            }
        }
    }
    Ok(())
}
