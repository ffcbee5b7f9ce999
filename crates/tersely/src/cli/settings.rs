//! `tersely.toml`, the one optional settings file.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;

use serde::Deserialize;
use tersely::Place;
use tersely_system::project::SETTINGS_FILE;

use crate::cli::failure::{Failure, Result};
use crate::cli::read_input::Input;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// The project's vocabulary files, or folders of them.
    pub(crate) vocab: Vec<PathBuf>,
    /// Files of 0.1 may have it, and it has no effect.
    encoder: Option<serde::de::IgnoredAny>,
    pub(crate) bus: BusSettings,
}

/// Where the bus is can't be set here, or a cloned project could have its agents' mail sent anywhere.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct BusSettings {
    pub(crate) inbox_limit: Option<NonZeroUsize>,
    pub(crate) max_attempts: Option<NonZeroU32>,
    pub(crate) strict: bool,
}

impl Settings {
    /// Reads the file in the current folder or the nearest one above. Its paths are from its own folder.
    pub(crate) fn load() -> Result<Self> {
        let current = std::env::current_dir().unwrap_or_default();
        let Some(root) = current.ancestors().find(|dir| dir.join(SETTINGS_FILE).is_file()) else {
            return Ok(Self::default());
        };
        let input = Input::read(Some(&root.join(SETTINGS_FILE)))?;
        let mut settings: Self = toml::from_str(&input.text).map_err(|error| {
            let Place { line, column, .. } =
                Place::START.moved_to(&input.text, error.span().map_or(0, |span| span.start));
            Failure::new(format!(
                "{}, line {line}, column {column}: {}",
                input.name(),
                error.message()
            ))
            .with_hint(r#"a setting looks like vocab = ["vocabulary"]"#)
        })?;
        settings.vocab.iter_mut().for_each(|path| *path = root.join(&*path));
        Ok(settings)
    }
}
