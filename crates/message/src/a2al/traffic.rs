//! Many notes, and the threads that they form.

use foldhash::{HashMap, HashMapExt};

use super::header::{date, fields};
use super::note::{Parsed, find};
use crate::message::check_size;
use crate::problem::{Problem, Result, fail_on_first};

/// The notes of several texts, for what spans a thread: definitions, attestations and harvests.
///
/// A note belongs to the thread that its `thread` names, or else to that of the note it replies to.
/// `in-reply-to` names a note by its `id`, or by its file's name with or without the extension.
#[derive(Default)]
pub struct Traffic<'a> {
    pub(super) sources: Vec<Source<'a>>,
    pub(super) entries: Vec<Entry<'a>>,
}

/// One text that was added.
pub(super) struct Source<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a str,
    /// Why it holds no note, if it doesn't.
    pub(super) fault: Option<Problem>,
}

/// One note of a source.
pub(super) struct Entry<'a> {
    /// Its index among the entries.
    pub(super) index: usize,
    /// The index of its source.
    pub(super) source: usize,
    pub(super) parsed: Parsed<'a>,
}

impl Entry<'_> {
    /// The ids of the notes that it replies to.
    pub(super) fn links(&self) -> impl Iterator<Item = &str> {
        self.parsed.note.get("in-reply-to").into_iter().flat_map(fields::ids)
    }

    fn position<'t>(&'t self, parent: Option<Position<'t>>) -> Position<'t> {
        let note = &self.parsed.note;
        let thread = if let Some(name) = note.get("thread") {
            ThreadKey::Named(name)
        } else if let Some(parent) = parent {
            parent.thread
        } else if let Some(id) = note.get("id") {
            // Other notes may name this one's id as their `thread`.
            ThreadKey::Named(id)
        } else {
            ThreadKey::BegunBy(self.index)
        };

        let moment = note.get("date").and_then(date::moment);
        match parent {
            // A reply is never sorted before its parent, even if its date is earlier.
            Some(parent) => {
                Position { thread, moment: moment.max(parent.moment), depth: parent.depth + 1 }
            }
            None => Position { thread, moment, depth: 0 },
        }
    }
}

#[derive(PartialEq, Eq, Hash, Clone, Copy)]
enum ThreadKey<'t> {
    Named(&'t str),
    BegunBy(usize),
}

/// A note's thread, and what orders it within that thread.
#[derive(Clone, Copy)]
struct Position<'t> {
    thread: ThreadKey<'t>,
    moment: Option<jiff::Timestamp>,
    /// How many replies lead from the start of the thread to it.
    depth: usize,
}

impl<'a> Traffic<'a> {
    /// No notes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the notes of a text, as [`split`](super::split) finds them. `name` is its file's path, or any label.
    ///
    /// # Errors
    ///
    /// The first fault that keeps a note from being read. The text is added even so.
    pub fn add(&mut self, name: &'a str, text: &'a str) -> Result<()> {
        let first_entry = self.entries.len();
        self.add_unchecked(name, text);

        let mut faults = Vec::new();
        faults.extend(self.sources.last().and_then(|source| source.fault.clone()));
        for entry in &self.entries[first_entry..] {
            faults.extend_from_slice(&entry.parsed.header.fatal);
        }
        fail_on_first(faults, text)
    }

    /// Adds the notes of a text. Any faults are kept with the source and its entries.
    pub(super) fn add_unchecked(&mut self, name: &'a str, text: &'a str) {
        if let Err(too_large) = check_size(text) {
            self.sources.push(Source { name, text, fault: Some(too_large) });
            return;
        }

        let source = self.sources.len();
        let notes = find::all_notes(text);
        for index in 0..notes.len() {
            let parsed = Parsed::read(text, &notes, index);
            self.entries.push(Entry { index: self.entries.len(), source, parsed });
        }

        let fault = if notes.is_empty() { Some(find::missing_header(text)) } else { None };
        self.sources.push(Source { name, text, fault });
    }

    /// The names by which a reply may refer to a note.
    pub(super) fn names<'t>(&'t self, entry: &'t Entry) -> impl Iterator<Item = &'t str> {
        // A file's name refers to the first note in it.
        let path = self.sources[entry.source].name;
        let is_first = entry.index == 0 || self.entries[entry.index - 1].source != entry.source;
        let file = if is_first { path.rsplit(['/', '\\']).next() } else { None };
        let stem = file.and_then(|file| file.rsplit_once('.')).map(|(stem, _)| stem);

        [entry.parsed.note.get("id"), file, stem].into_iter().flatten()
    }

    /// For each entry, the first note here that it replies to.
    fn parents(&self) -> Vec<Option<usize>> {
        // If several notes have the same name, it refers to the earliest.
        let mut by_name = HashMap::new();
        for entry in &self.entries {
            for name in self.names(entry) {
                by_name.entry(name).or_insert(entry.index);
            }
        }

        let mut parents = Vec::with_capacity(self.entries.len());
        for entry in &self.entries {
            let mut linked = entry.links().filter_map(|id| by_name.get(id).copied());
            parents.push(linked.find(|&index| index != entry.index));
        }
        parents
    }

    /// The notes of each thread, sorted by date. A reply comes after what it answers, and other
    /// ties keep the order in which the notes were added.
    pub(super) fn threads(&self) -> Vec<Vec<&Entry<'a>>> {
        let positions = self.positions();
        let mut threads: Vec<Vec<&Entry>> = Vec::new();
        let mut thread_indexes = HashMap::new();
        for (entry, position) in self.entries.iter().zip(&positions) {
            let index = *thread_indexes.entry(position.thread).or_insert(threads.len());
            if index == threads.len() {
                threads.push(Vec::new());
            }
            threads[index].push(entry);
        }

        for thread in &mut threads {
            thread.sort_by_key(|entry| {
                let Position { moment, depth, .. } = positions[entry.index];
                (moment, depth)
            });
        }
        threads
    }

    /// The position of each entry, which depends on that of the note it replies to.
    fn positions(&self) -> Vec<Position<'_>> {
        let mut parents = self.parents();
        let mut positions: Vec<Option<Position>> = vec![None; parents.len()];
        for start in 0..parents.len() {
            // Walk up to a note that has its position. Each link is removed as it is followed, so
            // that a cycle of replies ends.
            let mut chain = Vec::new();
            let mut next = Some(start);
            while let Some(index) = next
                && positions[index].is_none()
            {
                next = parents[index].take();
                chain.push((index, next));
            }

            // In a cycle one note is in the chain twice, and keeps the position that it gets first.
            for (index, parent) in chain.into_iter().rev() {
                let parent_position = parent.and_then(|parent| positions[parent]);
                positions[index].get_or_insert(self.entries[index].position(parent_position));
            }
        }
        positions.into_iter().flatten().collect()
    }
}
