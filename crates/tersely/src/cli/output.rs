//! Data goes to stdout, and all else to stderr.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use crate::cli::failure::{Failure, Result};

/// A longer cell of a table sticks out, and doesn't widen its whole column.
const MAX_COLUMN_WIDTH: usize = 64;

/// Writes data and a line break. A closed pipe is not a failure.
pub(crate) fn data(text: &str) -> Result<()> {
    streamed(text)?;
    Ok(())
}

/// Like `data`, and says whether stdout is still open.
pub(crate) fn streamed(text: &str) -> Result<bool> {
    write_stdout(format_args!("{text}\n"))
}

/// Like `data`, and adds no line break.
pub(crate) fn exactly(text: &str) -> Result<()> {
    write_stdout(format_args!("{text}"))?;
    Ok(())
}

pub(crate) fn json(value: &impl serde::Serialize) -> Result<()> {
    data(&to_json(value)?)
}

fn write_stdout(text: std::fmt::Arguments) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_fmt(text).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Failure::new(format!("can't write to stdout: {error}"))),
    }
}

/// Tells the person something, on stderr.
pub(crate) fn note(text: &str) {
    // `eprintln!` would panic if stderr is closed, and then there is nowhere to report that.
    _ = writeln!(io::stderr(), "{text}");
}

/// Writes data to a file that must not exist yet, so that nothing of the user's is lost.
pub(crate) fn new_file(path: &Path, text: &str) -> Result<()> {
    let written = write_file(path, text, File::options().write(true).create_new(true));
    let Err(error) = written else { return Ok(()) };

    let failure = Failure::unwritable(path, &error);
    if path.exists() {
        return Err(failure.with_hint("it is never replaced; name a new file"));
    }
    Err(failure)
}

/// Writes data to a file, and replaces what it held.
pub(crate) fn file(path: &Path, text: &str) -> Result<()> {
    write_file(path, text, File::options().write(true).create(true).truncate(true))
        .map_err(|error| Failure::unwritable(path, &error))
}

fn write_file(path: &Path, text: &str, options: &OpenOptions) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        std::fs::create_dir_all(parent)?;
    }
    writeln!(options.open(path)?, "{text}")
}

/// A row for `table`.
pub(crate) fn row(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|&cell| cell.to_owned()).collect()
}

/// Lays out rows of cells in aligned columns. No row may have more cells than the first.
pub(crate) fn table(rows: Vec<Vec<String>>) -> String {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in &rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().clamp(*width, MAX_COLUMN_WIDTH);
        }
    }

    let lines: Vec<_> = rows.iter().map(|row| table_line(row, &widths)).collect();
    lines.join("\n")
}

/// A table in which all columns but the first are aligned to the right.
pub(crate) fn table_of_numbers(mut rows: Vec<Vec<String>>) -> String {
    for column in 1..rows[0].len() {
        let width = rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        for row in &mut rows {
            row[column] = format!("{:>width$}", row[column]);
        }
    }
    table(rows)
}

fn table_line(row: &[String], widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, width) in row.iter().zip(widths) {
        // A cell may hold a peer's words, which must not control the terminal.
        let cell = cell.replace(char::is_control, " ");
        line += &format!("{cell:width$}  ");
    }
    line.trim_end().to_owned()
}

/// The name that a unit variant of an enum has in JSON.
pub(crate) fn name_of(variant: &impl serde::Serialize) -> String {
    let json = serde_json::to_string(variant).expect("a unit variant is written as its name");
    json.trim_matches('"').into()
}

/// A count and its noun, as in "2 files".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// How much of `before` is saved, as in "40%". A loss is negative.
pub(crate) fn percent_saved(before: usize, after: usize) -> String {
    let saved = before as f64 - after as f64;
    format!("{:.0}%", 100.0 * saved / before.max(1) as f64)
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Failure::new(format!("can't write JSON: {error}")))
}
