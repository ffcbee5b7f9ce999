//! Recovers a message from what a model really writes.

use std::ops::Range;

use super::body::is_separator;
use super::commands::built_in;
use super::parse::{Parser, decode};
use crate::builder::is_command;
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result, locate};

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
    match (message, locate(faults, text).into_iter().next()) {
        (Some(message), None) => {
            Ok((message, locate(repairs.into_iter().map(Problem::warning).collect(), text)))
        }
        (_, fault) => Err(fault.unwrap_or_else(no_message)),
    }
}

fn no_message() -> Problem {
    Problem::new(
        "no-message",
        "the text holds no AIL message",
        "a message looks like ACK, or A→B:REQ:action:build",
    )
    .at(0)
}

fn only_candidate(text: &str) -> Result<Range<usize>> {
    let mut found = candidates(text);
    // A line such as "OK" or "Done" counts only if nothing else could be the message.
    if found.iter().any(|candidate| !candidate.may_be_prose) {
        found.retain(|candidate| !candidate.may_be_prose);
    }
    match &found[..] {
        [] => Err(no_message()),
        [only] => Ok(only.span.clone()),
        [_, second, ..] => Err(Problem::new(
            "ambiguous",
            "this could be the message as well as an earlier part",
            "keep just one",
        )
        .at(second.span.start)),
    }
}

struct Candidate {
    span: Range<usize>,
    may_be_prose: bool,
}

fn is_fence(line: &str) -> bool {
    line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~")
}

/// The line that begins at an offset, without its break.
fn line_at(text: &str, at: usize) -> &str {
    text[at..].split(['\n', '\r']).next().unwrap_or_default()
}

fn candidates(text: &str) -> Vec<Candidate> {
    let (mut found, mut is_fenced) = (Vec::<Candidate>::new(), false);
    // How many of the last candidates are whole lines with nothing between them.
    let (mut at, mut adjoining) = (Parser::new(text, 0).at, 0);
    while at < text.len() {
        let line = line_at(text, at);
        let mut end = at + line.len();
        if is_fence(line) && line.matches("```").count() < 2 {
            (is_fenced, adjoining) = (!is_fenced, 0);
        } else if is_separator(line) && adjoining > 0 {
            end = if is_fenced { closing_fence(text, end) } else { text.len() };
            found.truncate(found.len() + 1 - adjoining);
            found.last_mut().into_iter().for_each(|hybrid| hybrid.span.end = end);
        } else if let Some(candidate) = whole_line(text, at) {
            // A sentence above a command is not a line of the same hybrid.
            let follows_prose = adjoining > 0 && found.last().is_some_and(|last| last.may_be_prose);
            (end, adjoining) =
                (end.max(candidate.span.end), if follows_prose { 1 } else { adjoining + 1 });
            found.push(candidate);
        } else {
            let known = found.len();
            found.extend(within_sentence(line).map(|span| Candidate {
                span: at + span.start..at + span.end,
                may_be_prose: false,
            }));
            adjoining = usize::from(found.len() == known + 1 && found[known].span.end == end);
            if adjoining == 1 {
                end = end_of_line(text, found[known].span.start).max(end);
                found[known].span.end = end;
            }
        }
        at = Parser::new(text, end).at;
    }
    found
}

/// Where the body of a fenced hybrid ends: at the last fence, as it may hold fences of its own.
fn closing_fence(text: &str, from: usize) -> usize {
    let starts = text[from..].rmatch_indices(['\n', '\r']).map(|(at, _)| from + at + 1);
    starts.into_iter().find(|&start| is_fence(line_at(text, start))).unwrap_or(text.len())
}

/// The message that begins a line, if one does. A list or a map may take it over further lines.
fn whole_line(text: &str, at: usize) -> Option<Candidate> {
    // Only a line that looks like a message is followed further, so no text is read twice over.
    let may_be_prose = judge(line_at(text, at).trim_end())?;
    Some(Candidate { span: at..end_of_line(text, at), may_be_prose })
}

/// Where the line of AIL that begins at an offset ends.
fn end_of_line(text: &str, at: usize) -> usize {
    let mut parser = Parser::new(text, at);
    parser.line();
    at + text[at..parser.at].trim_end().len()
}

/// `None` if a line doesn't begin a message, and else whether it could be prose as well.
fn judge(written: &str) -> Option<bool> {
    let Some(line) = Parser::new(written, 0).line() else {
        // A broken route is still the message, and its fault is worth more than "no message".
        let first_word = written.split(' ').next().unwrap_or_default();
        return (has_arrow(first_word) && !first_word.starts_with('`')).then_some(false);
    };
    let message = &line.message;
    let is_routed = message.sender.is_some() || message.receiver.is_some();
    let is_upper = written[line.command_at..].starts_with(&message.command);
    let is_known = built_in(&message.command).is_some()
        || (message.command.contains('.') && !message.payload.is_empty());
    let has_spaced_text = message.payload.iter().any(|(key, value)| {
        key.starts_with('_') && value.as_str().is_some_and(|text| text.contains(' '))
    });
    let is_capitalised = !is_upper && written.starts_with(char::is_uppercase);
    let may_be_prose = !is_routed
        && (has_spaced_text || is_capitalised || (!is_known && message.payload.is_empty()));
    // "Note: it failed" and "Response: A→B:ACK" are sentences, not commands with a payload.
    let is_sentence = !is_routed
        && !is_upper
        && ((is_capitalised && has_spaced_text) || within_sentence(written).next().is_some());
    let is_plausible =
        is_routed || is_upper || is_known || (!written.contains(' ') && written.contains('|'));
    (is_plausible && !is_sentence).then_some(may_be_prose)
}

fn has_arrow(word: &str) -> bool {
    word.contains('→') || word.contains("->")
}

/// Whether a word can hardly be anything but the start of a message.
fn opens_message(word: &str) -> bool {
    word.split_once(':').is_some_and(|(head, rest)| {
        has_arrow(head) || (head.len() > 1 && is_command(head) && !rest.is_empty())
    })
}

/// The messages in a line of prose: each in backticks, or else from its first word to the line's end.
fn within_sentence(line: &str) -> impl Iterator<Item = Range<usize>> {
    let offset = |part: &str| part.as_ptr().addr() - line.as_ptr().addr();
    let is_message =
        |code: &&str| opens_message(&code.replace(' ', "")) || built_in(code).is_some();
    let quoted: Vec<_> = line
        .split('`')
        .skip(1)
        .step_by(2)
        .filter(is_message)
        .map(|code| offset(code)..offset(code) + code.len())
        .collect();
    let last_word = line
        .trim_end()
        .rsplit_once(": ")
        .map(|(_, word)| word)
        .filter(|word| built_in(word).is_some());
    let words = line
        .split(' ')
        .skip(1)
        .filter(|word| opens_message(word))
        .chain(last_word.filter(|_| !line.split(' ').any(opens_message)));
    let unquoted: Vec<_> =
        words.filter(|_| quoted.is_empty()).map(|word| offset(word)..line.len()).collect();
    quoted.into_iter().chain(unquoted)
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
