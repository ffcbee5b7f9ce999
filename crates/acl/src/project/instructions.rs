//! Reads definitions from instruction files, and adds notes to them.

use std::path::{Path, PathBuf};

use tersely_pack::internal::lossy_text;
use tersely_system::files;
use tersely_system::splice::{Splice, spliced};

use super::discover::{Found, discover};
use crate::effects::Effects;
use crate::problem::Problem;
use crate::syntax::{Kind, Node, definitions_in};

pub(super) const CONFIG: &str = ".acl/config.md";

/// Of two definitions, the one in the earlier file counts.
pub(super) const INSTRUCTION_FILES: [&str; 5] =
    [CONFIG, ".claude/CLAUDE.md", "CLAUDE.md", "AGENTS.md", "GEMINI.md"];

const NOTES_HEADING: &str = "## Notes";

/// The first instruction file that exists, other than ACL's own, or else a new `CLAUDE.md`.
pub(crate) fn notes_file(effects: &dyn Effects) -> PathBuf {
    for file in INSTRUCTION_FILES {
        if file != CONFIG && effects.exists(Path::new(file)) {
            return file.into();
        }
    }
    "CLAUDE.md".into()
}

/// The file that `ACL.init()` writes to.
pub(super) fn definitions_file(effects: &dyn Effects) -> PathBuf {
    if effects.exists(Path::new(".acl")) { CONFIG.into() } else { notes_file(effects) }
}

pub(super) fn read_definitions(effects: &dyn Effects, file: &Path) -> Result<Vec<Node>, Problem> {
    match effects.read(file).map_err(Problem::state)? {
        Some(bytes) => definitions_in(&lossy_text(&bytes)).map_err(|problem| problem.in_file(file)),
        None => Ok(Vec::new()),
    }
}

/// Whether a folder's instruction files define anything, or try to. Many only say how to work in that folder.
pub(super) fn has_definitions(folder: &Path) -> bool {
    folder.join(CONFIG).exists()
        || INSTRUCTION_FILES.iter().any(|file| file_has_definitions(&folder.join(file)))
}

fn file_has_definitions(file: &Path) -> bool {
    match files::read(file) {
        Ok(Some(bytes)) => match definitions_in(&lossy_text(&bytes)) {
            Ok(nodes) => !nodes.is_empty(),
            // The problem is reported when the definitions are loaded.
            Err(_) => true,
        },
        Ok(None) => false,
        Err(error) => {
            tracing::debug!(%error, "passing over an instruction file");
            false
        }
    }
}

/// The source of each definition. Of two with one name, the later counts.
///
/// Until a file defines a method of `project`, those of the build files are included.
pub(crate) fn definitions(effects: &dyn Effects) -> Result<Vec<String>, Problem> {
    let files = INSTRUCTION_FILES.iter().map(PathBuf::from).chain(effects.user_files());
    let mut nodes = Vec::new();
    for file in files.rev() {
        nodes.extend(read_definitions(effects, &file)?);
    }

    let mut sources = Vec::new();
    if !nodes.iter().any(defines_project_method) {
        tracing::debug!("no file defines a method of `project`, so the build files give them");
        sources.extend(discover(effects).methods.iter().map(Found::as_function));
    }
    sources.extend(nodes.iter().map(|node| node.text().into()));
    Ok(sources)
}

fn defines_project_method(node: &Node) -> bool {
    let Kind::Define(methods) = &node.kind else { return false };
    methods.iter().any(|method| method.name.starts_with("project."))
}

/// Adds a note at the end of a file, unless the file has it. Returns whether it was added.
pub(crate) fn add_note(
    effects: &dyn Effects,
    file: &Path,
    note: &str,
) -> tersely_system::Result<bool> {
    let item = list_item(note);
    let mut is_new = false;
    edit_text(effects, file, |text| {
        // With a line break at each end, the note is found on the first and the last line too.
        let lines = format!("\n{}\n", text.replace("\r\n", "\n"));
        is_new = !lines.contains(&format!("\n{item}"));
        if !is_new {
            return Vec::new();
        }

        let last_heading = lines.lines().rfind(|line| line.starts_with('#'));
        if last_heading == Some(NOTES_HEADING) {
            vec![Splice::line(text, &item)]
        } else {
            vec![Splice::section(text, &format!("{NOTES_HEADING}\n\n{item}"))]
        }
    })?;
    Ok(is_new)
}

/// A note as an item of a Markdown list. Its later lines are indented, so none of them can be a definition.
fn list_item(note: &str) -> String {
    let normalized = note.trim().replace("\r\n", "\n").replace('\r', "\n");
    let text = match normalized.strip_prefix("- ") {
        Some(rest) if !rest.contains('\n') => rest,
        _ => &normalized,
    };

    let mut item = String::new();
    for (index, line) in text.lines().enumerate() {
        let prefix = if index == 0 { "- " } else { "  " };
        item += format!("{prefix}{line}").trim_end();
        item.push('\n');
    }
    item
}

/// Changes parts of a user's file, and keeps its encoding, its line endings and all other bytes.
pub(super) fn edit_text(
    effects: &dyn Effects,
    file: &Path,
    mut edit: impl FnMut(&str) -> Vec<Splice>,
) -> tersely_system::Result<()> {
    effects.edit(file, &mut |bytes| {
        let edited = spliced(bytes, edit(&lossy_text(bytes)));
        if edited == bytes { Ok(None) } else { Ok(Some(edited)) }
    })
}
