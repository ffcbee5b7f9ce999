//! The exit statuses of the command.

pub(crate) const SUCCESS: u8 = 0;
/// Bad input, or any other failure.
pub(crate) const FAILURE: u8 = 1;
/// A mistake in the command line.
pub(crate) const USAGE: u8 = 2;
/// An agent has yet to do a task.
pub(crate) const WAITING: u8 = 3;
/// What a shell reports after Ctrl-C: 128 plus the number of SIGINT.
pub(crate) const INTERRUPTED: u8 = 130;
