//! A queue: a subject of the log for each priority, and a cursor that says how far each was taken.
//!
//! JetStream's consumers know neither priorities nor an acknowledgment by id from another process.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::log::LogItem;
use super::{CAPACITY, Nats};
use crate::delivery_state::{Batch, DeliveryState};
use crate::store::{Backoff, Offer, Step, Waiting, delivery_state_key, to_json};
use crate::types::error::{Error, ErrorKind, Result, quoted};
use crate::types::letter::{Letter, MAX_PRIORITY};
use crate::types::name::Queue;

/// A pointer comes after its message, and at most this many of other senders come between.
const MAX_POINTER_LAG: usize = 64;

/// How long a count of a queue's room is trusted, as others send too.
const ROOM_TTL: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// By priority, the number of the last message or pointer that the delivery state has taken.
    taken: [u64; MAX_PRIORITY as usize + 1],
    #[serde(rename = "ledger")]
    state: DeliveryState,
}

/// A waiting letter, and its number or its pointer's.
struct QueuedLetter {
    position: u64,
    letter: Letter,
}

/// What this process keeps for a queue.
#[derive(Default)]
pub(super) struct LocalQueue {
    /// Held while changing the cursor, so that its own tasks don't compete.
    update_lock: Arc<tokio::sync::Mutex<()>>,
    /// How many more it may send without counting, and until when.
    room: Option<(usize, Instant)>,
}

impl Nats {
    /// A queue's cursor, and the version of its document.
    async fn cursor(&self, queue: &Queue) -> Result<(Cursor, u64)> {
        let Some(document) = self.read(&delivery_state_key(queue)).await? else {
            return Ok((Cursor::default(), 0));
        };
        Ok((self.state.connection.parse(document.text.as_bytes())?, document.version))
    }

    /// The priorities that have mail, highest first, each with the number of its last.
    async fn lanes(&self, queue: &Queue, cursor: &Cursor) -> Result<Vec<(usize, u64)>> {
        let highest_first = (0..cursor.taken.len()).rev();
        let ends =
            try_join_all(highest_first.map(|priority| self.lane_end(queue, priority))).await?;
        Ok(ends.into_iter().filter(|&(priority, end)| end > cursor.taken[priority]).collect())
    }

    async fn lane_end(&self, queue: &Queue, priority: usize) -> Result<(usize, u64)> {
        let last = self.mail.last_on(&self.subjects.lane(queue, priority)).await?;
        Ok((priority, last.map_or(0, |last| last.sequence)))
    }

    /// The next letter of a lane, skipping pointers to pruned messages and what others published.
    async fn next(
        &self,
        queue: &Queue,
        priority: usize,
        mut after: u64,
    ) -> Result<Option<QueuedLetter>> {
        while let Some(message) =
            self.mail.next_on(&self.subjects.lane(queue, priority), after).await?
        {
            after = message.sequence;
            let letter = match self.stored(&message) {
                Some(LogItem::Letter(letter)) => Some(letter),
                Some(LogItem::Pointer(seq)) => self.get(seq).await?,
                None => None,
            };
            if let Some(letter) = letter
                && usize::from(letter.envelope().priority) == priority
            {
                return Ok(Some(QueuedLetter { position: after, letter }));
            }
        }
        Ok(None)
    }

    /// Shows the waiting letters in the order of delivery, for as long as `visit` wants more.
    async fn walk(
        &self,
        queue: &Queue,
        cursor: &Cursor,
        mut visit: impl FnMut(QueuedLetter) -> bool,
    ) -> Result<()> {
        for (priority, end) in self.lanes(queue, cursor).await? {
            let mut after = cursor.taken[priority];
            while after < end {
                let Some(found) = self.next(queue, priority, after).await? else { break };
                after = found.position;
                if !visit(found) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    async fn offered(
        &self,
        queue: &Queue,
        cursor: &Cursor,
        offer: &Offer,
    ) -> Result<Vec<QueuedLetter>> {
        let mut offered = Vec::new();
        match offer {
            Offer::Nothing | Offer::First(0) => {}
            Offer::First(max) => {
                let mut batch = Batch::default();
                self.walk(queue, cursor, |found| {
                    let has_room = batch.add(found.letter.kib());
                    offered.push(found);
                    has_room && offered.len() < *max
                })
                .await?;
            }
            Offer::These(letters) => {
                for letter in letters {
                    self.reach(queue, cursor, letter, &mut offered).await?;
                }
            }
            Offer::Among(letters) => {
                for letter in letters {
                    if self.is_waiting(queue, cursor, letter).await? {
                        offered
                            .push(QueuedLetter { position: letter.seq(), letter: letter.clone() });
                    }
                }
            }
        }
        Ok(offered)
    }

    /// Adds a letter to those offered, with all before it, if it is waiting.
    async fn reach(
        &self,
        queue: &Queue,
        cursor: &Cursor,
        letter: &Letter,
        offered: &mut Vec<QueuedLetter>,
    ) -> Result<()> {
        if cursor.state.has(letter.seq())
            || offered.iter().any(|found| found.letter.seq() == letter.seq())
        {
            return Ok(());
        }

        let priority = letter.envelope().priority;
        let last_in_lane =
            offered.iter().rfind(|found| found.letter.envelope().priority == priority);
        let mut after = match last_in_lane {
            Some(found) => found.position,
            None => cursor.taken[usize::from(priority)],
        };

        // A message for several queues is in this lane as a pointer, somewhat past its own number.
        let mut lag_left = if letter.envelope().queues.len() > 1 { MAX_POINTER_LAG } else { 0 };
        let mut passed = Vec::new();
        while after < letter.seq() || lag_left > 0 {
            let Some(found) = self.next(queue, priority.into(), after).await? else { break };
            after = found.position;
            if after > letter.seq() {
                lag_left = lag_left.saturating_sub(1);
            }

            let is_reached = found.letter.seq() == letter.seq();
            passed.push(found);
            if is_reached {
                offered.append(&mut passed);
                break;
            }

            let open = cursor.state.seqs().len() + offered.len() + passed.len();
            if after < letter.seq() && open >= CAPACITY {
                let reason = format!(
                    "{CAPACITY} messages are open before {} in the inbox of {}",
                    letter.id(),
                    quoted(queue.as_str())
                );
                return Err(
                    Error::new(ErrorKind::Full, reason).with_hint("acknowledge those first")
                );
            }
        }
        Ok(())
    }

    async fn is_waiting(&self, queue: &Queue, cursor: &Cursor, letter: &Letter) -> Result<bool> {
        if cursor.taken[usize::from(letter.envelope().priority)] < letter.seq() {
            return Ok(true);
        }

        // The cursor is past the letter's own number, but its pointer may still wait.
        let mut reached = Vec::new();
        self.reach(queue, cursor, letter, &mut reached).await?;
        Ok(!reached.is_empty())
    }

    pub(in crate::store) async fn update<T>(
        &self,
        queue: &Queue,
        offer: Offer,
        mut step: impl Step<T>,
    ) -> Result<T> {
        // A process that only reads must also learn of a new directory.
        self.directory_version().await?;

        let update_lock = self.local.lock().entry(queue.clone()).or_default().update_lock.clone();
        let _guard = update_lock.lock().await;
        let mut backoff = Backoff::new();
        loop {
            let (mut cursor, version) = self.cursor(queue).await?;
            let offered = self.offered(queue, &cursor, &offer).await?;
            let letters: Vec<_> = offered.iter().map(|found| found.letter.clone()).collect();
            let result = step(&mut cursor.state, &letters);

            let changes = cursor.state.take_changes();
            if !changes.is_dirty {
                return Ok(result);
            }
            for found in &offered[..changes.taken] {
                cursor.taken[usize::from(found.letter.envelope().priority)] = found.position;
            }

            if self.write(&delivery_state_key(queue), to_json(&cursor)?, version).await?.is_some() {
                return Ok(result);
            }
            backoff.wait().await?;
        }
    }

    pub(in crate::store) async fn queues(&self) -> Result<Vec<Queue>> {
        let query = json!({ "subjects_filter": self.subjects.all_mail() });
        let info: Option<Value> = self
            .mail
            .connection
            .call(&format!("STREAM.INFO.{}", self.mail.name), &query, None)
            .await?;
        let subjects =
            info.iter().filter_map(|info| info["state"]["subjects"].as_object()).flatten();
        let queues = subjects.filter_map(|(subject, _)| self.subjects.queue_of(subject));
        Ok(queues.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }

    pub(in crate::store) async fn waiting(&self, queue: &Queue) -> Result<Vec<Waiting>> {
        let (cursor, _) = self.cursor(queue).await?;
        let mut waiting = Vec::new();
        self.walk(queue, &cursor, |found| {
            waiting.push(Waiting::of(&found.letter));
            true
        })
        .await?;
        Ok(waiting)
    }

    pub(in crate::store) async fn size(&self, queue: &Queue) -> Result<usize> {
        self.size_or_bound(queue, 0).await
    }

    /// The size of a queue, or an upper bound on it if that bound is under `exact_from`.
    async fn size_or_bound(&self, queue: &Queue, exact_from: usize) -> Result<usize> {
        let (cursor, _) = self.cursor(queue).await?;
        let lanes = self.lanes(queue, &cursor).await?;
        let open = cursor.state.seqs().len();

        // The range of a lane's numbers includes other queues' mail, but takes no call to count.
        let ranges: u64 = lanes.iter().map(|&(priority, end)| end - cursor.taken[priority]).sum();
        let bound = open + ranges as usize;
        if bound < exact_from {
            return Ok(bound);
        }

        let mut size = open;
        for (priority, _) in lanes {
            let subject = self.subjects.lane(queue, priority);
            size += self.mail.count_on(&subject, cursor.taken[priority]).await?;
        }
        Ok(size)
    }

    /// Refuses mail for a full queue. Counting takes several calls, so it is done again only when
    /// half the room is used.
    pub(super) async fn take_room(&self, queue: &Queue, limit: usize) -> Result<()> {
        if let Some((left @ 1.., until)) =
            &mut self.local.lock().entry(queue.clone()).or_default().room
            && Instant::now() < *until
        {
            *left -= 1;
            return Ok(());
        }

        let size = Box::pin(self.size_or_bound(queue, limit / 2)).await?;
        let room = limit.saturating_sub(size);
        self.local.lock().entry(queue.clone()).or_default().room =
            Some((room / 2, Instant::now() + ROOM_TTL));
        if room == 0 { Err(queue.full(limit)) } else { Ok(()) }
    }
}
