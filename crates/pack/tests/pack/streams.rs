//! Streams: what their frames look like, and what happens when one goes astray.

use serde_json::{Value, json};
use tersely_pack::{
    ErrorKind, Level, Packer, StreamDecoder, StreamEncoder, Tokenizer, pack, unpack,
};

fn frames_with(mut encoder: StreamEncoder, values: &[String]) -> Vec<String> {
    let frames: Vec<_> = values.iter().map(|json| encoder.encode(json).unwrap()).collect();
    assert_eq!(unpack(&frames.join("\n")).unwrap(), values.join("\n"));
    frames
}

fn frames(values: &[String]) -> Vec<String> {
    let frames = frames_with(StreamEncoder::new(Packer::new()), values);
    frames.iter().map(|frame| without_check(frame)).collect()
}

fn without_check(frame: &str) -> String {
    let after_number = frame.find(' ').unwrap();
    let at = after_number + if frame[after_number..].starts_with(" full ") { 5 } else { 0 };
    [&frame[..at], &frame[at + " k123".len()..]].concat()
}

/// The frame for a field's change, beside a field that makes the whole value dear.
fn change(old: &str, new: &str) -> String {
    let value = |field| {
        format!(r#"{{"about":"{}","a":{field}}}"#, "a long text that never changes ".repeat(8))
    };
    frames(&[value(old), value(new)]).remove(1)
}

fn quotes(count: usize) -> Vec<String> {
    (0..count)
        .map(|n| {
            format!(
                r#"{{"symbol":"S{0}X","venue":"venue number {0}","lot":{0}00,"price":{n}.5}}"#,
                n % 3 + 1
            )
        })
        .collect()
}

#[test]
fn lists_change_by_row_and_rows_go_by_their_ids() {
    let list = |ids: &str| {
        let row = |id: char| {
            format!(
                r#"{{"rank":{},"id":"job-{id}","title":"the long title of job {id} in the queue"}}"#,
                7
            )
        };
        format!("[{}]", ids.chars().map(row).collect::<Vec<_>>().join(","))
    };
    let old = list("abcde");
    assert_eq!(change(&old, &list("abde")), "@2 change {a[id=job-c]:-}");
    assert_eq!(change(&old, &list("bcdea")), "@2 change {a[id=job-a].move(4)}");
    assert_eq!(
        change(&old, &old.replace(r#"7,"id":"job-d""#, r#"8,"id":"job-d""#)),
        "@2 change {a[id=job-d].rank:8}"
    );
    assert!(change(&old, &list("abxcde")).starts_with("@2 change {a.insert(2 "));
    assert!(change(&old, &list("abcdexy")).starts_with("@2 change {a.append(*["));
}

#[test]
fn other_changes_take_their_shortest_form() {
    let [x, y] =
        ["x", "y"].map(|word| format!("\"{}\"", format!("{word} is a long text, ").repeat(9)));
    for (old, new, expected) in [
        ("1".into(), "1".into(), "same"),
        ("1.0".into(), "1.00".into(), "change {a:1.00}"),
        ("null".into(), "\"-\"".into(), "change {a:\"-\"}"),
        (
            "[1001,1002,1003,1004,1005,1006,1007,1008,1009]".into(),
            "[1003,1004,1005,1006,1007,1008,1009,1010]".into(),
            "change {a{[0:2]:- append(1010)}}",
        ),
        (
            format!(r#"{{"x":{x},"y":{y}}}"#),
            format!(r#"{{"y":{y},"x":{x}}}"#),
            "change {a.y.move(0)}",
        ),
        (
            format!(r#"{{"x":{x},"y":1}}"#),
            format!(r#"{{"n.1":null,"x":{x}}}"#),
            "change {a{y:- \"n.1\":null \"n.1\".move(0)}}",
        ),
        (x.clone(), x.replace(", \"", ", and more\""), "change {a.append(\"and more\")}"),
        (
            x.replace("\"x", "\"Monday: 3 failed. x"),
            x.replace("\"x", "\"Monday: 4 failed. x"),
            "change {a.replace(\"Monday: 3 failed. x is\" \"Monday: 4 failed. x is\")}",
        ),
    ] {
        assert_eq!(change(&old, &new), format!("@2 {expected}"));
    }
    let release = |version: &str| {
        json!({"version": version, "z": (1..6).map(|n| format!("https://get.example/{version}/part-{n}.zip")).collect::<Vec<_>>()}).to_string()
    };
    assert_eq!(
        change(&release("1.20.3"), &release("1.21.0")),
        r#"@2 change {a{replace("1.20.3" "1.21.0") version:1.21.0}}"#
    );
}

#[test]
fn interleaved_series_keep_their_own_bases() {
    assert_eq!(
        frames(&quotes(6))[3..],
        ["@4 change @1 {price:3.5}", "@5 change @2 {price:4.5}", "@6 change @3 {price:5.5}"]
    );
}

#[test]
fn definitions_carry_over() {
    let user = |n: usize| json!({"id": n, "login": format!("user{n}"), "site": format!("https://api.example.com/v2/people/user{n}"), "type": "member of staff"});
    let values = [Value::from_iter((1..6).map(user)), Value::from_iter((1..7).map(user))];
    let frames = frames(&values.map(|value| value.to_string()));
    assert!(frames[1].ends_with("(6 user6))}") && !frames[1].contains('\n'), "{frames:?}");
}

#[test]
fn a_full_frame_comes_in_its_turn_and_on_request_and_stands_alone() {
    let (values, mut encoder) = (quotes(50), StreamEncoder::new(Packer::new()));
    let encode = |(n, json): (usize, &String)| {
        (n == 25).then(|| encoder.request_full());
        encoder.encode(json).unwrap()
    };
    let frames: Vec<_> = values.iter().enumerate().map(encode).collect();
    let full: Vec<_> = (0..50).filter(|&n| frames[n].contains(" full")).collect();
    assert_eq!(full, [0, 20, 25, 45]);
    for n in full {
        assert_eq!(unpack(&frames[n..].join("\n")).unwrap(), values[n..].join("\n"));
    }
    for (every, count) in [(1, 50), (7, 8), (0, 1)] {
        assert_eq!(
            frames_with(StreamEncoder::new(Packer::new()).full_every(every), &values)
                .iter()
                .filter(|frame| frame.contains(" full"))
                .count(),
            count
        );
    }
}

/// For each frame: `.` if it gave its own value, `+` if it did and told of a gap, `x` if it was refused.
fn outcomes(sent: impl IntoIterator<Item = (String, String)>) -> String {
    let mut decoder = StreamDecoder::new();
    let outcome = |(frame, json): (String, String)| match decoder.decode(&frame) {
        Ok(frame) => {
            assert_eq!(frame.json, json);
            if frame.gap.is_some() { '+' } else { '.' }
        }
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Sequence, "{error}");
            'x'
        }
    };
    sent.into_iter().map(outcome).collect()
}

fn sent(values: Vec<String>) -> Vec<(String, String)> {
    frames_with(StreamEncoder::new(Packer::new()).full_every(6), &values)
        .into_iter()
        .zip(values)
        .collect()
}

#[test]
fn a_lost_repeated_or_reordered_frame_is_never_misapplied() {
    let stream = sent(quotes(9));
    for (order, expected) in [
        ("12456789", "..xxx+.."),
        ("23789", "xx..."),
        ("12234", "..x.."),
        ("1123", ".x.."),
        ("1324567", ".x.xxx+"),
        ("123456877", "......x.x"),
        ("12345678293", "........x.x"),
    ] {
        assert_eq!(
            outcomes(order.bytes().map(|digit| stream[usize::from(digit - b'1')].clone())),
            expected,
            "{order}"
        );
    }
}

#[test]
fn a_sender_that_begins_anew_is_not_taken_for_the_old_one() {
    let (old, new) = (
        sent(quotes(4)),
        sent(
            quotes(8).iter().map(|json| json.replace("lot", "size").replace(".5", ".7")).collect(),
        ),
    );
    assert_eq!(outcomes([&old[..], &new].concat()), "....+.......");
    assert_eq!(outcomes([&old[..], &new[1..]].concat()), "....xxxxx+.");
}

#[test]
fn a_frame_applies_only_to_the_base_that_it_was_made_from() {
    let job = |name: &str| {
        Vec::from_iter(
            (0..7).map(|n| format!(r#"{{"job":"{name} of the whole shop","done":{n}}}"#)),
        )
    };
    let (old, new) = (sent(job("export")), sent(job("import")));
    assert_eq!(outcomes([&old[..2], &new[2..]].concat()), "..xxxx+");

    let unchecked = (without_check(&new[2].0), String::new());
    assert_eq!(outcomes([&old[..2], &[unchecked]].concat()), "..x");
}

#[test]
fn no_cut_gives_another_value() {
    let values = [&quotes(4)[..], &quotes(2)[1..], &["12345".into(), "1.25e10".into()]].concat();
    let mut decoder = StreamDecoder::new();
    for (frame, _) in sent(values) {
        for end in 0..frame.len() {
            assert!(decoder.clone().decode(&frame[..end]).is_err(), "{}", &frame[..end]);
        }
        decoder.decode(&frame).unwrap();
    }
}

#[test]
fn a_check_costs_two_tokens() {
    for tokenizer in [Tokenizer::o200k(), Tokenizer::cl100k()] {
        for (frame, _) in sent(quotes(40)) {
            let tokens = |text: &str| tokenizer.count(text).unwrap();
            assert!(tokens(&frame) <= tokens(&without_check(&frame)) + 2, "{frame}");
        }
    }
}

#[test]
fn a_frame_that_is_cut_off_says_so_and_may_be_sent_again() {
    let frames = [
        "@1 full {rows:[{id:a n:1} {id:b n:2}] log:x}",
        "@2\n$word = \"some text\"\nchange @1 {rows{[id=a]{n:-} [1].move(0) insert(1 *[$word]) [0:1]:-} log.append(\"y\") replace(\"x\" z)}",
    ];
    let mut decoder = StreamDecoder::new();
    for frame in frames {
        for end in 0..frame.len() {
            assert_eq!(
                decoder.decode(&frame[..end]).map_err(|error| error.kind()),
                Err(ErrorKind::Truncated),
                "{}",
                &frame[..end]
            );
        }
        assert!(decoder.decode(frame).is_ok());
    }
}

#[test]
fn data_that_looks_like_a_frame_stays_data() {
    let text =
        json!({"log": "one line\n@2 same\n# packed\n@3 full [1]\nand the last line of the log"})
            .to_string();
    assert_eq!(frames(&[text.clone(), text])[1], "@2 same");
}

#[test]
fn each_construct_is_explained_once_where_it_first_stands() {
    let frames =
        frames_with(StreamEncoder::new(Packer::new().legend(true).level(Level::Plain)), &quotes(9));
    let explained: Vec<_> = (0..9).filter(|&n| frames[n].starts_with("# packed")).collect();
    assert_eq!(explained, [0, 3]);
}

#[test]
fn a_stream_of_changing_state_beats_packing_line_by_line() {
    let (values, tokenizer) = (quotes(60), Tokenizer::o200k());
    let tokens =
        |texts: Vec<String>| texts.iter().map(|text| tokenizer.count(text).unwrap()).sum::<usize>();
    assert!(
        tokens(frames(&values)) < tokens(values.iter().map(|json| pack(json).unwrap()).collect())
    );
}

#[test]
fn messages_whose_every_field_changes_get_a_template() {
    let values: Vec<_> = (100..160)
        .map(|n| {
            format!(
                r#"{{"sensor":{n},"humidity":{},"pressure":{},"battery":{}}}"#,
                n % 37,
                n * 7,
                n % 11
            )
        })
        .collect();
    let frames = frames(&values);
    assert_eq!(
        frames[20..22],
        [
            "@21 full\nrecord Message(sensor humidity pressure battery)\nMessage(120 9 840 10)",
            "@22 Message(121 10 847 0)"
        ]
    );
}

#[test]
fn edits_have_limits() {
    let growing = format!(
        "@1 full [{}]\n@2 change {{{}}}",
        "a".repeat(100),
        format!("replace(a {}) ", "a".repeat(10_000)).repeat(9)
    );
    let deep = format!(
        "@1 full [1]\n@2 change {{{}}}",
        (0..600).map(|depth| format!("{}:[1] ", "[0]".repeat(depth + 1))).collect::<String>()
    );
    for stream in [growing, deep] {
        assert_eq!(unpack(&stream).unwrap_err().kind(), ErrorKind::Limit);
    }
    let mut encoder = StreamEncoder::new(Packer::new());
    assert!(encoder.encode("1\n2").is_err() && encoder.encode("{").is_err());
    assert_eq!(without_check(&encoder.encode("3").unwrap()), "@1 full 3");
}
