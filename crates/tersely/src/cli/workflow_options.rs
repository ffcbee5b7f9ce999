//! What `run` and `resume` share: their flags, and how a run is shown.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::Duration;

use tersely::acl::{Answer, Event, Outcome, Runner, Stop, Task, Team};
use tersely_agents::bus_steps::BusTeam;
use tersely_message::internal::block_quote;
use tracing::debug;

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::flag_values::duration;
use crate::cli::{exit_status, output, runtime};

const SESSION_VARIABLE: &str = "TERSELY_SESSION";

#[derive(clap::Args)]
pub(crate) struct RunOptions {
    /// A shell command to run for each step that needs an agent. It reads the task on stdin, and writes its answer to
    /// stdout
    #[arg(long, value_name = "CMD", conflicts_with = "agent")]
    agent_cmd: Option<String>,

    /// Send the steps that need an agent to this agent on the bus, or to any member of '<GROUP>'
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// Which session keeps the variables, handlers and last failure [default: default]
    #[arg(long, value_name = "NAME", env = SESSION_VARIABLE)]
    session: Option<String>,

    /// How long one command or task may take
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "30m")]
    timeout: Duration,

    /// Write only the outcome, as JSON
    #[arg(long)]
    pub(crate) json: bool,

    #[command(flatten)]
    bus: BusOption,
}

/// The session that the environment names.
pub(crate) fn session_from_env() -> Option<String> {
    std::env::var(SESSION_VARIABLE).ok().filter(|name| !name.is_empty())
}

/// A runner for commands that only read a project's methods.
pub(crate) fn current_runner() -> Runner {
    match session_from_env() {
        Some(name) => Runner::new(".").session(name),
        None => Runner::new("."),
    }
}

/// Opens the bus only if a workflow names an object that nothing else defines.
struct LazyTeam {
    bus: BusOption,
    timeout: Duration,
    opened: OnceLock<Option<BusTeam>>,
}

impl LazyTeam {
    fn open(&self) -> Result<BusTeam> {
        let runtime = runtime::in_background()?;
        let bus = runtime.block_on(self.bus.open())?;
        Ok(BusTeam::new(runtime, bus, self.timeout))
    }

    fn get(&self) -> Option<&BusTeam> {
        if !self.bus.exists() {
            return None;
        }
        self.opened.get_or_init(|| self.open().map_err(|failure| failure.report()).ok()).as_ref()
    }
}

impl Team for LazyTeam {
    fn members(&self) -> Vec<String> {
        self.get().map_or_else(Vec::new, Team::members)
    }

    fn perform(&self, member: &str, task: &Task, stop: &Stop) -> Answer {
        match self.get() {
            Some(team) => team.perform(member, task, stop),
            None => Answer::failed("the bus can't be opened"),
        }
    }
}

impl RunOptions {
    /// A runner that can plan, and has no agent yet.
    pub(crate) fn planner(&self) -> Runner {
        let runner = Runner::new(".").timeout(self.timeout).team(self.team());
        match &self.session {
            Some(name) if !name.is_empty() => runner.session(name),
            _ => runner,
        }
    }

    fn team(&self) -> LazyTeam {
        LazyTeam { bus: self.bus.clone(), timeout: self.timeout, opened: OnceLock::new() }
    }

    /// A runner that shows its steps, and stops on Ctrl-C.
    pub(crate) fn runner(&self) -> Result<Runner> {
        let stop = Stop::default();
        let is_json = self.json;
        let runner =
            self.planner().stop_on(&stop).observe(move |event| print_event(event, is_json));

        ctrlc::set_handler(move || stop.request())
            .map_err(|error| Failure::new(format!("can't handle Ctrl-C: {error}")))?;

        self.with_agent(runner)
    }

    fn with_agent(&self, runner: Runner) -> Result<Runner> {
        if let Some(command) = &self.agent_cmd {
            if command.trim().is_empty() {
                return Err(Failure::usage("--agent-cmd is empty"));
            }
            debug!("tasks go to a command");
            return Ok(runner.agent_command(command));
        }

        if let Some(name) = &self.agent {
            debug!("tasks go to an agent on the bus");
            return Ok(runner.agent(self.team().open()?.agent(name)?));
        }

        debug!("tasks go to the caller");
        Ok(runner)
    }

    /// Shows how a run ended, and gives the exit status for it.
    pub(crate) fn print_outcome(&self, outcome: &Outcome) -> Result<u8> {
        if self.json {
            output::json(outcome)?;
        } else {
            self.print_for_person(outcome)?;
        }
        Ok(exit_status_of(outcome))
    }

    fn print_for_person(&self, outcome: &Outcome) -> Result<()> {
        match outcome {
            Outcome::Done(_) => {}
            Outcome::Failed { reason, .. } => {
                Failure::new(reason).report();
            }
            Outcome::Alerted(message) => {
                Failure::new(format!("alert: {message}"))
                    .with_hint("all work has stopped; correct nothing until the user has approved")
                    .report();
            }
            Outcome::Waiting(tasks) => {
                for task in tasks {
                    output::data(&self.instructions_for(task))?;
                }
            }
            _ => output::note("Interrupted."),
        }
        Ok(())
    }

    /// What the caller is to do about a task that the run waits for.
    fn instructions_for(&self, task: &Task) -> String {
        let Task { id, prompt, .. } = task;
        let settle = format!("tersely resume {id} --ok|--fail [--result TEXT]");
        let Some(question) = &task.question else {
            return format!("Task {id}\n{prompt}\n\nThen continue with: {settle}");
        };

        let quoted = block_quote("Its agent waits for you:", [], question);
        let agent = if task.member.is_some() {
            ""
        } else if self.agent.is_some() {
            " --agent NAME"
        } else {
            " --agent-cmd CMD"
        };
        format!(
            "Task {id}\n{quoted}\n\n\
             Answer it with: tersely resume {id} --answer TEXT{agent}\n\
             Or settle the task with: {settle}"
        )
    }
}

fn exit_status_of(outcome: &Outcome) -> u8 {
    match outcome {
        Outcome::Done(_) => exit_status::SUCCESS,
        Outcome::Failed { .. } | Outcome::Alerted(_) => exit_status::FAILURE,
        Outcome::Waiting(_) => exit_status::WAITING,
        _ => exit_status::INTERRUPTED,
    }
}

fn print_event(event: Event, is_json: bool) {
    match event {
        // With `--json`, only the outcome is written.
        Event::Stdout(_) | Event::Stderr(_) if is_json => {}
        Event::Stdout(bytes) => relay(io::stdout(), bytes),
        Event::Stderr(bytes) => relay(io::stderr(), bytes),
        Event::Step(step) => output::note(step),
        Event::Notice(notice) => output::note(&format!("note: {notice}")),
        _ => {}
    }
}

/// Passes on the output of a step. A closed pipe must not stop the workflow.
fn relay(mut stream: impl Write, bytes: &[u8]) {
    if let Err(error) = stream.write_all(bytes).and_then(|()| stream.flush()) {
        debug!(%error, "can't pass on the output of a step");
    }
}
