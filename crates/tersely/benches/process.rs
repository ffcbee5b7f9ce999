//! `tersely pack` as a whole process: its time on 3 MB beside Node running `@toon-format/toon`,
//! and its peak memory on 100 MB.
//!
//! `cargo bench --bench process` needs Linux, Node and npm. It installs the peer under `target`.

mod data;
mod timing;

use std::error::Error;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use data::{CASES, Case, generate};
use timing::{best_times, verdict};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const INPUT: &str = "input.json";
const TOON_SCRIPT: &str = "import { encode } from '@toon-format/toon';
    import { readFileSync } from 'node:fs';
    console.log(encode(JSON.parse(readFileSync(process.argv[1], 'utf8'))));";

fn main() -> Result<()> {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("process");
    std::fs::create_dir_all(&dir)?;
    std::env::set_current_dir(dir)?;
    run(Command::new("npm").args([
        "install",
        "--silent",
        "--prefix",
        ".",
        "@toon-format/toon@4.4",
    ]))?;
    println!(
        "Targets: no slower than Node on 3 MB; at most 10 times the input in memory on 100 MB\n"
    );
    println!("{:20} {:>10} {:>8} {:>6} {:>7}", "", "tersely ms", "Node ms", "ratio", "memory");
    for case @ (name, ..) in CASES {
        write_input(case, 3_000_000)?;
        let ours = || run(&mut pack()).expect("tersely failed");
        let theirs = || {
            run(Command::new("node").args(["--input-type=module", "-e", TOON_SCRIPT, INPUT]))
                .expect("node failed")
        };
        let [ours, theirs] =
            best_times([&ours, &theirs], Duration::from_secs(2)).map(|seconds| seconds * 1e3);
        let bytes = write_input(case, 100_000_000)?;
        let memory = peak_memory()? / bytes as f64;
        let verdict = verdict(ours <= theirs && memory <= 10.0);
        println!(
            "{name:20} {ours:10.0} {theirs:8.0} {:6.2} {memory:7.1}  {verdict}",
            ours / theirs
        );
    }
    Ok(std::fs::remove_file(INPUT)?)
}

/// Writes about this many bytes, and returns how many exactly.
fn write_input(case: Case, bytes: usize) -> Result<usize> {
    let json = generate(case, bytes * 1_000 / generate(case, 1_000).len());
    std::fs::write(INPUT, &json)?;
    Ok(json.len())
}

fn pack() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tersely"));
    command.args(["pack", INPUT]);
    command
}

fn run(command: &mut Command) -> Result<()> {
    let status =
        command.stdout(Stdio::null()).status().map_err(|error| format!("{command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?}: {status}").into()) }
}

/// The most bytes that `pack` has held, read while it waits for its output to be taken.
fn peak_memory() -> Result<f64> {
    let mut child = pack().stdout(Stdio::piped()).spawn()?;
    let mut stdout = child.stdout.take().ok_or("no stdout")?;
    stdout.read_exact(&mut [0])?;
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id()))?;
    drop(stdout);
    child.wait()?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}
