//! Gives an agent the bus, the vocabulary, packed files and ACL as MCP tools, over stdio.

mod data;
mod guides;
mod handler;
mod mail;
mod receive;
mod tools;
mod transport;
mod workflow;

use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tersely_acl::Runner;
use tersely_bus::{Agent, Bus};
use tersely_message::a2al::Vocabulary;
use tersely_stats::Recorder;
use tokio::sync::watch;

use tersely_rewrite::Rewriter;
use tersely_rewrite::paging::Pager;
use transport::{Answers, Stdio};

/// How long work has to end once the client has gone: `finally` steps, and acknowledgements.
const WINDING_UP: Duration = Duration::from_secs(15);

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
    pager: Mutex<Pager>,
    recorder: Option<Recorder>,
    answers: Answers,
    /// The ids of the tasks that this connection's runs wait for.
    open_tasks: Arc<Mutex<BTreeSet<String>>>,
    /// Work that must end before we do holds a receiver.
    stage: watch::Sender<Stage>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Serving,
    InputEnded,
    Closing,
}

/// The texts of a tool's result, or of its error.
type Said = Result<Vec<String>, String>;

/// Serves a client until it leaves or `interrupt` comes. Stdin may still be awaited on a thread then.
///
/// # Errors
///
/// The client doesn't begin as MCP asks.
pub async fn serve(
    mut options: Options,
    interrupt: impl Future<Output = ()>,
) -> Result<(), String> {
    options.runner = match &options.session {
        Some(name) => options.runner.session(name),
        None => options.runner.private_session(),
    };
    let own_session = options.session.is_none().then(|| options.runner.clone());
    let open_tasks = Arc::<Mutex<BTreeSet<String>>>::default();

    let (stage, answers) = (watch::Sender::new(Stage::Serving), Answers::default());
    let start = |path| Recorder::start(path, "server", options.rewriter.tokenizer.clone());
    let server = Server {
        pager: Pager::new(tools::MORE, options.budget, options.rewriter.clone(), fastrand::u64(..))
            .into(),
        recorder: options.ledger.clone().map(start),
        options,
        answers: answers.clone(),
        open_tasks: open_tasks.clone(),
        stage: stage.clone(),
    };
    let serving = async {
        match server.serve(Stdio::new(answers, stage.clone())).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(format!("the client didn't begin as MCP asks: {error}")),
        }
    };
    let served = tokio::select! {
        served = serving => served,
        () = interrupt => Ok(()),
    };
    stage.send_replace(Stage::Closing);
    _ = tokio::time::timeout(WINDING_UP, stage.closed()).await;

    // A run that still waits can be resumed from elsewhere, and needs its session then.
    if let Some(runner) = own_session
        && open_tasks.lock().is_empty()
    {
        // What stays is removed later as abandoned.
        _ = runner.forget();
    }
    served
}

/// The error of the bus as a model reads it.
fn explained(error: tersely_bus::Error) -> String {
    error
        .hint()
        .map_or_else(|| error.message().into(), |hint| format!("{}; {hint}", error.message()))
}
