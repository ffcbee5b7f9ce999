//! Finds the strings that follow from other columns: `https://example.com/users/<login>`.

use std::ops::Range;

use smallvec::SmallVec;

use super::columns::Column;
use super::template::{Piece, Pieces};
use crate::estimate::{Cost, estimate};
use crate::tree::{ABSENT, Id, Kind, Tree};

/// Longer strings are prose or payloads, and not looked into.
const MAX_MODEL_BYTES: usize = 400;

/// A guess at a column's pattern, made from one of its strings.
pub(super) struct Guess {
    model: Id,
    atoms: Atoms,
}

type Atoms = SmallVec<[Atom; 4]>;

#[derive(Clone)]
enum Atom {
    /// A range of the model string.
    Text(Range<usize>),
    Hole(usize),
}

/// The columns of some rows, and those of them that may fill holes.
pub(super) struct Sources<'c, 'a> {
    pub(super) tree: &'c Tree<'a>,
    pub(super) columns: &'c [Column],
    pub(super) usable: &'c [usize],
}

/// A column that is one pattern around a part of its own in each row.
pub(super) struct Affixes {
    pub(super) before: Guess,
    pub(super) after: Guess,
    /// For each row, where its part is. `None` for an absent key, or a value that doesn't fit.
    pub(super) parts: Vec<Option<Range<usize>>>,
}

/// How much of a text some atoms match.
struct Matched {
    atoms: usize,
    bytes: usize,
}

/// Whether a hole may begin or end here without cutting a word.
fn is_word_boundary(text: &[u8], at: usize) -> bool {
    at == 0 || at == text.len() || !is_word_byte(text[at - 1]) || !is_word_byte(text[at])
}

/// Adds a range of the model string, unless it is empty.
fn push_text(atoms: &mut Atoms, range: Range<usize>) {
    if !range.is_empty() {
        atoms.push(Atom::Text(range));
    }
}

impl Atom {
    fn starts_with_any(&self, model: &str, marks: &[u8]) -> bool {
        matches!(self, Self::Text(range) if marks.contains(&model.as_bytes()[range.start]))
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

impl Sources<'_, '_> {
    /// What a column puts into a hole in this row, if it can.
    #[inline]
    fn filling(&self, column: usize, row: usize) -> Option<&str> {
        let cell = self.columns[column].cells[row];
        if self.tree.is(cell, Kind::String) || self.tree.is(cell, Kind::Number) {
            Some(self.tree.text(cell))
        } else {
            None
        }
    }

    /// The likeliest pattern of a column, and for each row whether it fits.
    pub(super) fn best_guess(&self, column: &Column) -> Option<(Guess, Vec<bool>)> {
        let rows = column.cells.len();
        let probes = (0..rows).step_by(rows.div_ceil(6));
        let mut best: Option<(usize, Guess)> = None;
        for row in [rows / 2, 0, rows - 1] {
            let Some(guess) = self.sound_guess(column, row) else { continue };
            let has_holes = guess.holes().next().is_some();
            let score =
                probes.clone().filter(|&row| has_holes && self.fits(&guess, column, row)).count();

            if best.as_ref().is_none_or(|(best_score, _)| score > *best_score) {
                best = Some((score, guess));
            }
            if score == probes.len() {
                break;
            }
        }

        let (score, guess) = best?;
        let fits = (0..rows).map(|row| score > 0 && self.fits(&guess, column, row)).collect();
        Some((guess, fits))
    }

    /// A guess without the holes that match by chance.
    ///
    /// A column that is nearly constant matches any text that happens to hold its value, so it
    /// must prove itself in the rows where it differs.
    fn sound_guess(&self, column: &Column, row: usize) -> Option<Guess> {
        let guess = self.guess(column, row)?;
        let by_chance: Vec<usize> =
            guess.holes().filter(|&source| self.is_chance(&guess, column, row, source)).collect();
        if by_chance.is_empty() {
            return Some(guess);
        }

        let usable: Vec<usize> =
            self.usable.iter().copied().filter(|source| !by_chance.contains(source)).collect();
        Sources { usable: &usable, ..*self }.guess(column, row)
    }

    /// Whether a hole's source is nearly constant, and the guess mostly fails where it differs from `row`.
    fn is_chance(&self, guess: &Guess, column: &Column, row: usize, source: usize) -> bool {
        let Column { cells, stats, .. } = &self.columns[source];
        if stats.mode_count * 2 <= cells.len() {
            return false;
        }

        let mut votes = 0;
        for other in (0..cells.len()).filter(|&other| cells[other] != cells[row]).take(8) {
            votes += if self.fits(guess, column, other) { 1 } else { -1 };
        }
        votes < 0
    }

    /// Puts holes wherever a string holds the whole value of another column in its row.
    fn guess(&self, column: &Column, row: usize) -> Option<Guess> {
        let model = column.cells[row];
        if !self.tree.is(model, Kind::String) {
            return None;
        }
        let text = self.tree.text(model).as_bytes();
        if text.len() > MAX_MODEL_BYTES || text.contains(&b'\\') {
            return None;
        }

        let mut fillings = SmallVec::<[_; 16]>::new();
        // The bytes that some filling begins with, which spares the search at most places.
        let mut begins = [false; 256];
        for &source in self.usable {
            if let Some(value) = self.filling(source, row).map(str::as_bytes)
                && (1..text.len()).contains(&value.len())
            {
                begins[usize::from(value[0])] = true;
                fillings.push((source, value));
            }
        }

        let mut atoms = Atoms::new();
        let mut text_start = 0;
        let mut at = 0;
        while let Some(skipped) = text[at..].iter().position(|&byte| begins[usize::from(byte)]) {
            at += skipped;
            let candidates = if is_word_boundary(text, at) { &fillings[..] } else { &[] };
            let found = candidates.iter().filter(|(_, value)| {
                text[at] == value[0]
                    && text[at..].starts_with(value)
                    && is_word_boundary(text, at + value.len())
            });
            // Reversed, so that the earliest source wins among values of one length.
            let Some(&(source, value)) = found.rev().max_by_key(|(_, value)| value.len()) else {
                at += 1;
                continue;
            };

            push_text(&mut atoms, text_start..at);
            atoms.push(Atom::Hole(source));
            at += value.len();
            text_start = at;
        }
        push_text(&mut atoms, text_start..text.len());
        Some(Guess { model, atoms })
    }

    fn render<'s>(&'s self, model: &'s str, atom: &Atom, row: usize) -> Option<&'s [u8]> {
        match atom {
            Atom::Text(range) => Some(&model.as_bytes()[range.clone()]),
            Atom::Hole(source) => self.filling(*source, row).map(str::as_bytes),
        }
    }

    /// Whether a guess gives a row's cell. An absent hole gives an absent key.
    fn fits(&self, guess: &Guess, column: &Column, row: usize) -> bool {
        let cell = column.cells[row];
        if cell == ABSENT {
            return guess.holes().any(|source| self.columns[source].cells[row] == ABSENT);
        }
        if self.tree.kind(cell) != Kind::String {
            return false;
        }

        let text = self.tree.text(cell).as_bytes();
        let matched = self.head(self.tree.text(guess.model), &guess.atoms, row, text);
        matched.atoms == guess.atoms.len() && matched.bytes == text.len()
    }

    /// The longest beginning and end that nearly all of a column's strings share, cut at separators.
    pub(super) fn affixes(&self, guess: &Guess, column: &Column) -> Option<Affixes> {
        let model = self.tree.text(guess.model);
        let atoms = guess.split_at_separators(model);
        let head_len =
            self.shared_atoms(column, |row, text| self.head(model, &atoms, row, text).atoms);
        let tail_len =
            self.shared_atoms(column, |row, text| self.tail(model, &atoms, row, text).atoms);
        let head = &atoms[..head_len];
        let tail = &atoms[atoms.len() - tail_len..];

        let before = match head.iter().rposition(|atom| atom.starts_with_any(model, b"/:#=")) {
            Some(last) => &head[..=last],
            None => &[],
        };
        let after = match tail.iter().position(|atom| atom.starts_with_any(model, b"/:?#&.")) {
            Some(first) => &tail[first..],
            None => &[],
        };

        // With the shared end too few rows may fit, and the beginning alone may still do.
        for after in [after, &[]] {
            let parts: Vec<_> = (0..column.cells.len())
                .map(|row| {
                    self.part_between(model, before, after, row, self.plain_string(column, row)?)
                })
                .collect();
            if parts.iter().flatten().count() * 5 >= column.stats.present * 4 {
                return Some(Affixes {
                    before: guess.rejoined(before),
                    after: guess.rejoined(after),
                    parts,
                });
            }
        }
        None
    }

    /// The range of a row's text between `before` and `after`, if it has both and something between.
    fn part_between(
        &self,
        model: &str,
        before: &[Atom],
        after: &[Atom],
        row: usize,
        text: &[u8],
    ) -> Option<Range<usize>> {
        let head = self.head(model, before, row, text);
        let tail = self.tail(model, after, row, text);
        if head.atoms < before.len()
            || tail.atoms < after.len()
            || head.bytes + tail.bytes >= text.len()
        {
            return None;
        }
        Some(head.bytes..text.len() - tail.bytes)
    }

    /// A row's string, if it has no escapes that a cut could split.
    fn plain_string(&self, column: &Column, row: usize) -> Option<&[u8]> {
        let cell = column.cells[row];
        if !self.tree.is(cell, Kind::String) {
            return None;
        }
        let text = self.tree.text(cell).as_bytes();
        if text.contains(&b'\\') { None } else { Some(text) }
    }

    /// How many atoms nine rows in ten match.
    fn shared_atoms(&self, column: &Column, matched: impl Fn(usize, &[u8]) -> usize) -> usize {
        let probes = (0..column.cells.len()).step_by(column.cells.len().div_ceil(64));
        let mut counts: Vec<_> =
            probes.filter_map(|row| Some(matched(row, self.plain_string(column, row)?))).collect();
        counts.sort_unstable();
        counts.get(counts.len() / 10).copied().unwrap_or(0)
    }

    /// How many of the first atoms a text begins with, and how many bytes they are.
    fn head(&self, model: &str, atoms: &[Atom], row: usize, text: &[u8]) -> Matched {
        let mut rest = text;
        let mut count = 0;
        for atom in atoms {
            let Some(piece) = self.render(model, atom, row) else { break };
            let Some(shorter) = rest.strip_prefix(piece) else { break };
            rest = shorter;
            count += 1;
        }
        Matched { atoms: count, bytes: text.len() - rest.len() }
    }

    /// How many of the last atoms a text ends with, and how many bytes they are.
    fn tail(&self, model: &str, atoms: &[Atom], row: usize, text: &[u8]) -> Matched {
        let mut rest = text;
        let mut count = 0;
        for atom in atoms.iter().rev() {
            let Some(piece) = self.render(model, atom, row) else { break };
            let Some(shorter) = rest.strip_suffix(piece) else { break };
            rest = shorter;
            count += 1;
        }
        Matched { atoms: count, bytes: text.len() - rest.len() }
    }
}

impl Guess {
    pub(super) fn holes(&self) -> impl Iterator<Item = usize> {
        self.atoms.iter().filter_map(|atom| match atom {
            Atom::Hole(source) => Some(*source),
            Atom::Text(_) => None,
        })
    }

    /// What it costs to write once.
    pub(super) fn cost(&self, tree: &Tree) -> Cost {
        let costs = self.atoms.iter().map(|atom| match atom {
            Atom::Text(range) => estimate(&tree.text(self.model)[range.clone()]),
            Atom::Hole(_) => 3.0,
        });
        costs.sum()
    }

    /// The `key` of a final `?key=` or `&key=`, which says what comes next.
    pub(super) fn query_key(&self, tree: &Tree) -> Option<String> {
        let Some(Atom::Text(range)) = self.atoms.last() else { return None };
        let text = &tree.text(self.model)[range.clone()];
        let (_, key) = text.strip_suffix('=')?.rsplit_once(['?', '&'])?;
        if key.len() > 2 { Some(key.to_owned()) } else { None }
    }

    pub(super) fn into_pieces(self, tree: &mut Tree) -> Pieces {
        let pieces = self.atoms.into_iter().map(|atom| match atom {
            Atom::Text(range) => Piece::Text(tree.part_of(self.model, range, false)),
            Atom::Hole(source) => Piece::Hole(source),
        });
        pieces.collect()
    }

    /// The same atoms, with each separator one of its own.
    fn split_at_separators(&self, model: &str) -> Atoms {
        let mut atoms = Atoms::with_capacity(32);
        for atom in &self.atoms {
            let Atom::Text(range) = atom else {
                atoms.push(atom.clone());
                continue;
            };

            let mut start = range.start;
            for at in range.clone().filter(|&at| b"/:?#&=.".contains(&model.as_bytes()[at])) {
                push_text(&mut atoms, start..at);
                atoms.push(Atom::Text(at..at + 1));
                start = at + 1;
            }
            push_text(&mut atoms, start..range.end);
        }
        atoms
    }

    fn rejoined(&self, split: &[Atom]) -> Self {
        let mut atoms = Atoms::new();
        for atom in split {
            match (atoms.last_mut(), atom) {
                (Some(Atom::Text(last)), Atom::Text(next)) => last.end = next.end,
                _ => atoms.push(atom.clone()),
            }
        }
        Self { model: self.model, atoms }
    }
}
