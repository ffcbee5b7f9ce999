//! One object of a request, whose members are slices of the request as it is spelled.

use std::rc::Rc;

use serde_json::Value;
use tersely_pack::internal::raw;

use super::tape::Tape;

/// Any other value stands as an object with no members.
#[derive(Clone)]
pub(super) struct Object<'r> {
    tape: Rc<Tape<'r>>,
    index: usize,
    /// All of it.
    pub(super) spelled: &'r str,
}

impl<'r> Object<'r> {
    /// None unless the text is one JSON object.
    pub(super) fn of(text: &'r str) -> Option<Self> {
        let checked: &serde_json::value::RawValue = serde_json::from_str(text).ok()?;
        let spelled = checked.get();
        spelled.starts_with('{').then(|| Self { tape: Tape::of(spelled).into(), index: 0, spelled })
    }

    fn at(&self, index: usize) -> Self {
        Self { tape: self.tape.clone(), index, spelled: self.tape.value(index) }
    }

    /// The keys, with their quotes, and the values.
    pub(super) fn members(&self) -> impl Iterator<Item = (&'r str, &'r str)> {
        self.tape.children(self.index).map(|child| (self.tape.key(child), self.tape.value(child)))
    }

    /// Of a repeated key the last counts, and null counts as nothing.
    fn find(&self, key: &str) -> Option<usize> {
        let is_key = |own: &str| {
            own.get(1..own.len().saturating_sub(1)) == Some(key)
                || own.contains('\\') && raw::text(own).as_deref() == Some(key)
        };
        let found =
            self.tape.children(self.index).filter(|&child| is_key(self.tape.key(child))).last();
        found.filter(|&child| self.tape.value(child) != "null")
    }

    pub(super) fn get(&self, key: &str) -> Option<&'r str> {
        self.find(key).map(|child| self.tape.value(child))
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        raw::text(self.get(key)?)
    }

    pub(super) fn is(&self, key: &str, text: &str) -> bool {
        self.text(key).as_deref() == Some(text)
    }

    pub(super) fn value(&self, key: &str) -> Option<Value> {
        serde_json::from_str(self.get(key)?).ok()
    }

    pub(super) fn object(&self, key: &str) -> Option<Self> {
        Some(self.at(self.find(key)?)).filter(|object| object.spelled.starts_with('{'))
    }

    /// The items of a list.
    pub(super) fn objects(&self, key: &str) -> Vec<Self> {
        let list = self.find(key).filter(|&list| self.tape.value(list).starts_with('['));
        list.into_iter()
            .flat_map(|list| self.tape.children(list))
            .map(|item| self.at(item))
            .collect()
    }

    /// Whether a member has a value that is not empty.
    pub(super) fn is_set(&self, key: &str) -> bool {
        let is_filled = |c: char| !c.is_whitespace() && !"[]{}\"".contains(c);
        self.get(key).is_some_and(|value| value.contains(is_filled))
    }

    /// Whether code that the model wrote made this call, or gets this result.
    pub(super) fn has_program_as_caller(&self) -> bool {
        self.object("caller")
            .and_then(|caller| caller.text("type"))
            .is_some_and(|kind| kind != "direct")
    }
}
