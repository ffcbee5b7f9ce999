//! Any text, as notes and as a vocabulary: no panic, and a note comes back through each other form.

#![no_main]

use tersely_message::a2al::{
    self, Attestation, Audience, Checker, Defaults, Harvester, Note, Traffic, Vocabulary,
};
use tersely_message::{Dialect, Message, ail};

const HEADER: &str = "from=A; to=B; cc=W; date=2026-05-13; topic=t; thread=t; status=pending";

libfuzzer_sys::fuzz_target!(|text: &str| {
    // These may refuse the text, and must only not panic.
    Vocabulary::check_files(&[("a.yaml", text)], true);
    _ = Dialect::of(text);
    _ = Audience::new().path(text).reply_to(text, Traffic::new());

    // Few random texts have a valid header, so the text is also tried as a body.
    for note in [text, &format!("{HEADER}\n{text}")] {
        check_traffic(note);
        check_round_trips(note);
    }
});

fn check_traffic(text: &str) {
    let mut traffic = Traffic::new();
    let is_read = traffic.add("a.txt", text).is_ok();
    let problems = Checker::new().check_traffic(&traffic).concat();
    assert!(is_read || !problems.is_empty());

    // These must only not panic.
    _ = traffic.expand(&Vocabulary::new());
    _ = Attestation::verify(&traffic, Some([0; 32]));

    // What is harvested is a valid vocabulary.
    if let Some(yaml) = Harvester::new("a").min_uses(1).min_threads(1).harvest(&traffic).yaml {
        assert_eq!(Vocabulary::check_files(&[("a.yaml", &yaml)], true), [[]], "{yaml}");
    }
}

fn check_round_trips(text: &str) {
    let Ok(note) = a2al::decode(text) else { return };
    assert_eq!(a2al::decode(&note.to_string()).unwrap(), note);
    assert_eq!(Note::from_json(&note.to_json()).unwrap(), note);

    let message = ail::decode(&Message::from(note.clone()).to_string()).unwrap();
    if note.get("body").is_none() {
        assert_eq!(Note::from_message(&message, &Defaults::new()).unwrap(), note);
    }
}
