//! The reading rules of docs/reference/packing.md, as properties of generated data.

mod layout;
mod records;

use std::collections::BTreeSet;

use proptest::prelude::*;
use serde_json::Value;
use tersely_pack::{Level, Packer, pack, unpack};

use crate::properties::{documents, seeded};
use layout::{Layout, Record};
use records::Records;

/// Nested records, and data that is made to be awkward.
fn any_data() -> impl Strategy<Value = String> {
    prop_oneof![any::<u64>().prop_map(|seed| Records::new(seed).json), documents()]
}

/// The rows of the outermost table.
fn top_rows(layout: &Layout) -> impl Iterator<Item = &Record> {
    layout.records.iter().filter(|record| record.is_row && record.depth == 0)
}

/// Each value in some JSON, with the keys that lead to it.
fn places(value: &Value) -> Vec<(Vec<&str>, &Value)> {
    let mut found = vec![(Vec::new(), value)];
    let mut next = 0;
    while let Some((path, value)) = found.get(next).cloned() {
        next += 1;
        match value {
            Value::Array(items) => found.extend(items.iter().map(|item| (path.clone(), item))),
            Value::Object(fields) => {
                found.extend(
                    fields.iter().map(|(key, item)| ([&path[..], &[key.as_str()]].concat(), item)),
                );
            }
            _ => {}
        }
    }
    found
}

fn singular(key: &str) -> &str {
    key.trim_end_matches('s')
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_row_begins_with_what_identifies_it(seed in any::<u64>()) {
        let Records { json, identities } = Records::new(seed);
        let packed = pack(&json)?;
        let layout = Layout::of(&packed);
        let value = &packed[layout.definitions.len()..];
        let is_table = value.starts_with(&format!("[{} rows", identities.len()));
        // Records that are written out have their keys beside their values.
        let rows = value.lines().skip(1).filter(|line| !line.starts_with([' ', '#', '(', ']']));
        for (row, identity) in rows.zip(&identities).filter(|_| is_table) {
            let row = row.strip_prefix("= ").unwrap_or(row);
            let in_call = row.split_once('(').filter(|(name, _)| layout.templates.contains_key(*name));
            let first = in_call.map_or(row, |(_, arguments)| arguments).trim_start_matches('"');
            prop_assert!(first.starts_with(identity) || row.starts_with(['{', '$']), "{} in\n{}", identity, packed);
        }
    }

    #[test]
    fn a_key_of_several_places_is_labelled_by_its_path_but_at_the_shallowest(seed in any::<u64>()) {
        let json = Records::new(seed).json;
        let packed = pack(&json)?;
        let layout = Layout::of(&packed);
        let value: Value = serde_json::from_str(&json)?;
        let paths: BTreeSet<Vec<&str>> = places(&value).into_iter().map(|(path, _)| path).collect();

        let Some(row) = top_rows(&layout).last().filter(|_| !packed.contains("\n= ")) else { return Ok(()) };
        for (label, path) in &row.header.holes {
            let path: Vec<&str> = path.iter().map(String::as_str).collect();
            let keys: Vec<&str> = label.split('.').collect();
            // A value that only copies another column is not what the label stands for.
            let is_copy = row.header.holes.iter().filter(|(other, _)| other == label).count() > 1;
            let mut others = paths.iter().filter(|other| **other != path && other.ends_with(&keys));
            prop_assert!(
                is_copy || !path.ends_with(&keys) || others.all(|other| other.len() > path.len()),
                "{} for {:?} in\n{}", label, path, packed
            );
        }
    }

    #[test]
    fn at_most_three_flags_nulls_or_empty_values_go_by_position(json in any_data(), is_plain in any::<bool>()) {
        let packed = Packer::new().level(if is_plain { Level::Plain } else { Level::Full }).pack(&json)?;
        for record in Layout::of(&packed).records {
            let by_position = record.cells.iter().filter(|(label, _)| label.is_none());
            let blanks = by_position.filter(|(_, cell)| ["true", "false", "null", "[]", "{}", "\"\"", "-"].contains(&&cell[..]));
            prop_assert!(blanks.count() <= 3, "{:?} in\n{}", record.cells, packed);
        }
    }

    #[test]
    fn a_name_says_what_it_stands_for_and_which_one(seed in any::<u64>()) {
        let json = Records::new(seed).json;
        let packed = pack(&json)?;
        let layout = Layout::of(&packed);
        let data: Value = serde_json::from_str(&json)?;
        let places = places(&data);

        for name in &layout.names {
            let text = unpack(&format!("{}${name}", layout.definitions))?;
            let value: Value = serde_json::from_str(&text)?;
            let is_url = text.starts_with("\"https:");
            let is_it = |other: &Value| match (other.as_str(), value.as_str()) {
                (Some(other), Some(beginning)) => other.starts_with(beginning),
                _ => *other == value,
            };
            let keys: Vec<&str> = places.iter().filter(|(_, other)| is_it(other)).filter_map(|(path, _)| path.last().copied()).collect();

            let words: Vec<&str> = name.split('_').collect();
            let says_what = |word: &&str| if is_url { *word == "url" } else { keys.iter().any(|key| singular(key) == singular(word)) };
            prop_assert!(words.iter().any(says_what), "${} in\n{}", name, packed);

            if let [key] = words[..] {
                // Objects that are equal are written once, and so count once.
                let holders: BTreeSet<String> = places.iter().filter(|(_, object)| object.get(key).is_some()).map(|(_, object)| object.to_string()).collect();
                let with_it = holders.iter().filter(|object| is_it(&serde_json::from_str::<Value>(object).unwrap()[key]));
                prop_assert!(with_it.count() * 2 > holders.len(), "${} in\n{}", name, packed);
            } else {
                let says_which = |word: &&str| text.contains(word) || keys.contains(word) || ["usual", "of"].contains(word) || word.parse() == Ok(value.as_array().map_or(0, Vec::len));
                prop_assert!(words.iter().filter(|word| !says_what(word)).all(says_which), "${} in\n{}", name, packed);
            }
        }
    }

    #[test]
    fn a_template_is_called_after_a_key_that_holds_it(seed in any::<u64>()) {
        let json = Records::new(seed).json;
        let packed = pack(&json)?;
        let data: Value = serde_json::from_str(&json)?;
        let places = places(&data);

        for (name, header) in Layout::of(&packed).templates {
            let fits = |value: &Value| value.as_object().is_some_and(|object| !object.is_empty() && object.keys().all(|key| header.fields.contains(key)));
            let mut holders = places.iter().filter(|(_, value)| fits(value)).map(|(path, _)| path);
            // Under many keys they are the entries of the object above, and the outermost have no key.
            let is_called_after = |path: &Vec<&str>| {
                path.iter().rev().take(2).any(|key| name.to_lowercase().ends_with(singular(key)))
                    || (path.len() < 2 && ["Row", "Entry"].iter().any(|noun| name.ends_with(noun)))
            };
            prop_assert!(holders.any(is_called_after), "{} in\n{}", name, packed);
        }
    }

    #[test]
    fn the_calls_of_a_text_have_one_separator(json in any_data()) {
        let packed = pack(&json)?;
        let calls = Layout::of(&packed).records.into_iter().filter(|record| !record.is_row);
        let separators: BTreeSet<char> = calls.flat_map(|call| call.separators).collect();
        prop_assert!(separators.len() <= 1, "{}", packed);
    }

    #[test]
    fn named_values_keep_the_order_of_the_header(json in any_data()) {
        let packed = pack(&json)?;
        for Record { header, cells, .. } in Layout::of(&packed).records {
            let labels = cells.iter().filter_map(|(label, _)| label.as_ref());
            let places = labels.map(|label| header.params.iter().position(|(param, _)| param == label));
            prop_assert!(places.is_sorted(), "{:?} under {} in\n{}", cells, header.text, packed);
        }
    }

    #[test]
    fn the_further_lines_of_a_row_are_indented_more_than_its_first(json in any_data()) {
        let packed = pack(&json)?;
        let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
        for row in Layout::of(&packed).rows {
            prop_assert!(row.lines().skip(1).all(|line| indent(line) > indent(&row)), "{} in\n{}", row, packed);
        }
    }

    #[test]
    fn what_identifies_a_record_is_never_a_default(seed in any::<u64>(), sharing in 2..40_usize, style in 0..3_usize) {
        let Records { mut json, identities } = Records::new(seed);
        // The first records are versions of one thing.
        let ids = |row: usize| [format!("87{row:06}"), format!("\"{:032x}\"", u128::MAX / (row as u128 + 7)), format!("\"cus_Q{row:03}g1o8vcGmoR32\"")];
        for (row, identity) in identities.iter().enumerate() {
            json = json.replace(&format!("\"{identity}\""), &ids(row.saturating_sub(sharing))[style]);
        }

        let packed = pack(&json)?;
        let id = &ids(0)[style];
        for record in Layout::of(&packed).records {
            let mut defaults = record.header.params.iter().filter_map(|(_, default)| default.as_ref());
            prop_assert!(defaults.all(|default| default.trim_matches('"') != id.trim_matches('"')), "{}", packed);
        }
    }
}

/// The properties prove little if their data is seldom packed into what they are about.
#[test]
fn the_generated_records_reach_what_the_rules_are_about() {
    let texts: Vec<String> = (0..100).map(|seed| pack(&Records::new(seed).json).unwrap()).collect();
    let layouts: Vec<Layout> = texts.iter().map(|text| Layout::of(text)).collect();
    let count = |has: fn(&Layout) -> bool| layouts.iter().filter(|layout| has(layout)).count();

    assert!(count(|layout| top_rows(layout).count() >= 4) >= 80);
    assert!(
        count(|layout| top_rows(layout).any(|row| row
            .header
            .params
            .iter()
            .any(|param| param.0.contains('.'))))
            >= 30
    );
    assert!(
        count(|layout| top_rows(layout).any(|row| row.cells.iter().any(|cell| cell.0.is_some())))
            >= 30
    );
    assert!(count(|layout| layout.names.iter().any(|name| name.contains('_'))) >= 30);
    assert!(count(|layout| layout.templates.len() >= 2) >= 30);
    assert!(count(|layout| layout.rows.iter().any(|row| row.contains('\n'))) >= 20);
}
