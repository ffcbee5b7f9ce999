//! Each store's speed beside its bare baseline, in one run. It needs `nats-server`.
//!
//! `cargo bench -p tersely-bus --features nats -- [memory] [sqlite] [backlog] [wake] [nats]`

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/nats/server.rs"]
mod server;

use std::hint::black_box;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tersely_bus::{Agent, Bus, Delivery, Options};
use tersely_message::Message;

use self::server::Server;

const ROUNDS: usize = 7;

fn message(number: usize) -> Message {
    let task = Message::builder("DO").sender("planner").receiver("builder").field("task", "build");
    task.field("src", "services/checkout").field("mode", "prod").field("n", number).build().unwrap()
}

async fn pair(bus: &Bus) -> (Agent, Agent) {
    (bus.add_agent("planner").await.unwrap(), bus.add_agent("builder").await.unwrap())
}

fn roomy() -> Options {
    Options::new().inbox_limit(usize::MAX)
}

async fn rate(count: usize, job: impl Future<Output = ()>) -> f64 {
    let started = Instant::now();
    job.await;
    count as f64 / started.elapsed().as_secs_f64()
}

/// Runs the two in turn, so that a busy machine slows them alike, and reports the round of the median ratio.
async fn compare(
    name: &str,
    target: f64,
    mut ours: impl AsyncFnMut() -> f64,
    mut baseline: impl AsyncFnMut() -> f64,
) {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push((ours().await, baseline().await));
    }
    rounds.sort_by(|one, other| (one.0 / one.1).total_cmp(&(other.0 / other.1)));
    let (ours, baseline) = rounds[ROUNDS / 2];
    let verdict = if ours / baseline >= target { "met" } else { "MISSED" };
    println!(
        "{name:52} {ours:9.0}/s {baseline:9.0}/s {:6.2}  at least {target}: {verdict}",
        ours / baseline
    );
}

async fn send(agent: Agent, count: usize) {
    for number in 0..count {
        agent.send(message(number)).await.unwrap();
    }
}

async fn send_at_once(agent: &Agent, senders: usize, each: usize) {
    let tasks = (0..senders).map(|_| tokio::spawn(send(agent.clone(), each)));
    join_all(tasks).await.into_iter().for_each(Result::unwrap);
}

async fn receive(agent: &Agent, mut count: usize, batch: usize) {
    let mut inbox = agent.inbox();
    while count > 0 {
        let deliveries = inbox.recv_many(batch.min(count), Duration::MAX).await.unwrap();
        for delivery in &deliveries {
            black_box(delivery.message());
        }
        Delivery::ack_all(&deliveries).await.unwrap();
        count -= deliveries.len();
    }
}

/// Runs two jobs as two tasks, or in turns within one, where the channel pays nothing for crossing cores.
async fn both(
    is_parallel: bool,
    one: impl Future<Output = ()> + Send + 'static,
    other: impl Future<Output = ()> + Send + 'static,
) {
    if is_parallel {
        tokio::try_join!(tokio::spawn(one), tokio::spawn(other)).unwrap();
    } else {
        tokio::spawn(async { tokio::join!(one, other) }).await.unwrap();
    }
}

async fn memory() {
    const COUNT: usize = 200_000;
    for (is_parallel, batch) in [(true, 1), (true, 100), (false, 1), (false, 100)] {
        let ours = async || {
            let (planner, builder) = pair(&roomy().memory()).await;
            let receiving = async move { receive(&builder, COUNT, batch).await };
            rate(COUNT, both(is_parallel, send(planner.clone(), COUNT), receiving)).await
        };
        let channel = async || {
            let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
            let sending = async move {
                for number in 0..COUNT {
                    sender.send(message(number)).unwrap();
                    tokio::task::coop::consume_budget().await;
                }
            };
            let receiving = async move {
                let mut messages = Vec::new();
                while receiver.recv_many(&mut messages, batch).await > 0 {
                    messages.drain(..).for_each(|message| _ = black_box(message));
                }
            };
            rate(COUNT, both(is_parallel, sending, receiving)).await
        };
        let tasks = if is_parallel { "2 tasks" } else { "1 task" };
        compare(
            &format!("memory, {tasks}, {batch} at a time, over a channel"),
            0.25,
            ours,
            channel,
        )
        .await;
    }
}

async fn sqlite() {
    const COUNT: usize = 1600;
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (planner, _) = pair(&roomy().open(folder.path().join("bus.db")).await.unwrap()).await;
    let db = rusqlite::Connection::open(folder.path().join("bare.db")).unwrap();
    db.execute_batch(
        "PRAGMA journal_mode = wal; PRAGMA synchronous = full; CREATE TABLE messages (text)",
    )
    .unwrap();
    let insert = |number| {
        _ = db
            .prepare_cached("INSERT INTO messages VALUES (?)")
            .unwrap()
            .execute([message(number).to_string()])
            .unwrap();
    };
    let bare = async || rate(COUNT, async { (0..COUNT).for_each(insert) }).await;
    compare(
        "SQLite, 1 sender, over synced inserts",
        0.6,
        async || rate(COUNT, send_at_once(&planner, 1, COUNT)).await,
        &bare,
    )
    .await;
    compare(
        "SQLite, 32 senders, over synced inserts",
        5.0,
        async || rate(32 * 400, send_at_once(&planner, 32, 400)).await,
        &bare,
    )
    .await;
}

/// The stored messages all wait in the inbox that is read, which is the harder case.
async fn backlog(store: &str, open: impl AsyncFn(&str) -> Bus) {
    const COUNT: usize = 500;
    let stocked = async |name, stored: usize| {
        let (planner, builder) = pair(&open(name).await).await;
        send_at_once(&planner, 250, stored / 250).await;
        async move || {
            send_at_once(&planner, 50, COUNT / 50).await;
            rate(COUNT, receive(&builder, COUNT, 1)).await
        }
    };
    let (many, few) = (stocked("many", 1_000_000).await, stocked("few", 1000).await);
    compare(&format!("{store}, receiving with a million over a thousand"), 0.5, many, few).await;
}

/// From before the send until the receive returns, between two connections.
async fn wake(store: &str, location: &std::ffi::OsStr) {
    let (planner, _) = pair(&Bus::open(location).await.unwrap()).await;
    let (mut inbox, mut times) =
        (pair(&Bus::open(location).await.unwrap()).await.1.inbox(), Vec::new());
    for number in 0..200 {
        let send = async {
            tokio::time::sleep(Duration::from_millis(10)).await;
            (Instant::now(), planner.send(message(number)).await.unwrap())
        };
        let (delivery, (started, _)) = tokio::join!(inbox.recv(), send);
        times.push(started.elapsed());
        delivery.unwrap().ack().await.unwrap();
    }
    times.sort();
    println!(
        "{store}, from send to a waiting reader: median {:.1?}, 99th percentile {:.1?}",
        times[100], times[197]
    );
}

async fn nats(server: &Server) {
    const COUNT: usize = 9600;
    let (planner, _) = pair(&roomy().open(server.url()).await.unwrap()).await;
    let jetstream = async_nats::jetstream::new(async_nats::connect(server.url()).await.unwrap());
    jetstream.create_stream("bare").await.unwrap();
    for senders in [1, 32] {
        let publish = |_| {
            let jetstream = jetstream.clone();
            tokio::spawn(async move {
                for number in 0..COUNT / senders {
                    jetstream
                        .publish("bare", message(number).to_string().into())
                        .await
                        .unwrap()
                        .await
                        .unwrap();
                }
            })
        };
        let bare = async || {
            rate(COUNT, async {
                join_all((0..senders).map(publish)).await.into_iter().for_each(Result::unwrap);
            })
            .await
        };
        let ours = async || rate(COUNT, send_at_once(&planner, senders, COUNT / senders)).await;
        compare(&format!("NATS, {senders} at once, over acknowledged publishing"), 0.6, ours, bare)
            .await;
    }
}

#[tokio::main]
async fn main() {
    let named: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let server = Server::start("bench", "", "");
    if is_wanted("memory") {
        memory().await;
    }
    if is_wanted("sqlite") {
        sqlite().await;
    }
    if is_wanted("nats") {
        nats(&server).await;
    }
    if is_wanted("wake") {
        wake("SQLite", folder.path().join("wake").as_ref()).await;
        wake("NATS", format!("{}/wake", server.url()).as_ref()).await;
    }
    if is_wanted("backlog") {
        backlog("memory", async |_| roomy().memory()).await;
        backlog("SQLite", async |name| roomy().open(folder.path().join(name)).await.unwrap()).await;
        backlog("NATS", async |name| {
            roomy().open(format!("{}/{name}", server.url())).await.unwrap()
        })
        .await;
    }
}
