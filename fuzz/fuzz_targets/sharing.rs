//! Any text as frames, a codebook and a block: no panic. Its lines as values and files: all come back.

#![no_main]

use tersely_pack::{
    Codebook, Context, Learner, Packer, StreamEncoder, minify, unpack, unpack_files,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_readers(text);
    check_lines_as_values(text);
    check_as_files(text);
});

fn check_readers(text: &str) {
    // These may refuse the text, and must only not panic.
    _ = text.parse::<Codebook>();
    _ = unpack_files(text);
    _ = unpack_files(&format!("@file a yaml\n{text}"));

    let as_change = format!("@1 full {{a:[{{id:1}} x] b:y}}\n@2 change {text}");
    for packed in [text, &as_change] {
        if let Ok(json) = unpack(packed) {
            assert_eq!(minify(&json).unwrap(), json);
        }
    }
}

fn check_lines_as_values(text: &str) {
    let values: Vec<_> = text
        .lines()
        .filter_map(|line| unpack(line).ok())
        .filter(|json| !json.contains('\n'))
        .collect();
    let mut encoder = StreamEncoder::new(Packer::new());
    let frames: Vec<_> = values.iter().map(|json| encoder.encode(json).unwrap()).collect();

    // Each value comes three times, so that there is something to learn.
    let samples = [&values[..], &values, &values].concat().join("\n");
    let mut learner = Learner::new();
    if learner.add(&samples).is_ok() {
        assert_eq!(unpack(&frames.join("\n")).unwrap(), values.join("\n"));
        // In a debug build, the learner's test asserts that each sample comes back.
        learner.learn().unwrap();
    }
}

fn check_as_files(text: &str) {
    let mut context = Context::new(Packer::new());
    for name in ["a.txt", "b.yaml", "c.csv", "d.jsonl", "e.txt"] {
        // A file may be refused, and then it is not in the block.
        _ = context.add(name, text.into());
    }

    if context.text().starts_with("@begin\n@file a.txt") {
        let files = unpack_files(context.text()).unwrap();
        assert_eq!(files[0].bytes, text.as_bytes());
    }
}
