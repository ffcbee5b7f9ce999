//! `fetch(url)`.

use super::{Action, Builtin, first_text, plan_call};
use crate::effects::{Event, Response};
use crate::eval::{Flow, Frame, Halt, Run};
use crate::quote::{brief, quoted};
use crate::value::Value;

pub(super) const FETCH: Builtin = Builtin {
    name: "fetch",
    parameters: &["url"],
    summary: "HTTP GET; gives .content, .status, .headers",
    is_replaceable: false,
    action: Action::Values { run: fetch, plan: plan_call },
};

fn fetch(run: &Run, values: &[Value], frame: &Frame) -> Flow {
    let url = first_text(values);
    let url = url.trim();
    let public_url = without_secrets(url);

    let Response { status, headers, content } = run.effect(frame, "fetch", || {
        let step = format!("GET {}", brief(&public_url, 200));
        run.effects.report(Event::Step(&step));
        run.add_to_history(step);

        match run.effects.fetch(url, &frame.stop) {
            Ok(response) => Ok(response),
            Err(_) if frame.stop.is_requested() => Err(Halt::Stopped),
            Err(error) => {
                Err(Halt::failed(format!("can't fetch {}: {error}", quoted(&public_url))))
            }
        }
    })?;

    let is_ok = (200..300).contains(&status);
    let fields = [
        ("ok", Value::Bool(is_ok)),
        ("status", Value::number(status)),
        ("headers", Value::json(&headers)),
        ("content", Value::Text(content.clone())),
    ];
    let value = Value::record(content, fields);
    if !is_ok {
        return Err(Halt::Failed(format!("{} answered {status}", quoted(&public_url)), value));
    }
    Ok(value)
}

/// A URL without its user, password, query and fragment, any of which may hold a key.
fn without_secrets(url: &str) -> String {
    let url = url.split_once(['?', '#']).map_or(url, |(before, _)| before);
    match url.split_once("://") {
        Some((scheme, rest)) if !scheme.is_empty() => format!("{scheme}://{}", without_user(rest)),
        Some((_, rest)) => without_user(rest).into(),
        None => without_user(url).into(),
    }
}

fn without_user(address: &str) -> &str {
    address.rsplit_once('@').map_or(address, |(_, after)| after)
}

#[cfg(test)]
mod tests {
    use super::without_secrets;

    #[test]
    fn a_url_is_shown_without_its_secrets_even_if_it_lacks_a_scheme() {
        assert_eq!(without_secrets("https://me:pw@a.test/x?key=1"), "https://a.test/x");
        assert_eq!(without_secrets("me:pw@a.test/x?key=1#token"), "a.test/x");
    }
}
