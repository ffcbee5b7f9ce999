//! What each format version has stored. The fixtures are never written again.

use serde_json::{Value, json};
use tersely_pack::minify;
use tersely_rewrite::ErrorKind;

use crate::conversations::{APIS, Api, conversation, order, request, results};
use crate::support::{got, restore, shrink, with_results};

/// Six conversations as format 1 shrank them, with their originals.
fn format_1() -> Vec<(String, Vec<String>)> {
    let mut texts = include_str!("../fixtures/v1/results.txt")
        .trim_end()
        .split("\n\n# packed")
        .enumerate()
        .map(|(index, text)| if index == 0 { text.to_owned() } else { format!("# packed{text}") });
    let real = [got(include_str!("../fixtures/v1/deployments.json").into())];
    let packed_places: Vec<Vec<usize>> =
        serde_json::from_str(include_str!("../fixtures/v1/places.json")).unwrap();

    let conversation = |(seed, places): (usize, Vec<usize>)| {
        let turns = [&conversation(seed as u64, 14), &real[..usize::from(seed > 3)]].concat();
        let mut shrunk: Vec<_> = turns.iter().map(|turn| turn.2.clone()).collect();
        let mut restored = shrunk.clone();
        for place in places {
            shrunk[place] = texts.next().unwrap();
            restored[place] = minify(&restored[place]).unwrap().into_owned();
        }
        let settings = if seed == 5 { r#""truncation":"auto","# } else { "" };
        (request(APIS[seed % 3], settings, &with_results(&turns, shrunk)), restored)
    };
    packed_places.into_iter().enumerate().map(conversation).collect()
}

#[test]
fn histories_of_format_1_restore_before_and_after_they_are_shrunk_again() {
    for (stored, expected) in format_1() {
        assert_eq!(results(&restore(&stored).unwrap()), expected);
        let again = results(&restore(&shrink(&stored).unwrap()).unwrap());
        let minified = |texts: &[String]| {
            texts
                .iter()
                .map(|text| minify(text).map_or(text.clone(), String::from))
                .collect::<Vec<_>>()
        };
        assert_eq!(minified(&again), minified(&expected));
    }
}

#[test]
fn a_history_of_format_1_can_be_continued_and_its_bases_are_checked() {
    let log = "the same line again and again\n".repeat(30);
    let old = [
        log,
        "# packed result 1: each is complete JSON\n{id:7 state:open tags:[a b c d e f g h i j k]}"
            .into(),
        "# packed result 2\nresult 1 with changes {state:paid}".into(),
    ];
    let next = r#"{"id": 7, "state": "paid", "tags": ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"]}"#;

    let mut turns = old.clone().map(got).to_vec();
    turns.push(got(next.into()));
    let shrunk = shrink(&request(Api::Chat, "", &turns)).unwrap();
    assert_eq!(results(&shrunk)[..3], old);
    assert!(results(&shrunk)[3].ends_with("\nsame as result 2"));
    assert_eq!(results(&restore(&shrunk).unwrap())[3], minify(next).unwrap());

    for other in [order(1, 9), json!({"id": 8, "state": "open"}).to_string()] {
        turns[1] = got(other);
        assert_eq!(shrink(&request(Api::Chat, "", &turns)).unwrap_err().kind(), ErrorKind::Base);
    }
}

#[test]
fn a_history_of_format_2_restores() {
    let restored = restore(include_str!("../fixtures/v2/shrunk.json")).unwrap();
    let expected: Value =
        serde_json::from_str(include_str!("../fixtures/v2/restored.json")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&restored).unwrap(), expected);
}
