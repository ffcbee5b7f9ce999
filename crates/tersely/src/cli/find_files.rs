//! Finds the files that a command's paths name.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use tersely_pack::internal::printable;
use tracing::warn;
use walkdir::{DirEntry, WalkDir};

use crate::cli::batch::Batch;
use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::read_input::{Input, open, read_bytes};

/// Which of a folder's files a command reads.
pub(crate) struct FileKind {
    plural: &'static str,
    /// Empty for all files.
    extensions: &'static [&'static str],
}

pub(crate) const JSON: FileKind =
    FileKind { plural: "JSON files", extensions: &["json", "jsonl", "ndjson", "geojson"] };
pub(crate) const MEASURED: FileKind = FileKind {
    plural: "JSON files or texts",
    extensions: &["json", "jsonl", "ndjson", "geojson", "txt", "log", "csv", "tsv", "yaml", "yml"],
};
pub(crate) const MESSAGES: FileKind =
    FileKind { plural: "messages", extensions: &["txt", "md", "a2al", "ail"] };
pub(crate) const PROGRAMS_AND_MESSAGES: FileKind =
    FileKind { plural: "messages", extensions: &["txt", "md", "a2al", "ail", "acl"] };
pub(crate) const SAMPLES: FileKind =
    FileKind { plural: "samples", extensions: &["json", "jsonl", "ndjson", "ail"] };
pub(crate) const ANY: FileKind = FileKind { plural: "files", extensions: &[] };
pub(crate) const YAML: FileKind =
    FileKind { plural: "vocabulary files", extensions: &["yaml", "yml"] };

/// The one hidden folder that A2AL keeps notes in.
const NOTES_FOLDER: &str = ".a2a";

/// A file, or a place that could not be searched.
pub(crate) struct FoundFile {
    pub(crate) path: PathBuf,
    /// Why the search failed here. It is given when the file is read, so that failures come in order.
    failure: Option<Failure>,
}

impl FoundFile {
    fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), failure: None }
    }

    fn failed(path: &Path, failure: Failure) -> Self {
        Self { path: path.into(), failure: Some(failure) }
    }

    pub(crate) fn read(self) -> Result<Input> {
        match self.failure {
            Some(failure) => Err(failure),
            None => Input::read(Some(&self.path)),
        }
    }

    /// Its name, and its bytes as they are.
    pub(crate) fn bytes(self) -> Result<(String, Vec<u8>)> {
        let (name, source) = self.open()?;
        let bytes = read_bytes(&name, source, 0)?;
        Ok((name, bytes))
    }

    /// Its name, and a reader.
    pub(crate) fn open(self) -> Result<(String, Box<dyn Read>)> {
        match self.failure {
            Some(failure) => Err(failure),
            None => open(Some(&self.path)),
        }
    }
}

impl FileKind {
    /// The files of all `paths`, as `find_at` gives them. With no paths, it gives stdin.
    pub(crate) fn find(&self, paths: &[PathBuf]) -> Vec<FoundFile> {
        if paths.is_empty() {
            return self.find_at(Path::new("-"));
        }
        paths.iter().flat_map(|path| self.find_at(path)).collect()
    }

    /// The file at `path`. For a folder, the files of this kind below it, sorted by name.
    pub(crate) fn find_at(&self, path: &Path) -> Vec<FoundFile> {
        if !path.is_dir() {
            return vec![FoundFile::new(path)];
        }

        let files = self.walk(path);
        if files.is_empty() {
            return vec![FoundFile::failed(path, self.none_found(path))];
        }
        files
    }

    /// Reads what `find` finds. A file that can't be read is reported and skipped, unless it is the only one.
    pub(crate) fn read_readable(&self, paths: &[PathBuf]) -> Result<Vec<Input>> {
        let files = self.find(paths);
        Batch::new("file", files.len() > 1).read(files)
    }

    /// Whether `path` is a file of this kind.
    pub(crate) fn matches(&self, path: &Path) -> bool {
        // Reading a named pipe would wait for ever. A dead link is kept, so that reading reports it.
        self.matches_extension(path) && (path.is_file() || !path.exists())
    }

    fn matches_extension(&self, path: &Path) -> bool {
        if self.extensions.is_empty() {
            return true;
        }
        let Some(extension) = path.extension() else { return false };
        self.extensions.iter().any(|known| extension.eq_ignore_ascii_case(known))
    }

    /// The files of this kind below a folder, which may be none.
    pub(crate) fn walk(&self, dir: &Path) -> Vec<FoundFile> {
        let mut files = Vec::new();
        for entry in WalkDir::new(dir).sort_by_file_name().into_iter().filter_entry(is_visible) {
            match entry {
                Ok(entry) if is_escaping_link(&entry, dir) => {
                    self.note_skipped_link(entry.path(), dir);
                }
                Ok(entry) if self.matches(entry.path()) => {
                    files.push(FoundFile::new(entry.into_path()));
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(dir).to_owned();
                    let failure = Failure::unreadable(path.display(), &error.into());
                    files.push(FoundFile::failed(&path, failure));
                }
            }
        }
        files
    }

    fn note_skipped_link(&self, link: &Path, dir: &Path) {
        // A file of another kind would have been skipped anyway.
        if link.is_dir() || self.matches(link) {
            output::note(&printable(&format!(
                "Left out: {} is a link that leads out of {}, or to a hidden file.",
                link.display(),
                dir.display()
            )));
        }
    }

    fn none_found(&self, dir: &Path) -> Failure {
        let endings = match self.extensions {
            [] => String::new(),
            known => format!(" ending in .{}", known.join(", .")),
        };
        Failure::new(format!("{} holds no {}", dir.display(), self.plural))
            .with_hint(format!("within a folder, files{endings} are read unless they are hidden"))
    }
}

/// The folder that the user named is searched even if it is hidden.
fn is_visible(entry: &DirEntry) -> bool {
    entry.depth() == 0 || !is_hidden(entry.file_name())
}

fn is_hidden(name: &OsStr) -> bool {
    name != NOTES_FOLDER && name.as_encoded_bytes().starts_with(b".")
}

/// Whether an entry is a link to something that reading `dir` would not give, such as `~/.ssh/id_rsa` or `.env`.
fn is_escaping_link(entry: &DirEntry, dir: &Path) -> bool {
    if entry.depth() == 0 || !entry.path_is_symlink() {
        return false;
    }

    // A dead link is reported when it is read.
    let Ok(target) = entry.path().canonicalize() else { return false };
    let Ok(dir) = dir.canonicalize() else { return false };

    match target.strip_prefix(dir) {
        Ok(within) => within.iter().any(is_hidden),
        Err(_) => true,
    }
}

/// The current folder. If that is gone it gives the empty path, as absolute paths and stdin still work.
pub(crate) fn current_dir() -> PathBuf {
    std::env::current_dir().unwrap_or_else(|error| {
        warn!(%error, "can't find the current folder");
        PathBuf::new()
    })
}
