//! What holds for all input. The seed is fixed; `PROPTEST_CASES` asks for more cases.

use crate::drift::drifted;
use crate::maker::Maker;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use tersely_pack::{
    Context, ErrorKind, Learner, Level, Packer, StreamDecoder, StreamEncoder, Tokenizer, minify,
    pack, pretty, unpack, unpack_files,
};

pub(crate) fn seeded() -> ProptestConfig {
    let default = ProptestConfig::default();
    ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        cases: default.cases.max(400),
        ..default
    }
}

pub(crate) fn documents() -> impl Strategy<Value = String> {
    vec(any::<u8>(), 8..200).prop_map(|entropy| Maker::document(&entropy))
}

fn packers() -> impl Strategy<Value = Packer> {
    let levels = prop_oneof![3 => Just(Level::Full), 1 => Just(Level::Plain)];
    (levels, any::<bool>()).prop_map(|(level, legend)| Packer::new().level(level).legend(legend))
}

/// Values that each differ a little from an earlier one, or are new.
fn series() -> impl Strategy<Value = Vec<String>> {
    (vec(documents(), 1..3), vec(vec(any::<prop::sample::Index>(), 1..14), 2..12)).prop_map(
        |(documents, changes)| {
            let mut values: Vec<String> =
                documents.iter().flat_map(|json| json.lines().take(4)).map(String::from).collect();
            for choices in changes {
                let once = drifted(choices[0].get::<String>(&values), &choices[1..]);
                values.push(if choices.len() % 2 == 0 { drifted(&once, &choices) } else { once });
            }
            values
        },
    )
}

/// Texts that share long passages, with every kind of line break and quote.
fn texts() -> impl Strategy<Value = Vec<String>> {
    let long = |word: &str| {
        (0..30)
            .map(|n| format!("{word} {n}{}", if n % 7 == 6 { "\n" } else { " " }))
            .collect::<String>()
    };
    let pieces = [
        long("alpha"),
        long("βήτα"),
        long("say \"x\""),
        long("beta").replace('\n', "\r\n"),
        "=".repeat(300),
        "\"".into(),
        "\"\"\"".into(),
        "\n".into(),
        "\r".into(),
        "alpha 0 ".into(),
    ];
    vec(vec(prop::sample::select(pieces.to_vec()), 0..6).prop_map(|pieces| pieces.concat()), 1..5)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_packed_unpacks_exactly(json in documents(), packer in packers()) {
        prop_assert_eq!(unpack(&packer.pack(&json)?)?, json);
    }

    #[test]
    fn a_stream_gives_each_value_back(values in series(), packer in packers(), every in 0..6_u64) {
        let mut encoder = StreamEncoder::new(packer).full_every(every);
        let frames = values.iter().map(|json| encoder.encode(json)).collect::<Result<Vec<_>, _>>()?;
        prop_assert_eq!(unpack(&frames.join("\n").replace('\n', "\r\n"))?, values.join("\n"));
    }

    #[test]
    fn frames_in_any_order_give_their_own_value_or_none(values in series(), order in vec(0..8_usize, 0..16)) {
        let (mut encoder, mut decoder) = (StreamEncoder::new(Packer::new()).full_every(4), StreamDecoder::new());
        let frames = values.iter().map(|json| encoder.encode(json)).collect::<Result<Vec<_>, _>>()?;
        for n in order.into_iter().filter(|&n| n < frames.len()) {
            prop_assert!(decoder.decode(&frames[n]).map_or_else(|error| error.kind() == ErrorKind::Sequence, |frame| frame.json == values[n]));
        }
    }

    #[test]
    fn a_codebook_loses_nothing_and_never_costs_more(values in series(), other in documents()) {
        let mut learner = Learner::new();
        learner.add(&[&values[..], &values[..]].concat().join("\n"))?;
        let codebook: tersely_pack::Codebook = learner.learn()?.codebook.to_string().parse()?;
        let (packer, tokenizer) = (Packer::new().codebook(codebook.clone()), Tokenizer::o200k());
        for json in values.iter().chain([&other]) {
            let packed = packer.pack(json)?;
            prop_assert_eq!(&codebook.unpack(&packed)?, json);
            prop_assert!(tokenizer.count(&packed)? <= tokenizer.count(&pack(json)?)?);
        }
    }

    #[test]
    fn a_block_gives_its_files_back(values in series(), texts in texts(), packer in packers()) {
        let in_rows = texts.iter().map(|text| serde_json::json!([{"n": 1, "text": text}, {"n": 2, "text": format!("a {text}")}]).to_string());
        let data = values.into_iter().chain(in_rows).map(|json| ("json", json + "\n"));
        let files: Vec<_> = texts.iter().cloned().map(|text| ("txt", text)).chain(data).collect();
        let mut context = Context::new(packer);
        for (n, (extension, text)) in files.iter().enumerate() {
            context.add(&format!("{n}.{extension}"), text.clone().into())?;
        }
        prop_assert!(unpack_files(context.text())?.into_iter().map(|file| file.bytes).eq(files.into_iter().map(|file| file.1.into_bytes())));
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
