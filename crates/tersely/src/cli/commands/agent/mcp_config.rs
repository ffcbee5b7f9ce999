//! Reads the servers of `agent run --mcp-config`.
//!
//! Each is started through `tersely mcp wrap`, which rewrites and pages its results, and reaches a remote one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde::Deserialize;
use tersely_agents::live::Servers;

use crate::cli::failure::{Failure, Result};
use crate::cli::output::{self, counted};
use crate::cli::read_input::Input;

/// A longer result is paged.
const MAX_RESULT_TOKENS: usize = 16_000;
const FORM: &str =
    r#"write {"mcpServers": {"NAME": {"command": "…", "args": ["…"], "env": {"A": "…"}}}}"#;

#[derive(Deserialize)]
struct Config {
    #[serde(rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    cwd: Option<PathBuf>,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    url: Option<String>,
    headers: BTreeMap<String, String>,
    disabled: bool,
}

/// What all of an agent's servers are started with.
pub(super) struct Launcher<'l> {
    /// The variable with the model's key, which no server inherits.
    pub(super) key_variable: &'l str,
    /// Where savings are recorded.
    pub(super) ledger: Option<PathBuf>,
}

impl Launcher<'_> {
    pub(super) fn start(&self, file: &Path) -> Result<Servers> {
        let input = Input::read(Some(file))?;
        // Editors allow comments and trailing commas in this file.
        let parsed = parse_to_serde_value::<Config>(&input.text, &ParseOptions::default());
        let config = parsed.map_err(|error| {
            // The error's own text may quote a key.
            let place = format!("line {}, column {}", error.line_display(), error.column_display());
            input.refuse(&format!("{place}: this is not a list of MCP servers")).with_hint(FORM)
        })?;

        let mut servers = Servers::default();
        for (name, entry) in config.servers.iter().filter(|(_, entry)| !entry.disabled) {
            let command = self.command(name, entry).map_err(|failure| {
                input.refuse(&format!("the server `{name}`: {}", failure.message()))
            })?;
            let count = servers.start(name, command).map_err(Failure::new)?;
            output::note(&format!("{name} has {}.", counted(count, "tool")));
        }
        Ok(servers)
    }

    fn command(&self, name: &str, entry: &Entry) -> Result<Command> {
        let mut command = Command::new(tersely_hosts::entry::own_program()?);
        command.args([
            "mcp",
            "wrap",
            &format!("--name={name}"),
            &format!("--budget={MAX_RESULT_TOKENS}"),
        ]);
        match &self.ledger {
            Some(ledger) => {
                command.arg("--ledger").arg(std::path::absolute(ledger).unwrap_or(ledger.clone()))
            }
            None => command.arg("--no-ledger"),
        };

        command.env_remove(self.key_variable);
        for (variable, value) in &entry.env {
            command.env(variable, expanded(value)?);
        }
        if let Some(folder) = &entry.cwd {
            command.current_dir(folder);
        }

        match (&entry.command, &entry.url) {
            _ if entry.transport.as_deref() == Some("sse") => {
                return Err(Failure::new(
                    "the transport `sse` is not supported; use its Streamable HTTP address",
                ));
            }
            (Some(program), _) => {
                command.arg("--");
                for word in std::iter::once(program).chain(&entry.args) {
                    command.arg(expanded(word)?);
                }
            }
            (None, Some(url)) => {
                command.arg(format!("--url={}", expanded(url)?));
                // Other users of the machine can see a command's arguments, and a header may hold a key.
                for (index, (header, value)) in entry.headers.iter().enumerate() {
                    let variable = format!("TERSELY_HEADER_{index}");
                    command
                        .arg(format!("--header-env={header}={variable}"))
                        .env(variable, expanded(value)?);
                }
            }
            (None, None) => return Err(Failure::new("it has neither `command` nor `url`")),
        }
        Ok(command)
    }
}

/// Replaces `${NAME}`, `${env:NAME}` and `${NAME:-default}`, as coding agents do in this file.
fn expanded(text: &str) -> Result<String> {
    let mut done = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${")
        && let Some((reference, following)) = after.split_once('}')
    {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default.to_owned())),
            None => (reference, None),
        };
        let Some(value) = std::env::var(name.trim_start_matches("env:")).ok().or(default) else {
            return Err(Failure::new(format!("the variable {name} is not set")));
        };

        done += before;
        done += &value;
        rest = following;
    }
    Ok(done + rest)
}
