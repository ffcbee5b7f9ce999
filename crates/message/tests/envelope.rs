//! Messages in the envelopes of A2A and MCP. `properties.rs` shows that all come back exactly.

use tersely_message::envelope::{A2aOptions, from_a2a, from_mcp, to_a2a, to_mcp};
use tersely_message::{Message, a2al};

fn read(parts: &str) -> Result<String, &'static str> {
    let message = from_a2a(&format!(r#"{{"messageId":"m","role":"ROLE_USER","parts":[{parts}]}}"#));
    message.map(|message| message.to_json()).map_err(|problem| problem.code())
}

#[test]
fn a_note_travels_as_a2al_and_its_thread_is_the_context() {
    let note =
        a2al::decode("from=A; to=B; date=2026-05-13; topic=t; thread=login\nT-7 done").unwrap();
    let (text, message) = (serde_json::Value::from(note.to_string()), Message::from(note));
    let mark = r#"{"tersely/dialect":"a2al"}"#;
    assert_eq!(
        to_a2a(&message, &A2aOptions::new("m")),
        format!(
            r#"{{"messageId":"m","contextId":"login","role":"ROLE_USER","parts":[{{"text":{text},"mediaType":"text/plain","metadata":{mark}}}]}}"#
        )
    );
    assert_eq!(
        to_a2a(&message, &A2aOptions::new("m").context_id("c").answer(true).data_part(true)),
        format!(
            r#"{{"messageId":"m","contextId":"c","role":"ROLE_AGENT","parts":[{{"data":{{"a2al":{text}}},"mediaType":"application/json"}}]}}"#
        )
    );
    assert_eq!(to_mcp(&message), format!(r#"{{"type":"text","text":{text},"_meta":{mark}}}"#));
}

#[test]
fn words_that_happen_to_be_ail_stay_words() {
    for words in [
        "OK",
        "HELLO",
        "TODO: tests",
        "FAIL: the build",
        "ETA:tomorrow",
        "See this:\nfrom=A; to=B; date=2026-05-13; topic=t",
    ] {
        let text = serde_json::Value::from(words);
        assert_eq!(
            read(&format!(r#"{{"text":{text}}}"#)),
            Ok(format!(r#"{{"command":"NOTE","body":{text}}}"#))
        );
    }
}

#[test]
fn the_parts_of_other_agents_are_read_whole_or_refused() {
    for (parts, expected) in [
        (r#"{"text":"DO:n:1.50"}"#, Ok(r#"{"command":"DO","payload":{"n":1.50}}"#)),
        (r#"{"data":{"command":"PING"}}"#, Ok(r#"{"command":"PING"}"#)),
        (
            r#"{"data":{"command":"ls -l","ttl":1}}"#,
            Ok(r#"{"command":"DATA","payload":{"data":{"command":"ls -l","ttl":1}}}"#),
        ),
        (r#"{"text":"one"},{"text":"two"}"#, Ok(r#"{"command":"NOTE","body":"one\n\ntwo"}"#)),
        (
            r#"{"text":"see"},{"data":1},{"data":2},{"url":"https://example.com/a"}"#,
            Ok(
                r#"{"command":"DATA","payload":{"data":[1,2],"files":[{"url":"https://example.com/a"}]},"body":"see"}"#,
            ),
        ),
        (r#"{"text":"see"},{"raw":"AA=="}"#, Err("unsupported-part")),
        (r#"{"text":"DO:a:1|a:2","metadata":{"tersely/dialect":"ail"}}"#, Err("duplicate-key")),
        ("", Err("bad-message")),
    ] {
        assert_eq!(read(parts), expected.map(String::from), "{parts}");
    }
    let resource = r#"{"type":"resource","resource":{"uri":"a:b","text":"A→B:PING"}}"#;
    assert_eq!(from_mcp(resource).unwrap().command(), "PING");
    assert_eq!(
        from_mcp(r#"{"type":"image","data":"AA=="}"#).unwrap_err().code(),
        "unsupported-part"
    );
}
