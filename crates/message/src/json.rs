//! Reads and writes values as JSON text, exactly.

use std::fmt::Write;

use crate::number::Number;
use crate::problem::{Problem, Result};
use crate::value::Value;

/// Reads one JSON value.
///
/// `minify` checks the text and limits its depth, so the `read_` functions below see only valid
/// JSON without white space. Each takes its value off the front of `rest`.
pub(crate) fn read(json: &str) -> Result<Value> {
    let minified = tersely_pack::minify(json)?;

    // `minify` also accepts JSON Lines, and keeps a line break between the values.
    if minified.contains('\n') {
        return Err(Problem::new(
            "several-messages",
            "expected one JSON value, found several",
            "read them a line at a time",
        ));
    }

    Ok(read_value(&mut &*minified))
}

fn read_value(rest: &mut &str) -> Value {
    match rest.as_bytes()[0] {
        b'"' => Value::String(read_string(rest)),
        b'[' => Value::List(read_items(rest, read_value)),
        b'{' => Value::Map(read_items(rest, read_field)),
        _ => read_number_or_keyword(rest),
    }
}

fn read_field(rest: &mut &str) -> (String, Value) {
    let key = read_string(rest);
    *rest = &rest[":".len()..];
    (key, read_value(rest))
}

fn read_number_or_keyword(rest: &mut &str) -> Value {
    let end = rest.find([',', ']', '}']).unwrap_or(rest.len());
    let (token, after) = rest.split_at(end);
    *rest = after;

    match Number::parse(token) {
        Some(number) => Value::Number(number),
        None if token == "null" => Value::Null,
        None => Value::Bool(token == "true"),
    }
}

/// Reads a list or an object, from its opening bracket through its closing one.
fn read_items<T>(rest: &mut &str, read_item: fn(&mut &str) -> T) -> Vec<T> {
    let mut items = Vec::new();
    *rest = &rest[1..];
    while !rest.starts_with([']', '}']) {
        items.push(read_item(rest));
        *rest = rest.strip_prefix(',').unwrap_or(rest);
    }
    *rest = &rest[1..];
    items
}

fn read_string(rest: &mut &str) -> String {
    let bytes = rest.as_bytes();
    let mut end = 1;
    let mut has_escapes = false;
    while bytes[end] != b'"' {
        if bytes[end] == b'\\' {
            // The escaped byte is skipped too, since it may be a quote.
            has_escapes = true;
            end += 1;
        }
        end += 1;
    }

    let (quoted, after) = rest.split_at(end + 1);
    *rest = after;
    if has_escapes {
        serde_json::from_str(quoted).expect("`minify` refuses bad escapes and lone surrogates")
    } else {
        quoted[1..end].into()
    }
}

pub(crate) fn write(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(true) => out.push_str("true"),
        Value::Bool(false) => out.push_str("false"),
        Value::Number(number) => out.push_str(number.as_str()),
        Value::String(text) => write_string(out, text),
        Value::List(items) => write_joined(out, '[', items, ']', write),
        Value::Map(fields) => write_fields(out, fields),
    }
}

pub(crate) fn write_fields(out: &mut String, fields: &[(String, Value)]) {
    write_joined(out, '{', fields, '}', |out, (key, value)| {
        write_string(out, key);
        out.push(':');
        write(out, value);
    });
}

pub(crate) fn write_string(out: &mut String, text: &str) {
    write!(out, "{}", serde_json::Value::from(text)).expect("writing to a String can't fail");
}

/// Writes items between two brackets, with commas between them.
pub(crate) fn write_joined<T>(
    out: &mut String,
    opener: char,
    items: &[T],
    closer: char,
    write_item: impl Fn(&mut String, &T),
) {
    out.push(opener);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write_item(out, item);
    }
    out.push(closer);
}
