//! The effects on this machine.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tersely_system::files::{Edit, edit as edit_file, read};
use tersely_system::project::Project;
use tersely_system::state::StateFolder;

use super::process::{self, Job};
use super::{Effects, Ending, Event, Ran, Response, Shows, Snapshot, fetch, files};
use crate::agent::{Agent, Answer, Task};
use crate::shell::Script;
use crate::stop::Stop;

/// A command or an agent may start another run, and that one the next.
const DEPTH: &str = "TERSELY_ACL_DEPTH";
const DEEPEST: u32 = 8;

#[derive(Clone)]
pub(crate) enum Worker {
    Caller,
    Command(String),
    Own(Arc<dyn Agent>),
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) root: PathBuf,
    pub(crate) home: Option<PathBuf>,
    pub(crate) session: String,
    pub(crate) timeout: Duration,
    pub(crate) worker: Worker,
    pub(crate) observer: Arc<dyn Fn(Event) + Send + Sync>,
}

pub(crate) struct System {
    settings: Settings,
    state: StateFolder,
    shared_state: StateFolder,
}

impl System {
    pub(crate) fn open(settings: Settings) -> Result<Self, String> {
        let state = StateFolder::open(&settings.root)?;
        let shared = Project::around(&settings.root).shared_root();
        let shared_state =
            if shared == settings.root { state.clone() } else { StateFolder::open(&shared)? };
        Ok(Self { settings, state, shared_state })
    }

    fn start(
        &self,
        code: &str,
        variables: &[(String, &str)],
        input: Option<String>,
        shows: Shows,
        stop: &Stop,
    ) -> Ran {
        let Settings { root, session, timeout, .. } = &self.settings;
        let depth: u32 =
            std::env::var(DEPTH).ok().and_then(|depth| depth.parse().ok()).unwrap_or(0);
        if depth >= DEEPEST {
            return Ran {
                ending: Ending::Broke(format!(
                    "would pass the limit of {DEEPEST} runs within each other"
                )),
                ..Ran::default()
            };
        }
        let mut command = Command::new("sh");
        command.arg("-c").arg(code).current_dir(root).envs(variables.iter().cloned());
        command.env(DEPTH, (depth + 1).to_string()).env("TERSELY_SESSION", session);
        let job = Job { command, input, state: &self.state, timeout: *timeout };
        process::run(job, stop, |stream, bytes| match stream {
            0 if shows.stdout => self.tell(Event::Stdout(bytes)),
            1 if shows.stderr => self.tell(Event::Stderr(bytes)),
            _ => {}
        })
    }

    fn ask_command(&self, code: &str, task: &Task, stop: &Stop) -> Answer {
        let variables = [
            ("TERSELY_TASK".into(), task.kind.as_str()),
            ("TERSELY_READ_ONLY".into(), if task.is_readonly { "1" } else { "" }),
        ];
        let ran = self.start(
            code,
            &variables,
            Some(format!("{}\n\n{}\n", task.prompt, Answer::INSTRUCTIONS)),
            Shows { stdout: false, stderr: true },
            stop,
        );
        let text = ran.stdout.trim();
        match ran.ending {
            // An agent's program exits with 0 whenever it has answered. A script states success by it.
            Ending::Exited(0) => Answer::from_words(task, text).unwrap_or_else(|| Answer::ok(text)),
            Ending::Exited(code) => {
                Answer::failed(format!("{text}\n(the agent's command exited with {code})").trim())
            }
            Ending::Broke(why) => Answer::failed(format!("the agent's command {why}")),
            Ending::Stopped => Answer::failed("it was stopped"),
        }
    }
}

impl Effects for System {
    fn root(&self) -> &Path {
        &self.settings.root
    }

    fn user_files(&self) -> Vec<PathBuf> {
        let claude = std::env::var_os("CLAUDE_CONFIG_DIR")
            .filter(|dir| !dir.is_empty() && self.settings.home.is_none());
        let Some(home) = self.settings.home.clone().or_else(std::env::home_dir) else {
            return Vec::new();
        };
        let mut files = vec![
            claude.map_or(home.join(".claude"), PathBuf::from).join("CLAUDE.md"),
            home.join(".agents/AGENTS.md"),
        ];
        files.sort_by_key(|file| !file.exists());
        files
    }

    fn now(&self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
    }

    fn tell(&self, event: Event) {
        (self.settings.observer)(event);
    }

    fn run(&self, script: &Script, shows: Shows, stop: &Stop) -> Ran {
        self.start(&script.code, &Vec::from_iter(script.environment()), None, shows, stop)
    }

    fn fetch(&self, url: &str, stop: &Stop) -> Result<Response, String> {
        fetch::fetch(url, self.settings.timeout, stop)
    }

    fn has_agent(&self) -> bool {
        !matches!(self.settings.worker, Worker::Caller)
    }

    fn perform(&self, task: &Task, stop: &Stop) -> Option<Answer> {
        match &self.settings.worker {
            Worker::Caller => None,
            Worker::Command(code) => Some(self.ask_command(code, task, stop)),
            Worker::Own(agent) => Some(agent.perform(task, stop)),
        }
    }

    fn state(&self) -> &StateFolder {
        &self.state
    }

    fn shared_state(&self) -> &StateFolder {
        &self.shared_state
    }

    fn exists(&self, path: &Path) -> bool {
        self.settings.root.join(path).symlink_metadata().is_ok()
    }

    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, String> {
        Ok(read(&self.settings.root.join(path))?)
    }

    fn edit(&self, path: &Path, edit: Edit<String>) -> Result<(), String> {
        edit_file(&self.settings.root.join(path), edit)
    }

    fn save(&self, text: &str) -> Result<String, String> {
        let (mut file, path) = files::new_log(&self.state)?;
        let path = path.display();
        file.write_all(text.as_bytes()).map_err(|error| format!("can't write {path}: {error}"))?;
        Ok(path.to_string())
    }

    fn snapshot(&self) -> Snapshot {
        files::snapshot(&self.settings.root)
    }

    fn changed_since(&self, before: &Snapshot) -> Vec<String> {
        files::changed_since(&self.settings.root, before)
    }
}
