//! The files of an inbox folder: finding those that are whole, and writing new ones at a stroke.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tersely_message::MAX_MESSAGE_BYTES;

use crate::error::{Error, Result};
use crate::letter::{Letter, word};
use crate::util::timestamp;

pub(super) const INBOX: &str = "inbox";

/// A file that was changed more recently may be half written.
pub(super) const SETTLING: Duration = Duration::from_millis(750);

/// What tells that a file is as it was, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp {
    size: u64,
    pub(super) modified: SystemTime,
}

impl Stamp {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let metadata = path.metadata()?;
        let modified = metadata.modified()?.max(SystemTime::UNIX_EPOCH);
        Ok(Self { size: metadata.len(), modified })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.size == 0
    }

    /// A time well ahead is another machine's clock, not a write.
    pub(super) fn is_fresh(&self) -> bool {
        self.modified.elapsed().unwrap_or_else(|ahead| ahead.duration()) < SETTLING
    }
}

pub(super) fn failed(action: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    let action = format!("{action} {}", path.display());
    move |error| Error::io(&action, &error)
}

/// The names in a folder, in order, but for hidden ones and editors' own.
pub(super) fn visible(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries = fs::read_dir(folder)
        .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        .map_err(failed("read", folder))?;
    let named = entries
        .iter()
        .map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
    let mut visible: Vec<_> =
        named.filter(|(name, _)| !name.starts_with(['.', '~', '#'])).collect();
    visible.sort();
    Ok(visible)
}

pub(super) fn is_message_file(path: &Path) -> bool {
    let is_named = path
        .extension()
        .is_some_and(|own| ["txt", "md"].iter().any(|known| own.eq_ignore_ascii_case(known)));
    is_named && path.is_file()
}

pub(super) fn read(path: &Path) -> Result<String> {
    // UTF-16 takes twice the bytes, and one more is enough to be refused.
    let (mut bytes, most) = (Vec::new(), 2 * MAX_MESSAGE_BYTES as u64 + 4);
    File::open(path)
        .and_then(|file| file.take(most).read_to_end(&mut bytes))
        .map_err(failed("read", path))?;
    Ok(tersely_pack::text_from_bytes(bytes).map_err(tersely_message::Problem::from)?)
}

/// No reader sees it half written. Only with `replaces` does it take the place of another file.
pub(super) fn write(path: &Path, text: &str, replaces: bool) -> Result<()> {
    let written =
        tersely_system::files::draft_in(path.parent().unwrap_or(path)).and_then(|mut file| {
            file.write_all(text.as_bytes())?;
            file.as_file().sync_all()?;
            if replaces { file.persist(path) } else { file.persist_noclobber(path) }
                .map_err(|failure| failure.error)
        });
    written.map(drop).map_err(failed("write", path))
}

/// `2026-05-13-from-builder-login-fix-kfx42.md`, as teams name their own.
pub(super) fn name_for(letter: &Letter) -> String {
    let slug = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let slug = words.take(8).collect::<Vec<_>>().join("-").to_lowercase();
        slug[..slug.floor_char_boundary(60)].to_owned()
    };
    let about = word(letter.message(), "topic").unwrap_or(letter.message().command());
    let (day, ending) = (
        timestamp(letter.envelope().at).strftime("%Y-%m-%d"),
        if letter.note().is_some() { "md" } else { "txt" },
    );
    format!("{day}-from-{}-{}-{}.{ending}", slug(letter.sender()), slug(about), letter.id())
}
