//! What the encoder writes for typical data, and the rules that keep it readable.

use serde_json::{Value, json};
use tersely_pack::{Level, Packer, Tokenizer, pack, unpack};

const DEPLOYMENTS: &str = include_str!("../../../../examples/deployments.json");

const TREES: [&str; 12] = [
    "alder", "birch", "cedar", "dogwood", "elm", "fir", "ginkgo", "hazel", "juniper", "larch",
    "maple", "oak",
];

/// Packs a list of rows. Each is JSON text, so that its keys keep their order.
fn pack_rows(count: usize, row: impl Fn(usize) -> String) -> String {
    let json = format!("[{}]", (0..count).map(row).collect::<Vec<_>>().join(","));
    let packed = pack(&json).unwrap();
    assert_eq!(unpack(&packed).unwrap(), json);
    packed
}

fn wide_record(row: usize, columns: usize) -> String {
    let fields: Vec<_> = (0..columns)
        .map(|column| {
            format!(r#""measure_{}":{}"#, char::from(b'a' + column as u8), row * 100 + column)
        })
        .collect();
    format!("{{{}}}", fields.join(","))
}

#[test]
fn an_api_response_at_each_level() {
    insta::assert_snapshot!("full", Packer::new().legend(true).pack(DEPLOYMENTS).unwrap());
    insta::assert_snapshot!(
        "plain",
        Packer::new().legend(true).level(Level::Plain).pack(DEPLOYMENTS).unwrap()
    );
}

#[test]
fn json_lines_of_a_sorted_table() {
    insta::assert_snapshot!(
        "lines",
        pack(include_str!("../../../../examples/latency.jsonl")).unwrap()
    );
}

#[test]
fn the_plain_level_has_only_bare_values_and_tables() {
    let packed = Packer::new().level(Level::Plain).pack(DEPLOYMENTS).unwrap();
    assert!(packed.contains("[10 rows ("));
    for construct in ["$", "<", " as ", " by ", " of ", "record ", "status="] {
        assert!(!packed.replace("rounding of", "").contains(construct), "{construct} in {packed}");
    }
}

#[test]
fn a_call_takes_at_most_twelve_values_by_position() {
    let fields: Vec<_> = TREES
        .iter()
        .take(5)
        .enumerate()
        .map(|(row, tree)| format!(r#""{tree}":{}"#, wide_record(row, 20)))
        .collect();
    let packed = pack(&format!(r#"{{"count":5,{}}}"#, fields.join(","))).unwrap();
    let calls: Vec<&str> = packed.lines().last().unwrap().split('(').skip(1).collect();
    assert_eq!(calls.len(), 5, "{packed}");
    for call in calls {
        let arguments = call.split_once(')').unwrap().0.split(' ');
        assert_eq!(arguments.filter(|argument| !argument.contains('=')).count(), 12);
    }
}

#[test]
fn only_a_wide_table_repeats_its_header() {
    let headers =
        |columns| pack_rows(100, |row| wide_record(row, columns)).matches("(measure_a ").count();
    assert_eq!((headers(12), headers(13)), (1, 3));
}

#[test]
fn what_identifies_a_record_stands_whole_in_its_row() {
    let arn =
        |row: usize| format!("arn:aws:ecs:eu-west-1:123456789012:task/production/{}", TREES[row]);
    let packed = pack_rows(12, |row| {
        let (arn, parent, tree) = (arn(row), arn(row / 4), TREES[row]);
        format!(
            r#"{{"ok":{},"arn":"{arn}","slug":"{tree}","label":"task-{tree}","parent":"{parent}","v":1}}"#,
            row % 2 == 0
        )
    });
    for (row, tree) in TREES.iter().enumerate() {
        assert!(
            packed.contains(&format!("\n{} {} {tree} task-{tree} ", arn(row), row % 2 == 0)),
            "{packed}"
        );
    }
}

#[test]
fn short_values_numbers_and_timestamps_are_never_named() {
    let values = json!([
        "pending",
        123_456_789_012_345_u64,
        "123456789012345",
        "2026-03-12T16:04:00.123456+02:00",
        "Mon, 10 Jul 2017 03:41:31 GMT"
    ]);
    let repeated: Vec<&Value> = values.as_array().unwrap().iter().cycle().take(100).collect();
    assert!(!pack(&json!({ "history": repeated }).to_string()).unwrap().contains('$'));
}

#[test]
fn names_are_words_of_the_data_and_unlike_each_other() {
    let words = ["permit", "perm", "permits", "hermit", "lantern", "v11"];
    let urls = (0..60).map(|n| {
        format!("https://files{}.example.com/archive/2026/shared/{}", n % 6, words[n % 6])
    });
    let json = json!({ "links": urls.collect::<Vec<_>>() }).to_string();
    let packed = pack(&json).unwrap();
    let names: Vec<&str> = packed
        .lines()
        .filter_map(|line| Some(line.strip_prefix('$')?.split_once(" = ")?.0))
        .collect();
    assert!(names.len() >= 4, "{packed}");
    assert!(names.iter().all(|name| json.contains(&name.replace("url", "").replace('_', ""))));
    assert!(names.contains(&"permits_url") && !names.contains(&"perm_url"), "{packed}");
}

#[test]
fn long_lists_that_differ_by_an_item_are_named_by_their_lengths() {
    let packed = pack_rows(12, |row| {
        let codes: Vec<_> =
            (0..20 + row % 4).map(|n| format!(r#""{0}{0}""#, char::from(b'A' + n as u8))).collect();
        format!(r#"{{"id":{row},"markets":[{}]}}"#, codes.join(","))
    });
    assert!(packed.contains("\n1 $markets_of_21\n2 $markets_of_22\n"), "{packed}");
}

#[test]
fn one_item_of_a_list_is_not_named_as_the_whole_list() {
    let tag =
        r#"{"key":"billing:center","value":"All costs of this host go to the platform budget"}"#;
    let packed = pack_rows(6, |row| {
        format!(r#"{{"id":{row},"tags":[{tag},{{"key":"n","value":"{row}"}}]}}"#)
    });
    assert!(packed.contains("$center_tag = ") && !packed.contains("$tags"), "{packed}");
}

#[test]
fn a_rows_short_values_come_before_a_list_of_records() {
    let packed = pack_rows(12, |row| {
        let state = if row == 3 { "closed" } else { "waiting_for_review" };
        let steps: Vec<_> = (0..20).map(|step| wide_record(row * 20 + step, 4)).collect();
        format!(r#"{{"id":{row},"steps":[{}],"state":"{state}"}}"#, steps.join(","))
    });
    assert!(packed.contains("\n3 state=closed steps=[20 rows of Step"), "{packed}");
    assert!(packed.contains("(id state=waiting_for_review steps)"), "{packed}");
}

#[test]
fn a_pod_begins_with_its_own_name_and_a_secrets_name_has_its_path() {
    let packed = pack_rows(6, |row| {
        let (tree, account) = (TREES[row], ["builder", "deployer"][row % 2]);
        format!(
            r#"{{"spec":{{"account":"{account}","pullSecrets":[{{"name":"{account}-cfg-{}"}}]}},"metadata":{{"name":"web-{tree}","generation":{}}}}}"#,
            row % 3,
            row % 4
        )
    });
    assert!(packed.starts_with("[6 rows (name account pullSecrets.name generation)"), "{packed}");
    assert!(packed.contains("\nweb-alder builder builder-cfg-0 0\n"), "{packed}");
}

#[test]
fn the_opening_that_all_texts_of_a_column_share_stands_in_the_header() {
    let opening = "This tool belongs to the archive, which keeps every reading for a year. ";
    let packed = pack_rows(6, |row| {
        let text = format!("{opening}It lists each {} that was measured.", TREES[row + 4]);
        format!(r#"{{"name":"{}","description":"{text}"}}"#, TREES[row])
    });
    assert_eq!(packed.matches(opening).count(), 1);
    assert!(packed.contains("It lists each elm that") && !packed.contains('$'), "{packed}");
}

#[test]
fn optional_keys_in_any_order_of_appearance_share_a_table() {
    let optional = [r#""b":1,"#, r#""c":2,"#, r#""c":2,"b":1,"#];
    let packed = pack_rows(12, |row| {
        format!(r#"{{"id":{row},{}"tree":"{}"}}"#, optional[row % 3], TREES[row])
    });
    assert!(packed.starts_with("[12 rows (") && !packed.contains("\n="), "{packed}");
}

#[test]
fn a_map_of_records_is_a_keyed_table() {
    let entries: Vec<_> = TREES
        .iter()
        .enumerate()
        .map(|(n, tree)| format!(r#""{tree}":{{"height":{n},"age":{}}}"#, n * 7))
        .collect();
    assert!(
        pack(&format!("{{{}}}", entries.join(",")))
            .unwrap()
            .starts_with("{12 rows (height age)\nalder: 0 0\n")
    );
}

#[test]
fn json_within_a_string_is_packed_only_if_it_writes_back_the_same() {
    let inner = r#"{"name": "web", "replicas": 3, "ports": [80, 443], "tier": "front"}"#;
    let packed = |inner: &str| pack(&json!({ "applied": inner }).to_string()).unwrap();
    assert_eq!(
        packed(inner),
        "{applied:json({name:web replicas:3 ports:[80 443] tier:front} spaced)}"
    );
    assert!(!packed(&inner.replace("3, ", "3,  ")).contains("json("));
}

#[test]
fn data_that_looks_like_syntax_stays_data() {
    let json = r#"{"a":"$x","b":"-","c":"true","d":"a=b","e":"<id>","f":"","g":null,"g":19.90,"h":1E5,"i":-0,"j":"007"}"#;
    let packed = pack(json).unwrap();
    assert_eq!(
        packed,
        r#"{a:"$x" b:"-" c:"true" d:a=b e:"<id>" f:"" g:null g:19.90 h:1E5 i:-0 j:"007"}"#
    );
    assert_eq!(unpack(&packed).unwrap(), json);
}

#[test]
fn a_legend_that_would_undo_the_saving_leaves_minified_json() {
    assert_eq!(Packer::new().legend(true).pack(r#"{ "ok": true }"#).unwrap(), r#"{"ok":true}"#);
}

#[test]
fn marks_that_merge_with_a_word_in_json_are_no_saving() {
    let json = json!({ "flags": vec![json!([false, true, null, false]); 60] }).to_string();
    assert_eq!(Packer::new().legend(true).level(Level::Plain).pack(&json).unwrap(), json);
}

#[test]
fn text_that_tokenizes_far_better_than_it_looks_is_not_made_longer() {
    let tokenizer = Tokenizer::o200k();
    for unit in ["-", " ", "=-", "a", "A", "\\n", "*", "x", "0", "─", "…"] {
        for (len, count) in [(16, 3), (24, 40), (64, 3), (64, 40), (640, 4), (64, 400)] {
            let json = format!(
                r#"{{"divider":[{}]}}"#,
                vec![format!("\"{}\"", unit.repeat(len)); count].join(",")
            );
            let tokens = |text: &str| tokenizer.count(text).unwrap();
            assert!(tokens(&pack(&json).unwrap()) <= tokens(&json), "{count} of {len} {unit}");
        }
    }
}
