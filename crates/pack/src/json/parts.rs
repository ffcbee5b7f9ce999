//! Takes minified JSON apart, one level at a time.

use super::escape::string_len;
use super::layout::token_len;

/// The length of the value at the start.
fn value_len(minified: &[u8]) -> usize {
    let (mut len, mut depth) = (0, 0);
    loop {
        let token = token_len(&minified[len..]);
        depth += match minified[len..len + token] {
            [b'{' | b'['] => 1,
            [b'}' | b']'] => -1,
            _ => 0,
        };
        len += token;
        if depth == 0 {
            return len;
        }
    }
}

/// The items of a list, or the values of an object, each after its key as a JSON string or else `""`.
pub fn parts(minified: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_object = minified.starts_with('{');
    let mut rest =
        if is_object || minified.starts_with('[') { &minified[1..minified.len() - 1] } else { "" };
    std::iter::from_fn(move || {
        let key =
            &rest[..if is_object && !rest.is_empty() { string_len(rest.as_bytes()) } else { 0 }];
        let after_key =
            rest.get(key.len() + usize::from(is_object)..).filter(|after| !after.is_empty())?;
        let (value, after) = after_key.split_at(value_len(after_key.as_bytes()));
        rest = after.strip_prefix(',').unwrap_or(after);
        Some((key, value))
    })
}

/// The value under a key, which is a JSON string.
pub(crate) fn field<'a>(minified: &'a str, key: &str) -> Option<&'a str> {
    parts(minified).find(|part| part.0 == key).map(|part| part.1)
}

/// Each string, number, keyword and mark, with the last key before it. Keys themselves have `None`.
pub(crate) fn tokens(minified: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let (mut rest, mut key) = (minified, "");
    std::iter::from_fn(move || {
        let (token, after) =
            (!rest.is_empty()).then(|| rest.split_at(token_len(rest.as_bytes())))?;
        rest = after;
        let is_key = token.starts_with('"') && after.starts_with(':');
        key = if is_key { token } else { key };
        Some(((!is_key).then_some(key), token))
    })
}

/// A string's text without its quotes, still escaped.
pub fn inner(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"')
}

pub(crate) fn is_scalar(json: &str) -> bool {
    !json.starts_with(['{', '}', '[', ']', ',', ':', '\n'])
}

/// A value without its scalars.
pub(crate) fn shape(minified: &str) -> String {
    tokens(minified)
        .filter(|(key, token)| key.is_none() || !is_scalar(token))
        .map(|(_, token)| token)
        .collect()
}
