//! Reads a model's answers, and says whether each is right.

use std::collections::HashMap;

use serde_json::Value;
use tersely_pack::internal::raw;

use super::Kind;
use super::questions::Question;
use super::table::MAX_EXACT_NUMBER;

/// A model's answers, by the numbers of their questions.
pub(super) fn numbered_lines(answer: &str) -> HashMap<usize, &str> {
    // The last line for each number wins, as a model may think aloud first.
    answer.lines().filter_map(numbered_line).collect()
}

/// Reads a line such as `1: x`, `**1.** x` or `- Q1) x`.
fn numbered_line(line: &str) -> Option<(usize, &str)> {
    let (label, text) = line.split_once([':', '.', ')'])?;
    let number = label.trim_matches([' ', '*', '`', '-', 'Q']).parse().ok()?;
    Some((number, without_markdown(text)))
}

/// Drops the marks for bold and code.
fn without_markdown(text: &str) -> &str {
    text.trim().trim_start_matches("**").trim_end_matches("**").trim_matches([' ', '`'])
}

pub(super) fn is_right(question: &Question, given: &str) -> bool {
    match question.kind {
        // Rewriting doesn't keep padding and quoting, so they are not compared.
        Kind::Line => alphanumerics(&unquoted(given)) == alphanumerics(&question.answer),
        Kind::Failures => are_same_tests(&question.answer, given),
        Kind::Names | Kind::Flag | Kind::Compare => are_same_values(&question.answer, given),
        _ => is_same_value(&question.answer, given),
    }
}

/// Quotes don't count, and nor does the spelling of a number.
pub(super) fn is_same_value(expected: &str, given: &str) -> bool {
    if unquoted(expected) == unquoted(given) {
        return true;
    }
    match (exact_number(expected), exact_number(given)) {
        (Some(expected), Some(given)) => expected == given,
        _ => false,
    }
}

/// Compares two JSON lists of distinct values, in any order. An answer that is no list is wrong.
fn are_same_values(expected: &str, given: &str) -> bool {
    let (Some(expected), Some(given)) = (raw::items(expected), raw::items(given)) else {
        return false;
    };
    expected.len() == given.len()
        && expected.iter().all(|value| given.iter().any(|other| is_same_value(value, other)))
}

/// Compares two JSON lists of names. An answer that is no such list is wrong.
fn are_same_tests(expected: &str, given: &str) -> bool {
    let Ok(expected) = serde_json::from_str::<Vec<String>>(expected) else { return false };
    let Ok(given) = serde_json::from_str::<Vec<String>>(given) else { return false };

    expected.len() == given.len()
        && expected.iter().all(|name| given.iter().any(|other| is_same_test(name, other)))
}

/// A name may be given with or without its file or suite.
fn is_same_test(expected: &str, given: &str) -> bool {
    !given.is_empty() && (expected.ends_with(given) || given.ends_with(expected))
}

fn alphanumerics(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The text of a JSON string, and any other text as it is.
fn unquoted(text: &str) -> String {
    raw::text(text).unwrap_or_else(|| text.to_owned())
}

fn exact_number(json: &str) -> Option<f64> {
    let number = serde_json::from_str::<Value>(json).ok()?.as_f64()?;
    if number.abs() < MAX_EXACT_NUMBER { Some(number) } else { None }
}
