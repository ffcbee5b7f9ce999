//! Finds the agent that a command acts for, if the command line names none.

use std::path::Path;

use tersely::bus::Bus;
use tersely::bus::internal::agent_of_process;
use tersely_hosts::entry::AGENT_VARIABLE;
use tersely_system::project::Project;

use crate::cli::failure::{Failure, Result};

/// `TERSELY_AGENT`. An empty one counts as absent.
pub(crate) fn from_variable() -> Option<String> {
    std::env::var(AGENT_VARIABLE).ok().filter(|name| !name.is_empty())
}

/// The given name, or `TERSELY_AGENT`, or the agent whose coding agent has started this process.
pub(crate) async fn find(bus: &Bus, given: Option<&str>) -> Result<Option<String>> {
    if let Some(name) = given.map(String::from).or_else(from_variable) {
        return Ok(Some(name));
    }
    Ok(agent_of_process(bus, None, &Project::around(Path::new(".")).root).await?)
}

/// As `find`. `argument` is how the command line names an agent.
pub(crate) async fn require(bus: &Bus, given: Option<&str>, argument: &str) -> Result<String> {
    find(bus, given).await?.ok_or_else(|| {
        Failure::usage("no agent is named")
            .with_hint(format!("give {argument}, or set {AGENT_VARIABLE}"))
    })
}
