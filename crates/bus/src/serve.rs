//! Runs an agent's handler, and answers the protocol's own messages for it.

use tersely_message::{Message, MessageBuilder};
use tokio::task::JoinSet;

use crate::delivery::Delivery;
use crate::error::Result;
use crate::inbox::Inbox;
use crate::letter::Letter;
use crate::session::{self, Terms};
use crate::system::{self, registered_by};

/// How far back in the log a `RETRY` is followed when it names a sender's own `id`.
const RETRY_REACH: u64 = 10_000;

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Inbox {
    /// Gives each message to `handler`, one at a time, until this future is dropped.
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

    /// Like [`serve`](Self::serve), and ends when `stop` comes. A message in hand is given back, and has not failed.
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
            failed = self.hand_over(handler) => return failed,
        }
        self.close().await
    }

    async fn hand_over<F>(&mut self, mut handler: impl FnMut(Delivery) -> F) -> Result<()>
    where
        F: Future<Output = std::result::Result<(), Failure>> + Send + 'static,
    {
        loop {
            let mut delivery = self.recv().await?;
            let outcome = match self.answer(&mut delivery).await {
                Ok(true) => Ok(()),
                Ok(false) => run(handler(delivery.clone())).await,
                Err(error) => Err(error.to_string()),
            };
            match outcome {
                Ok(()) if delivery.is_settled() => {}
                Ok(()) => delivery.ack().await?,
                Err(cause) => delivery.fail(&cause).await?,
            }
        }
    }

    /// Says whether the message needs no handler.
    async fn answer(&mut self, delivery: &mut Delivery) -> Result<bool> {
        if delivery.message().command() == "RETRY" {
            delivery.original = self.repeated_by(delivery.letter()).await?;
            delivery.wording.take_if(|_| delivery.original.is_some());
        }
        let letter = delivery.letter();
        let is_last_word = match letter.message().command() {
            "HELLO" => letter.answers().next().is_some(),
            _ => session::only_sets_context(letter.message()),
        };
        if is_last_word {
            return Ok(true);
        }
        let Some(answer) = self.answer_to(letter).await? else { return Ok(false) };
        delivery.reply(answer.build()?).await.map(|_| true)
    }

    async fn answer_to(&mut self, letter: &Letter) -> Result<Option<MessageBuilder>> {
        let (message, agent) = (letter.message(), &self.reader.agent);
        if let Some(name) = registered_by(message) {
            self.terms.support(name);
            return Ok(Some(Message::builder("ACK").field("ext", name)));
        }
        Ok(match message.command() {
            "HELLO" => Some(self.terms.answer(&Terms::read(message)?)),
            "BYE" => Some(Message::builder("ACK")),
            "GET" if session::asks_for_context(message) => {
                Some(agent.bus.context_answer(message, &agent.name, letter.sender()).await?)
            }
            "PING" | "GET" | "META" => system::common_answer(
                message,
                self.terms.extensions(),
                &agent.bus.directory().await?.listing,
            ),
            _ => None,
        })
    }

    /// The request that a `RETRY` names, if its sender sent that to this agent.
    async fn repeated_by(&self, retry: &Letter) -> Result<Option<Letter>> {
        let (bus, Some(name)) = (self.reader.bus(), retry.answers().next()) else {
            return Ok(None);
        };
        let directory = bus.directory().await?;
        let own = directory.agent(&self.reader.agent.name)?.1;
        let is_request = |letter: &Letter| {
            letter.is_called(name)
                && letter.sender() == retry.sender()
                && letter.seq() < retry.seq()
                && own.iter().any(|queue| letter.envelope().queues.contains(queue))
        };
        if let Some(id) = retry.exact_link(name) {
            return Ok(bus.store().get(id.seq).await?.filter(is_request));
        }
        let (mut after, mut latest) = (retry.seq().saturating_sub(RETRY_REACH), None);
        while after + 1 < retry.seq() {
            let page = bus.store().page(after).await?;
            latest = page.letters.into_iter().rfind(is_request).or(latest);
            after = page.through.max(after + 1);
        }
        Ok(latest)
    }
}

/// Runs a handler as a task of its own, so that its panic is only its failure.
async fn run(
    handling: impl Future<Output = std::result::Result<(), Failure>> + Send + 'static,
) -> std::result::Result<(), String> {
    let mut task = JoinSet::new();
    task.spawn(handling);
    match task.join_next().await {
        Some(Ok(outcome)) => outcome.map_err(|failure| failure.to_string()),
        _ => Err("the handler panicked".into()),
    }
}
