//! The cache of conversations changes no byte, and skips what it has seen.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tersely_rewrite::Rewriter;
use tersely_rewrite::request::{Cache, Report};

use crate::conversations::{APIS, Api, request};
use crate::maker::Maker;
use crate::support::{ran, shrink, source};

fn cache(max_bytes: usize) -> Cache<Report> {
    Cache::new(Rewriter::default(), max_bytes)
}

fn through(cache: &Cache<Report>, body: &str) -> Result<String, String> {
    let turn = cache.shrink(body).map_err(|error| error.to_string())?;
    Ok(turn.request.unwrap_or(body.into()))
}

fn cold(body: &str) -> Result<String, String> {
    shrink(body).map_err(|error| error.to_string())
}

/// What clients do to a request from one turn to the next, and what they shouldn't.
fn disturbed(body: String, maker: &mut Maker) -> String {
    let result = r#"{"role":"user","content":[{"type":"tool_result""#;
    let (old, new) = match maker.below(16) {
        0 => (r#","cache_control":{}"#, String::new()),
        1 => (r#""c1""#, r#""c0""#.into()),
        2 => (r#""c3""#, r#""lost""#.into()),
        3 => (r#""temperature""#, r#""truncation":"auto","top_p""#.into()),
        4 => (r#""temperature""#, r#""system":"new","metadata":{"input":[1]},"top_p""#.into()),
        5 => (
            result,
            format!(
                r#"{{"role":"user","content":[{{"type":"compaction","content":"x"}}]}},{result}"#
            ),
        ),
        6 => (
            r#"{"type":"function_call","#,
            r#"{"type":"compaction"},{"type":"function_call","#.into(),
        ),
        7 => ("]}", "]".into()),
        8 => return shrink(&body).unwrap(),
        _ => return body,
    };

    let places: Vec<_> = body.match_indices(old).map(|(start, _)| start).collect();
    let Some(&start) = places.get(maker.below(places.len().max(1))) else { return body };
    format!("{}{new}{}", &body[..start], &body[start + old.len()..])
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_order_of_requests_gives_the_bytes_of_a_cold_start(seed: u64, api in prop::sample::select(&APIS[..]), max_bytes in prop::sample::select(&[0, 100_000, usize::MAX][..])) {
        let mut maker = Maker(seed);
        let turns = maker.turns(8);
        let fork = [&turns[..4], &maker.turns(4)].concat();
        let cache = cache(max_bytes);

        for length in [1, 2, 3, 4, 4, 5, 3, 6, 7, 8] {
            for turns in [&turns, &fork] {
                let body = disturbed(request(api, "", &turns[..length]), &mut maker);
                prop_assert_eq!(through(&cache, &body), cold(&body));
                prop_assert!(cache.bytes() <= max_bytes);
            }
        }
    }
}

#[test]
fn a_turn_parses_only_the_last_turns_and_rewrites_only_its_new_result() {
    let turns: Vec<_> = (0..30).map(|count| ran("cat a.rs", &source(20 + count))).collect();
    for api in APIS {
        let cache = cache(usize::MAX);
        for length in 1..turns.len() {
            cache.shrink(&request(api, "", &turns[..length])).unwrap();
        }

        let body = request(api, r#""system":"another","#, &turns);
        let turn = cache.shrink(&body).unwrap();
        assert_eq!((turn.notes.len(), turn.remembered, turn.answered), (30, 29, 29));
        assert!(turn.skipped_bytes > body.len() * 8 / 10, "{api:?}");
        assert_eq!(turn.request, shrink(&body).ok());
    }
}

#[test]
fn a_mark_that_moves_far_back_costs_parsing_and_no_rewriting() {
    let turns = Maker(1).turns(9);
    let cache = cache(usize::MAX);
    cache.shrink(&request(Api::Anthropic, "", &turns[..8])).unwrap();

    let body = request(Api::Anthropic, "", &turns).replacen(r#","cache_control":{}"#, "", 1);
    let turn = cache.shrink(&body).unwrap();
    assert_eq!((turn.remembered, turn.skipped_bytes), (8, 0));
}

#[test]
fn a_cold_cache_knows_which_results_the_model_has_answered() {
    let body = request(Api::Chat, "", &Maker(2).turns(3));
    assert_eq!(cache(0).shrink(&body).unwrap().answered, 2);

    let answered = body.strip_suffix("]}").unwrap().to_owned()
        + r#",{"role":"assistant","content":"so"},{"role":"user","content":"and?"}]}"#;
    assert_eq!(cache(0).shrink(&answered).unwrap().answered, 3);
}

#[test]
fn gemini_is_resumed_within_its_envelope_and_without_ids_of_calls() {
    let cache = cache(usize::MAX);
    let mut contents: Vec<Value> = Vec::new();
    let mut skipped_bytes = 0;

    for turn in 0..6 {
        let call = json!({"name": "read_file", "args": {"path": "a.rs"}});
        let result = json!({"id": format!("own-{turn}"), "name": "read_file", "response": {"output": source(30 + turn)}});
        contents.push(json!({"role": "model", "parts": [{"functionCall": call}]}));
        contents.push(json!({"role": "user", "parts": [{"functionResponse": result}]}));

        let body = json!({"model": "m", "request": {"contents": contents}}).to_string();
        let shrunk = cache.shrink(&body).unwrap();
        assert_eq!(shrunk.request.is_some(), turn > 0);
        assert_eq!(shrunk.request.unwrap_or(body.clone()), shrink(&body).unwrap());
        skipped_bytes = shrunk.skipped_bytes;
    }
    assert!(skipped_bytes > 0);
}
