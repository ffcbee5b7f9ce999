use std::time::Duration;

use tersely_bus::{Detail, ErrorKind, Mail, Options, Terms};
use tersely_message::{Message, Value};

use super::protocol::{ask, echo};
use super::{LONG, SHORT, refusal, send_all, soon, team};

fn message(text: &str) -> Message {
    text.parse().unwrap()
}

#[tokio::test]
async fn the_reply_to_hello_holds_what_both_support_at_the_lower_version() {
    let (_rig, _bus, [a, b, _]) = team(Options::new()).await;
    echo(
        &b,
        Terms::new()
            .with_extension("GAME_V1")
            .with_extension("WEB_V3")
            .with_timeout(Duration::from_secs(600)),
    );
    let hello = "A→B:HELLO:v:0.10|sid:s1|ext:[GAME_V2,ML_V1,WEB_V2]|ttl:300s|hybrid:T|detail:verb";
    assert_eq!(
        ask(&a, hello).await,
        "B→A:HELLO:v:0.1|cap:[GAME_V1,WEB_V2]|ttl:300s|hybrid:T|detail:verb"
    );
    let terms = b.session("A", Some("s1")).await.unwrap().unwrap().terms().clone();
    assert_eq!(
        (terms.version(), terms.detail(), terms.wants_body(100)),
        ("0.1", Detail::Verbose, true)
    );
    assert_eq!(ask(&a, "A→B:HELLO:sid:s2").await, "B→A:HELLO:v:0.1|ttl:600s");
}

#[tokio::test]
async fn a_body_needs_both_sides_to_have_agreed() {
    let (_rig, bus, [a, ..]) = team(Options::new()).await;
    let report = |sid: &str| format!("A→B:REPORT:sid:{sid}|cf:70\n---\nwhy");
    for (sid, offer, answer, is_allowed) in [
        ("both", "hybrid:T", Some("hybrid:T"), true),
        ("one", "hybrid:T", Some("v:0.1"), false),
        ("brief", "hybrid:T|detail:brief", Some("hybrid:T|detail:verb"), false),
        ("unanswered", "hybrid:T", None, false),
    ] {
        a.send(format!("A→B:HELLO:sid:{sid}|{offer}")).await.unwrap();
        if let Some(answer) = answer {
            bus.send(format!("B→A:HELLO:sid:{sid}|{answer}")).await.unwrap();
        }
        match a.send(report(sid)).await {
            Ok(_) => assert!(is_allowed, "{sid}"),
            refused => assert!(
                !is_allowed && refusal(refused, ErrorKind::Conflict).contains("bodies"),
                "{sid}"
            ),
        }
    }
    a.send(report("no-session")).await.unwrap();
}

#[tokio::test]
async fn the_context_is_shared_and_outlasts_a_process() {
    let (rig, _bus, [a, b, c]) = team(Options::new()).await;
    echo(&b, Terms::new());
    let session = a.open_session("B", &Terms::new(), LONG).await.unwrap();
    session
        .set_context("", r#"{"env":"prod","price":1.50}"#.parse::<Value>().unwrap())
        .await
        .unwrap();
    a.send(Mail::new("A→B:SYNC:ctx.env:test").key("k")).await.unwrap();
    b.send("B→A:SYNC:ctx.env:staging|ctx.git.branch:main").await.unwrap();
    assert!(a.send(Mail::new("A→B:SYNC:ctx.env:test").key("k")).await.unwrap().is_repeat);
    refusal(a.send("A→B:SYNC:ctx:5").await, ErrorKind::Invalid);

    let elsewhere =
        rig.again().await.agent("B").await.unwrap().session("A", None).await.unwrap().unwrap();
    assert_eq!(
        elsewhere.context().await.unwrap().to_string(),
        r#"{"env":"staging","price":1.50,"git":{"branch":"main"}}"#
    );
    assert_eq!(
        ask(&a, "A→B:GET:ctx").await,
        "B→A:RES:data:{env:staging,price:1.50,git:{branch:main}}"
    );
    assert_eq!(ask(&a, "A→SYS:GET:ctx.git.branch|peer:B").await, "SYS→A:RES:data:main");
    assert!(ask(&c, "C→B:GET:ctx").await.contains("code:404"));
}

#[tokio::test]
async fn a_message_that_is_refused_has_no_effect() {
    let (_rig, bus, [a, b, _]) = team(Options::new().inbox_limit(2)).await;
    send_all(&bus, &["A→B:HELLO:sid:s", "B→A:HELLO:sid:s", "A→B:SYNC:ctx.env:prod"]).await;
    refusal(a.send("A→B:SYNC:ctx.env:test").await, ErrorKind::Full);
    refusal(a.send("A→B:BYE").await, ErrorKind::Full);
    let session = b.session("A", None).await.unwrap().unwrap();
    assert_eq!(session.context().await.unwrap().to_string(), r#"{"env":"prod"}"#);
}

#[tokio::test]
async fn bye_closes_a_session_and_is_acknowledged() {
    let (_rig, _bus, [a, b, _]) = team(Options::new()).await;
    echo(&b, Terms::new());
    let session = a.open_session("B", &Terms::new(), LONG).await.unwrap();
    let reply = session.request(message("REQ:n:1"), LONG).await.unwrap();
    assert_eq!(reply.message().get("sid"), Some(&session.id().into()));
    session.clone().close().await.unwrap();
    assert_eq!(soon(a.inbox().recv()).await.unwrap().message().command(), "ACK");
    assert!(
        refusal(session.send(message("NOP")).await, ErrorKind::Conflict).contains("was closed")
    );
    assert!(b.session("A", Some(session.id())).await.unwrap().is_none());
}

#[tokio::test]
async fn silence_ends_a_session_and_hello_begins_it_anew() {
    let (_rig, bus, [a, ..]) = team(Options::new()).await;
    send_all(
        &bus,
        &["A→B:HELLO:sid:s|ttl:1h", "A→B:SYNC:sid:s|ctx.x:1", "B→A:HELLO:sid:s|ttl:50ms"],
    )
    .await;
    tokio::time::sleep(SHORT).await;
    assert!(
        refusal(a.send("A→B:NOP:sid:s").await, ErrorKind::Conflict)
            .contains("ended after 50ms of silence")
    );
    send_all(&bus, &["A→B:HELLO:sid:s", "B→A:HELLO:sid:s", "A→B:NOP:sid:s"]).await;
    assert_eq!(
        a.session("B", None).await.unwrap().unwrap().context().await.unwrap().to_string(),
        "{}"
    );
}

#[tokio::test]
async fn a_session_uses_only_the_extensions_and_versions_that_it_agreed() {
    let (_rig, bus, [a, b, _]) = team(Options::new()).await;
    send_all(
        &bus,
        &[
            "A→SYS:META:ext:GAME_V1|schema:{cmds:[HIT]}",
            "A→SYS:META:ext:GAME_V2|schema:{cmds:[STRIKE]}",
        ],
    )
    .await;
    echo(&b, Terms::new().with_extension("GAME_V1"));
    let mut session =
        a.open_session("B", &Terms::new().with_extension("GAME_V2"), LONG).await.unwrap();
    session.send(message("GAME.HIT")).await.unwrap();
    refusal(session.send(message("GAME.STRIKE")).await, ErrorKind::Invalid);

    assert!(!session.propose("ML_V1", None, LONG).await.unwrap());
    assert!(refusal(session.send(message("ML.FIT")).await, ErrorKind::Conflict).contains("`ML`"));
    assert!(
        session.propose("ML_V1", Some(r#"{"cmds":["FIT"]}"#.parse().unwrap()), LONG).await.unwrap()
    );
    session.send(message("ML.FIT")).await.unwrap();
    assert_eq!(session.terms().extensions(), ["GAME_V1", "ML_V1"]);
}

#[tokio::test]
async fn a_peer_can_turn_a_session_down() {
    let (_rig, _bus, [a, b, _]) = team(Options::new()).await;
    let (terms, refuse) = (Terms::new(), async {
        b.inbox().recv().await.unwrap().reply("NAK:reason:busy").await.unwrap()
    });
    let (opened, _) = tokio::join!(a.open_session("B", &terms, LONG), refuse);
    assert!(refusal(opened, ErrorKind::Conflict).contains("NAK:reason:busy"));
}

#[tokio::test]
async fn bodies_are_wanted_only_where_both_sides_allow_them() {
    use tersely_bus::Detail;
    let (_rig, _bus, [a, b, c]) = team(Options::new()).await;
    let verbose = Terms::new().with_hybrid(true).with_detail(Detail::Verbose);
    echo(&b, verbose.clone());
    echo(&c, Terms::new().with_hybrid(false));
    for (peer, detail, wants_body) in [("B", Detail::Verbose, true), ("C", Detail::Brief, false)] {
        let session = a.open_session(peer, &verbose, LONG).await.unwrap();
        assert_eq!(
            (session.terms().detail(), session.terms().wants_body(100)),
            (detail, wants_body)
        );
    }
}
