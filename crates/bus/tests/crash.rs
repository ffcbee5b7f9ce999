//! Eight sending and four receiving processes share one file, and are killed at random.
//!
//! `MESSAGES=20000 cargo test --release -p tersely-bus --test crash` is the full size.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use tersely_bus::{Bus, Delivery, Mail, Options, Profile, Query};

const SENDERS: usize = 8;
const RECEIVERS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(900);

/// Each receiver in turn, and then their group.
fn recipient(number: usize) -> String {
    match number % (RECEIVERS + 1) {
        RECEIVERS => "<pool>".into(),
        receiver => format!("r{receiver}"),
    }
}

async fn open(folder: &Path) -> Bus {
    let options = Options::new().lease(Duration::from_millis(200)).max_attempts(u32::MAX);
    options.open(folder.join("bus.db")).await.unwrap()
}

/// What an agent's processes have written down, a line for each message.
fn journal(folder: &Path, agent: &str) -> Vec<String> {
    let text = fs::read_to_string(folder.join(agent)).unwrap_or_default();
    // A kill can cut a write that crosses a page. The next begins with a line break.
    text.lines().filter_map(|line| line.strip_suffix('.')).map(String::from).collect()
}

async fn act(folder: &Path, name: &str, each: usize) {
    let agent = open(folder).await.agent(name).await.unwrap();
    let mut file = File::options().create(true).append(true).open(folder.join(name)).unwrap();
    let mut write_down = |line: String| file.write_all(format!("\n{line}.").as_bytes()).unwrap();
    if name.starts_with('s') {
        for number in journal(folder, name).len()..each {
            let mail = Mail::new(format!("{name}→{}:DO:n:{number}", recipient(number)))
                .key(number.to_string());
            write_down(agent.send(mail).await.unwrap().id.to_string());
        }
        return;
    }
    let mut inbox = agent.inbox();
    loop {
        let deliveries = inbox.recv_many(fastrand::usize(1..20), PATIENCE).await.unwrap();
        assert!(!deliveries.is_empty(), "its parent is gone");
        for delivery in &deliveries {
            write_down(delivery.id().to_string());
        }
        Delivery::ack_all(&deliveries).await.unwrap();
    }
}

struct Process {
    name: String,
    child: Child,
}

impl Process {
    fn start(folder: &Path, name: String) -> Self {
        let child = Command::new(std::env::current_exe().unwrap())
            .env("FOLDER", folder)
            .env("ACT_AS", &name)
            .spawn()
            .unwrap();
        Self { name, child }
    }
}

/// `kill` is SIGKILL.
impl Drop for Process {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
    }
}

/// Kills and restarts until all is sent and acknowledged. Gives the number of kills.
fn storm(folder: &Path, names: Vec<String>, total: usize) -> usize {
    let mut processes: Vec<_> =
        names.into_iter().map(|name| Process::start(folder, name)).collect();
    let (mut random, started, mut kills) = (fastrand::Rng::with_seed(6), Instant::now(), 0);
    loop {
        std::thread::sleep(Duration::from_millis(random.u64(5..60)));
        assert!(started.elapsed() < PATIENCE, "it never finished");
        processes.retain_mut(|process| {
            process.child.try_wait().unwrap().inspect(|status| assert!(status.success())).is_none()
        });
        if processes.len() == RECEIVERS && is_drained(folder, total) {
            return kills;
        }
        let name = processes.swap_remove(random.usize(..processes.len())).name.clone();
        processes.push(Process::start(folder, name));
        kills += 1;
    }
}

fn is_drained(folder: &Path, total: usize) -> bool {
    let db = rusqlite::Connection::open(folder.join("bus.db")).unwrap();
    let query =
        "SELECT (SELECT count(*) FROM messages) >= ? AND (SELECT sum(size) FROM queues) = 0";
    db.query_row(query, [total], |row| row.get(0)).unwrap()
}

/// Gives the number of deliveries that were repeats.
async fn verify(folder: &Path, bus: &Bus, each: usize) -> usize {
    let mut accepted = BTreeMap::new();
    for sender in 0..SENDERS {
        let ids = journal(folder, &format!("s{sender}"));
        accepted.extend(ids.into_iter().enumerate().map(|(number, id)| (id, (sender, number))));
    }
    assert_eq!(accepted.len(), SENDERS * each);
    assert_eq!(
        bus.log(&Query::new()).await.unwrap().len(),
        accepted.len(),
        "a repeated key sent twice"
    );

    let (mut received, mut repeats) = (BTreeSet::new(), 0);
    for receiver in (0..RECEIVERS).map(|number| format!("r{number}")) {
        let mut latest = [None; SENDERS];
        for id in journal(folder, &receiver) {
            let (sender, number) = accepted[&id];
            if !received.insert(id) {
                repeats += 1;
            } else if recipient(number) != "<pool>" {
                assert_eq!(recipient(number), receiver);
                assert!(
                    latest[sender].replace(number) < Some(number),
                    "{receiver} got s{sender}'s {number} late"
                );
            }
        }
    }
    assert_eq!(received.len(), accepted.len(), "an accepted message was lost");
    assert!(bus.dead_letters().await.unwrap().is_empty());

    let db = rusqlite::Connection::open(folder.join("bus.db")).unwrap();
    assert_eq!(db.query_row("PRAGMA integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
    assert_eq!(db.query_row("SELECT count(*) FROM waiting", [], |row| row.get(0)), Ok(0));
    repeats
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let each = std::env::var("MESSAGES").map_or(2000, |count| count.parse().unwrap()) / SENDERS;
    if let (Ok(name), Some(folder)) = (std::env::var("ACT_AS"), std::env::var_os("FOLDER")) {
        return act(folder.as_ref(), &name, each).await;
    }
    let folder = tempfile::tempdir().unwrap();
    let senders = (0..SENDERS).map(|number| format!("s{number}"));
    let names: Vec<_> = senders.chain((0..RECEIVERS).map(|number| format!("r{number}"))).collect();
    let bus = open(folder.path()).await;
    for name in &names {
        let profile = Profile::new(name);
        bus.add_agent(if name.starts_with('r') { profile.group("pool") } else { profile })
            .await
            .unwrap();
    }
    // With no connection left that outlives them, the killed also leave the file to be recovered.
    drop(bus);
    let kills = storm(folder.path(), names, SENDERS * each);
    let repeats = verify(folder.path(), &open(folder.path()).await, each).await;
    println!(
        "{} messages, {kills} kills: none lost, order held, {repeats} delivered again",
        SENDERS * each
    );
}
