use std::path::Path;

use serde_json::{Value, json};

use crate::scratch::Scratch;

const NOTE: &str = "from=Zoë(DEV); to=田中/PM; date=2026-05-13; topic=T-1; thread=t; x-run=7\nDR=design-review. T-1 done; DR ready\n";
const REPLY: &str = "from=B; to=A; date=2026-05-14; topic=T-1; thread=t\nack DR; DR room?\n";

/// A scratch folder with a copy of a folder of this repository.
fn with_copy(folder: &str) -> Scratch {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder);
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    files.fold(Scratch::new(), |scratch, file| {
        scratch.with(
            file.path().strip_prefix(&root).unwrap().to_str().unwrap(),
            std::fs::read(file.path()).unwrap(),
        )
    })
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn a_note_comes_back_through_json_and_through_ail() {
    let scratch = Scratch::new();
    for note in [NOTE, "from=A; to=B; date=2026-05-13; topic=t\n\n# Title\n\n- a\n- b  \n\n"] {
        for step in ["decode", "encode --dialect ail"] {
            assert_eq!(
                scratch.pipe("encode --dialect a2al", scratch.pipe(step, note).data()).data(),
                note
            );
        }
    }
}

#[test]
fn a_command_takes_its_header_from_flags_and_comes_back() {
    let (scratch, command) = (Scratch::new(), "A→B:DO:task:build|n:19.90\n");
    assert!(
        scratch.pipe("encode --dialect a2al --topic t", command).error(1).contains("needs `date`")
    );
    let note = scratch
        .pipe("encode --dialect a2al --date 2026-05-13 --topic t --to B(QA)", command)
        .data();
    assert!(note.starts_with("from=A; to=B(QA); date=2026-05-13; topic=t; "));
    let back = scratch.pipe("encode --dialect ail", &note);
    assert!(back.stdout == command && back.stderr.contains("date=2026-05-13"));
    assert_eq!(scratch.pipe("encode", scratch.pipe("decode", &note).data()).data(), note);
}

#[test]
fn one_bad_file_does_not_stop_a_folder() {
    let scratch = Scratch::new()
        .with("in/a.txt", b"\xff\xff\xff")
        .with("in/b.md", "T-1 done; CI green")
        .with("in/c.ail", "PING")
        .with("in/.a2a/d.txt", NOTE)
        .with("in/e.txt", REPLY)
        .with("in/.git/f.txt", "no message")
        .with("in/g.png", "no message");
    let outcome = scratch.run("decode in");
    let files: Vec<_> = outcome.stdout.lines().map(|line| json(line)["file"].clone()).collect();
    assert_eq!(
        (outcome.status, files),
        (Some(1), vec![json!("in/.a2a/d.txt"), json!("in/c.ail"), json!("in/e.txt")])
    );

    let report = json(&scratch.run("check --json in").stdout);
    let codes: Vec<_> =
        report["problems"].as_array().unwrap().iter().map(|problem| &problem["code"]).collect();
    assert_eq!(
        (&report["files"], json!(codes)),
        (&json!(5), json!(["unreadable", "missing-header"]))
    );
}

#[test]
fn advice_says_what_it_saves_and_fails_nothing() {
    let outcome = Scratch::new()
        .pipe("check --strict --all-advice", NOTE.replace("T-1 done", "the build is done"));
    assert_eq!(outcome.status, Some(0));
    insta::assert_snapshot!(outcome.stderr);
}

#[test]
fn a_file_of_several_notes_is_split_on_request() {
    let scratch = Scratch::new().with("a.txt", format!("{NOTE}\n{REPLY}"));
    let whole = scratch.run("decode a.txt");
    assert!(whole.stdout.lines().count() == 1 && whole.stderr.contains("--split"));
    assert_eq!(
        scratch.pipe("encode --lines", scratch.run("decode --split a.txt").data()).data(),
        format!("{NOTE}\n{REPLY}")
    );
}

#[test]
fn expand_knows_the_threads_terms_and_the_projects() {
    let scratch = with_copy("examples")
        .with("in/1.txt", NOTE)
        .with("in/2.txt", REPLY.replace("room", "for RC"));
    assert!(scratch.run("expand in/2.txt").data().ends_with("DR for RC?\n"));
    assert!(
        scratch
            .run("expand in/2.txt --thread-files in --vocab vocabulary")
            .data()
            .ends_with("design review for release candidate?\n")
    );
    let scratch = scratch.with("tersely.toml", "vocab = ['vocabulary']");
    assert!(scratch.run("expand in").data().ends_with("design review for release candidate?\n"));
    assert!(
        scratch
            .with("tersely.toml", "\nvocabs = []")
            .run("vocab list")
            .error(1)
            .contains("line 2, column 1: unknown field `vocabs`")
    );
}

#[test]
fn audience_names_its_rule() {
    let scratch = Scratch::new().with("q.txt", NOTE.replace("x-run=7", "audience=agent"));
    let rule =
        |args: &str| json(&scratch.run(&format!("audience --json {args}")).data())["rule"].clone();
    assert_eq!(
        json!([".a2a/x", "docs/x.md", "q.txt", "x.md --reply-to q.txt", "q.txt --human"].map(rule)),
        json!(["agent-path", "unclear", "agent-thread", "agent-thread", "human-reader"])
    );
    assert!(scratch.pipe("audience", "A->B:PING").data().starts_with("A2AL (rule agent-sender: "));
}

#[test]
fn the_examples_are_faultless_and_show_each_pattern() {
    let scratch = with_copy("examples");
    assert_eq!(json(&scratch.run("check --strict --json .").data())["problems"], json!([]));
    for (file, pattern) in [
        ("state", "state"),
        ("state-with-facts", "state"),
        ("metrics", "metric"),
        ("directive", "directive"),
        ("blocker", "blocker"),
        ("question", "question"),
        ("decision", "decision"),
        ("acknowledgment", "acknowledgment"),
    ] {
        assert_eq!(
            json(&scratch.run(&format!("decode a2al/{file}.txt")).data())["facts"][0]["pattern"],
            pattern
        );
    }
    insta::assert_snapshot!(scratch.run("expand a2al/blocker.txt a2al/definition").data());
}

#[test]
fn the_example_attestation_is_witnessed_until_its_record_changes() {
    let scratch = with_copy("examples/a2al/attestation");
    insta::assert_snapshot!(scratch.run("attest verify . --record record.json").data());
    let outcome =
        scratch.with("record.json", "{}").run("attest verify --json . --record record.json");
    let result = json(&outcome.stdout);
    assert_eq!(
        (outcome.status, &result["state"], &result["at"]["file"]),
        (Some(1), &json!("broken"), &json!("./3-revise.txt"))
    );
}

#[test]
fn our_vocabularies_pass_the_strict_check() {
    for (folder, files) in [("crates/message/vocabulary", 7), ("examples/vocabulary", 1)] {
        let report = json(&with_copy(folder).run("vocab check --strict --json .").data());
        assert_eq!((&report["files"], &report["problems"]), (&json!(files), &json!([])));
    }
}

#[test]
fn a_harvest_passes_the_check_and_makes_a_minor_version() {
    let scratch = with_copy("examples")
        .with("in/1.txt", NOTE)
        .with("in/2.txt", REPLY)
        .with("in/3.txt", REPLY.replace("thread=t", "thread=u"));
    scratch.run("vocab harvest in -o new/team.yaml").data();
    assert!(scratch.run("vocab harvest in -o new/team.yaml").error(1).contains("exists"));
    assert_eq!(scratch.run("vocab check --strict new").status, Some(0));
    let scratch = scratch
        .with("new/shipyard.yaml", include_str!("../../../../examples/vocabulary/shipyard.yaml"));
    assert_eq!(
        scratch.run("vocab diff vocabulary new").data(),
        "minor version\nadded  DR  design-review\n"
    );
    assert_eq!(json(&scratch.run("vocab diff --json new vocabulary").data())["bump"], "major");
}

#[test]
fn terms_are_listed_found_and_priced() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run("vocab list").data().lines().count(), 149);
    assert_eq!(
        scratch.run("vocab search pull request --domain core").data(),
        "PR  core  pull request\n"
    );
    let costs = json(&scratch.run("vocab cost --json --domain infrastructure").data());
    let flagged: Vec<_> =
        costs.as_array().unwrap().iter().filter(|cost| cost["costs_more"] != json!([])).collect();
    assert_eq!(
        (flagged.len(), &flagged[0]["term"], &flagged[0]["tokens"]["o200k"]),
        (1, &json!("k8s"), &json!(3))
    );
    assert!(scratch.run("prompt a2al --domain security azure").stdout.contains("FIC: "));
    assert!(scratch.run("prompt a2al --domain gcp").error(2).contains("`azure`"));
}

#[test]
fn the_prose_around_an_embedded_note_is_shown_with_it() {
    let note = "from=Ann; to=Bo; date=2026-10-21; topic=routing\nT-7 blocked: no source";
    let text = format!(
        "The join is the blocker.\n\nShip on Friday.\n\n```a2al\n{note}\n```\n\nYour call.\n"
    );
    let scratch = Scratch::new();
    for args in ["decode", "decode --split"] {
        let form: serde_json::Value =
            serde_json::from_str(&scratch.pipe(args, &text).data()).unwrap();
        assert_eq!(
            [&form["before"], &form["body"], &form["after"]],
            ["The join is the blocker.\n\nShip on Friday.", "T-7 blocked: no source", "Your call."]
        );
    }

    scratch.run("agent add Ann").data();
    scratch.run("agent add Bo").data();
    let id = scratch.pipe("send -", &text).data();
    scratch.pipe(&format!("send --from Ann --reply-to {id} -"), &text).data();
    let log = scratch.run("log --english").data();
    assert_eq!(log.matches("Ship on Friday").count(), 2, "{log}");
    for shown in [scratch.pipe("expand", &text).data(), scratch.pipe("encode", &text).stdout, log] {
        assert!(shown.contains("Ship on Friday") && shown.contains("Your call"), "{shown}");
    }
}
