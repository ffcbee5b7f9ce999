//! Measures one file or one folder, and checks that what was packed comes back.

use tersely::{Context, Learner, Packer, StreamEncoder, Tokenizer};
use tersely_rewrite::{Call, Rewriter, ToolResult, request};

use super::report::{Block, Book, Kind, Row, Series};
use crate::cli::failure::{Failure, Result};
use crate::cli::options::PackOptions;
use crate::cli::read_input::Input;

/// A codebook is measured on series of this many lines or more.
const MIN_LINES_FOR_CODEBOOK: usize = 8;

type PackResult<T> = std::result::Result<T, tersely::Error>;

pub(super) struct Meter {
    tokenizer: Tokenizer,
    packer: Packer,
    rewriter: Rewriter,
}

/// A JSON file that has been packed alone.
pub(super) struct JsonFile {
    name: String,
    pub(super) minified: String,
    pub(super) minified_tokens: usize,
    pub(super) packed_tokens: usize,
}

/// Whether the file is a request to a model, with at least one tool result.
pub(super) fn has_tool_results(file: &Input) -> bool {
    request::results(&file.text).is_ok_and(|results| !results.is_empty())
}

impl Meter {
    pub(super) fn load(options: &PackOptions) -> Result<Self> {
        let tokenizer = options.tokenizer.load()?;
        let packer = options.packer(tokenizer.clone());
        let rewriter = options.rewriter(tokenizer.clone());
        Ok(Self { tokenizer, packer, rewriter })
    }

    /// Measures a file as one tool result.
    pub(super) fn text(&self, path: &str, file: &Input) -> Row {
        let rewritten =
            self.rewriter.rewrite(&ToolResult::new(&file.text, &Call::for_data()), None);

        let before = self.rewriter.tokens(&[&file.text]);
        let after = match rewritten.text {
            Ok(text) => self.rewriter.tokens(&[text]),
            Err(_reason_to_stay) => before,
        };
        Row::of_file(path, Kind::Text, before, after)
    }

    /// Measures the tool results of a request.
    pub(super) fn request(&self, path: &str, file: &Input) -> Result<Row> {
        let shrunk = file.apply(|text| request::shrink(&self.rewriter, text))?;
        request::restore(&self.rewriter, &shrunk.request).map_err(|error| file.blame(&error))?;

        let mut before = 0;
        let mut after = 0;
        for report in &shrunk.reports {
            let tokens = self.rewriter.tokens(&report.before);
            before += tokens;
            after += match &report.rewritten.text {
                Ok(text) => self.rewriter.tokens(&[text]),
                Err(_reason_to_stay) => tokens,
            };
        }
        Ok(Row::of_file(path, Kind::Request, before, after))
    }

    pub(super) fn json(&self, name: &str, file: &Input) -> Result<JsonFile> {
        let minified = file.apply(tersely::minify)?;
        let packed = file.apply(|json| self.packer.pack(json))?;
        if !tersely::unpack(&packed).is_ok_and(|unpacked| unpacked == minified) {
            return Err(inexact(file.name()));
        }

        Ok(JsonFile {
            name: name.into(),
            minified_tokens: file.count_tokens(&self.tokenizer, &minified)?,
            packed_tokens: file.count_tokens(&self.tokenizer, &packed)?,
            minified: minified.into(),
        })
    }

    /// Measures JSON Lines as messages. `None` for a file of one value.
    pub(super) fn series(
        &self,
        path: &str,
        file: &Input,
        minified: &str,
    ) -> Result<Option<Series>> {
        let lines: Vec<_> = minified.lines().collect();
        if lines.len() < 2 {
            return Ok(None);
        }

        let frames = self.frames(&lines).map_err(|error| file.blame(&error))?;
        let unpacked = tersely::unpack(&frames.join("\n")).map_err(|error| file.blame(&error))?;
        if unpacked != minified {
            return Err(inexact(file.name()));
        }

        let series =
            self.count_series(path, &lines, &frames).map_err(|error| file.blame(&error))?;
        Ok(Some(series))
    }

    fn frames(&self, lines: &[&str]) -> PackResult<Vec<String>> {
        let mut encoder = StreamEncoder::new(self.packer.clone());
        lines.iter().map(|line| encoder.encode(line)).collect()
    }

    fn count_series(&self, path: &str, lines: &[&str], frames: &[String]) -> PackResult<Series> {
        let minified = self.count_each(lines)?;
        let stream = self.count_each(frames)?;
        let codebook =
            if lines.len() >= MIN_LINES_FOR_CODEBOOK { Some(self.book(lines)?) } else { None };

        Ok(Series {
            path: path.into(),
            lines: lines.len(),
            minified,
            line_by_line: self.count_each_packed(&self.packer, lines)?,
            stream,
            ratio: ratio(stream, minified),
            codebook,
        })
    }

    fn book(&self, lines: &[&str]) -> PackResult<Book> {
        let (training, held_back) = lines.split_at(lines.len() / 2);
        let mut learner = Learner::new().tokenizer(self.tokenizer.clone());
        learner.add(&training.join("\n"))?;
        let learned = learner.learn()?;

        let packer_with_book = self.packer.clone().codebook(learned.codebook);
        let without = self.count_each_packed(&self.packer, held_back)?;
        let with = self.count_each_packed(&packer_with_book, held_back)?;
        Ok(Book { prompt: learned.prompt_tokens, without, with, ratio: ratio(with, without) })
    }

    fn count_each(&self, texts: &[impl AsRef<str>]) -> PackResult<usize> {
        texts.iter().map(|text| self.tokenizer.count(text.as_ref())).sum()
    }

    fn count_each_packed(&self, packer: &Packer, lines: &[&str]) -> PackResult<usize> {
        lines.iter().map(|line| self.tokenizer.count(&packer.pack(line)?)).sum()
    }

    /// Measures the files of a folder as one block of context.
    pub(super) fn block(&self, folder: &str, files: &[JsonFile]) -> Result<Block> {
        let mut context = Context::new(self.packer.clone());
        for file in files {
            let bytes = file.minified.clone().into();
            context.add(&file.name, bytes).map_err(|error| not_one_block(folder, &error))?;
        }

        let restored =
            tersely::unpack_files(context.text()).map_err(|error| not_one_block(folder, &error))?;
        let restored_json = restored.iter().map(|file| file.bytes.trim_ascii_end());
        if !restored_json.eq(files.iter().map(|file| file.minified.as_bytes())) {
            return Err(inexact(folder));
        }

        let one_by_one = files.iter().map(|file| file.packed_tokens).sum();
        let block =
            self.tokenizer.count(context.text()).map_err(|error| not_one_block(folder, &error))?;
        Ok(Block {
            path: folder.into(),
            files: files.len(),
            one_by_one,
            block,
            ratio: ratio(block, one_by_one),
        })
    }
}

fn ratio(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn inexact(name: &str) -> Failure {
    Failure::new(format!("{name} does not unpack to what was packed"))
}

fn not_one_block(folder: &str, error: &tersely::Error) -> Failure {
    Failure::new(format!("{folder} can't be one block: {}", error.message()))
}
