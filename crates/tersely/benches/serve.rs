//! `tersely serve`: sending over HTTP beside the library on the same SQLite file, and the page's calls on a long log.
//! `cargo bench --bench serve` needs Linux.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/cli/http.rs"]
mod http;
mod memory;
mod timing;

use std::cell::RefCell;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use http::Server;
use tersely::bus::internal::tokens;
use tersely::bus::{Agent, Bus, Options};
use timing::{best_times, verdict};
use tokio::runtime::Runtime;

const SENDERS: usize = 50;
const ROUNDS: usize = 7;

fn serve(file: &Path) -> Server {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tersely"));
    Server::start(
        command
            .args(["serve", "--listen", "0", "--rate", "0", "--bus"])
            .arg(file)
            .stderr(Stdio::null()),
    )
}

/// Each sender with its token. It has a reader of its own, so that no inbox fills.
async fn team(file: &Path) -> (Bus, Vec<(Agent, String)>) {
    let (bus, mut senders) = (Options::new().open(file).await.unwrap(), Vec::new());
    for sender in 0..SENDERS {
        bus.add_agent(format!("r{sender}")).await.unwrap();
        let agent = bus.add_agent(format!("s{sender}")).await.unwrap();
        senders.push((agent.clone(), tokens::issue(&agent).await.unwrap()));
    }
    (bus, senders)
}

fn text(sender: usize, n: usize) -> String {
    format!("s{sender}→r{sender}:REQ:task:build|n:{n}|mode:prod|thread:t{sender}-{}", n / 5)
}

async fn by_library(senders: &[(Agent, String)], each: usize) {
    let send = async |(sender, (agent, _)): (usize, &(Agent, String))| {
        for n in 0..each {
            agent.send(text(sender, n)).await.unwrap();
        }
    };
    join_all(senders.iter().enumerate().map(send)).await;
}

/// One thread drives all connections, as one task drives the library's senders.
fn by_http(clients: &mut [http::Client], each: usize) {
    for n in 0..=each {
        for (sender, client) in clients.iter_mut().enumerate() {
            if n > 0 {
                assert_eq!(client.read().unwrap().status, 201);
            }
            if n < each {
                client.write("POST /messages", text(sender, n)).unwrap();
            }
        }
    }
}

fn seconds(job: impl FnOnce()) -> f64 {
    let started = Instant::now();
    job();
    started.elapsed().as_secs_f64()
}

fn sending(runtime: &Runtime, file: &Path) {
    println!(
        "Messages a second, the median of {ROUNDS} rounds; target 0.5 at least\n\nsenders     page  library     HTTP  ratio"
    );
    let (_bus, senders) = runtime.block_on(team(file));
    for (count, each, page) in
        [(1, 1000, "unused"), (SENDERS, 200, "unused"), (SENDERS, 200, "used")]
    {
        // The server isn't running while the library sends, or reading the log would slow that.
        let round = |_| {
            let library = seconds(|| runtime.block_on(by_library(&senders[..count], each)));
            let server = serve(file);
            if page == "used" {
                server.client(&server.page_token).ask("GET /page/threads", "");
            }
            let mut clients: Vec<_> =
                senders[..count].iter().map(|(_, token)| server.client(token)).collect();
            [library, seconds(|| by_http(&mut clients, each))]
                .map(|seconds| (count * each) as f64 / seconds)
        };
        let mut rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        rounds.sort_by(|one, other| (one[1] / one[0]).total_cmp(&(other[1] / other[0])));
        let [library, http] = rounds[ROUNDS / 2];
        println!(
            "{count:7} {page:>8} {library:8.0} {http:8.0} {:6.2}  {}",
            http / library,
            verdict(http >= library / 2.0)
        );
    }
}

fn watching(runtime: &Runtime, folder: &Path) {
    println!(
        "\nThe page's calls in ms\n\n{:28} {:>7} {:>7} {:>6}",
        "messages", "1,000", "100,000", "ratio"
    );
    let [short, long] = [1000, 100_000].map(|count| {
        let file = folder.join(format!("{count}.db"));
        runtime.block_on(async { by_library(&team(&file).await.1, count / SENDERS).await });
        let (started, server) = (Instant::now(), serve(&file));
        let mut client = server.client(&server.page_token);
        client.ask("GET /page/threads", "");
        (started.elapsed().as_secs_f64(), RefCell::new(client), server)
    });
    let row = |name: &str, short: f64, long: f64| {
        println!("{name:28} {:7.1} {:7.1} {:6.1}", short * 1e3, long * 1e3, long / short)
    };
    row("from the start to the first", short.0, long.0);
    for call in [
        "threads",
        "messages",
        "messages?thread=t7-2",
        "messages?only=unanswered",
        "messages?search=build",
        "messages?search=absent",
    ] {
        let ask = |client: &RefCell<http::Client>| {
            assert_eq!(client.borrow_mut().ask(&format!("GET /page/{call}"), "").status, 200)
        };
        let [short, long] =
            best_times([&|| ask(&short.1), &|| ask(&long.1)], Duration::from_millis(500));
        row(call, short, long);
    }
    println!(
        "\nWith 100,000 messages the server takes {:.0} MB",
        memory::peak_of(long.2.child.id()).unwrap() / 1e6
    );
}

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    sending(&runtime, &folder.path().join("bus.db"));
    watching(&runtime, folder.path());
}
