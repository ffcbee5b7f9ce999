//! AIL beside serde_json on the JSON form of the same message, and how its time grows.
//!
//! `cargo bench --bench ail`

mod timing;

use std::error::Error;
use std::hint::black_box;
use std::time::Duration;

use tersely::ail::{self, Checker};
use timing::{best_times, verdict};

const BUDGET: Duration = Duration::from_secs(1);
const REPEATS: usize = 2_000;

const MESSAGES: [(&str, &str); 3] = [
    ("short", "ACK:#msg42"),
    ("typical", "ORCH→BUILD:DO:id:m17|task:build|mode:prod|files:[app.js,utils.js]|pri:7|retry:T"),
    ("nested", "A→[B,C]:DATA:jobs:[{name:lint,secs:9.5},{name:test,secs:87}]|msg:\"two of five\""),
];

fn repeated<T>(step: impl Fn() -> T) -> impl Fn() {
    move || {
        for _ in 0..REPEATS {
            black_box(step());
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("Speed over serde_json's, through `Value`; target 1 at least\n");
    for (name, text) in MESSAGES {
        compare_with_serde_json(name, text)?;
    }

    println!("\nTime for 100,000 parts over time for 10,000\n");
    growth("decode", many_keys, |text| drop(black_box(ail::decode(text))));
    growth("check", many_faults, |text| drop(black_box(Checker::new().check_text(text))));
    growth("lenient", much_prose, |text| drop(black_box(ail::decode_lenient(text))));
    Ok(())
}

fn compare_with_serde_json(name: &str, text: &str) -> Result<(), Box<dyn Error>> {
    let message = ail::decode(text)?;
    let json = message.to_json();
    let value = serde_json::to_value(&message)?;

    let [decode_ail, decode_json, encode_ail, encode_json] = best_times(
        [
            &repeated(|| ail::decode(black_box(text))),
            &repeated(|| serde_json::from_str::<serde_json::Value>(black_box(&json))),
            &repeated(|| ail::encode(black_box(&message))),
            &repeated(|| serde_json::to_string(black_box(&value))),
        ],
        BUDGET,
    );

    let decoding = decode_json / decode_ail;
    let encoding = encode_json / encode_ail;
    let verdict = verdict(decoding.min(encoding) >= 1.0);
    println!("{name:8} decode {decoding:4.1}  encode {encoding:4.1}  {verdict}");
    Ok(())
}

fn many_keys(count: usize) -> String {
    let fields: Vec<_> = (0..count).map(|index| format!("k{index:06}:v")).collect();
    format!("SET:{}", fields.join("|"))
}

fn many_faults(count: usize) -> String {
    "A→B:SET:k:1|m:[a,b]\nA→B:SET:k:1|k:2\n".repeat(count / 2)
}

fn much_prose(count: usize) -> String {
    "Here is a line of prose.\nlist: [1,\n".repeat(count) + "ack:#1"
}

fn growth(name: &str, make: impl Fn(usize) -> String, step: impl Fn(&str)) {
    let texts = [make(10_000), make(100_000)];
    let [small, large] = best_times([&|| step(&texts[0]), &|| step(&texts[1])], BUDGET);
    println!("{name:8} {:4.1}", large / small);
}
