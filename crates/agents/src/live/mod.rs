//! Puts a model on the bus: it reads its mail, and answers by calling tools.

mod briefing;

use parking_lot::Mutex;
use std::sync::Arc;

use tersely_bus::{Agent, Bus, Delivery, ErrorKind, Mail, NoteDraft, Query};
use tersely_message::Dialect;
use tersely_message::a2al::Vocabulary;
use tersely_pack::Tokenizer;
use tokio::sync::mpsc;

use crate::model::{Chat, Model, Reply};
use crate::tools::{Said, Tools};

const NO_REPLY: &str = "no_reply";
/// How often the model is asked about one message, while its calls are wrong.
const MOST_TRIES: usize = 3;
/// How many messages one reply of the model may send.
const MOST_CALLS: usize = 16;

/// How much an agent may do.
#[derive(Clone, Copy)]
pub struct Budget {
    /// Replies of the model.
    pub turns: i64,
    /// Tokens read and written.
    pub tokens: i64,
    /// Its own messages in one thread.
    pub replies: usize,
}

/// What a live agent is made of.
pub struct Live {
    /// The bus.
    pub bus: Bus,
    /// Who it is there.
    pub agent: Agent,
    /// What does its thinking.
    pub model: Model,
    /// What its user tells it.
    pub instructions: Option<String>,
    /// The terms that are explained to it where mail uses them.
    pub vocabulary: Vocabulary,
    /// What it can send.
    pub tools: Tools,
    /// The dialect that it answers in, if it isn't free to choose.
    pub dialect: Option<Dialect>,
    /// When it stops.
    pub budget: Budget,
    /// Packs its mail, and counts where the provider doesn't.
    pub tokenizer: Tokenizer,
}

/// What an agent has used.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    /// Replies of the model.
    pub turns: i64,
    /// Tokens read and written.
    pub tokens: i64,
}

/// Why a message wasn't answered.
enum Setback {
    /// It comes again later, and in the end is a dead letter.
    Message(String),
    /// The agent ends, and the message waits for the next. Without a cause, the budget is spent.
    Agent(Option<String>),
}

impl From<tersely_bus::Error> for Setback {
    fn from(error: tersely_bus::Error) -> Self {
        Self::Agent(Some(error.to_string()))
    }
}

struct Worker {
    live: Live,
    system: String,
    /// The tools for mail that asks something, and with `no_reply` those for any other.
    sending: String,
    definitions: String,
    spent: Mutex<Spent>,
    ending: mpsc::UnboundedSender<Option<String>>,
}

impl Live {
    /// Answers mail until the budget is spent or `stop` comes. A message is acknowledged once its answer is stored.
    ///
    /// # Errors
    ///
    /// The provider or the bus fails. The message in hand waits on.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> Result<Spent, String> {
        self.tools = self.tools.for_replies(self.dialect);
        let provider = self.model.options.provider;
        let sending = self.tools.definitions(provider).map_err(|error| error.to_string())?;
        let silence = Tools::bare_definition(
            provider,
            NO_REPLY,
            "Send nothing: for thanks, or a result that needs no action.",
        );
        let definitions = format!("{},{silence}]", &sending[..sending.len() - 1]);
        let (inbox, (ending, mut ended)) =
            (self.agent.inbox().packed(self.tokenizer.clone()), mpsc::unbounded_channel());
        let worker = Arc::new(Worker {
            system: briefing::system(self.agent.name(), self.instructions.as_deref()),
            live: self,
            sending,
            definitions,
            spent: Mutex::default(),
            ending,
        });
        let mut cause = None;
        let stop = async {
            tokio::select! {
                own = ended.recv() => cause = own.flatten(),
                () = stop => {}
            }
        };
        let served = inbox.serve_until(stop, |delivery| worker.clone().handle(delivery)).await;
        cause.or(served.err().map(|error| error.to_string())).map_or(Ok(*worker.spent.lock()), Err)
    }
}

fn asks_something(delivery: &Delivery) -> bool {
    let is_question = delivery
        .letter()
        .note()
        .and_then(|note| note.body())
        .is_some_and(|body| body.trim_end().ends_with('?'));
    is_question || matches!(delivery.message().command(), "DO" | "REQ" | "GET")
}

impl Worker {
    fn tell(&self, text: &str) {
        (self.live.model.options.observer)(text);
    }

    async fn handle(
        self: Arc<Self>,
        delivery: Delivery,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let outcome = match self.answer(&delivery).await {
            Ok(()) => delivery.ack().await.map_err(Setback::from),
            Err(Setback::Message(cause)) => {
                self.tell(&format!("{} is not answered: {cause}", delivery.id()));
                delivery.fail(&cause).await.map_err(Setback::from)
            }
            ending => ending,
        };
        match outcome {
            Err(Setback::Agent(cause)) => _ = self.ending.send(cause),
            _ if self.tokens_left().is_none() => _ = self.ending.send(None),
            _ => return Ok(()),
        }
        // To return would settle the message, or take the next.
        std::future::pending().await
    }

    fn tokens_left(&self) -> Option<i64> {
        let (Spent { turns, tokens }, budget) = (*self.spent.lock(), self.live.budget);
        (turns < budget.turns && tokens < budget.tokens).then_some(budget.tokens - tokens)
    }

    async fn answer(&self, delivery: &Delivery) -> Result<(), Setback> {
        let (Live { bus, agent, budget, .. }, id) = (&self.live, delivery.id());
        if matches!(delivery.message().command(), "ACK" | "PONG" | "NOP") {
            return Ok(());
        }
        let thread = bus
            .log(
                &Query::new()
                    .thread(id.to_string())
                    .last(budget.replies.saturating_mul(10).max(100)),
            )
            .await?;
        if thread.iter().filter(|entry| entry.letter.sender() == agent.name()).count()
            >= budget.replies
        {
            return Err(Setback::Message(format!(
                "{} has sent its limit of {} messages in this thread",
                agent.name(),
                budget.replies
            )));
        }
        let prompt = briefing::prompt(
            &self.live.vocabulary,
            &bus.agents().await?,
            agent.name(),
            &thread,
            delivery,
        );
        let may_be_silent = !asks_something(delivery)
            || briefing::answers(agent.name(), &thread, delivery).next().is_some();
        let tools = if may_be_silent { &self.definitions } else { &self.sending };
        let mut chat = Chat::new(Some(self.system.clone()), Some(tools.clone()), &prompt);
        let (mut sent, mut fault) = (0, String::new());
        for _ in 0..MOST_TRIES {
            let reply = self.ask(&chat, &prompt).await?;
            let results = self.carry_out(&reply, delivery, may_be_silent, &mut sent).await?;
            fault = match results.iter().find_map(|result| result.as_ref().err()) {
                Some(fault) => fault.clone(),
                None if reply.is_cut_off && results.is_empty() => {
                    "The reply was cut off. Call a tool, and be brief.".into()
                }
                None if results.is_empty() => "Words reach nobody. Call a tool.".into(),
                None => return Ok(()),
            };
            chat.answer(self.live.model.options.provider, reply, &results, &fault);
        }
        Err(Setback::Message(format!("the model's calls stay wrong: {fault}")))
    }

    async fn ask(&self, chat: &Chat, prompt: &str) -> Result<Reply, Setback> {
        let reply =
            self.live.model.ask(chat, self.tokens_left().ok_or(Setback::Agent(None))?).await;
        let mut spent = self.spent.lock();
        spent.turns += 1;
        let reply = reply.map_err(|failure| {
            if failure.is_of_request {
                Setback::Message(failure.message)
            } else {
                Setback::Agent(Some(failure.message))
            }
        })?;
        let texts = [&self.system, &self.definitions, prompt, &reply.text]
            .into_iter()
            .chain(reply.calls.iter().map(|call| call.arguments.as_str()));
        let counted =
            || texts.map(|text| self.live.tokenizer.count(text).unwrap_or(text.len()) as i64).sum();
        spent.tokens += Some(reply.usage.input + reply.usage.output)
            .filter(|tokens| *tokens > 0)
            .unwrap_or_else(counted);
        Ok(reply)
    }

    /// What became of each call, in words for the model.
    async fn carry_out(
        &self,
        reply: &Reply,
        delivery: &Delivery,
        may_be_silent: bool,
        sent: &mut usize,
    ) -> Result<Vec<Result<String, String>>, Setback> {
        let mut results = Vec::new();
        for call in &reply.calls {
            results.push(
                match self.live.tools.read(self.live.agent.name(), &call.tool, &call.arguments) {
                    _ if call.tool == NO_REPLY && (may_be_silent || *sent > 0) => {
                        self.tell(&format!(
                            "{} from {} needs no answer",
                            delivery.id(),
                            delivery.letter().sender()
                        ));
                        Ok("Nothing is sent.".into())
                    }
                    _ if *sent == MOST_CALLS => {
                        Err(format!("no more than {MOST_CALLS} messages may answer one"))
                    }
                    Ok(said) => self.send(said, delivery, sent).await?,
                    Err(error) => Err(error.to_string()),
                },
            );
        }
        Ok(results)
    }

    async fn send(
        &self,
        said: Said,
        delivery: &Delivery,
        sent: &mut usize,
    ) -> Result<Result<String, String>, Setback> {
        let mail = match said {
            Said::Command(message) => Mail::new(message),
            Said::Note { header, body } => header
                .into_iter()
                .fold(NoteDraft::new(body), |draft, (key, value)| draft.field(key, value))
                .into(),
        };
        // The bus stores the same answer to one message once.
        match delivery.reply(mail).await {
            Ok(receipt) if receipt.is_repeat => Ok(Ok(format!("Sent before, as {}.", receipt.id))),
            Ok(receipt) => {
                *sent += 1;
                self.tell(&format!(
                    "{} from {} is answered by {}",
                    delivery.id(),
                    delivery.letter().sender(),
                    receipt.id
                ));
                Ok(Ok(format!("Sent as {}. Don't send it again.", receipt.id)))
            }
            Err(error) if error.kind() == ErrorKind::Store => Err(error.into()),
            Err(error) if error.kind() == ErrorKind::Full => {
                Err(Setback::Message(error.to_string()))
            }
            Err(error) => Ok(Err(error.to_string())),
        }
    }
}
