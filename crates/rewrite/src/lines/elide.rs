//! Finds the lines that stand above, in this result or an earlier one, and leaves them out.

use foldhash::{HashMap, HashSet};

use super::Row;
use super::class::Class;
use super::cost::cost;
use super::index::{Index, Place, Text, Texts, WINDOW, is_anchor, window_at};
use super::pointer::Pointer;
use super::repeat::Repeat;
use super::split::Lines;

/// A pointer sends the reader elsewhere, so it must stand for this many lines, and in file text for more.
const MIN_LINES: usize = 3;
const MIN_FILE_LINES: usize = 10;
/// In tokens, beyond the cost of the line that replaces them.
const MIN_SAVING: f64 = 8.0;
/// About the tokens of the line that stands for a repeat.
const REPEAT_TOKENS: f64 = 12.0;
/// How many lines may repeat as one block.
const MAX_PERIOD: usize = 200;
/// One line stands for at most this many bytes, which bounds what a reader of hostile text must write.
const MAX_ELIDED_BYTES: usize = 128 << 10;

/// The lines to show, and whether a pointer follows any of them.
pub(super) fn shown_rows<'t>(
    lines: &'t Lines,
    classes: &[Class],
    earlier: Option<&Texts>,
) -> (Vec<Row<'t>>, bool) {
    let mut elider = Elider {
        lines,
        classes,
        earlier,
        own: Index::default(),
        last_seen: HashMap::default(),
        is_shown: vec![false; lines.len()],
        shown_in_a_row: 0,
        named: HashSet::default(),
        rows: Vec::new(),
        has_pointers: false,
    };
    elider.run();
    (elider.rows, elider.has_pointers)
}

struct Elider<'t, 'e> {
    lines: &'t Lines,
    classes: &'e [Class],
    earlier: Option<&'e Texts>,
    /// The windows of this result so far.
    own: Index,
    /// The last line with each hash.
    last_seen: HashMap<u64, usize>,
    is_shown: Vec<bool>,
    shown_in_a_row: usize,
    /// The results whose call a pointer has named already.
    named: HashSet<u64>,
    rows: Vec<Row<'t>>,
    has_pointers: bool,
}

/// Lines that are the same as others, with the first and the last, which stay.
struct Run<'e> {
    /// None for this result.
    base: Option<&'e Text>,
    base_line: usize,
    len: usize,
}

/// How two lines are compared.
#[derive(Clone, Copy)]
enum Match {
    /// Each side keeps one gutter, which may differ from the other's.
    Content,
    /// With their gutters, which may change from line to line, as the marks of a diff do.
    Whole,
}

impl<'t, 'e> Elider<'t, 'e> {
    fn run(&mut self) {
        let mut index = 0;
        let mut ends_run = false;

        while index < self.lines.len() {
            // The line after a pointer is the last of its run, and must be shown.
            if !ends_run && let Some(repeat) = self.repeat_at(index) {
                index += repeat.lines * (repeat.times - 1);
                self.leave_out(repeat.to_string());
                continue;
            }

            let pointer = self.pointer_at(index);
            self.show(index, ends_run || pointer.is_some());
            ends_run = pointer.is_some();
            index += 1;

            if let Some(pointer) = pointer {
                index += pointer.count;
                self.has_pointers = true;
                self.named.extend(pointer.result);
                self.leave_out(pointer.to_string());
            }
        }
    }

    fn show(&mut self, index: usize, is_anchor: bool) {
        let class = if is_anchor { Class::Anchor } else { self.classes[index] };
        self.rows.push(Row::new(self.lines.text(index).into(), class));
        if self.lines.is_ours(index) {
            self.shown_in_a_row = 0;
            return;
        }

        self.is_shown[index] = true;
        self.shown_in_a_row += 1;
        if self.classes[index] != Class::File {
            self.last_seen.insert(self.lines.hash(index), index);
        }
        if self.shown_in_a_row >= WINDOW && self.may_point(index) {
            let line = index + 1 - WINDOW;
            self.own.add(window_at(self.lines, line), Place { text: 0, line });
        }
    }

    fn leave_out(&mut self, elision: String) {
        self.shown_in_a_row = 0;
        if let Some(row) = self.rows.last_mut() {
            row.elision = Some(elision);
        }
    }

    /// Without a history the model has no way to ask for the plain text of a file, so it gets that at once.
    fn may_point(&self, index: usize) -> bool {
        self.earlier.is_some() || self.classes[index] != Class::File
    }

    fn repeat_at(&self, index: usize) -> Option<Repeat> {
        if self.classes[index] == Class::File {
            return None;
        }
        let period = index - self.last_seen.get(&self.lines.hash(index))?;
        if period > self.shown_in_a_row.min(MAX_PERIOD) {
            return None;
        }

        let start = self.lines.range(index).start;
        let repeated = (index..self.lines.len()).take_while(|&at| {
            self.lines.range(at).end - start <= MAX_ELIDED_BYTES
                && self.classes[at] != Class::File
                && self.lines.text(at) == self.lines.text(at - period)
        });
        let again = repeated.count() / period;

        let unit = &self.lines.whole()[self.lines.range(index - period).start..start];
        if again == 0 || cost(unit) * again as f64 <= REPEAT_TOKENS + MIN_SAVING / 2.0 {
            return None;
        }
        Some(Repeat { lines: period, times: again + 1 })
    }

    fn pointer_at(&self, index: usize) -> Option<Pointer<'e>> {
        let lines = self.lines;
        if index + WINDOW > lines.len() || lines.is_ours(index) || !self.may_point(index) {
            return None;
        }
        if !is_anchor(lines, index) {
            return None;
        }
        // A pointer can't restore the padding of a number.
        if lines.number(index).is_some() && lines.text(index).starts_with(' ') {
            return None;
        }

        let run = self.longest_run(index)?;
        // The run's first and last lines are shown.
        let count = run.len.checked_sub(2)?;
        let hidden = index + 1..index + 1 + count;
        let has_file_text = self.classes[hidden.clone()].contains(&Class::File);
        let min_lines = if has_file_text { MIN_FILE_LINES } else { MIN_LINES };
        if count < min_lines {
            return None;
        }

        let pointer = self.pointer(index, &run, count);
        let text = &lines.whole()[lines.range(hidden.start).start..lines.range(hidden.end).start];
        let is_worth_it = cost(text) > cost(&pointer.to_string()) + 2.0 + MIN_SAVING;
        if is_worth_it { Some(pointer) } else { None }
    }

    fn longest_run(&self, index: usize) -> Option<Run<'e>> {
        let window = window_at(self.lines, index);
        let here = self.own.places(window).map(|place| self.run_from(index, None, place.line));
        let before = self.earlier.into_iter().flat_map(|texts| {
            let places = texts.index.places(window);
            places.map(|place| self.run_from(index, Some(&texts.all[place.text]), place.line))
        });

        // Of equal runs the nearest is the easiest to find.
        here.chain(before).reduce(|best, run| if run.len > best.len { run } else { best })
    }

    fn run_from(&self, index: usize, base: Option<&'e Text>, base_line: usize) -> Run<'e> {
        let mut len = self.run_len(index, base, base_line, Match::Content);
        if self.lines.number(index).is_none() && self.lines_of(base).number(base_line).is_none() {
            len = len.max(self.run_len(index, base, base_line, Match::Whole));
        }
        Run { base, base_line, len }
    }

    /// The lines of an earlier result, or of this one.
    fn lines_of<'a>(&'a self, base: Option<&'a Text>) -> &'a Lines {
        base.map_or(self.lines, |text| &text.lines)
    }

    /// How many lines from `index` on are the same as those from `base_line` on, and may form one run.
    fn run_len(&self, index: usize, base: Option<&Text>, base_line: usize, how: Match) -> usize {
        let lines = self.lines;
        let base_lines = self.lines_of(base);
        let start = lines.range(index).start;
        let max_len = (lines.len() - index).min(base_lines.len() - base_line);

        let mut len = 0;
        while len < max_len {
            let own = index + len;
            let other = base_line + len;
            let is_shown =
                if base.is_some() { base_lines.is_shown(other) } else { self.is_shown[other] };
            // Adding this line to the run would hide the one before it.
            let hides_verdict = len > 1 && self.classes[own - 1].must_be_shown();
            if !is_shown
                || hides_verdict
                || lines.is_ours(own)
                || lines.range(own).start - start > MAX_ELIDED_BYTES
            {
                break;
            }

            let is_same = match how {
                Match::Whole => lines.text(own) == base_lines.text(other),
                Match::Content => {
                    let follows = len == 0
                        || (lines.continues_gutter(own) && base_lines.continues_gutter(other));
                    follows && lines.content(own) == base_lines.content(other)
                }
            };
            if !is_same {
                break;
            }
            len += 1;
        }

        // The reader must be able to find the last line again.
        while len > 0 && !is_anchor(lines, index + len - 1) {
            len -= 1;
        }
        len
    }

    fn pointer(&self, index: usize, run: &Run<'e>, count: usize) -> Pointer<'e> {
        let first = run.base_line + 1;
        let base_number = self.lines_of(run.base).number(run.base_line).map(|number| number + 1);

        // The offset is left out where the line's number alone leads to it.
        let is_found_by_number = match (run.base, base_number) {
            (Some(text), Some(number)) => text.lines.first_numbered(number) == Some(first),
            _ => false,
        };
        let unnamed = run.base.filter(|text| !self.named.contains(&text.number));

        Pointer {
            count,
            own_number: self.lines.number(index).map(|number| number + 1),
            result: run.base.map(|text| text.number),
            base_number,
            offset: if is_found_by_number { None } else { Some(first) },
            call: unnamed.and_then(|text| text.call.as_deref()),
        }
    }
}
