//! Writes the methods of the build files into an instruction file, for `ACL.init()` and `ACL.update()`.
//!
//! A definition is changed or removed only while it reads exactly as it was generated.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use tersely_system::splice::Splice;

use super::build_tools::{MANIFESTS, could_be_generated};
use super::discover::{Discovery, Found, ManifestError, discover};
use super::instructions::{
    CONFIG, INSTRUCTION_FILES, definitions_file, edit_text, read_definitions,
};
use crate::effects::Effects;
use crate::problem::Problem;
use crate::syntax::{CLOSING_TAG, Kind, Method, Node, OPENING_TAG, definitions_in};

/// Why no method was written.
#[derive(Debug)]
pub(crate) enum UpdateError {
    System(tersely_system::Error),
    /// The definitions that are there can't be read.
    Definitions(Problem),
    Manifest(ManifestError),
}

impl fmt::Display for UpdateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::System(error) => error.fmt(f),
            Self::Definitions(problem) => problem.fmt(f),
            Self::Manifest(error) => write!(f, "{error}; no method was changed"),
        }
    }
}

impl std::error::Error for UpdateError {}

impl From<tersely_system::Error> for UpdateError {
    fn from(error: tersely_system::Error) -> Self {
        Self::System(error)
    }
}

/// Returns a report of what was done.
pub(crate) fn write_methods(effects: &dyn Effects) -> Result<String, UpdateError> {
    let file = definitions_file(effects);
    let Discovery { methods: found, remarks, errors } = discover(effects);
    let elsewhere = defined_elsewhere(effects, &file)?;

    // A build file that is broken for the moment must not lose its methods.
    if let Some(error) = errors.into_iter().next() {
        return Err(UpdateError::Manifest(error));
    }

    let mut outcome = Ok(Vec::new());
    edit_text(effects, &file, |text| match changes_to(text, &file, &found, &elsewhere) {
        Ok(Changes { splices, report }) => {
            outcome = Ok(report);
            splices
        }
        Err(problem) => {
            outcome = Err(UpdateError::Definitions(problem));
            Vec::new()
        }
    })?;
    let report = outcome?;

    let heading = if !report.is_empty() {
        format!("In {}:", file.display())
    } else if found.is_empty() {
        format!("No build file gives a method. Define them in {}.", file.display())
    } else {
        format!("{} is up to date.", file.display())
    };
    let mut lines = vec![heading];
    lines.extend(report);
    lines.extend(remarks);
    Ok(lines.join("\n"))
}

/// The names of the methods of `project` that the other instruction files define.
fn defined_elsewhere(effects: &dyn Effects, file: &Path) -> Result<Vec<String>, UpdateError> {
    let content = effects.read(file)?;
    let mut names = Vec::new();
    for other in INSTRUCTION_FILES.map(Path::new) {
        // Contents are compared, and not paths, because one file is often a link to another.
        if effects.read(other)? != content {
            let nodes = read_definitions(effects, other).map_err(UpdateError::Definitions)?;
            names.extend(project_methods(&nodes).iter().map(|defined| defined.name.to_owned()));
        }
    }
    Ok(names)
}

/// A method of `project` in an instruction file.
struct Defined<'n> {
    /// Without `project.`.
    name: &'n str,
    method: &'n Method,
    /// The block or the function that defines it.
    node: &'n Node,
}

fn project_methods(nodes: &[Node]) -> Vec<Defined<'_>> {
    let mut defined = Vec::new();
    for node in nodes {
        let Kind::Define(methods) = &node.kind else { continue };
        for method in methods {
            if let Some(name) = method.name.strip_prefix("project.") {
                defined.push(Defined { name, method, node });
            }
        }
    }
    defined
}

#[derive(Default)]
struct Changes {
    splices: Vec<Splice>,
    /// A line for each method that is added, changed or removed.
    report: Vec<String>,
}

fn changes_to(
    text: &str,
    file: &Path,
    found: &[Found],
    elsewhere: &[String],
) -> Result<Changes, Problem> {
    let nodes = definitions_in(text).map_err(|problem| problem.in_file(file))?;
    let existing = project_methods(&nodes);

    let mut changes = Changes::default();
    let mut closing_brace = None;
    for defined in &existing {
        let Some(old) = as_generated(text, defined) else { continue };
        if old.is_member {
            closing_brace = Some(defined.node.span.end - 1);
        }

        let name = defined.name;
        match found.iter().find(|new| new.name == name) {
            Some(new) if *new == old.found => {}
            Some(new) => {
                let source = if old.is_member { new.as_member() } else { new.as_function() };
                changes.splices.push(Splice(old.range, source));
                changes.report.push(format!(
                    "changed project.{}: {}",
                    new.signature(),
                    new.command
                ));
            }
            None => {
                changes.splices.push(Splice(with_line_start(text, old.range), String::new()));
                changes.report.push(format!("removed project.{name}"));
            }
        }
    }

    let mut added = Vec::new();
    for new in found {
        if existing.iter().all(|defined| defined.name != new.name) && !elsewhere.contains(&new.name)
        {
            changes.report.push(format!("added project.{}: {}", new.signature(), new.command));
            added.push(new);
        }
    }
    // A new file gets its section even with no methods, to show where they go.
    if !added.is_empty() || text.is_empty() {
        changes.splices.push(addition(text, file, &added, closing_brace));
    }
    Ok(changes)
}

/// A definition that still reads as it was generated.
struct Generated {
    found: Found,
    range: Range<usize>,
    /// Whether it is a line of a block, and not a function.
    is_member: bool,
}

fn as_generated(text: &str, defined: &Defined) -> Option<Generated> {
    let command = defined.method.command_before_parameters()?;

    // A member's comment, which names its build file, stands after the method's span.
    let span = &defined.method.span;
    let line_end = text[span.end..].find(['\r', '\n']).map_or(text.len(), |at| span.end + at);
    let range = span.start..line_end;
    let written = text[range.clone()].replace("\r\n", "\n");

    for file in MANIFESTS {
        let found = Found {
            name: defined.name.into(),
            command: command.into(),
            parameters: defined.method.parameters.clone(),
            file,
        };
        let is_member = written == found.as_member();
        if (is_member || written == found.as_function()) && could_be_generated(&found) {
            return Some(Generated { found, range, is_member });
        }
    }
    None
}

/// Widens a range to its indentation and the line break before that.
fn with_line_start(text: &str, range: Range<usize>) -> Range<usize> {
    let indented = text[..range.start].trim_end_matches([' ', '\t']);
    let before = indented.strip_suffix("\r\n").or(indented.strip_suffix('\n')).unwrap_or(indented);
    before.len()..range.end
}

/// Adds methods in the style that the file has. `closing_brace` ends the block of the generated members.
fn addition(text: &str, file: &Path, added: &[&Found], closing_brace: Option<usize>) -> Splice {
    let members: String = added.iter().map(|new| format!("  {}\n", new.as_member())).collect();
    let functions: String = added.iter().map(|new| format!("\n{}\n", new.as_function())).collect();

    if let Some(line_break) = text.rfind(&format!("\n{CLOSING_TAG}")) {
        let at = line_break + 1;
        Splice(at..at, functions)
    } else if file == CONFIG {
        Splice::section(text, &format!("{OPENING_TAG}\n{functions}\n{CLOSING_TAG}\n"))
    } else if let Some(at) = closing_brace {
        Splice(at..at, members)
    } else {
        let section =
            format!("# ACL Method Definitions\n\n```acl\nproject: {{\n{members}}}\n```\n");
        Splice::section(text, &section)
    }
}
