//! Tables whose columns are lined up with spaces, as those of kubectl, ps and pandas are.

use std::fmt;
use std::ops::Range;

use super::rows::{Cells, is_header, padded, to_json};
use super::{Format, Search, Span};
use crate::lines::{Lines, begins_with_time};

const MIN_LINES: usize = 4;
/// Without a header, so many columns and lines are the only sign of a table.
const MIN_UNNAMED_COLUMNS: usize = 3;
const MIN_UNNAMED_LINES: usize = 6;
const MAX_LINE_BYTES: usize = 4096;
const MAX_INDENT: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    header: Header,
    indent: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Header {
    Plain,
    /// With a line of dashes below it.
    Ruled,
    None,
}

const HEADERS: [(&str, Header); 3] = [
    ("table", Header::Plain),
    ("ruled table", Header::Ruled),
    ("table with no header", Header::None),
];
const INDENTED: &str = ", indented ";

impl Layout {
    pub(super) fn parse(words: &str) -> Option<Self> {
        let (words, indent) = words.split_once(INDENTED).unwrap_or((words, "0"));
        let (_, header) = HEADERS.iter().find(|(own, _)| *own == words)?;
        Some(Self {
            header: *header,
            indent: indent.parse().ok().filter(|&indent| indent <= MAX_INDENT)?,
        })
    }

    pub(super) fn write(&self, json: &str) -> Option<String> {
        let mut cells = Cells::from_json(json)?;
        if self.header == Header::None {
            cells.0.remove(0);
        }
        let widths = cells.widths();
        if self.header == Header::Ruled {
            let rule = widths.iter().map(|&width| "-".repeat(width.max(1)).into());
            cells.0.insert(1, rule.collect());
        }

        let indent = " ".repeat(self.indent);
        let mut lines = Vec::with_capacity(cells.0.len());
        for row in &cells.0 {
            lines.push(format!("{indent}{}", padded(row, &widths, "   ").trim_end_matches(' ')));
        }
        Some(lines.join("\n"))
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (words, _) =
            HEADERS.iter().find(|(_, header)| *header == self.header).ok_or(fmt::Error)?;
        f.write_str(words)?;
        if self.indent > 0 { write!(f, "{INDENTED}{}", self.indent) } else { Ok(()) }
    }
}

/// For each place in a line, what the lines of a table have there.
#[derive(Default)]
struct Places {
    is_filled: Vec<bool>,
    /// Whether some line has two spaces in a row there, between two words.
    is_padded: Vec<bool>,
    /// Whether some line has a space there.
    has_space: Vec<bool>,
}

impl Places {
    fn add(&mut self, line: &str) {
        let indent = line.len() - line.trim_start_matches(' ').len();
        let mut previous = 'x';
        for (at, c) in line.trim_end().chars().enumerate() {
            if at == self.is_filled.len() {
                self.is_filled.push(false);
                self.is_padded.push(false);
                self.has_space.push(false);
            }
            self.is_filled[at] |= c != ' ';
            self.has_space[at] |= c == ' ';
            if c == ' ' && previous == ' ' && at > indent {
                self.is_padded[at - 1] = true;
                self.is_padded[at] = true;
            }
            previous = c;
        }
    }

    /// The places between columns. No line has anything there, and some line is padded, or the column before is right-aligned.
    fn gaps(&self) -> Vec<Range<usize>> {
        let mut gaps = Vec::new();
        let mut start = 0;
        let mut follows_right_column = false;

        for run in self.is_filled.chunk_by(|a, b| a == b) {
            let places = start..start + run.len();
            start = places.end;
            if run[0] {
                let begins_column = places.start == 0
                    || gaps.last().is_some_and(|gap: &Range<usize>| gap.end == places.start);
                follows_right_column = begins_column
                    && self.has_space[places.start]
                    && !self.has_space[places.end - 1];
            } else if places.start > 0
                && (follows_right_column || self.is_padded[places.clone()].contains(&true))
            {
                gaps.push(places);
            }
        }
        gaps
    }
}

pub(super) fn table_at(lines: &Lines, first: usize) -> Search {
    if !lines.text(first).trim().contains("  ") || !may_be_row(lines, first) {
        return Search::none_before(first + 1);
    }

    let mut places = Places::default();
    places.add(lines.text(first));
    let first_gaps = places.gaps();
    let mut end = first + 1;
    while end < lines.len() && may_be_row(lines, end) && fits(lines.text(end), &first_gaps, &places)
    {
        places.add(lines.text(end));
        end += 1;
    }
    if end - first < MIN_LINES {
        return Search::none_before(first + 1);
    }
    Search { span: read(lines, first..end, &places), next_line: end }
}

fn may_be_row(lines: &Lines, index: usize) -> bool {
    let line = lines.text(index);
    line.len() <= MAX_LINE_BYTES
        && !lines.is_code(index)
        && !lines.is_ours(index)
        && !line.contains('\t')
        && !line.trim().is_empty()
}

/// Whether a line begins in the first column, reaches past it, and leaves most gaps of the first line open.
fn fits(line: &str, gaps: &[Range<usize>], places: &Places) -> bool {
    let Some(first_gap) = gaps.first() else { return false };
    let chars: Vec<_> = line.trim_end().chars().collect();

    let begins_in_first = chars.iter().take(first_gap.end).any(|&c| c != ' ');
    let reached = gaps.iter().filter(|gap| chars.len() >= gap.end).count();
    let open = gaps.iter().filter(|gap| stays_open(gap, &chars, places)).count();

    begins_in_first && reached * 2 >= gaps.len() && open * 4 >= gaps.len() * 3
}

/// Whether some place of a gap is blank in this line, as it is in all lines above.
fn stays_open(gap: &Range<usize>, line: &[char], places: &Places) -> bool {
    gap.clone().any(|at| !places.is_filled[at] && line.get(at).is_none_or(|&c| c == ' '))
}

fn read(lines: &Lines, range: Range<usize>, places: &Places) -> Option<Span> {
    let indent = places.is_filled.iter().position(|&is_filled| is_filled)?;
    if indent > MAX_INDENT {
        return None;
    }

    let candidates = places.gaps();
    let mut rows = split_all(lines, &range, indent, &candidates);
    let gaps = real_gaps(lines, &range, &rows, &candidates);
    if gaps.is_empty() {
        return None;
    }
    if gaps.len() < candidates.len() {
        rows = split_all(lines, &range, indent, &gaps);
    }

    let header = header_of(&rows);
    let json = match header {
        Header::Plain => to_json(&rows[0], &rows[1..]),
        Header::Ruled => to_json(&rows[0], &rows[2..]),
        Header::None => {
            if !is_table_without_header(lines, &range, &rows) {
                return None;
            }
            let names: Vec<_> = (1..=rows[0].len()).map(|column| format!("c{column}")).collect();
            to_json(&names, &rows)
        }
    };
    Some(Span::of_lines(lines, range, Format::Aligned(Layout { header, indent }), json))
}

/// The gaps that part columns. A space within a name, or one that all values have by chance, doesn't.
fn real_gaps(
    lines: &Lines,
    range: &Range<usize>,
    rows: &[Vec<&str>],
    gaps: &[Range<usize>],
) -> Vec<Range<usize>> {
    let has_names = rows[0].iter().all(|cell| is_header(&[cell]));

    let mut real = Vec::new();
    for (index, gap) in gaps.iter().enumerate() {
        // The column to the right of the gap.
        let column = index + 1;
        let lacks_name = has_names && rows[0][column].is_empty();

        // As in `3 (4m ago)`, below which most rows have only `0`.
        let mut filled = range.clone().zip(rows).filter(|(_, row)| !row[column].is_empty());
        let continues_cell = gap.len() == 1
            && rows.iter().any(|row| row[column].is_empty())
            && filled.all(|(line, _)| is_filled_around(lines.text(line), gap.start));

        if !lacks_name && !continues_cell {
            real.push(gap.clone());
        }
    }
    real
}

/// Whether a line has no space just before a place, nor just after it.
fn is_filled_around(line: &str, place: usize) -> bool {
    let mut chars = line.chars();
    let before = chars.nth(place - 1);
    let after = chars.nth(1);
    before != Some(' ') && after != Some(' ')
}

/// The padding of a log's levels makes no table of it.
fn is_table_without_header(lines: &Lines, range: &Range<usize>, rows: &[Vec<&str>]) -> bool {
    let first = lines.text(range.start);
    let is_log = begins_with_time(first) || first.starts_with('[');
    if is_log || rows.len() < MIN_UNNAMED_LINES {
        return false;
    }

    let full_rows = rows
        .iter()
        .filter(|row| row.iter().filter(|cell| !cell.is_empty()).count() >= MIN_UNNAMED_COLUMNS);
    full_rows.count() * 4 >= rows.len() * 3
}

fn split_all<'t>(
    lines: &'t Lines,
    range: &Range<usize>,
    indent: usize,
    gaps: &[Range<usize>],
) -> Vec<Vec<&'t str>> {
    range.clone().map(|index| split(lines.text(index), indent, gaps)).collect()
}

fn split<'t>(line: &'t str, indent: usize, gaps: &[Range<usize>]) -> Vec<&'t str> {
    // Places count characters and only grow, so one walk along the line finds all their offsets.
    let mut offsets = line.char_indices().map(|(offset, _)| offset).enumerate();
    let mut offset_of = |place: usize| {
        offsets.find(|(own, _)| *own == place).map_or(line.len(), |(_, offset)| offset)
    };

    let mut cells = Vec::with_capacity(gaps.len() + 1);
    let mut start = offset_of(indent);
    for gap in gaps {
        let end = offset_of(gap.start);
        cells.push(&line[start..end]);
        start = end;
    }
    cells.push(&line[start..]);

    for (column, cell) in cells.iter_mut().enumerate() {
        // Spaces before a first cell may show a tree, unless they line a number up.
        let is_tree = column == 0 && cell.contains(char::is_lowercase);
        *cell = if is_tree { cell.trim_end_matches(' ') } else { cell.trim_matches(' ') };
    }
    cells
}

fn header_of(rows: &[Vec<&str>]) -> Header {
    if !is_header(&rows[0]) {
        Header::None
    } else if rows[1].iter().all(|cell| is_rule(cell)) {
        Header::Ruled
    } else if stands_out_by_case(&rows[0], &rows[1]) || has_numeric_column(&rows[1..]) {
        Header::Plain
    } else {
        Header::None
    }
}

fn is_rule(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte == b'-' || byte == b' ')
}

/// Whether the names are capitalised and the row below is not, or the names are all in capitals.
fn stands_out_by_case(names: &[&str], below: &[&str]) -> bool {
    is_capitalised(names)
        && (!is_capitalised(below) || names.iter().all(|name| !name.contains(char::is_lowercase)))
}

fn is_capitalised(row: &[&str]) -> bool {
    row.iter().all(|cell| !cell.trim_start().starts_with(char::is_lowercase))
}

/// A name never begins with a digit, so above a column of numbers it can't be one more value.
fn has_numeric_column(body: &[Vec<&str>]) -> bool {
    (0..body[0].len()).any(|column| body.iter().all(|row| begins_with_number(row[column])))
}

fn begins_with_number(cell: &str) -> bool {
    cell.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit())
}
