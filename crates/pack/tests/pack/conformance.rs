//! The grammar's cases, the wording of its errors, and texts that earlier encoders wrote.

use std::fmt::Write;

use serde::Deserialize;
use tersely_pack::{Codebook, ErrorKind, unpack, unpack_files};

#[derive(Deserialize)]
struct Case {
    name: String,
    packed: String,
    #[serde(alias = "json", alias = "error")]
    expected: String,
}

fn cases(lines: &str) -> Vec<Case> {
    let cases: Vec<Case> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(cases.len() > 40);
    cases
}

#[test]
fn valid_texts_unpack_to_their_json() {
    for Case { name, packed, expected } in cases(include_str!("../conformance/valid.jsonl")) {
        assert_eq!(unpack(&packed), Ok(expected), "{name}");
    }
}

#[test]
fn invalid_texts_are_refused_with_a_place_and_a_hint() {
    let mut messages = String::new();
    for Case { name, packed, expected } in cases(include_str!("../conformance/invalid.jsonl")) {
        let error = unpack(&packed).expect_err(&name);
        let kind = match error.kind() {
            ErrorKind::RowCount => "row_count".into(),
            other => format!("{other:?}").to_lowercase(),
        };
        assert_eq!(kind, expected, "{name}: {error}");
        assert!(error.place().is_some() && error.hint().is_some(), "{name}: {error}");
        writeln!(messages, "{name}: {packed:?}\n    {error}").unwrap();
    }
    insta::assert_snapshot!(messages);
}

/// The files under `fixtures` are never written again: they stand for what users have stored.
#[test]
fn stored_texts_of_grammar_1_still_open() {
    let json = include_str!("../fixtures/v1/mixed.json");
    for packed in
        [include_str!("../fixtures/v1/full.packed"), include_str!("../fixtures/v1/plain.packed")]
    {
        assert_eq!(unpack(packed).unwrap(), json.trim_end());
    }
}

#[test]
fn stored_streams_codebooks_and_blocks_of_version_1_still_open() {
    let lines = include_str!("../fixtures/v1/series.json").trim_end();
    let codebook: Codebook = include_str!("../fixtures/v1/series-book.packed").parse().unwrap();
    assert_eq!(unpack(include_str!("../fixtures/v1/series-frames.packed")).unwrap(), lines);
    assert_eq!(
        codebook.unpack(include_str!("../fixtures/v1/series-with-book.packed")).unwrap(),
        lines
    );

    let files = unpack_files(include_str!("../fixtures/v1/block.packed")).unwrap();
    let texts = files.into_iter().map(|file| (file.name, String::from_utf8(file.bytes).unwrap()));
    assert_eq!(
        texts.collect::<Vec<_>>(),
        serde_json::from_str::<Vec<(String, String)>>(include_str!("../fixtures/v1/block.json"))
            .unwrap()
    );
}

#[test]
fn stored_streams_and_blocks_of_version_2_still_open() {
    let lines = include_str!("../fixtures/v1/series.json").trim_end();
    assert_eq!(unpack(include_str!("../fixtures/v2/series-frames.packed")).unwrap(), lines);
    assert_eq!(
        unpack_files(include_str!("../fixtures/v2/block.packed")).unwrap(),
        unpack_files(include_str!("../fixtures/v1/block.packed")).unwrap()
    );
}

#[test]
fn the_examples_in_the_grammar_page_are_right() {
    let page = std::fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/reference/grammar.md"
    ))
    .unwrap();
    let page = page.replace("\r\n", "\n");
    let examples: Vec<&str> = page.split("```packed\n").skip(1).collect();
    assert!(examples.len() > 5);
    for example in examples {
        let (packed, rest) = example.split_once("```\n\n```json\n").unwrap();
        let json = tersely_pack::minify(rest.split_once("```").unwrap().0).unwrap();
        assert_eq!(unpack(packed).unwrap(), json);
    }
}
