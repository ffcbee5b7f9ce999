//! `tersely gateway`: what it adds to a request, what a turn of a long conversation costs, and 200 open streams.
//! `cargo bench --bench gateway` needs Linux. The upstream is a thread of its own.

mod data;
mod memory;
mod timing;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use data::{CASES, Case, generate};
use serde_json::json;
use timing::{alone_and_added, verdict};

const STREAMS: usize = 200;
const LONG_RESULTS: usize = 2000;
const LONG_TURNS: usize = 100;
const SHRUNK_PATH: &str = "/v1/chat/completions";
const EVENT: &str = "data: {\"usage\":{\"prompt_tokens\":9}}\n\n";

/// Twenty results of about 2 KB, each unlike the last.
fn request(case: Case) -> String {
    let items = (2000 * 100 / generate(case, 100).len()).max(3);

    let mut messages = Vec::new();
    for turn in 0..20 {
        let content = generate(case, items + turn).replace('1', &(turn % 9 + 1).to_string());
        messages.push(json!({"role": "tool", "name": "list", "content": content}));
    }
    json!({"model": "m", "messages": messages}).to_string()
}

/// The first line of a message, once all its head is read, and the length of its body.
fn read_head(stream: &mut impl BufRead) -> Option<(String, usize)> {
    let lines: Vec<_> =
        stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = lines.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    Some((lines.first()?.clone(), length.unwrap_or(0)))
}

/// Answers requests until the client leaves. A stream ends only once all of them are open.
fn answer(mut stream: TcpStream, all_open: &Barrier) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    loop {
        let (line, length) = read_head(&mut reader)?;
        reader.read_exact(&mut vec![0; length]).ok()?;
        let events = if line.contains("stream") { 2 } else { 1 };

        let reply = format!(
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}\r\n\r\n{EVENT}",
            events * EVENT.len()
        );
        stream.write_all(reply.as_bytes()).ok()?;
        if events > 1 {
            all_open.wait();
            stream.write_all(EVENT.as_bytes()).ok()?;
        }
    }
}

fn connect(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream
        .set_nodelay(true)
        .and_then(|()| stream.set_read_timeout(Some(Duration::from_secs(60))))
        .unwrap();
    stream
}

fn post(mut stream: &TcpStream, path: &str, body: &str) -> usize {
    let request = format!(
        "POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut reader = BufReader::new(stream);
    let (_, length) = read_head(&mut reader).unwrap();
    reader.read_exact(&mut vec![0; length]).map_or(0, |()| length)
}

/// Gives the upstream's address.
fn start_upstream() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let all_open = Arc::new(Barrier::new(STREAMS));

    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let all_open = all_open.clone();
            std::thread::spawn(move || answer(stream, &all_open));
        }
    });
    address
}

/// Gives the gateway's process and address.
fn start_gateway(upstream: &str, cache_size: &str) -> (Child, String) {
    let mut gateway = Command::new(env!("CARGO_BIN_EXE_tersely"))
        .args(["gateway", "--listen", "0", "--upstream", &format!("http://{upstream}")])
        .args(["--cache-size", cache_size])
        .args(["--ledger", concat!(env!("CARGO_TARGET_TMPDIR"), "/gateway.db")])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();

    let greeting = BufReader::new(gateway.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let address = greeting.split("http://").nth(1).unwrap().split(' ').next().unwrap();
    (gateway, address.into())
}

fn added_time(direct: &TcpStream, through: &TcpStream) {
    println!(
        "Added time over the time of shrinking; target 1.5 at most\n\n{:20} {:>9} {:>9} {:>6}",
        "", "shrink ms", "added ms", "ratio"
    );

    for case in CASES {
        let body = request(case);
        let [shrinking, added] = alone_and_added(
            &|| _ = tersely::llm::shrink(&body).unwrap(),
            &|| _ = post(direct, SHRUNK_PATH, &body),
            &|| _ = post(through, SHRUNK_PATH, &body),
        );

        let ratio = added / shrinking;
        println!(
            "{:20} {:9.2} {:9.2} {ratio:6.2}  {}",
            case.name,
            shrinking * 1e3,
            added * 1e3,
            verdict(ratio <= 1.5)
        );
    }
}

/// A call and its result of about 2 KB.
fn turn(number: usize) -> String {
    let case = CASES[number % CASES.len()];
    let items = (2000 * 100 / generate(case, 100).len()).max(3);
    let content = generate(case, items + number % 7).replace('1', &(number + 1).to_string());

    let function = json!({"name": "list", "arguments": format!("{{\"page\":{number}}}")});
    let call = json!({"role": "assistant", "tool_calls": [{"id": number.to_string(), "function": function}]});
    format!(
        "{call},{}",
        json!({"role": "tool", "tool_call_id": number.to_string(), "content": content})
    )
}

/// The seconds of processor time that all living threads of a process have used.
fn processor_time(process: u32) -> f64 {
    let mut nanoseconds = 0.0;
    for thread in std::fs::read_dir(format!("/proc/{process}/task")).unwrap() {
        let stat = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        nanoseconds += stat.split(' ').next().unwrap().parse::<f64>().unwrap();
    }
    nanoseconds / 1e9
}

/// The processor time of a request, with the counting that follows its reply.
fn cost_of(gateway: &Child, through: &TcpStream, path: &str, body: &str) -> f64 {
    let before = processor_time(gateway.id());
    post(through, path, body);
    std::thread::sleep(Duration::from_millis(30));
    processor_time(gateway.id()) - before
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn long_conversation(upstream: &str) {
    let (mut gateway, address) = start_gateway(upstream, "256");
    let through = connect(&address);
    let body_of = |turns: &[String]| format!("{{\"messages\":[{}]}}", turns.join(","));
    let turns: Vec<_> = (0..LONG_RESULTS + LONG_TURNS).map(turn).collect();

    let first = body_of(&turns[..LONG_RESULTS]);
    let at_start = processor_time(gateway.id());
    post(&through, SHRUNK_PATH, &first);
    // The first request's results are counted for a while after its reply.
    std::thread::sleep(Duration::from_secs(5));
    let cold = processor_time(gateway.id()) - at_start;

    let [mut forwarded, mut shrunk] = [Vec::new(), Vec::new()];
    for count in LONG_RESULTS + 1..=turns.len() {
        let body = body_of(&turns[..count]);
        forwarded.push(cost_of(&gateway, &through, "/v1/unread", &body));
        shrunk.push(cost_of(&gateway, &through, SHRUNK_PATH, &body));
    }

    let [forwarding, turn] = [forwarded, shrunk].map(median);
    let new_result = cold / LONG_RESULTS as f64;
    let ratio = (turn - new_result) / forwarding;
    println!(
        "\nAt {LONG_RESULTS} results ({:.1} MB): {:.0} ms of processor time from cold, then {:.2} ms a turn, in {:.0} MB.",
        first.len() as f64 / 1e6,
        cold * 1e3,
        turn * 1e3,
        memory::peak_of(gateway.id()).unwrap() / 1e6,
    );
    println!(
        "Less its new result, that is {ratio:.2} times the {:.2} ms of relaying it unread; target 2 at most  {}",
        forwarding * 1e3,
        verdict(ratio <= 2.0)
    );

    gateway.kill().unwrap();
    gateway.wait().unwrap();
}

/// Opens all streams at once, and counts those that come whole.
fn whole_streams(address: &str) -> usize {
    let body = request(CASES[0]);
    std::thread::scope(|scope| {
        let clients: Vec<_> = (0..STREAMS)
            .map(|_| scope.spawn(|| post(&connect(address), "/v1/chat/completions?stream", &body)))
            .collect();

        // A client that panicked has printed why, and its stream doesn't count.
        clients
            .into_iter()
            .filter_map(|client| client.join().ok())
            .filter(|length| *length == 2 * EVENT.len())
            .count()
    })
}

fn main() {
    let upstream = start_upstream();
    long_conversation(&upstream);

    // With no cache, each request is shrunk from its start.
    let (mut gateway, address) = start_gateway(&upstream, "0");

    let direct = connect(&upstream);
    let through = connect(&address);
    added_time(&direct, &through);

    let whole = whole_streams(&address);
    let peak = memory::peak_of(gateway.id()).unwrap() / 1e6;
    println!(
        "\n{whole} of {STREAMS} streams were open at once and came whole, in {peak:.0} MB  {}",
        verdict(whole == STREAMS)
    );

    gateway.kill().unwrap();
    gateway.wait().unwrap();
}
