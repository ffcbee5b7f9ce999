//! Draws questions from a table, with their answers.

mod skimming;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde::Serialize;

use super::table::{Table, is_url};

/// A question with a higher count as its answer would test arithmetic, not reading.
pub(super) const MAX_COUNT: usize = 25;

/// What a question tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A field of one record.
    LookUp,
    /// How many records have a value.
    Count,
    /// The value that a field had last.
    Latest,
    /// A whole line of a tool's result.
    Line,
    /// The tests that failed.
    Failures,
    /// The exact old string of an edit.
    OldString,
    /// What the first records are called.
    Names,
    /// The records in which a flag is set.
    Flag,
    /// The records in which two neighbouring fields compare in some way.
    Compare,
    /// A URL that holds another value of its record.
    Url,
}

impl Kind {
    /// In the order of [`Score::by_kind`](super::Score::by_kind).
    pub const ALL: [Self; 10] = [
        Self::LookUp,
        Self::Count,
        Self::Latest,
        Self::Line,
        Self::Failures,
        Self::OldString,
        Self::Names,
        Self::Flag,
        Self::Compare,
        Self::Url,
    ];
}

#[derive(Debug)]
pub(super) struct Question {
    pub(super) kind: Kind,
    pub(super) text: String,
    /// JSON, except for [`Kind::Line`], where it is the line's text.
    pub(super) answer: String,
}

impl Question {
    pub(super) fn is_among(&self, questions: &[Question]) -> bool {
        questions.iter().any(|other| other.text == self.text)
    }
}

/// Up to `count` questions, of each kind in turn. They depend only on the seed and the table.
pub(super) fn draw(table: &Table, count: usize, seed: u64) -> Vec<Question> {
    let mut generator = Generator::new(table, seed);
    let mut questions = Vec::new();

    for turn in 0..count * 20 {
        if questions.len() == count {
            break;
        }
        // A kind that can't be asked of this table misses its turn.
        let drawn = match turn % 8 {
            1 => generator.names(),
            2 => generator.count(),
            3 => generator.flag(),
            4 => generator.latest(),
            5 => generator.compare(),
            6 => generator.url(),
            _ => generator.look_up(),
        };
        if let Some(question) = drawn
            && !question.is_among(&questions)
        {
            questions.push(question);
        }
    }
    questions
}

/// One path's value in each row that has it.
struct Column<'t> {
    path: &'t str,
    /// By the index of the row.
    cells: BTreeMap<usize, &'t str>,
    /// How many different values it has.
    distinct: usize,
}

impl Column<'_> {
    /// Whether a question may name a record by it. A URL would give away the values that it holds.
    fn identifies(&self, rows: usize) -> bool {
        self.distinct == rows
            && !self.path.contains('[')
            && !self.cells.values().any(|cell| is_url(cell))
    }
}

fn columns_of(table: &Table) -> Vec<Column<'_>> {
    let mut cells_by_path: BTreeMap<&str, BTreeMap<usize, &str>> = BTreeMap::new();
    for (index, row) in table.rows.iter().enumerate() {
        for (path, value) in row {
            cells_by_path.entry(path).or_default().insert(index, value);
        }
    }

    let mut columns = Vec::new();
    for (path, cells) in cells_by_path {
        let distinct = cells.values().collect::<BTreeSet<_>>().len();
        columns.push(Column { path, cells, distinct });
    }
    columns
}

/// Draws one question at a time. A seed gives the same questions only while the draws keep their order.
struct Generator<'t> {
    table: &'t Table,
    columns: Vec<Column<'t>>,
    /// What a question calls one record.
    noun: &'static str,
    /// What a question calls all the records.
    collection: String,
    random: Rng,
}

impl<'t> Generator<'t> {
    fn new(table: &'t Table, seed: u64) -> Self {
        let noun = if table.is_json_lines() { "value" } else { "item" };
        let collection = match table.list_path.as_deref() {
            None => "the series".into(),
            Some("") => "the list".into(),
            Some(path) => format!("the list `{path}`"),
        };
        Self { table, columns: columns_of(table), noun, collection, random: Rng::with_seed(seed) }
    }

    /// The index of a random column among those that suit.
    fn pick_column(&mut self, suits: impl Fn(&Column) -> bool) -> Option<usize> {
        let candidates: Vec<_> =
            (0..self.columns.len()).filter(|&index| suits(&self.columns[index])).collect();
        self.random.choice(candidates)
    }

    /// A column whose values both repeat and differ, and one of those values.
    fn pick_group(&mut self) -> Option<(usize, &'t str)> {
        let column =
            self.pick_column(|column| column.distinct > 1 && column.distinct < column.cells.len())?;
        let value = self.random.choice(self.columns[column].cells.values())?;
        Some((column, value))
    }

    fn look_up(&mut self) -> Option<Question> {
        let row_count = self.table.rows.len();
        let may_be_constant = self.random.u8(..5) == 0;
        let row = self.random.usize(..row_count);
        let asked = self.pick_column(|column| {
            column.cells.contains_key(&row) && (column.distinct > 1 || may_be_constant)
        })?;
        self.ask_for(Kind::LookUp, asked, row)
    }

    /// Asks for one cell.
    fn ask_for(&mut self, kind: Kind, asked: usize, row: usize) -> Option<Question> {
        let row_count = self.table.rows.len();
        let path = self.columns[asked].path;

        // The record is named by a column that is unique, or else by its position.
        let key = self.pick_column(|column| column.identifies(row_count) && column.path != path);
        let Self { noun, collection, columns, .. } = self;
        let record = match key.map(|key| &columns[key]) {
            Some(key) => {
                format!("the {noun} of {collection} whose `{}` is {}", key.path, key.cells[&row])
            }
            None => format!("{noun} number {} of {collection}, counting from 1", row + 1),
        };

        let text = format!("What is `{path}` in {record}?");
        Some(Question { kind, text, answer: columns[asked].cells[&row].into() })
    }

    fn count(&mut self) -> Option<Question> {
        let (column, value) = self.pick_group()?;
        let Column { path, cells, .. } = &self.columns[column];
        let count = cells.values().filter(|cell| **cell == value).count();
        if count > MAX_COUNT {
            return None;
        }

        let Self { noun, collection, .. } = &*self;
        let text = format!("In how many {noun}s of {collection} is `{path}` equal to {value}?");
        Some(Question { kind: Kind::Count, text, answer: count.to_string() })
    }

    /// Asks for a field of the last record, or of the last one in a group.
    fn latest(&mut self) -> Option<Question> {
        let is_about_all = self.table.is_json_lines() && self.random.bool();
        let mut row = self.table.rows.len() - 1;
        let mut group_path = "";
        let mut condition = String::new();

        if let Some((column, value)) = self.pick_group()
            && !is_about_all
        {
            let Column { path, cells, .. } = &self.columns[column];
            let (&last_in_group, _) = cells.iter().rfind(|(_, cell)| **cell == value)?;
            row = last_in_group;
            group_path = path;
            condition = format!(" whose `{path}` is {value}");
        }

        // The question gives away the value of the group's column.
        let asked = self.pick_column(|column| {
            column.distinct > 1 && column.path != group_path && column.cells.contains_key(&row)
        })?;
        let Self { noun, collection, columns, .. } = self;
        let Column { path, cells, .. } = &columns[asked];
        let text = format!("What is `{path}` in the last {noun} of {collection}{condition}?");
        Some(Question { kind: Kind::Latest, text, answer: cells[&row].into() })
    }
}
