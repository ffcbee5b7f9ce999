//! Runs a program as if the user had started it: with our terminal, our signals and its own exit status.

use std::io;
use std::process::Command;

/// Waits for the program, and gives its exit status. For a signal that is 128 plus its number, as in a shell.
#[cfg(unix)]
pub fn run(command: &mut Command) -> io::Result<u8> {
    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    // From here on none of these ends us, so the child is never left without its parent.
    let mut signals = SignalsInfo::<WithOrigin>::new([
        SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
    ])?;
    #[allow(clippy::zombie_processes, reason = "`exit_status` waits for it")]
    let child = Pid::from_child(&command.spawn()?);

    for origin in &mut signals {
        // A terminal signals the whole foreground group, and a second Ctrl-C would make a host quit.
        let is_from_keyboard =
            origin.process.is_none() && matches!(origin.signal, SIGINT | SIGQUIT);
        let is_from_child =
            origin.process.is_some_and(|sender| Pid::from_raw(sender.pid) == Some(child));

        if origin.signal == SIGCHLD {
            if let Some(status) = exit_status(child)? {
                return Ok(status);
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

/// None if the child is still there. If it has suspended itself, we are suspended with it, for the shell to see.
#[cfg(unix)]
fn exit_status(child: rustix::process::Pid) -> io::Result<Option<u8>> {
    use rustix::process::{Signal, WaitOptions, getpid, kill_process, waitpid};

    let Some((_, status)) = waitpid(Some(child), WaitOptions::NOHANG | WaitOptions::UNTRACED)?
    else {
        return Ok(None);
    };
    if status.stopped() {
        kill_process(getpid(), Signal::TSTP)?;
        return Ok(None);
    }

    let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
    Ok(code.map(|code| code as u8))
}

/// Waits for the program, and gives its exit status. The caller must ignore Ctrl-C, which the console also gives the child.
#[cfg(not(unix))]
pub fn run(command: &mut Command) -> io::Result<u8> {
    let code = command.status()?.code();
    Ok(code.and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}
