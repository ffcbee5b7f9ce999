//! Who is on the bus, what they subscribe to, and the extensions that are registered.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tersely_message::Message;
use tersely_message::ail::{Checker, Extensions};

use crate::error::{Error, Result, shown};
use crate::name::{self, Queue};
use crate::tokens::Grant;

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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tokens: Vec<Grant>,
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
        match self.agents.values().any(|member| member.groups.contains(agent)) {
            true => error.with_hint(format!(
                "it is a group; write {} for any one member",
                shown(&format!("<{agent}>"))
            )),
            false => error,
        }
    }

    pub(crate) fn registration(&self, extension: &str) -> Option<Message> {
        self.extensions.get(extension)?.parse().ok()
    }

    /// Those of these extensions that are registered.
    pub(crate) fn schemas<'n>(&self, names: impl Iterator<Item = &'n String>) -> Extensions {
        let mut extensions = Extensions::new();
        // Each was checked when it was registered.
        names
            .filter_map(|name| self.registration(name))
            .for_each(|schema| _ = extensions.register(&schema));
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
        let groups = listing.agents.values().flat_map(|member| &member.groups);
        let groups: BTreeMap<_, _> =
            groups.map(|group| (group.clone(), Queue::of_group(group))).collect();
        let agents = listing.agents.iter().map(|(name, member)| {
            let shared = member.groups.iter().map(|group| groups[group].clone());
            (name.as_str().into(), std::iter::once(Queue::spelled(name)).chain(shared).collect())
        });
        let checker =
            Checker::new().strict(strict).extensions(listing.schemas(listing.extensions.keys()));
        let holders = listing.agents.iter().flat_map(|(name, member)| {
            member.tokens.iter().map(|grant| (grant.hash.clone(), name.as_str().into()))
        });
        Self {
            version,
            holders: holders.collect(),
            agents: agents.collect(),
            groups,
            checker,
            listing,
        }
    }

    /// An agent's name, to share, and the queues that it reads, its own first.
    pub(crate) fn agent(&self, agent: &str) -> Result<(&Arc<str>, &[Queue])> {
        let (name, queues) =
            self.agents.get_key_value(agent).ok_or_else(|| self.listing.unknown_agent(agent))?;
        Ok((name, queues))
    }

    pub(crate) fn inbox(&self, agent: &str) -> Result<&Queue> {
        Ok(&self.agent(agent)?.1[0])
    }

    pub(crate) fn group(&self, group: &str) -> Result<&Queue> {
        let unknown = || name::unknown("group", group, self.groups.keys().map(String::as_str));
        self.groups.get(group).ok_or_else(unknown)
    }

    /// The inboxes of the agents that `is_wanted`, by name.
    pub(crate) fn inboxes(&self, is_wanted: impl Fn(&str, &Member) -> bool) -> Vec<Queue> {
        let wanted = self.listing.agents.iter().filter(|(name, member)| is_wanted(name, member));
        wanted.filter_map(|(name, _)| self.inbox(name).ok().cloned()).collect()
    }
}
