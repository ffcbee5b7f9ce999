//! A message in a reader's hands.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tersely_message::Message;

use super::reader::Reader;
use super::takers;
use crate::dead_letters;
use crate::sending::Receipt;
use crate::sending::reply::send_reply;
use crate::time::{millis, now};
use crate::types::error::Result;
use crate::types::id::MessageId;
use crate::types::letter::Letter;
use crate::types::mail::Mail;
use crate::types::name::Queue;
use crate::types::text::one_line;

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
    pub(super) rendered: Option<Arc<str>>,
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

    /// The whole message. Within [`serve`](crate::Inbox::serve), that of a `RETRY` is the request
    /// that it repeats.
    pub fn letter(&self) -> &Letter {
        self.original.as_ref().unwrap_or(&self.held.letter)
    }

    /// What it says.
    pub fn message(&self) -> &Message {
        self.letter().message()
    }

    /// Its text: as it was sent, or packed or as a frame if the inbox asks for that.
    pub fn text(&self) -> Cow<'_, str> {
        match &self.rendered {
            Some(text) => Cow::Borrowed(text),
            None => self.letter().text(),
        }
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

    /// Splits deliveries into runs that one reader has from one queue.
    pub(super) fn runs(deliveries: &[Self]) -> Vec<&[Self]> {
        deliveries
            .chunk_by(|one, next| {
                Arc::ptr_eq(&one.held.reader, &next.held.reader)
                    && one.held.queue == next.held.queue
            })
            .collect()
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.held.is_settled.load(Ordering::Relaxed)
    }

    async fn record_taker(&self) -> Result<()> {
        let Held { reader, queue, letter, .. } = &*self.held;
        if takers::is_shared_task(queue, letter) {
            Box::pin(takers::record(&reader.core, letter.seq(), &reader.agent)).await?;
        }
        Ok(())
    }

    /// Moves the message to a reader of its own, which holds it whatever becomes of its inbox.
    pub(crate) async fn keep(&self, lease: Duration) -> Result<Self> {
        let Held { reader, queue, letter, attempt, gap, is_settled } = &*self.held;
        let keeper = Reader::with_lease(reader.core.clone(), reader.agent.clone(), lease);
        keeper.track_queue(queue);

        let seq = letter.seq();
        let old_id = reader.id;
        let new_id = keeper.id;
        let moving = reader.core.store.with_state(queue, move |state| {
            state.hand_over(seq, old_id, new_id);
            state.renew(&[seq], new_id, now(), millis(lease));
        });
        moving.await?;
        is_settled.store(true, Ordering::Relaxed);

        let held = Arc::new(Held {
            reader: keeper.clone(),
            queue: queue.clone(),
            letter: letter.clone(),
            attempt: *attempt,
            gap: gap.clone(),
            is_settled: AtomicBool::new(false),
        });
        keeper.track_delivery(&held);
        Ok(Self { held, ..self.clone() })
    }

    /// Gives back all that its reader holds, with no failure.
    pub(crate) async fn give_back(&self) -> Result<()> {
        self.held.reader.release(None).await
    }

    /// Answers its sender, as [`Agent::reply`](crate::Agent::reply) does.
    ///
    /// # Errors
    ///
    /// As [`Agent::send`](crate::Agent::send).
    pub async fn reply(&self, mail: impl Into<Mail>) -> Result<Receipt> {
        let reader = &self.held.reader;
        send_reply(&reader.core, &reader.agent, self.letter(), self.id(), mail.into()).await
    }

    /// Says that it is handled, so that it doesn't come again.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn ack(&self) -> Result<()> {
        let Held { reader, queue, is_settled, .. } = &*self.held;
        is_settled.store(true, Ordering::Relaxed);
        self.record_taker().await?;

        let seq = self.id().seq;
        reader.core.store.with_state(queue, move |state| state.ack(seq)).await
    }

    /// Acknowledges several, with one write for each run of them from one inbox or group.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn ack_all(deliveries: &[Self]) -> Result<()> {
        for run in Self::runs(deliveries) {
            let mut seqs = Vec::with_capacity(run.len());
            for delivery in run {
                delivery.held.is_settled.store(true, Ordering::Relaxed);
                delivery.record_taker().await?;
                seqs.push(delivery.id().seq);
            }

            let Held { reader, queue, .. } = &*run[0].held;
            reader
                .core
                .store
                .with_state(queue, move |state| {
                    for &seq in &seqs {
                        state.ack(seq);
                    }
                })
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

        let seq = self.id().seq;
        let reader_id = reader.id;
        let cause = one_line(cause);
        let rules = reader.core.rules();
        let dead = reader
            .core
            .store
            .with_state(queue, move |state| {
                state.fail(seq, Some(reader_id), &cause, now(), rules);
                state.dead_entries()
            })
            .await?;
        dead_letters::move_from_queue(&reader.core, queue, dead).await
    }
}

/// Its id and sender, and then its text as a quote, so that a peer's words never pass for the
/// user's.
impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remarks = [
            self.group().map(|group| format!("for <{group}>")),
            if self.attempt() > 1 { Some("again".into()) } else { None },
            self.gap().map(describe_gap),
        ];
        f.write_str(&self.letter().block_quote(remarks, &self.text()))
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

fn describe_gap(gap: Range<u64>) -> String {
    match gap.end - gap.start {
        1 => format!("chunk {} is missing", gap.start),
        _ => format!("chunks {} to {} are missing", gap.start, gap.end - 1),
    }
}
