//! Finds the records in a file, and cuts the file down to a size that is fair to ask about.

use tersely_pack::Tokenizer;
use tersely_pack::internal::raw;
use tracing::warn;

use super::Error;

pub(super) const MIN_ROWS: usize = 3;
/// Just under 2^53. Above that, different whole numbers may be the same `f64`.
pub(super) const MAX_EXACT_NUMBER: f64 = 9e15;
const MAX_DEPTH: usize = 5;
const MAX_CELLS: usize = 2000;
/// Asking for a longer value would test copying, not finding.
const MAX_CELL_BYTES: usize = 80;
const MAX_URL_BYTES: usize = 200;
/// A text with more bytes than this for each token allowed is too large, and is not counted.
const MAX_BYTES_PER_TOKEN: usize = 32;

/// A record's short scalars as JSON, each after its path.
pub(super) type Row = Vec<(String, String)>;

pub(super) struct Table {
    /// The document, minified and perhaps with fewer records.
    pub(super) json: String,
    /// The path of the list of records. None for JSON Lines.
    pub(super) list_path: Option<String>,
    pub(super) rows: Vec<Row>,
}

impl Table {
    /// Reads as many of the first records as fit.
    pub(super) fn read(
        minified: &str,
        max_tokens: usize,
        tokenizer: &Tokenizer,
    ) -> Result<Self, Error> {
        let document = Document::split(minified)?;

        // A record takes a token at least. The binary search gives the largest count that fits.
        let counts: Vec<_> = (1..=document.records.len().min(max_tokens)).collect();
        let count =
            counts.partition_point(|&count| fits(&document.first(count), max_tokens, tokenizer));
        if count < MIN_ROWS {
            return Err(Error::RecordsTooLarge { max_tokens });
        }

        let rows = document.records[..count].iter().copied().map(row_of).collect();
        Ok(Self { json: document.first(count), list_path: document.list_path, rows })
    }

    pub(super) fn is_json_lines(&self) -> bool {
        self.list_path.is_none()
    }
}

/// A minified document, split into its records and the text around them.
struct Document<'j> {
    list_path: Option<String>,
    before: &'j str,
    records: Vec<&'j str>,
    separator: &'static str,
    after: &'j str,
}

impl<'j> Document<'j> {
    fn split(minified: &'j str) -> Result<Self, Error> {
        // Minified JSON has line breaks only between the values of JSON Lines.
        if minified.contains('\n') {
            let records = minified.lines().collect();
            return Ok(Self { list_path: None, before: "", records, separator: "\n", after: "" });
        }

        let (path, list) = largest_list(String::new(), minified, 0).ok_or(Error::NoRecords)?;
        let open_bracket = raw::offset(minified, list);
        let close_bracket = open_bracket + list.len() - 1;
        Ok(Self {
            list_path: Some(path),
            before: &minified[..=open_bracket],
            records: raw::items(list).expect("`largest_list` has read the items of this list"),
            separator: ",",
            after: &minified[close_bracket..],
        })
    }

    /// The document with only its first records.
    fn first(&self, count: usize) -> String {
        format!("{}{}{}", self.before, self.records[..count].join(self.separator), self.after)
    }
}

fn fits(json: &str, max_tokens: usize, tokenizer: &Tokenizer) -> bool {
    if json.len() / MAX_BYTES_PER_TOKEN > max_tokens {
        return false;
    }
    match tokenizer.count(json) {
        Ok(tokens) => tokens <= max_tokens,
        Err(error) => {
            warn!(kind = ?error.kind(), "can't count some records, so they are left out");
            false
        }
    }
}

/// The list of records with the most bytes, and its path.
fn largest_list(path: String, json: &str, depth: usize) -> Option<(String, &str)> {
    let children = children(&path, json);
    if json.starts_with('[')
        && children.len() >= MIN_ROWS
        && children.iter().all(|(_, item)| is_container(item))
    {
        return Some((path, json));
    }

    if depth >= MAX_DEPTH {
        return None;
    }
    children
        .into_iter()
        .filter_map(|(path, child)| largest_list(path, child, depth + 1))
        .max_by_key(|(_, list)| list.len())
}

fn is_container(json: &str) -> bool {
    json.starts_with(['{', '['])
}

/// The parts of a list or an object, each with its path.
fn children<'j>(path: &str, json: &'j str) -> Vec<(String, &'j str)> {
    let mut children = Vec::new();
    if json.starts_with('{') {
        for (key, value) in raw::members(json).into_iter().flatten() {
            children.push((member_path(path, key), value));
        }
    } else if json.starts_with('[') {
        for (index, item) in raw::items(json).into_iter().flatten().enumerate() {
            children.push((format!("{path}[{index}]"), item));
        }
    }
    children
}

/// `path.key`, or `path["a key"]` if the key is not one word.
fn member_path(path: &str, quoted_key: &str) -> String {
    match raw::text(quoted_key) {
        Some(key) if is_word(&key) && path.is_empty() => key,
        Some(key) if is_word(&key) => format!("{path}.{key}"),
        _ => format!("{path}[{quoted_key}]"),
    }
}

fn is_word(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

fn row_of(record: &str) -> Row {
    let mut row = Row::new();
    flatten("", record, 1, &mut row);
    row
}

fn flatten(parent: &str, json: &str, depth: usize, row: &mut Row) {
    for (path, value) in children(parent, json) {
        if is_container(value) {
            if depth < MAX_DEPTH {
                flatten(&path, value, depth + 1, row);
            }
        } else if value.len() <= max_bytes(value) && row.len() < MAX_CELLS {
            row.push((path, normalize_number(value)));
        }
    }
}

fn max_bytes(scalar: &str) -> usize {
    if is_url(scalar) { MAX_URL_BYTES } else { MAX_CELL_BYTES }
}

pub(super) fn is_url(scalar: &str) -> bool {
    scalar.starts_with("\"http://") || scalar.starts_with("\"https://")
}

/// Spells `10.0` as `10`, since a reader takes them for equal. Any other scalar stays as it is.
fn normalize_number(scalar: &str) -> String {
    match scalar.parse::<f64>() {
        Ok(number) if number.abs() < MAX_EXACT_NUMBER => number.to_string(),
        _ => scalar.to_owned(),
    }
}
