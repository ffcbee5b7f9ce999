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
        if !spelled.starts_with('{') {
            return None;
        }
        Some(Self { tape: Tape::of(spelled).into(), index: 0, spelled })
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
        let children = self.tape.children(self.index);
        let child = children.filter(|&child| spells(self.tape.key(child), key)).last()?;
        if self.tape.value(child) == "null" { None } else { Some(child) }
    }

    pub(super) fn get(&self, key: &str) -> Option<&'r str> {
        self.find(key).map(|child| self.tape.value(child))
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        raw::text(self.get(key)?)
    }

    /// The name of the tool that this object calls. A call with none is still read, by its arguments.
    pub(super) fn tool_name(&self) -> String {
        self.text("name").unwrap_or_default()
    }

    pub(super) fn is(&self, key: &str, text: &str) -> bool {
        self.text(key).as_deref() == Some(text)
    }

    pub(super) fn value(&self, key: &str) -> Option<Value> {
        serde_json::from_str(self.get(key)?).ok()
    }

    pub(super) fn object(&self, key: &str) -> Option<Self> {
        let child = self.find(key)?;
        if self.tape.value(child).starts_with('{') { Some(self.at(child)) } else { None }
    }

    /// The items of a list.
    pub(super) fn objects(&self, key: &str) -> Vec<Self> {
        match self.find(key) {
            Some(list) if self.tape.value(list).starts_with('[') => {
                self.tape.children(list).map(|item| self.at(item)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether a member has a value that is not empty.
    pub(super) fn is_set(&self, key: &str) -> bool {
        let Some(value) = self.get(key) else { return false };
        value.contains(|c: char| !c.is_whitespace() && !"[]{}\"".contains(c))
    }

    /// Whether this item of a conversation is a part of the model's own reply.
    pub(super) fn is_by_model(&self) -> bool {
        match self.text("role") {
            Some(role) => role == "assistant" || role == "model",
            None => {
                self.text("type").is_some_and(|kind| kind == "reasoning" || kind.ends_with("_call"))
            }
        }
    }

    /// Whether code that the model wrote made this call, or gets this result.
    pub(super) fn has_program_as_caller(&self) -> bool {
        self.object("caller")
            .and_then(|caller| caller.text("type"))
            .is_some_and(|kind| kind != "direct")
    }
}

/// Whether a JSON string, with its quotes, spells a key. It is unescaped only if it has an escape.
fn spells(quoted: &str, key: &str) -> bool {
    quoted.get(1..quoted.len().saturating_sub(1)) == Some(key)
        || (quoted.contains('\\') && raw::text(quoted).as_deref() == Some(key))
}
