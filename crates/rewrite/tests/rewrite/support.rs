//! What the tests share.

use serde_json::json;
use tersely_rewrite::{Error, Rewriter, request};

use crate::conversations::{Api, Turn, request, results};

pub(crate) fn shrink(body: &str) -> Result<String, Error> {
    Ok(request::shrink(&Rewriter::default(), body)?.request)
}

pub(crate) fn restore(body: &str) -> Result<String, Error> {
    request::restore(&Rewriter::default(), body)
}

pub(crate) fn tokens(text: &str) -> usize {
    Rewriter::default().tokens(&[text])
}

pub(crate) fn got(result: String) -> Turn {
    ("get_order", json!({}), result)
}

pub(crate) fn ran(command: &str, output: &str) -> Turn {
    ("shell", json!({"command": command}), output.into())
}

pub(crate) fn with_results(turns: &[Turn], results: Vec<String>) -> Vec<Turn> {
    let replaced = turns.iter().zip(results);
    replaced.map(|((tool, arguments, _), result)| (*tool, arguments.clone(), result)).collect()
}

/// The results of a conversation as the model gets them.
pub(crate) fn shrunk(turns: &[Turn]) -> Vec<String> {
    results(&shrink(&request(Api::Anthropic, "", turns)).unwrap())
}

/// The same after restoring.
pub(crate) fn restored(turns: &[Turn]) -> Vec<String> {
    results(&restore(&shrink(&request(Api::Anthropic, "", turns)).unwrap()).unwrap())
}

/// A line for each number.
pub(crate) fn lines(numbers: std::ops::Range<usize>, line: impl Fn(usize) -> String) -> String {
    numbers.map(|number| line(number) + "\n").collect()
}

/// A file in which no two lines are alike.
pub(crate) fn source(count: usize) -> String {
    lines(0..count, |n| format!("    let total_{n} = price_of(cart, {}) + shipping;", n * 7))
}

/// As `cat -n` numbers lines.
pub(crate) fn numbered(text: &str, first: usize) -> String {
    text.lines().zip(first..).map(|(line, number)| format!("{number:6}\t{line}\n")).collect()
}
