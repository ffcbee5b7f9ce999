//! Threads and messages, a screenful at a time.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;
use serde_json::{Value, json};
use tersely_bus::internal::{
    DeliveryStatus, LetterJson, Thread, ThreadPlace, delivery_status, in_english, iso_time,
    title_of,
};
use tersely_bus::{Letter, MessageId};
use tersely_message::a2al::Vocabulary;
use tersely_message::ail::Extensions;
use tokio::time::timeout;

use super::dead_letters;
use crate::access::Watcher;
use crate::refusal::{Refusal, Result};
use crate::request::Params;
use crate::response::json_response;
use crate::{Options, Shared};

const SCREENFUL: usize = 50;
/// How much of a message is shown until the reader asks for all.
const PREVIEW_BYTES: usize = 2000;
/// A larger message is not put into English.
const MAX_BYTES_FOR_ENGLISH: usize = 64 << 10;
const MAX_RECIPIENTS_SHOWN: usize = 12;
/// An acknowledgment adds nothing to the log, so the page looks again this often.
const RECHECK_INTERVAL: Duration = Duration::from_secs(2);
const EXPECTED_ID: &str = "a message's id";

/// The counts, once the log has grown past `after` or a moment has passed.
pub(super) async fn news(
    State(shared): State<Arc<Shared>>,
    watcher: Watcher,
    uri: Uri,
) -> Result<Response> {
    let after = Params::parse(&uri, &["after"])?.parsed::<u64>("after", "a number")?;
    let mut news = shared.index.news();
    // The answer is the same whichever of these ends the wait.
    tokio::select! {
        _ = timeout(RECHECK_INTERVAL, news.wait_for(|through| Some(*through) != after)) => {}
        () = shared.stopping() => {}
    }

    let dead_count = dead_letters::ids(&shared).await.len();
    let threads = shared.index.current().await?;
    let [message_count, thread_count, unanswered_count] = threads.counts();
    let through = *news.borrow();
    Ok(json_response(&json!({
        "through": through,
        "messages": message_count,
        "threads": thread_count,
        "unanswered": unanswered_count,
        "dead": dead_count,
        "partial": threads.is_partial,
        "bus": shared.options.bus_name,
        "isBusNamed": shared.options.is_bus_named,
        "mayWrite": watcher.may_write,
    })))
}

pub(super) async fn threads(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let before = Params::parse(&uri, &["before"])?.parsed("before", EXPECTED_ID)?;
    // One more than is shown tells whether there are more.
    let mut threads = shared.index.current().await?.threads(before, SCREENFUL + 1);
    let has_more = threads.len() > SCREENFUL;
    threads.truncate(SCREENFUL);

    let ends: Vec<_> = threads.iter().flat_map(|thread| [thread.first, thread.last]).collect();
    let letters = shared.index.letters(&ends).await?;
    let rows: Vec<_> = threads.iter().filter_map(|thread| thread_json(thread, &letters)).collect();
    Ok(json_response(&json!({"threads": rows, "more": has_more})))
}

/// None if the thread's first or last message is not among `letters`.
fn thread_json(thread: &Thread, letters: &[Letter]) -> Option<Value> {
    let first = letters.iter().find(|letter| letter.id() == thread.first)?;
    let last = letters.iter().find(|letter| letter.id() == thread.last)?;
    let recipients: Vec<_> = first.recipients().take(MAX_RECIPIENTS_SHOWN).collect();

    Some(json!({
        "name": *thread.name,
        "title": title_of(first),
        "from": first.sender(),
        "to": recipients,
        "last": last.id().to_string(),
        "time": iso_time(last.accepted_at()),
        "count": thread.count,
        "unanswered": thread.is_unanswered,
    }))
}

pub(super) async fn messages(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let params = Params::parse(&uri, &["before", "around", "only", "thread", "search"])?;
    let before = match params.parsed("around", EXPECTED_ID)? {
        Some(id) => shared.index.current().await?.later_in_thread(id, SCREENFUL / 2),
        None => params.parsed("before", EXPECTED_ID)?,
    };
    let mut ids = select_ids(&shared, &params, before, SCREENFUL + 1).await?;
    let has_more = ids.len() > SCREENFUL;
    ids.truncate(SCREENFUL);
    ids.reverse();

    let bus = &shared.options.bus;
    let letters = shared.index.letters(&ids).await?;
    let delivery_states = delivery_status(bus, &letters).await?;
    let extensions = bus.extensions().await?;
    let places: Vec<_> = {
        let threads = shared.index.known().await;
        letters.iter().map(|letter| threads.place_of(letter.id())).collect()
    };

    let for_job = shared.clone();
    let job = move || {
        let english = english_of(&letters, &for_job.options.vocabulary, &extensions);
        let mut rows = Vec::new();
        for (index, letter) in letters.iter().enumerate() {
            let place = places[index].as_ref();
            let english = english[index].as_deref();
            rows.push(message_json(letter, english, &delivery_states[index], place));
        }
        Ok(rows)
    };
    let rows = shared.page.run_blocking(job).await?;
    let before = before.map(|id| id.to_string());
    Ok(json_response(&json!({"messages": rows, "more": has_more, "before": before})))
}

/// Up to `count` messages that the parameters select, newest first.
async fn select_ids(
    shared: &Arc<Shared>,
    params: &Params,
    before: Option<MessageId>,
    count: usize,
) -> Result<Vec<MessageId>> {
    if params.text("only") == Some("dead") {
        let ids = dead_letters::ids(shared).await;
        let newest_first = ids.iter().rev().copied();
        let earlier = newest_first.filter(|id| before.is_none_or(|before| *id < before));
        return Ok(earlier.take(count).collect());
    }

    if params.text("search").is_some_and(|words| !words.trim().is_empty()) {
        let Options { bus, vocabulary, .. } = &shared.options;
        let extensions = bus.extensions().await?;
        shared.index.add_english(|letters| english_of(letters, vocabulary, &extensions)).await?;
    }

    let threads = shared.index.current().await?;
    match (params.text("only"), params.text("thread")) {
        (Some("unanswered"), _) => Ok(threads.unanswered(before, count)),
        (Some(_), _) => Err(Refusal::invalid("`only` is `unanswered` or `dead`")),
        (None, Some(thread)) => Ok(threads.thread(thread, before, count)),
        // An empty search matches every message.
        (None, None) => Ok(threads.search(params.text("search").unwrap_or(""), before, count)),
    }
}

/// Each letter in English, or None for one that is too large.
fn english_of(
    letters: &[Letter],
    vocabulary: &Vocabulary,
    extensions: &Extensions,
) -> Vec<Option<String>> {
    let small: Vec<_> = letters.iter().filter(|letter| is_small(letter)).collect();
    let mut texts = in_english(&small, vocabulary, extensions).into_iter();
    letters.iter().map(|letter| if is_small(letter) { texts.next() } else { None }).collect()
}

fn is_small(letter: &Letter) -> bool {
    letter.text().len() <= MAX_BYTES_FOR_ENGLISH
}

/// `delivery_states` has one state for each of the letter's recipients.
fn message_json(
    letter: &Letter,
    english: Option<&str>,
    delivery_states: &[DeliveryStatus],
    place: Option<&ThreadPlace>,
) -> Value {
    let text = letter.text();
    let mut row = json!(LetterJson::new(letter, clipped(&text, PREVIEW_BYTES)));
    // A size tells the page that the text is clipped.
    row["bytes"] = if text.len() > PREVIEW_BYTES { json!(text.len()) } else { Value::Null };
    row["english"] = json!(english);

    let recipients = letter.recipients().zip(delivery_states);
    row["delivery"] = recipients.map(|(name, state)| delivery_json(name, state)).collect();

    if let Some(place) = place {
        row["thread"] = json!(*place.thread);
        row["unanswered"] = json!(place.is_unanswered);
        row["supersededBy"] = json!(place.superseded_by.map(|id| id.to_string()));
    }
    row
}

fn delivery_json(recipient: &str, state: &DeliveryStatus) -> Value {
    match state {
        DeliveryStatus::Waiting => json!({"to": recipient, "state": "waiting"}),
        DeliveryStatus::Received { holder, failures } => {
            json!({"to": recipient, "state": "received", "holder": holder, "failures": failures})
        }
        DeliveryStatus::Acknowledged => json!({"to": recipient, "state": "acknowledged"}),
        DeliveryStatus::Discarded => json!({"to": recipient, "state": "discarded"}),
        DeliveryStatus::Dead(reason) => json!({"to": recipient, "state": "dead", "reason": reason}),
    }
}

pub(super) async fn whole_text(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let letter = shared.options.bus.letter(required_id(&uri)?).await?;
    Ok(json_response(&json!({"text": letter.text()})))
}

/// The one parameter of a route that is about one message.
pub(super) fn required_id(uri: &Uri) -> Result<MessageId> {
    let id = Params::parse(uri, &["id"])?.parsed("id", EXPECTED_ID)?;
    id.ok_or_else(|| Refusal::invalid("`id` is missing"))
}

fn clipped(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}
