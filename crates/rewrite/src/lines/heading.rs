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

use super::Row;
use super::class::{Class, hit_path_len};
use super::cost::cost;
use super::stamp::stamp_of;

pub(super) const MORE: &str = "…";

/// The tokens of a heading's own marks, and of the line that ends it.
const MARKS: f64 = 3.0;
const ENDING: f64 = 3.0;
/// A heading makes the reader look up, so it must save this much on each line, and in all.
const LEAST_A_LINE: f64 = 1.9;
const LEAST_SAVING: f64 = 0.5;
/// A few failures stay as they are: the model copies those lines, and they cost little.
pub(super) const FEWEST_FAILURES: usize = 6;
const MOST_CUTS: usize = 24;
const LONGEST: usize = 400;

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
    failures: usize,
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
                std::borrow::Cow::Borrowed(text) => text[cut.len..].into(),
                std::borrow::Cow::Owned(text) => text[cut.len..].to_owned().into(),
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
        rows.iter().filter(|row| row.class == Class::Failure).count() < FEWEST_FAILURES;

    for (index, row) in rows.iter().enumerate().rev() {
        let below = rows.get(index + 1).map_or("", |row| &row.text);
        let shared = row.text.bytes().zip(below.bytes()).take_while(|(a, b)| a == b).count();
        let mut cuts = cuts_of(row, index);
        cuts.retain(|cut| cut.is_time || cut.failures == 0 || !has_few_failures);
        let mut best = Plan { saving: plans[index + 1].saving, cut: None };

        for cut in cuts.iter_mut().filter(|cut| cut.len <= shared) {
            let Some(same) = cuts_below.iter().find(|other| other.len == cut.len) else { continue };
            cut.end = same.end;
            cut.failures += same.failures;

            let after = plans[cut.end];
            let ending = if after.cut.is_some() || cut.end == rows.len() { 0.0 } else { ENDING };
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

fn saving(heading: &str, cut: &Cut, rows: usize, ending: f64) -> Option<f64> {
    if !cut.is_time && (1..FEWEST_FAILURES).contains(&cut.failures) {
        return None;
    }
    let each = cost(heading) - 0.5;
    let saving = each * (rows - 1) as f64 - MARKS - ending - LEAST_SAVING;
    (each >= LEAST_A_LINE && saving > 0.0).then_some(saving)
}

fn cuts_of(row: &Row, index: usize) -> Vec<Cut> {
    if !row.class.is_free() && !matches!(row.class, Class::Hit | Class::FailedTest) {
        return Vec::new();
    }
    let line = &row.text[..row.text.floor_char_boundary(row.most_headed.min(LONGEST))];
    let failures = usize::from(row.class == Class::Failure);
    let cut = |len: usize, is_time: bool| Cut { len, is_time, end: index + 1, failures };

    let mut cuts = Vec::new();
    if let Some(path) = hit_path_len(line) {
        cuts.extend([cut(path + 1, false), cut(path, false)]);
        cuts.extend(folder_ends(&line[..path]).map(|len| cut(len, false)));
    } else if row.class != Class::Hit {
        if let Some(stamp) = stamp_of(line) {
            cuts.extend([cut(stamp.time, true), cut(stamp.seconds_end, true)]);
            if line[stamp.end..].starts_with(' ') {
                cuts.push(cut(stamp.end + 1, true));
            }
        }
        cuts.extend(first_word(line).rfind("::").map(|at| cut(at + 2, false)));
        cuts.extend(label_ends(line).map(|len| cut(len, false)));
        cuts.extend(folder_ends(first_word(line)).map(|len| cut(len, false)));
    }

    // A row that is all heading would look like a blank line.
    cuts.retain(|cut| cut.len < row.text.trim_end().len());
    cuts.retain(|cut| cut.is_time || row.class != Class::FailedTest);
    cuts.truncate(MOST_CUTS);
    cuts
}

fn first_word(line: &str) -> &str {
    let start = line.len() - line.trim_start().len();
    let is_end = |c: char| c.is_whitespace() || "\"'(<{,;=".contains(c);
    &line[..line[start..].find(is_end).map_or(line.len(), |len| start + len)]
}

fn folder_ends(path: &str) -> impl Iterator<Item = usize> {
    let is_path = !path.contains("://") && path.contains(char::is_alphabetic);
    path.match_indices('/').filter(move |_| is_path).map(|(at, _)| at + 1)
}

/// Where the labels that begin a line end, as in `[INFO] `, `app.db: ` and `web-1  | `.
fn label_ends(line: &str) -> impl Iterator<Item = usize> {
    let bytes = line.as_bytes();
    let is_end = |&at: &usize| {
        bytes[at] == b'\t' || bytes[at] == b' ' && at > 0 && b"]:|".contains(&bytes[at - 1])
    };
    let before_data = bytes.iter().take(120).take_while(|byte| !b"\"{".contains(byte)).count();
    let first_letter = bytes.iter().position(u8::is_ascii_alphabetic).unwrap_or(bytes.len());
    (first_letter..before_data).filter(is_end).take(4).map(|at| at + 1)
}
