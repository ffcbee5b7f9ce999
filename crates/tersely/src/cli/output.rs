//! Data goes to stdout, and all else to stderr.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use crate::cli::failure::{Failure, Result};

/// Writes data and a line break. A reader that has gone away is no failure.
pub(crate) fn data(text: &str) -> Result<()> {
    streamed(text).map(drop)
}

/// Like `data`, and says whether anyone is still reading.
pub(crate) fn streamed(text: &str) -> Result<bool> {
    written(format_args!("{text}\n"))
}

/// Like `data`, and adds no line break.
pub(crate) fn exactly(text: &str) -> Result<()> {
    written(format_args!("{text}")).map(drop)
}

fn written(text: std::fmt::Arguments) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_fmt(text).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Failure::new(format!("can't write to stdout: {error}"))),
    }
}

/// Writes data to a file that must not exist yet, so that nothing of the user's is lost.
pub(crate) fn new_file(path: &Path, text: &str) -> Result<()> {
    let written = write_file(path, text, |path| File::create_new(path));
    written.map_err(|failure| {
        if path.exists() {
            failure.with_hint("it is never replaced; name a new file")
        } else {
            failure
        }
    })
}

pub(crate) fn file(path: &Path, text: &str) -> Result<()> {
    write_file(path, text, |path| File::create(path))
}

fn write_file(path: &Path, text: &str, create: fn(&Path) -> io::Result<File>) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let written = folder.and_then(|()| writeln!(create(path)?, "{text}"));
    written.map_err(|error| Failure::new(format!("can't write {}: {error}", path.display())))
}

/// Rows of cells in aligned columns. A cell is a peer's words, so it can't hold a control character.
pub(crate) fn table(rows: Vec<Vec<String>>) -> String {
    const WIDEST: usize = 64;
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = cell.chars().count().min(WIDEST).max(widths[column]);
    }
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{:width$}  ", cell.replace(char::is_control, " ")));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The name that a variant of an enum has in JSON.
pub(crate) fn name_of(variant: &impl serde::Serialize) -> String {
    to_json(variant).map(|json| json.trim_matches('"').into()).unwrap_or_default()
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
