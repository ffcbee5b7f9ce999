//! Shows a message of the bus, to a person or as JSON.

use tersely::bus::Letter;
pub(crate) use tersely::bus::internal::Shown;
pub(crate) use tersely_message::internal::block_quote;

/// Its id, time and route.
pub(crate) fn heading(letter: &Letter) -> String {
    let to = match letter.recipients().collect::<Vec<_>>().join(", ") {
        nobody if nobody.is_empty() => "SYS".into(),
        to => to,
    };
    let time = jiff::Timestamp::try_from(letter.accepted_at())
        .unwrap_or_default()
        .strftime("%Y-%m-%d %H:%M:%SZ");
    format!("[{}] {time} {} → {to}", letter.id(), letter.sender())
}
