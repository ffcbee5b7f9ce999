//! Runs a program as if the user had started it: with our terminal, our signals and its own exit status.

use std::io;
use std::process::Command;

/// How a program ended.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    /// With this exit status.
    Status(u8),
    /// By this signal.
    Signal(i32),
}

impl Exit {
    /// The exit status for this process. After a signal that asks to stop, this process ends by it too, and so does a shell's loop.
    pub fn pass_on(self) -> u8 {
        match self {
            Self::Status(status) => status,
            Self::Signal(signal) => {
                #[cfg(unix)]
                unix::raise_again(signal);
                (128 + signal) as u8
            }
        }
    }
}

/// Waits for the program. Outside Unix the caller must ignore Ctrl-C, which the console also gives the child.
pub fn run(command: &mut Command) -> io::Result<Exit> {
    #[cfg(unix)]
    return unix::run(command);
    #[cfg(not(unix))]
    Ok(Exit::Status(command.status()?.code().and_then(|code| code.try_into().ok()).unwrap_or(1)))
}

#[cfg(unix)]
mod unix {
    use std::io;
    use std::process::Command;

    use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    use super::Exit;
    use crate::process::Group;

    const FORWARDED: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

    pub(super) fn run(command: &mut Command) -> io::Result<Exit> {
        // From here on none of these ends us. One that `nohup` ignores stays ignored, for the child too.
        let ignored = ignored_signals().unwrap_or(0);
        let handled = FORWARDED.into_iter().filter(|signal| ignored & (1 << (signal - 1)) == 0);
        let mut signals = SignalsInfo::<WithOrigin>::new(handled.chain([SIGCHLD]))?;

        // Only our group may read the terminal. With none, a group of its own keeps a supervisor's signal from coming twice.
        let has_terminal = std::fs::File::open("/dev/tty").is_ok();
        let (group, child) = if has_terminal {
            (None, command.spawn()?)
        } else {
            Group::spawn(command).map(|(group, child)| (Some(group), child))?
        };
        let child = Pid::from_child(&child);

        for origin in &mut signals {
            // A terminal signals the whole foreground group, and a second Ctrl-C would make a host quit.
            let is_from_keyboard = has_terminal
                && origin.process.is_none()
                && matches!(origin.signal, SIGINT | SIGQUIT);
            let is_from_child =
                origin.process.is_some_and(|sender| Pid::from_raw(sender.pid) == Some(child));

            if origin.signal == SIGCHLD {
                if let Some(exit) = exit_of(child, has_terminal)? {
                    if let Some(group) = group {
                        group.release();
                    }
                    return Ok(exit);
                }
            } else if !is_from_keyboard
                && !is_from_child
                && let Some(signal) = Signal::from_named_raw(origin.signal)
            {
                kill_process(child, signal)?;
            }
        }
        Err(io::Error::other("signals can't be received any more"))
    }

    /// None if the child is still there. If it has suspended itself in a terminal, so do we, for the shell to see.
    fn exit_of(child: Pid, has_terminal: bool) -> io::Result<Option<Exit>> {
        let Some((_, status)) = waitpid(Some(child), WaitOptions::NOHANG | WaitOptions::UNTRACED)?
        else {
            return Ok(None);
        };
        if status.stopped() && has_terminal {
            kill_process(getpid(), Signal::TSTP)?;
        }

        let exited = status.exit_status().map(|code| Exit::Status(code as u8));
        Ok(exited.or(status.terminating_signal().map(Exit::Signal)))
    }

    /// A bit for each signal, from 1 on. Only Linux tells that without unsafe code.
    fn ignored_signals() -> Option<u64> {
        let status = std::fs::read_to_string("/proc/self/status").ok()?;
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
        u64::from_str_radix(mask.trim(), 16).ok()
    }

    pub(super) fn raise_again(signal: i32) {
        if matches!(signal, SIGHUP | SIGINT | SIGTERM)
            && let Err(error) = signal_hook::low_level::emulate_default_handler(signal)
        {
            tracing::debug!(signal, %error, "can't end by the child's signal");
        }
    }
}
