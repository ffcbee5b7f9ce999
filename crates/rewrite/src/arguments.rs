//! Reads the arguments that a model gave to one of our own tools.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Reads a call's arguments.
///
/// # Errors
///
/// A sentence for the model, which names the argument that is wrong.
pub fn read_arguments<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    let none = json!({});
    serde_path_to_error::deserialize(if arguments.is_null() { &none } else { arguments })
        .map_err(|error| format!("wrong arguments: {error}"))
}
