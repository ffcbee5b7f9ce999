//! `tersely pack` as a whole process: its time on 3 MB beside Node running `@toon-format/toon`,
//! its peak memory on 100 MB, and the memory of a stream over a million frames.
//!
//! `cargo bench --bench process` needs Linux, Node and npm. It installs the peer under `target`.

mod data;
mod memory;
mod timing;

use std::error::Error;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use data::{CASES, Case, generate};
use memory::peak_of;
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
    std::fs::remove_file(INPUT)?;
    stream_memory()
}

/// Pipes a million values of 50 series through `pack --stream` and `unpack --stream`.
fn stream_memory() -> Result<()> {
    println!("\nPeak memory after 1,000,000 frames over that after 100,000; target 1.1 at most\n");
    for full_every in ["20", "0"] {
        let mut packer = tersely(&["pack", "--stream", "--full-every", full_every])
            .stdin(Stdio::piped())
            .spawn()?;
        let mut unpacker = tersely(&["unpack", "--stream"])
            .stdin(packer.stdout.take().ok_or("no stdout")?)
            .spawn()?;
        let value = |n: usize| {
            format!(
                r#"{{"symbol":"S{0}X","venue":"venue {0}","trade":{n},"price":{1}.5}}"#,
                n % 50,
                n % 977
            )
        };
        let mut input = BufWriter::new(packer.stdin.take().ok_or("no stdin")?);
        let writer = std::thread::spawn(move || {
            (0..1_000_000)
                .try_for_each(|n| writeln!(input, "{}", value(n)))
                .and_then(|()| input.flush())
                .map(|()| input)
        });
        let (mut peaks, lines) =
            (Vec::new(), BufReader::new(unpacker.stdout.take().ok_or("no stdout")?).lines());
        for (n, line) in lines.take(1_000_000).enumerate() {
            (line? == value(n)).then_some(()).ok_or("a value came back changed")?;
            if [100_000, 1_000_000].contains(&(n + 1)) {
                peaks.push([peak_of(packer.id())?, peak_of(unpacker.id())?]);
            }
        }
        drop(writer.join().map_err(|_| "the writer failed")??);
        packer.wait().and(unpacker.wait())?;
        let [packing, unpacking] = [0, 1].map(|side| peaks[1][side] / peaks[0][side]);
        println!(
            "--full-every {full_every:2}  pack {packing:.2}  unpack {unpacking:.2}  {}",
            verdict(packing.max(unpacking) <= 1.1)
        );
    }
    Ok(())
}

/// Writes about this many bytes, and returns how many exactly.
fn write_input(case: Case, bytes: usize) -> Result<usize> {
    let json = generate(case, bytes * 1_000 / generate(case, 1_000).len());
    std::fs::write(INPUT, &json)?;
    Ok(json.len())
}

fn tersely(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tersely"));
    command.args(args).stdout(Stdio::piped());
    command
}

fn pack() -> Command {
    tersely(&["pack", INPUT])
}

fn run(command: &mut Command) -> Result<()> {
    let status =
        command.stdout(Stdio::null()).status().map_err(|error| format!("{command:?}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{command:?}: {status}").into()) }
}

/// The most bytes that `pack` has held, read while it waits for its output to be taken.
fn peak_memory() -> Result<f64> {
    let mut child = pack().spawn()?;
    let mut stdout = child.stdout.take().ok_or("no stdout")?;
    stdout.read_exact(&mut [0])?;
    let peak = peak_of(child.id());
    drop(stdout);
    child.wait()?;
    peak
}
