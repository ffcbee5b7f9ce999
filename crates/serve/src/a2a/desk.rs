//! The methods of A2A, between one caller and one agent.

use std::sync::Arc;
use std::time::Duration;

use a2a::{
    A2AError, CancelTaskRequest, GetTaskRequest, JsonRpcId, SendMessageRequest, StreamResponse,
    SubscribeToTaskRequest, Task, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent,
};
use axum::response::Response;
use tersely_bus::internal::whereabouts;
use tersely_bus::{Letter, Mail, MessageId};
use tersely_message::Value;
use tokio::time::{Instant, sleep_until};

use super::task::Exchange;
use super::{Result, incoming, refused, response};
use crate::access::Caller;
use crate::{Shared, events};

/// After this, a call or a stream ends with the task as it stands.
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// Receiving a message, or giving up on it, adds nothing to the log.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub(super) struct Desk {
    pub(super) shared: Arc<Shared>,
    pub(super) caller: Caller,
    pub(super) agent: String,
}

fn is_between(letter: &Letter, sender: &str, recipient: &str) -> bool {
    letter.sender() == sender && letter.recipients().any(|own| own == recipient)
}

fn is_over(exchange: &Exchange) -> bool {
    exchange.status().state.is_terminal()
}

/// A message's id is its key on the bus.
fn unsent(error: tersely_bus::Error) -> A2AError {
    match error.first_with_key() {
        Some(first) => A2AError::invalid_params(format!(
            "this messageId was used for another message, {first}, so nothing was sent"
        )),
        None => refused(error),
    }
}

impl Desk {
    /// Those of some messages that the caller has sent to the agent.
    pub(super) async fn exchanges(&self, mut openers: Vec<Letter>) -> Result<Vec<Exchange>> {
        let (index, caller, agent) = (&self.shared.index, self.caller.agent.name(), &*self.agent);
        openers.retain(|letter| is_between(letter, caller, agent));
        let places = whereabouts(&self.shared.options.bus, &openers).await.map_err(refused)?;
        let threads = index.current().await.map_err(refused)?;
        let known: Vec<_> = openers
            .iter()
            .map(|opener| threads.standing(opener.id()).map(|_| threads.replies(opener.id())))
            .collect();
        drop(threads);
        let mut exchanges = Vec::new();
        for ((opener, places), known) in openers.into_iter().zip(places).zip(known) {
            let place = opener.recipients().zip(places).find(|(recipient, _)| *recipient == agent);
            let Some((replies, (_, whereabouts))) = known.zip(place) else { continue };
            let mut replies = index.letters(&replies).await.map_err(refused)?;
            replies.retain(|letter| {
                is_between(letter, caller, agent) || is_between(letter, agent, caller)
            });
            let context = opener
                .message()
                .get("thread")
                .and_then(Value::as_str)
                .map_or_else(|| opener.id().to_string(), String::from);
            exchanges.push(Exchange { opener, replies, context, whereabouts });
        }
        Ok(exchanges)
    }

    /// Another caller's task is as unknown as one that never was.
    async fn exchange(&self, task: &str) -> Result<Exchange> {
        let unknown = || A2AError::task_not_found(&format!("{task:.80}"));
        let opener =
            match self.shared.options.bus.letter(task.parse().map_err(|_| unknown())?).await {
                Err(error) if error.kind() == tersely_bus::ErrorKind::Unknown => {
                    return Err(unknown());
                }
                letter => letter.map_err(refused)?,
            };
        self.exchanges(vec![opener]).await?.pop().ok_or_else(unknown)
    }

    async fn again(&self, exchange: &Exchange) -> Result<Exchange> {
        self.exchange(&exchange.opener.id().to_string()).await
    }

    /// The replies are in the caller's inbox too, which nothing else would empty. `GetTask` still gives them.
    async fn handed_over(&self, exchange: &Exchange, history: Option<i32>) -> Task {
        _ = self.caller.agent.ack(&exchange.answers()).await;
        exchange.task(history)
    }

    async fn deliver(&self, request: &SendMessageRequest) -> Result<Exchange> {
        if request
            .configuration
            .as_ref()
            .is_some_and(|configuration| configuration.task_push_notification_config.is_some())
        {
            return Err(A2AError::push_notification_not_supported());
        }
        if self.caller.agent.name() == self.agent {
            return Err(A2AError::invalid_params(format!(
                "the token is that of {} itself; a caller needs one of its own name",
                self.agent
            )));
        }
        let (message, agent) = (&request.message, &self.caller.agent);
        let context = message.context_id.as_deref().filter(|id| !id.is_empty());
        let Some(task) = message.task_id.as_deref().filter(|id| !id.is_empty()) else {
            let receipt = agent.send(incoming::mail(message, &self.agent, context)?).await;
            return self.exchange(&receipt.map_err(unsent)?.id.to_string()).await;
        };
        let exchange = self.exchange(task).await?;
        if is_over(&exchange) {
            if exchange
                .last_follow_up()
                .is_some_and(|letter| incoming::is_stored_as(message, letter))
            {
                return Ok(exchange);
            }
            return Err(A2AError::unsupported_operation(format!(
                "task {task} is over; send a message with its contextId alone"
            )));
        }
        if context.is_some_and(|context| context != exchange.context) {
            return Err(A2AError::invalid_params(format!(
                "task {task} is of the context {}",
                exchange.context
            )));
        }
        let receipt =
            agent.reply(exchange.awaited().id(), incoming::mail(message, &self.agent, None)?).await;
        receipt.map_err(unsent)?;
        self.again(&exchange).await
    }

    async fn reply_count(&self, id: MessageId) -> usize {
        self.shared.index.known().await.replies(id).len()
    }

    /// The exchange once its status is another. None if it is over, or the wait must end.
    async fn changed(&self, known: &Exchange, end: Instant) -> Result<Option<Exchange>> {
        let (id, status, mut news) = (known.opener.id(), known.status(), self.shared.index.news());
        let mut seen = known.replies.len();
        while !status.state.is_terminal() {
            let replied = async {
                while self.reply_count(id).await == seen && news.changed().await.is_ok() {}
            };
            tokio::select! {
                _ = tokio::time::timeout(LOOK_AGAIN, replied) => {}
                () = sleep_until(end) => break,
                () = self.shared.stopping() => break,
            }
            self.caller.confirm().await?;
            seen = self.reply_count(id).await;
            let exchange = self.again(known).await?;
            if exchange.status() != status {
                return Ok(Some(exchange));
            }
        }
        Ok(None)
    }

    pub(super) async fn send(&self, request: SendMessageRequest) -> Result<Task> {
        let (_waiting, end) = (self.caller.begin_waiting()?, Instant::now() + LONGEST_WAIT);
        let (mut exchange, configuration) =
            (self.deliver(&request).await?, request.configuration.as_ref());
        while configuration
            .is_none_or(|configuration| configuration.return_immediately != Some(true))
            && exchange.status().state != TaskState::InputRequired
            && let Some(next) = self.changed(&exchange, end).await?
        {
            exchange = next;
        }
        Ok(self
            .handed_over(
                &exchange,
                configuration.and_then(|configuration| configuration.history_length),
            )
            .await)
    }

    pub(super) async fn get(&self, request: GetTaskRequest) -> Result<Task> {
        Ok(self.handed_over(&self.exchange(&request.id).await?, request.history_length).await)
    }

    /// Mail can't be called back, so the agent is told.
    pub(super) async fn cancel(&self, request: CancelTaskRequest) -> Result<Task> {
        let exchange = self.exchange(&request.id).await?;
        if is_over(&exchange) {
            return Err(A2AError::task_not_cancelable(&request.id));
        }
        self.caller
            .agent
            .reply(exchange.opener.id(), Mail::new("CANCEL").to(&*self.agent))
            .await
            .map_err(refused)?;
        Ok(self.handed_over(&self.again(&exchange).await?, None).await)
    }

    pub(super) async fn send_streaming(
        self,
        id: JsonRpcId,
        request: SendMessageRequest,
    ) -> Result<Response> {
        let (waiting, exchange) = (self.caller.begin_waiting()?, self.deliver(&request).await?);
        Ok(self.stream(id, exchange, waiting))
    }

    pub(super) async fn subscribe(
        self,
        id: JsonRpcId,
        request: SubscribeToTaskRequest,
    ) -> Result<Response> {
        let (waiting, exchange) = (self.caller.begin_waiting()?, self.exchange(&request.id).await?);
        match is_over(&exchange) {
            true => Err(A2AError::unsupported_operation(format!(
                "task {} is over; GetTask gives it",
                request.id
            ))),
            false => Ok(self.stream(id, exchange, waiting)),
        }
    }

    fn stream(
        self,
        id: JsonRpcId,
        mut exchange: Exchange,
        waiting: impl Send + 'static,
    ) -> Response {
        let ((events, stream), end) = (events::channel(), Instant::now() + LONGEST_WAIT);
        tokio::spawn(async move {
            let say = async |said: Result<StreamResponse>| {
                _ = events.send(events::event(&response(&id, said))).await;
            };
            let following = async {
                say(Ok(StreamResponse::Task(self.handed_over(&exchange, None).await))).await;
                while let Some(next) = self.changed(&exchange, end).await? {
                    for update in updates(self.handed_over(&next, Some(0)).await) {
                        say(Ok(update)).await;
                    }
                    if next.status().state == TaskState::InputRequired {
                        break;
                    }
                    exchange = next;
                }
                Ok(())
            };
            tokio::select! {
                followed = following => if let Err(error) = followed { say(Err(error)).await },
                () = events.closed() => {}
            }
            drop(waiting);
        });
        stream
    }
}

fn updates(Task { id: task_id, context_id, status, artifacts, .. }: Task) -> Vec<StreamResponse> {
    let of_artifact = |artifact| {
        let (task_id, context_id) = (task_id.clone(), context_id.clone());
        StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
            task_id,
            context_id,
            artifact,
            append: None,
            last_chunk: Some(true),
            metadata: None,
        })
    };
    let mut updates: Vec<_> = artifacts.into_iter().flatten().map(of_artifact).collect();
    updates.push(StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
        task_id,
        context_id,
        status,
        metadata: None,
    }));
    updates
}
