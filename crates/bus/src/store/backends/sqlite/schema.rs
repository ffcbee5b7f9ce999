//! Opens the file, and makes its tables.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};
use tersely_system::sqlite::{OpenError, Schema};

use crate::store::later_format;
use crate::types::error::{Error, ErrorKind, Result};
use crate::types::id::Tag;

/// `TRSL`, which tells our files from other databases.
const APPLICATION_ID: i32 = 0x5452_534c;

/// A send changes three pages and syncs each whole, so they are small.
pub(super) const PAGE_SIZE: u64 = 1024;

/// How long another process may keep the file locked.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

const TABLES: &str = "
CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    sender TEXT NOT NULL,
    queues TEXT NOT NULL,
    priority INTEGER NOT NULL,
    expires INTEGER,
    form INTEGER NOT NULL,
    key TEXT,
    text TEXT NOT NULL,
    answers INTEGER
) STRICT;
CREATE UNIQUE INDEX keys ON messages (sender, key) WHERE key IS NOT NULL;
CREATE TABLE waiting (
    queue TEXT, priority INTEGER, seq INTEGER, PRIMARY KEY (queue, priority DESC, seq)
) STRICT, WITHOUT ROWID;
CREATE TABLE queues (
    name TEXT PRIMARY KEY, size INTEGER NOT NULL, rings INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE documents (key TEXT PRIMARY KEY, version INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
";

const MIGRATIONS: [&str; 1] = ["ALTER TABLE messages ADD COLUMN answers INTEGER"];

pub(super) fn open(path: &Path) -> Result<(Connection, Tag)> {
    let schema = Schema {
        application_id: APPLICATION_ID,
        tables: &format!("{TABLES} INSERT INTO documents VALUES ('tag', 1, '{}')", Tag::random()),
        migrations: &MIGRATIONS,
        page_size: PAGE_SIZE,
        patience: BUSY_TIMEOUT,
    };
    let db = schema.open(path).map_err(|error| match error {
        OpenError::System(error) => Error::store(error),
        OpenError::Sqlite(error) => failure(path, &error),
        OpenError::Foreign => foreign(path),
        OpenError::Later(found) => {
            later_format(found, schema.format(), &path.display().to_string())
        }
    })?;

    db.set_prepared_statement_cache_capacity(32);
    db.pragma_update(None, "synchronous", "full").map_err(|error| failure(path, &error))?;
    let tag: String = db
        .query_row("SELECT text FROM documents WHERE key = 'tag'", [], |row| row.get(0))
        .map_err(|error| failure(path, &error))?;
    Ok((db, Tag::read(&tag).ok_or_else(|| foreign(path))?))
}

fn foreign(path: &Path) -> Error {
    Error::invalid(
        format!("{} is not a bus", path.display()),
        "it is left as it is; name a bus's file, or a new one",
    )
}

pub(super) fn is_out_of_room(error: &rusqlite::Error) -> bool {
    error.sqlite_error().is_some_and(|error| {
        error.code == ErrorCode::DiskFull
            || error.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_SHMSIZE
    })
}

pub(super) fn disk_full(path: &Path) -> Error {
    let message = format!("the disk of {} is full, so nothing was stored", path.display());
    Error::new(ErrorKind::Full, message).with_hint(
        "free some space, or acknowledge mail and prune it; all that was accepted is kept",
    )
}

pub(super) fn failure(path: &Path, error: &rusqlite::Error) -> Error {
    let name = path.display();
    match error.sqlite_error_code() {
        _ if is_out_of_room(error) => disk_full(path),
        Some(ErrorCode::NotADatabase) => foreign(path),
        Some(ErrorCode::DatabaseBusy) => Error::store(format!(
            "another process has kept {name} locked for {} seconds",
            BUSY_TIMEOUT.as_secs()
        ))
        .with_hint("a lock ends with its process; look for one that is suspended"),
        _ => Error::store(format!("can't use {name}: {error}")),
    }
}
