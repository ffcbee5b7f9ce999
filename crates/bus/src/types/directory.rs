//! Who is on the bus, what they subscribe to, and the extensions that are registered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tersely_message::Message;
use tersely_message::ail::{Checker, Extensions};

use super::error::{Error, Result, quoted};
use super::name;
use super::name::{HUMAN, Queue};
use crate::time::Time;

/// The key of the document that holds the [`Listing`].
pub(crate) const DIRECTORY: &str = "directory";

/// The directory as it is stored.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Listing {
    pub(crate) agents: BTreeMap<String, Member>,
    /// Each extension's registration as AIL, by its name with the version.
    pub(crate) extensions: BTreeMap<String, String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Member {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) role: Option<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) groups: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) topics: BTreeSet<String>,
    /// Other names that its mail may be addressed to, in lower case.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) aliases: BTreeSet<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tokens: Vec<Grant>,
}

/// What is stored of a bearer token.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub(crate) id: String,
    pub(crate) hash: String,
    pub(crate) at: Time,
}

impl Listing {
    pub(crate) fn member_mut(&mut self, agent: &str) -> Result<&mut Member> {
        if !self.agents.contains_key(agent) {
            return Err(self.unknown_agent(agent));
        }
        Ok(self.agents.entry(agent.into()).or_default())
    }

    pub(crate) fn unknown_agent(&self, agent: &str) -> Error {
        let error = name::unknown("agent", agent, self.agents.keys().map(String::as_str));
        if self.agents.values().any(|member| member.groups.contains(agent)) {
            let group = quoted(&format!("<{agent}>"));
            return error.with_hint(format!("it is a group; write {group} for any one member"));
        }
        error
    }

    /// The agent of this name in any case.
    pub(crate) fn agent_ignoring_case(&self, name: &str) -> Option<&String> {
        let lower = name.to_lowercase();
        self.agents.keys().find(|agent| agent.to_lowercase() == lower)
    }

    pub(crate) fn agent_with_alias(&self, alias: &str) -> Option<&String> {
        let lower = alias.to_lowercase();
        self.agents.iter().find(|(_, member)| member.aliases.contains(&lower)).map(|(name, _)| name)
    }

    /// Gives an agent an alias, and takes it from any other.
    pub(crate) fn set_alias(&mut self, agent: &str, alias: &str) -> Result<()> {
        let lower = alias.to_lowercase();
        for member in self.agents.values_mut() {
            member.aliases.remove(&lower);
        }
        self.member_mut(agent)?.aliases.insert(lower);
        Ok(())
    }

    pub(crate) fn registration(&self, extension: &str) -> Option<Message> {
        let parsed = self.extensions.get(extension)?.parse();
        if parsed.is_err() {
            tracing::warn!("an extension's stored registration can't be parsed, and is ignored");
        }
        parsed.ok()
    }

    /// The schemas of these extensions, skipping any that isn't registered.
    pub(crate) fn schemas<'n>(&self, names: impl Iterator<Item = &'n String>) -> Extensions {
        let mut extensions = Extensions::new();
        for registration in names.filter_map(|name| self.registration(name)) {
            if extensions.register(&registration).is_err() {
                tracing::warn!("an extension's stored schema is not valid, and is ignored");
            }
        }
        extensions
    }
}

/// One version of the listing, indexed for routing.
#[derive(Debug)]
pub(crate) struct Directory {
    pub(crate) version: u64,
    pub(crate) listing: Listing,
    pub(crate) checker: Checker,
    /// Agents by the hashes of their tokens.
    pub(crate) holders: HashMap<String, Arc<str>>,
    agents: HashMap<Arc<str>, Vec<Queue>>,
    groups: BTreeMap<String, Queue>,
}

impl Directory {
    pub(crate) fn new(version: u64, listing: Listing, strict: bool) -> Self {
        let mut holders = HashMap::default();
        let mut agents = HashMap::default();
        let mut groups = BTreeMap::new();
        for (name, member) in &listing.agents {
            let name: Arc<str> = name.as_str().into();
            // A store of 0.1 may have an agent named `human`, with tokens.
            if name::refuse_human(&name).is_ok() {
                holders
                    .extend(member.tokens.iter().map(|grant| (grant.hash.clone(), name.clone())));
            }

            let mut queues = vec![Queue::new(&name)];
            for group in &member.groups {
                let queue = groups.entry(group.clone()).or_insert_with(|| Queue::of_group(group));
                queues.push(queue.clone());
            }
            agents.insert(name, queues);
        }
        agents.entry(HUMAN.into()).or_insert_with(|| vec![Queue::new(HUMAN)]);

        let checker =
            Checker::new().strict(strict).extensions(listing.schemas(listing.extensions.keys()));
        Self { version, listing, checker, holders, agents, groups }
    }

    /// An agent's name, as a string that is cheap to clone.
    pub(crate) fn agent(&self, agent: &str) -> Result<&Arc<str>> {
        match self.agents.get_key_value(agent) {
            Some((name, _)) => Ok(name),
            None => Err(self.listing.unknown_agent(agent)),
        }
    }

    /// The queues that an agent reads: its inbox, and then those of its groups.
    pub(crate) fn queues(&self, agent: &str) -> Result<&[Queue]> {
        match self.agents.get(agent) {
            Some(queues) => Ok(queues),
            None => Err(self.listing.unknown_agent(agent)),
        }
    }

    pub(crate) fn inbox(&self, agent: &str) -> Result<&Queue> {
        Ok(&self.queues(agent)?[0])
    }

    /// The inbox that a receiver's name leads to: that of the agent, or of the one with this alias.
    pub(crate) fn inbox_for(&self, name: &str) -> Result<&Queue> {
        if !self.agents.contains_key(name)
            && let Some(agent) = self.listing.agent_with_alias(name)
        {
            return self.inbox(agent);
        }
        self.inbox(name)
    }

    pub(crate) fn group(&self, group: &str) -> Result<&Queue> {
        match self.groups.get(group) {
            Some(queue) => Ok(queue),
            None => Err(name::unknown("group", group, self.groups.keys().map(String::as_str))),
        }
    }

    /// The inboxes of the agents that `is_wanted`, by name.
    pub(crate) fn inboxes(&self, is_wanted: impl Fn(&str, &Member) -> bool) -> Vec<Queue> {
        let wanted = self.listing.agents.iter().filter(|(name, member)| is_wanted(name, member));
        wanted.filter_map(|(name, _)| self.inbox(name).ok().cloned()).collect()
    }
}
