//! Knows the test runners: how to give one a pattern, and how to read what it prints.

mod command;
pub(crate) mod output;
mod report;

pub(crate) use self::command::{PatternError, is_placeholder, script};
pub(crate) use self::report::{Report, report};
