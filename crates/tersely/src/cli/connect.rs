//! Finds and opens the bus for a command.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use tersely::Value;
use tersely::bus::{self, Bus, Options};
use tokio::runtime::{Builder, Runtime};

use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::settings::Settings;

#[derive(clap::Args)]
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

pub(crate) fn runtime() -> Result<Runtime> {
    started(Builder::new_current_thread())
}

pub(crate) fn started(mut builder: Builder) -> Result<Runtime> {
    builder.enable_all().build().map_err(|error| Failure::new(format!("can't start: {error}")))
}

pub(crate) fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    runtime()?.block_on(command)
}

/// Comes with Ctrl-C or SIGTERM, so that a server can end in order.
pub(crate) fn interrupt() -> Result<impl Future<Output = ()>> {
    let notice = std::sync::Arc::new(tokio::sync::Notify::new());
    let signal = notice.clone();
    ctrlc::set_handler(move || signal.notify_one())
        .map_err(|error| Failure::new(format!("can't handle signals: {error}")))?;
    Ok(async move { notice.notified().await })
}

/// The options that `tersely.toml` sets.
pub(crate) fn options() -> Result<Options> {
    let settings = Settings::load()?.bus;
    let options = Options::new().strict(settings.strict);
    let options = settings
        .inbox_limit
        .into_iter()
        .fold(options, |options, limit| options.inbox_limit(limit.get()));
    Ok(settings
        .max_attempts
        .into_iter()
        .fold(options, |options, attempts| options.max_attempts(attempts.get())))
}

impl BusOption {
    pub(crate) fn given(&self) -> Option<&OsString> {
        self.bus.as_ref().filter(|location| !location.is_empty())
    }

    fn location(&self) -> OsString {
        self.given().cloned().unwrap_or_else(|| bus::project_bus(Path::new(".")).into())
    }

    pub(crate) async fn create(&self) -> Result<Bus> {
        self.create_with(options()?).await
    }

    pub(crate) async fn create_with(&self, options: Options) -> Result<Bus> {
        Ok(options.open(self.location()).await?)
    }

    pub(crate) fn exists(&self) -> bool {
        let location = self.location();
        location.to_string_lossy().contains("://")
            || Path::new(&location).try_exists().unwrap_or(true)
    }

    pub(crate) async fn open(&self) -> Result<Bus> {
        self.open_with(options()?).await
    }

    /// Where there is no bus yet it gives an empty one, so that a mistyped path leaves no file behind.
    pub(crate) async fn open_with(&self, options: Options) -> Result<Bus> {
        if self.exists() {
            return self.create_with(options).await;
        }
        output::note(&format!(
            "There is no bus at {} yet; `tersely agent add NAME` makes it.",
            self.location().display()
        ));
        Ok(options.memory())
    }
}

/// Reads a flag's value: seconds, or a number with a unit.
pub(crate) fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let mut readings = [text.to_owned(), format!("{text}s")].into_iter();
    readings
        .find_map(|text| Value::from(text).as_duration())
        .ok_or("write seconds, or a number and ms, s, m, h or d")
}
