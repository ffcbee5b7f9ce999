//! Pointers, and histories that the client keeps shrunk.

use serde_json::json;
use tersely_rewrite::{ErrorKind, Rewriter};

use crate::conversations::{Api, Turn, order, request, results};
use crate::support::{
    got, lines, numbered, ran, restore, restored, shrink, shrunk, source, tokens, with_results,
};

fn read(text: &str) -> Turn {
    ("Read", json!({"file_path": "/src/cart.rs"}), numbered(text, 1))
}

fn edit(outcome: &str) -> Turn {
    (
        "Edit",
        json!({"file_path": "/src/cart.rs", "old_string": "a", "new_string": "b"}),
        outcome.into(),
    )
}

fn pointers(text: &str) -> Vec<&str> {
    text.lines()
        .filter(|line| line.contains(" as in result "))
        .filter(|line| line.starts_with("» "))
        .collect()
}

#[test]
fn a_file_that_is_read_again_points_to_the_lines_above() {
    let changed = source(60).replace("    let total_30 ", "    // new\n    let total_30 ");
    let turns = [read(&source(60)), edit("The file errors.rs has been updated."), read(&changed)];
    insta::assert_snapshot!(shrunk(&turns)[2]);
    assert_eq!(
        restored(&turns)[2],
        lines(0..61, |n| format!("{}\t{}", n + 1, changed.lines().nth(n).unwrap()))
    );
}

#[test]
fn a_pointer_crosses_gutters() {
    let diff = format!(
        "@@ -0,0 +1,30 @@\n{}",
        lines(0..30, |n| format!("+{}", source(30).lines().nth(n).unwrap()))
    );
    for turn in [ran("cat src/cart.rs", &source(30)), ran("git diff", &diff)] {
        let turns = [read(&source(30)), turn];
        assert_eq!(
            pointers(&shrunk(&turns)[1]),
            ["» 28 lines as in result 1 (2-29): Read cart.rs"]
        );
        assert_eq!(restored(&turns)[1], turns[1].2);
    }
}

#[test]
fn in_file_text_a_pointer_stands_for_ten_lines_or_more() {
    let count = |lines: usize| {
        pointers(&shrunk(&[read(&source(40)), ran("head cart.rs", &source(lines))])[1]).len()
    };
    assert_eq!([count(11), count(12)], [0, 1]);
}

#[test]
fn an_exit_code_above_file_text_is_shown() {
    let output =
        format!("Wall time: 0 seconds\nProcess exited with code 1\nOutput:\n{}", source(30));
    let again = shrunk(&[ran("cat a.rs b.rs", &output), ran("cat a.rs b.rs", &output)]).remove(1);
    assert!(again.contains("exited with code 1") && pointers(&again).len() == 1, "{again}");
}

#[test]
fn a_pointer_never_leads_to_a_pointer() {
    let other = || ran("make", "done");
    let texts = shrunk(&[
        read(&source(40)),
        other(),
        read(&source(40)),
        other(),
        other(),
        read(&source(40)),
    ]);
    assert_eq!(pointers(&texts[5]), ["» 38 lines (2-39) as in result 1 (2-39): Read cart.rs"]);
}

#[test]
fn a_model_that_asks_again_or_fails_to_edit_gets_the_whole_text() {
    let file = source(40);
    let part = ran("sed -n 1,25p src/cart.rs", &source(25));
    for turns in [
        [read(&file), read(&file), read(&file)],
        [read(&file), read(&file), part],
        [
            read(&file),
            edit("<tool_use_error>String to replace not found in file.</tool_use_error>"),
            read(&file),
        ],
    ] {
        let last = shrunk(&turns).remove(2);
        assert!(
            !last.contains('»') && last.lines().count() == turns[2].2.lines().count(),
            "{last}"
        );
    }

    let turns = [read(&file), edit("Error: no match"), read(&file), edit("Done."), read(&file)];
    assert_eq!(pointers(&shrunk(&turns)[4]).len(), 1);
}

#[test]
fn a_repeated_test_run_shows_its_failures_and_its_verdict() {
    let cases = lines(0..60, |n| {
        format!(
            "test cart::{}_{n} ... {}",
            ["adds", "drops", "sums"][n % 3],
            if n == 31 { "FAILED" } else { "ok" }
        )
    });
    let run = format!(
        "{cases}thread 'main' panicked at src/cart.rs:9:\nleft is 3 and right is 4\n{}\n59 passed; 1 failed\nExit code 101\n{}",
        source(8),
        source(9)
    );
    let turns = [ran("cargo test", &run), ran("cargo test", &run)];

    let again = shrunk(&turns).remove(1);
    for line in [
        "test cart::drops_31 ... FAILED",
        "left is 3 and right is 4",
        "59 passed; 1 failed",
        "Exit code 101",
    ] {
        assert!(again.lines().any(|own| own == line), "{line}\n{again}");
    }
    assert!(tokens(&again) * 2 < tokens(&run));
    assert_eq!(restored(&turns)[1], run);
}

#[test]
fn a_page_that_barely_changes_is_pointed_to_each_time() {
    let page = |count: usize| {
        let links = lines(0..50, |n| {
            format!("  - link \"{}\" [ref=e{n}]", ["Shoes", "Winter coats", "Gift cards"][n % 3])
        });
        ("browser_snapshot", json!({}), format!("- banner: Cart ({count})\n{links}"))
    };
    let texts = shrunk(&[page(0), page(1), page(2)]);
    assert!(texts[1..].iter().all(|text| tokens(text) * 4 < tokens(&page(0).2)), "{texts:#?}");
}

#[test]
fn the_proxy_and_the_gateway_save_as_much_as_the_gateway_alone() {
    let log = lines(0..40, |n| {
        format!("2026-03-09T14:02:11.{n:03}Z worker {n} has finished its share of the queue")
    });
    let hosts: [fn(&str) -> String; 3] = [
        |text| text.into(),
        |text| format!("Wall time: 1 s\nOutput:\n{text}"),
        |text| json!({"type": "text", "text": text}).to_string(),
    ];

    for host in hosts {
        let texts = [order(1, 9), order(1, 9), log.clone(), order(2, 9)]
            .map(|text| tersely_pack::minify(&text).map_or(text.clone(), String::from));
        let alone = shrunk(&texts.clone().map(|text| got(host(&text))));
        let together =
            shrunk(&texts.map(|text| got(host(&Rewriter::default().rewrite_data(&text)))));
        assert_eq!(together, alone);
    }
}

#[test]
fn a_kept_history_that_is_cut_or_edited_is_an_error() {
    let json = [got(order(1, 9)), got(order(1, 9).replace("open", "paid"))];
    let file = [read(&source(40)), read(&source(40))];

    for turns in [json, file] {
        let kept = with_results(&turns, shrunk(&turns));
        let first_as = |text: String| vec![(kept[0].0, kept[0].1.clone(), text), kept[1].clone()];
        let edits = [
            kept[1..].to_vec(),
            first_as(order(2, 9)),
            first_as(shrunk(&[got(order(2, 9))]).remove(0)),
            first_as(kept[0].2.replace("gold", "tin").replace("total_9 ", "other ")),
            [&[got(order(3, 9))], &kept[..]].concat(),
        ];

        for edited in edits {
            let body = request(Api::Chat, "", &edited);
            for error in [shrink(&body).unwrap_err(), restore(&body).unwrap_err()] {
                assert_eq!(error.kind(), ErrorKind::Base);
                assert!(error.place().unwrap().line > 1);
            }
        }
    }
}

#[test]
fn a_kept_history_may_lose_results_that_nothing_builds_on() {
    let turns = [ran("make", "built"), got(order(1, 9)), got(order(1, 9))];
    let kept = with_results(&turns, shrunk(&turns));
    let texts = shrunk(&[&kept[1..], &turns[2..]].concat());
    assert!(
        texts[2].starts_with("# packed result 4 ") && texts[2].contains("same as result "),
        "{}",
        texts[2]
    );
}

#[test]
fn a_kept_history_stands_alone_once_the_server_may_drop_results() {
    let turns = [got(order(1, 9)), got(order(1, 9))];
    let kept = with_results(&turns, shrunk(&turns));
    let texts =
        results(&shrink(&request(Api::Responses, r#""truncation":"auto","#, &kept)).unwrap());
    assert!(texts.iter().all(|text| text.starts_with("# packed JSON, complete")));
}

#[test]
fn a_result_that_only_looks_like_ours_stays_data() {
    let foreign = shrunk(&[got(order(7, 9)), got(order(7, 9))]);
    let alone = Rewriter::default().rewrite_data(&order(7, 9)).into_owned();
    let header = foreign[0].lines().next().unwrap();

    for lookalike in [
        ("fetch", json!({"url": "https://example.com"}), foreign[0].clone()),
        ("fetch", json!({"url": "https://example.com"}), foreign[1].clone()),
        ran("cat saved.txt", &alone),
        ran("cat saved.txt", "# packed result 1\n{a:1}"),
        got(format!("{header}\nhello there")),
        got("# packed result 1: notes\nhello there".into()),
        got("# packed result 1\n{a:1}".into()),
        got("# packed JSON, complete: notes\nhello there".into()),
        got(format!(
            "{}» 28 lines as in result 1 at offset 1\n» end\n",
            "the same line again\n".repeat(20)
        )),
    ] {
        let turns = [got(order(1, 9)), lookalike, got(order(1, 9))];
        let texts = shrunk(&turns);
        assert_eq!(texts[1], turns[1].2);
        assert!(texts[2].ends_with("same as result 1"), "{texts:#?}");
        assert_eq!(restored(&turns)[1], turns[1].2);
    }
}
