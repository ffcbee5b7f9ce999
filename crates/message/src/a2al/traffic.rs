//! Many notes, and the threads that they form.

use foldhash::{HashMap, HashMapExt};

use super::note::Parsed;
use super::{date, fields, locate};
use crate::message::check_size;
use crate::problem::{Problem, Result, first_in};

/// The notes of several texts, for what spans a thread: definitions, attestations and harvests.
///
/// A note belongs to the thread that its `thread` names, or else to that of the note it replies to.
/// `in-reply-to` names a note by its `id`, or by its file's name with or without the extension.
#[derive(Default)]
pub struct Traffic<'a> {
    pub(super) sources: Vec<Source<'a>>,
    pub(super) entries: Vec<Entry<'a>>,
}

pub(super) struct Source<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a str,
    /// Why it holds no note.
    pub(super) fault: Option<Problem>,
}

pub(super) struct Entry<'a> {
    /// Its place among the entries.
    pub(super) index: usize,
    pub(super) source: usize,
    pub(super) parsed: Parsed<'a>,
}

impl Entry<'_> {
    /// The ids of the notes that it replies to.
    pub(super) fn links(&self) -> impl Iterator<Item = &str> {
        self.parsed.note.get("in-reply-to").into_iter().flat_map(fields::ids)
    }
}

#[derive(PartialEq, Eq, Hash, Clone, Copy)]
enum ThreadKey<'t> {
    Named(&'t str),
    BegunBy(usize),
}

/// Where a note stands: its thread, and what orders it there.
#[derive(Clone, Copy)]
struct Standing<'t> {
    thread: ThreadKey<'t>,
    moment: Option<jiff::Timestamp>,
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
        let (source, first) = (self.sources.len(), self.entries.len());
        let too_large = check_size(text).err();
        let notes = if too_large.is_some() { Vec::new() } else { locate::all_notes(text) };
        for place in 0..notes.len() {
            self.entries.push(Entry {
                index: self.entries.len(),
                source,
                parsed: Parsed::read(text, &notes, place),
            });
        }
        let added = &self.entries[first..];
        let fault = too_large.or_else(|| added.is_empty().then(|| locate::missing_header(text)));
        let faults = fault.iter().chain(added.iter().flat_map(|entry| &entry.parsed.header.faults));
        let first_fault = first_in(faults.cloned().collect(), text);
        self.sources.push(Source { name, text, fault });
        first_fault.map_or(Ok(()), Err)
    }

    /// The names that a reply may give a note.
    pub(super) fn names<'t>(&'t self, entry: &'t Entry) -> impl Iterator<Item = &'t str> {
        let path = self.sources[entry.source].name;
        let is_first = entry.index == 0 || self.entries[entry.index - 1].source != entry.source;
        let file = path.rsplit(['/', '\\']).next().filter(|_| is_first);
        let stem = file.and_then(|file| Some(file.rsplit_once('.')?.0));
        entry.parsed.note.get("id").into_iter().chain(file).chain(stem)
    }

    /// For each entry, the first note here that it replies to.
    fn parents(&self) -> Vec<Option<usize>> {
        let mut by_name = HashMap::new();
        for entry in self.entries.iter().rev() {
            by_name.extend(self.names(entry).map(|name| (name, entry.index)));
        }
        let parent = |entry: &Entry| {
            entry
                .links()
                .filter_map(|id| by_name.get(id).copied())
                .find(|&parent| parent != entry.index)
        };
        self.entries.iter().map(parent).collect()
    }

    /// Each thread's notes by date, a reply after what it answers, and else as they were added.
    pub(super) fn threads(&self) -> Vec<Vec<&Entry<'a>>> {
        let (mut threads, mut places) = (Vec::<Vec<&Entry>>::new(), HashMap::new());
        let standings = self.standings();
        for (entry, standing) in self.entries.iter().zip(&standings) {
            let place = *places.entry(standing.thread).or_insert(threads.len());
            threads.resize_with(threads.len().max(place + 1), Vec::new);
            threads[place].push(entry);
        }
        for thread in &mut threads {
            thread
                .sort_by_key(|entry| (standings[entry.index].moment, standings[entry.index].depth));
        }
        threads
    }

    fn standings(&self) -> Vec<Standing<'_>> {
        let mut parents = self.parents();
        let mut standings: Vec<Option<Standing>> = vec![None; parents.len()];
        for start in 0..parents.len() {
            // Each link is taken as it is followed, so that a ring of replies ends.
            let (mut unplaced, mut next) = (Vec::new(), Some(start));
            while let Some(index) = next.filter(|&index| standings[index].is_none()) {
                next = parents[index].take();
                unplaced.push((index, next));
            }
            for (index, parent) in unplaced.into_iter().rev() {
                let parent = parent.and_then(|parent| standings[parent]);
                standings[index].get_or_insert(self.entries[index].standing(parent));
            }
        }
        standings.into_iter().flatten().collect()
    }
}

impl Entry<'_> {
    fn standing<'t>(&'t self, parent: Option<Standing<'t>>) -> Standing<'t> {
        let note = &self.parsed.note;
        let named = |key| note.get(key).map(ThreadKey::Named);
        let thread = named("thread").or(parent.map(|parent| parent.thread)).or_else(|| named("id"));
        Standing {
            thread: thread.unwrap_or(ThreadKey::BegunBy(self.index)),
            moment: note
                .get("date")
                .and_then(date::moment)
                .max(parent.and_then(|parent| parent.moment)),
            depth: parent.map_or(0, |parent| parent.depth + 1),
        }
    }
}
