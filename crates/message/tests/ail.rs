//! AIL's forms, as cases in ail.jsonl, and what is said about faulty text.

mod support;

use serde::Deserialize;
use support::{lines, transcript};
use tersely_message::ail::{self, Checker, Encoder, Extensions};
use tersely_message::{MAX_MESSAGE_BYTES, Message, Problem, Receiver, Value};
use tersely_pack::Tokenizer;

const GAME: &str = include_str!("../../../examples/game.ail");

#[derive(Deserialize)]
struct Case {
    text: String,
    json: String,
    /// How it is encoded, if not as `text`.
    shortest: Option<String>,
}

fn game() -> Extensions {
    let mut extensions = Extensions::new();
    extensions.load(GAME).unwrap();
    extensions
}

#[test]
fn each_form_decodes_and_encodes() {
    let cases: Vec<Case> =
        include_str!("ail.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(cases.len() > 20);
    for Case { text, json, shortest } in cases {
        assert_eq!(ail::decode(&text).map(|message| message.to_json()), Ok(json.clone()), "{text}");
        assert_eq!(Message::from_json(&json).unwrap().to_string(), shortest.unwrap_or(text));
    }
}

#[test]
fn check_reports_every_problem_in_its_place() {
    let texts = [
        "",
        "hello there",
        "ack",
        "{\"command\":\"ACK\"}",
        "ACK:",
        "A→B",
        "A→:",
        "A→<G:DO",
        "A → B : DO : x : 1",
        "SET:a:|b:[1,|c:\"x|d:1",
        "SET:a:1|a:2|m:{k:1,k:2}|_4:x|y",
        r"SET:p:C:\dir|q:\ud83d|r:\u12",
        "SET:m:“hi”",
        "SET:a:[1,2\nACK:ok:\"x\"y",
        "SET:m:{\n  a:1,\n  b,\n  c:2\n}\nA→A:PING",
        "NOTE:the time is 10:30",
        "DONE\n---\n \n",
        "---\ntext",
        "DATA:x:1\n---\n# packed payload\n{a:1}",
        "DATA\n---\n# packed payload\n{a:[3 rows (x)\n1\n]}",
        "DATA\n---\n# packed payload\n{pri:10}",
        "SYS.HALT",
        "A→[]:PING",
        "A→[B,A]:PING",
        "A→<A>:PING",
        "BUY:slot:1",
        "WEB.GO",
        "REQ:pri:12|cf:sure|ttl:soon",
        "DONE:cf:60",
        "DONE:cf:60\nACK\n---\nA guess.",
    ];
    insta::assert_snapshot!(transcript(&texts, |text| lines(
        &Checker::new().strict(true).check_text(text)
    )));
}

#[test]
fn only_a_strict_check_minds_unknown_commands() {
    assert_eq!(Checker::new().check_text("BUY:slot:1\nWEB.GO"), []);
}

#[test]
fn decode_takes_one_message() {
    let problem = ail::decode("ACK\n\nPING\n").unwrap_err();
    assert_eq!(
        (problem.code(), problem.place().map(|place| place.line)),
        ("several-messages", Some(3))
    );
}

#[test]
fn extensions_check_commands_types_and_enums() {
    let texts = [
        "GAME.SPAWN:ent:npc|pos:{x:1,y:2.5}|dmg:3|mood:calm|other:1",
        "GAME.FLY",
        "GAME.HIT:dmg:2.5|path:x|ent:cat|mood:sad",
        "GAME.MOVE:GAME.pos:[1,2]",
        "GAME.MOVE:area:{min:{x:0,y:up},max:{x:1,z:1}}",
        "GAME.HIT:dmg:1|damage:2",
        "SYNC:GAME.dmg:many|dmg:many",
        "META:ext:GEO|schema:{types:{at:{lat:float}},keys:{here:at}}\nGEO.GO:here:{lat:north}",
    ];
    insta::assert_snapshot!(transcript(&texts, |text| lines(
        &Checker::new().extensions(game()).check_text(text)
    )));
}

#[test]
fn wrong_schemas_are_refused() {
    let texts = [
        "",
        "PING",
        "META:ext:game|schema:{cmds:[]}",
        "META:ext:X|schema:{cmds:[]}",
        "META:ext:SEC_V2|schema:{cmds:[]}",
        "META:ext:AB|schema:{keys:{}}",
        "META:ext:AB|schema:{cmds:[go]}",
        "META:ext:AB|schema:{cmds:[],key:{}}",
        "META:ext:AB|schema:{cmds:[],keys:{n:integer}}",
        "META:ext:AB|schema:{types:{a:b,b:a}}",
        "META:ext:AB|schema:{enums:{a:b}}",
        "META:ext:AB|schema:{cmds:[],abbr:{speed:s,size:s}}",
    ];
    insta::assert_snapshot!(transcript(&texts, |text| lines(&[Extensions::new()
        .load(text)
        .unwrap_err()])));
}

#[test]
fn the_later_version_of_an_extension_counts_in_either_form() {
    let mut extensions = Extensions::new();
    let later = ail::decode("META:ext:GAME_V2|schema:{cmds:[FLY],keys:{at:list_3d}}").unwrap();
    extensions.load(&later.to_json()).unwrap();
    extensions.load(GAME).unwrap();
    let codes: Vec<_> = Checker::new()
        .extensions(extensions)
        .check_text("GAME.FLY:at:1\nGAME.HIT")
        .iter()
        .map(Problem::code)
        .collect();
    assert_eq!(codes, ["wrong-type", "unknown-command"]);
}

#[test]
fn lenient_decoding_says_what_it_repaired_and_never_guesses() {
    let texts = [
        "ACK:#1",
        "```ail\nA→B:DO:task:build\n```",
        "Here is my reply:\n\nA→B:DONE:task:build\n\nAnything else?",
        "Sure, I will send: A->B:DO:task:build",
        "Reply: A→B:ACK",
        "I'd answer `ACK:#m1` here.",
        "My answer: PONG",
        "A → B : req : msg : “hi there” | n = 2",
        "Note: sending now\nACK:#1",
        "OK\n```\ndone:cf:70\nwarn:x:1\n---\nSee:\n```sh\nmake\n```\n```\nBye.",
        "Here it is\nSET:m:{\n  a:1\n}",
        "ack",
        "ACK:#1\nNAK:#1",
        "Either `ACK:#1` or `NAK:#1`.",
        "Send ACK:#1 or NAK:#1",
        "ack:#1\nDONE:task:x",
        "```\nACK\n```\nor\n```\nNAK\n```",
        "I could not do it.",
        "Do not send `DEL:path:x`",
        "I won't run this:\n```\nDEL:path:x\n```",
        "It did not build. Sending:\nFAIL:task:build",
        "I will send A→B:DO:task:build and then wait",
        "Thanks",
        "Here you go: A → B: DO:task:build",
        "Sure: A => B: DO:task:build",
        "OUTPUT: A→B:DO:x:1",
        "AIL: ACK:ref:m1",
        "```ail DO:task:build```",
        "```\nDO:task:build```",
        "**Message: A→B:DO:task:build**",
        "**A→B:DO:task:build**",
        "The message is \"DO:msg:\"a b\"\".",
        "Message: A→[B, C]:DO:x:1",
        "```\nDO:task:build\n```\nThis uses the `DO` command.",
        "I answer `PONG`.",
        "DO:task:build\n|pri:5",
        "A→B:DO:task:build\n  pri:5",
        "```\nREPORT:status:ok\n```\n---\nThe body",
        "README.md: updated",
        "I cannot do that.\nTODO",
        "Sorry.\n\nDone",
        "A-->B:DO",
        "DO:x:a\u{a0}|\u{a0}y:1",
        "DO:msg:‘it’s a, b’|n:1",
        "Here it is: SET:m:{\n  a:1\n}",
        "Note: it failed",
        "Sure!\nSET:a:[1,2",
        "Sure!\nA→[B:DO",
    ];
    let say = |text: &str| match ail::decode_lenient(text) {
        Ok((message, repairs)) => vec![format!(
            "{:?} after {:?}",
            message.to_string(),
            repairs.iter().map(Problem::code).collect::<Vec<_>>()
        )],
        Err(problem) => lines(&[problem]),
    };
    insta::assert_snapshot!(transcript(&texts, say));
}

#[test]
fn messages_in_plain_english() {
    let texts = [
        "ACK:#msg42",
        "lead→[a,b,c]:REQ:action:vote|ttl:1m|pri:9|len:5m",
        "A→<pool>:GAME.HIT:dmg:3|pos:{x:1,y:_}|go:run(a,b)",
        "A→*:SYNC:load:~80pct|jobs:[{id:1,ok:T},[],\"a, b\"]",
        "BUY:x:\"\\u001b[2J\"",
        "DONE:cf:70\nWARN:msg:\"one\\ntwo\"\n---\nNot tested.",
    ];
    let say = |text: &str| {
        ail::expand(&ail::decode(text).unwrap(), &game()).lines().map(String::from).collect()
    };
    insta::assert_snapshot!(transcript(&texts, say));
}

#[test]
fn the_prompt_teaches_the_extensions_with_valid_examples() {
    let prompt = ail::prompt(&game());
    insta::assert_snapshot!(prompt);
    let examples =
        prompt.split_once("Examples:\n").unwrap().1.split_once("\nExtensions").unwrap().0;
    assert_eq!(Checker::new().strict(true).check_text(examples), []);
}

#[test]
fn a_payload_is_packed_only_where_that_is_shorter() {
    let encoder = Encoder::new().pack(Tokenizer::o200k());
    let rows = (0..20)
        .map(|n| format!("{{name:job{n},status:passed,seconds:{n}.50}}"))
        .collect::<Vec<_>>()
        .join(",");
    let message = ail::decode(&format!("A→B:DATA:jobs:[{rows}]")).unwrap();
    let packed = encoder.encode(&message);
    assert!(packed.starts_with("A→B:DATA\n---\n# packed payload\n{jobs:[20 rows"), "{packed}");
    assert_eq!(ail::decode(&packed).unwrap(), message);
    assert_eq!(encoder.encode(&ail::decode("DO:task:build").unwrap()), "DO:task:build");
}

#[test]
fn the_builder_and_serde_agree_with_the_text() {
    let built = Message::builder("DATA")
        .sender("A")
        .receiver(Receiver::Anycast("pool".into()))
        .value("#m1")
        .field("ids", vec![1, u64::MAX])
        .field("rate", Value::try_from(0.5).unwrap());
    let message = built.body("Why.").build().unwrap();
    assert_eq!(
        message.to_string(),
        "A→<pool>:DATA:#m1|ids:[1,18446744073709551615]|rate:0.5\n---\nWhy."
    );
    assert_eq!(serde_json::to_string(&message).unwrap(), message.to_json());
    assert_eq!(serde_json::from_str::<Message>(&message.to_json()).unwrap(), message);
    assert!(
        serde_json::to_string(&ail::decode(&format!("SET:n:{}", "9".repeat(50))).unwrap()).is_err()
    );
    assert!(Value::try_from(f64::NAN).is_err());
}

#[test]
fn a_wrong_json_form_is_refused() {
    let texts = [
        "[]",
        "{}",
        r#"{"command":"ack"}"#,
        r#"{"command":"ACK","paylod":{}}"#,
        r#"{"command":"ACK","payload":[1]}"#,
        r#"{"command":"ACK","payload":{"a":{"b":1,"b":2}}}"#,
        r#"{"command":"ACK","receiver":"B"}"#,
        r#"{"command":"ACK","receiver":{"type":"multicast"}}"#,
        r#"{"command":"ACK","sender":""}"#,
        r#"{"command":"ACK","body":""}"#,
        r#"{"command":"ACK","also":[{"command":"NOP"}]}"#,
        "{\"command\":\"ACK\"}\n{\"command\":\"ACK\"}",
        r#"{"command":"ACK""#,
    ];
    insta::assert_snapshot!(transcript(&texts, |text| lines(&[
        Message::from_json(text).unwrap_err()
    ])));
}

#[test]
fn depth_and_size_have_limits() {
    let nested = |depth: usize| format!("DATA:{}{}", "[".repeat(depth), "]".repeat(depth));
    let deepest = ail::decode(&nested(256)).unwrap();
    assert_eq!(Message::from_json(&deepest.to_json()).unwrap(), deepest);
    for text in [
        nested(257),
        format!("DO:{}", "f(".repeat(100_000)),
        format!("DO:{}", "{a:".repeat(100_000)),
        " ".repeat(MAX_MESSAGE_BYTES + 1),
    ] {
        assert_eq!(ail::decode(&text).unwrap_err().code(), "limit");
        assert_eq!(ail::decode_lenient(&text).unwrap_err().code(), "limit");
    }
}

#[test]
fn endless_faults_end_in_a_problem_that_says_so() {
    let problems = Checker::new().check_text(&format!("SET:{}", "|".repeat(200_000)));
    assert_eq!((problems.len(), problems[100_000].code()), (100_001, "limit"));
}
