//! Which folder of a project has the methods. In a monorepo, a package may have its own.

use std::path::{Path, PathBuf};

use tersely_system::project::Project;

use super::{INSTRUCTION_FILES, MANIFESTS, has_definitions};

/// The folder whose methods a program has when it starts in `start`, and in which its commands run.
pub(crate) fn method_folder(start: &Path) -> PathBuf {
    let start = std::path::absolute(start).unwrap_or_else(|_| start.into());
    let project = Project::around(&start);

    // The home folder's instruction files are the user's own, and no project's.
    let home = std::env::home_dir();
    let below_home =
        start.ancestors().take_while(|dir| *dir == start || Some(*dir) != home.as_deref());
    let mut above: Vec<_> = below_home.collect();

    let found = if project.is_in_git && above.contains(&project.root.as_path()) {
        above.retain(|dir| dir.starts_with(&project.root));
        within_repository(&above)
    } else {
        outside_git(&above)
    };
    found.unwrap_or(&start).into()
}

/// The nearest folder that defines methods, or else the outermost with a build file. `above` has the nearest first.
fn within_repository<'p>(above: &[&'p Path]) -> Option<&'p Path> {
    let nearest = above.iter().find(|dir| {
        has_any(dir, &INSTRUCTION_FILES) && (has_any(dir, &MANIFESTS) || has_definitions(dir))
    });
    nearest
        .or_else(|| above.iter().rfind(|dir| has_any(dir, &MANIFESTS)))
        .or_else(|| above.iter().rfind(|dir| has_any(dir, &INSTRUCTION_FILES)))
        .or(above.last())
        .copied()
}

/// With no repository, an outer folder may be another project, so the nearest counts.
fn outside_git<'p>(above: &[&'p Path]) -> Option<&'p Path> {
    let nearest = above.iter().find(|dir| has_any(dir, &MANIFESTS) || has_definitions(dir));
    nearest.or_else(|| above.iter().find(|dir| has_any(dir, &INSTRUCTION_FILES))).copied()
}

fn has_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).exists())
}
