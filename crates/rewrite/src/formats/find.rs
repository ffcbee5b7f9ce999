//! Finds the pieces of data in a text, and makes its outline.

use std::ops::Range;

use tersely_pack::Level;
use tersely_pack::internal::pack_body;

use super::{Format, Search, Span, aligned, bars, delimited, json, python, yaml};
use crate::call::Call;
use crate::lines::{Lines, cost};
use crate::outcome::Kind;
use crate::outline::{CRLF, Directive, END, END_JOINED, SIGIL};

/// Smaller data is a part of its sentence, and can't pay for the lines around it.
const MIN_SPAN_BYTES: usize = 100;
/// The tokens of those lines, and a margin.
const MIN_SAVING: f64 = 24.0;
/// YAML and tables read well as they are, and later results can point into them. Packing must leave at most this much.
const MAX_COST_RATIO: f64 = 0.88;

/// The formats that take whole lines, in the order in which they are tried.
const BLOCK_FORMATS: [fn(&Lines, usize) -> Search; 5] =
    [json::lines_at, bars::table_at, yaml::documents_at, delimited::table_at, aligned::table_at];

pub(crate) struct Found {
    pub(crate) outline: String,
    /// That of the largest piece.
    pub(crate) kind: Kind,
    /// Whether one value is nearly all of the text, so that no way of writing its lines could do better.
    pub(crate) is_nearly_all: bool,
}

/// None if the text has no data that is worth packing.
pub(crate) fn find_data(text: &str, call: &Call, level: Level) -> Option<Found> {
    if !call.gives_data() {
        return None;
    }

    // Only a text in which every break is CR LF can get them all back from one directive.
    let is_crlf =
        text.contains("\r\n") && text.matches('\n').count() == text.matches("\r\n").count();
    let lines = Lines::new(if is_crlf { text.replace("\r\n", "\n") } else { text.into() });

    let mut spans = spans(&lines);
    let is_alone = spans.len() == 1;
    spans
        .retain(|span| is_worth_packing(span, &lines.whole()[span.range.clone()], is_alone, level));

    let largest = spans.iter().max_by_key(|span| span.range.len())?;
    let kind = largest.format.kind();
    let is_value = matches!(largest.format, Format::Json(_) | Format::Python(_));
    let is_nearly_all = is_value && largest.range.len() * 10 >= text.len() * 9;

    let mut outline = if is_crlf { format!("{CRLF}\n") } else { String::new() };
    write_outline(&mut outline, lines.whole(), spans);
    Some(Found { outline, kind, is_nearly_all })
}

fn spans(lines: &Lines) -> Vec<Span> {
    let text = lines.whole();
    let mut spans: Vec<Span> = Vec::new();
    let mut next_lines = [0; BLOCK_FORMATS.len()];
    // Where the last span ends, and where the last search within a line has got to.
    let mut taken = 0;
    let mut searched = 0;

    for index in 0..lines.len() {
        let line = lines.range(index);
        if line.end <= taken || lines.is_ours(index) || lines.is_diff(index) {
            continue;
        }

        for (find, next_line) in BLOCK_FORMATS.iter().zip(&mut next_lines) {
            if line.start >= taken.max(searched) && index >= *next_line {
                let search = find(lines, index);
                *next_line = search.next_line;
                if let Some(span) = search.span {
                    taken = span.range.end;
                    spans.push(span);
                }
            }
        }

        searched = searched.max(taken).max(line.start);
        while !lines.is_code(index) && searched < line.end {
            let (span, end) = next_value(text, searched..line.end, searched == line.start);
            searched = end;
            // What follows a span gets a line of its own, which must not pass for one of ours.
            if let Some(span) = span.filter(|span| !text[span.range.end..].starts_with(SIGIL)) {
                taken = span.range.end;
                spans.push(span);
            }
        }
    }
    spans
}

/// The next JSON or Python value that begins within a part of a line, and where to look on from.
fn next_value(text: &str, part: Range<usize>, is_line_start: bool) -> (Option<Span>, usize) {
    if is_line_start && python::begins_object(&text[part.clone()]) {
        let (span, _) = python::value_at(&text[..part.end], part.start);
        if let Some(span) = span.filter(|span| span.range.len() >= MIN_SPAN_BYTES) {
            let end = span.range.end;
            return (Some(span), end);
        }
    }

    let Some(offset) = memchr::memchr2(b'{', b'[', &text.as_bytes()[part.clone()]) else {
        return (None, part.end);
    };
    let start = part.start + offset;

    // What isn't whole JSON may be Python. The reading that gets further wins.
    let (mut span, mut reached) = json::value_at(text, start, MIN_SPAN_BYTES);
    if span.as_ref().is_none_or(|span| !json::is_finished(&span.format)) {
        let (python, python_reached) = python::value_at(text, start);
        reached = reached.max(python_reached);
        if span_len(python.as_ref()) > span_len(span.as_ref()) {
            span = python;
        }
    }
    (span.filter(|span| span.range.len() >= MIN_SPAN_BYTES), reached.max(start + 1))
}

fn span_len(span: Option<&Span>) -> usize {
    span.map_or(0, |span| span.range.len())
}

fn is_worth_packing(span: &Span, text: &str, is_alone: bool, level: Level) -> bool {
    let reads_well = matches!(span.format.kind(), Kind::Yaml | Kind::Table);
    // Alone, it may build on earlier results, so only the whole result can tell.
    if is_alone && !reads_well {
        return true;
    }

    let before = cost(text);
    let after = cost(&pack_body(&span.json, level).text);
    before - after >= MIN_SAVING && (!reads_well || after <= before * MAX_COST_RATIO)
}

fn write_outline(outline: &mut String, text: &str, spans: Vec<Span>) {
    let mut copied = 0;
    for Span { range, format, json } in spans {
        // The text between two spans begins with the break after the first, unless it is joined to that.
        let before = &text[copied..range.start];
        let is_joined = !before.is_empty() && !before.ends_with('\n');
        outline.push_str(before);
        if is_joined {
            outline.push('\n');
        }

        let goes_on = !text[range.end..].is_empty() && !text[range.end..].starts_with('\n');
        let end = if goes_on { END_JOINED } else { END };
        outline.extend([&Directive::Data { format, is_joined }.line(), "\n", &json, "\n", end]);
        if goes_on {
            outline.push('\n');
        }
        copied = range.end;
    }
    outline.push_str(&text[copied..]);
}
