//! Checks an install: starts its servers, and looks for stale files and for settings in its way.

mod server_command;
#[cfg(test)]
mod tests;

use std::time::Duration;

use serde::Serialize;
use tersely_system::mcp_client::Client;

use crate::change_set::ChangeSet;
use crate::config::Node;
use crate::entry::{AGENT_VARIABLE, Identity, SERVER_NAME, runs_tersely};
use crate::error::Result;
use crate::host::Host;
use crate::site::{Scope, ServerTable, Site};
use crate::{counted, install};

/// One thing that works, or one problem. As JSON it is a line of `tersely doctor --json`.
#[derive(Serialize)]
pub struct Finding {
    /// False for a problem.
    pub ok: bool,
    /// What it is about, as in `claude --user`.
    pub place: String,
    /// What was found.
    pub message: String,
    /// How to mend a problem.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mend: Option<String>,
}

impl Finding {
    /// A problem, and how to mend it.
    pub fn problem(place: String, message: String, mend: String) -> Self {
        Self { ok: false, place, message, mend: Some(mend) }
    }
}

/// The sites of a host that hold in the current folder: the project's, and then the user's.
pub fn sites(host: Host) -> Result<Vec<Site>> {
    let project = Site::here(host, Scope::Project)?;
    let user = project.with_scope(Scope::User);
    if has_only_users_files(&project) { Ok(vec![user]) } else { Ok(vec![project, user]) }
}

/// In the home folder, a project's files are the user's, unless its servers have a file of their own.
fn has_only_users_files(project: &Site) -> bool {
    let user = project.with_scope(Scope::User);
    let servers_file = project.servers().file;
    let has_own_servers = servers_file != user.servers().file && servers_file.exists();
    project.host_folder() == user.host_folder() && !has_own_servers
}

/// Checks one site, and gives each server `timeout` to list its tools.
///
/// A site where nothing is installed has no findings.
pub fn examine(site: &Site, timeout: Duration) -> Vec<Finding> {
    let mut examination = Examination { site, timeout, findings: Vec::new() };
    if let Err(error) = examination.run() {
        let mend = "correct that file; the host can't read it either";
        examination.add_problem(error.message().into(), mend.into());
    }
    examination.findings
}

struct Examination<'s> {
    site: &'s Site,
    timeout: Duration,
    findings: Vec<Finding>,
}

impl Examination<'_> {
    fn add_ok(&mut self, message: String) {
        self.findings.push(Finding { ok: true, place: self.site.arguments(), message, mend: None });
    }

    fn add_problem(&mut self, message: String, mend: String) {
        self.findings.push(Finding::problem(self.site.arguments(), message, mend));
    }

    fn run(&mut self) -> Result<()> {
        // These changes are never applied. They show what `install` or `uninstall` would do.
        let changes = ChangeSet::new(self.site.clone())?;
        self.start_servers(&changes)?;

        let Some(identity) = Identity::installed(&changes)? else {
            return self.find_leftovers(changes);
        };
        self.find_obstacles(&changes);
        self.find_stale_files(changes, &identity)
    }

    /// Starts each server that runs through `tersely mcp`.
    fn start_servers(&mut self, changes: &ChangeSet) -> Result<()> {
        for servers in self.site.server_tables(SERVER_NAME) {
            let config = changes.config(&servers.file)?;
            for entry in servers.entries(&config) {
                if runs_tersely(entry) {
                    self.start_server(&servers, entry);
                }
            }
        }
        Ok(())
    }

    fn start_server(&mut self, servers: &ServerTable, entry: &Node) {
        let name = &entry.key;
        let file = self.site.display_path(&servers.file);
        let correct_entry = format!("fix that, or correct its entry in {file}");

        let mut command = match server_command::command(self.site, entry) {
            Ok(command) => command,
            Err(error) => return self.add_problem(format!("{name}: {error}"), correct_entry),
        };

        // Beside an open window, the probe would otherwise add an agent with a number.
        if let Some(identity) = Identity::in_entry(entry)
            && std::env::var_os(AGENT_VARIABLE).is_none()
            && command.get_envs().all(|(variable, _)| variable != AGENT_VARIABLE)
        {
            command.env(AGENT_VARIABLE, identity.agent);
        }

        tracing::debug!(server = name, "starting a server");
        match Client::start(&mut command, "tersely doctor", self.timeout) {
            Ok(client) => {
                let tools = client.tools().len();
                self.add_ok(format!("{name} starts, and lists {}", counted(tools, "tool")));
            }
            Err(error) if error.is_spawn_failure() => {
                let site = self.site.arguments();
                let mend = format!("run `tersely install {site}`, which names this program");
                self.add_problem(format!("{name}: {error}"), mend);
            }
            Err(error) => self.add_problem(format!("{name}: {error}"), correct_entry),
        }
    }

    /// Finds what is left of an install whose server is gone.
    fn find_leftovers(&mut self, mut changes: ChangeSet) -> Result<()> {
        install::remove_parts(&mut changes)?;
        if changes.is_empty() {
            return Ok(());
        }

        let files = changes.changed_paths().join(", ");
        let site = self.site.arguments();
        self.add_problem(
            format!(
                "the server {SERVER_NAME} is gone, but a part of the install is left in {files}"
            ),
            format!(
                "`tersely install {site}` completes it, and `tersely uninstall {site}` removes it"
            ),
        );
        Ok(())
    }

    /// Finds the host's own settings that keep an install from working.
    fn find_obstacles(&mut self, changes: &ChangeSet) {
        if let Some(advice) = install::approvals::obstacle(changes) {
            self.add_problem("an unattended agent can't use mail".into(), advice);
        }

        let conventions = self.site.conventions();
        let mut files = conventions.settings_files(self.site);
        // The user's site names the user's file twice.
        files.dedup();

        for file in files {
            let Some(settings) = changes.config_if_readable(&file) else { continue };
            for obstacle in conventions.obstacles(self.site, &settings) {
                let mend = format!("change that in {}", self.site.display_path(&file));
                self.add_problem(obstacle.into(), mend);
            }
        }
    }

    /// Finds the files that installing again would change.
    fn find_stale_files(&mut self, mut changes: ChangeSet, identity: &Identity) -> Result<()> {
        install::add_parts(&mut changes, identity, &[])?;

        if !changes.is_empty() {
            self.add_problem(
                format!("stale or missing: {}", changes.changed_paths().join(", ")),
                format!("run `tersely install {}`", self.site.arguments()),
            );
        } else if self.findings.iter().all(|finding| finding.ok) {
            self.add_ok(format!("the install is up to date, as the agent {}", identity.agent));
        }
        Ok(())
    }
}
