use std::time::Duration;

use futures_util::FutureExt;
use tersely_bus::{Agent, Bus, Delivery, ErrorKind, NoteDraft, Options, Profile};
use tersely_message::ail::StreamDecoder;
use tersely_message::{Message, Value};
use tersely_pack::Tokenizer;

use super::{LONG, SHORT, drain, refusal, send_all, soon, team, texts};

async fn workers(bus: &Bus) -> [Agent; 2] {
    let join = async |name| bus.add_agent(Profile::new(name).group("pool")).await.unwrap();
    [join("B").await, join("C").await]
}

/// Has a reader take a message and then vanish, as its process would, with no word to the bus.
fn die_holding(agent: &Agent) -> impl Future<Output = ()> + use<> {
    let agent = agent.clone();
    let run = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let mut inbox = agent.inbox();
        let held = runtime.block_on(inbox.recv()).unwrap();
        drop(runtime);
        drop((held, inbox));
    };
    let thread = std::thread::spawn(run);
    async { tokio::task::spawn_blocking(|| thread.join().unwrap()).await.unwrap() }
}

#[tokio::test]
async fn priority_goes_first_and_then_the_order_of_sending() {
    let (_rig, bus, _) = team(Options::new()).await;
    let [b, _] = workers(&bus).await;
    let urgent = "from=A; to=B; date=2026-05-13; topic=x; urgency=high";
    let sent = [
        "A→B:NOP:1",
        "A→<pool>:NOP:pri:0",
        "A→<pool>:NOP:2",
        "A→B:NOP:3",
        urgent,
        "A→<pool>:NOP:pri:9",
    ];
    send_all(&bus, &sent).await;
    let (mut inbox, mut got) = (b.inbox(), Vec::new());
    for most in [1, 2, 10] {
        got.extend(texts(&inbox.recv_many(most, Duration::ZERO).await.unwrap()));
    }
    assert_eq!(got, [5, 4, 0, 2, 3, 1].map(|place| sent[place]));
}

#[tokio::test]
async fn mail_comes_again_until_it_is_acknowledged_by_id_from_anywhere() {
    let (rig, bus, [_, b, _]) = team(Options::new().max_attempts(2)).await;
    let ids = send_all(&bus, &["A→B:NOP:1", "A→[B,C]:NOP:2", "A→[B,C]:NOP:3", "A→B:NOP:4"]).await;
    for attempt in 1..=4 {
        let mut inbox = b.inbox();
        let got = inbox.recv_many(1, Duration::ZERO).await.unwrap();
        assert_eq!((got[0].id(), got[0].attempt()), (ids[0], attempt));
        inbox.close().await.unwrap();
    }
    let elsewhere = rig.again().await.agent("B").await.unwrap();
    elsewhere.ack(&[ids[0], ids[2]]).await.unwrap();
    elsewhere.ack(&[ids[0], ids[2], ids[2]]).await.unwrap();
    refusal(elsewhere.ack(&[ids[1], "aaa2".parse().unwrap()]).await, ErrorKind::Unknown);
    assert_eq!(drain(&b).await, ["A→[B,C]:NOP:2", "A→B:NOP:4"]);
}

#[tokio::test]
async fn a_reader_that_takes_over_from_a_dead_one_keeps_the_order() {
    let (_rig, bus, [_, b, _]) = team(Options::new().lease(SHORT)).await;
    send_all(&bus, &["A→B:NOP:1", "A→B:NOP:2"]).await;
    die_holding(&b).await;
    let got = b.inbox().recv_many(10, LONG).await.unwrap();
    assert_eq!((texts(&got), got[0].attempt()), (vec!["A→B:NOP:1".into(), "A→B:NOP:2".into()], 2));
}

#[tokio::test]
async fn an_inbox_has_one_reader_at_a_time() {
    let (_rig, bus, [_, b, _]) = team(Options::new()).await;
    send_all(&bus, &["A→B:NOP:1", "A→B:NOP:2"]).await;
    let (mut first, mut second) = (b.inbox(), b.inbox());
    let held = first.recv().await.unwrap();
    assert!(second.recv_many(1, Duration::ZERO).await.unwrap().is_empty() && second.is_busy());
    let (next, acked) = tokio::join!(soon(second.recv()), held.ack());
    assert_eq!((next.unwrap().text().as_ref(), acked.is_ok()), ("A→B:NOP:2", true));
}

#[tokio::test]
async fn one_member_holds_a_groups_message_for_as_long_as_it_lives() {
    let (_rig, bus, _) = team(Options::new().lease(Duration::from_millis(1500))).await;
    let ([b, c], id) = (workers(&bus).await, send_all(&bus, &["A→<pool>:DO:task:x"]).await[0]);
    assert!(refusal(b.ack(&[id]).await, ErrorKind::Conflict).contains("has not received"));
    let mut inbox = b.inbox();
    let held = inbox.recv().await.unwrap();
    assert_eq!(held.group(), Some("pool"));
    assert!(c.inbox().recv_many(1, Duration::from_millis(2000)).await.unwrap().is_empty());
    assert!(refusal(c.ack(&[id]).await, ErrorKind::Conflict).contains("is held by `B`"));
    drop((held, inbox));
    assert_eq!(soon(c.inbox().recv()).await.unwrap().id(), id);
}

#[tokio::test]
async fn a_groups_message_passes_on_when_its_holder_dies() {
    let (_rig, bus, _) = team(Options::new().lease(SHORT)).await;
    let ([b, c], id) = (workers(&bus).await, send_all(&bus, &["A→<pool>:DO:task:x"]).await[0]);
    die_holding(&b).await;
    let passed = soon(c.inbox().recv()).await.unwrap();
    assert_eq!((passed.id(), passed.attempt()), (id, 2));
}

#[tokio::test]
async fn a_groups_message_can_stay_with_its_agent_between_processes() {
    let (_rig, bus, _) = team(Options::new()).await;
    let ([b, c], id) = (workers(&bus).await, send_all(&bus, &["A→<pool>:DO:task:x"]).await[0]);
    for lease in [LONG, SHORT] {
        assert!(lease == LONG || drain(&c).await.is_empty());
        let mut inbox = b.inbox();
        assert_eq!(inbox.recv_many(1, Duration::ZERO).await.unwrap()[0].id(), id);
        inbox.close_holding(lease).await.unwrap();
    }
    assert_eq!(soon(c.inbox().recv()).await.unwrap().id(), id);
}

#[tokio::test(flavor = "multi_thread")]
async fn members_that_race_get_each_message_once() {
    let (rig, bus, [a, ..]) = team(Options::new()).await;
    workers(&bus).await;
    let (got, mut all) = tokio::sync::mpsc::unbounded_channel();
    for name in ["B", "C", "B", "C"] {
        let got = got.clone();
        let handler =
            move |task: Delivery| std::future::ready(got.send(task.id()).map_err(Into::into));
        tokio::spawn(rig.again().await.agent(name).await.unwrap().inbox().serve(handler));
    }
    let sends = (0..150).map(|number| a.send(format!("A→<pool>:DO:n:{number}")));
    let mut sent: Vec<_> = futures_util::future::try_join_all(sends)
        .await
        .unwrap()
        .iter()
        .map(|receipt| receipt.id)
        .collect();
    let mut received = Vec::new();
    while received.len() < sent.len() {
        received.extend(soon(all.recv()).await);
    }
    sent.sort();
    received.sort();
    assert_eq!(received, sent);
}

#[tokio::test]
async fn a_waiting_reader_is_woken_from_another_process_also_for_a_group_it_joins() {
    let (rig, _bus, [_, b, _]) = team(Options::new()).await;
    let (other, mut inbox) = (rig.again().await, b.inbox());
    for (text, group) in
        [("A→B:NOP", None), ("A→<pool>:NOP", Some(Profile::new("B").group("pool")))]
    {
        let send = async {
            tokio::time::sleep(SHORT).await;
            other.add_agent(group.unwrap_or("B".into())).await.unwrap();
            other.send(text).await.unwrap().id
        };
        let (got, id) = tokio::join!(soon(inbox.recv()), send);
        let got = got.unwrap();
        assert_eq!(got.id(), id);
        got.ack().await.unwrap();
    }
    let (ended, _) = tokio::join!(soon(inbox.recv()), other.remove_agent("B"));
    refusal(ended, ErrorKind::Unknown);
}

#[tokio::test]
async fn a_cancelled_receive_loses_nothing_and_keeps_the_order() {
    let (_rig, bus, [_, b, _]) = team(Options::new()).await;
    let sent: Vec<_> = (0..12).map(|number| format!("A→B:NOP:{number}")).collect();
    send_all(&bus, &sent.iter().map(String::as_str).collect::<Vec<_>>()).await;
    let (mut inbox, mut got) = (b.inbox(), Vec::new());
    for polls in 1.. {
        let mut receiving = Box::pin(inbox.recv());
        for _ in 0..polls {
            if let Some(delivery) = (&mut receiving).now_or_never() {
                got.push(delivery.unwrap());
                break;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        if got.len() == sent.len() {
            break;
        }
    }
    assert_eq!(texts(&got), sent);
}

#[tokio::test]
async fn a_reader_can_have_payloads_and_json_bodies_packed() {
    let (_rig, _bus, [a, b, c]) = team(Options::new()).await;
    let rows: Vec<_> =
        (0..20).map(|id| format!(r#"{{"id":{id},"state":"open","owner":"u{id}"}}"#)).collect();
    let json = format!("[{}]", rows.join(","));
    let data = Message::builder("DATA")
        .sender("A")
        .receiver("B")
        .field("rows", json.parse::<Value>().unwrap())
        .build()
        .unwrap();
    a.send(data.clone()).await.unwrap();
    a.send(NoteDraft::new(&json).to("B, C").topic("rows")).await.unwrap();
    a.send("A→B:PING").await.unwrap();
    let got = texts(&b.inbox().packed(Tokenizer::o200k()).recv_many(3, LONG).await.unwrap());
    assert!(got[0].contains("[20 rows") && got[1].contains("[20 rows"), "{got:?}");
    assert_eq!(got[0].parse::<Message>().unwrap(), data);
    assert_eq!(tersely_pack::unpack(got[1].split_once('\n').unwrap().1).unwrap(), json);
    assert_eq!(got[2], "A→B:PING");
    assert!(drain(&c).await[0].ends_with(&json));
}

#[tokio::test]
async fn a_delta_never_lacks_its_base() {
    let (_rig, bus, [_, b, _]) = team(Options::new().retry_delay(Duration::ZERO)).await;
    let sent: Vec<_> = (0..4)
        .map(|tick| {
            format!("A→B:DATA:market:spot_btc_usd|venue:north_exchange|risk:low|p:131{tick}.5")
        })
        .collect();
    send_all(&bus, &sent.iter().map(String::as_str).collect::<Vec<_>>()).await;
    let decoded = |decoder: &mut StreamDecoder, delivery: &Delivery| {
        decoder.decode(&delivery.text()).unwrap().0.to_string()
    };

    let (mut inbox, mut decoder) = (b.inbox().deltas(), StreamDecoder::new());
    let got = inbox.recv_many(2, LONG).await.unwrap();
    assert!(got[1].text().starts_with("@2 ") && got[1].text().ends_with(" change {p:1311.5}"));
    assert_eq!([decoded(&mut decoder, &got[0]), decoded(&mut decoder, &got[1])], sent[..2]);
    got[0].ack().await.unwrap();
    got[1].fail("lost its state").await.unwrap();
    assert_eq!(decoded(&mut StreamDecoder::new(), &inbox.recv().await.unwrap()), sent[1]);

    inbox.close().await.unwrap();
    let (restarted, mut decoder) =
        (b.inbox().deltas().recv_many(9, LONG).await.unwrap(), StreamDecoder::new());
    assert_eq!(
        restarted.iter().map(|delivery| decoded(&mut decoder, delivery)).collect::<Vec<_>>(),
        sent[1..]
    );
}

#[tokio::test]
async fn a_peek_waits_for_new_mail_and_takes_none() {
    let (_rig, bus, [a, ..]) = team(Options::new()).await;
    let [b, _] = workers(&bus).await;
    assert_eq!(b.peek(&[], SHORT).await.unwrap(), []);
    let own = [a.send("A→B:DO:task:own").await.unwrap().id];
    assert_eq!(b.peek(&own, SHORT).await.unwrap(), own);
    let (seen, shared) = tokio::join!(b.peek(&own, LONG), async {
        tokio::time::sleep(SHORT).await;
        a.send("A→<pool>:DO:task:shared").await.unwrap().id
    });
    assert_eq!(seen.unwrap(), [own[0], shared]);
    let taken = b.inbox().recv_many(9, SHORT).await.unwrap();
    assert_eq!(taken.iter().map(Delivery::attempt).collect::<Vec<_>>(), [1, 1]);
}

#[tokio::test]
async fn large_mail_comes_in_bounded_batches_and_in_order_the_second_time_too() {
    let (_rig, bus, [_, b, _]) = team(Options::new()).await;
    let large = format!("A→B:REPORT\n---\n{}", "ab ".repeat(300 << 10));
    let texts: Vec<_> = [&*large; 21].into_iter().chain(["A→B:NOP"]).collect();
    let ids = send_all(&bus, &texts).await;
    for attempt in 1..=2 {
        let (mut inbox, mut held) = (b.inbox(), Vec::new());
        for count in [19, 3] {
            let batch = inbox.recv_many(100, LONG).await.unwrap();
            assert_eq!((batch.len(), batch[0].attempt()), (count, attempt));
            held.extend(batch);
        }
        assert_eq!(Vec::from_iter(held.iter().map(Delivery::id)), ids);
        inbox.close().await.unwrap();
    }
}

#[tokio::test]
async fn serving_runs_as_many_handlers_at_once_as_its_concurrency_and_no_more() {
    let (_rig, bus, [a, b, _]) = team(Options::new()).await;
    for number in 0..6 {
        a.send(format!("A→B:DO:n:{number}")).await.unwrap();
    }

    let (began, mut running) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(b.inbox().concurrency(3).serve(move |_| {
        let (finish, finished) = tokio::sync::oneshot::channel::<()>();
        began.send(finish).unwrap();
        async { Ok(finished.await?) }
    }));

    for _ in 0..2 {
        let mut held = Vec::new();
        for _ in 0..3 {
            held.push(soon(running.recv()).await.unwrap());
        }
        assert!(tokio::time::timeout(SHORT, running.recv()).await.is_err());
        for finish in held.into_iter().rev() {
            finish.send(()).unwrap();
        }
    }
    soon(async {
        while bus.agents().await.unwrap()[1].pending > 0 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}
