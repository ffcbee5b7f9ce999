//! The methods of A2A, between one caller and one agent.

use std::sync::Arc;
use std::time::Duration;

use a2a::{A2AError, CancelTaskRequest, GetTaskRequest, SendMessageRequest, Task, TaskState};
use tersely_bus::internal::{DeliveryStatus, delivery_status};
use tersely_bus::{ErrorKind, Letter, Mail, MessageId};
use tokio::time::{Instant, sleep_until, timeout};
use tracing::warn;

use super::task::Exchange;
use super::{Result, a2a_error, incoming, non_empty};
use crate::Shared;
use crate::access::Caller;

/// After this, a call or a stream ends with the task as it stands.
pub(super) const MAX_WAIT: Duration = Duration::from_secs(3600);
/// Receiving a message, or giving up on it, adds nothing to the log. So a wait also looks this often.
const RECHECK_INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Service {
    pub(super) shared: Arc<Shared>,
    pub(super) caller: Caller,
    /// The name of the agent that is called.
    pub(super) agent: String,
}

impl Service {
    pub(super) async fn send(&self, request: SendMessageRequest) -> Result<Task> {
        let _wait_permit = self.caller.begin_waiting()?;
        let deadline = Instant::now() + MAX_WAIT;
        let configuration = request.configuration.as_ref();
        let return_immediately = configuration.and_then(|given| given.return_immediately);
        let history_length = configuration.and_then(|given| given.history_length);

        let mut exchange = self.deliver(&request).await?;
        if return_immediately != Some(true) {
            while exchange.status().state != TaskState::InputRequired
                && let Some(changed) = self.wait_for_change(&exchange, deadline).await?
            {
                exchange = changed;
            }
        }
        Ok(self.hand_over(&exchange, history_length).await)
    }

    pub(super) async fn get(&self, request: GetTaskRequest) -> Result<Task> {
        let exchange = self.exchange(&request.id).await?;
        Ok(self.hand_over(&exchange, request.history_length).await)
    }

    pub(super) async fn cancel(&self, request: CancelTaskRequest) -> Result<Task> {
        let exchange = self.exchange(&request.id).await?;
        if exchange.is_over() {
            return Err(A2AError::task_not_cancelable(&request.id));
        }

        // Mail can't be called back, so the agent is told.
        let cancel = Mail::new("CANCEL").to(&*self.agent);
        self.caller.agent.reply(exchange.opener.id(), cancel).await.map_err(a2a_error)?;

        let cancelled = self.reload(&exchange).await?;
        Ok(self.hand_over(&cancelled, None).await)
    }

    /// Puts a request's message on the bus, to begin a task or to go on with one.
    pub(super) async fn deliver(&self, request: &SendMessageRequest) -> Result<Exchange> {
        if let Some(configuration) = &request.configuration
            && configuration.task_push_notification_config.is_some()
        {
            return Err(A2AError::push_notification_not_supported());
        }
        // The two sides of a task are told apart by their names.
        if self.caller.agent.name() == self.agent {
            return Err(A2AError::invalid_params(format!(
                "the token is that of {} itself; a caller needs one of its own name",
                self.agent
            )));
        }

        let message = &request.message;
        match non_empty(&message.task_id) {
            Some(task_id) => self.continue_task(task_id, message).await,
            None => self.begin_task(message).await,
        }
    }

    async fn begin_task(&self, message: &a2a::Message) -> Result<Exchange> {
        let mail = incoming::mail(message, &self.agent, non_empty(&message.context_id))?;
        let receipt = self.caller.agent.send(mail).await.map_err(send_error)?;
        self.exchange(&receipt.id.to_string()).await
    }

    async fn continue_task(&self, task_id: &str, message: &a2a::Message) -> Result<Exchange> {
        let exchange = self.exchange(task_id).await?;
        if exchange.is_over() {
            // A client that lost the response may repeat its last message after the task has ended.
            if let Some(letter) = exchange.last_follow_up()
                && incoming::is_stored_as(message, letter)
            {
                return Ok(exchange);
            }
            return Err(A2AError::unsupported_operation(format!(
                "task {task_id} is over; send a message with its contextId alone"
            )));
        }
        if non_empty(&message.context_id).is_some_and(|context| context != exchange.context) {
            return Err(A2AError::invalid_params(format!(
                "task {task_id} is of the context {}",
                exchange.context
            )));
        }

        // A reply takes its thread from the message that it answers.
        let mail = incoming::mail(message, &self.agent, None)?;
        self.caller.agent.reply(exchange.reply_target().id(), mail).await.map_err(send_error)?;
        self.reload(&exchange).await
    }

    /// The task as the caller gets it, whose replies then count as delivered.
    pub(super) async fn hand_over(&self, exchange: &Exchange, history_length: Option<i32>) -> Task {
        // The replies are in the caller's inbox too, which nothing else would empty. `GetTask` still gives them.
        if let Err(error) = self.caller.agent.ack(&exchange.agent_replies()).await {
            warn!(kind = ?error.kind(), "can't acknowledge a task's replies for its caller");
        }
        exchange.task(history_length)
    }

    /// The exchange once its status has changed. None if the task is over, or the wait must end.
    pub(super) async fn wait_for_change(
        &self,
        known: &Exchange,
        deadline: Instant,
    ) -> Result<Option<Exchange>> {
        let status = known.status();
        if status.state.is_terminal() {
            return Ok(None);
        }

        let id = known.opener.id();
        let mut news = self.shared.index.news();
        let mut replies_seen = known.replies.len();
        loop {
            // Other traffic in the log doesn't end this wait, so it causes no reload.
            let new_reply = async {
                while self.reply_count(id).await == replies_seen && news.changed().await.is_ok() {}
            };
            tokio::select! {
                _ = timeout(RECHECK_INTERVAL, new_reply) => {}
                () = sleep_until(deadline) => return Ok(None),
                () = self.shared.stopping() => return Ok(None),
            }
            self.caller.recheck_token().await?;

            replies_seen = self.reply_count(id).await;
            let exchange = self.reload(known).await?;
            if exchange.status() != status {
                return Ok(Some(exchange));
            }
        }
    }

    async fn reply_count(&self, id: MessageId) -> usize {
        self.shared.index.known().await.replies(id).len()
    }

    async fn reload(&self, exchange: &Exchange) -> Result<Exchange> {
        self.exchange(&exchange.opener.id().to_string()).await
    }

    /// The exchange of one task. Another caller's task gets the same error as one that doesn't exist.
    pub(super) async fn exchange(&self, task_id: &str) -> Result<Exchange> {
        let Ok(id) = task_id.parse() else { return Err(task_not_found(task_id)) };
        let opener = match self.shared.options.bus.letter(id).await {
            Ok(letter) => letter,
            Err(error) if error.kind() == ErrorKind::Unknown => {
                return Err(task_not_found(task_id));
            }
            Err(error) => return Err(a2a_error(error)),
        };
        self.exchanges(vec![opener]).await?.pop().ok_or_else(|| task_not_found(task_id))
    }

    /// The exchanges that some messages begin. Those that aren't from the caller to the agent are left out.
    pub(super) async fn exchanges(&self, mut openers: Vec<Letter>) -> Result<Vec<Exchange>> {
        let caller = self.caller.agent.name();
        let agent = self.agent.as_str();
        openers.retain(|letter| is_from_to(letter, caller, agent));
        let all_states =
            delivery_status(&self.shared.options.bus, &openers).await.map_err(a2a_error)?;
        let all_reply_ids = self.reply_ids(&openers).await?;

        let mut exchanges = Vec::new();
        for ((opener, states), reply_ids) in openers.into_iter().zip(all_states).zip(all_reply_ids)
        {
            let Some(reply_ids) = reply_ids else { continue };
            let Some(state) = state_for(agent, &opener, states) else { continue };

            let mut replies = self.shared.index.letters(&reply_ids).await.map_err(a2a_error)?;
            replies.retain(|letter| {
                is_from_to(letter, caller, agent) || is_from_to(letter, agent, caller)
            });
            exchanges.push(Exchange::new(opener, replies, state));
        }
        Ok(exchanges)
    }

    /// The ids of the replies to each letter, or None for a letter that the index doesn't hold.
    async fn reply_ids(&self, letters: &[Letter]) -> Result<Vec<Option<Vec<MessageId>>>> {
        let threads = self.shared.index.current().await.map_err(a2a_error)?;
        let mut all_ids = Vec::new();
        for id in letters.iter().map(Letter::id) {
            let is_indexed = threads.place_of(id).is_some();
            all_ids.push(if is_indexed { Some(threads.replies(id)) } else { None });
        }
        Ok(all_ids)
    }
}

fn is_from_to(letter: &Letter, sender: &str, recipient: &str) -> bool {
    letter.sender() == sender && letter.recipients().any(|name| name == recipient)
}

/// One recipient's state. `states` has one for each of the letter's recipients.
fn state_for(
    recipient: &str,
    letter: &Letter,
    states: Vec<DeliveryStatus>,
) -> Option<DeliveryStatus> {
    let index = letter.recipients().position(|name| name == recipient)?;
    states.into_iter().nth(index)
}

fn task_not_found(task_id: &str) -> A2AError {
    A2AError::task_not_found(&format!("{task_id:.80}"))
}

fn send_error(error: tersely_bus::Error) -> A2AError {
    // The client knows the bus's key as its `messageId`.
    match error.first_with_key() {
        Some(first) => A2AError::invalid_params(format!(
            "this messageId was used for another message, {first}, so nothing was sent"
        )),
        None => a2a_error(error),
    }
}
