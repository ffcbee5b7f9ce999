//! Where a project keeps its bus.

use std::path::{Path, PathBuf};

use tersely_system::project::Project;
use tersely_system::state::BUS_FILE;

/// The file of the bus of the project that a folder is in: `.tersely/bus.db` at its root.
///
/// The root is that of the git repository, and all its worktrees share it. Outside git, it is the
/// nearest folder that has this file or `tersely.toml`, or else this one.
pub fn project_bus(folder: &Path) -> PathBuf {
    Project::around(folder).shared_file(BUS_FILE)
}
