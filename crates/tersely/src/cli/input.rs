//! The one place that reads users' files and stdin.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use tersely::MAX_INPUT_BYTES;

use crate::failure::{Failure, Result};
use crate::output;

pub(crate) struct Input {
    name: String,
    pub(crate) text: String,
}

impl Input {
    /// Reads a file, or stdin when the path is `-` or absent.
    pub(crate) fn read(path: Option<&Path>) -> Result<Self> {
        if let Some(path) = path.filter(|&path| path != "-") {
            return Self::read_file(path);
        }
        if io::stdin().is_terminal() {
            output::note("Reading from the terminal; end with Ctrl-D, or name a file.");
        }
        Self::read_from("stdin".into(), Ok(io::stdin().lock()), 0)
    }

    pub(crate) fn read_file(path: &Path) -> Result<Self> {
        let size = path.metadata().map_or(0, |metadata| metadata.len());
        Self::read_from(path.display().to_string(), File::open(path), size)
    }

    fn read_from(name: String, source: io::Result<impl Read>, size: u64) -> Result<Self> {
        // One byte past the limit is enough to be refused, however long the input goes on.
        let most = MAX_INPUT_BYTES as u64 + 1;
        let mut bytes = Vec::with_capacity(size.min(most) as usize);
        source
            .and_then(|source| source.take(most).read_to_end(&mut bytes))
            .map_err(|error| Failure::new(format!("can't read {name}: {error}")))?;
        let text =
            tersely::text_from_bytes(bytes).map_err(|error| Failure::in_input(&name, &error))?;
        Ok(Self { name, text })
    }

    /// Runs a step of the library on the text, and blames this input if it fails.
    pub(crate) fn apply<'a, T>(
        &'a self,
        step: impl FnOnce(&'a str) -> std::result::Result<T, tersely::Error>,
    ) -> Result<T> {
        step(&self.text).map_err(|error| {
            let failure = Failure::in_input(&self.name, &error);
            match error.place().filter(|_| !self.text.trim().is_empty()) {
                Some(place) => failure.showing(&self.text, place),
                None => failure,
            }
        })
    }
}
