//! The tokens of the same notes in four forms, and how the time to check notes grows.
//!
//! `cargo bench --bench notes`

mod timing;

use std::error::Error;
use std::hint::black_box;
use std::time::Duration;

use serde_json::{Map, Value};
use tersely::a2al::{self, Checker, Note, Traffic, Vocabulary};
use tersely::{Message, Tokenizer, ail};
use timing::{best_times, verdict};

/// Each line has the same facts as `markdown` and as `a2al`. A model wrote both.
const PAIRS: &str = include_str!("data/notes.jsonl");

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A way to write the notes, and the prompt that it needs.
struct Form {
    name: &'static str,
    prompt: String,
    texts: Vec<String>,
}

fn forms() -> Result<[Form; 4]> {
    let pairs =
        PAIRS.lines().map(serde_json::from_str).collect::<serde_json::Result<Vec<Value>>>()?;
    let side = |key: &'static str| pairs.iter().filter_map(move |pair| pair[key].as_str());
    let notes = side("a2al").map(a2al::decode).collect::<std::result::Result<Vec<_>, _>>()?;
    let guide = a2al::prompt(&Vocabulary::new(), &[])?;
    let form = |name, prompt, write: fn(&Note) -> String| Form {
        name,
        prompt,
        texts: notes.iter().map(write).collect(),
    };
    // Each of the three has the same shorthand in it, so each needs the guide.
    Ok([
        Form {
            name: "Markdown",
            prompt: String::new(),
            texts: side("markdown").map(String::from).collect(),
        },
        form("A2AL", guide.clone(), Note::to_string),
        form("AIL", format!("{}\n{guide}", ail::prompt(&ail::Extensions::new())), |note| {
            Message::from(note.clone()).to_string()
        }),
        form("JSON", guide.clone(), envelope),
    ])
}

/// The leanest envelope: one flat object.
fn envelope(note: &Note) -> String {
    let fields = note.header().chain(note.body().map(|body| ("body", body)));
    Value::from(fields.map(|(key, value)| (key.into(), value.into())).collect::<Map<_, _>>())
        .to_string()
}

fn tokens(forms: &[Form], tokenizer: &Tokenizer) -> Result<()> {
    let total = |form: &Form| {
        form.texts.iter().map(|text| tokenizer.count(text)).sum::<std::result::Result<usize, _>>()
    };
    let (markdown, count) = (total(&forms[0])?, forms[0].texts.len());
    println!("\n{tokenizer}: {count} notes  prompt  with it  notes over Markdown's  paid after");
    for form in forms {
        let (own, prompt) = (total(form)?, tokenizer.count(&form.prompt)?);
        let paid = if own < markdown {
            (prompt * count).div_ceil(markdown - own).to_string()
        } else {
            "-".into()
        };
        println!(
            "{:10} {own:5}  {prompt:6}  {:7}  {:21.2}  {paid:>10}",
            form.name,
            own + prompt,
            own as f64 / markdown as f64
        );
    }
    Ok(())
}

/// The time for 10,000 notes over that for 1,000, where `link` gives each its place in a thread.
fn growth(name: &str, link: impl Fn(usize) -> String) {
    let note = |n| {
        format!(
            "from=A(DEV); to=B; date=2026-05-13; topic=T-{n}; id=n{n}; {}\nD{n}=design-{n}. T-{n} is done; the tests 9/9; DR?",
            link(n)
        )
    };
    let texts: Vec<_> = (0..10_000).map(note).collect();
    let check = |texts: &[String]| {
        let mut traffic = Traffic::new();
        texts.iter().for_each(|text| _ = traffic.add("note", text));
        black_box(Checker::new().check_traffic(&traffic));
    };
    let [small, large] =
        best_times([&|| check(&texts[..1_000]), &|| check(&texts)], Duration::from_secs(2));
    println!("{name:20} {:4.1}  {}", large / small, verdict(large / small <= 12.0));
}

fn main() -> Result<()> {
    let forms = forms()?;
    for tokenizer in
        [Tokenizer::o200k(), Tokenizer::cl100k(), Tokenizer::llama3(), Tokenizer::mistral()]
    {
        tokens(&forms, &tokenizer)?;
    }
    println!("\nTime to check 10,000 notes over time for 1,000; target 12 at most\n");
    growth("a thread each", |n| format!("thread=t{n}"));
    growth("one thread", |_| "thread=t".into());
    growth("one chain of replies", |n| format!("in-reply-to=n{}", n + 1));
    Ok(())
}
