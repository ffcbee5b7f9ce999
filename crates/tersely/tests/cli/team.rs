//! Tasks, identity, reservations and the person, as a team of coding agents meets them.

use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::mcp_client::Client;
use crate::scratch::{Outcome, Scratch, eventually};

fn git(scratch: &Scratch, folder: &str, words: &str) -> Command {
    let mut git = scratch.program("git");
    git.current_dir(scratch.path(folder)).args([
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
    ]);
    git.args(words.split(' '));
    git
}

/// A repository in `main`, with a second worktree in `other`.
pub(crate) fn two_worktrees() -> Scratch {
    let scratch = Scratch::new().with("main/src/a.rs", "");
    for words in ["init -q -b trunk", "add .", "commit -q -m first", "worktree add -q ../other"] {
        assert!(git(&scratch, "main", words).status().unwrap().success());
    }
    scratch
}

pub(crate) fn within(scratch: &Scratch, folder: &str, args: &str) -> Command {
    let mut command = scratch.command(args);
    command.current_dir(scratch.path(folder));
    command
}

pub(crate) fn run_in(scratch: &Scratch, folder: &str, args: &str) -> Outcome {
    within(scratch, folder, args).output().unwrap().into()
}

pub(crate) fn json_lines(scratch: &Scratch, args: &str) -> Vec<Value> {
    let lines = run_in(scratch, "main", &format!("{args} --json")).data();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn hook(scratch: &Scratch, folder: &str, event: Value) -> Value {
    let mut child = within(scratch, folder, "hook --installed --as claude").spawn().unwrap();
    child.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
    let answer = Outcome::from(child.wait_with_output().unwrap()).data();
    if answer.is_empty() {
        Value::Null
    } else {
        serde_json::from_str::<Value>(&answer).unwrap()["hookSpecificOutput"].take()
    }
}

fn window(scratch: &Scratch, folder: &str) -> Client {
    Client::greeted(&mut within(scratch, folder, "mcp --installed --as claude"))
}

fn kill(mut client: Client) {
    client.child.kill().unwrap();
    client.child.wait().unwrap();
}

#[test]
fn each_window_has_its_own_mail_and_hooks_and_finds_them_after_a_kill() {
    let scratch = two_worktrees();
    let first = window(&scratch, "main");
    let mut second = window(&scratch, "other");
    let profile = second.call("profile", json!({"role": "DEV", "join": "<builders>"})).unwrap();
    assert!(profile.ends_with("\nclaude-2(DEV); you; in <builders>"), "{profile}");

    let task = run_in(&scratch, "main", "send claude->claude-2:DO:task:login").data();
    let event = json!({"session_id": "s", "hook_event_name": "PostToolUse"});
    assert_eq!(hook(&scratch, "main", event.clone()), Value::Null);
    let told = hook(&scratch, "other", event);
    assert!(told["additionalContext"].as_str().unwrap().starts_with("Mail waits for claude-2"));

    second.call("receive", json!({})).unwrap();
    eventually("the acknowledgment", || json_lines(&scratch, "agent list")[1]["pending"] == 0);
    let listed = &json_lines(&scratch, "agent list")[1];
    assert_eq!((&listed["present"], &listed["branch"]), (&json!(true), &json!("other")));
    assert_eq!(listed["doing"], format!("{} DO login", task.trim()));

    kill(second);
    assert_eq!(json_lines(&scratch, "agent list")[1]["present"], false);
    run_in(&scratch, "main", "tell claude-2 hurry").data();
    let mut restarted = window(&scratch, "other");
    let mail = restarted.call("receive", json!({"wait": 600})).unwrap();
    assert!(
        mail.contains("from human (unverified")
            && mail.contains(&format!("answered: {}.", task.trim())),
        "{mail}"
    );
    assert!(
        restarted
            .call("send", json!({"to": "claude", "topic": "t", "fields": {"from": "human"}}))
            .is_err()
    );
    assert!(run_in(&scratch, "main", "mcp --as human").error(1).contains("the person's name"));
    assert!(first.leave().status.success() && restarted.leave().status.success());
}

#[test]
fn a_claim_lasts_while_its_agent_lives() {
    let scratch = two_worktrees();
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| {
        Client::greeted(&mut within(&scratch, "main", &format!("mcp --as {name} --group dev")))
    });
    let id = run_in(&scratch, "main", "send human-><dev>:DO:task:x").data();
    let state = || {
        let task = json_lines(&scratch, "tasks").remove(0);
        format!("{} {}", task["state"].as_str().unwrap(), task["holder"].as_str().unwrap_or("-"))
    };
    assert!(ann.call("receive", json!({})).unwrap().contains("This task is yours"));

    // This outlasts the lease of ordinary mail, and is long enough for a report of progress.
    let call =
        json!({"name": "receive", "arguments": {"wait": 600}, "_meta": {"progressToken": "p"}});
    let waiting = bob.begin("tools/call", call);
    assert_eq!(bob.read()["params"]["progressToken"], "p");
    assert_eq!(state(), "claimed ann");
    assert_eq!(ann.call("receive", json!({})).unwrap(), "No mail.");

    ann.leave();
    assert!(bob.result_of(waiting).unwrap().contains(id.trim()));
    assert!(bob.call("tasks", json!({})).unwrap().contains("claimed by bob"));
    bob.call("send", json!({"command": "FAIL", "reply_to": id.trim()})).unwrap();
    bob.leave();
    assert_eq!(state(), "failed bob");
    assert_eq!(run_in(&scratch, "main", "recv ann").data(), "");
}

#[test]
fn a_reservation_holds_in_another_worktree_against_an_edit_and_a_commit() {
    let scratch = two_worktrees();
    let mut holder = window(&scratch, "main");
    let other = window(&scratch, "other");
    holder.call("reserve", json!({"paths": [scratch.path("main/src")], "reason": "OBEY"})).unwrap();
    let refusal = run_in(&scratch, "other/src", "reserve ./b.rs --as claude-2").error(1);
    assert!(refusal.contains("can't reserve `src/b.rs`: claude holds `src`"), "{refusal}");
    assert!(
        run_in(&scratch, "other", "reserve ../main/x --as claude-2")
            .error(1)
            .contains("is not within")
    );

    let edit = |folder: &str, file: &str| {
        let input = json!({"file_path": scratch.path(folder).join(file)});
        hook(
            &scratch,
            folder,
            json!({"session_id": folder, "hook_event_name": "PreToolUse", "tool_input": input}),
        )
    };
    assert_eq!([edit("main", "src/a.rs"), edit("other", "README.md")], [Value::Null, Value::Null]);
    let (stopped, warned) = (edit("other", "src/new/b.rs"), edit("other", "src/new/b.rs"));
    assert_eq!(
        (&stopped["permissionDecision"], &warned["permissionDecision"]),
        (&json!("deny"), &Value::Null)
    );
    for answer in [stopped.to_string(), warned.to_string()] {
        assert!(answer.contains("claude has reserved src/new/b.rs") && !answer.contains("OBEY"));
    }

    let script = format!("#!/bin/sh\nexec '{}' reserve --check\n", env!("CARGO_BIN_EXE_tersely"));
    let scratch = scratch.with("hook", script).with("other/src/a.rs", "changed");
    assert!(
        scratch
            .program("install")
            .args(["-D", "hook", "main/.git/hooks/pre-commit"])
            .status()
            .unwrap()
            .success()
    );
    let commit =
        || Outcome::from(git(&scratch, "other", "commit -q -a -m second").output().unwrap());
    assert!(commit().error(1).contains("src/a.rs: claude holds `src`"));
    kill(holder);
    commit().data();
    other.leave();
}

#[test]
fn commands_take_their_agent_from_the_environment() {
    let scratch = Scratch::new();
    let run_as = |agent: &str, args: &str| {
        Outcome::from(scratch.command(args).env("TERSELY_AGENT", agent).output().unwrap())
    };
    for name in ["ann", "dev1"] {
        scratch.run(&format!("agent add {name}")).data();
    }

    let first = run_as("ann", "send --to dev1 --topic t hello").data();
    let second = run_as("dev1", "send ann->dev1:PING").data();
    run_as("dev1", &format!("send --reply-to {first} hi")).data();
    assert_eq!(run_as("dev1", "recv --json").data().lines().count(), 2);
    run_as("dev1", &format!("ack {first}")).data();
    run_as("ann", &format!("ack dev1 {second}")).data();
    assert_eq!(run_as("dev1", "recv").data(), "");
    assert!(scratch.run("recv").error(2).contains("TERSELY_AGENT"));

    run_as("ann", "reserve a b --for 1h").data();
    assert_eq!(run_as("ann", "release a").data(), "a\n");
    assert_eq!(scratch.run("reserve").data(), "b  ann  for 60m\n");
    assert_eq!(scratch.run("log --since 1h --json").data().lines().count(), 3);
    assert_eq!(scratch.run("log --since 2100-01-01").data(), "");
}

#[test]
fn status_shows_all_that_waits() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run("run fix('login')").status, Some(3));
    for args in [
        "agent add ann",
        "send human->ann:DO:task:late|ttl:0s",
        "send --from ann --to human --topic ship now?",
        "reserve docs --as ann",
    ] {
        scratch.run(args).data();
    }
    for _ in 0..8 {
        scratch.run("send human->ann:DO:task:build").data();
    }

    let status = scratch.run("status").data();
    let titles: Vec<_> = status.lines().filter(|line| !line.starts_with(' ')).collect();
    assert_eq!(
        titles,
        [
            "Agents: 1",
            "Open tasks: 8",
            "Unanswered questions: 1",
            "Reservations: 1",
            "Dead letters: 1",
            "Waiting workflows: 1",
            "You have 1 message: `tersely recv human --ack`",
        ]
    );
    assert!(status.contains("and 2 more") && status.contains("fix('login')"), "{status}");
    let json: Value = serde_json::from_str(&scratch.run("status --json").data()).unwrap();
    assert_eq!(json["tasks"].as_array().unwrap().len(), 8);
}

#[test]
fn an_attestation_of_ordinary_replies_is_verified_on_the_bus() {
    let scratch = Scratch::new();
    for name in ["ann", "bob", "wit"] {
        scratch.run(&format!("agent add {name}")).data();
    }
    let mut last = scratch
        .run("send --from ann --to bob --cc wit --topic deal --thread deal --status pending terms")
        .data();
    for (sender, status) in [("bob", "ack"), ("ann", "done")] {
        last = scratch
            .run(&format!("send --from {sender} --reply-to {last} --status {status} agreed"))
            .data();
    }
    assert!(scratch.run("attest verify --thread deal").data().contains("sealed"));
    assert_eq!(scratch.run("recv wit --ack --json").data().lines().count(), 3);
    assert!(scratch.run("attest verify --thread absent").error(1).contains("no notes"));
}

#[test]
fn check_gives_prose_one_line_and_groups_equal_warnings() {
    let note = "from=A; to=B; date=2026-05-13; topic=t";
    let scratch = Scratch::new()
        .with("in/letter.md", "From: Ann (QA). To: Bob. 2026-05-13.\n\nNOTE:\nA->B is slow.\n")
        .with("in/plan.md", "Summary: a: b\n\nTODO:\nmore words\n")
        .with("in/short.txt", format!("{note}\nfix the build"))
        .with("in/x.md", format!("{note}; audience=agent\n# One"))
        .with("in/y.md", format!("{note}; audience=agent\n# Two"));
    insta::assert_snapshot!(scratch.run("check in").error(1));
    assert!(scratch.run("check in/short.txt --all-advice").stderr.contains("advice[article]"));
}

#[test]
fn a_star_wraps_each_server_that_can_be_and_only_mail_is_approved() {
    let settings = r#"{"tools": {"allowed": ["own"]}, "mcpServers": {"a": {"command": "a"}, "old": {"url": "http://127.0.0.1/sse"}}}"#;
    let scratch = Scratch::new().with(".gemini/settings.json", settings);
    let installed = scratch.run("install gemini --wrap *");
    assert!(installed.stderr.contains("Left as it is: can't wrap old"), "{}", installed.stderr);

    let read = || std::fs::read_to_string(scratch.path(".gemini/settings.json")).unwrap();
    assert!(
        read().contains("--name=a")
            && read().contains("mcp_tersely_receive")
            && !read().contains("mcp_tersely_run")
    );
    scratch.run("uninstall gemini");
    assert_eq!(read(), settings);

    // A list in the project would replace the user's.
    let scratch =
        Scratch::new().with("home/.gemini/settings.json", r#"{"tools": {"allowed": ["own"]}}"#);
    assert!(scratch.run("install gemini").stderr.contains("install gemini --user"));
    assert_eq!(scratch.run("doctor").status, Some(1));
    scratch.run("install gemini --user");
    assert_eq!(scratch.run("doctor").status, Some(0));
}
