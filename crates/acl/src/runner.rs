//! Runs, resumes, plans and checks programs in a project.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::agent::{Agent, Answer, Team};
use crate::builtins::exec::EXEC;
use crate::effects::{AgentChoice, Effects, Event, Settings, System};
use crate::eval::{Halt, Journal, Run, definition_sources};
use crate::names::Names;
use crate::outcome::Outcome;
use crate::plan::{Known, Planner};
use crate::problem::Problem;
use crate::project::method_folder;
use crate::quote::quoted;
use crate::session::{self, History, Loaded, Rules, disabled, variables};
use crate::stop::Stop;
use crate::syntax::{Kind, Node, definitions_in, is_instruction_file, parse};
use crate::threads;

type Result<T> = std::result::Result<T, Problem>;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// A run that waits for tasks to be done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WaitingRun {
    /// The id to [`cancel`](Runner::cancel) it by.
    pub id: String,
    /// Its program.
    pub program: String,
    /// The ids to [`resume`](Runner::resume) it with.
    pub tasks: Vec<String>,
    /// When it began to wait.
    pub since: SystemTime,
}

/// Runs ACL in one project. Its calls block, and several may run at once.
#[derive(Clone)]
#[must_use]
pub struct Runner {
    settings: Settings,
    stop: Stop,
    allows_exec: bool,
}

impl Runner {
    /// A runner for the project that a folder is in. The caller is its agent.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let settings = Settings {
            root: method_folder(folder.as_ref()),
            home: None,
            session: session::DEFAULT.into(),
            timeout: DEFAULT_TIMEOUT,
            agent: AgentChoice::Caller,
            team: None,
            observer: Arc::new(|_| {}),
        };
        Self { settings, stop: Stop::default(), allows_exec: true }
    }

    /// Names the session, which keeps variables, handlers and the last failure.
    ///
    /// What a session disables is disabled in all sessions and worktrees, until that session is [forgotten](Self::forget).
    pub fn session(mut self, name: impl Into<String>) -> Self {
        self.settings.session = name.into();
        self
    }

    /// Takes a new session that nobody else has, as for one connection. What it disables holds for it alone.
    pub fn private_session(self) -> Self {
        let id: String = std::iter::repeat_with(fastrand::lowercase).take(16).collect();
        self.session(format!("{}{id}", session::PRIVATE_PREFIX))
    }

    /// Sets how long one command may take. The default is 30 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// Takes this for the user's home folder, where `note` writes.
    pub fn home(mut self, home: impl Into<PathBuf>) -> Self {
        self.settings.home = Some(home.into());
        self
    }

    /// Has a shell command do each task: it gets the prompt on stdin, and answers on stdout.
    ///
    /// An exit status other than 0 is a failure. Otherwise [its words](Answer::from_words) decide, and else it has succeeded.
    pub fn agent_command(mut self, command: impl Into<String>) -> Self {
        self.settings.agent = AgentChoice::Command(command.into());
        self
    }

    /// Has this agent do each task.
    pub fn agent(mut self, agent: impl Agent + 'static) -> Self {
        self.settings.agent = AgentChoice::Custom(Arc::new(agent));
        self
    }

    /// Makes each member of a team an object, whose methods are tasks for that member.
    pub fn team(mut self, team: impl Team + 'static) -> Self {
        self.settings.team = Some(Arc::new(team));
        self
    }

    /// With `false`, a program can't use `exec` or define methods. The methods of the project's files still run.
    pub fn allow_exec(self, allows_exec: bool) -> Self {
        Self { allows_exec, ..self }
    }

    /// Calls a function with each step and its output, from whichever thread runs the step.
    pub fn observe(mut self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.settings.observer = Arc::new(observer);
        self
    }

    /// Makes each request to `stop` end the runs that are going on at that moment.
    pub fn stop_on(self, stop: &Stop) -> Self {
        Self { stop: stop.clone(), ..self }
    }

    /// The project's root, where commands run.
    pub fn root(&self) -> &Path {
        &self.settings.root
    }

    /// Runs a program.
    ///
    /// # Errors
    ///
    /// It doesn't parse or names an unknown method, or the definitions or the session can't be read. Nothing has run then.
    pub fn run(&self, program: &str) -> Result<Outcome> {
        let statements = parse(program)?;
        let system = self.open_system()?;
        // The plan finds unknown methods, so that no step runs before a typo further on is reported.
        self.checked_plan(&system, &statements)?;

        self.tidy_state(&system)?;
        let alerts = self.open_session(&system)?;

        let id = format!("t{}", fastrand::u32(100_000_000..1_000_000_000));
        tracing::debug!(id, statements = statements.len(), "starting a run");
        let journal = Journal::new(program, &self.settings.session, self.allows_exec, alerts);
        self.evaluate(&system, &id, journal, &statements)
    }

    /// Goes on with a run that waits for a task, in the session that it began in. No finished step is repeated.
    ///
    /// # Errors
    ///
    /// No run waits for that task, or an alert has stopped its session's work since.
    pub fn resume(&self, task: &str, answer: Answer) -> Result<Outcome> {
        self.resume_with(task, |journal| {
            journal.answers.insert(task.into(), answer);
        })
    }

    /// Answers the [question](crate::Task::question) that a run waits on, and hands the task to the agent again.
    ///
    /// # Errors
    ///
    /// As [`resume`](Self::resume).
    pub fn answer_question(&self, task: &str, reply: &str) -> Result<Outcome> {
        self.resume_with(task, |journal| journal.reply(task, reply))
    }

    fn resume_with(&self, task: &str, update: impl FnOnce(&mut Journal)) -> Result<Outcome> {
        let system = self.open_system()?;
        let id = run_id_of(task).ok_or_else(|| unknown_task(task))?;
        let taken = session::take(&system, id, |journal: &Journal| {
            journal.waiting.iter().any(|waiting| waiting == task)
        })?;
        let mut journal = taken.ok_or_else(|| unknown_task(task))?;

        if is_alerted(&system, &journal)? {
            return Err(Problem::new(
                "alerted",
                "an alert has stopped this run's work",
                "run it again once the user has approved",
            ));
        }

        tracing::debug!(id, "resuming a run");
        update(&mut journal);
        self.go_on(id, journal)
    }

    /// Ends a waiting run as Ctrl-C would: only its `finally` steps still run. `id` is the run's, or that of one of its tasks.
    ///
    /// # Errors
    ///
    /// No such run waits.
    pub fn cancel(&self, id: &str) -> Result<Outcome> {
        let system = self.open_system()?;
        let run_id = run_id_of(id).unwrap_or(id);
        let mut taken = None;
        if session::is_valid_name(run_id) {
            taken = session::take(&system, run_id, |_: &Journal| true)?;
        }
        let Some(mut journal) = taken else {
            let message = format!("no run with the id {} waits", quoted(id));
            return Err(Problem::new(
                "unknown-task",
                message,
                "`tersely run --list` shows the waiting runs",
            ));
        };

        if is_alerted(&system, &journal)? {
            return Ok(Outcome::Stopped);
        }
        journal.cancelled.append(&mut journal.waiting);
        self.go_on(run_id, journal)
    }

    fn go_on(&self, id: &str, journal: Journal) -> Result<Outcome> {
        let statements = parse(&journal.source)?;

        // The run's commands get the session that it began in, which may not be this runner's.
        let runner = self.clone().session(&journal.session);
        runner.evaluate(&runner.open_system()?, id, journal, &statements)
    }

    /// The runs of this worktree that wait, the oldest first.
    ///
    /// # Errors
    ///
    /// The file of one can't be read.
    pub fn waiting(&self) -> Result<Vec<WaitingRun>> {
        let mut runs = Vec::new();
        for Loaded { name, modified, data } in session::load_all(&self.open_system()?, "")? {
            let Journal { source: program, waiting: tasks, .. } = data;
            if !tasks.is_empty() {
                runs.push(WaitingRun { id: name, program, tasks, since: modified });
            }
        }
        Ok(runs)
    }

    /// What a program would do, with each command. Nothing is run or written.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn plan(&self, program: &str) -> Result<String> {
        let system = self.open_system()?;
        let lines = self.checked_plan(&system, &parse(program)?)?;
        Ok(lines.join("\n"))
    }

    /// The problems of a program, or of a Markdown file's definitions. A method that this project lacks is a warning.
    pub fn check(&self, text: &str) -> Vec<Problem> {
        match self.find_problems(text) {
            Ok(problems) => problems,
            Err(problem) => vec![problem],
        }
    }

    /// The error is a problem that keeps the others from being found.
    fn find_problems(&self, text: &str) -> Result<Vec<Problem>> {
        if is_instruction_file(text) {
            definitions_in(text)?;
            return Ok(Vec::new());
        }

        let statements = parse(text)?;
        let system = self.open_system()?;
        let planner = Planner::walk(&system, self.known(&system)?, &statements);

        let problems = planner.problems.into_iter().map(|problem| match problem.code() {
            "unknown-method" | "unknown-event" => problem.into_warning(),
            _ => problem,
        });
        Ok(problems.collect())
    }

    /// The text that teaches a model ACL, with this project's methods.
    ///
    /// # Errors
    ///
    /// The definitions or the session can't be read.
    pub fn prompt(&self) -> Result<String> {
        let Known { names, disabled, .. } = self.known(&self.open_system()?)?;
        Ok(crate::prompt::prompt(&names, &disabled))
    }

    /// Enables a method that `ACL.undef` has disabled for everyone, or all that a pattern given to it has.
    ///
    /// # Errors
    ///
    /// It is not disabled.
    pub fn enable(&self, method: &str) -> Result<()> {
        let system = self.open_system()?;
        self.tidy_state(&system)?;

        let known = self.known(&system)?;
        let spellings = known.names.spellings(method.trim_end_matches("()"));
        if !spellings.iter().any(|name| disabled::is_disabled(&known.disabled, name)) {
            let hint = match disabled::describe(&known.disabled).as_str() {
                "" => "no method is".into(),
                patterns => format!("these are: {patterns}"),
            };
            return Err(Problem::new(
                "not-disabled",
                format!("{} is not disabled", quoted(method)),
                hint,
            ));
        }
        Ok(disabled::enable(&system, &spellings)?)
    }

    /// Ends the session, so that the next run begins it anew.
    ///
    /// # Errors
    ///
    /// Its files can't be removed.
    pub fn forget(&self) -> Result<()> {
        Ok(session::forget(&self.open_system()?, &self.settings.session)?)
    }

    fn open_system(&self) -> Result<System> {
        if !session::is_valid_name(&self.settings.session) {
            return Err(Problem::new(
                "bad-name",
                format!("{} can't name a session", quoted(&self.settings.session)),
                "use up to 64 letters, digits, `_`, `-` and `.`",
            ));
        }
        System::open(self.settings.clone()).map_err(Problem::state)
    }

    fn tidy_state(&self, system: &System) -> Result<()> {
        // In 0.1, agents over MCP had the default session, so what it disabled must bind them.
        disabled::migrate(system, session::DEFAULT)?;
        disabled::migrate(system, &self.settings.session)?;
        session::forget_abandoned(system)?;
        Ok(())
    }

    /// Begins the session if this is its first run, and returns its count of alerts.
    fn open_session(&self, system: &System) -> Result<u64> {
        let name = &self.settings.session;
        let mut alerts = 0;
        session::change(system, name, |rules: &mut Rules| {
            if rules.id.is_empty() {
                rules.id = format!("{name}-{:06}", fastrand::u32(..1_000_000));
                rules.began = system.now();
            }
            alerts = rules.alerts;
        })?;
        Ok(alerts)
    }

    fn known(&self, system: &System) -> Result<Known> {
        let name = &self.settings.session;
        let Rules { handlers, .. } = session::load(system, name)?;
        let disabled = disabled::of_session(system, name)?;
        let variables = variables::all(system, name)?;
        let History { last_failure, .. } = session::load(system, name)?;

        Ok(Known {
            names: Names::from_sources(&definition_sources(system, name)?),
            disabled,
            variables: variables.into_iter().collect(),
            handlers,
            last_failure,
        })
    }

    /// The lines of a program's plan, or the first problem that keeps it from running.
    fn checked_plan(&self, system: &System, statements: &[Node]) -> Result<Vec<String>> {
        if !self.allows_exec
            && let Some(statement) = statements.iter().find(|node| node.contains(&needs_exec))
        {
            let problem = Problem::new(
                "exec-not-allowed",
                "`exec` and definitions are not allowed here",
                "call one of the project's methods",
            );
            return Err(problem.at(&statement.source, statement.span.start));
        }

        let Planner { lines, problems, .. } =
            Planner::walk(system, self.known(system)?, statements);
        match problems.into_iter().next() {
            Some(problem) => Err(problem),
            None => Ok(lines),
        }
    }

    fn evaluate(
        &self,
        system: &System,
        id: &str,
        journal: Journal,
        statements: &[Node],
    ) -> Result<Outcome> {
        let run = Run::new(system, id.into(), journal);
        let stop = self.stop.renewed();
        let ended = threads::with_large_stack(|| run.program(statements, stop))
            .unwrap_or_else(|| Err(Halt::fault("the interpreter could not be run")));

        Ok(match ended {
            Ok(value) => Outcome::Done(value.plain()),
            Err(Halt::Failed(reason, value)) => Outcome::Failed { reason, output: value.plain() },
            Err(Halt::Fault(reason)) => Outcome::Failed { reason, output: String::new() },
            Err(Halt::Alert(message)) => Outcome::Alerted(message),
            Err(Halt::Stopped) => Outcome::Stopped,
            Err(Halt::Waiting(tasks)) => {
                tracing::debug!(id, tasks = tasks.len(), "a run waits for its caller");
                let mut journal = run.into_journal();
                journal.waiting = tasks.iter().map(|task| task.id.clone()).collect();
                session::change(system, id, |stored: &mut Journal| stored.clone_from(&journal))?;
                Outcome::Waiting(tasks)
            }
        })
    }
}

/// Whether an alert has stopped the work of a run's session since the run began.
fn is_alerted(system: &System, journal: &Journal) -> Result<bool> {
    Ok(session::load::<Rules>(system, &journal.session)?.alerts > journal.alerts)
}

/// A task's id is that of its run, a `-` and a number.
fn run_id_of(task: &str) -> Option<&str> {
    let (id, _) = task.rsplit_once('-')?;
    // The id becomes a file's name.
    if session::is_valid_name(id) { Some(id) } else { None }
}

fn unknown_task(task: &str) -> Problem {
    let message = format!("no run waits for the task {}", quoted(task));
    Problem::new(
        "unknown-task",
        message,
        "a task can be resumed only once, and only in the project where its run began",
    )
}

/// A definition counts too, because a method may use `exec` where its caller may not.
fn needs_exec(node: &Node) -> bool {
    matches!(node.kind, Kind::Define(_)) || node.is_call_of(EXEC.name)
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner")
            .field("root", &self.settings.root)
            .field("session", &self.settings.session)
            .finish_non_exhaustive()
    }
}
