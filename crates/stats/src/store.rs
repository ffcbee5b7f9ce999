//! The SQLite file of the stats, which many processes add to at once. It decides nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, Row, TransactionBehavior, params};
use tersely_system::sqlite::Schema;

use crate::error::Error;
use crate::{Account, Counts, Key, Usage};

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

const ADD_USAGE: &str = "
INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    requests = requests + excluded.requests, input = input + excluded.input, cached = cached + excluded.cached,
    cache_written = cache_written + excluded.cache_written, output = output + excluded.output";

const ADD_SAVINGS: &str = "
INSERT INTO savings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    results = results + excluded.results, before = before + excluded.before,
    minified = minified + excluded.minified, after = after + excluded.after";

const SELECT_SAVINGS: &str = "SELECT * FROM savings WHERE day >= ? ORDER BY 1, 2, 3, 4, 5, 6";
const SELECT_USAGE: &str = "SELECT * FROM usage WHERE day >= ? ORDER BY 1, 2, 3, 4";

/// An open file of stats.
#[derive(Debug)]
pub struct Store {
    db: Connection,
    path: PathBuf,
}

impl Store {
    /// Opens the file, and makes it if it is new.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let db = SCHEMA.open(path).map_err(|error| Error::new(path, error))?;
        // A loss of power may cost the last counts, and never the file.
        db.pragma_update(None, "synchronous", "normal").map_err(|error| Error::new(path, error))?;
        Ok(Self { db, path: path.into() })
    }

    /// The rows from a day on, in the order of their keys.
    pub fn rows(&self, since: &str) -> Result<Vec<(Key, Counts)>, Error> {
        self.select(SELECT_SAVINGS, since, read_savings)
    }

    /// What providers have reported from a day on.
    pub fn usage(&self, since: &str) -> Result<Vec<(Account, Usage)>, Error> {
        self.select(SELECT_USAGE, since, read_usage)
    }

    /// Adds counts to those that are there, all or none.
    pub(crate) fn add(
        &mut self,
        savings: &BTreeMap<Key, Counts>,
        usage: &BTreeMap<Account, Usage>,
    ) -> Result<(), Error> {
        add_all(&mut self.db, savings, usage).map_err(|error| Error::new(&self.path, error))
    }

    fn select<T>(
        &self,
        query: &str,
        since: &str,
        read: fn(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Error> {
        let rows =
            self.db.prepare(query).and_then(|mut query| query.query_map([since], read)?.collect());
        rows.map_err(|error| Error::new(&self.path, error))
    }
}

fn add_all(
    db: &mut Connection,
    savings: &BTreeMap<Key, Counts>,
    usage: &BTreeMap<Account, Usage>,
) -> rusqlite::Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;

    for (key, counts) in savings {
        let Key { day, source, server, tool, outcome, tokenizer } = key;
        let Counts { results, before, minified, after } = counts;
        let values = params![
            day, source, server, tool, outcome, tokenizer, results, before, minified, after
        ];
        transaction.prepare_cached(ADD_SAVINGS)?.execute(values)?;
    }

    for (account, tokens) in usage {
        let Account { day, source, server, model } = account;
        let Usage { requests, input, cached, cache_written, output } = tokens;
        let values =
            params![day, source, server, model, requests, input, cached, cache_written, output];
        transaction.prepare_cached(ADD_USAGE)?.execute(values)?;
    }

    transaction.commit()
}

fn read_savings(row: &Row) -> rusqlite::Result<(Key, Counts)> {
    let key = Key {
        day: row.get("day")?,
        source: row.get("source")?,
        server: row.get("server")?,
        tool: row.get("tool")?,
        outcome: row.get("outcome")?,
        tokenizer: row.get("tokenizer")?,
    };
    let counts = Counts {
        results: row.get("results")?,
        before: row.get("before")?,
        minified: row.get("minified")?,
        after: row.get("after")?,
    };
    Ok((key, counts))
}

fn read_usage(row: &Row) -> rusqlite::Result<(Account, Usage)> {
    let account = Account {
        day: row.get("day")?,
        source: row.get("source")?,
        server: row.get("server")?,
        model: row.get("model")?,
    };
    let usage = Usage {
        requests: row.get("requests")?,
        input: row.get("input")?,
        cached: row.get("cached")?,
        cache_written: row.get("cache_written")?,
        output: row.get("output")?,
    };
    Ok((account, usage))
}
