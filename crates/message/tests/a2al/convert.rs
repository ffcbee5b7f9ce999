use tersely_message::Message;
use tersely_message::a2al::{self, Defaults, Note};

fn defaults() -> Defaults {
    Defaults::new().from("A(DEV)").to("Z").date("2026-05-13").topic("t")
}

fn as_note(ail: &str, defaults: &Defaults) -> String {
    Note::from_message(&ail.parse().unwrap(), defaults)
        .map_or_else(|problem| problem.message().into(), |note| note.to_string())
}

#[test]
fn a_note_travels_as_the_command_note() {
    for (a2al, ail) in [
        (
            "from=A; to=B, C; date=2026-05-13; topic=t\nT-1 done",
            "A→[B,C]:NOTE:date:2026-05-13|topic:t\n---\nT-1 done",
        ),
        ("from=A; to=*; date=2026-05-13; topic=7", "A→*:NOTE:date:2026-05-13|topic:\"7\""),
        (
            "from=A; to=<qa>; date=2026-05-13; topic=t; in-reply-to=m1",
            "A→<qa>:NOTE:date:2026-05-13|topic:t|\"in-reply-to\":m1",
        ),
        (
            "from=田中(開発); to=Zoë/QA; date=2026-05-13; topic=t",
            "\"田中\"→\"Zoë\":NOTE:from:\"田中(開発)\"|to:\"Zoë/QA\"|date:2026-05-13|topic:t",
        ),
        ("to=B; from=A; date=2026-05-13; topic=t", "A→B:NOTE:to:B|from:A|date:2026-05-13|topic:t"),
    ] {
        assert_eq!(Message::from(a2al::decode(a2al).unwrap()).to_string(), ail);
        assert_eq!(as_note(ail, &Defaults::new()), a2al);
    }
}

#[test]
fn any_other_command_is_the_body_of_a_note() {
    let ail = "A→B:DO:task:\"a; b\"|n:1|topic:build\n---\nwhy";
    let text = as_note(ail, &defaults());
    assert_eq!(text, format!("from=A(DEV); to=B; date=2026-05-13; topic=build; body=ail\n{ail}"));
    assert_eq!(Message::from(a2al::decode(&text).unwrap()).to_string(), ail);
}

#[test]
fn a_carrier_that_says_more_or_names_another_sender_stays_a_note() {
    for header in [
        "from=A; to=B; date=2026-05-13; topic=t; body=ail; urgency=high",
        "from=C; to=B; date=2026-05-13; topic=t; body=ail",
    ] {
        let text = format!("{header}\nA→B:PING");
        let message = Message::from(a2al::decode(&text).unwrap());
        assert_eq!(
            (message.command(), as_note(&message.to_string(), &Defaults::new())),
            ("NOTE", text)
        );
    }
}

#[test]
fn the_header_never_names_another_sender_than_the_route() {
    assert!(
        as_note("A→B:NOTE:from:Boss|date:2026-05-13|topic:t", &Defaults::new())
            .starts_with("from=A; ")
    );
}

#[test]
fn what_a_command_lacks_comes_from_defaults_or_is_an_error() {
    assert_eq!(
        as_note("NOTE:topic:x\n---\nack", &defaults()),
        "from=A(DEV); to=Z; date=2026-05-13; topic=x\nack"
    );
    assert_eq!(
        as_note("A→:PING", &Defaults::new()),
        "a note needs `to`, `date` and `topic`, which this message lacks"
    );
    assert!(as_note("PING", &defaults().date("today")).contains("ISO 8601"));
    assert!(as_note("PING", &defaults().topic("a; b")).contains("`;`"));
}
