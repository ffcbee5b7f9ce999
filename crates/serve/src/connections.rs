//! Accepts connections, and ends those that are idle or too many.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tersely_system::process::allow_open_files;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Sleep, sleep, timeout};
use tracing::{debug, trace, warn};

use crate::Shared;
use crate::refusal::Refusal;

const MAX_CONNECTIONS: u64 = 10_000;
const MIN_CONNECTIONS: u64 = 16;
/// File descriptors for the store, and for connections that are being refused.
const SPARE_FILES: u64 = 128;
/// How many connections over the limit are told so at once. Any more are dropped.
const MAX_REFUSALS: usize = 64;
const MAX_HEAD_BYTES: usize = 64 << 10;
const ACCEPT_RETRY_PAUSE: Duration = Duration::from_millis(50);
/// How long open requests may go on once we are told to stop.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a closing connection is drained of what its client still sends.
const LINGER: Duration = Duration::from_secs(2);

pub(crate) async fn accept(listener: TcpListener, router: Router, shared: &Arc<Shared>) {
    let open_files = allow_open_files(MAX_CONNECTIONS + SPARE_FILES);
    let limit = open_files.saturating_sub(SPARE_FILES).max(MIN_CONNECTIONS) as u32;
    debug!(limit, "accepting connections");
    let connections = Arc::new(Semaphore::new(limit as usize));
    let refusals = Arc::new(Semaphore::new(MAX_REFUSALS));

    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = shared.stopping() => break,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                // The system may be short of descriptors or memory for a moment.
                warn!(%error, "can't accept a connection");
                sleep(ACCEPT_RETRY_PAUSE).await;
                continue;
            }
        };

        if let Ok(permit) = connections.clone().try_acquire_owned() {
            tokio::spawn(serve(stream, router.clone(), shared.clone(), permit));
        } else if let Ok(permit) = refusals.clone().try_acquire_owned() {
            tokio::spawn(refuse_as_busy(stream, limit, permit));
        } else {
            warn!(limit, "dropping a connection, as there are too many even to refuse");
        }
    }

    // All permits are free once the last connection has ended.
    drop(listener);
    if timeout(SHUTDOWN_TIMEOUT, connections.acquire_many(limit)).await.is_err() {
        warn!("some requests have not finished in time, and are cut off");
    }
}

async fn serve(
    stream: TcpStream,
    router: Router,
    shared: Arc<Shared>,
    _permit: OwnedSemaphorePermit,
) {
    let (stream, refusal) = answer_requests(stream, router, &shared).await;
    tokio::select! {
        () = close(stream, refusal) => {}
        () = shared.stopping() => {}
    }
}

async fn refuse_as_busy(stream: TcpStream, limit: u32, _permit: OwnedSemaphorePermit) {
    let message = format!("the server has reached its limit of {limit} connections");
    close(stream, Some(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message))).await;
}

/// Answers requests until the connection ends. Gives back the stream, and any refusal that is still to be sent.
async fn answer_requests(
    stream: TcpStream,
    router: Router,
    shared: &Shared,
) -> (TcpStream, Option<Refusal>) {
    if let Err(error) = stream.set_nodelay(true) {
        debug!(%error, "can't set TCP_NODELAY");
    }

    let idle = shared.options.idle;
    let stream = TokioIo::new(WriteTimeout { stream, idle, deadline: None, has_written: false });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(idle)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(stream, TowerToHyperService::new(router));
    let ended = tokio::select! {
        ended = &mut connection => ended,
        () = shared.stopping() => {
            Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };

    let parts = connection.into_parts();
    let WriteTimeout { stream, has_written, .. } = parts.io.into_inner();
    let Err(error) = ended else { return (stream, None) };
    debug!(%error, "a connection ended early");

    // Between two requests, a refusal could pass for the answer to the second.
    let is_between_requests = has_written && parts.read_buf.is_empty();
    if !error.is_timeout() || is_between_requests {
        return (stream, None);
    }
    let message = format!("no whole request came within {} seconds", idle.as_secs_f32());
    (stream, Some(Refusal::new(StatusCode::REQUEST_TIMEOUT, "idle", message)))
}

async fn close(mut stream: TcpStream, refusal: Option<Refusal>) {
    match timeout(LINGER, write_and_drain(&mut stream, refusal)).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => trace!(%error, "a connection broke while it was closing"),
        Err(_) => trace!("a client kept its end of a closing connection open"),
    }
}

async fn write_and_drain(stream: &mut TcpStream, refusal: Option<Refusal>) -> io::Result<()> {
    if let Some(refusal) = refusal {
        refusal.log();
        stream.write_all(raw_response(&refusal).as_bytes()).await?;
    }
    // This may fail if hyper has shut the stream down already. It must be drained all the same.
    _ = stream.shutdown().await;

    // Closing with bytes unread would reset the connection, and the client might never see why it was refused.
    tokio::io::copy(stream, &mut tokio::io::sink()).await?;
    Ok(())
}

/// A refusal as HTTP, for a connection on which hyper has no request to answer.
fn raw_response(refusal: &Refusal) -> String {
    let status = refusal.status;
    let body = refusal.body();
    let length = body.len();
    format!(
        "HTTP/1.1 {status}\r\n\
         content-type: application/json\r\n\
         connection: close\r\n\
         content-length: {length}\r\n\
         \r\n\
         {body}"
    )
}

/// A stream whose writes fail once its peer has read nothing for `idle`.
struct WriteTimeout {
    stream: TcpStream,
    idle: Duration,
    /// Set while a write is blocked.
    deadline: Option<Pin<Box<Sleep>>>,
    has_written: bool,
}

impl AsyncRead for WriteTimeout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for WriteTimeout {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        if written.is_ready() {
            self.deadline = None;
            self.has_written = true;
            return written;
        }

        let idle = self.idle;
        let deadline = self.deadline.get_or_insert_with(|| Box::pin(sleep(idle)));
        ready!(deadline.as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
