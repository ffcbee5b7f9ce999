//! The ways to write a value, given the values before it.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use super::{Base, Values};
use crate::json::parts::{is_scalar, parts, tokens};
use crate::packer::{Body, Level};
use crate::plan::{Reach, Setting};
use crate::read;
use crate::stream::diff::diff;
use crate::stream::render::render;
use crate::write::{Construct, Written, write_top};

/// A reader follows a longer chain of deltas badly.
const MAX_DELTA_CHAIN: u32 = 2;
/// A delta makes a reader look in two places, so it must be this much of the whole at most.
const DELTA_WEIGHT: f64 = 0.7;
/// How many earlier results a value is compared with, and how many of its fields choose them.
const MAX_COMPARED: usize = 3;
const MAX_FINGERPRINTS: usize = 64;
/// A template is drafted from this many earlier values at most, none of them larger than this.
const MAX_SAMPLES: usize = 8;
const MAX_SAMPLE_BYTES: usize = 8192;
/// With more definitions than this, later results make no more that last.
const MAX_SCOPE_BYTES: usize = 4 << 20;

impl Values {
    /// Each way to write a minified value as the next one. It changes nothing: [`Values::add`] does.
    pub fn bodies(&self, minified: &str, level: Level) -> Vec<Body> {
        if let Some(same) = self.bases().rfind(|base| base.json == minified) {
            return vec![from_base(plain(format!("same as result {}", same.number)))];
        }
        if self.scope.bytes >= MAX_SCOPE_BYTES {
            return vec![plain(minified.into())];
        }

        let setting = Setting { level, reach: Reach::Later, known: &self.known };
        let mut bodies = vec![lasting(write_top(minified, setting), 1.0)];
        if level == Level::Full {
            if let Some((weight, call)) = self.with_templates(minified, setting) {
                bodies.push(lasting(call, weight));
            }
            if let Some(delta) = self.changes(minified, setting) {
                bodies.push(from_base(lasting(delta, DELTA_WEIGHT)));
            }
        }
        bodies
    }

    /// The values that a delta may build on.
    fn bases(&self) -> impl DoubleEndedIterator<Item = &Base> {
        self.bases.iter().filter(|base| base.depth < MAX_DELTA_CHAIN)
    }

    /// The cheapest changes from one of the results that share the most fields with a value.
    fn changes(&self, minified: &str, setting: Setting) -> Option<Written> {
        let own: HashSet<_> = fingerprints(minified).collect();
        let mut nearest = Vec::new();
        for base in self.bases() {
            let base_fingerprints =
                base.fingerprints.get_or_init(|| fingerprints(&base.json).collect());
            let shared =
                base_fingerprints.iter().filter(|fingerprint| own.contains(fingerprint)).count();
            if shared * 3 >= own.len() {
                nearest.push((shared, base));
            }
        }
        nearest.sort_by_key(|(shared, base)| std::cmp::Reverse((*shared, base.number)));

        let diffs = nearest.iter().take(MAX_COMPARED).filter_map(|(_, base)| {
            let edits = diff(&base.json, minified)?;
            // A base that is itself a delta gives the reader one more place to look.
            Some((edits.cost + 4.0 * f64::from(base.depth), base, edits))
        });
        let (_, base, edits) = diffs.min_by(|a, b| a.0.total_cmp(&b.0))?;

        let mut written = render(&edits.all, setting);
        written.value.insert_str(0, &format!("result {} with changes ", base.number));
        written.constructs.remove(Construct::Change);
        written.constructs.add(Construct::Changes);
        Some(written)
    }

    /// A value with templates for all of its kind, and its weight.
    ///
    /// One result never pays for those templates, but a kind that has come twice is likely to come again.
    fn with_templates(&self, minified: &str, setting: Setting) -> Option<(f64, Written)> {
        let kind = kind_of(minified)?;
        let alike = self
            .bases
            .iter()
            .rev()
            .filter(|base| *base.kind.get_or_init(|| kind_of(&base.json)) == Some(kind));
        let mut samples: Vec<_> =
            alike.map(|base| base.json.as_str()).take(MAX_SAMPLES + 1).collect();
        if samples.is_empty() || samples.len() > MAX_SAMPLES {
            return None;
        }
        samples.reverse();
        samples.push(minified);

        let drafted = write_top(&samples.join("\n"), Setting { reach: Reach::Results, ..setting });
        // This body is optional: if its definitions pass a limit, another is chosen.
        let definitions = read::definitions(&drafted.definitions, 0, &self.scope).ok()?;
        if definitions.is_empty() {
            return None;
        }
        let mut known = self.known.clone();
        known.add(&definitions);
        let mut call = write_top(minified, Setting { known: &known, ..setting });

        // The weight spreads the definitions over as many results as there have been so far.
        let once = drafted.definitions.len() as f64;
        let each = (call.definitions.len() + call.value.len()) as f64;
        let weight = (once + each) / (once / samples.len() as f64 + each);

        call.definitions.insert_str(0, &drafted.definitions);
        call.constructs.add_all(drafted.constructs);
        Some((weight, call))
    }
}

fn plain(value: String) -> Body {
    Body::new(Written { value, ..Written::default() }, 1.0)
}

fn from_base(mut body: Body) -> Body {
    body.is_whole = false;
    body
}

fn lasting(mut written: Written, weight: f64) -> Body {
    if !written.definitions.is_empty() {
        written.constructs.add(Construct::Lasting);
    }
    Body::new(written, weight)
}

/// A hash of the keys of an object, or of a list's first one, if the value may be a sample.
fn kind_of(minified: &str) -> Option<u64> {
    if minified.len() > MAX_SAMPLE_BYTES {
        return None;
    }

    let record = if minified.starts_with('[') { parts(minified).next()?.1 } else { minified };
    let keys: Vec<_> = parts(record).map(|(key, _)| key).filter(|key| !key.is_empty()).collect();
    if keys.is_empty() {
        return None;
    }
    Some(FixedState::default().hash_one(keys))
}

/// A hash of each of a value's first scalars, with its key.
fn fingerprints(json: &str) -> impl Iterator<Item = u64> {
    let scalars = tokens(json).filter(|(key, token)| key.is_some() && is_scalar(token));
    scalars.take(MAX_FINGERPRINTS).map(|fingerprint| FixedState::default().hash_one(fingerprint))
}
