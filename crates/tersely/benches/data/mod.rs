//! Generated JSON of any size, in kinds that are hard for each step of the encoder.

/// One kind of JSON.
#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub(crate) name: &'static str,
    brackets: [char; 2],
    /// Writes the item that has this index.
    item: fn(usize) -> String,
}

const ARRAY: [char; 2] = ['[', ']'];
const OBJECT: [char; 2] = ['{', '}'];

pub(crate) const CASES: [Case; 8] = [
    Case { name: "rows", brackets: ARRAY, item: row },
    Case { name: "api records", brackets: ARRAY, item: api_record },
    Case { name: "distinct keys", brackets: OBJECT, item: distinct_key },
    Case { name: "distinct shapes", brackets: ARRAY, item: distinct_shape },
    Case { name: "shapes twice each", brackets: ARRAY, item: shape_used_twice },
    Case { name: "distinct strings", brackets: ARRAY, item: distinct_string },
    Case { name: "distinct paths", brackets: ARRAY, item: distinct_path },
    Case { name: "strings thrice each", brackets: ARRAY, item: string_used_thrice },
];

pub(crate) fn generate(case: Case, count: usize) -> String {
    let [open, close] = case.brackets;
    let items: Vec<_> = (0..count).map(case.item).collect();
    format!("{open}{}{close}", items.join(","))
}

fn row(index: usize) -> String {
    let id = code(index);
    let name = word(index);
    let is_open = index.is_multiple_of(7);
    format!(r#"{{"id":{id},"name":"{name}","open":{is_open},"score":{}.5}}"#, index % 90)
}

fn api_record(index: usize) -> String {
    let id = code(index);
    let login = word(index % 500);
    let user = format!(
        r#"{{"login":"{login}","url":"https://api.example.com/users/{login}","admin":false}}"#
    );
    format!(
        r#"{{"url":"https://api.example.com/items/{id}","id":{id},"user":{user},"state":"open"}}"#
    )
}

fn distinct_key(index: usize) -> String {
    format!(r#""{}":{}"#, word(index), index % 90)
}

fn distinct_shape(index: usize) -> String {
    format!(r#"{{"id":{},"{}":true}}"#, code(index), word(index))
}

fn shape_used_twice(index: usize) -> String {
    let prefix = word(index / 2);
    format!(r#"{{"{prefix}_id":{},"{prefix}_kind":"a fairly long constant text"}}"#, code(index))
}

fn distinct_string(index: usize) -> String {
    format!(r#""{} and {}""#, word(index), word(index + 7))
}

fn distinct_path(index: usize) -> String {
    format!(
        r#""https://files.example.com/{}/{}/{}.txt""#,
        word(index / 400),
        word(index / 8),
        word(index)
    )
}

fn string_used_thrice(index: usize) -> String {
    format!(r#""{} is the subject of a sentence that is long enough to name""#, word(index / 3))
}

/// A distinct number of seven digits, so that items are equally long at every size.
fn code(index: usize) -> usize {
    1_000_000 + index * 7_919 % 9_000_000
}

/// A distinct word of eight letters.
fn word(index: usize) -> String {
    // Each syllable is one digit of the code in base 70: 14 consonants times 5 vowels.
    let mut word = String::new();
    for place in 0..4 {
        let digit = code(index) / 70_usize.pow(place) % 70;
        word.push(char::from(b"bdfgklmnprstvz"[digit / 5]));
        word.push(char::from(b"aeiou"[digit % 5]));
    }
    word
}
