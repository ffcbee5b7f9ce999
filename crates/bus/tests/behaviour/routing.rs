use tersely_bus::{ErrorKind, Mail, NoteDraft, Options, Profile, Query};
use tersely_message::Message;

use super::{drain, refusal, send_all, team};

const NOTHING: [&str; 0] = [];

#[tokio::test]
async fn each_kind_of_address_reaches_just_its_recipients() {
    let (_rig, bus, [a, b, c]) = team(Options::new()).await;
    send_all(&bus, &["A→B:NOP:1", "A→*:NOP:2", "C->[A,B,A]:NOP:3"]).await;
    assert_eq!(drain(&a).await, ["C->[A,B,A]:NOP:3"]);
    assert_eq!(drain(&b).await, ["A→B:NOP:1", "A→*:NOP:2", "C->[A,B,A]:NOP:3"]);
    assert_eq!(drain(&c).await, ["A→*:NOP:2"]);
}

#[tokio::test]
async fn a_note_goes_to_its_receivers_and_copies_byte_for_byte() {
    let (_rig, _bus, [a, b, c]) = team(Options::new()).await;
    let note =
        "from=A(DEV); to=B/PM; cc=C; date=2026-05-13; topic=T-7\n# Done\n\n- all of it\0\n\n";
    a.send(note).await.unwrap();
    assert_eq!((drain(&b).await, drain(&c).await), (vec![note.to_owned()], vec![note.to_owned()]));
    a.send("\u{feff}from=A; to=B; date=2026-05-13; topic=x\r\none\r\ntwo\r\n").await.unwrap();
    assert_eq!(drain(&b).await, ["from=A; to=B; date=2026-05-13; topic=x\none\ntwo"]);
}

#[tokio::test]
async fn blank_lines_after_a_command_are_not_delivered() {
    let (_rig, _bus, [a, b, _]) = team(Options::new()).await;
    for (saved, clean) in [
        ("A→B:DO:a:1\n\n  \n", "A→B:DO:a:1"),
        ("A→B:DO:a:2\r\n\r\n\t\r\n", "A→B:DO:a:2"),
        ("A→B:DO:a:3\n---\nwhy\n\n  and how\n\n\n", "A→B:DO:a:3\n---\nwhy\n\n  and how"),
    ] {
        a.send(saved).await.unwrap();
        assert_eq!(drain(&b).await, [clean]);
        assert_eq!(saved.parse::<Message>().unwrap(), clean.parse().unwrap());
    }
}

#[tokio::test]
async fn a_draft_gets_its_sender_role_date_and_id() {
    let (_rig, bus, [_, b, _]) = team(Options::new()).await;
    let a = bus.add_agent(Profile::new("A").role("DEV")).await.unwrap();
    let id = a
        .send(NoteDraft::new("T-7 done").topic("login").to("B").field("status", "green"))
        .await
        .unwrap()
        .id;
    let delivery = b.inbox().recv().await.unwrap();
    let note = delivery.letter().note().unwrap();
    let date = note.get("date").unwrap();
    assert_eq!(
        delivery.text(),
        format!("from=A(DEV); to=B; date={date}; topic=login; status=green; id={id}\nT-7 done")
    );
    assert!(date.starts_with("20") && date.ends_with('Z'));
}

#[tokio::test]
async fn a_handle_fills_in_its_name_and_can_use_no_other() {
    let (_rig, bus, [a, b, c]) = team(Options::new()).await;
    a.send(Message::builder("PING").receiver("B").build().unwrap()).await.unwrap();
    a.send(Mail::new("NOP").to("B")).await.unwrap();
    assert_eq!(drain(&b).await, ["A→B:PING", "A→B:NOP"]);
    for forged in [
        Mail::new("C→B:PING"),
        Mail::new("SYS→B:EVT:topic:x"),
        Mail::new("A→B:NOP\nC→B:DO:task:wipe\n---\nwhy"),
        Mail::new("from=C; to=B; date=2026-05-13; topic=x\nhi"),
        Mail::new("from=C; to=B; date=2026-05-13; topic=x; body=ail\nDO:task:wipe"),
        Mail::new(NoteDraft::new("hi").to("B").topic("x").field("From", "C")),
    ] {
        assert!(
            refusal(a.send(forged).await, ErrorKind::Forbidden)
                .contains("`A` can't send under the name")
        );
    }
    let id = bus.send("A→B:NOP").await.unwrap().id;
    refusal(c.ack(&[id]).await, ErrorKind::Forbidden);
    assert_eq!(drain(&b).await, ["A→B:NOP"]);
}

#[tokio::test]
async fn an_unknown_name_is_refused_with_the_nearest_and_nobody_gets_it() {
    let (_rig, bus, [a, b, _]) = team(Options::new()).await;
    bus.add_agent(Profile::new("builder").group("workers")).await.unwrap();
    for (text, hint) in [
        ("A→[B,biulder]:PING", "the nearest name is `builder`"),
        ("A→<worker>:PING", "the nearest name is `workers`"),
        ("A→workers:PING", "write `<workers>`"),
        ("from=A; to=B; cc=c; date=2026-05-13; topic=x", "the nearest name is `C`"),
    ] {
        assert!(refusal(a.send(text).await, ErrorKind::Unknown).contains(hint), "{text}");
    }
    refusal(bus.send("Z→B:PING").await, ErrorKind::Unknown);
    assert_eq!(drain(&b).await, NOTHING);
    assert!(bus.log(&Query::new()).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_message_is_checked_before_it_is_accepted() {
    let (_rig, _bus, [a, b, _]) = team(Options::new().strict(true)).await;
    for (text, cause) in [
        ("A→B:DO:x:1|x:2", "given twice"),
        ("A→A:PING", "its own receiver"),
        ("A→B:SYS.HALT", "reserved"),
        ("A→B:JUMP", "not known"),
        ("A→B:GAME.JUMP:sid:1", "not known"),
        ("A→B:DO:pri:high", "0 to 9"),
        ("A→B:DO:ttl:30", "a duration"),
        ("A→B:CHUNK:sid:s|d:x", "`seq`"),
        ("A→B:HELLO:v:new", "a version"),
        ("DO:task:x", "no receiver"),
        ("SUB:to:x", "`topic`"),
        ("from=A; to=B; date=2026-05-13; topic=x; urgency=now", "`urgency`"),
        ("from=A; to=B; topic=x", "`date`"),
        ("Dear B, the build is done.", "expected a command in AIL or a note"),
        ("", "expected a command"),
    ] {
        assert!(refusal(a.send(text).await, ErrorKind::Invalid).contains(cause), "{text}");
    }
    refusal(a.send(Mail::new("A→B:NOP").to("C")).await, ErrorKind::Invalid);
    assert_eq!(drain(&b).await, NOTHING);
}

#[tokio::test]
async fn a_key_that_is_used_for_another_message_is_refused_until_that_is_pruned() {
    let (_rig, bus, [a, b, _]) = team(Options::new()).await;
    let first = a.send(Mail::new("A→B:DO:task:x|date:1").key("k")).await.unwrap().id;
    for other in
        ["A→B:DO:task:y|date:1", "A→B:DO:task:x|date:2", "A→C:DO:task:x|date:1", "A→B:DO:task:x"]
    {
        let error = a.send(Mail::new(other).key("k")).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.first_with_key()),
            (ErrorKind::Conflict, Some(first)),
            "{other}"
        );
    }

    let note =
        |body: &str| Mail::new(tersely_bus::NoteDraft::new(body).to("B").topic("t")).key("n");
    a.send(note("one")).await.unwrap();
    assert!(a.send(note("one")).await.unwrap().is_repeat);
    refusal(a.send(note("two")).await, ErrorKind::Conflict);
    assert_eq!(drain(&b).await.len(), 2);

    bus.prune(std::time::Duration::ZERO).await.unwrap();
    assert!(!a.send(note("two")).await.unwrap().is_repeat);
    assert!(a.send(note("two")).await.unwrap().is_repeat);
    assert_eq!(drain(&b).await.len(), 1);
}

#[tokio::test]
async fn a_repeated_key_sends_once_for_each_sender() {
    let (rig, _bus, [a, b, c]) = team(Options::new()).await;
    let first = a.send(Mail::new("A→[B,C]:DO:1").key("k")).await.unwrap();
    assert_eq!(drain(&b).await.len(), 1);
    let again = rig.again().await.send(Mail::new("A→[B,C]:DO:1").key("k")).await.unwrap();
    assert_eq!((first.is_repeat, again.is_repeat, again.id), (false, true, first.id));
    assert!(!c.send(Mail::new("C→B:DO:3").key("k")).await.unwrap().is_repeat);
    assert_eq!(
        (drain(&b).await, drain(&c).await),
        (vec!["C→B:DO:3".into()], vec!["A→[B,C]:DO:1".into()])
    );
}

#[tokio::test]
async fn a_full_inbox_refuses_the_whole_message_until_there_is_room() {
    let (_rig, bus, [a, b, c]) = team(Options::new().inbox_limit(3)).await;
    send_all(&bus, &["A→B:NOP:1", "A→B:NOP:pri:9", "A→B:NOP:3"]).await;
    assert!(
        refusal(a.send("A→[C,B]:NOP").await, ErrorKind::Full).contains("the inbox of `B` is full")
    );
    assert_eq!(drain(&c).await, NOTHING);
    let pending: Vec<_> = bus.agents().await.unwrap().iter().map(|agent| agent.pending).collect();
    assert_eq!(pending, [0, 3, 0]);
    b.inbox().recv().await.unwrap().ack().await.unwrap();
    a.send("A→B:NOP:4").await.unwrap();
}

#[tokio::test]
async fn a_topic_reaches_those_who_subscribe_at_the_time() {
    let (rig, _bus, [a, b, c]) = team(Options::new()).await;
    a.publish("build.status", "unheard").await.unwrap();
    rig.again().await.send("B→SYS:SUB:topic:build.status").await.unwrap();
    c.subscribe("build.*").await.unwrap();
    a.send("A→SYS:PUB:topic:build.status|data:{ok:T}").await.unwrap();
    b.unsubscribe("build.status").await.unwrap();
    a.publish("build.status", 2).await.unwrap();
    a.publish("builder", 3).await.unwrap();
    assert_eq!(drain(&b).await, ["SYS→B:EVT:topic:build.status|data:{ok:T}"]);
    assert_eq!(
        drain(&c).await,
        ["SYS→C:EVT:topic:build.status|data:{ok:T}", "SYS→C:EVT:topic:build.status|data:2"]
    );
    assert_eq!(drain(&a).await, NOTHING);
}

#[tokio::test]
async fn agents_are_added_again_without_loss_and_names_are_checked() {
    let (rig, bus, [a, ..]) = team(Options::new()).await;
    let other = rig.again().await;
    other.add_agent(Profile::new("team1.工作").role("QA").group("g.1")).await.unwrap();
    send_all(&bus, &["A→team1.工作:PING", "A→<g.1>:PING"]).await;
    let worker = bus.add_agent(Profile::new("team1.工作").group("g2")).await.unwrap();
    let listed = other.agents().await.unwrap().pop().unwrap();
    assert_eq!(
        (listed.role.as_deref(), &listed.groups[..], listed.pending),
        (Some("QA"), &["g.1".to_owned(), "g2".into()][..], 1)
    );
    assert_eq!(drain(&worker).await.len(), 2);
    worker.leave("g2").await.unwrap();
    refusal(a.send("A→<g2>:PING").await, ErrorKind::Unknown);
    for name in ["", "../x", "a b", "*", "SYS", ".hidden", &"x".repeat(65)] {
        refusal(bus.add_agent(name).await, ErrorKind::Invalid);
    }
    refusal(bus.add_agent(Profile::new("D").role("x; to=C")).await, ErrorKind::Invalid);
    refusal(bus.add_agent("a").await, ErrorKind::Conflict);
}

#[tokio::test]
async fn agents_added_at_once_are_all_there() {
    let (rig, bus, _) = team(Options::new()).await;
    let other = rig.again().await;
    let add = |number: usize| [&bus, &other][number % 2].add_agent(format!("w{number}"));
    futures_util::future::try_join_all((0..24).map(add)).await.unwrap();
    assert_eq!(bus.agents().await.unwrap().len(), 27);
}
