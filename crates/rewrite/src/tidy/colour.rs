//! Drops a terminal's colour and style codes, unless they alone carry a meaning.
//!
//! Other codes, such as those that move the cursor, stay. So a general stripper won't do.

const ESCAPE: char = '\x1b';
/// grep erases the rest of the line after each change of colour.
const ERASE: &str = "\x1b[K";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Other,
    Red,
    Green,
    Struck,
}

/// None if nothing is dropped.
pub(super) fn without_colour(text: &str) -> Option<String> {
    memchr::memchr(ESCAPE as u8, text.as_bytes())?;

    let mut plain = String::with_capacity(text.len());
    let mut is_in_hunk = false;
    for line in text.split_inclusive('\n') {
        let spans = spans(line);
        let stripped: String = spans.iter().map(|(_, text)| *text).collect();
        is_in_hunk |= stripped.starts_with("@@ -");

        // Dropping a code must not leave the halves of another side by side.
        let forms_code =
            stripped.match_indices(ESCAPE).any(|(at, _)| code_at(&stripped[at..]).is_some());
        if forms_code || shows_change(&spans) || (is_in_hunk && is_word_diff(&spans, &stripped)) {
            plain.push_str(line);
        } else {
            plain.push_str(&stripped);
        }
    }

    if plain.len() < text.len() { Some(plain) } else { None }
}

/// The pieces of a line between its codes.
fn spans(line: &str) -> Vec<(Style, &str)> {
    let mut spans = Vec::new();
    let mut style = Style::Other;
    let mut start = 0;

    for (at, _) in line.match_indices(ESCAPE) {
        // The code before has taken this escape with it, as its `ERASE`.
        if at < start {
            continue;
        }
        let Some((parameters, len)) = code_at(&line[at..]) else { continue };
        spans.push((style, &line[start..at]));
        style = style_after(style, parameters);
        start = at + len;
    }
    spans.push((style, &line[start..]));
    spans
}

/// The parameters and the length of the style code at the start.
fn code_at(text: &str) -> Option<(&str, usize)> {
    let rest = text.strip_prefix("\x1b[")?;
    let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';' || c == ':');
    let parameters = &rest[..rest.len() - after.len()];

    let after = after.strip_prefix('m')?;
    let after = after.strip_prefix(ERASE).unwrap_or(after);
    Some((parameters, text.len() - after.len()))
}

fn style_after(mut style: Style, parameters: &str) -> Style {
    for parameter in parameters.split(';') {
        style = match parameter {
            "31" | "91" | "41" | "101" => Style::Red,
            "32" | "92" | "42" | "102" => Style::Green,
            "9" => Style::Struck,
            // The numbers after these are a colour's, not codes.
            "38" | "48" => return Style::Other,
            "1" | "01" | "2" | "3" | "4" | "7" | "22" | "23" | "24" | "27" => style,
            _ => Style::Other,
        };
    }
    style
}

/// Whether words are struck out, or red and green ones touch, as an old and a new text do.
fn shows_change(spans: &[(Style, &str)]) -> bool {
    let mut last = Style::Other;
    for &(style, text) in spans.iter().filter(|(_, text)| !text.trim().is_empty()) {
        // Coloured punctuation is no changed word.
        let style = if text.contains(char::is_alphanumeric) { style } else { Style::Other };
        match (last, style) {
            (_, Style::Struck) | (Style::Red, Style::Green) | (Style::Green, Style::Red) => {
                return true;
            }
            _ => last = style,
        }
    }
    false
}

/// Whether a line of a diff has red or green text that no `+` or `-` accounts for.
fn is_word_diff(spans: &[(Style, &str)], stripped: &str) -> bool {
    let coloured =
        spans.iter().find(|(style, text)| *style != Style::Other && !text.trim().is_empty());
    match coloured {
        None => false,
        Some((Style::Red, text)) => !(stripped.starts_with('-') && text.starts_with('-')),
        Some((_, text)) => !(stripped.starts_with('+') && text.starts_with('+')),
    }
}
