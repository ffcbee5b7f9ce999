//! Changes a stored document that other processes may be changing too.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Core;
use crate::store::{Backoff, Document, from_json, to_json};
use crate::types::error::{Error, ErrorKind, Result};

/// It fits the usual `max_payload` of NATS, and holds on all stores so that they behave alike.
const MAX_DOCUMENT_BYTES: usize = 1000 * 1000;

/// Takes back a change whose message wasn't sent.
pub(crate) struct Undo {
    key: String,
    before: Arc<str>,
    version: u64,
}

impl Core {
    /// Reads a document, both parsed and as it is stored. A missing one reads as `{}`.
    pub(crate) async fn document<T: DeserializeOwned>(&self, key: &str) -> Result<(T, Document)> {
        let stored = match self.store.read(key).await? {
            Some(stored) => stored,
            None => Document { text: "{}".into(), version: 0 },
        };
        Ok((from_json(key, &stored.text)?, stored))
    }

    /// Runs `change` until its result is stored. There is nothing to undo if it changed nothing.
    pub(crate) async fn change<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        mut change: impl FnMut(&mut T) -> Result<()>,
    ) -> Result<Option<Undo>> {
        let mut backoff = Backoff::new();
        loop {
            let (mut value, before) = self.document(key).await?;
            change(&mut value)?;
            match self.replace(key, &value, &before).await? {
                Some(version) if version == before.version => return Ok(None),
                Some(version) => {
                    return Ok(Some(Undo { key: key.into(), before: before.text, version }));
                }
                None => backoff.wait().await?,
            }
        }
    }

    /// Stores a value in place of `before`, and gives its version. None if another process was quicker.
    pub(crate) async fn replace(
        &self,
        key: &str,
        value: &impl Serialize,
        before: &Document,
    ) -> Result<Option<u64>> {
        let text = to_json(value)?;
        if text == before.text {
            return Ok(Some(before.version));
        }
        // A document that is over the limit already may still shrink.
        if text.len() > MAX_DOCUMENT_BYTES.max(before.text.len()) {
            let reason = format!("the stored {key} would pass its limit of 1 MB");
            return Err(Error::new(ErrorKind::Full, reason));
        }
        self.store.write(key, text, before.version).await
    }

    /// Restores the document, unless a later change has built on this one.
    pub(crate) async fn undo(&self, undo: Undo) {
        if let Err(error) = self.store.write(&undo.key, undo.before, undo.version).await {
            tracing::warn!(
                kind = ?error.kind(),
                "can't undo the effect of a message that was not sent"
            );
        }
    }
}
