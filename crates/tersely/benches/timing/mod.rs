//! Times several jobs in turn, so that a busy machine slows them all alike.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::time::{Duration, Instant};

pub(crate) type Job<'a> = &'a dyn Fn();

pub(crate) fn seconds(job: impl FnOnce()) -> f64 {
    let started = Instant::now();
    job();
    started.elapsed().as_secs_f64()
}

/// The seconds of each job in as many rounds as fit in `budget`, three at least.
fn rounds<const N: usize>(jobs: [Job; N], budget: Duration) -> Vec<[f64; N]> {
    let started = Instant::now();
    let mut rounds = Vec::new();
    while rounds.len() < 3 || started.elapsed() < budget {
        rounds.push(jobs.map(seconds));
    }
    rounds
}

pub(crate) fn best_times<const N: usize>(jobs: [Job; N], budget: Duration) -> [f64; N] {
    let rounds = rounds(jobs, budget);
    std::array::from_fn(|job| rounds.iter().map(|round| round[job]).fold(f64::INFINITY, f64::min))
}

/// The median seconds of some work alone, and of what a server in between adds to a call by doing it.
///
/// Each follows a pause, as a model thinks between calls.
pub(crate) fn alone_and_added(alone: Job, direct: Job, through: Job) -> [f64; 2] {
    let rounds = rounds([alone, &think, direct, &think, through, &think], Duration::from_secs(6));
    let [alone, _, direct, _, through, _] = std::array::from_fn(|job| median(&rounds, job));
    [alone, through - direct]
}

fn think() {
    std::thread::sleep(Duration::from_millis(10));
}

fn median<const N: usize>(rounds: &[[f64; N]], job: usize) -> f64 {
    let mut times: Vec<_> = rounds.iter().map(|round| round[job]).collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub(crate) fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
