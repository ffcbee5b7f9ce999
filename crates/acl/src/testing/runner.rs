//! The words that make each test runner run only the tests that match a pattern.

use std::collections::BTreeSet;
use std::path::Path;

use crate::effects::Effects;

const SCRIPT_ENDINGS: [&str; 6] = [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Runner {
    Cargo,
    Go,
    Gradle,
    Maven,
    NodeTest,
    Pytest,
    /// jest, vitest and their kin, which take a part of a file's path.
    Filtering,
}

impl Runner {
    /// The runner that a command starts, also through `uv run` or `npx`.
    pub(super) fn of(command: &str) -> Option<Self> {
        let words: Vec<_> = command.split_whitespace().collect();
        words.iter().find_map(|word| match word.rsplit('/').next()? {
            "cargo" => Some(Self::Cargo),
            "go" => Some(Self::Go),
            "gradle" | "gradlew" => Some(Self::Gradle),
            "mvn" | "mvnw" => Some(Self::Maven),
            "node" | "tsx" if words.contains(&"--test") => Some(Self::NodeTest),
            "pytest" => Some(Self::Pytest),
            "jest" | "vitest" => Some(Self::Filtering),
            _ => None,
        })
    }

    /// The words to add to its command. Returns `None` if it can't be given this pattern.
    pub(super) fn words(
        self,
        effects: &dyn Effects,
        command: &str,
        pattern: &str,
    ) -> Option<Vec<String>> {
        let stem = stem_of(pattern);
        // pytest names a test as `file::function`.
        let path = stem.split_once("::").map_or(stem, |(file, _)| file);
        let is_path = effects.exists(Path::new(path));

        Some(match self {
            Self::Cargo => cargo_words(effects, stem),
            Self::Go if is_path => vec![format!("./{stem}/...")],
            Self::Go => go_words(effects, stem),
            Self::Gradle => vec!["--tests".into(), format!("*{}*", stem.replace('/', "."))],
            // In a build of several modules, most have no test that matches.
            Self::Maven => vec![
                format!("-Dtest=**/*{stem}*,**/{stem}/**"),
                "-Dsurefire.failIfNoSpecifiedTests=false".into(),
            ],
            Self::NodeTest => node_words(effects, command, pattern)?,
            Self::Pytest if !is_path => vec!["-k".into(), stem.replace('/', " and ")],
            Self::Pytest | Self::Filtering => vec![stem.into()],
        })
    }
}

/// The longest part of a pattern that has no wildcard, since the runners don't agree on wildcards.
pub(super) fn stem_of(pattern: &str) -> &str {
    let longest = pattern.split(['*', '?']).max_by_key(|part| part.len()).unwrap_or(pattern);
    longest.trim_matches('/').trim_start_matches("./")
}

/// The names of the tests in `tests/NAME.rs` don't hold `NAME`, so no filter would find them.
fn cargo_words(effects: &dyn Effects, stem: &str) -> Vec<String> {
    let name = stem.trim_start_matches("tests/").trim_end_matches(".rs");
    let files = [format!("tests/{name}.rs"), format!("tests/{name}/main.rs")];
    if !name.contains('/') && files.iter().any(|file| effects.exists(Path::new(file))) {
        return vec!["--test".into(), name.into()];
    }
    vec![stem.replace('/', "::")]
}

/// The packages in folders of this name, or else a filter on the tests' names.
fn go_words(effects: &dyn Effects, stem: &str) -> Vec<String> {
    let files = effects.find_files(&format!("**/{stem}/**/*_test.go"));
    let folders: BTreeSet<_> =
        files.iter().filter_map(|file| Some(file.rsplit_once('/')?.0)).collect();
    if folders.is_empty() {
        return vec!["-run".into(), stem.into()];
    }
    folders.into_iter().map(|folder| format!("./{folder}")).collect()
}

/// Node 20 takes folders but no globs, and later versions the reverse. All take files.
fn node_words(effects: &dyn Effects, command: &str, pattern: &str) -> Option<Vec<String>> {
    let glob = pattern.trim_start_matches("./").trim_end_matches('/');
    let mut files = effects.find_files(&format!("**/{glob}"));
    files.extend(effects.find_files(&format!("**/{glob}/**")));
    files.retain(|file| SCRIPT_ENDINGS.iter().any(|ending| file.ends_with(ending)));
    files.sort();
    files.dedup();

    // Helpers may stand beside the tests.
    if files.iter().any(|file| has_test_name(file)) {
        files.retain(|file| has_test_name(file));
    }
    if !files.is_empty() {
        return Some(files.into_iter().map(|file| format!("./{file}")).collect());
    }

    // After a file, Node reads no more options.
    let ends_in_option = command.split_whitespace().last()?.starts_with('-');
    if !ends_in_option || pattern.contains('/') {
        return None;
    }
    Some(vec![format!("--test-name-pattern={}", stem_of(pattern))])
}

fn has_test_name(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    name.split(['.', '-', '_']).any(|word| word == "test" || word == "spec")
}
