use std::time::Duration;

use tersely_bus::{Bus, ErrorKind, HUMAN, MessageId, NoteDraft, Options, Profile, Query};

use super::{LONG, drain, refusal, send_all, team};

/// Each task as `state holder`.
async fn states(bus: &Bus) -> Vec<String> {
    let tasks = bus.tasks().await.unwrap();
    tasks
        .iter()
        .map(|task| format!("{} {}", task.state, task.holder.as_deref().unwrap_or("-")))
        .collect()
}

async fn pool(bus: &Bus, count: usize) -> Vec<MessageId> {
    for name in ["B", "C"] {
        bus.add_agent(Profile::new(name).group("pool")).await.unwrap();
    }
    send_all(bus, &vec!["A→<pool>:DO:task:x"; count]).await
}

#[tokio::test]
async fn a_task_is_open_until_a_reply_ends_it() {
    let (_rig, bus, [a, b, c]) = team(Options::new()).await;
    let texts = [
        "A→B:DO:task:1",
        "A→B:DO:task:2|id:own",
        "A→B:REQ:what:3",
        "A→B:DO:task:4",
        "A→[B,C]:DO:task:5",
        "A→B:DO:task:6|ttl:0s",
        "A→B:PING",
    ];
    let ids = send_all(&bus, &texts).await;
    assert_eq!(states(&bus).await, ["open -", "open -", "open -", "open -", "open -", "failed -"]);

    drain(&b).await;
    b.reply(ids[0], "ACK").await.unwrap();
    b.reply(ids[2], NoteDraft::new("which one?")).await.unwrap();
    c.reply(ids[3], "DONE").await.unwrap();
    b.reply(ids[4], "DONE").await.unwrap();
    assert_eq!(
        states(&bus).await[..5],
        ["claimed B", "claimed B", "claimed B", "claimed B", "open -"]
    );

    b.send("B→A:DONE:task:1").await.unwrap();
    b.send("B→A:FAIL:ref:own").await.unwrap();
    b.reply(ids[2], NoteDraft::new("42")).await.unwrap();
    a.send(format!("A→B:CANCEL:ref:{}", ids[3])).await.unwrap();
    c.reply(ids[4], NoteDraft::new("built").field("status", "done")).await.unwrap();
    assert_eq!(states(&bus).await[..5], ["done B", "failed B", "done B", "failed A", "done C"]);
    assert!(bus.unfinished_tasks().await.unwrap().is_empty());

    b.reply(ids[1], "DONE").await.unwrap();
    assert_eq!(states(&bus).await[1], "done B");
}

#[tokio::test]
async fn a_groups_task_names_its_holder_and_is_not_handed_out_once_it_is_done() {
    let (_rig, bus, [_, b, c]) = team(Options::new()).await;
    let ids = pool(&bus, 3).await;
    let mut inbox = b.inbox();
    let taken = inbox.recv_many(3, LONG).await.unwrap();
    assert_eq!(states(&bus).await, ["claimed B"; 3]);

    taken[0].ack().await.unwrap();
    b.reply(ids[1], "DONE").await.unwrap();
    inbox.close().await.unwrap();
    assert_eq!(states(&bus).await, ["claimed B", "done B", "open -"]);

    let passed_on = c.inbox().recv_many(3, LONG).await.unwrap();
    assert_eq!(passed_on.iter().map(|task| task.id()).collect::<Vec<_>>(), [ids[2]]);
    c.ack(&[ids[2]]).await.unwrap();
    assert_eq!(states(&bus).await[2], "claimed C");
}

#[tokio::test]
async fn the_person_is_always_a_recipient_and_has_no_token_and_no_authority() {
    let (_rig, bus, [a, ..]) = team(Options::new()).await;
    let question = a.send(NoteDraft::new("نشر؟").to(HUMAN).topic("release")).await.unwrap().id;
    a.send(NoteDraft::new("发布吗？ 谢谢").to("B").topic("release")).await.unwrap();
    a.send("A→*:PING").await.unwrap();
    let unanswered = async || bus.log(&Query::new().unanswered(true)).await.unwrap().len();
    assert_eq!(unanswered().await, 2);

    bus.tell(NoteDraft::new("yes"), Some(question)).await.unwrap();
    let human = bus.agent(HUMAN).await.unwrap();
    assert_eq!((unanswered().await, drain(&human).await.len()), (1, 0));
    let answer = a.inbox().recv().await.unwrap().to_string();
    assert!(answer.lines().next().unwrap().contains("from human (unverified"), "{answer}");

    refusal(tersely_bus::internal::tokens::issue(&human).await, ErrorKind::Forbidden);
    refusal(bus.add_agent("Human").await, ErrorKind::Forbidden);
    refusal(bus.add_agent(Profile::new("A").alias("HUMAN")).await, ErrorKind::Forbidden);
    refusal(a.send("human→B:DO:task:x").await, ErrorKind::Forbidden);
}

#[tokio::test]
async fn a_reply_keeps_the_copies_and_a_long_cause_its_end() {
    let (_rig, bus, [a, b, c]) = team(Options::new().max_attempts(1)).await;
    let note = a.send(NoteDraft::new("deal").to("B").topic("t").field("cc", "C")).await.unwrap().id;
    b.reply(note, NoteDraft::new("ack")).await.unwrap();
    let own = c.reply(note, NoteDraft::new("seen")).await.unwrap().id;
    assert!(drain(&c).await[1].contains("; cc=C"));
    assert!(!bus.letter(own).await.unwrap().text().contains("cc="));

    b.fail(&[note], &format!("Traceback\n{}KeyError: é", "  in some frame\n".repeat(500)))
        .await
        .unwrap();
    let reason = &bus.dead_letters().await.unwrap()[0].reason;
    assert!(reason.contains("Traceback") && reason.ends_with("KeyError: é") && reason.len() < 500);

    let later = std::time::SystemTime::now() + Duration::from_secs(60);
    assert!(bus.log(&Query::new().since(later)).await.unwrap().is_empty());
    assert_eq!(
        bus.log(&Query::new().since(std::time::UNIX_EPOCH).text("DÉAL")).await.unwrap().len(),
        1
    );
}
