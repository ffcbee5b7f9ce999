//! The SQLite file of the stats, which many processes add to at once. It decides nothing.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, Row, TransactionBehavior, params};
use tersely_system::sqlite::Schema;

use crate::counter::Counts;
use crate::error::Error;
use crate::sums::{Account, Event, Key, Saving, Sums};
use crate::usage::{Tokens, Usage};

const SCHEMA: Schema = Schema {
    // `TRSG`
    application_id: 0x5452_5347,
    tables: include_str!("tables.sql"),
    migrations: &[TO_FORMAT_2],
    page_size: 4096,
    patience: Duration::from_secs(5),
};

/// Format 1 knew no teams, no sizes of requests, and neither the model nor the price of a saving.
const TO_FORMAT_2: &str = concat!(
    "ALTER TABLE savings RENAME TO savings_1; ALTER TABLE usage RENAME TO usage_1;",
    include_str!("tables.sql"),
    "INSERT INTO savings
        SELECT day, source, server, '', '', tool, outcome, tokenizer, results, before, minified, after, 0, 0, 0, 0
        FROM savings_1;
    INSERT INTO usage
        SELECT day, source, server, model, '', 0, requests, input, cached, cache_written, 0, output FROM usage_1;
    DROP TABLE savings_1; DROP TABLE usage_1;"
);

const ADD_SAVING: &str = "
INSERT INTO savings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    results = results + excluded.results, before = before + excluded.before,
    minified = minified + excluded.minified, after = after + excluded.after,
    saved_fresh = saved_fresh + excluded.saved_fresh, saved_written = saved_written + excluded.saved_written,
    saved_written_1h = saved_written_1h + excluded.saved_written_1h,
    saved_cached = saved_cached + excluded.saved_cached";

const ADD_USAGE: &str = "
INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    requests = requests + excluded.requests, input = input + excluded.input, cached = cached + excluded.cached,
    cache_written = cache_written + excluded.cache_written,
    cache_written_1h = cache_written_1h + excluded.cache_written_1h, output = output + excluded.output";

const ADD_EVENT: &str = "
INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count";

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

    /// The rows from a day on.
    pub(crate) fn read(&mut self, since: &str) -> Result<Sums, Error> {
        read_all(&mut self.db, since).map_err(|error| Error::new(&self.path, error))
    }

    /// Adds counts to those that are there, all or none.
    ///
    /// # Errors
    ///
    /// The file can't be written.
    pub fn add(&mut self, sums: &Sums) -> Result<(), Error> {
        add_all(&mut self.db, sums).map_err(|error| Error::new(&self.path, error))
    }
}

/// The ledger of the project that a folder is in.
pub fn project_ledger(folder: &Path) -> PathBuf {
    tersely_system::project::Project::around(folder).shared_file("ledger.db")
}

fn add_all(db: &mut Connection, sums: &Sums) -> rusqlite::Result<()> {
    let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;

    for (Key { account, tool, outcome, tokenizer }, Saving { counts, saved }) in &sums.savings {
        let Account { day, source, server, model, team } = account;
        let Counts { results, before, minified, after } = counts;
        let Tokens { fresh, written, written_1h, cached, .. } = saved;
        transaction.prepare_cached(ADD_SAVING)?.execute(params![
            day, source, server, model, team, tool, outcome, tokenizer, results, before, minified,
            after, fresh, written, written_1h, cached
        ])?;
    }

    for ((account, size), usage) in &sums.usage {
        let Account { day, source, server, model, team } = account;
        let Usage {
            requests,
            input,
            cached,
            cache_written: written,
            cache_written_1h: hour,
            output,
        } = usage;
        transaction.prepare_cached(ADD_USAGE)?.execute(params![
            day, source, server, model, team, size, requests, input, cached, written, hour, output
        ])?;
    }

    for (Event { account, kind, route }, count) in &sums.events {
        let Account { day, source, server, model, team } = account;
        let values = params![day, source, server, model, team, kind, route, count];
        transaction.prepare_cached(ADD_EVENT)?.execute(values)?;
    }

    transaction.commit()
}

fn read_all(db: &mut Connection, since: &str) -> rusqlite::Result<Sums> {
    // One transaction, so that no saving is read without its bill.
    let transaction = db.transaction()?;
    Ok(Sums {
        savings: select(&transaction, "SELECT * FROM savings WHERE day >= ?", since, read_saving)?,
        usage: select(&transaction, "SELECT * FROM usage WHERE day >= ?", since, read_usage)?,
        events: select(&transaction, "SELECT * FROM events WHERE day >= ?", since, read_event)?,
    })
}

fn select<T, C: FromIterator<T>>(
    db: &Connection,
    query: &str,
    since: &str,
    read: fn(&Row) -> rusqlite::Result<T>,
) -> rusqlite::Result<C> {
    db.prepare(query)?.query_map([since], read)?.collect()
}

fn read_account(row: &Row) -> rusqlite::Result<Account> {
    Ok(Account {
        day: row.get("day")?,
        source: row.get("source")?,
        server: row.get("server")?,
        model: row.get("model")?,
        team: row.get("team")?,
    })
}

fn read_saving(row: &Row) -> rusqlite::Result<(Key, Saving)> {
    let key = Key {
        account: read_account(row)?,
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
    let saved = Tokens {
        fresh: row.get("saved_fresh")?,
        written: row.get("saved_written")?,
        written_1h: row.get("saved_written_1h")?,
        cached: row.get("saved_cached")?,
        output: 0,
    };
    Ok((key, Saving { counts, saved }))
}

fn read_usage(row: &Row) -> rusqlite::Result<((Account, i64), Usage)> {
    let usage = Usage {
        requests: row.get("requests")?,
        input: row.get("input")?,
        cached: row.get("cached")?,
        cache_written: row.get("cache_written")?,
        cache_written_1h: row.get("cache_written_1h")?,
        output: row.get("output")?,
    };
    Ok(((read_account(row)?, row.get("size")?), usage))
}

fn read_event(row: &Row) -> rusqlite::Result<(Event, i64)> {
    let event =
        Event { account: read_account(row)?, kind: row.get("kind")?, route: row.get("route")? };
    Ok((event, row.get("count")?))
}
