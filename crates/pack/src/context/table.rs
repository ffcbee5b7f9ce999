//! CSV as a list of objects, and back with every cell's text as it was.

use csv::StringRecord;

use crate::json::escape::{quoted, unescape};
use crate::json::parts::{inner, is_scalar, parts};
use crate::syntax::is_number;

/// The delimiter and the JSON, if the text is a table of two columns or more that reads in only one way.
pub fn to_json(text: &str) -> Option<(u8, String)> {
    let records = |delimiter| {
        csv::ReaderBuilder::new()
            .has_headers(false)
            .delimiter(delimiter)
            .from_reader(text.as_bytes())
            .into_records()
    };
    let columns = |delimiter: &u8| {
        records(*delimiter).next().and_then(Result::ok).map_or(0, |header| header.len())
    };
    let delimiter = [b'|', b'\t', b';', b',']
        .into_iter()
        .max_by_key(columns)
        .filter(|delimiter| columns(delimiter) > 1)?;
    let records = records(delimiter).collect::<Result<Vec<_>, _>>().ok()?;
    let rest =
        records.iter().try_fold(text, |rest, record| after_record(rest, record, delimiter))?;
    let (header, rows) =
        records.split_first().filter(|(_, rows)| rest.trim().is_empty() && !rows.is_empty())?;
    let field = |(key, cell): (&str, &str)| {
        format!("{}:{}", quoted(key), if is_number(cell) { cell.into() } else { quoted(cell) })
    };
    let row = |row: &StringRecord| {
        format!("{{{}}}", header.iter().zip(row).map(field).collect::<Vec<_>>().join(","))
    };
    Some((delimiter, format!("[{}]", rows.iter().map(row).collect::<Vec<_>>().join(","))))
}

/// The text after a record that is spelled by the rules. The reader forgives a stray quote or a blank line, and we must not.
fn after_record<'t>(mut rest: &'t str, record: &StringRecord, delimiter: u8) -> Option<&'t str> {
    for (index, cell) in record.iter().enumerate() {
        rest = if index > 0 { rest.strip_prefix(char::from(delimiter))? } else { rest };
        rest = match rest.strip_prefix('"') {
            Some(inside) => inside.strip_prefix(&cell.replace('"', "\"\""))?.strip_prefix('"')?,
            None => rest.strip_prefix(cell).filter(|_| !cell.contains('"'))?,
        };
    }
    ["\r\n", "\n", "\r"]
        .iter()
        .find_map(|end| rest.strip_prefix(end))
        .or(rest.is_empty().then_some(rest))
}

/// CSV, if the JSON is a list of flat objects with the same keys.
pub fn from_json(json: &str, delimiter: u8) -> Option<Vec<u8>> {
    let text = |json: &str| {
        is_scalar(json).then(|| inner(json).map_or(json.into(), |text| unescape(text).into_owned()))
    };
    let (_, first) = parts(json)
        .next()
        .filter(|(_, first)| json.starts_with("[{") && !json.contains('\n') && *first != "{}")?;
    let keys = || parts(first).map(|(key, _)| key);
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    writer.write_record(keys().map(text).collect::<Option<Vec<_>>>()?).ok()?;
    for (_, row) in parts(json) {
        parts(row).map(|(key, _)| key).eq(keys()).then_some(())?;
        writer
            .write_record(parts(row).map(|(_, cell)| text(cell)).collect::<Option<Vec<_>>>()?)
            .ok()?;
    }
    writer.into_inner().ok()
}
