//! Gives each window of a coding agent its own name, and finds that name again from a hook or a shell.

use std::cmp::Reverse;
use std::path::Path;

use tersely_system::process;

use super::{Record, Visit, records};
use crate::core::Core;
use crate::time::{Time, now};
use crate::types::error::Result;
use crate::types::name::Queue;

/// A window that comes within this time after one has gone is taken for its restart.
const RESTART_MILLIS: Time = 5 * 60_000;

impl Record {
    fn is_window_of(&self, wanted: &str) -> bool {
        self.agent == wanted || self.instead_of.as_deref() == Some(wanted)
    }

    fn last_worktree(&self) -> Option<&Path> {
        self.visits.last()?.worktree.as_deref().map(Path::new)
    }
}

impl Visit {
    fn is_in(&self, worktree: &Path) -> bool {
        self.worktree.as_ref().is_some_and(|own| Path::new(own) == worktree)
    }
}

/// The name that a new window in `worktree` gets if it asks for `wanted`.
pub(crate) async fn name_for_window(core: &Core, wanted: &str, worktree: &Path) -> Result<String> {
    // The directory is read first: a window's record is written before its agent is added.
    let directory = core.fresh_directory().await?;
    let records = records(core).await?;
    if let Some(name) = earlier_name(core, &records, wanted, worktree).await? {
        return Ok(name);
    }

    let mut name = wanted.to_owned();
    for number in 2.. {
        let is_free = match records.iter().find(|record| record.agent == name) {
            // Mail, a role and groups belong to a name, so it stays with its worktree while that exists.
            Some(record) => {
                record.is_window_of(wanted)
                    && record.open_visit().is_none()
                    && !record.last_worktree().is_some_and(Path::exists)
            }
            None => name == wanted || directory.listing.agent_ignoring_case(&name).is_none(),
        };
        if is_free {
            break;
        }
        name = format!("{wanted}-{number}");
    }
    Ok(name)
}

/// The name of a window that has left this worktree: one that has just gone, then one with mail,
/// then the lowest number.
async fn earlier_name(
    core: &Core,
    records: &[Record],
    wanted: &str,
    worktree: &Path,
) -> Result<Option<String>> {
    let mut ranked = Vec::new();
    for record in records.iter().filter(|record| record.is_window_of(wanted)) {
        if record.last_worktree() != Some(worktree) || record.open_visit().is_some() {
            continue;
        }
        let has_just_gone = record.visits.iter().any(|visit| now() < visit.seen + RESTART_MILLIS);
        let has_mail = core.store.size(&Queue::new(&record.agent)).await? > 0;
        ranked.push((Reverse((has_just_gone, has_mail)), record.agent.len(), &record.agent));
    }
    Ok(ranked.into_iter().min().map(|(.., name)| name.clone()))
}

/// The agent whose coding agent has started this process, as a hook or from its shell.
///
/// With `wanted`, only the windows that asked for that name count.
pub(crate) async fn agent_of_process(
    core: &Core,
    wanted: Option<&str>,
    worktree: &Path,
) -> Result<Option<String>> {
    let records = records(core).await?;
    let ancestors = process::ancestors();

    let mut ranked = Vec::new();
    for record in
        records.iter().filter(|record| wanted.is_none_or(|name| record.is_window_of(name)))
    {
        for visit in record.visits.iter().filter(|visit| visit.is_open()) {
            if let Some(distance) = ancestors.iter().position(|&id| Some(id) == visit.host) {
                ranked.push((distance, !visit.is_in(worktree), &record.agent));
            }
        }
    }
    Ok(ranked.into_iter().min().map(|(.., name)| name.clone()))
}
