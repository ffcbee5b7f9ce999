//! Rust values, through serde.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tersely_pack::{ErrorKind, pack_value, unpack_value};

#[derive(Serialize, Deserialize, Debug, PartialEq)]
#[serde(tag = "type")]
enum Event {
    Priced { cents: u64, rate: f64 },
    Noted { text: Option<String> },
}

#[derive(Serialize, Deserialize, Debug, PartialEq)]
struct Ledger {
    total: u128,
    events: Vec<Event>,
    by_year: BTreeMap<i32, (char, bool)>,
}

fn ledger(rate: f64) -> Ledger {
    let priced = (0..5).map(|n| Event::Priced { cents: u64::MAX - n, rate });
    let events =
        priced.chain([Event::Noted { text: Some("true".into()) }, Event::Noted { text: None }]);
    Ledger { total: u128::MAX, events: events.collect(), by_year: [(2026, ('-', true))].into() }
}

#[test]
fn values_come_back_equal() {
    let ledger = ledger(0.1 + 0.2);
    let packed = pack_value(&ledger).unwrap();
    assert!(packed.contains("[7 rows"), "{packed}");
    assert_eq!(unpack_value::<Ledger>(&packed).unwrap(), ledger);
}

#[test]
fn what_json_cannot_hold_is_an_error_and_not_null() {
    let error = pack_value(&ledger(f64::NAN)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the value at `events[0].rate` has no JSON form: NaN is not a JSON number"
    );
    assert_eq!(pack_value(&Some([f32::INFINITY])).unwrap_err().kind(), ErrorKind::Value);
    assert_eq!(pack_value(&BTreeMap::from([([1], 2)])).unwrap_err().kind(), ErrorKind::Value);
}

#[test]
fn a_wrong_type_is_named_by_its_path() {
    let error = unpack_value::<BTreeMap<String, Vec<u8>>>("{sizes:[1 big]}").unwrap_err();
    let message =
        "the data doesn't fit the type at `sizes[1]`: invalid type: string \"big\", expected u8";
    assert_eq!(error.to_string(), message);
}

#[test]
fn json_lines_is_read_as_a_list() {
    assert_eq!(unpack_value::<Vec<u8>>("[2 lines\n1\n2\n]").unwrap(), [1, 2]);
}
