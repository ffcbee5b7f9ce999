//! Opens the file, and makes its tables.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::error::{Error, ErrorKind, Result};
use crate::id::Tag;
use crate::store::check_format;

/// The version of the tables.
const FORMAT: u32 = 2;

/// `TRSL`, which tells our files from other databases.
const APPLICATION_ID: u32 = 0x5452_534c;

/// A send changes three pages and syncs each whole, so they are small.
pub(super) const PAGE_SIZE: u64 = 1024;

/// How long another process may keep the file locked.
const PATIENCE: Duration = Duration::from_secs(30);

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

pub(super) fn open(path: &Path) -> Result<(Connection, Tag)> {
    let fail = |error| failure(path, &error);
    let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI);
    // Made absolute, no path has a meaning of its own, as `:memory:` does.
    let absolute = std::path::absolute(path)
        .map_err(|error| Error::io(format_args!("open {}", path.display()), &error))?;
    let mut db = Connection::open_with_flags(absolute, flags).map_err(fail)?;
    db.busy_handler(Some(wait_for_lock())).map_err(fail)?;
    db.set_prepared_statement_cache_capacity(32);
    db.pragma_update(None, "synchronous", "full").map_err(fail)?;
    let (application, format, tables) = identify(&db).map_err(fail)?;
    match application {
        APPLICATION_ID => {
            check_format(format, FORMAT, &path.display().to_string())?;
            if format < FORMAT {
                migrate(&mut db).map_err(fail)?;
            }
        }
        _ if tables > 0 => return Err(foreign(path)),
        _ => create(&mut db).map_err(fail)?,
    }
    let tag: String = db
        .query_row("SELECT text FROM documents WHERE key = 'tag'", [], |row| row.get(0))
        .map_err(fail)?;
    Ok((db, Tag::read(&tag).ok_or_else(|| foreign(path))?))
}

/// SQLite's own handler sleeps up to 100 ms at a time, which would starve a process among busy ones.
fn wait_for_lock() -> impl FnMut(i32) -> bool {
    let mut since = Instant::now();
    move |tries| {
        if tries == 0 {
            since = Instant::now();
        }
        std::thread::sleep(Duration::from_micros(fastrand::u64(200..2000)));
        since.elapsed() < PATIENCE
    }
}

fn identify(db: &Connection) -> rusqlite::Result<(u32, u32, u32)> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    db.query_row(query, [], |row| {
        Ok((row.get::<_, i32>(0)? as u32, row.get::<_, i32>(1)? as u32, row.get(2)?))
    })
}

fn create(db: &mut Connection) -> rusqlite::Result<()> {
    db.pragma_update(None, "page_size", PAGE_SIZE)?;
    // Changing the journal doesn't ask the busy handler, and several processes may start at once.
    let (mut waits, mut tries) = (wait_for_lock(), 0..);
    while let Err(error) = db.pragma_update(None, "journal_mode", "wal") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
            || !tries.next().is_some_and(&mut waits)
        {
            return Err(error);
        }
    }
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if identify(&transaction)?.0 != APPLICATION_ID {
        transaction.execute_batch(TABLES)?;
        transaction
            .execute("INSERT INTO documents VALUES ('tag', 1, ?)", [Tag::random().to_string()])?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    transaction.commit()
}

fn migrate(db: &mut Connection) -> rusqlite::Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Another process may have been quicker.
    if identify(&transaction)?.1 < 2 {
        transaction.execute_batch("ALTER TABLE messages ADD COLUMN answers INTEGER")?;
        transaction.pragma_update(None, "user_version", 2)?;
    }
    transaction.commit()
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
            PATIENCE.as_secs()
        ))
        .with_hint("a lock ends with its process; look for one that is suspended"),
        _ => Error::store(format!("can't use {name}: {error}")),
    }
}
