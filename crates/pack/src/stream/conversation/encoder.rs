//! Writes each result as the cheapest text that it has proved exact.
//!
//! What it writes follows from the results so far alone, and is pinned by `tersely shrink --encoder`.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use super::{Base, Read, ResultDecoder};
use crate::error::Result;
use crate::json::parts::{is_scalar, parts, tokens};
use crate::packer::{Level, Packer, is_exact};
use crate::plan::{Known, Reach, Setting};
use crate::read::result::{RESULT_MARK, head};
use crate::stream::candidates::written;
use crate::stream::diff::{Edits, diff};
use crate::stream::render::render;
use crate::write::{Construct, Constructs, Written};

/// A reader follows a longer chain of deltas badly.
const LONGEST_CHAIN: u32 = 2;
/// A delta makes a reader look in two places, so it must be this much of the whole at most.
const DEAREST_DELTA: f64 = 0.7;
/// How many earlier results a value is compared with, and how many of its fields choose them.
const MOST_COMPARED: usize = 3;
const MOST_SIGNS: usize = 64;
/// A template is drafted from this many earlier values at most, none of them larger than this.
const MOST_SAMPLES: usize = 8;
const LARGEST_SAMPLE: usize = 8192;
/// With more definitions than this, later results make no more that last.
const MOST_SCOPE_BYTES: usize = 4 << 20;

/// Packs the tool results of one conversation, in their order.
pub struct ResultEncoder {
    packer: Packer,
    decoder: ResultDecoder,
    known: Known,
    explained: Constructs,
}

impl ResultEncoder {
    /// An encoder with a packer's level and tokenizer.
    pub fn new(packer: Packer) -> Self {
        let (decoder, known, explained) = Default::default();
        Self { packer, decoder, known, explained }
    }

    /// The text for one minified value, unless that is no smaller than the value as it is spelled.
    ///
    /// # Errors
    ///
    /// The tokenizer fails.
    pub fn encode(&mut self, minified: &str, spelled: &str) -> Result<Option<String>> {
        let count = |text: &str| self.packer.tokenizer.count(text);
        let (mut ranked, original) = (Vec::new(), count(spelled)?);
        for (weight, written) in self.candidates(minified) {
            let text = self.marked(written);
            let tokens = count(&text)?;
            ranked.extend((tokens < original).then_some((tokens as f64 / weight, text)));
        }
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let exact = ranked.into_iter().find_map(|(_, text)| {
            let read = self.decoder.read(&text);
            is_exact(&text, read.as_ref().map(|read| read.base.json.as_str()), minified)
                .then_some((text, read.ok()?))
        });
        Ok(exact.map(|(text, read)| {
            self.take(&text, read);
            text
        }))
    }

    /// Goes on after a result that is packed already, as if it had just written that.
    ///
    /// # Errors
    ///
    /// As [`ResultDecoder::decode`].
    pub fn adopt(&mut self, text: &str) -> Result<()> {
        self.decoder.read(text).map(|read| self.take(text, read))
    }

    fn take(&mut self, text: &str, read: Read) {
        self.explained.add_all(Constructs::explained_by(head(text).unwrap_or_default().1));
        self.known.add(&read.definitions);
        self.decoder.take(read);
    }

    fn marked(&self, Written { definitions, value, mut constructs, .. }: Written) -> String {
        constructs.add(Construct::Results);
        if !definitions.is_empty() {
            constructs.add(Construct::Lasting);
        }
        let legend = constructs.without(self.explained).explanations();
        let colon = if legend.is_empty() { "" } else { ": " };
        format!("{RESULT_MARK}{}{colon}{legend}\n{definitions}{value}", self.decoder.count + 1)
    }

    /// Each way to write a value, with what its tokens are divided by when they are compared.
    fn candidates(&self, minified: &str) -> Vec<(f64, Written)> {
        let plain = |value: String| Written { value, ..Written::default() };
        if let Some(same) = self.bases().rfind(|base| base.json == minified) {
            return vec![(1.0, plain(format!("same as result {}", same.number)))];
        }
        let may_define = self.decoder.scope.bytes < MOST_SCOPE_BYTES;
        let setting = Setting { level: self.packer.level, reach: Reach::Later, known: &self.known };
        if !may_define {
            return vec![(1.0, plain(minified.into()))];
        }
        let whole = written(minified, setting);
        let is_doubtful =
            whole.definitions.len() + whole.value.len() + 200 > minified.len() * 9 / 10;
        let mut candidates = vec![(1.0, whole)];
        candidates.extend(is_doubtful.then(|| (1.0, plain(minified.into()))));
        if setting.level == Level::Full {
            candidates.extend(self.with_templates(minified, setting));
            candidates.extend(self.changes(minified, setting).map(|delta| (DEAREST_DELTA, delta)));
        }
        candidates
    }

    fn bases(&self) -> impl DoubleEndedIterator<Item = &Base> {
        self.decoder.bases.iter().filter(|base| base.depth < LONGEST_CHAIN)
    }

    /// The cheapest changes from one of the results that share the most fields with a value.
    fn changes(&self, minified: &str, setting: Setting) -> Option<Written> {
        let own: HashSet<_> = signs(minified).collect();
        let shared = |base: &Base| {
            let signs = base.signs.get_or_init(|| signs(&base.json).collect());
            signs.iter().filter(|sign| own.contains(sign)).count()
        };
        let mut likest: Vec<_> = self
            .bases()
            .map(|base| (shared(base), base))
            .filter(|(shared, _)| shared * 3 >= own.len())
            .collect();
        likest.sort_by_key(|(shared, base)| std::cmp::Reverse((*shared, base.number)));
        let diffs = likest
            .iter()
            .take(MOST_COMPARED)
            .filter_map(|(_, base)| Some((base, diff(&base.json, minified)?)));
        let cost = |(base, edits): &(&&Base, Edits)| edits.cost + 4.0 * f64::from(base.depth);
        let (base, edits) = diffs.min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
        let mut written = render(&edits.all, setting);
        written.value.insert_str(0, &format!("result {} with changes ", base.number));
        written.constructs.remove(Construct::Change);
        written.constructs.add(Construct::Changes);
        Some(written)
    }

    /// A value with templates for all of its kind. One result never pays for those, and a kind that has come twice will come again.
    fn with_templates(&self, minified: &str, setting: Setting) -> Option<(f64, Written)> {
        let kind = kind_of(minified)?;
        let alike = self
            .decoder
            .bases
            .iter()
            .rev()
            .filter(|base| *base.kind.get_or_init(|| kind_of(&base.json)) == Some(kind));
        let mut samples: Vec<_> =
            alike.map(|base| base.json.as_str()).take(MOST_SAMPLES + 1).collect();
        (1..=MOST_SAMPLES).contains(&samples.len()).then_some(())?;
        samples.reverse();
        samples.push(minified);
        let drafted = written(&samples.join("\n"), Setting { reach: Reach::Results, ..setting });
        let mut known = self.known.clone();
        let definitions =
            crate::read::definitions(&drafted.definitions, 0, &self.decoder.scope).ok()?;
        known.add(&definitions);
        let mut call = written(minified, Setting { known: &known, ..setting });
        let (once, each) =
            (drafted.definitions.len() as f64, (call.definitions.len() + call.value.len()) as f64);
        call.definitions.insert_str(0, &drafted.definitions);
        call.constructs.add_all(drafted.constructs);
        // The definitions are borne by as many results again as there have been.
        (!definitions.is_empty())
            .then(|| ((once + each) / (once / samples.len() as f64 + each), call))
    }
}

/// A hash of the keys of an object, or of a list's first one, if the value may be a sample.
fn kind_of(minified: &str) -> Option<u64> {
    (minified.len() <= LARGEST_SAMPLE).then_some(())?;
    let first = parts(minified)
        .next()
        .filter(|_| minified.starts_with('['))
        .map_or(minified, |(_, item)| item);
    let keys: Vec<_> = parts(first).map(|(key, _)| key).filter(|key| !key.is_empty()).collect();
    (!keys.is_empty()).then(|| FixedState::default().hash_one(keys))
}

/// A hash of each of a value's first scalars, with its key.
fn signs(json: &str) -> impl Iterator<Item = u64> {
    let scalars = tokens(json).filter(|(key, token)| key.is_some() && is_scalar(token));
    scalars.take(MOST_SIGNS).map(|sign| FixedState::default().hash_one(sign))
}
