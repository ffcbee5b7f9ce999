//! Reads how a task went from an agent's words.

use super::{Answer, CONDITION, Task};
use crate::syntax::is_name_char;

const FAILING: [&str; 6] = ["FAIL", "FAILED", "ERR", "ERROR", "NAK", "BLOCKED"];

/// What an agent says when it waits for a person, and hasn't stated an outcome.
const WAITING: [&str; 10] = [
    "waiting for the user",
    "waiting for you",
    "waiting for approval",
    "waiting for permission",
    "awaiting your",
    "need your",
    "need permission",
    "please approve",
    "please confirm",
    "please grant",
];

/// How a clause begins in which an agent gives up, after any of the `LEAD_INS`.
const GIVING_UP: [&str; 10] = [
    "could not ",
    "couldn't ",
    "cannot ",
    "can't ",
    "unable to ",
    "not able to ",
    "wasn't able to ",
    "failed to ",
    "did not manage ",
    "gave up",
];
const LEAD_INS: [&str; 7] = ["but ", "i ", "we ", "i'm ", "am ", "was ", "still "];

impl Answer {
    /// Tells an agent how to state the outcome that [`from_words`](Self::from_words) reads.
    pub const INSTRUCTIONS: &str = "End your answer with a line that states the outcome: `DONE`, or `FAILED: why`, \
        or `QUESTION: what a person must decide before you can go on`.";

    /// The outcome that an agent's words give, or none if they don't say how the task went.
    ///
    /// An outcome that is stated as the [`INSTRUCTIONS`](Self::INSTRUCTIONS) ask, on the last or the first line, decides.
    /// Without one, words that end in a question or wait for a person are a question, and words that give up are a failure.
    pub fn from_words(task: &Task, text: &str) -> Option<Self> {
        let text = text.trim();
        let last_line = text.rfind('\n').map_or(0, |at| at + 1);
        let last_paragraph = text.rfind("\n\n").map_or(0, |at| at + 2);
        for start in [last_line, last_paragraph, 0] {
            if let Some(stated) = stated_at(text, start) {
                return Some(stated);
            }
        }

        let lower = text.to_lowercase().replace('’', "'");
        let first = lower.lines().next()?;
        let last = lower.rsplit("\n\n").next()?;
        if asks(last) {
            return Some(Self::question(text));
        }
        if gives_up(first) || gives_up(last) {
            return Some(Self::failed(text));
        }

        let (opening, _) = first_word(first)?;
        match opening.to_uppercase().as_str() {
            "DONE" => Some(Self::ok(text)),
            "YES" | "TRUE" if task.kind == CONDITION => Some(Self::ok(text)),
            "NO" | "FALSE" if task.kind == CONDITION => Some(Self::failed(text)),
            word if FAILING.contains(&word) => Some(Self::failed(text)),
            _ => None,
        }
    }
}

/// A text's first word, if that stands apart by capitals or punctuation, and the rest. Markdown around it doesn't count.
fn first_word(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches([' ', '*', '`', '#']);
    let end = text.find(|c| !is_name_char(c)).unwrap_or(text.len());
    let (word, rest) = text.split_at(end);
    let rest = rest.trim_start_matches(['*', '`']);

    let is_apart = rest.is_empty() || rest.starts_with([':', ';', '.', ',', '!', '\n', '\r']);
    let is_capitals = word == word.to_uppercase();
    if !is_apart && !is_capitals {
        return None;
    }
    Some((word, rest.trim_start_matches([':', ';', '.', ',', '!', '*', '`']).trim()))
}

/// The outcome that the line at `start` states in capitals. The other words are the answer's text.
fn stated_at(text: &str, start: usize) -> Option<Answer> {
    let (word, rest) = first_word(&text[start..])?;
    let others = format!("{}\n{rest}", text[..start].trim_end()).trim().to_owned();
    match word {
        "DONE" => Some(Answer::ok(others)),
        "QUESTION" => Some(Answer::question(others)),
        _ if FAILING.contains(&word) => Some(Answer::failed(text)),
        _ => None,
    }
}

fn asks(paragraph: &str) -> bool {
    paragraph.trim_end_matches(['*', '_', ')', '"']).ends_with(['?', '？'])
        || WAITING.iter().any(|phrase| paragraph.contains(phrase))
}

fn gives_up(text: &str) -> bool {
    text.split(['.', ';', '!', ',', '\n']).any(|clause| {
        let mut clause = clause.trim_start_matches([' ', '*']);
        for lead_in in LEAD_INS {
            clause = clause.strip_prefix(lead_in).unwrap_or(clause);
        }
        // "I could not find any fault" is a review that went well.
        let mut rests = GIVING_UP.iter().filter_map(|phrase| clause.strip_prefix(phrase));
        rests.any(|rest| !rest.starts_with("find any"))
    })
}
