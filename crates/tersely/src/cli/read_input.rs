//! Reads a file or stdin as text, and ties a failure to its place there.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use tersely::{MAX_INPUT_BYTES, Place, Tokenizer};

use crate::cli::failure::{Failure, Fault, Result};
use crate::cli::output;

/// The text of a file, of stdin or of an argument, or a part of one.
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

        // The size only reserves memory, so it may be unknown.
        let size = match path.map(Path::metadata) {
            Some(Ok(metadata)) => metadata.len(),
            _ => 0,
        };
        Self::read_from(name, source, size)
    }

    pub(crate) fn read_from(name: String, source: impl Read, size_hint: u64) -> Result<Self> {
        let bytes = read_bytes(&name, source, size_hint)?;
        Self::from_bytes(name, None, bytes)
    }

    /// A text that the user typed. `name` stands for it in messages.
    pub(crate) fn from_text(name: &str, text: &str) -> Result<Self> {
        Self::from_bytes(name.into(), None, text.into())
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

    /// Counts the tokens of a text that was made from this input, and blames this input if that fails.
    pub(crate) fn count_tokens(&self, tokenizer: &Tokenizer, text: &str) -> Result<usize> {
        tokenizer.count(text).map_err(|error| self.blame(&error))
    }

    /// Makes an input of each slice. The slices must be of `self.text`, and in order.
    pub(crate) fn parts(&self, slices: &[&str]) -> Vec<Self> {
        let mut parts = Vec::with_capacity(slices.len());
        let mut place = Place::START;
        for &slice in slices {
            let offset = slice.as_ptr().addr() - self.text.as_ptr().addr();
            place = place.moved_to(&self.text, offset);
            parts.push(Self {
                name: self.name.clone(),
                lines_before: Some(place.line - 1),
                text: slice.into(),
            });
        }
        parts
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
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

/// Reads at most one byte past the limit, which is enough for the input to be refused.
pub(crate) fn read_bytes(name: &str, source: impl Read, size_hint: u64) -> Result<Vec<u8>> {
    let max_bytes = MAX_INPUT_BYTES as u64 + 1;
    let mut bytes = Vec::with_capacity(size_hint.min(max_bytes) as usize);
    source
        .take(max_bytes)
        .read_to_end(&mut bytes)
        .map_err(|error| Failure::unreadable(name, &error))?;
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
    let file = File::open(path).map_err(|error| Failure::unreadable(&name, &error))?;
    Ok((name, Box::new(file)))
}
