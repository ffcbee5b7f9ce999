//! Opens a SQLite file of ours, which many processes use at once. It makes or migrates the tables.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

use crate::error::Error;
use crate::state::prepare_database;

/// One kind of file.
pub struct Schema<'s> {
    /// Tells this kind from other databases.
    pub application_id: i32,
    /// The SQL that makes a new file of the latest format.
    pub tables: &'s str,
    /// The SQL that takes a file from format 1 to 2, from 2 to 3, and so on.
    pub migrations: &'s [&'s str],
    /// The bytes of a page, for a new file.
    pub page_size: u64,
    /// How long another process may keep the file locked.
    pub patience: Duration,
}

/// Why a file was not opened. It is left as it is.
#[derive(Debug)]
pub enum OpenError {
    /// Its folder can't be used.
    System(Error),
    /// SQLite failed.
    Sqlite(rusqlite::Error),
    /// It is another program's file.
    Foreign,
    /// A later release wrote it, in this format.
    Later(u32),
}

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase) => Self::Foreign,
            _ => Self::Sqlite(error),
        }
    }
}

/// What a file's header says that it is.
struct Header {
    application_id: i32,
    format: u32,
    has_tables: bool,
}

impl Schema<'_> {
    /// The latest format.
    pub fn format(&self) -> u32 {
        self.migrations.len() as u32 + 1
    }

    /// Opens the file, and makes it if it is new.
    pub fn open(&self, path: &Path) -> Result<Connection, OpenError> {
        prepare_database(path).map_err(OpenError::System)?;

        // SQLite gives names like `:memory:` a special meaning, which no absolute path has.
        let absolute = std::path::absolute(path)
            .map_err(|error| OpenError::System(Error::io("open", path, &error)))?;
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_URI);
        let mut db = Connection::open_with_flags(absolute, flags)?;
        db.busy_handler(Some(wait_for_lock(self.patience)))?;

        let header = Header::of(&db)?;
        if header.application_id != self.application_id {
            if header.has_tables {
                return Err(OpenError::Foreign);
            }
            tracing::debug!(path = %path.display(), "making a database");
            self.create(&mut db)?;
        } else if header.format > self.format() {
            return Err(OpenError::Later(header.format));
        } else if header.format < self.format() {
            tracing::debug!(path = %path.display(), from = header.format, "migrating a database");
            self.migrate(&mut db)?;
        }
        Ok(db)
    }

    fn create(&self, db: &mut Connection) -> rusqlite::Result<()> {
        db.pragma_update(None, "page_size", self.page_size)?;

        // Changing the journal doesn't ask the busy handler, and several processes may start at once.
        let mut may_wait = wait_for_lock(self.patience);
        let mut tries = 0;
        while let Err(error) = db.pragma_update(None, "journal_mode", "wal") {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !may_wait(tries) {
                return Err(error);
            }
            tries += 1;
        }

        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another process may have been quicker.
        if Header::of(&transaction)?.application_id != self.application_id {
            transaction.execute_batch(self.tables)?;
            transaction.pragma_update(None, "application_id", self.application_id)?;
            transaction.pragma_update(None, "user_version", self.format())?;
        }
        transaction.commit()
    }

    fn migrate(&self, db: &mut Connection) -> rusqlite::Result<()> {
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // The format is read again under the lock, as another process may have been quicker.
        let found = Header::of(&transaction)?.format;
        for (from, migration) in (1..).zip(self.migrations) {
            if from >= found {
                transaction.execute_batch(migration)?;
                transaction.pragma_update(None, "user_version", from + 1)?;
            }
        }
        transaction.commit()
    }
}

impl Header {
    fn of(db: &Connection) -> rusqlite::Result<Self> {
        let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                     FROM pragma_application_id, pragma_user_version";
        db.query_row(query, [], |row| {
            let format = row.get::<_, i32>(1)?.cast_unsigned();
            Ok(Self { application_id: row.get(0)?, format, has_tables: row.get(2)? })
        })
    }
}

/// A busy handler, which sleeps a moment and says whether to try again.
///
/// SQLite's own handler sleeps up to 100 ms at a time, which would starve a process among busy ones.
fn wait_for_lock(patience: Duration) -> impl FnMut(i32) -> bool {
    let mut since = Instant::now();
    move |tries| {
        // SQLite counts from 0 for each lock that it waits for.
        if tries == 0 {
            since = Instant::now();
        }
        std::thread::sleep(Duration::from_micros(fastrand::u64(200..2000)));
        since.elapsed() < patience
    }
}
