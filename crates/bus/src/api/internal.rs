//! Entries for the other Tersely crates that take a [`Bus`] or an [`Agent`].

use super::agent::Agent;
use super::bus::Bus;
use crate::delivery_state::DeliveryStatus;
use crate::log::index::Index;
use crate::receiving::status;
use crate::types::error::Result;
use crate::types::letter::Letter;

/// For each letter, where it is for each of its [recipients](Letter::recipients). It changes
/// nothing.
///
/// # Errors
///
/// The store fails.
pub async fn delivery_status(bus: &Bus, letters: &[Letter]) -> Result<Vec<Vec<DeliveryStatus>>> {
    status::of_letters(&bus.core, letters).await
}

/// Whether an agent has sent a letter, or may receive it.
///
/// # Errors
///
/// The agent was removed, or the store fails.
pub async fn is_party_to(agent: &Agent, letter: &Letter) -> Result<bool> {
    let directory = agent.core().directory().await?;
    let queues = directory.queues(agent.name())?;
    Ok(letter.sender() == agent.name() || letter.is_in_any(queues))
}

impl Index {
    /// An index that has read nothing yet.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn open(bus: Bus) -> Result<Self> {
        Self::new(bus.core).await
    }
}
