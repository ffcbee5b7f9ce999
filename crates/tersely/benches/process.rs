//! `tersely pack` as a whole process: its time on 3 MB beside Node running `@toon-format/toon`,
//! its time and peak memory on 100 MB, the start of `tersely count`, and the memory of a stream over a million frames.
//!
//! `cargo bench --bench process` needs Linux, Node and npm. It installs the peer under `target`.

mod data;
mod memory;
mod timing;

use std::error::Error;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::time::Duration;

use data::{CASES, Case, generate};
use memory::peak_of;
use timing::{best_times, verdict};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const INPUT: &str = "input.json";
const TOON_SCRIPT: &str = "import { encode } from '@toon-format/toon';
    import { readFileSync } from 'node:fs';
    console.log(encode(JSON.parse(readFileSync(process.argv[1], 'utf8'))));";

/// Makes this benchmark a process that counts a file with the `tiktoken` crate.
const AS_TIKTOKEN: &str = "--count-with-tiktoken";

fn main() -> Result<()> {
    if std::env::args().any(|arg| arg == AS_TIKTOKEN) {
        let encoding = tiktoken::get_encoding("o200k_base").ok_or("no o200k")?;
        println!("{}", encoding.count(&std::fs::read_to_string(INPUT)?));
        return Ok(());
    }

    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("process");
    std::fs::create_dir_all(&dir)?;
    std::env::set_current_dir(dir)?;
    let peer = "@toon-format/toon@4.4";
    run(Command::new("npm").args(["install", "--silent", "--prefix", ".", peer]))?;

    println!(
        "Targets: no slower than Node on 3 MB; at most 10 times the input in memory on 100 MB\n"
    );
    println!("{:20} {:>10} {:>8} {:>6} {:>7}", "", "tersely ms", "Node ms", "ratio", "memory");
    for case in CASES {
        time_and_memory(case)?;
    }
    huge_map()?;
    count_start()?;
    std::fs::remove_file(INPUT)?;

    println!("\nPeak memory after 1,000,000 frames over that after 100,000; target 1.1 at most\n");
    stream_memory("20")?;
    stream_memory("0")
}

fn time_and_memory(case: Case) -> Result<()> {
    write_input(case, 3_000_000)?;
    let times = best_times([&run_tersely, &run_node], Duration::from_secs(2));
    let [ours, theirs] = times.map(|seconds| seconds * 1e3);

    let bytes = write_input(case, 100_000_000)?;
    let memory = peak_memory()? / bytes as f64;

    let verdict = verdict(ours <= theirs && memory <= 10.0);
    println!(
        "{:20} {ours:10.0} {theirs:8.0} {:6.2} {memory:7.1}  {verdict}",
        case.name,
        ours / theirs
    );
    Ok(())
}

/// Past the processor's cache, time can grow faster than the input does.
fn huge_map() -> Result<()> {
    let case = CASES.into_iter().find(|case| case.name == "distinct keys").ok_or("no such case")?;
    let mut times = Vec::new();
    for bytes in [10_000_000, 100_000_000] {
        write_input(case, bytes)?;
        times.extend(best_times([&run_tersely], Duration::ZERO));
    }

    let ratio = times[1] / times[0];
    println!(
        "\n100 MB of distinct keys over 10 MB: {ratio:.1}; target 13: {}",
        verdict(ratio <= 13.0)
    );
    Ok(())
}

fn count_start() -> Result<()> {
    write_input(CASES[0], 1_000)?;
    let this_benchmark = std::env::current_exe()?;
    let [ours, theirs] = best_times(
        [&|| run(&mut tersely(&["count", INPUT])).expect("tersely failed"), &|| {
            run(Command::new(&this_benchmark).arg(AS_TIKTOKEN)).expect("tiktoken failed");
        }],
        Duration::from_secs(3),
    );

    let ratio = ours / theirs;
    println!(
        "`count` on 1 KB: {:.0} ms, {ratio:.2} of a process that uses `tiktoken`; target 0.33: {}",
        ours * 1e3,
        verdict(ratio <= 0.33)
    );
    Ok(())
}

fn run_tersely() {
    run(&mut pack()).expect("tersely failed");
}

fn run_node() {
    run(Command::new("node").args(["--input-type=module", "-e", TOON_SCRIPT, INPUT]))
        .expect("node failed");
}

/// Pipes a million values of 50 series through `pack --stream` and `unpack --stream`.
fn stream_memory(full_every: &str) -> Result<()> {
    let mut packer =
        tersely(&["pack", "--stream", "--full-every", full_every]).stdin(Stdio::piped()).spawn()?;
    let frames = packer.stdout.take().ok_or("no stdout")?;
    let mut unpacker = tersely(&["unpack", "--stream"]).stdin(frames).spawn()?;

    let input = packer.stdin.take().ok_or("no stdin")?;
    let writer = std::thread::spawn(move || write_values(input));

    let mut peaks = Vec::new();
    let lines = BufReader::new(unpacker.stdout.take().ok_or("no stdout")?).lines();
    for (index, line) in lines.take(1_000_000).enumerate() {
        if line? != value(index) {
            return Err("a value came back changed".into());
        }
        if [100_000, 1_000_000].contains(&(index + 1)) {
            peaks.push([peak_of(packer.id())?, peak_of(unpacker.id())?]);
        }
    }

    let input = writer.join().map_err(|_| "the writer failed")??;
    drop(input);
    packer.wait()?;
    unpacker.wait()?;

    let [packing, unpacking] = [0, 1].map(|side| peaks[1][side] / peaks[0][side]);
    let verdict = verdict(packing.max(unpacking) <= 1.1);
    println!("--full-every {full_every:2}  pack {packing:.2}  unpack {unpacking:.2}  {verdict}");
    Ok(())
}

/// Gives the pipe back open, so that the processes are still there when their memory is read.
fn write_values(input: ChildStdin) -> std::io::Result<BufWriter<ChildStdin>> {
    let mut input = BufWriter::new(input);
    for index in 0..1_000_000 {
        writeln!(input, "{}", value(index))?;
    }
    input.flush()?;
    Ok(input)
}

fn value(index: usize) -> String {
    let series = index % 50;
    let price = index % 977;
    format!(
        r#"{{"symbol":"S{series}X","venue":"venue {series}","trade":{index},"price":{price}.5}}"#
    )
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
