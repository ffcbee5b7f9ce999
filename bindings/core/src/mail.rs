//! Reading an agent's mail.
//!
//! A handler of the other language is never called from here. It asks for a message, settles that, and asks for the next.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Instant;

use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use tersely::bus::internal::Shown;
use tersely::bus::{self, Delivery, Inbox, Letter};
use tokio::sync::{Mutex, mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use crate::bus::{duration, mail_in, receipt};
use crate::fault::{Fault, Result, written};

/// A letter with its JSON form, and with `more` fields.
pub(crate) fn shown<M: Serialize>(
    letter: &Letter,
    text: Option<Cow<str>>,
    more: M,
) -> impl Serialize + use<M> {
    #[derive(Serialize)]
    struct Whole<M> {
        #[serde(flatten)]
        letter: Shown,
        message: Option<Box<RawValue>>,
        #[serde(flatten)]
        more: M,
    }
    let message = RawValue::from_string(letter.message().to_json()).ok();
    Whole { letter: Shown::new(letter, text.unwrap_or_else(|| letter.text())), message, more }
}

/// An inbox. Clones share it.
#[derive(Clone)]
pub struct Reader {
    state: Arc<Mutex<State>>,
    is_closed: watch::Sender<bool>,
    is_serving: bool,
}

/// What a bus keeps of a reader, so that one that is dropped still gives back its mail.
pub(crate) struct WeakReader(Weak<Mutex<State>>, watch::Sender<bool>, bool);

impl WeakReader {
    pub(crate) fn upgrade(&self) -> Option<Reader> {
        Some(Reader { state: self.0.upgrade()?, is_closed: self.1.clone(), is_serving: self.2 })
    }
}

#[derive(Default)]
enum State {
    Open(Box<Inbox>),
    Serving {
        /// Each message with what lets the next one come.
        handed: mpsc::UnboundedReceiver<(Delivery, oneshot::Sender<()>)>,
        last: Option<oneshot::Sender<()>>,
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
}

impl Reader {
    pub(crate) fn new(inbox: Inbox, is_serving: bool) -> Self {
        Self {
            state: Arc::new(State::Open(Box::new(inbox)).into()),
            is_closed: watch::Sender::new(false),
            is_serving,
        }
    }

    pub(crate) fn downgrade(&self) -> WeakReader {
        WeakReader(Arc::downgrade(&self.state), self.is_closed.clone(), self.is_serving)
    }

    fn closing(&self) -> impl Future<Output = ()> + use<> {
        let mut is_closed = self.is_closed.subscribe();
        async move { _ = is_closed.wait_for(|is_closed| *is_closed).await }
    }

    fn serve(&self, inbox: Inbox) -> State {
        let (hand, handed) = mpsc::unbounded_channel();
        let handler = move |delivery| {
            let (done, ended) = oneshot::channel();
            _ = hand.send((delivery, done));
            async { Ok(ended.await?) }
        };
        State::Serving {
            handed,
            last: None,
            task: tokio::spawn(inbox.serve_until(self.closing(), handler)),
        }
    }

    /// The next message. None once `wait` has passed, or the reader is closed.
    pub async fn next(&self, wait: Option<f64>) -> Result<Option<Handed>> {
        let (wait, started) = (duration(wait.unwrap_or(f64::INFINITY))?, Instant::now());
        // Another call may be waiting on the same inbox.
        let Ok(mut state) = tokio::time::timeout(wait, self.state.lock()).await else {
            return Ok(None);
        };
        let wait = wait.saturating_sub(started.elapsed());
        *state = match std::mem::take(&mut *state) {
            State::Open(inbox) if self.is_serving => self.serve(*inbox),
            other => other,
        };
        match &mut *state {
            State::Open(inbox) => tokio::select! {
                biased;
                () = self.closing() => Ok(None),
                deliveries = inbox.recv_many(1, wait) => Ok(deliveries?.pop().map(Handed::new)),
            },
            State::Serving { handed, last, .. } => {
                _ = last.take().map(|done| done.send(()));
                let (delivery, done) =
                    handed.recv().await.filter(|_| !*self.is_closed.borrow()).unzip();
                *last = done;
                Ok(delivery.map(Handed::new))
            }
            State::Closed => Ok(None),
        }
    }

    /// Gives back what isn't acknowledged. If serving has ended by a failure, this is it.
    pub async fn close(&self) -> Result<()> {
        self.is_closed.send_replace(true);
        let mut state = self.state.lock().await;
        match std::mem::take(&mut *state) {
            State::Open(inbox) => Ok(inbox.close().await?),
            State::Serving { task, handed: _handed, last: _last } => {
                Ok(task.await.map_err(Fault::lost)??)
            }
            State::Closed => Ok(()),
        }
    }
}

impl Handed {
    fn new(delivery: Delivery) -> Self {
        Self { delivery, is_settled: Arc::default() }
    }

    /// What it is, as JSON.
    pub fn describe(&self) -> String {
        let delivery = &self.delivery;
        written(&shown(
            delivery.letter(),
            Some(delivery.text()),
            json!({"attempt": delivery.attempt(), "group": delivery.group()}),
        ))
    }

    /// Answers its sender, and gives the receipt.
    pub async fn reply(&self, mail: &str) -> Result<String> {
        Ok(receipt(self.delivery.reply(mail_in(mail)?).await?))
    }

    /// Acknowledges it, or with a cause fails it. Only the first call that succeeds counts.
    pub async fn settle(&self, cause: Option<&str>) -> Result<()> {
        match cause {
            _ if self.is_settled.load(Ordering::Relaxed) => {}
            Some(cause) => self.delivery.fail(cause).await?,
            None => self.delivery.ack().await?,
        }
        self.is_settled.store(true, Ordering::Relaxed);
        Ok(())
    }
}
