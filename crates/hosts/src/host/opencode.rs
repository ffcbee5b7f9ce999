//! OpenCode, which can only be launched. Each provider has a `baseURL`, and the settings in one variable win over all files.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tersely_system::process::command_for;

use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::launch::{Launch, cannot_launch, variable};

const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

/// A provider that needs no settings.
struct BuiltIn {
    name: &'static str,
    key_variable: &'static str,
    url_variable: Option<&'static str>,
    url: &'static str,
}

const BUILT_IN: [BuiltIn; 5] = [
    BuiltIn {
        name: "anthropic",
        key_variable: "ANTHROPIC_API_KEY",
        url_variable: Some("ANTHROPIC_BASE_URL"),
        url: "https://api.anthropic.com/v1",
    },
    BuiltIn {
        name: "openai",
        key_variable: "OPENAI_API_KEY",
        url_variable: Some("OPENAI_BASE_URL"),
        url: "https://api.openai.com/v1",
    },
    BuiltIn {
        name: "google",
        key_variable: "GOOGLE_GENERATIVE_AI_API_KEY",
        url_variable: None,
        url: "https://generativelanguage.googleapis.com/v1beta",
    },
    BuiltIn {
        name: "openrouter",
        key_variable: "OPENROUTER_API_KEY",
        url_variable: None,
        url: "https://openrouter.ai/api/v1",
    },
    BuiltIn {
        name: "opencode",
        key_variable: "OPENCODE_API_KEY",
        url_variable: None,
        url: "https://opencode.ai/zen/v1",
    },
];

pub(crate) fn redirect(launch: &mut Launch) -> Result<()> {
    let mut settings = match variable(SETTINGS) {
        Some(json) => serde_json::from_str(&json).map_err(|error| {
            Error::new(ErrorKind::Malformed, format!("{SETTINGS} is not JSON: {error}"))
        })?,
        None => json!({}),
    };

    for (number, (name, url)) in provider_urls(&resolved_settings(launch)?)?.into_iter().enumerate()
    {
        let base = launch.route(&format!("/{number}"), &url, &format!("the baseURL of {name}"))?;
        if set(&mut settings, &["provider", &name, "options", "baseURL"], base).is_none() {
            let message = format!("in {SETTINGS}, the options of {name} are not an object");
            return Err(Error::new(ErrorKind::Malformed, message));
        }
    }

    if launch.upstreams.is_empty() {
        let hint = "give your provider `options.baseURL` in opencode.json";
        return Err(cannot_launch("OpenCode has no provider whose URL is known", hint));
    }
    launch.variables.push((SETTINGS, settings.to_string()));
    Ok(())
}

/// Only providers that are in use, as naming another in the settings would turn it on.
fn provider_urls(settings: &Value) -> Result<BTreeMap<String, String>> {
    let logins = logins()?;
    let mut urls = BTreeMap::new();

    for BuiltIn { name, key_variable, url_variable, url } in BUILT_IN {
        let has_login = logins.as_ref().is_some_and(|logins| logins.get(&[name]).is_some());
        if has_login || variable(key_variable).is_some() || settings["provider"][name].is_object() {
            urls.insert(name.into(), url_variable.and_then(variable).unwrap_or(url.into()));
        }
    }

    for (name, provider) in settings["provider"].as_object().into_iter().flatten() {
        let Some(url) = provider["options"]["baseURL"].as_str().or(provider["api"].as_str()) else {
            continue;
        };
        // OpenCode fills in variables later, and signs what it sends to Bedrock.
        if url.contains("${") || name == "amazon-bedrock" {
            urls.remove(name);
        } else {
            urls.insert(name.clone(), url.into());
        }
    }
    Ok(urls)
}

fn logins() -> Result<Option<Config>> {
    let data = variable("XDG_DATA_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".local/share")));
    match data {
        Some(folder) => Config::read(&folder.join("opencode/auth.json")),
        None => Ok(None),
    }
}

/// OpenCode merges many files and a remote one, so it is asked for the result.
fn resolved_settings(launch: &Launch) -> Result<Value> {
    let failure = |cause: String| {
        cannot_launch(format!("`opencode debug config` failed: {cause}"), "run it to see why")
    };

    let output = ask_for_settings(launch).map_err(|error| failure(error.to_string()))?;
    // The error's own text may quote a key.
    serde_json::from_slice(&output).map_err(|_| failure("it printed no JSON".into()))
}

fn ask_for_settings(launch: &Launch) -> io::Result<Vec<u8>> {
    // OpenCode exits before a pipe has taken a long output. This file has no name, and goes when it is closed.
    let mut file = tempfile::tempfile()?;
    let mut command = command_for(std::path::absolute(&launch.program)?);
    command.args(["debug", "config"]).stdin(Stdio::null()).stderr(Stdio::null());

    if let Some(folder) = project_folder(launch) {
        command.current_dir(folder);
    }

    let status = command.stdout(file.try_clone()?).status()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }

    let mut output = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut output)?;
    Ok(output)
}

/// The folder of `opencode FOLDER` or `opencode run --dir FOLDER`.
fn project_folder(launch: &Launch) -> Option<&Path> {
    if launch.has_flag(&["run"]) {
        return launch.flag_values(&["--dir"]).pop().map(|(_, folder)| Path::new(folder));
    }
    launch.flags().iter().map(Path::new).find(|argument| argument.is_dir())
}

/// None if one of the keys leads through something that is not an object.
fn set(settings: &mut Value, keys: &[&str], text: String) -> Option<()> {
    let mut place = settings;
    for key in keys {
        place = place.as_object_mut()?.entry(*key).or_insert(json!({}));
    }
    *place = text.into();
    Some(())
}
