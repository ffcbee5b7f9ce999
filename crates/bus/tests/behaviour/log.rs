use std::time::Duration;

use tersely_bus::{Bus, ErrorKind, MessageId, Options, Profile, Query};

use super::{SHORT, drain, refusal, send_all, soon, team};

fn note(route: &str, fields: &str, body: &str) -> String {
    let (from, to) = route.split_once('>').unwrap();
    format!("from={from}; to={to}; date=2026-05-13; topic=work; {fields}\n{body}")
}

async fn history(bus: &Bus) -> Vec<MessageId> {
    bus.add_agent(Profile::new("C").group("pool")).await.unwrap();
    let mut ids =
        send_all(bus, &[&note("A>B", "id=q1; thread=login; refs=T-7, T-8", "merge?")]).await;
    let rest = [
        &note("B>A", "id=r1; in-reply-to=q1; status=Blocked", "blocked: no review"),
        &note("A>B", "id=q2; in-reply-to=r1", "## Review\n\nWho can do it?"),
        &note("A>B", &format!("id=q3; supersedes={}", ids[0]), "```\nwhat?\n```\n\nNo question."),
        "A→<pool>:REQ:id:m1|action:build",
        "C→A:WAIT:ref:m1",
        "B→C:GET:weather",
        "C→B:RES:status:blocked",
        &note("A>B", "in-reply-to=q2", "still open"),
    ];
    ids.extend(send_all(bus, &rest).await);
    ids
}

#[tokio::test]
async fn each_filter_chooses_its_messages() {
    let (_rig, bus, _) = team(Options::new()).await;
    let ids = history(&bus).await;
    for (query, places) in [
        (Query::new().thread("login"), &[0, 1, 2, 3, 8][..]),
        (Query::new().thread(ids[3].to_string()).last(2), &[3, 8]),
        (Query::new().thread("m1"), &[4, 5]),
        (Query::new().thread(ids[5].to_string()), &[4, 5]),
        (Query::new().agent("C"), &[4, 5, 6, 7]),
        (Query::new().agent("<pool>"), &[4]),
        (Query::new().reference("T-8"), &[0]),
        (Query::new().reference("r1"), &[1, 2]),
        (Query::new().status("blocked"), &[1, 7]),
        (Query::new().text("REVIEW").agent("A").last(1), &[2]),
        (Query::new().last(3), &[6, 7, 8]),
        (Query::new().last(0), &[]),
        (Query::new().unanswered(true), &[2, 4]),
    ] {
        let found: Vec<_> =
            bus.log(&query).await.unwrap().iter().map(|entry| entry.letter.id()).collect();
        assert_eq!(found, places.iter().map(|&place| ids[place]).collect::<Vec<_>>(), "{query:?}");
    }
}

#[tokio::test]
async fn a_superseded_note_is_marked_and_asks_nothing() {
    let (_rig, bus, _) = team(Options::new()).await;
    let ids =
        send_all(&bus, &[&note("A>B", "id=q", "ship?"), &note("A>B", "supersedes=q", "hold")])
            .await;
    let found = bus.log(&Query::new().text("ship")).await.unwrap();
    assert_eq!(found.iter().map(|entry| entry.superseded_by).collect::<Vec<_>>(), [Some(ids[1])]);
    assert!(bus.log(&Query::new().unanswered(true)).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_follower_gets_what_another_process_adds_to_its_thread() {
    let (rig, bus, _) = team(Options::new()).await;
    let (ids, other) = (history(&bus).await, rig.again().await);
    let mut follower = bus.follow(&Query::new().thread("login").last(1)).await.unwrap();
    assert_eq!(follower.next().await.unwrap()[0].letter.id(), ids[8]);
    let send = async {
        tokio::time::sleep(SHORT).await;
        send_all(&other, &["A→B:NOP", "B→A:ACK:#r1"]).await[1]
    };
    let (later, id) = tokio::join!(soon(follower.next()), send);
    assert_eq!(later.unwrap().iter().map(|entry| entry.letter.id()).collect::<Vec<_>>(), [id]);
}

#[tokio::test]
async fn pruning_keeps_what_is_unacknowledged_or_dead_and_ids_are_not_used_again() {
    let (_rig, bus, [a, b, c]) = team(Options::new()).await;
    let ids = send_all(
        &bus,
        &["A→B:NOP:read", "A→[B,C]:NOP:half", "A→B:NOP:ttl:0s", "A→SYS:LOG:x", "A→B:NOP:last"],
    )
    .await;
    drain(&b).await;
    assert_eq!(bus.prune(Duration::from_secs(3600)).await.unwrap(), 0);
    assert_eq!(bus.prune(Duration::ZERO).await.unwrap(), 3);
    let left: Vec<_> = bus
        .log(&Query::new().last(9))
        .await
        .unwrap()
        .iter()
        .map(|entry| entry.letter.id())
        .collect();
    assert_eq!(left, ids[1..3]);
    refusal(bus.letter(ids[0]).await, ErrorKind::Unknown);
    assert!(a.send("A→B:NOP:new").await.unwrap().id > ids[4]);
    bus.replay(ids[2]).await.unwrap();
    assert_eq!((drain(&b).await.len(), drain(&c).await), (2, vec!["A→[B,C]:NOP:half".into()]));
}

#[tokio::test]
async fn a_reply_by_the_buss_id_answers_that_message_though_two_share_their_own() {
    let (_rig, bus, [_, b, _]) = team(Options::new()).await;
    let ids = send_all(&bus, &["A→B:REQ:id:1|n:first", "A→B:REQ:id:1|n:second"]).await;
    let reply = b.reply(ids[0], "RES:ok:T").await.unwrap().id;

    let found = async |query: Query| {
        Vec::from_iter(bus.log(&query).await.unwrap().iter().map(|entry| entry.letter.id()))
    };
    assert_eq!(found(Query::new().unanswered(true)).await, [ids[1]]);
    assert_eq!(found(Query::new().thread(reply.to_string())).await, [ids[0], reply]);
    let reply = bus.letter(reply).await.unwrap();
    assert_eq!(reply.text(), "B→A:RES:ok:T|ref:\"1\"");
    assert!(reply.is_reply_to(&bus.letter(ids[0]).await.unwrap()));
    assert!(!reply.is_reply_to(&bus.letter(ids[1]).await.unwrap()));
}

#[tokio::test]
async fn pruning_keeps_the_replies_to_what_stays() {
    let (_rig, bus, [a, b, _]) = team(Options::new()).await;
    let texts = ["A→B:REQ:id:m1", "B→A:STREAM:id:s|ref:m1", "B→A:END:sid:s", "B→A:NOP"];
    let ids = send_all(&bus, &texts).await;
    drain(&a).await;
    assert_eq!(bus.prune(Duration::ZERO).await.unwrap(), 1);
    assert!(bus.log(&Query::new().unanswered(true)).await.unwrap().is_empty());

    b.ack(&ids[..1]).await.unwrap();
    assert_eq!(bus.prune(Duration::ZERO).await.unwrap(), 3);
}
