use tersely_message::a2al::{Checker, Traffic, Vocabulary};

use crate::traffic;

/// Notes of `fields` and a body, a day apart.
fn notes(notes: &[(&str, &str)]) -> Vec<String> {
    let note = |(day, (fields, body)): (usize, &(&str, &str))| {
        format!("from=A; to=B; date=2026-05-1{day}; topic=T-1; {fields}\n{body}")
    };
    notes.iter().enumerate().map(note).collect()
}

fn codes(texts: &[String]) -> Vec<String> {
    let problems = Checker::new().check_traffic(&traffic(texts));
    problems
        .iter()
        .map(|problems| problems.iter().map(|problem| problem.code()).collect::<Vec<_>>().join(" "))
        .collect()
}

const PAID: &str = "DR=design-review. DR Monday; DR agenda; DR room";

#[test]
fn one_note_is_held_to_the_rules_of_definitions() {
    for (body, expected) in [
        (PAID, ""),
        ("DR=design-review. DR Monday; post-DR party", "unpaid-definition"),
        ("PR=pull-request", "redefined-term"),
        ("PR=peer-check", "redefined-term"),
        ("D=delta", "one-letter-term"),
        ("DR=design review", "spaced-definition"),
        ("?DR", "unanswered-term"),
        (
            "deadline=2026-05-09; CI=green; CI=all-green; PM=Ledger; DB=postgres; n=3; mode=prod; mode=dev; A=yes",
            "",
        ),
        ("A=in-place fast; `PR=pull-request`", ""),
    ] {
        assert_eq!(codes(&notes(&[("", body)])), [expected], "{body}");
    }
}

#[test]
fn a_definition_holds_for_its_thread_whatever_the_order_of_the_files() {
    let mut texts = notes(&[
        ("thread=t", "DR=design-review. DR Monday"),
        ("thread=t; id=m2", "ack DR; DR agenda?"),
        ("in-reply-to=m2", "DR=disaster-recovery"),
        ("thread=u", "DR=disaster-recovery. DR drill; DR plan; DR site"),
        ("thread=t", "DR=design-review"),
    ]);
    let mut expected = ["", "", "redefined-term", "", "repeated-definition"];
    assert_eq!(codes(&texts), expected);
    texts.reverse();
    expected.reverse();
    assert_eq!(codes(&texts), expected);
}

#[test]
fn an_answer_to_a_request_is_no_fault() {
    let texts = notes(&[
        ("thread=t", PAID),
        ("thread=t", "?DR; TP=?; ?AC"),
        ("thread=t", "DR=design-review; TP=test-plan; AC=acceptance-criteria"),
    ]);
    assert_eq!(codes(&texts), ["", "", ""]);
}

#[test]
fn a_reply_follows_the_note_that_it_names_by_file() {
    let [first, reply, other] =
        [("", "DR=design-review"), ("in-reply-to=first", "ack DR"), ("", "ack DR")]
            .map(|note| notes(&[note]).concat());
    let mut traffic = Traffic::new();
    for (name, text) in
        [("inbox/a.txt", &reply), ("inbox/first.md", &first), ("inbox/z.txt", &other)]
    {
        traffic.add(name, text).unwrap();
    }
    let english = traffic.expand(&Vocabulary::new()).concat();
    assert!(
        english[0].ends_with("- design review acknowledged.")
            && english[2].ends_with("- DR acknowledged."),
        "{english:?}"
    );
}

#[test]
fn a_ring_of_replies_is_one_thread() {
    let texts = notes(&[
        ("id=a; in-reply-to=b", "DR=design-review"),
        ("id=b; in-reply-to=a", "DR; DR; DR"),
    ]);
    assert_eq!(traffic(&texts).expand(&Vocabulary::new()).concat().len(), 2);
    assert!(codes(&texts).concat().split(' ').all(|code| matches!(code, "" | "unpaid-definition")));
}
