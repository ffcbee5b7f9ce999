//! The one message that every dialect reads into and writes from.

use std::fmt;
use std::str::FromStr;

use crate::builder::MessageBuilder;
use crate::problem::{Problem, Result};
use crate::value::{Value, field};
use crate::{ail, json_form};

/// The most bytes of one message, as text or as JSON: 64 MiB.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;

pub(crate) fn check_size(text: &str) -> Result<()> {
    if text.len() <= MAX_MESSAGE_BYTES {
        return Ok(());
    }

    let message = format!("the text is larger than the limit of {} MiB", MAX_MESSAGE_BYTES >> 20);
    Err(Problem::new("limit", message, "send it in parts, with STREAM and CHUNK"))
}

/// What one agent says to another: a command with a payload, and perhaps a body of free text.
///
/// It parses from AIL and displays as AIL. Serde gives its JSON form, in which numbers are
/// native; [`to_json`](Self::to_json) and [`from_json`](Self::from_json) also keep their spelling.
///
/// ```
/// use tersely_message::Message;
///
/// let message = Message::builder("REQ").sender("A").receiver("B").field("action", "build").build()?;
/// assert_eq!(message.to_string(), "A→B:REQ:action:build");
/// assert_eq!("A->B:REQ:action=build".parse::<Message>()?, message);
/// # Ok::<(), tersely_message::Problem>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub(crate) sender: Option<String>,
    pub(crate) receiver: Option<Receiver>,
    pub(crate) command: String,
    pub(crate) payload: Vec<(String, Value)>,
    pub(crate) body: Option<String>,
    pub(crate) also: Vec<Message>,
}

/// Who a message is for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Receiver {
    /// One agent.
    Single(String),
    /// All agents.
    Broadcast,
    /// Each of these agents.
    Multicast(Vec<String>),
    /// Any one member of this group.
    Anycast(String),
}

impl Receiver {
    /// The agents, or the group, that it names.
    pub(crate) fn names(&self) -> &[String] {
        match self {
            Self::Single(name) | Self::Anycast(name) => std::slice::from_ref(name),
            Self::Multicast(names) => names,
            Self::Broadcast => &[],
        }
    }

    /// Reads a receiver as people write it: a name, names with commas between, `*` or `<group>`.
    ///
    /// A role after a name, as in `Byte(DEV)` or `Byte/DEV`, is left out.
    pub fn named(names: &str) -> Self {
        let names: Vec<String> = names.split(',').map(|name| without_role(name).into()).collect();
        let [name] = &names[..] else { return Self::Multicast(names) };

        match name.strip_prefix('<').and_then(|name| name.strip_suffix('>')) {
            Some(group) => Self::Anycast(group.into()),
            None if name == "*" => Self::Broadcast,
            None => Self::Single(name.clone()),
        }
    }
}

fn without_role(party: &str) -> &str {
    let (name, _role) = party.split_once(['(', '/']).unwrap_or((party, ""));
    name.trim()
}

impl From<&str> for Receiver {
    fn from(agent: &str) -> Self {
        Self::Single(agent.into())
    }
}

impl From<String> for Receiver {
    fn from(agent: String) -> Self {
        Self::Single(agent)
    }
}

impl Message {
    /// Begins a message with this command, such as `REQ` or `GAME.SPAWN`.
    pub fn builder(command: impl Into<String>) -> MessageBuilder {
        Self::bare(command.into()).into_builder()
    }

    /// A message with only a command, which is not checked.
    pub(crate) fn bare(command: String) -> Self {
        Self {
            sender: None,
            receiver: None,
            command,
            payload: Vec::new(),
            body: None,
            also: Vec::new(),
        }
    }

    /// Begins a message like this one.
    pub fn into_builder(self) -> MessageBuilder {
        MessageBuilder(self)
    }

    /// Reads the JSON form, keeping the spelling of numbers. A note's JSON form gives its message.
    ///
    /// # Errors
    ///
    /// The text is not JSON, or not the JSON form of a message.
    pub fn from_json(json: &str) -> Result<Self> {
        check_size(json)?;
        json_form::read(json.parse()?)
    }

    /// The JSON form, minified, with numbers as they were spelled.
    pub fn to_json(&self) -> String {
        json_form::write(self).to_string()
    }

    /// Who sent it, if it says.
    pub fn sender(&self) -> Option<&str> {
        self.sender.as_deref()
    }

    /// Who it is for, if it says.
    pub fn receiver(&self) -> Option<&Receiver> {
        self.receiver.as_ref()
    }

    /// The command, with its namespace if it has one.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// The keys and their values, in order. A value alone has the key `_N`, where N is its index.
    pub fn payload(&self) -> &[(String, Value)] {
        &self.payload
    }

    /// The value of a key in the payload.
    pub fn get(&self, key: &str) -> Option<&Value> {
        field(&self.payload, key)
    }

    /// The free text of a hybrid message.
    pub fn body(&self) -> Option<&str> {
        self.body.as_deref()
    }

    /// The further commands that the body is about.
    pub fn also(&self) -> &[Self] {
        &self.also
    }

    /// This command and then the further ones.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.also)
    }
}

/// The key of a value that stands alone at this index of a payload.
pub(crate) fn positional_key(index: usize) -> String {
    format!("_{index}")
}

/// Whether `key` equals `positional_key(index)`, without allocating.
pub(crate) fn is_positional_key(key: &str, index: usize) -> bool {
    let Some(digits) = key.strip_prefix('_') else { return false };

    // `parse` accepts `+1` and `01`, but `_+1` and `_01` are ordinary keys.
    let is_canonical = digits == "0" || !digits.starts_with(['0', '+']);
    is_canonical && digits.parse() == Ok(index)
}

impl FromStr for Message {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self> {
        ail::decode(text)
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&ail::encode(self))
    }
}
