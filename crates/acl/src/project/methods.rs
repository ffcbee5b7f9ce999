//! Writes the methods that were found into an instruction file.
//!
//! A definition is ours to change only while it reads exactly as we wrote it.

use std::ops::Range;
use std::path::Path;

use super::discover::{Found, MANIFESTS, discover};
use super::text::{Splice, edit_text};
use super::{CONFIG, INSTRUCTION_FILES, definitions_file, definitions_of};
use crate::effects::Effects;
use crate::syntax::{CLOSING_TAG, Kind, Method, Node, OPENING_TAG, definitions_in};

fn methods(nodes: &[Node]) -> impl Iterator<Item = (&Node, &str, &Method)> {
    let defined = nodes.iter().filter_map(|node| {
        if let Kind::Define(methods) = &node.kind { Some((node, methods)) } else { None }
    });
    defined.flat_map(|(node, methods)| {
        methods.iter().filter_map(move |method| {
            Some((node, method.name.strip_prefix("project.")?, &**method))
        })
    })
}

/// A definition as we wrote it: what it was found as, where it is, and whether it is a member of a block.
fn as_written(text: &str, name: &str, method: &Method) -> Option<(Found, Range<usize>, bool)> {
    let start = method.span.start;
    let end = method.span.end
        + text[method.span.end..].find(['\r', '\n']).unwrap_or(text.len() - method.span.end);
    let (written, command) = (text[start..end].replace("\r\n", "\n"), method.command()?);
    let mut candidates = MANIFESTS.into_iter().map(|file| Found {
        name: name.into(),
        command: command.into(),
        file,
    });
    let found = candidates
        .find(|found| written == found.as_member() || written == found.as_function())
        .filter(Found::is_generated)?;
    let is_member = written == found.as_member();
    Some((found, start..end, is_member))
}

/// A range with its indentation and the line break before it.
fn with_line(text: &str, range: Range<usize>) -> Range<usize> {
    let before = text[..range.start].trim_end_matches([' ', '\t']);
    before
        .strip_suffix('\n')
        .map_or(before, |before| before.strip_suffix('\r').unwrap_or(before))
        .len()..range.end
}

#[derive(Default)]
struct Update {
    splices: Vec<Splice>,
    report: Vec<String>,
}

fn update(
    text: &str,
    file: &Path,
    found: &[Found],
    elsewhere: &[String],
) -> Result<Update, String> {
    let nodes = definitions_in(text)
        .map_err(|problem| problem.in_file(&file.display().to_string()).to_string())?;
    let (mut update, mut own_block) = (Update::default(), None);
    for (node, name, method) in methods(&nodes) {
        let Some((old, range, is_member)) = as_written(text, name, method) else { continue };
        own_block = is_member.then_some(node.span.end - 1).or(own_block);
        match found.iter().find(|new| new.name == name) {
            Some(new) if *new != old => {
                update.splices.push(Splice(
                    range,
                    if is_member { new.as_member() } else { new.as_function() },
                ));
                update.report.push(format!("changed project.{name}: {}", new.command));
            }
            None => {
                update.splices.push(Splice(with_line(text, range), String::new()));
                update.report.push(format!("removed project.{name}"));
            }
            _ => {}
        }
    }
    let is_new = |new: &&Found| {
        methods(&nodes).all(|(_, name, _)| name != new.name) && !elsewhere.contains(&new.name)
    };
    let new: Vec<_> = found.iter().filter(is_new).collect();
    update
        .report
        .extend(new.iter().map(|new| format!("added project.{}: {}", new.name, new.command)));
    if !new.is_empty() || text.is_empty() {
        update.splices.push(addition(text, file, &new, own_block));
    }
    Ok(update)
}

fn addition(text: &str, file: &Path, new: &[&Found], own_block: Option<usize>) -> Splice {
    let members: String = new.iter().map(|new| format!("  {}\n", new.as_member())).collect();
    let functions: String = new.iter().map(|new| format!("\n{}\n", new.as_function())).collect();
    let closing_tag = text.rfind(&format!("\n{CLOSING_TAG}")).map(|at| at + 1);
    match (closing_tag, own_block) {
        (Some(at), _) => Splice(at..at, functions),
        _ if file == CONFIG => {
            Splice::section(text, &format!("{OPENING_TAG}\n{functions}\n{CLOSING_TAG}\n"))
        }
        (_, Some(at)) => Splice(at..at, members),
        _ => Splice::section(
            text,
            &format!("# ACL Method Definitions\n\n```acl\nproject: {{\n{members}}}\n```\n"),
        ),
    }
}

/// Gives a report of what was done.
pub(crate) fn write_methods(effects: &dyn Effects) -> Result<String, String> {
    let (file, (found, remarks), mut elsewhere) =
        (definitions_file(effects), discover(effects), Vec::new());
    let own = effects.read(&file)?;
    for other in INSTRUCTION_FILES.map(Path::new) {
        // One file is often a link to another.
        if effects.read(other)? != own {
            let nodes = definitions_of(effects, other).map_err(|problem| problem.to_string())?;
            elsewhere.extend(methods(&nodes).map(|(_, name, _)| name.to_owned()));
        }
    }
    // A build file that is broken for the moment must not cost its methods.
    if let Some(fault) = remarks.iter().find(|remark| remark.starts_with("can't read")) {
        return Err(format!("{fault}; no method was changed"));
    }
    let mut report = Vec::new();
    edit_text(effects, &file, |text| {
        let update = update(text, &file, &found, &elsewhere)?;
        report = update.report;
        Ok(update.splices)
    })?;
    let heading = match (report.is_empty(), found.is_empty()) {
        (true, true) => format!("No build file gives a method. Define them in {}.", file.display()),
        (true, false) => format!("{} is up to date.", file.display()),
        _ => format!("In {}:", file.display()),
    };
    Ok([vec![heading], report, remarks].concat().join("\n"))
}
