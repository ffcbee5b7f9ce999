//! Gemini CLI, whose settings may name its file of instructions.

pub(crate) mod launch;

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tersely_system::hash::hex;

use super::{AllowList, Conventions, Expansion, entries_of, folder_from_env};
use crate::change_set::ChangeSet;
use crate::config::{Config, Member, list, quoted};
use crate::entry::SERVER_NAME;
use crate::site::{Scope, ServerTable, Site};
use crate::transcripts::{Belonging, Folder};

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
        entries_of(&site.instructions_folder())
            .into_iter()
            .filter(|path| is_markdown(path))
            .collect()
    }

    /// `"trust": true` in the server's entry would approve `run` too.
    fn allow_list(&self, site: &Site) -> Option<AllowList> {
        Some(AllowList {
            file: settings_file(site),
            keys: ["tools", "allowed"],
            prefix: "mcp_tersely_",
            replaces_users: true,
        })
    }

    fn expansion(&self) -> Expansion {
        Expansion::BracedOrBare
    }

    fn transcripts(&self, site: &Site) -> Vec<Folder> {
        // Older versions name a project's folder by a hash, and newer ones write its path into it.
        let own_hash = hex(&Sha256::digest(site.project.as_os_str().as_encoded_bytes()));

        let mut folders = Vec::new();
        for folder in entries_of(&site.host_folder().join("tmp")) {
            let root = std::fs::read_to_string(folder.join(".project_root"));
            let is_own = folder.ends_with(&own_hash)
                || root.is_ok_and(|root| Path::new(root.trim()).starts_with(&site.project));

            let belonging = if is_own { Belonging::ThisProject } else { Belonging::OtherProject };
            folders.push(Folder { path: folder.join("chats"), belonging });
        }
        folders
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
