//! Each kind of result: what the model reads, and what comes back.

use serde_json::{Value, json};
use tersely_pack::Level;
use tersely_rewrite::{Call, Kind, Language, Rewriter, ToolResult, restore};

use crate::support::{lines, tokens};

/// Rewrites a text, and gives what the model reads and what is restored.
fn both(text: &str, kind: Kind) -> (String, String) {
    let rewritten = Rewriter::default().rewrite(&ToolResult::new(text, &Call::for_data()), None);
    let packed = rewritten.text.unwrap_or_else(|reason| panic!("{reason:?}:\n{text}"));
    assert_eq!(rewritten.kind, kind, "{packed}");
    assert!(tokens(&packed) < tokens(text));

    let restored = restore(&packed).unwrap();
    (packed, restored)
}

/// For a text that must come back byte for byte.
fn exact(text: &str, kind: Kind) -> String {
    let (packed, restored) = both(text, kind);
    assert_eq!(restored, text);
    packed
}

fn joined(count: usize, between: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(between)
}

fn row(n: usize) -> String {
    format!(
        r#"{{"id":{n},"name":"item-{n}","state":"{}","owner":"team-a"}}"#,
        ["open", "closed"][n % 2]
    )
}

fn rows() -> String {
    format!("[{}]", joined(12, ",", row))
}

fn words(text: &str) -> Vec<Vec<&str>> {
    text.lines().map(|line| line.split_whitespace().collect()).collect()
}

#[test]
fn json_is_packed_wherever_it_stands() {
    let rows = rows();
    let texts = [
        format!("Wall time: 0.4210 seconds\nOutput:\n{rows}"),
        format!("Found these: {rows}. Anything else?\n"),
        format!("Here it is:\r\n```json\r\n{rows}\r\n```\r\n"),
        format!("{}… [truncated]", &rows[..rows.len() - 30]),
        rows.replace(r#""team-a""#, "NaN").replacen("NaN", "-Infinity", 1),
        lines(0..12, row),
    ];
    let packed = texts.map(|text| exact(&text, Kind::Json));
    insta::assert_snapshot!(packed.join("\n-----\n").replace('\r', "␍"));
}

#[test]
fn a_number_at_a_cut_is_not_shown_as_a_whole_one() {
    let text = format!("[{},{{\"id\":12345", joined(12, ",", row));
    assert!(exact(&text, Kind::Json).ends_with("» end+\n,{\"id\":12345"));
}

#[test]
fn the_string_nan_is_never_restored_as_the_number() {
    let text = rows().replacen(r#""team-a""#, "NaN", 1).replacen("team-a", "NaN", 1);
    assert_eq!(restore(&Rewriter::default().rewrite_data(&text)).unwrap(), text);
}

#[test]
fn python_literals_come_back_with_their_types() {
    let dict = |n| {
        format!(
            "{{'id': {n}, 'price': Decimal('{n}.50'), 'at': datetime.datetime(2026, 1, {}, 9, 30), 'note': None, 'ok': True}}",
            n + 1
        )
    };
    let tuple = |n| format!("({n}, \"O'Neil\", datetime.date(2026, 2, {}), (1,), nan)", n + 1);
    let object = |n| {
        format!(
            "User(id={n}, role=<Role.ADMIN: 'admin'>, tags={{1, 2}}, scores={{1: 'a', '1': 'b'}}, key=b'\\x00')"
        )
    };
    let list = |item: &dyn Fn(usize) -> String| format!("[{}]", joined(9, ", ", item));

    let cut = list(&dict)[..600].to_owned();
    let texts =
        [list(&dict), list(&tuple), list(&object), format!("total=9 users={}", list(&dict)), cut];
    insta::assert_snapshot!(texts.map(|text| exact(&text, Kind::Python)).join("\n-----\n"));
}

#[test]
fn python_that_would_come_back_changed_stays() {
    for odd in
        ["'`ls`'", "{'0': 1}", "__import__('os').system('x') + 1", "{'__class__': 'A', 'b': 1}"]
    {
        let text = format!("[{}]", joined(20, ", ", |n| format!("{{'id': {n}, 'value': {odd}}}")));
        assert_eq!(restore(&Rewriter::default().rewrite_data(&text)).unwrap(), text);
    }
}

#[test]
fn wrappers_are_opened_also_when_nested_or_cut_off() {
    let block = format!(r#"{{"type":"text","text":{}}}"#, json!(rows()));
    let repr = format!(
        "meta=None content=[TextContent(type='text', text='{}', annotations=None)] isError=False",
        block.replace('\\', "\\\\")
    );
    let list = format!(
        "[{}]",
        joined(12, ", ", |n| format!("TextContent(type='text', text='{}')", row(n)))
    );

    let packed = [&repr, &repr[..repr.len() - 120], &list].map(|text| exact(text, Kind::Wrapper));
    insta::assert_snapshot!(packed.join("\n-----\n"));

    let (_, restored) = both(&block, Kind::Json);
    assert_eq!(serde_json::from_str::<Value>(&restored).unwrap()["text"], rows());
}

#[test]
fn yaml_is_packed_below_a_header_and_keeps_its_values() {
    let pod =
        |n| format!("  - name: web-{n}\n    image: shop/web\n    ready: true\n    port: \"80{n}\"");
    let text = format!("Exit status 0\nOutput:\nkind: List\nitems:\n{}", lines(0..9, pod));
    insta::assert_snapshot!(exact(&text, Kind::Yaml));
}

#[test]
fn text_that_is_yaml_by_accident_keeps_its_bytes() {
    let text = lines(0..12, |n| format!("step{n}: it's \"done\"  # {n}\n  at line {n}"));
    assert_eq!(restore(&Rewriter::default().rewrite_data(&text)).unwrap(), text);
}

#[test]
fn rows_below_a_label_are_not_folded_into_one_value() {
    let container = |n| {
        format!(
            "  web-{n}:\n    Image: shop/web\n    Ready: True\n    Mounts:\n      /data from a (rw)\n      /logs from b (ro)"
        )
    };
    let text = format!("Containers:\n{}", lines(0..9, container)).replace("True", "yes it is");
    assert_eq!(restore(&Rewriter::default().rewrite_data(&text)).unwrap(), text);
}

#[test]
fn tables_are_packed_and_come_back_cell_for_cell() {
    let csv = format!(
        "id,city,note\n{}",
        lines(0..14, |n| format!("00{n},\"Rio Branco, Acre\",delivered on time"))
    );
    exact(&csv, Kind::Table);
    exact(
        &csv.replace("\"Rio Branco, Acre\"", "Rio Branco").replace(',', "\t").replace('\n', "\r\n"),
        Kind::Table,
    );

    let pod = |n| {
        format!(
            "{:20}{:9}{:20}{:16}<none>",
            format!("web-{n}"),
            "1/1",
            if n == 3 { "CrashLoopBackOff" } else { "Running" },
            if n == 3 { "7 (2m ago)" } else { "0" }
        )
    };
    let aligned = format!(
        "{:20}{:9}{:20}{:16}NOMINATED NODE\n{}",
        "NAME",
        "READY",
        "STATUS",
        "RESTARTS",
        lines(0..14, pod)
    );
    let (pods, restored) = both(&aligned, Kind::Table);
    assert_eq!(words(&restored), words(&aligned));

    let markdown = format!(
        "| id  | state   | a \\| b |\n|----:|:--------|---|\n{}",
        lines(0..14, |n| format!("| {n:3} | shipped |   |"))
    );
    let (packed, restored) = both(&markdown, Kind::Table);
    assert_eq!(restored.replace([' ', '-'], ""), markdown.replace([' ', '-'], ""));
    insta::assert_snapshot!([pods, packed].join("\n-----\n"));
}

#[test]
fn logs_come_back_byte_for_byte() {
    let log = lines(0..12, |n| {
        let time = format!("2026-03-09T14:02:1{}.{:03}Z", n / 6, n * 37);
        format!("{time} INFO  shop.http request {n} from 10.0.0.{n} was answered from the cache")
    });
    let frames =
        "\tat shop.Cart.total(Cart.java:41)\n\tat shop.Cart.discount(Cart.java:77)\n".repeat(30);
    let text = format!(
        "{log}java.lang.StackOverflowError\n{frames}{}",
        "retrying the connection\n".repeat(9)
    );
    insta::assert_snapshot!(exact(&text, Kind::Text));
    exact(&text.replace('\n', "\r\n"), Kind::Text);
}

#[test]
fn hits_and_paths_stand_under_whole_folders_and_files() {
    let hits = lines(0..12, |n| {
        format!("/home/dev/shop/src/orders/part_{}.rs:{}:    total(cart)", n / 4, 10 + n * 9)
    });
    let paths = lines(0..12, |n| {
        format!("/home/dev/shop/src/{}/item_{n}.rs", ["orders", "ordinals"][n / 6])
    });
    insta::assert_snapshot!(
        [exact(&hits, Kind::Search), exact(&paths, Kind::Paths)].join("\n-----\n")
    );
}

#[test]
fn a_few_failures_stay_whole_among_lines_that_are_shortened() {
    let text = lines(0..30, |n| {
        format!(
            "tests/orders/test_cart.py::test_case_{n} {}",
            if n == 17 { "FAILED" } else { "PASSED" }
        )
    });
    assert!(
        exact(&text, Kind::Text).contains("\ntests/orders/test_cart.py::test_case_17 FAILED\n")
    );
}

#[test]
fn a_failed_test_is_never_put_into_a_template() {
    let text = lines(0..20, |n| {
        format!("--- FAIL: TestCart{n} (0.00s) in the package of orders and refunds")
    });
    assert_eq!(Rewriter::default().rewrite_data(&text), text);
}

#[test]
fn colour_goes_unless_it_alone_shows_a_change() {
    let rewritten = |text| Rewriter::default().rewrite_data(text).into_owned();
    assert_eq!(
        rewritten("\x1b[1;31m1 failed\x1b[0m, \x1b[32m3 passed\x1b[m\x1b[K\x1b[2A"),
        "1 failed, 3 passed\x1b[2A"
    );
    assert_eq!(
        rewritten("@@ -1 +1 @@\n\x1b[31m-old\x1b[m\n\x1b[32m+new\x1b[m"),
        "@@ -1 +1 @@\n-old\n+new"
    );

    for word_diff in
        ["the \x1b[31mold\x1b[m\x1b[32mnew\x1b[m word", "@@ -1 +1 @@\nthe \x1b[32mnew\x1b[m word"]
    {
        assert_eq!(rewritten(word_diff), word_diff);
    }
}

#[test]
fn a_name_that_the_text_has_is_not_given_again() {
    let text = lines(0..12, |n| {
        format!("at run (/home/dev/shop/node_modules/orders/step_{n}.js) $orders $run(1)")
    });
    exact(&text, Kind::Text);
}

#[test]
fn the_plain_level_uses_no_names() {
    let text = lines(0..20, |n| {
        format!("fetched /var/cache/shop/images/thumbnails/{n}.png from the mirror in {n} ms")
    });
    let plain = Rewriter { level: Level::Plain, ..Rewriter::default() };
    assert!(Rewriter::default().rewrite_data(&text).contains('$'));
    assert!(!plain.rewrite_data(&text).contains('$'));
}

#[test]
fn a_document_comes_back_whatever_it_holds() {
    let pack = |text: &str, language| Rewriter::default().pack_document(text, language);
    for text in [
        "",
        "done",
        "{a:1}",
        "» end\n» JSON\n",
        "# packed text, complete #000000\nx",
        "two\nlines\n",
    ] {
        let packed = pack(text, Language::Text).unwrap().text;
        assert!(tersely_rewrite::is_rewritten(&packed), "{packed}");
        assert_eq!(restore(&packed).unwrap(), text);
    }

    let commented = pack("# why\na: 1\n", Language::Yaml).unwrap();
    assert_eq!(commented.text, "# why\na: 1\n");
    assert!(commented.why_text.unwrap().contains("comments"));

    let error = pack("{'a': 1,\n 'b': os.sep}", Language::Python).unwrap_err();
    assert_eq!(error.place().unwrap().line, 2);
    assert!(pack("a: [1\n", Language::Yaml).is_err());
}

#[test]
fn damage_and_texts_that_grow_without_bound_are_refused() {
    let packed = exact(&format!("Found:\n{}\n", rows()), Kind::Json);
    assert!(restore(&packed.replace("item-3", "item-4")).unwrap_err().message().contains("check"));
    assert!(restore(packed.trim_end()).is_ok() && restore(&packed.replace('\n', "\r\n")).is_ok());
    assert!(restore(&format!("{packed}\n\n")).is_ok());

    let doubling = lines(1..60, |n| format!("» $n{n} = $n{0}$n{0}", n - 1));
    for body in [
        "x\n» the line above occurs 99999999999 times in a row".to_owned(),
        format!("» $n0 = x\n{doubling}"),
    ] {
        let error = restore(&format!("# packed text, complete #000000\n{body}")).unwrap_err();
        assert!(error.message().contains("times its size"), "{error}");
    }
}
