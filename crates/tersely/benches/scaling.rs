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

    for case in CASES.into_iter().filter(|case| case.name.contains(&filter)) {
        let small = generate(case, SMALL);
        let large = generate(case, SMALL * 10);
        let small_packed = tersely::pack(&small)?;
        let large_packed = tersely::pack(&large)?;

        let [pack_small, pack_large, unpack_small, unpack_large] = best_times(
            [
                &|| drop(black_box(tersely::pack(&small))),
                &|| drop(black_box(tersely::pack(&large))),
                &|| drop(black_box(tersely::unpack(&small_packed))),
                &|| drop(black_box(tersely::unpack(&large_packed))),
            ],
            Duration::from_secs(2),
        );

        let packing = pack_large / pack_small;
        let unpacking = unpack_large / unpack_small;
        let megabytes = large.len() as f64 / 1e6;
        let verdict = verdict(packing.max(unpacking) <= TARGET);
        println!(
            "{:20} {megabytes:6.1} {:9.1} {packing:6.1} {unpacking:6.1}  {verdict}",
            case.name,
            megabytes / pack_large
        );
    }
    Ok(())
}
