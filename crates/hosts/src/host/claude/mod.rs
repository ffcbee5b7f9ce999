//! Claude Code, which also gets a skill, two commands and hooks.

pub(crate) mod hook_protocol;
mod hook_settings;
pub(crate) mod launch;

use std::path::{Path, PathBuf};

use tersely_message::a2al::{self, Vocabulary};
use tersely_system::files;

use super::{AllowList, Conventions, OwnFile, entries_of, folder_from_env};
use crate::change_set::ChangeSet;
use crate::config::{Config, Member, list, quoted};
use crate::entry::{Identity, SERVER_NAME};
use crate::error::Result;
use crate::site::{Scope, ServerTable, Site};
use crate::transcripts::{Belonging, Folder};

const AGENTS_IMPORT: &str = "@AGENTS.md\n";
/// The name of a project's folder is cut here, and gets a hash.
const MAX_FOLDER_NAME_BYTES: usize = 200;

pub(super) struct Claude;

impl Claude {
    /// `.claude.json` lies beside `~/.claude`, but within a folder that has been moved.
    fn user_file(&self, site: &Site) -> PathBuf {
        self.moved_user_folder().unwrap_or_else(|| site.home.clone()).join(".claude.json")
    }
}

impl Conventions for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn servers(&self, site: &Site) -> ServerTable {
        let file = match site.scope {
            Scope::Project => site.project.join(".mcp.json"),
            Scope::User => self.user_file(site),
        };
        ServerTable::new(file, &["mcpServers"])
    }

    fn server_entry(&self, program: &str, arguments: &[&str]) -> Vec<Member> {
        vec![("type", quoted("stdio")), ("command", quoted(program)), ("args", list(arguments))]
    }

    fn instruction_files(&self, changes: &ChangeSet) -> Vec<PathBuf> {
        let site = changes.site();
        let usual = site.instructions_folder().join("CLAUDE.md");
        match site.scope {
            // The usual file comes twice: it wins if both exist, and is made if neither does.
            Scope::Project => vec![usual.clone(), site.project.join(".claude/CLAUDE.md"), usual],
            Scope::User => vec![usual],
        }
    }

    fn next_step(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => "Restart Claude Code, and approve the server when it asks.",
            Scope::User => "Restart the agent.",
        }
    }

    fn moved_user_folder(&self) -> Option<PathBuf> {
        folder_from_env("CLAUDE_CONFIG_DIR")
    }

    /// `claude mcp add` keeps a project's servers in the user's file by default, and those win.
    fn private_servers(&self, site: &Site) -> Option<ServerTable> {
        if site.scope == Scope::User {
            return None;
        }
        let project = site.project.display().to_string();
        Some(ServerTable::new(self.user_file(site), &["projects", &project, "mcpServers"]))
    }

    /// Claude Code reads AGENTS.md only while there is no CLAUDE.md, so a new one must import it.
    fn block_preamble(&self, file: &Path, is_new_file: bool, old: Option<&str>) -> &'static str {
        let agents_file = file.with_file_name("AGENTS.md");
        let would_hide = is_new_file && agents_file.exists() && files::target(file) != agents_file;
        let was_imported = old.is_some_and(|block| block.contains(AGENTS_IMPORT.trim_end()));
        if would_hide || was_imported { AGENTS_IMPORT } else { "" }
    }

    fn own_files(&self, site: &Site, _instructions: &str) -> Result<Vec<OwnFile>> {
        let folder = site.host_folder();
        let a2al_guide = a2al::prompt(&Vocabulary::new(), &[])?;
        Ok(vec![
            OwnFile {
                path: folder.join("skills/tersely/SKILL.md"),
                description: "the skill",
                text: include_str!("skill.md").replace("{a2al}", &a2al_guide),
            },
            OwnFile {
                path: folder.join("commands/a2al.md"),
                description: "the command /a2al",
                text: include_str!("a2al.md").into(),
            },
            OwnFile {
                path: folder.join("commands/acl.md"),
                description: "the command /acl",
                text: include_str!("acl.md").into(),
            },
        ])
    }

    fn allow_list(&self, site: &Site) -> Option<AllowList> {
        Some(AllowList {
            file: settings_file(site),
            keys: ["permissions", "allow"],
            prefix: "mcp__tersely__",
            replaces_users: false,
        })
    }

    fn add_hooks(&self, changes: &mut ChangeSet, identity: &Identity) -> Result<()> {
        hook_settings::add(changes, identity)
    }

    fn remove_hooks(&self, changes: &mut ChangeSet) -> Result<()> {
        hook_settings::remove(changes)
    }

    fn settings_files(&self, site: &Site) -> Vec<PathBuf> {
        vec![
            settings_file(site),
            settings_file(&site.with_scope(Scope::User)),
            site.host_folder().join("settings.local.json"),
        ]
    }

    /// A folder is named after the one that Claude Code was started in, with a dash for each other character.
    fn transcripts(&self, site: &Site) -> Vec<Folder> {
        let own_name =
            site.project.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let own_start = &own_name[..own_name.len().min(MAX_FOLDER_NAME_BYTES)];

        let mut folders = Vec::new();
        for path in entries_of(&site.host_folder().join("projects")) {
            // `app-web` may stand for `app/web`, or for a project beside `app`.
            let belonging = match path.file_name().and_then(|name| name.to_str()) {
                Some(name) if name == own_name => Belonging::ThisProject,
                Some(name) if name.starts_with(own_start) => Belonging::Mixed,
                _ => Belonging::OtherProject,
            };
            folders.push(Folder { path, belonging });
        }
        folders
    }

    fn obstacles(&self, _site: &Site, settings: &Config) -> Vec<&'static str> {
        let mut obstacles = Vec::new();
        if settings.is_spelled(&["disableAllHooks"], "true") {
            obstacles.push("disableAllHooks keeps the agent from hearing of mail");
        }
        if settings.list_contains(&["disabledMcpjsonServers"], SERVER_NAME) {
            obstacles.push("disabledMcpjsonServers turns the server off");
        }
        obstacles
    }
}

fn settings_file(site: &Site) -> PathBuf {
    site.host_folder().join("settings.json")
}
