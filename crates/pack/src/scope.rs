//! Definitions that outlive a text: those of a codebook, of earlier frames, or of earlier files.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;

use crate::plan::Known;
use crate::read::Fixed;
use crate::read::template::Template;

/// A definition as it was read.
#[derive(Clone)]
pub(crate) struct Definition {
    /// Without a `$`.
    pub(crate) name: String,
    pub(crate) meaning: Meaning,
    /// Where it stands in its text.
    pub(crate) span: Range<usize>,
}

#[derive(Clone)]
pub(crate) enum Meaning {
    Value(Arc<Fixed>),
    Template(Arc<Template>),
}

/// Definitions by name, for reading.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    names: HashMap<String, Arc<Fixed>>,
    templates: HashMap<String, Arc<Template>>,
    /// Roughly what they hold.
    pub(crate) bytes: usize,
}

impl Scope {
    pub(crate) fn none() -> &'static Self {
        static NONE: LazyLock<Scope> = LazyLock::new(Scope::default);
        &NONE
    }

    pub(crate) fn name(&self, name: &str) -> Option<&Arc<Fixed>> {
        self.names.get(name)
    }

    pub(crate) fn template(&self, name: &str) -> Option<&Arc<Template>> {
        self.templates.get(name)
    }

    pub(crate) fn add(&mut self, definitions: &[Definition]) {
        for Definition { name, meaning, .. } in definitions {
            let bytes = match meaning {
                Meaning::Value(value) => {
                    self.names.entry(name.clone()).or_insert(value.clone()).json.len()
                }
                Meaning::Template(template) => {
                    self.templates.entry(name.clone()).or_insert(template.clone()).bytes()
                }
            };
            self.bytes += name.len() + bytes;
        }
    }
}

/// What a writer remembers: the reader's scope, and the same definitions by what they stand for.
///
/// A writer learns them only by reading its own text, so the two sides can't drift apart.
#[derive(Clone, Default)]
pub(crate) struct Memory {
    pub(crate) scope: Scope,
    pub(crate) known: Known,
}

impl Memory {
    pub(crate) fn add(&mut self, definitions: &[Definition]) {
        self.scope.add(definitions);
        self.known.add(definitions);
    }
}
