//! The store within one process.

use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;

use super::{Appended, Bell, Document, Draft, Listener, Offer, Page, Prune, Signal, Step, Waiting};
use crate::directory::DIRECTORY;
use crate::error::Result;
use crate::id::Tag;
use crate::ledger::Ledger;
use crate::letter::{Letter, TOP_PRIORITY};
use crate::name::Queue;

const PAGE: usize = 1000;

pub(crate) struct Memory {
    pub(super) tag: Tag,
    pub(super) bell: Arc<Bell>,
    log: Mutex<Log>,
    documents: Mutex<BTreeMap<String, Document>>,
}

#[derive(Default)]
struct Log {
    letters: Vec<Letter>,
    last: u64,
    keys: HashMap<(Arc<str>, String), u64>,
    queues: HashMap<Queue, Lanes>,
}

#[derive(Default)]
struct Lanes {
    by_priority: [VecDeque<Letter>; TOP_PRIORITY as usize + 1],
    size: usize,
    /// Under a lock of its own, so that a reader's turn doesn't hold up senders.
    ledger: Arc<Mutex<Ledger>>,
}

impl Lanes {
    fn in_order(&self) -> impl Iterator<Item = &Letter> {
        self.by_priority.iter().rev().flatten()
    }

    fn lane(&mut self, letter: &Letter) -> &mut VecDeque<Letter> {
        &mut self.by_priority[usize::from(letter.envelope().priority)]
    }

    fn place(&mut self, letter: &Letter) -> Option<usize> {
        let lane = self.lane(letter);
        let is_first = lane.front()?.seq() == letter.seq();
        if is_first { Some(0) } else { lane.binary_search_by_key(&letter.seq(), Letter::seq).ok() }
    }

    fn offered(&mut self, offer: Offer) -> Vec<Letter> {
        match offer {
            Offer::Nothing => Vec::new(),
            Offer::First(most) => self.in_order().take(most).cloned().collect(),
            Offer::These(letters) | Offer::Among(letters) => {
                letters.into_iter().filter(|letter| self.place(letter).is_some()).collect()
            }
        }
    }
}

impl Log {
    fn lanes(&mut self, queue: &Queue) -> &mut Lanes {
        self.queues.entry(queue.clone()).or_default()
    }
}

impl Memory {
    pub(crate) fn new() -> Self {
        Self {
            tag: Tag::random(),
            bell: Arc::default(),
            log: Mutex::default(),
            documents: Mutex::default(),
        }
    }

    pub(super) fn append(&self, draft: Draft) -> Result<Appended> {
        let mut log = self.log.lock();
        if draft.directory < self.bell.directory() {
            return Ok(Appended::Stale(Box::new(draft)));
        }
        let Draft { envelope, content, key, inbox_limit, .. } = draft;
        let key = key.map(|key| (envelope.sender.clone(), key));
        if let Some(&seq) = key.as_ref().and_then(|key| log.keys.get(key)) {
            return Ok(Appended::Repeat(seq));
        }
        let is_full =
            |queue: &&Queue| log.queues.get(*queue).map_or(0, |lanes| lanes.size) >= inbox_limit;
        if let Some(queue) = envelope.queues.iter().find(is_full) {
            return Err(queue.full(inbox_limit));
        }
        log.last += 1;
        let letter = Letter::new(self.tag.id(log.last), envelope, content);
        for queue in &letter.envelope().queues {
            let lanes = log.lanes(queue);
            lanes.lane(&letter).push_back(letter.clone());
            lanes.size += 1;
        }
        log.keys.extend(key.map(|key| (key, letter.seq())));
        self.bell.ring_for_mail(&letter.envelope().queues);
        log.letters.push(letter);
        Ok(Appended::New(log.last))
    }

    pub(super) fn update<T>(
        &self,
        queue: &Queue,
        offer: Offer,
        mut step: impl Step<T>,
    ) -> Result<T> {
        let ledger = self.log.lock().lanes(queue).ledger.clone();
        let mut ledger = ledger.lock();
        let offered = match offer {
            Offer::Nothing => Vec::new(),
            offer => self.log.lock().lanes(queue).offered(offer),
        };
        let result = step(&mut ledger, &offered);
        let changes = ledger.take_changes();
        if changes.taken > 0 || changes.growth != 0 {
            let mut log = self.log.lock();
            let lanes = log.lanes(queue);
            for letter in &offered[..changes.taken] {
                lanes.place(letter).and_then(|place| lanes.lane(letter).remove(place));
            }
            lanes.size = lanes.size.saturating_add_signed(changes.growth);
        }
        self.bell.ring(changes.wakes.then(|| Signal::Queue(queue.clone())));
        Ok(result)
    }

    pub(super) fn queues(&self) -> Result<Vec<Queue>> {
        Ok(self.log.lock().queues.keys().cloned().collect())
    }

    pub(super) fn waiting(&self, queue: &Queue) -> Result<Vec<Waiting>> {
        let waiting =
            |letter: &Letter| Waiting { seq: letter.seq(), expires: letter.envelope().expires };
        Ok(self.log.lock().lanes(queue).in_order().map(waiting).collect())
    }

    pub(super) fn size(&self, queue: &Queue) -> Result<usize> {
        Ok(self.log.lock().lanes(queue).size)
    }

    pub(super) fn get(&self, seq: u64) -> Result<Option<Letter>> {
        let letters = &self.log.lock().letters;
        Ok(letters.binary_search_by_key(&seq, Letter::seq).ok().map(|place| letters[place].clone()))
    }

    pub(super) fn page(&self, after: u64) -> Result<Page> {
        let log = self.log.lock();
        let later = &log.letters[log.letters.partition_point(|letter| letter.seq() <= after)..];
        let letters = later[..later.len().min(PAGE)].to_vec();
        Ok(Page { through: letters.last().map_or(log.last, Letter::seq), letters })
    }

    pub(super) fn last(&self) -> Result<u64> {
        Ok(self.log.lock().last)
    }

    pub(super) fn prune(&self, prune: Prune) -> Result<usize> {
        let Log { letters, keys, .. } = &mut *self.log.lock();
        let count = letters.len();
        letters.retain(|letter| !prune.takes(letter.seq(), letter.envelope().at));
        keys.retain(|_, seq| letters.binary_search_by_key(seq, Letter::seq).is_ok());
        Ok(count - letters.len())
    }

    pub(super) fn read(&self, key: &str) -> Result<Option<Document>> {
        Ok(self.documents.lock().get(key).cloned())
    }

    pub(super) fn write(&self, key: &str, text: Arc<str>, expected: u64) -> Result<Option<u64>> {
        let (mut documents, version) = (self.documents.lock(), expected + 1);
        if documents.get(key).map_or(0, |document| document.version) != expected {
            return Ok(None);
        }
        documents.insert(key.into(), Document { text, version });
        if key == DIRECTORY {
            self.bell.tell_of_directory(version);
        }
        Ok(Some(version))
    }

    pub(super) fn delete(&self, key: &str) -> Result<()> {
        self.documents.lock().remove(key);
        Ok(())
    }

    pub(super) fn list(&self, folder: &str) -> Result<Vec<Document>> {
        let keys = format!("{folder}/")..format!("{folder}0");
        Ok(self.documents.lock().range(keys).map(|(_, document)| document.clone()).collect())
    }

    pub(super) fn listen(&self, signals: Vec<Signal>) -> Result<Listener> {
        Ok(self.bell.listen(signals))
    }
}
