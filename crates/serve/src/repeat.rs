//! Tells a message that is sent again from another one under the same key, which would be lost.

use tersely_bus::Letter;
use tersely_message::Message;

/// The bus writes these in its own way, and a retry may be dated anew.
const RESPELLED: [&str; 3] = ["date", "from", "to"];
/// These may be the bus's own additions.
const ADDED: [&str; 6] = ["id", "in-reply-to", "ref", "sid", "thread", "topic"];

pub(crate) fn says_the_same(first: &Letter, given: &Message) -> bool {
    let stored = first.message();
    let agrees = |key: &str| RESPELLED.contains(&key) || given.get(key) == stored.get(key);
    (given.command(), given.body().map(str::trim_end), given.also())
        == (stored.command(), stored.body().map(str::trim_end), stored.also())
        && given.receiver().is_none_or(|receiver| stored.receiver() == Some(receiver))
        && given.payload().iter().all(|(key, _)| agrees(key))
        && stored.payload().iter().all(|(key, _)| agrees(key) || ADDED.contains(&key.as_str()))
}
