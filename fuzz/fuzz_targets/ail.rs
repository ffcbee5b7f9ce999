//! Any text, as AIL and as its JSON form: no panic, and what is read is written back exactly.

#![no_main]

use tersely_message::Message;
use tersely_message::ail::{self, Checker, Encoder, Extensions};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let problems = Checker::new().strict(true).check_text(text);
    assert!(ail::decode(text).is_ok() || !problems.is_empty() || text.contains(['\n', '\r']));

    // Most texts register nothing, and loading them must only not panic.
    let mut extensions = Extensions::new();
    _ = extensions.load(text);

    let recovered = ail::decode_lenient(text).map(|(message, _)| message);
    for message in recovered.into_iter().chain(Message::from_json(text)) {
        assert_eq!(ail::decode(&Encoder::new().ascii(true).encode(&message)).unwrap(), message);
        assert_eq!(Message::from_json(&message.to_json()).unwrap(), message);
        assert!(!ail::expand(&message, &extensions).is_empty());
    }
});
