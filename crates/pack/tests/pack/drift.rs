//! Makes a series of documents, each a small change from an earlier one.

use proptest::sample::Index;
use serde_json::value::RawValue;

fn value_len(text: &str) -> usize {
    <&RawValue as serde::Deserialize>::deserialize(&mut serde_json::Deserializer::from_str(text))
        .unwrap()
        .get()
        .len()
}

/// The items of a list or an object, each after its `"key":` if it has one.
fn items(json: &str) -> Vec<(String, String)> {
    let (mut found, mut rest) = (Vec::new(), &json[1..json.len() - 1]);
    while !rest.is_empty() {
        let (key, after_key) =
            rest.split_at(if json.starts_with('{') { value_len(rest) + 1 } else { 0 });
        let (value, after) = after_key.split_at(value_len(after_key));
        found.push((key.into(), value.into()));
        rest = after.strip_prefix(',').unwrap_or(after);
    }
    found
}

/// One removal, move, copy or new value, somewhere down the path that `choices` picks.
pub(crate) fn drifted(json: &str, choices: &[Index]) -> String {
    let [action, from, to, deeper @ ..] = choices else { return "\"new value\"".into() };
    if json.len() <= 2 || !json.starts_with(['[', '{']) {
        return json
            .strip_suffix('"')
            .map_or(format!("{}", to.index(9)), |text| format!("{text} and more\""));
    }
    let mut items = items(json);
    let (from, to) = (from.index(items.len()), to.index(items.len()));
    match action.index(8) {
        0 => drop(items.remove(from)),
        1 => items.swap(from, to),
        2 => items.insert(to, items[from].clone()),
        3 => items.insert(
            to,
            (
                if json.starts_with('{') { format!("\"k.{from}\":") } else { String::new() },
                format!("{{\"id\":{from}}}"),
            ),
        ),
        _ => items[from].1 = drifted(&items[from].1, deeper),
    }
    let items: Vec<_> = items.into_iter().map(|(key, value)| key + &value).collect();
    format!("{}{}{}", &json[..1], items.join(","), &json[json.len() - 1..])
}
