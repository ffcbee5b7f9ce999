//! What holds for every result and every conversation.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use tersely_pack::Tokenizer;
use tersely_pack::internal::yaml;
use tersely_rewrite::{Language, Rewriter, restore};

use crate::conversations::{APIS, request, results};
use crate::maker::Maker;
use crate::support::{self, shrink, tokens, with_results};

fn there_and_back(text: &str) -> String {
    restore(&Rewriter::default().rewrite_data(text)).unwrap()
}

/// Less all that layout, quoting and padding may change.
fn substance(text: &str) -> String {
    let unescaped = text.replace("\\r", "").replace("\\n", "").replace("\\t", "");
    unescaped.replace(|c: char| c.is_whitespace() || "\"'\\-".contains(c), "")
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn logs_python_and_csv_come_back_byte_for_byte(seed: u64) {
        let mut maker = Maker(seed);
        for text in [maker.log(), maker.python(), maker.csv()] {
            prop_assert_eq!(there_and_back(&text), text);
        }
    }

    #[test]
    fn json_and_python_that_are_cut_off_anywhere_do_too(seed: u64) {
        let mut maker = Maker(seed);
        for text in [maker.records().to_string(), maker.python()] {
            let cut = &text[..text.floor_char_boundary(maker.below(text.len()))];
            prop_assert_eq!(there_and_back(cut), cut);
        }
    }

    #[test]
    fn yaml_keeps_its_values_and_tables_their_words(seed: u64) {
        let mut maker = Maker(seed);
        let text = maker.yaml();
        let document = Rewriter::default().pack_document(&text, Language::Yaml)?.text;
        for back in [there_and_back(&text), restore(&document)?] {
            prop_assert_eq!(yaml::to_json(&back)?, yaml::to_json(&text)?);
        }

        let table = maker.table();
        let cells = |text: &str| text.lines().filter(|line| !line.contains("--")).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>();
        prop_assert_eq!(cells(&there_and_back(&table)), cells(&table));
    }

    #[test]
    fn a_wrapper_gives_back_its_string(seed: u64) {
        let log = Maker(seed).log();
        let back = there_and_back(&serde_json::json!({"type": "text", "text": log}).to_string());
        prop_assert_eq!(&serde_json::from_str::<Value>(&back)?["text"], &Value::from(log));
    }

    #[test]
    fn any_text_keeps_its_substance_and_never_gets_longer(seed: u64, name in prop::sample::select(&["o200k", "cl100k", "llama3", "mistral"][..])) {
        let text = Maker(seed).text();
        let rewriter = Rewriter { tokenizer: name.parse::<Tokenizer>()?, ..Rewriter::default() };
        let packed = rewriter.rewrite_data(&text);
        prop_assert!(packed == text || rewriter.tokens(&[&packed]) < rewriter.tokens(&[&text]));
        prop_assert_eq!(substance(&restore(&packed)?), substance(&text));
    }

    #[test]
    fn a_conversation_keeps_its_start_and_may_be_kept_shrunk(seed: u64, length in 2..10_usize, api in prop::sample::select(&APIS[..])) {
        let turns = Maker(seed).turns(length);
        let shorter = shrink(&request(api, "", &turns[..length - 1]))?;
        let longer = shrink(&request(api, "", &turns))?;
        let start = shorter.strip_suffix("]}").unwrap();
        prop_assert!(longer.starts_with(start));

        let kept = [with_results(&turns, results(&shorter)), turns[length - 1..].into()].concat();
        prop_assert_eq!(&shrink(&request(api, "", &kept))?, &longer);

        let restored = results(&support::restore(&longer)?);
        for (((_, _, old), new), back) in turns.iter().zip(results(&longer)).zip(restored) {
            prop_assert!(tokens(&new) <= tokens(old));
            prop_assert_eq!(substance(&back), substance(old));
        }
    }
}
