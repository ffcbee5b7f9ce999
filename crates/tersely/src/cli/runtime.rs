//! Starts the async runtime, and tells a server when to stop.

use std::sync::Arc;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Notify;

use crate::cli::failure::{Failure, Result};

/// A runtime on the current thread.
pub(crate) fn runtime() -> Result<Runtime> {
    build(Builder::new_current_thread())
}

pub(crate) fn multi_thread_runtime() -> Result<Runtime> {
    build(Builder::new_multi_thread())
}

/// A runtime that a thread of its own drives, until the process ends.
pub(crate) fn in_background() -> Result<Handle> {
    let runtime = runtime()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new()
        .spawn(move || runtime.block_on(std::future::pending::<()>()))
        .map_err(|error| Failure::new(format!("can't start: {error}")))?;
    Ok(handle)
}

fn build(mut builder: Builder) -> Result<Runtime> {
    builder.enable_all().build().map_err(|error| Failure::new(format!("can't start: {error}")))
}

pub(crate) fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    runtime()?.block_on(command)
}

/// A future that completes on Ctrl-C or SIGTERM, so that a server can shut down cleanly.
pub(crate) fn interrupt() -> Result<impl Future<Output = ()>> {
    let interrupted = Arc::new(Notify::new());
    let notifier = interrupted.clone();
    ctrlc::set_handler(move || notifier.notify_one())
        .map_err(|error| Failure::new(format!("can't handle signals: {error}")))?;
    Ok(async move { interrupted.notified().await })
}
