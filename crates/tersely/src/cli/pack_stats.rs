//! The `--stats` flag of `pack` and `context`: the tokens before and after packing.

use serde::Serialize;
use tersely::Tokenizer;

use crate::cli::failure::Result;
use crate::cli::options::{PackOptions, count_tokens};
use crate::cli::output::{self, percent_saved};
use crate::cli::read_input::Input;

#[derive(clap::Args)]
pub(crate) struct StatsOptions {
    /// Report the tokens before and after, on stderr
    #[arg(long)]
    stats: bool,

    /// Write the report of --stats as JSON
    #[arg(long, requires = "stats")]
    json: bool,
}

impl StatsOptions {
    pub(crate) fn begin(&self, options: &PackOptions, tokenizer: Tokenizer) -> PackStats {
        PackStats {
            tokenizer: if self.stats { Some(tokenizer) } else { None },
            is_json: self.json,
            tokenizer_name: options.tokenizer.name(),
            ..PackStats::default()
        }
    }
}

#[derive(Default, Serialize)]
pub(crate) struct PackStats {
    /// `None` without `--stats`. Then nothing is counted or reported.
    #[serde(skip)]
    tokenizer: Option<Tokenizer>,
    #[serde(skip)]
    is_json: bool,
    #[serde(skip)]
    has_json_input: bool,
    #[serde(rename = "tokenizer")]
    tokenizer_name: String,
    before: usize,
    minified: usize,
    after: usize,
}

impl PackStats {
    pub(crate) fn add_input(&mut self, input: &Input) -> Result<()> {
        let Some(tokenizer) = &self.tokenizer else { return Ok(()) };

        let tokens = count_tokens(tokenizer, &input.text)?;
        self.before += tokens;

        match tersely::minify(&input.text) {
            Ok(minified) => {
                self.has_json_input = true;
                self.minified += count_tokens(tokenizer, &minified)?;
            }
            // An input that isn't JSON counts as minified already.
            Err(_) => self.minified += tokens,
        }
        Ok(())
    }

    pub(crate) fn add_packed(&mut self, packed: &str) -> Result<()> {
        if let Some(tokenizer) = &self.tokenizer {
            self.after += count_tokens(tokenizer, packed)?;
        }
        Ok(())
    }

    pub(crate) fn report(&self) -> Result<()> {
        if self.tokenizer.is_none() {
            return Ok(());
        }

        let report = if self.is_json { output::to_json(self)? } else { self.describe() };
        output::note(&report);
        Ok(())
    }

    fn describe(&self) -> String {
        let &Self { before, minified, after, .. } = self;
        let width = before.max(minified).to_string().len();
        let input_line = format!("input     {before:width$} tokens ({})", self.tokenizer_name);
        let saved = percent_saved(before, after);
        let packed_line = format!("packed    {after:width$} tokens: saves {saved}");
        if !self.has_json_input {
            return format!("{input_line}\n{packed_line}");
        }

        let saved_of_minified = percent_saved(minified, after);
        format!(
            "{input_line}\n\
             minified  {minified:width$} tokens\n\
             {packed_line} of the input, {saved_of_minified} of minified JSON"
        )
    }
}
