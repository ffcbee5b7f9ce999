//! Finds the places where some lines stand already.

use foldhash::HashMap;

use super::split::Lines;

/// A run is found by its first lines.
pub(super) const WINDOW: usize = 4;
/// How many places with the same window are tried, the newest first.
const MAX_TRIED: usize = 8;

/// Where a window of lines begins.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) text: usize,
    pub(super) line: usize,
}

#[derive(Default)]
pub(super) struct Index {
    newest: HashMap<u64, usize>,
    /// Each with the place before it that has the same window.
    places: Vec<(Place, Option<usize>)>,
}

impl Index {
    pub(super) fn add(&mut self, window: u64, place: Place) {
        let older = self.newest.insert(window, self.places.len());
        self.places.push((place, older));
    }

    pub(super) fn places(&self, window: u64) -> impl Iterator<Item = Place> {
        let chain =
            std::iter::successors(self.newest.get(&window).copied(), |&at| self.places[at].1);
        chain.take(MAX_TRIED).map(|at| self.places[at].0)
    }
}

/// The hash of the window that begins at a line.
pub(super) fn window_at(lines: &Lines, first: usize) -> u64 {
    let mut hash: u64 = 0;
    for index in first..first + WINDOW {
        hash = hash.rotate_left(13) ^ lines.hash(index);
    }
    hash
}

/// Whether a reader could find a line again by its text.
pub(super) fn is_anchor(lines: &Lines, index: usize) -> bool {
    lines.content(index).trim().len() >= 4 || lines.number(index).is_some()
}

/// An earlier result.
pub(super) struct Text {
    pub(super) number: u64,
    pub(super) lines: Lines,
    /// Its call, if the result itself doesn't show its number.
    pub(super) call: Option<String>,
}

/// The lines of all earlier results.
#[derive(Default)]
pub(crate) struct Texts {
    /// In the order of their numbers.
    pub(super) all: Vec<Text>,
    pub(super) index: Index,
}

impl Texts {
    pub(crate) fn add(&mut self, number: u64, lines: Lines, call: Option<&str>) {
        // Only shown lines are indexed, so that a pointer never leads to another pointer.
        let mut shown_in_a_row = 0;
        for last in 0..lines.len() {
            shown_in_a_row = if lines.is_shown(last) { shown_in_a_row + 1 } else { 0 };
            if shown_in_a_row >= WINDOW {
                let line = last + 1 - WINDOW;
                self.index.add(window_at(&lines, line), Place { text: self.all.len(), line });
            }
        }

        self.all.push(Text { number, lines, call: call.map(String::from) });
    }

    pub(crate) fn get(&self, number: u64) -> Option<&Lines> {
        let at = self.all.binary_search_by_key(&number, |text| text.number).ok()?;
        Some(&self.all[at].lines)
    }
}
