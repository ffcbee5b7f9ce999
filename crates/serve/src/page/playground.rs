//! Packs JSON or checks a message, and counts its tokens. Nothing is sent or stored.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;
use serde_json::{Value, json};
use tersely_message::ail::Extensions;
use tersely_message::{Dialect, Problem, a2al, ail};
use tersely_pack::{Level, Packer, minify};

use crate::access::Watcher;
use crate::refusal::{Result, json};
use crate::request::{Params, text_of};
use crate::{Options, Shared};

const LARGEST_TEXT: usize = 4 << 20;
const MOST_PROBLEMS: usize = 100;

pub(super) async fn try_out(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    let params = Params::of(&uri, &["plain", "legend"])?;
    let level = if params.flag("plain")? { Level::Plain } else { Level::Full };
    let packer = Packer::new()
        .level(level)
        .legend(params.flag("legend")?)
        .tokenizer(shared.options.tokenizer.clone());
    let (text, extensions) = (
        text_of(body, LARGEST_TEXT, shared.options.idle).await?,
        shared.options.bus.extensions().await?,
    );
    let own = shared.clone();
    let trying = move || {
        let options = &own.options;
        let mut outcome = match Dialect::of(&text) {
            _ if text.trim_start().starts_with(['{', '[']) => packed(options, &packer, &text)?,
            Some(Dialect::Ail) => command(&text, extensions),
            Some(_) => note(options, &text),
            None => json!({"kind": "text", "problems": []}),
        };
        (outcome["tokens"], outcome["tokenizer"]) =
            (options.tokenizer.count(&text)?.into(), options.tokenizer.to_string().into());
        Ok(outcome)
    };
    Ok(json(&shared.page.work(trying).await?))
}

fn listed(problems: &[Problem]) -> Value {
    let shown = |problem: &Problem| {
        let place =
            problem.place().map(|place| json!({"line": place.line, "column": place.column}));
        json!({"severity": problem.severity().to_string(), "message": problem.message(), "hint": problem.hint(), "place": place})
    };
    problems.iter().take(MOST_PROBLEMS).map(shown).collect()
}

fn packed(options: &Options, packer: &Packer, text: &str) -> Result<Value> {
    let (minified, packed) =
        match minify(text).and_then(|minified| Ok((packer.pack(&minified)?, minified))) {
            Ok((packed, minified)) => (minified, packed),
            Err(error) => return Ok(json!({"kind": "json", "problems": listed(&[error.into()])})),
        };
    let (minified_tokens, packed_tokens) =
        (options.tokenizer.count(&minified)?, options.tokenizer.count(&packed)?);
    Ok(
        json!({"kind": "json", "problems": [], "packed": packed, "minifiedTokens": minified_tokens, "packedTokens": packed_tokens}),
    )
}

fn command(text: &str, extensions: Extensions) -> Value {
    let message = ail::decode(text).ok();
    let english = message.as_ref().map(|message| ail::expand(message, &extensions));
    let problems = ail::Checker::new().extensions(extensions).check_text(text);
    json!({"kind": "ail", "problems": listed(&problems), "english": english, "form": message.map(|message| message.to_json())})
}

fn note(Options { vocabulary, tokenizer, .. }: &Options, text: &str) -> Value {
    let note = a2al::decode(text).ok();
    let english = note.as_ref().map(|note| a2al::expand(note, vocabulary));
    let problems = a2al::Checker::new()
        .vocabulary(vocabulary.clone())
        .tokenizer(tokenizer.clone())
        .check_text(text);
    json!({"kind": "a2al", "problems": listed(&problems), "english": english, "form": note.map(|note| note.to_json())})
}
