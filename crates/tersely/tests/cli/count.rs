use crate::scratch::Scratch;

/// Makes a token of each word, and would cut a text to two tokens or pad it to nine.
const WORD_TOKENIZER: &str = r#"{
  "version": "1.0",
  "truncation": {"max_length": 2, "stride": 0, "strategy": "LongestFirst", "direction": "Right"},
  "padding": {"strategy": {"Fixed": 9}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "?"},
  "pre_tokenizer": {"type": "WhitespaceSplit"},
  "model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
}"#;

#[test]
fn it_counts_any_text() {
    let scratch = Scratch::new().with("note.txt", "\u{feff}hello world");
    assert_eq!(scratch.run("count note.txt").data(), "2\n");
    assert_eq!(scratch.run("count").data(), "0\n");
    let report = scratch.pipe("count --tokenizer mistral --json", "123456").data();
    assert_eq!(report, "{\"tokenizer\":\"mistral\",\"tokens\":6}\n");
}

#[test]
fn a_tokenizer_file_counts_without_its_padding_or_truncation() {
    let scratch = Scratch::new().with("model/tokenizer.json", WORD_TOKENIZER);
    for path in ["model/tokenizer.json", "model"] {
        assert_eq!(
            scratch.pipe(&format!("count --tokenizer {path}"), "one two three four").data(),
            "4\n"
        );
    }
}

#[test]
fn pack_is_never_worse_under_a_tokenizer_file() {
    let scratch = Scratch::new().with("words.json", WORD_TOKENIZER);
    let json = format!("[{}]\n", vec![r#"{"id":1,"state":"open"}"#; 40].join(","));
    assert_eq!(scratch.pipe("pack --tokenizer words.json", &json).data(), json);
}

#[test]
fn a_bad_tokenizer_file_is_named() {
    let charsmap =
        r#""normalizer": {"type": "Precompiled", "precompiled_charsmap": "AA=="}, "version""#;
    let scratch = Scratch::new()
        .with("config.json", "{\"layers\": 12}")
        .with("broken.json", WORD_TOKENIZER.replace("\"version\"", charsmap))
        .with("no-unknown.json", WORD_TOKENIZER.replace("\"vocab\": {\"?\": 0}", "\"vocab\": {}"))
        .with("note.txt", "hello");
    let refusal = |file: &str| scratch.run(&format!("count --tokenizer {file} note.txt")).error(1);
    assert!(refusal("config.json").starts_with("error: config.json: this is not a tokenizer.json"));
    assert!(refusal("broken.json").starts_with("error: broken.json: this is not a tokenizer.json"));
    assert!(refusal("no-unknown.json").starts_with("error: note.txt: the tokenizer failed"));
    assert!(refusal("missing.json").starts_with("error: can't read missing.json"));
}
