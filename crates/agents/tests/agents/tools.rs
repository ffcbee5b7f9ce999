use serde_json::{Value, json};
use tersely_agents::tools::{Provider, Tools};
use tersely_message::ail::Extensions;
use tersely_pack::{Codebook, Learner};

const GAME: &str = "META:ext:GAME_V1|schema:{cmds:[MOVE,HIT],keys:{hp:int,at:point,path:list,name:str,tree:tree,gear:[1,2]},enums:{side:[red,blue]},types:{point:{x:float,y:float},tree:{left:tree,right:tree}}}";

fn learned(sample: impl Fn(u32) -> String) -> Codebook {
    let mut learner = Learner::new();
    learner.add(&(1..60).map(sample).collect::<Vec<_>>().join("\n")).unwrap();
    learner.learn().unwrap().codebook
}

fn tools() -> Tools {
    let mut extensions = Extensions::new();
    extensions.load(GAME).unwrap();
    let readings = learned(|n| {
        format!(
            r#"{{"event":"reading","unit":"celsius","sensor":{n},"calibrated":true,"value":{}.5}}"#,
            n * 7
        )
    });
    let orders = learned(|n| {
        format!(
            r#"{{"sender":"desk","command":"SHOP.ORDER","payload":{{"kind":"purchase","currency":"EUR","item":{n}}}}}"#
        )
    });
    Tools::new().extensions(extensions).codebook(&readings).codebook(&orders)
}

/// OpenAI's rules for strict mode.
fn assert_strict(schema: &Value, depth: usize) {
    let allowed = [
        "type",
        "description",
        "properties",
        "required",
        "additionalProperties",
        "items",
        "enum",
        "anyOf",
    ];
    assert!(
        depth <= 10
            && schema.as_object().unwrap().keys().all(|key| allowed.contains(&key.as_str())),
        "{schema}"
    );
    assert!(schema.get("type").is_some() != schema.get("anyOf").is_some(), "{schema}");
    let is = |kind: &str| schema["type"].to_string().contains(kind);
    if is("object") {
        let properties = schema["properties"].as_object().unwrap();
        let required = schema["required"].as_array().unwrap();
        assert!(
            schema["additionalProperties"] == false && properties.len() == required.len(),
            "{schema}"
        );
        for key in required {
            assert_strict(&properties[key.as_str().unwrap()], depth + 1);
        }
    }
    if is("array") {
        assert_strict(&schema["items"], depth + 1);
    }
    for choice in schema["anyOf"].as_array().into_iter().flatten() {
        assert_strict(choice, depth);
    }
}

#[test]
fn each_definition_is_strict_and_the_same_for_each_provider() {
    let [chat, responses, anthropic] =
        [Provider::OpenAi, Provider::OpenAiResponses, Provider::Anthropic].map(|provider| {
            serde_json::from_str::<Vec<Value>>(&tools().definitions(provider).unwrap()).unwrap()
        });
    let names: Vec<_> = anthropic.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["send_note", "send_command", "send_game", "send_celsius", "send_shop"]);
    for ((chat, responses), anthropic) in chat.iter().zip(&responses).zip(&anthropic) {
        let schema = &chat["function"]["parameters"];
        assert_strict(schema, 1);
        assert!(
            chat["function"]["strict"] == true
                && responses["strict"] == true
                && schema["type"] == "object"
        );
        assert!(responses["parameters"] == *schema && anthropic["input_schema"] == *schema);
    }
}

#[test]
fn a_call_becomes_a_message() {
    for (tool, arguments, message) in [
        (
            "send_command",
            r#"{"to":"b, c","command":"DO","fields":[{"key":"z","value":1.10},{"key":"a","value":"[1,\"x|y\"]"}],"body":"why"}"#,
            "desk→[b,c]:DO:z:1.10|a:[1,\"x|y\"]\n---\nwhy",
        ),
        (
            "send_command",
            r#"{"to":"<pool>","command":"do","fields":{"n":12345678901234567890123}}"#,
            "desk→<pool>:DO:n:12345678901234567890123",
        ),
        (
            "send_game",
            r#"{"to":"*","command":"MOVE","fields":{"hp":null,"at":{"x":1,"y":2.5},"path":"[1,2]","name":"[1]"},"other_fields":[{"key":"ttl","value":"5s"}],"body":null}"#,
            r#"desk→*:GAME.MOVE:at:{x:1,y:2.5}|path:[1,2]|name:"[1]"|ttl:5s"#,
        ),
        (
            "send_celsius",
            r#"{"to":"b","values":{"sensor":7,"value":1.50,"unit":null}}"#,
            "desk→b:DATA:event:reading|unit:celsius|sensor:7|calibrated:T|value:1.50",
        ),
        (
            "send_shop",
            r#"{"to":"b","values":{"item":"a) b=\"c"}}"#,
            r#"desk→b:SHOP.ORDER:kind:purchase|currency:EUR|item:"a) b=\"c""#,
        ),
    ] {
        assert_eq!(
            tools().message("desk", tool, arguments).unwrap(),
            message.parse().unwrap(),
            "{arguments}"
        );
    }
    let note = json!({"to": "b", "topic": "login", "text": "T-7 done", "status": "done", "refs": null, "reply_to": "", "thread": null});
    let note = tools().message("desk", "send_note", &note.to_string()).unwrap();
    assert_eq!(
        (note.command(), note.sender(), note.body()),
        ("NOTE", Some("desk"), Some("T-7 done"))
    );
    assert!(
        note.get("status") == Some(&"done".into())
            && note.get("date").is_some()
            && note.get("in-reply-to").is_none()
    );
}

#[test]
fn a_bad_call_says_what_to_mend() {
    for (tool, arguments, advice) in [
        ("send", "{}", "call one of send_note, send_command"),
        ("send_note", r#"{"to":"b","#, "the arguments: "),
        ("send_note", r#"{"to":"b","text":"x"}"#, "`topic` is missing"),
        ("send_note", r#"{"to":"b","topic":"a;b","text":"x"}"#, ";"),
        ("send_command", r#"{"command":"DO"}"#, "`to` is missing"),
        ("send_command", r#"{"to":"b","command":"BUILD"}"#, "use a built-in one"),
        ("send_command", r#"{"to":"desk","command":"DO"}"#, "is its own receiver"),
        ("send_command", r#"{"to":"b","command":"DO","task":"x"}"#, "there is no argument `task`"),
        ("send_command", r#"{"to":"b","command":"DO","fields":["x"]}"#, r#"looks like [{"key""#),
        (
            "send_game",
            r#"{"to":"b","command":"HIT","fields":{"hp":"lots"}}"#,
            "expected a whole number as `hp`",
        ),
        (
            "send_game",
            r#"{"to":"b","command":"HIT","fields":{"side":"green"}}"#,
            "use one of `red`, `blue`",
        ),
        ("send_celsius", r#"{"to":"b","values":{"colour":1}}"#, "there is no argument `colour`"),
    ] {
        let error = tools().message("desk", tool, arguments).unwrap_err().to_string();
        assert!(error.contains(advice), "{arguments}: {error}");
    }
}
