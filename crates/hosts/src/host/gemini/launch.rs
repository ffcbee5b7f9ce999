//! Gemini CLI has a variable for the base URL of each kind of login. It also reads variables from a `.env` file.

use std::collections::HashMap;
use std::path::PathBuf;

use tersely_pack::internal::lossy_text;
use tersely_system::files;

use crate::config::Config;
use crate::error::Result;
use crate::host::Host;
use crate::launch::{Launch, cannot_launch, variable, vertex_url};
use crate::site::{Scope, Site};

const API_KEY_URL: &str = "GOOGLE_GEMINI_BASE_URL";
const VERTEX_URL: &str = "GOOGLE_VERTEX_BASE_URL";
const GOOGLE_LOGIN_URL: &str = "CODE_ASSIST_ENDPOINT";

/// The variables of the `.env` file that Gemini CLI will read.
#[derive(Default)]
struct EnvFile {
    variables: HashMap<String, String>,
    /// Its path, unless it is the user's own.
    of_project: Option<PathBuf>,
}

impl EnvFile {
    fn read(site: &Site) -> Result<Self> {
        let of_user = [site.host_folder().join(".env"), site.home.join(".env")];
        let nearby = site
            .current
            .ancestors()
            .flat_map(|folder| [folder.join(".gemini/.env"), folder.join(".env")]);
        let Some(path) = nearby.chain(of_user.clone()).find(|path| path.is_file()) else {
            return Ok(Self::default());
        };
        let Some(bytes) = files::read(&path)? else { return Ok(Self::default()) };

        // Gemini CLI skips a line that it can't read, and so do we.
        let variables = dotenvy::from_read_iter(lossy_text(&bytes).as_bytes()).flatten().collect();
        Ok(Self { variables, of_project: Some(path).filter(|path| !of_user.contains(path)) })
    }

    /// The environment wins over the file.
    fn get(&self, name: &str) -> Option<String> {
        variable(name)
            .or_else(|| self.variables.get(name).cloned().filter(|value| !value.is_empty()))
    }

    /// A cloned project must not decide where the user's key goes.
    fn url(&self, name: &str) -> Result<Option<String>> {
        if let Some(path) = &self.of_project
            && variable(name).is_none()
            && self.get(name).is_some()
        {
            let message = format!(
                "{} sets {name}, and a project's file is not trusted with your key",
                path.display()
            );
            return Err(cannot_launch(
                message,
                format!("if that URL is yours, set {name} in your shell"),
            ));
        }
        Ok(self.get(name))
    }
}

pub(crate) fn redirect(launch: &mut Launch) -> Result<()> {
    let site = Site::here(Host::GEMINI, Scope::User)?;
    let env = EnvFile::read(&site)?;

    let google_url =
        env.url(GOOGLE_LOGIN_URL)?.unwrap_or("https://cloudcode-pa.googleapis.com".into());
    launch.route_variable(GOOGLE_LOGIN_URL, "/code-assist", &google_url)?;

    if let Some(url) = env.url(VERTEX_URL)?.or_else(|| default_vertex_url(&env)) {
        launch.route_variable(VERTEX_URL, "/vertex", &url)?;
    }

    // With no login in its settings, Gemini CLI takes this variable for a login of its own, and then refuses that.
    let own_url = env.url(API_KEY_URL)?;
    let has_key = env.get("GEMINI_API_KEY").is_some();
    let is_login_chosen = has_login_setting(&site)?
        || ["GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI"]
            .iter()
            .any(|name| env.get(name).as_deref() == Some("true"));
    if !is_login_chosen && has_key {
        launch.variables.push(("GEMINI_CLI_AUTH_OVERRIDE", "gemini-api-key".into()));
    }
    if is_login_chosen || has_key || own_url.is_some() {
        let url = own_url.unwrap_or("https://generativelanguage.googleapis.com".into());
        launch.route_variable(API_KEY_URL, "", &url)?;
    }
    Ok(())
}

fn default_vertex_url(env: &EnvFile) -> Option<String> {
    if env.get("GOOGLE_API_KEY").is_some() {
        return Some(vertex_url("global"));
    }

    // The location becomes a part of a host's name, and may come from a project's file.
    let location = env.get("GOOGLE_CLOUD_LOCATION")?;
    let is_name = location.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_name { Some(vertex_url(&location)) } else { None }
}

fn has_login_setting(site: &Site) -> Result<bool> {
    for folder in [site.host_folder(), site.current.join(".gemini")] {
        let settings = Config::read(&folder.join("settings.json"))?;
        if settings.is_some_and(|settings| {
            settings.text_at(&["security", "auth", "selectedType"]).is_some()
        }) {
            return Ok(true);
        }
    }
    Ok(false)
}
