//! Codebooks: what they learn, what they keep out, and how text names them.

use serde_json::json;
use tersely_pack::internal::looks_secret;
use tersely_pack::{
    Codebook, ErrorKind, Learned, Learner, Packer, StreamDecoder, StreamEncoder, Tokenizer, pack,
    unpack,
};

fn order(n: usize) -> String {
    match n % 3 {
        0 => format!(
            r#"{{"channel":"orders","kind":"cancelled","order":{{"id":{n},"reason":"customer request"}}}}"#
        ),
        _ => format!(
            r#"{{"channel":"orders","kind":"filled","order":{{"id":{n},"link":"https://shop.example/orders/{n}"}},"fills":[[{n}.5,{}]]}}"#,
            n % 7
        ),
    }
}

fn learn(learner: Learner, samples: impl Iterator<Item = String>) -> Learned {
    let mut learner = learner;
    learner.add(&samples.collect::<Vec<_>>().join("\n")).unwrap();
    learner.learn().unwrap()
}

fn orders() -> Learned {
    learn(Learner::new(), (100..180).map(order))
}

#[test]
fn a_book_has_a_template_for_each_kind_and_reports_what_it_saves() {
    let learned = orders();
    insta::assert_snapshot!(learned.codebook);
    let tokens = |packer: Packer| {
        (160..180)
            .map(|n| Tokenizer::o200k().count(&packer.pack(&order(n)).unwrap()).unwrap())
            .sum::<usize>()
    };
    assert_eq!((learned.learned_from, learned.tested_on), (60, 20));
    assert_eq!(
        (learned.tokens_without, learned.tokens_with),
        (tokens(Packer::new()), tokens(Packer::new().codebook(learned.codebook.clone())))
    );
    assert!(learned.is_worth_having() && learned.pays_after() < Some(10));
    assert_eq!(
        learned.codebook.literals(),
        ["orders", "filled", "https://shop.example/orders/…", "cancelled", "customer request"]
    );
}

#[test]
fn traffic_that_does_not_fit_still_packs_exactly() {
    let codebook = orders().codebook;
    let packer = Packer::new().codebook(codebook.clone());
    let other_channel = order(1).replace("\"orders\"", "\"refunds\"");
    assert!(packer.pack(&other_channel).unwrap().ends_with(" channel=refunds)"));
    for json in [
        other_channel,
        order(1).replace("]]", "],[2,3]]"),
        order(3).replace("}}", "},\"x\":1}"),
        format!("{}\n{}", order(1), order(3)),
    ] {
        assert_eq!(codebook.unpack(&packer.pack(&json).unwrap()).unwrap(), json);
    }
    assert_eq!(packer.pack(r#"{"a":[1,2]}"#), pack(r#"{"a":[1,2]}"#));
}

#[test]
fn a_wrong_missing_or_changed_book_is_an_error() {
    let (codebook, other) = (
        orders().codebook,
        learn(Learner::new(), (1..80).map(|n| order(n).replace("orders", "trades"))).codebook,
    );
    let packed = Packer::new().codebook(codebook.clone()).pack(&order(1)).unwrap();
    let file = codebook.to_string();
    let errors = [
        unpack(&packed).err(),
        other.unpack(&packed).err(),
        file.replace("filled", "done").parse::<Codebook>().err(),
        file.rsplit_once('\n').unwrap().0.parse::<Codebook>().err(),
        "{}".parse::<Codebook>().err(),
    ];
    assert_eq!(errors.map(|error| error.map(|error| error.kind())), [Some(ErrorKind::Codebook); 5]);
    assert_eq!(
        file.replace(" v1 ", " v2 ").parse::<Codebook>().unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    let resaved: Codebook =
        format!("\u{feff}\r\n{}\r\n", file.replace('\n', " \r\n\r\n")).parse().unwrap();
    assert_eq!(resaved.unpack(&packed).unwrap(), order(1));
}

#[test]
fn the_budget_holds_and_the_commonest_kind_goes_first() {
    let whole = orders().prompt_tokens;
    let learned = learn(Learner::new().max_tokens(whole - 1), (100..180).map(order));
    assert!(
        learned.prompt_tokens < whole
            && learned.codebook.prompt().contains("filled")
            && !learned.codebook.prompt().contains("customer")
    );
}

#[test]
fn a_book_of_unlike_messages_is_not_worth_having() {
    let learned = learn(Learner::new(), (0..40).map(|n| format!(r#"{{"key{n}":"value {n}"}}"#)));
    assert_eq!(
        (learned.is_worth_having(), learned.pays_after(), learned.codebook.literals()),
        (false, None, vec![])
    );
    assert!(Learner::new().learn().is_err());
}

#[test]
fn credentials_stay_out() {
    let random = "q7Zk2Lm9Xc4Vb8Nw1Rt5Yh3J";
    let sample = |n: usize| {
        json!({
            "n": n, "region": "europe-west", "max_tokens": 4096, "dbPassword": "hunter2", "pin_secret": 73190, "credentials": {"list": ["opensesame"]},
            "headers": [{"name": "Authorization", "value": "letmein"}], "a": format!("sk-{}", "abcdefghijklmnop"), "b": format!("use\n{random} here"),
            "c": "postgres://app:swordfish@db.example/shop", "d": format!("https://x.example/{n}?api_key=trustno1"), "e": "{\"token\": \"iloveyou\"}", random: 1,
        })
        .to_string()
    };
    let learned = learn(Learner::new(), (0..40).map(sample));
    let book = learned.codebook.to_string();
    for secret in [
        "hunter2",
        "73190",
        "opensesame",
        "letmein",
        "abcdefghijklmnop",
        random,
        "swordfish",
        "trustno1",
        "iloveyou",
    ] {
        assert!(!book.contains(secret), "{secret} is in {book}");
    }
    assert!(learned.withheld.contains(&"dbPassword".into()));
    let packed = Packer::new().codebook(learned.codebook.clone()).pack(&sample(50)).unwrap();
    assert_eq!(learned.codebook.unpack(&packed).unwrap(), sample(50));

    let plain = learn(
        Learner::new(),
        (0..40).map(|n| {
            json!({"n": n, "region": "europe-west", "max_tokens": 4096, "password": "hunter2"})
                .to_string()
        }),
    );
    assert_eq!(
        plain
            .codebook
            .literals()
            .iter()
            .filter(|literal| ["4096", "europe-west", "hunter2"].contains(&literal.as_str()))
            .count(),
        2
    );
}

#[test]
fn credentials_in_commands_and_under_short_keys_stay_out() {
    for (key, value) in [
        ("db_pass", "hunter2"),
        ("PW", "hunter2"),
        ("a", "psql --password hunter2"),
        ("a", "curl -u admin:hunter2 x"),
        ("a", "mysql -phunter2"),
        ("a", "the password is hunter2"),
        ("a", "https://x.example/hook/abcdEFGHhunter2ijklMNOP"),
    ] {
        let learned = learn(
            Learner::new(),
            (0..40).map(|n| json!({"n": n, "host": "orders-db.example", key: value}).to_string()),
        );
        let book = learned.codebook.to_string();
        assert!(
            !book.contains("hunter2") && book.contains("orders-db") && learned.withheld == [key],
            "{book}"
        );
    }
}

#[test]
fn email_addresses_and_phone_numbers_stay_out() {
    for (key, value, part) in [
        ("a", json!("ada.byron@example.com"), "byron"),
        ("a", json!("write to Ada <ada@byron.example> today"), "byron"),
        ("a", json!("+44 20 7946 0958"), "7946"),
        ("a", json!("call (415) 555-0132 after six"), "555"),
        ("mobileNumber", json!(4_155_550_132_u64), "555"),
    ] {
        let sample = |n| json!({"n": n, "host": "orders-db.example", key: value}).to_string();
        let learned = learn(Learner::new(), (0..40).map(sample));
        let book = learned.codebook.to_string();
        let definitions = book.split_once('\n').unwrap().1;
        assert!(!definitions.contains(part) && book.contains("orders-db"), "{book}");
        assert_eq!(learned.withheld, [key]);
    }
}

#[test]
fn a_lone_list_is_read_as_its_messages() {
    let list = format!("[{}]", (100..180).map(order).collect::<Vec<_>>().join(","));
    assert_eq!(learn(Learner::new(), [list].into_iter()).codebook.name(), orders().codebook.name());
}

#[test]
fn a_stream_names_its_book_in_each_full_frame() {
    let codebook = orders().codebook;
    let (mut encoder, mut decoder) = (
        StreamEncoder::new(Packer::new().codebook(codebook.clone())).full_every(3),
        StreamDecoder::new().codebook(codebook),
    );
    for n in 0..7 {
        let frame = encoder.encode(&order(n)).unwrap();
        assert_eq!(
            (decoder.decode(&frame).unwrap().json, frame.contains("@book")),
            (order(n), n % 3 == 0)
        );
        assert!(
            n % 3 != 0
                || StreamDecoder::new()
                    .decode(&frame)
                    .is_err_and(|error| error.kind() == ErrorKind::Codebook)
        );
    }
}

#[test]
fn contacts_are_told_from_dates_versions_and_measures() {
    for contact in [
        "ada@example.com",
        "Ada <ada.l+x@mail.example.co.uk>.",
        "https://example.com/?to=ada%40example.com",
        "+14155550132",
        "call +44 20 7946 0958 today",
        "(415) 555-0132",
        "1-415-555-0132",
        "415.555.0132",
        "06 12 34 56 78",
    ] {
        assert!(looks_secret(contact), "{contact}");
    }
    for other in [
        "react@18.2.0",
        "@scope/pkg.js",
        "2026-05-13T10:00:00+02:00",
        "2026-05-13",
        "192.168.100.200",
        "+37.7749295",
        "1715594400000",
    ] {
        assert!(!looks_secret(other), "{other}");
    }
}
