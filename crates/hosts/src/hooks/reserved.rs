//! Warns an agent before it edits a path that another has reserved.

use std::path::Path;

use tersely_bus::Bus;
use tersely_bus::internal::span;
use tersely_system::hash::short_hash;
use tersely_system::project::Project;

use super::Event;
use super::announced::{Announced, Purpose};
use crate::error::Result;

/// The line for stdout that warns of a reservation, if the file that a tool will change has one.
///
/// The model reads added context only after the tool has run, so the first attempt is stopped.
/// A second goes ahead: a reservation is no lock.
pub async fn warn(bus: &Bus, agent: &str, event: &Event) -> Result<Option<String>> {
    let Some(path) = event.edited_file().and_then(|file| path_in_repository(&file)) else {
        return Ok(None);
    };
    let Some((path, reservation)) = bus.reserved(&[path], Some(agent)).await?.pop() else {
        return Ok(None);
    };

    // The holder's pattern and reason are a peer's words, which come only as the result of a tool.
    let holder = &reservation.holder;
    let warning =
        format!("{holder} has reserved {path} for {} more.", span(reservation.remaining()));
    let warned = Announced::open(&event.session_id, agent, Purpose::Warning)?;
    if !warned.add(&short_hash(&format!("{holder} {path}")))? {
        return Ok(Some(event.answer(&format!("{warning} Tell {holder} what you changed."))));
    }
    Ok(Some(event.refusal(&format!(
        "{warning} Nothing was changed. Work on something else, or ask {holder} with the tool `send` of the MCP server `tersely`. If the edit can't wait, repeat it."
    ))))
}

/// A file's path from the root of its worktree, if that is one of this repository's.
fn path_in_repository(file: &Path) -> Option<String> {
    let own = Project::around(Path::new("."));
    let around_file = Project::around(file.parent()?);
    let is_same_repository =
        around_file.shared_root().canonicalize().ok() == own.shared_root().canonicalize().ok();
    if is_same_repository { around_file.relative(file) } else { own.relative(file) }
}
