//! Reads JSON into a type, with errors that name the field that is wrong.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Why JSON could not be read into a type.
#[derive(Debug)]
pub enum Error {
    /// The JSON is malformed or doesn't fit the type, at the path that the error names.
    Invalid(serde_path_to_error::Error<serde_json::Error>),
    /// More text follows the value.
    Trailing(serde_json::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // The error quotes the input, which may be of any length.
            Self::Invalid(error) => write!(f, "{:.300}", error.to_string()),
            Self::Trailing(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

pub(crate) fn from_str<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    let mut reader = serde_json::Deserializer::from_str(json);
    let value = serde_path_to_error::deserialize(&mut reader).map_err(Error::Invalid)?;
    reader.end().map_err(Error::Trailing)?;
    Ok(value)
}

pub(crate) fn from_value<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(value).map_err(Error::Invalid)
}
