//! The built-in tokenizers, held against the `tiktoken` crate.

use proptest::collection::vec;
use proptest::prelude::*;
use tersely_pack::{ErrorKind, Tokenizer};

use crate::properties::{documents, seeded};

/// Each kind of character that the tokenizers tell apart, and runs that take many merges.
#[rustfmt::skip]
const PIECES: [&str; 44] = [
    "a", "word", "Word", "WORD", "é", "É", "ǅ", "ʰ", "名前", "ก", "\u{301}", "\u{93e}", "7", "1234", "٣", "Ⅷ", "½",
    " ", "  ", "\t", "\u{a0}", "\u{2003}", "\u{85}", "\u{b}", "\n", "\r\n", "\r", "/", ".", "{\"", "'", "'s", "'LL",
    "'ſ", "'re", "_", "😀", "\0", "\u{1c}", "\u{200b}", "<|endoftext|>",
    "--------------------------------------------------------------------------------",
    "                                                                      ",
    "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
];

fn texts() -> impl Strategy<Value = String> {
    let mixed = vec(prop::sample::select(&PIECES[..]), 0..40).prop_map(|pieces| pieces.concat());
    prop_oneof![6 => mixed, 1 => any::<String>(), 1 => documents()]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn counts_are_those_of_an_independent_implementation(text in texts()) {
        for name in ["o200k_base", "cl100k_base", "llama3", "mistral_v3"] {
            let theirs = tiktoken::get_encoding(name).unwrap().count(&text);
            prop_assert_eq!(name.parse::<Tokenizer>()?.count(&text)?, theirs, "{}", name);
        }
    }
}

#[test]
fn each_name_gives_its_own_vocabulary() {
    let tokenizers =
        [Tokenizer::o200k(), Tokenizer::cl100k(), Tokenizer::llama3(), Tokenizer::mistral()];
    let text = "Příliš žluťoučký kůň úpěl 1234567890 ódy, नमस्ते दुनिया";
    let mut counts = Vec::new();
    for (tokenizer, name) in tokenizers.iter().zip(["o200k", "cl100k", "llama3", "mistral"]) {
        assert_eq!(tokenizer.to_string(), name);
        assert_eq!(name.parse::<Tokenizer>().unwrap().to_string(), name);
        let count = tokenizer.count(text).unwrap();
        assert!(!counts.contains(&count), "{name} counts {count} like another");
        counts.push(count);
    }
    assert_eq!("gpt".parse::<Tokenizer>().unwrap_err().kind(), ErrorKind::Tokenizer);
}
