//! Gives an agent the bus, the vocabulary, packed files and ACL as MCP tools, over stdio.

mod claims;
mod error;
mod guides;
mod handler;
mod mail;
mod read_json;
mod receive;
mod team;
mod terms;
mod tools;
mod transport;
mod workflow;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{RoleServer, ServiceExt};
use tersely_acl::Runner;
use tersely_bus::{Agent, Attendance, Bus};
use tersely_message::a2al::Vocabulary;
use tersely_rewrite::Rewriter;
use tersely_rewrite::paging::Pager;
use tersely_stats::Recorder;
use tokio::sync::watch;
use tokio::time::timeout;
use tracing::{debug, warn};

use claims::Claims;
pub use error::Error;
use transport::{ResponseTracker, Stdio};

const SERVER_NAME: &str = "tersely";
/// How long `finally` steps and acknowledgements may take once the client has gone.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(15);

type Context = RequestContext<RoleServer>;

/// What a server offers, and to whom.
#[derive(Debug)]
pub struct Options {
    /// The bus.
    pub bus: Bus,
    /// The agent that the client is.
    pub agent: Agent,
    /// Runs ACL in the project, and knows whether `exec` is allowed.
    pub runner: Runner,
    /// The ACL session to join. Without one, the connection has its own.
    pub session: Option<String>,
    /// The terms that can be looked up.
    pub vocabulary: Vocabulary,
    /// How JSON is packed.
    pub rewriter: Rewriter,
    /// How many tokens a result may have before it is paged.
    pub budget: usize,
    /// The folders whose files may be read, beside the project's.
    pub readable: Vec<PathBuf>,
    /// Where savings are recorded.
    pub ledger: Option<PathBuf>,
}

struct Server {
    options: Options,
    claims: Arc<Claims>,
    has_received: AtomicBool,
    pager: Mutex<Pager>,
    recorder: Option<Recorder>,
    responses: ResponseTracker,
    /// The ids of the tasks that this connection's runs wait for.
    open_tasks: Arc<Mutex<BTreeSet<String>>>,
    /// The server exits only when every receiver is dropped, so work that must finish holds one.
    stage: watch::Sender<Stage>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Serving,
    /// The client has closed stdin. Open calls are still answered.
    InputEnded,
    /// Workflows that still run must stop.
    Closing,
}

/// Serves a client until it leaves or `interrupt` comes. A thread may still be reading stdin afterwards.
///
/// # Errors
///
/// The client doesn't begin as MCP asks.
pub async fn serve(
    mut options: Options,
    attendance: Attendance,
    interrupt: impl Future<Output = ()>,
) -> Result<(), Error> {
    let has_private_session = options.session.is_none();
    options.runner = match &options.session {
        Some(name) => options.runner.session(name),
        None => options.runner.private_session(),
    };

    // Serving consumes the server, and these are needed after that.
    let server = Server::new(options, attendance);
    let claims = server.claims.clone();
    let runner = server.options.runner.clone();
    let open_tasks = server.open_tasks.clone();
    let stage = server.stage.clone();

    let served = tokio::select! {
        served = server.serve_stdio() => served,
        () = interrupt => Ok(()),
    };

    debug!("the server is closing");
    stage.send_replace(Stage::Closing);
    if timeout(SHUTDOWN_TIMEOUT, stage.closed()).await.is_err() {
        warn!("some work has not finished in time, and is abandoned");
    }

    if let Err(error) = claims.leave().await {
        warn!(kind = ?error.kind(), "can't leave the bus, so this agent's claims pass on later");
    }

    // A run that still waits can be resumed from elsewhere, and needs its session then.
    if has_private_session && open_tasks.lock().is_empty() && runner.forget().is_err() {
        debug!("can't remove the private session; it is removed later as abandoned");
    }
    served
}

impl Server {
    fn new(options: Options, attendance: Attendance) -> Self {
        let rewriter = &options.rewriter;
        let pager = Pager::new(tools::MORE, options.budget, rewriter.clone(), fastrand::u64(..));
        let recorder = options
            .ledger
            .clone()
            .map(|path| Recorder::start(path, "server", rewriter.tokenizer.clone()));

        Self {
            options,
            claims: Arc::new(Claims::new(attendance)),
            has_received: AtomicBool::new(false),
            pager: Mutex::new(pager),
            recorder,
            responses: ResponseTracker::default(),
            open_tasks: Arc::default(),
            stage: watch::Sender::new(Stage::Serving),
        }
    }

    async fn serve_stdio(self) -> Result<(), Error> {
        let transport = Stdio::new(self.responses.clone(), self.stage.clone());
        let service = match self.serve(transport).await {
            Ok(service) => service,
            Err(ServerInitializeError::ConnectionClosed(_)) => {
                debug!("the client left before the handshake");
                return Ok(());
            }
            Err(error) => return Err(Error::Handshake(Box::new(error))),
        };

        service.waiting().await.map_err(Error::Panicked)?;
        Ok(())
    }
}
