//! The queries, within one transaction.

use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::types::{FromSql, Type};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::reserve::Reserve;
use super::schema::PAGE_SIZE;
use crate::delivery_state::{Batch, DeliveryState};
use crate::store::{
    Appended, Document, Offer, Outgoing, Prune, Signal, Step, Waiting, delivery_state_key,
};
use crate::types::content::Form;
use crate::types::directory::DIRECTORY;
use crate::types::error::Error;
use crate::types::id::{MessageId, Tag};
use crate::types::letter::{Envelope, Letter};
use crate::types::name::Queue;

type Result<T> = rusqlite::Result<T>;

const PAGE_BYTES: usize = 1 << 20;

/// The free pages that a message needs beside those of its text, as each of its rows may split one.
const SPARE_PAGES: u64 = 16;

/// The document whose version is the last number when the log was pruned, so that none is used
/// again. AUTOINCREMENT would write one more page with every commit.
const PRUNED: &str = "pruned";

pub(super) struct Tables<'c> {
    pub(super) db: &'c Connection,
    tag: Tag,
    pub(super) directory: u64,
    /// The queues that were met, whose rows are written once at the end.
    queues: HashMap<Queue, QueueRow>,
    /// The last message that this transaction logged.
    logged: Option<u64>,
    directory_changed: bool,
    /// The reserve if it is whole. Without it, new mail must fit into pages that pruning has freed.
    pub(super) reserve: Option<&'c Reserve>,
}

/// A queue's row, as this transaction will leave it.
struct QueueRow {
    size: usize,
    is_changed: bool,
    wakes: bool,
}

/// What became of a message. A refusal is no SQL error, which would undo the whole batch.
pub(super) enum Insertion {
    Done(Appended),
    QueueFull(Error),
    DiskFull,
}

/// What a transaction has changed, for those who listen.
pub(super) struct Notifications {
    pub(super) signals: Vec<Signal>,
    /// The version of the directory.
    pub(super) directory: u64,
    pub(super) concerns_other_processes: bool,
}

/// A message as its row has it.
pub(super) struct Unparsed {
    id: MessageId,
    envelope: Envelope,
    text: String,
}

impl Unparsed {
    pub(super) fn into_letter(self) -> Letter {
        Letter::stored(self.id, self.envelope, self.text)
    }
}

impl<'c> Tables<'c> {
    pub(super) fn new(db: &'c Connection, tag: Tag) -> Result<Self> {
        let mut tables = Self {
            db,
            tag,
            directory: 0,
            queues: HashMap::default(),
            logged: None,
            directory_changed: false,
            reserve: None,
        };
        tables.directory = tables.version(DIRECTORY)?;
        Ok(tables)
    }

    /// Writes the rows of the queues that have changed.
    pub(super) fn finish(self) -> Result<Notifications> {
        let mut signals = Vec::new();
        if self.logged.is_some() {
            signals.push(Signal::Log);
        }

        for (queue, row) in self.queues.iter().filter(|(_, row)| row.is_changed) {
            let upsert = "INSERT INTO queues VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET size = ?2, rings = rings + ?3";
            self.execute(upsert, params![queue.as_str(), row.size, row.wakes])?;
            if row.wakes {
                signals.push(Signal::Queue(queue.clone()));
            }
        }

        let concerns_other_processes = self.directory_changed || !signals.is_empty();
        Ok(Notifications { signals, directory: self.directory, concerns_other_processes })
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.db.prepare_cached(sql)?.execute(params)
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        self.db.prepare_cached(sql)?.query_row(params, read).optional()
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db.prepare_cached(sql)?.query_map(params, read)?.collect()
    }

    /// The number that a query selects, or 0 if it finds no row.
    fn number<T: FromSql + From<u8>>(&self, sql: &str, params: impl Params) -> Result<T> {
        Ok(self.one(sql, params, |row| row.get(0))?.unwrap_or(T::from(0)))
    }

    fn queue_row(&mut self, queue: &Queue) -> Result<&mut QueueRow> {
        if !self.queues.contains_key(queue) {
            let row = QueueRow { size: self.size(queue)?, is_changed: false, wakes: false };
            self.queues.insert(queue.clone(), row);
        }
        Ok(self.queues.get_mut(queue).expect("the row was just added"))
    }

    pub(super) fn append(&mut self, outgoing: &Outgoing, text: &str) -> Result<Insertion> {
        if outgoing.directory < self.directory {
            return Ok(Insertion::Done(Appended::Stale(Box::new(outgoing.clone()))));
        }
        if let Some(key) = &outgoing.key {
            let query = "SELECT seq FROM messages WHERE sender = ? AND key = ?";
            if let Some(seq) =
                self.one(query, (&*outgoing.envelope.sender, key), |row| row.get(0))?
            {
                return Ok(Insertion::Done(Appended::Repeat(seq)));
            }
        }

        for queue in &outgoing.envelope.queues {
            if self.queue_row(queue)?.size >= outgoing.inbox_limit {
                return Ok(Insertion::QueueFull(queue.full(outgoing.inbox_limit)));
            }
        }
        if !self.has_room_for(text.len() as u64)? {
            return Ok(Insertion::DiskFull);
        }
        Ok(Insertion::Done(Appended::New(self.insert(outgoing, text)?)))
    }

    fn has_room_for(&self, bytes: u64) -> Result<bool> {
        if self.reserve.is_some_and(|reserve| reserve.leaves_room_for(bytes)) {
            return Ok(true);
        }
        let free_pages: u64 = self.number("PRAGMA freelist_count", [])?;
        Ok(free_pages >= 2 * bytes / PAGE_SIZE + SPARE_PAGES)
    }

    fn insert(&mut self, outgoing: &Outgoing, text: &str) -> Result<u64> {
        let Envelope { at, sender, queues, priority, expires, form, answers } = &outgoing.envelope;
        let names = queues.iter().map(Queue::as_str).collect::<Vec<_>>().join(" ");
        let seq = match self.logged {
            Some(last) => last + 1,
            None => self.last()? + 1,
        };
        self.execute(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                seq,
                at,
                sender,
                names,
                priority,
                expires,
                *form as u8,
                outgoing.key,
                text,
                answers
            ],
        )?;

        for queue in queues {
            self.execute(
                "INSERT INTO waiting VALUES (?, ?, ?)",
                params![queue.as_str(), priority, seq],
            )?;
            let row = self.queue_row(queue)?;
            row.size += 1;
            row.is_changed = true;
            row.wakes = true;
        }
        self.logged = Some(seq);
        Ok(seq)
    }

    pub(super) fn update<T>(
        &mut self,
        queue: &Queue,
        offer: &Offer,
        step: &mut impl Step<T>,
    ) -> Result<T> {
        let key = delivery_state_key(queue);
        let (mut state, version) = match self.read(&key)? {
            Some(stored) => {
                (serde_json::from_str(&stored.text).map_err(json_error)?, stored.version)
            }
            None => (DeliveryState::default(), 0),
        };
        let offered = self.offered(queue, offer)?;
        let result = step(&mut state, &offered);

        let changes = state.take_changes();
        for letter in &offered[..changes.taken] {
            let delete = "DELETE FROM waiting WHERE queue = ? AND priority = ? AND seq = ?";
            self.execute(
                delete,
                params![queue.as_str(), letter.envelope().priority, letter.seq()],
            )?;
        }
        if changes.is_dirty {
            self.write(&key, &serde_json::to_string(&state).map_err(json_error)?, version)?;
        }
        if changes.wakes || changes.growth != 0 {
            let row = self.queue_row(queue)?;
            row.size = row.size.saturating_add_signed(changes.growth);
            row.is_changed = true;
            row.wakes |= changes.wakes;
        }
        Ok(result)
    }

    fn offered(&self, queue: &Queue, offer: &Offer) -> Result<Vec<Letter>> {
        match offer {
            Offer::Nothing => Ok(Vec::new()),
            Offer::First(max) => self.first_waiting(queue, *max),
            Offer::These(letters) | Offer::Among(letters) => self.still_waiting(queue, letters),
        }
    }

    fn first_waiting(&self, queue: &Queue, max: usize) -> Result<Vec<Letter>> {
        // The query has no LIMIT, as a bound one would have SQLite prepare it anew each time.
        let query = "SELECT messages.* FROM waiting CROSS JOIN messages USING (seq) WHERE queue = ?
                     ORDER BY waiting.priority DESC, waiting.seq";
        let mut statement = self.db.prepare_cached(query)?;

        let mut letters = Vec::new();
        let mut batch = Batch::default();
        for row in statement.query_map([queue.as_str()], |row| self.letter(row))?.take(max) {
            let letter = row?;
            let has_room = batch.add(letter.kib());
            letters.push(letter);
            if !has_room {
                break;
            }
        }
        Ok(letters)
    }

    fn still_waiting(&self, queue: &Queue, letters: &[Letter]) -> Result<Vec<Letter>> {
        let query = "SELECT 1 FROM waiting WHERE queue = ? AND priority = ? AND seq = ?";
        let mut waiting = Vec::new();
        for letter in letters {
            let key = (queue.as_str(), letter.envelope().priority, letter.seq());
            if self.one(query, key, |_| Ok(()))?.is_some() {
                waiting.push(letter.clone());
            }
        }
        Ok(waiting)
    }

    fn letter(&self, row: &Row) -> Result<Letter> {
        self.unparsed(row).map(Unparsed::into_letter)
    }

    fn unparsed(&self, row: &Row) -> Result<Unparsed> {
        let envelope = Envelope {
            at: row.get(1)?,
            sender: row.get(2)?,
            queues: row.get_ref(3)?.as_str()?.split_terminator(' ').map(Queue::new).collect(),
            priority: row.get(4)?,
            expires: row.get(5)?,
            form: match row.get(6)? {
                0 => Form::Ail,
                1 => Form::Note,
                _ => Form::NoteWithoutId,
            },
            answers: row.get(9)?,
        };
        Ok(Unparsed { id: self.tag.id(row.get(0)?), envelope, text: row.get(8)? })
    }

    /// Each queue, with a count that grows whenever its readers should wake.
    pub(super) fn rings(&self) -> Result<Vec<(String, u64)>> {
        self.all("SELECT name, rings FROM queues", [], |row| row.try_into())
    }

    pub(super) fn waiting(&self, queue: &Queue) -> Result<Vec<Waiting>> {
        let query =
            "SELECT seq, expires FROM waiting CROSS JOIN messages USING (seq) WHERE queue = ?";
        self.all(query, [queue.as_str()], |row| {
            Ok(Waiting { seq: row.get(0)?, expires: row.get(1)? })
        })
    }

    pub(super) fn size(&self, queue: &Queue) -> Result<usize> {
        self.number("SELECT size FROM queues WHERE name = ?", [queue.as_str()])
    }

    /// How many messages aren't acknowledged, in all queues.
    pub(super) fn unacknowledged(&self) -> Result<u64> {
        self.number("SELECT ifnull(sum(size), 0) FROM queues", [])
    }

    pub(super) fn get(&self, seq: u64) -> Result<Option<Letter>> {
        self.one("SELECT * FROM messages WHERE seq = ?", [seq], |row| self.letter(row))
    }

    /// Some of the log, and where the next page begins.
    pub(super) fn page(&self, after: u64) -> Result<(Vec<Unparsed>, u64)> {
        let mut statement = self
            .db
            .prepare_cached("SELECT * FROM messages WHERE seq > ? ORDER BY seq LIMIT 1000")?;
        let mut rows = statement.query([after])?;

        let mut letters = Vec::new();
        let mut bytes = 0;
        while bytes < PAGE_BYTES
            && let Some(row) = rows.next()?
        {
            let letter = self.unparsed(row)?;
            bytes += letter.text.len();
            letters.push(letter);
        }

        let through = match letters.last() {
            Some(letter) => letter.id.seq,
            None => self.last()?,
        };
        Ok((letters, through))
    }

    pub(super) fn last(&self) -> Result<u64> {
        let query = "SELECT max(ifnull((SELECT max(seq) FROM messages), 0),
                                ifnull((SELECT version FROM documents WHERE key = ?), 0))";
        self.number(query, [PRUNED])
    }

    /// Prunes a range that is short enough not to hold up other processes. Gives the range's end
    /// and how many were removed, or `None` past the last range.
    pub(super) fn prune(&self, prune: &Prune, after: u64) -> Result<Option<(u64, usize)>> {
        let query =
            "SELECT seq, at FROM messages WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT 200";
        let range: Vec<(u64, u64)> =
            self.all(query, [after, prune.through], |row| row.try_into())?;
        self.execute("REPLACE INTO documents VALUES (?, ?, '')", params![PRUNED, self.last()?])?;

        let mut count = 0;
        for &(seq, at) in &range {
            if prune.takes(seq, at) {
                count += self.execute("DELETE FROM messages WHERE seq = ?", [seq])?;
            }
        }
        Ok(range.last().map(|&(end, _)| (end, count)))
    }

    fn version(&self, key: &str) -> Result<u64> {
        self.number("SELECT version FROM documents WHERE key = ?", [key])
    }

    pub(super) fn read(&self, key: &str) -> Result<Option<Document>> {
        self.one("SELECT text, version FROM documents WHERE key = ?", [key], document)
    }

    pub(super) fn write(&mut self, key: &str, text: &str, expected: u64) -> Result<Option<u64>> {
        if self.version(key)? != expected {
            return Ok(None);
        }
        let upsert = "INSERT INTO documents VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET version = ?2, text = ?3";
        self.execute(upsert, params![key, expected + 1, text])?;
        if key == DIRECTORY {
            self.directory = expected + 1;
            self.directory_changed = true;
        }
        Ok(Some(expected + 1))
    }

    pub(super) fn delete(&self, key: &str) -> Result<()> {
        self.execute("DELETE FROM documents WHERE key = ?", [key]).map(drop)
    }

    pub(super) fn list(&self, folder: &str) -> Result<Vec<Document>> {
        // `0` is the character after `/`.
        self.all(
            "SELECT text, version FROM documents WHERE key > ?1 || '/' AND key < ?1 || '0'",
            [folder],
            document,
        )
    }
}

fn document(row: &Row) -> Result<Document> {
    Ok(Document { text: row.get::<_, Arc<str>>(0)?, version: row.get(1)? })
}

fn json_error(error: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into())
}
