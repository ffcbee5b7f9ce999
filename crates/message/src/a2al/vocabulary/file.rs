//! Reads one vocabulary file, and checks it against the rules.

use foldhash::{HashSet, HashSetExt};

use super::Term;
use super::yaml::{self, Content, Node};
use crate::a2al::header::date;
use crate::number::is_digits;
use crate::problem::{Problem, listed, shown};
use crate::text::LINE_BREAKS;
use crate::value::duplicate_key;

/// The keys of a file, which are all required.
const FILE_KEYS: [&str; 3] = ["domain", "description", "entries"];

const ENTRY_KEYS: [&str; 7] =
    ["term", "expansion", "example", "notes", "tokens", "usage_count", "accepted_date"];
const REQUIRED_ENTRY_KEYS: [&str; 2] = ["term", "expansion"];

const MIN_DESCRIPTION_CHARS: usize = 10;

#[derive(Default)]
pub(super) struct File {
    /// The domain, and its offset in the text.
    domain: Option<(String, usize)>,
    pub(super) entries: Vec<FileEntry>,
    pub(super) problems: Vec<Problem>,
}

/// A term, and its offset in the text.
pub(super) struct FileEntry {
    pub(super) term: Term,
    pub(super) at: usize,
}

/// Reads what can be read, and records every problem.
pub(super) fn read(text: &str) -> File {
    let mut file = File::default();
    match yaml::read(text) {
        Ok(root) => file.read_root(&root),
        Err(problem) => file.problems.push(problem),
    }
    file
}

impl File {
    /// Checks that the file is named after its domain.
    pub(super) fn check_name(&mut self, path: &str) {
        let Some((domain, at)) = &self.domain else { return };
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);

        if domain != stem {
            let message =
                format!("the domain is {}, and the file's name is {}", shown(domain), shown(stem));
            let problem = Problem::new("wrong-domain", message, "make the two the same");
            self.problems.push(problem.at(*at));
        }
    }

    fn report(&mut self, node: &Node, code: &'static str, message: &str, hint: &str) {
        self.problems.push(Problem::new(code, message, hint).at(node.at));
    }

    /// The value of each of `keys` in a map. `what` is the map's name in problems.
    fn read_map<'n, const N: usize>(
        &mut self,
        node: &'n Node,
        what: &str,
        keys: [&str; N],
        required: &[&str],
    ) -> [Option<&'n Node>; N] {
        let mut values = [None; N];
        let hint = format!("{what} has the keys {}", listed(keys.iter()));
        let Some(pairs) = node.pairs() else {
            self.report(node, "wrong-type", &format!("expected a map as {what}"), &hint);
            return values;
        };

        for [key, value] in pairs {
            // A key that is a list or a map is reported as an unknown key with no name.
            let name = key.text().unwrap_or("");
            let Some(index) = keys.iter().position(|known| *known == name) else {
                let message = format!("{what} has no key {}", shown(name));
                self.report(key, "unknown-key", &message, &hint);
                continue;
            };

            if values[index].is_some() {
                self.problems.push(duplicate_key(name).at(key.at));
            }
            values[index] = Some(value);
        }

        for (key, value) in keys.iter().zip(values) {
            if value.is_none() && required.contains(key) {
                let message = format!("`{key}` is missing");
                self.report(node, "missing-key", &message, &format!("add `{key}` to {what}"));
            }
        }
        values
    }

    /// The text of a node, if it is there and passes `check`. Otherwise its problem is recorded.
    fn read_text<'n>(
        &mut self,
        node: Option<&'n Node>,
        key: &str,
        check: Check,
    ) -> Option<&'n str> {
        let node = node?;
        let Some(text) = node.text() else {
            let message = format!("expected text as `{key}`");
            self.report(node, "wrong-type", &message, "put it in quotes");
            return None;
        };

        if let Err(Violation { cause, hint }) = check(text) {
            let code = match key {
                "term" => "bad-term",
                "expansion" => "bad-expansion",
                _ => "bad-value",
            };
            self.report(node, code, &format!("the {key} {} {cause}", shown(text)), hint);
            return None;
        }
        Some(text)
    }

    fn read_root(&mut self, root: &Node) {
        let [domain, description, entries] =
            self.read_map(root, "a vocabulary file", FILE_KEYS, &FILE_KEYS);

        if let Some(node) = domain
            && let Some(name) = self.read_text(domain, "domain", check_domain)
        {
            self.domain = Some((name.into(), node.at));
        }
        self.read_text(description, "description", check_description);

        let Some(entries) = entries else { return };
        match &entries.content {
            Content::List(items) if !items.is_empty() => self.read_entries(items),
            Content::Map(_) => {
                let hint = "begin each entry with `- term:`";
                self.report(entries, "wrong-type", "expected a list as `entries`", hint);
            }
            _ => {
                let hint = "add an entry with `term` and `expansion`";
                self.report(entries, "no-entries", "`entries` is empty", hint);
            }
        }
    }

    fn read_entries(&mut self, items: &[Node]) {
        let mut seen = HashSet::new();
        for item in items {
            let Some(entry) = self.read_entry(item) else { continue };
            if seen.insert(entry.term.term.clone()) {
                self.entries.push(entry);
            } else {
                let message = format!("this file has the term {} already", shown(&entry.term.term));
                let problem = Problem::new("duplicate-term", message, "keep one");
                self.problems.push(problem.at(entry.at));
            }
        }
    }

    fn read_entry(&mut self, node: &Node) -> Option<FileEntry> {
        let [
            term_node,
            expansion_node,
            example_node,
            notes_node,
            tokens,
            usage_count,
            accepted_date,
        ] = self.read_map(node, "an entry", ENTRY_KEYS, &REQUIRED_ENTRY_KEYS);

        // Every value is read before any is required, so that all problems are reported at once.
        let term = self.read_text(term_node, "term", check_term);
        let expansion = self.read_text(expansion_node, "expansion", check_expansion);
        let example = self.read_text(example_node, "example", check_one_line);
        let notes = self.read_text(notes_node, "notes", check_one_line);

        // These are checked, but not kept.
        self.check_token_counts(tokens);
        self.read_text(usage_count, "usage_count", check_count);
        self.read_text(accepted_date, "accepted_date", check_date);

        let term = term?;
        if let Some(node) = example_node
            && example.is_some_and(|example| !example.contains(term))
        {
            let message = format!("the example doesn't use its term {}", shown(term));
            let problem =
                Problem::new("example-lacks-term", message, "use the term as it is spelled");
            self.problems.push(problem.at(node.at).warning());
        }

        // A file without a valid domain has its error already, and its terms are still checked.
        let domain = self.domain.as_ref().map_or("", |(domain, _)| domain);
        Some(FileEntry {
            term: Term {
                term: term.into(),
                expansion: expansion?.into(),
                domain: domain.into(),
                example: example.map(String::from),
                notes: notes.map(String::from),
            },
            at: term_node?.at,
        })
    }

    /// Checks `tokens`, which is one count, or a map with a count for each tokenizer.
    fn check_token_counts(&mut self, tokens: Option<&Node>) {
        if let Some(pairs) = tokens.and_then(Node::pairs) {
            for [_, count] in pairs {
                self.read_text(Some(count), "tokens", check_count);
            }
        } else {
            self.read_text(tokens, "tokens", check_count);
        }
    }
}

/// How a value breaks a rule.
pub(super) struct Violation {
    /// The end of a sentence about the value, such as "is empty".
    cause: &'static str,
    hint: &'static str,
}

type Check = fn(&str) -> Result<(), Violation>;

fn check_domain(domain: &str) -> Result<(), Violation> {
    if domain.is_empty() {
        return Err(Violation { cause: "is empty", hint: "name it after the file" });
    }
    Ok(())
}

fn check_description(description: &str) -> Result<(), Violation> {
    if description.trim().chars().count() < MIN_DESCRIPTION_CHARS {
        let hint = "say what the domain is for";
        return Err(Violation { cause: "has fewer than 10 characters", hint });
    }
    Ok(())
}

pub(super) fn check_term(term: &str) -> Result<(), Violation> {
    if term.is_empty() {
        return Err(Violation { cause: "is empty", hint: "give the term" });
    }
    if term.contains(char::is_whitespace) {
        return Err(Violation { cause: "has white space", hint: "join its words with `-`" });
    }
    check_no_dash(term)
}

pub(super) fn check_expansion(expansion: &str) -> Result<(), Violation> {
    check_one_line(expansion)?;
    check_no_dash(expansion)?;
    if expansion.trim().chars().count() < 2 {
        let hint = "write the meaning out";
        return Err(Violation { cause: "has fewer than 2 characters", hint });
    }
    Ok(())
}

fn check_no_dash(text: &str) -> Result<(), Violation> {
    if text.contains("--") {
        let cause = "has `--`, which gives a reason in a note";
        return Err(Violation { cause, hint: "use one hyphen" });
    }
    Ok(())
}

fn check_one_line(text: &str) -> Result<(), Violation> {
    if text.contains(LINE_BREAKS) {
        return Err(Violation { cause: "has a newline", hint: "keep it to one line" });
    }
    Ok(())
}

fn check_count(text: &str) -> Result<(), Violation> {
    if !is_digits(text) {
        return Err(Violation { cause: "is not a count", hint: "write a whole number" });
    }
    Ok(())
}

fn check_date(text: &str) -> Result<(), Violation> {
    if date::moment(text).is_none() {
        return Err(Violation { cause: "is no ISO 8601 date", hint: "write it like 2026-05-13" });
    }
    Ok(())
}
