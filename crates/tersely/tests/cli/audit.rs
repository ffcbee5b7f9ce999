//! `tersely audit`, on small transcripts in each host's format.

use serde_json::{Value, json};
use tersely::Tokenizer;

use crate::scratch::{DEPLOYMENTS, Scratch};

/// A dollar for a fresh token, so that each class has a digit of its own in a cost.
const PRICES: &str = "[prices.m]\ninput = 1e6\ncache-write = 2e6\ncache-read = 1e5\noutput = 1e7\n";

fn project() -> Scratch {
    Scratch::new().with("tersely.toml", PRICES)
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn audit(scratch: &Scratch, arguments: &str) -> Value {
    let outcome = scratch.run(&format!("audit --json {arguments}"));
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    serde_json::from_str(&outcome.stdout).unwrap()
}

fn tokens(report: &Value) -> [i64; 4] {
    ["input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens"]
        .map(|key| report["total"][key].as_i64().unwrap())
}

#[track_caller]
fn assert_money(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-6, "{found} is not {expected}");
}

fn call(id: &str) -> Value {
    json!([{"type": "tool_use", "id": id, "name": "list", "input": {}}])
}

fn result(id: &str) -> Value {
    json!([{"type": "tool_result", "tool_use_id": id, "content": DEPLOYMENTS}])
}

/// The tokens that rewriting saves on the one result of these tests, where it comes first.
fn saved_tokens() -> f64 {
    let request = json!({"messages": [{"content": call("c")}, {"content": result("c")}]});
    let shrunk: Value =
        serde_json::from_str(&tersely::llm::shrink(&request.to_string()).unwrap()).unwrap();
    let count = |text: &str| Tokenizer::default().count(text).unwrap() as f64;
    count(DEPLOYMENTS) - count(shrunk["messages"][1]["content"][0]["content"].as_str().unwrap())
}

fn reply(id: &str, content: Value, [written, read, output]: [i64; 3]) -> Value {
    let usage = json!({"input_tokens": 1, "cache_creation_input_tokens": written, "cache_read_input_tokens": read, "output_tokens": output});
    let message = json!({"id": id, "model": "m", "content": content, "usage": usage});
    json!({"type": "assistant", "timestamp": "2026-05-13T10:00:00Z", "message": message})
}

fn user(content: Value) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": content}})
}

fn with(mut record: Value, key: &str, value: impl Into<Value>) -> Value {
    record[key] = value.into();
    record
}

/// Three requests. The second sends the result first, and the third sends it again.
fn claude(name: &str) -> Vec<Value> {
    let id = |number: u8| format!("{name}{number}");
    vec![
        json!({"type": "summary", "summary": "no message"}),
        user("list them".into()),
        reply(&id(1), json!([{"type": "text", "text": "I will."}]), [1000, 0, 1]),
        reply(&id(1), call(&id(1)), [1000, 0, 10]),
        user(result(&id(1))),
        reply(&id(2), "Here.".into(), [5000, 1000, 10]),
        user("thanks".into()),
        reply(&id(3), "Welcome.".into(), [20, 6000, 10]),
    ]
}

fn codex(session: Value) -> Vec<Value> {
    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    let count = |last: [i64; 2], total: i64| {
        let last =
            json!({"input_tokens": last[0], "cached_input_tokens": last[1], "output_tokens": 10});
        let info = json!({"last_token_usage": last, "total_token_usage": {"input_tokens": total}});
        json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}})
    };
    vec![
        json!({"type": "session_meta", "payload": session}),
        json!({"type": "turn_context", "payload": {"model": "m"}}),
        json!({"type": "event_msg", "payload": {"type": "token_count", "info": null}}),
        item(json!({"type": "function_call", "call_id": "c", "name": "list", "arguments": "{}"})),
        count([1000, 0], 1000),
        item(json!({"type": "function_call_output", "call_id": "c", "output": DEPLOYMENTS})),
        count([1000, 0], 1000),
        item(json!({"type": "message", "role": "assistant", "content": []})),
        count([6000, 1000], 7000),
        json!({"type": "compacted", "payload": {"replacement_history": []}}),
        item(json!({"type": "message", "role": "assistant", "content": []})),
        count([9000, 8000], 16000),
    ]
}

fn gemini() -> Vec<Value> {
    let response = json!({"id": "c", "name": "list", "response": {"output": DEPLOYMENTS}});
    let first = json!({"id": "g1", "type": "gemini", "model": "m", "content": "", "tokens": {"input": 1000, "output": 6, "thoughts": 4}});
    let calls = json!([{"id": "c", "name": "list", "args": {}, "result": [{"functionResponse": response}]}]);
    vec![
        json!({"id": "u1", "type": "user", "content": [{"text": "list them"}]}),
        first.clone(),
        with(first, "toolCalls", calls),
        json!({"id": "u2", "type": "user", "content": [{"functionResponse": response}]}),
        json!({"id": "g2", "type": "gemini", "model": "m", "content": "Here.", "tokens": {"input": 6000, "cached": 1000, "output": 10}}),
    ]
}

#[test]
fn each_class_of_tokens_has_its_price_and_a_result_sent_again_has_the_cached_one() {
    let report = audit(&project().with("a.jsonl", lines(&claude("a"))), "a.jsonl");

    assert_eq!(tokens(&report), [3, 6020, 7000, 30]);
    assert_money(&report["total"]["cost"], 3.0 + 2.0 * 6020.0 + 700.0 + 300.0);
    assert_money(&report["total"]["saved_cost"], saved_tokens() * 2.1);
    assert_money(&report["tools"][0]["saved_cost"], saved_tokens() * 2.1);

    let costliest = &report["costliest"][0];
    assert_eq!(
        json!([costliest["tool"], costliest["kind"], costliest["line"], costliest["times_sent"]]),
        json!(["list", "json", 5, 2])
    );
}

#[test]
fn what_is_logged_twice_counts_once_within_a_file_and_across_files() {
    let once = audit(&project().with("a.jsonl", lines(&claude("a"))), "a.jsonl");
    let doubled: Vec<_> =
        claude("a").into_iter().flat_map(|record| [record.clone(), record]).collect();
    let scratch = project()
        .with("logs/a.jsonl", lines(&doubled))
        .with("logs/resumed.jsonl", lines(&claude("a")[..6]));

    let report = audit(&scratch, "logs");
    assert_eq!(tokens(&report), tokens(&once));
    assert_eq!(report["tools"], once["tools"]);
}

#[test]
fn a_sub_agent_and_a_compaction_each_have_a_context_of_their_own() {
    let main = claude("a");
    let aside = claude("b")
        .into_iter()
        .map(|record| with(with(record, "isSidechain", true), "agentId", "b"));
    let mut records: Vec<_> = main.into_iter().zip(aside).flat_map(<[_; 2]>::from).collect();
    records.push(json!({"type": "system", "subtype": "compact_boundary"}));
    records.extend(claude("c"));

    let report = audit(&project().with("a.jsonl", lines(&records)), "a.jsonl");
    assert_eq!(report["total"]["conversations"], 3);
    assert_money(&report["total"]["saved_cost"], 3.0 * saved_tokens() * 2.1);
}

#[test]
fn a_result_that_is_logged_before_its_call_still_has_its_tool() {
    let mut records = claude("a");
    records.swap(3, 4);
    assert_eq!(
        audit(&project().with("a.jsonl", lines(&records)), "a.jsonl")["tools"][0]["name"],
        "list"
    );
}

#[test]
fn no_more_is_saved_than_the_provider_read() {
    let records =
        [reply("1", call("c"), [0, 0, 0]), user(result("c")), reply("2", "".into(), [0, 9, 0])];
    let report = audit(&project().with("a.jsonl", lines(&records)), "a.jsonl");
    assert!(report["total"]["saved_share"].as_f64().unwrap() < 0.7, "{}", report["total"]);
}

#[test]
fn codex_repeats_its_counts_and_a_fork_repeats_its_parent() {
    let scratch = project()
        .with("logs/a.jsonl", lines(&codex(json!({"id": "a"}))))
        .with("logs/b.jsonl", lines(&codex(json!({"id": "b", "forked_from_id": "a"}))));

    let report = audit(&scratch, "logs");
    assert_eq!(tokens(&report), [7000, 0, 9000, 30]);
    assert_money(&report["total"]["saved_cost"], saved_tokens());

    let other = scratch.with("logs/c.jsonl", lines(&codex(json!({"id": "c"}))));
    assert_eq!(audit(&other, "logs")["total"]["requests"], 6);
}

#[test]
fn gemini_is_read_as_one_object_and_as_lines() {
    let head = json!({"sessionId": "s", "projectHash": "p"});
    let whole = format!("{:#}", with(head.clone(), "messages", gemini()));
    let scratch =
        project().with("a.json", whole).with("a.jsonl", lines(&[vec![head], gemini()].concat()));

    for file in ["a.json", "a.jsonl"] {
        let report = audit(&scratch, file);
        assert_eq!(tokens(&report), [6000, 0, 1000, 20]);
        assert_money(&report["total"]["saved_cost"], saved_tokens());
    }
}

#[test]
fn a_log_of_requests_costs_what_its_last_request_tells_of() {
    let mut messages = vec![json!({"role": "user", "content": "list them"})];
    let mut requests = Vec::new();
    for id in ["a", "b", "c"] {
        requests.push(json!({"model": "m", "messages": messages}));
        messages.push(json!({"role": "assistant", "content": call(id)}));
        messages.push(json!({"role": "user", "content": result(id)}));
    }
    let last = json!({"model": "m", "messages": messages});
    requests.push(last.clone());
    let scratch =
        project().with("log.jsonl", lines(&requests)).with("last.json", format!("{last:#}"));

    let report = audit(&scratch, "last.json");
    assert_eq!(report["total"]["estimated_requests"], 4);
    assert!(tokens(&report).iter().all(|&count| count > 0));
    assert!(report["notes"][0].as_str().unwrap().contains("estimated for 4 of 4"));
    for paths in ["log.jsonl", "log.jsonl last.json"] {
        let found = audit(&scratch, paths);
        assert_eq!((tokens(&found), &found["tools"]), (tokens(&report), &report["tools"]));
    }
}

#[test]
fn a_request_counts_once_though_its_client_changes_or_trims_earlier_messages() {
    for (window, start_of_id) in [(99, "c"), (4, "toolu_01RpbRgsZGGaqoaVYQgo")] {
        let mut turns = Vec::new();
        let mut scratch = project();
        let mut log = Vec::new();

        for number in 0..6 {
            let system = json!({"role": "system", "content": format!("It is 10:0{number}.")});
            let start = [system, json!({"role": "user", "content": "list them"})];
            let messages = [&start, &turns[turns.len().saturating_sub(window)..]].concat();
            log.push(json!({"model": "m", "messages": messages}));
            scratch = scratch.with(&format!("bodies/{number}.json"), log[number].to_string());

            let id = format!("{start_of_id}{number}");
            turns.push(json!({"role": "assistant", "content": call(&id)}));
            turns.push(json!({"role": "user", "content": result(&id)}));
        }

        let scratch = scratch.with("log.jsonl", lines(&log));
        for path in ["log.jsonl", "bodies"] {
            assert_eq!(audit(&scratch, path)["total"]["requests"], 6, "{path}, {window}");
        }
    }
}

#[test]
fn joined_files_are_conversations_of_their_own() {
    let session = |name: &str| {
        Vec::from_iter(claude(name).into_iter().map(|record| with(record, "sessionId", name)))
    };
    let scratch =
        project().with("claude.jsonl", lines(&[session("a"), session("b")].concat())).with(
            "codex.jsonl",
            lines(&[&codex(json!({"id": "a"}))[..9], &codex(json!({"id": "b"}))].concat()),
        );

    assert_money(
        &audit(&scratch, "claude.jsonl")["total"]["saved_cost"],
        2.0 * saved_tokens() * 2.1,
    );
    assert_money(&audit(&scratch, "codex.jsonl")["total"]["saved_cost"], 2.0 * saved_tokens());
}

#[test]
fn codex_may_log_a_count_before_its_reply() {
    let records = codex(json!({"id": "a"}));
    let reordered = [0, 1, 4, 3, 5, 8, 7].map(|index| records[index].clone());
    let report = audit(&project().with("a.jsonl", lines(&reordered)), "a.jsonl");
    assert_money(&report["total"]["saved_cost"], saved_tokens());
}

#[test]
fn with_no_path_it_finds_this_projects_transcripts() {
    let scratch = project();
    let root = scratch.path("").canonicalize().unwrap().display().to_string();
    let name = root.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let started_in = |name: &str, folder: &str| {
        lines(&Vec::from_iter(claude(name).into_iter().map(|record| with(record, "cwd", folder))))
    };
    let session = lines(&[vec![json!({"sessionId": "s", "projectHash": "p"})], gemini()].concat());

    assert!(scratch.run("audit").error(1).contains("no transcripts of this project"));
    let scratch = scratch
        .with(&format!("home/.claude/projects/{name}/a.jsonl"), lines(&claude("a")))
        .with(
            &format!("home/.claude/projects/{name}/a/subagents/agent-b.jsonl"),
            lines(&claude("b")),
        )
        .with(
            &format!("home/.claude/projects/{name}-web/c.jsonl"),
            started_in("c", &format!("{root}/web")),
        )
        .with(
            &format!("home/.claude/projects/{name}-web/d.jsonl"),
            started_in("d", &format!("{root}-web")),
        )
        .with("home/.claude/projects/-other/e.jsonl", lines(&claude("e")))
        .with("home/.codex/sessions/2026/a.jsonl", lines(&codex(json!({"id": "a", "cwd": root}))))
        .with(
            "home/.codex/sessions/2026/b.jsonl",
            lines(&codex(json!({"id": "b", "cwd": "/other"}))),
        )
        .with("home/.gemini/tmp/app/.project_root", &root)
        .with("home/.gemini/tmp/app/chats/session.jsonl", session);

    assert_eq!(audit(&scratch, "")["total"]["files"], 5);
    assert_eq!(audit(&scratch, "--all")["total"]["files"], 8);
    assert!(!scratch.path(".tersely").exists());
}

#[test]
fn a_transcript_may_be_a_list_or_come_from_windows() {
    let windows = format!("\u{feff}{}", lines(&claude("a")).replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let list = format!("{:#}", Value::from(claude("a")));

    for bytes in [windows.into_bytes(), utf16, list.into_bytes()] {
        assert_eq!(tokens(&audit(&project().with("a.json", bytes), "a.json")), [3, 6020, 7000, 30]);
    }
}

#[test]
fn damage_is_reported_and_skipped() {
    let text = lines(&claude("a"));
    let damaged = [
        b"{\"type\":\"user\",\"mess\n",
        text.as_bytes(),
        b"\xff\n{\"type\":\"user\",\"message\":7}",
    ]
    .concat();
    let scratch = project().with("a.jsonl", damaged).with("other.json", "{}");

    let outcome = scratch.run("audit a.jsonl other.json --json");
    assert_eq!(tokens(&serde_json::from_str(&outcome.stdout).unwrap()), [3, 6020, 7000, 30]);
    for told in [
        "a.jsonl, line 1: the JSON is cut off",
        "line 10: it is not UTF-8",
        "line 11: invalid type",
        "other.json: it is neither",
    ] {
        assert!(outcome.stderr.contains(told), "{}", outcome.stderr);
    }
    assert!(scratch.run("audit missing.jsonl").error(1).contains("can't read missing.jsonl"));
}

#[test]
fn a_model_with_no_price_has_tokens_only_and_a_small_saving_is_called_so() {
    let scratch = Scratch::new().with("a.jsonl", lines(&claude("a")));
    let report = audit(&scratch, "a.jsonl");
    assert_eq!((tokens(&report), &report["total"]["cost"]), ([3, 6020, 7000, 30], &Value::Null));
    assert_money(&audit(&scratch, "a.jsonl --model claude-sonnet-4-5")["total"]["cost"], 0.025_134);
    assert!(scratch.run("audit a.jsonl --model nobody").error(2).contains("no price"));

    let chat =
        project().with("a.jsonl", lines(&[user("hi".into()), reply("1", "hi".into(), [9, 0, 9])]));
    assert!(chat.run("audit a.jsonl").data().contains("too small to bother with."));
}

#[test]
fn the_page_has_names_as_text_and_no_content_and_replaces_no_transcript() {
    let transcript = lines(&claude("a")).replace("\"list\"", "\"<script>\"");
    let scratch = project().with("a.jsonl", &transcript);
    let outcome = scratch.run("audit a.jsonl --html audit.html");
    insta::assert_snapshot!(outcome.stdout);

    let page = std::fs::read_to_string(scratch.path("audit.html")).unwrap();
    assert!(page.contains("<svg") && page.contains("&lt;script&gt;") && !page.contains("<script"));
    let words = DEPLOYMENTS.split('"').skip(1).step_by(2);
    assert_eq!(words.filter(|word| word.len() > 9).find(|word| page.contains(word)), None);

    assert!(scratch.run("audit --html a.jsonl").error(2).contains("is not a page"));
    assert_eq!(std::fs::read_to_string(scratch.path("a.jsonl")).unwrap(), transcript);
}
