//! Answers one message at a time: asks the model until it is done, and keeps to the budget.

use std::sync::Arc;

use parking_lot::Mutex;
use tersely_bus::Delivery;
use tokio::sync::mpsc::UnboundedSender;
use tracing::debug;

use super::prompt::{self, Prompt};
use super::thread::{Thread, asks_something};
use super::turn::Turn;
use super::{Error, Live, Spent, mail_tools};
use crate::model::{Chat, Failure, Reply};
use crate::tools::definitions::MAX_TOOLS;

/// How many replies with a wrong call the model may give about one message.
const MAX_ATTEMPTS: usize = 3;
/// `no_reply`, `read_message` and `forward_message`.
const MAIL_TOOLS: usize = 3;

pub(super) struct Worker {
    live: Live,
    system_prompt: String,
    /// The definitions of the tools that every message gets, with commas between them.
    common_tools: String,
    spent: Mutex<Spent>,
    /// Ends the agent: with `Ok` when the budget is spent.
    exit: UnboundedSender<Result<(), Error>>,
}

/// Why a message wasn't answered.
pub(super) enum Unanswered {
    /// Only this message fails, for this reason. It comes again later, and in the end is a dead letter.
    Failed(String),
    /// The agent ends, and the message waits for the next run.
    OverBudget,
    /// The agent ends with an error, and the message waits for the next run.
    Fatal(Error),
}

impl From<tersely_bus::Error> for Unanswered {
    fn from(error: tersely_bus::Error) -> Self {
        Self::Fatal(Error::Bus(error))
    }
}

impl Worker {
    pub(super) fn new(
        mut live: Live,
        exit: UnboundedSender<Result<(), Error>>,
    ) -> Result<Self, crate::Error> {
        live.tools = live.tools.for_replies(live.dialect);
        let provider = live.model.options.provider;

        let count = live.tools.names().count() + live.servers.tools().len() + MAIL_TOOLS;
        if count > MAX_TOOLS {
            let message = format!("{count} tools are more than the limit of {MAX_TOOLS}");
            return Err(crate::Error::new(message, "use fewer servers or extensions"));
        }

        let list = live.tools.definitions(provider)?;
        let mut definitions = vec![list[1..list.len() - 1].to_owned()];
        definitions.push(mail_tools::forward_definition(provider));
        definitions.extend(live.servers.tools().iter().map(|tool| tool.definition(provider)));
        let common_tools = definitions.join(",");

        let system_prompt = prompt::system(live.agent.name(), live.instructions.as_deref());
        Ok(Self { live, system_prompt, common_tools, spent: Mutex::default(), exit })
    }

    pub(super) fn spent(&self) -> Spent {
        *self.spent.lock()
    }

    /// Answers and settles one message. If the agent must end, this never returns.
    pub(super) async fn handle(
        self: Arc<Self>,
        delivery: Delivery,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let exit = match self.answer_and_settle(&delivery).await {
            Ok(()) if self.tokens_left().is_some() => return Ok(()),
            exit => exit,
        };

        debug!(is_over_budget = exit.is_ok(), "the agent ends");
        // This fails only if `Live::run` has returned already.
        _ = self.exit.send(exit);
        // Returning would make the inbox settle this message, or take the next.
        std::future::pending().await
    }

    async fn answer_and_settle(&self, delivery: &Delivery) -> Result<(), Error> {
        match self.answer(delivery).await {
            Ok(()) => delivery.ack().await.map_err(Error::Bus),
            Err(Unanswered::Failed(cause)) => {
                self.live.notify(&format!("{} is not answered: {cause}", delivery.id()));
                delivery.fail(&cause).await.map_err(Error::Bus)
            }
            // The message stays unsettled, and `handle` sees that no tokens are left.
            Err(Unanswered::OverBudget) => Ok(()),
            Err(Unanswered::Fatal(error)) => Err(error),
        }
    }

    /// None once either the turns or the tokens are spent.
    fn tokens_left(&self) -> Option<i64> {
        let spent = self.spent();
        let budget = self.live.budget;
        if spent.turns >= budget.turns || spent.tokens >= budget.tokens {
            return None;
        }
        Some(budget.tokens - spent.tokens)
    }

    async fn answer(&self, delivery: &Delivery) -> Result<(), Unanswered> {
        if matches!(delivery.message().command(), "ACK" | "PONG" | "NOP") {
            debug!(id = %delivery.id(), "this command needs no answer, so the model isn't asked");
            return Ok(());
        }

        let Live { bus, agent, budget, .. } = &self.live;
        let thread = Thread::read(bus, agent, delivery, budget.replies).await?;
        // This keeps two agents from answering each other for ever.
        if thread.sent().count() >= budget.replies {
            let name = agent.name();
            let limit = budget.replies;
            let cause = format!("{name} has sent its limit of {limit} messages in this thread");
            return Err(Unanswered::Failed(cause));
        }

        let prompt = prompt::for_mail(&self.live, &bus.agents().await?, &thread);
        let letter = delivery.letter();
        let may_be_silent =
            !asks_something(letter) || thread.sent().any(|sent| sent.is_reply_to(letter));
        let chat = self.chat(&prompt, may_be_silent);
        self.converse(chat, Turn::new(&self.live, &thread, may_be_silent)).await
    }

    fn chat(&self, prompt: &Prompt, may_be_silent: bool) -> Chat {
        let provider = self.live.model.options.provider;
        let mut tools = vec![self.common_tools.clone()];
        if prompt.leaves_out {
            tools.push(mail_tools::read_definition(provider));
        }
        if may_be_silent {
            tools.push(mail_tools::no_reply_definition(provider));
        }

        let tools = format!("[{}]", tools.join(","));
        Chat::new(Some(self.system_prompt.clone()), Some(tools), &prompt.text)
    }

    /// Asks the model until it has no result left to read and its calls succeed. It is told each time what was wrong.
    async fn converse(&self, mut chat: Chat, mut turn: Turn<'_>) -> Result<(), Unanswered> {
        let mut attempts = 0;
        loop {
            let reply = self.ask_model(&chat).await?;
            // A tool may change something, and the next run would call it again.
            if self.tokens_left().is_none() && reply.calls.iter().any(|call| turn.is_lookup(call)) {
                return Err(Unanswered::OverBudget);
            }

            let round = turn.run(&reply).await?;
            match &round.fault {
                None if !round.has_results_to_read => return Ok(()),
                None => {}
                Some(fault) => {
                    attempts += 1;
                    debug!(attempts, "the model's reply has a wrong call, or none");
                    if attempts == MAX_ATTEMPTS {
                        let cause = format!("the model's calls stay wrong: {fault}");
                        return Err(Unanswered::Failed(cause));
                    }
                }
            }

            let remark = round.fault.as_deref().unwrap_or("");
            chat.add_reply(self.live.model.options.provider, reply, &round.results, remark);
        }
    }

    async fn ask_model(&self, chat: &Chat) -> Result<Reply, Unanswered> {
        let tokens_left = self.tokens_left().ok_or(Unanswered::OverBudget)?;
        self.spent.lock().turns += 1;

        match self.ask_and_count(chat, tokens_left).await {
            Ok(reply) => Ok(reply),
            Err(failure) if failure.is_of_request => Err(self.blame(failure, tokens_left).await),
            Err(failure) => Err(Unanswered::Fatal(Error::Model(failure))),
        }
    }

    /// A refusal is the message's fault only if the same request without the message is accepted.
    async fn blame(&self, refusal: Failure, tokens_left: i64) -> Unanswered {
        let prompt = Prompt { text: "No mail has come. Call no_reply.".into(), leaves_out: true };
        match self.ask_and_count(&self.chat(&prompt, true), tokens_left).await {
            Ok(_) => Unanswered::Failed(refusal.message),
            Err(failure) => Unanswered::Fatal(Error::Model(failure)),
        }
    }

    async fn ask_and_count(&self, chat: &Chat, max_output: i64) -> Result<Reply, Failure> {
        let reply = self.live.model.ask(chat, max_output).await?;
        self.spent.lock().tokens += self.tokens_used(chat, &reply);
        Ok(reply)
    }

    /// The provider's count, or ours if it reports none.
    fn tokens_used(&self, chat: &Chat, reply: &Reply) -> i64 {
        let reported = reply.usage.input + reply.usage.output;
        if reported > 0 {
            return reported;
        }

        let mut texts = chat.texts();
        texts.push(reply.text.clone());
        texts.extend(reply.calls.iter().map(|call| call.arguments.clone()));
        texts.iter().map(|text| self.live.count_tokens(text) as i64).sum()
    }
}
