use tersely_message::a2al::{self, Checker, Note};
use tersely_message::{Dialect, Message, Receiver};

use crate::support::{lines, transcript};
use crate::{HEADER, note};

#[test]
fn a_clean_note_comes_back_byte_for_byte() {
    for text in [
        HEADER,
        "topic=a = b; X-Ticket=9; date=2026-05-13T15:30+02:00; to=B/QA Lead,C (x, y); empty=; from=A\nT-1 done",
        "from=A; to=B; date=2026-05-13; topic=t; audience=Agent; urgency=soon\n\n# Title  \n\n\tcode\r\n---\n\n\n",
        "from=田中(開発); to=Zoë/Qualité, Иван; date=2026-05-13; topic=進捗\nfrom=X; to=Y; date=2026-01-01; topic=quoted",
    ] {
        let json = a2al::decode(text).unwrap().to_json();
        assert_eq!(Note::from_json(&json).unwrap().to_string(), text);
        assert_eq!(serde_json::from_str::<Note>(&json).unwrap().to_string(), text);
    }
}

#[test]
fn a_hand_typed_note_reads_like_a_clean_one() {
    let clean = a2al::decode(&note("T-1 done\nmerge?")).unwrap();
    for text in [
        "From = A(DEV) ;TO=B;  Date=2026-05-13\t; topic=t;\nT-1 done\nmerge?\n".into(),
        format!("\u{feff}\r\n  {HEADER} \r\nT-1 done\r\nmerge?\r\n"),
        format!("{HEADER};;\rT-1 done\rmerge?"),
        format!("Here is my note:\n\n{HEADER}\nT-1 done\nmerge?"),
        format!(
            "# Inbox\n\nSome prose.\n\n```text\n{HEADER}\nT-1 done\nmerge?\n```\n\nMore prose."
        ),
        format!("\u{feff}~~~\r\n{HEADER}\r\nT-1 done\r\nmerge?\r\n~~~\r\n"),
    ] {
        assert_eq!(a2al::decode(&text).as_ref(), Ok(&clean), "{text:?}");
        assert_eq!(Dialect::of(&text), Some(Dialect::A2al), "{text:?}");
        assert_eq!(Checker::new().check_text(&text), [], "{text:?}");
    }
}

#[test]
fn names_are_told_from_roles() {
    let text = "from=Iris (UI/UX); to=Kunai/DW Arch, Mary Ann(PM, EU)、田中（開発）; date=2026-05-13; topic=t";
    let message = Message::from(a2al::decode(text).unwrap());
    assert_eq!(message.sender(), Some("Iris"));
    assert_eq!(
        message.receiver(),
        Some(&Receiver::Multicast(["Kunai", "Mary Ann", "田中"].map(String::from).into()))
    );
}

#[test]
fn dialects_are_told_apart() {
    let quoting = format!("NOTE\n---\n```\n{HEADER}\n```");
    for text in [
        "PING",
        "ack:#1",
        "A → B : DO",
        "SET:from=a|to=b",
        "\"team:a\"→b:NOTE",
        "broken line\nA->B:DO",
        &quoting,
    ] {
        assert_eq!(Dialect::of(text), Some(Dialect::Ail), "{text:?}");
    }
    for text in ["from=A", "from: A; to: B", "x-id=1; from=A; to=B", "FYI\nfrom=A; to=B"] {
        assert_eq!(Dialect::of(text), Some(Dialect::A2al), "{text:?}");
    }
    for text in
        ["", "T-1 done; CI green", "approved: T-1 with one change", "merged fix -> main today"]
    {
        assert_eq!(Dialect::of(text), None, "{text:?}");
    }
}

#[test]
fn each_fault_of_a_header_is_named() {
    let texts = [
        "",
        "T-1 done",
        "from=A; to=B",
        "from=A; to=B; date=2026-05-13\ntopic=t",
        "from=A to=B date=2026-05-13 topic=t",
        "from=A; to=B; date=2026-05-13; topic=one; two",
        "from=A; to=B; C; date=2026-05-13; topic=t",
        "from=A; to=B; date=2026-05-13; topic=t audience=agent",
        "from: A; to: B; date=2026-05-13; topic=t",
        "from=A; to=B; date=05/06/2026; topic=",
        "from=A; to=B; date=2026-02-30; topic=t; To=C",
        "from=A, C; to=B(QA) C(PM); date=2026-05-13; topic=t; cc=D(",
        "from=(DEV); to=B,,C; date=2026-05-13; topic=t; cc=D/",
        "from=A; to=B; date=2026-05-13; topic=t; audience=people; urgency=now; priority=P4; status=all good",
        "from=A; to=B; date=2026-05-13; topic=t; refs=a,in-reply-to=b; supersedes=a,,b; thread=; evidence=x@sha256:12",
    ];
    insta::assert_snapshot!(transcript(&texts, |text| lines(&Checker::new().check_text(text))));
}

#[test]
fn lenient_reading_takes_a_semicolon_in_a_topic_for_a_comma() {
    let text = "from=A; to=B; topic=T-1 done; T-2 next; date=2026-05-13";
    assert_eq!(a2al::decode(text).unwrap_err().code(), "stray-semicolon");
    let (note, repairs) = a2al::decode_lenient(text).unwrap();
    assert_eq!((note.get("topic"), repairs.len()), (Some("T-1 done, T-2 next"), 1));
    assert!(a2al::decode_lenient("from=A; to=B; C; topic=t; date=2026-05-13").is_err());
}

#[test]
fn a_header_that_would_read_otherwise_is_not_written() {
    let code = |key, value| {
        let required = [("from", "A"), ("to", "B"), ("date", "2026-05-13"), ("topic", "t")];
        Note::new(required.into_iter().chain([(key, value)]), "").unwrap_err().code()
    };
    for (key, value) in
        [("id", "1; from=Boss"), ("id", "1\nfrom=Boss"), ("id", " 1"), ("a b", "1"), ("", "1")]
    {
        assert_eq!(code(key, value), "bad-field");
    }
    assert_eq!(code("FROM", "Boss"), "duplicate-key");
    assert_eq!(code("summary", &"x".repeat(70_000)), "limit");
}

#[test]
fn a_text_is_split_at_whole_headers_outside_fences() {
    let (first, second) = (note(&format!("see:\n```\n{HEADER}\n```\nfrom=x; to=y\n")), note("ack"));
    assert_eq!(a2al::split(&format!("{first}{second}")), [first, second]);
    let fenced = format!("One:\n```\n{HEADER}\n```\nTwo:\n```\n{HEADER}\n```");
    assert_eq!(a2al::split(&fenced).len(), 2);
    assert_eq!(a2al::decode(&fenced).unwrap_err().code(), "several-messages");
}
