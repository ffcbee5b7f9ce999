//! Recovers a message from what a model really writes.

use std::ops::Range;

use super::candidates::{Likelihood, candidates, is_fence};
use super::parse::{MESSAGE_HINT, Parser, decode};
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result, first_in, locate};
use crate::text::offset_in;

/// The faults that have only one reading, and what is done about each.
const REPAIRS: [(&str, &str); 3] = [
    ("space", "removed the spaces beside separators"),
    ("curly-quotes", "read curly quotes as straight ones"),
    ("command-case", "put the command in upper case"),
];

/// Reads a message as [`decode`] does, mending what has only one reading.
///
/// That is a code fence or text around the message, spaces beside separators, curly quotes and a
/// command in lower case. Each kind of repair comes back as a warning.
///
/// ```
/// let (message, repairs) = tersely_message::ail::decode_lenient("Sure!\n```\nack : #msg42\n```")?;
/// assert_eq!(message.to_string(), "ACK:#msg42");
/// assert_eq!(repairs.first().map(|repair| repair.code()), Some("surrounding-text"));
/// # Ok::<(), tersely_message::Problem>(())
/// ```
///
/// # Errors
///
/// The text holds no message, a message with another fault, or more than one.
pub fn decode_lenient(text: &str) -> Result<(Message, Vec<Problem>)> {
    check_size(text)?;
    if let Ok(message) = decode(text) {
        return Ok((message, Vec::new()));
    }
    let span = only_candidate(text).map_err(|problem| problem.located(text))?;
    let mut parser = Parser::new(&text[..span.end], span.start);
    let message = parser.only_message();
    let (mut repairs, mut faults) = (surroundings(text, &span), Vec::new());
    for problem in parser.problems {
        // One note of each kind of repair is enough.
        let is_noted = repairs.iter().any(|repair| repair.code() == problem.code());
        match REPAIRS.iter().find(|repair| repair.0 == problem.code()) {
            Some(_) if is_noted => {}
            Some((code, done)) => repairs
                .push(Problem::new(code, *done, problem.hint()).at(problem.offset().unwrap_or(0))),
            None => faults.push(problem),
        }
    }
    match (message, first_in(faults, text)) {
        (Some(message), None) if runs_into_sentence(text, &span, &message) => {
            let cause =
                "the last value could end at its first space, or take in the rest of the line";
            let hint = "put the message on a line of its own, or quote that value";
            Err(Problem::new("ambiguous", cause, hint).at(span.start).located(text))
        }
        (Some(message), None) => {
            Ok((message, locate(repairs.into_iter().map(Problem::warning).collect(), text)))
        }
        (_, fault) => Err(fault.unwrap_or_else(no_message)),
    }
}

fn no_message() -> Problem {
    Problem::new("no-message", "the text holds no AIL message", MESSAGE_HINT).at(0)
}

fn only_candidate(text: &str) -> Result<Range<usize>> {
    let mut found = candidates(text);
    let best = found.iter().map(|candidate| candidate.likelihood).max();
    found.retain(|candidate| Some(candidate.likelihood) == best);
    let ambiguous =
        |at: usize, what: &str, hint: &str| Err(Problem::new("ambiguous", what, hint).at(at));
    let only = match &found[..] {
        [] => return Err(no_message()),
        [only] => only,
        [_, second, ..] => {
            return ambiguous(
                second.span.start,
                "this could be the message as well as an earlier part",
                "keep just one",
            );
        }
    };
    let has_other_text =
        || surroundings(text, &only.span).iter().any(|repair| repair.code() == "surrounding-text");
    if only.likelihood == Likelihood::MereWord && has_other_text() {
        return Err(no_message());
    }
    if let Some(at) = denial(&text[..only.span.start]) {
        return ambiguous(
            at,
            "these words may say not to send the message",
            "send the message alone",
        );
    }
    match continuation(text, only.span.end) {
        Some(at) => ambiguous(
            at,
            "this could be more of the message, or a remark after it",
            "put all groups on one line, and a body under a line of ---",
        ),
        None => Ok(only.span.clone()),
    }
}

/// Where the sentence that leads to a message has a word like `not`.
fn denial(before: &str) -> Option<usize> {
    let before = before.trim_end();
    let (above, last) = before.rsplit_once(['\n', '\r']).unwrap_or(("", before));
    let before = if is_fence(last) { above.trim_end() } else { before };

    let sentence = before.rsplit(['.', '!', '?', ',', ';', '\n', '\r']).next()?;
    let mut words = sentence.split(|c: char| !c.is_alphabetic() && !"'’".contains(c));
    let found = words.find(|word| {
        let word = word.to_lowercase().replace('’', "'");
        matches!(&*word, "not" | "never" | "cannot" | "avoid" | "instead") || word.ends_with("n't")
    });
    found.map(|word| offset_in(before, word))
}

/// Whether a message stands within a sentence, whose last words may have become part of its last value.
fn runs_into_sentence(text: &str, span: &Range<usize>, message: &Message) -> bool {
    let is_within_line =
        !text[..span.start].trim_end_matches([' ', '\t', '\u{feff}']).ends_with(['\n', '\r'])
            && !text[..span.start].trim_matches([' ', '\t', '\u{feff}']).is_empty();
    let ends_line = text[span.end..]
        .trim_start_matches(' ')
        .chars()
        .next()
        .is_none_or(|c| matches!(c, '\n' | '\r'));
    let last_value = message.payload.last().and_then(|(_, value)| value.as_str());
    let has_bare_words = last_value.is_some_and(|value| value.contains(' '))
        && !text[..span.end].ends_with(['"', '”']);
    is_within_line && ends_line && has_bare_words && message.body.is_none()
}

/// Where the text after a message goes on as if with more groups, or with a body.
fn continuation(text: &str, from: usize) -> Option<usize> {
    let mut lines = text[from..].split(['\n', '\r']).skip(1).map(str::trim);
    let next = lines.find(|line| !line.is_empty() && !is_fence(line))?;
    let is_group = !next.contains(' ')
        && next.split_once([':', '=']).is_some_and(|(_, value)| !value.is_empty());
    (is_group || next.starts_with('|') || next.starts_with("--")).then(|| offset_in(text, next))
}

/// Says what was left out before and after the message.
fn surroundings(text: &str, span: &Range<usize>) -> Vec<Problem> {
    let mut repairs = Vec::new();
    for (start, part, side) in
        [(0, &text[..span.start], "before"), (span.end, &text[span.end..], "after")]
    {
        let lines = || {
            part.split(['\n', '\r'])
                .map(|line| line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'))
        };
        let is_mark = |line: &str| is_fence(line) || line.starts_with('`') && line.len() < 3;
        let at = start + part.len() - part.trim_start().len();
        if lines().any(|line| !line.is_empty() && !is_mark(line)) {
            repairs.push(
                Problem::new(
                    "surrounding-text",
                    format!("left out the text {side} the message"),
                    "send the message alone",
                )
                .at(at),
            );
        }
        if side == "before" && (lines().any(is_mark) || part.ends_with('`')) {
            repairs.push(
                Problem::new("code-fence", "removed the code fence", "send the message alone")
                    .at(part.find(['`', '~']).unwrap_or(at)),
            );
        }
    }
    repairs
}
