//! The frames that could carry a value.

use super::check::Check;
use super::decoder::StreamDecoder;
use super::diff::{Edits, diff};
use super::history::Kind;
use super::render::render;
use crate::json::parts::{field, parts};
use crate::packer::Packer;
use crate::plan::{Known, Reach, Setting};
use crate::read;
use crate::scope::Scope;
use crate::write::{Construct, Constructs, Spot, Written, push_text, write};

/// How many earlier frames a value is compared with.
const MOST_COMPARED: usize = 4;

/// A template must pay within this many frames, however far off the next full one is.
const LONGEST_OUTLOOK: u64 = 200;

/// A frame that may be sent.
pub(super) struct Candidate {
    pub(super) text: String,
    pub(super) constructs: Constructs,
    /// Whether it is dearer than it need be, for the sake of the frames to come.
    pub(super) is_investment: bool,
}

/// Writes the candidates for one frame.
pub(super) struct FrameWriter<'d> {
    packer: &'d Packer,
    decoder: &'d StreamDecoder,
    scope: &'d Scope,
    setting: Setting<'d>,
    number: u64,
    is_full: bool,
    pub(super) head: String,
}

impl<'d> FrameWriter<'d> {
    /// `known` is what earlier frames have defined, and `is_lasting` whether later ones may use what this defines.
    pub(super) fn new(
        packer: &'d Packer,
        decoder: &'d StreamDecoder,
        known: &'d Known,
        number: u64,
        is_full: bool,
        is_lasting: bool,
        check: Check,
    ) -> Self {
        let (scope, known, head) = match (is_full, &decoder.codebook) {
            (false, _) => (&decoder.scope, known, format!("@{number} {check}")),
            (true, None) => (Scope::none(), Known::none(), format!("@{number} full {check}")),
            (true, Some(book)) => (
                &book.memory().scope,
                &book.memory().known,
                format!("@{number} full {check} @{}", book.name()),
            ),
        };
        let setting = Setting {
            level: packer.level,
            reach: if is_lasting { Reach::Later } else { Reach::Text },
            known,
        };
        Self { packer, decoder, scope, setting, number, is_full, head }
    }

    pub(super) fn whole(&self, minified: &str) -> Candidate {
        Candidate::new(&self.head, "", written(minified, self.setting))
    }

    /// The newest value of a kind with templates for all of that kind, if the frames that are left should pay for them.
    pub(super) fn with_template(&self, kind: &Kind, frames_left: u64) -> Option<Candidate> {
        let [.., previous, newest] = &kind.values[..] else { return None };
        let drafted =
            written(&kind.values.join("\n"), Setting { reach: Reach::Messages, ..self.setting });
        let mut known = self.setting.known.clone();
        known.add(&read::definitions(&drafted.definitions, 0, self.scope).ok()?);
        let mut call = written(newest, Setting { known: &known, ..self.setting });
        let tokens = |text: &str| self.packer.tokenizer.count(text).ok().map(|count| count as f64);
        let as_changes = diff(previous, newest).and_then(|edits| {
            tokens(&format!("change {}", render(&edits.all, self.setting).value))
        });
        let otherwise =
            tokens(&written(newest, self.setting).value)?.min(as_changes.unwrap_or(f64::MAX));
        let saving = (otherwise - tokens(&call.value)?)
            * kind.share
            * frames_left.min(LONGEST_OUTLOOK) as f64;
        // One value is a rough guide to the next ones, so the saving must be clear.
        (!drafted.definitions.is_empty() && saving > 1.5 * tokens(&drafted.definitions)?)
            .then_some(())?;
        call.definitions.insert_str(0, &drafted.definitions);
        call.constructs.add_all(drafted.constructs);
        Some(Candidate { is_investment: true, ..Candidate::new(&self.head, "", call) })
    }

    /// The cheapest changes from the last frame or one of `frames`.
    pub(super) fn changes(&self, minified: &str, mut frames: Vec<u64>) -> Option<Candidate> {
        let (last, bases) = ((!self.is_full).then_some(self.number - 1)?, &self.decoder.bases);
        frames.retain(|&frame| frame != last && bases.get(frame).is_some());
        let diffs = [last]
            .into_iter()
            .chain(frames)
            .take(MOST_COMPARED)
            .filter_map(|frame| Some((frame, self.diff(bases.get(frame)?, minified)?)));
        // Naming another base than the last costs two tokens.
        let cost =
            |(frame, edits): &(u64, Edits)| edits.cost + if *frame == last { 0.0 } else { 2.0 };
        let (base, edits) = diffs.min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
        Some(self.on_base("change", base, render(&edits.all, self.setting)))
    }

    /// In a dialect, a base must be the same outside the focus.
    fn diff(&self, base: &str, minified: &str) -> Option<Edits> {
        let Some(dialect) = self.decoder.dialect else { return diff(base, minified) };
        let frame =
            |json| parts(json).map(|(key, value)| (key, (key != dialect.focus).then_some(value)));
        frame(base)
            .eq(frame(minified))
            .then(|| diff(field(base, dialect.focus)?, field(minified, dialect.focus)?))?
    }

    pub(super) fn on_base(&self, verb: &str, base: u64, mut written: Written) -> Candidate {
        let mut words = String::from(verb);
        if base + 1 != self.number {
            written.constructs.add(Construct::Base);
            words += &format!(" @{base}");
        }
        match written.value.is_empty() {
            true => written.constructs.add(Construct::Same),
            false => words.push(' '),
        }
        Candidate::new(&self.head, &words, written)
    }
}

impl Candidate {
    pub(super) fn new(head: &str, words: &str, written: Written) -> Self {
        let Written { definitions, value, mut constructs, .. } = written;
        constructs.add(Construct::Frame);
        Self {
            text: [
                head,
                if definitions.is_empty() { " " } else { "\n" },
                &definitions,
                words,
                &value,
            ]
            .concat(),
            constructs,
            is_investment: false,
        }
    }
}

/// A text of one line stands as it is, and any other as a string after `=`.
pub(super) fn whole_spelled(head: &str, text: &str) -> Candidate {
    let mut written = Written::default();
    match text.contains(['\n', '\r']) {
        true => {
            written.value.push_str("= ");
            push_text(&mut written, text);
        }
        false => written.value.push_str(text),
    }
    Candidate::new(head, "", written)
}

pub(super) fn written(minified: &str, setting: Setting) -> Written {
    write(minified, setting, &mut setting.known.namers(), Spot::Top)
}
