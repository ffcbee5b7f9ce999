//! Keeps long output, and watches the work tree.

use std::fs::File;
use std::path::{Path, PathBuf};

use same_file::Handle;
use tersely_system::state::{STATE_FOLDER, StateFolder};

use super::Snapshot;

const LOG_FOLDER: &str = "acl/output";
const KEPT_LOGS: usize = 200;
const MOST_WATCHED: usize = 500_000;
/// The stamp of a file that we change ourselves, as with `tersely run … > log`.
const OWN_OUTPUT: &str = "output";

/// Makes a file for long output, and removes the oldest of those that it has made.
pub(super) fn new_log(state: &StateFolder) -> Result<(File, PathBuf), String> {
    let is_log = |name: &str| name.starts_with("output-") && name.ends_with(".log");
    for (_, name) in state.own_files(LOG_FOLDER, is_log)?.iter().rev().skip(KEPT_LOGS) {
        state.remove(name)?;
    }

    let id: String = std::iter::repeat_with(fastrand::lowercase).take(10).collect();
    let name = format!("{LOG_FOLDER}/output-{id}.log");
    Ok((state.append_to(&name)?, state.locate(&name)?))
}

pub(super) fn changed_since(root: &Path, before: &Snapshot) -> Vec<String> {
    let after = snapshot(root);
    let changed = after.keys().filter(|file| before.get(*file) != after.get(*file));
    let gone = before.keys().filter(|file| !after.contains_key(*file));

    let is_own = |file: &String| {
        [before, &after]
            .iter()
            .any(|files| files.get(file).is_some_and(|stamp| stamp == OWN_OUTPUT))
    };
    changed.chain(gone).filter(|file| !is_own(file)).cloned().collect()
}

/// Whether a file is where this process writes its output.
fn is_own_output(path: &Path, outputs: &[Handle]) -> bool {
    !outputs.is_empty()
        && path.is_file()
        && Handle::from_path(path).is_ok_and(|handle| outputs.contains(&handle))
}

/// It leaves out what git would ignore, and runs no git, whose configuration can start programs.
pub(super) fn snapshot(root: &Path) -> Snapshot {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false)
        .require_git(false)
        .filter_entry(|entry| ![".git", STATE_FOLDER].iter().any(|own| entry.file_name() == *own));
    let mut outputs: Vec<_> = [Handle::stdout(), Handle::stderr()].into_iter().flatten().collect();
    outputs.retain(|output| output.as_file().metadata().is_ok_and(|metadata| metadata.is_file()));

    let stamp = |entry: ignore::DirEntry| {
        let metadata = entry.metadata().ok().filter(|metadata| !metadata.is_dir())?;
        let time =
            metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        let stamp = if is_own_output(entry.path(), &outputs) {
            OWN_OUTPUT.into()
        } else {
            format!("{} {}", metadata.len(), time.as_nanos())
        };
        Some((entry.path().strip_prefix(root).ok()?.display().to_string(), stamp))
    };
    walk.sort_by_file_name(Ord::cmp)
        .build()
        .flatten()
        .filter_map(stamp)
        .take(MOST_WATCHED)
        .collect()
}
