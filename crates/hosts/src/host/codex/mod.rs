//! Codex, whose settings are TOML, and which hands a server little of its environment.

pub(crate) mod launch;

use std::path::PathBuf;

use super::{BearerKeys, Conventions, Expansion, folder_from_env};
use crate::change_set::ChangeSet;
use crate::config::{Config, Member, Node, list, quoted};
use crate::entry::SERVER_NAME;
use crate::site::{Scope, ServerTable, Site};
use crate::transcripts::{Belonging, Folder};

/// What Codex hands a server of its own environment on Unix, beside what `env_vars` names.
const ALWAYS_INHERITED: &[&str] =
    &["HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"];
/// The variables that our own server reads.
const OUR_VARIABLES: &[&str] =
    &["TERSELY_AGENT", "TERSELY_BUS", "TERSELY_LEDGER", "TERSELY_SESSION"];

pub(super) struct Codex;

impl Conventions for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn servers(&self, site: &Site) -> ServerTable {
        ServerTable::new(site.host_folder().join("config.toml"), &["mcp_servers"])
    }

    fn server_entry(&self, program: &str, arguments: &[&str]) -> Vec<Member> {
        vec![
            ("command", quoted(program)),
            ("args", list(arguments)),
            ("env_vars", list(OUR_VARIABLES)),
            // By default Codex gives a call one minute, and a workflow may take longer.
            ("tool_timeout_sec", "3600".into()),
        ]
    }

    fn instruction_files(&self, changes: &ChangeSet) -> Vec<PathBuf> {
        let folder = changes.site().instructions_folder();
        vec![folder.join("AGENTS.override.md"), folder.join("AGENTS.md")]
    }

    fn next_step(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => "Restart the agent, and trust this project when it asks.",
            Scope::User => "Restart the agent.",
        }
    }

    fn moved_user_folder(&self) -> Option<PathBuf> {
        folder_from_env("CODEX_HOME")
    }

    fn headers_key(&self) -> &'static str {
        "http_headers"
    }

    fn bearer_keys(&self) -> Option<BearerKeys> {
        Some(BearerKeys { token_variable: "bearer_token_env_var", passed_variables: "env_vars" })
    }

    fn expansion(&self) -> Expansion {
        Expansion::Never
    }

    fn inherited_variables<'e>(&self, entry: &'e Node) -> Option<Vec<&'e str>> {
        if !cfg!(unix) {
            return None;
        }
        let mut names = entry.texts("env_vars");
        names.extend(ALWAYS_INHERITED);
        Some(names)
    }

    fn transcripts(&self, site: &Site) -> Vec<Folder> {
        let paths = ["sessions", "archived_sessions"].map(|name| site.host_folder().join(name));
        paths.map(|path| Folder { path, belonging: Belonging::Mixed }).into()
    }

    fn obstacles(&self, site: &Site, settings: &Config) -> Vec<&'static str> {
        let mut obstacles = Vec::new();
        if settings.is_spelled(&["mcp_servers", SERVER_NAME, "enabled"], "false") {
            obstacles.push("enabled = false turns the server off");
        }

        let approval =
            settings.text_at(&["mcp_servers", SERVER_NAME, "default_tools_approval_mode"]);
        if matches!(approval, Some("prompt" | "writes")) {
            obstacles
                .push("default_tools_approval_mode makes `codex exec` cancel the tools of mail");
        }

        let project = site.project.display().to_string();
        let trust = settings.text_at(&["projects", &project, "trust_level"]);
        if site.scope == Scope::Project && trust == Some("untrusted") {
            obstacles.push("this project's trust_level keeps Codex from reading its settings");
        }
        obstacles
    }
}
