//! Reads the JUnit XML that a test command writes, as Maven and Gradle always do, and most others on request.

use std::path::Path;

use roxmltree::{Document, Node};
use tersely_pack::internal::lossy_text;

use super::failures::{Failure, message};
use super::results::Results;
use crate::effects::{Effects, Snapshot};

/// Reads the reports that are new or changed since `before`, so that an earlier run's never count.
pub(crate) fn read_new(effects: &dyn Effects, before: &Snapshot) -> Option<Results> {
    let mut results = Results::default();
    for (path, stamp) in effects.xml_files() {
        if before.get(&path) == Some(&stamp) {
            continue;
        }
        match effects.read(Path::new(&path)) {
            Ok(Some(bytes)) => read_report(&lossy_text(&bytes), &mut results),
            Ok(None) => {}
            Err(error) => tracing::warn!(%error, "passing over a file that may be a test report"),
        }
    }
    if results.passed.is_some() { Some(results) } else { None }
}

/// Any other XML adds nothing. Nor does a report that was cut off, and then the command's output is shown.
fn read_report(text: &str, results: &mut Results) {
    let Ok(document) = Document::parse(text) else { return };
    if !matches!(document.root_element().tag_name().name(), "testsuite" | "testsuites") {
        return;
    }

    let mut passed = 0;
    for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
        let causes: Vec<_> = case
            .children()
            .filter(|child| child.has_tag_name("failure") || child.has_tag_name("error"))
            .map(cause_in)
            .collect();
        if !causes.is_empty() {
            let message = message(causes.join("\n").lines());
            results.failures.push(Failure { name: name_of(case), message });
        } else if !case.children().any(|child| child.has_tag_name("skipped")) {
            passed += 1;
        }
    }
    results.add_passed(passed);
}

fn name_of(case: Node) -> String {
    let name = case.attribute("name").unwrap_or("a test with no name");
    match case.attribute("classname") {
        Some(class) if !class.is_empty() && !name.starts_with(class) => format!("{class}.{name}"),
        _ => name.into(),
    }
}

/// The text of a `<failure>`, which usually begins with its `message`.
fn cause_in(failure: Node) -> String {
    let details = failure.text().unwrap_or("");
    match failure.attribute("message") {
        Some(summary) if !details.contains(summary) => format!("{summary}\n{details}"),
        _ => details.into(),
    }
}
