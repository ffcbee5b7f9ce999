//! Fits objects to templates that are known already, by finding the arguments that would give them.

use std::collections::BTreeMap;
use std::ops::Range;

use compact_str::CompactString;

use super::Known;
use super::classify::{is_url, may_identify};
use super::columns::cell_cost;
use super::forms::CALL_COST;
use super::known::key_of;
use super::naming::is_called_after;
use super::rows::{LiveCounts, Rows};
use super::template::{DEFAULTED, Fill, Home, Param, Pass, Template, Templates};
use crate::estimate::{Cost, estimate};
use crate::json::parts::key_text;
use crate::read::template::{self as read, Expr, Hole};
use crate::tree::{ABSENT, Id, Kind, Tree, is_container};

/// How many templates are tried for one object.
const MAX_CANDIDATES: usize = 24;

/// An object as a call of a known template.
struct Fit {
    template: usize,
    /// For each parameter: a node, `ABSENT` or `DEFAULTED`.
    args: Vec<Id>,
    /// Without the name and the brackets.
    cost: Cost,
    /// The lists and objects within it that the template states.
    covered: Vec<Id>,
}

/// The cheapest fit of each object that has one.
pub(super) struct Fits<'k> {
    known: &'k Known,
    of_object: BTreeMap<Id, Fit>,
}

impl<'k> Fits<'k> {
    pub(super) fn find(tree: &mut Tree, known: &'k Known) -> Self {
        let mut of_object = BTreeMap::new();
        if known.templates.is_empty() {
            return Self { known, of_object };
        }

        for id in tree.containers() {
            let Some(&key) = tree.keys(id).first() else { continue };
            let candidates: Vec<_> =
                known.templates_with(tree.text(key)).take(MAX_CANDIDATES).collect();
            let fits = candidates
                .into_iter()
                .filter_map(|number| Matcher::fit(tree, &known.templates[number].1, number, id));
            let fits: Vec<Fit> = fits.collect();
            // A template that is called after the object's key is worth a token or two.
            let cost = |fit: &Fit| {
                let name = &known.templates[fit.template].0;
                fit.cost + if is_called_after(tree, name, tree.label(id)) { 0.0 } else { 2.0 }
            };
            if let Some(cheapest) = fits.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))) {
                of_object.insert(id, cheapest);
            }
        }
        Self { known, of_object }
    }

    /// What some rows cost with the templates that they fit, if any does. `literal` is their cost with none.
    pub(super) fn cost(&self, rows: &Rows, literal: Cost) -> Option<Cost> {
        if !rows.objects.iter().any(|object| self.of_object.contains_key(object)) {
            return None;
        }

        let overhead = if rows.are_in_table() { 0.8 } else { CALL_COST };
        let literal_row = literal / rows.objects.len() as Cost;
        let costs = rows.objects.iter().map(|object| match self.of_object.get(object) {
            Some(fit) => overhead + fit.cost,
            None => literal_row,
        });
        Some(costs.sum())
    }

    pub(super) fn retire(&self, objects: &[Id], live_counts: &mut LiveCounts) {
        for &object in objects {
            if let Some(fit) = self.of_object.get(&object) {
                live_counts.retire_within(object, &fit.covered);
            }
        }
    }

    /// Adds the known templates, for the objects that got no new one.
    pub(super) fn add_templates(self, tree: &Tree, templates: &mut Templates) {
        let mut by_template: BTreeMap<usize, Vec<(Id, Fit)>> = BTreeMap::new();
        for (object, fit) in self.of_object {
            if templates.row_of(object).is_none() {
                by_template.entry(fit.template).or_default().push((object, fit));
            }
        }

        for (number, rows) in by_template {
            let (name, template) = &self.known.templates[number];
            let params = known_params(tree, template, &rows);
            let objects = rows.iter().map(|&(object, _)| object).collect();
            // The reader has the definition, so no body is ever written.
            templates.add(Template {
                home: Home::Named(name.clone()),
                params,
                body: None,
                objects,
            });
        }
    }
}

/// A known template's parameters with the arguments of `rows`, the positional ones first.
fn known_params(tree: &Tree, template: &read::Template, rows: &[(Id, Fit)]) -> Vec<Param> {
    let mut params = Vec::with_capacity(template.params.len());
    for (place, param) in template.params.iter().enumerate() {
        let args: Vec<Id> = rows.iter().map(|(_, fit)| fit.args[place]).collect();
        let is_identity = place == template.positional[0]
            && args
                .iter()
                .all(|&arg| arg == ABSENT || (may_identify(tree, arg) && !is_url(tree.text(arg))));
        let pass = match param.default {
            Some(_) => Pass::Default(Fill::Value(ABSENT)),
            None => Pass::Position,
        };
        params.push(Param { name: key_text(&param.name).into(), pass, is_identity, args });
    }

    params.sort_by_key(|param| !matches!(param.pass, Pass::Position));
    params
}

/// Finds the arguments with which one template gives one object.
struct Matcher<'m, 'a> {
    tree: &'m mut Tree<'a>,
    /// What each parameter must hold, as far as that is known.
    values: Vec<Option<Id>>,
    /// The patterns of the body, which wait for their holes.
    patterns: Vec<(&'m Expr, Id)>,
    covered: Vec<Id>,
}

impl<'m, 'a> Matcher<'m, 'a> {
    fn fit(
        tree: &'m mut Tree<'a>,
        template: &'m read::Template,
        number: usize,
        object: Id,
    ) -> Option<Fit> {
        let mut matcher = Self {
            tree,
            values: vec![None; template.params.len()],
            patterns: Vec::new(),
            covered: Vec::new(),
        };
        if !matcher.bind(&template.body, object) {
            return None;
        }
        matcher.covered.retain(|&id| id != object);

        // Patterns are solved first in the body, and then in the defaults of what the body has bound.
        let patterns = std::mem::take(&mut matcher.patterns);
        let bound = matcher.values.clone();
        for &(pattern, node) in &patterns {
            matcher.solve(pattern, node);
        }
        for (param, value) in template.params.iter().zip(bound) {
            if let (Some(default), Some(node)) = (&param.default, value) {
                matcher.solve(default, node);
            }
        }

        // A first parameter that the body doesn't use echoes an identity, and we can't tell which.
        matcher.values[template.positional[0]]?;

        // A positional parameter that is still unknown is absent. Any other keeps its default,
        // and a pattern that depends on one doesn't fit.
        for &param in &template.positional {
            matcher.values[param].get_or_insert(ABSENT);
        }
        if !patterns.iter().all(|&(pattern, node)| matcher.gives(pattern, node)) {
            return None;
        }
        Some(matcher.call(template, number))
    }

    fn call(mut self, template: &read::Template, number: usize) -> Fit {
        let mut args = Vec::new();
        let mut cost = 0.0;
        for (param, value) in template.params.iter().zip(self.values.clone()) {
            match (value, &param.default) {
                (None, _) => args.push(DEFAULTED),
                (Some(value), Some(default)) if self.gives(default, value) => {
                    self.cover(value);
                    args.push(DEFAULTED);
                }
                (Some(value), default) => {
                    let naming = if default.is_some() { estimate(&param.name) } else { 0.0 };
                    cost += cell_cost(self.tree, value) + naming;
                    args.push(value);
                }
            }
        }
        Fit { template: number, args, cost, covered: self.covered }
    }

    fn cover(&mut self, node: Id) {
        if is_container(node) {
            self.covered.push(node);
        }
    }

    /// Notes what the holes of an expression must hold for it to give a node, which may be `ABSENT`.
    /// False if it can't give that node.
    fn bind(&mut self, expr: &'m Expr, node: Id) -> bool {
        let fits = match expr {
            Expr::Hole(hole) => {
                let earlier = *self.values[hole.param].get_or_insert(node);
                return self.is_same(earlier, node);
            }
            Expr::Pattern(..) => {
                self.patterns.push((expr, node));
                true
            }
            Expr::Container([opener, _], items) => self.bind_items(*opener, items, node),
            Expr::Absent | Expr::Fixed(_) => self.gives(expr, node),
        };
        if fits {
            self.cover(node);
        }
        fits
    }

    fn bind_items(&mut self, opener: char, items: &'m [(CompactString, Expr)], node: Id) -> bool {
        let is_object = opener == '{';
        if !self.tree.is(node, if is_object { Kind::Object } else { Kind::List }) {
            return false;
        }

        let mut next = 0;
        for (key, item) in items {
            // An item of the template that the node lacks must be able to be absent.
            let child = match self.tree.children(node).get(next) {
                Some(&child) if !is_object || self.has_key_at(node, next, key) => {
                    next += 1;
                    child
                }
                _ => ABSENT,
            };
            if !self.bind(item, child) {
                return false;
            }
        }
        next == self.tree.children(node).len()
    }

    /// Whether an object's key at `place` is that of a template's field.
    fn has_key_at(&self, object: Id, place: usize, field: &str) -> bool {
        self.tree.text(self.tree.keys(object)[place]) == key_of(field)
    }

    fn is_same(&self, a: Id, b: Id) -> bool {
        if a == b {
            return true;
        }
        // Equal values that lie far apart in a huge input are different nodes.
        a != ABSENT
            && b != ABSENT
            && self.tree.kind(a) == self.tree.kind(b)
            && self.tree.text(a) == self.tree.text(b)
    }

    /// Gives a pattern's one open hole the part of a string that the rest of the pattern leaves.
    fn solve(&mut self, pattern: &Expr, node: Id) {
        if let Some((param, range)) = self.open_hole(pattern, node) {
            self.values[param] = Some(self.tree.part_of(node, range, true));
        }
    }

    /// The parameter of a pattern's one open hole, and the range of the string that it must hold.
    fn open_hole(&self, pattern: &Expr, node: Id) -> Option<(usize, Range<usize>)> {
        let Expr::Pattern(pieces, end) = pattern else { return None };
        let open = pieces.iter().position(|(_, hole)| self.values[hole.param].is_none())?;
        if !self.tree.is(node, Kind::String) {
            return None;
        }

        // A pattern is a JSON string, so its first and last bytes are quotes.
        let (text_before, hole) = &pieces[open];
        let head = self.filled(&pieces[..open], text_before)?;
        let tail = self.filled(&pieces[open + 1..], end)?;
        let before = &head[1..];
        let after = &tail[..tail.len() - 1];

        let part = self.tree.text(node).strip_prefix(before)?.strip_suffix(after)?;
        if part.contains('\\') {
            return None;
        }
        Some((hole.param, before.len()..before.len() + part.len()))
    }

    /// Some pieces of a pattern with their holes filled, and then `end`.
    fn filled(&self, pieces: &[(CompactString, Hole)], end: &str) -> Option<String> {
        let mut text = String::new();
        for (before, hole) in pieces {
            let value = self.values[hole.param]
                .filter(|&value| self.tree.is_string(value) || self.tree.is(value, Kind::Number))?;
            text.extend([before, self.tree.text(value)]);
        }
        Some(text + end)
    }

    /// Whether an expression gives a node, with the values that are known.
    fn gives(&self, expr: &Expr, node: Id) -> bool {
        match expr {
            Expr::Absent => node == ABSENT,
            Expr::Fixed(value) => self.tree.is_json(node, &value.json),
            Expr::Hole(hole) => {
                self.values[hole.param].is_some_and(|value| self.is_same(value, node))
            }
            Expr::Pattern(pieces, _)
                if pieces.iter().any(|(_, hole)| self.values[hole.param] == Some(ABSENT)) =>
            {
                node == ABSENT
            }
            Expr::Pattern(pieces, end) => {
                self.filled(pieces, end).is_some_and(|json| self.tree.is_json(node, &json))
            }
            Expr::Container([opener, _], items) => {
                let is_object = *opener == '{';
                self.tree.is(node, if is_object { Kind::Object } else { Kind::List })
                    && self.tree.children(node).len() == items.len()
                    && items.iter().enumerate().all(|(place, (key, item))| {
                        (!is_object || self.has_key_at(node, place, key))
                            && self.gives(item, self.tree.children(node)[place])
                    })
            }
        }
    }
}
