//! The interpreter's own cost for a step, beside starting a shell, and how a loop's cost grows, in one run.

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

/// The best time of a loop that sets a variable for each of so many items, after `setup`.
fn time_of_loop(setup: &str, items: usize) -> f64 {
    let project = tempfile::tempdir().unwrap();
    let runner = Runner::new(&project).home(project.path());
    let setup = format!("{setup}items := exec('seq {items}')");
    assert!(matches!(runner.run(&setup), Ok(Outcome::Done(_))));

    let times = (0..5).map(|_| {
        let started = Instant::now();
        assert!(matches!(runner.run("for item in items do x := item"), Ok(Outcome::Done(_))));
        started.elapsed().as_secs_f64()
    });
    times.fold(f64::INFINITY, f64::min)
}

fn print_loops() {
    let base = time_of_loop("", 500);
    println!("{:36} {:6.0} ms", "500 assignments", base * 1e3);
    for (name, time) in [
        ("5,000 assignments", time_of_loop("", 5000)),
        ("500 beside a variable of 2 MB", time_of_loop("big := exec('seq 300000')\n", 500)),
    ] {
        println!("{name:36} {:6.0} ms  {:.1} times that", time * 1e3, time / base);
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
    print_loops();
}
