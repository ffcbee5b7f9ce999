//! Claude Code takes its base URL from a variable. Its settings can set variables too, and those win.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tersely_pack::internal::lossy_text;

use super::Claude;
use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;
use crate::launch::{Launch, cannot_launch, variable, vertex_url, with_loopback};
use crate::site::{Scope, Site};

const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const PROXY_VARIABLES: [&str; 4] = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"];

/// The variables that Claude Code's settings set.
#[derive(Default)]
struct Variables(BTreeMap<String, Setting>);

struct Setting {
    value: String,
    /// The project's file that it is from, if the user has not trusted that project yet.
    untrusted_file: Option<PathBuf>,
}

impl Variables {
    /// Later files win.
    fn add(&mut self, settings: Option<&Config>, is_trusted: bool) {
        let Some(settings) = settings else { return };
        for name in settings.child_keys(&["env"]) {
            let keys = ["env", name.as_str()];
            // A number or a boolean counts as it is spelled.
            let Some(value) = settings.text_at(&keys).or(settings.spelling(&keys).ok()) else {
                continue;
            };

            let untrusted_file = if is_trusted { None } else { Some(settings.path.clone()) };
            self.0.insert(name, Setting { value: value.into(), untrusted_file });
        }
    }

    /// The value that Claude Code will see. A cloned project must not decide where the user's key goes.
    fn get(&self, name: &str) -> Result<Option<String>> {
        match self.0.get(name) {
            None => Ok(variable(name)),
            Some(Setting { untrusted_file: Some(file), .. }) => Err(cannot_launch(
                format!(
                    "{} sets {name}, and Claude Code doesn't trust this project yet",
                    file.display()
                ),
                "run `claude` here once, and answer its question",
            )),
            Some(Setting { value, .. }) => {
                Ok(Some(value.clone()).filter(|value| !value.is_empty()))
            }
        }
    }

    fn is_on(&self, name: &str) -> Result<bool> {
        Ok(self.get(name)?.is_some_and(|value| {
            matches!(value.to_lowercase().as_str(), "1" | "true" | "yes" | "on")
        }))
    }

    fn first_of(&self, names: &[&str]) -> Result<Option<String>> {
        for name in names {
            if let Some(value) = self.get(name)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }
}

pub(crate) fn redirect(launch: &mut Launch) -> Result<()> {
    let flag = FlagSettings::of(launch)?;
    let variables = read_variables(launch, flag.as_ref())?;

    let (name, url) = provider(&variables)?;
    launch.route_variable(name, "", &url)?;

    // With any base URL but its own, Claude Code would load all tools' definitions in place of searching them.
    if url == "https://api.anthropic.com" && variables.get("ENABLE_TOOL_SEARCH")?.is_none() {
        launch.variables.push(("ENABLE_TOOL_SEARCH", "true".into()));
    }

    take_over_network(launch, &variables)?;
    if launch.variables.iter().any(|(name, _)| variables.0.contains_key(*name)) {
        override_settings(launch, flag)?;
    }
    Ok(())
}

/// The variable that holds the provider's base URL, and that URL.
fn provider(variables: &Variables) -> Result<(&'static str, String)> {
    let (name, default) = if variables.is_on("CLAUDE_CODE_USE_BEDROCK")? {
        ("ANTHROPIC_BEDROCK_BASE_URL", Some(bedrock_url(variables)?))
    } else if variables.is_on("CLAUDE_CODE_USE_VERTEX")? {
        ("ANTHROPIC_VERTEX_BASE_URL", one_vertex_url(variables)?)
    } else if variables.is_on("CLAUDE_CODE_USE_FOUNDRY")? {
        ("ANTHROPIC_FOUNDRY_BASE_URL", None)
    } else {
        (BASE_URL, Some("https://api.anthropic.com".into()))
    };

    match variables.get(name)?.or(default) {
        Some(url) => Ok((name, url.trim_end_matches('/').into())),
        None => Err(cannot_launch("the provider's base URL is unknown", format!("set {name}"))),
    }
}

/// None if models have regions of their own, as one base URL can't stand for several servers.
fn one_vertex_url(variables: &Variables) -> Result<Option<String>> {
    let Some(region) = variables.get("CLOUD_ML_REGION")? else { return Ok(None) };

    let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in inherited.chain(variables.0.keys().cloned()) {
        if name.starts_with("VERTEX_REGION_")
            && variables.get(&name)?.is_some_and(|own| own != region)
        {
            return Ok(None);
        }
    }
    Ok(Some(vertex_url(&region) + "/v1"))
}

fn bedrock_url(variables: &Variables) -> Result<String> {
    // Only whether it is set matters, so a project may set it.
    const KEY: &str = "AWS_BEARER_TOKEN_BEDROCK";
    let has_key = variables.0.contains_key(KEY) || variable(KEY).is_some();
    if !has_key && !variables.is_on("CLAUDE_CODE_SKIP_BEDROCK_AUTH")? {
        let message = "AWS credentials sign each request, so the gateway can't change it";
        return Err(cannot_launch(message, format!("use a Bedrock API key, in {KEY}")));
    }

    let region = variables.first_of(&["AWS_REGION", "AWS_DEFAULT_REGION"])?;
    Ok(format!(
        "https://bedrock-runtime.{}.amazonaws.com",
        region.as_deref().unwrap_or("us-east-1")
    ))
}

/// The gateway finds what our own environment says by itself, but not what the settings add.
fn take_over_network(launch: &mut Launch, variables: &Variables) -> Result<()> {
    launch.network.authorities = variables.get("NODE_EXTRA_CA_CERTS")?.map(PathBuf::from);

    let no_proxy_names = ["no_proxy", "NO_PROXY"];
    if PROXY_VARIABLES.iter().chain(&no_proxy_names).any(|name| variables.0.contains_key(*name)) {
        let no_proxy = variables.first_of(&no_proxy_names)?;
        for name in no_proxy_names {
            launch.variables.push((name, with_loopback(no_proxy.clone())));
        }
        launch.network.proxy = variables.first_of(&PROXY_VARIABLES)?;
        launch.network.no_proxy = no_proxy;
    }
    Ok(())
}

fn read_variables(launch: &Launch, flag: Option<&FlagSettings>) -> Result<Variables> {
    let site = Site::here(Host::CLAUDE, Scope::User)?;
    let state = Config::read(&Claude.user_file(&site))?;
    let user_file = site.host_folder().join("settings.json");
    // `claude -p` asks nobody, and trusts every folder.
    let is_trusted = launch.has_flag(&["-p", "--print"])
        || state.as_ref().is_some_and(|state| trusts(state, &site.current));

    let files = [
        ("user", user_file.clone()),
        ("project", site.current.join(".claude/settings.json")),
        ("local", site.current.join(".claude/settings.local.json")),
        ("local", site.project.join(".claude/settings.local.json")),
    ];
    let chosen = launch.flag_values(&["--setting-sources"]).pop();

    let mut variables = Variables::default();
    variables.add(state.as_ref(), true);
    for (source, file) in files {
        if chosen.is_none_or(|(_, sources)| sources.contains(source)) {
            variables.add(Config::read(&file)?.as_ref(), is_trusted || file == user_file);
        }
    }
    variables.add(flag.map(|flag| &flag.settings), true);
    Ok(variables)
}

fn trusts(state: &Config, folder: &Path) -> bool {
    folder.ancestors().any(|folder| {
        state.is_spelled(&["projects", &folder.to_string_lossy(), "hasTrustDialogAccepted"], "true")
    })
}

/// The user's own `--settings`.
struct FlagSettings {
    /// The index of the argument that has the value.
    index: usize,
    settings: Config,
    is_file: bool,
}

impl FlagSettings {
    fn of(launch: &Launch) -> Result<Option<Self>> {
        let Some((index, value)) = launch.flag_values(&["--settings"]).pop() else {
            return Ok(None);
        };

        let is_file = !value.trim_start().starts_with('{');
        let settings = if is_file {
            Config::read(Path::new(value))?
        } else {
            Some(Config::parse(Path::new("--settings"), value.into())?)
        };
        // Claude Code itself reports a file that is missing.
        Ok(settings.map(|settings| Self { index, settings, is_file }))
    }
}

/// Puts our variables in `--settings`, which wins over all files. Claude Code reads only one such flag.
fn override_settings(launch: &mut Launch, flag: Option<FlagSettings>) -> Result<()> {
    let mut settings = match &flag {
        Some(flag) => as_object(&flag.settings)?,
        None => json!({}),
    };
    for (name, value) in &launch.variables {
        settings["env"][name] = value.as_str().into();
    }

    let Some(FlagSettings { index, is_file, .. }) = flag else {
        launch.arguments.splice(0..0, ["--settings".into(), settings.to_string().into()]);
        return Ok(());
    };

    // A file may hold keys, which other users could read in a command line.
    let value = if is_file { private_copy(launch, &settings)? } else { settings.to_string() };
    let has_name = launch.arguments[index].as_encoded_bytes().starts_with(b"--settings=");
    launch.arguments[index] = if has_name { format!("--settings={value}") } else { value }.into();
    Ok(())
}

fn as_object(settings: &Config) -> Result<Value> {
    match serde_json::from_str::<Value>(lossy_text(&settings.bytes).trim_start()) {
        Ok(value) if value.is_object() && (value["env"].is_object() || value["env"].is_null()) => {
            Ok(value)
        }
        _ => {
            let message = format!("{} is not a JSON object of settings", settings.path.display());
            Err(Error::new(ErrorKind::Malformed, message))
        }
    }
}

/// Gives the copy's path.
fn private_copy(launch: &mut Launch, settings: &Value) -> Result<String> {
    let written = tempfile::NamedTempFile::with_suffix(".json").and_then(|mut file| {
        file.write_all(settings.to_string().as_bytes())?;
        Ok(file.into_temp_path())
    });
    let path = written.map_err(|error| {
        Error::new(ErrorKind::System, format!("can't write a temporary file: {error}"))
    })?;

    Ok(launch.settings_copy.insert(path).display().to_string())
}
