//! The end of the log in memory, by thread, for lookups that can't wait for a scan of the store.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;

use super::own_ids::{Keys, OwnIds};
use super::questions::{Questions, is_question};
use super::search::folded;
use super::verdicts::{Progress, Verdicts};
use super::{parent_names, thread_named_by};
use crate::types::id::{MessageId, Tag};
use crate::types::letter::Letter;
use crate::types::name::Queue;

/// Beyond either of these limits, the oldest messages are evicted.
pub(super) const MAX_MESSAGES: usize = 200_000;
const MAX_BYTES: usize = 128 << 20;
/// How much of one message a search reads.
const SEARCHED_BYTES: usize = 64 << 10;
/// How many of one message's reply links are recorded.
const MAX_LINKS: usize = 16;
/// How many of the last replies to one message are followed.
const MAX_REPLIES: usize = 1000;

/// What is known of the last messages. Each list has the newest first.
pub struct Threads {
    tag: Tag,
    /// The number that the log is read through.
    pub(super) through: u64,
    /// How often the log had been pruned when reading began.
    pub(super) prunes: u64,
    /// The messages up to this number can be found by their English too.
    pub(super) english_through: u64,
    /// Whether the log has older messages than these.
    pub is_partial: bool,
    records: BTreeMap<u64, Record>,
    bytes: usize,
    /// Each thread's messages, oldest first.
    members: HashMap<Arc<str>, VecDeque<u64>>,
    /// Each thread's name, by its last message.
    by_last: BTreeMap<u64, Arc<str>>,
    own_ids: OwnIds,
    questions: Questions,
    verdicts: Verdicts,
}

struct Record {
    thread: Arc<str>,
    sender: Arc<str>,
    /// Its one recipient, if it begins an exchange with that.
    opens: Option<Queue>,
    keys: Option<Keys>,
    /// Its id and the start of its text, folded.
    searched: Box<str>,
    replies: Vec<u64>,
    superseded_by: Option<u64>,
}

/// A thread, as a list shows it.
pub struct Thread {
    /// Its name, or the id of its first message.
    pub name: Arc<str>,
    /// Its first message.
    pub first: MessageId,
    /// Its last.
    pub last: MessageId,
    /// How many it has.
    pub count: usize,
    /// Whether a question in it is open.
    pub is_unanswered: bool,
}

/// A message's thread, and whether later messages have answered or replaced it.
pub struct ThreadPlace {
    /// The name of its thread.
    pub thread: Arc<str>,
    /// Whether it asks something that nobody has answered.
    pub is_unanswered: bool,
    /// The latest message that replaces it.
    pub superseded_by: Option<MessageId>,
}

impl Threads {
    pub(super) fn new(tag: Tag) -> Self {
        Self {
            tag,
            through: 0,
            prunes: 0,
            english_through: 0,
            is_partial: false,
            records: BTreeMap::new(),
            bytes: 0,
            members: HashMap::default(),
            by_last: BTreeMap::new(),
            own_ids: OwnIds::default(),
            questions: Questions::default(),
            verdicts: Verdicts::default(),
        }
    }

    /// The name of the thread that a new letter joins or begins.
    fn thread_for(&self, letter: &Letter) -> Arc<str> {
        if let Some(name) = thread_named_by(letter) {
            let existing = self.thread_named(name).or_else(|| self.thread_of_link(name, letter));
            return existing.unwrap_or_else(|| name.into());
        }

        for name in parent_names(letter) {
            if let Some(thread) =
                self.thread_of_link(name, letter).or_else(|| self.thread_named(name))
            {
                return thread;
            }
        }

        // A `RES` can answer a request without naming it.
        if let Some(request) = self.questions.answered_by(letter, |_| None).first()
            && let Some(record) = self.records.get(request)
        {
            return record.thread.clone();
        }
        letter.id().to_string().into()
    }

    fn thread_named(&self, name: &str) -> Option<Arc<str>> {
        self.members.get_key_value(name).map(|(name, _)| name.clone())
    }

    /// The thread of the message that a name in a letter means.
    fn thread_of_link(&self, name: &str, letter: &Letter) -> Option<Arc<str>> {
        let seq = self.own_ids.resolve(name, letter)?;
        Some(self.records.get(&seq)?.thread.clone())
    }

    /// Marks the messages that a letter answers or replaces, and says whether it answers any.
    fn apply_effects(&mut self, letter: &Letter) -> bool {
        let resolve = |name: &str| self.own_ids.resolve(name, letter);
        let answered = self.questions.answered_by(letter, resolve);
        let superseded: Vec<_> = letter.ids("supersedes").filter_map(resolve).collect();
        let mut parents: BTreeSet<_> =
            letter.reply_links().take(MAX_LINKS).filter_map(resolve).collect();
        parents.extend(&answered);
        parents.extend(self.own_ids.stream_of(letter));

        for &seq in answered.iter().chain(&superseded) {
            self.questions.close(seq);
        }
        for seq in &superseded {
            if let Some(record) = self.records.get_mut(seq) {
                record.superseded_by = Some(letter.seq());
            }
        }
        for seq in &parents {
            if let Some(record) = self.records.get_mut(seq) {
                record.replies.push(letter.seq());
            }
        }
        !parents.is_empty()
    }

    pub(super) fn add(&mut self, letter: &Letter) {
        let seq = letter.seq();
        let thread = self.thread_for(letter);
        let is_reply = self.apply_effects(letter);
        self.verdicts.read(letter, |name| self.own_ids.resolve(name, letter));
        if is_question(letter) {
            self.questions.ask(letter);
        }

        let members = self.members.entry(thread.clone()).or_default();
        if let Some(previous) = members.back() {
            self.by_last.remove(previous);
        }
        members.push_back(seq);
        self.by_last.insert(seq, thread.clone());

        let opens = match &letter.envelope().queues[..] {
            [only] if !is_reply => Some(only.clone()),
            _ => None,
        };
        let record = Record {
            thread,
            sender: letter.envelope().sender.clone(),
            opens,
            keys: self.own_ids.add(letter),
            searched: searched_text(letter),
            replies: Vec::new(),
            superseded_by: None,
        };
        self.bytes += record.bytes();
        self.records.insert(seq, record);

        while self.records.len() > MAX_MESSAGES || self.bytes > MAX_BYTES {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) {
        let Some((seq, record)) = self.records.pop_first() else { return };
        self.bytes -= record.bytes();
        self.is_partial = true;
        self.questions.close(seq);
        self.verdicts.forget(seq, record.opens.iter().cloned());
        if let Some(keys) = record.keys {
            self.own_ids.forget(keys, seq);
        }

        if let Some(members) = self.members.get_mut(&record.thread) {
            members.pop_front();
        }
        // If the oldest message was its thread's last, the thread is empty.
        if self.by_last.remove(&seq).is_some() {
            self.members.remove(&record.thread);
        }
    }

    fn record(&self, id: MessageId) -> Option<&Record> {
        if id.tag != self.tag {
            return None;
        }
        self.records.get(&id.seq)
    }

    fn ids(&self, seqs: impl Iterator<Item = u64>) -> Vec<MessageId> {
        seqs.map(|seq| self.tag.id(seq)).collect()
    }

    /// How many messages, threads and open questions there are.
    pub fn counts(&self) -> [usize; 3] {
        [self.records.len(), self.members.len(), self.questions.open.len()]
    }

    /// Up to `max` threads, by their last message.
    pub fn threads(&self, before: Option<MessageId>, max: usize) -> Vec<Thread> {
        let newest = self.by_last.range(..end(before)).rev().take(max);
        newest.filter_map(|(&last, name)| self.summary(name, last)).collect()
    }

    fn summary(&self, name: &Arc<str>, last: u64) -> Option<Thread> {
        let members = self.members.get(name)?;
        Some(Thread {
            name: name.clone(),
            first: self.tag.id(*members.front()?),
            last: self.tag.id(last),
            count: members.len(),
            is_unanswered: members.iter().rev().any(|seq| self.questions.open.contains_key(seq)),
        })
    }

    /// Up to `max` messages that have every word of a text, in any case and with any accents.
    pub fn search(&self, text: &str, before: Option<MessageId>, max: usize) -> Vec<MessageId> {
        let text = folded(text);
        let words: Vec<_> = text.split_whitespace().collect();
        let found = self
            .records
            .range(..end(before))
            .rev()
            .filter(|(_, record)| words.iter().all(|word| record.searched.contains(word)));
        self.ids(found.map(|(&seq, _)| seq).take(max))
    }

    /// Up to `max` messages of a thread.
    pub fn thread(&self, name: &str, before: Option<MessageId>, max: usize) -> Vec<MessageId> {
        let members = self.members.get(name).into_iter().flatten().rev();
        self.ids(members.copied().filter(|&seq| seq < end(before)).take(max))
    }

    /// The message that is `distance` places after one in its thread, if the thread goes on so far.
    pub fn later_in_thread(&self, id: MessageId, distance: usize) -> Option<MessageId> {
        let members = self.members.get(&self.record(id)?.thread)?;
        let index = members.binary_search(&id.seq).ok()?;
        Some(self.tag.id(*members.get(index + distance)?))
    }

    /// The first `max` messages that can't be found by their English yet.
    pub(super) fn without_english(&self, max: usize) -> Vec<MessageId> {
        self.ids(self.records.range(self.english_through + 1..).map(|(&seq, _)| seq).take(max))
    }

    /// Lets a search find a message by the words of its English.
    pub(super) fn add_english(&mut self, id: MessageId, english: &str) {
        let Some(record) = self.records.get_mut(&id.seq) else { return };
        let english = folded(&english[..english.floor_char_boundary(SEARCHED_BYTES)]);

        // Most words are in the message already.
        let own_words: BTreeSet<_> = record.searched.split_whitespace().collect();
        let new_words: BTreeSet<_> =
            english.split_whitespace().filter(|word| !own_words.contains(word)).collect();
        let added: String = new_words.into_iter().flat_map(|word| [" ", word]).collect();
        self.bytes += added.len();
        record.searched = format!("{}{added}", record.searched).into();
    }

    /// The tasks, the newest first.
    pub(super) fn tasks(&self) -> impl Iterator<Item = (&u64, &Progress)> {
        self.verdicts.tasks.iter().rev()
    }

    /// Up to `max` open questions.
    pub fn unanswered(&self, before: Option<MessageId>, max: usize) -> Vec<MessageId> {
        self.ids(self.questions.open.range(..end(before)).rev().map(|(&seq, _)| seq).take(max))
    }

    /// Up to `max` messages from one agent to another alone, which answer nothing.
    pub fn openers(&self, sender: &str, recipient: &str, max: usize) -> Vec<MessageId> {
        let found = self.records.iter().rev().filter(|(_, record)| {
            *record.sender == *sender
                && record.opens.as_ref().is_some_and(|queue| queue.as_str() == recipient)
        });
        self.ids(found.map(|(&seq, _)| seq).take(max))
    }

    /// The last replies to a message, and the replies to those, oldest first.
    pub fn replies(&self, id: MessageId) -> Vec<MessageId> {
        let Some(record) = self.record(id) else { return Vec::new() };

        let mut found = Vec::new();
        let mut pending: BTreeSet<_> = record.last_replies().collect();
        while found.len() < 2 * MAX_REPLIES
            && let Some(seq) = pending.pop_first()
        {
            found.push(self.tag.id(seq));
            if let Some(reply) = self.records.get(&seq) {
                pending.extend(reply.last_replies());
            }
        }
        found
    }

    /// None for a message that isn't among these.
    pub fn place_of(&self, id: MessageId) -> Option<ThreadPlace> {
        self.record(id).map(|record| ThreadPlace {
            thread: record.thread.clone(),
            is_unanswered: self.questions.open.contains_key(&id.seq),
            superseded_by: record.superseded_by.map(|seq| self.tag.id(seq)),
        })
    }
}

impl Record {
    fn last_replies(&self) -> impl Iterator<Item = u64> {
        self.replies.iter().rev().take(MAX_REPLIES).copied()
    }

    fn bytes(&self) -> usize {
        self.searched.len() + self.thread.len()
    }
}

fn searched_text(letter: &Letter) -> Box<str> {
    let text = letter.text();
    let start = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
    folded(&format!("{} {start}", letter.id())).into()
}

fn end(before: Option<MessageId>) -> u64 {
    before.map_or(u64::MAX, |id| id.seq)
}

#[cfg(test)]
mod tests {
    use super::Threads;
    use crate::{Bus, Query};

    #[tokio::test]
    async fn what_makes_room_leaves_nothing_behind() {
        let bus = Bus::memory();
        bus.add_agent("A").await.unwrap();
        bus.add_agent("B").await.unwrap();
        for text in ["A→B:REQ:id:m1", "B→A:WAIT:ref:m1", "A→B:GET:id:m1|thread:t"] {
            bus.send(text).await.unwrap();
        }
        let mut threads = Threads::new(bus.core.store.tag());
        for entry in bus.log(&Query::new()).await.unwrap() {
            threads.add(&entry.letter);
        }
        for counts in [[3, 2, 2], [2, 2, 1], [1, 1, 1]] {
            assert_eq!(threads.counts(), counts);
            threads.forget_oldest();
        }
        assert_eq!(
            (threads.counts(), threads.bytes, threads.own_ids.latest.len(), threads.by_last.len()),
            ([0; 3], 0, 0, 0)
        );
    }
}
