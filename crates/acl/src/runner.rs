//! Runs, resumes, plans and checks programs in a project.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::agent::{Agent, Answer, Task};
use crate::effects::{Effects, Event, Settings, System, Worker};
use crate::eval::{Halt, Journal, Run, STACK_BYTES, sources};
use crate::names::Names;
use crate::plan::{Known, Planner};
use crate::problem::{Problem, shown};
use crate::project::method_folder;
use crate::session::{self, History, Rules, Variables};
use crate::stop::Stop;
use crate::syntax::{Kind, Node, OPENING_TAG, begins_like_call, definitions_in, parse};

type Result<T> = std::result::Result<T, Problem>;

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It succeeded, and its last step gave this.
    Done(String),
    /// A step failed, and nothing caught it.
    #[non_exhaustive]
    Failed {
        /// What failed, and how.
        reason: String,
        /// What the step gave.
        output: String,
    },
    /// `alert` stopped it, with this message.
    Alerted(String),
    /// A [`Stop`] was requested.
    Stopped,
    /// The caller must do these, or answer their questions, and [`resume`](Runner::resume) it with each.
    /// Concurrent branches give several.
    Waiting(Vec<Task>),
}

/// Runs ACL in one project. Its calls block, and several may run at once.
#[derive(Clone)]
#[must_use]
pub struct Runner {
    settings: Settings,
    stop: Stop,
    allows_exec: bool,
}

/// Whether a text is meant as ACL: it begins with `ACL:` or like a call, or holds definitions.
pub fn is_acl(text: &str) -> bool {
    let mut lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let is_formal = |node: &Node| {
        !matches!(node.kind, Kind::Text(_) | Kind::Name(_) | Kind::Number(_) | Kind::List(_))
            && node.text().contains(['(', '{', '=', '&'])
    };
    // A route of AIL may begin with any name.
    let is_routed =
        first.split(':').next().is_some_and(|head| head.contains('→') || head.contains("->"))
            && !first.contains('(');
    let is_program = || {
        begins_like_call(first)
            || parse(text).is_ok_and(|nodes| {
                nodes.first().is_some_and(is_formal) && !first.starts_with(char::is_uppercase)
            })
    };
    ["ACL:", "fn ", "readonly fn ", "obj "].iter().any(|start| first.starts_with(start))
        || is_markdown(text)
        || (!is_routed && is_program())
}

fn is_markdown(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    lines.any(|line| {
        line.starts_with(OPENING_TAG)
            || line.starts_with("```acl")
            || line.starts_with("# ACL Method Definitions")
    })
}

impl Runner {
    /// A runner for the project that a folder is in. The caller is its agent.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let (root, timeout) = (method_folder(folder.as_ref()), Duration::from_secs(1800));
        let settings = Settings {
            root,
            home: None,
            session: session::DEFAULT.into(),
            timeout,
            worker: Worker::Caller,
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
        self.session(format!("{}{id}", session::PRIVATE))
    }

    /// How long one command may take: 30 minutes.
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
        self.settings.worker = Worker::Command(command.into());
        self
    }

    /// Has this agent do each task.
    pub fn agent(mut self, agent: impl Agent + 'static) -> Self {
        self.settings.worker = Worker::Own(Arc::new(agent));
        self
    }

    /// With `false`, a program can't use `exec` or define methods. The methods of the project's files still run.
    pub fn allow_exec(self, allows_exec: bool) -> Self {
        Self { allows_exec, ..self }
    }

    /// Has a function told of each step and its output, from whichever thread runs it.
    pub fn observe(mut self, observer: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.settings.observer = Arc::new(observer);
        self
    }

    /// Lets a request to this stop the runs that are going on when it is made.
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
        let (statements, effects) = (parse(program)?, self.effects()?);
        self.planned(&effects, &statements)?;
        self.tidy_state(&effects).map_err(Problem::state)?;
        let mut alerts = 0;
        let open = |rules: &mut Rules| {
            if rules.id.is_empty() {
                (rules.id, rules.began) = (
                    format!("{}-{:06}", self.settings.session, fastrand::u32(..1_000_000)),
                    effects.now(),
                );
            }
            alerts = rules.alerts;
        };
        session::change(&effects, &self.settings.session, open).map_err(Problem::state)?;
        let mut journal = Journal::default();
        (journal.source, journal.session, journal.allows_exec, journal.alerts) =
            (program.into(), self.settings.session.clone(), self.allows_exec, alerts);
        self.evaluate(
            &effects,
            format!("t{}", fastrand::u32(100_000_000..1_000_000_000)),
            journal,
            &statements,
        )
    }

    /// Goes on with a run that waits for a task, in the session that it began in. No finished step is repeated.
    ///
    /// # Errors
    ///
    /// No run waits for that task, or an alert has stopped its session's work since.
    pub fn resume(&self, task: &str, answer: Answer) -> Result<Outcome> {
        self.go_on(task, |journal| _ = journal.answers.insert(task.into(), answer))
    }

    /// Answers the [question](Task::question) that a run waits on, and hands the task to the agent again.
    ///
    /// # Errors
    ///
    /// As [`resume`](Self::resume).
    pub fn answer_question(&self, task: &str, reply: &str) -> Result<Outcome> {
        self.go_on(task, |journal| journal.reply(task, reply))
    }

    fn go_on(&self, task: &str, enter: impl FnOnce(&mut Journal)) -> Result<Outcome> {
        let (effects, id) = (
            self.effects()?,
            task.rsplit_once('-')
                .map(|(id, _)| id)
                .filter(|id| session::is_name(id))
                .unwrap_or("none"),
        );
        let journal = session::take(&effects, id, |journal: &Journal| {
            journal.waiting.iter().any(|own| own == task)
        })
        .map_err(Problem::state)?;
        let mut journal = journal.ok_or_else(|| {
            Problem::new(
                "unknown-task",
                format!("no run waits for the task {}", shown(task)),
                "a task is resumed once, within its project",
            )
        })?;
        if session::load::<Rules>(&effects, &journal.session).map_err(Problem::state)?.alerts
            > journal.alerts
        {
            return Err(Problem::new(
                "alerted",
                "an alert has stopped this run's work",
                "begin it again once the user has approved",
            ));
        }
        enter(&mut journal);
        let (statements, runner) =
            (parse(&journal.source)?, self.clone().session(&journal.session));
        runner.evaluate(&runner.effects()?, id.into(), journal, &statements)
    }

    /// What a program would do, with each command. Nothing is run or written.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn plan(&self, program: &str) -> Result<String> {
        Ok(self.planned(&self.effects()?, &parse(program)?)?.join("\n"))
    }

    /// The problems of a program, or of a Markdown file's definitions. A method that this project lacks is a warning.
    pub fn check(&self, text: &str) -> Vec<Problem> {
        let check = || {
            if is_markdown(text) {
                return definitions_in(text).map(|_| Vec::new());
            }
            let (statements, effects) = (parse(text)?, self.effects()?);
            let problems =
                Planner::walk(&effects, self.known(&effects)?, &statements).problems.into_iter();
            Ok(problems
                .map(|problem| {
                    if matches!(problem.code(), "unknown-method" | "unknown-event") {
                        problem.warning()
                    } else {
                        problem
                    }
                })
                .collect())
        };
        check().unwrap_or_else(|problem| vec![problem])
    }

    /// The text that teaches a model ACL, with this project's methods.
    ///
    /// # Errors
    ///
    /// The definitions or the session can't be read.
    pub fn prompt(&self) -> Result<String> {
        let Known { names, disabled, .. } = self.known(&self.effects()?)?;
        Ok(crate::prompt::prompt(&names, &disabled))
    }

    /// Ends the session, so that the next run begins it anew.
    ///
    /// # Errors
    ///
    /// Its files can't be removed.
    pub fn forget(&self) -> Result<()> {
        session::forget(&self.effects()?, &self.settings.session).map_err(Problem::state)
    }

    fn effects(&self) -> Result<System> {
        if !session::is_name(&self.settings.session) {
            return Err(Problem::new(
                "bad-name",
                format!("{} can't name a session", shown(&self.settings.session)),
                "use up to 64 letters, digits, `_`, `-` and `.`",
            ));
        }
        System::open(self.settings.clone()).map_err(Problem::state)
    }

    fn tidy_state(&self, effects: &System) -> std::result::Result<(), String> {
        // In 0.1, agents over MCP had the default session, so what it disabled must bind them.
        session::migrate_disabled(effects, session::DEFAULT)?;
        session::migrate_disabled(effects, &self.settings.session)?;
        session::forget_abandoned(effects)
    }

    fn known(&self, effects: &System) -> Result<Known> {
        let name = &self.settings.session;
        let Rules { handlers, .. } = session::load(effects, name).map_err(Problem::state)?;
        let disabled = session::disabled(effects, name).map_err(Problem::state)?;
        let Variables(variables) = session::load(effects, name).map_err(Problem::state)?;
        let History { last_failure, .. } = session::load(effects, name).map_err(Problem::state)?;
        Ok(Known {
            names: Names::of(&sources(effects, name)?),
            disabled,
            variables: variables.into_iter().collect(),
            handlers,
            last_failure,
        })
    }

    fn planned(&self, effects: &System, statements: &[Node]) -> Result<Vec<String>> {
        let is_raw = |node: &Node| {
            matches!(node.kind, Kind::Define(_))
                || node.as_call().is_some_and(|call| call.0 == "exec")
        };
        if let Some(raw) =
            statements.iter().find(|statement| !self.allows_exec && statement.has(&is_raw))
        {
            let problem = Problem::new(
                "exec-not-allowed",
                "`exec` and definitions are not allowed here",
                "call one of the project's methods",
            );
            return Err(problem.at(&raw.source, raw.span.start));
        }
        let Planner { lines, problems, .. } =
            Planner::walk(effects, self.known(effects)?, statements);
        problems.into_iter().next().map_or(Ok(lines), Err)
    }

    fn evaluate(
        &self,
        effects: &System,
        id: String,
        journal: Journal,
        statements: &[Node],
    ) -> Result<Outcome> {
        let (run, stop) = (Run::new(effects, id.clone(), journal), self.stop.anew());
        let ended = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || run.program(statements, stop));
            thread
                .ok()
                .and_then(|thread| thread.join().ok())
                .unwrap_or_else(|| Err(Halt::Fault("the interpreter could not be run".into())))
        });
        Ok(match ended {
            Ok(value) => Outcome::Done(value.packed()),
            Err(Halt::Failed(reason, value)) => Outcome::Failed { reason, output: value.packed() },
            Err(Halt::Fault(reason)) => Outcome::Failed { reason, output: String::new() },
            Err(Halt::Alert(message)) => Outcome::Alerted(message),
            Err(Halt::Stopped) => Outcome::Stopped,
            Err(Halt::Waiting(tasks)) => {
                let mut journal = run.into_journal();
                journal.waiting = tasks.iter().map(|task| task.id.clone()).collect();
                session::change(effects, &id, |stored: &mut Journal| {
                    std::mem::swap(stored, &mut journal);
                })
                .map_err(Problem::state)?;
                Outcome::Waiting(tasks)
            }
        })
    }
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner")
            .field("root", &self.settings.root)
            .field("session", &self.settings.session)
            .finish_non_exhaustive()
    }
}
