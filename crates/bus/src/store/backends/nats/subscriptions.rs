//! Subscriptions that ring the bell for other processes' changes.

use std::sync::Arc;
use std::time::Duration;

use async_nats::Subscriber;
use foldhash::HashSet;
use futures_util::StreamExt;
use tokio::task::JoinSet;

use super::{Nats, POLL_INTERVAL};
use crate::store::{Bell, Listener, Signal, delivery_state_key};
use crate::types::directory::DIRECTORY;
use crate::types::error::Result;

/// A subscriber sees mail on its way to the stream, as having the server announce it slows every
/// send by a fifth. It may not be stored yet, so the bell rings again after each of these delays.
const RECHECK_DELAYS_MS: [u64; 4] = [4, 16, 64, 400];

#[derive(Default)]
pub(super) struct Subscriptions {
    subjects: HashSet<String>,
    /// The tasks that ring the bell. They are aborted when the store is dropped.
    tasks: JoinSet<()>,
}

async fn ring_on_mail(mut mail: Subscriber, bell: Arc<Bell>, signal: Signal) {
    // Something may have been on its way when the subscription began.
    let mut delays = RECHECK_DELAYS_MS.iter();
    loop {
        let delay = delays.next().map_or(Duration::MAX, |&ms| Duration::from_millis(ms));
        match tokio::time::timeout(delay, mail.next()).await {
            Ok(Some(_)) => delays = RECHECK_DELAYS_MS.iter(),
            Ok(None) => return,
            Err(_elapsed) => {}
        }
        bell.ring([signal.clone()]);
    }
}

/// Calls `ring` with the version of each write of a document.
async fn ring_on_write(mut writes: Subscriber, bell: Arc<Bell>, ring: impl Fn(&Bell, u64)) {
    while let Some(write) = writes.next().await {
        let sequence = write.headers.as_ref().and_then(|headers| headers.get("Nats-Sequence"));
        let version = sequence.and_then(|sequence| sequence.as_str().parse().ok());
        ring(&bell, version.unwrap_or(0));
    }
}

async fn ring_periodically(bell: Arc<Bell>) {
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        bell.ring_all();
    }
}

impl Nats {
    /// Runs a task on a subject's messages, unless one does already.
    async fn subscribe<F>(
        &self,
        subject: String,
        task: impl FnOnce(Subscriber, Arc<Bell>) -> F,
    ) -> Result<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let mut subscriptions = self.subscriptions.lock().await;
        if subscriptions.subjects.contains(&subject) {
            return Ok(());
        }

        let connection = &self.mail.connection;
        let messages = connection
            .client
            .subscribe(subject.clone())
            .await
            .map_err(|error| connection.unreadable(&error))?;
        subscriptions.subjects.insert(subject);
        subscriptions.tasks.spawn(task(messages, self.bell.clone()));
        Ok(())
    }

    async fn subscribe_to_document(
        &self,
        key: &str,
        ring: impl Fn(&Bell, u64) + Send + 'static,
    ) -> Result<()> {
        let subject = self.subjects.bell(&self.subjects.document(key));
        self.subscribe(subject, |writes, bell| ring_on_write(writes, bell, ring)).await
    }

    pub(super) async fn subscribe_to_directory(&self) -> Result<()> {
        self.subscriptions.lock().await.tasks.spawn(ring_periodically(self.bell.clone()));
        self.subscribe_to_document(DIRECTORY, Bell::announce_directory).await
    }

    pub(in crate::store) async fn listen(&self, signals: Vec<Signal>) -> Result<Listener> {
        for signal in &signals {
            let subject = match signal {
                Signal::Queue(queue) => self.subjects.lane(queue, "*"),
                Signal::Log => self.subjects.all_mail(),
            };
            self.subscribe(subject, |mail, bell| ring_on_mail(mail, bell, signal.clone())).await?;

            // A reader may also get a message that another has released or failed.
            if let Signal::Queue(queue) = signal {
                let key = delivery_state_key(queue);
                let signal = signal.clone();
                self.subscribe_to_document(&key, move |bell, _| bell.ring([signal.clone()]))
                    .await?;
            }
        }
        Ok(self.bell.listen(signals))
    }
}
