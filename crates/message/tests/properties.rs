//! What holds for all messages. The seed is fixed; `PROPTEST_CASES` sets how many cases run.

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tersely_message::a2al::{self, Defaults, Note, Vocabulary};
use tersely_message::ail::{self, Checker, Encoder};
use tersely_message::envelope::{A2aOptions, from_a2a, from_mcp, to_a2a, to_mcp};
use tersely_message::{Message, Receiver, Severity, Value};
use tersely_pack::Tokenizer;

/// Pieces of AIL's own syntax.
const PIECES: &[&str] = &[
    "a",
    "B",
    "T",
    "_",
    "_0",
    "_1",
    "_fn",
    "_args",
    "ACK",
    "0",
    "7",
    "1e5",
    "-",
    "---",
    ".",
    ":",
    "|",
    ",",
    "=",
    ";",
    "\\",
    "\"",
    "“",
    "”",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "<",
    ">",
    "*",
    "#",
    "?",
    "→",
    "->",
    " ",
    "\t",
    "\n",
    "\r",
    "\0",
    "é",
    "\u{feff}",
    "`",
    "```",
    "# packed payload",
    "# packed body",
];

fn text(most: usize) -> impl Strategy<Value = String> {
    vec(select(PIECES), 0..most).prop_map(|pieces| pieces.concat())
}

fn name() -> impl Strategy<Value = String> {
    text(4).prop_filter("names and bodies are never empty", |name| !name.is_empty())
}

fn fields(value: impl Strategy<Value = Value>) -> impl Strategy<Value = Vec<(String, Value)>> {
    btree_map(text(3), value, 0..4).prop_map(Vec::from_iter).prop_shuffle()
}

fn value() -> impl Strategy<Value = Value> {
    let json = select(
        &["null", "true", "false", "-0", "19.90", "1E5", "1e-7", "123456789012345678901234567890"]
            [..],
    );
    let leaf = prop_oneof![1 => json.prop_map(|json| json.parse().unwrap()), 3 => text(5).prop_map(Value::String), 1 => any::<String>().prop_map(Value::String)];
    leaf.prop_recursive(3, 24, 4, |inner| {
        let call = (text(3), vec(inner.clone(), 0..3)).prop_map(|(name, arguments)| {
            vec![("_fn".into(), name.into()), ("_args".into(), arguments.into())]
        });
        let rows = (inner.clone(), 0..12_usize).prop_map(|(row, count)| vec![row; count]);
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::List),
            rows.prop_map(Value::List),
            fields(inner).prop_map(Value::Map),
            call.prop_map(Value::Map)
        ]
    })
}

fn command() -> impl Strategy<Value = Message> {
    let receiver = prop_oneof![
        name().prop_map(Receiver::Single),
        Just(Receiver::Broadcast),
        vec(name(), 0..3).prop_map(Receiver::Multicast),
        name().prop_map(Receiver::Anycast)
    ];
    (
        select(&["ACK", "T", "NOTE", "GAME.HIT"][..]),
        option::of(name()),
        option::of(receiver),
        fields(value()),
    )
        .prop_map(|(command, sender, receiver, payload)| {
            let builder = sender
                .into_iter()
                .fold(Message::builder(command), |builder, sender| builder.sender(sender));
            let builder =
                receiver.into_iter().fold(builder, |builder, receiver| builder.receiver(receiver));
            payload
                .into_iter()
                .fold(builder, |builder, (key, value)| builder.field(key, value))
                .build()
                .unwrap()
        })
}

fn message() -> impl Strategy<Value = Message> {
    let hybrid = (command(), vec(command(), 0..2), name()).prop_map(|(first, also, body)| {
        also.into_iter()
            .fold(first.into_builder().body(body), |builder, line| builder.also(line))
            .build()
            .unwrap()
    });
    prop_oneof![2 => command(), 1 => hybrid]
}

/// A note whose header has fields in any order, in any script and with unknown keys.
fn note() -> impl Strategy<Value = Note> {
    let party = || {
        select(
            &["A", "A(DEV)", "A/QA Lead", "田中 (開発)", "*", "<qa>", "Zoë(a, b)", "a.b-", "T"][..],
        )
    };
    let parties = (vec(party(), 1..3), select(&[",", ", "][..]))
        .prop_map(|(parties, comma)| parties.join(comma));
    let value = || text(4).prop_map(|text| text.replace([';', '\n', '\r'], "").trim().to_owned());
    let others =
        btree_map(select(&["x", "X", "_0", "in-reply-to", "urgency", "é.1"][..]), value(), 0..3);
    let header = (party(), parties, value(), others).prop_map(|(from, to, topic, others)| {
        let required = [
            ("from", from.into()),
            ("to", to),
            ("date", "2026-05-13".into()),
            ("topic", format!("t{topic}")),
        ];
        required.into_iter().chain(others).collect::<Vec<_>>()
    });
    let header = header.boxed();
    (prop_oneof![header.clone(), header.prop_shuffle()], text(8))
        .prop_map(|(header, body)| Note::new(header, body).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_message_survives_ail(message in message(), ascii: bool, packs: bool) {
        let encoder = Encoder::new().ascii(ascii);
        let text = if packs { encoder.pack(Tokenizer::o200k()) } else { encoder }.encode(&message);
        prop_assert_eq!(ail::decode(&text), Ok(message), "{}", text);
    }

    #[test]
    fn every_note_survives_a2al_json_and_ail(note in note()) {
        prop_assert_eq!(&a2al::decode(&note.to_string())?, &note);
        prop_assert_eq!(&Note::from_json(&note.to_json())?, &note);
        let message = ail::decode(&Message::from(note.clone()).to_string())?;
        prop_assert_eq!(Note::from_message(&message, &Defaults::new())?, note);
    }

    #[test]
    fn every_message_survives_a2al(message in message()) {
        let defaults = Defaults::new().from("F(DEV)").to("G, H").date("2026-05-13").topic("t");
        let back = Message::from(a2al::decode(&Note::from_message(&message, &defaults)?.to_string())?);
        if message.command() == "NOTE" {
            // A plain note keeps the fields that were filled in.
            prop_assert!(message.payload().iter().all(|field| back.payload().contains(field)));
            prop_assert!(message.sender().is_none_or(|sender| back.sender() == Some(sender)));
            prop_assert!(message.receiver().is_none_or(|receiver| back.receiver() == Some(receiver)));
            prop_assert_eq!((back.body(), back.also()), (message.body(), message.also()));
        } else {
            prop_assert_eq!(back, message);
        }
    }

    #[test]
    fn a_notes_problems_have_places_and_its_facts_are_in_order(note in note()) {
        let problems = a2al::Checker::new().check_text(&note.to_string());
        prop_assert!(problems.iter().all(|problem| problem.place().is_some()));
        prop_assert!(a2al::expand(&note, &Vocabulary::new()).contains("2026-05-13"));
        prop_assert!(note.facts().is_sorted_by_key(|fact| fact.text.as_ptr()));
    }

    #[test]
    fn every_message_survives_a2a_and_mcp(message in prop_oneof![message(), note().prop_map(Message::from)], is_data: bool) {
        prop_assert_eq!(&from_a2a(&to_a2a(&message, &A2aOptions::new("m").data_part(is_data)))?, &message);
        prop_assert_eq!(from_mcp(&to_mcp(&message))?, message);
    }

    #[test]
    fn every_message_survives_json(message in message()) {
        prop_assert_eq!(Message::from_json(&message.to_json()), Ok(message));
    }

    #[test]
    fn a_bom_crlf_and_blank_lines_change_nothing(message in message()) {
        let saved = format!("\u{feff}\r\n{}\r\n\r\n", message.to_string().replace('\n', "\r\n"));
        prop_assert_eq!(ail::decode(&saved), Ok(message));
    }

    #[test]
    fn a_command_is_recovered_from_a_fence_under_a_sentence(message in command()) {
        let message = message.into_builder().sender("A").build()?;
        let reply = format!("Here is the message:\n```\n{message}\n```\n");
        prop_assert_eq!(ail::decode_lenient(&reply).map(|read| read.0), Ok(message));
    }

    #[test]
    fn check_agrees_with_decode_on_any_text(start in select(&["", "ACK:", "A→B:DO:k:"][..]), rest in text(10)) {
        let text = format!("{start}{rest}");
        let problems = Checker::new().check_text(&text);
        prop_assert!(problems.iter().all(|problem| problem.place().is_some()));
        match ail::decode(&text) {
            Ok(message) => prop_assert_eq!(Checker::new().check(&message).len(), problems.len()),
            Err(problem) if problem.code() == "several-messages" => {}
            Err(problem) => prop_assert!(problem.severity() == Severity::Error && problems.contains(&problem), "{}", problem),
        }
        if let Ok((message, _)) = ail::decode_lenient(&text) {
            prop_assert_eq!(ail::decode(&message.to_string()), Ok(message));
        }
    }
}
