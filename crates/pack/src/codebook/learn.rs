//! Learns a codebook from sample messages, and tests it on some that it held back.

use std::collections::BTreeMap;

use super::secrets::Scrubber;
use super::{Codebook, selection};
use crate::error::{Error, ErrorKind, Result};
use crate::json::minify;
use crate::json::parts::{parts, shape};
use crate::limits::check_size;
use crate::packer::{Level, Packer};
use crate::plan::{Reach, Setting};
use crate::read;
use crate::scope::Memory;
use crate::tokenizer::Tokenizer;
use crate::write::write_top;

/// One sample in this many is held back.
const HELD_BACK_ONE_IN: usize = 4;

/// More samples than this teach little more, so a larger set is thinned evenly.
const MAX_SAMPLES: usize = 4000;

/// Messages of one shape get a template of their own if there are this many, and one in this many.
const MIN_SAMPLES_PER_SHAPE: usize = 6;
const COMMON_SHAPE_ONE_IN: usize = 50;

/// A book must save this share of the tokens to be worth keeping in step on both sides.
const MIN_SHARE_SAVED: f64 = 0.05;

/// Collects sample messages, and learns a [`Codebook`] from them.
#[derive(Clone, Debug)]
pub struct Learner {
    max_tokens: usize,
    tokenizer: Tokenizer,
    training: Vec<Sample>,
    held_back: Vec<Sample>,
    bytes: usize,
}

#[derive(Clone, Debug)]
struct Sample {
    json: String,
    /// Another form that it may be sent in.
    spelled: Option<String>,
}

impl Sample {
    fn new(json: &str) -> Self {
        Self { json: json.into(), spelled: None }
    }
}

/// A codebook, and how it did on the samples that were held back.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Learned {
    /// The book.
    pub codebook: Codebook,
    /// The tokens of its [prompt](Codebook::prompt).
    pub prompt_tokens: usize,
    /// How many samples it was learned from.
    pub learned_from: usize,
    /// How many it was tested on.
    pub tested_on: usize,
    /// Their tokens, packed one by one with no book.
    pub tokens_without: usize,
    /// Their tokens with the book, its name included.
    pub tokens_with: usize,
    /// The keys under which values were kept out, because they look like credentials.
    pub withheld: Vec<String>,
}

impl Learned {
    /// After how many messages the saving has paid for the prompt, if there is any.
    pub fn pays_after(&self) -> Option<usize> {
        let saved = self.tokens_without.saturating_sub(self.tokens_with);
        if saved == 0 {
            return None;
        }
        Some((self.prompt_tokens * self.tested_on).div_ceil(saved))
    }

    /// Whether it saves a twentieth of the tokens or more.
    pub fn is_worth_having(&self) -> bool {
        self.pays_after().is_some()
            && self.tokens_with as f64 <= (1.0 - MIN_SHARE_SAVED) * self.tokens_without as f64
    }
}

/// Adds messages to a learner, each as its JSON form and as it is written without a book, which the book must beat.
pub fn add_spelled<'a>(
    learner: &mut Learner,
    messages: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<()> {
    let mut samples = Vec::new();
    for (json, text) in messages {
        samples.push(Sample { json: minify(json)?.into(), spelled: Some(text.into()) });
    }
    learner.add_samples(samples)
}

impl Default for Learner {
    fn default() -> Self {
        Self {
            max_tokens: 2000,
            tokenizer: Tokenizer::default(),
            training: Vec::new(),
            held_back: Vec::new(),
            bytes: 0,
        }
    }
}

impl Learner {
    /// No samples yet, a budget of 2,000 tokens, and the `o200k` tokenizer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most tokens that the book's prompt may take.
    #[must_use]
    pub fn max_tokens(mut self, tokens: usize) -> Self {
        self.max_tokens = tokens;
        self
    }

    /// Sets the tokenizer that the budget and the test count with.
    #[must_use]
    pub fn tokenizer(mut self, tokenizer: Tokenizer) -> Self {
        self.tokenizer = tokenizer;
        self
    }

    /// Adds one message as JSON, or one a line as JSON Lines.
    ///
    /// Of JSON Lines the last quarter is held back, as traffic drifts. Of single messages, every fourth is.
    ///
    /// # Errors
    ///
    /// The text is not JSON or JSON Lines, or the samples together pass the limit on size.
    pub fn add(&mut self, json: &str) -> Result<()> {
        self.add_samples(minify(json)?.lines().map(Sample::new).collect())
    }

    fn add_samples(&mut self, mut samples: Vec<Sample>) -> Result<()> {
        let bytes = self.bytes + samples.iter().map(|sample| sample.json.len() + 1).sum::<usize>();
        check_size(bytes)?;

        let total = self.training.len() + self.held_back.len() + samples.len();
        let held = (total / HELD_BACK_ONE_IN - self.held_back.len()).min(samples.len());
        self.held_back.extend(samples.drain(samples.len() - held..));
        self.training.extend(samples);
        self.bytes = bytes;
        Ok(())
    }

    /// Learns a book from the samples that are not held back, and tests it on the others.
    ///
    /// If the only sample is a list, its items are the messages.
    ///
    /// # Errors
    ///
    /// There are fewer than two samples.
    pub fn learn(&self) -> Result<Learned> {
        if let [list] = &self.training[..]
            && list.json.starts_with('[')
            && parts(&list.json).nth(1).is_some()
        {
            let items = parts(&list.json).map(|(_, json)| Sample::new(json)).collect();
            let mut learner =
                Self::new().max_tokens(self.max_tokens).tokenizer(self.tokenizer.clone());
            learner.add_samples(items)?;
            return learner.learn();
        }
        let (training, held_back) = self.split_samples()?;

        let mut scrubber = Scrubber::default();
        let samples: Vec<_> =
            thinned(training).map(|sample| scrubber.scrub(&sample.json)).collect();
        let codebook =
            selection::select(&draft(&samples), &samples, self.max_tokens, &self.tokenizer)?;

        let mut tokens_without = 0;
        let mut tokens_with = 0;
        let without_book = Packer::new().tokenizer(self.tokenizer.clone());
        let with_book = without_book.clone().codebook(codebook.clone());
        for sample in thinned(held_back) {
            tokens_without += self.tokens(&without_book, sample)?;
            tokens_with += self.tokens(&with_book, sample)?;
        }

        Ok(Learned {
            prompt_tokens: self.tokenizer.count(&codebook.prompt())?,
            codebook,
            learned_from: samples.len(),
            tested_on: thinned(held_back).count(),
            tokens_without,
            tokens_with,
            withheld: scrubber.keys.into_iter().collect(),
        })
    }

    /// The samples to learn from, and those to test on.
    fn split_samples(&self) -> Result<(&[Sample], &[Sample])> {
        if self.training.len() < 2 {
            let message = "a codebook needs two sample messages or more";
            let hint = "give one message per line, or one per file; some dozens work best";
            return Err(Error::new(ErrorKind::Value, message).with_hint(hint));
        }

        // With fewer than four samples none is held back yet, so the last one is.
        if self.held_back.is_empty() {
            return Ok(self.training.split_at(self.training.len() - 1));
        }
        Ok((&self.training, &self.held_back))
    }

    /// The tokens of a sample in its cheaper form: packed, or as it is spelled.
    fn tokens(&self, packer: &Packer, sample: &Sample) -> Result<usize> {
        let packed = self.tokenizer.count(&packer.pack(&sample.json)?)?;
        match &sample.spelled {
            Some(text) => Ok(packed.min(self.tokenizer.count(text)?)),
            None => Ok(packed),
        }
    }
}

/// At most `MAX_SAMPLES`, in runs, as a fixed step could miss one of the kinds that take turns.
fn thinned(samples: &[Sample]) -> impl Iterator<Item = &Sample> {
    samples.chunks(100).step_by(samples.len().div_ceil(MAX_SAMPLES).max(1)).flatten()
}

/// All the definitions that the samples suggest: first for each common kind of message, then for all together.
fn draft(samples: &[String]) -> String {
    let mut kinds: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for sample in samples {
        kinds.entry(shape(sample)).or_default().push(sample);
    }

    let min_group = MIN_SAMPLES_PER_SHAPE.max(samples.len() / COMMON_SHAPE_ONE_IN);
    let mut groups: Vec<_> = kinds.into_values().filter(|kind| kind.len() >= min_group).collect();
    groups.sort_by_key(|kind| std::cmp::Reverse(kind.len()));
    groups.push(samples.iter().map(String::as_str).collect());

    let mut memory = Memory::default();
    let mut text = String::new();
    for group in groups {
        let setting = Setting { level: Level::Full, reach: Reach::Codebook, known: &memory.known };
        let definitions = write_top(&group.join("\n"), setting).definitions;
        // Definitions that expand past the limit are left out.
        if let Ok(read) = read::definitions(&definitions, 0, &memory.scope) {
            memory.add(&read);
            text.push_str(&definitions);
        }
    }
    text
}
