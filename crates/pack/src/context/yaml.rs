//! YAML as JSON, where that loses nothing and every YAML reader agrees on its values, and back.

use granit_parser::{Event, Parser, ScalarStyle};

use crate::encoding::BOM;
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
    let mut out = String::new();
    // For each open mapping or sequence: its closing bracket, and how many nodes it has so far.
    let mut open: Vec<(char, usize)> = Vec::new();
    let mut is_plain = true;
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

        out.push_str(separator(&mut open, out.is_empty()));
        match json {
            Some(json) => out.push_str(&json),
            // The rest is still parsed, so that broken YAML is an error wherever it breaks.
            None => is_plain = false,
        }
        if let Some(closer) = closer {
            open.push((closer, 0));
        }
    }

    // `minify` refuses a text with no document, and one that exceeds a limit.
    if is_plain && minify(&out).is_ok() { Ok(Some(out)) } else { Ok(None) }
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

/// A scalar as JSON, if all YAML readers agree on it.
fn scalar(text: &str, style: ScalarStyle, is_key: bool) -> Option<String> {
    if !matches!(style, ScalarStyle::Plain { .. }) {
        // Written back, a date has no quotes, so one that has them would change its type.
        return if is_date(text) { None } else { Some(quoted(text)) };
    }

    if !is_key {
        if matches!(text, "" | "~") {
            return Some("null".into());
        }
        // YAML 1.1 reads `1e3` as a string, and 1.2 as a number.
        let has_exponent = is_number(text) && text.contains(['e', 'E']);
        if is_literal(text) && !has_exponent {
            return Some(text.into());
        }
    }
    if is_date(text) || !may_be_retyped(text) { Some(quoted(text)) } else { None }
}

fn is_date(text: &str) -> bool {
    text.len() >= 10
        && text
            .bytes()
            .zip(*b"0000-00-00")
            .all(|(byte, form)| if form == b'0' { byte.is_ascii_digit() } else { byte == form })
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
    let mut out = String::new();
    for (index, line) in json.lines().enumerate() {
        if index > 0 {
            out.push_str("---\n");
        }
        node(&mut out, line, 0);
        out.push('\n');
    }
    out
}

/// Whether a value is a list or an object with something in it.
fn is_filled(json: &str) -> bool {
    json.len() > 2 && json.starts_with(['{', '['])
}

/// Writes a value whose first line is indented already.
fn node(out: &mut String, json: &str, indent: usize) {
    /// Deeper values are written in flow style, which JSON is.
    const MAX_BLOCK_INDENT: usize = 64;

    if !is_filled(json) || indent > MAX_BLOCK_INDENT {
        out.push_str(&spelled(json));
        return;
    }

    for (index, (key, value)) in parts(json).enumerate() {
        if index > 0 {
            break_line(out, indent);
        }
        if key.is_empty() {
            out.push_str("- ");
        } else {
            out.push_str(&spelled(key));
            out.push(':');
            if is_filled(value) {
                break_line(out, indent + 2);
            } else {
                out.push(' ');
            }
        }
        node(out, value, indent + 2);
    }
}

fn break_line(out: &mut String, indent: usize) {
    out.push('\n');
    out.extend(std::iter::repeat_n(' ', indent));
}

/// A value on one line: a string without quotes where that is safe, and else its JSON.
fn spelled(json: &str) -> String {
    if let Some(text) = inner(json).map(unescape)
        && (is_date(&text) || (is_words(&text) && !may_be_retyped(&text)))
    {
        return text.into();
    }

    let mut out = String::with_capacity(json.len());
    for c in json.chars() {
        // JSON leaves these raw, and YAML takes them for line breaks or refuses them.
        if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | BOM | '\u{fffe}' | '\u{ffff}') {
            out.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            out.push(c);
        }
    }
    out
}

fn is_words(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric)
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " _-./".contains(c))
}
