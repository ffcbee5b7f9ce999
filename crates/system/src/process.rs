//! Process groups, which let a child be ended with all that it started.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

/// The file that the PATH has for a program. Windows tries the endings of PATHEXT, as `npx` is `npx.cmd` there.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    let endings = if cfg!(windows) {
        std::env::var("PATHEXT").unwrap_or(".EXE".into())
    } else {
        String::new()
    };
    let names: Vec<_> =
        endings.split(';').map(|ending| OsString::from_iter([name, ending.as_ref()])).collect();
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders)
        .find_map(|folder| names.iter().map(|name| folder.join(name)).find(|path| path.is_file()))
}

/// A command for a program that a user has named.
pub fn command_for(program: impl AsRef<OsStr>) -> Command {
    let found = cfg!(windows).then(|| find_program(program.as_ref())).flatten();
    found.map_or_else(|| Command::new(program), Command::new)
}

/// Has a command start in this group, or in one of its own.
fn in_group(command: &mut Command, group: Option<u32>) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, group.unwrap_or(0).cast_signed());
    #[cfg(not(unix))]
    let _ = (command, group);
}

/// Asks a group to end, or forces it to.
#[cfg(unix)]
fn end_group(group: u32, is_forced: bool) {
    use rustix::process::{Pid, Signal, kill_process_group};
    let group = i32::try_from(group).ok().and_then(Pid::from_raw);
    _ = group.map(|group| {
        kill_process_group(group, if is_forced { Signal::KILL } else { Signal::TERM })
    });
}

/// Ends a process and those that it started.
#[cfg(not(unix))]
fn end_group(group: u32, _is_forced: bool) {
    _ = Command::new("taskkill").args(["/T", "/F", "/PID", &group.to_string()]).output();
}

/// The process that started this one. It changes when that one dies.
pub fn parent() -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    None
}

/// Whether anyone still reads our stderr. It tells of a host's end where a shell stands between us.
pub fn is_heard() -> bool {
    #[cfg(unix)]
    {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let stderr = std::io::stderr();
        let mut watched = [PollFd::new(&stderr, PollFlags::empty())];
        _ = poll(&mut watched, Some(&Timespec::default()));
        !watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
    }
    #[cfg(not(unix))]
    true
}

/// A child's process group, which ends when this is dropped or our process dies, even by SIGKILL.
#[derive(Debug)]
pub struct Group {
    id: u32,
    /// A shell that leads the group, and ends it when its stdin closes.
    guard: Option<Child>,
}

impl Group {
    /// Starts a command in a new group.
    pub fn spawn(command: &mut Command) -> std::io::Result<(Self, Child)> {
        let guard = cfg!(unix).then(start_guard).flatten();
        in_group(command, guard.as_ref().map(Child::id));
        let mut group = Self { id: guard.as_ref().map_or(0, Child::id), guard };
        let child = command.spawn()?;
        if group.guard.is_none() {
            group.id = child.id();
        }
        Ok((group, child))
    }

    /// Asks its processes to end.
    pub fn ask_to_end(&self) {
        end_group(self.id, false);
    }

    /// Lets what is left of the group run on, such as a server in the background.
    pub fn release(mut self) {
        self.id = 0;
        if let Some(guard) = &mut self.guard {
            // It fails only if the guard has ended already.
            _ = guard.kill();
        }
    }
}

fn start_guard() -> Option<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' TERM HUP INT; read _; kill -TERM 0; sleep 2; kill -KILL 0"]);
    in_group(&mut shell, None);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

impl Drop for Group {
    fn drop(&mut self) {
        // It has no id if its command never started, or it was released.
        if self.id != 0 {
            end_group(self.id, true);
        }
        _ = self.guard.as_mut().map(Child::wait);
    }
}

/// Lets this process open as many files as the system allows it, up to `wanted`, and says how many that is.
pub fn allow_open_files(wanted: u64) -> u64 {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let limit = getrlimit(Resource::Nofile);
        let (current, most) =
            (limit.current.unwrap_or(wanted), limit.maximum.unwrap_or(wanted).min(wanted));
        if current >= most
            || setrlimit(Resource::Nofile, Rlimit { current: Some(most), ..limit }).is_err()
        {
            return current.min(wanted);
        }
        most
    }
    #[cfg(not(unix))]
    wanted
}
