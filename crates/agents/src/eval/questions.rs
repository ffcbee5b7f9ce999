//! Draws questions from a table, with their answers.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::Serialize;

use super::table::Table;

/// A count of more tests arithmetic, and not reading.
pub(super) const MOST_COUNTED: usize = 25;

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
}

impl Kind {
    /// In the order of [`Score::by_kind`](super::Score::by_kind).
    pub const ALL: [Self; 6] =
        [Self::LookUp, Self::Count, Self::Latest, Self::Line, Self::Failures, Self::OldString];
}

#[derive(Debug)]
pub(super) struct Question {
    pub(super) kind: Kind,
    pub(super) text: String,
    /// As JSON, but for a line, which is its text.
    pub(super) answer: String,
}

/// One path's value in each row that has it.
struct Column<'t> {
    path: &'t str,
    cells: BTreeMap<usize, &'t str>,
    distinct: usize,
}

struct Asker<'t> {
    table: &'t Table,
    columns: Vec<Column<'t>>,
    /// What a record is called, and where they are.
    noun: &'static str,
    place: String,
    random: Rng,
}

/// Up to `count` questions, half of them look-ups. They follow from the seed and the table alone.
pub(super) fn draw(table: &Table, count: usize, seed: u64) -> Vec<Question> {
    let mut cells: BTreeMap<&str, BTreeMap<usize, &str>> = BTreeMap::new();
    for (place, row) in table.rows.iter().enumerate() {
        row.iter()
            .for_each(|(path, value)| _ = cells.entry(path).or_default().insert(place, value));
    }
    let column = |(path, cells): (_, BTreeMap<_, _>)| Column {
        path,
        distinct: std::collections::BTreeSet::from_iter(cells.values()).len(),
        cells,
    };
    let (noun, place) = match table.list.as_deref() {
        None => ("value", "the series".into()),
        Some("") => ("item", "the list".into()),
        Some(path) => ("item", format!("the list `{path}`")),
    };
    let mut asker = Asker {
        table,
        columns: cells.into_iter().map(column).collect(),
        noun,
        place,
        random: Rng::with_seed(seed),
    };
    let mut questions: Vec<Question> = Vec::new();
    for attempt in 0..count * 20 {
        // Where a kind can't be asked, the others fill in.
        let question = match (questions.len() + attempt / (count * 5)) % 4 {
            _ if questions.len() == count => break,
            1 => asker.count(),
            3 => asker.latest(),
            _ => asker.look_up(),
        };
        questions.extend(question.filter(|new| questions.iter().all(|old| old.text != new.text)));
    }
    questions
}

impl<'t> Asker<'t> {
    fn pick(&mut self, is_fit: impl Fn(&Column) -> bool) -> Option<usize> {
        let fit: Vec<_> =
            (0..self.columns.len()).filter(|place| is_fit(&self.columns[*place])).collect();
        self.random.choice(fit)
    }

    /// A column whose values repeat and differ, and one of those.
    fn group(&mut self) -> Option<(usize, &'t str)> {
        let column =
            self.pick(|column| column.distinct > 1 && column.distinct < column.cells.len())?;
        Some((column, self.random.choice(self.columns[column].cells.values())?))
    }

    fn look_up(&mut self) -> Option<Question> {
        let (rows, may_be_constant) = (self.table.rows.len(), self.random.u8(..5) == 0);
        let row = self.random.usize(..rows);
        let asked = self.pick(|column| {
            column.cells.contains_key(&row) && (column.distinct > 1 || may_be_constant)
        })?;
        let path = self.columns[asked].path;
        let key = self.pick(|column| {
            column.distinct == rows && column.path != path && !column.path.contains('[')
        });
        let which = match key.map(|key| &self.columns[key]) {
            Some(key) => format!(
                "the {} of {} whose `{}` is {}",
                self.noun, self.place, key.path, key.cells[&row]
            ),
            None => format!("{} number {} of {}, counting from 1", self.noun, row + 1, self.place),
        };
        Some(Question {
            kind: Kind::LookUp,
            text: format!("What is `{path}` in {which}?"),
            answer: self.columns[asked].cells[&row].into(),
        })
    }

    fn count(&mut self) -> Option<Question> {
        let (column, value) = self.group()?;
        let Column { path, cells, .. } = &self.columns[column];
        let count = Some(cells.values().filter(|cell| **cell == value).count())
            .filter(|count| *count <= MOST_COUNTED)?;
        let text =
            format!("In how many {}s of {} is `{path}` equal to {value}?", self.noun, self.place);
        Some(Question { kind: Kind::Count, text, answer: count.to_string() })
    }

    fn latest(&mut self) -> Option<Question> {
        let is_of_series = self.table.list.is_none() && self.random.bool();
        let (row, which, known) = match self.group().filter(|_| !is_of_series) {
            Some((column, value)) => {
                let Column { path, cells, .. } = &self.columns[column];
                (
                    *cells.iter().rfind(|(_, cell)| **cell == value)?.0,
                    format!(" whose `{path}` is {value}"),
                    *path,
                )
            }
            None => (self.table.rows.len() - 1, String::new(), ""),
        };
        let asked = self.pick(|column| {
            column.distinct > 1 && column.path != known && column.cells.contains_key(&row)
        })?;
        let Column { path, cells, .. } = &self.columns[asked];
        let text = format!("What is `{path}` in the last {} of {}{which}?", self.noun, self.place);
        Some(Question { kind: Kind::Latest, text, answer: cells[&row].into() })
    }
}
