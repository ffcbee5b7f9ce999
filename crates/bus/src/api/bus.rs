//! The handle on a bus.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tersely_message::ail::Extensions;

use super::agent::Agent;
use crate::agents::{AgentInfo, Profile};
use crate::core::Core;
use crate::dead_letters::DeadLetter;
use crate::folders::Folders;
use crate::log::{Follower, LogEntry, Query};
use crate::presence::{Attendance, Seat};
use crate::reservations::Reservation;
use crate::sending::Receipt;
use crate::store::Store;
use crate::tasks::Task;
use crate::types::error::Result;
use crate::types::id::MessageId;
use crate::types::letter::Letter;
use crate::types::mail::{Mail, NoteDraft};
use crate::types::name::HUMAN;
use crate::types::options::Options;
use crate::{agents, dead_letters, log, presence, receiving, reservations, sending, tasks};

/// The router between agents, over one store. Clones share it.
///
/// It can act for any agent. Give an agent's code only its [`Agent`].
#[derive(Clone)]
pub struct Bus {
    pub(crate) core: Arc<Core>,
}

impl Options {
    /// A bus within this process, which ends with it.
    pub fn memory(self) -> Bus {
        Bus::new(Store::memory(), self)
    }

    /// Opens the bus in a SQLite file, or at a `nats://` or `tls://` URL. It is made if it isn't
    /// there.
    ///
    /// # Errors
    ///
    /// The file is not a bus, the server can't be reached, or a later release wrote the store.
    pub async fn open(self, location: impl AsRef<OsStr>) -> Result<Bus> {
        let store = Store::open(location.as_ref()).await?;
        Ok(Bus::new(store, self))
    }
}

impl Bus {
    fn new(store: Store, options: Options) -> Self {
        Self { core: Arc::new(Core::new(store, options)) }
    }

    /// [`Options::memory`] with the defaults.
    pub fn memory() -> Self {
        Options::new().memory()
    }

    /// [`Options::open`] with the defaults.
    ///
    /// # Errors
    ///
    /// As that.
    pub async fn open(location: impl AsRef<OsStr>) -> Result<Self> {
        Options::new().open(location).await
    }

    /// Adds an agent. One that is there keeps its mail, gets the role if one is given, and joins
    /// the groups.
    ///
    /// # Errors
    ///
    /// A name or the role is not valid, or the name differs from another only in case.
    pub async fn add_agent(&self, profile: impl Into<Profile>) -> Result<Agent> {
        let name = agents::add(&self.core, profile.into()).await?;
        Ok(Agent { bus: self.clone(), name })
    }

    /// Adds an agent as [`add_agent`](Self::add_agent) does, and shows it as present.
    ///
    /// # Errors
    ///
    /// As that, or the name is [`HUMAN`].
    pub async fn take_seat(&self, seat: Seat) -> Result<Attendance> {
        presence::take_seat(self.core.clone(), seat).await
    }

    /// Sends a note from [`HUMAN`]. It needs a topic unless it is a reply, and a reply also
    /// acknowledges what it answers.
    ///
    /// # Errors
    ///
    /// As [`Agent::send`](crate::Agent::send).
    pub async fn tell(&self, note: NoteDraft, reply_to: Option<MessageId>) -> Result<Receipt> {
        let human = self.agent(HUMAN).await?;
        let Some(id) = reply_to else { return human.send(note).await };

        let receipt = human.reply(id, note).await?;
        if self.letter(id).await?.recipients().any(|name| name == HUMAN) {
            human.ack(&[id]).await?;
        }
        Ok(receipt)
    }

    /// Each `DO` and `REQ` of the log with its state, oldest first.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn tasks(&self) -> Result<Vec<Task>> {
        tasks::all(&self.core).await
    }

    /// Those of the [`tasks`](Self::tasks) that are open or claimed.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn unfinished_tasks(&self) -> Result<Vec<Task>> {
        tasks::unfinished(&self.core).await
    }

    /// The reservations that hold now, oldest first.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn reservations(&self) -> Result<Vec<Reservation>> {
        reservations::list(&self.core).await
    }

    /// Those of some files that an agent other than `except` has reserved, each with its reservation.
    /// The paths are from the repository's root.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn reserved(
        &self,
        files: &[String],
        except: Option<&str>,
    ) -> Result<Vec<(String, Reservation)>> {
        reservations::covering(&self.core, files, except).await
    }

    /// The handle of an agent that was added, by any process.
    ///
    /// # Errors
    ///
    /// There is none of that name. The hint gives the nearest.
    pub async fn agent(&self, name: &str) -> Result<Agent> {
        let directory = self.core.fresh_directory().await?;
        Ok(Agent { bus: self.clone(), name: directory.agent(name)?.clone() })
    }

    /// All agents, by name.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn agents(&self) -> Result<Vec<AgentInfo>> {
        agents::list(&self.core).await
    }

    /// Removes an agent. What it hasn't acknowledged becomes dead letters, and this says how many.
    ///
    /// # Errors
    ///
    /// There is none of that name.
    pub async fn remove_agent(&self, name: &str) -> Result<usize> {
        agents::remove(&self.core, name).await
    }

    /// The extensions that agents have registered with `META`.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn extensions(&self) -> Result<Extensions> {
        let listing = &self.core.fresh_directory().await?.listing;
        Ok(listing.schemas(listing.extensions.keys()))
    }

    /// Sends a message as the agent that it names as its sender.
    ///
    /// # Errors
    ///
    /// As [`Agent::send`](crate::Agent::send), or it names no sender.
    pub async fn send(&self, mail: impl Into<Mail>) -> Result<Receipt> {
        let receipt = sending::send(&self.core, None, mail.into()).await?;
        receiving::end_claims(&self.core, receipt).await;
        Ok(receipt)
    }

    /// A message by its id.
    ///
    /// # Errors
    ///
    /// The bus has no such message, or the store fails.
    pub async fn letter(&self, id: MessageId) -> Result<Letter> {
        self.core.letter(id).await
    }

    /// The messages that a query chooses, oldest first. Reading them changes nothing.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn log(&self, query: &Query) -> Result<Vec<LogEntry>> {
        log::read(&self.core, query).await
    }

    /// Gives what [`log`](Self::log) does, and from then on what is sent.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn follow(&self, query: &Query) -> Result<Follower> {
        Follower::new(self.core.clone(), query).await
    }

    /// Removes the messages of at least this age from the log, with their keys, and says how many.
    ///
    /// Those that a recipient hasn't acknowledged stay. So do dead letters, and the replies to
    /// both.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn prune(&self, age: Duration) -> Result<usize> {
        log::prune(&self.core, age).await
    }

    /// The dead letters, oldest first. What has expired in an inbox that nobody reads is among
    /// them.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn dead_letters(&self) -> Result<Vec<DeadLetter>> {
        dead_letters::list(&self.core).await
    }

    /// Delivers a dead letter again, with no expiry, to each recipient that it died for.
    ///
    /// # Errors
    ///
    /// It is no dead letter, or such a recipient is no longer on the bus.
    pub async fn replay(&self, id: MessageId) -> Result<()> {
        dead_letters::replay(&self.core, id).await
    }

    /// Takes a message off the dead letters. It stays in the log until it is pruned.
    ///
    /// # Errors
    ///
    /// It is no dead letter.
    pub async fn discard(&self, id: MessageId) -> Result<()> {
        dead_letters::discard(&self.core, id).await
    }

    /// A bridge to the inbox folders under `root`. It keeps its record in `root/.tersely`.
    ///
    /// # Errors
    ///
    /// `root` is not a folder that can be written, or another process has this bridge open.
    pub fn folders(&self, root: impl AsRef<Path>) -> Result<Folders> {
        Folders::open(self.core.clone(), root.as_ref())
    }
}

impl fmt::Debug for Bus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bus").field("options", &self.core.options).finish_non_exhaustive()
    }
}
