//! The bus against a plain model of it, and on any text.

use std::cmp::Reverse;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tersely_bus::{Agent, Bus, Delivery, MessageId, Options, Query};

fn config() -> Config {
    Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}

fn with_pair<T>(options: Options, test: impl AsyncFnOnce(Bus, Agent, Agent) -> T) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let bus = options.memory();
        let (a, b) = (bus.add_agent("A").await.unwrap(), bus.add_agent("B").await.unwrap());
        test(bus, a, b).await
    })
}

#[derive(Clone, Debug)]
enum Act {
    Send(u8),
    Receive(usize),
    Ack(prop::sample::Index),
    Fail(prop::sample::Index),
    Restart,
    Prune,
}

fn act() -> impl Strategy<Value = Act> {
    prop_oneof![
        4 => (3..7u8).prop_map(Act::Send),
        3 => (1..4usize).prop_map(Act::Receive),
        2 => any::<prop::sample::Index>().prop_map(Act::Ack),
        2 => any::<prop::sample::Index>().prop_map(Act::Fail),
        1 => Just(Act::Restart),
        1 => Just(Act::Prune),
    ]
}

struct Pending {
    priority: u8,
    id: MessageId,
    held: Option<Delivery>,
    has_failed: bool,
}

async fn follow_model(acts: Vec<Act>, bus: Bus, a: Agent, b: Agent) {
    let (mut inbox, mut pending, mut dead) = (b.inbox(), Vec::<Pending>::new(), Vec::new());
    for act in acts {
        match act {
            Act::Send(priority) => {
                let id = a.send(format!("A→B:NOP:pri:{priority}")).await.unwrap().id;
                pending.push(Pending { priority, id, held: None, has_failed: false });
                pending.sort_by_key(|mail| (Reverse(mail.priority), mail.id));
            }
            Act::Receive(most) => {
                let got = inbox.recv_many(most, Duration::ZERO).await.unwrap();
                let expected: Vec<_> =
                    pending.iter_mut().filter(|mail| mail.held.is_none()).take(most).collect();
                assert!(got.iter().map(Delivery::id).eq(expected.iter().map(|mail| mail.id)));
                expected
                    .into_iter()
                    .zip(got)
                    .for_each(|(mail, delivery)| mail.held = Some(delivery));
            }
            Act::Ack(_) | Act::Fail(_) if pending.is_empty() => {}
            Act::Ack(index) => {
                b.ack(&[pending.remove(index.index(pending.len())).id]).await.unwrap();
            }
            Act::Fail(index) => {
                let place = index.index(pending.len());
                let Some(delivery) = pending[place].held.take() else { continue };
                delivery.fail("no").await.unwrap();
                if std::mem::replace(&mut pending[place].has_failed, true) {
                    dead.push(pending.remove(place).id);
                }
            }
            Act::Restart => {
                std::mem::replace(&mut inbox, b.inbox()).close().await.unwrap();
                for mail in &mut pending {
                    mail.held = None;
                }
            }
            Act::Prune => {
                bus.prune(Duration::ZERO).await.unwrap();
                assert_eq!(bus.log(&Query::new()).await.unwrap().len(), pending.len() + dead.len());
            }
        }
        assert_eq!(bus.agents().await.unwrap()[1].pending, pending.len());
    }
    dead.sort();
    assert!(bus.dead_letters().await.unwrap().iter().map(|dead| dead.letter.id()).eq(dead));
}

/// Commands of the protocol, with keys that it reads and values that it may not expect.
fn protocol_text() -> impl Strategy<Value = String> {
    let route = prop::sample::select(&["A→B", "B→A", "A→SYS", "A→*"][..]);
    let commands = &[
        "HELLO", "BYE", "SYNC", "GET", "META", "ACK", "NAK", "SUB", "PUB", "RETRY", "STREAM",
        "CHUNK", "END", "X_.Y", "NOTE",
    ];
    let keys = &[
        "sid",
        "id",
        "seq",
        "total",
        "ttl",
        "v",
        "cap",
        "ext",
        "ctx",
        "ctx.a.b",
        "topic",
        "ref",
        "schema",
        "propose",
        "supersedes",
        "peer",
        "_0",
    ];
    let values = &[
        "s",
        "0",
        "2",
        "9223372036854775807",
        "-1",
        "1e999",
        "99999999999999999999d",
        "T",
        "_",
        "[X_V1,[]]",
        "{cmds:[Y]}",
        "\"\"",
        "ctx.a",
        "X_V1",
        "B",
    ];
    let fields = prop::collection::btree_map(
        prop::sample::select(&keys[..]),
        prop::sample::select(&values[..]),
        0..5,
    );
    (route, prop::sample::select(&commands[..]), fields).prop_map(|(route, command, fields)| {
        let groups: Vec<_> = fields.iter().map(|(key, value)| format!("{key}:{value}")).collect();
        format!("{route}:{command}:{}", groups.join("|")).trim_end_matches(':').into()
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn an_inbox_behaves_as_a_sorted_list(acts in prop::collection::vec(act(), 0..60)) {
        let options = Options::new().max_attempts(2).retry_delay(Duration::ZERO).lease(Duration::MAX);
        with_pair(options, async |bus, a, b| follow_model(acts, bus, a, b).await);
    }

    #[test]
    fn chunks_and_gaps_cover_a_stream_in_order(
        order in Just((1..=12u64).collect::<Vec<_>>()).prop_shuffle(),
        lost in 0..5usize,
        reads in prop::collection::vec(0..3usize, 13),
    ) {
        let (covered, missing) = with_pair(Options::new().gap_wait(Duration::MAX), async |_, a, b| {
            let chunks = order[lost..].iter().map(|seq| format!("A→B:CHUNK:sid:s|seq:{seq}"));
            let (mut inbox, mut got) = (b.inbox(), Vec::new());
            for (text, most) in chunks.chain(["A→B:END:sid:s|total:12".into()]).zip(reads) {
                a.send(text).await.unwrap();
                got.extend(inbox.recv_many(most, Duration::ZERO).await.unwrap());
            }
            got.extend(inbox.recv_many(99, Duration::ZERO).await.unwrap());
            let seq = |part: &Delivery| part.message().get("seq").map(|seq| seq.to_string().parse().unwrap());
            let covered: Vec<u64> = got.iter().flat_map(|part| part.gap().unwrap_or(0..0).chain(seq(part))).collect();
            (covered, got.iter().flat_map(Delivery::gap).flatten().count())
        });
        prop_assert_eq!((covered, missing), ((1..=12).collect(), lost));
    }

    #[test]
    fn whatever_is_accepted_for_an_agent_reaches_it(texts in prop::collection::vec(prop_oneof![9 => protocol_text(), 1 => ".{0,40}"], 0..30)) {
        with_pair(Options::new().gap_wait(Duration::ZERO), async |bus, _, b| {
            for text in texts {
                _ = bus.send(text).await;
            }
            let log = bus.log(&Query::new()).await.unwrap();
            let sent = log.iter().map(|entry| &entry.letter).filter(|letter| letter.recipients().any(|name| name == "B"));
            let mut got: Vec<_> = b.inbox().recv_many(99, Duration::ZERO).await.unwrap().iter().map(Delivery::id).collect();
            got.sort();
            assert_eq!(got, sent.map(|letter| letter.id()).collect::<Vec<_>>());
            assert!(bus.log(&Query::new().thread("s").unanswered(true)).await.unwrap().len() <= log.len());
        });
    }
}
