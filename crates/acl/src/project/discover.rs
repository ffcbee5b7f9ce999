//! Finds a project's methods in its build files. It only reads them, and runs no build tool.

use std::fmt;

use super::build_tools::{self, MANIFESTS, SyntaxError, Target};
use super::manifest_text;
use crate::effects::Effects;
use crate::quote::quoted;
use crate::syntax::is_name_char;

/// After `project.`, these already have a meaning.
const RESERVED_NAMES: [&str; 7] = ["note", "name", "root", "config", "then", "catch", "finally"];

#[derive(Default)]
pub(crate) struct Discovery {
    pub(crate) methods: Vec<Found>,
    /// A sentence for each target that is left out, which says why.
    pub(super) remarks: Vec<String>,
    pub(super) errors: Vec<ManifestError>,
}

/// A method that a build file gives.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Found {
    pub(crate) name: String,
    pub(crate) command: String,
    /// Each is a further word of the command. An optional one ends in `?`.
    pub(crate) parameters: Vec<String>,
    pub(crate) file: &'static str,
}

impl Found {
    /// Its definition as a function of its own.
    pub(crate) fn as_function(&self) -> String {
        let Self { name, file, .. } = self;
        let parameters = self.parameters.join(", ");
        let action = self.action();
        format!(
            "fn project.{name}({parameters}): void {{\n  description: \"From {file}\"\n  action: {action}\n}}"
        )
    }

    /// Its definition as a line of a `project: { … }` block.
    pub(super) fn as_member(&self) -> String {
        format!("{}: {}  # from {}", self.signature(), self.action(), self.file)
    }

    /// Its name, with its parameters if it has any.
    pub(super) fn signature(&self) -> String {
        if self.parameters.is_empty() {
            return self.name.clone();
        }
        format!("{}({})", self.name, self.parameters.join(", "))
    }

    fn action(&self) -> String {
        let mut arguments = vec![format!("\"{}\"", self.command)];
        arguments.extend(self.parameters.iter().map(|name| name.trim_end_matches('?').into()));
        format!("exec({})", arguments.join(", "))
    }
}

/// A build file doesn't parse.
#[derive(Debug)]
pub(crate) struct ManifestError {
    file: &'static str,
    cause: SyntaxError,
}

impl fmt::Display for ManifestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "can't read {}: {}", self.file, self.cause)
    }
}

impl std::error::Error for ManifestError {}

/// Of two methods with one name, that of the earlier file counts.
pub(crate) fn discover(effects: &dyn Effects) -> Discovery {
    let mut discovery = Discovery::default();
    for file in MANIFESTS {
        let Some(text) = manifest_text(effects, file) else { continue };
        match build_tools::targets(effects, file, &text, &mut discovery.remarks) {
            Ok(targets) => {
                for target in targets {
                    discovery.add(target, file);
                }
            }
            Err(cause) => {
                tracing::warn!(file, "a build file doesn't parse, so it gives no methods");
                discovery.errors.push(ManifestError { file, cause });
            }
        }
    }
    discovery
}

impl Discovery {
    fn add(&mut self, target: Target, file: &'static str) {
        let Some(name) = method_name(&target.name) else {
            let target = quoted(&target.name);
            self.remarks.push(format!(
                "{target} of {file} is skipped, because its name has special characters"
            ));
            return;
        };
        if self.methods.iter().all(|earlier| earlier.name != name) {
            let Target { command, parameters, .. } = target;
            self.methods.push(Found { name, command, parameters, file });
        }
    }
}

/// The name of a target's method. Returns `None` if a shell or the tool would read the target as more than a name.
pub(super) fn method_name(target: &str) -> Option<String> {
    let is_safe = target.starts_with(is_name_char)
        && target.chars().all(|c| is_name_char(c) || "-:./@+".contains(c));
    if !is_safe {
        return None;
    }

    // A name can have one `-` or `:` between two words. Any other separator becomes `-`.
    let words =
        target.split(['.', '/', '@', '+']).flat_map(|part| part.split_inclusive(['-', ':']));
    let mut joined = String::new();
    for word in words.filter(|word| word.starts_with(is_name_char)) {
        if joined.ends_with(is_name_char) {
            joined.push('-');
        }
        joined += word;
    }

    let name = joined.trim_end_matches(['-', ':']);
    if RESERVED_NAMES.contains(&name) { Some(format!("{name}-script")) } else { Some(name.into()) }
}
