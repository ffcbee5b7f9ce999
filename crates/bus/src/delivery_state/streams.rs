//! Puts the chunks of a stream in `seq` order, and finds the gaps.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use tersely_message::Message;
use tersely_system::hash::digest;

use super::DeliveryState;
use crate::time::Time;
use crate::types::error::{Error, Result};
use crate::types::fields::{field_count, field_text};
use crate::types::letter::Letter;

/// How many streams of one inbox are followed. The least recently used one is evicted.
const MAX_STREAMS: usize = 256;

/// What a message is to its stream.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Part {
    Start,
    Chunk(u64),
    End { seq: Option<u64>, total: Option<u64> },
}

/// A part, and where it stands in the order of delivery.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Placed {
    stream: String,
    part: Part,
    /// When it was accepted, for as long as it waits for a chunk before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) early_since: Option<Time>,
    /// The message that released it, and its place among the chunks that follow that message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) follows: Option<(u64, u32)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) gap: Option<Range<u64>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The highest `seq` that needn't wait.
    awaited: u64,
    /// The `seq` after the last that a reader got.
    unseen: u64,
    /// 0 or 1, as its sender counts.
    first: u64,
    /// Its latest message.
    latest: u64,
    /// How many early chunks have been released.
    steps: u32,
}

impl Default for Progress {
    fn default() -> Self {
        Self { awaited: 1, unseen: 1, first: 1, latest: 0, steps: 0 }
    }
}

impl Part {
    pub(crate) fn of(message: &Message) -> Result<Option<Self>> {
        match message.command() {
            "STREAM" if field_text(message, "id").is_some() => Ok(Some(Self::Start)),
            "END" if field_text(message, "sid").is_some() => Ok(Some(Self::End {
                seq: field_count(message, "seq"),
                total: field_count(message, "total"),
            })),
            "CHUNK" => match (field_text(message, "sid"), field_count(message, "seq")) {
                (Some(_), Some(number)) => Ok(Some(Self::Chunk(number))),
                _ => Err(Error::invalid(
                    "a chunk needs its stream's id as `sid`, and a whole number as `seq`",
                    "write CHUNK:sid:s1|seq:1|d:…",
                )),
            },
            _ => Ok(None),
        }
    }
}

impl Placed {
    /// The `seq` of a chunk that is waiting for one before it.
    fn early_chunk(&self) -> Option<u64> {
        match self.part {
            Part::Chunk(number) if self.early_since.is_some() => Some(number),
            _ => None,
        }
    }
}

/// A short key for a part's stream. Two senders may use the same id.
fn stream_key(letter: &Letter, part: Part) -> String {
    let field = if part == Part::Start { "id" } else { "sid" };
    let id = field_text(letter.message(), field).expect("`Part::of` has found the stream's id");
    digest([letter.sender(), id])[..12].to_owned()
}

impl DeliveryState {
    /// Holds back a part that is early, or releases those that waited for it.
    pub(super) fn place(&mut self, letter: &Letter, part: Part) {
        let seq = letter.seq();
        let stream = stream_key(letter, part);
        if !self.streams.contains_key(&stream) && self.streams.len() >= MAX_STREAMS {
            self.evict_stream();
        }

        let progress = self.streams.entry(stream.clone()).or_default();
        progress.latest = seq;
        let mut placed =
            Placed { stream: stream.clone(), part, early_since: None, follows: None, gap: None };
        match part {
            Part::Chunk(number) if number > progress.awaited => {
                placed.early_since = Some(letter.envelope().at);
            }
            Part::Chunk(number) => {
                progress.awaited = progress.awaited.max(number + 1);
                self.release_early(&stream, 0);
            }
            Part::Start | Part::End { .. } => {
                // Every early chunk goes out before a stream ends or starts anew.
                self.release_early(&stream, u64::MAX);
                placed.follows = Some((seq, u32::MAX));
                let awaited = if part == Part::Start { 1 } else { u64::MAX };
                self.streams.entry(stream).or_default().awaited = awaited;
            }
        }
        self.entries.entry(seq).or_default().part = Some(Box::new(placed));
    }

    /// Stops waiting for the chunks before those that have been early since `cutoff`.
    pub(super) fn skip_gaps(&mut self, cutoff: Time) {
        if self.streams.is_empty() {
            return;
        }
        while let Some((stream, number)) = self.overdue_chunk(cutoff) {
            self.release_early(&stream, number);
            self.mark_changed();
        }
    }

    /// The stream and `seq` of a chunk that has been early since `cutoff`.
    fn overdue_chunk(&self, cutoff: Time) -> Option<(String, u64)> {
        for placed in self.entries.values().filter_map(|entry| entry.part.as_ref()) {
            if let Some(number) = placed.early_chunk()
                && placed.early_since.is_some_and(|since| since <= cutoff)
            {
                return Some((placed.stream.clone(), number));
            }
        }
        None
    }

    fn evict_stream(&mut self) {
        let oldest = self.streams.iter().min_by_key(|(_, progress)| progress.latest);
        if let Some(stream) = oldest.map(|(stream, _)| stream.clone()) {
            self.release_early(&stream, u64::MAX);
            self.streams.remove(&stream);
        }
    }

    /// Releases the early chunks with a `seq` up to `through`, and those that follow on without a
    /// gap.
    fn release_early(&mut self, stream: &str, through: u64) {
        let mut early = Vec::new();
        for placed in self.entries.values_mut().filter_map(|entry| entry.part.as_deref_mut()) {
            if let Some(number) = placed.early_chunk()
                && placed.stream == stream
            {
                early.push((number, placed));
            }
        }
        early.sort_by_key(|(number, _)| *number);

        let progress = self.streams.entry(stream.into()).or_default();
        for (number, placed) in early {
            if number > progress.awaited.max(through) {
                break;
            }
            progress.awaited = progress.awaited.max(number + 1);
            progress.steps = progress.steps.wrapping_add(1);
            placed.early_since = None;
            placed.follows = Some((progress.latest, progress.steps));
        }
    }

    /// Records the chunks that are missing before a part, when a reader first gets it.
    pub(super) fn record_gap(&mut self, seq: u64) {
        let entry = self.entries.get_mut(&seq).filter(|entry| entry.handed == 0);
        let Some(placed) = entry.and_then(|entry| entry.part.as_mut()) else { return };
        let Some(progress) = self.streams.get_mut(&placed.stream) else { return };

        let (reached, next) = match placed.part {
            Part::Start => {
                progress.unseen = 1;
                progress.first = 1;
                return;
            }
            Part::Chunk(number) => (number, number + 1),
            Part::End { total: Some(total), .. } => (total + progress.first, u64::MAX),
            Part::End { seq, total: None } => (seq.unwrap_or(0), u64::MAX),
        };

        let missing = progress.unseen..reached;
        placed.gap = if missing.is_empty() { None } else { Some(missing) };
        progress.first = progress.first.min(reached);
        progress.unseen = progress.unseen.max(next);
    }
}
