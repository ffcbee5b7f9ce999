//! The log: one stream, in which a message's number is its id.
//!
//! A message for one queue is one publish, under that queue's subject. Any other is published once,
//! and then a pointer to it under each of its queues.

use async_nats::HeaderMap;
use async_nats::header::NATS_MESSAGE_ID;
use async_nats::jetstream::message::StreamMessage;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::link::PATIENCE;
use super::{AT_ONCE, Nats};
use crate::documents::spelled;
use crate::error::Result;
use crate::letter::{Envelope, Letter};
use crate::store::{Appended, Draft, Page, Prune};
use crate::util::{digest, millis, now};

const PAGE: u64 = 256;

pub(super) enum Stored {
    Letter(Letter),
    Pointer(u64),
}

fn named(id: String) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert(NATS_MESSAGE_ID, id);
    headers
}

impl Nats {
    /// None for what some other program has published here.
    pub(super) fn stored(&self, message: &StreamMessage) -> Option<Stored> {
        let payload = std::str::from_utf8(&message.payload).ok()?;
        let Some((envelope, text)) = payload.split_once('\n') else {
            return payload.parse().ok().map(Stored::Pointer);
        };
        let envelope = serde_json::from_str(envelope).ok()?;
        Some(Stored::Letter(Letter::stored(self.tag.id(message.sequence), envelope, text.into())))
    }

    pub(in crate::store) async fn append(&self, draft: Draft) -> Result<Appended> {
        if draft.directory < self.directory_version().await? {
            return Ok(Appended::Stale(Box::new(draft)));
        }
        let key = draft.key.as_ref().map(|key| digest([&*draft.envelope.sender, key]));
        let kept_key = key.as_deref().filter(|_| self.keeps_keys);
        if let Some(key) = kept_key
            && let Some(first) = Box::pin(self.kept_under(key)).await?
        {
            return Ok(Appended::Repeat(first.seq()));
        }

        for queue in &draft.envelope.queues {
            self.take_room(queue, draft.inbox_limit).await?;
        }
        let appended = self.publish(&draft, key.clone()).await?;
        if let (Some(key), Appended::New(seq) | Appended::Repeat(seq)) = (kept_key, &appended) {
            Box::pin(self.keep_key(key, *seq)).await?;
        }
        Ok(appended)
    }

    async fn publish(&self, draft: &Draft, key: Option<String>) -> Result<Appended> {
        let envelope = &draft.envelope;
        let subject = match &envelope.queues[..] {
            [queue] => self.subjects.lane(queue, envelope.priority),
            _ => self.subjects.shared(),
        };
        let payload = format!("{}\n{}", spelled(envelope)?, draft.content.text());

        let mut id = key.unwrap_or_else(|| self.unique());
        loop {
            let answer = self.mail.link.publish(&subject, &named(id.clone()), &payload).await?;
            let ack = answer.value.map_err(|error| self.mail.link.refusal(&error))?;
            if !ack.duplicate || draft.key.is_none() {
                if envelope.queues.len() > 1 {
                    Box::pin(self.point_to(ack.sequence, envelope)).await?;
                }
                return Ok(Appended::New(ack.sequence));
            }

            let Some(first) = Box::pin(self.get(ack.sequence)).await? else {
                // A key ends with its message, though the server remembers it. Every sender derives the same next id.
                id = digest([&*id, &ack.sequence.to_string()]);
                continue;
            };
            // Its first sender may have died before the pointers were all there.
            if first.envelope().queues.len() > 1 {
                Box::pin(self.point_to(first.seq(), first.envelope())).await?;
            }
            let is_own = answer.was_repeated && first.envelope().at == envelope.at;
            return Ok(if is_own {
                Appended::New(first.seq())
            } else {
                Appended::Repeat(first.seq())
            });
        }
    }

    async fn point_to(&self, seq: u64, envelope: &Envelope) -> Result<()> {
        let point = |place: usize| async move {
            let (subject, headers) = (
                self.subjects.lane(&envelope.queues[place], envelope.priority),
                named(format!("{seq}.{place}")),
            );
            self.mail.link.publish(&subject, &headers, &seq.to_string()).await.map(drop)
        };
        stream::iter(0..envelope.queues.len())
            .map(point)
            .buffer_unordered(AT_ONCE)
            .try_collect()
            .await
    }

    pub(in crate::store) async fn get(&self, seq: u64) -> Result<Option<Letter>> {
        Ok(match self.mail.at(seq).await?.and_then(|message| self.stored(&message)) {
            Some(Stored::Letter(letter)) => Some(letter),
            _ => None,
        })
    }

    /// What is stored in the stretch after a number, and where that ends.
    async fn stretch(&self, after: u64) -> Result<(Vec<(u64, Stored)>, u64)> {
        let state = self.mail.state().await?;
        let first = state.first_seq.max(after + 1);
        let through = state.last_seq.min(first + PAGE - 1);
        let found: Vec<_> = stream::iter(first..=through)
            .map(|seq| self.mail.at(seq))
            .buffered(AT_ONCE)
            .try_collect()
            .await?;
        let stored = found
            .iter()
            .flatten()
            .filter_map(|message| Some((message.sequence, self.stored(message)?)));
        Ok((stored.collect(), through))
    }

    pub(in crate::store) async fn page(&self, after: u64) -> Result<Page> {
        let (stored, through) = self.stretch(after).await?;
        let letter =
            |(_, stored)| if let Stored::Letter(letter) = stored { Some(letter) } else { None };
        Ok(Page { letters: stored.into_iter().filter_map(letter).collect(), through })
    }

    pub(in crate::store) async fn last(&self) -> Result<u64> {
        Ok(self.mail.state().await?.last_seq)
    }

    pub(in crate::store) async fn prune(&self, prune: Prune) -> Result<usize> {
        let (mut after, mut count, mut kept) = (0, 0, foldhash::HashSet::default());
        // No queue shows a message whose pointers are still on their way.
        let is_young = |envelope: &Envelope| {
            envelope.queues.len() > 1 && envelope.at + 2 * millis(PATIENCE) > now()
        };
        while after < prune.through {
            let (stored, through) = self.stretch(after).await?;
            let mut gone = Vec::new();
            for (seq, stored) in stored {
                let stays = match &stored {
                    Stored::Letter(letter) => {
                        !prune.takes(seq, letter.envelope().at) || is_young(letter.envelope())
                    }
                    Stored::Pointer(target) => kept.contains(target),
                };
                count += usize::from(!stays && matches!(stored, Stored::Letter(_)));
                if stays { _ = kept.insert(seq) } else { gone.push(seq) }
            }
            match gone.last() {
                Some(last) if kept.is_empty() => {
                    self.mail.purge(json!({ "seq": last + 1 })).await?
                }
                _ => {
                    stream::iter(gone)
                        .map(|seq| self.mail.remove(seq))
                        .buffer_unordered(AT_ONCE)
                        .try_collect()
                        .await?
                }
            }
            after = through;
        }
        self.forget_pruned_keys().await?;
        Ok(count)
    }
}
