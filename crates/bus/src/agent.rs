//! Agents: adding, listing and removing them, and the handle that acts for one.

use std::sync::Arc;

use futures_util::future::try_join_all;
use tersely_message::Message;

use crate::bus::{Bus, Receipt};
use crate::directory::{DIRECTORY, Listing};
use crate::error::{Error, ErrorKind, Result, shown};
use crate::inbox::Inbox;
use crate::mail::Mail;
use crate::name::{self, Queue, SYS};

const MOST_AGENTS: usize = 10_000;
const LONGEST_ROLE: usize = 200;

/// An agent to add: its name, and perhaps a role and groups.
#[derive(Clone, Debug)]
#[must_use]
pub struct Profile {
    name: String,
    role: Option<String>,
    groups: Vec<String>,
}

impl Profile {
    /// An agent of this name, in no group.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), role: None, groups: Vec::new() }
    }

    /// Sets the role that its notes state, as in `from=Byte(DEV)`.
    pub fn role(self, role: impl Into<String>) -> Self {
        Self { role: Some(role.into()), ..self }
    }

    /// Makes it a member of a group, any one of whom gets a message to `<group>`.
    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.groups.push(group.into());
        self
    }

    fn check(&self) -> Result<()> {
        name::check("an agent", &self.name)?;
        if self.name.eq_ignore_ascii_case(SYS) {
            return Err(Error::invalid("`SYS` is the name of the bus itself", "choose another"));
        }
        let is_role = |role: &&String| {
            let is_mark = |c: char| c.is_control() || ";=()（）".contains(c);
            (1..=LONGEST_ROLE).contains(&role.len())
                && role.trim() == *role
                && !role.contains(is_mark)
        };
        if let Some(role) = self.role.as_ref().filter(|role| !is_role(role)) {
            let hint = format!(
                "use up to {LONGEST_ROLE} bytes of words, with no `;`, `=` or round brackets"
            );
            return Err(Error::invalid(format!("{} can't be a role", shown(role)), hint));
        }
        self.groups.iter().try_for_each(|group| name::check("a group", group))
    }

    fn enter(&self, listing: &mut Listing) -> Result<()> {
        if !listing.agents.contains_key(&self.name) {
            let lower = self.name.to_lowercase();
            if let Some(twin) = listing.agents.keys().find(|other| other.to_lowercase() == lower) {
                let message = format!(
                    "{} differs from the agent {} only in case",
                    shown(&self.name),
                    shown(twin)
                );
                return Err(
                    Error::new(ErrorKind::Conflict, message).with_hint("use that name, or another")
                );
            }
            if listing.agents.len() >= MOST_AGENTS {
                return Err(Error::new(
                    ErrorKind::Full,
                    format!("the bus has its limit of {MOST_AGENTS} agents"),
                ));
            }
        }
        let member = listing.agents.entry(self.name.clone()).or_default();
        member.role = self.role.clone().or(member.role.take());
        member.groups.extend(self.groups.iter().cloned());
        Ok(())
    }
}

impl From<&str> for Profile {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Profile {
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

/// An agent as [`Bus::agents`] lists it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AgentInfo {
    /// Its name.
    pub name: String,
    /// Its role, if it has one.
    pub role: Option<String>,
    /// The groups that it is in.
    pub groups: Vec<String>,
    /// The topics that it subscribes to.
    pub topics: Vec<String>,
    /// The messages in its own inbox that it hasn't acknowledged.
    pub pending: usize,
}

impl Bus {
    /// Adds an agent. One that is there keeps its mail, gets the role if one is given, and joins the groups.
    ///
    /// # Errors
    ///
    /// A name or the role is not valid, or the name differs from another only in case.
    pub async fn add_agent(&self, profile: impl Into<Profile>) -> Result<Agent> {
        let profile = profile.into();
        profile.check()?;
        self.change(DIRECTORY, |listing| profile.enter(listing)).await?;
        self.agent(&profile.name).await
    }

    /// The handle of an agent that was added, by any process.
    ///
    /// # Errors
    ///
    /// There is none of that name. The hint gives the nearest.
    pub async fn agent(&self, name: &str) -> Result<Agent> {
        Ok(Agent { bus: self.clone(), name: self.fresh_directory().await?.agent(name)?.0.clone() })
    }

    /// All agents, by name.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn agents(&self) -> Result<Vec<AgentInfo>> {
        let directory = self.fresh_directory().await?;
        let (members, mut sizes) = (&directory.listing.agents, Vec::new());
        for some in directory.inboxes(|_, _| true).chunks(16) {
            sizes.extend(
                try_join_all(some.iter().map(|queue| self.store().size(queue)).collect::<Vec<_>>())
                    .await?,
            );
        }
        let agents = members.iter().zip(sizes).map(|((name, member), pending)| AgentInfo {
            name: name.clone(),
            role: member.role.clone(),
            groups: member.groups.iter().cloned().collect(),
            topics: member.topics.iter().cloned().collect(),
            pending,
        });
        Ok(agents.collect())
    }

    /// Removes an agent. What it hasn't acknowledged becomes dead letters, and this says how many.
    ///
    /// # Errors
    ///
    /// There is none of that name.
    pub async fn remove_agent(&self, name: &str) -> Result<usize> {
        let remove = |listing: &mut Listing| {
            listing.agents.remove(name).map(drop).ok_or_else(|| listing.unknown_agent(name))
        };
        let inbox = Queue::spelled(name);
        if let Err(error) = self.change(DIRECTORY, remove).await {
            // An earlier call may have been cut off between the agent and its mail.
            let is_half_removed = error.kind() == ErrorKind::Unknown
                && name::check("an agent", name).is_ok()
                && self.store().size(&inbox).await? > 0;
            if !is_half_removed {
                return Err(error);
            }
        }
        self.doom_all(&inbox, "its recipient was removed").await
    }
}

/// Acts for one agent, and can't send under another's name or read another's mail. Clones share it.
#[derive(Clone, Debug)]
pub struct Agent {
    pub(crate) bus: Bus,
    pub(crate) name: Arc<str>,
}

impl Agent {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Checks a message and stores it. From then on it is delivered until it is acknowledged.
    ///
    /// # Errors
    ///
    /// The message has a fault or names another sender, a recipient is unknown, its session doesn't
    /// allow it, its key is another message's, or an inbox or the disk is full: nobody gets it then.
    /// After [`ErrorKind::Store`] it
    /// may have been stored, so send it again with the same [key](Mail::key).
    pub async fn send(&self, mail: impl Into<Mail>) -> Result<Receipt> {
        self.bus.send_as(Some(&self.name), mail.into()).await
    }

    /// A reader of its mail, and of that of its groups.
    pub fn inbox(&self) -> Inbox {
        Inbox::new(self.clone())
    }

    /// Has the events of a topic sent to it from now on. `build.*` is all that begin with `build.`.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn subscribe(&self, topic: &str) -> Result<()> {
        self.send(Message::builder("SUB").field("topic", topic).build()?).await.map(drop)
    }

    /// Ends a subscription.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn unsubscribe(&self, topic: &str) -> Result<()> {
        self.send(Message::builder("UNSUB").field("topic", topic).build()?).await.map(drop)
    }

    /// Sends each subscriber of a topic an `EVT` with this `data`.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn publish(
        &self,
        topic: &str,
        data: impl Into<tersely_message::Value>,
    ) -> Result<Receipt> {
        self.send(Message::builder("PUB").field("topic", topic).field("data", data).build()?).await
    }

    /// Leaves a group. The group's mail waits for its other members, or for later ones.
    ///
    /// # Errors
    ///
    /// It is not in that group.
    pub async fn leave(&self, group: &str) -> Result<()> {
        let leave =
            |listing: &mut Listing| match listing.member_mut(&self.name)?.groups.remove(group) {
                true => Ok(()),
                false => Err(Error::new(
                    ErrorKind::Unknown,
                    format!("{} is not in the group {}", shown(&self.name), shown(group)),
                )),
            };
        self.bus.change(DIRECTORY, leave).await.map(drop)
    }
}
