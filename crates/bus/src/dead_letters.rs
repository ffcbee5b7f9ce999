//! Dead letters: what expired or kept failing.
//!
//! A queue's delivery state marks a message as dead, its dead letter is stored, and only then is it
//! removed from the queue. If a process is killed in between, the queue's next reader finishes the
//! job.

use std::time::SystemTime;

use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::core::Core;
use crate::delivery_state::DeadEntry;
use crate::store::{Offer, from_json, to_json};
use crate::time::{Time, now, system_time};
use crate::types::error::{Error, ErrorKind, Result};
use crate::types::id::MessageId;
use crate::types::letter::{Letter, has_expired};
use crate::types::name::Queue;

const FOLDER: &str = "dead";
/// A dead letter that is discarded leaves a document here, so that it isn't taken for handled.
const DISCARDED: &str = "discarded";
const MAX_CONCURRENT: usize = 256;

/// A message that one of its recipients will not get, unless it is replayed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeadLetter {
    /// The message.
    pub letter: Letter,
    /// The agent, or as `<name>` the group.
    pub recipient: String,
    /// Why, such as `expired`.
    pub reason: String,
    /// When the bus gave up on it.
    pub died_at: SystemTime,
}

/// A dead letter as it is stored. The message itself stays in the log.
#[derive(Serialize, Deserialize)]
pub(crate) struct DeadRecord {
    pub(crate) seq: u64,
    pub(crate) queue: Queue,
    pub(crate) reason: String,
    at: Time,
}

impl DeadRecord {
    fn key(&self) -> String {
        format!("{FOLDER}/{}/{}", self.seq, self.queue.as_str())
    }
}

/// A message, and the queue that it was discarded from.
#[derive(Serialize, Deserialize)]
pub(crate) struct Discard(pub(crate) u64, pub(crate) Queue);

impl Discard {
    fn key(&self) -> String {
        let Self(seq, queue) = self;
        format!("{DISCARDED}/{seq}/{}", queue.as_str())
    }
}

pub(crate) async fn list(core: &Core) -> Result<Vec<DeadLetter>> {
    for queue in core.store.queues().await? {
        sweep(core, &queue).await?;
    }

    let mut dead = Vec::new();
    for DeadRecord { seq, queue, reason, at } in records(core, None).await? {
        if let Some(letter) = core.store.get(seq).await? {
            let recipient = queue.as_str().into();
            dead.push(DeadLetter { letter, recipient, reason, died_at: system_time(at) });
        }
    }
    Ok(dead)
}

pub(crate) async fn replay(core: &Core, id: MessageId) -> Result<()> {
    let (letter, records) = find(core, id).await?;

    // Nothing is replayed unless every recipient is still on the bus.
    let directory = core.fresh_directory().await?;
    for DeadRecord { queue, .. } in &records {
        match queue.group() {
            Some(group) => directory.group(group)?,
            None => directory.inbox(queue.as_str())?,
        };
    }

    for record in records {
        revive(core, &record.queue, letter.clone()).await?;
        core.store.delete(&record.key()).await?;
    }
    Ok(())
}

async fn revive(core: &Core, queue: &Queue, letter: Letter) -> Result<()> {
    let capacity = core.store.capacity();
    let had_room = core
        .store
        .with_state(queue, move |state| {
            let has_room = state.seqs().len() < capacity;
            if has_room {
                state.revive(&letter);
            }
            has_room
        })
        .await?;

    if had_room { Ok(()) } else { Err(queue.full(capacity)) }
}

pub(crate) async fn discard(core: &Core, id: MessageId) -> Result<()> {
    let (_, records) = find(core, id).await?;
    for record in records {
        let discard = Discard(record.seq, record.queue.clone());
        core.store.write(&discard.key(), to_json(&discard)?, 0).await?;
        core.store.delete(&record.key()).await?;
    }
    Ok(())
}

/// A dead letter, with its record for each queue that it died in.
async fn find(core: &Core, id: MessageId) -> Result<(Letter, Vec<DeadRecord>)> {
    let letter = core.letter(id).await?;
    let mut found = records(core, Some(id.seq)).await?;
    if found.is_empty() {
        // It may have expired in a queue that nobody has read since.
        for queue in &letter.envelope().queues {
            sweep(core, queue).await?;
        }
        found = records(core, Some(id.seq)).await?;
    }

    if found.is_empty() {
        return Err(Error::new(ErrorKind::Unknown, format!("`{id}` is not a dead letter")));
    }
    Ok((letter, found))
}

/// The records of one message, or of all, oldest first.
pub(crate) async fn records(core: &Core, seq: Option<u64>) -> Result<Vec<DeadRecord>> {
    let mut records: Vec<DeadRecord> = read_folder(core, FOLDER, seq).await?;
    records.sort_by(|one, other| (one.seq, &one.queue).cmp(&(other.seq, &other.queue)));
    Ok(records)
}

/// The discards of one message, or of all.
pub(crate) async fn discards(core: &Core, seq: Option<u64>) -> Result<Vec<Discard>> {
    read_folder(core, DISCARDED, seq).await
}

pub(crate) async fn forget_pruned_discards(core: &Core) -> Result<()> {
    for discard in discards(core, None).await? {
        if core.store.get(discard.0).await?.is_none() {
            core.store.delete(&discard.key()).await?;
        }
    }
    Ok(())
}

async fn read_folder<T: DeserializeOwned>(
    core: &Core,
    folder: &str,
    seq: Option<u64>,
) -> Result<Vec<T>> {
    let documents = match seq {
        Some(seq) => core.store.list(&format!("{folder}/{seq}")).await?,
        None => core.store.list(folder).await?,
    };
    documents.iter().map(|document| from_json("dead letter", &document.text)).collect()
}

/// Stores a dead letter for each entry, and then removes the entries from their queue.
pub(crate) async fn move_from_queue(
    core: &Core,
    queue: &Queue,
    dead: Vec<DeadEntry>,
) -> Result<()> {
    for batch in dead.chunks(MAX_CONCURRENT) {
        tracing::debug!(queue = queue.as_str(), count = batch.len(), "storing dead letters");
        let writes: Vec<_> = batch.iter().map(|entry| write_record(core, queue, entry)).collect();
        try_join_all(writes).await?;

        let seqs: Vec<_> = batch.iter().map(|entry| entry.seq).collect();
        core.store.with_state(queue, move |state| state.remove_dead(&seqs)).await?;
    }
    Ok(())
}

async fn write_record(core: &Core, queue: &Queue, entry: &DeadEntry) -> Result<()> {
    let record = DeadRecord {
        seq: entry.seq,
        queue: queue.clone(),
        reason: entry.reason.clone(),
        at: now(),
    };
    // If the record is there already, another process was quicker, and its record stays.
    core.store.write(&record.key(), to_json(&record)?, 0).await?;
    Ok(())
}

/// Makes dead letters of what has expired or failed its last attempt, without waiting for a reader.
pub(crate) async fn sweep(core: &Core, queue: &Queue) -> Result<()> {
    let waiting = core.store.waiting(queue).await?;
    let mut expired: Vec<_> = waiting
        .iter()
        .filter(|waiting| has_expired(waiting.expires, now()))
        .map(|waiting| waiting.seq)
        .collect();
    expired.sort_unstable();

    let mut batches: Vec<_> = expired.chunks(MAX_CONCURRENT).collect();
    // The empty batch checks the open messages even if no waiting one has expired.
    batches.push(&[]);

    let rules = core.rules();
    for seqs in batches {
        let reads: Vec<_> = seqs.iter().map(|&seq| core.store.get(seq)).collect();
        let letters = try_join_all(reads).await?.into_iter().flatten().collect();
        let outcome = core
            .store
            .update(queue, Offer::These(letters), move |state, offered| {
                state.admit_all(offered, now());
                state.expire(now(), rules);
                state.dead_entries()
            })
            .await;

        match outcome {
            Ok(dead) => move_from_queue(core, queue, dead).await?,
            // These are too far back for NATS to reach. They die when a reader gets there.
            Err(error) if error.kind() == ErrorKind::Full => break,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Makes dead letters of all messages in a queue, and says how many.
pub(crate) async fn drain(core: &Core, queue: &Queue, reason: &'static str) -> Result<usize> {
    let mut count = 0;
    loop {
        let dead = core
            .store
            .update(queue, Offer::First(MAX_CONCURRENT), move |state, offered| {
                state.admit_all(offered, now());
                state.mark_all_dead(reason);
                state.dead_entries()
            })
            .await?;
        if dead.is_empty() {
            return Ok(count);
        }

        count += dead.len();
        move_from_queue(core, queue, dead).await?;
    }
}
