//! Any text, as a document of each language: an error with a hint, or a text that restores.

#![no_main]

use tersely_pack::internal::yaml;
use tersely_rewrite::{Language, Rewriter, restore};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for language in [Language::Python, Language::Csv, Language::Yaml, Language::Text] {
        match Rewriter::default().pack_document(text, language) {
            Ok(document) => {
                let restored = restore(&document.text).unwrap();
                if language == Language::Yaml {
                    assert_eq!(yaml::to_json(&restored).ok(), yaml::to_json(text).ok());
                }
            }
            Err(error) => assert!(error.hint().is_some(), "{error}"),
        }
    }
});
