//! Takes minified JSON apart, one level at a time.

use super::escape::string_len;
use super::layout::token_len;

/// The length of the value at the start.
fn value_len(minified: &[u8]) -> usize {
    let mut len = 0;
    let mut depth = 0;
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
        if rest.is_empty() {
            return None;
        }

        let mut key = "";
        if is_object {
            key = &rest[..string_len(rest.as_bytes())];
            rest = rest.get(key.len() + ":".len()..).filter(|value| !value.is_empty())?;
        }

        let (value, after) = rest.split_at(value_len(rest.as_bytes()));
        rest = after.strip_prefix(',').unwrap_or(after);
        Some((key, value))
    })
}

/// The value under a key, which is a JSON string.
pub(crate) fn field<'a>(minified: &'a str, key: &str) -> Option<&'a str> {
    parts(minified).find(|&(own_key, _)| own_key == key).map(|(_, value)| value)
}

/// Each string, number, keyword and mark, with the last key before it. Keys themselves have `None`.
pub(crate) fn tokens(minified: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    let mut rest = minified;
    let mut key = "";
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }

        let (token, after) = rest.split_at(token_len(rest.as_bytes()));
        rest = after;
        if token.starts_with('"') && after.starts_with(':') {
            key = token;
            return Some((None, token));
        }
        Some((Some(key), token))
    })
}

/// A string's text without its quotes, still escaped.
pub fn inner(json: &str) -> Option<&str> {
    json.strip_prefix('"')?.strip_suffix('"')
}

/// The text of a key that the reader or `parts` gave, which always has its quotes. It stays escaped.
pub(crate) fn key_text(key: &str) -> &str {
    inner(key).expect("a key is a JSON string")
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
