//! The figures of `tersely bench`, their sums, and how they are shown.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::split_folder;
use crate::cli::output;

/// The figures before they are summed.
#[derive(Default)]
pub(super) struct Measurements {
    pub(super) files: Vec<Row>,
    pub(super) series: Vec<Series>,
    pub(super) contexts: Vec<Block>,
    pub(super) failed: Vec<Failed>,
}

#[derive(Serialize)]
pub(super) struct Report {
    tokenizer: String,
    pub(super) files: Vec<Row>,
    folders: Vec<Row>,
    /// The first of `totals`.
    total: Option<Row>,
    /// One for each kind of file.
    totals: Vec<Row>,
    series: Vec<Series>,
    /// The geometric mean of the streams' ratios.
    stream_ratio: Option<f64>,
    contexts: Vec<Block>,
    pub(super) failed: Vec<Failed>,
}

/// What a file was measured as.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Json,
    Request,
    Text,
}

/// The tokens of a file, or of several of one kind.
#[derive(Clone, Serialize)]
pub(super) struct Row {
    path: String,
    kind: Kind,
    files: usize,
    /// The tokens of minified JSON, or of tool results as they came.
    before: usize,
    /// The same as `before`, and present only for JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    minified: Option<usize>,
    after: usize,
    ratio: f64,
}

/// The tokens of a file's lines when each is a message.
#[derive(Serialize)]
pub(super) struct Series {
    pub(super) path: String,
    pub(super) lines: usize,
    pub(super) minified: usize,
    pub(super) line_by_line: usize,
    pub(super) stream: usize,
    pub(super) ratio: f64,
    pub(super) codebook: Option<Book>,
}

/// A codebook that is learned on the first half of the lines, and used on the second.
#[derive(Serialize)]
pub(super) struct Book {
    pub(super) prompt: usize,
    pub(super) without: usize,
    pub(super) with: usize,
    pub(super) ratio: f64,
}

/// A folder's files in one block of context.
#[derive(Serialize)]
pub(super) struct Block {
    pub(super) path: String,
    pub(super) files: usize,
    pub(super) one_by_one: usize,
    pub(super) block: usize,
    pub(super) ratio: f64,
}

#[derive(Serialize)]
pub(super) struct Failed {
    pub(super) path: String,
    pub(super) error: String,
}

impl Row {
    pub(super) fn of_file(path: &str, kind: Kind, before: usize, after: usize) -> Self {
        let minified = if kind == Kind::Json { Some(before) } else { None };
        let ratio = if before == 0 { 1.0 } else { after as f64 / before as f64 };
        Self { path: path.into(), kind, files: 1, before, minified, after, ratio }
    }

    fn sum(path: &str, kind: Kind, files: &[&Self]) -> Self {
        let before = files.iter().map(|file| file.before).sum();
        let after = files.iter().map(|file| file.after).sum();
        let mut sum = Self { files: files.len(), ..Self::of_file(path, kind, before, after) };

        // One large file must not decide the ratio of a folder of JSON. Results are billed by their sum.
        if kind == Kind::Json {
            sum.ratio = geometric_mean(files.iter().map(|file| file.ratio));
        }
        sum
    }

    fn figures(&self) -> String {
        let kind = output::name_of(&self.kind);
        format!("{kind:7}  {:>9}  {:>9}  {:>5.3}", self.before, self.after, self.ratio)
    }
}

fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

impl Report {
    pub(super) fn new(tokenizer: String, measurements: Measurements) -> Self {
        let Measurements { files, series, contexts, failed } = measurements;

        let mut by_folder: BTreeMap<(&str, Kind), Vec<&Row>> = BTreeMap::new();
        let mut by_kind: BTreeMap<Kind, Vec<&Row>> = BTreeMap::new();
        for file in &files {
            let (folder, _) = split_folder(&file.path);
            by_folder.entry((folder, file.kind)).or_default().push(file);
            by_kind.entry(file.kind).or_default().push(file);
        }

        let folders = by_folder
            .into_iter()
            .map(|((folder, kind), files)| Row::sum(folder, kind, &files))
            .collect();
        let totals: Vec<_> =
            by_kind.into_iter().map(|(kind, files)| Row::sum("all", kind, &files)).collect();
        let total = totals.first().cloned();

        let stream_ratio = if series.is_empty() {
            None
        } else {
            Some(geometric_mean(series.iter().map(|series| series.ratio)))
        };
        Self { tokenizer, files, folders, total, totals, series, stream_ratio, contexts, failed }
    }

    fn write_files_and_folders(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let longest_path = self.files.iter().map(|file| file.path.chars().count()).max();
        let width = longest_path.unwrap_or(0).max("folder".len());
        let columns = format!("{:7}  {:>9}  {:>9}  ratio", "kind", "before", "after");

        writeln!(f, "{:width$}  {columns}", "file")?;
        for file in &self.files {
            writeln!(f, "{:width$}  {}", file.path, file.figures())?;
        }

        // With one folder for each kind, the totals would only repeat those rows.
        let totals = if self.folders.len() > self.totals.len() { &self.totals[..] } else { &[] };
        writeln!(f, "\n{:width$}  {columns}  files", "folder")?;
        for row in self.folders.iter().chain(totals) {
            writeln!(f, "{:width$}  {}  {:>5}", row.path, row.figures(), row.files)?;
        }
        Ok(())
    }

    fn write_streams(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        for series in &self.series {
            let counts = [series.lines, series.minified, series.line_by_line, series.stream];
            rows.push(cells(&series.path, &counts, series.ratio));
        }
        if self.series.len() > 1
            && let Some(mean) = self.stream_ratio
        {
            rows.push(output::row(&["all", "", "", "", "", &format!("{mean:.3}")]));
        }
        write_table(f, &["as a stream", "lines", "json", "line by line", "stream", "ratio"], rows)
    }

    fn write_codebooks(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        for series in &self.series {
            if let Some(book) = &series.codebook {
                rows.push(cells(&series.path, &[book.prompt, book.without, book.with], book.ratio));
            }
        }
        write_table(
            f,
            &["second half, with a codebook", "prompt", "without", "with", "ratio"],
            rows,
        )
    }

    fn write_contexts(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        for context in &self.contexts {
            let counts = [context.files, context.one_by_one, context.block];
            rows.push(cells(&context.path, &counts, context.ratio));
        }
        write_table(f, &["as one context", "files", "one by one", "block", "ratio"], rows)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_files_and_folders(f)?;
        self.write_streams(f)?;
        self.write_codebooks(f)?;
        self.write_contexts(f)?;

        write!(
            f,
            "\nTokens under {}: of minified JSON, of a request's tool results, or of a text.\n\
             A folder's ratio is the geometric mean of its JSON files, and for the other kinds that of the sums. \
             Each file listed was restored and compared.",
            self.tokenizer
        )
    }
}

fn cells(path: &str, counts: &[usize], ratio: f64) -> Vec<String> {
    let mut cells = vec![path.to_owned()];
    cells.extend(counts.iter().map(usize::to_string));
    cells.push(format!("{ratio:.3}"));
    cells
}

/// Writes nothing for a table with no rows.
fn write_table(
    f: &mut fmt::Formatter<'_>,
    heading: &[&str],
    mut rows: Vec<Vec<String>>,
) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    rows.insert(0, output::row(heading));
    writeln!(f, "\n{}", output::table(rows))
}
