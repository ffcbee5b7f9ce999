use std::time::Duration;

use tersely_bus::{Bus, ErrorKind, Mail, Options, Query};

use crate::behaviour::{drain, refusal, team};
use crate::server::Server;

fn data(bytes: usize) -> String {
    format!("A→B:DATA:d:{}", "x".repeat(bytes))
}

#[tokio::test]
async fn a_message_may_be_nearly_as_large_as_the_server_takes() {
    let (_rig, _bus, [a, b, _]) = team(Options::new()).await;
    a.send(data(1_040_000)).await.unwrap();
    assert!(refusal(a.send(data(1_050_000)).await, ErrorKind::Invalid).contains("1048576 bytes"));
    assert_eq!(drain(&b).await, [data(1_040_000)]);
}

/// Sends until there is no room, and says how many were accepted.
async fn fill(bus: &Bus) -> usize {
    for name in ["A", "B"] {
        bus.add_agent(name).await.unwrap();
    }
    let mut accepted = 0;
    let outcome = loop {
        match bus.send(data(100_000)).await {
            Ok(_) if accepted < 20 => accepted += 1,
            outcome => break outcome,
        }
    };
    assert!(refusal(outcome, ErrorKind::Full).contains("has no room"));
    accepted
}

#[tokio::test]
async fn a_full_server_refuses_and_keeps_what_it_accepted() {
    let server = Server::start("small", "max_file_store: 1MB", "");
    let bus = Bus::open(server.url()).await.unwrap();
    assert_eq!(fill(&bus).await, bus.log(&Query::new()).await.unwrap().len());
}

#[tokio::test]
async fn a_limit_on_the_mail_stream_leaves_room_to_acknowledge_and_prune() {
    let (rig, bus, [a, b, _]) = team(Options::new()).await;
    let jetstream =
        async_nats::jetstream::new(async_nats::connect(rig.server.url()).await.unwrap());
    let mut config =
        jetstream.get_stream("tersely_bus_mail").await.unwrap().cached_info().config.clone();
    config.max_bytes = 1_000_000;
    jetstream.update_stream(config).await.unwrap();
    assert_eq!(fill(&rig.again().await).await, drain(&b).await.len());
    bus.prune(Duration::ZERO).await.unwrap();
    a.send(data(100_000)).await.unwrap();
}

#[tokio::test]
async fn a_reader_with_the_most_open_messages_gets_more_once_it_acknowledges() {
    let (_rig, bus, [a, ..]) = team(Options::new()).await;
    let reader = bus.add_agent("r".repeat(64)).await.unwrap();
    let mut ids = Vec::new();
    for number in 0..2002 {
        ids.push(
            a.send(format!("A→{}:CHUNK:sid:s|seq:{number}|ttl:1d", reader.name()))
                .await
                .unwrap()
                .id,
        );
    }
    assert!(
        refusal(reader.ack(&ids[2001..]).await, ErrorKind::Full)
            .contains("acknowledge those first")
    );
    let (mut inbox, mut open) = (reader.inbox(), Vec::new());
    for expected in [1000, 1000, 0] {
        open.push(inbox.recv_many(1000, Duration::ZERO).await.unwrap());
        assert_eq!(open[open.len() - 1].len(), expected);
    }
    reader.ack(&ids[..2]).await.unwrap();
    assert_eq!(inbox.recv_many(1000, Duration::ZERO).await.unwrap().len(), 2);
}

#[tokio::test]
async fn an_account_that_requires_a_size_gets_streams_that_fit_it() {
    for limits in ["max_file: 8MB", "max_file: 80MB, disk_max_stream_bytes: 2MB", "max_file: -1"] {
        let account = format!(
            "accounts {{ team {{ users: [{{user: u, password: p}}], \
             jetstream {{ max_bytes_required: true, {limits} }} }} }}\nno_auth_user: u"
        );
        let server = Server::start("sized", "max_file_store: 100MB", &account);
        for name in ["first", "second"] {
            let bus = Bus::open(format!("{}/{name}", server.url())).await.unwrap();
            let agent = bus.add_agent("A").await.unwrap();
            let receiver = bus.add_agent("B").await.unwrap();
            agent.send("A→B:NOP").await.unwrap();
            assert_eq!(drain(&receiver).await, ["A→B:NOP"], "{limits}");
        }
    }
}

#[tokio::test]
async fn keys_outlast_a_duplicate_window_that_the_server_caps() {
    let server = Server::start("capped", "limits { duplicate_window: \"100ms\" }", "");
    let bus = Bus::open(server.url()).await.unwrap();
    let agent = bus.add_agent("A").await.unwrap();
    let receiver = bus.add_agent("B").await.unwrap();
    let send = async |text| agent.send(Mail::new(text).key("k")).await;
    let first = send("A→B:NOP:1").await.unwrap();

    tokio::time::sleep(Duration::from_millis(600)).await;
    assert_eq!(send("A→B:NOP:1").await.unwrap().id, first.id);
    refusal(send("A→B:NOP:2").await, ErrorKind::Conflict);
    assert_eq!(drain(&receiver).await, ["A→B:NOP:1"]);
    bus.prune(Duration::ZERO).await.unwrap();
    assert!(!send("A→B:NOP:2").await.unwrap().is_repeat);
}
