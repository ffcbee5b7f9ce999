//! Seeded results of every kind, with the characters that are hardest for each reader.

use serde_json::{Value, json};

use crate::conversations::Turn;
use crate::support::{numbered, ran, source};

const WORDS: [&str; 24] = [
    "open",
    "New York",
    "007",
    "1.50",
    "true",
    "None",
    "NaN",
    "it's",
    "say \"hi\"",
    "a,b",
    "x|y",
    "é😀",
    "$name",
    "<1>",
    "…",
    "» end",
    "-",
    "C:\\new",
    "a: b",
    "#1",
    "error",
    "/srv/shop/releases/current/app.js",
    "[1]",
    "`x`",
];

pub(crate) struct Maker(pub(crate) u64);

impl Maker {
    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    /// Mostly a common word, so that columns repeat.
    fn word(&mut self) -> &'static str {
        let limit = if self.below(6) == 0 { WORDS.len() } else { 2 };
        WORDS[self.below(limit)]
    }

    fn joined(
        &mut self,
        between: &str,
        mut item: impl FnMut(&mut Self, usize) -> String,
    ) -> String {
        (0..5 + self.below(30)).map(|n| item(self, n)).collect::<Vec<_>>().join(between)
    }

    pub(crate) fn records(&mut self) -> Value {
        let record = |n| json!({"id": n, "city": self.word(), "note": {"text": self.word(), "seen": n % 3 == 0}});
        (0..12).map(record).collect()
    }

    pub(crate) fn python(&mut self) -> String {
        let rows = self.joined(", ", |maker, n| {
            let text = maker.word().replace('\\', "\\\\");
            let text =
                if text.contains('\'') { format!("\"{text}\"") } else { format!("'{text}'") };
            let odd = [
                "None",
                "Decimal('1.50')",
                "datetime.datetime(2026, 1, 2, 3, 4, 5, 60)",
                "(1,)",
                "()",
                "{2: [nan]}",
                "Tag(a=-1e-05)",
                "<E.A: 1>",
            ];
            let limit = 1 + maker.below(odd.len());
            format!("{{'id': {n}, 'city': {text}, 'value': {}}}", odd[maker.below(limit)])
        });
        format!("[{rows}]")
    }

    pub(crate) fn yaml(&mut self) -> String {
        let items = self.joined("", |maker, n| {
            format!(
                "  - id: {n}\n    city: {}\n    spec:\n      ready: true\n",
                Value::from(maker.word())
            )
        });
        format!("items:\n{items}")
    }

    pub(crate) fn csv(&mut self) -> String {
        let cell = |word: &str| {
            if word.contains([',', '"']) {
                format!("\"{}\"", word.replace('"', "\"\""))
            } else {
                word.into()
            }
        };
        format!(
            "id,city,state\n{}\n",
            self.joined("\n", |maker, n| format!(
                "{n},{},ready for the courier to collect",
                cell(maker.word())
            ))
        )
    }

    pub(crate) fn table(&mut self) -> String {
        let is_markdown = self.below(2) == 0;
        let row = |[a, b, c]: [&str; 3]| {
            if is_markdown {
                format!("| {a:8} | {b:36} | {c} |")
            } else {
                format!("{a:8}{b:36}{c:>8}")
            }
        };
        let rule = if is_markdown { "|---|:--|--:|\n" } else { "" };
        let rows = self.joined("\n", |maker, n| {
            row([&format!("web-{n}"), maker.word(), ["", "12", "1200"][maker.below(3)]])
        });
        format!("{}\n{rule}{rows}\n", row(["NAME", "CITY", "AGE"]))
    }

    pub(crate) fn log(&mut self) -> String {
        self.joined("\n", |maker, n| {
            let line = match maker.below(6) {
                0 => format!("    at run (/srv/shop/releases/current/lib/step_{}.js:{n})", maker.below(3)),
                1 => format!("src/shop/orders/cart_{}.rs:{}:{}", n / 9, n * 3, maker.word()),
                2 => String::new(),
                _ => format!("2026-03-09 14:02:{:02}.{:03} [shop] request {n} for {} was answered from the cache", n / 7, maker.below(999), maker.word()),
            };
            vec![line; 1 + maker.below(9) / 8 * 5].join("\n")
        })
    }

    /// Any of them, perhaps wrapped, cut off or within other text.
    pub(crate) fn text(&mut self) -> String {
        let mut text = match self.below(8) {
            0 => self.records().to_string(),
            1 => serde_json::to_string_pretty(&self.records()).unwrap(),
            2 => self.python(),
            3 => self.yaml(),
            4 => self.csv(),
            5 => self.table(),
            _ => self.log(),
        };
        for _ in 0..self.below(3) {
            text = match self.below(6) {
                0 => json!({"type": "text", "text": text}).to_string(),
                1 => text[..text.floor_char_boundary(self.below(text.len() + 1))].to_owned(),
                2 => format!("Result: {text} ({})", self.word()),
                3 => format!("{}\n{text}\n{}", self.word(), self.log()),
                4 => text.replace('\n', "\r\n"),
                _ => format!("Output:\n{text}"),
            };
        }
        text
    }

    /// Results that are new or repeated, and reads and edits of one file.
    pub(crate) fn turns(&mut self, count: usize) -> Vec<Turn> {
        let mut turns: Vec<Turn> = Vec::new();
        while turns.len() < count {
            let file = source(20 + self.below(30))
                .replace(&format!("total_{} ", self.below(40)), "changed ");
            turns.push(match self.below(8) {
                0 => ran("cat src/cart.rs", &file),
                1 => (
                    "Read",
                    json!({"file_path": "src/cart.rs"}),
                    numbered(&file, 1 + self.below(3)),
                ),
                2 => (
                    "Edit",
                    json!({"file_path": "src/cart.rs"}),
                    ["Done.", "Error: no match"][self.below(2)].into(),
                ),
                3 | 4 if !turns.is_empty() => turns[self.below(turns.len())].clone(),
                _ => ran("make", &self.text()),
            });
        }
        turns
    }
}
