//! Makes lists of nested records, as APIs give them, and knows what identifies each.

const NOUNS: [&str; 24] = [
    "album", "artist", "branch", "buyer", "camera", "driver", "engine", "folder", "garden",
    "harbor", "island", "ledger", "market", "nurse", "orchard", "pilot", "quarry", "region",
    "seller", "tenant", "vendor", "wallet", "window", "zone",
];

const WORDS: [&str; 12] = [
    "alder", "birch", "cedar", "dogwood", "elm", "ginkgo", "hazel", "juniper", "larch", "maple",
    "oak", "willow",
];

const BLANKS: [&str; 6] = ["true", "false", "null", "[]", "{}", r#""""#];

pub(super) struct Records {
    pub(super) json: String,
    /// Each record's identity, without quotes.
    pub(super) identities: Vec<String>,
}

enum Field {
    Identity,
    /// A flag, a null or an empty value, one of two.
    Blank(usize, usize),
    /// One of three words, so that no other field tells the records apart.
    Word,
    /// One of a few accounts, each a large object.
    Account,
    Link,
    Log,
    Object(Vec<(String, Field)>),
    /// An object whose keys come in one of two orders.
    Unordered(Vec<(String, Field)>),
    List(Vec<(String, Field)>),
    Optional(Box<Field>),
}

struct Maker {
    state: u64,
    /// Each key is used once, but for the identity's.
    unused_nouns: Vec<&'static str>,
    identity_key: &'static str,
}

impl Records {
    pub(super) fn new(seed: u64) -> Self {
        let mut maker = Maker { state: seed, unused_nouns: NOUNS.to_vec(), identity_key: "" };
        maker.identity_key = maker.noun();
        let depth = maker.below(8);
        let fields = maker.fields_around_identity(depth);

        let style = maker.below(3);
        let mut identities = Vec::new();
        let mut records = Vec::new();
        for row in 0..6 + maker.below(30) {
            let identity = match style {
                0 => format!("{}-{row}", WORDS[row % WORDS.len()]),
                1 => format!("{:016x}", (row as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15)),
                _ => format!("{} {}", WORDS[row % WORDS.len()], NOUNS[row / WORDS.len()]),
            };
            records.push(maker.object(&fields, &identity, false));
            identities.push(identity);
        }
        Self { json: format!("[{}]", records.join(",")), identities }
    }
}

impl Maker {
    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.state >> 33) as usize % bound
    }

    fn noun(&mut self) -> &'static str {
        if self.unused_nouns.is_empty() {
            self.unused_nouns = NOUNS.to_vec();
        }
        let place = self.below(self.unused_nouns.len());
        self.unused_nouns.swap_remove(place)
    }

    fn fields_around_identity(&mut self, depth: usize) -> Vec<(String, Field)> {
        let inner = if depth == 0 {
            (self.identity_key.into(), Field::Identity)
        } else {
            let fields = self.fields_around_identity(depth - 1);
            let holder =
                if self.below(5) == 0 { Field::Unordered(fields) } else { Field::Object(fields) };
            (self.noun().into(), holder)
        };

        let mut fields = self.fields(2);
        fields.retain(|(key, _)| *key != inner.0);
        let place = self.below(fields.len() + 1);
        fields.insert(place, inner);
        fields
    }

    fn fields(&mut self, depth: usize) -> Vec<(String, Field)> {
        let mut fields: Vec<(String, Field)> = Vec::new();
        for _ in 0..=self.below(if depth == 2 { 9 } else { 4 }) {
            let field = self.field(depth);
            let key = match field {
                Field::Word if self.below(3) == 0 => self.identity_key.into(),
                Field::List(_) => format!("{}s", self.noun()),
                _ => self.noun().into(),
            };
            if fields.iter().all(|(other, _)| *other != key) {
                fields.push((key, field));
            }
        }
        fields
    }

    fn field(&mut self, depth: usize) -> Field {
        match self.below(if depth == 0 { 9 } else { 13 }) {
            0..=3 => Field::Blank(self.below(BLANKS.len()), self.below(BLANKS.len())),
            4 | 5 => Field::Word,
            6 => Field::Account,
            7 => Field::Link,
            8 => Field::Log,
            9 => Field::Optional(Box::new(self.field(0))),
            10 => Field::List(self.fields(depth - 1)),
            _ => Field::Object(self.fields(depth - 1)),
        }
    }

    fn object(&mut self, fields: &[(String, Field)], identity: &str, is_reversed: bool) -> String {
        let mut written = Vec::new();
        for (key, field) in fields {
            if !matches!(field, Field::Optional(_)) || self.below(2) == 0 {
                written.push(format!(r#""{key}":{}"#, self.value(field, identity)));
            }
        }
        if is_reversed {
            written.reverse();
        }
        format!("{{{}}}", written.join(","))
    }

    fn value(&mut self, field: &Field, identity: &str) -> String {
        let word = WORDS[self.below(3)];
        match field {
            Field::Identity => format!(r#""{identity}""#),
            Field::Blank(first, second) => BLANKS[[*first, *second][self.below(2)]].into(),
            Field::Word => format!(r#""{word}""#),
            Field::Account => format!(
                r#"{{"login":"{word}","motto":"Keeps every reading for a year","site":"https://people.example.com/v2/accounts/{word}"}}"#
            ),
            Field::Link => format!(r#""https://files.example.com/archive/2026/shared/{word}""#),
            Field::Log => {
                format!(r#""one\ntwo\nthree\nfour\nthe last step took {} s""#, self.below(900))
            }
            Field::Object(fields) => self.object(fields, identity, false),
            Field::Unordered(fields) => {
                let is_reversed = self.below(2) == 0;
                self.object(fields, identity, is_reversed)
            }
            Field::List(fields) => {
                let items: Vec<_> =
                    (0..self.below(9)).map(|_| self.object(fields, identity, false)).collect();
                format!("[{}]", items.join(","))
            }
            Field::Optional(field) => self.value(field, identity),
        }
    }
}
