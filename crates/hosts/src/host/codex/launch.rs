//! Codex takes its base URL from its settings, which `-c KEY=VALUE` overrides. A project's settings can't set it.

use std::path::PathBuf;

use tersely_proxy::gateway::Upstream;
use tersely_system::http;

use crate::config::{Config, quoted};
use crate::error::Result;
use crate::host::Host;
use crate::launch::{Launch, cannot_launch, variable};
use crate::site::{Scope, Site};

const OVERRIDE_FLAGS: [&str; 2] = ["-c", "--config"];
const API_URL: &str = "https://api.openai.com/v1";
const CHATGPT_PATH: &str = "/backend-api/codex";

/// The layers of Codex's settings. The first that has a key wins.
struct Settings {
    overrides: Vec<(String, String)>,
    files: Vec<Config>,
    /// Older versions keep profiles as tables of the one file.
    profile: Option<String>,
}

impl Settings {
    fn read(launch: &Launch, site: &Site) -> Result<Self> {
        let mut overrides = Vec::new();
        for (_, pair) in launch.flag_values(&OVERRIDE_FLAGS).into_iter().rev() {
            if let Some((key, value)) = pair.split_once('=') {
                overrides.push((key.trim().into(), value.trim().into()));
            }
        }

        let profile =
            launch.flag_values(&["-p", "--profile"]).pop().map(|(_, name)| name.to_owned());
        let mut paths: Vec<_> = profile
            .iter()
            .map(|name| site.host_folder().join(format!("{name}.config.toml")))
            .collect();
        paths.extend([
            site.host_folder().join("config.toml"),
            PathBuf::from("/etc/codex/config.toml"),
        ]);

        let mut settings = Self { overrides, files: Vec::new(), profile: None };
        for path in paths {
            settings.files.extend(Config::read(&path)?);
        }
        settings.profile = profile.or_else(|| settings.get(&["profile"]));
        Ok(settings)
    }

    fn get(&self, keys: &[&str]) -> Option<String> {
        if let Some(value) =
            self.overrides.iter().find_map(|(key, value)| overridden(key, value, keys))
        {
            return Some(value);
        }

        let in_profile = self.profile.as_ref().map(|name| [&["profiles", name], keys].concat());
        for file in &self.files {
            if let Some(value) =
                in_profile.as_ref().and_then(|keys| file.text_at(keys)).or(file.text_at(keys))
            {
                return Some(value.into());
            }
        }
        None
    }
}

/// What `-c key=value` gives to a setting. The value may be a table that holds it, and a text needs no quotes.
fn overridden(key: &str, value: &str, wanted: &[&str]) -> Option<String> {
    let keys: Vec<_> = key.split('.').collect();
    let within = wanted.strip_prefix(keys.as_slice())?;

    match Config::parse("-c.toml".as_ref(), format!("value = {value}").into()) {
        Ok(parsed) => Some(parsed.text_at(&[&["value"], within].concat())?.into()),
        Err(_) if within.is_empty() => Some(value.trim_matches(['"', '\'']).into()),
        Err(_) => None,
    }
}

pub(crate) fn redirect(launch: &mut Launch) -> Result<()> {
    if launch.has_flag(&["--oss"]) {
        let hint =
            "name the local server under [model_providers] in config.toml, with its base_url";
        return Err(cannot_launch("the URL behind --oss is not known", hint));
    }

    let site = Site::here(Host::CODEX, Scope::User)?;
    let settings = Settings::read(launch, &site)?;
    let provider = settings.get(&["model_provider"]).unwrap_or("openai".into());
    let keys = if provider == "openai" {
        vec!["openai_base_url"]
    } else {
        vec!["model_providers", &provider, "base_url"]
    };
    let key = keys.join(".");

    let base = match settings.get(&keys) {
        // Codex knows Azure by its URL, so the gateway's URL keeps those words.
        Some(url) if url.contains(".azure.") => launch.route("/openai.azure.com", &url, &key)?,
        Some(url) => launch.route("", &url, &key)?,
        None if provider == "openai" => route_by_login(launch, &site)?,
        None => {
            return Err(cannot_launch(
                format!("the URL of the provider {provider} is not known"),
                format!("set {key}"),
            ));
        }
    };

    // Codex drops the overrides before a subcommand if that has its own, so ours follows the user's last.
    let place = launch.flag_values(&OVERRIDE_FLAGS).pop().map_or(0, |(index, _)| index + 1);
    launch.arguments.splice(place..place, ["-c".into(), format!("{key}={}", quoted(&base)).into()]);
    Ok(())
}

/// The login may be in a keyring, or change while Codex runs. So each request's headers say where it goes.
fn route_by_login(launch: &mut Launch, site: &Site) -> Result<String> {
    let login = Config::read(&site.host_folder().join("auth.json"))?;
    let has_key = variable("CODEX_API_KEY").is_some()
        || login.is_some_and(|login| login.text_at(&["OPENAI_API_KEY"]).is_some());
    // Codex uses some features of ChatGPT only under this path.
    let prefix = if has_key { "" } else { CHATGPT_PATH };

    let api_url = variable("OPENAI_BASE_URL").unwrap_or(API_URL.into());
    let base = launch.route(prefix, &api_url, "OPENAI_BASE_URL")?;
    launch.upstreams.push(Upstream {
        prefix: prefix.into(),
        with_header: Some("chatgpt-account-id"),
        url: http::url(&format!("https://chatgpt.com{CHATGPT_PATH}"))?,
    });

    // Older versions read only this.
    if api_url != API_URL {
        launch.variables.push(("OPENAI_BASE_URL", base.clone()));
    }
    Ok(base)
}
