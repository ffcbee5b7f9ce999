//! Times several jobs in turn, so that a busy machine slows them all alike.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::time::{Duration, Instant};

pub(crate) type Job<'a> = &'a dyn Fn();

/// The seconds of each job in as many rounds as fit in `budget`, three at least.
fn rounds<const N: usize>(jobs: [Job; N], budget: Duration) -> Vec<[f64; N]> {
    let (started, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < 3 || started.elapsed() < budget {
        rounds.push(jobs.map(|job| {
            let start = Instant::now();
            job();
            start.elapsed().as_secs_f64()
        }));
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
    let think = || std::thread::sleep(Duration::from_millis(10));
    let rounds = rounds([alone, &think, direct, &think, through, &think], Duration::from_secs(6));
    let [alone, direct, through] = [0, 2, 4].map(|job| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[job]).collect();
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    [alone, through - direct]
}

pub(crate) fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
