//! Recovers a message from what a model really writes.

use std::ops::Range;

use tersely_pack::internal::without_bom;

use super::candidates::{Likelihood, candidates, is_fence};
use super::parse::{MESSAGE_HINT, Parser, decode};
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result, locate};
use crate::text::{LINE_BREAKS, non_blank_lines, offset_in};

const SEND_ALONE_HINT: &str = "send the message alone";

/// The codes of the faults that have only one reading, and how each is repaired.
const REPAIRS: [(&str, &str); 3] = [
    ("space", "removed the spaces beside separators"),
    ("curly-quotes", "read curly quotes as straight ones"),
    ("command-case", "put the command in upper case"),
];

/// Reads a message as [`decode`] does, repairing what has only one reading.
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

    // The strict error isn't needed: `recover` reports any fault that it can't repair.
    if let Ok(message) = decode(text) {
        return Ok((message, Vec::new()));
    }

    // Places refer to the caller's text, so they are shifted past a byte order mark.
    let reply = without_bom(text);
    let start = offset_in(text, reply);
    let (message, repairs) =
        recover(reply).map_err(|problem| problem.shifted(start).located(text))?;
    let warnings = repairs.into_iter().map(|repair| repair.shifted(start).warning()).collect();
    Ok((message, locate(warnings, text)))
}

/// Finds the one message of a reply, and says what had to be repaired.
fn recover(text: &str) -> Result<(Message, Vec<Problem>)> {
    let span = only_candidate(text)?;
    let mut parser = Parser::starting_at(&text[..span.end], span.start);
    let message = parser.only_message();

    let mut repairs = surroundings(text, &span);
    let mut faults = Vec::new();
    for problem in parser.problems {
        let Some((code, action)) = REPAIRS.iter().find(|(code, _)| *code == problem.code()) else {
            faults.push(problem);
            continue;
        };

        // One warning for each kind of repair is enough.
        if repairs.iter().all(|repair| repair.code() != *code) {
            let offset = problem.offset().unwrap_or(0);
            repairs.push(Problem::new(code, *action, problem.hint()).at(offset));
        }
    }
    if let Some(first_fault) = faults.into_iter().min_by_key(Problem::offset) {
        return Err(first_fault);
    }

    let message = message.ok_or_else(no_message)?;
    if runs_into_sentence(text, &span, &message) {
        let cause = "the last value could end at its first space, or take in the rest of the line";
        let hint = "put the message on a line of its own, or quote that value";
        return Err(ambiguous(span.start, cause, hint));
    }
    Ok((message, repairs))
}

fn ambiguous(at: usize, cause: &str, hint: &str) -> Problem {
    Problem::new("ambiguous", cause, hint).at(at)
}

fn no_message() -> Problem {
    Problem::new("no-message", "the text holds no AIL message", MESSAGE_HINT).at(0)
}

/// The span of the message, if one candidate is likelier than all others and nothing casts doubt on it.
fn only_candidate(text: &str) -> Result<Range<usize>> {
    let mut found = candidates(text);
    let best = found.iter().map(|candidate| candidate.likelihood).max();
    found.retain(|candidate| Some(candidate.likelihood) == best);
    let only = match &found[..] {
        [] => return Err(no_message()),
        [only] => only,
        [_, second, ..] => {
            let cause = "this could be the message as well as an earlier part";
            return Err(ambiguous(second.span.start, cause, "keep just one"));
        }
    };

    let before = &text[..only.span.start];
    let after = &text[only.span.end..];
    if only.likelihood == Likelihood::MereWord && (has_prose(before) || has_prose(after)) {
        return Err(no_message());
    }
    if let Some(at) = find_denial(before) {
        return Err(ambiguous(at, "these words may say not to send the message", SEND_ALONE_HINT));
    }
    if let Some(line) = continuation(after) {
        let cause = "this could be more of the message, or a remark after it";
        let hint = "put all groups on one line, and a body under a line of ---";
        return Err(ambiguous(offset_in(text, line), cause, hint));
    }

    Ok(only.span.clone())
}

/// The offset of a word like `not` in the clause that leads up to a message.
fn find_denial(before: &str) -> Option<usize> {
    // An opening fence may stand between the clause and the message.
    let mut lead = before.trim_end();
    let (above, last_line) = lead.rsplit_once(LINE_BREAKS).unwrap_or(("", lead));
    if is_fence(last_line) {
        lead = above.trim_end();
    }

    let clause = lead.rsplit(['.', '!', '?', ',', ';', '\n', '\r']).next()?;
    let mut words = clause.split(|c: char| !c.is_alphabetic() && !"'’".contains(c));
    let denial = words.find(|word| is_denial(word))?;
    Some(offset_in(before, denial))
}

fn is_denial(word: &str) -> bool {
    let word = word.to_lowercase().replace('’', "'");
    matches!(&*word, "not" | "never" | "cannot" | "avoid" | "instead") || word.ends_with("n't")
}

/// Whether a message stands within a sentence, whose last words may have become part of its last value.
fn runs_into_sentence(text: &str, span: &Range<usize>, message: &Message) -> bool {
    let before = text[..span.start].trim_end_matches([' ', '\t']);
    let begins_line = before.is_empty() || before.ends_with(LINE_BREAKS);

    let after = text[span.end..].trim_start_matches(' ');
    let ends_line = after.is_empty() || after.starts_with(LINE_BREAKS);

    let last_value = message.payload.last().and_then(|(_, value)| value.as_str());
    let is_quoted = text[..span.end].ends_with(['"', '”']);
    let has_bare_words = last_value.is_some_and(|value| value.contains(' ')) && !is_quoted;

    !begins_line && ends_line && has_bare_words && message.body.is_none()
}

/// The next line after a message, if it looks like more groups or like the start of a body.
fn continuation(after: &str) -> Option<&str> {
    let mut lines = after.split(LINE_BREAKS).skip(1).map(str::trim);
    let next = lines.find(|line| !line.is_empty() && !is_fence(line))?;

    let is_group = !next.contains(' ')
        && next.split_once([':', '=']).is_some_and(|(_, value)| !value.is_empty());
    if is_group || next.starts_with('|') || next.starts_with("--") { Some(next) } else { None }
}

/// Says what was left out before and after the message.
fn surroundings(text: &str, span: &Range<usize>) -> Vec<Problem> {
    let before = &text[..span.start];
    let after = &text[span.end..];
    let before_at = before.len() - before.trim_start().len();
    let after_at = text.len() - after.trim_start().len();

    let mut repairs = Vec::new();
    if has_prose(before) {
        repairs.push(left_out("before").at(before_at));
    }
    if non_blank_lines(before).any(is_code_mark) || before.ends_with('`') {
        let at = before.find(['`', '~']).unwrap_or(before_at);
        repairs.push(Problem::new("code-fence", "removed the code fence", SEND_ALONE_HINT).at(at));
    }
    if has_prose(after) {
        repairs.push(left_out("after").at(after_at));
    }
    repairs
}

fn left_out(side: &str) -> Problem {
    let message = format!("left out the text {side} the message");
    Problem::new("surrounding-text", message, SEND_ALONE_HINT)
}

/// Whether a text has anything but fences and backticks.
fn has_prose(text: &str) -> bool {
    non_blank_lines(text).any(|line| !is_code_mark(line))
}

/// Whether a line is a fence, or a backtick with at most one more character, like a full stop.
fn is_code_mark(line: &str) -> bool {
    is_fence(line) || (line.starts_with('`') && line.len() < 3)
}
