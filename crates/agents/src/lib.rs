//! Models on the bus: function calling, live agents, evaluations, the MCP server, and ACL's steps for agents.
//!
//! Use it through the crate `tersely`: any release may change what that doesn't export.

#[cfg(feature = "net")]
pub mod bus_steps;
mod error;
#[cfg(feature = "net")]
pub mod eval;
#[cfg(feature = "net")]
pub mod live;
#[cfg(feature = "net")]
pub mod mcp_server;
#[cfg(feature = "net")]
pub mod model;
pub mod tools;
#[cfg(feature = "net")]
mod value;

pub use error::Error;
