//! The tests of `tersely-pack`.

mod codebooks;
mod conformance;
mod context;
mod drift;
mod input;
mod limits;
mod maker;
mod properties;
mod reading;
mod rules;
mod streams;
mod tokens;
mod typed;
