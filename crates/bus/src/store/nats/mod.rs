//! The store for many machines: two streams of NATS JetStream.

mod address;
mod documents;
mod hearing;
mod keys;
mod link;
mod log;
mod queues;
mod setup;
mod subjects;

use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::JoinSet;

use self::address::Address;
use self::link::{Link, ONE_TRY, Stream};
use self::queues::Local;
use self::subjects::Subjects;
use super::{Bell, FORMAT, check_format};
use crate::directory::DIRECTORY;
use crate::error::{Error, Result};
use crate::id::Tag;
use crate::name::Queue;
use crate::util::now;

/// So many of a ledger's entries fit the server's usual `max_payload` of 1 MiB.
pub(super) const CAPACITY: usize = 2000;

/// How many calls of one job are on their way at a time.
const AT_ONCE: usize = 64;

/// How long the server remembers a key. It keeps them all in memory.
const KEY_LIFE: Duration = Duration::from_secs(7 * 86_400);

/// A bell can be lost with a connection or a leader, so listeners and senders also look this often.
const POLL: Duration = Duration::from_secs(5);

pub(crate) struct Nats {
    pub(super) tag: Tag,
    pub(super) bell: Arc<Bell>,
    subjects: Subjects,
    mail: Stream,
    state: Stream,
    /// Whether the server forgets keys early, so that they are kept as documents.
    keeps_keys: bool,
    local: Mutex<HashMap<Queue, Local>>,
    /// The subjects of the bells that are heard, and the tasks that hear them.
    heard: tokio::sync::Mutex<(HashSet<String>, JoinSet<()>)>,
    directory_read_at: AtomicU64,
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
        let link = Link { client: address.connect(ONE_TRY).await?, hosts: address.hosts() };
        let server = link.client.server_info();
        if !server.jetstream && server.cluster.is_none() {
            return Err(Error::store(format!("NATS at {} has no JetStream", link.hosts))
                .with_hint(
                    "give its configuration a `jetstream` block, as in examples/nats.conf",
                ));
        }
        let stream =
            |part| Stream { link: link.clone(), name: format!("tersely_{}_{part}", address.name) };
        let mut store = Self {
            tag: Tag::random(),
            bell: Arc::default(),
            subjects: Subjects::new(&address.name),
            mail: stream("mail"),
            state: stream("state"),
            keeps_keys: false,
            local: Mutex::default(),
            heard: Default::default(),
            directory_read_at: AtomicU64::new(0),
            writer: link.client.new_inbox().replace("_INBOX.", ""),
            writes: AtomicU64::new(0),
        };
        store
            .make_streams(address.replicas.unwrap_or(if server.cluster.is_some() { 3 } else { 1 }))
            .await?;
        store.tag = store.identify().await?;
        store.hear_directory().await?;
        Ok(store)
    }

    async fn make_streams(&mut self, replicas: u8) -> Result<()> {
        let config = |subjects: &str, per_subject: i64, window: Duration| {
            json!({
                "subjects": [subjects], "storage": "file", "retention": "limits", "num_replicas": replicas,
                // At a limit that an operator sets, new mail is refused and the old stays.
                "discard": "new", "max_msgs_per_subject": per_subject, "duplicate_window": window.as_nanos() as u64,
            })
        };
        let documents = self.subjects.all_documents();
        let mut state = config(&documents, 1, 4 * link::PATIENCE);
        state["republish"] = json!({ "src": documents, "dest": self.subjects.bell(&documents), "headers_only": true });
        // The state is made first, so that the mail can't take the room that acknowledgments need.
        self.state.ensure(state, 8).await?;
        let window = self.mail.ensure(config(&self.subjects.all_mail(), -1, KEY_LIFE), 2).await?;
        self.keeps_keys = window < KEY_LIFE;
        Ok(())
    }

    async fn identify(&self) -> Result<Tag> {
        const KEY: &str = "identity";
        loop {
            if let Some(document) = self.read(KEY).await? {
                let found: Identity = serde_json::from_str(&document.text)
                    .map_err(|error| self.state.link.unreadable(&error))?;
                check_format(found.format, &format!("the stream {}", self.state.name))?;
                return Tag::read(&found.tag)
                    .ok_or_else(|| self.state.link.unreadable(&"a wrong tag"));
            }
            let own = json!(Identity { format: FORMAT, tag: self.tag.to_string() });
            self.write(KEY, own.to_string().into(), 0).await?;
        }
    }

    /// An id for a message that has no key, so that publishing it again can't store it twice.
    fn unique(&self) -> String {
        format!("{}{:x}", self.writer, self.writes.fetch_add(1, Ordering::Relaxed))
    }

    async fn directory_version(&self) -> Result<u64> {
        let now = now();
        if now.abs_diff(self.directory_read_at.load(Ordering::Relaxed)) > POLL.as_millis() as u64 {
            self.directory_read_at.store(now, Ordering::Relaxed);
            Box::pin(self.read(DIRECTORY)).await?;
        }
        Ok(self.bell.directory())
    }
}
