//! Finds and starts programs. A process group lets a child be ended with all that it started.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

/// The file that the PATH has for a program. Windows tries the endings of PATHEXT, as `npx` is `npx.cmd` there.
pub fn find_program(name: &OsStr) -> Option<PathBuf> {
    let endings = if cfg!(windows) {
        std::env::var("PATHEXT").unwrap_or(".EXE".into())
    } else {
        String::new()
    };

    for folder in std::env::split_paths(&std::env::var_os("PATH")?) {
        for ending in endings.split(';') {
            let mut file_name = name.to_owned();
            file_name.push(ending);
            let path = folder.join(file_name);
            if path.is_file() {
                return Some(path);
            }
        }
    }
    None
}

/// A command for a program that a user has named.
pub fn command_for(program: impl AsRef<OsStr>) -> Command {
    // On Windows, `Command` tries no ending but `.exe`.
    if cfg!(windows)
        && let Some(path) = find_program(program.as_ref())
    {
        return Command::new(path);
    }
    Command::new(program)
}

/// Has a command start in this group, or with none in a group of its own.
fn set_group(command: &mut Command, group: Option<u32>) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, group.unwrap_or(0).cast_signed());
    #[cfg(not(unix))]
    let _ = (command, group);
}

enum Ending {
    Asked,
    Forced,
}

/// Sends a group SIGTERM or SIGKILL.
#[cfg(unix)]
fn end_group(group: u32, ending: Ending) {
    use rustix::process::{Pid, Signal, kill_process_group};

    let Some(leader) = i32::try_from(group).ok().and_then(Pid::from_raw) else { return };
    let signal = match ending {
        Ending::Asked => Signal::TERM,
        Ending::Forced => Signal::KILL,
    };
    // Usually the group has ended by itself.
    if let Err(error) = kill_process_group(leader, signal) {
        tracing::debug!(group, %error, "can't signal a process group");
    }
}

/// Ends a process and those that it started, always by force.
#[cfg(not(unix))]
fn end_group(group: u32, _ending: Ending) {
    if let Err(error) =
        Command::new("taskkill").args(["/T", "/F", "/PID", &group.to_string()]).output()
    {
        tracing::warn!(group, %error, "can't run taskkill");
    }
}

/// The process that started this one. It changes when that one dies.
pub fn parent() -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    None
}

/// The process that started this one, the one that started that, and so on. Empty on Windows.
pub fn ancestors() -> Vec<u32> {
    // An agent's hooks and shell commands are no further below it than this.
    const MAX_DEPTH: usize = 12;

    let chain = std::iter::successors(parent(), |&id| parent_of(id));
    chain.take_while(|&id| id > 1).take(MAX_DEPTH).collect()
}

#[cfg(target_os = "linux")]
fn parent_of(id: u32) -> Option<u32> {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
}

#[cfg(not(target_os = "linux"))]
fn parent_of(id: u32) -> Option<u32> {
    let output = Command::new("ps").args(["-o", "ppid=", "-p", &id.to_string()]).output().ok()?;
    String::from_utf8_lossy(&output.stdout).trim().parse().ok()
}

/// Whether anyone still reads our stderr.
///
/// If a shell stands between a host and us, [`parent`] doesn't change when the host ends, but this does.
pub fn is_heard() -> bool {
    #[cfg(unix)]
    {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};

        let stderr = std::io::stderr();
        let mut watched = [PollFd::new(&stderr, PollFlags::empty())];
        // A poll that fails reports no event, so stderr counts as still read.
        _ = poll(&mut watched, Some(&Timespec::default()));
        !watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
    }
    #[cfg(not(unix))]
    true
}

/// A child's process group, which ends when this is dropped or our process dies, even by SIGKILL.
#[derive(Debug)]
pub struct Group {
    /// None if the command never started, or the group was released.
    id: Option<u32>,
    /// A shell that leads the group, and ends it when its stdin closes.
    guard: Option<Child>,
}

impl Group {
    /// Starts a command in a new group.
    pub fn spawn(command: &mut Command) -> std::io::Result<(Self, Child)> {
        let guard = if cfg!(unix) { start_guard() } else { None };
        // The group exists before the child, so that its drop ends the guard if spawning fails.
        let mut group = Self { id: guard.as_ref().map(Child::id), guard };
        set_group(command, group.id);

        let child = command.spawn()?;
        // Without a guard, the child leads the group.
        if group.id.is_none() {
            group.id = Some(child.id());
        }
        Ok((group, child))
    }

    /// Asks its processes to end.
    pub fn ask_to_end(&self) {
        if let Some(id) = self.id {
            end_group(id, Ending::Asked);
        }
    }

    /// Lets what is left of the group run on, such as a server in the background.
    pub fn release(mut self) {
        self.id = None;
        if let Some(guard) = &mut self.guard {
            // It fails only if the guard has ended already.
            _ = guard.kill();
        }
    }
}

fn start_guard() -> Option<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", "trap '' TERM HUP INT; read _; kill -TERM 0; sleep 2; kill -KILL 0"]);
    set_group(&mut shell, None);

    match shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Ok(guard) => Some(guard),
        Err(error) => {
            tracing::warn!(%error, "can't start /bin/sh, so a child may outlive this process");
            None
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            end_group(id, Ending::Forced);
        }

        // Waiting keeps the guard from becoming a zombie.
        if let Some(guard) = &mut self.guard
            && let Err(error) = guard.wait()
        {
            tracing::debug!(%error, "can't wait for the guard of a process group");
        }
    }
}

/// Lets this process open as many files as the system allows it, up to `wanted`, and says how many that is.
pub fn allow_open_files(wanted: u64) -> u64 {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

        // A limit of `None` means that there is no limit.
        let limit = getrlimit(Resource::Nofile);
        let current = limit.current.unwrap_or(wanted).min(wanted);
        let allowed = limit.maximum.unwrap_or(wanted).min(wanted);
        if current >= allowed {
            return current;
        }

        match setrlimit(Resource::Nofile, Rlimit { current: Some(allowed), ..limit }) {
            Ok(()) => allowed,
            Err(error) => {
                tracing::warn!(%error, current, "can't raise the limit of open files");
                current
            }
        }
    }
    #[cfg(not(unix))]
    wanted
}
