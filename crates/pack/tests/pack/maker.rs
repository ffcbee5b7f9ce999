//! Makes repetitive, nearly uniform JSON from random bytes, for property tests and the fuzzer.
//!
//! Uniform data gives the encoder something to find; the odd row and the awkward string then
//! test whether what it found is still exact.

/// Strings that look like the notation's own syntax, or that a reader could mistake.
const AWKWARD: &[&str] = &[
    "", " ", "-", "--", "- x", "$x", "$", "a$b", "true", "null", "None", "a=b", "=", "id=", "<id>",
    "<", ">", "1", "-0", "007", "1e5", "1.", "rows", "lines", "3 rows", "record", "json(1)",
    "User(1)", "a,b", "a|b", "a, b|c", "(a)", "[a]", "]", "}", "{a}", "a{b}", "a{b", "a}", "#",
    "# a=1", "@x", "+", "a+", "+1", ":", "a:b", "a: b", " a", "a ", "a  b", "\"", "\"\"\"", "a\"b",
    "\\", "\\n", "\t", "\n", "\r", "\r\n", "\0", "\u{7f}", "\u{a0}", "\u{feff}", "\u{2028}", "é",
    "名前", "😀", "as", "by", "of", "crlf", "# packed",
];

const WORDS: &[&str] = &[
    "id",
    "name",
    "state",
    "owner",
    "url",
    "labels",
    "open",
    "closed",
    "harbor",
    "lantern",
    "meadow",
    "quartz",
    "New York",
    "2026-03-12T16:04:00Z",
    "created_at",
    "Body Mass (g)",
    "3",
    "owner.id",
    "url_part",
];

const NUMBERS: &[&str] =
    &["0", "-0", "1", "19.90", "1E5", "1e-7", "-3.0", "123456789012345678901234567890"];

const FRAMES: &[(&str, &str)] = &[
    ("https://api.example.com/v2/projects/harbor/", ""),
    ("https://api.example.com/v2/projects/harbor/items/", "/comments{/number}"),
    ("https://img.example.com/avatar?size=small&picture=", "&v=4"),
    ("/srv/lantern/releases/current/", ".tar.gz"),
    (
        "This record belongs to the meadow archive, which keeps every reading. It says: ",
        " and no more.",
    ),
    ("", "/a b+"),
    ("$x=<", ">"),
];

/// How the values in one place of the data are made.
enum Schema {
    Constant(String),
    Counter,
    Scalar,
    /// The row's counter or word, or a word of its own, within fixed text.
    Framed(&'static (&'static str, &'static str), usize),
    OneOf(Vec<String>),
    /// Each value for a run of rows.
    Runs(Vec<String>, usize),
    Prose(&'static str),
    Embedded(Box<Schema>, usize),
    Object(Vec<(String, Schema)>),
    List(Box<Schema>, usize),
    Map(Box<Schema>),
}

pub(crate) struct Maker<'a> {
    entropy: &'a [u8],
    /// Takes over when the entropy runs out.
    state: u64,
    /// How many more values may be made.
    fuel: usize,
    /// One value in this many breaks its schema.
    oddity: usize,
}

impl<'a> Maker<'a> {
    /// Minified JSON or JSON Lines.
    pub(crate) fn document(entropy: &'a [u8]) -> String {
        let state = entropy
            .iter()
            .fold(1, |state: u64, &byte| state.wrapping_mul(31).wrapping_add(byte.into()));
        let mut maker = Self { entropy, state, fuel: 3000, oddity: 1 };
        maker.oddity = *maker.pick(&[8, 40, 255, 255]);
        let (record, rows) = (maker.object_schema(3), 1 + maker.below(48));
        let items: Vec<String> = (0..rows).map(|row| maker.value(&record, row)).collect();
        match maker.below(4) {
            0 => items.join("\n"),
            1 => format!(r#"{{"first":{},"all":[{}]}}"#, items[0], items.join(",")),
            _ => format!("[{}]", items.join(",")),
        }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.state = self
            .state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        let byte = self.entropy.split_off_first().copied().unwrap_or((self.state >> 56) as u8);
        usize::from(byte) % bound
    }

    fn pick<'p, T>(&mut self, choices: &'p [T]) -> &'p T {
        &choices[self.below(choices.len())]
    }

    fn text(&mut self) -> String {
        match self.below(6) {
            0 => (*self.pick(AWKWARD)).into(),
            1 => [*self.pick(AWKWARD), *self.pick(WORDS), *self.pick(AWKWARD)].concat(),
            _ => (*self.pick(WORDS)).into(),
        }
    }

    fn scalar(&mut self) -> String {
        match self.below(6) {
            0 => (*self.pick(NUMBERS)).into(),
            1 => (*self.pick(&["true", "false", "null", "[]", "{}", r#"[3,"rows","x"]"#])).into(),
            _ => quote(&self.text()),
        }
    }

    fn object_schema(&mut self, depth: usize) -> Schema {
        let most = *self.pick(&[2, 4, 6, 6, 24]);
        let fields = (0..=self.below(most)).map(|number| {
            let suffix = if self.below(4) > 0 {
                "abcdefghijklmnopqrstuvwx"[number..=number].repeat(number.min(1))
            } else {
                String::new()
            };
            (quote(&(self.text() + &suffix)), self.schema(if most > 6 { 0 } else { depth }))
        });
        Schema::Object(fields.collect())
    }

    fn schema(&mut self, depth: usize) -> Schema {
        let choice = self.below(if depth == 0 { 9 } else { 15 });
        let samples = |maker: &mut Self| {
            let schema = maker.schema(depth.saturating_sub(1));
            (0..=maker.below(4)).map(|row| maker.value(&schema, row)).collect()
        };
        match choice {
            0 => Schema::Constant(self.scalar()),
            1 => Schema::Counter,
            2 | 3 => Schema::Scalar,
            4 | 5 => Schema::Framed(self.pick(FRAMES), self.below(3)),
            6 => Schema::OneOf([vec![self.scalar(); 5], vec![self.scalar()]].concat()),
            7 => Schema::Runs(
                vec![self.scalar(), self.scalar(), quote(&self.text().repeat(3))],
                2 + self.below(12),
            ),
            8 => Schema::Prose(["\n", "\r\n", " "][self.below(3)]),
            9 => Schema::OneOf(samples(self)),
            10 => Schema::Embedded(Box::new(self.object_schema(depth - 1)), self.below(4)),
            11 => Schema::List(Box::new(self.schema(depth - 1)), 5),
            12 => Schema::List(Box::new(self.object_schema(depth - 1)), *self.pick(&[0, 4, 12])),
            13 => Schema::Map(Box::new(self.object_schema(depth - 1))),
            _ => self.object_schema(depth - 1),
        }
    }

    fn value(&mut self, schema: &Schema, row: usize) -> String {
        self.fuel = self.fuel.saturating_sub(1);
        if self.fuel == 0 || self.below(self.oddity) == 1 {
            return self.scalar();
        }
        match schema {
            Schema::Constant(value) => value.clone(),
            Schema::Counter => (100 + row).to_string(),
            Schema::Scalar => self.scalar(),
            Schema::Framed((before, after), filling) => {
                let middle =
                    [(100 + row).to_string(), WORDS[row % WORDS.len()].into(), self.text()];
                quote(&[*before, &middle[*filling], after].concat())
            }
            Schema::OneOf(values) => self.pick(values).clone(),
            Schema::Runs(values, run) => values[row / run % values.len()].clone(),
            Schema::Prose(separator) => {
                quote(&(0..self.below(12)).map(|_| self.text()).collect::<Vec<_>>().join(separator))
            }
            Schema::Embedded(inner, style) => quote(&embed(self.value(inner, row), *style)),
            Schema::Object(fields) => self.object(fields, row),
            Schema::List(item, most) => {
                let count = if *most == 0 { 1 } else { self.below(*most) };
                format!(
                    "[{}]",
                    (0..count).map(|n| self.value(item, row + n)).collect::<Vec<_>>().join(",")
                )
            }
            Schema::Map(entry) => {
                let entries = (0..self.below(10))
                    .map(|n| format!("{}:{}", quote(&self.text()), self.value(entry, n)));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
            }
        }
    }

    fn object(&mut self, fields: &[(String, Schema)], row: usize) -> String {
        let mut written: Vec<String> = fields
            .iter()
            .map(|(key, schema)| format!("{key}:{}", self.value(schema, row)))
            .collect();
        let (at, other) = (self.below(written.len()), self.below(written.len()));
        match self.below(self.oddity) {
            1 | 2 => drop(written.remove(at)),
            3 => written.swap(at, other),
            4 => written.insert(at, format!("{}:{}", quote(&self.text()), self.scalar())),
            _ => {}
        }
        format!("{{{}}}", written.join(","))
    }
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// JSON as a program might leave it in a string.
fn embed(json: String, style: usize) -> String {
    match style {
        0 => json + "\n",
        1 => tersely_pack::pretty(&json).unwrap_or(json),
        2 => json.replace("\":", "\": ").replace(",\"", ", \""),
        _ => json,
    }
}
