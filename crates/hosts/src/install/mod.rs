//! Plans an install or an uninstall. No file changes until the [`Plan`] is applied.

pub(crate) mod approvals;
mod instructions;
mod own_files;
mod proxy;

use crate::change_set::ChangeSet;
use crate::entry::{self, Identity, PROGRAM_NAME};
use crate::error::{Error, ErrorKind, Result};
use crate::site::{Scope, Site};

/// What an install or an uninstall will do to a site's files.
pub struct Plan {
    changes: ChangeSet,
    direction: Direction,
    next_steps: Vec<String>,
}

enum Direction {
    Install,
    Uninstall,
}

impl Plan {
    /// Plans an install, and to put the proxy before the servers named in `wrap`. There `*`
    /// stands for all that can be wrapped.
    ///
    /// With no `agent`, an earlier install keeps its name, and a new one takes the host's.
    /// Each remote server to wrap that has no credentials is asked whether it needs OAuth.
    pub async fn install(site: &Site, agent: Option<&str>, wrap: &[String]) -> Result<Self> {
        let mut changes = ChangeSet::new(site.clone())?;
        let installed = Identity::installed(&changes)?;
        let mut next_steps = Vec::new();

        let program = match &installed {
            Some(installed) if entry::is_reusable(&installed.program) => installed.program.clone(),
            _ => {
                let program = entry::this_program(site.scope)?;
                if site.scope == Scope::Project && program != PROGRAM_NAME {
                    next_steps.push("tersely is not on the PATH, so these files name it by its path, which holds on this machine alone.".into());
                }
                program
            }
        };
        let agent = match (agent, &installed) {
            (Some(given), _) => given,
            (None, Some(installed)) => &installed.agent,
            (None, None) => site.host.name(),
        };
        check_agent_name(agent).await?;

        let identity = Identity { program, agent: agent.into() };
        let mut wrap = wrap.to_vec();
        if wrap.iter().any(|name| name == "*") {
            wrap.retain(|name| name != "*");
            wrap.extend(proxy::wrappable(&mut changes, &identity.program).await?);
        }
        for server in add_parts(&mut changes, &identity, &wrap)? {
            proxy::check_sign_in(&mut changes, &server).await?;
        }

        let next_step = site.conventions().next_step(site.scope);
        next_steps.push(format!("{next_step} `tersely doctor` checks the setup."));
        Ok(Self { changes, direction: Direction::Install, next_steps })
    }

    /// Plans to undo an install, and to keep what the user has changed since.
    pub fn uninstall(site: &Site) -> Result<Self> {
        let mut changes = ChangeSet::new(site.clone())?;
        remove_parts(&mut changes)?;
        Ok(Self { changes, direction: Direction::Uninstall, next_steps: Vec::new() })
    }

    /// Whether no file would change.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// A line for each file that would change: its path, and what is done to it.
    pub fn summary(&self) -> Vec<String> {
        self.changes.summary()
    }

    /// What was left as it is, or could not be checked.
    pub fn notes(&self) -> &[String] {
        self.changes.notes()
    }

    /// What the user should know and do once files have changed.
    pub fn next_steps(&self) -> &[String] {
        &self.next_steps
    }

    /// Writes the files. If one fails, those that were written are put back.
    pub fn apply(&self) -> Result<()> {
        self.changes.apply()?;
        match self.direction {
            Direction::Install => self.changes.record().save(),
            Direction::Uninstall => self.changes.record().remove(),
        }
    }
}

/// The same host's site in the other scope, if something is installed there.
pub fn find_in_other_scope(site: &Site) -> Option<Site> {
    let other = match site.scope {
        Scope::Project => site.with_scope(Scope::User),
        Scope::User => site.with_scope(Scope::Project),
    };
    match Plan::uninstall(&other) {
        Ok(plan) if plan.is_empty() => None,
        Ok(_) => Some(other),
        Err(error) => {
            tracing::debug!(kind = ?error.kind(), "can't read the settings of the other scope");
            None
        }
    }
}

/// A bus in memory judges the name as the real one will.
async fn check_agent_name(name: &str) -> Result<()> {
    let added = tersely_bus::Options::new().memory().add_agent(name).await;
    added
        .and_then(|_| tersely_bus::internal::refuse_human(name))
        .map_err(|error| Error::from_bus(ErrorKind::BadAgentName, &error))
}

/// Adds every part of an install, and gives the newly wrapped servers that may need OAuth.
pub(crate) fn add_parts(
    changes: &mut ChangeSet,
    identity: &Identity,
    wrap: &[String],
) -> Result<Vec<proxy::AnonymousServer>> {
    entry::add(changes, identity)?;

    // Servers that are wrapped already are visited too, in case their program is missing.
    let mut names = proxy::wrapped_servers(changes)?;
    names.extend_from_slice(wrap);
    let mut anonymous = Vec::new();
    for name in &names {
        anonymous.extend(proxy::wrap(changes, name, &identity.program)?);
    }

    let instructions = instructions::text(changes.site().host, &identity.agent);
    instructions::add_block(changes, &instructions)?;
    own_files::add(changes, &instructions)?;
    changes.site().conventions().add_hooks(changes, identity)?;
    approvals::add(changes)?;
    Ok(anonymous)
}

/// Removes the parts of an install, in the reverse order.
pub(crate) fn remove_parts(changes: &mut ChangeSet) -> Result<()> {
    approvals::remove(changes)?;
    changes.site().conventions().remove_hooks(changes)?;
    own_files::remove(changes)?;
    instructions::remove_block(changes)?;
    proxy::unwrap_all(changes)?;
    entry::remove(changes)
}
