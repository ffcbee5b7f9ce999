//! How far a message has come to each of its recipients.

use std::collections::BTreeMap;

use foldhash::HashMap;
use futures_util::future::try_join_all;

use super::delivery::{Delivery, Held};
use crate::core::Core;
use crate::dead_letters;
use crate::dead_letters::Discard;
use crate::delivery_state::DeliveryStatus;
use crate::store::Offer;
use crate::time::now;
use crate::types::error::Result;
use crate::types::letter::Letter;
use crate::types::name::Queue;

/// Statuses by queue and message number.
type Statuses = HashMap<(Queue, u64), DeliveryStatus>;

/// For each letter, its status for each of its recipients.
pub(crate) async fn of_letters(
    core: &Core,
    letters: &[Letter],
) -> Result<Vec<Vec<DeliveryStatus>>> {
    // A queue drops a message only once its dead letter is stored, so in this order none is missed.
    let mut statuses = still_queued(core, letters).await?;
    add_dead_and_discarded(core, letters, &mut statuses).await?;

    let mut all = Vec::new();
    for letter in letters {
        // Only an acknowledged message leaves its queue without a record.
        let by_recipient = letter.envelope().queues.iter().map(|queue| {
            statuses
                .get(&(queue.clone(), letter.seq()))
                .cloned()
                .unwrap_or(DeliveryStatus::Acknowledged)
        });
        all.push(by_recipient.collect());
    }
    Ok(all)
}

/// Why a letter is dead for all of its recipients, if it is.
pub(crate) async fn cause_of_death(core: &Core, letter: &Letter) -> Result<Option<String>> {
    let statuses = of_letters(core, std::slice::from_ref(letter)).await?;

    let mut causes = Vec::new();
    for (queue, status) in letter.envelope().queues.iter().zip(statuses.iter().flatten()) {
        match status {
            DeliveryStatus::Dead(reason) => {
                causes.push(format!("for {}: {reason}", queue.as_str()));
            }
            DeliveryStatus::Discarded => causes.push(format!("for {}: discarded", queue.as_str())),
            _ => return Ok(None),
        }
    }
    if causes.is_empty() {
        return Ok(None);
    }
    Ok(Some(format!("`{}` is a dead letter {}", letter.id(), causes.join("; "))))
}

async fn still_queued(core: &Core, letters: &[Letter]) -> Result<Statuses> {
    let mut by_queue = BTreeMap::<&Queue, Vec<Letter>>::new();
    for letter in letters {
        for queue in &letter.envelope().queues {
            by_queue.entry(queue).or_default().push(letter.clone());
        }
    }

    let reads: Vec<_> =
        by_queue.into_iter().map(|(queue, letters)| still_in(core, queue, letters)).collect();
    Ok(try_join_all(reads).await?.into_iter().flatten().collect())
}

async fn still_in(core: &Core, queue: &Queue, letters: Vec<Letter>) -> Result<Statuses> {
    let offer = Offer::Among(letters.clone());
    let name = queue.clone();
    core.store
        .update(queue, offer, move |state, waiting| {
            let mut statuses = Statuses::default();
            for letter in waiting {
                statuses.insert(
                    (name.clone(), letter.seq()),
                    DeliveryStatus::of_waiting(letter, now()),
                );
            }
            for letter in &letters {
                if let Some(status) = state.status(letter.seq(), now()) {
                    statuses.insert((name.clone(), letter.seq()), status);
                }
            }
            statuses
        })
        .await
}

async fn add_dead_and_discarded(
    core: &Core,
    letters: &[Letter],
    statuses: &mut Statuses,
) -> Result<()> {
    let mut dequeued = Vec::new();
    for letter in letters {
        let queues = &letter.envelope().queues;
        if queues.iter().any(|queue| !statuses.contains_key(&(queue.clone(), letter.seq()))) {
            dequeued.push(letter.seq());
        }
    }

    let records: Vec<_> =
        dequeued.iter().map(|&seq| dead_letters::records(core, Some(seq))).collect();
    for record in try_join_all(records).await?.into_iter().flatten() {
        statuses.entry((record.queue, record.seq)).or_insert(DeliveryStatus::Dead(record.reason));
    }

    let discards: Vec<_> =
        dequeued.iter().map(|&seq| dead_letters::discards(core, Some(seq))).collect();
    for Discard(seq, queue) in try_join_all(discards).await?.into_iter().flatten() {
        statuses.entry((queue, seq)).or_insert(DeliveryStatus::Discarded);
    }
    Ok(())
}

/// Those of some deliveries that their reader still holds: none that was settled by its id.
///
/// # Errors
///
/// The store fails.
pub async fn still_held(deliveries: Vec<Delivery>) -> Result<Vec<Delivery>> {
    let mut kept = Vec::new();
    for run in Delivery::runs(&deliveries) {
        let Held { reader, queue, .. } = &*run[0].held;
        let reader_id = reader.id;
        let held =
            reader.core.store.with_state(queue, move |state| state.held_by(reader_id)).await?;

        for delivery in run {
            if held.binary_search(&delivery.id().seq).is_ok() {
                kept.push(delivery.clone());
            }
        }
    }
    Ok(kept)
}
