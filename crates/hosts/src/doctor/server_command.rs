//! Turns a server's entry into the command that its host would run.

use std::ffi::OsString;
use std::fmt;
use std::process::Command;

use tersely_system::process::command_for;

use crate::config::Node;
use crate::host::Expansion;
use crate::site::Site;

/// An entry refers to a variable that is not set, and gives no default.
#[derive(Debug)]
pub(super) struct UnsetVariable {
    name: String,
}

impl fmt::Display for UnsetVariable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it needs the variable {}, which is not set", self.name)
    }
}

impl std::error::Error for UnsetVariable {}

pub(super) fn command(site: &Site, entry: &Node) -> Result<Command, UnsetVariable> {
    // An entry with no command is reported when its empty name can't be started.
    let mut command = command_for(expand(site, entry.text("command").unwrap_or(""))?);
    for argument in entry.texts("args") {
        command.arg(expand(site, argument)?);
    }

    if let Some(inherited) = site.conventions().inherited_variables(entry) {
        command.env_clear();
        for (name, value) in std::env::vars_os() {
            if inherited.iter().any(|inherited| name == *inherited) {
                command.env(name, value);
            }
        }
    }
    for variable in entry.children_of("env") {
        command.env(&variable.key, expand(site, variable.as_text().unwrap_or(""))?);
    }

    let folder = expand(site, entry.text("cwd").unwrap_or("."))?;
    command.current_dir(site.project.join(folder));
    Ok(command)
}

/// Fills in the references to variables that the site's host would.
fn expand(site: &Site, text: &str) -> Result<String, UnsetVariable> {
    let expansion = site.conventions().expansion();
    let mut parts = text.split('$');
    let mut expanded = parts.next().expect("a split has a first part").to_owned();

    for part in parts {
        if let Some((reference, rest)) = split_reference(expansion, part) {
            expanded.push_str(&resolve(site, reference)?);
            expanded.push_str(rest);
        } else {
            expanded.push('$');
            expanded.push_str(part);
        }
    }
    Ok(expanded)
}

/// Splits the text after a `$` into a reference and the rest, if it begins with a reference.
fn split_reference(expansion: Expansion, text: &str) -> Option<(&str, &str)> {
    match expansion {
        Expansion::Never => None,
        Expansion::Braced => split_braced(text),
        Expansion::BracedOrBare => split_braced(text).or_else(|| split_bare(text)),
    }
}

fn split_braced(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('{')?.split_once('}')
}

/// A name without braces is a reference only if that variable is set.
fn split_bare(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    let (name, rest) = text.split_at(end);
    if std::env::var_os(name).is_some() { Some((name, rest)) } else { None }
}

/// The value of `NAME`, `env:NAME` or `NAME:-default`.
fn resolve(site: &Site, reference: &str) -> Result<String, UnsetVariable> {
    let (name, default) = match reference.split_once(":-") {
        Some((name, default)) => (name, Some(default)),
        None => (reference, None),
    };

    match (value_of(site, name.strip_prefix("env:").unwrap_or(name)), default) {
        (Some(value), _) => Ok(value.display().to_string()),
        (None, Some(default)) => Ok(default.into()),
        (None, None) => Err(UnsetVariable { name: name.into() }),
    }
}

/// The variables that hosts define themselves are accepted in any host's entry.
fn value_of(site: &Site, name: &str) -> Option<OsString> {
    match name {
        "workspaceFolder" | "CLAUDE_PROJECT_DIR" => Some(site.project.clone().into()),
        "workspaceFolderBasename" => site.project.file_name().map(Into::into),
        "userHome" => Some(site.home.clone().into()),
        "pathSeparator" | "/" => Some(std::path::MAIN_SEPARATOR_STR.into()),
        _ => std::env::var_os(name),
    }
}
