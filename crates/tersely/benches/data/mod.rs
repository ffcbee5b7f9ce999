//! Generated JSON of any size, in kinds that are hard for each step of the encoder.

/// A name, the brackets around the items, and how to write an item.
pub(crate) type Case = (&'static str, [&'static str; 2], fn(usize) -> String);

pub(crate) const CASES: [Case; 8] = [
    ("rows", ["[", "]"], |n| {
        format!(
            r#"{{"id":{},"name":"{}","open":{},"score":{}.5}}"#,
            code(n),
            word(n),
            n % 7 == 0,
            n % 90
        )
    }),
    ("api records", ["[", "]"], |n| {
        let (id, user) = (code(n), word(n % 500));
        let user = format!(
            r#"{{"login":"{user}","url":"https://api.example.com/users/{user}","admin":false}}"#
        );
        format!(
            r#"{{"url":"https://api.example.com/items/{id}","id":{id},"user":{user},"state":"open"}}"#
        )
    }),
    ("distinct keys", ["{", "}"], |n| format!(r#""{}":{}"#, word(n), n % 90)),
    ("distinct shapes", ["[", "]"], |n| format!(r#"{{"id":{},"{}":true}}"#, code(n), word(n))),
    ("shapes twice each", ["[", "]"], |n| {
        format!(
            r#"{{"{0}_id":{1},"{0}_kind":"a fairly long constant text"}}"#,
            word(n / 2),
            code(n)
        )
    }),
    ("distinct strings", ["[", "]"], |n| format!(r#""{} and {}""#, word(n), word(n + 7))),
    ("distinct paths", ["[", "]"], |n| {
        format!(r#""https://files.example.com/{}/{}/{}.txt""#, word(n / 400), word(n / 8), word(n))
    }),
    ("strings thrice each", ["[", "]"], |n| {
        format!(r#""{} is the subject of a sentence that is long enough to name""#, word(n / 3))
    }),
];

/// A distinct number of seven digits, so that items are as long in both sizes.
fn code(n: usize) -> usize {
    1_000_000 + n * 7_919 % 9_000_000
}

/// A distinct word of eight letters.
fn word(n: usize) -> String {
    let syllable = |place: u32| {
        let digit = code(n) / 70_usize.pow(place) % 70;
        [b"bdfgklmnprstvz"[digit / 5], b"aeiou"[digit % 5]].map(char::from)
    };
    (0..4).flat_map(syllable).collect()
}

pub(crate) fn generate((_, [open, close], item): Case, items: usize) -> String {
    [open, &(0..items).map(item).collect::<Vec<_>>().join(","), close].concat()
}
