//! The log: one stream, in which a message's number is its id.
//!
//! A message for one queue is one publish, under that queue's subject. Any other is published once,
//! and then a pointer to it under each of its queues.

use async_nats::HeaderMap;
use async_nats::header::NATS_MESSAGE_ID;
use async_nats::jetstream::message::StreamMessage;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tersely_system::hash::digest;

use super::connection::RETRY_TIMEOUT;
use super::{MAX_CONCURRENT, Nats};
use crate::store::{Appended, Outgoing, Page, Prune, to_json};
use crate::time::{millis, now};
use crate::types::error::Result;
use crate::types::letter::{Envelope, Letter};

const PAGE: u64 = 256;

pub(super) enum LogItem {
    Letter(Letter),
    Pointer(u64),
}

fn with_message_id(id: String) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(NATS_MESSAGE_ID, id);
    headers
}

impl Nats {
    /// Parses a message of the stream. Gives `None` for what some other program has published.
    pub(super) fn stored(&self, message: &StreamMessage) -> Option<LogItem> {
        let payload = std::str::from_utf8(&message.payload).ok()?;
        let Some((envelope, text)) = payload.split_once('\n') else {
            return payload.parse().ok().map(LogItem::Pointer);
        };
        let envelope = serde_json::from_str(envelope).ok()?;
        Some(LogItem::Letter(Letter::stored(self.tag.id(message.sequence), envelope, text.into())))
    }

    pub(in crate::store) async fn append(&self, outgoing: Outgoing) -> Result<Appended> {
        if outgoing.directory < self.directory_version().await? {
            return Ok(Appended::Stale(Box::new(outgoing)));
        }
        let key = outgoing.key.as_ref().map(|key| digest([&*outgoing.envelope.sender, key]));
        let kept_key = if self.keeps_keys { key.as_deref() } else { None };
        if let Some(key) = kept_key
            && let Some(first) = Box::pin(self.kept_under(key)).await?
        {
            return Ok(Appended::Repeat(first.seq()));
        }

        for queue in &outgoing.envelope.queues {
            self.take_room(queue, outgoing.inbox_limit).await?;
        }
        let appended = self.publish(&outgoing, key.clone()).await?;
        if let Some(key) = kept_key
            && let Appended::New(seq) | Appended::Repeat(seq) = &appended
        {
            Box::pin(self.keep_key(key, *seq)).await?;
        }
        Ok(appended)
    }

    async fn publish(&self, outgoing: &Outgoing, key: Option<String>) -> Result<Appended> {
        let envelope = &outgoing.envelope;
        let subject = match &envelope.queues[..] {
            [queue] => self.subjects.lane(queue, envelope.priority),
            _ => self.subjects.shared(),
        };
        let payload = format!("{}\n{}", to_json(envelope)?, outgoing.content.text());

        let mut id = key.unwrap_or_else(|| self.unique());
        loop {
            let answer = self
                .mail
                .connection
                .publish(&subject, &with_message_id(id.clone()), &payload)
                .await?;
            let ack = answer.value.map_err(|error| self.mail.connection.refusal(&error))?;
            // Without a key the id is unique, so a duplicate is an earlier attempt of this call.
            if !ack.duplicate || outgoing.key.is_none() {
                if envelope.queues.len() > 1 {
                    Box::pin(self.point_to(ack.sequence, envelope)).await?;
                }
                return Ok(Appended::New(ack.sequence));
            }

            let Some(first) = Box::pin(self.get(ack.sequence)).await? else {
                // The first message was pruned, which frees its key, but the server still remembers
                // the id. Every sender derives the same next id.
                id = digest([&*id, &ack.sequence.to_string()]);
                continue;
            };
            // Its first sender may have died before the pointers were all there.
            if first.envelope().queues.len() > 1 {
                Box::pin(self.point_to(first.seq(), first.envelope())).await?;
            }

            // The first message may be an earlier attempt of this call, whose answer was lost.
            if answer.was_repeated && first.envelope().at == envelope.at {
                return Ok(Appended::New(first.seq()));
            }
            return Ok(Appended::Repeat(first.seq()));
        }
    }

    /// Publishes a pointer to a message under each of its queues.
    async fn point_to(&self, seq: u64, envelope: &Envelope) -> Result<()> {
        stream::iter(0..envelope.queues.len())
            .map(|index| self.publish_pointer(seq, envelope, index))
            .buffer_unordered(MAX_CONCURRENT)
            .try_collect()
            .await
    }

    async fn publish_pointer(&self, seq: u64, envelope: &Envelope, index: usize) -> Result<()> {
        let subject = self.subjects.lane(&envelope.queues[index], envelope.priority);
        let headers = with_message_id(format!("{seq}.{index}"));
        self.mail.connection.publish(&subject, &headers, &seq.to_string()).await?;
        Ok(())
    }

    pub(in crate::store) async fn get(&self, seq: u64) -> Result<Option<Letter>> {
        Ok(match self.mail.at(seq).await?.and_then(|message| self.stored(&message)) {
            Some(LogItem::Letter(letter)) => Some(letter),
            _ => None,
        })
    }

    /// What is stored in the page after a number, and where that page ends.
    async fn range(&self, after: u64) -> Result<(Vec<(u64, LogItem)>, u64)> {
        let state = self.mail.state().await?;
        let first = state.first_seq.max(after + 1);
        let through = state.last_seq.min(first + PAGE - 1);
        let found: Vec<_> = stream::iter(first..=through)
            .map(|seq| self.mail.at(seq))
            .buffered(MAX_CONCURRENT)
            .try_collect()
            .await?;
        let stored = found
            .iter()
            .flatten()
            .filter_map(|message| Some((message.sequence, self.stored(message)?)));
        Ok((stored.collect(), through))
    }

    pub(in crate::store) async fn page(&self, after: u64) -> Result<Page> {
        let (items, through) = self.range(after).await?;
        let mut letters = Vec::new();
        for (_, item) in items {
            if let LogItem::Letter(letter) = item {
                letters.push(letter);
            }
        }
        Ok(Page { letters, through })
    }

    pub(in crate::store) async fn last(&self) -> Result<u64> {
        Ok(self.mail.state().await?.last_seq)
    }

    pub(in crate::store) async fn prune(&self, prune: Prune) -> Result<usize> {
        let mut after = 0;
        let mut count = 0;
        let mut kept = foldhash::HashSet::default();
        while after < prune.through {
            let (items, through) = self.range(after).await?;
            let mut pruned = Vec::new();
            for (seq, item) in items {
                match item {
                    LogItem::Letter(letter)
                        if prune.takes(seq, letter.envelope().at)
                            && !may_lack_pointers(&letter) =>
                    {
                        count += 1;
                        pruned.push(seq);
                    }
                    LogItem::Pointer(target) if !kept.contains(&target) => pruned.push(seq),
                    _ => {
                        kept.insert(seq);
                    }
                }
            }

            // Until something is kept, one purge removes the whole front of the stream.
            if kept.is_empty()
                && let Some(last) = pruned.last()
            {
                self.mail.purge(json!({ "seq": last + 1 })).await?;
            } else {
                let removals = stream::iter(pruned).map(|seq| self.mail.remove(seq));
                removals.buffer_unordered(MAX_CONCURRENT).try_collect::<()>().await?;
            }
            after = through;
        }

        self.forget_pruned_keys().await?;
        Ok(count)
    }
}

/// While a message's pointers are on their way, no queue shows it, so it would seem acknowledged.
fn may_lack_pointers(letter: &Letter) -> bool {
    let envelope = letter.envelope();
    envelope.queues.len() > 1 && envelope.at + 2 * millis(RETRY_TIMEOUT) > now()
}
