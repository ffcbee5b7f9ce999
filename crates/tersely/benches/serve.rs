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
use timing::{best_times, seconds, verdict};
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
    let bus = Options::new().open(file).await.unwrap();
    let mut senders = Vec::new();

    for sender in 0..SENDERS {
        bus.add_agent(format!("r{sender}")).await.unwrap();
        let agent = bus.add_agent(format!("s{sender}")).await.unwrap();
        senders.push((agent.clone(), tokens::issue(&agent).await.unwrap()));
    }
    (bus, senders)
}

fn text(sender: usize, index: usize) -> String {
    format!("s{sender}→r{sender}:REQ:task:build|n:{index}|mode:prod|thread:t{sender}-{}", index / 5)
}

async fn by_library(senders: &[(Agent, String)], each: usize) {
    join_all(senders.iter().enumerate().map(async |(sender, (agent, _))| {
        for index in 0..each {
            agent.send(text(sender, index)).await.unwrap();
        }
    }))
    .await;
}

/// One thread drives all connections, as one task drives the library's senders.
fn by_http(clients: &mut [http::Client], each: usize) {
    // An answer is read a round later, so that all clients have a request open at once.
    for index in 0..=each {
        for (sender, client) in clients.iter_mut().enumerate() {
            if index > 0 {
                assert_eq!(client.read().unwrap().status, 201);
            }
            if index < each {
                client.write("POST /messages", text(sender, index)).unwrap();
            }
        }
    }
}

fn sending(runtime: &Runtime, file: &Path) {
    println!(
        "Messages a second, the median of {ROUNDS} rounds; target 0.5 at least\n\nsenders     page  library     HTTP  ratio"
    );
    let (_bus, senders) = runtime.block_on(team(file));

    for (count, each, page) in
        [(1, 1000, "unused"), (SENDERS, 200, "unused"), (SENDERS, 200, "used")]
    {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            // The server isn't running while the library sends, or reading the log would slow that.
            let library = seconds(|| runtime.block_on(by_library(&senders[..count], each)));

            let server = serve(file);
            if page == "used" {
                server.client(&server.page_token).ask("GET /page/threads", "");
            }
            let mut clients: Vec<_> =
                senders[..count].iter().map(|(_, token)| server.client(token)).collect();
            let http = seconds(|| by_http(&mut clients, each));

            let messages = (count * each) as f64;
            rounds.push([messages / library, messages / http]);
        }

        rounds.sort_by(|one, other| (one[1] / one[0]).total_cmp(&(other[1] / other[0])));
        let [library, http] = rounds[ROUNDS / 2];
        println!(
            "{count:7} {page:>8} {library:8.0} {http:8.0} {:6.2}  {}",
            http / library,
            verdict(http >= library / 2.0)
        );
    }
}

/// A server with messages in its log, and the page's client.
struct Page {
    seconds_to_first_answer: f64,
    client: RefCell<http::Client>,
    server: Server,
}

impl Page {
    fn open(runtime: &Runtime, folder: &Path, messages: usize) -> Self {
        let file = folder.join(format!("{messages}.db"));
        runtime.block_on(async {
            let (_bus, senders) = team(&file).await;
            by_library(&senders, messages / SENDERS).await;
        });

        let started = Instant::now();
        let server = serve(&file);
        let mut client = server.client(&server.page_token);
        client.ask("GET /page/threads", "");
        let seconds_to_first_answer = started.elapsed().as_secs_f64();
        Self { seconds_to_first_answer, client: RefCell::new(client), server }
    }

    fn ask(&self, call: &str) {
        assert_eq!(self.client.borrow_mut().ask(&format!("GET /page/{call}"), "").status, 200);
    }
}

fn watching(runtime: &Runtime, folder: &Path) {
    println!(
        "\nThe page's calls in ms\n\n{:28} {:>7} {:>7} {:>6}",
        "messages", "1,000", "100,000", "ratio"
    );
    let short = Page::open(runtime, folder, 1000);
    let long = Page::open(runtime, folder, 100_000);
    print_row(
        "from the start to the first",
        [short.seconds_to_first_answer, long.seconds_to_first_answer],
    );

    for call in [
        "threads",
        "messages",
        "messages?thread=t7-2",
        "messages?only=unanswered",
        "messages?search=build",
        "messages?search=absent",
    ] {
        let times =
            best_times([&|| short.ask(call), &|| long.ask(call)], Duration::from_millis(500));
        print_row(call, times);
    }

    let megabytes = memory::peak_of(long.server.child.id()).unwrap() / 1e6;
    println!("\nWith 100,000 messages the server takes {megabytes:.0} MB");
}

fn print_row(name: &str, [short, long]: [f64; 2]) {
    println!("{name:28} {:7.1} {:7.1} {:6.1}", short * 1e3, long * 1e3, long / short);
}

fn main() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    sending(&runtime, &folder.path().join("bus.db"));
    watching(&runtime, folder.path());
}
