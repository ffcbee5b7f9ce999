//! What the formats of tables share: their cells as a list of objects, and back.

use std::borrow::Cow;

use foldhash::HashSet;
use tersely_pack::internal::{inner, is_number, parts, quoted, unescape};

/// A table is written with its padding only below this size, as one long cell widens every row.
const MAX_PADDED_BYTES: usize = 16 << 20;
const MAX_NAME_BYTES: usize = 60;

/// Whether cells could be the names of columns. The first may have none, as an index has.
pub(super) fn is_header(cells: &[&str]) -> bool {
    let names = match cells {
        ["", rest @ ..] => rest,
        _ => cells,
    };
    let mut seen = HashSet::default();
    names.iter().all(|name| is_name(name) && seen.insert(*name))
}

fn is_name(cell: &str) -> bool {
    cell.len() <= MAX_NAME_BYTES
        && cell.contains(char::is_alphabetic)
        && !cell.starts_with(|c: char| c.is_ascii_digit())
}

/// The rows as a list of objects. A cell that is a JSON number becomes one.
pub(super) fn to_json(names: &[impl AsRef<str>], rows: &[Vec<&str>]) -> String {
    let keys: Vec<_> = names.iter().map(|name| quoted(name.as_ref())).collect();
    let mut json = String::from("[");

    for (index, row) in rows.iter().enumerate() {
        if index > 0 {
            json.push(',');
        }
        json.push('{');
        for (column, (key, cell)) in keys.iter().zip(row).enumerate() {
            if column > 0 {
                json.push(',');
            }
            let value = if is_number(cell) { Cow::Borrowed(*cell) } else { quoted(cell).into() };
            json.extend([key, ":", &value]);
        }
        json.push('}');
    }
    json + "]"
}

/// The content of a JSON string, or any other value as it is spelled.
fn cell_text(json: &str) -> Cow<'_, str> {
    inner(json).map_or(json.into(), unescape)
}

/// A table's cells, with the names of its columns as the first row.
pub(super) struct Cells<'j>(pub(super) Vec<Vec<Cow<'j, str>>>);

impl<'j> Cells<'j> {
    /// None unless the JSON is a list of objects of one size.
    pub(super) fn from_json(json: &'j str) -> Option<Self> {
        if !json.starts_with("[{") {
            return None;
        }
        let (_, first) = parts(json).next()?;
        let names: Vec<_> = parts(first).map(|(key, _)| cell_text(key)).collect();

        let mut rows = vec![names];
        for (_, object) in parts(json) {
            let row: Vec<_> = parts(object).map(|(_, cell)| cell_text(cell)).collect();
            if row.len() != rows[0].len() {
                return None;
            }
            rows.push(row);
        }
        Some(Self(rows))
    }

    /// The width of each column, or zeros where the padded table would be over its limit.
    pub(super) fn widths(&self) -> Vec<usize> {
        let columns = self.0.first().map_or(0, Vec::len);
        let mut widths = vec![0; columns];
        for row in &self.0 {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.chars().count().max(*width);
            }
        }

        let is_too_large =
            widths.iter().sum::<usize>().saturating_mul(self.0.len()) > MAX_PADDED_BYTES;
        if is_too_large { vec![0; columns] } else { widths }
    }
}

/// A row's cells, each padded to its width, with a text between them.
pub(super) fn padded(row: &[Cow<str>], widths: &[usize], between: &str) -> String {
    let mut line = String::new();
    for (index, (cell, width)) in row.iter().zip(widths).enumerate() {
        if index > 0 {
            line.push_str(between);
        }
        line.push_str(cell);
        line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.chars().count())));
    }
    line
}
