//! `tersely status`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tersely::acl::{Runner, WaitingRun};
use tersely::bus::internal::{
    AgentJson, LetterJson, ReservationJson, TaskJson, iso_time, title_of,
};
use tersely::bus::{AgentInfo, Bus, DeadLetter, HUMAN, Letter, Query, Reservation, Task};
use tersely_system::project::Project;

use super::run::waiting::program_of;
use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::output::{self, counted};
use crate::cli::show_team::{age, presence_cells, reservation_row, route, task_row};

/// The most rows of a section, so that all fit one screen.
const MAX_ROWS: usize = 6;

/// Show the agents, and everything that is waiting
///
/// It lists the agents, open tasks, unanswered questions, reservations, dead letters and waiting workflows.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely status
  tersely status --json | jq .tasks")]
pub(crate) struct Args {
    /// Write all of it as JSON, with no row left out
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    bus: BusOption,
}

struct Status {
    /// Those that are there come first.
    agents: Vec<AgentInfo>,
    tasks: Vec<Task>,
    /// Those to the person come first, and then the newest.
    questions: Vec<Letter>,
    reservations: Vec<Reservation>,
    dead_letters: Vec<DeadLetter>,
    /// Each with its worktree.
    workflows: Vec<(PathBuf, WaitingRun)>,
    mail_for_human: usize,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let status = Status::read(&args.bus.open().await?).await?;
    if args.json { output::json(&status.into_json()) } else { output::data(&status.describe()) }
}

impl Status {
    async fn read(bus: &Bus) -> Result<Self> {
        let mut agents = bus.agents().await?;
        agents
            .sort_by_key(|agent| !agent.presence.as_ref().is_some_and(|presence| presence.is_here));

        let unanswered = bus.log(&Query::new().unanswered(true)).await?;
        let mut questions: Vec<_> =
            unanswered.into_iter().rev().map(|entry| entry.letter).collect();
        questions.sort_by_key(|letter| !letter.recipients().any(|name| name == HUMAN));

        Ok(Self {
            workflows: waiting_workflows(&agents),
            agents,
            tasks: bus.unfinished_tasks().await?,
            questions,
            reservations: bus.reservations().await?,
            dead_letters: bus.dead_letters().await?,
            mail_for_human: bus.agent(HUMAN).await?.peek(&[], Duration::ZERO).await?.len(),
        })
    }

    fn describe(&self) -> String {
        let mut sections = vec![
            section("Agents", &self.agents, agent_row, "agent list"),
            section("Open tasks", &self.tasks, task_row, "tasks --unfinished"),
            section("Unanswered questions", &self.questions, question_row, "log --unanswered"),
            section("Reservations", &self.reservations, reservation_row, "reserve"),
            section("Dead letters", &self.dead_letters, dead_letter_row, "dead"),
            section("Waiting workflows", &self.workflows, workflow_row, "status --json"),
        ];
        if self.mail_for_human > 0 {
            let messages = counted(self.mail_for_human, "message");
            sections.push(format!("You have {messages}: `tersely recv human --ack`"));
        }
        sections.join("\n")
    }

    fn into_json(self) -> Value {
        let letter_json = |letter: &Letter| json!(LetterJson::new(letter, letter.text()));
        let dead_letters = self.dead_letters.iter().map(|dead| {
            let mut row = letter_json(&dead.letter);
            row["recipient"] = dead.recipient.as_str().into();
            row["reason"] = dead.reason.as_str().into();
            row
        });
        let workflows = self.workflows.iter().map(|(worktree, run)| {
            let worktree = worktree.display().to_string();
            json!({"tasks": run.tasks, "program": run.program, "since": iso_time(run.since), "worktree": worktree})
        });

        json!({
            "agents": Vec::from_iter(self.agents.into_iter().map(AgentJson::from)),
            "tasks": Vec::from_iter(self.tasks.iter().map(TaskJson::from)),
            "questions": Vec::from_iter(self.questions.iter().map(letter_json)),
            "reservations": Vec::from_iter(self.reservations.into_iter().map(ReservationJson::from)),
            "dead_letters": Vec::from_iter(dead_letters),
            "workflows": Vec::from_iter(workflows),
            "mail_for_human": self.mail_for_human,
        })
    }
}

/// The runs that wait in this worktree, in the main one, and in those of this repository's agents.
fn waiting_workflows(agents: &[AgentInfo]) -> Vec<(PathBuf, WaitingRun)> {
    let project = Project::around(Path::new("."));
    let mut worktrees = BTreeSet::from([project.shared_root(), project.root.clone()]);
    let seen = agents.iter().filter_map(|agent| agent.presence.as_ref()?.worktree.clone());
    worktrees.extend(
        seen.filter(|worktree| Project::around(worktree).shared_root() == project.shared_root()),
    );

    let mut workflows = Vec::new();
    for worktree in worktrees.into_iter().filter(|worktree| worktree.is_dir()) {
        match Runner::new(&worktree).waiting() {
            Ok(runs) => workflows.extend(runs.into_iter().map(|run| (worktree.clone(), run))),
            // One damaged file must not hide the rest of the team.
            Err(problem) => _ = Failure::from(problem).report(),
        }
    }
    workflows
}

/// A title over the first rows. `command` shows the others.
fn section<T>(
    title: &str,
    items: &[T],
    row_of: impl Fn(&T) -> Vec<String>,
    command: &str,
) -> String {
    if items.is_empty() {
        return format!("{title}: none");
    }

    let table = output::table(items.iter().take(MAX_ROWS).map(row_of).collect());
    let mut lines = vec![format!("{title}: {}", items.len())];
    lines.extend(table.lines().map(|line| format!("  {line}")));
    if items.len() > MAX_ROWS {
        lines.push(format!("  and {} more: `tersely {command}`", items.len() - MAX_ROWS));
    }
    lines.join("\n")
}

fn agent_row(agent: &AgentInfo) -> Vec<String> {
    let name = match &agent.role {
        Some(role) => format!("{}({role})", agent.name),
        None => agent.name.clone(),
    };
    let mut row = vec![name, format!("{} pending", agent.pending)];
    row.extend(agent.presence.as_ref().map(presence_cells).unwrap_or_default());
    row
}

fn question_row(letter: &Letter) -> Vec<String> {
    vec![letter.id().to_string(), age(letter.accepted_at()), route(letter), title_of(letter)]
}

fn dead_letter_row(dead: &DeadLetter) -> Vec<String> {
    vec![
        dead.letter.id().to_string(),
        format!("for {}", dead.recipient),
        title_of(&dead.letter),
        dead.reason.clone(),
    ]
}

fn workflow_row((worktree, run): &(PathBuf, WaitingRun)) -> Vec<String> {
    vec![run.tasks.join(","), age(run.since), worktree.display().to_string(), program_of(run)]
}
