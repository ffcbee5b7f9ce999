//! The queries, within one transaction.

use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::reserve::Reserve;
use super::schema::PAGE_SIZE;
use crate::directory::DIRECTORY;
use crate::id::{MessageId, Tag};
use crate::ledger::{Batch, Ledger};
use crate::letter::{Envelope, Form, Letter};
use crate::name::Queue;
use crate::store::{Appended, Document, Draft, Offer, Prune, Signal, Step, Waiting};

type Result<T> = rusqlite::Result<T>;

const PAGE_BYTES: usize = 1 << 20;

/// The free pages that a message needs beside those of its text, as each of its rows may split one.
const SPARE_PAGES: u64 = 16;

/// The document whose version is the last number when the log was pruned, so that none is used again.
/// AUTOINCREMENT would write one more page with every commit.
const PRUNED: &str = "pruned";

pub(super) struct Tables<'c> {
    pub(super) db: &'c Connection,
    tag: Tag,
    pub(super) directory: u64,
    /// The queues that were met, whose rows are written once at the end.
    queues: HashMap<Queue, Count>,
    /// The last message that this transaction logged.
    logged: Option<u64>,
    has_listed: bool,
    /// The reserve if it is whole. Without it, new mail must fit into pages that pruning has freed.
    pub(super) reserve: Option<&'c Reserve>,
}

struct Count {
    size: usize,
    is_changed: bool,
    wakes: bool,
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
            has_listed: false,
            reserve: None,
        };
        tables.directory = tables.version(DIRECTORY)?;
        Ok(tables)
    }

    /// The signals to ring, or none if no other process need look, and the directory's version.
    pub(super) fn finish(self) -> Result<(Option<Vec<Signal>>, u64)> {
        let mut signals = Vec::from_iter(self.logged.map(|_| Signal::Log));
        for (queue, count) in self.queues.iter().filter(|(_, count)| count.is_changed) {
            let upsert = "INSERT INTO queues VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET size = ?2, rings = rings + ?3";
            self.execute(upsert, params![queue.as_str(), count.size, count.wakes])?;
            signals.extend(count.wakes.then(|| Signal::Queue(queue.clone())));
        }
        Ok(((self.has_listed || !signals.is_empty()).then_some(signals), self.directory))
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

    fn count(&mut self, queue: &Queue) -> Result<&mut Count> {
        let size = if self.queues.contains_key(queue) { 0 } else { self.size(queue)? };
        Ok(self.queues.entry(queue.clone()).or_insert(Count {
            size,
            is_changed: false,
            wakes: false,
        }))
    }

    /// Gives nothing if the disk has no room for the message.
    pub(super) fn append(
        &mut self,
        draft: &Draft,
        text: &str,
    ) -> Result<crate::error::Result<Option<Appended>>> {
        if draft.directory < self.directory {
            return Ok(Ok(Some(Appended::Stale(Box::new(draft.clone())))));
        }
        if let Some(key) = &draft.key {
            let query = "SELECT seq FROM messages WHERE sender = ? AND key = ?";
            if let Some(seq) = self.one(query, (&*draft.envelope.sender, key), |row| row.get(0))? {
                return Ok(Ok(Some(Appended::Repeat(seq))));
            }
        }
        for queue in &draft.envelope.queues {
            if self.count(queue)?.size >= draft.inbox_limit {
                return Ok(Err(queue.full(draft.inbox_limit)));
            }
        }
        if !self.has_room_for(text.len() as u64)? {
            return Ok(Ok(None));
        }
        Ok(Ok(Some(Appended::New(self.insert(draft, text)?))))
    }

    fn has_room_for(&self, bytes: u64) -> Result<bool> {
        if self.reserve.is_some_and(|reserve| reserve.leaves_room_for(bytes)) {
            return Ok(true);
        }
        let free: Option<u64> = self.one("PRAGMA freelist_count", [], |row| row.get(0))?;
        Ok(free.is_some_and(|free| free >= 2 * bytes / PAGE_SIZE + SPARE_PAGES))
    }

    fn insert(&mut self, draft: &Draft, text: &str) -> Result<u64> {
        let Envelope { at, sender, queues, priority, expires, form, answers } = &draft.envelope;
        let names = queues.iter().map(Queue::as_str).collect::<Vec<_>>().join(" ");
        let seq = self.logged.map_or_else(|| self.last(), Ok)? + 1;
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
                draft.key,
                text,
                answers
            ],
        )?;

        for queue in queues {
            self.execute(
                "INSERT INTO waiting VALUES (?, ?, ?)",
                params![queue.as_str(), priority, seq],
            )?;
            let count = self.count(queue)?;
            *count = Count { size: count.size + 1, is_changed: true, wakes: true };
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
        let key = format!("ledger/{}", queue.as_str());
        let stored = self.read(&key)?;
        let unreadable = |error: serde_json::Error| {
            rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into())
        };
        let ledger =
            stored.as_ref().map(|document| serde_json::from_str(&document.text)).transpose();
        let mut ledger: Ledger = ledger.map_err(unreadable)?.unwrap_or_default();
        let offered = self.offered(queue, offer)?;
        let result = step(&mut ledger, &offered);
        let changes = ledger.take_changes();
        for letter in &offered[..changes.taken] {
            let delete = "DELETE FROM waiting WHERE queue = ? AND priority = ? AND seq = ?";
            self.execute(
                delete,
                params![queue.as_str(), letter.envelope().priority, letter.seq()],
            )?;
        }
        if changes.is_dirty {
            let version = stored.map_or(0, |document| document.version);
            self.write(&key, &serde_json::to_string(&ledger).map_err(unreadable)?, version)?;
        }
        if changes.wakes || changes.growth != 0 {
            let count = self.count(queue)?;
            let size = count.size.saturating_add_signed(changes.growth);
            *count = Count { size, is_changed: true, wakes: count.wakes || changes.wakes };
        }
        Ok(result)
    }

    fn offered(&self, queue: &Queue, offer: &Offer) -> Result<Vec<Letter>> {
        match offer {
            Offer::Nothing => Ok(Vec::new()),
            Offer::First(most) => {
                let query =
                    "SELECT messages.* FROM waiting CROSS JOIN messages USING (seq) WHERE queue = ?
                             ORDER BY waiting.priority DESC, waiting.seq";
                // A bound LIMIT would have SQLite prepare the query anew each time.
                let mut statement = self.db.prepare_cached(query)?;
                let (mut letters, mut batch) = (Vec::new(), Batch::default());
                for letter in
                    statement.query_map([queue.as_str()], |row| self.letter(row))?.take(*most)
                {
                    if !batch.add(letters.push_mut(letter?).kib()) {
                        break;
                    }
                }
                Ok(letters)
            }
            Offer::These(letters) | Offer::Among(letters) => {
                let query = "SELECT 1 FROM waiting WHERE queue = ? AND priority = ? AND seq = ?";
                let if_waiting = |letter: Letter| {
                    let place = (queue.as_str(), letter.envelope().priority, letter.seq());
                    self.one(query, place, |_| Ok(letter)).transpose()
                };
                letters.iter().cloned().filter_map(if_waiting).collect()
            }
        }
    }

    fn letter(&self, row: &Row) -> Result<Letter> {
        self.unparsed(row).map(Unparsed::into_letter)
    }

    fn unparsed(&self, row: &Row) -> Result<Unparsed> {
        let envelope = Envelope {
            at: row.get(1)?,
            sender: row.get(2)?,
            queues: row.get_ref(3)?.as_str()?.split_terminator(' ').map(Queue::spelled).collect(),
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
        Ok(self
            .one("SELECT size FROM queues WHERE name = ?", [queue.as_str()], |row| row.get(0))?
            .unwrap_or(0))
    }

    /// How many messages aren't acknowledged, in all queues.
    pub(super) fn unacknowledged(&self) -> Result<u64> {
        Ok(self.one("SELECT ifnull(sum(size), 0) FROM queues", [], |row| row.get(0))?.unwrap_or(0))
    }

    pub(super) fn get(&self, seq: u64) -> Result<Option<Letter>> {
        self.one("SELECT * FROM messages WHERE seq = ?", [seq], |row| self.letter(row))
    }

    /// Some of the log, and where the next page begins.
    pub(super) fn page(&self, after: u64) -> Result<(Vec<Unparsed>, u64)> {
        let mut statement = self
            .db
            .prepare_cached("SELECT * FROM messages WHERE seq > ? ORDER BY seq LIMIT 1000")?;
        let (mut rows, mut letters, mut bytes) = (statement.query([after])?, Vec::new(), 0);
        while let (true, Some(row)) = (bytes < PAGE_BYTES, rows.next()?) {
            let letter = self.unparsed(row)?;
            bytes += letter.text.len();
            letters.push(letter);
        }
        let through = letters.last().map_or_else(|| self.last(), |letter| Ok(letter.id.seq))?;
        Ok((letters, through))
    }

    pub(super) fn last(&self) -> Result<u64> {
        let query = "SELECT max(ifnull((SELECT max(seq) FROM messages), 0),
                                ifnull((SELECT version FROM documents WHERE key = ?), 0))";
        Ok(self.one(query, [PRUNED], |row| row.get(0))?.unwrap_or(0))
    }

    /// Prunes a stretch, short enough that other processes needn't wait. Gives its end and how many went.
    pub(super) fn prune(&self, prune: &Prune, after: u64) -> Result<Option<(u64, usize)>> {
        let query =
            "SELECT seq, at FROM messages WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT 200";
        let stretch: Vec<(u64, u64)> =
            self.all(query, [after, prune.through], |row| row.try_into())?;
        self.execute("REPLACE INTO documents VALUES (?, ?, '')", params![PRUNED, self.last()?])?;
        let taken = stretch.iter().filter(|&&(seq, at)| prune.takes(seq, at));
        let count = taken
            .map(|(seq, _)| self.execute("DELETE FROM messages WHERE seq = ?", [seq]))
            .sum::<Result<_>>()?;
        Ok(stretch.last().map(|&(end, _)| (end, count)))
    }

    fn version(&self, key: &str) -> Result<u64> {
        Ok(self
            .one("SELECT version FROM documents WHERE key = ?", [key], |row| row.get(0))?
            .unwrap_or(0))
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
            (self.directory, self.has_listed) = (expected + 1, true);
        }
        Ok(Some(expected + 1))
    }

    pub(super) fn delete(&self, key: &str) -> Result<()> {
        self.execute("DELETE FROM documents WHERE key = ?", [key]).map(drop)
    }

    pub(super) fn list(&self, folder: &str) -> Result<Vec<Document>> {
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
