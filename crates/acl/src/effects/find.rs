//! Finds files in the work tree.

use std::path::Path;

use ignore::overrides::OverrideBuilder;
use ignore::{DirEntry, WalkBuilder};

use super::Snapshot;
use super::snapshot::stamp_of;

const MAX_ENTRIES: usize = 500_000;

/// Folders of packages and of a compiler's work. They are large, and hold nothing of the project's own.
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "site-packages", "deps", "incremental"];

fn files(mut walk: WalkBuilder) -> impl Iterator<Item = DirEntry> {
    walk.require_git(false);
    walk.filter_entry(|entry| !SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name));
    let entries = walk.build().take(MAX_ENTRIES).flatten();
    entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
}

fn relative(root: &Path, entry: &DirEntry) -> Option<String> {
    Some(entry.path().strip_prefix(root).ok()?.to_str()?.replace('\\', "/"))
}

/// A glob that doesn't parse matches nothing.
pub(super) fn matching(root: &Path, glob: &str) -> Vec<String> {
    let Ok(matcher) = OverrideBuilder::new(root).add(glob).and_then(|builder| builder.build())
    else {
        return Vec::new();
    };

    let mut found = Vec::new();
    for entry in files(WalkBuilder::new(root)) {
        if matcher.matched(entry.path(), false).is_whitelist() {
            found.extend(relative(root, &entry));
        }
    }
    found.sort();
    found
}

pub(super) fn xml_files(root: &Path) -> Snapshot {
    // Reports are written to folders that git ignores.
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).hidden(true);

    let mut found = Snapshot::new();
    for entry in files(walk) {
        if entry.path().extension().is_some_and(|extension| extension == "xml")
            && let Some(path) = relative(root, &entry)
            && let Some(stamp) = stamp_of(&entry, &[])
        {
            found.insert(path, stamp);
        }
    }
    found
}
