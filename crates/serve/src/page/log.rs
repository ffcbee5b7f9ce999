//! Threads and messages, a screenful at a time.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;
use serde_json::{Value, json};
use tersely_bus::internal::{
    Shown, Standing, Thread, Whereabouts, in_english, spelled_time, whereabouts,
};
use tersely_bus::{Letter, MessageId};

use super::dead;
use crate::Shared;
use crate::access::Watcher;
use crate::refusal::{Refusal, Result, json};
use crate::request::Params;

const SCREENFUL: usize = 50;
/// How much of a message is shown until the reader asks for all.
const SHOWN_BYTES: usize = 2000;
const LARGEST_IN_ENGLISH: usize = 64 << 10;
const MOST_RECIPIENTS_SHOWN: usize = 12;
/// An acknowledgment adds nothing to the log, so the page looks again this often.
const LOOK_AGAIN: Duration = Duration::from_secs(2);
const AN_ID: &str = "a message's id";

fn clipped(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

/// The counts, once the log has grown past `after` or a moment has passed.
pub(super) async fn news(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let (after, mut news) =
        (Params::of(&uri, &["after"])?.parsed::<u64>("after", "a number")?, shared.index.news());
    tokio::select! {
        _ = tokio::time::timeout(LOOK_AGAIN, news.wait_for(|through| Some(*through) != after)) => {}
        () = shared.stopping() => {}
    }
    let (dead, threads) = (dead::ids(&shared).await.len(), shared.index.current().await?);
    let ([messages, count, unanswered], through) = (threads.counts(), *news.borrow());
    Ok(json(&json!({
        "through": through, "messages": messages, "threads": count, "unanswered": unanswered, "dead": dead, "partial": threads.is_partial,
    })))
}

/// A note's topic, or a command with its first value.
fn title_of(letter: &Letter) -> String {
    let message = letter.message();
    let is_telling = |key: &str| !matches!(key, "id" | "ref" | "sid" | "thread" | "pri" | "ttl");
    let first = message
        .payload()
        .iter()
        .find(|(key, _)| is_telling(key))
        .map(|(_, value)| value.as_str().map_or_else(|| value.to_string(), String::from));
    let title = match letter.note().and_then(|note| note.get("topic")) {
        Some(topic) => topic.into(),
        None if message.command() == "HELLO" => "A session".into(),
        None => format!("{} {}", message.command(), first.unwrap_or_default()),
    };
    clipped(&title, 120).into()
}

pub(super) async fn threads(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let before = Params::of(&uri, &["before"])?.parsed("before", AN_ID)?;
    let found = shared.index.current().await?.threads(before, SCREENFUL + 1);
    let ends: Vec<_> =
        found.iter().take(SCREENFUL).flat_map(|thread| [thread.first, thread.last]).collect();
    let letters = shared.index.letters(&ends).await?;
    let shown = |Thread { name, first, last, count, is_unanswered }: &Thread| {
        let [first, last] =
            [first, last].map(|id| letters.iter().find(|letter| letter.id() == *id));
        let (first, last) = first.zip(last)?;
        Some(json!({
            "name": **name, "title": title_of(first), "from": first.sender(), "to": Vec::from_iter(first.recipients().take(MOST_RECIPIENTS_SHOWN)),
            "last": last.id().to_string(), "time": spelled_time(last.accepted_at()), "count": count, "unanswered": is_unanswered,
        }))
    };
    let threads: Vec<_> = found.iter().take(SCREENFUL).filter_map(shown).collect();
    Ok(json(&json!({"threads": threads, "more": found.len() > SCREENFUL})))
}

/// One more than is shown, newest first.
async fn chosen(shared: &Arc<Shared>, params: &Params) -> Result<Vec<MessageId>> {
    let (before, most) = (params.parsed::<MessageId>("before", AN_ID)?, SCREENFUL + 1);
    if params.text("only") == Some("dead") {
        let ids = dead::ids(shared).await;
        return Ok(ids
            .iter()
            .rev()
            .copied()
            .filter(|id| before.is_none_or(|before| *id < before))
            .take(most)
            .collect());
    }
    let threads = shared.index.current().await?;
    match (params.text("only"), params.text("thread")) {
        (Some("unanswered"), _) => Ok(threads.unanswered(before, most)),
        (Some(_), _) => Err(Refusal::invalid("`only` is `unanswered` or `dead`")),
        (None, Some(thread)) => Ok(threads.thread(thread, before, most)),
        (None, None) => Ok(threads.search(params.text("search").unwrap_or_default(), before, most)),
    }
}

pub(super) async fn messages(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let mut ids =
        chosen(&shared, &Params::of(&uri, &["before", "only", "thread", "search"])?).await?;
    let has_more = ids.len() > SCREENFUL;
    ids.truncate(SCREENFUL);
    ids.reverse();
    let (bus, letters) = (&shared.options.bus, shared.index.letters(&ids).await?);
    let (places, extensions) = (whereabouts(bus, &letters).await?, bus.extensions().await?);
    let standings: Vec<_> = {
        let threads = shared.index.known().await;
        letters.iter().map(|letter| threads.standing(letter.id())).collect()
    };
    let own = shared.clone();
    let rendering = move || {
        let is_small = |letter: &&Letter| letter.text().len() <= LARGEST_IN_ENGLISH;
        let mut english = in_english(
            &Vec::from_iter(letters.iter().filter(is_small)),
            &own.options.vocabulary,
            &extensions,
        )
        .into_iter();
        let all = letters.iter().zip(places).zip(standings);
        Ok(Vec::from_iter(all.map(|((letter, places), standing)| {
            shown(letter, is_small(&letter).then(|| english.next()).flatten(), &places, standing)
        })))
    };
    Ok(json(&json!({"messages": shared.page.work(rendering).await?, "more": has_more})))
}

fn shown(
    letter: &Letter,
    english: Option<String>,
    places: &[Whereabouts],
    standing: Option<Standing>,
) -> Value {
    let text = letter.text();
    let state = |(recipient, place): (&str, &Whereabouts)| match place {
        Whereabouts::Waiting => json!({"to": recipient, "state": "waiting"}),
        Whereabouts::Received { holder, failures } => {
            json!({"to": recipient, "state": "received", "holder": holder, "failures": failures})
        }
        Whereabouts::Acknowledged => json!({"to": recipient, "state": "acknowledged"}),
        Whereabouts::Discarded => json!({"to": recipient, "state": "discarded"}),
        Whereabouts::Dead(reason) => json!({"to": recipient, "state": "dead", "reason": reason}),
    };
    let mut shown = json!(Shown::new(letter, clipped(&text, SHOWN_BYTES)));
    shown["bytes"] = json!((text.len() > SHOWN_BYTES).then_some(text.len()));
    shown["english"] = json!(english);
    shown["delivery"] = letter.recipients().zip(places).map(state).collect();
    if let Some(Standing { thread, is_unanswered, superseded_by }) = standing {
        (shown["thread"], shown["unanswered"]) = (json!(*thread), json!(is_unanswered));
        shown["supersededBy"] = json!(superseded_by.map(|id| id.to_string()));
    }
    shown
}

pub(super) async fn whole_text(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let id = Params::of(&uri, &["id"])?
        .parsed("id", AN_ID)?
        .ok_or_else(|| Refusal::invalid("`id` is missing"))?;
    Ok(json(&json!({"text": shared.options.bus.letter(id).await?.text()})))
}
