//! Finds the records in a file, and cuts the file down to a size that is fair to ask about.

use tersely_pack::Tokenizer;
use tersely_pack::internal::raw;

const FEWEST_ROWS: usize = 3;
const DEEPEST: usize = 5;
const MOST_CELLS: usize = 2000;
/// A longer text is tested by copying, and not by finding.
const LONGEST_CELL: usize = 80;

/// A record's short scalars as JSON, each after its path.
pub(super) type Row = Vec<(String, String)>;

pub(super) struct Table {
    /// The document, minified and perhaps with fewer records.
    pub(super) json: String,
    /// The path of the list. None for the values of JSON Lines.
    pub(super) list: Option<String>,
    pub(super) rows: Vec<Row>,
}

/// The parts of a list or an object, each with its path.
fn children<'j>(path: &str, json: &'j str) -> Vec<(String, &'j str)> {
    let step = |key: &str| match raw::text(key).filter(|key| {
        !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c))
    }) {
        Some(key) => format!("{path}{}{key}", if path.is_empty() { "" } else { "." }),
        None => format!("{path}[{key}]"),
    };
    match json.as_bytes().first() {
        Some(b'{') => raw::members(json)
            .into_iter()
            .flatten()
            .map(|(key, value)| (step(key), value))
            .collect(),
        Some(b'[') => raw::items(json)
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(place, item)| (format!("{path}[{place}]"), item))
            .collect(),
        _ => Vec::new(),
    }
}

/// `10.0` counts as `10`, as it would for a reader.
fn one_spelling(scalar: &str) -> String {
    scalar
        .parse::<f64>()
        .ok()
        .filter(|number| number.abs() < 9e15)
        .map_or(scalar.into(), |number| number.to_string())
}

fn flatten(path: &str, json: &str, depth: usize, row: &mut Row) {
    for (path, value) in children(path, json) {
        match value.starts_with(['{', '[']) {
            true if depth < DEEPEST => flatten(&path, value, depth + 1, row),
            false if value.len() <= LONGEST_CELL && row.len() < MOST_CELLS => {
                row.push((path, one_spelling(value)));
            }
            _ => {}
        }
    }
}

/// The longest list of records, with its path.
fn largest_list(path: String, json: &str, depth: usize) -> Option<(String, &str)> {
    let parts = children(&path, json);
    if json.starts_with('[')
        && parts.len() >= FEWEST_ROWS
        && parts.iter().all(|(_, item)| item.starts_with(['{', '[']))
    {
        return Some((path, json));
    }
    let lists = parts
        .into_iter()
        .filter(|_| depth < DEEPEST)
        .filter_map(|(path, part)| largest_list(path, part, depth + 1));
    lists.max_by_key(|(_, list)| list.len())
}

impl Table {
    /// With as many of the first records as fit.
    pub(super) fn of(
        minified: &str,
        max_tokens: usize,
        tokenizer: &Tokenizer,
    ) -> Result<Self, String> {
        let (list, records, around, separator) = match minified.contains('\n') {
            true => (None, minified.lines().collect(), ["", ""], "\n"),
            false => {
                let (path, list) = largest_list(String::new(), minified, 0)
                    .ok_or(format!("it has no list of {FEWEST_ROWS} records or more"))?;
                let start = raw::offset(minified, list);
                (
                    Some(path),
                    raw::items(list).unwrap_or_default(),
                    [&minified[..=start], &minified[start + list.len() - 1..]],
                    ",",
                )
            }
        };
        let document =
            |count: usize| [around[0], &records[..count].join(separator), around[1]].concat();
        let fits = |json: String| {
            json.len() / 32 <= max_tokens
                && tokenizer.count(&json).is_ok_and(|tokens| tokens <= max_tokens)
        };
        let count = Vec::from_iter(1..=records.len().min(max_tokens))
            .partition_point(|count| fits(document(*count)));
        if count < FEWEST_ROWS {
            return Err(format!("it has no {FEWEST_ROWS} records that fit in {max_tokens} tokens"));
        }
        let row = |record: &&str| {
            let mut row = Row::new();
            flatten("", record, 1, &mut row);
            row
        };
        Ok(Self { json: document(count), list, rows: records[..count].iter().map(row).collect() })
    }
}
