//! What the model has read so far in one conversation.
//!
//! It learns of a result only from the text that went out. So a history that the client kept shrunk
//! leaves the same state as the one that it was made from.

use std::ops::Range;

use foldhash::HashSet;
use tersely_pack::internal::{Values, fnv1a};

use crate::call::Call;
use crate::error::{Error, ErrorKind, Result};
use crate::expand::{Expanded, expand, expand_alone};
use crate::lines::{Lines, Texts};
use crate::mark::{Mark, Marked};
use crate::rewriter::ToolResult;

/// Stands for every file, after an edit that named none.
const ANY_FILE: &str = "";
/// How many results with pointers are remembered, for a model that asks for one again.
const MAX_RECENT: usize = 32;

/// The earlier results that a later one may build on.
#[derive(Default)]
pub struct History {
    pub(crate) values: Values,
    pub(crate) texts: Texts,
    /// The number of the last result.
    count: u64,
    /// How many times the model has spoken.
    turn: u64,
    /// The parts of legends that the model has had.
    explained: HashSet<String>,
    recent: Vec<PointingResult>,
    /// The files whose next read must be whole.
    failed_edits: HashSet<String>,
}

/// A result that had pointers.
struct PointingResult {
    number: u64,
    turn: u64,
    call_hash: u64,
    files: Vec<String>,
    outline_hash: u64,
    targets: Vec<(u64, Range<usize>)>,
}

impl History {
    /// Notes that the model has spoken, so that the next results answer new calls.
    pub fn next_turn(&mut self) {
        self.turn += 1;
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.count + 1
    }

    pub(crate) fn has_explained(&self, legend: &str) -> bool {
        self.explained.contains(legend)
    }

    /// Whether a call reads a file whose last edit failed.
    pub(crate) fn follows_failed_edit(&self, call: &Call) -> bool {
        if !call.gives_file_text() || call.is_edit {
            return false;
        }
        self.failed_edits.contains(ANY_FILE)
            || call.files.iter().any(|file| self.failed_edits.contains(file))
    }

    /// Whether the model asks for text that it has just been given a pointer to.
    ///
    /// Any overlap counts for a file. Other text must be the same, or polling would never get a pointer twice.
    pub(crate) fn is_asked_again(&self, call: &Call, expanded: &Expanded) -> bool {
        // Only a pointer of this turn, of the turn before or of the last result counts.
        let mut latest = self
            .recent
            .iter()
            .filter(|last| last.turn + 1 >= self.turn || last.number == self.count);

        if call.gives_file_text() {
            latest
                .any(|last| may_share_file(call, last) && overlap(&last.targets, &expanded.targets))
        } else {
            latest.any(|last| {
                last.call_hash == call.hash && last.outline_hash == fnv1a(&expanded.outline)
            })
        }
    }

    /// Adds a result that went out with no mark.
    pub(crate) fn add_plain(&mut self, result: &ToolResult, text: &str) {
        self.count += 1;
        self.note_edit(result, text);

        // The model never sees what a program got.
        if !result.call.is_by_program {
            self.texts.add(self.count, Lines::new(text.into()), Some(&result.call.summary));
        }
    }

    /// Adds a result that went out under a numbered mark.
    pub(crate) fn add_marked(&mut self, result: &ToolResult, marked: &Marked, expanded: Expanded) {
        let Expanded { outline, hidden, targets, value } = expanded;
        let Some(number) = marked.mark.number() else { return };

        self.count = number.max(self.count + 1);
        self.note_edit(result, &outline);
        self.explained.extend(marked.legend.split("; ").map(String::from));

        if let Some(value) = value {
            self.values.add(number, value);
        }
        if !targets.is_empty() {
            self.note_pointers(result.call, &outline, targets);
        }

        // Format 1 numbered only its JSON, so a number up to here could mean two results.
        if matches!(marked.mark, Mark::ResultV1 { .. }) {
            self.texts = Texts::default();
            return;
        }

        let mut lines = Lines::new(outline);
        for range in hidden {
            lines.hide(range);
        }
        self.texts.add(number, lines, None);
    }

    /// Takes in a result with a numbered mark, and gives its outline. None if it only looks like one of ours.
    ///
    /// # Errors
    ///
    /// It builds on earlier results, and they are not the ones that it was made from.
    pub(crate) fn adopt(
        &mut self,
        result: &ToolResult,
        marked: &Marked,
        is_in_place: bool,
    ) -> Result<Option<String>> {
        if is_in_place && let Ok(expanded) = expand(marked, result.call, self) {
            let outline = expanded.outline.clone();
            self.add_marked(result, marked, expanded);
            return Ok(Some(outline));
        }

        // A model would read such a text against the wrong base, or against none.
        if builds_on_others(marked, result.call) {
            let message = "a packed result builds on an earlier one that is missing or was changed";
            return Err(Error::base(message));
        }
        Ok(None)
    }

    fn note_edit(&mut self, result: &ToolResult, text: &str) {
        let call = result.call;
        if call.is_edit && (result.is_error || reports_failure(text)) {
            // Of a patch to many files, the error names those that didn't match.
            let named: Vec<_> =
                call.files.iter().filter(|file| text.contains(file.as_str())).cloned().collect();
            self.failed_edits.extend(if named.is_empty() { call.files.clone() } else { named });
            if call.files.is_empty() {
                self.failed_edits.insert(ANY_FILE.into());
            }
        } else if self.follows_failed_edit(call) {
            self.failed_edits.remove(ANY_FILE);
            for file in &call.files {
                self.failed_edits.remove(file);
            }
        }
    }

    fn note_pointers(&mut self, call: &Call, outline: &str, mut targets: Vec<(u64, Range<usize>)>) {
        if self.recent.len() == MAX_RECENT {
            self.recent.remove(0);
        }

        // `overlap` does a binary search in them.
        targets.sort_by_key(|(number, lines)| (*number, lines.start));
        self.recent.push(PointingResult {
            number: self.count,
            turn: self.turn,
            call_hash: call.hash,
            files: call.files.clone(),
            outline_hash: fnv1a(outline),
            targets,
        });
    }
}

/// A call that names no file may have read any.
fn may_share_file(call: &Call, earlier: &PointingResult) -> bool {
    call.files.is_empty()
        || earlier.files.is_empty()
        || call.files.iter().any(|file| earlier.files.contains(file))
}

fn builds_on_others(marked: &Marked, call: &Call) -> bool {
    marked.mark.number() != Some(1)
        && expand_alone(marked, call).is_err_and(|error| error.kind() == ErrorKind::Base)
}

/// Whether two lists of targets share a line. `sorted` is in the order of results and lines.
fn overlap(sorted: &[(u64, Range<usize>)], others: &[(u64, Range<usize>)]) -> bool {
    others.iter().any(|(number, lines)| {
        // The last target that begins before these lines end.
        let count =
            sorted.partition_point(|(result, range)| (*result, range.start) < (*number, lines.end));
        let Some((result, range)) = sorted[..count].last() else { return false };
        result == number && range.end > lines.start
    })
}

/// Many APIs have no flag for a failed call. A tool that fails says so at the start.
fn reports_failure(text: &str) -> bool {
    const WORDS: [&str; 14] = [
        "error",
        "fail",
        "not found",
        "no match",
        "not match",
        "could not",
        "couldn't",
        "cannot",
        "can't",
        "invalid",
        "unable",
        "did not",
        "no replacement",
        "reject",
    ];
    let start = text[..text.floor_char_boundary(300)].to_ascii_lowercase();

    // A successful edit may name a file such as errors.rs, or show its lines.
    let mut words = Vec::new();
    for line in start.lines() {
        let is_numbered = line.trim_start().starts_with(|c: char| c.is_ascii_digit());
        if !is_numbered {
            words.extend(line.split_whitespace().filter(|word| !looks_like_path(word)));
        }
    }

    let prose = words.join(" ");
    WORDS.iter().any(|word| prose.contains(word))
}

fn looks_like_path(word: &str) -> bool {
    !word.starts_with(['<', '{']) && word.trim_end_matches('.').contains(['/', '.'])
}
