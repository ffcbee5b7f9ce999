//! The ledger's SQLite file, which many processes add to at once.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, TransactionBehavior, params};
use tersely_system::sqlite::{OpenError, Schema};

use super::{Account, Counts, Key, Usage};

const SCHEMA: Schema = Schema {
    // `TRSG`
    application_id: 0x5452_5347,
    tables: TABLES,
    migrations: &[],
    page_size: 4096,
    patience: Duration::from_secs(5),
};

const TABLES: &str = "
CREATE TABLE savings (
    day TEXT, source TEXT, server TEXT, tool TEXT, outcome TEXT, tokenizer TEXT,
    results INTEGER NOT NULL, before INTEGER NOT NULL, minified INTEGER NOT NULL, after INTEGER NOT NULL,
    PRIMARY KEY (day, source, server, tool, outcome, tokenizer)
) STRICT, WITHOUT ROWID;
CREATE TABLE usage (
    day TEXT, source TEXT, server TEXT, model TEXT,
    requests INTEGER NOT NULL, input INTEGER NOT NULL, cached INTEGER NOT NULL, cache_written INTEGER NOT NULL,
    output INTEGER NOT NULL,
    PRIMARY KEY (day, source, server, model)
) STRICT, WITHOUT ROWID";

const BILL: &str = "
INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    requests = requests + excluded.requests, input = input + excluded.input, cached = cached + excluded.cached,
    cache_written = cache_written + excluded.cache_written, output = output + excluded.output";

const ADD: &str = "
INSERT INTO savings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    results = results + excluded.results, before = before + excluded.before,
    minified = minified + excluded.minified, after = after + excluded.after";

/// An open ledger. An error is a sentence that names its file.
#[derive(Debug)]
pub struct Store {
    db: Connection,
    path: PathBuf,
}

impl Store {
    /// Opens the file, and makes it if it is new.
    pub fn open(path: &Path) -> Result<Self, String> {
        let db = SCHEMA.open(path).map_err(|error| match error {
            OpenError::System(error) => error.into(),
            OpenError::Sqlite(error) => failure(path, &error),
            OpenError::Foreign => foreign(path),
            OpenError::Later(format) => {
                format!("{} is of format {format}, from a later Tersely; upgrade", path.display())
            }
        })?;
        // A loss of power may cost the last counts, and never the file.
        db.pragma_update(None, "synchronous", "normal").map_err(|error| failure(path, &error))?;
        Ok(Self { db, path: path.into() })
    }

    /// Adds counts to those that are there, all or none.
    pub(super) fn add(
        &mut self,
        rows: &BTreeMap<Key, Counts>,
        bills: &BTreeMap<Account, Usage>,
    ) -> Result<(), String> {
        let add = |db: &mut Connection| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (Key { day, source, server, tool, outcome, tokenizer }, counts) in rows {
                let Counts { results, before, minified, after } = counts;
                let values = params![
                    day, source, server, tool, outcome, tokenizer, results, before, minified, after
                ];
                transaction.prepare_cached(ADD)?.execute(values)?;
            }
            for (
                Account { day, source, server, model },
                Usage { requests, input, cached, cache_written, output },
            ) in bills
            {
                let values = params![
                    day,
                    source,
                    server,
                    model,
                    requests,
                    input,
                    cached,
                    cache_written,
                    output
                ];
                transaction.prepare_cached(BILL)?.execute(values)?;
            }
            transaction.commit()
        };
        add(&mut self.db).map_err(|error| failure(&self.path, &error))
    }

    /// The rows from a day on, in the order of their keys.
    pub fn rows(&self, since: &str) -> Result<Vec<(Key, Counts)>, String> {
        let read = |row: &rusqlite::Row| {
            let (text, number) = (|column| row.get(column), |column| row.get(column));
            let key = Key {
                day: text("day")?,
                source: text("source")?,
                server: text("server")?,
                tool: text("tool")?,
                outcome: text("outcome")?,
                tokenizer: text("tokenizer")?,
            };
            let counts = Counts {
                results: number("results")?,
                before: number("before")?,
                minified: number("minified")?,
                after: number("after")?,
            };
            Ok((key, counts))
        };
        self.select("SELECT * FROM savings WHERE day >= ? ORDER BY 1, 2, 3, 4, 5, 6", since, read)
    }

    /// What providers have reported from a day on.
    pub fn usage(&self, since: &str) -> Result<Vec<(Account, Usage)>, String> {
        self.select("SELECT * FROM usage WHERE day >= ? ORDER BY 1, 2, 3, 4", since, |row| {
            let (day, source, server, model, requests, input, cached, cache_written, output) =
                row.try_into()?;
            Ok((
                Account { day, source, server, model },
                Usage { requests, input, cached, cache_written, output },
            ))
        })
    }

    fn select<T>(
        &self,
        query: &str,
        since: &str,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, String> {
        let rows =
            self.db.prepare(query).and_then(|mut query| query.query_map([since], read)?.collect());
        rows.map_err(|error| failure(&self.path, &error))
    }
}

fn foreign(path: &Path) -> String {
    format!("{} is not a ledger, and is left as it is", path.display())
}

fn failure(path: &Path, error: &rusqlite::Error) -> String {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => foreign(path),
        _ => format!("can't use {}: {error}", path.display()),
    }
}
