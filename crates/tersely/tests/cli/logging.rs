//! The log on stderr: `-v`, `-vv` and `TERSELY_LOG`, and what it must never hold.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::scratch::{Outcome, Scratch};
use crate::{http, mcp_client};

/// Each key, message and result in these tests has this word in it.
const SECRET: &str = "hush";
const KEY: &str = "sk-hush-key";

fn run_with_setting(scratch: &Scratch, setting: &str, args: &str) -> Outcome {
    finish(scratch.command(args).env("TERSELY_LOG", setting))
}

fn finish(command: &mut Command) -> Outcome {
    Outcome::from(command.output().unwrap())
}

/// Checks that the log is on, so that a clean one proves something.
#[track_caller]
fn assert_no_secret(stderr: &str) {
    assert!(stderr.contains("DEBUG"), "{stderr}");
    assert!(!stderr.contains(SECRET), "{stderr}");
}

/// A tool result that packs well.
fn tool_result() -> String {
    let rows: Vec<_> =
        (0..30).map(|id| json!({"id": id, "hush_column": format!("hush value {id}")})).collect();
    serde_json::to_string_pretty(&rows).unwrap()
}

fn chat_request() -> String {
    let function = json!({"name": "list", "arguments": r#"{"query":"hush argument"}"#});
    let messages = json!([
        {"role": "user", "content": "a hush question"},
        {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "1", "content": tool_result()},
    ]);
    json!({"model": "small", "messages": messages}).to_string()
}

/// An HTTP server on loopback that answers each request with JSON.
struct MockServer {
    address: String,
    /// The heads and bodies of all requests so far.
    received: Arc<Mutex<String>>,
}

impl MockServer {
    /// `respond` gets the server's address and a request's body.
    fn start(respond: fn(&str, Value) -> Value) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let received = Arc::new(Mutex::new(String::new()));
        let server = Self { address: address.clone(), received: received.clone() };

        std::thread::spawn(move || {
            for connection in listener.incoming() {
                let mut stream = connection.unwrap();
                let Some((head, body)) = read_request(&stream) else { continue };
                received.lock().unwrap().push_str(&format!("{head}{body}"));

                // A GET has no body.
                let request = serde_json::from_str(&body).unwrap_or(Value::Null);
                let reply = respond(&address, request).to_string();
                let response = format!(
                    "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{reply}",
                    reply.len()
                );
                // A client that is shutting down may not wait for the answer.
                _ = stream.write_all(response.as_bytes());
            }
        });
        server
    }

    fn has_received(&self, text: &str) -> bool {
        self.received.lock().unwrap().contains(text)
    }
}

/// The head and the body. `None` if the client has left.
fn read_request(stream: &TcpStream) -> Option<(String, String)> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head).ok()? == 0 {
            return None;
        }
    }

    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body).ok()?;
    Some((head, body))
}

#[test]
fn nothing_is_logged_by_default() {
    let scratch = Scratch::new().with("a.txt", "one two");
    assert_eq!(scratch.run("count a.txt").data(), "2\n");
    assert_eq!(scratch.run("agent add planner").data(), "");
    assert_eq!(run_with_setting(&scratch, "", "count a.txt").data(), "2\n");
}

#[test]
fn the_flag_and_the_variable_log_to_stderr_and_leave_stdout_alone() {
    let scratch = Scratch::new().with("a.json", tool_result());
    let packed = scratch.run("pack a.json").data();

    let outcomes = [
        scratch.run("-v pack a.json"),
        scratch.run("pack a.json -vv"),
        run_with_setting(&scratch, "debug", "pack a.json"),
        run_with_setting(&scratch, "warn,tersely::cli=debug", "pack a.json"),
        run_with_setting(&scratch, "off", "pack --verbose a.json"),
    ];
    for outcome in outcomes {
        assert_eq!(outcome.status, Some(0));
        assert_eq!(outcome.stdout, packed);
        assert!(outcome.stderr.contains("DEBUG"), "{}", outcome.stderr);
    }

    for quiet in ["off", "info", "tersely_bus=trace"] {
        assert_eq!(run_with_setting(&scratch, quiet, "pack a.json").data(), packed);
    }
}

#[test]
fn the_log_tells_what_a_command_chose() {
    let scratch = Scratch::new().with("tersely.toml", "").with("a.txt", "one");

    let missing_bus = scratch.run("-v recv nobody").stderr;
    for choice in
        ["found the project root=", "tersely.toml", r#"store="memory""#, "exiting status=1"]
    {
        assert!(missing_bus.contains(choice), "{choice} in {missing_bus}");
    }
    assert!(scratch.run("-v agent add planner").stderr.contains(r#"store="sqlite""#));

    let count = scratch.run("-v count --tokenizer cl100k a.txt").stderr;
    assert!(count.contains("tokenizer=cl100k") && count.contains("exiting status=0"), "{count}");
}

#[test]
fn a_bad_setting_is_a_usage_error() {
    let scratch = Scratch::new().with("a.txt", "one");
    for setting in ["loud", "tersely=loud", "hyper=debug"] {
        let error = run_with_setting(&scratch, setting, "count a.txt").error(2);
        assert!(error.contains("TERSELY_LOG is not a level"), "{error}");
    }
}

#[test]
fn a_bad_setting_does_not_make_a_hook_block_its_host() {
    let error = run_with_setting(&Scratch::new(), "loud", "hook --as builder").error(1);
    assert!(error.contains("TERSELY_LOG is not a level"), "{error}");
}

#[cfg(unix)]
#[test]
fn a_setting_that_is_not_text_is_a_usage_error() {
    use std::os::unix::ffi::OsStrExt;

    let scratch = Scratch::new().with("a.txt", "one");
    let setting = std::ffi::OsStr::from_bytes(b"debug\xff");
    let error = finish(scratch.command("count a.txt").env("TERSELY_LOG", setting)).error(2);
    assert!(error.contains("TERSELY_LOG is not a level"), "{error}");
}

#[test]
fn send_and_recv_log_no_message() {
    let scratch = Scratch::new();
    scratch.run("agent add planner").data();
    scratch.run("agent add builder").data();

    let outcomes = [
        scratch.run("-vv send --key hush-once planner->builder:DO:task:hush_task"),
        scratch.pipe("-vv send --from planner --to builder --topic hush-topic", "a hush body"),
        scratch.run("-vv recv builder --ack"),
    ];
    for outcome in &outcomes {
        assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
        assert_no_secret(&outcome.stderr);
    }

    let mail = &outcomes[2].stdout;
    assert!(mail.contains("hush_task") && mail.contains("a hush body"), "{mail}");
}

/// Gives its card to a GET, and answers any message.
fn a2a_agent(address: &str, request: Value) -> Value {
    if request.is_null() {
        let url = format!("http://{address}/hush-path");
        let interface = json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
        return json!({"name": "mock", "supportedInterfaces": [interface]});
    }
    let message =
        json!({"messageId": "2", "role": "ROLE_AGENT", "parts": [{"text": "a hush answer"}]});
    json!({"jsonrpc": "2.0", "id": request["id"], "result": {"message": message}})
}

#[test]
fn send_to_an_a2a_agent_logs_no_key_url_or_message() {
    let agent = MockServer::start(a2a_agent);
    let args = format!(
        "-vv send --a2a http://{}/hush-path --bearer-env TOKEN DO:task:hush_task",
        agent.address
    );
    let outcome = finish(Scratch::new().command(&args).env("TOKEN", KEY));

    assert_eq!(outcome.stdout, "a hush answer\n", "{}", outcome.stderr);
    assert!(agent.has_received(KEY) && agent.has_received("hush_task"));
    assert_no_secret(&outcome.stderr);
}

#[test]
fn shrink_logs_no_content() {
    let scratch = Scratch::new();
    let shrunk = scratch.pipe("-vv shrink", chat_request());
    assert!(shrunk.stdout.contains("30 rows"), "{}", shrunk.stdout);
    assert_no_secret(&shrunk.stderr);

    let restored = scratch.pipe("-vv shrink --restore", &shrunk.stdout);
    assert_eq!(restored.status, Some(0));
    assert_no_secret(&restored.stderr);
}

fn tool_response(id: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": {"content": [{"type": "text", "text": tool_result()}]}})
}

#[cfg(unix)]
#[test]
fn mcp_wrap_logs_no_argument_or_result_of_a_local_server() {
    let scratch = Scratch::new();
    let mut client =
        mcp_client::Client::start(scratch.command("-vv mcp wrap -- sh -c cat").arg(KEY));

    // `cat` sends back each line, so the test writes the server's side too.
    let id = client.begin_call("list", json!({"query": "hush argument"}));
    assert_eq!(client.read()["method"], "tools/call");
    client.write(tool_response(&id.into()));
    assert!(client.result_of(id).unwrap().contains("30 rows"));

    client.write("a hush line that is not JSON");
    assert_eq!(client.read_line(), "a hush line that is not JSON\n");
    assert_no_secret(&Outcome::from(client.leave()).stderr);
}

#[test]
fn mcp_wrap_logs_no_key_url_or_result_of_a_remote_server() {
    let server = MockServer::start(|_, request| tool_response(&request["id"]));
    let scratch = Scratch::new();
    let args = format!(
        "-vv mcp wrap --url http://{}/mcp?key=hush-query --bearer-env TOKEN -H X-Key:hush-header",
        server.address
    );
    let mut client = mcp_client::Client::start(scratch.command(&args).env("TOKEN", KEY));

    let result = client.call("list", json!({"query": "hush argument"})).unwrap();
    assert!(result.contains("30 rows"), "{result}");
    assert!(server.has_received(KEY) && server.has_received("hush-header"));
    assert_no_secret(&Outcome::from(client.leave()).stderr);
}

fn chat_reply() -> Value {
    json!({
        "model": "small",
        "choices": [{"message": {"role": "assistant", "content": "a hush answer"}}],
        "usage": {"prompt_tokens": 300, "completion_tokens": 3},
    })
}

/// Reads the gateway's stderr into `log`, up to the line that gives its address.
fn gateway_address(stderr: &mut impl BufRead, log: &mut String) -> String {
    loop {
        let mut line = String::new();
        assert_ne!(stderr.read_line(&mut line).unwrap(), 0, "the gateway has ended: {log}");
        log.push_str(&line);
        if let Some(rest) = line.strip_prefix("Listening on http://") {
            return rest.split_once(' ').unwrap().0.into();
        }
    }
}

#[test]
fn the_gateway_logs_no_key_url_or_content() {
    let provider = MockServer::start(|_, _| chat_reply());
    let scratch = Scratch::new();
    let args = format!(
        "-vv gateway --listen 0 --allow-host bus.test --upstream http://{}/hush-path",
        provider.address
    );
    let mut child = scratch.command(&args).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap());
    let mut log = String::new();
    let address = gateway_address(&mut stderr, &mut log);
    let gateway = http::Server { child, address, page_token: String::new() };

    // The second body can't be shrunk, and the reason might quote it.
    for body in [chat_request(), r#"{"messages": [hush"#.into()] {
        let request = "POST /v1/chat/completions?key=hush-query\ncontent-type: application/json";
        let answer = gateway.client(KEY).ask(request, body);
        assert_eq!(answer.status, 200, "{}", answer.body);
    }
    assert!(provider.has_received(KEY) && provider.has_received("30 rows"));

    drop(gateway);
    stderr.read_to_string(&mut log).unwrap();
    assert_no_secret(&log);
}
