//! Data goes to stdout, and all else to stderr.

use std::io::{self, Write};

use crate::failure::{Failure, Result};

/// Writes data and a line break. A reader that has gone away is no failure.
pub(crate) fn data(text: &str) -> Result<()> {
    streamed(text).map(drop)
}

/// Like `data`, and says whether anyone is still reading.
pub(crate) fn streamed(text: &str) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Failure::new(format!("can't write to stdout: {error}"))),
    }
}

/// A count and its noun.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn json(value: &impl serde::Serialize) -> Result<()> {
    data(&to_json(value)?)
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Failure::new(format!("can't write JSON: {error}")))
}

/// Tells the person something. Unlike `eprintln!`, it doesn't panic when stderr is closed.
pub(crate) fn note(text: &str) {
    _ = writeln!(io::stderr(), "{text}");
}
