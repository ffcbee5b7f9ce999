//! What a relay does to each kind of message.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tersely_pack::{minify, unpack};
use tersely_rewrite::Rewriter;
use tersely_stats::Outcome;

use super::Options;
use super::relay::Relay;
use super::rpc::Request;

fn rows() -> Value {
    (0..40)
        .map(|n| json!({"id": n, "state": "open", "title": format!("issue {}", n * 37)}))
        .collect()
}

fn text(text: impl ToString) -> Value {
    json!({"type": "text", "text": text.to_string()})
}

fn unpacked(part: &Value) -> Value {
    let text = part["text"].as_str().unwrap();
    assert!(text.starts_with("# packed JSON, "), "{text}");
    serde_json::from_str(&unpack(text).unwrap()).unwrap()
}

struct Rig(Relay);

impl Rig {
    fn new(options: Options) -> Self {
        Self::for_client("claude-code", options)
    }

    fn for_client(name: &str, options: Options) -> Self {
        let mut rig = Self(Relay::new(&options, "test"));
        rig.exchange("initialize", json!({"clientInfo": {"name": name}}), json!({}));
        rig
    }

    fn ask(&mut self, method: &str, params: Value) -> Option<String> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.0.client_says(&Request::all_in(request.to_string().as_bytes()))
    }

    /// The result that the client gets, if it is not the server's own line.
    fn exchange(&mut self, method: &str, params: Value, result: Value) -> Option<Value> {
        assert_eq!(self.ask(method, params), None);
        let line = self.0.server_says(json!({"id": 1, "result": result}).to_string().as_bytes())?;
        Some(serde_json::from_str::<Value>(&line).unwrap()["result"].take())
    }

    fn call(&mut self, result: Value) -> Option<Value> {
        self.exchange("tools/call", json!({"name": "search"}), result)
    }

    fn outcome(&self) -> Outcome {
        self.0.entries.last().unwrap().outcome
    }
}

fn rig() -> Rig {
    Rig::new(Options::default())
}

#[test]
fn json_is_packed_and_all_around_it_keeps_its_spelling() {
    let mut rig = rig();
    rig.ask("tools/call", json!({"name": "search"}));
    let line = |data: &str| {
        let image = r#"{"type":"image","data":"AA==","size":1.50}"#;
        format!(
            r#"{{"x":1e3,"id":1,"result":{{"content":[{image},{{"text":{},"type":"text","new":[ 1 ]}}],"_meta":{{"n":12345678901234567890123}}}}}}"#,
            json!(data)
        )
    };
    let data = format!(r#"{{"big":12345678901234567890123,"price":1.10,"rows":{:#}}}"#, rows());
    let said = rig.0.server_says(line(&data).as_bytes()).unwrap();
    let packed =
        serde_json::from_str::<Value>(&said).unwrap()["result"]["content"][1]["text"].take();
    let packed = packed.as_str().unwrap();
    assert!(packed.starts_with("# packed JSON, complete: "));
    assert_eq!(
        (said, unpack(packed).unwrap()),
        (line(packed) + "\n", minify(&data).unwrap().into())
    );
}

#[test]
fn no_result_builds_on_an_earlier_one() {
    let mut rig = rig();
    let first = rig.call(json!({"content": [text(rows())]}));
    assert!(first.is_some() && first == rig.call(json!({"content": [text(rows())]})));
}

#[test]
fn what_is_not_worth_or_safe_to_pack_is_unchanged_and_says_why() {
    let for_user =
        json!({"type": "text", "text": rows().to_string(), "annotations": {"audience": ["user"]}});
    for (result, outcome) in [
        (json!({"content": [text(r#"{"ok":true}"#)]}), Outcome::NotSmaller),
        (json!({"content": [text("{}")], "structuredContent": {}}), Outcome::NotSmaller),
        (
            json!({"content": [text("a\nb")], "structuredContent": {"content": "a\nb"}}),
            Outcome::NotJson,
        ),
        (json!({"content": [for_user]}), Outcome::NoText),
        (
            json!({"content": [{"type": "resource", "resource": {"text": rows().to_string()}}]}),
            Outcome::NoText,
        ),
    ] {
        let mut rig = rig();
        assert_eq!((rig.call(result.clone()), rig.outcome()), (None, outcome), "{result}");
    }
}

#[test]
fn text_that_is_not_one_json_value_is_rewritten_too() {
    let log = "2026-03-01 10:00:00 WARN db.pool: waiting for a connection\n".repeat(30);
    for (original, is_error) in [
        (format!("Found: {}", rows()), false),
        (format!("{0}\n{0}", rows()), false),
        (rows().to_string()[..900].to_owned(), false),
        (log.clone(), false),
        (log, true),
    ] {
        let mut rig = rig();
        let result = rig.call(json!({"content": [text(&original)], "isError": is_error})).unwrap();

        let shown = result["content"][0]["text"].as_str().unwrap();
        assert!(shown.len() < original.len());
        assert_eq!(tersely_rewrite::restore(shown).unwrap(), original);
        assert_eq!((&result["isError"], rig.outcome()), (&json!(is_error), Outcome::Packed));
    }
}

#[test]
fn a_list_sent_as_a_block_for_each_item_becomes_one_table() {
    let blocks: Vec<_> = rows().as_array().unwrap().iter().map(text).collect();
    let result = rig().call(json!({"content": blocks})).unwrap();

    let [only] = &result["content"].as_array().unwrap()[..] else { panic!("{result}") };
    assert_eq!(unpacked(only), rows());
}

#[test]
fn a_file_and_a_tool_that_is_not_chosen_stay_whole() {
    let mut rig = Rig::new(Options {
        rewriter: Rewriter {
            selection: tersely_rewrite::Selection { only: Vec::new(), skip: vec!["raw_*".into()] },
            ..Rewriter::default()
        },
        budget: Some(200),
        ..Options::default()
    });
    for (call, outcome) in [
        (json!({"name": "read_text_file", "arguments": {"path": "a.json"}}), Outcome::File),
        (json!({"name": "shell", "arguments": {"command": "cat a.json"}}), Outcome::File),
        (json!({"name": "raw_rows"}), Outcome::Skipped),
    ] {
        assert_eq!(
            (rig.exchange("tools/call", call, json!({"content": [text(rows())]})), rig.outcome()),
            (None, outcome)
        );
    }
}

#[test]
fn structured_content_is_carried_in_the_text_once() {
    let (rows, each) = (
        rows(),
        rows().as_array().unwrap().iter().map(|row| text(format!("{row:#}"))).collect::<Value>(),
    );
    for (content, structured, data) in [
        (
            json!([text(format!("{:#}", json!({"rows": rows})))]),
            json!({"rows": rows}),
            json!({"rows": rows}),
        ),
        (json!([text(&rows)]), json!({"rows": rows}), json!({"rows": rows})),
        (each, json!({"result": rows}), json!({"result": rows})),
        (json!([text(&rows)]), json!({"content": rows.to_string()}), rows.clone()),
        (json!([]), json!({"rows": rows}), json!({"rows": rows})),
    ] {
        let result =
            rig().call(json!({"content": content, "structuredContent": structured})).unwrap();
        assert_eq!(
            (result.get("structuredContent"), result["content"].as_array().unwrap().len()),
            (None, 1)
        );
        assert_eq!(unpacked(&result["content"][0]), data);
    }
}

#[test]
fn where_text_and_structured_content_differ_both_are_kept() {
    let content = [text("3 rows were hidden"), text(r#"{"page":2}"#)];
    let result =
        rig().call(json!({"content": content, "structuredContent": {"rows": rows()}})).unwrap();
    assert_eq!(result["content"].as_array().unwrap()[..2], content);
    assert_eq!(unpacked(&result["content"][2]), json!({"rows": rows()}));
}

#[test]
fn output_schemas_go_with_structured_content_or_stay_with_it() {
    let tool = |name, input: Value| json!({"name": name, "inputSchema": input, "outputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}});
    let tools = json!({"tools": [tool("search", json!({"type": "object"})), tool("read", json!({"required": ["path"]}))]});
    let result = json!({"content": [text(rows())], "structuredContent": {"rows": rows()}});
    let (mut rig, mut expected) = (rig(), tools.clone());
    expected["tools"][0].as_object_mut().unwrap().remove("outputSchema");
    assert_eq!(rig.exchange("tools/list", json!({}), tools.clone()), Some(expected));
    assert_eq!(rig.exchange("tools/call", json!({"name": "read"}), result.clone()), None);

    let mut keeping = Rig::new(Options { keep_structured: true, ..Options::default() });
    assert_eq!(keeping.exchange("tools/list", json!({}), tools), None);
    let kept = keeping.call(result).unwrap();
    assert_eq!(
        (&kept["structuredContent"]["rows"], unpacked(&kept["content"][0])),
        (&rows(), rows())
    );
}

#[test]
fn a_result_over_the_budget_is_paged_and_our_tool_answers_for_the_rest() {
    let mut rig = Rig::new(Options { budget: Some(200), ..Options::default() });
    let listed =
        rig.exchange("tools/list", json!({}), json!({"tools": [], "nextCursor": "2"})).unwrap();
    assert_eq!(listed["tools"][0]["name"], "tersely_more");
    assert_eq!(rig.exchange("tools/list", json!({"cursor": "2"}), json!({"tools": []})), None);
    let mut result = rig.call(json!({"content": [text(rows())], "structuredContent": {"content": rows().to_string()}})).unwrap();
    assert_eq!((result.get("structuredContent"), rig.outcome()), (None, Outcome::Paged));
    let mut all = unpacked(&result["content"][0]).as_array().unwrap().clone();
    while let Some((shown, call)) =
        result["content"][1]["text"].as_str().unwrap().split_once("Next: tersely_more ")
    {
        assert!(shown.contains(" of 40 rows"));
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28"});
        let params = json!({"name": "tersely_more", "arguments": serde_json::from_str::<Value>(call).unwrap(), "_meta": meta});
        result = serde_json::from_str::<Value>(&rig.ask("tools/call", params).unwrap()).unwrap()["result"].take();
        assert_eq!((&result["resultType"], rig.outcome()), (&json!("complete"), Outcome::More));
        all.extend(unpacked(&result["content"][0]).as_array().unwrap().clone());
    }
    assert_eq!(Value::from(all), rows());
    let wrong = rig
        .ask("tools/call", json!({"name": "tersely_more", "arguments": {"id": "x", "offset": -1}}))
        .unwrap();
    assert!(
        wrong.contains("wrong arguments: offset") && wrong.contains(r#""isError":true"#),
        "{wrong}"
    );
}

#[test]
fn paging_keeps_labels_by_their_data_and_never_makes_a_result_larger() {
    let (mut rig, prose) =
        (Rig::new(Options { budget: Some(300), ..Options::default() }), "Some prose. ".repeat(900));
    assert_eq!(rig.call(json!({"content": [text(&prose)], "structuredContent": {"n": 300}})), None);
    let many =
        Value::from([rows(), rows(), rows()].map(|rows| rows.as_array().unwrap().clone()).concat());
    let parts = [text("Open:"), text(&many), text("Total:"), text(203)];
    let result = rig.call(json!({"content": parts})).unwrap();
    assert_eq!([0, 3, 4].map(|place| &result["content"][place]), [&parts[0], &parts[2], &parts[3]]);
    let deep =
        ["a", "b", "c", "d", "e"].iter().fold(many.clone(), |inner, key| json!({*key: inner}));
    assert!(
        rig.call(json!({"content": [text(deep)]}))
            .unwrap()
            .to_string()
            .contains("of 120 rows in /e/d/c/b/a")
    );
    for result in [
        json!({"content": [text(&prose)], "structuredContent": {"rows": many}}),
        json!({"content": [text(json!({&prose: 1}))]}),
    ] {
        assert!(rig.call(result).unwrap().to_string().contains("Next: tersely_more"));
        assert!(Rewriter::default().fits(&rig.0.entries.pop().unwrap().after.unwrap(), 300));
    }
}

#[test]
fn the_result_of_a_task_is_packed_in_both_revisions() {
    let (mut rig, result, task) =
        (rig(), json!({"content": [text(rows())]}), json!({"taskId": "t"}));
    assert_eq!(rig.call(json!({"task": task})), None);
    assert_eq!(rig.exchange("tasks/get", task.clone(), json!({"status": "working"})), None);
    assert_eq!(
        unpacked(
            &rig.exchange("tasks/result", task.clone(), result.clone()).unwrap()["content"][0]
        ),
        rows()
    );
    assert_eq!(rig.call(json!({"resultType": "task", "taskId": "t"})), None);
    assert_eq!(
        unpacked(
            &rig.exchange("tasks/get", task, json!({"result": result})).unwrap()["result"]["content"]
                [0]
        ),
        rows()
    );
}

#[test]
fn only_the_answer_to_a_call_is_touched() {
    let (mut rig, result) = (rig(), json!({"content": [text(rows())]}));
    assert_eq!(rig.exchange("x/unknown", json!({"name": "search"}), result.clone()), None);
    assert_eq!(
        rig.call(json!({"resultType": "input_required", "content": result["content"]})),
        None
    );
    rig.ask("tools/call", json!({"name": "search"}));
    let mut says = |message: Value| rig.0.server_says(message.to_string().as_bytes());
    // The server numbers its own requests, and "1" is not 1.
    assert_eq!(says(json!({"id": 1, "method": "sampling/createMessage", "result": result})), None);
    assert_eq!(says(json!({"id": "1", "result": result})), None);
    assert!(
        says(json!([{"method": "notifications/progress"}, {"id": 1, "result": result}]))
            .unwrap()
            .contains("# packed")
    );
}

#[test]
fn open_requests_get_an_error_when_the_server_is_gone_but_cancelled_ones_do_not() {
    let mut rig = rig();
    for line in [
        r#"{"id":"a","method":"x"}"#,
        r#"{"id":7,"method":"x"}"#,
        r#"{"id":9,"result":{}}"#,
        r#"{"method":"notifications/cancelled","params":{"requestId":7}}"#,
    ] {
        rig.0.client_says(&Request::all_in(line.as_bytes()));
    }
    let error = json!({"jsonrpc": "2.0", "id": "a", "error": {"code": -32603, "message": "tersely: it died"}});
    assert_eq!(serde_json::from_str::<Value>(&rig.0.server_is_gone("it died")).unwrap(), error);
    assert!(rig.ask("ping", json!({})).unwrap().contains("it died"));
}

fn any_message() -> impl Strategy<Value = Value> {
    let key = prop::sample::select(
        &[
            "content",
            "text",
            "type",
            "structuredContent",
            "tools",
            "name",
            "result",
            "task",
            "annotations",
        ][..],
    );
    let leaf = prop::sample::select(vec![
        Value::Null,
        json!(1),
        json!("text"),
        json!(""),
        rows().to_string().into(),
        rows(),
        text(rows()),
    ]);
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            3 => prop::collection::vec((key.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_result_of_any_shape_is_unchanged_or_costs_fewer_tokens(result in any_message()) {
        let mut rig = rig();
        rig.exchange("tools/list", json!({}), result.clone());
        if rig.call(result).is_some() {
            let (entry, rewriter) = (rig.0.entries.pop().unwrap(), Rewriter::default());
            prop_assert!(rewriter.tokens(&entry.after.unwrap()) < rewriter.tokens(&entry.before));
        }
        prop_assert!(rig.0.is_idle());
    }
}

fn listing(extra: Value) -> Value {
    json!({"tools": [{"name": "search", "inputSchema": {}, "outputSchema": {"type": "object"}, "_meta": extra}]})
}

fn structured_result() -> Value {
    let data = json!({"rows": rows()});
    json!({"content": [text(&data)], "structuredContent": data})
}

#[test]
fn a_client_that_is_not_known_keeps_the_schema_and_the_structured_content() {
    let mut rig = Rig::for_client("some-agent", Options::default());
    assert_eq!(rig.exchange("tools/list", json!({}), listing(json!({}))), None);
    let result = rig.call(structured_result()).unwrap();
    assert_eq!(result["structuredContent"], json!({"rows": rows()}));
    assert_eq!(unpacked(&result["content"][0]), json!({"rows": rows()}));
}

#[test]
fn what_a_script_or_a_widget_reads_is_left_alone() {
    for (client, meta) in [
        ("codex-mcp-client", json!({})),
        ("claude-code", json!({"ui": {"resourceUri": "ui://board"}})),
        ("some-agent", json!({"openai/outputTemplate": "ui://board"})),
    ] {
        let mut rig = Rig::for_client(client, Options::default());
        assert_eq!(rig.exchange("tools/list", json!({}), listing(meta)), None);
        assert_eq!(rig.call(structured_result()), None, "{client}");
        assert_eq!(rig.call(json!({"content": [text(rows())]})), None, "{client}");
        assert_eq!(rig.outcome(), Outcome::Program);
    }
}

#[test]
fn a_client_may_name_itself_in_each_request() {
    let mut rig = Rig(Relay::new(&Options::default(), "test"));
    let meta = json!({"io.modelcontextprotocol/clientInfo": {"name": "Visual Studio Code"}});
    let listed = rig.exchange("tools/list", json!({"_meta": meta}), listing(json!({}))).unwrap();
    assert_eq!(listed["tools"][0].get("outputSchema"), None);
    assert_eq!(rig.call(structured_result()).unwrap().get("structuredContent"), None);
}
