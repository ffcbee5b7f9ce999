//! Any text is checked and planned without a panic, and a problem's place is within it. Nothing is run.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let nowhere = std::env::temp_dir().join("tersely-fuzz-acl");
    let runner = tersely_acl::Runner::new(&nowhere).home(&nowhere);

    tersely_acl::is_acl(text);
    for problem in runner.check(text) {
        assert!(problem.place().is_none_or(|place| text.is_char_boundary(place.offset)));
    }
});
