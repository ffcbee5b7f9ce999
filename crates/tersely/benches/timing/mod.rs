//! Times several jobs in turn, so that a busy machine slows them all alike.

use std::time::{Duration, Instant};

pub(crate) type Job<'a> = &'a dyn Fn();

/// The best time of each job in seconds, over as many rounds as fit in `budget`, three at least.
pub(crate) fn best_times<const N: usize>(jobs: [Job; N], budget: Duration) -> [f64; N] {
    let (started, mut best, mut rounds) = (Instant::now(), [f64::INFINITY; N], 0);
    while rounds < 3 || started.elapsed() < budget {
        for (job, best) in jobs.iter().zip(&mut best) {
            let start = Instant::now();
            job();
            *best = best.min(start.elapsed().as_secs_f64());
        }
        rounds += 1;
    }
    best
}

pub(crate) fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
