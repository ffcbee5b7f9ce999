//! The files that an install writes whole, such as a skill.
//!
//! Each ends with a hash of its text, by which any later release can tell that nobody has edited it.

use std::path::Path;

use tersely_pack::internal::lossy_text;
use tersely_system::hash::short_hash;

use crate::change_set::ChangeSet;
use crate::error::Result;
use crate::host::OwnFile;

const SIGNATURE: &str =
    "<!-- Written by `tersely install`, which leaves it alone once it is edited. ";

/// What is at the path of one of our files.
enum Found {
    Nothing,
    /// Our file as some release wrote it, with this text.
    Untouched(String),
    /// Our file, which the user has edited.
    Edited,
    /// A file that the user wrote.
    Foreign,
}

/// Writes our files, or brings them up to date.
pub(super) fn add(changes: &mut ChangeSet, instructions: &str) -> Result<()> {
    let site = changes.site().clone();
    for OwnFile { path, description, text } in site.conventions().own_files(&site, instructions)? {
        let new = signed(&text);
        match inspect(changes, &path)? {
            Found::Untouched(old) if old == new => {}
            Found::Nothing | Found::Untouched(_) => {
                changes.write(&path, new.into(), &format!("write {description}"))?;
            }
            Found::Edited => note_left_alone(changes, &path, "has been edited"),
            Found::Foreign => note_left_alone(changes, &path, "is your own"),
        }
    }
    Ok(())
}

/// Removes those of our files that nobody has edited.
pub(super) fn remove(changes: &mut ChangeSet) -> Result<()> {
    let site = changes.site().clone();
    // Only the paths matter here, so no instructions are given.
    for OwnFile { path, description, .. } in site.conventions().own_files(&site, "")? {
        match inspect(changes, &path)? {
            Found::Untouched(_) => {
                changes.write(&path, Vec::new(), &format!("remove {description}"))?;
            }
            Found::Edited => note_left_alone(changes, &path, "has been edited"),
            Found::Nothing | Found::Foreign => {}
        }
    }
    Ok(())
}

fn inspect(changes: &ChangeSet, path: &Path) -> Result<Found> {
    let Some(bytes) = changes.read(path)? else { return Ok(Found::Nothing) };

    // Git may check a file out with other line breaks, which is no edit.
    let text = lossy_text(&bytes).replace("\r\n", "\n");
    Ok(match text.split_once(SIGNATURE) {
        Some((body, _)) if signed(body) == text => Found::Untouched(text),
        Some(_) => Found::Edited,
        None => Found::Foreign,
    })
}

fn signed(text: &str) -> String {
    format!("{text}{SIGNATURE}{} -->\n", short_hash(text))
}

fn note_left_alone(changes: &mut ChangeSet, path: &Path, reason: &str) {
    let path = changes.site().display_path(path);
    changes.add_note(format!("{path} {reason}, and is left as it is."));
}
