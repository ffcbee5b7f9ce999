//! Any text, as JSON: judged as serde_json judges it, and exact through packing.

#![no_main]

use serde::de::IgnoredAny;
use serde_json::Value;
use tersely_pack::{ErrorKind, minify, pack, pretty, unpack};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let is_json = serde_json::from_str::<IgnoredAny>(text).is_ok();
    let minified = match minify(text) {
        Ok(minified) => minified,
        Err(error) => {
            // serde_json lets lone surrogates and any depth pass when it ignores a value.
            assert!(!is_json || matches!(error.kind(), ErrorKind::Encoding | ErrorKind::Limit));
            return;
        }
    };

    // Unlike serde_json, we also take JSON Lines and a byte order mark.
    assert!(is_json || minified.contains('\n') || text.contains('\u{feff}'));
    if let Ok(value) = serde_json::from_str::<Value>(text) {
        assert_eq!(serde_json::from_str::<Value>(&minified).unwrap(), value);
        assert_eq!(unpack(text).unwrap(), minified);
    }

    assert_eq!(minify(&pretty(text).unwrap()).unwrap(), minified);
    assert_eq!(unpack(&pack(text).unwrap()).unwrap(), minified);
});
