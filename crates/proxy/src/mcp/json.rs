//! JSON that is parsed only where the proxy may change it. The rest keeps its spelling.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// The members that are parsed, so that reading a message once gives all that a result needs.
const OPENED: &[&str] = &["result", "content", "tools"];

#[derive(Debug)]
pub(super) enum Json<'j> {
    Raw(Cow<'j, RawValue>),
    /// The string under a key `text`.
    Text(String),
    Object(Vec<(String, Json<'j>)>),
    List(Vec<Json<'j>>),
}

/// Reads an object, or a list of them.
#[derive(Clone, Copy)]
struct Opener {
    is_deep: bool,
}

impl<'j> DeserializeSeed<'j> for Opener {
    type Value = Json<'j>;

    fn deserialize<D: Deserializer<'j>>(self, deserializer: D) -> Result<Json<'j>, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'j> Visitor<'j> for Opener {
    type Value = Json<'j>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_seq<A: SeqAccess<'j>>(self, mut seq: A) -> Result<Json<'j>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(self)? {
            items.push(item);
        }
        Ok(Json::List(items))
    }

    fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> Result<Json<'j>, A::Error> {
        let mut members = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            let value = match key.as_str() {
                "text" if self.is_deep => Json::Text(map.next_value()?),
                key if self.is_deep && OPENED.contains(&key) => map.next_value_seed(self)?,
                _ => Json::Raw(Cow::Borrowed(map.next_value()?)),
            };
            members.push((key, value));
        }
        Ok(Json::Object(members))
    }
}

impl<'j> Json<'j> {
    /// A message of another shape than we know is opened only at its top.
    pub(super) fn parse(text: &'j str) -> Option<Self> {
        Self::open(text, true).or_else(|| Self::shallow(text))
    }

    pub(super) fn shallow(text: &'j str) -> Option<Self> {
        Self::open(text, false)
    }

    fn open(text: &'j str, is_deep: bool) -> Option<Self> {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let json = Opener { is_deep }.deserialize(&mut deserializer).ok()?;
        deserializer.end().ok()?;
        Some(json)
    }

    pub(super) fn of(value: &Value) -> Self {
        let raw = serde_json::value::to_raw_value(value).expect("a `Value` always serializes");
        Self::Raw(Cow::Owned(raw))
    }

    pub(super) fn text_part(text: String) -> Self {
        Self::Object(vec![
            ("type".into(), Self::of(&"text".into())),
            ("text".into(), Self::Text(text)),
        ])
    }

    /// Of a repeated key, the last counts, as it does for clients.
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Self::Object(members) = self else { return None };
        members.iter_mut().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub(super) fn raw(&self, key: &str) -> Option<&RawValue> {
        match self.get(key)? {
            Self::Raw(raw) if raw.get() != "null" => Some(raw),
            _ => None,
        }
    }

    /// A member that wasn't opened, if it is of this type.
    pub(super) fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?.get()).ok()
    }

    /// Replaces a member of an object, or adds it at the end.
    pub(super) fn set(&mut self, key: &str, value: Self) {
        if let Some(old) = self.get_mut(key) {
            *old = value;
        } else if let Self::Object(members) = self {
            members.push((key.into(), value));
        }
    }

    pub(super) fn remove(&mut self, key: &str) {
        if let Self::Object(members) = self {
            members.retain(|(name, _)| name != key);
        }
    }

    pub(super) fn list_mut(&mut self, key: &str) -> Option<&mut Vec<Self>> {
        match self.get_mut(key)? {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    /// The messages of a batch, or this one.
    pub(super) fn messages(&mut self) -> &mut [Self] {
        match self {
            Self::List(messages) => messages,
            message => std::slice::from_mut(message),
        }
    }

    pub(super) fn line(&self) -> String {
        serde_json::to_string(self).expect("every key is a string, so it serializes") + "\n"
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Raw(raw) => raw.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::Object(members) => {
                serializer.collect_map(members.iter().map(|(key, value)| (key, value)))
            }
            Self::List(items) => items.serialize(serializer),
        }
    }
}
