//! Runs an agent's handler, and answers the protocol's own messages for it.

use std::pin::pin;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tersely_message::{Message, MessageBuilder};
use tokio::task::JoinSet;

use super::delivery::Delivery;
use super::inbox::Inbox;
use super::reader::Reader;
use crate::sending::extensions::standard_answer;
use crate::sessions;
use crate::sessions::Terms;
use crate::types::error::Result;
use crate::types::fields::registered_extension;
use crate::types::letter::Letter;

/// How far back in the log a `RETRY` is followed when it names a sender's own `id`.
const MAX_RETRY_LOOKBACK: u64 = 10_000;

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Inbox {
    /// Gives each message to `handler` until this future is dropped. By default it handles one at
    /// a time; see [`concurrency`](Self::concurrency).
    ///
    /// A message is acknowledged when its handler succeeds. When that fails or panics, it comes
    /// again later. `PING`, `HELLO`, `BYE`, a session's context and questions about extensions are
    /// answered here, by the inbox's [`terms`](Self::terms), and a `RETRY` is given as the request
    /// that it repeats.
    ///
    /// # Errors
    ///
    /// It ends only when the agent is removed or the store fails.
    pub async fn serve<F>(self, handler: impl FnMut(Delivery) -> F) -> Result<()>
    where
        F: Future<Output = std::result::Result<(), Failure>> + Send + 'static,
    {
        self.serve_until(std::future::pending(), handler).await
    }

    /// Like [`serve`](Self::serve), and ends when `stop` comes. Messages in hand are given back,
    /// and have not failed.
    ///
    /// # Errors
    ///
    /// The agent is removed, or the store fails.
    pub async fn serve_until<F>(
        mut self,
        stop: impl Future<Output = ()>,
        handler: impl FnMut(Delivery) -> F,
    ) -> Result<()>
    where
        F: Future<Output = std::result::Result<(), Failure>> + Send + 'static,
    {
        tokio::select! {
            biased;
            () = stop => {}
            failed = self.serve_forever(handler) => return failed,
        }
        self.close().await
    }

    async fn serve_forever<F>(&mut self, mut handler: impl FnMut(Delivery) -> F) -> Result<()>
    where
        F: Future<Output = std::result::Result<(), Failure>> + Send + 'static,
    {
        let mut running = FuturesUnordered::new();
        loop {
            if running.len() == self.concurrency
                && let Some(settled) = running.next().await
            {
                settled?;
            }

            // Receiving isn't cancelled when a handler ends, as that would cost a write to the store.
            let mut receiving = pin!(self.next_for_handler());
            let delivery = loop {
                tokio::select! {
                    Some(settled) = running.next() => settled?,
                    delivery = &mut receiving => break delivery?,
                }
            };

            let handling = run_handler(handler(delivery.clone()));
            running.push(async move { settle(&delivery, handling.await).await });
        }
    }

    /// Waits for a message that is not the protocol's own, and settles those that are.
    async fn next_for_handler(&mut self) -> Result<Delivery> {
        loop {
            let mut delivery = self.recv().await?;
            match self.handle_protocol(&mut delivery).await {
                Ok(false) => return Ok(delivery),
                Ok(true) => settle(&delivery, Ok(())).await?,
                Err(error) => settle(&delivery, Err(error.into())).await?,
            }
        }
    }

    /// Deals with the protocol's own messages, and says whether this one needs no handler.
    async fn handle_protocol(&mut self, delivery: &mut Delivery) -> Result<bool> {
        if delivery.message().command() == "RETRY"
            && let Some(original) = retried_request(&self.reader, delivery.letter()).await?
        {
            delivery.original = Some(original);
            // The rendered text is that of the RETRY.
            delivery.rendered = None;
        }

        let letter = delivery.letter();
        let needs_no_answer = match letter.message().command() {
            // Answering the answer to a HELLO would never end.
            "HELLO" => letter.reply_links().next().is_some(),
            _ => sessions::only_sets_context(letter.message()),
        };
        if needs_no_answer {
            return Ok(true);
        }

        let Some(answer) = self.protocol_answer(letter).await? else { return Ok(false) };
        delivery.reply(answer.build()?).await?;
        Ok(true)
    }

    async fn protocol_answer(&mut self, letter: &Letter) -> Result<Option<MessageBuilder>> {
        let message = letter.message();
        if let Some(name) = registered_extension(message) {
            self.terms.support(name);
            return Ok(Some(Message::builder("ACK").field("ext", name)));
        }

        let Reader { core, agent, .. } = &*self.reader;
        Ok(match message.command() {
            "HELLO" => Some(self.terms.answer(&Terms::read(message)?)),
            "BYE" => Some(Message::builder("ACK")),
            "GET" if sessions::asks_for_context(message) => {
                Some(sessions::context_answer(core, message, agent, letter.sender()).await?)
            }
            "PING" | "GET" | "META" => {
                let directory = core.directory().await?;
                standard_answer(message, self.terms.extensions(), &directory.listing)
            }
            _ => None,
        })
    }
}

async fn settle(delivery: &Delivery, outcome: std::result::Result<(), Failure>) -> Result<()> {
    match outcome {
        Ok(()) if delivery.is_settled() => Ok(()),
        Ok(()) => delivery.ack().await,
        Err(cause) => {
            tracing::debug!(id = %delivery.id(), "handling a message failed");
            delivery.fail(&cause.to_string()).await
        }
    }
}

/// The request that a `RETRY` names, if the same sender sent it to this reader's agent.
async fn retried_request(reader: &Reader, retry: &Letter) -> Result<Option<Letter>> {
    let Some(name) = retry.reply_links().next() else { return Ok(None) };
    let store = &reader.core.store;
    let directory = reader.core.directory().await?;
    let queues = directory.queues(&reader.agent)?;
    let is_request = |letter: &Letter| {
        letter.has_name(name)
            && letter.sender() == retry.sender()
            && letter.seq() < retry.seq()
            && letter.is_in_any(queues)
    };

    if let Some(id) = retry.exact_link(name) {
        return Ok(store.get(id.seq).await?.filter(is_request));
    }

    // No store has an index of senders' own ids, so the end of the log is searched.
    let mut after = retry.seq().saturating_sub(MAX_RETRY_LOOKBACK);
    let mut latest = None;
    while after + 1 < retry.seq() {
        let page = store.page(after).await?;
        latest = page.letters.into_iter().rfind(is_request).or(latest);
        after = page.through.max(after + 1);
    }
    Ok(latest)
}

/// Runs a handler as a task of its own, so that its panic only fails its message.
async fn run_handler(
    handling: impl Future<Output = std::result::Result<(), Failure>> + Send + 'static,
) -> std::result::Result<(), Failure> {
    // Unlike a bare task, a `JoinSet` aborts the handler when serving is cancelled.
    let mut task = JoinSet::new();
    task.spawn(handling);

    match task.join_next().await {
        Some(Ok(outcome)) => outcome,
        Some(Err(error)) if error.is_panic() => {
            tracing::error!("a message's handler panicked");
            Err("the handler panicked".into())
        }
        // The runtime cancels its tasks when it shuts down.
        _ => Err("the handler panicked".into()),
    }
}
