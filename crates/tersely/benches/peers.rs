//! Speed beside the `toon-format` and `gcf` crates, as ratios from one run.
//!
//! `cargo bench --bench peers -- DIR` measures the .json files in DIR, or else in `examples`.

mod timing;

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use timing::{best_times, verdict};

const BUDGET: Duration = Duration::from_secs(5);

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo runs benchmarks in the crate's folder, but people give paths from the workspace.
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let given = std::env::args().skip(1).find(|arg| !arg.starts_with("--"));
    let dir = given.unwrap_or_else(|| "examples".into());
    let texts = read_json_files(&root.join(&dir)).map_err(|error| format!("{dir}: {error}"))?;
    let megabytes = texts.iter().map(String::len).sum::<usize>() as f64 / 1e6;
    println!("{} files in {dir}, {megabytes:.2} MB of JSON\n", texts.len());

    let values = each(&texts, |text| serde_json::from_str::<Value>(text))?;
    let packed = each(&texts, |text| tersely::pack(text))?;
    let toon = each(&values, toon_format::encode_default)?;
    let gcf = each(&values, gcf::encode_generic)?;

    // The peers start from, and stop at, a parsed `Value`. We read and write JSON text as well.
    let encoding = best_times(
        [
            &|| run(&texts, |text| tersely::pack(text)),
            &|| run(&values, toon_format::encode_default),
            &|| run(&values, gcf::encode_generic),
        ],
        BUDGET,
    );
    report("pack, with its check", encoding, megabytes, 2.5);
    let decoding = best_times(
        [
            &|| run(&packed, |text| tersely::unpack(text)),
            &|| run(&toon, |text| toon_format::decode_default::<Value>(text)),
            &|| run(&gcf, |text| gcf::decode_generic(text)),
        ],
        BUDGET,
    );
    report("unpack", decoding, megabytes, 10.0);
    Ok(())
}

fn read_json_files(dir: &Path) -> std::io::Result<Vec<String>> {
    let paths: Vec<PathBuf> =
        dir.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
    let json = paths.iter().filter(|path| path.extension().is_some_and(|ext| ext == "json"));
    let texts = json.map(std::fs::read_to_string).collect::<std::io::Result<Vec<_>>>()?;
    if texts.is_empty() { Err(std::io::Error::other("no .json files")) } else { Ok(texts) }
}

fn each<T, U, E>(inputs: &[T], step: impl Fn(&T) -> Result<U, E>) -> Result<Vec<U>, E> {
    inputs.iter().map(step).collect()
}

fn run<T, U>(inputs: &[T], step: impl Fn(&T) -> U) {
    for input in inputs {
        black_box(step(black_box(input)));
    }
}

fn report(job: &str, times: [f64; 3], megabytes: f64, target: f64) {
    println!("{job}");
    for (name, seconds) in ["tersely", "toon-format", "gcf"].into_iter().zip(times) {
        println!("  {name:12} {:7.1} MB/s", megabytes / seconds);
    }
    let ratio = times[1].min(times[2]) / times[0];
    println!("  {ratio:.1} times the faster peer; target {target}: {}\n", verdict(ratio >= target));
}
