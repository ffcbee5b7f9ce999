//! Compares one inbox folder with what is known of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use tersely_system::hash::digest;

use super::files;
use super::files::{Stamp, io_error};
use super::record::TrackedFile;
use super::writers::Writers;
use crate::types::error::{Error, Result};

/// A file that is new, or says something new.
pub(super) struct ScannedFile {
    pub(super) name: String,
    pub(super) path: PathBuf,
    pub(super) stamp: Stamp,
    pub(super) text: String,
    pub(super) digest: String,
}

impl ScannedFile {
    pub(super) fn tracked_as(&self, seq: u64) -> TrackedFile {
        TrackedFile { seq, digest: self.digest.clone(), stamp: self.stamp }
    }
}

#[derive(Default)]
pub(super) struct Scan {
    /// The files that still say what is known, by their present names.
    pub(super) same: BTreeMap<String, TrackedFile>,
    pub(super) found: Vec<ScannedFile>,
    pub(super) unreadable: Vec<(PathBuf, Error)>,
    /// The files that may still be being written.
    pub(super) unfinished: Vec<PathBuf>,
}

/// A digest that ignores the kind of line breaks, and empty lines.
pub(super) fn digest_of(text: &str) -> String {
    digest(text.trim().split(['\n', '\r']).filter(|line| !line.is_empty()))
}

pub(super) fn scan(
    folder: &Path,
    known: &BTreeMap<String, TrackedFile>,
    writers: &Writers,
) -> Result<Scan> {
    let mut present: BTreeMap<_, _> = files::visible(folder)?.into_iter().collect();
    present.retain(|_, path| files::is_message_file(path));

    // A rename keeps a file's time. With another time, the same text under a new name is new mail.
    let mut gone = HashMap::<_, Vec<u64>>::default();
    for (_, file) in known.iter().filter(|(name, _)| !present.contains_key(*name)) {
        gone.entry((file.digest.clone(), file.stamp)).or_default().push(file.seq);
    }

    let mut scan = Scan::default();
    for (name, path) in present {
        let mut tracked = known.get(&name).cloned();
        match inspect(name.clone(), &path, tracked.as_ref(), writers) {
            Ok(FileState::Read(found)) => {
                // The file is an earlier message if it was only touched, or only renamed.
                let seq = match &tracked {
                    Some(earlier) if earlier.digest == found.digest => Some(earlier.seq),
                    _ => gone.get_mut(&(found.digest.clone(), found.stamp)).and_then(Vec::pop),
                };
                match seq {
                    Some(seq) => tracked = Some(found.tracked_as(seq)),
                    None => scan.found.push(found),
                }
            }
            Ok(FileState::Unfinished) => scan.unfinished.push(path),
            Ok(FileState::Nothing) => {}
            // The file was removed after the folder was listed.
            Err(_) if !path.exists() => {}
            Err(error) => scan.unreadable.push((path, error)),
        }

        if let Some(tracked) = tracked {
            scan.same.insert(name, tracked);
        }
    }
    Ok(scan)
}

enum FileState {
    /// It is as it was, or has nothing in it yet.
    Nothing,
    Unfinished,
    Read(ScannedFile),
}

fn inspect(
    name: String,
    path: &Path,
    known: Option<&TrackedFile>,
    writers: &Writers,
) -> Result<FileState> {
    let stamp = Stamp::of(path).map_err(io_error("read", path))?;
    if stamp.is_empty() || known.is_some_and(|known| known.stamp == stamp) {
        return Ok(FileState::Nothing);
    }
    if stamp.is_fresh() || writers.have_open(path) {
        return Ok(FileState::Unfinished);
    }

    let text = files::read(path)?;
    // A file that changed or vanished during the read is left for a later pass.
    if Stamp::of(path).ok() != Some(stamp) {
        return Ok(FileState::Unfinished);
    }
    Ok(FileState::Read(ScannedFile {
        name,
        path: path.into(),
        stamp,
        digest: digest_of(&text),
        text,
    }))
}
