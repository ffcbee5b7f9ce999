//! Any text, below a mark. Its check is made to fit, so that the writers of all formats run on what it says.

#![no_main]

use tersely_pack::internal::fnv1a;
use tersely_rewrite::restore;

libfuzzer_sys::fuzz_target!(|body: &str| {
    // It fits where the body is its own outline, as with minified JSON between directives.
    let check = fnv1a(body) % 1_000_000;
    if let Err(error) = restore(&format!("# packed text, complete #{check:06}\n{body}")) {
        assert!(error.hint().is_some(), "{error}");
    }
});
