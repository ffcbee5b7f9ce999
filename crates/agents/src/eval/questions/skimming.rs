//! The questions that a reader who skims gets wrong: they take a value from each of many records,
//! or one that must be put together.

use super::{Column, Generator, Kind, MAX_COUNT, Question};
use crate::eval::table::is_url;

/// How many records a reader must name.
const NAMED_RECORDS: usize = 10;

impl Generator<'_> {
    pub(super) fn names(&mut self) -> Option<Question> {
        let name = self.pick_name()?;
        let Self { noun, collection, columns, .. } = self;
        let Column { path, cells, .. } = &columns[name];
        let names: Vec<&str> = cells.values().copied().take(NAMED_RECORDS).collect();

        let count = names.len();
        let text = format!(
            "What is `{path}` in each of the first {count} {noun}s of {collection}? Give a JSON list."
        );
        Some(Question { kind: Kind::Names, text, answer: format!("[{}]", names.join(",")) })
    }

    pub(super) fn flag(&mut self) -> Option<Question> {
        let is_flag = |cell: &&str| matches!(*cell, "true" | "false" | "null");
        let flag =
            self.pick_column(|column| column.distinct > 1 && column.cells.values().any(is_flag))?;
        let Column { path, cells, .. } = &self.columns[flag];
        let is_rare =
            |value: &&str| cells.values().filter(|cell| *cell == value).count() <= MAX_COUNT;
        let values = ["true", "false", "null"]
            .into_iter()
            .filter(|value| cells.values().any(|cell| cell == value));
        let value = self.random.choice(values.filter(is_rare).collect::<Vec<_>>())?;

        let rows = cells.iter().filter(|&(_, &cell)| cell == value).map(|(&row, _)| row).collect();
        self.ask_which(Kind::Flag, format!("`{path}` equal to {value}"), rows)
    }

    pub(super) fn compare(&mut self) -> Option<Question> {
        let record = self.random.choice(&self.table.rows)?;
        let varying = record.iter().filter_map(|(path, _)| {
            self.columns.binary_search_by_key(&path.as_str(), |column| column.path).ok()
        });
        let varying: Vec<&Column> = varying
            .map(|index| &self.columns[index])
            .filter(|column| column.distinct > 1)
            .collect();

        // Fields that never vary aren't in a row, so the others are neighbours there.
        let comparisons: Vec<_> =
            varying.windows(2).filter_map(|pair| comparison(pair[0], pair[1])).collect();
        let (condition, rows) = self.random.choice(comparisons)?;
        self.ask_which(Kind::Compare, condition, rows)
    }

    pub(super) fn url(&mut self) -> Option<Question> {
        let row = self.random.usize(..self.table.rows.len());
        let record = &self.table.rows[row];
        let holds_a_value = |url: &str| {
            let mut others = record.iter().map(|(_, value)| value.trim_matches('"'));
            others
                .any(|value| value.len() > 1 && value.len() + 2 < url.len() && url.contains(value))
        };

        let asked = self.pick_column(|column| {
            column.distinct > 1
                && column.cells.get(&row).is_some_and(|cell| is_url(cell) && holds_a_value(cell))
        })?;
        self.ask_for(Kind::Url, asked, row)
    }

    /// A column that a person would call the records by: one of the shortest texts, or else a number.
    fn pick_name(&mut self) -> Option<usize> {
        const MAX_NAME_BYTES: usize = 48;

        let rows = self.table.rows.len();
        let is_name = |column: &Column| {
            column.identifies(rows)
                && column.cells.values().all(|cell| cell.len() <= MAX_NAME_BYTES)
        };
        let is_text = |column: &Column| column.cells[&0].contains(char::is_lowercase);
        self.pick_column(|column| is_name(column) && is_text(column))
            .or_else(|| self.pick_column(is_name))
    }

    /// Asks for the names of the records that meet a condition, which are `rows`.
    fn ask_which(&mut self, kind: Kind, condition: String, rows: Vec<usize>) -> Option<Question> {
        if rows.len() > MAX_COUNT {
            return None;
        }

        let name = self.pick_name()?;
        let Self { noun, collection, columns, .. } = self;
        let Column { path, cells, .. } = &columns[name];
        let names: Vec<&str> = rows.iter().map(|row| cells[row]).collect();
        let text = format!(
            "Which {noun}s of {collection} have {condition}? Give their `{path}` as a JSON list."
        );
        Some(Question { kind, text, answer: format!("[{}]", names.join(",")) })
    }
}

/// A condition on two columns that few records meet, but some, and those that do.
fn comparison(left: &Column, right: &Column) -> Option<(String, Vec<usize>)> {
    let greater = |a: &str, b: &str| Some(a.parse::<f64>().ok()? > b.parse::<f64>().ok()?);
    let conditions = [
        (left, "greater than", right, rows_where(left, right, greater)),
        (right, "greater than", left, rows_where(right, left, greater)),
        (left, "equal to", right, rows_where(left, right, |a, b| Some(a == b))),
    ];

    conditions.into_iter().find_map(|(first, relation, second, rows)| {
        let rows = rows.filter(|rows| (1..=MAX_COUNT).contains(&rows.len()))?;
        let condition = format!("`{}` {relation} `{}`", first.path, second.path);
        (rows.len() < first.cells.len()).then_some((condition, rows))
    })
}

/// The records whose two values pass a test. None if the test can't be made on some of them.
fn rows_where(
    left: &Column,
    right: &Column,
    test: impl Fn(&str, &str) -> Option<bool>,
) -> Option<Vec<usize>> {
    let mut rows = Vec::new();
    for (row, cell) in &left.cells {
        if let Some(other) = right.cells.get(row)
            && test(cell, other)?
        {
            rows.push(*row);
        }
    }
    Some(rows)
}
