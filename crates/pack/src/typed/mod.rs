//! Packs and unpacks Rust values, through serde.

mod finite;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorKind, Result};
use crate::packer::Packer;
use crate::read::unpack;

/// Packs any value that has a JSON form, with the default settings of [`Packer`].
///
/// ```
/// #[derive(serde::Serialize, serde::Deserialize, Debug, PartialEq)]
/// struct Build {
///     branch: String,
///     passed: bool,
/// }
///
/// let build = Build { branch: "main".into(), passed: true };
/// let packed = tersely_pack::pack_value(&build)?;
/// assert_eq!(packed, "{branch:main passed:true}");
/// assert_eq!(tersely_pack::unpack_value::<Build>(&packed)?, build);
/// # Ok::<(), tersely_pack::Error>(())
/// ```
///
/// # Errors
///
/// The value has no JSON form, as with NaN or a map whose keys are lists, or exceeds a limit.
pub fn pack_value<T: Serialize + ?Sized>(value: &T) -> Result<String> {
    Packer::new().pack_value(value)
}

/// Unpacks into any type that can be read from JSON. JSON Lines is read as a list of its values.
///
/// # Errors
///
/// The text is not valid packed text, doesn't fit the type, or nests deeper than 128 levels.
pub fn unpack_value<T: DeserializeOwned>(packed: &str) -> Result<T> {
    let mut json = unpack(packed)?;
    if json.contains('\n') {
        // Minified JSON has a raw line break only between the values of JSON Lines.
        json = format!("[{}]", json.replace('\n', ","));
    }

    let mut deserializer = serde_json::Deserializer::from_str(&json);
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        // serde_json's line and column are those of JSON that the caller never sees.
        let described = error.inner().to_string();
        let cause = match described.rsplit_once(" at line ") {
            Some((cause, _)) => cause,
            None => &described,
        };
        let message = format!("the data doesn't fit the type at `{}`: {cause}", error.path());
        Error::new(ErrorKind::Value, message)
    })
}

pub(crate) fn to_json<T: Serialize + ?Sized>(value: &T) -> Result<String> {
    let mut json = Vec::new();
    let mut serializer = serde_json::Serializer::new(&mut json);
    if let Err(error) = serde_path_to_error::serialize(&finite::Finite(value), &mut serializer) {
        let message =
            format!("the value at `{}` has no JSON form: {}", error.path(), error.inner());
        return Err(Error::new(ErrorKind::Value, message));
    }
    String::from_utf8(json).map_err(|error| Error::new(ErrorKind::Value, error.to_string()))
}
