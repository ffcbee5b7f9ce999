//! The remedy for thinking blocks that are bound to what we changed.

use tersely_rewrite::request::{ClaudeApi, drop_unbound_thinking};

const REMEDY: &str = r#""block_binding":{"prefix_mismatch_behavior":"drop_block"}"#;
const BETA: &str = r#""thinking-binding-controls-2026-08-01""#;

#[test]
fn only_the_setting_changes_and_each_api_gets_it_in_its_own_place() {
    for (api, request, expected) in [
        (
            ClaudeApi::Messages,
            r#"{"top_p": 1.00, "thinking": {}, "messages": []}"#,
            format!(r#"{{"top_p": 1.00, "thinking": {{{REMEDY}}}, "messages": []}}"#),
        ),
        (
            ClaudeApi::BedrockInvoke,
            r#"{"anthropic_beta":["a"],"thinking":{}}"#,
            format!(r#"{{"anthropic_beta":["a",{BETA}],"thinking":{{{REMEDY}}}}}"#),
        ),
        (
            ClaudeApi::BedrockConverse,
            r#"{"additionalModelRequestFields":{"anthropic_beta":[],"thinking":{}}}"#,
            format!(
                r#"{{"additionalModelRequestFields":{{"anthropic_beta":[{BETA}],"thinking":{{{REMEDY}}}}}}}"#
            ),
        ),
    ] {
        assert_eq!(drop_unbound_thinking(request, api).as_ref(), Some(&expected));
        assert_eq!(drop_unbound_thinking(&expected, api), None);
    }
}

#[test]
fn a_request_with_no_setting_gets_one_and_one_with_a_wrong_setting_stays() {
    let added = drop_unbound_thinking(r#"{"messages":[]}"#, ClaudeApi::Messages).unwrap();
    let added: serde_json::Value = serde_json::from_str(&added).unwrap();
    assert_eq!(added["thinking"]["type"], "adaptive");
    assert_eq!(added["thinking"]["block_binding"]["prefix_mismatch_behavior"], "drop_block");

    assert_eq!(drop_unbound_thinking(r#"{"thinking":true}"#, ClaudeApi::Messages), None);
}
