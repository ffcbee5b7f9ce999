//! Carries out effects on the real system.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tersely_system::files::{self, Edit};
use tersely_system::project::Project;
use tersely_system::state::StateFolder;

use super::capture::{Log, Stream};
use super::fetch::{self, FetchError};
use super::process::{self, Job};
use super::{CommandResult, Echo, Effects, Ending, Event, Response, Snapshot, find, snapshot};
use crate::agent::{Agent, Answer, Task, Team};
use crate::shell::Script;
use crate::stop::Stop;

/// Counts the runs that a command is within: a command or an agent may start another run, and that one the next.
const DEPTH_VARIABLE: &str = "TERSELY_ACL_DEPTH";
const MAX_DEPTH: u32 = 8;

/// Who does the tasks.
#[derive(Clone)]
pub(crate) enum AgentChoice {
    /// The run stops, and its caller resumes it with the answer.
    Caller,
    Command(String),
    Custom(Arc<dyn Agent>),
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) root: PathBuf,
    pub(crate) home: Option<PathBuf>,
    pub(crate) session: String,
    pub(crate) timeout: Duration,
    pub(crate) agent: AgentChoice,
    pub(crate) team: Option<Arc<dyn Team>>,
    pub(crate) observer: Arc<dyn Fn(Event) + Send + Sync>,
}

pub(crate) struct System {
    settings: Settings,
    state: StateFolder,
    shared_state: StateFolder,
}

impl System {
    pub(crate) fn open(settings: Settings) -> tersely_system::Result<Self> {
        let state = StateFolder::open(&settings.root)?;
        let shared = Project::around(&settings.root).shared_root();
        let shared_state =
            if shared == settings.root { state.clone() } else { StateFolder::open(&shared)? };
        Ok(Self { settings, state, shared_state })
    }

    fn run_shell(
        &self,
        code: &str,
        variables: &[(String, &str)],
        input: Option<String>,
        echo: Echo,
        stop: &Stop,
    ) -> CommandResult {
        let depth = run_depth();
        if depth >= MAX_DEPTH {
            let reason = format!("would pass the limit of {MAX_DEPTH} nested runs");
            return CommandResult { ending: Ending::Broke(reason), ..CommandResult::default() };
        }

        let Settings { root, session, timeout, .. } = &self.settings;
        let mut command = Command::new("sh");
        command.arg("-c").arg(code).current_dir(root).envs(variables.iter().cloned());
        command.env(DEPTH_VARIABLE, (depth + 1).to_string()).env("TERSELY_SESSION", session);

        let job = Job { command, input, state: &self.state, timeout: *timeout };
        process::run(job, stop, |stream, bytes| match stream {
            Stream::Stdout if echo.stdout => self.report(Event::Stdout(bytes)),
            Stream::Stderr if echo.stderr => self.report(Event::Stderr(bytes)),
            _ => {}
        })
    }

    fn ask_command(&self, code: &str, task: &Task, stop: &Stop) -> Answer {
        let variables = [
            ("TERSELY_TASK".into(), task.kind.as_str()),
            ("TERSELY_READ_ONLY".into(), if task.is_readonly { "1" } else { "" }),
        ];
        let input = format!("{}\n\n{}\n", task.prompt, Answer::INSTRUCTIONS);
        let echo = Echo { stdout: false, stderr: true };
        let result = self.run_shell(code, &variables, Some(input), echo, stop);

        let text = result.stdout.trim();
        match result.ending {
            // An agent's program exits with 0 even after it has failed, so its words come first.
            Ending::Exited(0) => Answer::from_words(task, text).unwrap_or_else(|| Answer::ok(text)),
            Ending::Exited(code) => {
                Answer::failed(format!("{text}\n(the agent's command exited with {code})").trim())
            }
            Ending::Broke(reason) => Answer::failed(format!("the agent's command {reason}")),
            Ending::Stopped => Answer::failed("it was stopped"),
        }
    }
}

/// How many runs this process is within. It is 0 unless the variable holds a number.
fn run_depth() -> u32 {
    match std::env::var(DEPTH_VARIABLE) {
        Ok(depth) => depth.parse().unwrap_or(0),
        Err(_) => 0,
    }
}

impl Effects for System {
    fn root(&self) -> &Path {
        &self.settings.root
    }

    fn user_files(&self) -> Vec<PathBuf> {
        let Some(home) = self.settings.home.clone().or_else(std::env::home_dir) else {
            return Vec::new();
        };
        // A home that the caller has chosen overrides the environment.
        let claude_folder = match std::env::var_os("CLAUDE_CONFIG_DIR") {
            Some(folder) if !folder.is_empty() && self.settings.home.is_none() => folder.into(),
            _ => home.join(".claude"),
        };

        // Notes go to the first file, which should be one that exists.
        let mut files = vec![claude_folder.join("CLAUDE.md"), home.join(".agents/AGENTS.md")];
        files.sort_by_key(|file| !file.exists());
        files
    }

    fn now(&self) -> u64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs())
    }

    fn report(&self, event: Event) {
        (self.settings.observer)(event);
    }

    fn run(&self, script: &Script, echo: Echo, stop: &Stop) -> CommandResult {
        let variables: Vec<_> = script.environment().collect();
        self.run_shell(&script.code, &variables, None, echo, stop)
    }

    fn fetch(&self, url: &str, stop: &Stop) -> Result<Response, FetchError> {
        fetch::fetch(url, self.settings.timeout, stop)
    }

    fn has_agent(&self) -> bool {
        !matches!(self.settings.agent, AgentChoice::Caller)
    }

    fn members(&self) -> Vec<String> {
        match &self.settings.team {
            Some(team) => team.members(),
            None => Vec::new(),
        }
    }

    fn perform(&self, task: &Task, stop: &Stop) -> Option<Answer> {
        if let Some(member) = &task.member {
            // A run that is resumed without its team leaves the task to its caller.
            return Some(self.settings.team.as_ref()?.perform(member, task, stop));
        }

        match &self.settings.agent {
            AgentChoice::Caller => None,
            AgentChoice::Command(code) => Some(self.ask_command(code, task, stop)),
            AgentChoice::Custom(agent) => Some(agent.perform(task, stop)),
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

    fn read(&self, path: &Path) -> tersely_system::Result<Option<Vec<u8>>> {
        files::read(&self.settings.root.join(path))
    }

    fn edit(&self, path: &Path, edit: Edit<tersely_system::Error>) -> tersely_system::Result<()> {
        files::edit(&self.settings.root.join(path), edit)
    }

    fn find_files(&self, glob: &str) -> Vec<String> {
        find::matching(&self.settings.root, glob)
    }

    fn xml_files(&self) -> Snapshot {
        find::xml_files(&self.settings.root)
    }

    fn save(&self, text: &str) -> tersely_system::Result<String> {
        let mut log = Log::create(&self.state)?;
        log.write(text.as_bytes())?;
        Ok(log.path.display().to_string())
    }

    fn snapshot(&self) -> Snapshot {
        snapshot::take(&self.settings.root)
    }

    fn changed_since(&self, before: &Snapshot) -> Vec<String> {
        snapshot::changed_since(&self.settings.root, before)
    }
}
