//! Blocks of files: what comes back, what is stated once, and what is refused.

use tersely_pack::{Context, ErrorKind, Packer, unpack, unpack_files};

const POLICY: &str = "Refunds are granted within 45 days of delivery when the item is unused.\nShipping is refunded only if the item arrived damaged or was the wrong one.\nGift cards and custom engravings are never refunded, whatever their state.\n";

/// The block, and each file as it comes back.
fn block(files: &[(&str, &[u8])]) -> (String, Vec<Vec<u8>>) {
    let mut context = Context::new(Packer::new());
    for (name, bytes) in files {
        let before = context.text().to_owned();
        context.add(name, bytes.to_vec()).unwrap();
        assert!(context.text().starts_with(before.trim_end_matches("@end\n")));
    }
    let restored = unpack_files(context.text()).unwrap();
    assert!(restored.iter().map(|file| &file.name).eq(files.iter().map(|file| file.0)));
    assert_eq!(
        unpack_files(&format!("\u{feff}{}", context.text().replace('\n', "\r\n"))).unwrap(),
        restored
    );
    (context.text().into(), restored.into_iter().map(|file| file.bytes).collect())
}

fn one(name: &str, text: &str) -> (String, String) {
    let (block, mut files) = block(&[(name, text.as_bytes())]);
    (block, String::from_utf8(files.remove(0)).unwrap())
}

#[test]
fn text_comes_back_byte_for_byte() {
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
    let plain = [
        "",
        "\n",
        "no break",
        "a\r\nb\r\n",
        "a\r\nb\nc\r",
        "\u{feff}# é\n\n\n",
        "say \"\"\"x\"\"\"",
        "\"",
        "\u{1b}[1m\0",
        "@file b.txt\n# packed\n$x = 1  \n",
    ]
    .map(|text| text.as_bytes().to_vec());
    for bytes in plain
        .into_iter()
        .chain([utf16("\u{feff}é😀\r\n", u16::to_le_bytes), utf16("ab\n", u16::to_be_bytes)])
    {
        assert_eq!(block(&[("a b.txt", &bytes), ("z.json", b"[1]")]).1, [bytes, b"[1]\n".to_vec()]);
    }
}

#[test]
fn a_long_passage_is_stated_once_and_other_text_stays() {
    let log =
        serde_json::json!([{"role": "system", "text": format!("Hello. {POLICY}")}]).to_string();
    let [chunk, twice] = [
        format!("Source: \"handbook\"\n{POLICY}The end.\n"),
        format!("{0}Again:\n{0}", POLICY.to_uppercase()),
    ];
    let files = [
        ("policy.md", POLICY.as_bytes()),
        ("chunk.txt", chunk.as_bytes()),
        ("log.json", log.as_bytes()),
        ("twice.txt", twice.as_bytes()),
    ];
    let (text, restored) = block(&files);
    assert!(
        restored
            .iter()
            .map(|bytes| bytes.trim_ascii_end())
            .eq(files.iter().map(|file| file.1.trim_ascii_end()))
    );
    insta::assert_snapshot!(text);
}

#[test]
fn passages_that_begin_alike_are_told_apart() {
    let [first, second] = ["45", "90"].map(|days| {
        POLICY.replace("their state", days) + &POLICY.replace("45", days).to_lowercase()
    });
    let files =
        [("a.txt", first.as_bytes()), ("b.txt", second.as_bytes()), ("c.txt", second.as_bytes())];
    assert_eq!(block(&files).1, files.map(|file| file.1));
}

#[test]
fn definitions_are_shared_across_files() {
    let users = |ids: std::ops::Range<usize>| {
        let user = |n| {
            format!(
                r#"{{"id":{n},"login":"user{n}","site":"https://api.example.com/v2/people/user{n}","type":"member of staff"}}"#
            )
        };
        format!(r#"{{"users":[{}]}}"#, ids.map(user).collect::<Vec<_>>().join(","))
    };
    let (text, _) =
        block(&[("a.json", users(1..6).as_bytes()), ("b.json", users(7..8).as_bytes())]);
    assert!(text.ends_with("@file b.json\n{users:[User(7 user7)]}\n@end\n"), "{text}");
}

#[test]
fn csv_comes_back_cell_for_cell() {
    let rows: String = (0..40).map(|n| format!("{n};007;19.90;\"a; \"\"b\"\"\";;the same long remark in every row of this table\r\n")).collect();
    let (text, restored) = one("t.csv", &format!("id;code;price;note;gap;remark\r\n{rows}"));
    assert!(text.starts_with("@begin\n@file t.csv csv semicolon\n"), "{text}");
    assert_eq!(restored, format!("id;code;price;note;gap;remark\n{}", rows.replace('\r', "")));
    let broken_header = format!("\"a\n(USD)\";b;c;d;e;f\n{}", rows.replace('\r', ""));
    assert_eq!(one("t.csv", &broken_header.replace("f\n", "f\r\n")).1, broken_header);
    for odd in [
        format!("title\n{rows}"),
        format!("a;b;c;d;e;f\n{rows}\"open"),
        format!("a;b;c;d;e;\"f\"g\n{rows}"),
        format!("a;b;c;d;e;f\n\n{rows}"),
        "a,b\n".into(),
    ] {
        assert_eq!(one("t.csv", &odd).1, odd);
    }
}

#[test]
fn yaml_comes_back_by_value_or_else_as_it_was() {
    let item = |n| {
        format!(
            "  - name: service-{n}\n    replicas: 3\n    price: 1.10\n    flag: \"no\"\n    since: 2026-05-13\n    tags: []\n    run: \"a: b\\nc\"\n    ports:\n      - - 80\n        - null\n"
        )
    };
    let yaml = format!("services:\n{}---\nkind: second\n", (0..12).map(item).collect::<String>());
    let (text, restored) = one("a.yaml", &yaml);
    assert!(text.starts_with("@begin\n@file a.yaml yaml\n"), "{text}");
    assert_eq!(restored, yaml);
    for risky in [
        "# why\nb: 1",
        "b: no",
        "b: 0x1F",
        "b: 010",
        "b: 1e3",
        "b: 12:30",
        "b: &x 1",
        "b: !tag 1",
        "1: b",
        "b: '2026-05-13'",
    ] {
        let yaml = format!("{yaml}{risky}\n");
        assert!(one("a.yml", &yaml).0.starts_with("@begin\n@file a.yml text\n"), "{risky}");
    }
}

#[test]
fn a_bad_file_is_refused_and_leaves_the_block_as_it_was() {
    let mut context = Context::new(Packer::new());
    context.add("a/b.txt", b"x".to_vec()).unwrap();
    let before = context.text().to_owned();
    let mut kind = |name, bytes: &[u8]| context.add(name, bytes.to_vec()).unwrap_err().kind();
    assert_eq!(
        [kind("b.json", b"{]"), kind("b.yaml", b"a: [1"), kind("b.png", b"\x89PNG")],
        [ErrorKind::Syntax, ErrorKind::Syntax, ErrorKind::Encoding]
    );
    assert_eq!(
        ["a/b.txt", "a", "a/b.txt/c", "../x", "/x"].map(|name| kind(name, b"x")),
        [ErrorKind::File; 5]
    );
    assert_eq!(context.text(), before);
}

#[test]
fn a_block_names_no_place_outside_its_folder() {
    for name in [
        "../x",
        "a/../../x",
        "/etc/x",
        "a//b",
        ".",
        r#""C:x""#,
        r#""a\\..\\b""#,
        r#""a\u0000""#,
        r#""""#,
    ] {
        assert_eq!(
            unpack_files(&format!("@file {name} text\n\"x\"")).unwrap_err().kind(),
            ErrorKind::File,
            "{name}"
        );
    }
    for (text, kind) in [
        ("@file a\n1\n@file a\n2", ErrorKind::File),
        ("@file a text\n[1]", ErrorKind::File),
        ("@file a csv\n[{a:[1]}]", ErrorKind::File),
        ("@file a xlsx\n[1]", ErrorKind::Unsupported),
        ("@file a text\nrepeat(from=\"x\" to=\"y\")", ErrorKind::Name),
        ("@file a text\n\"\"\"\ncut", ErrorKind::Truncated),
        ("[1]", ErrorKind::Syntax),
    ] {
        assert_eq!(unpack_files(text).unwrap_err().kind(), kind, "{text}");
    }
    assert_eq!(unpack("@file a\n1").unwrap_err().kind(), ErrorKind::File);
}

#[test]
fn a_block_that_is_cut_anywhere_is_refused() {
    let (text, _) =
        block(&[("a.jsonl", b"1\n22\n"), ("b.md", b"one\n@end\n"), ("c.json", b"{\"n\":12}")]);
    for end in 1..text.trim_end().len() {
        assert!(unpack_files(&text[..end]).is_err(), "{}", &text[..end]);
    }
    let between_files = &text[..text.find("@file c").unwrap()];
    assert_eq!(unpack_files(between_files).unwrap_err().kind(), ErrorKind::Truncated);
    assert!(unpack_files(&text.repeat(2)).unwrap_err().to_string().contains("nothing after"));
}
