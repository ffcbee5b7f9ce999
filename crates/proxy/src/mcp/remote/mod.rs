//! Reaches a server over Streamable HTTP: a task for each request, until the client leaves.

mod endpoint;
mod exchange;
mod failure;
mod mirrors;
mod sign_in;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tersely_system::lines::{LONGEST_LINE, Line, Lines};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

pub use endpoint::Endpoint;
use exchange::Remote;
pub use sign_in::asks_for_sign_in;

use super::Options;
use super::front::{Front, Route};
use super::rpc::Request;
use crate::{Error, log_failed_task, tell_user};

/// How long later messages wait for one that they must not overtake.
const ORDERED_TIMEOUT: Duration = Duration::from_secs(60);
/// How long open requests may take once the client has left.
const GRACE: Duration = Duration::from_secs(5);
const MAX_QUEUED_LINES: usize = 64;

/// The task that waits for the answer to a request.
struct OpenRequest {
    task: JoinHandle<()>,
    /// Whether it is of a revision that has no sessions.
    is_sessionless: bool,
}

/// Stands in for the server at a URL, until the client ends.
///
/// # Errors
///
/// TLS can't be set up, or the client leaves with requests unanswered. A failed request gets its own error.
pub fn wrap_url(endpoint: Endpoint, options: &Options) -> Result<(), Error> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::Start)?;
    let front = Front::new(options, endpoint.host());
    let remote = Arc::new(Remote::new(front, endpoint)?);

    let (sender, lines) = mpsc::channel(MAX_QUEUED_LINES);
    std::thread::Builder::new().spawn(move || read_lines(&sender)).map_err(Error::Start)?;
    runtime.block_on(relay(&remote, lines));
    runtime.shutdown_background();

    let owed_answers = remote.front.server_is_gone(&Error::ClientLeft.to_string());
    remote.front.close();
    if owed_answers { Err(Error::ClientLeft) } else { Ok(()) }
}

fn read_lines(sender: &mpsc::Sender<Vec<u8>>) {
    let mut lines = Lines::new(io::stdin());
    while let Some(line) = lines.next_line() {
        match line {
            Line::Whole(line) if line.trim_ascii().is_empty() => {}
            Line::Whole(line) => {
                if sender.blocking_send(line.into()).is_err() {
                    tracing::debug!("dropped a message, as the proxy is ending");
                    return;
                }
            }
            Line::TooLong => {
                let limit = LONGEST_LINE >> 20;
                tell_user(&format!("a message is over the limit of {limit} MiB, and isn't sent"));
                if let Err(error) = lines.pass_on(|_| Ok(())) {
                    tracing::debug!(%error, "can't read from the client");
                    return;
                }
            }
        }
    }
}

async fn relay(remote: &Arc<Remote>, mut lines: mpsc::Receiver<Vec<u8>>) {
    let mut open: HashMap<String, OpenRequest> = HashMap::new();

    while let Some(line) = lines.recv().await {
        let requests = Request::all_in(&line);
        match remote.front.client_says(&requests) {
            Ok(Route::ToServer) => {}
            Ok(Route::Answered) => continue,
            Err(error) => {
                tracing::debug!(%error, "can't write to the client");
                break;
            }
        }
        for (_, finished) in open.extract_if(|_, request| request.task.is_finished()) {
            join(finished.task).await;
        }

        let first = requests.first();
        if let Some(key) = first.and_then(Request::cancels)
            && let Some(cancelled) = open.remove(&key)
        {
            tracing::debug!("the client cancelled a request");
            cancelled.task.abort();
            // Without sessions, closing the stream is the cancellation.
            if cancelled.is_sessionless {
                continue;
            }
        }

        let is_sessionless = first.is_some_and(|request| request.revision().is_some());
        let key =
            requests.iter().filter(|request| request.method != "initialize").find_map(Request::key);
        let task = tokio::spawn(remote.clone().exchange(line, requests));

        // Requests run side by side. `initialize`, notifications and answers must arrive before what follows them.
        if let Some(key) = key {
            open.insert(key, OpenRequest { task, is_sessionless });
        } else if timeout(ORDERED_TIMEOUT, join(task)).await.is_err() {
            tracing::warn!("the server is slow to take a message, so later ones may overtake it");
        }
    }

    shut_down(remote, open).await;
}

/// Gives the open requests a short time to be answered, and then ends the session.
async fn shut_down(remote: &Remote, mut open: HashMap<String, OpenRequest>) {
    open.retain(|key, _| remote.front.relay.lock().awaits(key));
    let answers =
        futures_util::future::join_all(open.into_values().map(|request| join(request.task)));
    if timeout(GRACE, answers).await.is_err() {
        tracing::debug!("gave up on the open requests");
    }

    if timeout(GRACE, remote.end_session()).await.is_err() {
        tracing::debug!("gave up on ending the session");
    }
}

async fn join(exchange: JoinHandle<()>) {
    if let Err(error) = exchange.await {
        log_failed_task("an exchange with the server", &error);
    }
}
