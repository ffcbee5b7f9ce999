//! Reading an agent's mail.
//!
//! A handler of the other language is never called from here. It asks for messages, and settles each.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Instant;

use serde_json::json;
use tersely::bus::{self, Delivery, Inbox};
use tokio::sync::{Mutex, Notify, mpsc, watch};
use tokio::task::JoinHandle;

use crate::fault::{Fault, Result};
use crate::json::{duration, to_json};
use crate::mail::{LetterJson, parse_mail, receipt_json};

/// An inbox. Clones share it.
#[derive(Clone)]
pub struct Reader {
    state: Arc<Mutex<State>>,
    is_closed: watch::Sender<bool>,
    is_serving: bool,
}

/// What a bus keeps of a reader, so that one that is dropped still gives back its mail.
pub(crate) struct WeakReader {
    state: Weak<Mutex<State>>,
    is_closed: watch::Sender<bool>,
    is_serving: bool,
}

impl WeakReader {
    pub(crate) fn upgrade(&self) -> Option<Reader> {
        Some(Reader {
            state: self.state.upgrade()?,
            is_closed: self.is_closed.clone(),
            is_serving: self.is_serving,
        })
    }
}

#[derive(Default)]
enum State {
    Open(Box<Inbox>),
    /// A task has the inbox. It answers the protocol's own messages, and passes on the others.
    Serving {
        deliveries: mpsc::UnboundedReceiver<Handed>,
        task: JoinHandle<std::result::Result<(), bus::Error>>,
    },
    #[default]
    Closed,
}

/// A message in a reader's hands. Clones share it.
#[derive(Clone)]
pub struct Handed {
    delivery: Delivery,
    is_settled: Arc<AtomicBool>,
    /// Tells a serving task that there is room for another message.
    finished: Arc<Notify>,
}

impl Reader {
    pub(crate) fn new(inbox: Inbox, is_serving: bool) -> Self {
        Self {
            state: Arc::new(Mutex::new(State::Open(Box::new(inbox)))),
            is_closed: watch::Sender::new(false),
            is_serving,
        }
    }

    pub(crate) fn downgrade(&self) -> WeakReader {
        WeakReader {
            state: Arc::downgrade(&self.state),
            is_closed: self.is_closed.clone(),
            is_serving: self.is_serving,
        }
    }

    /// Ends once the reader is closed.
    fn closed(&self) -> impl Future<Output = ()> + use<> {
        let mut is_closed = self.is_closed.subscribe();
        // Waiting fails only when every clone of the reader is gone, which is as good as closed.
        async move { _ = is_closed.wait_for(|is_closed| *is_closed).await }
    }

    fn start_serving(&self, inbox: Inbox) -> State {
        let (sender, deliveries) = mpsc::unbounded_channel();
        let handler = move |delivery| {
            let handed = Handed::new(delivery);
            let finished = handed.finished.clone();
            // A message that nobody finishes is given back when serving ends.
            _ = sender.send(handed);
            async move {
                finished.notified().await;
                Ok(())
            }
        };

        let task = tokio::spawn(inbox.serve_until(self.closed(), handler));
        State::Serving { deliveries, task }
    }

    /// The next message. None once `wait` has passed, or the reader is closed.
    pub async fn next(&self, wait: Option<f64>) -> Result<Option<Handed>> {
        let wait = duration(wait.unwrap_or(f64::INFINITY))?;
        let started = Instant::now();

        // Another call may be waiting on the same inbox.
        let Ok(mut state) = tokio::time::timeout(wait, self.state.lock()).await else {
            return Ok(None);
        };
        let time_left = wait.saturating_sub(started.elapsed());

        // Serving begins with the first call, as only that is sure to run within a runtime.
        *state = match std::mem::take(&mut *state) {
            State::Open(inbox) if self.is_serving => self.start_serving(*inbox),
            other => other,
        };

        match &mut *state {
            State::Open(inbox) => tokio::select! {
                biased;
                () = self.closed() => Ok(None),
                deliveries = inbox.recv_many(1, time_left) => Ok(deliveries?.pop().map(Handed::new)),
            },
            State::Serving { deliveries, .. } => {
                let handed = deliveries.recv().await;
                Ok(handed.filter(|_| !*self.is_closed.borrow()))
            }
            State::Closed => Ok(None),
        }
    }

    /// Gives back what isn't acknowledged. If serving has ended in a failure, it returns that.
    pub async fn close(&self) -> Result<()> {
        self.is_closed.send_replace(true);

        let mut state = self.state.lock().await;
        match std::mem::take(&mut *state) {
            State::Open(inbox) => Ok(inbox.close().await?),
            State::Serving { task, .. } => {
                let served = task.await.map_err(Fault::lost)?;
                Ok(served?)
            }
            State::Closed => Ok(()),
        }
    }
}

impl Handed {
    fn new(delivery: Delivery) -> Self {
        Self { delivery, is_settled: Arc::default(), finished: Arc::default() }
    }

    /// Its letter, attempt and group, as JSON.
    pub fn describe(&self) -> String {
        let delivery = &self.delivery;
        let extra = json!({"attempt": delivery.attempt(), "group": delivery.group()});
        to_json(&LetterJson::with(delivery.letter(), delivery.text(), extra))
    }

    /// Answers its sender, and gives the receipt.
    pub async fn reply(&self, mail: &str) -> Result<String> {
        Ok(receipt_json(self.delivery.reply(parse_mail(mail)?).await?))
    }

    /// Acknowledges it, or with a cause fails it. Only the first call that succeeds counts.
    pub async fn settle(&self, cause: Option<&str>) -> Result<()> {
        if self.is_settled.load(Ordering::Relaxed) {
            return Ok(());
        }

        match cause {
            Some(cause) => self.delivery.fail(cause).await?,
            None => self.delivery.ack().await?,
        }
        self.is_settled.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Settles it once its handler has ended, which makes room for another message.
    pub async fn finish(&self, cause: Option<&str>) -> Result<()> {
        self.settle(cause).await?;
        self.finished.notify_one();
        Ok(())
    }
}
