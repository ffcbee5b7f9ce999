//! Dead letters: what expired or kept failing.
//!
//! A ledger marks the message, its dead letter is stored, and only then does the ledger drop it.
//! Whoever next reads the ledger finishes what a killed process began.

use std::time::SystemTime;

use futures_util::future::try_join_all;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bus::Bus;
use crate::documents::{parsed, spelled};
use crate::error::{Error, ErrorKind, Result};
use crate::id::MessageId;
use crate::ledger::{Doomed, Ledger};
use crate::letter::Letter;
use crate::name::Queue;
use crate::store::Offer;
use crate::util::{Time, now, system_time};

const FOLDER: &str = "dead";
/// A dead letter that is discarded leaves a document here, so that it isn't taken for handled.
const DISCARDED: &str = "discarded";
const AT_ONCE: usize = 256;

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

#[derive(Serialize, Deserialize)]
pub(crate) struct Grave {
    pub(crate) seq: u64,
    pub(crate) queue: Queue,
    pub(crate) reason: String,
    at: Time,
}

impl Grave {
    fn key(&self) -> String {
        format!("{FOLDER}/{}/{}", self.seq, self.queue.as_str())
    }
}

/// A message, and the queue that it was discarded from.
#[derive(Serialize, Deserialize)]
pub(crate) struct Discard(pub(crate) u64, pub(crate) Queue);

impl Discard {
    fn key(&self) -> String {
        format!("{DISCARDED}/{}/{}", self.0, self.1.as_str())
    }
}

impl Bus {
    /// The dead letters, oldest first. What has expired in an inbox that nobody reads is among them.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn dead_letters(&self) -> Result<Vec<DeadLetter>> {
        for queue in self.store().queues().await? {
            self.sweep(&queue).await?;
        }
        let mut dead = Vec::new();
        for Grave { seq, queue, reason, at } in self.graves(None).await? {
            let (recipient, died_at) = (queue.as_str().into(), system_time(at));
            dead.extend(self.store().get(seq).await?.map(|letter| DeadLetter {
                letter,
                recipient,
                reason,
                died_at,
            }));
        }
        Ok(dead)
    }

    /// Delivers a dead letter again, with no expiry, to each recipient that it died for.
    ///
    /// # Errors
    ///
    /// It is no dead letter, or such a recipient is no longer on the bus.
    pub async fn replay(&self, id: MessageId) -> Result<()> {
        let ((letter, graves), directory) =
            (self.dead_letter(id).await?, self.fresh_directory().await?);
        for Grave { queue, .. } in &graves {
            queue
                .group()
                .map_or_else(|| directory.inbox(queue.as_str()), |group| directory.group(group))?;
        }
        for grave in graves {
            let (letter, queue, rules) = (letter.clone(), grave.queue.clone(), self.rules());
            let revive = move |ledger: &mut Ledger, _: &[Letter]| {
                let has_room = ledger.seqs().len() < rules.capacity;
                has_room.then(|| ledger.revive(&letter)).ok_or_else(|| queue.full(rules.capacity))
            };
            self.store().update(&grave.queue, Offer::Nothing, revive).await??;
            self.store().delete(&grave.key()).await?;
        }
        Ok(())
    }

    /// Takes a message off the dead letters. It stays in the log until it is pruned.
    ///
    /// # Errors
    ///
    /// It is no dead letter.
    pub async fn discard(&self, id: MessageId) -> Result<()> {
        for grave in self.dead_letter(id).await?.1 {
            let discard = Discard(grave.seq, grave.queue.clone());
            self.store().write(&discard.key(), spelled(&discard)?, 0).await?;
            self.store().delete(&grave.key()).await?;
        }
        Ok(())
    }

    /// The discards of one message, or all.
    pub(crate) async fn discards(&self, seq: Option<u64>) -> Result<Vec<Discard>> {
        self.list_for(DISCARDED, seq).await
    }

    pub(crate) async fn forget_pruned_discards(&self) -> Result<()> {
        for discard in self.discards(None).await? {
            if self.store().get(discard.0).await?.is_none() {
                self.store().delete(&discard.key()).await?;
            }
        }
        Ok(())
    }

    async fn list_for<T: DeserializeOwned>(
        &self,
        folder: &str,
        seq: Option<u64>,
    ) -> Result<Vec<T>> {
        let folder = seq.map_or(folder.into(), |seq| format!("{folder}/{seq}"));
        let documents = self.store().list(&folder).await?;
        documents.iter().map(|document| parsed("dead letter", &document.text)).collect()
    }

    async fn dead_letter(&self, id: MessageId) -> Result<(Letter, Vec<Grave>)> {
        let letter = self.letter(id).await?;
        let mut graves = self.graves(Some(id.seq)).await?;
        if graves.is_empty() {
            for queue in &letter.envelope().queues {
                self.sweep(queue).await?;
            }
            graves = self.graves(Some(id.seq)).await?;
        }
        match graves.is_empty() {
            true => Err(Error::new(ErrorKind::Unknown, format!("`{id}` is not a dead letter"))),
            false => Ok((letter, graves)),
        }
    }

    /// Those of one message, or all.
    pub(crate) async fn graves(&self, seq: Option<u64>) -> Result<Vec<Grave>> {
        let mut graves: Vec<Grave> = self.list_for(FOLDER, seq).await?;
        graves.sort_by(|one, other| (one.seq, &one.queue).cmp(&(other.seq, &other.queue)));
        Ok(graves)
    }

    pub(crate) async fn bury(&self, queue: &Queue, doomed: Vec<Doomed>) -> Result<()> {
        for some in doomed.chunks(AT_ONCE) {
            let mut writes = Vec::new();
            for Doomed { seq, reason } in some {
                let grave =
                    Grave { seq: *seq, queue: queue.clone(), reason: reason.clone(), at: now() };
                writes.push(
                    async move { self.store().write(&grave.key(), spelled(&grave)?, 0).await },
                );
            }
            try_join_all(writes).await?;
            let seqs: Vec<_> = some.iter().map(|doomed| doomed.seq).collect();
            let bury = move |ledger: &mut Ledger, _: &[Letter]| {
                seqs.iter().for_each(|&seq| ledger.bury(seq))
            };
            self.store().update(queue, Offer::Nothing, bury).await?;
        }
        Ok(())
    }

    /// Buries what has expired or failed its last time, without waiting for a reader to meet it.
    pub(crate) async fn sweep(&self, queue: &Queue) -> Result<()> {
        let (waiting, rules) = (self.store().waiting(queue).await?, self.rules());
        let has_expired = |expires: Option<Time>| expires.is_some_and(|expires| expires <= now());
        let mut expired: Vec<_> = waiting
            .iter()
            .filter(|waiting| has_expired(waiting.expires))
            .map(|waiting| waiting.seq)
            .collect();
        expired.sort_unstable();
        for some in expired.chunks(AT_ONCE).chain([&[][..]]).collect::<Vec<_>>() {
            let letters =
                try_join_all(some.iter().map(|&seq| self.store().get(seq)).collect::<Vec<_>>())
                    .await?;
            let step = move |ledger: &mut Ledger, waiting: &[Letter]| {
                ledger.admit_all(waiting, now());
                ledger.lapse(now(), rules);
                ledger.doomed()
            };
            match self
                .store()
                .update(queue, Offer::These(letters.into_iter().flatten().collect()), step)
                .await
            {
                // These are too far back for NATS to reach, and are buried when a reader gets there.
                Err(error) if error.kind() == ErrorKind::Full => break,
                doomed => self.bury(queue, doomed?).await?,
            }
        }
        Ok(())
    }

    /// Makes dead letters of all in a queue, and says how many.
    pub(crate) async fn doom_all(&self, queue: &Queue, reason: &'static str) -> Result<usize> {
        let mut count = 0;
        loop {
            let step = move |ledger: &mut Ledger, waiting: &[Letter]| {
                ledger.admit_all(waiting, now());
                ledger.doom_all(reason);
                ledger.doomed()
            };
            let doomed = self.store().update(queue, Offer::First(AT_ONCE), step).await?;
            if doomed.is_empty() {
                return Ok(count);
            }
            count += doomed.len();
            self.bury(queue, doomed).await?;
        }
    }
}
