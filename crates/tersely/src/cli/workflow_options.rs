//! What `run` and `resume` share: their flags, and how a run is shown.

use std::io::{self, Write};
use std::time::Duration;

use serde::Serialize;
use tersely::acl::{Event, Outcome, Runner, Stop, Task};
use tersely_agents::bus_steps::BusAgent;
use tersely_message::internal::block_quote;

use crate::cli::connect::{BusOption, duration, runtime};
use crate::cli::failure::{Failure, Result};
use crate::cli::output;

const SESSION: &str = "TERSELY_SESSION";

pub(crate) const WAITING: u8 = 3;
pub(crate) const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub(crate) struct RunOptions {
    /// Have this command do the steps that need judgement: the task on stdin, its answer on stdout
    #[arg(long, value_name = "CMD", conflicts_with = "agent")]
    agent_cmd: Option<String>,

    /// Have this agent on the bus do them, or any member of '<GROUP>'
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// Which session keeps the variables, handlers and last failure [default: default]
    #[arg(long, value_name = "NAME", env = SESSION)]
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

#[derive(Serialize)]
struct Ending<'o> {
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'o str>,
    output: &'o str,
    tasks: &'o [Task],
}

/// The session that the environment names.
pub(crate) fn named_session() -> Option<String> {
    std::env::var(SESSION).ok().filter(|name| !name.is_empty())
}

/// For commands that only read a project's methods.
pub(crate) fn current_runner() -> Runner {
    match named_session() {
        Some(name) => Runner::new(".").session(name),
        None => Runner::new("."),
    }
}

impl RunOptions {
    /// A runner that can plan, and has no agent yet.
    pub(crate) fn planner(&self) -> Runner {
        self.session
            .iter()
            .filter(|name| !name.is_empty())
            .fold(Runner::new("."), Runner::session)
            .timeout(self.timeout)
    }

    pub(crate) fn runner(&self) -> Result<Runner> {
        let (stop, is_json) = (Stop::default(), self.json);
        let runner = self.planner().stop_on(&stop).observe(move |event| show(event, is_json));
        ctrlc::set_handler(move || stop.request())
            .map_err(|error| Failure::new(format!("can't handle Ctrl-C: {error}")))?;
        Ok(match (&self.agent_cmd, &self.agent) {
            (Some(command), _) if command.trim().is_empty() => {
                return Err(Failure::usage("--agent-cmd is empty"));
            }
            (Some(command), _) => runner.agent_command(command),
            (_, Some(name)) => {
                let runtime = runtime()?;
                let bus = runtime.block_on(self.bus.open())?;
                runner.agent(BusAgent::new(runtime, bus, name, self.timeout)?)
            }
            _ => runner,
        })
    }

    /// What the caller is to do about a task that the run waits for.
    fn instructions_for(&self, task: &Task) -> String {
        let Task { id, prompt, .. } = task;
        let settle = format!("tersely resume {id} --ok|--fail [--result TEXT]");
        let Some(question) = &task.question else {
            return format!("Task {id}\n{prompt}\n\nThen go on with: {settle}");
        };

        let agent = if self.agent.is_some() { "--agent NAME" } else { "--agent-cmd CMD" };
        format!(
            "Task {id}\n{}\n\nAnswer it with: tersely resume {id} --answer TEXT {agent}\nOr settle the task with: {settle}",
            block_quote("Its agent waits for you:", [], question)
        )
    }

    /// Shows how a run ended, and gives the exit status for it.
    pub(crate) fn conclude(&self, outcome: &Outcome) -> Result<u8> {
        let (status, code, reason, output, tasks) = match outcome {
            Outcome::Done(output) => ("done", 0, None, output.as_str(), &[][..]),
            Outcome::Failed { reason, output, .. } => {
                ("failed", 1, Some(reason.as_str()), output.as_str(), &[][..])
            }
            Outcome::Alerted(message) => ("alerted", 1, Some(message.as_str()), "", &[][..]),
            Outcome::Waiting(tasks) => ("waiting", WAITING, None, "", &tasks[..]),
            _ => ("interrupted", INTERRUPTED, None, "", &[][..]),
        };
        if self.json {
            return output::json(&Ending { status, reason, output, tasks }).map(|()| code);
        }
        for task in tasks {
            output::data(&self.instructions_for(task))?;
        }
        match (outcome, reason) {
            (Outcome::Alerted(_), Some(message)) => {
                Failure::new(format!("alert: {message}"))
                    .with_hint("all work has stopped; correct nothing until the user has approved")
                    .report();
            }
            (_, Some(reason)) => _ = Failure::new(reason).report(),
            _ if code == INTERRUPTED => output::note("Interrupted."),
            _ => {}
        }
        Ok(code)
    }
}

/// A reader that has gone away doesn't stop the work.
fn show(event: Event, is_json: bool) {
    match event {
        Event::Stdout(_) | Event::Stderr(_) if is_json => {}
        Event::Stdout(bytes) => {
            _ = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())
        }
        Event::Stderr(bytes) => _ = io::stderr().write_all(bytes),
        Event::Step(step) => output::note(step),
        Event::Notice(notice) => output::note(&format!("note: {notice}")),
        _ => {}
    }
}
