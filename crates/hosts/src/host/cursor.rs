//! Cursor, which takes its instructions as a rule in a file of its own.

use std::path::PathBuf;

use super::{Conventions, OwnFile};
use crate::change_set::ChangeSet;
use crate::config::{Member, list, quoted};
use crate::error::Result;
use crate::site::{Scope, ServerTable, Site};

const RULE_FRONT_MATTER: &str =
    "---\ndescription: Mail between agents, ACL and packed JSON\nalwaysApply: true\n---\n";

pub(super) struct Cursor;

impl Conventions for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn servers(&self, site: &Site) -> ServerTable {
        ServerTable::new(site.host_folder().join("mcp.json"), &["mcpServers"])
    }

    fn server_entry(&self, program: &str, arguments: &[&str]) -> Vec<Member> {
        // Cursor doesn't always start a server in the project.
        let mut arguments = arguments.to_vec();
        arguments.extend(["--project", "${workspaceFolder}"]);
        vec![("type", quoted("stdio")), ("command", quoted(program)), ("args", list(&arguments))]
    }

    fn instruction_files(&self, _changes: &ChangeSet) -> Vec<PathBuf> {
        Vec::new()
    }

    fn next_step(&self, _scope: Scope) -> &'static str {
        "Turn the server on in Cursor's MCP settings."
    }

    fn own_files(&self, site: &Site, instructions: &str) -> Result<Vec<OwnFile>> {
        // Cursor keeps a user's rules in its settings window, and in no file.
        if site.scope == Scope::User {
            return Ok(Vec::new());
        }
        Ok(vec![OwnFile {
            path: site.host_folder().join("rules/tersely.mdc"),
            description: "the instructions",
            text: format!("{RULE_FRONT_MATTER}{instructions}\n"),
        }])
    }
}
