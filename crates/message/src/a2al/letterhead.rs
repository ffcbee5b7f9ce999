//! Reads who wrote a letter in Markdown, which is how A2AL has agents write for people.

use super::header::{date, party};
use crate::text::non_blank_lines;

/// A letter says who it is from within this many lines.
const MAX_HEAD_LINES: usize = 12;
const MAX_LINE_BYTES: usize = 1000;
const MAX_SUBJECT_BYTES: usize = 200;
/// A longer run of words is a sentence, and no name.
const MAX_NAME_WORDS: usize = 3;
const DATE_BYTES: usize = "2026-05-13".len();

/// Where a list of names ends, outside brackets.
const LIST_ENDS: [&str; 12] = [". ", ";", "·", "|", "→", "->", "—", "–", " -- ", " - ", ":", "="];
const LABELS: [&str; 7] = ["from", "to", "cc", "date", "subject", "topic", "re"];

/// What the first lines of a letter say. Each value can stand in the header of a note.
#[derive(Debug, Default)]
pub struct Letterhead {
    /// Its writer.
    pub from: Option<String>,
    /// Its receivers.
    pub to: Option<String>,
    /// Who gets a copy.
    pub cc: Option<String>,
    /// Its day.
    pub date: Option<String>,
    /// Its subject, or else its heading.
    pub subject: Option<String>,
}

impl Letterhead {
    /// Reads labels like `**From:** Ann (QA)`, on a line each or several to a line.
    pub fn read(text: &str) -> Self {
        let lines: Vec<String> = non_blank_lines(text)
            .take(MAX_HEAD_LINES)
            .take_while(|line| !line.starts_with("```"))
            .map(|line| line[..line.floor_char_boundary(MAX_LINE_BYTES)].replace(['*', '`'], ""))
            .collect();
        let value_of = |label: &str| lines.iter().find_map(|line| labelled(line, label));

        let heading = lines
            .first()
            .filter(|line| line.starts_with('#'))
            .map(|line| line.trim_start_matches('#'));
        let subject = value_of("subject").or(value_of("topic")).or(heading).or(value_of("re"));
        let dated = value_of("date").or_else(|| lines.first().map(String::as_str));
        Self {
            from: value_of("from").and_then(|text| parties(text).into_iter().next()),
            to: value_of("to").and_then(party_list),
            cc: value_of("cc").and_then(party_list),
            date: dated.and_then(date_in),
            subject: subject.and_then(as_subject),
        }
    }

    /// Fills the gaps from a name like `2026-05-13-from-ann-login-fix.md`, as teams name their files.
    #[must_use]
    pub fn or_from_file_name(self, name: &str) -> Self {
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let mut words =
            stem.split(['-', '_']).skip_while(|word| !word.eq_ignore_ascii_case("from"));
        let writer = words.nth(1).and_then(|word| parties(word).into_iter().next());
        Self {
            from: self.from.or(writer),
            date: self.date.or_else(|| date_in(stem)),
            subject: self.subject.or_else(|| as_subject(stem)),
            ..self
        }
    }
}

/// What follows a label that begins a line, or that stands in a line which begins with another.
fn labelled<'l>(line: &'l str, label: &str) -> Option<&'l str> {
    let line = line.trim_start_matches(['#', '-', ' ']);
    if !LABELS.iter().any(|label| after_label(line, label).is_some()) {
        return None;
    }
    let word_starts = line.match_indices(' ').map(|(at, _)| at + 1);
    [0].into_iter().chain(word_starts).find_map(|at| after_label(&line[at..], label))
}

fn after_label<'t>(text: &'t str, label: &str) -> Option<&'t str> {
    let (word, rest) = text.split_at_checked(label.len())?;
    if !word.eq_ignore_ascii_case(label) {
        return None;
    }
    Some(rest.trim_start().strip_prefix([':', '：', '='])?.trim())
}

fn party_list(text: &str) -> Option<String> {
    let parties = parties(text);
    if parties.is_empty() { None } else { Some(parties.join(", ")) }
}

/// The parties that a text begins with, each as `Name` or `Name(Role)`.
fn parties(text: &str) -> Vec<String> {
    let list = names_part(text).replace(" + ", ", ").replace(" and ", ", ").replace(" & ", ", ");
    let list = list.replace(", cc ", ", ").replace([';', '='], ",");

    let mut parties = Vec::new();
    for party in party::parties(Some(&list)) {
        if party.name.split(' ').count() > MAX_NAME_WORDS {
            break;
        }
        parties.push(match party.role {
            Some(role) => format!("{}({role})", party.name),
            None => party.name.into(),
        });
    }
    parties
}

/// The text up to where its names end.
fn names_part(text: &str) -> &str {
    let mut depth = 0usize;
    for (at, c) in text.char_indices() {
        let rest = &text[at..];
        let begins_label =
            c == ' ' && LABELS.iter().any(|label| after_label(&rest[1..], label).is_some());
        if depth == 0 && (begins_label || LIST_ENDS.iter().any(|end| rest.starts_with(end))) {
            return text[..at].trim_end_matches([' ', '.']);
        }
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    text.trim_end_matches([' ', '.'])
}

fn date_in(text: &str) -> Option<String> {
    let mut candidates = text.char_indices().filter_map(|(at, _)| text.get(at..at + DATE_BYTES));
    let day = candidates.find(|day| day.as_bytes()[4] == b'-' && date::moment(day).is_some())?;
    Some(day.into())
}

fn as_subject(text: &str) -> Option<String> {
    let subject = text.replace(';', ",").replace('=', ":").replace(char::is_control, " ");
    let subject = subject[..subject.floor_char_boundary(MAX_SUBJECT_BYTES)].trim();
    if subject.is_empty() { None } else { Some(subject.into()) }
}
