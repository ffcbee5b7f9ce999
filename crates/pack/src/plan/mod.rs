//! Decides how a tree is written: which templates, tables and names are worth their tokens.
//!
//! 1. `families` groups objects of like shape, and `matching` fits them to templates that are `known` already.
//! 2. `drafting` makes a template of each family that pays for one, outermost first.
//! 3. `forms` chooses for each list and object between a table, a call and writing it out.
//! 4. `sharing` counts how often each value is then written, and names those that repeat.
//! 5. `prefixes` names repeated strings and their beginnings.
//!
//! Every step is linear in the input. A poor choice here costs tokens, never exactness.

mod classify;
mod column_set;
mod columns;
mod defaults;
mod drafting;
mod families;
mod forms;
mod headings;
mod identity;
mod known;
mod labels;
mod matching;
mod naming;
mod patterns;
mod prefixes;
mod roles;
mod rows;
mod sharing;
pub(crate) mod template;
mod trie;

use foldhash::HashMap;

use crate::estimate::Cost;
use crate::packer::Level;
use crate::tree::{Id, Tree};
pub(crate) use classify::is_blank;
pub(crate) use forms::Form;
pub(crate) use known::{Known, Namers};
pub(crate) use naming::split_camel_case;
pub(crate) use prefixes::Prefixes;
use template::Templates;

/// What a definition must save to be worth a reader's looking it up.
const MIN_SAVING: Cost = 3.0;

/// What a `$name` of one or two words costs where it is used.
const NAME_COST: Cost = 2.6;

/// A list this long is meant as a table, even where its rows repeat.
const LONG_LIST: usize = 8;

/// How long the definitions of a text last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// To its end.
    Text,
    /// For later frames or files too, so a large template gets a name though only one table uses it.
    Later,
    /// For the next messages of a stream, so every template has a name and is made for calls.
    Messages,
    /// As `Messages`, for messages far in the future, so every constant may be overridden too.
    Codebook,
    /// As `Codebook`, for later tool results. The samples are too few to name a template after a constant or to fold a list.
    Results,
}

impl Reach {
    fn is_for_messages(self) -> bool {
        matches!(self, Self::Messages | Self::Codebook)
    }

    fn is_for_calls(self) -> bool {
        self.is_for_messages() || self == Self::Results
    }
}

/// What a value is planned within.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'k> {
    pub(crate) level: Level,
    pub(crate) reach: Reach,
    pub(crate) known: &'k Known,
}

pub(crate) struct Plan<'a> {
    pub(crate) tree: Tree<'a>,
    pub(crate) level: Level,
    pub(crate) known: &'a Known,
    pub(crate) templates: Templates,
    /// How each container is written.
    pub(crate) forms: Vec<Form>,
    /// The lists and objects that are defined once and then named.
    pub(crate) names: HashMap<Id, String>,
    pub(crate) prefixes: Prefixes,
}

impl<'a> Plan<'a> {
    /// `namers` has the names that are taken, and gets those that this plan takes.
    pub(crate) fn new(minified: &'a str, setting: Setting<'a>, namers: &mut Namers) -> Self {
        let Setting { level, known, .. } = setting;
        let mut tree = Tree::new(minified, level == Level::Full);
        let names = known.name_containers(&mut tree);
        let templates = drafting::draft_templates(&mut tree, setting, &mut namers.templates);
        let (forms, costs) = forms::choose(&tree, &templates, &names);

        let mut plan =
            Self { tree, level, known, templates, forms, names, prefixes: Prefixes::default() };

        if level == Level::Full {
            let (names, uses) = sharing::name_repeats(&plan, &costs, &mut namers.values);
            plan.names.extend(names);
            plan.prefixes = prefixes::name_prefixes(&plan.tree, uses, known, &mut namers.values);
        }
        plan
    }

    pub(crate) fn is_call(&self, id: Id) -> bool {
        self.forms.get(id as usize) == Some(&Form::Call) && !self.is_named(id)
    }

    /// Whether a name stands for all of a value.
    pub(crate) fn is_named(&self, id: Id) -> bool {
        self.names.contains_key(&id)
            || self
                .prefixes
                .of(id)
                .is_some_and(|prefix| self.prefixes.all[prefix].len == self.tree.text(id).len())
    }
}

/// What is saved by defining a value once and naming it in each use.
fn saving_by_name(cost: Cost, uses: u32, name_cost: Cost) -> Cost {
    // The definition has the name once more, a `=` and a line break.
    (Cost::from(uses) - 1.0) * cost - (Cost::from(uses) + 1.0) * name_cost - 2.0
}

/// What one use of a value costs, allowing for the name that it will get if it repeats.
#[inline]
fn shared_cost(tree: &Tree, id: Id, cost: Cost) -> Cost {
    if cost < classify::MIN_NAMED_COST || tree.refs(id) < 2 {
        return cost;
    }
    if saving_by_name(cost, tree.refs(id), NAME_COST) < MIN_SAVING
        || !classify::may_be_named(tree, id, cost)
    {
        return cost;
    }
    NAME_COST + (cost + 2.0 * NAME_COST) / Cost::from(tree.refs(id))
}
