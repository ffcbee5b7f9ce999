use std::collections::BTreeSet;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, RwLock};
use std::time::Duration;

use serde_json::json;
use tersely::bus::Bus;
use tersely::bus::internal::tokens;

use crate::http::{Answer, Client, Server};
use crate::scratch::{Scratch, eventually};
use crate::serve::{refused, served};

#[test]
fn a_large_body_and_a_flood_are_refused_and_say_so() {
    let (_scratch, server, [a, b]) = served("--max-body 1 --rate 2");
    let large = format!("A→B:DATA:d:{}", "x".repeat(3 << 20));
    assert_eq!(refused(server.client(&a).ask("POST /messages", large)), (413, "too-large".into()));
    let mut a = server.client(&a);
    let refusal = (0..1000)
        .map(|_| a.ask("GET /agents/A/inbox", ""))
        .find(|answer| answer.status != 200)
        .unwrap();
    assert!(refusal.head.contains("retry-after: 1"));
    assert_eq!(refused(refusal), (429, "rate".into()));
    assert_eq!(server.client(&b).ask("GET /agents/B/inbox", "").status, 200);
}

#[test]
fn an_idle_client_is_told_and_closed_but_not_one_that_waits_for_mail() {
    let (_scratch, server, [a, _]) = served("--idle 1");
    let half_a_body = format!(
        "POST /messages HTTP/1.1\r\nauthorization: Bearer {a}\r\ncontent-length: 9\r\n\r\nA"
    );
    let idlers = ["", "GET /hea", &half_a_body].map(|start| {
        let mut client = server.client("");
        client.stream.get_mut().write_all(start.as_bytes()).unwrap();
        client
    });
    let mut waiting = server.client(&a);
    assert_eq!(waiting.ask("GET /agents/A/inbox?wait=2", "").status, 200);
    for mut client in idlers {
        assert_eq!(refused(client.read().unwrap()), (408, "idle".into()));
    }
    assert_eq!(
        waiting.read().err().map(|error| error.kind()),
        Some(std::io::ErrorKind::UnexpectedEof)
    );
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_waits_and_then_the_server() {
    let (scratch, mut server, [a, _]) = served("");
    let mut stream = server.client(&a);
    stream.ask("GET /agents/A/inbox\naccept: text/event-stream", "");
    assert!(
        scratch
            .program("sh")
            .args(["-c", &format!("kill {}", server.child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert!(std::io::read_to_string(stream.stream).unwrap().contains(r#"{"reason":"stopping"}"#));
    assert!(server.child.wait().unwrap().success());
}

/// Asks until it is answered, at whatever address the server has by then.
struct Stubborn<'s> {
    address: &'s RwLock<String>,
    token: &'s str,
    is_over: &'s AtomicBool,
    client: Option<Client>,
}

impl Stubborn<'_> {
    fn ask(&mut self, request: &str, body: &str) -> Option<Answer> {
        while !self.is_over.load(Ordering::Relaxed) {
            let client = self
                .client
                .take()
                .map_or_else(|| Client::connect(&self.address.read().unwrap(), self.token), Ok);
            if let Ok((answer, client)) =
                client.and_then(|mut client| Ok((client.try_ask(request, body)?, client)))
            {
                assert!(answer.status < 300, "{}", answer.body);
                self.client = Some(client);
                return Some(answer);
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        None
    }
}

/// Ends the clients, also when the test fails.
struct Ending<'e>(&'e AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn five_hundred_waiting_clients_and_fifty_senders_lose_nothing_when_the_server_is_killed() {
    const READERS: usize = 500;
    const SENDERS: usize = 50;
    const EACH: usize = 40;
    tersely_system::process::allow_open_files(4096);
    let scratch = Scratch::new().with("tersely.toml", "");
    let tokens = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (bus, mut issued) =
            (Bus::open(scratch.path(".tersely/bus.db")).await.unwrap(), Vec::new());
        for agent in 0..READERS + SENDERS {
            issued.push(
                tokens::issue(&bus.add_agent(format!("a{agent}")).await.unwrap()).await.unwrap(),
            );
        }
        issued
    });
    let start = || Server::start(&mut scratch.command("serve --listen 0"));
    let (address, is_over, waiting, received) = (
        RwLock::default(),
        AtomicBool::new(false),
        AtomicUsize::new(0),
        Mutex::new(BTreeSet::new()),
    );
    let client = |agent: usize| Stubborn {
        address: &address,
        token: &tokens[agent],
        is_over: &is_over,
        client: None,
    };
    let read = |agent: usize| {
        let mut client = client(agent);
        client.ask("GET /health", "")?;
        waiting.fetch_add(1, Ordering::Relaxed);
        loop {
            let mail =
                client.ask(&format!("GET /agents/a{agent}/inbox?wait=60"), "")?.json()["messages"]
                    .take();
            let mail = mail.as_array()?;
            client.ask(
                &format!("POST /agents/a{agent}/ack"),
                &json!({"ids": Vec::from_iter(mail.iter().map(|one| &one["id"]))}).to_string(),
            )?;
            received.lock().unwrap().extend(
                mail.iter()
                    .map(|one| (agent, one["message"]["payload"]["n"].as_u64().unwrap() as usize)),
            );
        }
    };
    let send = |sender: usize| {
        let mut client = client(READERS + sender);
        for n in sender * EACH..(sender + 1) * EACH {
            client.ask(
                &format!("POST /messages?to=a{}\nidempotency-key: {n}", n % READERS),
                &format!("DO:n:{n}"),
            );
        }
    };
    let has = |count| received.lock().unwrap().len() >= count;
    std::thread::scope(|scope| {
        let (mut server, _ending) = (start(), Ending(&is_over));
        *address.write().unwrap() = server.address.clone();
        (0..READERS).for_each(|agent| _ = scope.spawn(move || -> Option<()> { read(agent) }));
        eventually("all waiting", || waiting.load(Ordering::Relaxed) == READERS);
        (0..SENDERS).for_each(|sender| _ = scope.spawn(move || send(sender)));
        eventually("some mail", || has(SENDERS));
        drop(server);
        assert!(!has(SENDERS * EACH), "it must die at work");
        server = start();
        *address.write().unwrap() = server.address.clone();
        eventually("all mail", || has(SENDERS * EACH));
    });
    assert_eq!(
        received.into_inner().unwrap(),
        (0..SENDERS * EACH).map(|n| (n % READERS, n)).collect()
    );
    assert_eq!(scratch.run("log --json").data().lines().count(), SENDERS * EACH);
}

#[cfg(unix)]
#[test]
fn a_connection_beyond_the_limit_is_told_so() {
    let (scratch, script) =
        (Scratch::new().with("tersely.toml", ""), r#"ulimit -n 150; exec "$0" serve --listen 0"#);
    let server =
        Server::start(scratch.program("sh").args(["-c", script, env!("CARGO_BIN_EXE_tersely")]));
    let mut clients: Vec<_> = (0..23).map(|_| server.client("")).collect();
    assert_eq!(refused(clients[22].read().unwrap()), (503, "busy".into()));
    assert_eq!(clients[21].ask("GET /health", "").status, 200);
}
