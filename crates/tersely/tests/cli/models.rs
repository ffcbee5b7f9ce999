//! `tersely shrink`, `tools` and offline `eval`. `tests/interop` has what needs a provider.

use serde_json::{Value, json};

use crate::scratch::{DEPLOYMENTS, Scratch};

#[test]
fn shrink_reports_its_saving_and_restore_gives_the_values_back() {
    let request = |result: &str| {
        format!(
            "{{ \"messages\": [{}] }}\r\n",
            json!({"role": "tool", "name": "list", "content": result})
        )
    };
    let scratch = Scratch::new().with("request.json", request(DEPLOYMENTS));
    let shrunk = scratch.run("shrink request.json --stats --json");
    let stats: Value = serde_json::from_str(&shrunk.stderr).unwrap();
    assert!(
        stats["results_packed"] == 1
            && stats["after"].as_u64().unwrap() * 3 < stats["minified"].as_u64().unwrap()
    );
    assert_eq!(
        scratch.pipe("shrink --restore", &shrunk.stdout).data(),
        request(&tersely::minify(DEPLOYMENTS).unwrap())
    );
    assert_eq!(scratch.run("shrink request.json --skip li*").data(), request(DEPLOYMENTS));
    let noted = scratch.run("shrink request.json --stats --skip li*,lsit").stderr;
    assert!(noted.ends_with("matches lsit\n") && !noted.contains("li*"), "{noted}");
    assert!(scratch.pipe("shrink", "{\"messages\":\n[").error(1).contains("stdin, line 2"));
}

#[test]
fn settings_that_pin_an_encoder_still_open() {
    let scratch = Scratch::new().with("tersely.toml", "encoder = 1");
    assert!(scratch.run("vocab search RC").status == Some(0));
    assert!(scratch.run("shrink --encoder 1").error(2).contains("--encoder"));
}

#[test]
fn shrink_refuses_a_history_that_lost_a_base() {
    let scratch =
        Scratch::new().with("request.json", include_str!("../../../../examples/conversation.json"));
    let shrunk = scratch.run("shrink request.json");

    let mut kept: Value = serde_json::from_str(&shrunk.stdout).unwrap();
    kept["messages"][10]["content"][0]["content"] = "[removed to save room]".into();
    for command in ["shrink", "shrink --restore"] {
        assert!(
            scratch.pipe(command, kept.to_string()).error(1).contains("builds on an earlier one")
        );
    }
}

#[test]
fn tools_are_printed_for_each_extension() {
    let scratch =
        Scratch::new().with("game.ail", "META:ext:GAME_V1|schema:{cmds:[MOVE],keys:{hp:int}}");
    let tools: Value =
        serde_json::from_str(&scratch.run("tools --for anthropic --ext game.ail").data()).unwrap();
    assert_eq!(
        tools[2]["input_schema"]["properties"]["fields"]["properties"]["hp"],
        json!({"type": ["integer", "null"]})
    );
}

#[test]
fn eval_exports_no_answers_and_scores_those_of_its_own_tasks() {
    let scratch = Scratch::new().with("data/a.json", DEPLOYMENTS).with("data/b.json", "{}");
    std::fs::write(scratch.path("own.jsonl"), "{\"id\":1}").unwrap();
    assert!(
        scratch
            .run("eval --export own.jsonl data")
            .error(1)
            .contains("only an earlier export is replaced")
    );
    assert_eq!(
        [(); 2].map(|()| scratch.run("eval data --export tasks.jsonl").status),
        [Some(0); 2]
    );
    let exported = scratch.run("eval data --export");
    assert!(exported.stderr.contains("b.json is left out"));
    let tasks: Vec<Value> =
        exported.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(tasks.len() == 3 && tasks.iter().all(|task| task.as_object().unwrap().len() == 4));
    let answers = |answer: &str| {
        tasks
            .iter()
            .map(|task| json!({"id": task["id"], "answer": answer}).to_string() + "\r\n")
            .collect::<String>()
    };
    let scratch = scratch.with("answers.jsonl", answers(""));
    let report: Value =
        serde_json::from_str(&scratch.run("eval data --score answers.jsonl --json").stdout)
            .unwrap();
    let known = report["misses"].as_array().unwrap().iter().take(9).enumerate();
    let known: String = known
        .map(|(place, miss)| format!("{}: {}\n", place + 1, miss["expected"].as_str().unwrap()))
        .collect();
    let scratch = scratch.with("answers.jsonl", answers(&known));
    assert_eq!(
        scratch
            .run("eval data --score answers.jsonl")
            .stdout
            .matches("9/12   75.0% (46.8 to 91.1)")
            .count(),
        3
    );
    assert!(
        scratch
            .run("eval data --seed 2 --score answers.jsonl")
            .error(1)
            .contains("answers none of these tasks")
    );
}
