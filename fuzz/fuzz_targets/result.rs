//! Any text, as a tool result. It runs the readers of JSON, Python, YAML, tables, wrappers and logs.

#![no_main]

use tersely_rewrite::{Rewriter, restore};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let rewriter = Rewriter::default();
    let packed = rewriter.rewrite_data(text);
    if packed == text {
        return;
    }
    assert!(rewriter.tokens(&[&packed]) < rewriter.tokens(&[text]), "{packed}");

    // Without escapes, colour and bars, all that may change is white space and quoting.
    let restored = restore(&packed).unwrap_or_else(|_| packed.to_string());
    let is_simple =
        !text.contains(['\\', '\x1b', '|', '>', '\u{feff}']) && !text.contains("# packed");
    if is_simple && !packed.contains("» YAML") && !restored.contains('\\') {
        assert_eq!(substance(&restored), substance(text), "{packed}");
    }
});

/// A text without the white space, quotes and separators that restoring may change.
fn substance(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || "\"'-,".contains(c), "")
}
