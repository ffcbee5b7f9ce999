//! The store for many machines: two streams of NATS JetStream.

mod address;
mod connection;
mod documents;
mod keys;
mod log;
mod queues;
mod setup;
mod subjects;
mod subscriptions;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::address::Address;
use self::connection::{ATTEMPT_TIMEOUT, Connection, RETRY_TIMEOUT, Stream};
use self::queues::LocalQueue;
use self::subjects::Subjects;
use self::subscriptions::Subscriptions;
use crate::store::{Bell, FORMAT, check_format};
use crate::time::now;
use crate::types::directory::DIRECTORY;
use crate::types::error::{Error, Result};
use crate::types::id::Tag;
use crate::types::name::Queue;

/// So many of a delivery state's entries fit the server's usual `max_payload` of 1 MiB.
pub(super) const CAPACITY: usize = 2000;

/// How many calls of one job are on their way at a time.
const MAX_CONCURRENT: usize = 64;

/// How long the server remembers a key. It keeps them all in memory.
const KEY_TTL: Duration = Duration::from_secs(7 * 86_400);

/// A bell can be lost with a connection or a leader, so listeners and senders also look this often.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct Nats {
    pub(super) tag: Tag,
    pub(super) bell: Arc<Bell>,
    subjects: Subjects,
    mail: Stream,
    state: Stream,
    /// Whether the server forgets keys early, so that they are kept as documents.
    keeps_keys: bool,
    local: Mutex<HashMap<Queue, LocalQueue>>,
    subscriptions: tokio::sync::Mutex<Subscriptions>,
    directory_read_at: AtomicU64,
    /// With the count of `writes`, this makes a message id that no other process has.
    writer: String,
    writes: AtomicU64,
}

#[derive(Serialize, Deserialize)]
struct Identity {
    format: u32,
    tag: String,
}

impl Nats {
    pub(crate) async fn open(url: &str) -> Result<Self> {
        let address = Address::parse(url)?;
        let connection =
            Connection { client: address.connect(ATTEMPT_TIMEOUT).await?, hosts: address.hosts() };
        let server = connection.client.server_info();
        if !server.jetstream && server.cluster.is_none() {
            return Err(Error::store(format!("NATS at {} has no JetStream", connection.hosts))
                .with_hint(
                    "give its configuration a `jetstream` block, as in examples/nats.conf",
                ));
        }

        let mut store = Self {
            tag: Tag::random(),
            bell: Arc::default(),
            subjects: Subjects::new(&address.name),
            mail: Stream::new(&connection, &address.name, "mail"),
            state: Stream::new(&connection, &address.name, "state"),
            keeps_keys: false,
            local: Mutex::default(),
            subscriptions: Default::default(),
            directory_read_at: AtomicU64::new(0),
            writer: connection.client.new_inbox().replace("_INBOX.", ""),
            writes: AtomicU64::new(0),
        };

        let default_replicas = if server.cluster.is_some() { 3 } else { 1 };
        store.make_streams(address.replicas.unwrap_or(default_replicas)).await?;
        store.tag = store.identify().await?;
        store.subscribe_to_directory().await?;
        Ok(store)
    }

    async fn make_streams(&mut self, replicas: u8) -> Result<()> {
        // The state is made first, so that the mail can't take the room that acknowledgments need.
        let documents = self.subjects.all_documents();
        let mut state = stream_config(&documents, replicas, 1, 4 * RETRY_TIMEOUT);
        let bell = self.subjects.bell(&documents);
        state["republish"] = json!({ "src": documents, "dest": bell, "headers_only": true });
        self.state.ensure(state, 8).await?;

        let mail = stream_config(&self.subjects.all_mail(), replicas, -1, KEY_TTL);
        let duplicate_window = self.mail.ensure(mail, 2).await?;
        self.keeps_keys = duplicate_window < KEY_TTL;
        tracing::debug!(replicas, keeps_keys = self.keeps_keys, "the streams on NATS are ready");
        Ok(())
    }

    /// Reads the tag that all ids of this bus have. The first process to come stores its own.
    async fn identify(&self) -> Result<Tag> {
        const KEY: &str = "identity";
        const NO_VERSION_YET: u64 = 0;
        loop {
            if let Some(document) = self.read(KEY).await? {
                let found: Identity = self.state.connection.parse(document.text.as_bytes())?;
                check_format(found.format, &format!("the stream {}", self.state.name))?;
                return Tag::read(&found.tag)
                    .ok_or_else(|| self.state.connection.unreadable(&"a wrong tag"));
            }

            // If another process is quicker, this writes nothing, and the next round reads its tag.
            let own = json!(Identity { format: FORMAT, tag: self.tag.to_string() });
            self.write(KEY, own.to_string().into(), NO_VERSION_YET).await?;
        }
    }

    /// An id for a message that has no key, so that publishing it again can't store it twice.
    fn unique(&self) -> String {
        format!("{}{:x}", self.writer, self.writes.fetch_add(1, Ordering::Relaxed))
    }

    /// The directory's latest announced version. It is read from time to time, in case a bell was
    /// lost.
    async fn directory_version(&self) -> Result<u64> {
        let now = now();
        if now.abs_diff(self.directory_read_at.load(Ordering::Relaxed))
            > POLL_INTERVAL.as_millis() as u64
        {
            self.directory_read_at.store(now, Ordering::Relaxed);
            Box::pin(self.read(DIRECTORY)).await?;
        }
        Ok(self.bell.directory())
    }
}

/// `max_per_subject` is -1 for no limit.
fn stream_config(
    subjects: &str,
    replicas: u8,
    max_per_subject: i64,
    duplicate_window: Duration,
) -> Value {
    json!({
        "subjects": [subjects],
        "storage": "file",
        "retention": "limits",
        "num_replicas": replicas,
        // At a limit that an operator sets, new mail is refused and the old stays.
        "discard": "new",
        "max_msgs_per_subject": max_per_subject,
        "duplicate_window": duplicate_window.as_nanos() as u64,
    })
}
