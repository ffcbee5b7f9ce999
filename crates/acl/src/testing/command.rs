//! Makes a project's test command run only the tests that match a pattern.

use std::fmt;
use std::path::Path;

use crate::effects::Effects;
use crate::problem::Problem;
use crate::project::manifest_text;
use crate::quote::quoted;
use crate::shell::{Refusal, Script, Template};

/// Why a pattern can't be passed to a test command.
#[derive(Debug)]
pub(crate) enum PatternError {
    LooksLikeOption {
        pattern: String,
    },
    /// make and just take no pattern.
    Unsupported {
        command: String,
    },
    Refused(Refusal),
}

impl fmt::Display for PatternError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LooksLikeOption { pattern } => {
                write!(f, "the pattern {} would be read as an option", quoted(pattern))
            }
            Self::Unsupported { command } => write!(
                f,
                "{} can't be given a pattern; define project.test(pattern?) to say how",
                quoted(command)
            ),
            Self::Refused(refusal) => Problem::from(refusal.clone()).fmt(f),
        }
    }
}

impl std::error::Error for PatternError {}

pub(crate) fn script(
    effects: &dyn Effects,
    command: &str,
    pattern: Option<&str>,
) -> Result<Script, PatternError> {
    let command = with_verbose_go(command);
    let Some(pattern) = pattern else { return Ok(Script::new(&command)) };

    let stem = stem_of(pattern);
    if pattern.starts_with(['-', '@']) || stem.starts_with(['-', '@']) {
        return Err(PatternError::LooksLikeOption { pattern: pattern.into() });
    }
    if stem.is_empty() {
        return Ok(Script::new(&command));
    }

    // pytest names a test as `file::function`.
    let path = stem.split_once("::").map_or(stem, |(file, _)| file);
    let is_path = effects.exists(Path::new(path));

    let words: Vec<_> = command.split_whitespace().collect();
    let script = match words[..] {
        ["make" | "just", ..] => return Err(PatternError::Unsupported { command }),
        ["cargo", ..] => Template::with_word(&command, stem.replace('/', "::")),
        ["go", ..] if is_path => {
            Template::with_word(&command.replace(" ./...", ""), format!("./{stem}/..."))
        }
        ["go", ..] => Template::with_word(&format!("{command} -run"), stem),
        _ if command.contains("pytest") && !is_path => {
            Template::with_word(&format!("{command} -k"), stem)
        }
        ["npm", ..] if !words.contains(&"--") => {
            Template::with_word(&format!("{command} --"), stem)
        }
        _ => Template::with_word(&command, stem),
    };
    script.map_err(PatternError::Refused)
}

/// Only with `-v` does go say which tests passed.
fn with_verbose_go(command: &str) -> String {
    if command.starts_with("go ") && !command.contains(" -v") {
        command.replacen("go test ", "go test -v ", 1)
    } else {
        command.into()
    }
}

/// The longest part of a pattern that has no wildcard, since the runners don't agree on wildcards.
fn stem_of(pattern: &str) -> &str {
    let longest = pattern.split(['*', '?']).max_by_key(|part| part.len()).unwrap_or(pattern);
    longest.trim_matches('/').trim_start_matches("./")
}

/// `npm init` writes a test script that only fails.
pub(crate) fn is_placeholder(effects: &dyn Effects, command: &str) -> bool {
    command.ends_with("run test")
        && manifest_text(effects, "package.json")
            .is_some_and(|package| package.contains("Error: no test specified"))
}
