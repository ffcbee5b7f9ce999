//! Puts what neighbouring lines begin with above them, once.
//!
//! ```text
//! » src/cart.rs:…
//! 12:fn total()
//! 40:    total()
//! » end
//! ```
//!
//! A heading is a whole folder, file, date, time or logger. It never ends within a name or a number.

use std::borrow::Cow;

use super::Row;
use super::class::{Class, hit_path_len};
use super::cost::cost;
use super::stamp::stamp_of;

pub(super) const MORE: &str = "…";

/// The tokens of a heading's own marks, and of the line that ends it.
const HEADING_TOKENS: f64 = 3.0;
const END_TOKENS: f64 = 3.0;
/// A heading makes the reader look up, so it must save this much on each line, and in all.
const MIN_SAVING_PER_LINE: f64 = 1.9;
const MIN_SAVING: f64 = 0.5;
/// A few failures stay as they are: the model copies those lines, and they cost little.
pub(super) const MIN_FAILURES: usize = 6;
const MAX_CUTS: usize = 24;
const MAX_HEADING_BYTES: usize = 400;

/// The heading that a line of ours gives.
pub(crate) fn heading_of(words: &str) -> Option<&str> {
    words.strip_suffix(MORE)
}

/// A place where a row could be cut into a heading and a rest.
#[derive(Clone, Copy)]
struct Cut {
    len: usize,
    is_time: bool,
    /// The row after the last one that has the same cut.
    end: usize,
    /// How many of those rows tell of a failure.
    failures: usize,
}

impl Cut {
    fn at(self, len: usize) -> Self {
        Self { len, ..self }
    }
}

/// The best way to head the rows from one on.
#[derive(Clone, Copy, Default)]
struct Plan {
    saving: f64,
    cut: Option<Cut>,
}

/// Says whether it made any heading.
pub(super) fn apply(rows: &mut [Row]) -> bool {
    let plans = plans(rows);
    let mut has_any = false;
    let mut index = 0;

    while index < rows.len() {
        let Some(cut) = plans[index].cut else {
            index += 1;
            continue;
        };

        rows[index].heading = Some(rows[index].text[..cut.len].into());
        // Within the lines of a heading, a definition would seem to end it.
        let run = rows[index..cut.end].iter_mut();
        rows[index].definitions =
            run.flat_map(|row| std::mem::take(&mut row.definitions)).collect();

        for row in &mut rows[index..cut.end] {
            row.text = match &row.text {
                Cow::Borrowed(text) => text[cut.len..].into(),
                Cow::Owned(text) => text[cut.len..].to_owned().into(),
            };
            row.is_under_heading = true;
        }
        has_any = true;
        index = cut.end;
    }
    has_any
}

/// From the last row up, so that each plan builds on those below it.
fn plans(rows: &[Row]) -> Vec<Plan> {
    let mut plans = vec![Plan::default(); rows.len() + 1];
    let mut cuts_below: Vec<Cut> = Vec::new();
    let has_few_failures =
        rows.iter().filter(|row| row.class == Class::Failure).count() < MIN_FAILURES;

    for (index, row) in rows.iter().enumerate().rev() {
        let below = rows.get(index + 1).map_or("", |row| &row.text);
        let shared = row.text.bytes().zip(below.bytes()).take_while(|(a, b)| a == b).count();
        let mut cuts = cuts_of(row, index);
        cuts.retain(|cut| cut.is_time || cut.failures == 0 || !has_few_failures);

        // To beat: no heading begins at this row.
        let mut best = Plan { saving: plans[index + 1].saving, cut: None };

        for cut in cuts.iter_mut().filter(|cut| cut.len <= shared) {
            let Some(same) = cuts_below.iter().find(|other| other.len == cut.len) else { continue };
            cut.end = same.end;
            cut.failures += same.failures;

            // The next heading or the end of the text ends this one for free.
            let after = plans[cut.end];
            let ending =
                if after.cut.is_some() || cut.end == rows.len() { 0.0 } else { END_TOKENS };
            if let Some(saving) = saving(&row.text[..cut.len], cut, cut.end - index, ending)
                && saving + after.saving > best.saving
            {
                best = Plan { saving: saving + after.saving, cut: Some(*cut) };
            }
        }
        plans[index] = best;
        cuts_below = cuts;
    }
    plans
}

/// The tokens that a heading saves on so many rows. None if it is not worth making.
fn saving(heading: &str, cut: &Cut, rows: usize, ending: f64) -> Option<f64> {
    if !cut.is_time && (1..MIN_FAILURES).contains(&cut.failures) {
        return None;
    }

    let each = cost(heading) - 0.5;
    let saving = each * (rows - 1) as f64 - HEADING_TOKENS - ending - MIN_SAVING;
    if each >= MIN_SAVING_PER_LINE && saving > 0.0 { Some(saving) } else { None }
}

fn cuts_of(row: &Row, index: usize) -> Vec<Cut> {
    if !row.class.is_free() && !matches!(row.class, Class::Hit | Class::FailedTest) {
        return Vec::new();
    }
    let line =
        &row.text[..row.text.floor_char_boundary(row.max_heading_len.min(MAX_HEADING_BYTES))];
    let failures = usize::from(row.class == Class::Failure);
    let cut = Cut { len: 0, is_time: false, end: index + 1, failures };

    let mut cuts = Vec::new();
    if let Some(path) = hit_path_len(line) {
        // With the separator, or without it where hits (`:`) and their context (`-`) alternate.
        cuts.extend([cut.at(path + 1), cut.at(path)]);
        cuts.extend(folder_ends(&line[..path]).map(|len| cut.at(len)));
    } else if row.class != Class::Hit {
        if let Some(stamp) = stamp_of(line) {
            let time_cut = Cut { is_time: true, ..cut };
            cuts.extend([time_cut.at(stamp.time), time_cut.at(stamp.seconds_end)]);
            if line[stamp.end..].starts_with(' ') {
                cuts.push(time_cut.at(stamp.end + 1));
            }
        }

        let word = first_word(line);
        if let Some(colons) = word.rfind("::") {
            cuts.push(cut.at(colons + 2));
        }
        cuts.extend(label_ends(line).map(|len| cut.at(len)));
        cuts.extend(folder_ends(word).map(|len| cut.at(len)));
    }

    // A row that is all heading would look like a blank line.
    cuts.retain(|cut| cut.len < row.text.trim_end().len());
    cuts.retain(|cut| cut.is_time || row.class != Class::FailedTest);
    cuts.truncate(MAX_CUTS);
    cuts
}

/// A line up to the end of its first word, with its indent.
fn first_word(line: &str) -> &str {
    let indent = line.len() - line.trim_start().len();
    match line[indent..].find(|c: char| c.is_whitespace() || "\"'(<{,;=".contains(c)) {
        Some(len) => &line[..indent + len],
        None => line,
    }
}

fn folder_ends(path: &str) -> impl Iterator<Item = usize> {
    let is_path = !path.contains("://") && path.contains(char::is_alphabetic);
    // The slashes of a URL, or of a date such as 03/01/2026, end no folders.
    let path = if is_path { path } else { "" };
    path.match_indices('/').map(|(at, _)| at + 1)
}

/// Where the labels that begin a line end, as in `[INFO] `, `app.db: ` and `web-1  | `.
fn label_ends(line: &str) -> impl Iterator<Item = usize> {
    let bytes = line.as_bytes();
    let before_data = bytes.iter().take(120).take_while(|byte| !b"\"{".contains(byte)).count();
    let first_letter = bytes.iter().position(u8::is_ascii_alphabetic).unwrap_or(bytes.len());
    (first_letter..before_data).filter(|&at| ends_label(bytes, at)).take(4).map(|at| at + 1)
}

fn ends_label(bytes: &[u8], at: usize) -> bool {
    match bytes[at] {
        b'\t' => true,
        b' ' => at > 0 && b"]:|".contains(&bytes[at - 1]),
        _ => false,
    }
}
