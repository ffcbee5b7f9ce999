//! Reaches a server over Streamable HTTP: a task for each request, until the client leaves.

mod endpoint;
mod exchange;
mod headers;
mod sign_in;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

pub use endpoint::Endpoint;
use exchange::Remote;
pub use sign_in::asks_for_sign_in;

use super::rpc::Request;
use super::{Front, Options};
use tersely_system::lines::{LONGEST_LINE, Line, Lines};

/// How long a message may take that later ones must not overtake.
const IN_ORDER: Duration = Duration::from_secs(60);
/// How long open requests may take once the client has left.
const GRACE: Duration = Duration::from_secs(5);

/// Stands in for the server at a URL, until the client ends.
///
/// # Errors
///
/// TLS can't be set up, or the client leaves with requests unanswered. A failed request gets its own error.
pub fn wrap_url(endpoint: Endpoint, options: &Options) -> Result<(), String> {
    let failed = |error: io::Error| format!("can't start: {error}");
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let remote = Arc::new(Remote::new(Front::new(options, endpoint.host()), endpoint)?);
    let (sender, lines) = mpsc::channel(64);
    std::thread::Builder::new().spawn(move || read_lines(&sender)).map_err(failed)?;
    runtime.block_on(relay(&remote, lines));
    runtime.shutdown_background();
    let reason = "the client left before the server answered";
    let owed_answers = remote.front.server_is_gone(reason);
    remote.front.close();
    if owed_answers { Err(reason.into()) } else { Ok(()) }
}

fn read_lines(sender: &mpsc::Sender<Vec<u8>>) -> Option<()> {
    let mut lines = Lines::new(io::stdin());
    loop {
        match lines.next_line()? {
            Line::Whole(line) if line.trim_ascii().is_empty() => {}
            Line::Whole(line) => sender.blocking_send(line.into()).ok()?,
            Line::TooLong => {
                crate::warn(&format!(
                    "a message is over the limit of {} MiB, and isn't sent",
                    LONGEST_LINE >> 20
                ));
                lines.pass_on(|_| Ok(())).ok()?;
            }
        }
    }
}

async fn relay(remote: &Arc<Remote>, mut lines: mpsc::Receiver<Vec<u8>>) {
    // Each with whether it is of a revision that has no sessions.
    let mut open: HashMap<String, (JoinHandle<()>, bool)> = HashMap::new();
    while let Some(line) = lines.recv().await {
        let requests = Request::all_in(&line);
        match remote.front.client_says(&requests) {
            Ok(true) => open.retain(|_, (task, _)| !task.is_finished()),
            Ok(false) => continue,
            Err(_) => break,
        }
        let first = requests.first();
        if let Some((task, is_modern)) =
            first.and_then(Request::cancels).and_then(|key| open.remove(&key))
        {
            task.abort();
            // There, closing the stream is the cancellation.
            if is_modern {
                continue;
            }
        }
        let is_modern = first.is_some_and(|request| request.revision().is_some());
        let key =
            requests.iter().filter(|request| request.method != "initialize").find_map(Request::key);
        let mut task = tokio::spawn(remote.clone().exchange(line, requests));
        match key {
            Some(key) => _ = open.insert(key, (task, is_modern)),
            None => _ = timeout(IN_ORDER, &mut task).await,
        }
    }
    let awaited = open.into_iter().filter(|(key, _)| remote.front.relay.lock().awaits(key));
    _ = timeout(GRACE, futures_util::future::join_all(awaited.map(|(_, (task, _))| task))).await;
    _ = timeout(GRACE, remote.end_session()).await;
}
