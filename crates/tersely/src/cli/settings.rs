//! `tersely.toml`, the one optional settings file.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use serde::Deserialize;
use tersely::Place;
use tersely_stats::{Override, Prices};
use tersely_system::project::SETTINGS_FILE;
use tracing::debug;

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::current_dir;
use crate::cli::read_input::Input;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The project's vocabulary files, or folders of them.
    pub(crate) vocab: Vec<PathBuf>,
    /// Ignored. It is accepted so that the files of version 0.1 still open.
    encoder: Option<serde::de::IgnoredAny>,
    pub(crate) bus: BusSettings,
    /// By model.
    prices: BTreeMap<String, Override>,
}

/// The bus's location is not among them, or a cloned project could send its agents' mail anywhere.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct BusSettings {
    pub(crate) inbox_limit: Option<NonZeroUsize>,
    pub(crate) max_attempts: Option<NonZeroU32>,
    pub(crate) strict: bool,
}

/// The table of prices, with the project's overrides.
pub(crate) fn prices() -> Result<Prices> {
    Ok(Prices::new(Settings::load()?.prices))
}

impl Settings {
    /// Reads the file in the current folder or the nearest one above.
    pub(crate) fn load() -> Result<Self> {
        let current = current_dir();
        let Some(folder) = current.ancestors().find(|dir| dir.join(SETTINGS_FILE).is_file()) else {
            debug!("there is no settings file, so the defaults apply");
            return Ok(Self::default());
        };

        let path = folder.join(SETTINGS_FILE);
        debug!(?path, "reading the settings file");
        let input = Input::read(Some(&path))?;
        let mut settings: Self =
            toml::from_str(&input.text).map_err(|error| blame(&input, &error))?;

        // Paths in the file are relative to its own folder, wherever the command runs.
        for vocabulary in &mut settings.vocab {
            *vocabulary = folder.join(&*vocabulary);
        }
        Ok(settings)
    }
}

fn blame(input: &Input, error: &toml::de::Error) -> Failure {
    let offset = error.span().map_or(0, |span| span.start);
    let Place { line, column, .. } = Place::START.moved_to(&input.text, offset);

    Failure::new(format!("{}, line {line}, column {column}: {}", input.name(), error.message()))
        .with_hint(r#"a setting looks like vocab = ["vocabulary"], or prices.my-model = { input = 3, output = 15 }"#)
}
