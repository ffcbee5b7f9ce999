//! Acknowledges and fails messages by their ids, which any process of an agent may do.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::try_join_all;

use super::takers;
use crate::core::Core;
use crate::dead_letters;
use crate::delivery_state::Refusal;
use crate::log::verdicts::Verdict;
use crate::sending::Receipt;
use crate::store::Offer;
use crate::time::now;
use crate::types::error::{Error, ErrorKind, Result, quoted};
use crate::types::id::MessageId;
use crate::types::letter::Letter;
use crate::types::name::Queue;
use crate::types::text::one_line;

/// How many messages are loaded at a time.
const MAX_CONCURRENT: usize = 16;

/// How a message is settled.
#[derive(Clone)]
pub(crate) enum Outcome {
    Ack,
    Fail { cause: String },
}

impl Outcome {
    pub(crate) fn failure(cause: &str) -> Self {
        Self::Fail { cause: one_line(cause) }
    }
}

/// Takes a task out of its groups' queues once its holder has ended it, or its sender has cancelled it.
///
/// It would otherwise pass to another member, and be done all the same.
pub(crate) async fn end_claims(core: &Core, reply: Receipt) {
    // The reply is stored, so its sender must not be told of a failure.
    if let Some(task) = reply.answers
        && let Err(error) = Box::pin(ack_if_ended(core, task, reply.id.seq)).await
    {
        tracing::warn!(kind = ?error.kind(), "can't acknowledge a task that has ended, so it may come again");
    }
}

async fn ack_if_ended(core: &Core, seq: u64, reply: u64) -> Result<()> {
    let Some(task) = core.store.get(seq).await?.filter(Letter::is_task) else { return Ok(()) };
    let Some(reply) = core.store.get(reply).await? else { return Ok(()) };
    let is_cancelled = reply.message().command() == "CANCEL" && reply.sender() == task.sender();
    if !is_cancelled && Verdict::of_reply(&reply, &task).is_none() {
        return Ok(());
    }

    for queue in task.envelope().queues.iter().filter(|queue| takers::is_shared_task(queue, &task))
    {
        let agent = reply.envelope().sender.clone();
        let offer = Offer::These(if is_cancelled { vec![task.clone()] } else { Vec::new() });
        let ending = core.store.update(queue, offer, move |state, offered| {
            state.admit_all(offered, now());
            if is_cancelled || state.refusal(seq, &agent, &[]).is_none() {
                state.ack(seq);
            }
        });
        ending.await?;
    }
    Ok(())
}

pub(crate) async fn settle_ids(
    core: &Core,
    agent: &Arc<str>,
    ids: &[MessageId],
    outcome: Outcome,
) -> Result<()> {
    let directory = core.directory().await?;
    let queues = directory.queues(agent)?;

    // Ids are cheap to send and messages may be large. So each is loaded once, and loading
    // stops at the first that isn't the agent's.
    let unique = Vec::from_iter(BTreeSet::from_iter(ids));
    let mut letters = Vec::new();
    for batch in unique.chunks(MAX_CONCURRENT) {
        let reads: Vec<_> = batch.iter().map(|&&id| core.letter(id)).collect();
        for letter in try_join_all(reads).await? {
            if !letter.is_in_any(queues) {
                return Err(not_sent_to(agent, &letter));
            }
            letters.push(letter);
        }
    }
    settle(core, agent, letters, outcome).await
}

pub(crate) async fn settle(
    core: &Core,
    agent: &Arc<str>,
    letters: Vec<Letter>,
    outcome: Outcome,
) -> Result<()> {
    let directory = core.directory().await?;
    let queues = directory.queues(agent)?;
    let inbox = &queues[0];

    let mut by_queue = BTreeMap::<&Queue, Vec<Letter>>::new();
    for letter in letters {
        if !letter.is_in_any(queues) {
            return Err(not_sent_to(agent, &letter));
        }
        for queue in queues {
            if letter.envelope().queues.contains(queue) {
                by_queue.entry(queue).or_default().push(letter.clone());
            }
        }
    }

    let mut first_error = None;
    for (queue, letters) in by_queue {
        for (letter, refusal) in settle_in(core, agent, queue, letters, outcome.clone()).await? {
            // A copy in its own inbox was the agent's to settle, whoever has the group's.
            if first_error.is_none() && !letter.envelope().queues.contains(inbox) {
                first_error = Some(refusal_error(agent, letter.id(), &refusal));
            }
        }
    }
    match first_error {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// Settles letters in one queue, and gives those that the agent may not settle.
async fn settle_in(
    core: &Core,
    agent: &Arc<str>,
    queue: &Queue,
    letters: Vec<Letter>,
    outcome: Outcome,
) -> Result<Vec<(Letter, Refusal)>> {
    let mut taken = Vec::new();
    if matches!(outcome, Outcome::Ack) {
        taken.extend(
            letters.iter().filter(|letter| takers::is_shared_task(queue, letter)).map(Letter::seq),
        );
    }
    let taker = agent.clone();

    let agent = agent.clone();
    let rules = core.rules();
    let is_shared = queue.group().is_some();
    let offer = Offer::These(letters.clone());

    let (refused, dead) = core
        .store
        .update(queue, offer, move |state, offered| {
            // An agent may settle its own mail without having received it.
            if !is_shared {
                state.admit_all(offered, now());
            }

            let mut refused = Vec::new();
            for letter in &letters {
                if is_shared && let Some(refusal) = state.refusal(letter.seq(), &agent, offered) {
                    refused.push((letter.clone(), refusal));
                    continue;
                }
                match &outcome {
                    Outcome::Ack => state.ack(letter.seq()),
                    Outcome::Fail { cause } => state.fail(letter.seq(), None, cause, now(), rules),
                }
            }
            (refused, state.dead_entries())
        })
        .await?;

    taken.retain(|&seq| refused.iter().all(|(letter, _)| letter.seq() != seq));
    for seq in taken {
        takers::record(core, seq, &taker).await?;
    }
    dead_letters::move_from_queue(core, queue, dead).await?;
    Ok(refused)
}

fn not_sent_to(agent: &str, letter: &Letter) -> Error {
    let reason = format!("`{}` was not sent to {}", letter.id(), quoted(agent));
    Error::new(ErrorKind::Forbidden, reason)
}

fn refusal_error(agent: &str, id: MessageId, refusal: &Refusal) -> Error {
    match refusal {
        Refusal::HeldBy(other) => {
            Error::new(ErrorKind::Conflict, format!("`{id}` is held by {}", quoted(other)))
                .with_hint("a group's message passes on when its lease ends")
        }
        Refusal::NotReceived => {
            Error::new(ErrorKind::Conflict, format!("{} has not received `{id}`", quoted(agent)))
                .with_hint("a group's message is received first")
        }
    }
}
