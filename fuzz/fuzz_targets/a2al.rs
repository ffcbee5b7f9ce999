//! Any text, as notes and as a vocabulary: no panic, and a note comes back through each other form.

#![no_main]

use tersely_message::a2al::{
    self, Attestation, Audience, Checker, Defaults, Harvester, Note, Traffic, Vocabulary,
};
use tersely_message::{Dialect, Message, ail};

libfuzzer_sys::fuzz_target!(|text: &str| {
    Vocabulary::check_files(&[("a.yaml", text)], true);
    _ = (Dialect::of(text), Audience::new().path(text).reply_to(text, Traffic::new()));
    let as_body =
        format!("from=A; to=B; cc=W; date=2026-05-13; topic=t; thread=t; status=pending\n{text}");
    for text in [text, &as_body] {
        let mut traffic = Traffic::new();
        let is_read = traffic.add("a.txt", text).is_ok();
        assert!(!Checker::new().check_traffic(&traffic).concat().is_empty() || is_read);
        _ = (traffic.expand(&Vocabulary::new()), Attestation::verify(&traffic, Some([0; 32])));
        if let Some(yaml) = Harvester::new("a").min_uses(1).min_threads(1).harvest(&traffic).yaml {
            assert_eq!(Vocabulary::check_files(&[("a.yaml", &yaml)], true), [[]], "{yaml}");
        }
        let Ok(note) = a2al::decode(text) else { continue };
        assert_eq!(a2al::decode(&note.to_string()).unwrap(), note);
        assert_eq!(Note::from_json(&note.to_json()).unwrap(), note);
        let message = ail::decode(&Message::from(note.clone()).to_string()).unwrap();
        if note.get("body").is_none() {
            assert_eq!(Note::from_message(&message, &Defaults::new()).unwrap(), note);
        }
    }
});
