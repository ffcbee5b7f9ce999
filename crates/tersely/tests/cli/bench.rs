use serde_json::Value;

use crate::scratch::{DEPLOYMENTS, Scratch};

fn corpus() -> Scratch {
    Scratch::new()
        .with("data/api/deployments.json", DEPLOYMENTS)
        .with("data/api/ping.JSON", "[1]")
        .with("data/latency.jsonl", include_str!("../../../../examples/latency.jsonl"))
        .with("data/notes.txt", "not JSON")
        .with("data/.cache/stale.json", "{")
}

#[test]
fn it_reports_by_file_and_by_folder() {
    insta::assert_snapshot!(corpus().run("bench data").data());
}

#[test]
fn a_folders_ratio_is_the_geometric_mean() {
    let report: Value =
        serde_json::from_str(&corpus().run("bench data/api --json").data()).unwrap();
    let ratio = |row: &Value| row["after"].as_f64().unwrap() / row["minified"].as_f64().unwrap();
    let mean = (ratio(&report["files"][0]) * ratio(&report["files"][1])).sqrt();
    assert!((report["folders"][0]["ratio"].as_f64().unwrap() - mean).abs() < 1e-9);
    assert!(mean < 0.7);
}

#[test]
fn a_bad_file_fails_the_run_but_not_the_other_files() {
    let outcome = corpus().with("data/api/cut.json", "[1, 2").run("bench data --json");
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!((outcome.status, &report["total"]["files"]), (Some(1), &3.into()));
    assert_eq!(report["failed"][0]["path"], "api/cut.json");
    assert!(outcome.stderr.contains("cut.json, line 1, column 6: the text is cut off"));
    assert!(outcome.stderr.ends_with("error: 1 of 5 files could not be measured\n"));
}

#[test]
fn a_folder_with_nothing_to_measure_is_an_error() {
    let scratch = Scratch::new().with("docs/a.md", "");
    assert!(scratch.run("bench docs").error(1).starts_with("error: docs holds no JSON files"));
    assert!(scratch.run("bench nowhere").error(1).starts_with("error: can't read nowhere"));
}

#[test]
fn it_says_what_it_took_each_file_for() {
    let scratch = Scratch::new()
        .with("in/chat.json", r#"{"messages": [{"user": "ann", "text": "hello"}]}"#)
        .with("in/request.json", include_str!("../../../../examples/conversation.json"))
        .with("in/run.log", "retrying the connection\n".repeat(50));
    let report: serde_json::Value =
        serde_json::from_str(&scratch.run("bench in --json").data()).unwrap();

    let files = report["files"].as_array().unwrap();
    assert_eq!(Vec::from_iter(files.iter().map(|file| &file["kind"])), ["json", "request", "text"]);
    assert!(files[1..].iter().all(|file| file["ratio"].as_f64().unwrap() < 0.6));
}
