//! Turns a server's entry into the command that its host would run.

use std::process::Command;

use tersely_system::process::command_for;

use tersely_hosts::config::Node;
use tersely_hosts::{Host, Site};

/// All that Codex hands a server of its own environment, beside what the entry names.
const KEPT_BY_CODEX: &[&str] =
    &["HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"];

pub(super) fn command(site: &Site, entry: &Node) -> Result<Command, String> {
    let mut command = command_for(expanded(site, entry.text("command").unwrap_or_default())?);
    for argument in entry.words("args") {
        command.arg(expanded(site, argument)?);
    }
    if site.host == Host::Codex && cfg!(unix) {
        let names = [KEPT_BY_CODEX, &entry.words("env_vars")].concat();
        command
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| names.iter().any(|kept| name == kept)));
    }
    for variable in entry.get(&["env"]).iter().flat_map(|table| &table.children) {
        command.env(&variable.key, expanded(site, variable.as_text().unwrap_or_default())?);
    }
    command.current_dir(site.project.join(expanded(site, entry.text("cwd").unwrap_or("."))?));
    Ok(command)
}

/// Fills in `${NAME}`, `${NAME:-default}`, Cursor's `${env:NAME}` and Gemini's `$NAME`.
fn expanded(site: &Site, text: &str) -> Result<String, String> {
    let mut parts = text.split('$');
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let bare = part.split_at(
            part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len()),
        );
        let reference =
            match (site.host, part.strip_prefix('{').and_then(|rest| rest.split_once('}'))) {
                (Host::Codex, _) => None,
                (Host::Gemini, None) => {
                    Some(bare).filter(|(name, _)| std::env::var_os(name).is_some())
                }
                (_, braced) => braced,
            };
        match reference {
            Some((name, rest)) => whole += &(value_of(site, name)? + rest),
            None => whole += &format!("${part}"),
        }
    }
    Ok(whole)
}

fn value_of(site: &Site, reference: &str) -> Result<String, String> {
    let (name, default) = reference
        .split_once(":-")
        .map_or((reference, None), |(name, default)| (name, Some(default)));
    let value = match name.strip_prefix("env:").unwrap_or(name) {
        "workspaceFolder" | "CLAUDE_PROJECT_DIR" => Some(site.project.clone().into_os_string()),
        "workspaceFolderBasename" => site.project.file_name().map(Into::into),
        "userHome" => std::env::home_dir().map(Into::into),
        "pathSeparator" | "/" => Some(std::path::MAIN_SEPARATOR_STR.into()),
        name => std::env::var_os(name),
    };
    let value = value.map(|value| value.display().to_string()).or(default.map(String::from));
    value.ok_or_else(|| format!("it needs the variable {name}, which is not set"))
}
