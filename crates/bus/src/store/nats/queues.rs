//! A queue: a subject of the log for each priority, and a cursor that says how far each was taken.
//!
//! JetStream's consumers know neither priorities nor an acknowledgment by id from another process.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::log::Stored;
use super::{CAPACITY, Nats};
use crate::error::{Error, ErrorKind, Result, shown};
use crate::ledger::{Batch, Ledger};
use crate::letter::{Letter, TOP_PRIORITY};
use crate::name::Queue;
use crate::store::{Offer, Step, Waiting};

/// How long a count of a queue's room is trusted, as others send too.
const ROOM_LIFE: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// By priority, the number of the last message or pointer that the ledger has taken.
    taken: [u64; TOP_PRIORITY as usize + 1],
    ledger: Ledger,
}

/// A waiting letter, and its number or its pointer's.
struct Found {
    position: u64,
    letter: Letter,
}

/// What this process keeps for a queue.
#[derive(Default)]
pub(super) struct Local {
    /// Held while changing the cursor, so that its own tasks don't compete.
    turn: Arc<tokio::sync::Mutex<()>>,
    /// How many more it may send without counting, and until when.
    room: Option<(usize, Instant)>,
}

pub(super) fn cursor_key(queue: &Queue) -> String {
    format!("ledger/{}", queue.as_str())
}

impl Nats {
    async fn cursor(&self, queue: &Queue) -> Result<(Cursor, u64)> {
        let Some(document) = self.read(&cursor_key(queue)).await? else {
            return Ok(Default::default());
        };
        let cursor = serde_json::from_str(&document.text)
            .map_err(|error| self.state.link.unreadable(&error))?;
        Ok((cursor, document.version))
    }

    /// The priorities that have mail, highest first, each with the number of its last.
    async fn lanes(&self, queue: &Queue, cursor: &Cursor) -> Result<Vec<(usize, u64)>> {
        let end = |priority: usize| async move {
            let last = self.mail.last_on(&self.subjects.lane(queue, priority)).await?;
            Ok::<_, Error>((priority, last.map_or(0, |last| last.sequence)))
        };
        let ends = try_join_all((0..cursor.taken.len()).rev().map(end)).await?;
        Ok(ends.into_iter().filter(|&(priority, end)| end > cursor.taken[priority]).collect())
    }

    async fn next(&self, queue: &Queue, priority: usize, mut after: u64) -> Result<Option<Found>> {
        while let Some(message) =
            self.mail.next_on(&self.subjects.lane(queue, priority), after).await?
        {
            after = message.sequence;
            let letter = match self.stored(&message) {
                Some(Stored::Letter(letter)) => Some(letter),
                Some(Stored::Pointer(seq)) => self.get(seq).await?,
                None => None,
            };
            if let Some(letter) =
                letter.filter(|letter| usize::from(letter.envelope().priority) == priority)
            {
                return Ok(Some(Found { position: after, letter }));
            }
        }
        Ok(None)
    }

    /// Shows the waiting letters in the order of delivery, for as long as `visit` wants more.
    async fn walk(
        &self,
        queue: &Queue,
        cursor: &Cursor,
        mut visit: impl FnMut(Found) -> bool,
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

    async fn offered(&self, queue: &Queue, cursor: &Cursor, offer: &Offer) -> Result<Vec<Found>> {
        let mut offered = Vec::new();
        match offer {
            Offer::Nothing | Offer::First(0) => {}
            Offer::First(most) => {
                let mut batch = Batch::default();
                let visit = |found: Found| {
                    let has_room = batch.add(found.letter.kib());
                    offered.push(found);
                    has_room && offered.len() < *most
                };
                self.walk(queue, cursor, visit).await?;
            }
            Offer::These(letters) => {
                for letter in letters {
                    self.reach(queue, cursor, letter, &mut offered).await?;
                }
            }
            Offer::Among(letters) => {
                for letter in letters {
                    // Past its number, only its pointer can still wait.
                    let mut reached = Vec::new();
                    let is_ahead =
                        cursor.taken[usize::from(letter.envelope().priority)] < letter.seq();
                    if !is_ahead {
                        self.reach(queue, cursor, letter, &mut reached).await?;
                    }
                    if is_ahead || !reached.is_empty() {
                        offered.push(Found { position: letter.seq(), letter: letter.clone() });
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
        offered: &mut Vec<Found>,
    ) -> Result<()> {
        // A pointer comes after its message, and at most a few of other senders come between.
        const OVERTAKERS: usize = 64;
        let priority = letter.envelope().priority;
        let in_lane = offered.iter().rfind(|found| found.letter.envelope().priority == priority);
        let mut after = in_lane.map_or(cursor.taken[usize::from(priority)], |found| found.position);
        let is_known = cursor.ledger.has(letter.seq())
            || offered.iter().any(|found| found.letter.seq() == letter.seq());
        let mut spare = if letter.envelope().queues.len() > 1 { OVERTAKERS } else { 0 };
        let mut passed = Vec::new();
        while !is_known && (after < letter.seq() || spare > 0) {
            let Some(found) = self.next(queue, priority.into(), after).await? else { break };
            let is_reached = found.letter.seq() == letter.seq();
            (after, spare) =
                (found.position, spare.saturating_sub(usize::from(found.position > letter.seq())));
            passed.push(found);
            if is_reached {
                offered.append(&mut passed);
                break;
            }
            if after < letter.seq()
                && cursor.ledger.seqs().len() + offered.len() + passed.len() >= CAPACITY
            {
                let message = format!(
                    "{CAPACITY} messages are open before {} in the inbox of {}",
                    letter.id(),
                    shown(queue.as_str())
                );
                return Err(
                    Error::new(ErrorKind::Full, message).with_hint("acknowledge those first")
                );
            }
        }
        Ok(())
    }

    pub(in crate::store) async fn update<T>(
        &self,
        queue: &Queue,
        offer: Offer,
        mut step: impl Step<T>,
    ) -> Result<T> {
        self.directory_version().await?;
        let turn = self.local.lock().entry(queue.clone()).or_default().turn.clone();
        let (_turn, mut rivalry) = (turn.lock().await, crate::documents::Rivalry::new());
        loop {
            let (mut cursor, version) = self.cursor(queue).await?;
            let offered = self.offered(queue, &cursor, &offer).await?;
            let letters: Vec<_> = offered.iter().map(|found| found.letter.clone()).collect();
            let result = step(&mut cursor.ledger, &letters);
            let changes = cursor.ledger.take_changes();
            if !changes.is_dirty {
                return Ok(result);
            }
            for found in &offered[..changes.taken] {
                cursor.taken[usize::from(found.letter.envelope().priority)] = found.position;
            }
            let text =
                serde_json::to_string(&cursor).map_err(|error| Error::store(error.to_string()))?;
            if self.write(&cursor_key(queue), text.into(), version).await?.is_some() {
                return Ok(result);
            }
            rivalry.give_way().await?;
        }
    }

    pub(in crate::store) async fn queues(&self) -> Result<Vec<Queue>> {
        let query = json!({ "subjects_filter": self.subjects.all_mail() });
        let info: Option<Value> =
            self.mail.link.call(&format!("STREAM.INFO.{}", self.mail.name), &query, None).await?;
        let subjects =
            info.iter().filter_map(|info| info["state"]["subjects"].as_object()).flatten();
        let queues = subjects.filter_map(|(subject, _)| self.subjects.queue_of(subject));
        Ok(queues.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }

    pub(in crate::store) async fn waiting(&self, queue: &Queue) -> Result<Vec<Waiting>> {
        let mut waiting = Vec::new();
        let visit = |Found { letter, .. }| {
            waiting.push(Waiting { seq: letter.seq(), expires: letter.envelope().expires });
            true
        };
        self.walk(queue, &self.cursor(queue).await?.0, visit).await?;
        Ok(waiting)
    }

    pub(in crate::store) async fn size(&self, queue: &Queue) -> Result<usize> {
        self.size_beyond(queue, 0).await
    }

    /// The size, or more if that is still under `small`, which is quicker to tell.
    async fn size_beyond(&self, queue: &Queue, small: usize) -> Result<usize> {
        let (cursor, _) = self.cursor(queue).await?;
        let (lanes, mut size) = (self.lanes(queue, &cursor).await?, cursor.ledger.seqs().len());
        let at_most = size
            + lanes
                .iter()
                .map(|&(priority, end)| (end - cursor.taken[priority]) as usize)
                .sum::<usize>();
        if at_most < small {
            return Ok(at_most);
        }
        for (priority, _) in lanes {
            size += self
                .mail
                .count_on(&self.subjects.lane(queue, priority), cursor.taken[priority])
                .await?;
        }
        Ok(size)
    }

    /// Refuses mail for a full queue. Counting takes several calls, so it is done again only when half the room is used.
    pub(super) async fn take_room(&self, queue: &Queue, limit: usize) -> Result<()> {
        if let Some((left @ 1.., until)) =
            &mut self.local.lock().entry(queue.clone()).or_default().room
            && Instant::now() < *until
        {
            *left -= 1;
            return Ok(());
        }
        let room = limit.saturating_sub(Box::pin(self.size_beyond(queue, limit / 2)).await?);
        self.local.lock().entry(queue.clone()).or_default().room =
            Some((room / 2, Instant::now() + ROOM_LIFE));
        if room == 0 { Err(queue.full(limit)) } else { Ok(()) }
    }
}
