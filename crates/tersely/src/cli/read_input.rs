//! The one place that reads users' files and stdin.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use tersely::{MAX_INPUT_BYTES, Place};

use crate::cli::failure::{Failure, Fault, Result};
use crate::cli::output;

pub(crate) struct Input {
    name: String,
    /// The lines before it, if it is a part of its file.
    lines_before: Option<usize>,
    pub(crate) text: String,
}

impl Input {
    /// Reads a file, or stdin when the path is `-` or absent.
    pub(crate) fn read(path: Option<&Path>) -> Result<Self> {
        let (name, source) = open(path)?;
        Self::read_from(
            name,
            source,
            path.and_then(|path| path.metadata().ok()).map_or(0, |metadata| metadata.len()),
        )
    }

    pub(crate) fn read_from(name: String, source: impl Read, size: u64) -> Result<Self> {
        let bytes = read_bytes(&name, source, size)?;
        Self::from_bytes(name, None, bytes)
    }

    pub(crate) fn from_bytes(
        name: String,
        lines_before: Option<usize>,
        bytes: Vec<u8>,
    ) -> Result<Self> {
        let text = tersely::text_from_bytes(bytes)
            .map_err(|error| Failure::in_input(&name, lines_before, "", &error))?;
        Ok(Self { name, lines_before, text })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Runs a step of the library on the text, and blames this input if it fails.
    pub(crate) fn apply<'a, T, E: Fault>(
        &'a self,
        step: impl FnOnce(&'a str) -> std::result::Result<T, E>,
    ) -> Result<T> {
        step(&self.text).map_err(|fault| self.blame(&fault))
    }

    /// Slices of the text, in order, as inputs of their own.
    pub(crate) fn parts(&self, slices: &[&str]) -> Vec<Self> {
        let mut place = Place::START;
        let part = |slice: &&str| {
            place = place.moved_to(&self.text, slice.as_ptr().addr() - self.text.as_ptr().addr());
            Self {
                name: self.name.clone(),
                lines_before: Some(place.line - 1),
                text: (*slice).into(),
            }
        };
        slices.iter().map(part).collect()
    }

    pub(crate) fn is_line(&self) -> bool {
        self.lines_before.is_some() && !self.text.contains('\n')
    }

    pub(crate) fn is_json(&self) -> bool {
        self.text.trim_start().starts_with(['{', '['])
    }

    /// A failure that is about all of this input.
    pub(crate) fn refuse(&self, why: &str) -> Failure {
        self.blame(&why)
    }

    pub(crate) fn blame(&self, fault: &dyn Fault) -> Failure {
        Failure::in_input(&self.name, self.lines_before, &self.text, fault)
    }
}

/// One byte past the limit is enough to be refused, however long the input goes on.
pub(crate) fn read_bytes(name: &str, source: impl Read, size: u64) -> Result<Vec<u8>> {
    let most = MAX_INPUT_BYTES as u64 + 1;
    let mut bytes = Vec::with_capacity(size.min(most) as usize);
    source.take(most).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    Ok(bytes)
}

/// Opens a file, or stdin when the path is `-` or absent, and returns its name too.
pub(crate) fn open(path: Option<&Path>) -> Result<(String, Box<dyn Read>)> {
    let Some(path) = path.filter(|&path| path != "-") else {
        if io::stdin().is_terminal() {
            output::note("Reading from the terminal; end with Ctrl-D, or name a file.");
        }
        return Ok(("stdin".into(), Box::new(io::stdin())));
    };
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
    Ok((name, Box::new(file)))
}

pub(crate) fn unreadable(name: &str, error: &io::Error) -> Failure {
    let failure = Failure::new(format!("can't read {name}: {error}"));
    match error.kind() {
        io::ErrorKind::IsADirectory => {
            failure.with_hint("name one file; `tersely context` and `tersely bench` take folders")
        }
        _ => failure,
    }
}
