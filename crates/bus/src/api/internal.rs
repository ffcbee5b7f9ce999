//! Entries for the other Tersely crates that take a [`Bus`] or an [`Agent`].

use std::path::Path;
use std::time::Duration;

use super::agent::Agent;
use super::bus::Bus;
use crate::delivery_state::DeliveryStatus;
use crate::log::index::Index;
use crate::log::verdicts::Verdict;
use crate::receiving::delivery::Delivery;
use crate::receiving::status;
use crate::types::error::Result;
use crate::types::id::MessageId;
use crate::types::letter::Letter;
use crate::types::name;
use crate::{presence, tasks};

/// For each letter, where it is for each of its [recipients](Letter::recipients). It changes
/// nothing.
///
/// # Errors
///
/// The store fails.
pub async fn delivery_status(bus: &Bus, letters: &[Letter]) -> Result<Vec<Vec<DeliveryStatus>>> {
    status::of_letters(&bus.core, letters).await
}

/// Whether an agent has sent a letter, or may receive it.
///
/// # Errors
///
/// The agent was removed, or the store fails.
pub async fn is_party_to(agent: &Agent, letter: &Letter) -> Result<bool> {
    let directory = agent.core().directory().await?;
    let queues = directory.queues(agent.name())?;
    Ok(letter.sender() == agent.name() || letter.is_in_any(queues))
}

/// Refuses to let a model act as the person.
///
/// # Errors
///
/// The name is `human`, in any case.
pub fn refuse_human(name: &str) -> Result<()> {
    name::refuse_human(name)
}

/// The name that an exclusive seat in `worktree` would get now.
///
/// # Errors
///
/// The store fails.
pub async fn name_for_window(bus: &Bus, wanted: &str, worktree: &Path) -> Result<String> {
    presence::name_for_window(&bus.core, wanted, worktree).await
}

/// The present agent whose coding agent has started this process. With `wanted`, only those that
/// asked for that name count.
///
/// # Errors
///
/// The store fails.
pub async fn agent_of_process(
    bus: &Bus,
    wanted: Option<&str>,
    worktree: &Path,
) -> Result<Option<String>> {
    presence::agent_of_process(&bus.core, wanted, worktree).await
}

/// Shows an agent on another machine as present, for 20 seconds.
///
/// # Errors
///
/// The store fails.
pub async fn check_in(agent: &Agent, worktree: Option<&str>, doing: Option<&str>) -> Result<()> {
    presence::check_in(agent.core(), agent.name(), worktree, doing).await
}

/// Whether a reply has ended a task. It reads the log from the task on.
///
/// # Errors
///
/// The store fails.
pub async fn has_ended(bus: &Bus, task: &Letter) -> Result<bool> {
    tasks::has_ended(&bus.core, task).await
}

/// Holds a delivery apart from its inbox, for as long as the result lives and then for `lease`.
///
/// # Errors
///
/// The store fails.
pub async fn keep_claim(delivery: &Delivery, lease: Duration) -> Result<Delivery> {
    delivery.keep(lease).await
}

/// Lets another member have a claim at once. It counts no failure.
///
/// # Errors
///
/// The store fails.
pub async fn give_back(claim: &Delivery) -> Result<()> {
    claim.give_back().await
}

/// Whether a reply says that a task is done or has failed.
pub fn is_verdict(reply: &Letter, task: &Letter) -> bool {
    task.is_task() && Verdict::of_reply(reply, task).is_some()
}

/// Why a letter is dead for all of its recipients, if it is.
///
/// # Errors
///
/// The store fails.
pub async fn cause_of_death(bus: &Bus, letter: &Letter) -> Result<Option<String>> {
    status::cause_of_death(&bus.core, letter).await
}

/// Quotes a text under a letter's id and sender, as all mail is shown to a model.
pub fn quote_from(letter: &Letter, remark: Option<String>, text: &str) -> String {
    letter.block_quote([remark], text)
}

/// The message that a letter answers, where there is no doubt.
pub fn answered_id(letter: &Letter) -> Option<MessageId> {
    letter.reply_links().find_map(|name| letter.exact_link(name)).filter(|id| *id < letter.id())
}

impl Index {
    /// An index that has read nothing yet.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn open(bus: Bus) -> Result<Self> {
        Self::new(bus.core).await
    }
}
