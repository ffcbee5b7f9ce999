//! JSON and files as people save them, and the errors for those that are wrong.

use tersely_pack::{ErrorKind, minify, pack, pretty, text_from_bytes};

#[test]
fn bad_json_is_refused_with_a_place_and_a_hint() {
    let texts = [
        "",
        "{\"a\": 1,}",
        "{'a': 1}",
        "{a: 1}",
        "{\"a\" 1}",
        "[1 2]",
        "{\"a\": NaN}",
        "{\"a\": True}",
        "[01]",
        "[1.]",
        "// note\n{}",
        "```json\n{}\n```",
        "{“a”: 1}",
        "{\"a\": \"x\ty\"}",
        "{\"path\": \"C:\\users\"}",
        "[\"\\ud83d\"]",
        "{\"a\":1},\n{\"a\":2}",
        "{\"a\":1}\r\n{\"é\":tru}",
        "{\"a\": [1, 2",
        "Not found",
    ];
    let describe = |text: &str| format!("{text:?}\n    {}\n", pack(text).expect_err(text));
    insta::assert_snapshot!(texts.map(describe).concat());
}

#[test]
fn every_encoding_of_a_file_gives_the_same_text() {
    let text = "{\"city\":\"Köln 😀\"}";
    let marked = format!("\u{feff}{text}");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let files = [
        text.into(),
        marked.clone().into_bytes(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
    ];
    for file in files {
        assert_eq!(text_from_bytes(file).unwrap(), text);
    }
}

#[test]
fn bytes_that_are_not_text_are_refused_where_they_stand() {
    let refusal = |bytes: &[u8]| {
        let error = text_from_bytes(bytes.to_vec()).unwrap_err();
        (error.kind(), error.place().map(|place| (place.line, place.column)))
    };
    assert_eq!(refusal(b"[\n\"K\xF6ln\"]"), (ErrorKind::Encoding, Some((2, 3))));
    assert_eq!(refusal(b"\"K\xC3"), (ErrorKind::Truncated, Some((1, 3))));
    assert_eq!(refusal(b"\xFF\xFE[\0\x3D\xD8]\0"), (ErrorKind::Encoding, Some((1, 2))));
    assert_eq!(refusal(b"\xFF\xFE[\0]"), (ErrorKind::Truncated, Some((1, 2))));
}

#[test]
fn json_lines_may_have_blank_lines_any_line_breaks_and_indented_values() {
    let saved = "\u{feff}\n{\"a\": 1} \r\n\r\n{\n  \"a\": 2\n}\r\u{feff}3\n\n";
    assert_eq!(minify(saved).unwrap(), "{\"a\":1}\n{\"a\":2}\n3");
}

#[test]
fn pretty_changes_only_the_layout() {
    let laid_out =
        "{\n  \"a\": [\n    1.0,\n    {}\n  ],\n  \"a\": \"x,:[\\\"\",\n  \"b\": []\n}\n7";
    assert_eq!(pretty("{\"a\":[1.0,{}],\"a\":\"x,:[\\\"\",\"b\":[]}\n7").unwrap(), laid_out);
}
