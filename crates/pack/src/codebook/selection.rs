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
use crate::write::write_top;

/// What only one message has is that message's data, and not worth a definition.
const MIN_USERS: usize = 2;

/// A value is named only if one message in this many has it, as a rarer one is unlikely to return.
const COMMON_VALUE_ONE_IN: usize = 30;

struct Entry<'t> {
    text: &'t str,
    tokens: usize,
    /// The earlier entries that it uses.
    needs: Vec<usize>,
    /// How many samples use it.
    users: usize,
    /// Whether it holds nothing that looks like a credential or a contact.
    is_safe: bool,
}

impl Entry<'_> {
    fn is_common(&self, samples: usize) -> bool {
        let is_value = self.text.starts_with('$');
        self.users >= MIN_USERS && (!is_value || self.users >= samples / COMMON_VALUE_ONE_IN)
    }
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

    let mut ranked: Vec<usize> =
        (0..entries.len()).filter(|&entry| entries[entry].is_common(samples.len())).collect();
    // One use saves about a definition's own size, so its saving per token is its number of users.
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
        let excess = tokenizer.count(&codebook.prompt())?.saturating_sub(max_tokens);
        if excess == 0 || kept.is_empty() {
            return Ok(codebook);
        }
        budget = budget.saturating_sub(excess);
    }
}

fn within_budget(entries: &[Entry], ranked: &[usize], mut budget: usize) -> HashSet<usize> {
    let mut kept = HashSet::default();
    for &entry in ranked {
        // An entry is kept only together with all that it needs.
        let mut wanted = HashSet::default();
        let mut open = vec![entry];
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
    let mut places = HashMap::default();
    for (place, Definition { name, meaning, .. }) in definitions.iter().enumerate() {
        match meaning {
            Meaning::Value(_) => places.insert(Mention::Value(name), place),
            Meaning::Template(_) => places.insert(Mention::Template(name), place),
        };
    }

    let mut entries = Vec::with_capacity(definitions.len());
    for (place, definition) in definitions.iter().enumerate() {
        let text = &draft[definition.span.clone()];
        let mut literals = Vec::new();
        collect_literals(definition, &mut literals);
        entries.push(Entry {
            text,
            tokens: tokenizer.count(text)? + 1,
            needs: used_in(text, &places).into_iter().filter(|&other| other < place).collect(),
            users: 0,
            is_safe: !literals.iter().any(|literal| looks_secret(literal)),
        });
    }

    let setting = Setting { level: Level::Full, reach: Reach::Text, known: &whole.memory().known };
    for sample in samples {
        let written = write_top(sample, setting);
        for entry in used_in(&(written.definitions + &written.value), &places) {
            entries[entry].users += 1;
        }
    }
    Ok(entries)
}

/// A name in packed text. A value and a template may share one.
#[derive(PartialEq, Eq, Hash)]
enum Mention<'t> {
    Value(&'t str),
    Template(&'t str),
}

/// The places of the definitions that packed text uses. A name within quotes counts too, wrongly but harmlessly.
fn used_in(text: &str, places: &HashMap<Mention, usize>) -> HashSet<usize> {
    let mut used = HashSet::default();
    for (at, c) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        let mention = if let Some(after_sign) = rest.strip_prefix('$') {
            Mention::Value(&after_sign[..name_len(after_sign.as_bytes())])
        } else if c.is_ascii_uppercase() && !before.ends_with(char::is_alphanumeric) {
            let (name, after) = rest.split_at(name_len(rest.as_bytes()));
            if !after.starts_with('(') && !before.ends_with(" of ") {
                continue;
            }
            Mention::Template(name)
        } else {
            continue;
        };
        used.extend(places.get(&mention));
    }
    used
}
