//! Keeps the definitions that the most samples use, as far as the budget goes.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::secrets::looks_secret;
use super::{Codebook, collect_literals, explanation};
use crate::error::Result;
use crate::packer::Level;
use crate::plan::{Reach, Setting};
use crate::scope::{Definition, Meaning};
use crate::syntax::name_len;
use crate::tokenizer::Tokenizer;
use crate::write::{Spot, write};

/// What one message alone has is that message's data, and no habit of the traffic.
const FEWEST_USERS: usize = 2;

/// A value is named only if one message in this many has it, as a rarer one has likely passed.
const RAREST_VALUE: usize = 30;

struct Entry<'t> {
    text: &'t str,
    tokens: usize,
    /// The earlier entries that it uses.
    needs: Vec<usize>,
    users: usize,
    is_safe: bool,
}

/// The book of the best of some drafted definitions.
pub(super) fn select(
    draft: &str,
    samples: &[String],
    max_tokens: usize,
    tokenizer: &Tokenizer,
) -> Result<Codebook> {
    let whole = Codebook::new(draft, 0)?;
    let entries = entries(draft, &whole, samples, tokenizer)?;
    let fewest = |entry: usize| {
        FEWEST_USERS.max(if entries[entry].text.starts_with('$') {
            samples.len() / RAREST_VALUE
        } else {
            0
        })
    };
    let mut ranked: Vec<usize> =
        (0..entries.len()).filter(|&entry| entries[entry].users >= fewest(entry)).collect();
    // What a definition saves in one use is about its own size, so its worth for its size is its use.
    ranked.sort_by_key(|&entry| (Reverse(entries[entry].users), Reverse(entries[entry].tokens)));
    let mut budget = max_tokens.saturating_sub(tokenizer.count(&explanation(whole.name()))?);
    loop {
        let kept = within_budget(&entries, &ranked, budget);
        let lines: Vec<_> = (0..entries.len())
            .filter(|entry| kept.contains(entry))
            .map(|entry| entries[entry].text)
            .collect();
        let codebook = Codebook::new(&lines.join("\n"), 0)?;
        // Lines may take more tokens together than apart.
        match tokenizer.count(&codebook.prompt())?.saturating_sub(max_tokens) {
            excess if excess > 0 && !kept.is_empty() => budget = budget.saturating_sub(excess),
            _ => return Ok(codebook),
        }
    }
}

fn within_budget(entries: &[Entry], ranked: &[usize], mut budget: usize) -> HashSet<usize> {
    let mut kept = HashSet::default();
    for &entry in ranked {
        let (mut wanted, mut open) = (HashSet::default(), vec![entry]);
        while let Some(next) = open.pop() {
            if !kept.contains(&next) && wanted.insert(next) {
                open.extend(&entries[next].needs);
            }
        }
        let tokens: usize = wanted.iter().map(|&entry| entries[entry].tokens).sum();
        if tokens <= budget && wanted.iter().all(|&entry| entries[entry].is_safe) {
            budget -= tokens;
            kept.extend(wanted);
        }
    }
    kept
}

fn entries<'t>(
    draft: &'t str,
    whole: &Codebook,
    samples: &[String],
    tokenizer: &Tokenizer,
) -> Result<Vec<Entry<'t>>> {
    let definitions = &whole.0.definitions;
    let key = |definition: &'_ Definition| {
        (matches!(definition.meaning, Meaning::Value(_)), definition.name.clone())
    };
    let places: HashMap<_, _> = definitions.iter().map(key).zip(0..).collect();
    let used_in = |text: &str| {
        mentions(text)
            .filter_map(|(is_value, name)| places.get(&(is_value, name.into())).copied())
            .collect::<HashSet<usize>>()
    };
    let entry = |(place, definition): (usize, &Definition)| {
        let (text, mut literals) = (&draft[definition.span.clone()], Vec::new());
        collect_literals(definition, &mut literals);
        let needs = used_in(text).into_iter().filter(|&other| other < place).collect();
        Ok(Entry {
            text,
            tokens: tokenizer.count(text)? + 1,
            needs,
            users: 0,
            is_safe: !literals.iter().any(|literal| looks_secret(literal)),
        })
    };
    let mut entries = definitions.iter().enumerate().map(entry).collect::<Result<Vec<_>>>()?;
    let known = &whole.memory().known;
    for sample in samples {
        let written = write(
            sample,
            Setting { level: Level::Full, reach: Reach::Text, known },
            &mut known.namers(),
            Spot::Top,
        );
        used_in(&(written.definitions + &written.value))
            .into_iter()
            .for_each(|entry| entries[entry].users += 1);
    }
    Ok(entries)
}

/// Each word of packed text that may be a template's name, and with `true` each `$name`. Quoted text may add to them.
fn mentions(text: &str) -> impl Iterator<Item = (bool, &str)> {
    let starts = text.char_indices().filter(|&(at, c)| {
        c == '$' || c.is_ascii_uppercase() && !text[..at].ends_with(char::is_alphanumeric)
    });
    starts.filter_map(|(at, first)| {
        let rest = &text[at + usize::from(first == '$')..];
        let (name, after) = rest.split_at(name_len(rest.as_bytes()));
        (first == '$' || after.starts_with('(') || text[..at].ends_with(" of "))
            .then_some((first == '$', name))
    })
}
