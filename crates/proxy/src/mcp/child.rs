//! Runs a server as a child, and relays its stdio. A thread waits on each pipe.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use tersely_system::process::Group;

use super::rpc::Request;
use super::{Front, Options};
use tersely_system::lines::{Line, Lines};

/// How long a server has to end by itself, and then again once it is asked to.
const GRACE: Duration = Duration::from_secs(2);
/// The first of those, while it still owes answers.
const GRACE_WHEN_BUSY: Duration = Duration::from_secs(5);
/// How many lines wait for a server that doesn't read, before the client waits too.
const QUEUED_LINES: usize = 64;

enum Event {
    ClientLeft,
    OutputEnded,
    Exited(Option<ExitStatus>),
}

/// What has happened so far.
struct Watch {
    events: Receiver<Event>,
    has_client_left: bool,
    has_output_ended: bool,
    exit: Option<Option<ExitStatus>>,
}

impl Watch {
    fn until(&mut self, limit: Option<Duration>, is_done: fn(&Self) -> bool) {
        let end = limit.map(|limit| Instant::now() + limit);
        while !is_done(self) {
            let left =
                end.map_or(Duration::MAX, |end| end.saturating_duration_since(Instant::now()));
            match self.events.recv_timeout(left) {
                Ok(Event::ClientLeft) => self.has_client_left = true,
                Ok(Event::OutputEnded) => self.has_output_ended = true,
                Ok(Event::Exited(status)) => self.exit = Some(status),
                Err(_) => return,
            }
        }
    }
}

/// Stands in for the server that a command starts, until the client or the server ends.
///
/// # Errors
///
/// The server can't be started, ends before the client, or leaves requests unanswered.
pub fn wrap_command(mut command: Command, options: &Options) -> Result<(), String> {
    let program =
        Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let failed = |error: io::Error| format!("can't start {program}: {error}");
    let (group, mut child) =
        Group::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped())).map_err(failed)?;
    let pipes = child.stdin.take().zip(child.stdout.take());
    let (mut input, output) = pipes.ok_or_else(|| failed(io::ErrorKind::BrokenPipe.into()))?;
    let (front, (tell, events)) = (Arc::new(Front::new(options, &program)), mpsc::channel());
    let start = |work: Box<dyn FnOnce() -> Option<Event> + Send>| {
        let tell = tell.clone();
        std::thread::Builder::new()
            .spawn(move || work().map(|event| tell.send(event)))
            .map_err(failed)
    };
    let (queue, queued) = mpsc::sync_channel::<Vec<u8>>(QUEUED_LINES);
    let (asking, answering) = (front.clone(), front.clone());
    start(Box::new(move || {
        queued.iter().try_for_each(|bytes| input.write_all(&bytes)).ok().and(None)
    }))?;
    let tell_first = tell.clone();
    start(Box::new(move || {
        _ = relay_requests(&asking, &queue);
        // Before the queue closes the server's stdin, or its end could pass for a death.
        _ = tell_first.send(Event::ClientLeft);
        None
    }))?;
    start(Box::new(move || {
        Some(relay_answers(&answering, output).map_or(Event::ClientLeft, |()| Event::OutputEnded))
    }))?;
    start(Box::new(move || Some(Event::Exited(child.wait().ok()))))?;
    let watch = Watch { events, has_client_left: false, has_output_ended: false, exit: None };
    let ended = see_out(watch, group, &front, &program);
    front.close();
    ended
}

fn see_out(mut watch: Watch, group: Group, front: &Front, program: &str) -> Result<(), String> {
    watch.until(None, |watch| {
        watch.has_client_left || watch.has_output_ended || watch.exit.is_some()
    });
    let was_expected = watch.has_client_left;
    let is_busy = was_expected && !front.relay.lock().is_idle();
    watch.until(Some(if is_busy { GRACE_WHEN_BUSY } else { GRACE }), |watch| watch.exit.is_some());
    let status =
        watch.exit.flatten().map_or("and was stopped".into(), |status| format!("with {status}"));
    // What it started may still hold its stdout.
    group.ask_to_end();
    watch.until(Some(GRACE), |watch| watch.exit.is_some() && watch.has_output_ended);
    drop(group);
    // Its last answer may be large, and still on its way to the client.
    watch.until(Some(GRACE * 15), |watch| watch.has_output_ended || watch.has_client_left);
    let reason = format!("the server {program} ended {status}");
    let owed_answers = front.server_is_gone(&reason);
    if !owed_answers {
        // A request that is on its way, such as the first, gets the reason too.
        watch.until(Some(GRACE), |watch| watch.has_client_left);
    }
    if was_expected && !owed_answers { Ok(()) } else { Err(reason) }
}

/// A server that reads no more is about to end, and its requests get their errors then.
fn relay_requests(front: &Front, queue: &SyncSender<Vec<u8>>) -> io::Result<()> {
    let mut lines = Lines::new(io::stdin());
    while let Some(line) = lines.next_line() {
        match line {
            Line::Whole(line) if front.client_says(&Request::all_in(line))? => {
                _ = queue.send(line.into());
            }
            Line::Whole(_) => {}
            Line::TooLong => lines.pass_on(|bytes| queue.send(bytes.into()).or(Ok(())))?,
        }
    }
    Ok(())
}

fn relay_answers(front: &Front, output: impl Read) -> io::Result<()> {
    let mut lines = Lines::new(output);
    while let Some(line) = lines.next_line() {
        if let Line::Whole(line) = line {
            front.server_says(line)?;
        } else {
            let mut stdout = io::stdout().lock();
            lines.pass_on(|bytes| stdout.write_all(bytes))?;
        }
    }
    Ok(())
}
