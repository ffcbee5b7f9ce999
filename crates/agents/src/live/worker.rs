//! Answers one message at a time: asks the model, sends what it calls for, and keeps to the budget.

use std::sync::Arc;

use parking_lot::Mutex;
use tersely_bus::{Delivery, ErrorKind, LogEntry, Mail, NoteDraft, Query};
use tokio::sync::mpsc::UnboundedSender;
use tracing::debug;

use super::{Error, Live, Spent, prompt};
use crate::model::{CallResult, Chat, Reply, ToolCall};
use crate::tools::{Outgoing, Tools};

const NO_REPLY: &str = "no_reply";
const NO_REPLY_DESCRIPTION: &str = "Send nothing: for thanks, or a result that needs no action.";
/// How often the model is asked about one message, while its calls are wrong.
const MAX_ATTEMPTS: usize = 3;
/// How many messages may be sent in answer to one.
const MAX_SENT: usize = 16;

pub(super) struct Worker {
    live: Live,
    system_prompt: String,
    /// The definitions of the tools for mail that needs an answer.
    sending_tools: String,
    /// The same with `no_reply`, for any other mail.
    all_tools: String,
    spent: Mutex<Spent>,
    /// Ends the agent: with `Ok` when the budget is spent.
    exit: UnboundedSender<Result<(), Error>>,
}

/// Why a message wasn't answered.
enum Unanswered {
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

/// The message that is being answered.
struct Job<'d> {
    delivery: &'d Delivery,
    /// Whether the model may send nothing.
    may_be_silent: bool,
    /// How many messages have been sent in answer, over all attempts.
    sent: usize,
}

impl Worker {
    pub(super) fn new(
        mut live: Live,
        exit: UnboundedSender<Result<(), Error>>,
    ) -> Result<Self, crate::Error> {
        live.tools = live.tools.for_replies(live.dialect);
        let provider = live.model.options.provider;
        let sending_tools = live.tools.definitions(provider)?;

        let no_reply = Tools::bare_definition(provider, NO_REPLY, NO_REPLY_DESCRIPTION);
        let open_list = sending_tools.strip_suffix(']').expect("the definitions are a JSON list");
        let all_tools = format!("{open_list},{no_reply}]");

        let system_prompt = prompt::system(live.agent.name(), live.instructions.as_deref());
        Ok(Self { live, system_prompt, sending_tools, all_tools, spent: Mutex::default(), exit })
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
                self.notify(&format!("{} is not answered: {cause}", delivery.id()));
                delivery.fail(&cause).await.map_err(Error::Bus)
            }
            // The message stays unsettled, and `handle` sees that no tokens are left.
            Err(Unanswered::OverBudget) => Ok(()),
            Err(Unanswered::Fatal(error)) => Err(error),
        }
    }

    fn notify(&self, text: &str) {
        (self.live.model.options.observer)(text);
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

        let name = self.live.agent.name();
        let thread = self.read_thread(delivery).await?;
        self.check_reply_limit(&thread)?;
        let agents = self.live.bus.agents().await?;
        let prompt = prompt::for_mail(&self.live.vocabulary, &agents, name, &thread, delivery);

        let may_be_silent = !asks_something(delivery)
            || prompt::previous_answers(name, &thread, delivery).next().is_some();
        self.converse(&prompt, Job { delivery, may_be_silent, sent: 0 }).await
    }

    async fn read_thread(&self, delivery: &Delivery) -> Result<Vec<LogEntry>, tersely_bus::Error> {
        // The agent's own messages are counted in these, so there must be many more than its limit.
        let count = self.live.budget.replies.saturating_mul(10).max(100);
        self.live.bus.log(&Query::new().thread(delivery.id().to_string()).last(count)).await
    }

    /// Keeps two agents from answering each other for ever.
    fn check_reply_limit(&self, thread: &[LogEntry]) -> Result<(), Unanswered> {
        let name = self.live.agent.name();
        let limit = self.live.budget.replies;
        let sent = thread.iter().filter(|entry| entry.letter.sender() == name).count();
        if sent >= limit {
            let cause = format!("{name} has sent its limit of {limit} messages in this thread");
            return Err(Unanswered::Failed(cause));
        }
        Ok(())
    }

    /// Asks the model until all its calls succeed, and tells it each time what was wrong.
    async fn converse(&self, prompt: &str, mut job: Job<'_>) -> Result<(), Unanswered> {
        let tools = if job.may_be_silent { &self.all_tools } else { &self.sending_tools };
        let mut chat = Chat::new(Some(self.system_prompt.clone()), Some(tools.clone()), prompt);

        let mut last_fault = String::new();
        for attempt in 1..=MAX_ATTEMPTS {
            let reply = self.ask_model(&chat, prompt).await?;
            let mut results = Vec::new();
            for call in &reply.calls {
                results.push(self.run_call(call, &mut job).await?);
            }

            let Some(fault) = fault_in(&reply, &results) else { return Ok(()) };
            debug!(id = %job.delivery.id(), attempt, "the model's reply has a wrong call, or none");
            last_fault = fault.to_owned();
            chat.add_reply(self.live.model.options.provider, reply, &results, &last_fault);
        }
        Err(Unanswered::Failed(format!("the model's calls stay wrong: {last_fault}")))
    }

    async fn ask_model(&self, chat: &Chat, prompt: &str) -> Result<Reply, Unanswered> {
        let tokens_left = self.tokens_left().ok_or(Unanswered::OverBudget)?;
        let outcome = self.live.model.ask(chat, tokens_left).await;

        let mut spent = self.spent.lock();
        spent.turns += 1;
        match outcome {
            Ok(reply) => {
                spent.tokens += self.tokens_used(prompt, &reply);
                Ok(reply)
            }
            Err(failure) if failure.is_of_request => Err(Unanswered::Failed(failure.message)),
            Err(failure) => Err(Unanswered::Fatal(Error::Model(failure))),
        }
    }

    /// The provider's count, or ours if it reports none.
    fn tokens_used(&self, prompt: &str, reply: &Reply) -> i64 {
        let reported = reply.usage.input + reply.usage.output;
        if reported > 0 {
            return reported;
        }

        let mut texts = vec![self.system_prompt.as_str(), &self.all_tools, prompt, &reply.text];
        texts.extend(reply.calls.iter().map(|call| call.arguments.as_str()));
        // If the tokenizer fails, each byte counts as a token, so that the budget still runs out.
        texts.iter().map(|text| self.live.tokenizer.count(text).unwrap_or(text.len()) as i64).sum()
    }

    async fn run_call(&self, call: &ToolCall, job: &mut Job<'_>) -> Result<CallResult, Unanswered> {
        if call.tool == NO_REPLY && (job.may_be_silent || job.sent > 0) {
            self.notify(&format!("{} needs no answer", label(job.delivery)));
            return Ok(CallResult::success("Nothing is sent."));
        }
        if job.sent == MAX_SENT {
            let text = format!("no more than {MAX_SENT} messages may answer one");
            return Ok(CallResult::error(text));
        }

        match self.live.tools.read_call(self.live.agent.name(), &call.tool, &call.arguments) {
            Ok(outgoing) => self.send(mail_of(outgoing), job).await,
            Err(error) => Ok(CallResult::error(error.to_string())),
        }
    }

    async fn send(&self, mail: Mail, job: &mut Job<'_>) -> Result<CallResult, Unanswered> {
        let receipt = match job.delivery.reply(mail).await {
            Ok(receipt) => receipt,
            Err(error) => {
                return match error.kind() {
                    ErrorKind::Store => Err(error.into()),
                    ErrorKind::Full => Err(Unanswered::Failed(error.to_string())),
                    // The model can fix any other fault, such as an unknown receiver.
                    _ => Ok(CallResult::error(error.to_string())),
                };
            }
        };

        // The bus stores the same answer to one message only once.
        if receipt.is_repeat {
            return Ok(CallResult::success(format!("Sent before, as {}.", receipt.id)));
        }
        job.sent += 1;
        self.notify(&format!("{} is answered by {}", label(job.delivery), receipt.id));
        Ok(CallResult::success(format!("Sent as {}. Don't send it again.", receipt.id)))
    }
}

fn label(delivery: &Delivery) -> String {
    format!("{} from {}", delivery.id(), delivery.letter().sender())
}

fn asks_something(delivery: &Delivery) -> bool {
    let body = delivery.letter().note().and_then(|note| note.body());
    let is_question = body.is_some_and(|body| body.trim_end().ends_with('?'));
    is_question || matches!(delivery.message().command(), "DO" | "REQ" | "GET")
}

/// What is wrong with a reply, in words for the model.
fn fault_in<'r>(reply: &Reply, results: &'r [CallResult]) -> Option<&'r str> {
    if let Some(error) = results.iter().find(|result| result.is_error) {
        Some(&error.text)
    } else if !results.is_empty() {
        None
    } else if reply.is_cut_off {
        Some("The reply was cut off. Call a tool, and be brief.")
    } else {
        Some("Words reach nobody. Call a tool.")
    }
}

fn mail_of(outgoing: Outgoing) -> Mail {
    match outgoing {
        Outgoing::Command(message) => Mail::new(message),
        Outgoing::Note { header, body } => {
            let mut draft = NoteDraft::new(body);
            for (key, value) in header {
                draft = draft.field(key, value);
            }
            draft.into()
        }
    }
}
