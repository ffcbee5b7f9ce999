//! The state of each `DO` and `REQ`. The log says which have ended, and the queues who has the others.

use std::fmt;

use foldhash::HashMap;
use futures_util::future::try_join_all;

use crate::core::Core;
use crate::delivery_state::DeliveryStatus;
use crate::log::own_ids::OwnIds;
use crate::log::verdicts::{Progress, Verdict, Verdicts};
use crate::receiving::{status, takers};
use crate::types::error::Result;
use crate::types::id::MessageId;
use crate::types::letter::Letter;

/// How many tasks are looked up at a time.
const BATCH: usize = 256;

/// How far a task has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskState {
    /// Nobody has it.
    Open,
    /// An agent has taken it, and hasn't answered.
    Claimed,
    /// It is answered with `DONE` or a result.
    Done,
    /// It is answered with a failure, cancelled, or a dead letter.
    Failed,
}

/// `open`, `claimed`, `done` or `failed`.
impl fmt::Display for TaskState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Open => "open",
            Self::Claimed => "claimed",
            Self::Done => "done",
            Self::Failed => "failed",
        })
    }
}

/// A `DO` or a `REQ`, and how it stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Task {
    /// The message.
    pub letter: Letter,
    /// Its state.
    pub state: TaskState,
    /// The agent that has it, or that ended it.
    pub holder: Option<String>,
    /// The reply that ended it.
    pub reply: Option<MessageId>,
}

impl Task {
    /// Whether it is open or claimed.
    pub fn is_unfinished(&self) -> bool {
        matches!(self.state, TaskState::Open | TaskState::Claimed)
    }
}

/// Reads the log after a number.
async fn read_log(core: &Core, mut after: u64) -> Result<Verdicts> {
    let end = core.store.last().await?;
    let mut own_ids = OwnIds::default();
    let mut verdicts = Verdicts::default();
    while after < end {
        let page = core.store.page(after).await?;
        for letter in &page.letters {
            verdicts.read(letter, |name| own_ids.resolve(name, letter));
            own_ids.add(letter);
        }
        after = page.through.max(after + 1);
    }
    Ok(verdicts)
}

pub(crate) async fn all(core: &Core) -> Result<Vec<Task>> {
    describe(core, read_log(core, 0).await?.tasks.into_iter().collect()).await
}

pub(crate) async fn unfinished(core: &Core) -> Result<Vec<Task>> {
    let tasks = read_log(core, 0).await?.tasks.into_iter();
    let mut tasks =
        describe(core, tasks.filter(|(_, task)| task.verdict().is_none()).collect()).await?;
    tasks.retain(Task::is_unfinished);
    Ok(tasks)
}

/// Whether a reply has ended a task.
pub(crate) async fn has_ended(core: &Core, task: &Letter) -> Result<bool> {
    let verdicts = read_log(core, task.seq() - 1).await?;
    Ok(verdicts.tasks.get(&task.seq()).is_some_and(|task| task.verdict().is_some()))
}

/// Adds what the queues know to what the log says. A task that was pruned meanwhile is left out.
pub(crate) async fn describe(core: &Core, logged: Vec<(u64, Progress)>) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for batch in logged.chunks(BATCH) {
        let reads: Vec<_> = batch.iter().map(|(seq, _)| core.store.get(*seq)).collect();
        let letters = try_join_all(reads).await?;
        let found: Vec<_> = letters
            .into_iter()
            .zip(batch)
            .filter_map(|(letter, (_, progress))| Some((letter?, progress)))
            .collect();

        let unanswered = found.iter().filter(|(_, progress)| progress.verdict().is_none());
        let unanswered: Vec<_> = unanswered.map(|(letter, _)| letter.clone()).collect();
        let statuses = status::of_letters(core, &unanswered).await?;
        let statuses: HashMap<_, _> = unanswered.iter().map(Letter::seq).zip(statuses).collect();

        for (letter, progress) in found {
            tasks.push(match progress.verdict() {
                Some(verdict) => answered(letter, verdict, progress),
                None => unanswered_task(core, &statuses[&letter.seq()], letter, progress).await?,
            });
        }
    }
    Ok(tasks)
}

fn answered(letter: Letter, verdict: Verdict, progress: &Progress) -> Task {
    let state = match verdict {
        Verdict::Done => TaskState::Done,
        Verdict::Failed => TaskState::Failed,
    };
    let holder = progress.last.as_ref().map(|(agent, _)| agent.to_string());
    let reply = progress.last.as_ref().map(|&(_, seq)| letter.id().tag.id(seq));
    Task { letter, state, holder, reply }
}

/// `statuses` has one status for each of the letter's recipients.
async fn unanswered_task(
    core: &Core,
    statuses: &[DeliveryStatus],
    letter: Letter,
    progress: &Progress,
) -> Result<Task> {
    let mut holder = None;
    let mut dead = 0;
    let recipients = letter.envelope().queues.iter().zip(statuses);
    for (queue, status) in recipients.filter(|(queue, _)| progress.awaited.contains(queue)) {
        let own_holder = match status {
            DeliveryStatus::Dead(_) | DeliveryStatus::Discarded => {
                dead += 1;
                None
            }
            DeliveryStatus::Waiting => None,
            DeliveryStatus::Acknowledged if queue.group().is_some() => {
                takers::of(core, letter.seq()).await?
            }
            DeliveryStatus::Received { holder, .. } if queue.group().is_some() => holder.clone(),
            DeliveryStatus::Acknowledged | DeliveryStatus::Received { .. } => {
                Some(queue.as_str().into())
            }
        };
        holder = holder.or(own_holder);
    }

    // A `DO` needs each of its recipients, and a `REQ` any one.
    let needed = if letter.message().command() == "DO" { 1 } else { progress.awaited.len() };
    // A group's task that 0.1 acknowledged has no taker on record.
    let is_taken =
        holder.is_some() || statuses.iter().all(|status| *status == DeliveryStatus::Acknowledged);
    let state = if dead >= needed {
        TaskState::Failed
    } else if is_taken {
        TaskState::Claimed
    } else {
        TaskState::Open
    };
    Ok(Task { letter, state, holder, reply: None })
}
