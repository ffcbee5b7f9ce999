//! What streams and codebooks save on JSON Lines, and one block on a folder.

use serde::Serialize;
use tersely::{Context, Learner, Packer, StreamEncoder, Tokenizer};

use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::read_input::Input;

/// A codebook is measured on series of this many lines or more.
const FEWEST_FOR_A_BOOK: usize = 8;

/// The tokens of a file's lines when each is a message.
#[derive(Serialize)]
pub(super) struct Series {
    path: String,
    lines: usize,
    #[serde(rename = "minified")]
    json: usize,
    line_by_line: usize,
    stream: usize,
    pub(super) ratio: f64,
    codebook: Option<Book>,
}

/// A book learned on the first half of the lines, and used on the second.
#[derive(Serialize)]
struct Book {
    prompt: usize,
    without: usize,
    with: usize,
    ratio: f64,
}

/// A folder's files in one block.
#[derive(Serialize)]
pub(super) struct Block {
    path: String,
    files: usize,
    one_by_one: usize,
    block: usize,
    ratio: f64,
}

pub(super) struct Meter<'m> {
    pub(super) packer: &'m Packer,
    pub(super) tokenizer: &'m Tokenizer,
}

pub(super) fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub(super) fn inexact(name: &str) -> Failure {
    Failure::new(format!("{name} does not unpack to what was packed"))
}

impl Meter<'_> {
    fn packed(
        &self,
        packer: &Packer,
        lines: &[&str],
    ) -> std::result::Result<usize, tersely::Error> {
        lines.iter().map(|line| self.tokenizer.count(&packer.pack(line)?)).sum()
    }

    /// `None` for a file of one value.
    pub(super) fn series(&self, path: &str, input: &Input) -> Result<Option<Series>> {
        let minified = input.apply(tersely::minify)?;
        let lines: Vec<_> = minified.lines().collect();
        if lines.len() < 2 {
            return Ok(None);
        }
        let mut encoder = StreamEncoder::new(self.packer.clone());
        let frames = input.apply(|_| {
            lines
                .iter()
                .map(|line| encoder.encode(line))
                .collect::<std::result::Result<Vec<_>, _>>()
        })?;
        if input.apply(|_| tersely::unpack(&frames.join("\n")))? != minified {
            return Err(inexact(input.name()));
        }
        input.apply(|_| {
            let json = lines
                .iter()
                .map(|line| self.tokenizer.count(line))
                .sum::<std::result::Result<_, _>>()?;
            let stream = frames
                .iter()
                .map(|frame| self.tokenizer.count(frame))
                .sum::<std::result::Result<_, _>>()?;
            let codebook =
                (lines.len() >= FEWEST_FOR_A_BOOK).then(|| self.book(&lines)).transpose()?;
            let line_by_line = self.packed(self.packer, &lines)?;
            Ok::<_, tersely::Error>(Some(Series {
                path: path.into(),
                lines: lines.len(),
                json,
                line_by_line,
                stream,
                ratio: ratio(stream, json),
                codebook,
            }))
        })
    }

    fn book(&self, lines: &[&str]) -> std::result::Result<Book, tersely::Error> {
        let (first, second) = lines.split_at(lines.len() / 2);
        let mut learner = Learner::new().tokenizer(self.tokenizer.clone());
        learner.add(&first.join("\n"))?;
        let learned = learner.learn()?;
        let (without, with) = (
            self.packed(self.packer, second)?,
            self.packed(&self.packer.clone().codebook(learned.codebook), second)?,
        );
        Ok(Book { prompt: learned.prompt_tokens, without, with, ratio: ratio(with, without) })
    }

    /// `files` are each one's name, minified JSON and tokens when packed alone.
    pub(super) fn block(&self, path: &str, files: &[(String, String, usize)]) -> Result<Block> {
        let failure = |error: tersely::Error| {
            Failure::new(format!("{path} can't be one block: {}", error.message()))
        };
        let mut context = Context::new(self.packer.clone());
        files
            .iter()
            .try_for_each(|(name, json, _)| context.add(name, json.clone().into()))
            .map_err(failure)?;
        let restored = tersely::unpack_files(context.text()).map_err(failure)?;
        if !restored
            .iter()
            .map(|file| file.bytes.trim_ascii_end())
            .eq(files.iter().map(|file| file.1.as_bytes()))
        {
            return Err(inexact(path));
        }
        let (one_by_one, block) = (
            files.iter().map(|file| file.2).sum(),
            self.tokenizer.count(context.text()).map_err(failure)?,
        );
        Ok(Block {
            path: path.into(),
            files: files.len(),
            one_by_one,
            block,
            ratio: ratio(block, one_by_one),
        })
    }
}

fn table(heading: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> =
        [heading.split('|').map(String::from).collect()].into_iter().chain(rows).collect();
    if rows.len() > 1 { format!("\n{}\n", output::table(rows)) } else { String::new() }
}

fn row(path: &str, counts: &[usize], ratio: f64) -> Vec<String> {
    [path.into()]
        .into_iter()
        .chain(counts.iter().map(usize::to_string))
        .chain([format!("{ratio:.3}")])
        .collect()
}

pub(super) fn describe(series: &[Series], mean: Option<f64>, blocks: &[Block]) -> String {
    let streams = series
        .iter()
        .map(|own| row(&own.path, &[own.lines, own.json, own.line_by_line, own.stream], own.ratio));
    let all = mean
        .filter(|_| series.len() > 1)
        .map(|mean| ["all", "", "", "", "", &format!("{mean:.3}")].map(String::from).into());
    let books = series.iter().filter_map(|own| {
        own.codebook
            .as_ref()
            .map(|book| row(&own.path, &[book.prompt, book.without, book.with], book.ratio))
    });
    let blocks =
        blocks.iter().map(|own| row(&own.path, &[own.files, own.one_by_one, own.block], own.ratio));
    table("as a stream|lines|json|line by line|stream|ratio", streams.chain(all))
        + &table("second half, with a codebook|prompt|without|with|ratio", books)
        + &table("as one context|files|one by one|block|ratio", blocks)
}
