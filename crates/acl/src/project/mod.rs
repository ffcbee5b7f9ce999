//! A project's own files: the methods in its build files, and its instruction files.

mod discover;
mod folder;
mod methods;
mod text;

use std::path::{Path, PathBuf};

use tersely_system::files;

pub(crate) use self::discover::{MANIFESTS, discover, manifest_text, name_of};
pub(crate) use self::folder::method_folder;
pub(crate) use self::methods::write_methods;
use self::text::{Splice, edit_text, lossy_text};
use crate::effects::Effects;
use crate::problem::Problem;
use crate::syntax::{Kind, Node, definitions_in};

const CONFIG: &str = ".acl/config.md";

/// Of two definitions, the one in the earlier file counts.
pub(crate) const INSTRUCTION_FILES: [&str; 5] =
    [CONFIG, ".claude/CLAUDE.md", "CLAUDE.md", "AGENTS.md", "GEMINI.md"];

const NOTES_HEADING: &str = "## Notes";

pub(crate) fn notes_file(effects: &dyn Effects) -> PathBuf {
    INSTRUCTION_FILES[1..]
        .iter()
        .find(|file| effects.exists(Path::new(file)))
        .unwrap_or(&"CLAUDE.md")
        .into()
}

pub(crate) fn definitions_file(effects: &dyn Effects) -> PathBuf {
    if effects.exists(Path::new(".acl")) { CONFIG.into() } else { notes_file(effects) }
}

fn definitions_of(effects: &dyn Effects, file: &Path) -> Result<Vec<Node>, Problem> {
    let bytes = effects.read(file).map_err(Problem::state)?.unwrap_or_default();
    definitions_in(&lossy_text(&bytes))
        .map_err(|problem| problem.in_file(&file.display().to_string()))
}

/// Whether a folder's instruction files define anything, or try to. Many only say how to work in that folder.
pub(crate) fn has_definitions(folder: &Path) -> bool {
    let texts = INSTRUCTION_FILES.iter().filter_map(|file| files::read(&folder.join(file)).ok()?);
    folder.join(CONFIG).exists()
        || texts
            .into_iter()
            .any(|bytes| !definitions_in(&lossy_text(&bytes)).is_ok_and(|nodes| nodes.is_empty()))
}

/// The source of each definition, those that count last.
///
/// Until a file defines a method of `project`, those in the build files are there as if it did.
pub(crate) fn definitions(effects: &dyn Effects) -> Result<Vec<String>, Problem> {
    let files = INSTRUCTION_FILES.iter().map(PathBuf::from).chain(effects.user_files());
    let nodes = files
        .rev()
        .map(|file| definitions_of(effects, &file))
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    let is_of_project = |node: &Node| matches!(&node.kind, Kind::Define(methods) if methods.iter().any(|method| method.name.starts_with("project.")));
    let found = if nodes.iter().any(is_of_project) { Vec::new() } else { discover(effects).0 };
    Ok(found
        .iter()
        .map(|method| method.as_function())
        .chain(nodes.iter().map(|node| node.text().into()))
        .collect())
}

/// Adds a note at the end of a file, and says whether it was new.
pub(crate) fn add_note(effects: &dyn Effects, file: &Path, note: &str) -> Result<bool, String> {
    let note = note.trim().replace("\r\n", "\n").replace('\r', "\n");
    let lines = note.strip_prefix("- ").filter(|_| !note.contains('\n')).unwrap_or(&note).lines();
    let lines = lines.enumerate().map(|(place, line)| {
        format!("{}{line}", if place == 0 { "- " } else { "  " }).trim_end().to_owned() + "\n"
    });
    let (item, mut is_new) = (lines.collect::<String>(), false);
    edit_text(effects, file, |text| {
        let plain = format!("\n{}\n", text.replace("\r\n", "\n"));
        is_new = !plain.contains(&format!("\n{item}"));
        let is_in_notes = plain.lines().rfind(|line| line.starts_with('#')) == Some(NOTES_HEADING);
        let addition = if is_in_notes {
            Splice::line(text, &item)
        } else {
            Splice::section(text, &format!("{NOTES_HEADING}\n\n{item}"))
        };
        Ok(Vec::from_iter(is_new.then_some(addition)))
    })?;
    Ok(is_new)
}
