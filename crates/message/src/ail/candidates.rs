//! Finds the parts of a model's reply that could be an AIL message.

use std::ops::Range;

use super::body::is_separator;
use super::commands::built_in;
use super::parse::Parser;
use crate::builder::is_command;
use crate::text::offset_in;

const FENCE: &str = "```";

/// What a model may put around a message within a line.
const WRAPPERS: [(&str, &str); 5] =
    [(FENCE, FENCE), ("`", "`"), ("**", "**"), ("\"", "\""), ("“", "”")];

pub(super) struct Candidate {
    pub(super) span: Range<usize>,
    pub(super) likelihood: Likelihood,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likelihood {
    /// Like `OK` or `Done`: a message only if there is no other text.
    MereWord,
    /// Like a command named in a sentence: a message only if nothing likelier is there.
    MayBeProse,
    Message,
}

pub(super) fn is_fence(line: &str) -> bool {
    line.trim_start().starts_with(FENCE) || line.trim_start().starts_with("~~~")
}

/// The line that begins at an offset, without its break.
fn line_at(text: &str, at: usize) -> &str {
    text[at..].split(['\n', '\r']).next().unwrap_or_default()
}

pub(super) fn candidates(text: &str) -> Vec<Candidate> {
    let (mut found, mut is_fenced) = (Vec::<Candidate>::new(), false);
    // How many of the last candidates end their lines, with nothing between them.
    let (mut at, mut adjoining) = (Parser::new(text, 0).at, 0);
    while at < text.len() {
        let line = line_at(text, at);
        let mut end = at + line.len();
        if is_fence(line) && line.matches(FENCE).count() < 2 {
            (is_fenced, adjoining) = (!is_fenced, 0);
        } else if is_separator(line) && adjoining > 0 {
            end = if is_fenced { closing_fence(text, end) } else { text.len() };
            found.truncate(found.len() + 1 - adjoining);
            found.last_mut().into_iter().for_each(|hybrid| {
                *hybrid =
                    Candidate { span: hybrid.span.start..end, likelihood: Likelihood::Message }
            });
        } else if let Some(likelihood) = judge(line.trim_end().trim_end_matches(FENCE)) {
            // A word above a command is not a line of the same hybrid.
            let follows_word =
                found.last().is_some_and(|last| last.likelihood == Likelihood::MereWord);
            adjoining = if follows_word { 1 } else { adjoining + 1 };
            let span = ail_line(text, at);
            end = end.max(span.end);
            found.push(Candidate { span, likelihood });
        } else {
            let known = found.len();
            found.extend(within_sentence(line).map(|(span, likelihood)| Candidate {
                span: at + span.start..at + span.end,
                likelihood,
            }));
            adjoining = usize::from(found.len() == known + 1 && found[known].span.end == end);
            if adjoining == 1 {
                found[known].span = ail_line(text, found[known].span.start);
                end = end.max(found[known].span.end);
            }
        }
        at = Parser::new(text, end).at;
    }
    found
}

/// Where the body of a fenced hybrid ends: at the last fence, as it may hold fences of its own.
fn closing_fence(text: &str, from: usize) -> usize {
    let mut starts = text[from..].rmatch_indices(['\n', '\r']).map(|(at, _)| from + at + 1);
    starts.find(|&start| is_fence(line_at(text, start))).unwrap_or(text.len())
}

/// The line of AIL that begins at an offset. A list or a map may take it over further lines.
fn ail_line(text: &str, at: usize) -> Range<usize> {
    let mut parser = Parser::new(text, at);
    parser.line();
    at..at + text[at..parser.at].trim_end().trim_end_matches(FENCE).len()
}

/// How likely it is that a line begins with a message. It looks at that line alone, so that no
/// text is read again and again.
fn judge(written: &str) -> Option<Likelihood> {
    let Some(line) = Parser::new(written, 0).line() else {
        // A broken route is still the message, and its fault is worth more than "no message".
        let first_word = written.split(' ').next().unwrap_or_default();
        return (has_arrow(first_word) && written.starts_with(char::is_alphanumeric))
            .then_some(Likelihood::Message);
    };
    let message = &line.message;
    if message.sender.is_some() || message.receiver.is_some() {
        return Some(Likelihood::Message);
    }
    let (is_upper, is_built_in) =
        (written.starts_with(&message.command), built_in(&message.command).is_some());
    let is_capitalised = !is_upper && written.starts_with(char::is_uppercase);
    if !written.contains(':') {
        let likelihood =
            if is_built_in && is_upper { Likelihood::Message } else { Likelihood::MereWord };
        return (is_built_in || is_upper).then_some(likelihood);
    }
    let has_words = message.payload.iter().any(|(key, value)| {
        key.starts_with('_') && value.as_str().is_some_and(|text| text.contains(' '))
    });
    let is_terse =
        !written.contains(' ') && (written.contains('|') || message.command.contains('.'));
    // "Note: it failed" and "OUTPUT: A→B:ACK" are sentences, not commands with a payload.
    let is_label = !(is_upper && is_built_in)
        && written[line.command_at + message.command.len()..].starts_with(": ")
        && within_sentence(written).next().is_some();
    let is_sentence = is_label || (is_capitalised && has_words);
    let likelihood =
        if has_words || is_capitalised { Likelihood::MayBeProse } else { Likelihood::Message };
    ((is_upper || is_built_in || is_terse) && !is_sentence).then_some(likelihood)
}

/// `=>` and `-->` count, so that they are reported and the route is not dropped as prose.
fn has_arrow(word: &str) -> bool {
    ["→", "->", "=>"].iter().any(|arrow| word.contains(arrow))
}

/// The messages in a line of prose.
fn within_sentence(line: &str) -> impl Iterator<Item = (Range<usize>, Likelihood)> {
    let words: Vec<&str> = line.split(' ').filter(|word| !word.is_empty()).collect();
    let (mut found, mut next) = (Vec::new(), 0);
    // Two are enough to be ambiguous, and each costs a look along the line.
    while next < words.len()
        && found.iter().filter(|found: &&(_, Likelihood)| found.1 == Likelihood::Message).count()
            < 2
        && found.len() < 8
    {
        let word = words[next].trim_start_matches(['`', '*', '"', '“']);
        let start = offset_in(line, word);
        let head = head_words(word, &words[next + 1..]);
        let named = built_in(word.trim_end_matches(['`', '*', '"', '”', '.', ','])).filter(|_| {
            let ends_introduction = next + 1 == words.len() && line[..start].ends_with(": ");
            ends_introduction || word.len() < words[next].len()
        });
        found.extend(head.map(|_| (start..unwrapped_end(line, start), Likelihood::Message)));
        found.extend(
            named.map(|command| (start..start + command.name.len(), Likelihood::MayBeProse)),
        );
        next += head.unwrap_or(1);
    }
    found.into_iter()
}

/// If a message begins at this word, how many words its route and command take.
fn head_words(word: &str, following: &[&str]) -> Option<usize> {
    const LONGEST_HEAD: usize = 12;
    let has_command = |part: &str| part.len() > 1 && is_command(part);
    if !has_arrow(word)
        && !following
            .first()
            .is_some_and(|next| ["→", "->", "=>"].iter().any(|arrow| next.starts_with(arrow)))
    {
        return word
            .split_once(':')
            .is_some_and(|(head, rest)| has_command(head) && !rest.is_empty())
            .then_some(1);
    }
    let mut head = String::new();
    let words = std::iter::once(&word).chain(following).take(LONGEST_HEAD);
    let last = words.into_iter().position(|word| {
        head.push_str(word);
        let command =
            head.split(':').nth(1).unwrap_or_default().trim_end_matches(['`', '*', '"', '”']);
        has_command(command) || built_in(&command.to_ascii_uppercase()).is_some()
    });
    last.map(|last| last + 1)
}

/// Where a message ends that begins within a line: at the mark that closes one left open before it.
fn unwrapped_end(line: &str, start: usize) -> usize {
    let (before, rest) = line.split_at(start);
    let is_open = |(opener, _): &&(&str, &str)| before.matches(opener).count() % 2 == 1;
    // Quotes may stand within a message too, so the last one closes it.
    let close = |(_, closer): &(&str, &str)| {
        if closer.starts_with(['"', '”']) { rest.rfind(closer) } else { rest.find(closer) }
    };
    start + WRAPPERS.iter().filter(is_open).filter_map(close).min().unwrap_or(rest.len())
}
