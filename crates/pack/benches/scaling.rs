//! How time grows with ten times the input, on data that is hard for each step of the encoder.
//!
//! `cargo bench --bench scaling -- [NAME]` runs the cases whose name holds NAME.

mod timing;

use std::hint::black_box;
use std::time::Duration;

use timing::{best_times, verdict};

const SMALL: usize = 10_000;
const TARGET: f64 = 12.0;

/// A name, the brackets around the items, and how to write an item.
type Case = (&'static str, [&'static str; 2], fn(usize) -> String);

const CASES: [Case; 8] = [
    ("rows", ["[", "]"], |n| {
        format!(
            r#"{{"id":{},"name":"{}","open":{},"score":{}.5}}"#,
            code(n),
            word(n),
            n % 7 == 0,
            n % 90
        )
    }),
    ("api records", ["[", "]"], |n| {
        let (id, user) = (code(n), word(n % 500));
        let user = format!(
            r#"{{"login":"{user}","url":"https://api.example.com/users/{user}","admin":false}}"#
        );
        format!(
            r#"{{"url":"https://api.example.com/items/{id}","id":{id},"user":{user},"state":"open"}}"#
        )
    }),
    ("distinct keys", ["{", "}"], |n| format!(r#""{}":{}"#, word(n), n % 90)),
    ("distinct shapes", ["[", "]"], |n| format!(r#"{{"id":{},"{}":true}}"#, code(n), word(n))),
    ("shapes twice each", ["[", "]"], |n| {
        format!(
            r#"{{"{0}_id":{1},"{0}_kind":"a fairly long constant text"}}"#,
            word(n / 2),
            code(n)
        )
    }),
    ("distinct strings", ["[", "]"], |n| format!(r#""{} and {}""#, word(n), word(n + 7))),
    ("distinct paths", ["[", "]"], |n| {
        format!(r#""https://files.example.com/{}/{}/{}.txt""#, word(n / 400), word(n / 8), word(n))
    }),
    ("strings thrice each", ["[", "]"], |n| {
        format!(r#""{} is the subject of a sentence that is long enough to name""#, word(n / 3))
    }),
];

/// A distinct number of seven digits, so that items are as long in both sizes.
fn code(n: usize) -> usize {
    1_000_000 + n * 7_919 % 9_000_000
}

/// A distinct word of eight letters.
fn word(n: usize) -> String {
    let syllable = |place: u32| {
        let digit = code(n) / 70_usize.pow(place) % 70;
        [b"bdfgklmnprstvz"[digit / 5], b"aeiou"[digit % 5]].map(char::from)
    };
    (0..4).flat_map(syllable).collect()
}

fn main() -> Result<(), tersely_pack::Error> {
    let filter = std::env::args().skip(1).find(|arg| !arg.starts_with("--")).unwrap_or_default();
    println!("Time for {} items over time for {SMALL}; target {TARGET} at most\n", SMALL * 10);
    println!("{:20} {:>6} {:>9} {:>6} {:>6}", "", "MB", "pack MB/s", "pack", "unpack");
    for (name, [open, close], item) in CASES.into_iter().filter(|case| case.0.contains(&filter)) {
        let json = [SMALL, SMALL * 10].map(|count| {
            [open, &(0..count).map(item).collect::<Vec<_>>().join(","), close].concat()
        });
        let packed = [tersely_pack::pack(&json[0])?, tersely_pack::pack(&json[1])?];
        let pack = |size: usize| drop(black_box(tersely_pack::pack(&json[size])));
        let unpack = |size: usize| drop(black_box(tersely_pack::unpack(&packed[size])));
        let times = best_times(
            [&|| pack(0), &|| pack(1), &|| unpack(0), &|| unpack(1)],
            Duration::from_secs(2),
        );
        let (packing, unpacking) = (times[1] / times[0], times[3] / times[2]);
        let megabytes = json[1].len() as f64 / 1e6;
        let verdict = verdict(packing.max(unpacking) <= TARGET);
        println!(
            "{name:20} {megabytes:6.1} {:9.1} {packing:6.1} {unpacking:6.1}  {verdict}",
            megabytes / times[1]
        );
    }
    Ok(())
}
