//! Adds, lists and removes agents.

use std::sync::Arc;

use futures_util::future::try_join_all;

use crate::core::Core;
use crate::presence::Presence;
use crate::types::directory::{DIRECTORY, Listing};
use crate::types::error::{Error, ErrorKind, Result, quoted};
use crate::types::name;
use crate::types::name::{HUMAN, Queue, SYS};
use crate::{dead_letters, presence, reservations};

/// How many inboxes are counted at a time.
const MAX_CONCURRENT: usize = 16;
const MAX_AGENTS: usize = 10_000;
const MAX_ROLE_BYTES: usize = 200;

/// An agent to add: its name, and perhaps a role and groups.
#[derive(Clone, Debug)]
#[must_use]
pub struct Profile {
    name: String,
    role: Option<String>,
    groups: Vec<String>,
    aliases: Vec<String>,
}

impl Profile {
    /// An agent of this name, in no group.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), role: None, groups: Vec::new(), aliases: Vec::new() }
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

    /// Lets mail reach it under another name too, in any case. Any other agent loses that alias.
    pub fn alias(mut self, alias: impl Into<String>) -> Self {
        self.aliases.push(alias.into());
        self
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn renamed(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        name::check("an agent", &self.name)?;
        if self.name.eq_ignore_ascii_case(SYS) {
            return Err(Error::invalid("`SYS` is the name of the bus itself", "choose another"));
        }

        if let Some(role) = &self.role
            && !is_valid_role(role)
        {
            let hint = format!(
                "use up to {MAX_ROLE_BYTES} bytes of words, with no `;`, `=` or round brackets"
            );
            return Err(Error::invalid(format!("{} can't be a role", quoted(role)), hint));
        }
        for group in &self.groups {
            name::check("a group", group)?;
        }
        for alias in &self.aliases {
            name::check("an alias", alias)?;
            name::refuse_human(alias)?;
        }
        Ok(())
    }

    fn add_to(&self, listing: &mut Listing) -> Result<()> {
        if !listing.agents.contains_key(&self.name) {
            if self.name != HUMAN {
                name::refuse_human(&self.name)?;
            }
            if let Some(other) = listing.agent_ignoring_case(&self.name) {
                let reason = format!(
                    "{} differs from the agent {} only in case",
                    quoted(&self.name),
                    quoted(other)
                );
                return Err(
                    Error::new(ErrorKind::Conflict, reason).with_hint("use that name, or another")
                );
            }
            if listing.agents.len() >= MAX_AGENTS {
                let reason = format!("the bus has reached its limit of {MAX_AGENTS} agents");
                return Err(Error::new(ErrorKind::Full, reason));
            }
        }

        let member = listing.agents.entry(self.name.clone()).or_default();
        if self.role.is_some() {
            member.role = self.role.clone();
        }
        member.groups.extend(self.groups.iter().cloned());
        for alias in &self.aliases {
            listing.set_alias(&self.name, alias)?;
        }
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

/// An agent as [`Bus::agents`](crate::Bus::agents) lists it.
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
    /// The other names that reach it, in lower case.
    pub aliases: Vec<String>,
    /// Where it is, or was last. None if it has never [taken a seat](crate::Bus::take_seat).
    pub presence: Option<Presence>,
}

/// A role stands in a note's header, as in `from=Byte(DEV);`, so it can't hold that punctuation.
fn is_valid_role(role: &str) -> bool {
    (1..=MAX_ROLE_BYTES).contains(&role.len())
        && role.trim() == role
        && !role.contains(|c: char| c.is_control() || ";=()（）".contains(c))
}

/// Adds an agent or updates its profile, and gives its name.
pub(crate) async fn add(core: &Core, profile: Profile) -> Result<Arc<str>> {
    profile.check()?;
    core.change(DIRECTORY, |listing| profile.add_to(listing)).await?;
    Ok(core.fresh_directory().await?.agent(&profile.name)?.clone())
}

pub(crate) async fn list(core: &Core) -> Result<Vec<AgentInfo>> {
    let directory = core.fresh_directory().await?;
    let mut sizes = Vec::new();
    for inboxes in directory.inboxes(|_, _| true).chunks(MAX_CONCURRENT) {
        let counts: Vec<_> = inboxes.iter().map(|inbox| core.store.size(inbox)).collect();
        sizes.extend(try_join_all(counts).await?);
    }

    let mut presences = presence::all(core).await?;
    let agents =
        directory.listing.agents.iter().zip(sizes).map(|((name, member), pending)| AgentInfo {
            name: name.clone(),
            role: member.role.clone(),
            groups: member.groups.iter().cloned().collect(),
            topics: member.topics.iter().cloned().collect(),
            pending,
            aliases: member.aliases.iter().cloned().collect(),
            presence: presences.remove(name),
        });
    Ok(agents.collect())
}

/// Removes an agent, and says how many of its messages became dead letters.
pub(crate) async fn remove(core: &Core, name: &str) -> Result<usize> {
    let removed = core
        .change(DIRECTORY, |listing: &mut Listing| match listing.agents.remove(name) {
            Some(_) => Ok(()),
            None => Err(listing.unknown_agent(name)),
        })
        .await;

    let inbox = Queue::new(name);
    if let Err(error) = removed {
        // An earlier call may have been cut off between removing the agent and removing its mail.
        let is_half_removed = error.kind() == ErrorKind::Unknown
            && name::check("an agent", name).is_ok()
            && core.store.size(&inbox).await? > 0;
        if !is_half_removed {
            return Err(error);
        }
    }
    reservations::release(core, name, &[]).await?;
    presence::forget(core, name).await?;
    dead_letters::drain(core, &inbox, "its recipient was removed").await
}

pub(crate) async fn leave_group(core: &Core, agent: &str, group: &str) -> Result<()> {
    core.change(DIRECTORY, |listing: &mut Listing| {
        if !listing.member_mut(agent)?.groups.remove(group) {
            let reason = format!("{} is not in the group {}", quoted(agent), quoted(group));
            return Err(Error::new(ErrorKind::Unknown, reason));
        }
        Ok(())
    })
    .await?;
    Ok(())
}
