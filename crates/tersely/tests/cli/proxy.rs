//! `tersely mcp wrap` as a process, and `tersely stats`. With `cat` as the server, a test writes both sides.

use serde_json::{Value, json};
use tersely::Tokenizer;

use crate::mcp_client::{Client, is_running};
use crate::scratch::{DEPLOYMENTS, Scratch, eventually};

fn before_script(scratch: &Scratch, script: &str) -> Client {
    Client::start(scratch.command("mcp wrap -- sh -c").arg(script))
}

/// Has `cat` give this text as a tool's result, and gives what the client gets.
fn relayed(client: &mut Client, tool: &str, text: &str) -> String {
    let id = client.begin_call(tool, json!({}));
    assert_eq!(client.read()["method"], "tools/call");
    client.write(json!({"id": id, "result": {"content": [{"type": "text", "text": text}]}}));
    client.result_of(id).unwrap()
}

#[test]
fn all_else_passes_byte_for_byte_however_long() {
    let scratch = Scratch::new();
    let mut client = Client::start(&mut scratch.command("mcp wrap cat"));
    let long = format!(r#"{{"method":"x","params":"{}"}}"#, "a".repeat(65 << 20));
    let lines = [
        r#"{ "id": 1.0, "method": "new/one", "x": "\ud800" }"#,
        r#"{"id":1.0,"result":7}"#,
        "a log line\r",
        "",
        "[]",
    ];
    for line in lines {
        client.write(line);
        assert_eq!(client.read_line(), format!("{line}\n"));
    }
    let mut stdin = client.child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::io::Write::write_all(&mut stdin, format!("{long}\n").as_bytes()).unwrap();
        });
        assert!(client.read_line().trim_end() == long);
    });
    drop(stdin);
    assert!(client.leave().status.success());
    assert!(!scratch.path(".tersely").exists());
}

#[test]
fn a_server_that_dies_gives_the_client_an_error() {
    let scratch = Scratch::new();
    for script in ["read line; exit 7", "exit 7", "sleep 600 & read line; exit 7"] {
        let mut client = before_script(&scratch, script);
        let error = client.ask("tools/call", json!({"name": "a"}))["error"].take();
        assert_eq!(error["message"], "tersely: the server sh ended with exit status: 7");
        assert_eq!(client.leave().status.code(), Some(1));
    }
    assert!(
        scratch.run("mcp wrap -- ./absent").error(1).contains("can't start absent: No such file")
    );
}

#[test]
fn no_process_outlives_the_proxy() {
    for is_killed in [false, true] {
        let scratch = Scratch::new();
        let mut client = before_script(
            &scratch,
            "trap '' TERM; sleep 600 & echo $! >grandchild; echo $$ >child; wait",
        );
        let files = ["child", "grandchild"].map(|name| scratch.path(name));
        assert!(files.iter().all(|file| is_running(file)));
        if is_killed {
            client.child.kill().unwrap();
        }
        assert_eq!(client.leave().status.success(), !is_killed);
        eventually("their end", || !files.iter().any(|file| is_running(file)));
    }
}

#[test]
fn stats_count_what_the_model_saw_and_store_none_of_it() {
    let scratch = Scratch::new();
    assert!(scratch.run("stats").stderr.starts_with("Nothing is recorded"));
    let mut client = Client::start(&mut scratch.command("mcp wrap --name fleet --skip raw -- cat"));
    let packed = relayed(&mut client, "list", DEPLOYMENTS);
    assert_eq!(relayed(&mut client, "raw", DEPLOYMENTS), DEPLOYMENTS);
    relayed(&mut client, "echo", "a confidential word");
    assert!(client.leave().status.success());

    let tokens = |text: &str| Tokenizer::default().count(text).unwrap();
    let report: Value = serde_json::from_str(&scratch.run("stats --json").data()).unwrap();
    let row = |row: &Value| {
        json!([
            row["server"],
            row["tool"],
            row["outcome"],
            row["before"],
            row["minified"],
            row["after"]
        ])
    };
    let (before, minified) = (tokens(DEPLOYMENTS), tokens(&tersely::minify(DEPLOYMENTS).unwrap()));
    let expected = json!([
        ["fleet", "echo", "not-json", 3, 3, 3],
        ["fleet", "list", "packed", before, minified, tokens(&packed)],
        ["fleet", "raw", "skipped", before, minified, before],
    ]);
    assert_eq!(report["rows"].as_array().unwrap().iter().map(row).collect::<Value>(), expected);
    let stored = std::fs::read(scratch.path(".tersely/ledger.db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("confidential"));
    assert!(scratch.run("stats --since 2999-01-01").stderr.contains("since 2999-01-01"));
}

#[test]
fn the_ledger_of_format_1_is_read_and_a_loss_is_shown_as_one() {
    let scratch = Scratch::new().with("old.db", include_bytes!("../fixtures/ledger-v1.db"));
    insta::assert_snapshot!(scratch.run("stats --ledger old.db").data());
}

#[test]
fn the_ledger_of_format_2_has_money_teams_and_events() {
    let scratch = Scratch::new().with("old.db", include_bytes!("../fixtures/ledger-v2.db"));
    insta::assert_snapshot!(scratch.run("stats --ledger old.db --by model,team").data());
}

#[test]
fn rows_that_paging_withheld_are_no_saving() {
    let scratch = Scratch::new();
    let rows: Value = (0..3000).map(|id| json!({"id": id, "state": "open"})).collect();
    let mut client = Client::start(&mut scratch.command("mcp wrap --budget 500 -- cat"));
    let page = relayed(&mut client, "list", &format!("{rows:#}"));
    client.leave();

    let shown = tersely::unpack(page.split_once("\nShown: ").unwrap().0).unwrap();
    let report: Value = serde_json::from_str(&scratch.run("stats --json").data()).unwrap();
    assert_eq!(report["rows"][0]["outcome"], "paged");
    assert_eq!(report["total"]["before"], Tokenizer::default().count(&shown).unwrap());
}

#[test]
fn seven_days_are_today_and_the_six_before() {
    let told = Scratch::new().run("stats --since 7d").stderr;
    let first =
        jiff::Timestamp::now().checked_sub(std::time::Duration::from_secs(6 * 24 * 3600)).unwrap();
    assert!(told.contains(&format!("since {}", first.strftime("%F"))), "{told}");
}

#[test]
fn a_ledger_that_cannot_be_used_is_left_alone_and_stops_nothing() {
    let scratch = Scratch::new().with("notes.txt", DEPLOYMENTS);
    let mut client = Client::start(&mut scratch.command("mcp wrap --ledger notes.txt -- cat"));
    assert!(relayed(&mut client, "list", DEPLOYMENTS).starts_with("# packed"));
    assert!(
        String::from_utf8(client.leave().stderr).unwrap().contains("notes.txt is not a ledger")
    );
    assert!(scratch.run("stats --ledger notes.txt").error(1).contains("is not a ledger"));
    assert_eq!(std::fs::read_to_string(scratch.path("notes.txt")).unwrap(), DEPLOYMENTS);
}

#[test]
fn proxies_that_start_at_once_share_a_new_ledger() {
    let scratch = Scratch::new();
    let mut clients: Vec<_> =
        (0..6).map(|_| Client::start(&mut scratch.command("mcp wrap cat"))).collect();
    for client in &mut clients {
        relayed(client, "a", "");
        client.child.stdin.take();
    }
    assert!(clients.into_iter().all(|client| client.leave().stderr.is_empty()));
    assert!(scratch.run("stats --json").data().starts_with(r#"{"total":{"results":6,"#));
}

#[test]
fn a_wrong_flag_is_refused_without_showing_a_key() {
    let scratch = Scratch::new();
    for (flags, status, cause) in [
        ("--url ftp://a/sk-9", 2, "must begin with http"),
        ("--url http://127.0.0.1 --header sk-9", 2, "header 1 is not like"),
        ("--url http://127.0.0.1 --bearer-env sk-9", 1, "is not set"),
        ("--budget 10 cat", 2, "at least 200"),
        ("", 2, "COMMAND"),
    ] {
        let error = scratch.run(&format!("mcp wrap {flags}")).error(status);
        assert!(error.contains(cause) && !error.contains("sk-9"), "{error}");
    }
}
