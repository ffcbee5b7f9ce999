//! Makes a project's test command run only the tests that match a pattern.

use std::fmt;

use super::runner::{Runner, stem_of};
use crate::effects::Effects;
use crate::problem::Problem;
use crate::project::{Recipe, manifest_text, node_script, recipe_of};
use crate::quote::quoted;
use crate::shell::{Refusal, Script, Template, is_plain_words};

/// The words by which a package manager runs a script in all packages.
const WORKSPACE_WORDS: [&str; 5] = ["-r", "--recursive", "--workspaces", "workspaces", "--filter"];

/// Why a pattern can't be passed to a test command.
#[derive(Debug)]
pub(crate) enum PatternError {
    LooksLikeOption { pattern: String },
    Refused(Refusal),
}

impl fmt::Display for PatternError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LooksLikeOption { pattern } => {
                write!(f, "the pattern {} would be read as an option", quoted(pattern))
            }
            Self::Refused(refusal) => Problem::from(refusal.clone()).fmt(f),
        }
    }
}

impl std::error::Error for PatternError {}

pub(crate) enum Narrowing {
    Done(Script),
    /// The command can't be given the pattern, so this runs all tests. That hides no failure.
    Impossible(Script),
}

pub(crate) fn script(
    effects: &dyn Effects,
    command: &str,
    pattern: Option<&str>,
) -> Result<Narrowing, PatternError> {
    let command = with_all_results(command);
    let Some(pattern) = pattern.filter(|pattern| !stem_of(pattern).is_empty()) else {
        return Ok(Narrowing::Done(Script::new(&command)));
    };
    if pattern.starts_with(['-', '@']) || stem_of(pattern).starts_with(['-', '@']) {
        return Err(PatternError::LooksLikeOption { pattern: pattern.into() });
    }

    let narrowed = match command.split_whitespace().next() {
        Some("make" | "just") => recipe_of(effects, &command)
            .and_then(|recipe| through_recipe(effects, &command, &recipe, pattern)),
        Some("npm" | "pnpm" | "yarn" | "bun") => through_package_script(effects, &command, pattern),
        _ => directly(effects, &command, pattern),
    };
    match narrowed {
        Some(Narrowed { code, words }) => {
            Template::with_words(&code, words).map(Narrowing::Done).map_err(PatternError::Refused)
        }
        None => Ok(Narrowing::Impossible(Script::new(&command))),
    }
}

/// A command, and the words of data that follow it.
struct Narrowed {
    code: String,
    words: Vec<String>,
}

/// A runner that isn't known gets the pattern as a filter.
fn words_for(effects: &dyn Effects, command: &str, pattern: &str) -> Option<Vec<String>> {
    Runner::of(command).unwrap_or(Runner::Filtering).words(effects, command, pattern)
}

fn directly(effects: &dyn Effects, command: &str, pattern: &str) -> Option<Narrowed> {
    let words = words_for(effects, command, pattern)?;
    let names_packages = Runner::of(command) == Some(Runner::Go) && words[0].starts_with("./");
    let code = if names_packages { command.replace(" ./...", "") } else { command.into() };
    Some(Narrowed { code, words })
}

fn through_package_script(effects: &dyn Effects, command: &str, pattern: &str) -> Option<Narrowed> {
    let script = node_script(effects, command);
    let body = script.as_deref().unwrap_or(command);
    // Further words reach only a script's last command.
    let last = body.rsplit(['&', ';', '|']).next().unwrap_or(body);
    if last.len() < body.len() && Runner::of(last).is_none() {
        return None;
    }

    // Node is given files by their paths from the root, which mean nothing in another folder.
    let is_workspace = command.split(' ').any(|word| WORKSPACE_WORDS.contains(&word));
    if Runner::of(last) == Some(Runner::NodeTest) && (is_workspace || body.contains("cd ")) {
        return None;
    }

    let needs_dashes = command.starts_with("npm ") && !command.contains(" -- ");
    let code = if needs_dashes { format!("{command} --") } else { command.into() };
    let mut words = words_for(effects, last, pattern)?;

    // In most packages of a workspace, no test matches.
    if is_workspace && Runner::of(last) == Some(Runner::Filtering) {
        words.push("--passWithNoTests".into());
    }
    Some(Narrowed { code, words })
}

/// Passes the pattern in the recipe's own parameter, or else runs the recipe's one command with it.
fn through_recipe(
    effects: &dyn Effects,
    command: &str,
    recipe: &Recipe,
    pattern: &str,
) -> Option<Narrowed> {
    let line = recipe.lines.iter().find(|line| Runner::of(line).is_some());

    if let Some(parameter) = &recipe.argument_prefix {
        let words = words_for(effects, line.map_or("", String::as_str), pattern)?;
        // make and just write the value into shell code, which splits it at each space.
        if words.iter().any(|word| !is_plain_words(word) || word.contains(' ')) {
            return None;
        }
        let word = format!("{parameter}{}", words.join(" "));
        return Some(Narrowed { code: command.into(), words: vec![word] });
    }

    let line = line.filter(|line| recipe.is_plain && !line.contains(['&', ';', '|', '>', '#']))?;
    let mut narrowed = directly(effects, &with_all_results(line), pattern)?;
    if !recipe.prerequisites.is_empty() {
        let tool = command.split_whitespace().next()?;
        narrowed.code = format!("{tool} {} && {}", recipe.prerequisites.join(" "), narrowed.code);
    }
    Some(narrowed)
}

/// Only with `-v` does go say which tests passed, and pnpm stops at the first package that fails.
fn with_all_results(command: &str) -> String {
    if command.starts_with("go ") && !command.contains(" -v") {
        command.replacen("go test ", "go test -v ", 1)
    } else if command.starts_with("pnpm -r ") && !command.contains("bail") {
        command.replacen("pnpm -r ", "pnpm -r --no-bail ", 1)
    } else {
        command.into()
    }
}

/// `npm init` writes a test script that only fails.
pub(crate) fn is_placeholder(effects: &dyn Effects, command: &str) -> bool {
    command.ends_with("run test")
        && manifest_text(effects, "package.json")
            .is_some_and(|package| package.contains("Error: no test specified"))
}
