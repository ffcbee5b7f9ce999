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
use tokio::sync::Semaphore;
use tokio::time::{Sleep, sleep, timeout};

use crate::Shared;
use crate::refusal::Refusal;

const MOST_CONNECTIONS: u64 = 10_000;
/// Files for the store, and for connections that are being refused.
const SPARE_FILES: u64 = 128;
const MOST_REFUSED: usize = 64;
const LARGEST_HEAD: usize = 64 << 10;
/// How long open requests may go on once we are told to stop.
const GRACE: Duration = Duration::from_secs(10);
/// How long what a refused client still sends is read.
const LINGER: Duration = Duration::from_secs(2);

pub(crate) async fn accept(listener: TcpListener, router: Router, shared: &Arc<Shared>) {
    let most =
        allow_open_files(MOST_CONNECTIONS + SPARE_FILES).saturating_sub(SPARE_FILES).max(16) as u32;
    let places = Arc::new(Semaphore::new(most as usize));
    let refusals = Arc::new(Semaphore::new(MOST_REFUSED));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = shared.stopping() => break,
        };
        // The system is short of something, which time may mend.
        let Ok((stream, _)) = accepted else {
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        if let Ok(place) = places.clone().try_acquire_owned() {
            let (router, shared) = (router.clone(), shared.clone());
            tokio::spawn(async move {
                let (stream, refusal) = converse(stream, router, &shared).await;
                tokio::select! {
                    () = close(stream, refusal) => {}
                    () = shared.stopping() => {}
                }
                drop(place);
            });
        } else if let Ok(place) = refusals.clone().try_acquire_owned() {
            let message = format!("the server has its limit of {most} connections");
            tokio::spawn(async move {
                close(stream, Some(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message)))
                    .await;
                drop(place);
            });
        }
    }
    drop(listener);
    _ = timeout(GRACE, places.acquire_many(most)).await;
}

/// Answers requests, and then says whether the client is owed a refusal.
async fn converse(
    stream: TcpStream,
    router: Router,
    shared: &Shared,
) -> (TcpStream, Option<Refusal>) {
    let idle = shared.options.idle;
    _ = stream.set_nodelay(true);
    let stream = TokioIo::new(Impatient { stream, idle, stalled: None, has_written: false });
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(idle)
        .max_buf_size(LARGEST_HEAD)
        .serve_connection(stream, TowerToHyperService::new(router));
    let ended = tokio::select! {
        ended = &mut connection => ended,
        () = shared.stopping() => {
            Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };
    let parts = connection.into_parts();
    let Impatient { stream, has_written, .. } = parts.io.into_inner();
    // Between two requests, a refusal could pass for the answer to the second.
    let is_owed =
        ended.is_err_and(|error| error.is_timeout()) && !(has_written && parts.read_buf.is_empty());
    let message = format!("no whole request came within {} seconds", idle.as_secs_f32());
    (stream, is_owed.then(|| Refusal::new(StatusCode::REQUEST_TIMEOUT, "idle", message)))
}

/// Closing with bytes unread would reset the connection, and the client might never see why it was refused.
async fn close(mut stream: TcpStream, refusal: Option<Refusal>) {
    let closing = async {
        if let Some(refusal) = refusal {
            let body = refusal.body() + "\n";
            let head = "content-type: application/json\r\nconnection: close";
            let response = format!(
                "HTTP/1.1 {}\r\n{head}\r\ncontent-length: {}\r\n\r\n{body}",
                refusal.status,
                body.len()
            );
            stream.write_all(response.as_bytes()).await?;
        }
        _ = stream.shutdown().await;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    _ = timeout(LINGER, closing).await;
}

/// A stream whose writes fail once its peer has read nothing for a while.
struct Impatient {
    stream: TcpStream,
    idle: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
    has_written: bool,
}

impl AsyncRead for Impatient {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let (written, idle) = (Pin::new(&mut self.stream).poll_write(context, bytes), self.idle);
        if written.is_ready() {
            (self.stalled, self.has_written) = (None, true);
            return written;
        }
        ready!(self.stalled.get_or_insert_with(|| Box::pin(sleep(idle))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
