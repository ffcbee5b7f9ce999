//! JSON results in whole requests.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use tersely_pack::{Level, Tokenizer, minify, unpack};
use tersely_rewrite::{Rewriter, Selection};

use crate::conversations::{APIS, Api, Turn, conversation, order, request, results};

use crate::support::{got, restore, shrink, with_results};

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn one_more_turn_changes_no_earlier_byte(seed: u64, length in 1..14_usize, api in prop::sample::select(&APIS[..])) {
        let turns = conversation(seed, length);
        let (shorter, longer) = (shrink(&request(api, "", &turns[..length - 1]))?, shrink(&request(api, "", &turns))?);
        let earlier = shorter.strip_suffix("]}").unwrap();
        prop_assert!(longer.starts_with(earlier));
        // A client may keep its history shrunk.
        let kept = [with_results(&turns, results(&shorter)), turns[length - 1..].into()].concat();
        prop_assert_eq!(shrink(&request(api, "", &kept))?, longer);
    }

    #[test]
    fn results_get_smaller_and_come_back_and_nothing_else_changes(seed: u64, api in prop::sample::select(&APIS[..]), is_plain: bool) {
        let turns = conversation(seed, 12);
        let rewriter = Rewriter { level: if is_plain { Level::Plain } else { Level::Full }, ..Rewriter::default() };
        let shrunk = tersely_rewrite::request::shrink(&rewriter, &request(api, "", &turns))?.request;
        prop_assert_eq!(&shrunk, &request(api, "", &with_results(&turns, results(&shrunk))));
        let tokens = |text: &str| Tokenizer::default().count(text).unwrap();
        for (((tool, _, old), new), back) in turns.iter().zip(results(&shrunk)).zip(results(&restore(&shrunk)?)) {
            if new == *old {
                prop_assert_eq!(back, new);
            } else {
                prop_assert!(new.starts_with("# packed result ") && tokens(&new) < tokens(old) && *tool != "read_file");
                prop_assert_eq!(back, minify(old)?);
            }
        }
    }
}

#[test]
fn a_later_result_builds_on_earlier_ones_and_each_construct_is_explained_once() {
    let results = [
        order(1, 5),
        order(2, 6),
        order(3, 7),
        order(3, 7).replace("open", "paid"),
        order(1, 5),
        order(40, 4),
    ];
    let shrunk =
        crate::conversations::results(&shrink(&request(Api::Chat, "", &results.map(got))).unwrap());
    assert!(shrunk[0].starts_with("# packed result 1 ") && shrunk[0].contains(": complete JSON; "));
    assert!(!shrunk[5].contains("quantity"), "{}", shrunk[5]);
    assert!(shrunk[3].ends_with("\nresult 3 with changes {status:paid}"), "{}", shrunk[3]);
    assert!(
        shrunk[4].starts_with("# packed result 5 #") && shrunk[4].ends_with("\nsame as result 1")
    );
    let legends: Vec<_> = shrunk
        .iter()
        .filter_map(|text| Some(text.lines().next()?.split_once(": ")?.1))
        .flat_map(|legend| legend.split("; "))
        .collect();
    assert_eq!(legends.len(), std::collections::HashSet::<_>::from_iter(&legends).len());
    assert!(shrunk[3..].iter().all(|text| unpack(text).is_err()));
}

#[test]
fn where_the_server_keeps_or_edits_the_context_each_result_stands_alone() {
    let turns = [order(1, 9), order(1, 9)].map(got);
    for setting in [
        r#""previous_response_id":"r","#,
        r#""conversation":{"id":"c"},"#,
        r#""truncation":"auto","#,
        r#""context_management":{"edits":[1]},"#,
    ] {
        let shrunk = shrink(&request(Api::Responses, setting, &turns)).unwrap();
        let expected = vec![minify(&turns[0].2).unwrap().into_owned(); 2];
        assert_eq!(
            Vec::from_iter(results(&shrunk).iter().map(|text| unpack(text).unwrap())),
            expected
        );
        assert!(results(&shrunk)[1].starts_with("# packed JSON, complete: "));
        assert_eq!(results(&restore(&shrunk).unwrap()), expected);
    }
    let unset = r#""previous_response_id":null,"truncation":"disabled","#;
    assert!(shrink(&request(Api::Responses, unset, &turns)).unwrap().contains("same as result 1"));
}

#[test]
fn files_and_what_a_program_will_parse_stay() {
    let one = |api, turn: Turn| request(api, "", &[turn]);
    let anthropic = one(Api::Anthropic, got(order(1, 9)));
    let orphan = |tool| {
        json!({"tools": [tool], "input": [{"type": "function_call_output", "call_id": "x", "output": order(1, 9)}]}).to_string()
    };
    for stays in [
        one(Api::Chat, ("bash", json!({"command": "cat order.json"}), order(1, 9))),
        one(Api::Responses, ("view", json!({"path": "order.json"}), order(1, 9))),
        anthropic.replace(r#""input""#, r#""caller":{"type":"code_execution"},"input""#),
        orphan(json!({"name": "shell", "parameters": {"properties": {"command": {}}}})),
        json!({"previous_response_id": "r", "input": [{"type": "function_call_output", "call_id": "x", "output": order(1, 9)}]}).to_string(),
        orphan(json!({"type": "namespace", "name": "fs", "tools": [{"name": "read_file"}]})),
    ] {
        assert_eq!(shrink(&stays).unwrap(), stays);
    }
    let legacy =
        json!({"messages": [{"role": "function", "name": "get_order", "content": order(1, 9)}]})
            .to_string();
    let failed = anthropic.replace(r#""tool_use_id""#, r#""is_error":true,"tool_use_id""#);
    for packed in [&anthropic, &failed, &legacy, &orphan(json!({"name": "search"}))] {
        assert!(shrink(packed).unwrap().contains("# packed result 1"), "{packed}");
    }
    let skip = Selection { skip: vec!["get_*".into()], ..Selection::default() };
    let only = Selection { only: vec!["search".into()], ..Selection::default() };
    for selection in [skip, only] {
        let rewriter = Rewriter { selection, ..Rewriter::default() };
        assert_eq!(
            tersely_rewrite::request::shrink(&rewriter, &anthropic).unwrap().request,
            anthropic
        );
    }
}

#[test]
fn what_is_not_a_request_is_refused_at_its_place() {
    assert!(
        shrink("{\n\"messages\": [1,]}").unwrap_err().to_string().starts_with("line 2, column ")
    );
    assert!(shrink("[]").unwrap_err().message().starts_with("expected a request"));
}
