//! Which folder of a project has the methods. In a monorepo, a package may have its own.

use std::path::{Path, PathBuf};

use tersely_system::project::Project;

use super::build_tools::MANIFESTS;
use super::instructions::{INSTRUCTION_FILES, has_definitions};

/// The folder whose methods a program has when it starts in `start`, and in which its commands run.
pub(crate) fn method_folder(start: &Path) -> PathBuf {
    // This fails only for an empty path or with no working folder, and then the path is all there is.
    let start = std::path::absolute(start).unwrap_or_else(|_| start.into());
    let project = Project::around(&start);

    // The home folder's instruction files are the user's own, and no project's.
    let home = std::env::home_dir();
    let below_home =
        start.ancestors().take_while(|folder| *folder == start || Some(*folder) != home.as_deref());
    let mut ancestors: Vec<_> = below_home.collect();

    let found = if project.is_in_git && ancestors.contains(&project.root.as_path()) {
        ancestors.retain(|folder| folder.starts_with(&project.root));
        within_repository(&ancestors)
    } else {
        outside_git(&ancestors)
    };
    found.unwrap_or(&start).into()
}

/// The nearest folder that defines methods, or else the outermost with a build file. `ancestors` has the nearest first.
fn within_repository<'p>(ancestors: &[&'p Path]) -> Option<&'p Path> {
    let nearest = ancestors.iter().find(|folder| {
        has_any(folder, &INSTRUCTION_FILES)
            && (has_any(folder, &MANIFESTS) || has_definitions(folder))
    });
    // Without a build file, the outermost instruction file counts, and then the repository's root.
    nearest
        .or_else(|| ancestors.iter().rfind(|folder| has_any(folder, &MANIFESTS)))
        .or_else(|| ancestors.iter().rfind(|folder| has_any(folder, &INSTRUCTION_FILES)))
        .or(ancestors.last())
        .copied()
}

/// With no repository, an outer folder may be another project, so the nearest counts.
fn outside_git<'p>(ancestors: &[&'p Path]) -> Option<&'p Path> {
    let nearest =
        ancestors.iter().find(|folder| has_any(folder, &MANIFESTS) || has_definitions(folder));
    nearest.or_else(|| ancestors.iter().find(|folder| has_any(folder, &INSTRUCTION_FILES))).copied()
}

fn has_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).exists())
}
