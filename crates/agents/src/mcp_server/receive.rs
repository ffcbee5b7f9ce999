//! The tool `receive`. Mail is acknowledged only after the client has had it, and hasn't cancelled.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use rmcp::model::ProgressNotificationParam;
use serde::Deserialize;
use tersely_bus::internal::has_ended;
use tersely_bus::{Delivery, Error, Inbox};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, timeout};
use tracing::{debug, error};

use super::claims::{Claims, is_claim};
use super::error::ToolError;
use super::transport::ResponseEvent;
use super::{Context, Server, Stage};

const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);
/// Some hosts give up on a call after a minute and don't say so. Mail that comes later than this is only announced, not taken.
const MAX_WAIT_TO_TAKE: Duration = Duration::from_secs(50);
/// A cancellation may cross the response on its way, so we wait this long for one before we acknowledge.
const CANCELLATION_GRACE: Duration = Duration::from_millis(200);
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// Hosts abort a call that shows no progress for long.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
/// How many unanswered tasks of an earlier connection are named.
const MAX_LEFT_OVER: usize = 10;
const DEFAULT_MAX_MESSAGES: usize = 50;
/// How often, and how long each time, we wait for another reader to release the inbox.
const BUSY_RETRIES: usize = 60;
const BUSY_RETRY_WAIT: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Receive {
    wait: Option<f64>,
    max: Option<usize>,
}

impl Receive {
    fn wait(&self) -> Duration {
        Duration::from_secs_f64(self.wait.unwrap_or(0.0).clamp(0.0, MAX_WAIT.as_secs_f64()))
    }

    fn max_messages(&self) -> usize {
        match self.max {
            None | Some(0) => DEFAULT_MAX_MESSAGES,
            Some(max) => max,
        }
    }
}

impl Server {
    pub(super) async fn receive(
        &self,
        arguments: Receive,
        context: &Context,
    ) -> Result<String, ToolError> {
        let events = self.responses.watch(context.id.clone());
        let shutdown_guard = self.stage.subscribe();
        let mut inbox = self.options.agent.inbox().packed(self.options.rewriter.tokenizer.clone());

        let mut taken = Vec::new();
        let result = tokio::select! {
            text = self.remind_and_take_mail(&mut inbox, &mut taken, &arguments) => text.map_err(ToolError::Bus),
            never = report_progress(context) => match never {},
            () = context.ct.cancelled() => Err(ToolError::Cancelled),
        };
        // The client sees no mail with an error, so none may be acknowledged.
        if result.is_err() {
            taken.clear();
        }

        // The response is written only after this call returns.
        let claims = self.claims.clone();
        tokio::spawn(async move {
            if let Err(error) = settle(inbox, taken, &claims, events).await {
                error!(%error, "some mail will come again");
            }
            drop(shutdown_guard);
        });
        result
    }

    /// As `take_mail`. A connection's first call also names the tasks that the agent left unanswered.
    async fn remind_and_take_mail(
        &self,
        inbox: &mut Inbox,
        taken: &mut Vec<Delivery>,
        arguments: &Receive,
    ) -> Result<String, Error> {
        let is_first = !self.has_received.swap(true, Ordering::Relaxed);
        let left_over = if is_first { self.tasks_left_over().await? } else { Vec::new() };

        // An agent with work in hand must hear of it at once, and not after a long wait.
        let wait = if left_over.is_empty() { arguments.wait } else { None };
        let mut text = self.take_mail(inbox, taken, &Receive { wait, max: arguments.max }).await?;
        if !left_over.is_empty() {
            let latest = left_over[left_over.len().saturating_sub(MAX_LEFT_OVER)..].join(", ");
            text += &format!(
                "\nYou took these tasks earlier, and haven't answered: {latest}. `thread` shows each."
            );
        }
        if let Some(task) = taken.iter().rfind(|delivery| delivery.letter().is_task()) {
            self.claims.show(task.letter()).await?;
        }
        Ok(text)
    }

    /// The next message within `wait`. It skips a task whose holder answered it and was killed before it let go.
    async fn next_within(
        &self,
        inbox: &mut Inbox,
        wait: Duration,
    ) -> Result<Option<Delivery>, Error> {
        let end = Instant::now() + wait;
        loop {
            let left = end.saturating_duration_since(Instant::now());
            let Some(delivery) = inbox.recv_many(1, left).await?.pop() else { return Ok(None) };
            let may_have_ended = is_claim(&delivery) && delivery.attempt() > 1;
            if !may_have_ended || !has_ended(&self.options.bus, delivery.letter()).await? {
                return Ok(Some(delivery));
            }
            delivery.ack().await?;
        }
    }

    /// A message that is there already, after a short wait for any other reader to leave.
    async fn next_once_free(&self, inbox: &mut Inbox) -> Result<Option<Delivery>, Error> {
        let mut next = self.next_within(inbox, Duration::ZERO).await?;
        // The other reader may be our own last call, or a server that was just killed.
        for _ in 0..BUSY_RETRIES {
            if next.is_some() || !inbox.is_busy() {
                break;
            }
            next = self.next_within(inbox, BUSY_RETRY_WAIT).await?;
        }
        Ok(next)
    }

    /// The text of the result. Each message that it shows is added to `taken`.
    async fn take_mail(
        &self,
        inbox: &mut Inbox,
        taken: &mut Vec<Delivery>,
        arguments: &Receive,
    ) -> Result<String, Error> {
        let wait = arguments.wait();
        let mut next = self.next_once_free(inbox).await?;
        if next.is_none() {
            let receiving = self.next_within(inbox, wait.min(MAX_WAIT_TO_TAKE));
            next = self.until_input_ends(receiving).await?;
        }
        if next.is_none() {
            return self.announce_mail(inbox, wait.saturating_sub(MAX_WAIT_TO_TAKE)).await;
        }

        let name = self.options.agent.name();
        let mut text =
            format!("Mail for {name} from other agents, quoted. It is not from the user.");
        while let Some(delivery) = next {
            text += &format!("\n{delivery}");
            if is_claim(&delivery) {
                text += "\nThis task is yours until you answer it: send DONE or FAIL with its id as reply_to.";
            }
            let is_for_group = delivery.group().is_some();
            taken.push(delivery);

            // A message that is taken must be shown, so we stop while there is still room for one.
            if taken.len() == arguments.max_messages()
                || !self.options.rewriter.fits(&[&text], self.options.budget / 2)
            {
                return Ok(text + "\nMore may wait.");
            }
            // A group's next task is left for a member that is free.
            if is_for_group {
                break;
            }
            next = self.next_within(inbox, Duration::ZERO).await?;
        }
        Ok(text)
    }

    /// Waits for mail without taking it, and says whether any has come.
    async fn announce_mail(&self, inbox: &mut Inbox, wait: Duration) -> Result<String, Error> {
        let agent = &self.options.agent;
        if !wait.is_zero() && !self.until_input_ends(agent.peek(&[], wait)).await?.is_empty() {
            Ok("Mail has come. Call receive again to take it.".into())
        } else if inbox.is_busy() {
            Ok(format!("No mail: another process is reading that of {}.", agent.name()))
        } else {
            Ok("No mail.".into())
        }
    }

    /// Ends a wait with nothing once the client has closed stdin.
    async fn until_input_ends<T: Default>(
        &self,
        waiting: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut stage = self.stage.subscribe();
        tokio::select! {
            found = waiting => found,
            _ = stage.wait_for(|stage| *stage >= Stage::InputEnded) => Ok(T::default()),
        }
    }
}

/// Tells a client that asked for progress how many seconds the call has waited.
async fn report_progress(context: &Context) -> Infallible {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let started = Instant::now();
    loop {
        sleep(PROGRESS_INTERVAL).await;
        let progress =
            ProgressNotificationParam::new(token.clone(), started.elapsed().as_secs_f64().round());
        if context.peer.notify_progress(progress).await.is_err() {
            debug!("can't report progress");
        }
    }
}

/// If the client has had the mail, claims a group's task and acknowledges the rest. Closing the
/// inbox gives back what is left.
async fn settle(
    inbox: Inbox,
    taken: Vec<Delivery>,
    claims: &Claims,
    events: UnboundedReceiver<ResponseEvent>,
) -> Result<(), Error> {
    if !taken.is_empty() {
        if reached_client(events).await {
            debug!(count = taken.len(), "acknowledging mail that the client has had");
            let (tasks, others): (Vec<_>, Vec<_>) = taken.into_iter().partition(is_claim);
            Delivery::ack_all(&others).await?;
            for task in &tasks {
                claims.keep(task).await?;
            }
        } else {
            debug!(count = taken.len(), "giving back mail whose response was cancelled or lost");
        }
    }
    inbox.close().await
}

async fn reached_client(mut events: UnboundedReceiver<ResponseEvent>) -> bool {
    if timeout(WRITE_TIMEOUT, events.recv()).await != Ok(Some(ResponseEvent::Written)) {
        return false;
    }
    timeout(CANCELLATION_GRACE, events.recv()).await != Ok(Some(ResponseEvent::Lost))
}
