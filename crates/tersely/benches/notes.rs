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

impl Form {
    fn new(name: &'static str, prompt: String, notes: &[Note], write: fn(&Note) -> String) -> Self {
        Self { name, prompt, texts: notes.iter().map(write).collect() }
    }

    fn tokens(&self, tokenizer: &Tokenizer) -> Result<usize> {
        let mut tokens = 0;
        for text in &self.texts {
            tokens += tokenizer.count(text)?;
        }
        Ok(tokens)
    }
}

fn forms() -> Result<[Form; 4]> {
    let mut markdown = Vec::new();
    let mut notes = Vec::new();
    for line in PAIRS.lines() {
        let pair: Value = serde_json::from_str(line)?;
        markdown.push(pair["markdown"].as_str().ok_or("a pair has no `markdown`")?.to_owned());
        notes.push(a2al::decode(pair["a2al"].as_str().ok_or("a pair has no `a2al`")?)?);
    }

    // All forms but Markdown have the same shorthand in them, so each needs the guide.
    let guide = a2al::prompt(&Vocabulary::new(), &[])?;
    let ail_guide = format!("{}\n{guide}", ail::prompt(&ail::Extensions::new()));
    Ok([
        Form { name: "Markdown", prompt: String::new(), texts: markdown },
        Form::new("A2AL", guide.clone(), &notes, Note::to_string),
        Form::new("AIL", ail_guide, &notes, |note| Message::from(note.clone()).to_string()),
        Form::new("JSON", guide, &notes, envelope),
    ])
}

/// The leanest envelope: one flat object.
fn envelope(note: &Note) -> String {
    let fields = note.header().chain(note.body().map(|body| ("body", body)));
    Value::from(fields.map(|(key, value)| (key.into(), value.into())).collect::<Map<_, _>>())
        .to_string()
}

fn tokens(forms: &[Form], tokenizer: &Tokenizer) -> Result<()> {
    let markdown = forms[0].tokens(tokenizer)?;
    let count = forms[0].texts.len();

    println!("\n{tokenizer}: {count} notes  prompt  with it  notes over Markdown's  paid after");
    for form in forms {
        let own = form.tokens(tokenizer)?;
        let prompt = tokenizer.count(&form.prompt)?;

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
    let texts: Vec<_> = (0..10_000).map(|index| note(index, &link(index))).collect();
    let [small, large] =
        best_times([&|| check(&texts[..1_000]), &|| check(&texts)], Duration::from_secs(2));
    println!("{name:20} {:4.1}  {}", large / small, verdict(large / small <= 12.0));
}

fn note(index: usize, link: &str) -> String {
    format!(
        "from=A(DEV); to=B; date=2026-05-13; topic=T-{index}; id=n{index}; {link}\n\
         D{index}=design-{index}. T-{index} is done; the tests 9/9; DR?"
    )
}

fn check(texts: &[String]) {
    let mut traffic = Traffic::new();
    for text in texts {
        traffic.add("note", text).expect("the generated note is valid");
    }
    black_box(Checker::new().check_traffic(&traffic));
}

fn main() -> Result<()> {
    let forms = forms()?;
    for tokenizer in
        [Tokenizer::o200k(), Tokenizer::cl100k(), Tokenizer::llama3(), Tokenizer::mistral()]
    {
        tokens(&forms, &tokenizer)?;
    }
    println!("\nTime to check 10,000 notes over time for 1,000; target 12 at most\n");
    growth("a thread each", |index| format!("thread=t{index}"));
    growth("one thread", |_| "thread=t".into());
    growth("one chain of replies", |index| format!("in-reply-to=n{}", index + 1));
    Ok(())
}
