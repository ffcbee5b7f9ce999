//! Repetitive, nearly uniform data, which is where the encoder's plans can go wrong.

#![no_main]

#[path = "../../crates/pack/tests/pack/maker.rs"]
mod maker;

use tersely_pack::{Level, Packer, unpack};

libfuzzer_sys::fuzz_target!(|entropy: &[u8]| {
    let json = maker::Maker::document(entropy);
    for level in [Level::Full, Level::Plain] {
        assert_eq!(unpack(&Packer::new().level(level).pack(&json).unwrap()).unwrap(), json);
    }
});
