use std::io::BufRead;

use serde_json::{Value, json};

use crate::http::{Answer, Client, Server};
use crate::scratch::{Scratch, eventually};

/// A server whose bus has the agents `A` and `B`, with their tokens.
pub(crate) fn served(flags: &str) -> (Scratch, Server, [String; 2]) {
    let scratch = Scratch::new().with("tersely.toml", "");
    let tokens = ["A", "B"].map(|name| {
        scratch.run(&format!("agent add {name} --group pool")).data();
        scratch.run(&format!("agent token {name}")).data().trim().to_owned()
    });
    let server = Server::start(&mut scratch.command(&format!("serve --listen 0 {flags}")));
    (scratch, server, tokens)
}

#[track_caller]
pub(crate) fn refused(answer: Answer) -> (u16, String) {
    (answer.status, answer.json()["error"]["code"].as_str().unwrap().into())
}

fn each(answer: &Answer, key: &str) -> Vec<Value> {
    answer.json()["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message[key].clone())
        .collect()
}

fn next_event(stream: &mut Client) -> Value {
    let mut lines = (&mut stream.stream).lines().map(Result::unwrap);
    lines.find_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).unwrap()
}

fn stream_of(server: &Server, token: &str, query: &str) -> Client {
    let mut stream = server.client(token);
    assert_eq!(
        stream.ask(&format!("GET /agents/B/inbox{query}\naccept: text/event-stream"), "").status,
        200
    );
    stream
}

#[test]
fn each_form_is_sent_and_comes_until_it_is_acknowledged() {
    let (_scratch, server, [a, b]) = served("");
    let (mut a, mut b) = (server.client(&a), server.client(&b));
    let note = "from=A; to=B; date=2026-05-13; topic=t\nT-7 done";
    let utf16: Vec<_> =
        "\u{feff}A→B:DO:n:1.50\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sent = [
        a.ask("POST /messages", utf16),
        a.ask("POST /messages", note),
        a.ask("POST /messages?to=B", r#"{"command":"DO","payload":{"n":1.50}}"#),
        a.ask(
            "POST /messages",
            r#"{"header":{"from":"A","to":"B","date":"2026-05-13","topic":"t"},"body":"T-7 done"}"#,
        ),
        a.ask("POST /messages?to=B&topic=a+push", r#"{"ref":"main"}"#),
    ];
    assert!(sent.iter().all(|answer| answer.status == 201));
    let (ids, mail) =
        (sent.map(|answer| answer.json()["id"].clone()), b.ask("GET /agents/B/inbox", ""));
    assert_eq!(each(&mail, "text")[..4], ["A→B:DO:n:1.50", note, "A→B:DO:n:1.50", note]);
    assert!(mail.body.contains(r#""payload":{"n":1.50}"#));
    let hook = &each(&mail, "message")[4];
    assert_eq!(
        (&hook["payload"]["topic"], &hook["body"]),
        (&json!("a push"), &json!(r#"{"ref":"main"}"#))
    );

    assert_eq!(b.ask("POST /agents/B/ack", json!({"ids": ids[1..]}).to_string()).status, 200);
    assert_eq!(each(&b.ask("GET /agents/B/inbox", ""), "attempt"), [2]);
    b.ask(&format!("POST /messages?reply_to={}", ids[1].as_str().unwrap()), "LGTM");
    let reply = &each(&a.ask("GET /agents/A/inbox", ""), "message")[0];
    assert_eq!((&reply["payload"]["in-reply-to"], &reply["body"]), (&ids[1], &json!("LGTM")));
}

#[test]
fn a_key_sends_once_and_is_refused_for_another_message() {
    let (_scratch, server, [a, b]) = served("");
    let mut a = server.client(&a);
    for (place, (query, body, other)) in [
        ("?to=B", "DO:n:1", "DO:n:2"),
        ("?to=B", "DO:n:1|force:T", "DO:n:1"),
        ("?to=B&topic=t", "one\r\n", "two"),
    ]
    .into_iter()
    .enumerate()
    {
        let first = a.ask(&format!("POST /messages{query}\nidempotency-key: k{place}"), body);
        let again = a.ask(&format!("POST /messages{query}\nIdempotency-Key: \"k{place}\""), body);
        assert_eq!(
            (again.status, again.json()),
            (200, json!({"id": first.json()["id"], "repeat": true}))
        );
        assert_eq!(
            refused(a.ask(&format!("POST /messages{query}\nidempotency-key: k{place}"), other)),
            (422, "key-reused".into())
        );
    }
    let mut b = server.client(&b);
    let ids = each(&b.ask("GET /agents/B/inbox", ""), "id");
    let reply = |id: &Value| {
        b.ask(
            &format!("POST /messages?reply_to={}\nidempotency-key: k", id.as_str().unwrap()),
            "RES:ok:T",
        )
        .status
    };
    assert_eq!((ids.len(), [&ids[0], &ids[0], &ids[1]].map(reply)), (3, [201, 200, 422]));
}

#[test]
fn every_described_route_with_data_needs_its_own_token() {
    let (scratch, server, [a, b]) = served("");
    let description = server.client("").ask("GET /openapi.json", "").json();
    for (path, methods) in description["paths"].as_object().unwrap() {
        let method = if methods.get("get").is_some() { "get" } else { "post" };
        let request = format!("{} {}", method.to_uppercase(), path.replace("{name}", "B"));
        let status = |token: &str| server.client(token).ask(&request, "B→A:NOP").status;
        let expected = match methods[method].get("security") {
            Some(_) => [200; 4],
            None if path.ends_with("a2a") || (method == "get" && !path.contains("{name}")) => {
                [401, 401, 403, 200]
            }
            None => [401, 401, 403, 403],
        };
        assert_eq!(
            ["", "tsy_00000000_0", &server.page_token, &a].map(status),
            expected,
            "{request}"
        );
    }
    for request in [
        "GET /page/news",
        "GET /page/threads",
        "GET /page/messages",
        "GET /page/savings",
        "GET /page/team",
        "POST /page/try",
    ] {
        assert_eq!(
            ["", &a, &server.page_token].map(|token| server.client(token).ask(request, "").status),
            [401, 403, 200],
            "{request}"
        );
    }
    let private = server.client(&b).ask("POST /messages?to=B&topic=secret", "").json()["id"].take();
    let private = private.as_str().unwrap();
    assert_eq!(
        server.client(&a).ask(&format!("POST /messages?reply_to={private}"), "hi").status,
        403
    );
    assert_eq!(server.client(&a).ask(&format!("GET /page/text?id={private}"), "").status, 403);
    assert_eq!(
        server.client(&a).ask("POST /agents/A/ack", json!({"ids": [private]}).to_string()).status,
        403
    );

    let stored: Vec<u8> = ["bus.db", "bus.db-wal"]
        .iter()
        .flat_map(|file| std::fs::read(scratch.path(".tersely").join(file)).unwrap_or_default())
        .collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains(&a[..12]) && !stored.contains(&a[13..]));
}

#[test]
fn a_new_token_works_at_once_and_a_revoked_one_gets_no_more_mail() {
    let (scratch, server, [a, old]) = served("");
    let new = scratch.run("agent token B").data();
    assert_eq!(server.client(new.trim()).ask("GET /agents/B/inbox", "").status, 200);
    let (mut poll, mut stream) = (server.client(&old), stream_of(&server, &old, ""));
    poll.write("GET /agents/B/inbox?wait=60", "").unwrap();
    assert_eq!(scratch.run(&format!("agent token B --revoke {}", &old[..12])).status, Some(0));
    assert!(
        scratch.run("agent token B --list").data().lines().map(|line| &line[..12]).eq([&new[..12]])
    );

    assert_eq!(next_event(&mut stream)["error"]["code"], "unauthorized");
    server.client(&a).ask("POST /messages", "A→B:NOP");
    assert_eq!(poll.read().unwrap().status, 401);
    assert_eq!(
        each(&server.client(new.trim()).ask("GET /agents/B/inbox?wait=60", ""), "text"),
        ["A→B:NOP"]
    );
}

#[test]
fn a_long_poll_wakes_for_mail_of_another_process_and_a_group_gives_it_to_one() {
    let (scratch, server, [a, token]) = served("");
    let mut b = server.client(&token);
    b.write("GET /agents/B/inbox?wait=60&lease=60", "").unwrap();
    scratch.run("send A-><pool>:DO:n:1").data();
    assert_eq!(each(&b.read().unwrap(), "group"), ["pool"]);
    let mut stream = stream_of(&server, &token, "?wait=2&lease=60");
    assert_eq!(
        [next_event(&mut stream)["attempt"].take(), next_event(&mut stream)],
        [json!(2), json!({"reason": "time"})]
    );
    assert!(each(&server.client(&a).ask("GET /agents/A/inbox?wait=0.05", ""), "id").is_empty());
}

#[test]
fn a_stream_sends_each_once_within_its_window_and_the_next_takes_over() {
    let (scratch, server, [a, b]) = served("");
    let (mut first, mut settle) = (stream_of(&server, &b, "?max=1"), server.client(&b));
    (1..=3).for_each(|n| _ = server.client(&a).ask("POST /messages", format!("A→B:DO:n:{n}")));
    let one = next_event(&mut first);
    settle.ask("POST /agents/B/ack", json!({"ids": [one["id"]]}).to_string());
    let two = next_event(&mut first);
    assert_eq!([&one["text"], &two["text"]], ["A→B:DO:n:1", "A→B:DO:n:2"]);
    assert_eq!(settle.ask("GET /agents/B/inbox", "").json(), json!({"messages": [], "busy": true}));

    let mut second = stream_of(&server, &b, "");
    assert_eq!(next_event(&mut first), json!({"reason": "replaced"}));
    let [again, three] = [(); 2].map(|()| next_event(&mut second));
    assert_eq!(
        (&again["id"], &again["attempt"], &three["attempt"]),
        (&two["id"], &json!(2), &json!(1))
    );
    settle.ask("POST /agents/B/fail", json!({"ids": [three["id"]], "cause": "busy"}).to_string());
    assert_eq!(next_event(&mut second)["id"], three["id"]);

    drop(second);
    eventually("the mail of a client that left", || {
        scratch.run("recv B --json").stdout.lines().count() == 2
    });
}

#[test]
fn a_fault_is_named_with_its_place() {
    let (_scratch, server, [a, _]) = served("");
    let cases = [
        ("POST /messages", "A→B:DO:a:1|a:2"),
        ("POST /messages", "A→Bb:NOP"),
        ("POST /messages", "Dear B, hello."),
        ("POST /messages", r#"{"action":"opened"}"#),
        ("POST /messages", "{\n  \"command\": DO"),
        ("POST /messages?topic=t", "hi"),
        ("GET /agents/A/inbox?wiat=1", ""),
        ("GET /agents/A/inbox?wait=2h", ""),
        ("GET /agents/%FF/inbox", ""),
        ("POST /agents/A/ack", r#"{"ids":[7]}"#),
        ("GET /messages", ""),
        ("GET /inbox", ""),
    ];
    let told = cases.map(|(request, body)| {
        let answer = server.client(&a).ask(request, body);
        let error = answer.json()["error"].take();
        let parts = ["code", "line", "column", "message", "hint"]
            .into_iter()
            .filter_map(|key| error.get(key));
        parts.fold(format!("{request} {body:?}\n  {}", answer.status), |told, part| {
            format!("{told} {part}")
        })
    });
    insta::assert_snapshot!(told.join("\n"));
}

#[cfg(unix)]
#[test]
fn the_pages_token_goes_to_a_private_file_and_not_to_a_log() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::new().with("page.url", "an earlier one");
    let mut server = Server::start(&mut scratch.command("serve --listen 0 --token-file page.url"));
    let file = scratch.path("page.url");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let stop =
        scratch.program("sh").args(["-c", "kill $0", &server.child.id().to_string()]).status();
    assert!(stop.unwrap().success() && server.child.wait().unwrap().success());
    let log = std::io::read_to_string(server.child.stderr.take().unwrap()).unwrap();
    assert!(!log.contains(&server.page_token) && !file.exists(), "{log}");
}

#[test]
fn an_agent_checks_in_reserves_and_sees_only_its_own_tasks() {
    let (scratch, server, [a, b]) = served("");
    let (mut a, mut b) = (server.client(&a), server.client(&b));
    assert_eq!(a.ask("POST /agents/A/presence", r#"{"worktree":"/w","doing":"T-7"}"#).status, 200);
    let seen = &b.ask("GET /agents", "").json()["agents"][0];
    assert_eq!((&seen["present"], &seen["doing"]), (&json!(true), &json!("T-7")));

    let wanted = r#"{"patterns":["src/**"],"seconds":60}"#;
    assert_eq!(a.ask("POST /agents/A/reserve", wanted).status, 200);
    assert_eq!(refused(b.ask("POST /agents/B/reserve", wanted)), (409, "conflict".into()));
    assert_eq!(refused(b.ask("POST /agents/A/release", "")).0, 403);
    assert_eq!(b.ask("GET /reservations", "").json()["reservations"][0]["holder"], "A");
    assert_eq!(a.ask("POST /agents/A/release", "").json(), json!({"released": ["src/**"]}));

    scratch.run("send human->A:DO:task:private").data();
    a.ask("POST /messages", "A→<pool>:DO:task:shared");
    b.ask("GET /agents/B/inbox", "");
    let tasks = b.ask("GET /tasks", "").json()["tasks"].take();
    assert_eq!(tasks.as_array().unwrap().len(), 1);
    assert_eq!((&tasks[0]["state"], &tasks[0]["holder"]), (&json!("claimed"), &json!("B")));
    assert_eq!(refused(a.ask("POST /messages", "human→B:PING")).0, 403);
    assert_eq!(refused(a.ask("POST /page/answer?id=abc1", "yes")).0, 403);
}
