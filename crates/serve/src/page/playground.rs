//! Packs JSON or checks a message, and counts its tokens. Nothing is sent or stored.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;
use serde_json::{Value, json};
use tersely_message::ail::Extensions;
use tersely_message::{Dialect, Problem, Severity, a2al, ail};
use tersely_pack::{Level, Packer, Place, minify};

use crate::access::Watcher;
use crate::refusal::Result;
use crate::request::{Params, looks_like_json, read_body};
use crate::response::json_response;
use crate::{Options, Shared};

const MAX_TEXT_BYTES: usize = 4 << 20;
const MAX_PROBLEMS: usize = 100;

pub(super) async fn try_out(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    let params = Params::parse(&uri, &["plain", "legend"])?;
    let level = if params.flag("plain")? { Level::Plain } else { Level::Full };
    let packer = Packer::new()
        .level(level)
        .legend(params.flag("legend")?)
        .tokenizer(shared.options.tokenizer.clone());
    let text = read_body(body, MAX_TEXT_BYTES, shared.options.idle).await?;
    let extensions = shared.options.bus.extensions().await?;

    let for_job = shared.clone();
    let job = move || analyse(&for_job.options, &packer, extensions, &text);
    Ok(json_response(&shared.page.run_blocking(job).await?))
}

fn analyse(
    options: &Options,
    packer: &Packer,
    extensions: Extensions,
    text: &str,
) -> Result<Value> {
    let mut report = if looks_like_json(text) || is_like_json_string(text) {
        pack_json(options, packer, text)?
    } else {
        match Dialect::of(text) {
            Some(Dialect::A2al) => check_note(options, text),
            _ if tersely_acl::is_acl(text) => check_workflow(text),
            Some(_) => check_command(text, extensions),
            None => {
                json!({"kind": "text", "problems": problems_json(&a2al::Checker::new().check_text(text))})
            }
        }
    };

    report["tokens"] = options.tokenizer.count(text)?.into();
    report["tokenizer"] = options.tokenizer.to_string().into();
    Ok(report)
}

/// A quoted name may begin a command's route too.
fn is_like_json_string(text: &str) -> bool {
    text.trim_start().starts_with('"') && Dialect::of(text) != Some(Dialect::Ail)
}

fn pack_json(options: &Options, packer: &Packer, text: &str) -> Result<Value> {
    let minified = match minify(text) {
        Ok(minified) => minified,
        Err(error) => return Ok(faulty_json(error)),
    };
    let packed = match packer.pack(text) {
        Ok(packed) => packed,
        Err(error) => return Ok(faulty_json(error)),
    };

    let minified_tokens = options.tokenizer.count(&minified)?;
    let packed_tokens = options.tokenizer.count(&packed)?;
    Ok(json!({
        "kind": "json",
        "problems": [],
        "packed": packed,
        "minifiedTokens": minified_tokens,
        "packedTokens": packed_tokens,
    }))
}

/// A fault in the text is a finding to show, and no reason to refuse the request.
fn faulty_json(error: tersely_pack::Error) -> Value {
    json!({"kind": "json", "problems": problems_json(&[error.into()])})
}

fn check_command(text: &str, extensions: Extensions) -> Value {
    // If the text can't be decoded, the checker says why.
    let message = ail::decode(text).ok();
    let english = message.as_ref().map(|message| ail::expand(message, &extensions));
    let form = message.map(|message| message.to_json());

    let problems = ail::Checker::new().extensions(extensions).check_text(text);
    json!({"kind": "ail", "problems": problems_json(&problems), "english": english, "form": form})
}

fn check_note(options: &Options, text: &str) -> Value {
    // If the text can't be decoded, the checker says why.
    let note = a2al::decode(text).ok();
    let english = note.as_ref().map(|note| a2al::expand(note, &options.vocabulary));
    let form = note.map(|note| note.to_json());

    let problems = a2al::Checker::new()
        .vocabulary(options.vocabulary.clone())
        .tokenizer(options.tokenizer.clone())
        .check_text(text);
    json!({"kind": "a2al", "problems": problems_json(&problems), "english": english, "form": form})
}

fn check_workflow(text: &str) -> Value {
    let mut rows = Vec::new();
    for problem in tersely_acl::Runner::new(".").check(text).iter().take(MAX_PROBLEMS) {
        rows.push(problem_json(
            problem.severity(),
            problem.message(),
            problem.hint(),
            problem.place(),
        ));
    }
    json!({"kind": "acl", "problems": rows})
}

fn problems_json(problems: &[Problem]) -> Value {
    problems
        .iter()
        .take(MAX_PROBLEMS)
        .map(|problem| {
            problem_json(problem.severity(), problem.message(), problem.hint(), problem.place())
        })
        .collect()
}

fn problem_json(severity: Severity, message: &str, hint: &str, place: Option<Place>) -> Value {
    let place = place.map(|place| json!({"line": place.line, "column": place.column}));
    json!({
        "severity": severity.to_string(),
        "message": message,
        "hint": hint,
        "place": place,
    })
}
