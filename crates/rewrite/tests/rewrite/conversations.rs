//! Seeded conversations, in the forms of the three APIs.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Api {
    Chat,
    Responses,
    Anthropic,
}

pub(crate) const APIS: [Api; 3] = [Api::Chat, Api::Responses, Api::Anthropic];

/// A tool, its arguments and its result.
pub(crate) type Turn = (&'static str, Value, String);

fn quoted(text: &str) -> Value {
    text.into()
}

/// Written out, so that the order of keys depends on no library.
pub(crate) fn request(api: Api, settings: &str, turns: &[Turn]) -> String {
    let turn = |(number, (tool, arguments, result)): (usize, &Turn)| {
        let (id, spelled, result) =
            (format!("\"c{number}\""), quoted(&arguments.to_string()), quoted(result));
        match api {
            Api::Chat => format!(
                r#",{{"role":"assistant","tool_calls":[{{"id":{id},"function":{{"name":"{tool}","arguments":{spelled}}}}}]}},
 {{"role":"tool", "tool_call_id":{id}, "content":{result}}}"#
            ),
            Api::Responses => format!(
                r#",{{"type":"function_call","call_id":{id},"name":"{tool}","arguments":{spelled}}},
 {{"type":"function_call_output", "call_id":{id}, "output":{result}}}"#
            ),
            Api::Anthropic => format!(
                r#",{{"role":"assistant","content":[{{"type":"tool_use","id":{id},"name":"{tool}","input":{arguments}}}]}},
 {{"role":"user","content":[{{"type":"tool_result", "tool_use_id":{id}, "content":[{{"type":"text","text":{result},"cache_control":{{}}}}]}}]}}"#
            ),
        }
    };
    let list = if matches!(api, Api::Responses) { "input" } else { "messages" };
    let turns: String = turns.iter().enumerate().map(turn).collect();
    format!(
        r#"{{"model":"m", "temperature":1.00,{settings}"{list}":[{{"role":"user","content":{}}}{turns}]}}"#,
        quoted(&order(1, 3))
    )
}

/// The results of a request that `request` wrote.
pub(crate) fn results(request: &str) -> Vec<String> {
    let request: Value = serde_json::from_str(request).unwrap();
    let turns = request.get("input").unwrap_or(&request["messages"]).as_array().unwrap();
    let text = |turn: &Value| {
        ["/output", "/content", "/content/0/content/0/text"]
            .iter()
            .find_map(|place| Some(turn.pointer(place)?.as_str()?.to_owned()))
    };
    turns.iter().skip(2).step_by(2).map(|turn| text(turn).unwrap()).collect()
}

pub(crate) fn order(id: u64, lines: u64) -> String {
    let line = |n| {
        format!(
            r#"{{"sku": "K-{}", "quantity": {}, "price": {}.50, "in_stock": {}}}"#,
            (id + n) * 7919 % 997,
            1 + n % 4,
            id * n % 90,
            n % 5 > 0
        )
    };
    format!(
        r#"{{"order_id": {id}, "customer": {{"name": "Zoë {}", "tier": "gold"}}, "status": "open", "ledger": 12345678901234567890{id}, "url": "https://shop.example/v2/orders/{id}", "lines": [{}]}}"#,
        id % 3,
        (1..=lines).map(line).collect::<Vec<_>>().join(", ")
    )
}

/// Results that are new, repeated, slightly changed, small and no JSON. The generator is our own, so that it never changes.
pub(crate) fn conversation(mut seed: u64, turns: usize) -> Vec<Turn> {
    let mut below = |limit: u64| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) % limit
    };
    let mut turn = || {
        let id = 1 + below(6);
        let order = order(id, id + below(2));
        match below(9) {
            0 => ("ship", json!({}), order.replace("open", "shipped")),
            1 => ("ping", json!({}), r#"{"ok": true}"#.into()),
            2 => ("shell", json!({"command": "make"}), format!("built {id}\n{{")),
            3 => ("read_file", json!({"path": "order.json"}), order),
            4 => (
                "search",
                json!({}),
                format!(
                    "[{}]",
                    (0..id).map(|n| self::order(n + below(40), 1)).collect::<Vec<_>>().join(",\n")
                ),
            ),
            5 => (
                "note",
                json!({}),
                json!([format!(
                    "result {id} with changes {{}}\n\"\"\"\n# packed result 1\n{order}"
                )])
                .to_string(),
            ),
            _ => ("get_order", json!({"id": id}), order),
        }
    };
    (0..turns).map(|_| turn()).collect()
}
