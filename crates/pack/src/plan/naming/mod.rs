//! Finds names that say what they stand for and which one, each unlike all the others.

mod sites;
mod templates;
mod values;
mod words;

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::Bound;

use foldhash::HashSet;
use foldhash::quality::FixedState;

pub(super) use sites::Sites;
pub(super) use templates::is_called_after;
pub(super) use values::Beginning;
pub(crate) use words::split_camel_case;

/// Nobody looks up more names than this, and the cap keeps huge inputs as quick as small ones.
const MAX_NAMES: usize = 2048;

const HASHER: FixedState = FixedState::with_seed(0);

/// Hands out names, and remembers those that are taken.
#[derive(Clone, Default)]
pub(super) struct Namer {
    /// In lower case.
    taken: BTreeSet<String>,
    /// The hash of each taken name with one letter left out, to find those that differ by just that letter.
    blanked: HashSet<u64>,
    /// A word for this text, which sets its names apart from the same words in earlier texts.
    qualifier: Option<String>,
}

impl Namer {
    pub(super) fn is_full(&self) -> bool {
        self.taken.len() >= MAX_NAMES
    }

    /// Sets the qualifier from a file's name.
    pub(super) fn qualify_by(&mut self, file: &str) {
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        self.qualifier = words::words(words::head(stem)).last().map(str::to_lowercase);
    }

    /// Takes the first name that is unlike all names so far.
    fn take_first(&mut self, mut candidates: impl Iterator<Item = String>) -> Option<String> {
        if self.is_full() {
            return None;
        }
        let name = candidates.find(|name| self.is_distinct(&name.to_lowercase()))?;
        self.take(&name);
        Some(name)
    }

    pub(super) fn take(&mut self, name: &str) {
        let name = name.to_lowercase();
        self.blanked.extend(blankings(&name));
        self.taken.insert(name);
    }

    /// No name begins with another, and none differs from another by one letter.
    fn is_distinct(&self, name: &str) -> bool {
        // In sorted order, a name that begins with another stands next to it.
        let next = self.taken.range::<str, _>((Bound::Included(name), Bound::Unbounded)).next();
        let previous =
            self.taken.range::<str, _>((Bound::Unbounded, Bound::Excluded(name))).next_back();
        !next.is_some_and(|next| next.starts_with(name))
            && !previous.is_some_and(|previous| name.starts_with(previous))
            && !blankings(name).any(|blanked| self.blanked.contains(&blanked))
    }
}

/// For each letter of a name, a hash of the name with a blank in its place.
fn blankings(name: &str) -> impl Iterator<Item = u64> {
    // A sum, so that one letter's part can be taken out and a blank's put in.
    let parts = name.chars().zip(0_u32..).map(|(c, place)| (place, HASHER.hash_one((place, c))));
    let whole = parts.clone().fold(0_u64, |sum, (_, part)| sum.wrapping_add(part));
    // Readers do tell numbers apart by one digit.
    let letters = parts.zip(name.chars()).filter(|(_, c)| !c.is_ascii_digit());
    letters.map(move |((place, part), _)| {
        whole.wrapping_sub(part).wrapping_add(HASHER.hash_one(place))
    })
}
