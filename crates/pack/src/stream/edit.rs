//! One change to a value. Keys and values are minified JSON.

use std::ops::Range;

#[derive(Clone)]
pub(crate) struct Edit {
    pub(crate) path: Vec<Step>,
    pub(crate) action: Action,
    /// Where it stands in its frame, once it has been read.
    pub(crate) at: usize,
}

#[derive(Clone)]
pub(crate) enum Step {
    Key(String),
    /// An item of a list, from 0.
    Place(usize),
    /// Items of a list, which can only be removed.
    Rows(Range<usize>),
    /// The first row that has this key with this value.
    Row(String, String),
}

#[derive(Clone)]
pub(crate) enum Action {
    /// A new key goes last.
    Set(String),
    Remove,
    Within(Vec<Edit>),
    /// Rows to a list, or one string to a string.
    Append(Vec<String>),
    Insert(usize, Vec<String>),
    /// A row or a key, to the place that it then has.
    Move(usize),
    /// One text for another, both unescaped, in every string within.
    Replace(String, String),
}

impl Edit {
    pub(super) fn new(step: Option<Step>, action: Action) -> Self {
        Self { path: step.into_iter().collect(), action, at: 0 }
    }
}
