//! Shows a message of the bus, to a person or as JSON.

use tersely::bus::Letter;
pub(crate) use tersely::bus::internal::LetterJson;
use tersely_message::internal::block_quote;

/// A heading with the letter's id, time and route, then the remark, and `text` quoted below.
pub(crate) fn quoted(letter: &Letter, remark: Option<String>, text: &str) -> String {
    block_quote(&heading(letter), [letter.caution().map(String::from), remark], text)
}

fn heading(letter: &Letter) -> String {
    let mut recipients = letter.recipients().collect::<Vec<_>>().join(", ");
    if recipients.is_empty() {
        recipients = "SYS".into();
    }

    // A stored time beyond the year 9999 must not keep the message from being shown.
    let accepted_at =
        jiff::Timestamp::try_from(letter.accepted_at()).unwrap_or(jiff::Timestamp::UNIX_EPOCH);
    let time = accepted_at.strftime("%Y-%m-%d %H:%M:%SZ");

    format!("[{}] {time} {} → {recipients}", letter.id(), letter.sender())
}
