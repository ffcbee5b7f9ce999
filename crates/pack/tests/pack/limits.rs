//! Hostile input is refused by name, and large honest input is not.

use tersely_pack::{ErrorKind, Level, MAX_INPUT_BYTES, Packer, minify, pack, pretty, unpack};

const MAX_DEPTH: usize = 512;

#[track_caller]
fn assert_limit<T>(result: Result<T, tersely_pack::Error>, words: &str) {
    let Err(error) = result else { panic!("it was accepted") };
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
    assert!(error.message().contains(words), "{error}");
}

#[track_caller]
fn assert_round_trip(json: &str) -> String {
    let packed = pack(json).unwrap();
    assert!(unpack(&packed).unwrap() == json);
    packed
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inner, &close.repeat(depth)].concat()
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    format!("[{}]", (0..count).map(item).collect::<Vec<_>>().join(","))
}

#[test]
fn the_deepest_json_packs_on_a_thread_of_ordinary_size() {
    assert_round_trip(&nest("[", "", "]", MAX_DEPTH));
    assert_round_trip(&nest(r#"{"name":"a node of the tree","next":"#, "1", "}", MAX_DEPTH));
    let tables = nest(
        r#"[{"kind":"leaf","items":[]},{"kind":"branch","items":"#,
        "1",
        "}]",
        MAX_DEPTH / 2 - 1,
    );
    assert_round_trip(&tables);
    assert_round_trip(&format!("{tables}\n{tables}"));
    assert_eq!(unpack(&Packer::new().level(Level::Plain).pack(&tables).unwrap()).unwrap(), tables);
}

#[test]
fn deeper_nesting_is_refused() {
    assert_limit(pack(&nest("[", "", "]", MAX_DEPTH + 1)), "512");
    for open in [
        "[",
        "{a:",
        "T(",
        "json(",
        "[1 rows\n",
        "[1 rows (a)\n",
        "[1 rows (a=",
        "[1 rows (a) as ",
        "[1 rows of T (a=",
    ] {
        assert_limit(unpack(&format!("record T(a)\n{}", open.repeat(100_000))), "512");
    }
    assert_limit(unpack(&format!("T(a) = {}", "[".repeat(100_000))), "512");
}

#[test]
fn depth_that_names_and_templates_add_up_to_is_refused() {
    let half = nest("[", "$inner", "]", 300);
    assert_limit(unpack(&format!("$inner = {}\n{half}", nest("[", "1", "]", 300))), "512");
    assert_limit(unpack(&format!("T(x) = {}\nT(T(1))", nest("[", "<x>", "]", 300))), "512");
}

#[test]
fn texts_that_expand_without_end_are_refused() {
    let doubling = |line: fn(usize) -> String| {
        format!("$n0 = ha\n{}[$n60]", (1..=60).map(line).collect::<String>())
    };
    let bombs = [
        doubling(|n| format!("$n{n} = [$n{0} $n{0}]\n", n - 1)),
        doubling(|n| format!("$n{n} = $n{0}$n{0}\n", n - 1)),
        format!("T(x) = [<x> <x>]\n{}", nest("T(", "1", ")", 60)),
        format!("T(x) = <x><x>\n{}", nest("T(", "1", ")", 60)),
        nest("json(", "[a]", ")", 60),
        format!(
            "record T(p0 {})\nT(1)",
            (1..60).map(|n| format!("p{n}=[<p{0}> <p{0}>] ", n - 1)).collect::<String>()
        ),
        // These two write nothing, but would take minutes.
        format!("$big = \"{}\"\nT(x) = 0\n[{}]", "x".repeat(100_000), "T($big) ".repeat(20_000)),
        format!(
            "T({}) = 0\n[{}]",
            (0..20_000).map(|n| format!("p{n}=- ")).collect::<String>(),
            "T() ".repeat(20_000)
        ),
    ];
    for bomb in bombs {
        assert_limit(unpack(&bomb), "expand");
    }
}

#[test]
fn data_too_repetitive_for_the_expansion_limit_still_packs() {
    let row = format!(r#"{{"id":1,"text":"{}"}}"#, "many words ".repeat(4_000));
    assert_round_trip(&list(1_200, |_| row.clone()));
}

#[test]
fn input_past_the_size_limit_is_refused() {
    let huge = String::from_utf8(vec![0; MAX_INPUT_BYTES + 1]).unwrap();
    assert_limit(minify(&huge), "256 MiB");
    assert_limit(pack(&huge), "256 MiB");
    assert_limit(pretty(&huge), "256 MiB");
    assert_limit(unpack(&huge), "256 MiB");
}

#[test]
fn constants_are_found_among_more_values_than_the_index_holds() {
    let json = list(70_000, |n| format!(r#"{{"id":{n},"kind":"constant","even":{}}}"#, n % 2 == 0));
    assert_eq!(assert_round_trip(&json).matches("constant").count(), 1);
}

#[test]
fn a_long_chain_of_definitions_does_not_overflow_the_stack() {
    // Each shape's default is an object of the next shape, so each definition needs the next.
    let word = |n: usize| {
        [n / 676, n / 26 % 26, n % 26]
            .map(|letter| char::from(b'a' + letter as u8).to_string().repeat(2))
            .concat()
    };
    let object = |n: usize, id: usize, next: &str| {
        format!(
            r#"{{"{0}_id":{id},"{0}_note":"the same long words in every one of them","{0}_next":{next}}}"#,
            word(n)
        )
    };
    let chain = |n: usize| {
        (0..6)
            .map(|id| format!(r#""{}{id}":{}"#, word(n), object(n, id, &object(n + 1, 9, "null"))))
            .collect::<Vec<_>>()
    };
    assert_round_trip(&format!(
        r#"{{"n":1,{}}}"#,
        (0..1_500).flat_map(chain).collect::<Vec<_>>().join(",")
    ));
}
