//! Any text as a request, and its parts as the commands and results of one.

#![no_main]

use serde_json::json;
use tersely_rewrite::{Rewriter, request};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let rewriter = Rewriter::default();

    // Most texts are no request, and must only cause no panic.
    _ = request::shrink(&rewriter, text);
    _ = request::restore(&rewriter, text);

    // Each result comes twice, so that there is something to point to.
    let parts: Vec<_> = text.split('\0').take(8).collect();
    let mut messages = Vec::new();
    for pair in parts.chunks_exact(2).chain(parts.chunks_exact(2)) {
        let call =
            json!({"type": "tool_use", "id": "t", "name": "shell", "input": {"command": pair[0]}});
        messages.push(json!({"role": "assistant", "content": [call]}));
        messages.push(json!({"role": "tool", "tool_call_id": "t", "content": pair[1]}));
    }

    // A text with a mark of its own would fail the last check.
    if text.contains("# packed") {
        return;
    }

    let shrunk =
        request::shrink(&rewriter, &json!({"messages": messages}).to_string()).unwrap().request;
    assert_eq!(request::shrink(&rewriter, &shrunk).unwrap().request, shrunk);
    assert!(!request::restore(&rewriter, &shrunk).unwrap().contains("# packed result"));
});
