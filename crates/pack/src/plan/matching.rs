//! Fits objects to templates that are known already, by finding the arguments that would give them.

use std::collections::BTreeMap;

use super::Known;
use super::columns::cell_cost;
use super::forms::CALL_COST;
use super::known::key_of;
use super::rows::{Places, Rows};
use super::template::{DEFAULTED, Fill, Home, Param, Pass, Template, Templates};
use super::traits::{is_url, may_identify};
use crate::estimate::{Cost, estimate};
use crate::json::parts::inner;
use crate::read::template::{self as read, Expr, Hole};
use crate::tree::{ABSENT, Id, Kind, Tree, is_container};

/// How many templates are tried for one object.
const MOST_CANDIDATES: usize = 24;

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
        for id in tree.containers().take_while(|_| !known.templates.is_empty()) {
            let Some(&key) = tree.keys(id).first() else { continue };
            let candidates: Vec<_> =
                known.templates_with(tree.text(key)).take(MOST_CANDIDATES).collect();
            let fits = candidates
                .into_iter()
                .filter_map(|number| Matcher::fit(tree, &known.templates[number].1, number, id));
            of_object.extend(fits.min_by(|a, b| a.cost.total_cmp(&b.cost)).map(|fit| (id, fit)));
        }
        Self { known, of_object }
    }

    /// What some rows cost with the templates that they fit, if any does. `literal` is their cost with none.
    pub(super) fn cost(&self, rows: &Rows, literal: Cost) -> Option<Cost> {
        let (frame, each) = (
            if rows.are_in_table() { 0.8 } else { CALL_COST },
            literal / rows.objects.len() as Cost,
        );
        let cost = |object| self.of_object.get(object).map(|fit| frame + fit.cost);
        rows.objects.iter().find_map(cost)?;
        Some(rows.objects.iter().map(|object| cost(object).unwrap_or(each)).sum())
    }

    pub(super) fn retire(&self, objects: &[Id], places: &mut Places) {
        let fits =
            objects.iter().filter_map(|&object| Some((object, self.of_object.get(&object)?)));
        fits.for_each(|(object, fit)| places.retire_within(object, &fit.covered));
    }

    /// Adds the known templates, for the objects that got no new one.
    pub(super) fn add_templates(self, tree: &Tree, templates: &mut Templates) {
        let mut by_template: BTreeMap<usize, Vec<(Id, Fit)>> = BTreeMap::new();
        for (object, fit) in
            self.of_object.into_iter().filter(|(object, _)| templates.row_of(*object).is_none())
        {
            by_template.entry(fit.template).or_default().push((object, fit));
        }
        for (number, rows) in by_template {
            let (name, template) = &self.known.templates[number];
            let param = |(place, param): (usize, &read::Param)| {
                let args: Vec<Id> = rows.iter().map(|(_, fit)| fit.args[place]).collect();
                let identifies =
                    |&arg: &Id| arg == ABSENT || may_identify(tree, arg) && !is_url(tree.text(arg));
                Param {
                    name: inner(&param.name).unwrap_or_default().into(),
                    pass: if param.default.is_some() {
                        Pass::Default(Fill::Value(ABSENT))
                    } else {
                        Pass::Position
                    },
                    is_identity: place == template.positional[0] && args.iter().all(identifies),
                    args,
                }
            };
            let mut params: Vec<_> = template.params.iter().enumerate().map(param).collect();
            params.sort_by_key(|param| !matches!(param.pass, Pass::Position));
            let objects = rows.iter().map(|row| row.0).collect();
            templates.add(Template {
                home: Home::Named(name.clone()),
                params,
                body: None,
                objects,
            });
        }
    }
}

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
        matcher.bind(&template.body, object)?;
        matcher.covered.retain(|&id| id != object);
        let (patterns, bound) = (std::mem::take(&mut matcher.patterns), matcher.values.clone());
        let defaults = template
            .params
            .iter()
            .zip(bound)
            .filter_map(|(param, value)| Some((param.default.as_ref()?, value?)));
        for (pattern, node) in patterns.iter().copied().chain(defaults) {
            matcher.solve(pattern, node);
        }
        // What nothing asks for is absent, or else has its default, which no pattern may then lean on.
        for &param in &template.positional {
            matcher.values[param].get_or_insert(ABSENT);
        }
        patterns
            .iter()
            .all(|(pattern, node)| matcher.gives(pattern, *node))
            .then(|| matcher.call(template, number))
    }

    fn call(mut self, template: &read::Template, number: usize) -> Fit {
        let (mut args, mut cost) = (Vec::new(), 0.0);
        for (param, value) in template.params.iter().zip(self.values.clone()) {
            let arg = value.filter(|&value| {
                param.default.as_ref().is_none_or(|default| !self.gives(default, value))
            });
            match arg {
                Some(arg) => {
                    cost += cell_cost(self.tree, arg)
                        + if param.default.is_some() { estimate(&param.name) } else { 0.0 }
                }
                None => self.cover(value.unwrap_or(ABSENT)),
            }
            args.push(arg.unwrap_or(DEFAULTED));
        }
        Fit { template: number, args, cost, covered: self.covered }
    }

    fn cover(&mut self, node: Id) {
        self.covered.extend(is_container(node).then_some(node));
    }

    /// Notes what the holes of an expression must hold for it to give a node, which may be `ABSENT`.
    fn bind(&mut self, expr: &'m Expr, node: Id) -> Option<()> {
        match expr {
            Expr::Hole(hole) => {
                let earlier = *self.values[hole.param].get_or_insert(node);
                return self.is_same(earlier, node).then_some(());
            }
            Expr::Pattern(..) => self.patterns.push((expr, node)),
            Expr::Container([opener, _], items) => self.bind_items(*opener, items, node)?,
            Expr::Absent | Expr::Fixed(_) => self.gives(expr, node).then_some(())?,
        }
        self.cover(node);
        Some(())
    }

    fn bind_items(&mut self, opener: char, items: &'m [(String, Expr)], node: Id) -> Option<()> {
        let is_object = opener == '{';
        self.tree.is(node, if is_object { Kind::Object } else { Kind::List }).then_some(())?;
        let mut next = 0;
        for (key, item) in items {
            let is_here = !is_object
                || self
                    .tree
                    .keys(node)
                    .get(next)
                    .is_some_and(|&own| self.tree.text(own) == key_of(key));
            let child = self.tree.children(node).get(next).copied().filter(|_| is_here);
            next += usize::from(child.is_some());
            self.bind(item, child.unwrap_or(ABSENT))?;
        }
        (next == self.tree.children(node).len()).then_some(())
    }

    fn is_same(&self, a: Id, b: Id) -> bool {
        a == b
            || a != ABSENT
                && b != ABSENT
                && self.tree.kind(a) == self.tree.kind(b)
                && self.tree.text(a) == self.tree.text(b)
    }

    /// Finds the value of a pattern's one open hole, as what the rest of it leaves of a string.
    fn solve(&mut self, pattern: &Expr, node: Id) -> Option<()> {
        let Expr::Pattern(pieces, end) = pattern else { return None };
        let open = pieces.iter().position(|(_, hole)| self.values[hole.param].is_none())?;
        let before = self.filled(&pieces[..open], &pieces[open].0)?;
        let after = self.filled(&pieces[open + 1..], end)?;
        let (before, after) = (&before[1..], &after[..after.len() - 1]);
        let text = self.tree.is(node, Kind::String).then(|| self.tree.text(node))?;
        let part =
            text.strip_prefix(before)?.strip_suffix(after).filter(|part| !part.contains('\\'))?;
        let part = self.tree.part_of(node, before.len()..before.len() + part.len(), true);
        self.values[pieces[open].1.param] = Some(part);
        Some(())
    }

    /// Some pieces of a pattern with their holes filled, and then `end`.
    fn filled(&self, pieces: &[(String, Hole)], end: &str) -> Option<String> {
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
                let has_key = |place: usize, key| {
                    !is_object || self.tree.text(self.tree.keys(node)[place]) == key_of(key)
                };
                self.tree.is(node, if is_object { Kind::Object } else { Kind::List })
                    && self.tree.children(node).len() == items.len()
                    && items.iter().enumerate().all(|(place, (key, item))| {
                        has_key(place, key) && self.gives(item, self.tree.children(node)[place])
                    })
            }
        }
    }
}
