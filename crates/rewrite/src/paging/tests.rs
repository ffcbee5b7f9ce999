use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

fn pager(budget: usize) -> Pager {
    Pager::new("more", budget, Rewriter::default(), 1)
}

fn asked(json: &str) -> More {
    serde_json::from_str(json).unwrap()
}

/// The calls that a page's notice names.
fn calls(page: &[String]) -> Vec<More> {
    let lines = page.iter().skip(1).flat_map(|notice| notice.lines());
    lines.filter_map(|line| line.split_once("Next: more ")).map(|(_, call)| asked(call)).collect()
}

fn rows(count: usize) -> Value {
    (0..count)
        .map(|n| json!({"id": n, "title": format!("row {} of many", n * 7919 % 1009)}))
        .collect()
}

/// Follows every notice, and puts the value together again.
fn read_on(pager: &mut Pager, page: &[String], at: &str) -> Value {
    assert!(pager.fits(page), "{page:?}");
    let mut value: Value = serde_json::from_str(&unpack(&page[0]).unwrap()).unwrap();
    let offset = page.get(1).and_then(|notice| {
        notice.lines().next()?.split_once(" from offset ")?.1.split_once('.')?.0.parse().ok()
    });
    for call in calls(page).into_iter().rev() {
        let pointer = call.pointer.clone().unwrap_or_default();
        let (next, mut steps) = (pager.more(&call).unwrap().0, pointer[at.len()..].to_owned());
        if value.is_array() && !steps.is_empty() {
            let first = steps.split('/').nth(1).unwrap().to_owned();
            let place = first.parse::<usize>().unwrap() - offset.unwrap_or(0);
            steps = steps.replacen(&first, &place.to_string(), 1);
        }
        match (value.pointer_mut(&steps).unwrap(), read_on(pager, &next, &pointer)) {
            (Value::Array(first), Value::Array(rest)) => first.extend(rest),
            (Value::Object(first), Value::Object(rest)) => first.extend(rest),
            (Value::String(first), Value::String(rest)) => *first += &rest,
            other => panic!("{other:?} don't join"),
        }
    }
    value
}

#[test]
fn the_first_page_has_rows_the_total_and_what_stands_beside_them() {
    let (mut pager, value) = (pager(300), json!({"items": rows(500), "next": "c2"}));
    let page = pager.first("list", Content::Json(value.to_string()));
    assert!(
        page[0].starts_with("# packed JSON, in part:") && page[0].contains("next:c2"),
        "{page:?}"
    );
    assert!(page[1].contains(" of 500 rows in /items."), "{page:?}");
    assert!(pager.rewriter.tokens(&page) > 270);
    assert_eq!(read_on(&mut pager, &page, ""), value);
}

#[test]
fn raw_pages_are_the_text_byte_for_byte() {
    let (mut pager, raw) = (pager(200), format!("{:#}\r\n", json!(["é😀".repeat(300), rows(40)])));
    let id = calls(&pager.first("list", Content::Json(raw.clone()))).remove(0).id;
    let (mut next, mut joined) =
        (Some(More { id, raw: Some(true), ..More::default() }), String::new());
    while let Some(call) = next {
        let page = pager.more(&call).unwrap().0;
        assert!(pager.fits(&page));
        joined += &page[0];
        next = calls(&page).pop();
    }
    assert_eq!(joined, raw);
}

#[test]
fn a_pointer_gives_any_part_and_a_wrong_one_says_what_is_there() {
    let mut pager = pager(200);
    let id = calls(&pager.first("list", Content::Json(json!({"a/b": rows(99)}).to_string())))
        .remove(0)
        .id;
    let mut more = |rest: &str| {
        let page = pager.more(&asked(&format!(r#"{{"id":"{id}",{rest}}}"#)));
        page.map_or_else(|error| error.to_string(), |(page, _)| unpack(&page[0]).unwrap())
    };
    assert_eq!(more(r#""pointer":"/a~1b/98/id""#), "98");
    assert_eq!(more(r#""pointer":"/b""#), r#"there is no "b" at "", which has the keys "a/b""#);
    assert_eq!(
        more(r#""pointer":"/a~1b/99""#),
        r#"there is no "99" at "/a~1b", which has 99 rows"#
    );
    assert_eq!(
        more(r#""pointer":"/a~1b","offset":99"#),
        "offset 99 is past the end: there are 99 rows"
    );
    assert!(more(r#""pointer":"a""#).starts_with("a pointer is empty or begins with /"));
}

#[test]
fn the_result_that_was_used_longest_ago_is_forgotten() {
    let mut pager = pager(200);
    let keep =
        |pager: &mut Pager| calls(&pager.first("log", Content::Text("x7 ".repeat(200)))).remove(0);
    let (used, unused) = (keep(&mut pager), keep(&mut pager));
    for _ in 1..MAX_KEPT {
        assert_eq!(pager.more(&used).unwrap().1, "log");
        keep(&mut pager);
    }
    assert!(
        pager.more(&unused).unwrap_err().to_string().contains("call the tool that gave it again")
    );
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<i64>().prop_map(Value::from),
        "[a-z \"é\n]{0,12}".prop_map(Value::from),
        "[a-z0-9 😀]{600,900}".prop_map(Value::from),
    ];
    leaf.prop_recursive(7, 40, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..9).prop_map(Value::from),
            prop::collection::vec(("[a-c/~]{0,3}", inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn pages_keep_to_the_budget_and_add_up_to_the_value(value in any_json(), budget in 300..900_usize) {
        let mut pager = pager(budget);
        let page = pager.first("any", Content::Json(format!("{value:#}")));
        prop_assert_eq!(read_on(&mut pager, &page, ""), value);
    }
}
