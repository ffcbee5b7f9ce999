//! The command that runs a project's tests, and what it gave.

pub(crate) mod results;

use std::path::Path;

use crate::effects::{Effects, Ending, Ran};
use crate::problem::{Problem, shown};
use crate::project::manifest_text;
use crate::shell::{Script, Template};
use crate::value::{Value, where_is};

/// So many failures are in the text that an agent gets. All are in `.failures`.
const MOST_SHOWN: usize = 20;

/// The project's test command, made to run only the tests that match a pattern.
pub(crate) fn script(
    effects: &dyn Effects,
    command: &str,
    pattern: Option<&str>,
) -> Result<Script, String> {
    // Only then does go say which tests passed.
    let command = if command.contains(" -v") {
        command.into()
    } else {
        command.replacen("go test ", "go test -v ", usize::from(command.starts_with("go ")))
    };
    let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty()) else {
        return Ok(Script::new(&command));
    };
    if pattern.starts_with(['-', '@']) {
        return Err(format!("the pattern {} would be read as an option", shown(pattern)));
    }
    let stem = pattern
        .split(['*', '?'])
        .max_by_key(|part| part.len())
        .unwrap_or_default()
        .trim_matches('/');
    let (words, stem) = (Vec::from_iter(command.split_whitespace()), stem.trim_start_matches("./"));
    let is_path = effects.exists(Path::new(stem.split("::").next().unwrap_or_default()));
    if stem.is_empty() {
        return Ok(Script::new(&command));
    }
    if stem.starts_with(['-', '@']) {
        return Err(format!("the pattern {} would be read as an option", shown(pattern)));
    }

    let (code, word) = match words[..] {
        ["make" | "just", ..] => {
            return Err(format!(
                "{} can't be given a pattern; define project.test(pattern?) to say how",
                shown(&command)
            ));
        }
        ["cargo", ..] => (command.clone(), stem.replace('/', "::")),
        ["go", ..] if is_path => (command.replace(" ./...", ""), format!("./{stem}/...")),
        ["go", ..] => (format!("{command} -run"), stem.into()),
        _ if command.contains("pytest") && !is_path => (format!("{command} -k"), stem.into()),
        ["npm", ..] if !words.contains(&"--") => (format!("{command} --"), stem.into()),
        _ => (command.clone(), stem.into()),
    };
    Template::with_word(&code, word).map_err(|refusal| Problem::from(refusal).to_string())
}

/// `npm init` writes a test script that only fails.
pub(crate) fn is_placeholder(effects: &dyn Effects, command: &str) -> bool {
    command.ends_with("run test")
        && manifest_text(effects, "package.json")
            .is_some_and(|package| package.contains("Error: no test specified"))
}

pub(crate) struct Report {
    pub(crate) value: Value,
    /// Why the run failed, if it did.
    pub(crate) failure: Option<String>,
    pub(crate) has_no_tests: bool,
}

pub(crate) fn report(ran: &Ran) -> Report {
    let output = results::without_colour(&ran.output);
    let (results::Results { passed, mut failures }, is_ok) =
        (results::read(&output), ran.ending == Ending::Exited(0));
    failures.retain(|_| !is_ok);
    let has_no_tests = passed == Some(0)
        && failures.is_empty()
        && matches!(ran.ending, Ending::Exited(0 | 1 | 5))
        && !output.contains("[build failed]");
    let errors = if is_ok { Vec::new() } else { results::errors(&output) };
    let totals = match (passed, &ran.ending) {
        (_, Ending::Broke(why)) => format!("the tests {why}"),
        _ if has_no_tests => "no tests ran".into(),
        (Some(passed), _) if is_ok || !failures.is_empty() => {
            format!("{passed} passed, {} failed", failures.len())
        }
        _ if is_ok => "the tests passed".into(),
        (_, Ending::Exited(code)) => format!("the tests exited with {code}"),
        (_, Ending::Stopped) => "the tests were stopped".into(),
    };
    let details = match failures.len() {
        0 => errors.join("\n"),
        count => {
            Value::json(&&failures[..count.min(MOST_SHOWN)]).packed()
                + if count > MOST_SHOWN { "\n(the first of them)" } else { "" }
        }
    };
    // Where nothing could be read, `fix(test().failures)` must still have something to mend.
    failures.extend(
        (!is_ok && failures.is_empty())
            .then(|| results::Failure { name: totals.clone(), message: errors.join("\n") }),
    );
    let log = ran.log.as_deref().map(where_is);
    let text = [totals.clone(), details]
        .into_iter()
        .chain(log)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n");
    let fields = [
        ("ok", Value::Bool(is_ok)),
        ("passed", Value::number(passed.unwrap_or(usize::from(is_ok)))),
        ("failures", Value::json(&failures)),
        (
            "errors",
            Value::json(&if errors.is_empty() && !is_ok { vec![totals.as_str()] } else { errors }),
        ),
        ("log", ran.log.clone().map_or(Value::Nothing, Value::Text)),
    ];
    Report { value: Value::record(text, fields), failure: (!is_ok).then_some(totals), has_no_tests }
}
