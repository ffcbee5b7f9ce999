//! Runs a command in a process group of its own, until it ends, is stopped or runs out of time.

use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use tersely_system::process::Group;
use tersely_system::state::StateFolder;

use super::{Ending, Ran, files};
use crate::stop::Stop;

/// Longer output is saved to a file.
const SHORT: usize = 4 << 10;
/// So much of each stream is kept as a value.
const KEPT: usize = 8 << 20;
const MOST_OUTPUT: usize = 1 << 30;

const GLANCE: Duration = Duration::from_millis(20);
/// How long a command has to end after it is asked to.
const GRACE: Duration = Duration::from_secs(2);
/// How long output is read after the shell has ended. What it left in the background may never close it.
const AFTERMATH: Duration = Duration::from_millis(200);

enum News {
    Output(usize, Vec<u8>),
    Exit(std::io::Result<ExitStatus>),
}

pub(super) struct Job<'j> {
    pub(super) command: Command,
    pub(super) input: Option<String>,
    pub(super) state: &'j StateFolder,
    pub(super) timeout: Duration,
}

#[derive(Default)]
struct Output {
    streams: [Vec<u8>; 2],
    unended: [Vec<u8>; 2],
    both: Vec<u8>,
    total: usize,
    log: Option<(File, PathBuf)>,
}

impl Output {
    fn add(&mut self, stream: usize, bytes: &[u8], state: &StateFolder) {
        let own = &mut self.streams[stream];
        own.extend(&bytes[..bytes.len().min(KEPT - own.len())]);
        // The two are merged by whole lines, or one could cut a test runner's totals in two.
        let unended = &mut self.unended[stream];
        unended.extend(bytes);
        let end = if unended.len() > SHORT {
            unended.len()
        } else {
            unended.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)
        };
        let lines: Vec<_> = unended.drain(..end).collect();
        self.merge(&lines, state);
    }

    fn merge(&mut self, bytes: &[u8], state: &StateFolder) {
        if self.total <= SHORT && self.total + bytes.len() > SHORT {
            // Without a log, the output is still the step's result.
            self.log = files::new_log(state).ok();
            self.log.take_if(|(file, _)| file.write_all(&self.both).is_err());
        }
        self.log.take_if(|(file, _)| file.write_all(bytes).is_err());
        self.total += bytes.len();
        self.both.extend(bytes);
        // Failures and totals come last.
        if self.both.len() > 2 * KEPT {
            self.both.drain(..KEPT);
        }
    }

    fn into_ran(mut self, ending: Ending, state: &StateFolder) -> Ran {
        std::mem::take(&mut self.unended).iter().for_each(|rest| self.merge(rest, state));
        let log = self.log.map(|(_, path)| path.display().to_string());
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let [stdout, stderr] = self.streams.map(|bytes| match bytes.len() {
            KEPT => format!(
                "{}\n[cut at {} MiB; all of it is in {}]",
                text(&bytes),
                KEPT >> 20,
                log.as_deref().unwrap_or("no file")
            ),
            _ => text(&bytes),
        });
        Ran { ending, stdout, stderr, output: text(&self.both), log }
    }
}

fn forward(stream: usize, mut pipe: impl Read, news: &SyncSender<News>) {
    let mut buffer = [0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut buffer) {
        // It reads on when nobody listens, so that a server left in the background isn't blocked.
        _ = news.send(News::Output(stream, buffer[..length].into()));
    }
}

fn start(
    mut command: Command,
    input: Option<String>,
    news: SyncSender<News>,
) -> std::io::Result<Group> {
    let stdin = if input.is_some() { Stdio::piped() } else { Stdio::null() };
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (group, mut child) = Group::spawn(&mut command)?;
    let to_stdout = news.clone();
    let to_stderr = news.clone();
    let (stdin, stdout, stderr) =
        (child.stdin.take().zip(input), child.stdout.take(), child.stderr.take());
    let spawn = |work: Box<dyn FnOnce() + Send>| std::thread::Builder::new().spawn(work).map(drop);
    let started = spawn(Box::new(move || _ = news.send(News::Exit(child.wait()))))
        .and_then(|()| {
            spawn(Box::new(move || {
                stdout.into_iter().for_each(|pipe| forward(0, pipe, &to_stdout));
            }))
        })
        .and_then(|()| {
            spawn(Box::new(move || {
                stderr.into_iter().for_each(|pipe| forward(1, pipe, &to_stderr));
            }))
        })
        .and_then(|()| {
            stdin.map_or(Ok(()), |(mut pipe, text)| {
                spawn(Box::new(move || _ = pipe.write_all(text.as_bytes())))
            })
        });
    started.map(|()| group)
}

pub(super) fn run(
    Job { command, input, state, timeout }: Job,
    stop: &Stop,
    mut show: impl FnMut(usize, &[u8]),
) -> Ran {
    let ((sender, news), started, mut output) =
        (sync_channel(16), Instant::now(), Output::default());
    let group = match start(command, input, sender) {
        Ok(group) => group,
        Err(error) => {
            return output.into_ran(Ending::Broke(format!("could not be started: {error}")), state);
        }
    };
    let (mut exit, mut cut, mut quiet_since) = (None, None::<(Ending, Instant)>, Instant::now());
    loop {
        match news.recv_timeout(GLANCE) {
            Ok(News::Output(stream, bytes)) => {
                let before = Instant::now();
                output.add(stream, &bytes, state);
                show(stream, &bytes);
                // A slow reader of ours is no sign that the output has ended.
                quiet_since += before.elapsed();
            }
            Ok(News::Exit(status)) => (exit, quiet_since) = (Some(status), Instant::now()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        match &cut {
            Some((_, since)) if since.elapsed() > GRACE => break,
            None if exit.is_some() && quiet_since.elapsed() > AFTERMATH => break,
            None => {
                cut = reason_to_cut(stop, started, timeout, &output)
                    .inspect(|_| group.ask_to_end())
                    .map(|why| (why, Instant::now()));
            }
            Some(_) => {}
        }
    }
    // A command that ended by itself may leave a server in the background. Dropping the group kills it.
    if cut.is_none() {
        group.release();
    } else {
        drop(group);
    }
    output.into_ran(cut.map_or_else(|| ending(exit), |(why, _)| why), state)
}

fn reason_to_cut(
    stop: &Stop,
    started: Instant,
    timeout: Duration,
    output: &Output,
) -> Option<Ending> {
    if stop.is_requested() {
        return Some(Ending::Stopped);
    }
    if started.elapsed() > timeout {
        return Some(Ending::Broke(format!("timed out after {timeout:?}")));
    }
    (output.total > MOST_OUTPUT).then(|| Ending::Broke("wrote more than the limit of 1 GiB".into()))
}

fn ending(exit: Option<std::io::Result<ExitStatus>>) -> Ending {
    match exit {
        Some(Ok(status)) => status
            .code()
            .map_or_else(|| Ending::Broke(format!("was ended by {status}")), Ending::Exited),
        _ => Ending::Broke("ended in an unknown way".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::{Ending, Output, StateFolder};

    #[test]
    fn one_stream_never_cuts_a_line_of_the_other() {
        let folder = tempfile::tempdir().unwrap();
        let state = &StateFolder::open(folder.path()).unwrap();
        let mut output = Output::default();
        for (stream, text) in [(0, "test result: "), (1, "error\n"), (0, "1 passed\nlast")] {
            output.add(stream, text.as_bytes(), state);
        }
        assert_eq!(
            output.into_ran(Ending::Exited(1), state).output,
            "error\ntest result: 1 passed\nlast"
        );
    }
}
