//! The MCP proxy and the HTTP gateway: two transports over `tersely-rewrite`.
//!
//! It is not for other programs: any release may change it.

mod error;
pub mod gateway;
pub mod mcp;

pub use error::Error;

/// Tells the user something, whatever the log level. A host keeps our stderr in its own log.
fn tell_user(text: &str) {
    use std::io::Write;

    // If stderr is closed, there is nowhere left to report that.
    _ = writeln!(std::io::stderr(), "tersely: {}", tersely_pack::internal::printable(text));
}

/// Logs a task that didn't finish. The error's own text is left out, as a panic may quote a result.
fn log_failed_task(task: &'static str, error: &tokio::task::JoinError) {
    if error.is_panic() {
        tracing::error!(task, "a task panicked");
    } else {
        tracing::debug!(task, "a task was cancelled");
    }
}
