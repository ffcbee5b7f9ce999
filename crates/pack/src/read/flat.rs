//! A template's body as runs of JSON between holes, which fills far quicker than its tree does.
//!
//! It serves the calls in which no parameter is absent, as nothing is left out of those.

use super::Height;
use super::template::Expr;

#[derive(Default)]
pub(super) struct Flat {
    pub(super) json: String,
    pub(super) gaps: Vec<Gap>,
    /// That of the body without its holes' values.
    pub(super) height: Height,
}

/// Where a parameter's value goes.
pub(super) struct Gap {
    /// Its offset in `json`.
    pub(super) at: usize,
    pub(super) param: usize,
    /// Whether it lies within a string.
    pub(super) is_in_text: bool,
    /// How many lists and objects enclose it.
    pub(super) depth: Height,
}

impl Flat {
    pub(super) fn of(body: &Expr) -> Self {
        let fields = if let Expr::Container(_, items) = body { items.len() } else { 1 };
        let mut flat = Self {
            json: String::with_capacity(32 * fields),
            gaps: Vec::with_capacity(fields),
            height: 0,
        };
        flat.add(body, 0);
        flat
    }

    fn add(&mut self, expr: &Expr, depth: Height) {
        match expr {
            // Only a whole default is ever absent, and no part of a body.
            Expr::Absent => {}
            Expr::Fixed(value) => {
                self.json.push_str(&value.json);
                self.height = self.height.max(depth + value.height);
            }
            Expr::Hole(hole) => self.add_gap(hole.param, false, depth),
            Expr::Pattern(pieces, end) => {
                for (before, hole) in pieces {
                    self.json.push_str(before);
                    self.add_gap(hole.param, true, depth);
                }
                self.json.push_str(end);
            }
            Expr::Container([opener, closer], items) => {
                self.height = self.height.max(depth + 1);
                self.json.push(*opener);
                for (index, (key, item)) in items.iter().enumerate() {
                    if index > 0 {
                        self.json.push(',');
                    }
                    self.json.push_str(key);
                    self.add(item, depth + 1);
                }
                self.json.push(*closer);
            }
        }
    }

    fn add_gap(&mut self, param: usize, is_in_text: bool, depth: Height) {
        self.gaps.push(Gap { at: self.json.len(), param, is_in_text, depth });
    }
}
