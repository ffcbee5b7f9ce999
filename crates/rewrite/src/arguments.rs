//! Reads the arguments that a model gave to one of our own tools.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Reads a call's arguments.
///
/// # Errors
///
/// A sentence for the model, which names the argument that is wrong.
pub fn read_arguments<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    // A call with no arguments is read as one with an empty object.
    let empty = json!({});
    let arguments = if arguments.is_null() { &empty } else { arguments };

    serde_path_to_error::deserialize(arguments).map_err(|error| format!("wrong arguments: {error}"))
}
