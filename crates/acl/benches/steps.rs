//! The interpreter's own cost for a step, beside starting a shell, in one run.

use std::process::Command;
use std::time::Instant;

use tersely_acl::{Outcome, Runner};

const STEPS: usize = 300;

fn run_steps(runner: &Runner, step: &str) {
    assert!(matches!(runner.run(&[step; STEPS].join(" && ")), Ok(Outcome::Done(_))));
}

fn start_shells() {
    for _ in 0..STEPS {
        assert!(Command::new("sh").args(["-c", ":"]).output().unwrap().status.success());
    }
}

fn main() {
    let project = tempfile::tempdir().unwrap();
    std::fs::write(
        project.path().join("CLAUDE.md"),
        "project: {\n  nothing: true\n  shell: exec(\":\")\n}\n",
    )
    .unwrap();
    let runner = Runner::new(&project).home(project.path());
    let jobs: [(&str, &dyn Fn()); 3] = [
        ("a bare shell", &start_shells),
        ("a method that runs no command", &|| run_steps(&runner, "project.nothing()")),
        ("a method that starts the same shell", &|| run_steps(&runner, "project.shell()")),
    ];

    let mut best = [f64::INFINITY; 3];
    for _ in 0..5 {
        for ((_, job), best) in jobs.iter().zip(&mut best) {
            let started = Instant::now();
            job();
            *best = best.min(started.elapsed().as_secs_f64() / STEPS as f64);
        }
    }

    for ((name, _), time) in jobs.iter().zip(best) {
        println!("{name:36} {:6.0} µs  {:.3} of a bare shell", time * 1e6, time / best[0]);
    }
}
