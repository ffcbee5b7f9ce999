//! The time to rewrite a whole request from cold, over that to count its tokens once, and how time and memory grow.
//!
//! `cargo bench --bench rewrite -- [DIR…]` measures the request bodies in each folder too.

mod memory;

use std::hint::black_box;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use tersely::Tokenizer;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const EXAMPLE: &str = include_str!("../../../examples/conversation.json");
/// How many times the example stands in the shorter of the two long conversations.
const ROUNDS: usize = 40;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [flag, rounds] = &arguments[..]
        && flag == "--memory"
    {
        return report_memory(rounds.parse()?);
    }

    println!("{:32} {:>10} {:>10} {:>6}", "requests", "count, ms", "shrink, ms", "ratio");
    let mut total = [0.0; 2];
    for dir in &arguments {
        let mut times = [0.0; 2];
        for entry in std::fs::read_dir(dir)? {
            let [count, shrink] = seconds(&std::fs::read_to_string(entry?.path())?)?;
            times = [times[0] + count, times[1] + shrink];
        }
        print_row(dir.trim_end_matches('/').rsplit('/').next().unwrap_or(dir), times);
        total = [total[0] + times[0], total[1] + times[1]];
    }
    if arguments.len() > 1 {
        print_row("all folders", total);
    }

    let short = seconds(&conversation(ROUNDS)?)?;
    let long = seconds(&conversation(10 * ROUNDS)?)?;
    print_row(&format!("the example, {ROUNDS} times"), short);
    print_row(&format!("the example, {} times", 10 * ROUNDS), long);
    println!("\nten times the conversation: {:.1} times the time", long[1] / short[1]);
    // A shorter one fits into memory that loading the vocabulary has freed.
    println!(
        "ten times the conversation: {:.1} times the memory",
        memory_of(100 * ROUNDS)? / memory_of(10 * ROUNDS)?
    );
    Ok(())
}

fn print_row(name: &str, [count, shrink]: [f64; 2]) {
    println!("{name:32} {:10.1} {:10.1} {:6.2}", count * 1e3, shrink * 1e3, shrink / count);
}

/// The best of five runs of each, taken in turn.
fn seconds(request: &str) -> Result<[f64; 2]> {
    let mut best = [f64::INFINITY; 2];
    for _ in 0..5 {
        let start = Instant::now();
        black_box(Tokenizer::o200k().count(request)?);
        best[0] = best[0].min(start.elapsed().as_secs_f64());

        let start = Instant::now();
        black_box(tersely::llm::shrink(request)?);
        best[1] = best[1].min(start.elapsed().as_secs_f64());
    }
    Ok(best)
}

/// The example again and again, with other names each time, so that no round merely repeats another.
fn conversation(rounds: usize) -> Result<String> {
    let mut messages = Vec::new();
    for round in 0..rounds {
        let renamed = EXAMPLE
            .replace("order", &format!("order{round}"))
            .replace("toolu_", &format!("toolu{round}_"));
        let mut example: Value = serde_json::from_str(&renamed)?;
        messages.append(example["messages"].as_array_mut().ok_or("the example has no messages")?);
    }
    Ok(json!({"model": "m", "messages": messages}).to_string())
}

/// In a process of its own, as a peak never falls.
fn memory_of(rounds: usize) -> Result<f64> {
    let output =
        Command::new(std::env::current_exe()?).args(["--memory", &rounds.to_string()]).output()?;
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

fn report_memory(rounds: usize) -> Result<()> {
    Tokenizer::o200k().count("loads the vocabulary")?;
    std::fs::write("/proc/self/clear_refs", "5")?;
    let before = memory::peak_of(std::process::id())?;

    black_box(tersely::llm::shrink(&conversation(rounds)?)?);
    println!("{}", memory::peak_of(std::process::id())? - before);
    Ok(())
}
