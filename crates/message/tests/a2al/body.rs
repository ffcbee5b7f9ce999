use serde_json::Value;
use tersely_message::Severity;
use tersely_message::a2al::{self, Checker, Vocabulary};
use tersely_pack::Tokenizer;

use crate::support::{lines, transcript};
use crate::{HEADER, note};

const BODIES: &[&str] = &[
    "US-7 done; AC met; PR ready -- merge?",
    "tests 21/21; 3/4 DQ checks pass; nodes 9/12 moved to v1.34; defects 0; coverage 93%",
    "merge auth-fix. B: fix broken link -- 404 since v1.4. merge fix/a when ready",
    "US-8 blocked: no source. US-9 blocked on vendor key; build red: disk full",
    "US-7 sign-off? -- QA waits\nblock on US-8?",
    "approved: US-7 PRD -- 1 AC added. ack US-7. ack",
    "US-7: AC met; CI not green. merged fix/a",
    "DR=design-review. deadline=2026-05-09; CI=green; ?TP; KB=?",
    "DR=design-review. 2 PRs post-DR (see docs/PR.md; `CI green`; \"AC met\"); CVE-2026-1 and CI/CD at 3 PM on Microsoft Azure",
    "tests must pass; T-1 did not fail; T-1 almost done",
    "T-1 done, I think; not approved: T-3",
    "DB=read-only. DB migration done",
    "crit: RCE in parser. high: high latency since spike",
    "log: https://x.example/a;b?c=1. e.g. retry",
];

#[test]
fn facts_are_read_by_pattern() {
    insta::assert_snapshot!(transcript(BODIES, |body| {
        let note = a2al::decode(&note(body)).unwrap();
        let json: Value = serde_json::from_str(&note.to_json()).unwrap();
        let keys = [
            "pattern", "text", "about", "action", "subject", "state", "ratio", "value", "reason",
            "question",
        ];
        let parts = |fact: &Value| {
            keys.iter()
                .filter_map(|key| Some(format!("{key}={}", fact.get(key)?)))
                .collect::<Vec<_>>()
                .join(" ")
        };
        json["facts"].as_array().unwrap().iter().map(parts).collect()
    }));
}

#[test]
fn notes_in_plain_english() {
    insta::assert_snapshot!(transcript(BODIES, |body| {
        a2al::expand(&a2al::decode(&note(body)).unwrap(), &Vocabulary::new())
            .lines()
            .skip(2)
            .map(String::from)
            .collect()
    }));
}

#[test]
fn a_markdown_body_is_left_alone_and_flagged_only_for_agents() {
    for body in [
        "# The PR\nplease",
        "- the PR\n- the CI",
        "**the** PR",
        "| a |\n| - |\n| the PR |",
        "see [the PR](x)",
        "Run the PR:\n```\nx\n```",
    ] {
        let read = a2al::decode(&note(body)).unwrap();
        assert!(
            read.facts().is_empty() && a2al::expand(&read, &Vocabulary::new()).ends_with(body),
            "{body}"
        );
        assert_eq!(Checker::new().strict(true).check_text(&note(body)), []);
        for (strict, severity) in [(false, Severity::Warning), (true, Severity::Error)] {
            let problems = Checker::new()
                .strict(strict)
                .check_text(&format!("{HEADER}; audience=agent\n{body}"));
            assert_eq!(
                problems
                    .iter()
                    .map(|problem| (problem.code(), problem.severity()))
                    .collect::<Vec<_>>(),
                [("markdown-body", severity)]
            );
        }
    }
}

#[test]
fn each_anti_pattern_gets_advice() {
    let bodies = [
        "I think the build is green. Could you please merge the PR in order to unblock T-1?",
        "T-1 cmplt; mrg prgm",
        "tests ✓; deploy→prod ✅",
        "T-1 done AC met CI green",
        "T-1 done; T-1 merged",
        "done",
    ];
    insta::assert_snapshot!(transcript(&bodies, |body| lines(
        &Checker::new().strict(true).check_text(&note(body))
    )));
}

#[test]
fn code_paths_quotes_and_names_get_no_advice() {
    for body in [
        "T-1 failed: `the value is ✓`; ``please ` mrg``",
        "T-1 failed: \"the host is down, please retry\"; 'I think so'; “a thing is”",
        "see the/a/is.rs; https://x.example/the;a; mrg_prgm; __init__",
        "T-1 failed:\n```\nthe value is a ✓\n```",
        "T-1 failed:\n    x = a if x is None else b",
        "glob src/**/*.rs and lib/**/x; handlers[name](req) throws; 2**3 and 4**5",
        "> please, the build is red",
        "pick option A or B; is T-1 ready?",
        "npm ssh html cfg src ok; 進捗 良好; 5 °C",
        "T-1 done; CI green and PR ready",
    ] {
        assert_eq!(
            Checker::new().check_text(&format!("{HEADER}; audience=agent\n{body}")),
            [],
            "{body}"
        );
    }
}

#[test]
fn the_saving_is_what_the_edit_saves() {
    let (wordy, terse) = (
        "T-1 is done; please merge the fix in order to unblock T-2",
        "T-1 done; merge fix to unblock T-2",
    );
    for tokenizer in [Tokenizer::o200k(), Tokenizer::mistral()] {
        let problems = Checker::new().tokenizer(tokenizer.clone()).check_text(&note(wordy));
        let saving: usize = problems.iter().filter_map(|problem| problem.saving()).sum();
        assert_eq!(saving, tokenizer.count(wordy).unwrap() - tokenizer.count(terse).unwrap());
    }
}

#[test]
fn a_peer_cannot_drive_the_terminal() {
    let note = a2al::decode("from=A\u{1b}[2J; to=B; date=2026-05-13; topic=t\nT-1 \u{1b}[1m done")
        .unwrap();
    assert!(!a2al::expand(&note, &Vocabulary::new()).contains('\u{1b}'));
}

#[test]
fn a_body_of_json_stays_as_it_is_in_english() {
    let body = "{\n  \"ref\": \"main; CI green\"\n}";
    let note = tersely_message::a2al::decode(&format!(
        "from=A; to=B; date=2026-05-13; topic=push\n{body}"
    ))
    .unwrap();
    assert!(
        tersely_message::a2al::expand(&note, &tersely_message::a2al::Vocabulary::new())
            .ends_with(body)
    );
}

#[test]
fn a_fact_whose_pattern_is_not_sure_keeps_its_words() {
    for (body, english) in [
        ("closeable on that pass", "closeable on that pass."),
        ("RCE in config -- patch ASAP", "remote code execution in config -- patch ASAP."),
        ("T-7 done -- merge next", "T-7 is done -- merge next."),
        ("CI was green", "continuous integration was green."),
        ("due 5/13", "due 5/13."),
        ("due 5/5", "due 5/5."),
        ("mark T-7 done", "mark T-7 done."),
        ("get tests green", "get tests green."),
        ("sprint 14", "sprint 14."),
        ("go live", "go live."),
        ("two remain queued", "two remain queued."),
        ("per your ack", "per your ack."),
        ("please merge T-7", "please merge T-7."),
        ("合并吗？", "question: 合并吗?"),
    ] {
        let expanded = a2al::expand(&a2al::decode(&note(body)).unwrap(), &Vocabulary::new());
        assert_eq!(expanded.split_once("\n\n- ").unwrap().1, english);
    }
}

#[test]
fn a_letter_that_names_a_choice_is_no_article() {
    for body in ["A or B?", "a vs b", "A then B", "A in staging"] {
        assert_eq!(Checker::new().check_text(&note(body)), [], "{body}");
    }
}
