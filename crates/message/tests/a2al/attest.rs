use tersely_message::a2al::{Attestation, AttestationState as State};

use crate::traffic;

const RECORD: [u8; 32] = [0xab; 32];

/// A thread from steps like `A pending`.
fn thread(steps: &str) -> Vec<String> {
    let note = |(n, step): (usize, &str)| {
        let (from, status) = step.split_once(' ').unwrap();
        let route = match from {
            "A" => "to=B; cc=W",
            "W" => "to=A, B",
            _ => "to=A; cc=W",
        };
        let link = if n > 0 { format!("; in-reply-to=m{}", n - 1) } else { String::new() };
        let evidence = format!("evidence=r.json@sha256:{}", "ab".repeat(32));
        format!(
            "from={from}(X); {route}; date=2026-05-13; topic=t; thread=T; id=m{n}{link}; status={status}; {evidence}\nexport done. EXCLUDES refunds"
        )
    };
    steps.split(", ").enumerate().map(note).collect()
}

const WHOLE: &str = "A pending, B ack, A done, W endorse";

/// The state, the code, and how many notes were sound.
fn verify(texts: &[String]) -> (State, &'static str, usize) {
    let attestation = Attestation::verify(&traffic(texts), None);
    (attestation.state, attestation.at.unwrap().code, attestation.notes)
}

#[test]
fn the_statuses_decide_the_state_in_any_order_of_files() {
    for (steps, expected) in [
        ("A pending", (State::Open, "proposed", 1)),
        ("A pending, B pending, A pending, B ack", (State::Open, "accepted", 4)),
        ("A pending, B ack, A done", (State::Sealed, "sealed", 3)),
        ("A pending, B pending, A ack, B done", (State::Sealed, "sealed", 4)),
        ("A pending, B pending, B ack, A done", (State::Sealed, "sealed", 4)),
        (WHOLE, (State::Witnessed, "endorsed", 4)),
        ("A pending, B ack, B WITHDRAWN", (State::Withdrawn, "withdrawn", 3)),
        ("B ack", (State::Broken, "wrong-status", 0)),
        ("A pending, A done", (State::Broken, "wrong-status", 1)),
        ("A pending, B ack, W endorse", (State::Broken, "wrong-status", 2)),
        ("A pending, B ack, A done, A withdrawn", (State::Broken, "wrong-status", 3)),
        ("A pending, A withdrawn, B ack", (State::Broken, "wrong-status", 2)),
        ("A pending, A ack", (State::Broken, "wrong-party", 1)),
        ("A pending, C ack", (State::Broken, "wrong-party", 1)),
        ("A pending, W withdrawn", (State::Broken, "wrong-party", 1)),
        ("A pending, B ack, B done", (State::Broken, "wrong-party", 2)),
        ("A pending, B pending, B ack, B done", (State::Broken, "wrong-party", 3)),
        ("A pending, B ack, A done, B endorse", (State::Broken, "wrong-party", 3)),
        ("A pending, B ack, A done, W endorse, W endorse", (State::Broken, "wrong-party", 4)),
    ] {
        let mut texts = thread(steps);
        assert_eq!(verify(&texts), expected, "{steps}");
        texts.reverse();
        assert_eq!(verify(&texts), expected, "{steps}, reversed");
    }
}

#[test]
fn each_tampering_breaks_the_thread_at_its_note() {
    for (note, from, to, code) in [
        (0, "; cc=W", "", "no-witness"),
        (0, "cc=W", "cc=B", "no-witness"),
        (0, "to=B", "to=B, C", "wrong-party"),
        (0, "export done. EXCLUDES refunds", "", "no-terms"),
        (0, "; thread=T", "", "wrong-thread"),
        (1, "cc=W", "cc=V", "no-witness"),
        (1, "to=A", "to=C", "wrong-party"),
        (2, "thread=T", "thread=U", "wrong-thread"),
        (2, "in-reply-to=m1", "in-reply-to=m9", "broken-chain"),
        (2, "in-reply-to=m1", "in-reply-to=m0", "broken-chain"),
        (2, "; in-reply-to=m1", "", "broken-chain"),
        (2, "sha256:ab", "sha256:cd", "evidence-differs"),
        (3, "r.json", "s.json", "evidence-differs"),
        (3, "evidence=", "x=", "evidence-differs"),
    ] {
        let mut texts = thread(WHOLE);
        texts[note] = texts[note].replace(from, to);
        assert_eq!(verify(&texts), (State::Broken, code, note), "{from} -> {to}");
    }
}

#[test]
fn a_missing_or_unreadable_note_breaks_it_and_a_copy_does_not() {
    let texts = thread(WHOLE);
    assert_eq!(verify(&[&texts[..1], &texts[2..]].concat()), (State::Broken, "broken-chain", 1));
    assert_eq!(verify(&texts[1..]), (State::Broken, "broken-chain", 0));
    assert_eq!(verify(&[&texts[..], &["hello".into()]].concat()).1, "missing-header");
    assert_eq!(
        verify(&[&texts[..], &[texts[1].replace("refunds", "all")]].concat()).1,
        "duplicate-id"
    );
    assert_eq!(verify(&[&texts[..], &texts[..]].concat()).0, State::Witnessed);
    assert_eq!(verify(&[texts.join("\n")]).0, State::Witnessed);
}

#[test]
fn notes_without_ids_are_followed_as_given_with_a_warning() {
    let texts: Vec<_> = thread(WHOLE).iter().map(|text| text.replace("; id=", "; n=")).collect();
    let attestation = Attestation::verify(&traffic(&texts), None);
    assert_eq!(
        (attestation.state, attestation.warnings[0].code),
        (State::Witnessed, "unchecked-links")
    );
}

#[test]
fn the_record_must_have_the_cited_hash() {
    let outcome = |texts: &[String], record| {
        let attestation = Attestation::verify(&traffic(texts), Some(record));
        (attestation.state, attestation.at.unwrap().code, attestation.record_matches)
    };
    let mut texts = thread(WHOLE);
    texts[3] = texts[3].replace("abab", "ABAB");
    assert_eq!(outcome(&texts, RECORD), (State::Witnessed, "endorsed", Some(true)));
    assert_eq!(outcome(&texts, [0; 32]), (State::Broken, "record-differs", Some(false)));
    let unhashed = [texts[0].replace("@sha256:", "/")];
    assert_eq!(outcome(&unhashed, RECORD), (State::Broken, "no-hash", None));
}
