//! The tokenizers by name. The tests of the Node package hold their counts against an independent implementation.

use tersely_pack::{ErrorKind, Tokenizer};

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
