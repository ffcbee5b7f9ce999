//! How time grows with ten times the input.
//!
//! `cargo bench --bench scaling -- [NAME]` runs the cases whose name holds NAME.

mod data;
mod timing;

use std::hint::black_box;
use std::time::Duration;

use data::{CASES, generate};
use timing::{best_times, verdict};

const SMALL: usize = 10_000;
const TARGET: f64 = 12.0;

fn main() -> Result<(), tersely::Error> {
    let filter = std::env::args().skip(1).find(|arg| !arg.starts_with("--")).unwrap_or_default();
    println!("Time for {} items over time for {SMALL}; target {TARGET} at most\n", SMALL * 10);
    println!("{:20} {:>6} {:>9} {:>6} {:>6}", "", "MB", "pack MB/s", "pack", "unpack");
    for case @ (name, ..) in CASES.into_iter().filter(|case| case.0.contains(&filter)) {
        let json = [SMALL, SMALL * 10].map(|items| generate(case, items));
        let packed = [tersely::pack(&json[0])?, tersely::pack(&json[1])?];
        let pack = |size: usize| drop(black_box(tersely::pack(&json[size])));
        let unpack = |size: usize| drop(black_box(tersely::unpack(&packed[size])));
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
