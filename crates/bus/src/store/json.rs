//! Documents are stored as JSON.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::types::error::{Error, Result};

/// `what` names the document in the error.
pub(crate) fn from_json<T: DeserializeOwned>(what: &str, text: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| Error::store(format!("the stored {what} can't be read: {error}")))
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<Arc<str>> {
    serde_json::to_string(value).map(Arc::from).map_err(|error| Error::store(error.to_string()))
}
