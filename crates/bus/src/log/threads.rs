//! The end of the log in memory, by thread, for questions that can't wait for a reading of the store.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;

use super::own_ids::{Keys, OwnIds};
use super::questions::{Questions, is_question};
use super::sieve::thread_named_by;
use crate::id::{MessageId, Tag};
use crate::letter::Letter;
use crate::name::Queue;

/// The oldest messages make room beyond these.
pub(super) const MOST_MESSAGES: usize = 200_000;
const MOST_BYTES: usize = 128 << 20;
/// How much of one message a search reads.
const SEARCHED_BYTES: usize = 64 << 10;
/// How many of the messages that one answers know of it.
const MOST_LINKS: usize = 16;
/// How many of the last replies to one message are followed.
const MOST_REPLIES: usize = 1000;

/// What is known of the last messages. Each list has the newest first.
pub struct Threads {
    tag: Tag,
    /// The number that the log is read through.
    pub(super) through: u64,
    /// Whether the log has older messages than these.
    pub is_partial: bool,
    records: BTreeMap<u64, Record>,
    bytes: usize,
    members: HashMap<Arc<str>, VecDeque<u64>>,
    by_last: BTreeMap<u64, Arc<str>>,
    own_ids: OwnIds,
    questions: Questions,
}

struct Record {
    thread: Arc<str>,
    sender: Arc<str>,
    /// Its one recipient, if it begins an exchange with that.
    opens: Option<Queue>,
    keys: Option<Keys>,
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

/// What later messages have made of one.
pub struct Standing {
    /// The name of its thread.
    pub thread: Arc<str>,
    /// Whether it asks something that nobody has answered.
    pub is_unanswered: bool,
    /// The latest message that replaces it.
    pub superseded_by: Option<MessageId>,
}

impl Threads {
    pub(super) fn new(tag: Tag) -> Self {
        let (records, members, by_last, own_ids, questions) = Default::default();
        Self {
            tag,
            through: 0,
            is_partial: false,
            records,
            bytes: 0,
            members,
            by_last,
            own_ids,
            questions,
        }
    }

    fn thread_for(&self, letter: &Letter) -> Arc<str> {
        let of =
            |name| Some(self.records.get(&self.own_ids.resolve(name, letter)?)?.thread.clone());
        let known = |name| Some(self.members.get_key_value(name)?.0.clone());
        match thread_named_by(letter) {
            Some(name) => known(name).or_else(|| of(name)).unwrap_or_else(|| name.into()),
            None => letter
                .answers()
                .chain(letter.ids("supersedes"))
                .find_map(|name| of(name).or_else(|| known(name)))
                .or_else(|| {
                    Some(
                        self.records
                            .get(self.questions.answered_by(letter, |_| None).first()?)?
                            .thread
                            .clone(),
                    )
                })
                .unwrap_or_else(|| letter.id().to_string().into()),
        }
    }

    /// Marks the messages that a letter answers or replaces, and says whether it answers any.
    fn note_effects(&mut self, letter: &Letter) -> bool {
        let resolved = |name| self.own_ids.resolve(name, letter);
        let answered =
            self.questions.answered_by(letter, |name| self.own_ids.resolve(name, letter));
        let replaced: Vec<_> = letter.ids("supersedes").filter_map(resolved).collect();
        let parents: BTreeSet<_> = letter
            .answers()
            .take(MOST_LINKS)
            .filter_map(resolved)
            .chain(answered.clone())
            .chain(self.own_ids.stream_of(letter))
            .collect();
        answered.iter().chain(&replaced).for_each(|&seq| self.questions.close(seq));
        for seq in replaced {
            self.records.entry(seq).and_modify(|record| record.superseded_by = Some(letter.seq()));
        }
        for &seq in &parents {
            self.records.entry(seq).and_modify(|record| record.replies.push(letter.seq()));
        }
        !parents.is_empty()
    }

    pub(super) fn add(&mut self, letter: &Letter) {
        let (seq, thread, envelope) = (letter.seq(), self.thread_for(letter), letter.envelope());
        let is_reply = self.note_effects(letter);
        if is_question(letter) {
            self.questions.ask(letter);
        }
        let members = self.members.entry(thread.clone()).or_default();
        members.back().map(|last| self.by_last.remove(last));
        members.push_back(seq);
        self.by_last.insert(seq, thread.clone());
        let (text, keys) = (letter.text(), self.own_ids.add(letter));
        let searched =
            format!("{} {}", letter.id(), &text[..text.floor_char_boundary(SEARCHED_BYTES)])
                .to_lowercase();
        let record = Record {
            thread,
            sender: envelope.sender.clone(),
            opens: envelope
                .queues
                .first()
                .filter(|_| !is_reply && envelope.queues.len() == 1)
                .cloned(),
            keys,
            searched: searched.into(),
            replies: Vec::new(),
            superseded_by: None,
        };
        self.bytes += record.bytes();
        self.records.insert(seq, record);
        while self.records.len() > MOST_MESSAGES || self.bytes > MOST_BYTES {
            self.forget_oldest();
        }
    }

    fn forget_oldest(&mut self) {
        let Some((seq, record)) = self.records.pop_first() else { return };
        (self.bytes, self.is_partial) = (self.bytes - record.bytes(), true);
        self.questions.close(seq);
        self.members.get_mut(&record.thread).map(VecDeque::pop_front);
        if self.by_last.remove(&seq).is_some() {
            self.members.remove(&record.thread);
        }
        record.keys.into_iter().for_each(|keys| self.own_ids.forget(keys, seq));
    }

    fn record(&self, id: MessageId) -> Option<&Record> {
        self.records.get(&id.seq).filter(|_| id.tag == self.tag)
    }

    fn ids(&self, seqs: impl Iterator<Item = u64>) -> Vec<MessageId> {
        seqs.map(|seq| self.tag.id(seq)).collect()
    }

    /// How many messages, threads and open questions there are.
    pub fn counts(&self) -> [usize; 3] {
        [self.records.len(), self.members.len(), self.questions.open.len()]
    }

    /// Up to `most` threads, by their last message.
    pub fn threads(&self, before: Option<MessageId>, most: usize) -> Vec<Thread> {
        let thread = |(&last, name): (&u64, &Arc<str>)| {
            let members = self.members.get(name)?;
            Some(Thread {
                name: name.clone(),
                first: self.tag.id(*members.front()?),
                last: self.tag.id(last),
                count: members.len(),
                is_unanswered: members
                    .iter()
                    .rev()
                    .any(|seq| self.questions.open.contains_key(seq)),
            })
        };
        self.by_last.range(..end(before)).rev().take(most).filter_map(thread).collect()
    }

    /// Up to `most` messages that have every word of a text, in any case.
    pub fn search(&self, text: &str, before: Option<MessageId>, most: usize) -> Vec<MessageId> {
        let text = text.to_lowercase();
        let words: Vec<_> = text.split_whitespace().collect();
        let found = self
            .records
            .range(..end(before))
            .rev()
            .filter(|(_, record)| words.iter().all(|word| record.searched.contains(word)));
        self.ids(found.map(|(&seq, _)| seq).take(most))
    }

    /// Up to `most` messages of a thread.
    pub fn thread(&self, name: &str, before: Option<MessageId>, most: usize) -> Vec<MessageId> {
        let members = self.members.get(name).into_iter().flatten().rev();
        self.ids(members.copied().filter(|&seq| seq < end(before)).take(most))
    }

    /// Up to `most` open questions.
    pub fn unanswered(&self, before: Option<MessageId>, most: usize) -> Vec<MessageId> {
        self.ids(self.questions.open.range(..end(before)).rev().map(|(&seq, _)| seq).take(most))
    }

    /// Up to `most` messages from one agent to another alone, which answer nothing.
    pub fn openers(&self, sender: &str, recipient: &str, most: usize) -> Vec<MessageId> {
        let is_wanted = |record: &Record| {
            *record.sender == *sender
                && record.opens.as_ref().is_some_and(|queue| queue.as_str() == recipient)
        };
        self.ids(
            self.records
                .iter()
                .rev()
                .filter(|(_, record)| is_wanted(record))
                .map(|(&seq, _)| seq)
                .take(most),
        )
    }

    /// The last replies to a message, and the replies to those, oldest first.
    pub fn replies(&self, id: MessageId) -> Vec<MessageId> {
        let last_of = |seq: u64| {
            self.records
                .get(&seq)
                .into_iter()
                .flat_map(|record| record.replies.iter().rev().take(MOST_REPLIES))
        };
        let (mut found, mut next) = (
            Vec::new(),
            BTreeSet::from_iter(self.record(id).into_iter().flat_map(|_| last_of(id.seq))),
        );
        while let Some(&seq) = next.pop_first().filter(|_| found.len() < 2 * MOST_REPLIES) {
            found.push(self.tag.id(seq));
            next.extend(last_of(seq));
        }
        found
    }

    /// None for a message that isn't among these.
    pub fn standing(&self, id: MessageId) -> Option<Standing> {
        self.record(id).map(|record| Standing {
            thread: record.thread.clone(),
            is_unanswered: self.questions.open.contains_key(&id.seq),
            superseded_by: record.superseded_by.map(|seq| self.tag.id(seq)),
        })
    }
}

impl Record {
    fn bytes(&self) -> usize {
        self.searched.len() + self.thread.len()
    }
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
        let mut threads = Threads::new(bus.store().tag());
        bus.log(&Query::new()).await.unwrap().iter().for_each(|entry| threads.add(&entry.letter));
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
