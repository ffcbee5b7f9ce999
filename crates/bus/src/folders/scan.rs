//! Compares one inbox folder with what is known of it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::files::{self, Stamp, failed};
use super::record::Known;
use super::writers::Writers;
use crate::error::{Error, Result};
use crate::util::digest;

/// A file that is new, or says something new.
pub(super) struct Found {
    pub(super) name: String,
    pub(super) path: PathBuf,
    pub(super) stamp: Stamp,
    pub(super) text: String,
    pub(super) digest: String,
}

impl Found {
    pub(super) fn known_as(&self, seq: u64) -> Known {
        Known { seq, digest: self.digest.clone(), stamp: self.stamp }
    }
}

#[derive(Default)]
pub(super) struct Scan {
    /// The files that still say what is known, by their present names.
    pub(super) same: BTreeMap<String, Known>,
    pub(super) found: Vec<Found>,
    pub(super) unreadable: Vec<(PathBuf, Error)>,
    /// The files that may still be being written.
    pub(super) unfinished: Vec<PathBuf>,
}

/// The same for a text however it was saved.
pub(super) fn digest_of(text: &str) -> String {
    digest(text.trim().split(['\n', '\r']).filter(|line| !line.is_empty()))
}

pub(super) fn scan(
    folder: &Path,
    known: &BTreeMap<String, Known>,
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
        let mut now = known.get(&name).cloned();
        match look(name.clone(), &path, now.as_ref(), writers) {
            Ok(Look::Read(found)) => {
                let touched = now.as_ref().filter(|earlier| earlier.digest == found.digest);
                let renamed = || gone.get_mut(&(found.digest.clone(), found.stamp))?.pop();
                match touched.map(|earlier| earlier.seq).or_else(renamed) {
                    Some(seq) => now = Some(found.known_as(seq)),
                    None => scan.found.push(found),
                }
            }
            Ok(Look::Unsettled) => scan.unfinished.push(path),
            Ok(Look::Nothing) => {}
            Err(_) if !path.exists() => {}
            Err(error) => scan.unreadable.push((path, error)),
        }
        scan.same.extend(now.map(|known| (name, known)));
    }
    Ok(scan)
}

enum Look {
    /// It is as it was, or has nothing in it yet.
    Nothing,
    Unsettled,
    Read(Found),
}

fn look(name: String, path: &Path, known: Option<&Known>, writers: &Writers) -> Result<Look> {
    let stamp = Stamp::of(path).map_err(failed("read", path))?;
    if stamp.is_empty() || known.is_some_and(|known| known.stamp == stamp) {
        return Ok(Look::Nothing);
    }
    if stamp.is_fresh() || writers.have_open(path) {
        return Ok(Look::Unsettled);
    }
    let text = files::read(path)?;
    if Stamp::of(path).ok() != Some(stamp) {
        return Ok(Look::Unsettled);
    }
    Ok(Look::Read(Found { name, path: path.into(), stamp, digest: digest_of(&text), text }))
}
