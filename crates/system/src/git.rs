//! What Tersely needs to know of git: where a work tree is, and what a clone has brought.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The work tree that an absolute path is in.
pub fn work_tree(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// The work tree that a linked one was added to. A bare repository is its own.
pub fn main_work_tree(linked: &Path) -> Option<PathBuf> {
    let git_dir = linked_git_dir(linked)?;

    // A submodule has such a file too, but no `commondir`.
    let common_pointer = fs::read_to_string(git_dir.join("commondir")).ok()?;
    let common = git_dir.join(common_pointer.trim()).canonicalize().ok()?;

    if common.ends_with(".git") { common.parent().map(Path::to_owned) } else { Some(common) }
}

/// In a linked work tree, `.git` is a file that leads to the repository.
fn linked_git_dir(work_tree: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(work_tree.join(".git")).ok()?;
    Some(work_tree.join(pointer.strip_prefix("gitdir:")?.trim()))
}

/// The branch that a work tree has checked out.
pub fn branch(work_tree: &Path) -> Option<String> {
    let git_dir = linked_git_dir(work_tree).unwrap_or_else(|| work_tree.join(".git"));
    let head = fs::read_to_string(git_dir.join("HEAD")).ok()?;
    Some(head.strip_prefix("ref: refs/heads/")?.trim().into())
}

/// The paths that the next commit would change, from the root. A rename gives both of its paths.
pub fn staged_paths() -> std::io::Result<Vec<String>> {
    // The environment stays, as it names the index of the commit that a hook runs for.
    let arguments = ["diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z"];
    let output = Command::new("git").args(arguments).stdin(Stdio::null()).output()?;
    if !output.status.success() {
        return Err(std::io::Error::other(format!("git diff ended with {}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(String::from).collect())
}

/// The first file that git tracks at or below a path of a work tree, by its path in that tree.
///
/// Where git isn't installed or can't read the repository, nothing counts as tracked.
pub fn first_tracked(work_tree: &Path, path: &Path) -> Option<String> {
    // Some file systems ignore case, so `.Tersely` would be our folder too.
    let mut pattern = OsString::from(":(top,literal,icase)");
    pattern.push(path.strip_prefix(work_tree).ok()?);

    let mut git = Command::new("git");
    // Within a hook of git, these name another index or repository.
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"GIT_") {
            git.env_remove(name);
        }
    }
    // Reading the index must start no monitor and fetch nothing.
    git.env("GIT_NO_LAZY_FETCH", "1").args(["-c", "core.fsmonitor="]);
    git.args(["--git-dir=.git", "--work-tree=.", "ls-files", "-z", "--"]).arg(pattern);
    let output = match git.current_dir(work_tree).stdin(Stdio::null()).output() {
        Ok(output) => output,
        Err(error) => {
            tracing::debug!(%error, "can't run git, so nothing counts as tracked");
            return None;
        }
    };
    if !output.status.success() {
        tracing::warn!(status = %output.status, "git can't list the files that it tracks");
    }

    let first = output.stdout.split(|&byte| byte == 0).next().filter(|name| !name.is_empty())?;
    Some(String::from_utf8_lossy(first).into_owned())
}
