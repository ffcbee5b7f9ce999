//! What the snapshot tests share.

use tersely_message::Problem;

/// Each text, and under it what is said about it.
pub(crate) fn transcript(texts: &[&str], say: impl Fn(&str) -> Vec<String>) -> String {
    let entry = |text: &&str| {
        format!(
            "{text:?}\n{}",
            say(text).iter().map(|line| format!("    {line}\n")).collect::<String>()
        )
    };
    texts.iter().map(entry).collect()
}

pub(crate) fn lines(problems: &[Problem]) -> Vec<String> {
    problems.iter().map(|problem| format!("{:?}: {problem}", problem.severity())).collect()
}
