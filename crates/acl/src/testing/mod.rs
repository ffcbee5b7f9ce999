//! Knows the test runners: how to give one a pattern, and how to read what it prints.
//!
//! A line of a failed run is left out of the result only if a reader knows what it is.

mod command;
mod failures;
pub(crate) mod junit;
pub(crate) mod output;
mod report;
mod results;
mod routine;
mod runner;
mod totals;

pub(crate) use self::command::{Narrowing, PatternError, is_placeholder, script};
pub(crate) use self::report::{Report, report};
pub(crate) use self::results::Results;
