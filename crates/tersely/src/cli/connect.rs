//! Finds and opens the bus for a command.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::time::Duration;

use tersely::bus::{self, Bus, Options};
use tracing::debug;

use crate::cli::failure::Result;
use crate::cli::output;
use crate::cli::settings::Settings;

#[derive(Clone, clap::Args)]
pub(crate) struct BusOption {
    /// A SQLite file, or a nats:// or tls:// URL [default: .tersely/bus.db at the project's root]
    // A URL may hold a password.
    #[arg(
        long,
        value_name = "FILE|URL",
        env = "TERSELY_BUS",
        hide_env_values = true,
        global = true
    )]
    bus: Option<OsString>,
}

impl BusOption {
    /// The location from `--bus` or `TERSELY_BUS`. An empty one counts as absent.
    pub(crate) fn given(&self) -> Option<&OsString> {
        self.bus.as_ref().filter(|location| !location.is_empty())
    }

    fn location(&self) -> OsString {
        match self.given() {
            Some(location) => location.clone(),
            None => bus::project_bus(Path::new(".")).into(),
        }
    }

    /// The location for people to read. A URL keeps its hosts and its path, as the rest may be secret.
    pub(crate) fn name(&self) -> String {
        let location = self.location();
        let text = location.to_string_lossy();
        let Some((scheme, rest)) = text.split_once("://") else {
            return std::path::absolute(&location)
                .unwrap_or_else(|_| location.clone().into())
                .display()
                .to_string();
        };
        let without_login = rest.rsplit('@').next().unwrap_or(rest);
        format!("{scheme}://{}", without_login.split(['?', '#']).next().unwrap_or(without_login))
    }

    /// False only for a file that is known to be absent. Opening the bus reports any other trouble.
    pub(crate) fn exists(&self) -> bool {
        let location = self.location();
        is_url(&location) || Path::new(&location).try_exists().unwrap_or(true)
    }

    /// Opens the bus, and creates it if there is none.
    pub(crate) async fn create(&self) -> Result<Bus> {
        self.create_with(options_from_settings()?).await
    }

    /// Like `create`. If this process is killed, the mail that it has taken is free again after `lease`.
    pub(crate) async fn create_with_lease(&self, lease: Duration) -> Result<Bus> {
        self.create_with(options_from_settings()?.lease(lease)).await
    }

    /// Opens the bus. If there is none it gives an empty one, so that a mistyped path leaves no file behind.
    pub(crate) async fn open(&self) -> Result<Bus> {
        self.open_with(options_from_settings()?).await
    }

    /// Like `open`, with the lease of `create_with_lease`.
    pub(crate) async fn open_with_lease(&self, lease: Duration) -> Result<Bus> {
        self.open_with(options_from_settings()?.lease(lease)).await
    }

    async fn create_with(&self, options: Options) -> Result<Bus> {
        let location = self.location();

        // A URL may hold a password, so the location stays out of the log.
        let store = if is_url(&location) { "nats" } else { "sqlite" };
        debug!(store, is_default = self.given().is_none(), "opening the bus");

        Ok(options.open(location).await?)
    }

    async fn open_with(&self, options: Options) -> Result<Bus> {
        if self.exists() {
            return self.create_with(options).await;
        }

        debug!(store = "memory", "the bus has no file yet");
        output::note(&format!(
            "There is no bus at {} yet; `tersely agent add NAME` makes it.",
            self.location().display()
        ));
        Ok(options.memory())
    }
}

fn is_url(location: &OsStr) -> bool {
    location.to_string_lossy().contains("://")
}

/// The options that `tersely.toml` sets.
fn options_from_settings() -> Result<Options> {
    let settings = Settings::load()?.bus;

    let mut options = Options::new().strict(settings.strict);
    if let Some(limit) = settings.inbox_limit {
        options = options.inbox_limit(limit.get());
    }
    if let Some(attempts) = settings.max_attempts {
        options = options.max_attempts(attempts.get());
    }
    Ok(options)
}
