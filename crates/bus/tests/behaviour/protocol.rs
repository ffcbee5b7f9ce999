use std::time::Duration;

use tersely_bus::{Agent, Delivery, ErrorKind, Mail, NoteDraft, Options, Profile, Query, Terms};

use super::{LONG, SHORT, drain, refusal, send_all, soon, team};

/// Answers each message with `RES` and its `n`.
pub(super) fn echo(agent: &Agent, terms: Terms) {
    tokio::spawn(agent.inbox().terms(terms).serve(async |asked: Delivery| {
        let number = asked.message().get("n").map_or("_".into(), ToString::to_string);
        asked.reply(format!("RES:n:{number}")).await?;
        Ok(())
    }));
}

pub(super) async fn ask(agent: &Agent, text: &str) -> String {
    let reply = agent.request(text, LONG).await.unwrap();
    let text = reply.text();
    text[..text.rfind("ref:").unwrap() - 1].into()
}

#[tokio::test]
async fn a_request_takes_its_reply_and_leaves_other_mail() {
    let (rig, bus, [a, ..]) = team(Options::new()).await;
    echo(&rig.again().await.agent("B").await.unwrap(), Terms::new());
    send_all(&bus, &["C→A:NOP:before", "B→A:RES:ref:m1|n:stale"]).await;
    let reply = a.request("A→B:REQ:id:m1|n:7", LONG).await.unwrap();
    assert_eq!(reply.text(), "B→A:RES:n:7|ref:m1");
    assert_eq!(drain(&a).await, ["C→A:NOP:before", "B→A:RES:ref:m1|n:stale"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_at_once_each_get_their_own_reply_and_the_handler_none() {
    let (_rig, bus, [a, ..]) = team(Options::new()).await;
    for name in ["B", "C"] {
        echo(&bus.add_agent(Profile::new(name).group("pool")).await.unwrap(), Terms::new());
    }
    let (seen, mut handled) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(a.inbox().serve(move |mail: Delivery| {
        std::future::ready(seen.send(mail.text().into_owned()).map_err(Into::into))
    }));
    let ask = |number: usize| {
        let a = a.clone();
        tokio::spawn(
            async move { a.request(format!("A→<pool>:REQ:n:{number}"), LONG).await.unwrap() },
        )
    };
    for (number, reply) in
        futures_util::future::join_all((0..30).map(ask)).await.into_iter().enumerate()
    {
        assert_eq!(reply.unwrap().message().get("n"), Some(&number.into()));
    }
    bus.send("B→A:NOP").await.unwrap();
    assert_eq!(soon(handled.recv()).await.unwrap(), "B→A:NOP");
}

#[tokio::test]
async fn a_request_times_out_and_neither_wait_nor_a_stranger_answers_it() {
    let (_rig, bus, [a, ..]) = team(Options::new()).await;
    let meddle = async {
        soon(bus.follow(&Query::new()).await.unwrap().next()).await.unwrap();
        send_all(&bus, &["B→A:WAIT:ref:m1", "C→A:RES:ref:m1"]).await;
    };
    let (outcome, ()) = tokio::join!(a.request("A→B:REQ:id:m1", 2 * SHORT), meddle);
    assert!(refusal(outcome, ErrorKind::Timeout).contains("within 300ms"));
    assert_eq!(drain(&a).await.len(), 2);
}

#[tokio::test]
async fn a_request_fails_with_the_cause_once_it_is_dead_for_all_its_recipients() {
    let (_rig, _bus, [a, b, c]) = team(Options::new().max_attempts(1)).await;
    tokio::spawn(b.inbox().serve(async |_: Delivery| Err("the disk is full".into())));
    let outcome = soon(a.request("A→B:REQ:n:1", 100 * LONG)).await;
    let cause = refusal(outcome, ErrorKind::Dead);
    assert!(cause.contains("for B: ") && cause.contains("the disk is full"), "{cause}");

    tokio::spawn(c.inbox().serve(async |asked: Delivery| {
        tokio::time::sleep(3 * SHORT).await;
        asked.reply("RES:n:2").await?;
        Ok(())
    }));
    assert_eq!(a.request("A→[B,C]:REQ:n:2", LONG).await.unwrap().sender(), "C");
}

#[tokio::test]
async fn a_groups_task_ends_only_by_a_verdict_and_is_then_given_to_nobody() {
    let (_rig, bus, [a, _, c]) = team(Options::new()).await;
    let b = bus.add_agent(Profile::new("B").group("pool")).await.unwrap();
    let review = a.send("A→<pool>:REQ:review:z").await.unwrap().id;
    let direct = a.send("A→C:REQ:review:y").await.unwrap().id;

    bus.tell(NoteDraft::new("look at auth too").to("B"), Some(review)).await.unwrap();
    c.reply(review, NoteDraft::new("I touched this too")).await.unwrap();
    c.reply(direct, NoteDraft::new("on it").field("status", "in-progress")).await.unwrap();
    assert_eq!(bus.unfinished_tasks().await.unwrap().len(), 2);

    a.reply(review, Mail::new("CANCEL").to("C")).await.unwrap();
    assert_eq!(bus.unfinished_tasks().await.unwrap().len(), 1);
    assert!(drain(&b).await.iter().all(|text| !text.contains("review:z")));
}

#[tokio::test]
async fn an_error_that_invites_a_retry_gets_one_and_the_handler_its_request_again() {
    let (_rig, bus, [a, b, _]) = team(Options::new().max_attempts(3)).await;
    let mut tries = 0;
    tokio::spawn(b.inbox().serve(move |asked: Delivery| {
        tries += 1;
        let answer = if tries == 2 { "RES:status:ok" } else { "ERR:code:503|retry:T|delay:5ms" };
        async move {
            assert_eq!(asked.message().command(), "REQ");
            Ok(asked.reply(answer).await.map(drop)?)
        }
    }));
    assert_eq!(ask(&a, "A→B:REQ:id:m1").await, "B→A:RES:status:ok");
    let log = bus.log(&Query::new()).await.unwrap();
    assert_eq!(log[2].letter.text(), format!("A→B:RETRY:ref:{}|attempt:2", log[0].letter.id()));
    assert_eq!(ask(&a, "A→B:REQ:id:m2").await, "B→A:ERR:code:503|retry:T|delay:5ms");
    assert_eq!(bus.log(&Query::new().text("RETRY:ref")).await.unwrap().len(), 3);
    a.send("A→B:RETRY:#m1|attempt:3").await.unwrap();
    assert!(soon(a.inbox().recv()).await.unwrap().text().ends_with("|ref:m1"));
}

#[tokio::test]
async fn a_reply_to_a_note_is_in_its_thread_and_is_sent_once() {
    let (_rig, _bus, [a, b, _]) = team(Options::new()).await;
    let id = a
        .send(NoteDraft::new("merge?").to("B").topic("T-7").field("thread", "login"))
        .await
        .unwrap()
        .id;
    let first = b.reply(id, NoteDraft::new("approved")).await.unwrap();
    assert_eq!(b.reply(id, NoteDraft::new("approved")).await.unwrap().id, first.id);
    b.reply(id, NoteDraft::new("merged")).await.unwrap();
    let got = drain(&a).await;
    assert_eq!(got.len(), 2);
    assert!(
        got[0].ends_with(&format!(
            "; topic=T-7; thread=login; in-reply-to={id}; id={}\napproved",
            first.id
        )),
        "{got:?}"
    );
}

#[tokio::test]
async fn a_repeated_request_gets_the_first_reply() {
    let (_rig, _bus, [a, b, _]) = team(Options::new()).await;
    echo(&b, Terms::new());
    let ask = async || a.request(Mail::new("A→B:REQ:n:1").key("k"), LONG).await.unwrap().id();
    assert_eq!(ask().await, ask().await);
}

#[tokio::test]
async fn extensions_are_registered_checked_listed_and_proposed() {
    let (rig, bus, [a, b, _]) = team(Options::new()).await;
    echo(&b, Terms::new().with_extension("ML_V2"));
    let schema = "{cmds:[HIT],keys:{damage:int}}";
    assert_eq!(
        ask(&a, &format!("A→B:META:ext:GAME_V1|schema:{schema}")).await,
        "B→A:ACK:ext:GAME_V1"
    );
    refusal(rig.again().await.send("A→C:GAME.HIT:damage:lots").await, ErrorKind::Invalid);
    refusal(bus.send("C→SYS:META:ext:GAME_V1|schema:{cmds:[RUN]}").await, ErrorKind::Conflict);
    refusal(bus.send("C→SYS:META:ext:SEC_V1|schema:{cmds:[RUN]}").await, ErrorKind::Invalid);
    for (question, answer) in [
        ("A→B:PING", "B→A:PONG"),
        ("A→SYS:PING", "SYS→A:PONG"),
        ("A→B:GET:extensions", "B→A:RES:data:[ML_V2,GAME_V1]"),
        ("A→SYS:GET:extensions", "SYS→A:RES:data:[GAME_V1]"),
        ("A→B:GET:schema.GAME_V1", &format!("B→A:RES:data:{schema}")),
        ("A→SYS:GET:schema.GAME_V9", "SYS→A:ERR:code:404|msg:no such extension"),
        ("A→SYS:GET:weather", "SYS→A:ERR:code:404|msg:no such service"),
        ("A→B:META:ext:ML_V2|propose:T", "B→A:ACK:ext:ML_V2"),
        ("A→B:META:ext:ML_V3|propose:T", "B→A:NAK:ext:ML_V3|reason:unsupported|alt:ML_V2"),
        ("A→B:META:ext:GEO|propose:T", "B→A:NAK:ext:GEO|reason:unsupported"),
        ("A→B:GET:weather|n:1", "B→A:RES:n:1"),
    ] {
        assert_eq!(ask(&a, question).await.replace('"', ""), answer);
    }
    assert!(a.inbox().recv_many(1, Duration::ZERO).await.unwrap().is_empty());
}
