//! Tables whose columns are lined up with spaces, as those of kubectl, ps and pandas are.

use std::fmt;
use std::ops::Range;

use super::rows::{Cells, is_header, padded, to_json};
use super::{Format, Search, Span};
use crate::lines::{Lines, begins_with_time};

const FEWEST_LINES: usize = 4;
/// Without a header, so many columns and lines are the only sign of a table.
const FEWEST_UNNAMED_COLUMNS: usize = 3;
const FEWEST_UNNAMED_LINES: usize = 6;
const WIDEST: usize = 4096;
const DEEPEST_INDENT: usize = 64;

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
            indent: indent.parse().ok().filter(|&indent| indent <= DEEPEST_INDENT)?,
        })
    }

    pub(super) fn write(&self, json: &str) -> Option<String> {
        let mut cells = Cells::from_json(json)?;
        if self.header == Header::None {
            cells.0.remove(0);
        }
        let widths = cells.widths();
        if self.header == Header::Ruled {
            cells
                .0
                .insert(1, widths.iter().map(|&width| "-".repeat(width.max(1)).into()).collect());
        }

        let indent = " ".repeat(self.indent);
        let line =
            |row: &Vec<_>| format!("{indent}{}", padded(row, &widths, "   ").trim_end_matches(' '));
        Some(cells.0.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            HEADERS.iter().find(|(_, header)| *header == self.header).ok_or(fmt::Error)?.0,
        )?;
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

    /// The places between columns. No line has anything there, and some line is padded, or the column before is set right.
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
    let may_be_row = |index: usize| {
        let line = lines.text(index);
        line.len() <= WIDEST
            && !lines.is_code(index)
            && !lines.is_ours(index)
            && !line.contains('\t')
            && !line.trim().is_empty()
    };
    if !lines.text(first).trim().contains("  ") || !may_be_row(first) {
        return Search::none_before(first + 1);
    }

    let mut places = Places::default();
    places.add(lines.text(first));
    let first_gaps = places.gaps();
    let mut end = first + 1;
    while end < lines.len() && may_be_row(end) && fits(lines.text(end), &first_gaps, &places) {
        places.add(lines.text(end));
        end += 1;
    }
    if end - first < FEWEST_LINES {
        return Search::none_before(first + 1);
    }
    Search { span: read(lines, first..end, &places), next_line: end }
}

/// Whether a line begins in the first column, reaches past it, and leaves most gaps of the first line open.
fn fits(line: &str, gaps: &[Range<usize>], places: &Places) -> bool {
    let chars: Vec<_> = line.trim_end().chars().collect();
    let is_free = |at: usize| !places.is_filled[at] && chars.get(at).is_none_or(|&c| c == ' ');
    let open = gaps.iter().filter(|gap| (gap.start..gap.end).any(is_free)).count();

    let Some(first_gap) = gaps.first() else { return false };
    let begins_in_first = chars.iter().take(first_gap.end).any(|&c| c != ' ');
    let reached = gaps.iter().filter(|gap| chars.len() >= gap.end).count();
    begins_in_first && reached * 2 >= gaps.len() && open * 4 >= gaps.len() * 3
}

fn read(lines: &Lines, range: Range<usize>, places: &Places) -> Option<Span> {
    let indent = places
        .is_filled
        .iter()
        .position(|&is_filled| is_filled)
        .filter(|&at| at <= DEEPEST_INDENT)?;
    let mut gaps = places.gaps();
    let split_all = |gaps: &[Range<usize>]| {
        range.clone().map(|index| split(lines.text(index), indent, gaps)).collect()
    };
    let mut rows: Vec<Vec<&str>> = split_all(&gaps);

    // A space within a name, or one that all values have by chance, parts no columns.
    let has_names = rows[0].iter().all(|cell| is_header(&[cell]));
    let is_false = |column: usize| {
        let gap = &gaps[column - 1];
        let mut filled = range.clone().zip(&rows).filter(|(_, row)| !row[column].is_empty());
        let touches_gap =
            |line: &str| line.chars().skip(gap.start - 1).step_by(2).take(2).all(|c| c != ' ');
        // As in `3 (4m ago)`, below which most rows have only `0`.
        let goes_on = gap.len() == 1
            && rows.iter().any(|row| row[column].is_empty())
            && filled.all(|(index, _)| touches_gap(lines.text(index)));
        goes_on || has_names && rows[0][column].is_empty()
    };
    let real: Vec<_> = (1..=gaps.len())
        .filter(|&column| !is_false(column))
        .map(|column| gaps[column - 1].clone())
        .collect();
    if real.len() < gaps.len() {
        gaps = real;
        rows = split_all(&gaps);
    }

    let header = header_of(&rows);
    let unnamed: Vec<_> = (1..=rows[0].len()).map(|column| format!("c{column}")).collect();
    let json = match header {
        _ if gaps.is_empty() => return None,
        Header::Plain => to_json(&rows[0], rows[1..].iter()),
        Header::Ruled => to_json(&rows[0], rows[2..].iter()),
        Header::None if !is_table_without_header(lines, &range, &rows) => return None,
        Header::None => {
            to_json(&unnamed.iter().map(String::as_str).collect::<Vec<_>>(), rows.iter())
        }
    };
    Some(Span::of_lines(lines, range, Format::Aligned(Layout { header, indent }), json))
}

/// The padding of a log's levels makes no table of it.
fn is_table_without_header(lines: &Lines, range: &Range<usize>, rows: &[Vec<&str>]) -> bool {
    let is_log =
        begins_with_time(lines.text(range.start)) || lines.text(range.start).starts_with('[');
    let is_full = |row: &&Vec<&str>| {
        row.iter().filter(|cell| !cell.is_empty()).count() >= FEWEST_UNNAMED_COLUMNS
    };
    !is_log
        && rows.len() >= FEWEST_UNNAMED_LINES
        && rows.iter().filter(is_full).count() * 4 >= rows.len() * 3
}

fn split<'t>(line: &'t str, indent: usize, gaps: &[Range<usize>]) -> Vec<&'t str> {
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
    let is_rule =
        |cell: &&str| !cell.is_empty() && cell.bytes().all(|byte| byte == b'-' || byte == b' ');
    let begins_with_digit =
        |cell: &str| cell.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
    let is_numeric = |column: usize| rows[1..].iter().all(|row| begins_with_digit(row[column]));
    let is_capitalised = |cell: &&str| !cell.trim_start().starts_with(char::is_lowercase);
    let differs_from_body = !rows[1].iter().all(is_capitalised)
        || rows[0].iter().all(|cell| !cell.contains(char::is_lowercase));

    if !is_header(&rows[0]) {
        Header::None
    } else if rows[1].iter().all(is_rule) {
        Header::Ruled
    } else if rows[0].iter().all(is_capitalised) && differs_from_body
        || (0..rows[0].len()).any(is_numeric)
    {
        Header::Plain
    } else {
        Header::None
    }
}
