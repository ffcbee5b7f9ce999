//! What the formats of tables share: their cells as a list of objects, and back.

use std::borrow::Cow;

use foldhash::HashSet;
use tersely_pack::internal::{inner, is_number, parts, quoted, unescape};

/// A table is written with its padding only below this size, as one long cell widens every row.
const MOST_PADDING: usize = 16 << 20;
const LONGEST_NAME: usize = 60;

/// Whether cells could be the names of columns. The first may have none, as an index has.
pub(super) fn is_header(cells: &[&str]) -> bool {
    let mut seen = HashSet::default();
    let is_name = |cell: &str| {
        cell.len() <= LONGEST_NAME
            && cell.contains(char::is_alphabetic)
            && !cell.starts_with(|c: char| c.is_ascii_digit())
    };
    let mut named = cells.iter().enumerate().filter(|(index, cell)| *index > 0 || !cell.is_empty());
    named.all(|(_, cell)| is_name(cell) && seen.insert(*cell))
}

pub(super) fn to_json<'t>(names: &[&str], rows: impl Iterator<Item = &'t Vec<&'t str>>) -> String {
    let keys: Vec<_> = names.iter().map(|name| quoted(name)).collect();
    let mut json = String::from("[");

    for row in rows {
        json.push_str(if json.len() == 1 { "{" } else { ",{" });
        for (index, (key, cell)) in keys.iter().zip(row).enumerate() {
            let value = if is_number(cell) { Cow::Borrowed(*cell) } else { quoted(cell).into() };
            json.extend([if index == 0 { "" } else { "," }, key, ":", &value]);
        }
        json.push('}');
    }
    json + "]"
}

/// A table's cells, with the names of its columns as the first row.
pub(super) struct Cells<'j>(pub(super) Vec<Vec<Cow<'j, str>>>);

impl<'j> Cells<'j> {
    /// None unless the JSON is a list of objects of one size.
    pub(super) fn from_json(json: &'j str) -> Option<Self> {
        let text = |json: &'j str| inner(json).map_or(json.into(), unescape);
        let (_, first) = parts(json).next().filter(|_| json.starts_with("[{"))?;

        let mut rows = vec![parts(first).map(|(key, _)| text(key)).collect::<Vec<_>>()];
        rows.extend(parts(json).map(|(_, row)| parts(row).map(|(_, cell)| text(cell)).collect()));
        rows.iter().all(|row| row.len() == rows[0].len()).then_some(Self(rows))
    }

    /// The width of each column, or none where padding would pass its limit.
    pub(super) fn widths(&self) -> Vec<usize> {
        let columns = self.0.first().map_or(0, Vec::len);
        let width =
            |column: usize| self.0.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..columns).map(width).collect();

        let is_too_large = widths.iter().sum::<usize>().saturating_mul(self.0.len()) > MOST_PADDING;
        if is_too_large { vec![0; columns] } else { widths }
    }
}

/// A row's cells, each padded to its width, with a text between them.
pub(super) fn padded(row: &[Cow<str>], widths: &[usize], between: &str) -> String {
    let mut line = String::new();
    for (index, (cell, width)) in row.iter().zip(widths).enumerate() {
        line.extend([if index == 0 { "" } else { between }, cell]);
        line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.chars().count())));
    }
    line
}
