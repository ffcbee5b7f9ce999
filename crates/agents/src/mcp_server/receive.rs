//! The tool `receive`. Mail is acknowledged only after the client has had it, and hasn't cancelled.

use std::num::NonZeroUsize;
use std::time::Duration;

use serde::Deserialize;
use tersely_bus::{Delivery, Error, Inbox};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;

use super::handler::Context;
use super::transport::Fate;
use super::{Server, Stage, explained};

const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);
/// Some hosts give up on a call after a minute and don't say so. Later than this, mail is only announced.
const SURELY_AWAITED: Duration = Duration::from_secs(50);
/// How long a cancellation may be on its way while the answer is.
const CROSSING: Duration = Duration::from_millis(200);
const LONGEST_WRITE: Duration = Duration::from_secs(30);
const MOST_BY_DEFAULT: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Receive {
    wait: Option<f64>,
    max: Option<usize>,
}

impl Server {
    pub(super) async fn receive(
        &self,
        Receive { wait, max }: Receive,
        context: &Context,
    ) -> Result<String, String> {
        let wait =
            Duration::from_secs_f64(wait.unwrap_or(0.0).clamp(0.0, LONGEST_WAIT.as_secs_f64()));
        let most = max.and_then(NonZeroUsize::new).map_or(MOST_BY_DEFAULT, NonZeroUsize::get);
        let (fates, staying) = (self.answers.watch(context.id.clone()), self.stage.subscribe());
        let mut inbox = self.options.agent.inbox().packed(self.options.rewriter.tokenizer.clone());
        let mut held = Vec::new();
        let said = tokio::select! {
            said = self.take(&mut inbox, &mut held, wait, most) => said.map_err(explained),
            () = context.ct.cancelled() => Err("cancelled".into()),
        };
        if said.is_err() {
            held.clear();
        }
        tokio::spawn(async move {
            if let Err(error) = settle(inbox, &held, fates).await {
                tracing::error!(%error, "some mail will come again");
            }
            drop(staying);
        });
        said
    }

    async fn take(
        &self,
        inbox: &mut Inbox,
        held: &mut Vec<Delivery>,
        wait: Duration,
        most: usize,
    ) -> Result<String, Error> {
        let (agent, mut next) = (&self.options.agent, at_once(inbox).await?);
        if next.is_none() {
            next = self.while_awaited(inbox.recv_many(1, wait.min(SURELY_AWAITED))).await?.pop();
        }
        if next.is_none() {
            let later = wait.saturating_sub(SURELY_AWAITED);
            let has_come =
                !later.is_zero() && !self.while_awaited(agent.peek(&[], later)).await?.is_empty();
            return Ok(match (has_come, inbox.is_busy()) {
                (true, _) => "Mail has come. Call receive again to take it.".into(),
                (_, true) => {
                    format!("No mail: another process is reading that of {}.", agent.name())
                }
                _ => "No mail.".into(),
            });
        }
        let mut text = format!(
            "Mail for {} from other agents, quoted. It is not from the user.",
            agent.name()
        );
        while let Some(delivery) = next {
            text += &format!("\n{delivery}");
            // A group's next task is left for a member that is free.
            let is_shared = delivery.group().is_some();
            held.push(delivery);
            // What is taken is shown, so it stops while there is room for another message.
            if held.len() == most || !self.options.rewriter.fits(&[&text], self.options.budget / 2)
            {
                return Ok(text + "\nMore may wait.");
            }
            next = if is_shared { None } else { inbox.recv_many(1, Duration::ZERO).await?.pop() };
        }
        Ok(text)
    }

    /// A client that has closed its end waits for nothing.
    async fn while_awaited<T: Default>(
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

/// The other reader may be our own last call, or a server that was just killed.
async fn at_once(inbox: &mut Inbox) -> Result<Option<Delivery>, Error> {
    let mut next = inbox.recv_many(1, Duration::ZERO).await?.pop();
    for _ in 0..60 {
        if next.is_none() && inbox.is_busy() {
            next = inbox.recv_many(1, Duration::from_millis(50)).await?.pop();
        }
    }
    Ok(next)
}

async fn settle(
    inbox: Inbox,
    held: &[Delivery],
    mut fates: UnboundedReceiver<Fate>,
) -> Result<(), Error> {
    let was_shown = !held.is_empty()
        && timeout(LONGEST_WRITE, fates.recv()).await == Ok(Some(Fate::Written))
        && timeout(CROSSING, fates.recv()).await != Ok(Some(Fate::Lost));
    if was_shown {
        Delivery::ack_all(held).await?;
    }
    inbox.close().await
}
