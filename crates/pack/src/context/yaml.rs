//! YAML as JSON, where that loses nothing and every YAML reader agrees on its values, and back.

use std::fmt::Write;

use granit_parser::{Event, Parser, ScalarStyle};

use crate::error::{Error, ErrorKind, Result};
use crate::json::escape::{quoted, unescape};
use crate::json::minify;
use crate::json::parts::{inner, parts};
use crate::syntax::{is_literal, is_number};

/// Words that YAML 1.1 or 1.2 reads as something other than a string, in some case.
const KEYWORDS: [&str; 12] =
    ["true", "false", "null", "yes", "no", "on", "off", "y", "n", "~", "<<", "="];

/// A document a line. `None` for comments, anchors, tags, keys that aren't strings, and values like `no` or `0x1F`.
pub fn to_json(text: &str) -> Result<Option<String>> {
    let (mut out, mut open, mut is_plain) = (String::new(), Vec::<(char, usize)>::new(), true);
    for event in Parser::new_from_str(text) {
        let (event, _) = event.map_err(|error| {
            Error::new(ErrorKind::Syntax, format!("expected YAML: {}", error.info()))
                .at(text, error.marker().byte_offset().unwrap_or(0))
                .with_hint("mend the YAML")
        })?;
        let is_key = matches!(open.last(), Some(('}', count)) if count % 2 == 0);
        let (json, closer) = match event {
            Event::Scalar { value, style, anchor_id: 0, tag: None, .. } => {
                (scalar(&value, style, is_key), None)
            }
            Event::MappingStart { anchor_id: 0, tag: None, .. } if !is_key => {
                (Some("{".into()), Some('}'))
            }
            Event::SequenceStart { anchor_id: 0, tag: None, .. } if !is_key => {
                (Some("[".into()), Some(']'))
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                out.extend(open.pop().map(|(closer, _)| closer));
                continue;
            }
            Event::StreamStart { .. }
            | Event::StreamEnd { .. }
            | Event::DocumentStart { .. }
            | Event::DocumentEnd { .. } => continue,
            _ => (None, None),
        };
        is_plain &= json.is_some();
        out.extend([separator(&mut open, out.is_empty()), &json.unwrap_or_default()]);
        open.extend(closer.map(|closer| (closer, 0)));
    }
    Ok(Some(out).filter(|json| is_plain && minify(json).is_ok()))
}

/// What stands before the next node, which it counts.
fn separator(open: &mut [(char, usize)], is_first: bool) -> &'static str {
    let Some((closer, count)) = open.last_mut() else { return if is_first { "" } else { "\n" } };
    *count += 1;
    match *count {
        1 => "",
        count if *closer == '}' && count % 2 == 0 => ":",
        _ => ",",
    }
}

fn scalar(text: &str, style: ScalarStyle, is_key: bool) -> Option<String> {
    let is_agreed = is_literal(text) && !(is_number(text) && text.contains(['e', 'E']));
    match text {
        // Written back, a date has no quotes, so one that has them would change its type.
        _ if !matches!(style, ScalarStyle::Plain { .. }) => (!is_date(text)).then(|| quoted(text)),
        "" | "~" if !is_key => Some("null".into()),
        _ if is_agreed && !is_key => Some(text.into()),
        _ => (is_date(text) || !may_be_retyped(text)).then(|| quoted(text)),
    }
}

fn is_date(text: &str) -> bool {
    let fits =
        |(byte, form): (u8, u8)| if form == b'0' { byte.is_ascii_digit() } else { byte == form };
    text.len() >= 10
        && text.bytes().zip(*b"0000-00-00").all(fits)
        && text.bytes().all(|byte| b"0123456789-:.+TZ".contains(&byte))
        && !text.ends_with(':')
}

/// Whether some reader could take a plain scalar for a number, a time, a flag or null.
fn may_be_retyped(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']).to_ascii_lowercase();
    let is_numeric = unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && unsigned.matches('.').count() < 2
        && (unsigned.bytes().all(|byte| b"0123456789_.:+-etz ".contains(&byte))
            || ["0x", "0o", "0b", ".inf", ".nan"].iter().any(|start| unsigned.starts_with(start)));
    text.is_empty()
        || is_numeric
        || KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text))
}

/// Block YAML, a document for each line.
pub fn from_json(json: &str) -> String {
    let documents = json.lines().map(|line| {
        let mut out = String::new();
        node(&mut out, line, 0);
        out + "\n"
    });
    documents.collect::<Vec<_>>().join("---\n")
}

fn is_filled(json: &str) -> bool {
    json.len() > 2 && json.starts_with(['{', '['])
}

/// Writes a value whose first line is indented already.
fn node(out: &mut String, json: &str, indent: usize) {
    /// Deeper values are written in flow style, which JSON is.
    const DEEPEST_INDENT: usize = 64;
    if !is_filled(json) || indent > DEEPEST_INDENT {
        return out.push_str(&spelled(json));
    }
    for (index, (key, value)) in parts(json).enumerate() {
        _ = write!(
            out,
            "{}{:2$}",
            if index > 0 { "\n" } else { "" },
            "",
            if index > 0 { indent } else { 0 }
        );
        _ = match key {
            "" => write!(out, "- "),
            _ if is_filled(value) => write!(out, "{}:\n{:2$}", spelled(key), "", indent + 2),
            _ => write!(out, "{}: ", spelled(key)),
        };
        node(out, value, indent + 2);
    }
}

fn spelled(json: &str) -> String {
    let is_word = |text: &str| {
        text.starts_with(char::is_alphanumeric)
            && !text.ends_with(' ')
            && text.chars().all(|c| c.is_alphanumeric() || " _-./".contains(c))
    };
    match inner(json).map(unescape) {
        Some(text) if is_date(&text) || is_word(&text) && !may_be_retyped(&text) => text.into(),
        // JSON leaves these raw, and YAML takes them for line breaks or refuses them.
        _ => json
            .chars()
            .map(|c| {
                if c.is_control()
                    || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
                {
                    format!("\\u{:04x}", u32::from(c))
                } else {
                    c.into()
                }
            })
            .collect(),
    }
}
