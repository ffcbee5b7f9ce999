//! Finds the message that has a key.
//!
//! The server drops a message whose id it has seen within its duplicate window. Where that window
//! is capped, each key is kept in a document too.

use super::Nats;
use crate::store::{from_json, to_json};
use crate::types::error::Result;
use crate::types::letter::Letter;

const FOLDER: &str = "keys";

impl Nats {
    /// The message that was stored under a key's digest, if it is still in the log.
    pub(super) async fn kept_under(&self, digest: &str) -> Result<Option<Letter>> {
        let Some(document) = self.read(&format!("{FOLDER}/{digest}")).await? else {
            return Ok(None);
        };
        let (_, seq): (String, u64) = from_json("key", &document.text)?;
        self.get(seq).await
    }

    pub(super) async fn keep_key(&self, digest: &str, seq: u64) -> Result<()> {
        let key = format!("{FOLDER}/{digest}");
        let version = self.read(&key).await?.map_or(0, |document| document.version);
        // If another sender is quicker, it writes the same number.
        self.write(&key, to_json(&(digest, seq))?, version).await.map(drop)
    }

    pub(super) async fn forget_pruned_keys(&self) -> Result<()> {
        for document in self.list(FOLDER).await? {
            let (_, seq): (String, u64) = from_json("key", &document.text)?;
            if self.get(seq).await?.is_none() {
                self.state.remove(document.version).await?;
            }
        }
        Ok(())
    }
}
