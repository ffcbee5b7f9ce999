//! A2AL, through the library's public interface.

mod attest;
mod audience;
mod body;
mod convert;
mod header;
#[path = "../support/mod.rs"]
mod support;
mod threads;
mod vocabulary;

use tersely_message::a2al::Traffic;

const HEADER: &str = "from=A(DEV); to=B; date=2026-05-13; topic=t";

fn note(body: &str) -> String {
    format!("{HEADER}\n{body}")
}

fn traffic<'a>(texts: impl IntoIterator<Item = &'a String>) -> Traffic<'a> {
    let mut traffic = Traffic::new();
    texts.into_iter().for_each(|text| _ = traffic.add("note", text));
    traffic
}
