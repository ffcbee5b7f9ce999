//! Any bytes, as packed text: an error with a hint, or minified JSON that packs again.

#![no_main]

use tersely_pack::{minify, pack, text_from_bytes, unpack};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match text_from_bytes(bytes.to_vec()).and_then(|text| unpack(&text)) {
        Ok(json) if json.len() < 1 << 16 => {
            assert_eq!(minify(&json).unwrap(), json);
            assert_eq!(unpack(&pack(&json).unwrap()).unwrap(), json);
        }
        Ok(_) => {}
        Err(error) => assert!(error.place().is_some() && error.hint().is_some(), "{error}"),
    }
});
