//! Reads all that a test command printed. One command may run several runners, even at once.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::failures::{Failure, failure_at};
use super::routine::{is_routine, listed_failure, names_of};
use super::totals::{is_passed_go_package, passed_count};

/// What ends the label that pnpm, turbo, lerna, docker compose or concurrently puts before each line.
const LABEL_ENDS: [&str; 3] = [": ", "| ", "] "];
const MAX_LABEL_BYTES: usize = 200;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Results {
    /// `None` if no runner's totals were found.
    pub(super) passed: Option<usize>,
    pub(super) failures: Vec<Failure>,
}

impl Results {
    pub(super) fn add_passed(&mut self, count: usize) {
        self.passed = Some(self.passed.unwrap_or(0).saturating_add(count));
    }

    /// Adds what a second source says of the same run. It knows a test by the end of its name.
    pub(super) fn complete_with(&mut self, other: &Self) {
        self.passed = self.passed.max(other.passed);

        // Two classes may have tests of one name, so each known failure stands for just one of the other's.
        let mut unmatched = BTreeMap::<_, Vec<_>>::new();
        for failure in &other.failures {
            unmatched.entry(own_name(&failure.name)).or_default().push(failure);
        }
        for known in &mut self.failures {
            let Some(candidates) = unmatched.get_mut(own_name(&known.name)) else { continue };
            if candidates.is_empty() {
                continue;
            }
            let best = candidates.iter().position(|failure| failure.name.ends_with(&known.name));
            let same = candidates.swap_remove(best.unwrap_or(0));
            if known.message.is_empty() {
                known.message.clone_from(&same.message);
            }
        }
        self.failures.extend(unmatched.into_values().flatten().cloned());
    }
}

/// A test's name without its file, class or suite, and without pytest's `ERROR at setup of`.
fn own_name(name: &str) -> &str {
    let name = name
        .strip_prefix("ERROR at ")
        .and_then(|rest| rest.split_once(" of "))
        .map_or(name, |(_, test)| test);
    name.rsplit(['.', ':', '>', '›']).next().unwrap_or(name).trim()
}

/// The results, and the lines that no reader understands.
pub(super) fn read(output: &str) -> (Results, Vec<&str>) {
    let lines: Vec<_> = output.lines().collect();
    let mut results = Results::default();
    let mut unknown = Vec::new();

    for (label, indices) in by_label(&lines) {
        let own_lines: Vec<_> =
            indices.iter().map(|&index| lines[index].get(label.len()..).unwrap_or("")).collect();
        let first_new = results.failures.len();
        let own_unknown = read_lines(&own_lines, &mut results);
        unknown.extend(own_unknown.into_iter().map(|position| indices[position]));

        if let Some(package) = label.split([' ', ':']).next().filter(|word| !word.is_empty()) {
            for failure in &mut results.failures[first_new..] {
                failure.name = format!("{package}: {}", failure.name);
            }
        }
    }

    // Without `-v`, go counts no tests, so what it says of an empty package is no total.
    if results.passed == Some(0) && lines.iter().any(|line| is_passed_go_package(line)) {
        results.passed = None;
    }
    unknown.sort_unstable();
    (results, unknown.into_iter().map(|index| lines[index]).collect())
}

/// The indices of the lines by their label, which is empty for lines that have none.
///
/// A start of a line counts as a label if it stands before a runner's totals somewhere.
fn by_label<'l>(lines: &[&'l str]) -> BTreeMap<&'l str, Vec<usize>> {
    let mut labels = BTreeMap::new();
    for line in lines.iter().filter(|line| passed_count(line).is_none()) {
        for label in possible_labels(line) {
            if line.get(label.len() + 1..).and_then(passed_count).is_some() {
                labels.insert(label, &line[..=label.len()]);
            }
        }
    }

    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, line) in lines.iter().enumerate() {
        let label = possible_labels(line).find_map(|label| labels.get(label).copied());
        groups.entry(label.unwrap_or("")).or_default().push(index);
    }
    groups
}

/// Each is without the space that follows it, which an empty line may lack.
fn possible_labels(line: &str) -> impl Iterator<Item = &str> {
    let ends = LABEL_ENDS.iter().filter_map(|end| match line.find(end) {
        Some(at) => Some(at + 1),
        None if line.ends_with(end.trim_end()) => Some(line.len()),
        None => None,
    });
    ends.filter(|&end| end <= MAX_LABEL_BYTES && !line.starts_with(' ')).map(|end| &line[..end])
}

/// Adds to `results`, and returns the positions of the lines that it doesn't understand.
fn read_lines(lines: &[&str], results: &mut Results) -> Vec<usize> {
    let mut is_understood: Vec<_> = lines.iter().map(|line| is_routine(line)).collect();
    let mut seen = BTreeSet::new();

    for (index, line) in lines.iter().enumerate() {
        if let Some(passed) = passed_count(line) {
            results.add_passed(passed);
        }
        let Some(reported) = failure_at(lines, index) else { continue };
        for range in reported.lines {
            is_understood[range].fill(true);
        }

        // jest repeats the failures in its summary, and Node reports a suite as failed beside its test.
        let is_suite = reported.failure.message.contains("failureType: 'subtestsFailed'");
        if !is_suite && seen.insert(reported.failure.clone()) {
            results.failures.push(reported.failure);
        }
    }

    let names: BTreeSet<_> = seen.iter().flat_map(names_of).collect();
    let unknown = (0..lines.len()).filter(|&index| {
        !is_understood[index]
            && !listed_failure(lines[index]).is_some_and(|name| names.contains(name))
    });
    unknown.collect()
}
