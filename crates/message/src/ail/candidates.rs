//! Finds the parts of a model's reply that could be an AIL message.

use std::ops::Range;

use super::body::is_separator;
use super::commands::built_in;
use super::parse::{Line, Parser};
use crate::builder::is_command;
use crate::text::{LINE_BREAKS, first_line, offset_in};

const FENCE: &str = "```";

/// `=>` counts although it is not AIL, so that the route is reported and not dropped as prose.
const ARROWS: [&str; 3] = ["→", "->", "=>"];

/// The opening and closing marks that a model may put around a message within a line.
const WRAPPERS: [(&str, &str); 5] =
    [(FENCE, FENCE), ("`", "`"), ("**", "**"), ("\"", "\""), ("“", "”")];

/// Each candidate in a sentence costs a scan of its line, so their number is capped.
const MAX_CANDIDATES_IN_SENTENCE: usize = 8;

/// How many words a route and its command may span.
const MAX_HEAD_WORDS: usize = 12;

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
    let line = line.trim_start();
    line.starts_with(FENCE) || line.starts_with("~~~")
}

pub(super) fn candidates(text: &str) -> Vec<Candidate> {
    let mut finder = Finder { text, found: Vec::new(), is_fenced: false, adjoining: 0 };
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let end = finder.read_line(offset_in(text, rest));
        rest = text[end..].trim_start();
    }
    finder.found
}

struct Finder<'a> {
    text: &'a str,
    found: Vec<Candidate>,
    is_fenced: bool,
    /// How many of the last candidates end their lines, with no other text between them.
    /// A `---` below makes them one hybrid message.
    adjoining: usize,
}

impl Finder<'_> {
    /// Reads the line that begins at `at`. Returns where it, or a message that goes on below, ends.
    fn read_line(&mut self, at: usize) -> usize {
        let line = first_line(&self.text[at..]);
        let line_end = at + line.len();

        // A line with two fences wraps its own content, and opens no block.
        if is_fence(line) && line.matches(FENCE).count() < 2 {
            self.is_fenced = !self.is_fenced;
            self.adjoining = 0;
            line_end
        } else if is_separator(line) && self.adjoining > 0 {
            self.merge_into_hybrid(line_end)
        } else if let Some(likelihood) = line_likelihood(without_closing_fence(line)) {
            self.add_line(at, likelihood).max(line_end)
        } else {
            self.add_within_sentence(at, line)
        }
    }

    /// Merges the adjoining candidates and the body at `body_at` into one, and returns its end.
    fn merge_into_hybrid(&mut self, body_at: usize) -> usize {
        let end = if self.is_fenced { closing_fence(self.text, body_at) } else { self.text.len() };

        self.found.truncate(self.found.len() + 1 - self.adjoining);
        if let Some(hybrid) = self.found.last_mut() {
            hybrid.span.end = end;
            hybrid.likelihood = Likelihood::Message;
        }
        end
    }

    /// Adds the message that begins a line, and returns its end.
    fn add_line(&mut self, at: usize, likelihood: Likelihood) -> usize {
        // A word like `OK` above a command is not a line of the same hybrid.
        if self.found.last().is_some_and(|last| last.likelihood == Likelihood::MereWord) {
            self.adjoining = 1;
        } else {
            self.adjoining += 1;
        }

        let end = ail_line_end(self.text, at);
        self.found.push(Candidate { span: at..end, likelihood });
        end
    }

    /// Adds the messages within a line of prose, and returns where to go on reading.
    fn add_within_sentence(&mut self, at: usize, line: &str) -> usize {
        let mut end = at + line.len();
        let mut found = within_sentence(line);
        for candidate in &mut found {
            candidate.span = at + candidate.span.start..at + candidate.span.end;
        }

        // A message that ends the line may go on below, with the rest of a list or with a body.
        self.adjoining = 0;
        if let [only] = &mut found[..]
            && only.span.end == end
        {
            self.adjoining = 1;
            only.span.end = ail_line_end(self.text, only.span.start);
            end = end.max(only.span.end);
        }

        self.found.extend(found);
        end
    }
}

fn without_closing_fence(line: &str) -> &str {
    line.trim_end().trim_end_matches(FENCE)
}

/// Where the body of a fenced hybrid ends: at the last fence, as it may hold fences of its own.
fn closing_fence(text: &str, from: usize) -> usize {
    let mut line_starts = text[from..].rmatch_indices(LINE_BREAKS).map(|(at, _)| from + at + 1);
    line_starts.find(|&start| is_fence(first_line(&text[start..]))).unwrap_or(text.len())
}

/// Where the line of AIL that begins at `at` ends. A list or a map may span further lines.
fn ail_line_end(text: &str, at: usize) -> usize {
    let mut parser = Parser::starting_at(text, at);
    parser.line();
    at + without_closing_fence(&text[at..parser.at]).len()
}

/// How likely it is that a line begins with a message, or `None` if it doesn't.
///
/// Only this line is parsed, so that an open bracket can't make each line scan the rest of the text.
fn line_likelihood(written: &str) -> Option<Likelihood> {
    let Some(line) = Parser::starting_at(written, 0).line() else {
        // A broken route is still the message, and its fault tells more than "no message" would.
        let (first_word, _) = written.split_once(' ').unwrap_or((written, ""));
        let is_route = has_arrow(first_word) && written.starts_with(char::is_alphanumeric);
        return if is_route { Some(Likelihood::Message) } else { None };
    };

    let message = &line.message;
    if message.sender.is_some() || message.receiver.is_some() {
        Some(Likelihood::Message)
    } else if written.contains(':') {
        likelihood_with_payload(written, &line)
    } else {
        likelihood_of_word(written, &message.command)
    }
}

/// The likelihood of a line that is one word, like `ACK`, `OK` or `Done`.
fn likelihood_of_word(written: &str, command: &str) -> Option<Likelihood> {
    let is_upper = written.starts_with(command);
    let is_built_in = built_in(command).is_some();
    if is_upper && is_built_in {
        Some(Likelihood::Message)
    } else if is_upper || is_built_in {
        Some(Likelihood::MereWord)
    } else {
        None
    }
}

/// The likelihood of a line that has a colon but no route, like `DO:task:x` or `Note: it failed`.
fn likelihood_with_payload(written: &str, line: &Line) -> Option<Likelihood> {
    let message = &line.message;
    let is_upper = written.starts_with(&message.command);
    let is_built_in = built_in(&message.command).is_some();
    let is_terse =
        !written.contains(' ') && (written.contains('|') || message.command.contains('.'));
    if !is_upper && !is_built_in && !is_terse {
        return None;
    }

    // In `OUTPUT: A→B:ACK` the first word only introduces the message.
    let after_command = &written[line.command_at + message.command.len()..];
    let is_label = !(is_upper && is_built_in)
        && after_command.starts_with(": ")
        && !within_sentence(written).is_empty();
    if is_label {
        return None;
    }

    let is_capitalised = !is_upper && written.starts_with(char::is_uppercase);
    let has_words = message.payload.iter().any(|(key, value)| {
        key.starts_with('_') && value.as_str().is_some_and(|text| text.contains(' '))
    });
    if is_capitalised && has_words {
        // `Note: it failed` is a sentence.
        None
    } else if is_capitalised || has_words {
        Some(Likelihood::MayBeProse)
    } else {
        Some(Likelihood::Message)
    }
}

fn has_arrow(word: &str) -> bool {
    ARROWS.iter().any(|arrow| word.contains(arrow))
}

fn starts_with_arrow(word: &str) -> bool {
    ARROWS.iter().any(|arrow| word.starts_with(arrow))
}

/// The messages in a line of prose, with their spans in that line.
fn within_sentence(line: &str) -> Vec<Candidate> {
    let words: Vec<&str> = line.split(' ').filter(|word| !word.is_empty()).collect();
    let mut found = Vec::new();
    let mut message_count = 0;
    let mut index = 0;

    // Two messages already make the reply ambiguous, so a third isn't looked for.
    while index < words.len() && message_count < 2 && found.len() < MAX_CANDIDATES_IN_SENTENCE {
        let word = words[index].trim_start_matches(['`', '*', '"', '“']);
        let start = offset_in(line, word);

        let head_length = head_words(word, &words[index + 1..]);
        if head_length.is_some() {
            let span = start..wrapped_end(line, start);
            found.push(Candidate { span, likelihood: Likelihood::Message });
            message_count += 1;
        }

        // A command alone counts only if it is set off: by marks, or by a colon as in `I send: ACK`.
        let is_wrapped = word.len() < words[index].len();
        let ends_introduction = index + 1 == words.len() && line[..start].ends_with(": ");
        if (is_wrapped || ends_introduction)
            && let Some(command) = built_in(word.trim_end_matches(['`', '*', '"', '”', '.', ',']))
        {
            let span = start..start + command.name.len();
            found.push(Candidate { span, likelihood: Likelihood::MayBeProse });
        }

        index += head_length.unwrap_or(1);
    }
    found
}

/// If a message begins at this word, how many words its route and command take.
fn head_words(first: &str, following: &[&str]) -> Option<usize> {
    let has_route = has_arrow(first) || following.first().copied().is_some_and(starts_with_arrow);
    if !has_route {
        let (command, payload) = first.split_once(':')?;
        return if is_long_command(command) && !payload.is_empty() { Some(1) } else { None };
    }

    // A route may be written with spaces, so words are joined until a command follows its colon.
    let mut head = String::new();
    for (index, word) in std::iter::once(&first).chain(following).take(MAX_HEAD_WORDS).enumerate() {
        head.push_str(word);
        let Some(after_route) = head.split(':').nth(1) else { continue };
        let command = after_route.trim_end_matches(['`', '*', '"', '”']);
        if is_long_command(command) || built_in(&command.to_ascii_uppercase()).is_some() {
            return Some(index + 1);
        }
    }
    None
}

/// Whether text is a command of two characters or more, unlike the `C` of `C:\temp`.
fn is_long_command(text: &str) -> bool {
    text.len() > 1 && is_command(text)
}

/// Where a message that begins within a line ends: at the mark that closes an open wrapper.
fn wrapped_end(line: &str, start: usize) -> usize {
    let (before, rest) = line.split_at(start);
    let mut length = rest.len();
    for (opener, closer) in WRAPPERS {
        let is_open = before.matches(opener).count() % 2 == 1;
        if !is_open {
            continue;
        }

        // Quotes may stand within a message too, so the last one closes it.
        let is_quote = closer.starts_with(['"', '”']);
        let close = if is_quote { rest.rfind(closer) } else { rest.find(closer) };
        if let Some(close) = close {
            length = length.min(close);
        }
    }
    start + length
}
