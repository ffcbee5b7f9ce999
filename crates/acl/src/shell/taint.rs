//! Follows values through the shell's literal variables, pipes and substitutions, to each word that they reach.

use std::collections::BTreeSet;
use std::ops::Range;

use super::programs::{self, DATA, PLAIN_DATA, PLAIN_WORDS};
use super::scan::{POSITIONAL, Part, Scan, Source};
use super::{Argument, Refusal, is_plain, is_plain_words};

/// Refuses a command in which data could choose a program, or be run as code.
pub(super) fn check(
    scan: &Scan,
    arguments: &[Argument],
    is_restricted: bool,
) -> Result<(), Refusal> {
    let taint = Taint { is_restricted, ..Taint::of(scan, arguments) };
    for command in &scan.commands {
        let words: Vec<_> = command.words.iter().map(|word| taint.spelling(word)).collect();
        let reads_data = command.inputs.iter().any(|sources| taint.has_data(sources));
        programs::check(words, reads_data)?;
    }
    Ok(())
}

/// Which parts of a command hold data, and not code that the program spells out.
struct Taint<'s> {
    arguments: &'s [Argument],
    is_restricted: bool,
    /// The indices of the scan's sources that hold data.
    data: BTreeSet<usize>,
}

impl<'s> Taint<'s> {
    fn of(scan: &'s Scan, arguments: &'s [Argument]) -> Self {
        let mut taint = Self { arguments, is_restricted: false, data: BTreeSet::new() };
        let mut variables = BTreeSet::new();

        // A loop can carry data back to an earlier line, so this goes on until nothing is added.
        loop {
            for (index, source) in scan.sources.iter().enumerate() {
                let is_data = match source {
                    Source::Marker(marker) => !arguments[*marker].is_spelled,
                    Source::Variable(name) => variables.contains(name.as_str()),
                };
                if is_data {
                    taint.data.insert(index);
                }
            }

            let known = variables.len();
            for (name, sources) in &scan.assignments {
                if taint.has_data(sources) {
                    variables.insert(name.as_str());
                }
            }
            // `set` or a function's caller could pass any of it.
            if !taint.data.is_empty() {
                variables.insert(POSITIONAL);
            }
            if variables.len() == known {
                return taint;
            }
        }
    }

    fn has_data(&self, sources: &Range<usize>) -> bool {
        self.data.range(sources.clone()).next().is_some()
    }

    /// A word without its quotes, with a placeholder wherever it holds data.
    fn spelling(&self, word: &[Part]) -> String {
        let mut text = String::new();
        let mut is_split = false;
        for part in word {
            match part {
                Part::Text(literal) => text += literal,
                Part::Marker(index) => match &self.arguments[*index] {
                    Argument { text: literal, is_spelled: true } => text += literal,
                    Argument { text: literal, .. }
                        if is_plain(literal) && !literal.starts_with('-') =>
                    {
                        text.push(PLAIN_DATA);
                    }
                    Argument { text: literal, .. }
                        if is_plain_words(literal) && !self.is_restricted =>
                    {
                        text.push(PLAIN_WORDS);
                    }
                    Argument { .. } => text.push(DATA),
                },
                Part::Expansion { sources, is_quoted } if self.has_data(sources) => {
                    text.push(DATA);
                    is_split |= !is_quoted;
                }
                Part::Expansion { .. } => text.push('$'),
            }
        }

        // Data that the shell splits can end the word, whatever follows it.
        if is_split {
            text.push(DATA);
        }
        text
    }
}
