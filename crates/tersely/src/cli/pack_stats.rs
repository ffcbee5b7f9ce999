//! `--stats`: the tokens before and after.

use serde::Serialize;
use tersely::Tokenizer;

use crate::cli::failure::{Failure, Result};
use crate::cli::options::PackOptions;
use crate::cli::output;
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
    pub(crate) fn begin(&self, options: &PackOptions, counter: Tokenizer) -> Stats {
        Stats {
            counter: self.stats.then_some(counter),
            is_json: self.json,
            tokenizer: options.tokenizer.name(),
            ..Stats::default()
        }
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Stats {
    /// Without one, nothing is counted or reported.
    #[serde(skip)]
    counter: Option<Tokenizer>,
    #[serde(skip)]
    is_json: bool,
    #[serde(skip)]
    has_json: bool,
    tokenizer: String,
    #[serde(rename = "before")]
    input: usize,
    minified: usize,
    #[serde(rename = "after")]
    packed: usize,
}

impl Stats {
    fn count(&self, text: &str) -> Result<usize> {
        self.counter
            .as_ref()
            .map_or(Ok(0), |counter| counter.count(text))
            .map_err(|error| Failure::new(error.message()))
    }

    /// An input that isn't JSON counts as minified already.
    pub(crate) fn add_input(&mut self, input: &Input) -> Result<()> {
        if self.counter.is_some() {
            self.input += self.count(&input.text)?;
            let minified = tersely::minify(&input.text).ok();
            self.has_json |= minified.is_some();
            self.minified += self.count(minified.as_deref().unwrap_or(&input.text))?;
        }
        Ok(())
    }

    pub(crate) fn add_packed(&mut self, packed: &str) -> Result<()> {
        self.packed += self.count(packed)?;
        Ok(())
    }

    pub(crate) fn report(&self) -> Result<()> {
        let Self { tokenizer, input, minified, packed, .. } = self;
        let saved = |before: usize| 100.0 * (before as f64 - *packed as f64) / before.max(1) as f64;
        let width = input.max(minified).to_string().len();
        match (&self.counter, self.is_json) {
            (None, _) => {}
            (_, true) => output::note(&output::to_json(self)?),
            (_, false) if !self.has_json => output::note(&format!(
                "input     {input:width$} tokens ({tokenizer})\npacked    {packed:width$} tokens: saves {:.0}%",
                saved(*input)
            )),
            (_, false) => output::note(&format!(
                "input     {input:width$} tokens ({tokenizer})\nminified  {minified:width$} tokens\n\
                 packed    {packed:width$} tokens: saves {:.0}% of the input, {:.0}% of minified JSON",
                saved(*input),
                saved(*minified)
            )),
        }
        Ok(())
    }
}
