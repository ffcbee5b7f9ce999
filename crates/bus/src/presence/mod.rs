//! Who is there, where, and on what.
//!
//! Each agent has a document with a *visit* for each process that acts for it. It is apart from the
//! directory, whose changes wake every reader.

mod attendance;
mod lock;
mod names;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

pub(crate) use self::attendance::take_seat;
pub use self::attendance::{Attendance, Seat};
pub(crate) use self::names::{agent_of_process, name_for_window};
use crate::core::Core;
use crate::store::from_json;
use crate::time::{Time, millis, now, system_time};
use crate::types::error::Result;
use crate::types::text::one_line;

const FOLDER: &str = "presence";
/// How long an agent counts as there after its last sign of life.
const LEASE: Duration = Duration::from_secs(20);
/// The visit of a client that checks in over HTTP. Those of processes have random ids.
const REMOTE_VISIT: u64 = 0;

/// Where an agent is, or was last.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Presence {
    /// Whether it is there now.
    pub is_here: bool,
    /// When it came, or if it has gone, when it was last seen.
    pub since: SystemTime,
    /// The root of its worktree.
    pub worktree: Option<PathBuf>,
    /// The branch that is checked out there.
    pub branch: Option<String>,
    /// What it works on.
    pub doing: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    agent: String,
    /// The name that its process asked for, if that was taken and it got this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    instead_of: Option<String>,
    /// The oldest first. The last one stays when it has ended, to say where the agent was.
    visits: Vec<Visit>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Visit {
    id: u64,
    since: Time,
    seen: Time,
    has_left: bool,
    worktree: Option<String>,
    branch: Option<String>,
    doing: Option<String>,
    /// The process that started it, which for an MCP server is the coding agent.
    host: Option<u32>,
}

impl Visit {
    fn is_open(&self) -> bool {
        // On the visitor's own machine its lock tells at once, and also while it is suspended.
        !self.has_left && lock::is_held(self).unwrap_or_else(|| now() < self.seen + millis(LEASE))
    }
}

impl Record {
    fn open_visit(&self) -> Option<&Visit> {
        self.visits.iter().find(|visit| visit.is_open())
    }

    /// Stores a visit, and drops the others that have ended.
    fn enter(&mut self, agent: &str, visit: &Visit) {
        self.agent = agent.into();
        self.visits.retain(|other| other.id != visit.id && other.is_open());
        self.visits.push(visit.clone());
        self.visits.sort_by_key(|visit| visit.since);
    }

    fn presence(&self) -> Option<Presence> {
        let open = self.open_visit();
        let visit = open.or_else(|| self.visits.iter().max_by_key(|visit| visit.seen))?;
        Some(Presence {
            is_here: open.is_some(),
            since: system_time(if open.is_some() { visit.since } else { visit.seen }),
            worktree: visit.worktree.as_ref().map(PathBuf::from),
            branch: visit.branch.clone(),
            doing: open.and_then(|visit| visit.doing.clone()),
        })
    }
}

fn key_of(agent: &str) -> String {
    format!("{FOLDER}/{agent}")
}

async fn record_of(core: &Core, agent: &str) -> Result<Record> {
    Ok(core.document(&key_of(agent)).await?.0)
}

async fn records(core: &Core) -> Result<Vec<Record>> {
    let documents = core.store.list(FOLDER).await?;
    documents.iter().map(|document| from_json("presence", &document.text)).collect()
}

/// The presence of each agent that has one.
pub(crate) async fn all(core: &Core) -> Result<BTreeMap<String, Presence>> {
    let records = records(core).await?;
    Ok(records
        .iter()
        .filter_map(|record| Some((record.agent.clone(), record.presence()?)))
        .collect())
}

/// The ids of an agent's visits that go on, the oldest first.
pub(crate) async fn open_visits(core: &Core, agent: &str) -> Result<Vec<u64>> {
    let record = record_of(core, agent).await?;
    Ok(record.visits.iter().filter(|visit| visit.is_open()).map(|visit| visit.id).collect())
}

/// Says that an agent on another machine is there, for one lease.
pub(crate) async fn check_in(
    core: &Core,
    agent: &str,
    worktree: Option<&str>,
    doing: Option<&str>,
) -> Result<()> {
    core.change(&key_of(agent), |record: &mut Record| {
        let earlier =
            record.visits.iter().find(|visit| visit.id == REMOTE_VISIT && visit.is_open());
        let visit = Visit {
            id: REMOTE_VISIT,
            since: earlier.map_or_else(now, |visit| visit.since),
            seen: now(),
            worktree: worktree.map(one_line),
            doing: doing.map(one_line),
            ..Visit::default()
        };
        record.enter(agent, &visit);
        Ok(())
    })
    .await?;
    Ok(())
}

pub(crate) async fn forget(core: &Core, agent: &str) -> Result<()> {
    core.store.delete(&key_of(agent)).await
}
