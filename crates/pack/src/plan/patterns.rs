//! Finds the strings that follow from other columns: `https://example.com/users/<login>`.

use std::ops::Range;

use super::columns::Column;
use super::template::Piece;
use crate::estimate::{Cost, estimate};
use crate::tree::{ABSENT, Id, Kind, Tree};

/// Longer strings are prose or payloads, and not looked into.
const LONGEST: usize = 400;

/// A guess at a column's pattern, made from one of its strings.
pub(super) struct Guess {
    model: Id,
    atoms: Vec<Atom>,
}

#[derive(Clone)]
enum Atom {
    /// A range of the model string.
    Text(Range<usize>),
    Hole(usize),
}

/// The columns of a draft, and those of them that may fill holes.
pub(super) struct Sources<'c, 'a> {
    pub(super) tree: &'c Tree<'a>,
    pub(super) columns: &'c [Column],
    pub(super) usable: &'c [usize],
}

/// A column that is one pattern around a part of its own in each row.
pub(super) struct Framing {
    pub(super) before: Guess,
    pub(super) after: Guess,
    /// For each row, where its part is. `None` for an absent key, or a value that doesn't fit.
    pub(super) parts: Vec<Option<Range<usize>>>,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii()
}

impl Sources<'_, '_> {
    /// What a column puts into a hole in this row, if it can.
    fn filling(&self, column: usize, row: usize) -> Option<&str> {
        let cell = self.columns[column].cells[row];
        (self.tree.is(cell, Kind::String) || self.tree.is(cell, Kind::Number))
            .then(|| self.tree.text(cell))
    }

    /// The likeliest pattern of a column, and for each row whether it fits.
    pub(super) fn best_guess(&self, column: &Column) -> Option<(Guess, Vec<bool>)> {
        let rows = column.cells.len();
        let probes = (0..rows).step_by(rows.div_ceil(16));
        let mut best: Option<(usize, Guess)> = None;
        for guess in
            [rows / 2, 0, rows - 1].into_iter().filter_map(|row| self.sound_guess(column, row))
        {
            let has_holes = guess.holes().next().is_some();
            let score =
                probes.clone().filter(|&row| has_holes && self.fits(&guess, column, row)).count();
            if best.as_ref().is_none_or(|best| score > best.0) {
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
        let is_chance = |&source: &usize| {
            let Column { cells, census, .. } = &self.columns[source];
            let others = (0..cells.len()).filter(|&other| cells[other] != cells[row]).take(8);
            census.mode_count * 2 > cells.len()
                && others
                    .map(|other| if self.fits(&guess, column, other) { 1 } else { -1 })
                    .sum::<i32>()
                    < 0
        };
        let by_chance: Vec<usize> = guess.holes().filter(is_chance).collect();
        if by_chance.is_empty() {
            return Some(guess);
        }
        let usable: Vec<usize> =
            self.usable.iter().copied().filter(|source| !by_chance.contains(source)).collect();
        Sources { usable: &usable, ..*self }.guess(column, row)
    }

    /// Puts holes wherever a string holds the whole value of another column in its row.
    fn guess(&self, column: &Column, row: usize) -> Option<Guess> {
        let model = Some(column.cells[row]).filter(|&cell| self.tree.is(cell, Kind::String))?;
        let text = self.tree.text(model).as_bytes();
        if text.len() > LONGEST || text.contains(&b'\\') {
            return None;
        }
        let filled = self
            .usable
            .iter()
            .filter_map(|&source| Some((source, self.filling(source, row)?.as_bytes())));
        let fillings: Vec<_> =
            filled.filter(|(_, value)| (1..text.len()).contains(&value.len())).collect();
        let mut begins = [false; 256];
        fillings.iter().for_each(|(_, value)| begins[usize::from(value[0])] = true);
        let is_edge = |at: usize| {
            at == 0 || at == text.len() || !is_word_byte(text[at - 1]) || !is_word_byte(text[at])
        };
        let (mut atoms, mut text_start, mut at) = (Vec::new(), 0, 0);
        while at < text.len() {
            let candidates =
                if begins[usize::from(text[at])] && is_edge(at) { &fillings[..] } else { &[] };
            let found = candidates
                .iter()
                .filter(|(_, value)| text[at..].starts_with(value) && is_edge(at + value.len()));
            let Some(&(source, value)) = found.rev().max_by_key(|(_, value)| value.len()) else {
                at += 1;
                continue;
            };
            atoms.extend((text_start < at).then_some(Atom::Text(text_start..at)));
            atoms.push(Atom::Hole(source));
            at += value.len();
            text_start = at;
        }
        atoms.extend((text_start < at).then_some(Atom::Text(text_start..at)));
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
        let (model, text) = (self.tree.text(guess.model), self.tree.text(cell).as_bytes());
        self.tree.kind(cell) == Kind::String
            && self.head(model, &guess.atoms, row, text) == (guess.atoms.len(), text.len())
    }

    /// The longest beginning and end that nearly all of a column's strings share, cut at separators.
    pub(super) fn frame(&self, guess: &Guess, column: &Column) -> Option<Framing> {
        let model = self.tree.text(guess.model);
        let atoms = guess.split_at_separators(model);
        let cut_at = |marks: &'static [u8]| move |atom: &Atom| matches!(atom, Atom::Text(range) if marks.contains(&model.as_bytes()[range.start]));
        let head =
            &atoms[..self.shared_atoms(column, |row, text| self.head(model, &atoms, row, text).0)];
        let tail = &atoms[atoms.len()
            - self.shared_atoms(column, |row, text| self.tail(model, &atoms, row, text).0)..];
        let before = &head[..head.iter().rposition(cut_at(b"/:#=")).map_or(0, |last| last + 1)];
        let after = &tail[tail.iter().position(cut_at(b"/:?#&.")).unwrap_or(tail.len())..];
        let framing = |after: &[Atom]| {
            let part = |row: usize| {
                let text = self.plain_string(column, row)?;
                let (head, tail) =
                    (self.head(model, before, row, text), self.tail(model, after, row, text));
                (head.0 == before.len() && tail.0 == after.len() && head.1 + tail.1 < text.len())
                    .then(|| head.1..text.len() - tail.1)
            };
            let parts: Vec<_> = (0..column.cells.len()).map(part).collect();
            let fits_most = parts.iter().flatten().count() * 5 >= column.census.present * 4;
            fits_most.then(|| Framing {
                before: guess.rejoined(before),
                after: guess.rejoined(after),
                parts,
            })
        };
        framing(after).or_else(|| framing(&[]))
    }

    fn plain_string(&self, column: &Column, row: usize) -> Option<&[u8]> {
        let cell = Some(column.cells[row]).filter(|&cell| self.tree.is(cell, Kind::String))?;
        Some(self.tree.text(cell).as_bytes()).filter(|text| !text.contains(&b'\\'))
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
    fn head(&self, model: &str, atoms: &[Atom], row: usize, text: &[u8]) -> (usize, usize) {
        let mut rest = text;
        let stripped = atoms.iter().map_while(|atom| {
            rest = rest.strip_prefix(self.render(model, atom, row)?)?;
            Some(())
        });
        (stripped.count(), text.len() - rest.len())
    }

    /// How many of the last atoms a text ends with, and how many bytes they are.
    fn tail(&self, model: &str, atoms: &[Atom], row: usize, text: &[u8]) -> (usize, usize) {
        let mut rest = text;
        let stripped = atoms.iter().rev().map_while(|atom| {
            rest = rest.strip_suffix(self.render(model, atom, row)?)?;
            Some(())
        });
        (stripped.count(), text.len() - rest.len())
    }
}

impl Guess {
    fn holes(&self) -> impl Iterator<Item = usize> {
        self.atoms.iter().filter_map(|atom| match atom {
            Atom::Hole(source) => Some(*source),
            Atom::Text(_) => None,
        })
    }

    /// What it costs to write once.
    pub(super) fn cost(&self, tree: &Tree) -> Cost {
        let cost = |atom: &Atom| match atom {
            Atom::Text(range) => estimate(&tree.text(self.model)[range.clone()]),
            Atom::Hole(_) => 3.0,
        };
        self.atoms.iter().map(cost).sum()
    }

    /// The `key` of a final `?key=` or `&key=`, which says what comes next.
    pub(super) fn query_key(&self, tree: &Tree) -> Option<String> {
        let Some(Atom::Text(range)) = self.atoms.last() else { return None };
        let (_, key) =
            tree.text(self.model)[range.clone()].strip_suffix('=')?.rsplit_once(['?', '&'])?;
        Some(key.to_owned()).filter(|key| key.len() > 2)
    }

    pub(super) fn into_pieces(self, tree: &mut Tree) -> Vec<Piece> {
        let piece = |atom| match atom {
            Atom::Text(range) => Piece::Text(tree.part_of(self.model, range, false)),
            Atom::Hole(source) => Piece::Hole(source),
        };
        self.atoms.into_iter().map(piece).collect()
    }

    /// The same atoms, with each separator one of its own.
    fn split_at_separators(&self, model: &str) -> Vec<Atom> {
        let mut atoms = Vec::new();
        for atom in &self.atoms {
            let Atom::Text(range) = atom else {
                atoms.push(atom.clone());
                continue;
            };
            let mut start = range.start;
            for at in range.clone().filter(|&at| b"/:?#&=.".contains(&model.as_bytes()[at])) {
                atoms.extend((start < at).then_some(Atom::Text(start..at)));
                atoms.push(Atom::Text(at..at + 1));
                start = at + 1;
            }
            atoms.extend((start < range.end).then_some(Atom::Text(start..range.end)));
        }
        atoms
    }

    fn rejoined(&self, split: &[Atom]) -> Self {
        let mut atoms: Vec<Atom> = Vec::new();
        for atom in split {
            match (atoms.last_mut(), atom) {
                (Some(Atom::Text(last)), Atom::Text(next)) => last.end = next.end,
                _ => atoms.push(atom.clone()),
            }
        }
        Self { model: self.model, atoms }
    }
}
