//! The definitions that a reader has already, by what they stand for.

use std::sync::{Arc, LazyLock};

use foldhash::{HashMap, HashSet};

use super::NAME_COST;
use super::naming::Namer;
use super::trie::{MAX_CUTS, next_cut};
use crate::json::parts::{inner, is_scalar};
use crate::read::template::{Expr, Template};
use crate::scope::{Definition, Meaning};
use crate::tree::{Id, Tree};

/// The names that are taken. A template and a value may share one, as a `$` tells them apart.
#[derive(Clone, Default)]
pub(crate) struct Namers {
    pub(super) templates: Namer,
    pub(super) values: Namer,
}

impl Namers {
    /// Where earlier files have taken every fitting word, a value's name gets one from this file's name too.
    pub(crate) fn for_file(mut self, name: &str) -> Self {
        self.values.qualify_by(name);
        self
    }
}

#[derive(Clone, Default)]
pub(crate) struct Known {
    namers: Namers,
    value_names: HashSet<String>,
    template_names: HashSet<String>,
    /// Names by their strings, which are escaped, and by their lists and objects as JSON.
    strings: HashMap<String, String>,
    containers: HashMap<String, String>,
    /// Spares hashing a text that no name could stand for.
    lengths: HashSet<usize>,
    pub(super) templates: Vec<(String, Arc<Template>)>,
    /// The templates whose objects may have a key, which is escaped.
    by_key: HashMap<String, Vec<usize>>,
}

impl Known {
    pub(crate) fn none() -> &'static Self {
        static NONE: LazyLock<Known> = LazyLock::new(Known::default);
        &NONE
    }

    pub(crate) fn namers(&self) -> Namers {
        self.namers.clone()
    }

    pub(crate) fn has_name(&self, name: &str) -> bool {
        self.value_names.contains(name)
    }

    pub(crate) fn has_template(&self, name: &str) -> bool {
        self.template_names.contains(name)
    }

    pub(crate) fn add(&mut self, definitions: &[Definition]) {
        for Definition { name, meaning, .. } in definitions {
            match meaning {
                Meaning::Value(value) => self.add_value(name, &value.json),
                Meaning::Template(template) => self.add_template(name, template),
            }
        }
    }

    fn add_value(&mut self, name: &str, json: &str) {
        self.namers.values.take(name);
        self.value_names.insert(name.into());

        let (names, text) = match inner(json) {
            Some(text) => (&mut self.strings, text),
            None if is_scalar(json) => return,
            None => (&mut self.containers, json),
        };
        names.entry(text.into()).or_insert(name.into());
        self.lengths.insert(text.len());
    }

    fn add_template(&mut self, name: &str, template: &Arc<Template>) {
        self.namers.templates.take(name);
        self.template_names.insert(name.into());

        let Expr::Container(['{', _], fields) = &template.body else { return };
        // A row needs a value of its own, or it would be a blank line.
        if !template.positional.is_empty() {
            for (key, _) in fields {
                self.by_key.entry(key_of(key).into()).or_default().push(self.templates.len());
            }
            self.templates.push((name.into(), template.clone()));
        }
    }

    /// The templates that have a key, the latest first.
    pub(super) fn templates_with(&self, key: &str) -> impl Iterator<Item = usize> {
        self.by_key.get(key).into_iter().flatten().copied().rev()
    }

    pub(super) fn name_of_string(&self, text: &str) -> Option<&str> {
        if !self.lengths.contains(&text.len()) {
            return None;
        }
        self.strings.get(text).map(String::as_str)
    }

    /// The name and the length of a string's longest named beginning, which may be all of it.
    pub(super) fn longest_prefix(&self, text: &str) -> Option<(&str, usize)> {
        if self.strings.is_empty() {
            return None;
        }

        if let Some(name) = self.name_of_string(text) {
            return Some((name, text.len()));
        }

        let mut longest = None;
        let mut len = 0;
        for _ in 0..MAX_CUTS {
            len = next_cut(text.as_bytes(), len);
            if len == text.len() {
                break;
            }
            if let Some(name) = self.name_of_string(&text[..len]) {
                longest = Some((name, len));
            }
        }
        longest
    }

    /// The lists and objects of a tree that have names, each of which then costs what its name does.
    pub(super) fn name_containers(&self, tree: &mut Tree) -> HashMap<Id, String> {
        let mut names = HashMap::default();
        if self.containers.is_empty() {
            return names;
        }

        for id in tree.containers() {
            // The root of JSON Lines is no value, though the tree holds it as a list.
            if tree.is_string(id) || (tree.is_lines && id == tree.root) {
                continue;
            }
            let json = tree.text(id);
            if self.lengths.contains(&json.len())
                && let Some(name) = self.containers.get(json)
            {
                names.insert(id, name.clone());
                tree.set_cost(id, NAME_COST);
            }
        }
        names
    }
}

/// The escaped key in the `"key":` of a template's field.
pub(super) fn key_of(field: &str) -> &str {
    &field[1..field.len() - 2]
}
