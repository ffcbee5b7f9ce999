//! The log on stderr, which `-v` and `TERSELY_LOG` turn on.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::cli::failure::{Failure, Result};

const VARIABLE: &str = "TERSELY_LOG";

/// `verbosity` is how often `-v` was given.
pub(crate) fn start(verbosity: u8) -> Result<()> {
    let targets = match (verbosity, std::env::var(VARIABLE)) {
        (0, Ok(setting)) if !setting.is_empty() => read_setting(&setting)?,
        (0, _) => Targets::new().with_default(LevelFilter::ERROR),
        (1, _) => Targets::new().with_default(LevelFilter::DEBUG),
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

fn read_setting(setting: &str) -> Result<Targets> {
    match setting.parse::<Targets>() {
        // Any other word would be taken for the name of a crate.
        Ok(targets) if targets.iter().all(|(name, _)| name.starts_with("tersely")) => Ok(targets),
        _ => {
            Err(Failure::usage(format!("{VARIABLE} is not a level, or a list of levels by crate"))
                .with_hint(
                    "write off, error, warn, info, debug or trace, or as in warn,tersely_bus=debug",
                ))
        }
    }
}
