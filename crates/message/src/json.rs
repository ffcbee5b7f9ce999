//! Reads and writes values as JSON text, exactly.

use std::fmt::Write;

use crate::problem::{Problem, Result};
use crate::value::{Number, Value};

/// Reads one JSON value. `minify` does the checking, so what follows it can't fail.
pub(crate) fn read(json: &str) -> Result<Value> {
    let minified = tersely_pack::minify(json)?;
    if minified.contains('\n') {
        return Err(Problem::new(
            "several-messages",
            "expected one JSON value, found several",
            "read them a line at a time",
        ));
    }
    Ok(value(&mut &*minified))
}

fn value(rest: &mut &str) -> Value {
    match rest.as_bytes()[0] {
        b'"' => Value::String(string(rest)),
        b'[' => Value::List(items(rest, value)),
        b'{' => Value::Map(items(rest, |rest| {
            let key = string(rest);
            *rest = &rest[1..];
            (key, value(rest))
        })),
        first => {
            let (token, after) = rest.split_at(rest.find([',', ']', '}']).unwrap_or(rest.len()));
            *rest = after;
            let keyword = if first == b'n' { Value::Null } else { Value::Bool(first == b't') };
            Number::spelled(token).map_or(keyword, Value::Number)
        }
    }
}

fn items<T>(rest: &mut &str, item: fn(&mut &str) -> T) -> Vec<T> {
    let mut found = Vec::new();
    *rest = &rest[1..];
    while !rest.starts_with([']', '}']) {
        found.push(item(rest));
        *rest = rest.strip_prefix(',').unwrap_or(rest);
    }
    *rest = &rest[1..];
    found
}

fn string(rest: &mut &str) -> String {
    let (bytes, mut end, mut has_escapes) = (rest.as_bytes(), 1, false);
    while bytes[end] != b'"' {
        has_escapes |= bytes[end] == b'\\';
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    let (quoted, after) = rest.split_at(end + 1);
    *rest = after;
    if has_escapes {
        serde_json::from_str(quoted).unwrap_or_default()
    } else {
        quoted[1..end].into()
    }
}

pub(crate) fn write(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => _ = write!(out, "{flag}"),
        Value::Number(number) => out.push_str(number.as_str()),
        Value::String(text) => write_string(out, text),
        Value::List(items) => write_joined(out, "[,]", items, write),
        Value::Map(fields) => write_fields(out, fields),
    }
}

pub(crate) fn write_fields(out: &mut String, fields: &[(String, Value)]) {
    write_joined(out, "{,}", fields, |out, (key, value)| {
        write_string(out, key);
        out.push(':');
        write(out, value);
    });
}

pub(crate) fn write_string(out: &mut String, text: &str) {
    _ = write!(out, "{}", serde_json::Value::from(text));
}

/// Writes items within and between the three `marks`, as in `[,]`.
pub(crate) fn write_joined<T>(
    out: &mut String,
    marks: &str,
    items: &[T],
    write: impl Fn(&mut String, &T),
) {
    out.push_str(&marks[..1]);
    for (index, item) in items.iter().enumerate() {
        out.push_str(if index > 0 { &marks[1..2] } else { "" });
        write(out, item);
    }
    out.push_str(&marks[2..]);
}
