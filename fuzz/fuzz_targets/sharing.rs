//! Any text as frames, a codebook and a block: no panic. Its lines as values and files: all come back.

#![no_main]

use tersely_pack::{
    Codebook, Context, Learner, Packer, StreamEncoder, minify, unpack, unpack_files,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    _ = (
        text.parse::<Codebook>(),
        unpack_files(text),
        unpack_files(&format!("@file a yaml\n{text}")),
    );
    for json in [unpack(text), unpack(&format!("@1 full {{a:[{{id:1}} x] b:y}}\n@2 change {text}"))]
        .into_iter()
        .flatten()
    {
        assert_eq!(minify(&json).unwrap(), json);
    }
    let values: Vec<_> = text
        .lines()
        .filter_map(|line| unpack(line).ok())
        .filter(|json| !json.contains('\n'))
        .collect();
    let (mut encoder, mut learner, mut context) =
        (StreamEncoder::new(Packer::new()), Learner::new(), Context::new(Packer::new()));
    let frames: Vec<_> = values.iter().map(|json| encoder.encode(json).unwrap()).collect();
    if learner.add(&[&values[..], &values, &values].concat().join("\n")).is_ok() {
        assert_eq!(unpack(&frames.join("\n")).unwrap(), values.join("\n"));
        // In a debug build, the learner's test asserts that each sample comes back.
        learner.learn().unwrap();
    }
    for name in ["a.txt", "b.yaml", "c.csv", "d.jsonl", "e.txt"] {
        _ = context.add(name, text.into());
    }
    if let Some(first) = unpack_files(context.text())
        .ok()
        .filter(|_| context.text().starts_with("@begin\n@file a.txt"))
    {
        assert_eq!(first[0].bytes, text.as_bytes());
    } else {
        assert!(!context.text().starts_with("@begin\n@file a.txt"));
    }
});
