//! Finds the files that a command's paths name.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use tersely_pack::internal::printable;
use walkdir::{DirEntry, WalkDir};

use crate::cli::batch::Batch;
use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::read_input::{Input, open, read_bytes, unreadable};

/// The files that count within a folder.
pub(crate) struct Kind {
    what: &'static str,
    /// None for all files.
    extensions: &'static [&'static str],
}

pub(crate) const JSON: Kind =
    Kind { what: "JSON files", extensions: &["json", "jsonl", "ndjson", "geojson"] };
pub(crate) const MEASURED: Kind = Kind {
    what: "JSON files or texts",
    extensions: &["json", "jsonl", "ndjson", "geojson", "txt", "log", "csv", "tsv", "yaml", "yml"],
};
pub(crate) const MESSAGES: Kind =
    Kind { what: "messages", extensions: &["txt", "md", "a2al", "ail"] };
pub(crate) const PROGRAMS_AND_MESSAGES: Kind =
    Kind { what: "messages", extensions: &["txt", "md", "a2al", "ail", "acl"] };
pub(crate) const SAMPLES: Kind =
    Kind { what: "samples", extensions: &["json", "jsonl", "ndjson", "ail"] };
pub(crate) const ANY: Kind = Kind { what: "files", extensions: &[] };
pub(crate) const YAML: Kind = Kind { what: "vocabulary files", extensions: &["yaml", "yml"] };

/// The one hidden folder that A2AL keeps notes in.
const NOTES_FOLDER: &str = ".a2a";

/// A file, or a place that could not be searched.
pub(crate) struct Found {
    pub(crate) path: PathBuf,
    failure: Option<Failure>,
}

impl Found {
    pub(crate) fn read(self) -> Result<Input> {
        self.failure.map_or_else(|| Input::read(Some(&self.path)), Err)
    }

    /// Its name, and its bytes as they are.
    pub(crate) fn bytes(self) -> Result<(String, Vec<u8>)> {
        let (name, source) = self.open()?;
        read_bytes(&name, source, 0).map(|bytes| (name, bytes))
    }

    pub(crate) fn open(self) -> Result<(String, Box<dyn Read>)> {
        self.failure.map_or_else(|| open(Some(&self.path)), Err)
    }
}

impl Kind {
    /// Each path itself or, of a folder, the files of this kind below it, by name. No path is stdin.
    pub(crate) fn find(&self, paths: &[PathBuf]) -> Vec<Found> {
        let paths =
            paths.iter().map(PathBuf::as_path).chain(paths.is_empty().then_some(Path::new("-")));
        paths
            .flat_map(|path| {
                if path.is_dir() {
                    self.below(path)
                } else {
                    vec![Found { path: path.into(), failure: None }]
                }
            })
            .collect()
    }

    /// Reads what `find` finds. A file that can't be read is reported and passed over, unless it is the only one.
    pub(crate) fn read_readable(&self, paths: &[PathBuf]) -> Result<Vec<Input>> {
        let files = self.find(paths);
        Batch::new("file", files.len() > 1).read(files)
    }

    fn below(&self, dir: &Path) -> Vec<Found> {
        let is_visible = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry.file_name());
        let walk = WalkDir::new(dir).sort_by_file_name().into_iter().filter_entry(is_visible);
        let mut found: Vec<_> = walk
            .filter_map(|entry| match entry {
                Ok(entry) if leads_astray(&entry, dir) => {
                    if entry.path().is_dir() || self.has(entry.path()) {
                        output::note(&printable(&format!(
                            "Left out: {} is a link that leads out of {}, or to a hidden file.",
                            entry.path().display(),
                            dir.display()
                        )));
                    }
                    None
                }
                Ok(entry) => {
                    self.has(entry.path()).then(|| Found { path: entry.into_path(), failure: None })
                }
                Err(error) => {
                    let path = error.path().unwrap_or(dir).to_owned();
                    Some(Found {
                        failure: Some(unreadable(&path.display().to_string(), &error.into())),
                        path,
                    })
                }
            })
            .collect();
        if found.is_empty() {
            let endings = match self.extensions {
                [] => String::new(),
                known => format!(" ending in .{}", known.join(", .")),
            };
            let failure = Failure::new(format!("{} holds no {}", dir.display(), self.what))
                .with_hint(format!(
                    "within a folder, files{endings} are read unless they are hidden"
                ));
            found.push(Found { path: dir.into(), failure: Some(failure) });
        }
        found
    }

    /// A pipe would wait for ever, so it doesn't count. A dead link does, to be reported.
    pub(crate) fn has(&self, path: &Path) -> bool {
        let is_named = path
            .extension()
            .is_some_and(|own| self.extensions.iter().any(|known| own.eq_ignore_ascii_case(known)));
        (is_named || self.extensions.is_empty()) && (path.is_file() || !path.exists())
    }
}

fn is_hidden(name: &OsStr) -> bool {
    name != NOTES_FOLDER && name.as_encoded_bytes().starts_with(b".")
}

/// Whether an entry is a link to something that reading `dir` would not give, such as `~/.ssh/id_rsa` or `.env`.
fn leads_astray(entry: &DirEntry, dir: &Path) -> bool {
    if entry.depth() == 0 || !entry.path_is_symlink() {
        return false;
    }
    // A dead link is reported when it is read.
    let (Ok(target), Ok(dir)) = (entry.path().canonicalize(), dir.canonicalize()) else {
        return false;
    };
    match target.strip_prefix(dir) {
        Ok(within) => within.iter().any(is_hidden),
        Err(_) => true,
    }
}
