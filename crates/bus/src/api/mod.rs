//! The handles that users hold. They are thin: the work is done in the modules below.

pub(crate) mod agent;
pub(crate) mod bus;
pub(crate) mod internal;
pub(crate) mod json;
pub(crate) mod project;
pub(crate) mod session;
pub(crate) mod stream;
pub(crate) mod tokens;
