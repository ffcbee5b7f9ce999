//! Reads the lines in which cargo, pytest, jest, vitest, `node --test` and go test count tests.

/// How jest, vitest and go begin to say that there are no tests.
const NO_TESTS: [&str; 3] =
    ["No tests found", "No test files found", "testing: warning: no tests to run"];

/// How many passed tests a line reports, if it is a line that counts tests.
pub(super) fn passed_count(line: &str) -> Option<usize> {
    let bare = line.trim_matches(['=', ' ']);
    if line.starts_with("test result: ") || is_pytest_totals(bare) || is_jest_totals(bare) {
        Some(number_before("passed", line).unwrap_or(0))
    } else if let Some(count) = line.strip_prefix("# pass ").or(line.strip_prefix("ℹ pass ")) {
        count.trim().parse().ok()
    } else if line.starts_with("--- PASS: ") {
        Some(1)
    } else if line.starts_with("--- FAIL: ") || says_no_tests(bare) {
        Some(0)
    } else {
        None
    }
}

/// Whether a line is like `1 failed, 3 passed in 0.12s`.
fn is_pytest_totals(line: &str) -> bool {
    let Some((totals, time)) = line.rsplit_once(" in ") else { return false };
    if !starts_with_digit(time) {
        return false;
    }
    totals == "no tests ran"
        || totals.split(", ").all(|total| total.split(' ').count() == 2 && starts_with_digit(total))
}

fn is_jest_totals(line: &str) -> bool {
    let is_jest = line.starts_with("Tests: ") && line.ends_with(" total");
    let is_vitest =
        line.starts_with("Tests  ") && (line.ends_with(')') || line.ends_with("no tests"));
    is_jest || is_vitest
}

fn says_no_tests(line: &str) -> bool {
    NO_TESTS.iter().any(|start| line.starts_with(start)) || line.ends_with("[no test files]")
}

pub(super) fn is_passed_go_package(line: &str) -> bool {
    line.starts_with("ok  \t") && !line.ends_with("[no tests to run]")
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// The number before a word, as in `3 passed`.
fn number_before(word: &str, line: &str) -> Option<usize> {
    let words: Vec<_> = line.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()).collect();
    let pair = words.windows(2).find(|pair| pair[1] == word)?;
    pair[0].parse().ok()
}
