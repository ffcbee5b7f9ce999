//! The tasks that this connection's agent has taken.
//!
//! A group's task is not acknowledged when the agent has read it. The server holds it until the
//! agent answers, so it passes to another member if the agent ends first.

use std::time::Duration;

use tersely_bus::internal::{give_back, is_verdict, keep_claim, still_held, title_of};
use tersely_bus::{Agent, Attendance, Delivery, Error, ErrorKind, Letter, MessageId};
use tokio::sync::Mutex;
use tracing::debug;

/// How long after this process is killed its claims pass on.
const LEASE: Duration = Duration::from_secs(10);

pub(super) struct Claims {
    pub(super) attendance: Attendance,
    held: Mutex<Vec<Delivery>>,
    /// The task that the agent's presence shows.
    shown: Mutex<Option<MessageId>>,
}

pub(super) fn is_claim(delivery: &Delivery) -> bool {
    delivery.group().is_some() && delivery.letter().is_task()
}

impl Claims {
    pub(super) fn new(attendance: Attendance) -> Self {
        Self { attendance, held: Mutex::default(), shown: Mutex::default() }
    }

    pub(super) async fn keep(&self, delivery: &Delivery) -> Result<(), Error> {
        let mut held = self.held.lock().await;
        held.push(keep_claim(delivery, LEASE).await?);
        // The agent may have answered some through its shell, or this one already.
        *held = still_held(held.clone()).await?;
        Ok(())
    }

    /// Shows others that the agent works on a task.
    pub(super) async fn show(&self, task: &Letter) -> Result<(), Error> {
        let mut shown = self.shown.lock().await;
        *shown = Some(task.id());
        self.attendance.set_doing(Some(&format!("{} {}", task.id(), title_of(task)))).await
    }

    /// The agent's only claim, if it has just one.
    pub(super) async fn only(&self) -> Option<Letter> {
        match &self.held.lock().await[..] {
            [only] => Some(only.letter().clone()),
            _ => None,
        }
    }

    /// Ends the claim on a task, if a reply says that it is done or has failed.
    pub(super) async fn answered(
        &self,
        agent: &Agent,
        task: &Letter,
        reply: &Letter,
    ) -> Result<(), Error> {
        if !is_verdict(reply, task) {
            return Ok(());
        }

        match agent.ack(&[task.id()]).await {
            Err(error) if matches!(error.kind(), ErrorKind::Conflict | ErrorKind::Forbidden) => {
                debug!(id = %task.id(), "the task that was answered is not this agent's");
            }
            acknowledged => acknowledged?,
        }
        self.held.lock().await.retain(|claim| claim.id() != task.id());

        if self.shown.lock().await.take_if(|id| *id == task.id()).is_some() {
            self.attendance.set_doing(None).await?;
        }
        Ok(())
    }

    /// Passes the claims on, and ends the agent's presence and with it its reservations.
    pub(super) async fn leave(&self) -> Result<(), Error> {
        self.attendance.leave().await?;
        for claim in self.held.lock().await.iter() {
            give_back(claim).await?;
        }
        Ok(())
    }
}
