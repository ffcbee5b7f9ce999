//! Reads calls from JSON, and writes results as JSON.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::fault::{Fault, Result};

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the engine's results have only texts as keys")
}

/// Reads a call or its options. An error names the option that is wrong.
pub(crate) fn parse_options<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| wrong_option(&error))
}

fn wrong_option(error: &serde_path_to_error::Error<serde_json::Error>) -> Fault {
    // The package wrote the JSON, so its outer keys and its lines mean nothing to the user.
    let path = error.path().to_string();
    let option = path.rsplit_once('.').map_or(path.as_str(), |(_, last)| last);
    let message = error.inner().to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);

    Fault::option(&format!("`{option}` is wrong: {cause}"))
}

/// Reads a time in seconds. Infinity becomes some 136 years, which a clock can still add.
pub(crate) fn duration(seconds: f64) -> Result<Duration> {
    if seconds.is_nan() || seconds < 0.0 {
        return Err(Fault::option("a time is 0 or more"));
    }
    Ok(Duration::from_secs_f64(seconds.min(u32::MAX.into())))
}
