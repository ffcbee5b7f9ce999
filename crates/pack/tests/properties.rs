//! What holds for all input. The seed is fixed; `PROPTEST_CASES` asks for more cases.

mod support;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use support::Maker;
use tersely_pack::{ErrorKind, Level, Packer, Tokenizer, minify, pack, pretty, unpack};

fn seeded() -> ProptestConfig {
    let default = ProptestConfig::default();
    ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        cases: default.cases.max(400),
        ..default
    }
}

fn documents() -> impl Strategy<Value = String> {
    vec(any::<u8>(), 8..200).prop_map(|entropy| Maker::document(&entropy))
}

fn packers() -> impl Strategy<Value = Packer> {
    let levels = prop_oneof![3 => Just(Level::Full), 1 => Just(Level::Plain)];
    (levels, any::<bool>()).prop_map(|(level, legend)| Packer::new().level(level).legend(legend))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_packed_unpacks_exactly(json in documents(), packer in packers()) {
        prop_assert_eq!(unpack(&packer.pack(&json)?)?, json);
    }

    #[test]
    fn packing_never_costs_more_than_minifying(
        json in documents(),
        packer in packers(),
        name in prop::sample::select(&["o200k", "cl100k", "llama3", "mistral"][..]),
    ) {
        let tokenizer: Tokenizer = name.parse()?;
        let packed = packer.tokenizer(tokenizer.clone()).pack(&json)?;
        prop_assert!(tokenizer.count(&packed)? <= tokenizer.count(&json)?);
    }

    #[test]
    fn the_result_depends_on_the_data_alone(json in documents()) {
        let saved_otherwise = format!("\u{feff}{}\r\n\r\n", pretty(&json)?.replace('\n', "\r\n"));
        prop_assert_eq!(pack(&saved_otherwise)?, pack(&json)?);
    }

    #[test]
    fn json_is_packed_text(json in documents()) {
        prop_assert_eq!(&unpack(&json)?, &json);
        prop_assert_eq!(&unpack(&pretty(&json)?)?, &json);
    }

    #[test]
    fn packed_text_survives_crlf(json in documents(), packer in packers()) {
        prop_assert_eq!(unpack(&packer.pack(&json)?.replace('\n', "\r\n"))?, json);
    }

    #[test]
    fn text_that_is_cut_off_is_reported_as_that(json in documents(), packer in packers()) {
        // A list around it, since JSON Lines and numbers can end anywhere.
        let json = format!("[{}]", json.replace('\n', ","));
        let packed = packer.pack(&json)?;
        let cuts = |text: &str| (0..text.len()).step_by(text.len() / 150 + 1).map(|at| text.floor_char_boundary(at)).collect::<Vec<_>>();
        // The first word alone is prose, as far as anyone can tell.
for at in cuts(&packed).into_iter().filter(|&at| !packed[..at].chars().all(char::is_alphabetic)) {
            let kind = unpack(&packed[..at]).map_err(|error| error.kind());
            prop_assert_eq!(kind, Err(ErrorKind::Truncated), "{:?} of {}", unpack(&packed[..at]), &packed[..at]);
        }
        for at in cuts(&json) {
            let kind = minify(&json[..at]).map_err(|error| error.kind());
            prop_assert_eq!(kind, Err(ErrorKind::Truncated), "{}", &json[..at]);
        }
    }

    #[test]
    fn damaged_text_gives_json_or_an_error_with_a_hint(
        json in documents(),
        at in any::<prop::sample::Index>(),
        patch in r#"[-$<>()\[\]{}"\\+=#:,| \na1]{0,2}"#,
    ) {
        let mut packed = pack(&json)?;
        let start = packed.floor_char_boundary(at.index(packed.len()));
        packed.replace_range(start..packed.ceil_char_boundary(start + 1), &patch);
        match unpack(&packed) {
            Ok(json) => prop_assert_eq!(minify(&json)?, json.as_str()),
            Err(error) => prop_assert!(error.place().is_some() && error.hint().is_some(), "{}", error),
        }
    }

    #[test]
    fn json_is_judged_as_serde_json_judges_it(
        tokens in vec(prop::sample::select(&["[", "]", "{", "}", ",", ":", " ", "\"a\"", "\"", "\\", "\\u00e9", "0", "1", "-", ".", "e", "null"][..]), 1..8),
    ) {
        let text = tokens.concat();
        let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&text);
        prop_assert_eq!(minify(&text).is_ok(), theirs.is_ok());
    }

    #[test]
    fn strings_keep_their_value(text in any::<String>()) {
        let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
        let unpacked = unpack(&pack(&format!(r#"{{"{escaped}":["{escaped}"]}}"#))?)?;
        prop_assert_eq!(unpacked, serde_json::json!({ &text: [&text] }).to_string());
    }
}

/// The properties above prove little about a construct that their data never calls for.
#[test]
fn the_generated_data_reaches_every_construct() {
    let mut runner = TestRunner::new(seeded());
    let texts = (0..256).map(|_| {
        Packer::new()
            .legend(true)
            .pack(&documents().new_tree(&mut runner).unwrap().current())
            .unwrap()
    });
    let legends: String = texts
        .filter_map(|text| Some(text.strip_prefix("# packed")?.lines().next()?.to_owned()))
        .collect();
    for explained in [
        "$x",
        "T(a b)",
        "rows fill",
        "`as`",
        "k:",
        "<x>",
        "x=v is",
        "- is",
        "# x=v",
        "= v",
        "+ joins",
        "\"\"\" is",
        "\"\"\"crlf",
        "json(v)",
    ] {
        assert!(legends.contains(explained), "no generated text needs {explained}");
    }
}
