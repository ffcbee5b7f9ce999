//! Finds the files of the work tree that changed while a read-only agent ran.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use ignore::{DirEntry, WalkBuilder};
use same_file::Handle;
use tersely_system::state::STATE_FOLDER;

const MAX_FILES: usize = 500_000;
/// The stamp of a file that this process writes itself, as with `tersely run … > log`.
const OWN_OUTPUT: &str = "output";

/// The path of each file of the work tree, with a stamp of its size and time.
pub(crate) type Snapshot = BTreeMap<String, String>;

/// Leaves out what git would ignore, but runs no git, whose configuration can start programs.
pub(super) fn take(root: &Path) -> Snapshot {
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != STATE_FOLDER);
    let own_outputs = own_output_files();

    let mut snapshot = Snapshot::new();
    for entry in walk.build() {
        let Ok(entry) = entry else {
            tracing::debug!("a part of the work tree can't be read, and is not watched");
            continue;
        };
        if let Some(stamp) = stamp_of(&entry, &own_outputs)
            && let Ok(path) = entry.path().strip_prefix(root)
        {
            snapshot.insert(path.display().to_string(), stamp);
        }
        if snapshot.len() == MAX_FILES {
            tracing::warn!("only the first {MAX_FILES} files of the work tree are watched");
            break;
        }
    }
    snapshot
}

pub(super) fn changed_since(root: &Path, before: &Snapshot) -> Vec<String> {
    let after = take(root);
    let changed = after.keys().filter(|file| before.get(*file) != after.get(*file));
    let removed = before.keys().filter(|file| !after.contains_key(*file));

    // The two snapshots may be from two processes, each with its own output file.
    changed
        .chain(removed)
        .filter(|file| !is_own_output(before, file) && !is_own_output(&after, file))
        .cloned()
        .collect()
}

fn is_own_output(snapshot: &Snapshot, file: &str) -> bool {
    snapshot.get(file).is_some_and(|stamp| stamp == OWN_OUTPUT)
}

/// The files that stdout and stderr are redirected to. A closed stream has none.
fn own_output_files() -> Vec<Handle> {
    let streams = [Handle::stdout(), Handle::stderr()].into_iter().flatten();
    streams.filter(|stream| stream.as_file().metadata().is_ok_and(|data| data.is_file())).collect()
}

/// Returns `None` for a folder, and for a file that is gone by now.
pub(super) fn stamp_of(entry: &DirEntry, own_outputs: &[Handle]) -> Option<String> {
    let metadata = entry.metadata().ok()?;
    if metadata.is_dir() {
        return None;
    }
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO);

    // A handle opens the file, which for a named pipe would block.
    if !own_outputs.is_empty()
        && entry.path().is_file()
        && Handle::from_path(entry.path()).is_ok_and(|handle| own_outputs.contains(&handle))
    {
        return Some(OWN_OUTPUT.into());
    }
    Some(format!("{} {}", metadata.len(), modified.as_nanos()))
}
