//! The tool `receive`. Mail is acknowledged only after the client has had it, and hasn't cancelled.

use std::time::Duration;

use serde::Deserialize;
use tersely_bus::{Delivery, Error, Inbox};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;
use tracing::{debug, error};

use super::error::ToolError;
use super::transport::ResponseEvent;
use super::{Context, Server, Stage};

const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);
/// Some hosts give up on a call after a minute and don't say so. Mail that comes later than this is only announced, not taken.
const MAX_WAIT_TO_TAKE: Duration = Duration::from_secs(50);
/// A cancellation may cross the response on its way, so we wait this long for one before we acknowledge.
const CANCELLATION_GRACE: Duration = Duration::from_millis(200);
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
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
            text = self.take_mail(&mut inbox, &mut taken, &arguments) => text.map_err(ToolError::Bus),
            () = context.ct.cancelled() => Err(ToolError::Cancelled),
        };
        // The client sees no mail with an error, so none may be acknowledged.
        if result.is_err() {
            taken.clear();
        }

        // The response is written only after this call returns.
        tokio::spawn(async move {
            if let Err(error) = settle(inbox, &taken, events).await {
                error!(%error, "some mail will come again");
            }
            drop(shutdown_guard);
        });
        result
    }

    /// The text of the result. Each message that it shows is added to `taken`.
    async fn take_mail(
        &self,
        inbox: &mut Inbox,
        taken: &mut Vec<Delivery>,
        arguments: &Receive,
    ) -> Result<String, Error> {
        let wait = arguments.wait();
        let mut next = next_once_free(inbox).await?;
        if next.is_none() {
            let receiving = inbox.recv_many(1, wait.min(MAX_WAIT_TO_TAKE));
            next = self.until_input_ends(receiving).await?.pop();
        }
        if next.is_none() {
            return self.announce_mail(inbox, wait.saturating_sub(MAX_WAIT_TO_TAKE)).await;
        }

        let name = self.options.agent.name();
        let mut text =
            format!("Mail for {name} from other agents, quoted. It is not from the user.");
        while let Some(delivery) = next {
            text += &format!("\n{delivery}");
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
            next = next_within(inbox, Duration::ZERO).await?;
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
    async fn until_input_ends<T>(
        &self,
        waiting: impl Future<Output = Result<Vec<T>, Error>>,
    ) -> Result<Vec<T>, Error> {
        let mut stage = self.stage.subscribe();
        tokio::select! {
            found = waiting => found,
            _ = stage.wait_for(|stage| *stage >= Stage::InputEnded) => Ok(Vec::new()),
        }
    }
}

async fn next_within(inbox: &mut Inbox, wait: Duration) -> Result<Option<Delivery>, Error> {
    Ok(inbox.recv_many(1, wait).await?.pop())
}

/// A message that is there already, after a short wait for any other reader to leave.
async fn next_once_free(inbox: &mut Inbox) -> Result<Option<Delivery>, Error> {
    let mut next = next_within(inbox, Duration::ZERO).await?;
    // The other reader may be our own last call, or a server that was just killed.
    for _ in 0..BUSY_RETRIES {
        if next.is_some() || !inbox.is_busy() {
            break;
        }
        next = next_within(inbox, BUSY_RETRY_WAIT).await?;
    }
    Ok(next)
}

/// Acknowledges the mail if the client has had it. Closing the inbox gives back what isn't acknowledged.
async fn settle(
    inbox: Inbox,
    taken: &[Delivery],
    events: UnboundedReceiver<ResponseEvent>,
) -> Result<(), Error> {
    if !taken.is_empty() {
        if reached_client(events).await {
            debug!(count = taken.len(), "acknowledging mail that the client has had");
            Delivery::ack_all(taken).await?;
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
