//! Sets a peer's words apart from ours.

use tersely_pack::internal::printable;

/// A heading with remarks, over a text.
///
/// Each line of the text is quoted and can't drive a terminal, so a peer's words never pass for ours.
pub fn block_quote(
    heading: &str,
    remarks: impl IntoIterator<Item = Option<String>>,
    text: &str,
) -> String {
    let mut heading = heading.to_owned();
    for remark in remarks.into_iter().flatten() {
        heading.extend([" (", &remark, ")"]);
    }

    let mut quote = printable(&heading);
    for line in text.lines() {
        quote.push_str(if line.is_empty() { "\n>" } else { "\n> " });
        quote.push_str(&printable(line));
    }
    quote
}
