//! Tests of rewriting tool results and requests.

mod cache;
mod calls;
mod conversations;
mod formats;
mod history;
mod maker;
mod properties;
mod providers;
mod requests;
mod stored;
mod support;
mod thinking;
