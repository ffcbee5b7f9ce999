//! The shapes in which each provider carries a result.

use serde_json::{Value, json};

use crate::conversations::order;
use crate::support::{lines, restore, shrink};

fn data(id: u64) -> Value {
    json!(
        (0..9)
            .map(|n| json!({"id": id * 100 + n, "state": "open", "title": format!("task {n}")}))
            .collect::<Vec<_>>()
    )
}

fn log() -> String {
    lines(0..30, |n| {
        format!("2026-03-09T14:02:11.{n:03}Z worker {n} has finished its share of the queue")
    })
}

/// Shrinks a request, and checks that it comes back as it was and that shrinking it again changes nothing.
fn shrunk(request: &Value) -> Value {
    let shrunk = shrink(&request.to_string()).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&restore(&shrunk).unwrap()).unwrap(), *request);
    assert_eq!(shrink(&shrunk).unwrap(), shrunk);
    serde_json::from_str(&shrunk).unwrap()
}

fn is_packed(request: &Value, pointer: &str) -> bool {
    request
        .pointer(pointer)
        .and_then(Value::as_str)
        .is_some_and(|text| text.starts_with("# packed "))
}

#[test]
fn gemini_gives_values_and_texts_and_answers_calls_in_their_order() {
    let call = |name, args| json!({"functionCall": {"name": name, "args": args}});
    let answer = |name, response| json!({"functionResponse": {"name": name, "response": response}});
    let file = serde_json::to_string_pretty(&data(3)).unwrap();
    let request = json!({"contents": [
        {"role": "model", "parts": [call("tasks", json!({})), call("run", json!({"command": "cat a.json"})), call("run", json!({"command": "make"})), call("tasks", json!({"page": 2}))]},
        {"role": "user", "parts": [
            answer("tasks", json!({"items": data(1)})),
            answer("run", json!({"output": file})),
            answer("run", json!({"code": 2, "output": log()})),
            answer("tasks", json!({"result": data(2).to_string()})),
        ]},
    ]});

    let shrunk = shrunk(&request);
    let packed = [(0, "output"), (1, "output"), (2, "output"), (3, "result")].map(|(part, key)| {
        is_packed(&shrunk, &format!("/contents/1/parts/{part}/functionResponse/response/{key}"))
    });
    assert_eq!(packed, [true, false, true, true]);
}

#[test]
fn bedrock_gives_json_blocks_and_text_blocks() {
    let request = json!({"messages": [
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "a", "name": "tasks", "input": {}}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "a", "status": "error", "content": [
            {"json": {"items": data(1)}}, {"image": {"format": "png"}}, {"text": log()},
        ]}}]},
    ]});
    let shrunk = shrunk(&request);
    assert!([0, 2].iter().all(|block| is_packed(
        &shrunk,
        &format!("/messages/1/content/0/toolResult/content/{block}/text")
    )));
}

#[test]
fn a_list_that_comes_as_a_block_for_each_item_becomes_one_table() {
    let mut blocks: Vec<_> = data(1)
        .as_array()
        .unwrap()
        .iter()
        .map(|item| json!({"type": "text", "text": item.to_string()}))
        .collect();
    blocks[8]["cache_control"] = json!({"type": "ephemeral"});
    let request = json!({"messages": [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "tasks", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "status": "failed", "content": blocks}]},
    ]});

    let shrunk = shrunk(&request);
    let [block] = &shrunk["messages"][1]["content"][0]["content"].as_array().unwrap()[..] else {
        panic!("{shrunk}")
    };
    assert!(block["text"].as_str().unwrap().contains("[9 rows"));
    assert_eq!(block["cache_control"]["type"], "ephemeral");
}

#[test]
fn responses_has_shell_calls_namespaces_and_programs() {
    let shell = |id, command| json!({"type": "shell_call", "call_id": id, "action": {"commands": [command]}});
    let output = |id| json!({"type": "shell_call_output", "call_id": id, "output": [{"stdout": data(1).to_string(), "stderr": log(), "outcome": {"type": "exit", "exit_code": 1}}]});
    let request = json!({"input": [
        shell("a", "make report"), output("a"),
        shell("b", "cat report.json"), output("b"),
        {"type": "function_call", "call_id": "c", "namespace": "mcp__files", "name": "tasks", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": data(2).to_string()},
        {"type": "function_call_output", "call_id": "c", "caller": {"type": "program", "caller_id": "p"}, "output": data(3).to_string()},
        {"type": "function_call", "call_id": "d", "name": "tasks", "arguments": "{\"cut"},
        {"type": "function_call_output", "call_id": "d", "output": data(4).to_string()},
    ]});

    let shrunk = shrunk(&request);
    let places = [
        "1/output/0/stdout",
        "1/output/0/stderr",
        "3/output/0/stdout",
        "5/output",
        "6/output",
        "8/output",
    ];
    assert_eq!(
        places.map(|place| is_packed(&shrunk, &format!("/input/{place}"))),
        [true, true, false, true, false, false]
    );
}

#[test]
fn results_build_on_each_other_unless_the_server_may_drop_some() {
    let turn = |id| {
        [
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "get_order", "input": {}}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": tersely_pack::minify(&order(1, 9)).unwrap()}]}),
        ]
    };
    let builds = |key: &str, setting: Value, between: &[Value]| {
        let messages = [&turn("a")[..], between, &turn("b")].concat();
        shrunk(&json!({key: setting, "messages": messages}))
            .to_string()
            .contains("same as result 1")
    };
    let edits = |kinds: &[&str]| json!({"edits": kinds.iter().map(|kind| json!({"type": kind})).collect::<Vec<_>>()});

    assert!(builds("context_management", edits(&["clear_thinking_20251015"]), &[]));
    assert!(builds("thread", json!({"type": "create"}), &[]));
    assert!(!builds(
        "context_management",
        edits(&["clear_thinking_20251015", "clear_tool_uses_20250919"]),
        &[]
    ));
    assert!(!builds("context_management", json!([{"type": "compaction"}]), &[]));
    assert!(!builds("thread", json!({"type": "continue", "previous_message_id": "m"}), &[]));
    assert!(!builds(
        "model",
        json!("m"),
        &[json!({"role": "assistant", "content": [{"type": "compaction", "content": "so far"}]})]
    ));
}
