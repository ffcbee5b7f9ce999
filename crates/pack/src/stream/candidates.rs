//! The frames that could carry a value.

use super::check::Check;
use super::decoder::StreamDecoder;
use super::diff::{Edits, diff};
use super::history::ShapeSamples;
use super::render::render;
use crate::json::parts::{field, parts};
use crate::packer::Packer;
use crate::plan::{Known, Reach, Setting};
use crate::read;
use crate::scope::Scope;
use crate::write::{Construct, Constructs, Written, push_text, write_top};

/// How many earlier frames a value is compared with.
const MAX_COMPARED: usize = 4;

/// A template must pay within this many frames, however far off the next full one is.
const MAX_PAYBACK_FRAMES: u64 = 200;

/// A frame that may be sent.
pub(super) struct Candidate {
    pub(super) text: String,
    pub(super) constructs: Constructs,
    /// Whether it costs more than it has to, so that later frames cost less.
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
        Candidate::new(&self.head, "", write_top(minified, self.setting))
    }

    /// The newest value of a kind with templates for all of that kind, if the frames that are left should pay for them.
    pub(super) fn with_template(&self, kind: &ShapeSamples, frames_left: u64) -> Option<Candidate> {
        let [.., previous, newest] = &kind.values[..] else { return None };
        let drafted =
            write_top(&kind.values.join("\n"), Setting { reach: Reach::Messages, ..self.setting });
        if drafted.definitions.is_empty() {
            return None;
        }

        // This frame is optional: if its definitions pass a limit, another candidate is sent.
        let definitions = read::definitions(&drafted.definitions, 0, self.scope).ok()?;
        let mut known = self.setting.known.clone();
        known.add(&definitions);
        let mut call = write_top(newest, Setting { known: &known, ..self.setting });

        let saving_per_frame =
            self.tokens_without_template(previous, newest)? - self.tokens(&call.value)?;
        let saving = saving_per_frame * kind.share * frames_left.min(MAX_PAYBACK_FRAMES) as f64;
        // One value is a rough guide to the next ones, so the saving must be clear.
        if saving <= 1.5 * self.tokens(&drafted.definitions)? {
            return None;
        }

        call.definitions.insert_str(0, &drafted.definitions);
        call.constructs.add_all(drafted.constructs);
        Some(Candidate { is_investment: true, ..Candidate::new(&self.head, "", call) })
    }

    /// What a value takes whole or as the changes from the one before, whichever is less.
    fn tokens_without_template(&self, previous: &str, newest: &str) -> Option<f64> {
        let whole = self.tokens(&write_top(newest, self.setting).value)?;
        let Some(edits) = diff(previous, newest) else { return Some(whole) };
        let changes = format!("change {}", render(&edits.all, self.setting).value);
        Some(whole.min(self.tokens(&changes).unwrap_or(whole)))
    }

    /// `None` if the tokenizer fails on the text, which only rules out an optional template.
    fn tokens(&self, text: &str) -> Option<f64> {
        self.packer.tokenizer.count(text).ok().map(|count| count as f64)
    }

    /// The cheapest changes from the last frame or one of `frames`.
    pub(super) fn changes(&self, minified: &str, mut frames: Vec<u64>) -> Option<Candidate> {
        if self.is_full {
            return None;
        }

        let last = self.number - 1;
        let bases = &self.decoder.bases;
        frames.retain(|&frame| frame != last && bases.get(frame).is_some());
        frames.insert(0, last);

        let diffs = frames.into_iter().take(MAX_COMPARED).filter_map(|frame| {
            let edits = self.diff(bases.get(frame)?, minified)?;
            // Naming another base than the last costs two tokens.
            let naming = if frame == last { 0.0 } else { 2.0 };
            Some((edits.cost + naming, frame, edits))
        });
        let (_, base, edits) = diffs.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(self.on_base("change", base, render(&edits.all, self.setting)))
    }

    /// In a dialect, a base must be the same outside the focus.
    fn diff(&self, base: &str, minified: &str) -> Option<Edits> {
        let Some(dialect) = self.decoder.dialect else { return diff(base, minified) };
        if !outside_focus(base, dialect.focus).eq(outside_focus(minified, dialect.focus)) {
            return None;
        }
        diff(field(base, dialect.focus)?, field(minified, dialect.focus)?)
    }

    pub(super) fn on_base(&self, verb: &str, base: u64, mut written: Written) -> Candidate {
        let mut words = String::from(verb);
        // The frame before is the default base, and needs no name.
        if base + 1 != self.number {
            written.constructs.add(Construct::Base);
            words += &format!(" @{base}");
        }
        if written.value.is_empty() {
            written.constructs.add(Construct::Same);
        } else {
            words.push(' ');
        }
        Candidate::new(&self.head, &words, written)
    }
}

impl Candidate {
    pub(super) fn new(head: &str, words: &str, written: Written) -> Self {
        let Written { definitions, value, mut constructs, .. } = written;
        constructs.add(Construct::Frame);

        // Definitions begin on a line of their own.
        let separator = if definitions.is_empty() { ' ' } else { '\n' };
        let text = format!("{head}{separator}{definitions}{words}{value}");
        Self { text, constructs, is_investment: false }
    }
}

/// A text of one line stands as it is, and any other as a string after `=`.
pub(super) fn whole_spelled(head: &str, text: &str) -> Candidate {
    let mut written = Written::default();
    if text.contains(['\n', '\r']) {
        written.value.push_str("= ");
        push_text(&mut written, text);
    } else {
        written.value.push_str(text);
    }
    Candidate::new(head, "", written)
}

/// The fields of an object, with no value for the one under `focus`.
fn outside_focus<'j>(
    json: &'j str,
    focus: &str,
) -> impl Iterator<Item = (&'j str, Option<&'j str>)> {
    parts(json).map(move |(key, value)| if key == focus { (key, None) } else { (key, Some(value)) })
}
