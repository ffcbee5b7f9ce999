//! The log on stderr, which `-v` and `TERSELY_LOG` turn on.

use std::path::Path;

use tersely_system::project::Project;
use tracing::debug;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::cli::failure::{Failure, Result};

const VARIABLE: &str = "TERSELY_LOG";

/// `verbosity` is how often `-v` was given.
pub(crate) fn start(verbosity: u8) -> Result<()> {
    let targets = match verbosity {
        0 => targets_from_environment()?,
        1 => Targets::new().with_default(LevelFilter::DEBUG),
        _ => Targets::new().with_default(LevelFilter::TRACE),
    };

    // Other crates log URLs and messages, which may hold keys and content.
    let own_events = filter_fn(|event| event.target().starts_with("tersely"));
    let writer =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);

    // It fails only where a program that holds the command has set up a log of its own.
    _ = tracing_subscriber::registry().with(targets).with(own_events).with(writer).try_init();
    Ok(())
}

/// Logs the root of the project that the current folder is in. It is looked up only if the line is shown.
pub(crate) fn log_project_root() {
    debug!(root = ?Project::around(Path::new(".")).root, "found the project");
}

fn targets_from_environment() -> Result<Targets> {
    let Some(setting) = std::env::var_os(VARIABLE).filter(|setting| !setting.is_empty()) else {
        return Ok(Targets::new().with_default(LevelFilter::ERROR));
    };

    match setting.to_str().map(str::parse::<Targets>) {
        // The parser takes any unknown word for the name of a crate, so a misspelled level would pass.
        Some(Ok(targets)) if targets.iter().all(|(name, _)| name.starts_with("tersely")) => {
            Ok(targets)
        }
        _ => {
            let message = format!("{VARIABLE} is not a level, or a list of levels by crate");
            let hint =
                "write off, error, warn, info, debug or trace, or as in warn,tersely_bus=debug";
            Err(Failure::usage(message).with_hint(hint))
        }
    }
}
