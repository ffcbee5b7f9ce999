//! The files of an inbox folder: finding those that are whole, and writing new ones atomically.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tersely_message::MAX_MESSAGE_BYTES;

use crate::time::timestamp;
use crate::types::error::{Error, Result};
use crate::types::fields::field_text;
use crate::types::letter::Letter;

pub(super) const INBOX: &str = "inbox";

/// A file that was changed more recently may be half written.
pub(super) const QUIET_PERIOD: Duration = Duration::from_millis(750);

/// A file's size and time, which show that it is unchanged without reading it.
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

    /// Whether it changed within the quiet period. A time far ahead comes from another machine's
    /// clock, and doesn't count.
    pub(super) fn is_fresh(&self) -> bool {
        let distance = self.modified.elapsed().unwrap_or_else(|ahead| ahead.duration());
        distance < QUIET_PERIOD
    }
}

pub(super) fn io_error(action: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    let action = format!("{action} {}", path.display());
    move |error| Error::io(&action, &error)
}

/// The names in a folder, in order, but for hidden ones and editors' own.
pub(super) fn visible(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let entries = fs::read_dir(folder)
        .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        .map_err(io_error("read", folder))?;

    let mut visible = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with(['.', '~', '#']) {
            visible.push((name, entry.path()));
        }
    }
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
    // UTF-16 takes twice the bytes. Reading a little more lets the parser refuse a larger file.
    let max = 2 * MAX_MESSAGE_BYTES as u64 + 4;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max).read_to_end(&mut bytes))
        .map_err(io_error("read", path))?;
    Ok(tersely_pack::text_from_bytes(bytes).map_err(tersely_message::Problem::from)?)
}

/// What a write does if there is a file at its path.
#[derive(Clone, Copy)]
pub(super) enum IfExists {
    Fail,
    Replace,
}

/// Writes a file so that no reader sees it half written.
pub(super) fn write(path: &Path, text: &str, if_exists: IfExists) -> Result<()> {
    write_and_rename(path, text, if_exists).map_err(io_error("write", path))
}

fn write_and_rename(path: &Path, text: &str, if_exists: IfExists) -> io::Result<()> {
    let mut file = tersely_system::files::draft_in(path.parent().unwrap_or(path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;

    match if_exists {
        IfExists::Fail => file.persist_noclobber(path)?,
        IfExists::Replace => file.persist(path)?,
    };
    Ok(())
}

/// `2026-05-13-from-builder-login-fix-kfx42.md`, as teams name their own.
pub(super) fn name_for(letter: &Letter) -> String {
    let day = timestamp(letter.envelope().at).strftime("%Y-%m-%d");
    let subject = field_text(letter.message(), "topic").unwrap_or(letter.message().command());
    let extension = if letter.note().is_some() { "md" } else { "txt" };
    format!("{day}-from-{}-{}-{}.{extension}", slug(letter.sender()), slug(subject), letter.id())
}

fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.take(8).collect::<Vec<_>>().join("-").to_lowercase();
    slug[..slug.floor_char_boundary(60)].to_owned()
}
