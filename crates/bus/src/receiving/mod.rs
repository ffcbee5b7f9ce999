//! The way of a message from its queue to an agent, and back as acknowledged or failed.

pub(crate) mod delivery;
pub(crate) mod inbox;
mod reader;
mod receive;
mod render;
mod request;
mod serve;
mod settle;
pub(crate) mod status;
pub(crate) mod takers;

pub(crate) use self::receive::peek;
pub(crate) use self::request::request;
pub(crate) use self::settle::{Outcome, end_claims, settle, settle_ids};
