//! The MCP proxy and the HTTP gateway: two transports over `tersely-rewrite`.
//!
//! It is not for other programs: any release may change it.

pub mod gateway;
pub mod mcp;

/// Tells the person something. A host keeps our stderr in its log.
fn warn(text: &str) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "tersely: {}", tersely_pack::internal::printable(text));
}
