//! Gemini CLI, whose settings may name its file of instructions.

use std::path::{Path, PathBuf};

use super::{Conventions, Expansion, folder_from_env};
use crate::change_set::ChangeSet;
use crate::config::{Config, Member, list, quoted};
use crate::entry::SERVER_NAME;
use crate::site::{Scope, ServerTable, Site};

pub(super) struct Gemini;

impl Conventions for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn servers(&self, site: &Site) -> ServerTable {
        ServerTable::new(settings_file(site), &["mcpServers"])
    }

    fn server_entry(&self, program: &str, arguments: &[&str]) -> Vec<Member> {
        vec![
            ("command", quoted(program)),
            ("args", list(arguments)),
            // An hour in milliseconds, as a workflow may take long.
            ("timeout", "3600000".into()),
        ]
    }

    fn instruction_files(&self, changes: &ChangeSet) -> Vec<PathBuf> {
        let site = changes.site();
        let name = context_file_name(changes, site)
            .or_else(|| context_file_name(changes, &site.with_scope(Scope::User)));
        vec![site.instructions_folder().join(name.as_deref().unwrap_or("GEMINI.md"))]
    }

    fn next_step(&self, scope: Scope) -> &'static str {
        match scope {
            Scope::Project => "Restart the agent, and trust this project when it asks.",
            Scope::User => "Restart the agent.",
        }
    }

    fn moved_user_folder(&self) -> Option<PathBuf> {
        Some(folder_from_env("GEMINI_CLI_HOME")?.join(".gemini"))
    }

    /// Every Markdown file of the folder, as `context.fileName` may have changed since the install.
    fn former_instruction_files(&self, site: &Site) -> Vec<PathBuf> {
        let entries = match site.instructions_folder().read_dir() {
            Ok(entries) => entries,
            Err(error) => {
                tracing::debug!(%error, "can't list the folder of the instructions");
                return Vec::new();
            }
        };
        entries.flatten().map(|entry| entry.path()).filter(|path| is_markdown(path)).collect()
    }

    fn expansion(&self) -> Expansion {
        Expansion::BracedOrBare
    }

    fn obstacles(&self, _site: &Site, settings: &Config) -> Vec<&'static str> {
        let mut obstacles = Vec::new();
        if settings.list_contains(&["mcp", "excluded"], SERVER_NAME) {
            obstacles.push("mcp.excluded turns the server off");
        }
        obstacles
    }
}

fn settings_file(site: &Site) -> PathBuf {
    site.host_folder().join("settings.json")
}

/// The setting `context.fileName`, or the first name if that is a list.
fn context_file_name(changes: &ChangeSet, site: &Site) -> Option<String> {
    let settings = changes.config_if_readable(&settings_file(site))?;
    let setting = settings.get(&["context", "fileName"])?;
    let name = setting.children.first().unwrap_or(setting).as_text()?;

    // With a path here, a cloned project could have us write anywhere.
    if Path::new(name).file_name()? != name {
        return None;
    }
    Some(name.into())
}

fn is_markdown(path: &Path) -> bool {
    path.is_file() && path.extension().is_some_and(|extension| extension == "md")
}
