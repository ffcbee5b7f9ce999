//! Token counts, against an independent implementation.

use tersely_pack::{ErrorKind, Tokenizer, pack};

#[test]
fn openai_counts_match_the_bpe_crate() {
    let json = include_str!("../../../examples/deployments.json");
    let (packed, spaces) = (pack(json).unwrap(), " ".repeat(100_000));
    for text in [json, &packed, &spaces, "", "<|endoftext|> naïve 名前 😀\r\n\r\n  it's 1234567"]
    {
        assert_eq!(Tokenizer::o200k().count(text), Ok(bpe_openai::o200k_base().count(text)));
        assert_eq!(Tokenizer::cl100k().count(text), Ok(bpe_openai::cl100k_base().count(text)));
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
