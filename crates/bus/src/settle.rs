//! Acknowledges and fails messages by their ids, which any process of an agent may do.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;

use crate::agent::Agent;
use crate::error::{Error, ErrorKind, Result, shown};
use crate::id::MessageId;
use crate::ledger::{Ledger, Objection};
use crate::letter::Letter;
use crate::name::Queue;
use crate::store::Offer;
use crate::util::now;

/// A cause is kept in a ledger, which must stay small.
pub(crate) fn short_cause(cause: &str) -> String {
    cause[..cause.floor_char_boundary(200)].replace(char::is_control, " ")
}

impl Agent {
    /// Acknowledges messages, so that they don't come again. Doing so twice is no error.
    ///
    /// # Errors
    ///
    /// One is unknown or not for this agent, and then none is acknowledged. Or a group's message
    /// was not received, or has passed to another member.
    pub async fn ack(&self, ids: &[MessageId]) -> Result<()> {
        self.settle(self.letters(ids).await?, None).await
    }

    /// Says that messages could not be handled. Each comes again after a delay, or becomes a dead letter.
    ///
    /// # Errors
    ///
    /// As [`ack`](Self::ack).
    pub async fn fail(&self, ids: &[MessageId], cause: &str) -> Result<()> {
        self.settle(self.letters(ids).await?, Some(short_cause(cause))).await
    }

    /// Each is loaded once, and none after one that isn't the agent's: ids are cheap to send, and messages may be large.
    async fn letters(&self, ids: &[MessageId]) -> Result<Vec<Letter>> {
        let (ids, directory) =
            (Vec::from_iter(BTreeSet::from_iter(ids)), self.bus.directory().await?);
        let (own, mut letters) = (directory.agent(&self.name)?.1, Vec::new());
        for some in ids.chunks(16) {
            let loaded =
                try_join_all(some.iter().map(|&&id| self.bus.letter(id)).collect::<Vec<_>>())
                    .await?;
            let is_others = |letter: &&Letter| {
                !own.iter().any(|queue| letter.envelope().queues.contains(queue))
            };
            loaded.iter().find(is_others).map_or(Ok(()), |letter| Err(self.not_its_own(letter)))?;
            letters.extend(loaded);
        }
        Ok(letters)
    }

    fn not_its_own(&self, letter: &Letter) -> Error {
        Error::new(
            ErrorKind::Forbidden,
            format!("`{}` was not sent to {}", letter.id(), shown(&self.name)),
        )
    }

    pub(crate) async fn settle(&self, letters: Vec<Letter>, failure: Option<String>) -> Result<()> {
        let directory = self.bus.directory().await?;
        let (own, mut by_queue) =
            (directory.agent(&self.name)?.1, BTreeMap::<&Queue, Vec<Letter>>::new());
        for letter in letters {
            let mut queues =
                own.iter().filter(|queue| letter.envelope().queues.contains(queue)).peekable();
            if queues.peek().is_none() {
                return Err(self.not_its_own(&letter));
            }
            queues.for_each(|queue| by_queue.entry(queue).or_default().push(letter.clone()));
        }
        let mut first_objection = None;
        for (queue, letters) in by_queue {
            let objections = self.settle_in(queue, letters, failure.clone()).await?;
            // A copy in its own inbox was the agent's to settle, whoever has the group's.
            let mut objections = objections
                .into_iter()
                .filter(|(letter, _)| !letter.envelope().queues.contains(&own[0]));
            first_objection = first_objection.or(objections.next());
        }
        first_objection
            .map_or(Ok(()), |(letter, objection)| Err(self.refusal(letter.id(), &objection)))
    }

    async fn settle_in(
        &self,
        queue: &Queue,
        letters: Vec<Letter>,
        failure: Option<String>,
    ) -> Result<Vec<(Letter, Objection)>> {
        let (agent, rules, is_shared) =
            (self.name.clone(), self.bus.rules(), queue.group().is_some());
        let offer = Offer::These(letters.clone());
        let step = move |ledger: &mut Ledger, waiting: &[Letter]| {
            if !is_shared {
                ledger.admit_all(waiting, now());
            }
            let mut objections = Vec::new();
            for letter in &letters {
                match (
                    is_shared.then(|| ledger.objection(letter.seq(), &agent, waiting)).flatten(),
                    &failure,
                ) {
                    (Some(objection), _) => objections.push((letter.clone(), objection)),
                    (None, Some(cause)) => ledger.fail(letter.seq(), None, cause, now(), rules),
                    (None, None) => ledger.ack(letter.seq()),
                }
            }
            (objections, ledger.doomed())
        };
        let (objections, doomed) = self.bus.store().update(queue, offer, step).await?;
        self.bus.bury(queue, doomed).await?;
        Ok(objections)
    }

    fn refusal(&self, id: MessageId, objection: &Objection) -> Error {
        let (message, hint) = match objection {
            Objection::HeldBy(other) => (
                format!("`{id}` is held by {}", shown(other)),
                "a group's message passes on when its lease ends",
            ),
            Objection::NotReceived => (
                format!("{} has not received `{id}`", shown(&self.name)),
                "a group's message is received first",
            ),
        };
        Error::new(ErrorKind::Conflict, message).with_hint(hint)
    }
}
