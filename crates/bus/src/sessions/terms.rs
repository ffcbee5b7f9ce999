//! What an agent offers in a `HELLO`, and what two offers have in common.

use std::time::Duration;

use tersely_message::{Message, MessageBuilder, Value};

use crate::time::millis;
use crate::types::error::{Error, Result, quoted};
use crate::types::fields::{as_text, field_is_true, field_items, ttl_millis};

const VERSION: &str = "0.1";
const MAX_EXTENSIONS: usize = 256;

/// When a message should have a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Detail {
    /// `brief`: never.
    Brief,
    /// `std`: when its confidence is under 95.
    Standard,
    /// `verb`: always.
    Verbose,
}

const DETAILS: [(&str, Detail); 3] =
    [("brief", Detail::Brief), ("std", Detail::Standard), ("verb", Detail::Verbose)];

/// The terms of a session: what one side offers, or what both agreed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Terms {
    version: String,
    extensions: Vec<String>,
    timeout: Option<Duration>,
    is_hybrid: bool,
    detail: Option<Detail>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            version: VERSION.into(),
            extensions: Vec::new(),
            timeout: None,
            is_hybrid: true,
            detail: None,
        }
    }
}

/// Splits `GAME_V2` into its namespace and its version. A name may have no version.
fn split_extension(name: &str) -> (&str, Option<u64>) {
    if let Some((namespace, digits)) = name.rsplit_once("_V")
        && let Ok(version) = digits.parse()
    {
        return (namespace, Some(version));
    }
    (name, None)
}

pub(crate) fn namespace_of(extension: &str) -> &str {
    split_extension(extension).0
}

fn version_of(extension: &str) -> Option<u64> {
    split_extension(extension).1
}

/// The extension with the highest version in a namespace.
pub(crate) fn latest_version<'n>(extensions: &'n [String], namespace: &str) -> Option<&'n str> {
    let versions =
        extensions.iter().map(String::as_str).filter(|name| namespace_of(name) == namespace);
    versions.max_by_key(|name| version_of(name))
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version.split('.').map(|part| part.parse().ok()).collect()
}

impl Terms {
    /// Version 0.1, bodies allowed, no extensions and no timeout.
    pub fn new() -> Self {
        Self::default()
    }

    /// Offers an extension, such as `GAME_V2`, which covers its earlier versions too, or any other
    /// capability.
    pub fn with_extension(mut self, name: &str) -> Self {
        self.support(name);
        self
    }

    /// Ends the session after this long without a message.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(Duration::from_millis(millis(timeout))), ..self }
    }

    /// Allows or forbids bodies.
    pub fn with_hybrid(self, is_hybrid: bool) -> Self {
        Self { is_hybrid, ..self }
    }

    /// Says when a message should have a body.
    pub fn with_detail(self, detail: Detail) -> Self {
        Self { detail: Some(detail), ..self }
    }

    /// The version of the protocol.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The extensions and other capabilities.
    pub fn extensions(&self) -> &[String] {
        &self.extensions
    }

    /// How much silence ends the session.
    pub fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    /// When a message should have a body. It is `Brief` if bodies weren't agreed.
    pub fn detail(&self) -> Detail {
        if self.is_hybrid { self.detail.unwrap_or(Detail::Standard) } else { Detail::Brief }
    }

    /// Whether a message of this confidence, from 0 to 100, should have a body.
    pub fn wants_body(&self, confidence: u8) -> bool {
        self.detail() == Detail::Verbose || (self.detail() == Detail::Standard && confidence < 95)
    }

    /// Adds an extension, in place of any other version of it.
    pub(crate) fn support(&mut self, name: &str) {
        self.extensions.retain(|own| namespace_of(own) != namespace_of(name));
        self.extensions.push(name.into());
    }

    /// The terms that a `HELLO` offers.
    pub(crate) fn read(hello: &Message) -> Result<Self> {
        let names = field_items(hello, "cap").iter().chain(field_items(hello, "ext"));
        if names.clone().count() > MAX_EXTENSIONS {
            return Err(wrong_field(hello, "cap", &format!("at most {MAX_EXTENSIONS} names")));
        }

        Ok(Self {
            version: read_version(hello)?.into(),
            extensions: names.filter_map(as_text).map(String::from).collect(),
            timeout: ttl_millis(hello)?.map(Duration::from_millis),
            is_hybrid: field_is_true(hello, "hybrid"),
            detail: read_detail(hello)?,
        })
    }

    pub(crate) fn hello(&self) -> MessageBuilder {
        // `0.1` is written as a number, and `0.1.2` as a string.
        let version: Value = self.version.parse().unwrap_or_else(|_| self.version.as_str().into());
        let mut hello = Message::builder("HELLO").field("v", version);

        if !self.extensions.is_empty() {
            hello = hello.field("cap", self.extensions.clone());
        }
        if let Some(ms) = self.timeout.map(millis) {
            let ttl = if ms % 1000 == 0 { format!("{}s", ms / 1000) } else { format!("{ms}ms") };
            hello = hello.field("ttl", ttl);
        }
        if self.is_hybrid {
            hello = hello.field("hybrid", true);
            if let Some((name, _)) = DETAILS.iter().find(|(_, detail)| self.detail == Some(*detail))
            {
                hello = hello.field("detail", *name);
            }
        }
        hello
    }

    /// The `HELLO` that one with these terms gives in reply to an offer.
    pub(crate) fn answer(&self, offer: &Self) -> MessageBuilder {
        offer.common(self).hello()
    }

    /// What both support: the lower of each version, timeout and detail.
    pub(crate) fn common(&self, other: &Self) -> Self {
        let version =
            std::cmp::min_by_key(self.version(), other.version(), |version| numbers(version));
        let mut common = Self {
            version: version.into(),
            extensions: Vec::new(),
            timeout: self.timeout.into_iter().chain(other.timeout).min(),
            is_hybrid: self.is_hybrid && other.is_hybrid,
            detail: self.detail.into_iter().chain(other.detail).min(),
        };

        for name in &self.extensions {
            let namespace = namespace_of(name);
            if let Some(ours) = latest_version(&self.extensions, namespace)
                && let Some(theirs) = latest_version(&other.extensions, namespace)
            {
                common.support(std::cmp::min_by_key(ours, theirs, |name| version_of(name)));
            }
        }
        common
    }
}

fn read_version(hello: &Message) -> Result<&str> {
    let Some(value) = hello.get("v") else { return Ok(VERSION) };
    match as_text(value) {
        Some(version) if numbers(version).is_some() => Ok(version),
        _ => Err(wrong_field(hello, "v", "a version")),
    }
}

fn read_detail(hello: &Message) -> Result<Option<Detail>> {
    let Some(value) = hello.get("detail") else { return Ok(None) };
    match DETAILS.iter().find(|(name, _)| as_text(value) == Some(name)) {
        Some((_, detail)) => Ok(Some(*detail)),
        None => Err(wrong_field(hello, "detail", "brief, std or verb")),
    }
}

fn wrong_field(hello: &Message, key: &str, expected: &str) -> Error {
    // `cap` is absent if all the names came in `ext`.
    let found = hello.get(key).map(Value::to_string).unwrap_or_default();
    let hint = "write HELLO:v:0.1|sid:s1|cap:[GAME_V1]|ttl:300s|hybrid:T|detail:std";
    Error::invalid(format!("expected {expected} as `{key}`, found {}", quoted(&found)), hint)
}
