//! Takes an agent's next messages from its queues, and waits for some.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::delivery::{Delivery, Held};
use super::reader::Reader;
use super::request::without_awaited_replies;
use crate::core::{Core, may_be_reply};
use crate::dead_letters;
use crate::delivery_state::{Claim, Claimed, DUE_NOW, Handed, Rank};
use crate::sending::topics::as_delivered;
use crate::store::{Listener, Offer, Signal};
use crate::time::{Time, deadline, millis, now};
use crate::types::error::Result;
use crate::types::id::MessageId;
use crate::types::name::Queue;

const MAX_PEEKED: usize = 1000;

/// No signal comes when a lease ends, so a waiting peek looks again this often.
const PEEK_INTERVAL: Duration = Duration::from_secs(5);

/// What one look at all of an agent's queues gave.
#[derive(Default)]
struct Round {
    deliveries: Vec<(Rank, Delivery)>,
    next_due: Option<Time>,
    is_busy: bool,
}

/// Waits for up to `max` deliveries. Also says whether another reader has the inbox.
pub(super) async fn receive(
    reader: &Arc<Reader>,
    max: usize,
    wait: Duration,
) -> Result<(Vec<Delivery>, bool)> {
    let core = &reader.core;
    let mut wait_end = None;
    // A listener, and the version of the directory that its queues came from.
    let mut listening: Option<(Listener, u64)> = None;
    loop {
        let directory = core.directory().await?;
        let queues = directory.queues(&reader.agent)?;
        let Round { deliveries: ranked, next_due, is_busy } =
            claim_round(reader, queues, max).await?;

        let claimed_any = !ranked.is_empty();
        let mut deliveries: Vec<_> = ranked.into_iter().map(|(_, delivery)| delivery).collect();
        if deliveries.iter().any(|delivery| may_be_reply(delivery.letter())) {
            deliveries = Box::pin(without_awaited_replies(reader, deliveries)).await?;
        }
        if !deliveries.is_empty() {
            return Ok((deliveries, is_busy));
        }

        // More may be ready at once: behind the replies that requests took, or in a new queue.
        if claimed_any
            || next_due == Some(DUE_NOW)
            || core.directory().await?.version != directory.version
        {
            continue;
        }
        let end = *wait_end.get_or_insert_with(|| deadline(wait));
        if tokio::time::Instant::now() >= end {
            return Ok((deliveries, is_busy));
        }

        if let Some((listener, version)) = &listening
            && *version == directory.version
        {
            let wake_at = match next_due {
                Some(due) => {
                    deadline(Duration::from_millis(due.saturating_sub(now()) + 1)).min(end)
                }
                None => end,
            };
            listener.wait_until(wake_at).await;
        } else {
            // Mail may have come since the last look, so a new listener looks again before it
            // waits.
            listening = Some((listen_to(core, queues).await?, directory.version));
        }
    }
}

/// The ids of the first messages that an agent could receive, once one is not among the `known`.
pub(crate) async fn peek(
    core: Arc<Core>,
    agent: Arc<str>,
    known: &[MessageId],
    wait: Duration,
) -> Result<Vec<MessageId>> {
    let reader = Reader::new(core, agent);
    let core = &reader.core;
    let end = deadline(wait);
    loop {
        let directory = core.fresh_directory().await?;
        let queues = directory.queues(&reader.agent)?;
        // Listening begins before the look, so that no mail can come between the two unheard.
        let listener = if wait.is_zero() { None } else { Some(listen_to(core, queues).await?) };

        let first = first_of_all(&reader, queues, MAX_PEEKED).await?;
        let ids: Vec<_> = first.into_iter().map(|(_, seq)| core.store.tag().id(seq)).collect();
        let Some(listener) = listener else { return Ok(ids) };
        if ids.iter().any(|id| !known.contains(id)) || tokio::time::Instant::now() >= end {
            return Ok(ids);
        }
        listener.wait_until(deadline(PEEK_INTERVAL).min(end)).await;
    }
}

async fn listen_to(core: &Core, queues: &[Queue]) -> Result<Listener> {
    let signals = queues.iter().cloned().map(Signal::Queue).collect();
    core.store.listen(signals).await
}

/// Claims the first `max` messages of all the queues together.
async fn claim_round(reader: &Arc<Reader>, queues: &[Queue], max: usize) -> Result<Round> {
    let mut round = Round::default();
    if let [inbox] = queues {
        claim_from(reader, inbox, max, &mut round).await?;
        return Ok(round);
    }

    let mut shares = vec![0; queues.len()];
    for (index, _) in Box::pin(first_of_all(reader, queues, max)).await? {
        shares[index] += 1;
    }

    // With nothing to share out, each queue is asked all the same, to learn when to look again.
    let is_idle = shares.iter().all(|&share| share == 0);
    for (queue, share) in queues.iter().zip(shares) {
        let wanted = if is_idle { max - round.deliveries.len() } else { share };
        if wanted > 0 {
            Box::pin(claim_from(reader, queue, wanted, &mut round)).await?;
        }
    }

    // What was seen is gone, taken by another reader or expired, and more may wait behind it.
    if !is_idle && round.deliveries.is_empty() {
        round.next_due = Some(DUE_NOW);
    }
    round.deliveries.sort_by_key(|(rank, _)| *rank);
    Ok(round)
}

fn new_claim(reader: &Reader, queue: &Queue, max: usize) -> Claim {
    Claim {
        agent: reader.agent.clone(),
        reader: reader.id,
        is_shared: queue.group().is_some(),
        max,
        lease: millis(reader.core.options.lease),
        rules: reader.core.rules(),
    }
}

/// The first `max` messages of all queues, each as the index of its queue and its `seq`.
async fn first_of_all(reader: &Reader, queues: &[Queue], max: usize) -> Result<Vec<(usize, u64)>> {
    let store = &reader.core.store;
    let mut all = Vec::new();
    for (index, queue) in queues.iter().enumerate() {
        let claim = new_claim(reader, queue, max);
        let found = store
            .update(queue, Offer::First(max), move |state, offered| {
                state.peek(offered, &claim, now())
            })
            .await?;
        all.extend(found.into_iter().map(|(rank, seq)| (rank, index, seq)));
    }

    all.sort_unstable();
    Ok(all.into_iter().take(max).map(|(_, index, seq)| (index, seq)).collect())
}

async fn claim_from(
    reader: &Arc<Reader>,
    queue: &Queue,
    max: usize,
    round: &mut Round,
) -> Result<()> {
    let store = &reader.core.store;
    let claim = new_claim(reader, queue, max);
    reader.track_queue(queue);
    let Claimed { handed, dead, next_due, is_busy } = store
        .update(queue, Offer::First(max), move |state, offered| state.claim(offered, &claim, now()))
        .await?;
    round.next_due = round.next_due.into_iter().chain(next_due).min();
    round.is_busy |= is_busy;

    round.deliveries.reserve(handed.len());
    for Handed { seq, rank, mut letter, attempt, gap } in handed {
        if letter.is_none() {
            letter = store.get(seq).await?;
        }
        let Some(letter) = letter else {
            // Only a change to the store by other means removes a message that is open.
            tracing::warn!(
                seq,
                "an unacknowledged message is missing from the log, and is skipped"
            );
            store.with_state(queue, move |state| state.ack(seq)).await?;
            round.next_due = Some(DUE_NOW);
            continue;
        };

        let held = Arc::new(Held {
            reader: reader.clone(),
            queue: queue.clone(),
            letter: as_delivered(letter, &reader.agent),
            attempt,
            gap,
            is_settled: AtomicBool::new(false),
        });
        reader.track_delivery(&held);
        round.deliveries.push((rank, Delivery { held, original: None, rendered: None }));
    }

    if !dead.is_empty() {
        Box::pin(dead_letters::move_from_queue(&reader.core, queue, dead)).await?;
    }
    Ok(())
}
