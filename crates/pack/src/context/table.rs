//! CSV as a list of objects, and back with every cell's text as it was.

use crate::json::escape::{quoted, unescape};
use crate::json::parts::{inner, is_scalar, parts};
use crate::syntax::is_number;

/// The delimiter and the JSON, if the rows are all as long as the first.
pub(super) fn to_json(text: &str) -> Option<(u8, String)> {
    let header = text.lines().find(|line| !line.is_empty())?;
    let delimiter = [b'|', b'\t', b';', b',']
        .into_iter()
        .max_by_key(|&mark| header.bytes().filter(|&byte| byte == mark).count())?;
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(text.as_bytes());
    let keys: Vec<_> = reader.headers().ok()?.iter().map(quoted).collect();
    let row = |record: csv::Result<csv::StringRecord>| {
        let field = |(key, cell): (&String, &str)| {
            format!("{key}:{}", if is_number(cell) { cell.into() } else { quoted(cell) })
        };
        Some(format!(
            "{{{}}}",
            keys.iter().zip(&record.ok()?).map(field).collect::<Vec<_>>().join(",")
        ))
    };
    let json = format!("[{}]", reader.records().map(row).collect::<Option<Vec<_>>>()?.join(","));
    // A stray quote or a blank line reads in more than one way, so such a file stays text.
    let essence = |csv: &[u8]| {
        csv.trim_ascii_end()
            .iter()
            .copied()
            .filter(|byte| !matches!(byte, b'"' | b'\r'))
            .collect::<Vec<_>>()
    };
    let is_clean = text.matches('"').count().is_multiple_of(2)
        && essence(&from_json(&json, delimiter)?) == essence(text.as_bytes());
    is_clean.then_some((delimiter, json))
}

pub(super) fn from_json(json: &str, delimiter: u8) -> Option<Vec<u8>> {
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
