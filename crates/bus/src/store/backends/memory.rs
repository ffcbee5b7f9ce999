//! The store within one process.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::delivery_state::DeliveryState;
use crate::store::{
    Appended, Bell, Document, Listener, Offer, Outgoing, Page, Prune, Signal, Step, Waiting,
};
use crate::types::directory::DIRECTORY;
use crate::types::error::Result;
use crate::types::id::Tag;
use crate::types::letter::{Letter, MAX_PRIORITY};
use crate::types::name::Queue;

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

/// A queue: its waiting letters, in a lane for each priority, and its delivery state.
#[derive(Default)]
struct Lanes {
    by_priority: [VecDeque<Letter>; MAX_PRIORITY as usize + 1],
    size: usize,
    /// Under a lock of its own, so that a reader's turn doesn't hold up senders.
    state: Arc<Mutex<DeliveryState>>,
}

impl Lanes {
    fn in_order(&self) -> impl Iterator<Item = &Letter> {
        self.by_priority.iter().rev().flatten()
    }

    fn lane(&mut self, letter: &Letter) -> &mut VecDeque<Letter> {
        &mut self.by_priority[usize::from(letter.envelope().priority)]
    }

    /// Where a letter is in its lane, if it is waiting.
    fn position(&mut self, letter: &Letter) -> Option<usize> {
        let lane = self.lane(letter);
        // Readers take from the front, so the search is seldom needed.
        if lane.front()?.seq() == letter.seq() {
            return Some(0);
        }
        lane.binary_search_by_key(&letter.seq(), Letter::seq).ok()
    }

    fn remove(&mut self, letter: &Letter) {
        if let Some(position) = self.position(letter) {
            self.lane(letter).remove(position);
        }
    }

    fn offered(&mut self, offer: Offer) -> Vec<Letter> {
        match offer {
            Offer::Nothing => Vec::new(),
            Offer::First(max) => self.in_order().take(max).cloned().collect(),
            Offer::These(letters) | Offer::Among(letters) => {
                letters.into_iter().filter(|letter| self.position(letter).is_some()).collect()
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
    pub(super) fn new() -> Self {
        Self {
            tag: Tag::random(),
            bell: Arc::default(),
            log: Mutex::default(),
            documents: Mutex::default(),
        }
    }

    pub(super) fn append(&self, outgoing: Outgoing) -> Result<Appended> {
        let mut log = self.log.lock();
        if outgoing.directory < self.bell.directory() {
            return Ok(Appended::Stale(Box::new(outgoing)));
        }

        let Outgoing { envelope, content, key, inbox_limit, .. } = outgoing;
        let key = key.map(|key| (envelope.sender.clone(), key));
        if let Some(&seq) = key.as_ref().and_then(|key| log.keys.get(key)) {
            return Ok(Appended::Repeat(seq));
        }
        for queue in &envelope.queues {
            if log.queues.get(queue).map_or(0, |lanes| lanes.size) >= inbox_limit {
                return Err(queue.full(inbox_limit));
            }
        }

        log.last += 1;
        let letter = Letter::new(self.tag.id(log.last), envelope, content);
        for queue in &letter.envelope().queues {
            let lanes = log.lanes(queue);
            lanes.lane(&letter).push_back(letter.clone());
            lanes.size += 1;
        }
        if let Some(key) = key {
            log.keys.insert(key, letter.seq());
        }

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
        let shared_state = self.log.lock().lanes(queue).state.clone();
        let mut state = shared_state.lock();
        let offered = match offer {
            Offer::Nothing => Vec::new(),
            offer => self.log.lock().lanes(queue).offered(offer),
        };
        let result = step(&mut state, &offered);

        let changes = state.take_changes();
        if changes.taken > 0 || changes.growth != 0 {
            let mut log = self.log.lock();
            let lanes = log.lanes(queue);
            for letter in &offered[..changes.taken] {
                lanes.remove(letter);
            }
            lanes.size = lanes.size.saturating_add_signed(changes.growth);
        }
        if changes.wakes {
            self.bell.ring([Signal::Queue(queue.clone())]);
        }
        Ok(result)
    }

    pub(super) fn queues(&self) -> Result<Vec<Queue>> {
        Ok(self.log.lock().queues.keys().cloned().collect())
    }

    pub(super) fn waiting(&self, queue: &Queue) -> Result<Vec<Waiting>> {
        Ok(self.log.lock().lanes(queue).in_order().map(Waiting::of).collect())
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
        let mut documents = self.documents.lock();
        if documents.get(key).map_or(0, |document| document.version) != expected {
            return Ok(None);
        }

        let version = expected + 1;
        documents.insert(key.into(), Document { text, version });
        if key == DIRECTORY {
            self.bell.announce_directory(version);
        }
        Ok(Some(version))
    }

    pub(super) fn delete(&self, key: &str) -> Result<()> {
        self.documents.lock().remove(key);
        Ok(())
    }

    pub(super) fn list(&self, folder: &str) -> Result<Vec<Document>> {
        // `0` is the character after `/`.
        let keys = format!("{folder}/")..format!("{folder}0");
        Ok(self.documents.lock().range(keys).map(|(_, document)| document.clone()).collect())
    }

    pub(super) fn listen(&self, signals: Vec<Signal>) -> Result<Listener> {
        Ok(self.bell.listen(signals))
    }
}
