//! A message in a reader's hands.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tersely_message::Message;

use crate::bus::Receipt;
use crate::error::Result;
use crate::id::MessageId;
use crate::ledger::Ledger;
use crate::letter::{Letter, word};
use crate::mail::Mail;
use crate::name::Queue;
use crate::reader::Reader;
use crate::session::Session;
use crate::settle::short_cause;
use crate::store::Offer;
use crate::util::now;

/// A message that its reader holds until it acknowledges or fails it. Clones share it.
///
/// Dropped before that, it comes again when its lease ends, which counts as a failure, or when its
/// inbox is gone too.
#[derive(Clone)]
pub struct Delivery {
    pub(crate) held: Arc<Held>,
    /// The request that a `RETRY` asks for again.
    pub(crate) original: Option<Letter>,
    /// Its text, if the inbox writes it in another way.
    pub(crate) wording: Option<Arc<str>>,
}

pub(crate) struct Held {
    pub(crate) reader: Arc<Reader>,
    pub(crate) queue: Queue,
    pub(crate) letter: Letter,
    pub(crate) attempt: u32,
    pub(crate) gap: Option<Range<u64>>,
    pub(crate) is_settled: AtomicBool,
}

impl Delivery {
    /// The id to acknowledge it by.
    pub fn id(&self) -> MessageId {
        self.held.letter.id()
    }

    /// The whole message. Within [`serve`](crate::Inbox::serve), that of a `RETRY` is the request that it repeats.
    pub fn letter(&self) -> &Letter {
        self.original.as_ref().unwrap_or(&self.held.letter)
    }

    /// What it says.
    pub fn message(&self) -> &Message {
        self.letter().message()
    }

    /// Its text: as it was sent, or packed or as a frame if the inbox asks for that.
    pub fn text(&self) -> Cow<'_, str> {
        self.wording.as_deref().map_or_else(|| self.letter().text(), Cow::Borrowed)
    }

    /// How often it has been delivered, from 1.
    pub fn attempt(&self) -> u32 {
        self.held.attempt
    }

    /// The group that it was sent to, if it came through one.
    pub fn group(&self) -> Option<&str> {
        self.held.queue.group()
    }

    /// For a part of a stream, the `seq` of the chunks that are missing just before it.
    pub fn gap(&self) -> Option<Range<u64>> {
        self.held.gap.clone()
    }

    /// The session that it belongs to, as that stands now, unless it has ended.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn session(&self) -> Result<Option<Session>> {
        self.held.reader.agent.session(self.letter().sender(), word(self.message(), "sid")).await
    }

    /// Whether one reader has both from one queue.
    pub(crate) fn is_held_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.held.reader, &other.held.reader) && self.held.queue == other.held.queue
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.held.is_settled.load(Ordering::Relaxed)
    }

    /// Answers its sender, as [`Agent::reply`](crate::Agent::reply) does.
    ///
    /// # Errors
    ///
    /// As [`Agent::send`](crate::Agent::send).
    pub async fn reply(&self, mail: impl Into<Mail>) -> Result<Receipt> {
        self.held.reader.agent.reply_to(self.letter(), self.id(), mail.into()).await
    }

    /// Says that it is handled, so that it doesn't come again.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn ack(&self) -> Result<()> {
        let (held, seq) = (&*self.held, self.id().seq);
        held.is_settled.store(true, Ordering::Relaxed);
        held.reader
            .bus()
            .store()
            .update(&held.queue, Offer::Nothing, move |ledger: &mut Ledger, _: &[Letter]| {
                ledger.ack(seq)
            })
            .await
    }

    /// Acknowledges several, with one write for each run of them from one inbox or group.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn ack_all(deliveries: &[Self]) -> Result<()> {
        for run in deliveries.chunk_by(Self::is_held_with).collect::<Vec<_>>() {
            run.iter().for_each(|delivery| delivery.held.is_settled.store(true, Ordering::Relaxed));
            let seqs: Vec<_> = run.iter().map(|delivery| delivery.id().seq).collect();
            let ack = move |ledger: &mut Ledger, _: &[Letter]| {
                seqs.iter().for_each(|&seq| ledger.ack(seq))
            };
            run[0]
                .held
                .reader
                .bus()
                .store()
                .update(&run[0].held.queue, Offer::Nothing, ack)
                .await?;
        }
        Ok(())
    }

    /// Says that it could not be handled. It comes again after a delay, or becomes a dead letter.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn fail(&self, cause: &str) -> Result<()> {
        let Held { reader, queue, is_settled, .. } = &*self.held;
        is_settled.store(true, Ordering::Relaxed);
        reader.has_failed.store(true, Ordering::Relaxed);
        let (seq, id, cause, rules) =
            (self.id().seq, reader.id, short_cause(cause), reader.bus().rules());
        let fail = move |ledger: &mut Ledger, _: &[Letter]| {
            ledger.fail(seq, Some(id), &cause, now(), rules);
            ledger.doomed()
        };
        let doomed = reader.bus().store().update(queue, Offer::Nothing, fail).await?;
        reader.bus().bury(queue, doomed).await
    }
}

/// Its id and sender, and then its text as a quote, so that a peer's words never pass for the user's.
impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let missing = |gap: Range<u64>| match gap.end - gap.start {
            1 => format!("chunk {} is missing", gap.start),
            _ => format!("chunks {} to {} are missing", gap.start, gap.end - 1),
        };
        let remarks = [
            self.group().map(|group| format!("for <{group}>")),
            (self.attempt() > 1).then(|| "again".into()),
            self.gap().map(missing),
        ];
        f.write_str(&self.letter().quoted(remarks, &self.text()))
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery")
            .field("letter", self.letter())
            .field("attempt", &self.attempt())
            .finish_non_exhaustive()
    }
}
