use std::time::Duration;

use tersely_bus::internal::{DeliveryStatus, Index, delivery_status, still_held, tokens};
use tersely_bus::{Delivery, ErrorKind, Options, Query};

use super::{drain, refusal, send_all, soon, team};

#[tokio::test]
async fn a_message_is_followed_to_each_recipient_and_looking_changes_nothing() {
    use DeliveryStatus::{Acknowledged, Dead, Received, Waiting};
    let (_rig, bus, [_, b, c]) = team(Options::new().max_attempts(1)).await;
    let ids = send_all(&bus, &["A→[B,C]:NOP", "A→B:NOP", "A→B:NOP:pri:1"]).await;
    let letters: Vec<_> =
        bus.log(&Query::new()).await.unwrap().into_iter().map(|entry| entry.letter).collect();
    let look = async || delivery_status(&bus, &letters).await.unwrap().concat();
    assert_eq!(look().await, [Waiting, Waiting, Waiting, Waiting]);

    let (mut inbox, by_b) = (b.inbox(), || Received { holder: Some("B".into()), failures: 0 });
    let held = inbox.recv_many(2, Duration::ZERO).await.unwrap();
    assert_eq!((held[0].attempt(), look().await), (1, vec![by_b(), Waiting, by_b(), Waiting]));
    b.fail(&ids[1..2], "no time").await.unwrap();
    assert_eq!(Vec::from_iter(still_held(held).await.unwrap().iter().map(Delivery::id)), ids[..1]);
    drain(&c).await;
    assert_eq!(look().await, [by_b(), Acknowledged, Dead("failed once: no time".into()), Waiting]);
}

#[tokio::test]
async fn the_index_agrees_with_the_log_and_tells_equal_ids_apart() {
    let (_rig, bus, [_, _, c]) = team(Options::new()).await;
    let index = Index::open(bus.clone()).await.unwrap();
    let texts = [
        "A→C:REQ:id:m1",
        "B→C:GET:id:m2|thread:Weather",
        "C→A:WAIT:ref:m1",
        "C→B:RES:sky:Clear",
        "A→C:NOP:ref:m1",
    ];
    let ids = send_all(&bus, &texts).await;
    let logged = async |query| {
        Vec::from_iter(bus.log(&query).await.unwrap().iter().rev().map(|entry| entry.letter.id()))
    };
    let threads = index.current().await.unwrap();
    assert_eq!(threads.unanswered(None, 9), logged(Query::new().unanswered(true)).await);
    assert_eq!(
        threads.thread(&ids[0].to_string(), None, 9),
        logged(Query::new().thread(ids[0].to_string())).await
    );
    assert_eq!(threads.search("clear SKY", None, 9), [ids[3]]);
    assert_eq!(threads.search("", Some(ids[2]), 1), [ids[1]]);
    assert_eq!(
        (threads.replies(ids[1]), threads.openers("A", "C", 9)),
        (vec![ids[3]], vec![ids[0]])
    );
    drop(threads);

    let later = send_all(&bus, &["B→C:REQ:id:m1", "A→B:REQ:id:m1", "C→A:RES:ref:m1"]).await;
    assert_eq!(index.current().await.unwrap().unanswered(None, 9), [later[1], later[0]]);
    assert_eq!(logged(Query::new().unanswered(true)).await, [later[1], later[0]]);

    drain(&c).await;
    bus.prune(Duration::ZERO).await.unwrap();
    assert!(index.letters(&ids[..1]).await.unwrap().is_empty());
    assert_eq!(index.current().await.unwrap().search("", None, 9), logged(Query::new()).await);
}

#[tokio::test]
async fn a_token_names_its_agent_until_it_is_revoked_or_that_is_removed() {
    let (_rig, bus, [a, b, _]) = team(Options::new()).await;
    let issued = [
        tokens::issue(&a).await.unwrap(),
        tokens::issue(&a).await.unwrap(),
        tokens::issue(&b).await.unwrap(),
    ];
    let holder = async |place: usize| {
        let found = tokens::fresh_holder(&bus, &tokens::hash(&issued[place])).await.unwrap();
        found.map(|agent| agent.name().to_owned())
    };
    let first = tokens::list(&a).await.unwrap().remove(0).0;
    refusal(tokens::revoke(&b, Some(&first)).await, ErrorKind::Unknown);
    assert_eq!(tokens::revoke(&a, Some(&first)).await.unwrap(), 1);
    assert_eq!(
        [holder(0).await, holder(1).await, holder(2).await],
        [None, Some("A".into()), Some("B".into())]
    );
    bus.remove_agent("B").await.unwrap();
    bus.add_agent("B").await.unwrap();
    assert_eq!(holder(2).await, None);
}

#[tokio::test]
async fn a_server_that_is_stopped_gives_back_what_it_has_in_hand() {
    let (_rig, bus, [_, b, _]) = team(Options::new().max_attempts(1)).await;
    bus.send("A→B:NOP").await.unwrap();
    let (began, mut has_begun) = tokio::sync::mpsc::unbounded_channel();
    let handler = |_: Delivery| {
        began.send(()).unwrap();
        std::future::pending()
    };
    soon(b.inbox().serve_until(async { _ = has_begun.recv().await }, handler)).await.unwrap();
    assert_eq!(drain(&b).await, ["A→B:NOP"]);
}
