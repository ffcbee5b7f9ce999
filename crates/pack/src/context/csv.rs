//! CSV as a list of objects, and back with every cell's text as it was.

use csv::{StringRecord, StringRecordsIntoIter};

use crate::json::escape::{quoted, unescape};
use crate::json::parts::{inner, is_scalar, parts};
use crate::syntax::is_number;

/// The delimiter and the JSON, if the text is a table of two columns or more that reads in only one way.
pub fn to_json(text: &str) -> Option<(u8, String)> {
    // `max_by_key` keeps the last of equals, so the comma wins a tie.
    let (delimiter, columns) = [b'|', b'\t', b';', b',']
        .into_iter()
        .map(|delimiter| (delimiter, column_count(text, delimiter)))
        .max_by_key(|&(_, columns)| columns)?;
    if columns < 2 {
        return None;
    }

    // Text that the CSV reader refuses is no table, and stays text.
    let records: Vec<_> = read_records(text, delimiter).collect::<Result<_, _>>().ok()?;
    let mut rest = text;
    for record in &records {
        rest = after_record(rest, record, delimiter)?;
    }
    let (header, rows) = records.split_first()?;
    if rows.is_empty() || !rest.trim().is_empty() {
        return None;
    }

    let objects: Vec<_> = rows.iter().map(|row| row_to_json(header, row)).collect();
    Some((delimiter, format!("[{}]", objects.join(","))))
}

fn read_records(text: &str, delimiter: u8) -> StringRecordsIntoIter<&[u8]> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
        .into_records()
}

fn column_count(text: &str, delimiter: u8) -> usize {
    match read_records(text, delimiter).next() {
        Some(Ok(header)) => header.len(),
        _ => 0,
    }
}

fn row_to_json(header: &StringRecord, row: &StringRecord) -> String {
    let mut fields = Vec::with_capacity(header.len());
    for (key, cell) in header.iter().zip(row) {
        let value = if is_number(cell) { cell.into() } else { quoted(cell) };
        fields.push(format!("{}:{value}", quoted(key)));
    }
    format!("{{{}}}", fields.join(","))
}

/// The text after a record that is spelled by the rules. The reader forgives a stray quote or a blank line, and we must not.
fn after_record<'t>(mut rest: &'t str, record: &StringRecord, delimiter: u8) -> Option<&'t str> {
    for (index, cell) in record.iter().enumerate() {
        if index > 0 {
            rest = rest.strip_prefix(char::from(delimiter))?;
        }
        rest = match rest.strip_prefix('"') {
            Some(inside) => inside.strip_prefix(&cell.replace('"', "\"\""))?.strip_prefix('"')?,
            None if cell.contains('"') => return None,
            None => rest.strip_prefix(cell)?,
        };
    }

    if rest.is_empty() {
        return Some(rest);
    }
    ["\r\n", "\n", "\r"].iter().find_map(|line_break| rest.strip_prefix(line_break))
}

/// CSV, if the JSON is a list of flat objects with the same keys.
pub fn from_json(json: &str, delimiter: u8) -> Option<Vec<u8>> {
    if !json.starts_with("[{") || json.contains('\n') {
        return None;
    }
    let (_, first) = parts(json).next()?;
    let keys: Vec<_> = parts(first).map(|(key, _)| key).collect();
    if keys.is_empty() {
        return None;
    }

    // Writing to memory fails only for rows of unequal length, which are no table either.
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    writer.write_record(cells(keys.iter().copied())?).ok()?;
    for (_, row) in parts(json) {
        if !parts(row).map(|(key, _)| key).eq(keys.iter().copied()) {
            return None;
        }
        writer.write_record(cells(parts(row).map(|(_, value)| value))?).ok()?;
    }
    writer.into_inner().ok()
}

/// The text of each value, if all are scalars.
fn cells<'j>(values: impl Iterator<Item = &'j str>) -> Option<Vec<String>> {
    let mut texts = Vec::new();
    for json in values {
        match inner(json) {
            Some(text) => texts.push(unescape(text).into_owned()),
            None if is_scalar(json) => texts.push(json.into()),
            None => return None,
        }
    }
    Some(texts)
}
