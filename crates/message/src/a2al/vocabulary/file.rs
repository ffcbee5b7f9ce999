//! The rules of one vocabulary file.

use foldhash::{HashSet, HashSetExt};

use super::Term;
use super::yaml::{self, Content, Node};
use crate::a2al::date;
use crate::problem::{Problem, listed, shown};
use crate::value::{duplicate_key, is_digits};

const FILE_KEYS: [&str; 3] = ["domain", "description", "entries"];
const ENTRY_KEYS: [&str; 7] =
    ["term", "expansion", "example", "notes", "tokens", "usage_count", "accepted_date"];

const SHORTEST_DESCRIPTION: usize = 10;

#[derive(Default)]
pub(super) struct File {
    /// The domain, and where it stands.
    domain: Option<(String, usize)>,
    pub(super) entries: Vec<Entry>,
    pub(super) problems: Vec<Problem>,
}

pub(super) struct Entry {
    pub(super) term: Term,
    pub(super) at: usize,
}

/// Reads what can be read, and records every problem.
pub(super) fn read(text: &str) -> File {
    let mut file = File::default();
    match yaml::read(text) {
        Ok(root) => file.root(&root),
        Err(problem) => file.problems.push(problem),
    }
    file
}

impl File {
    pub(super) fn check_name(&mut self, path: &str) {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        if let Some((domain, at)) = self.domain.as_ref().filter(|(domain, _)| domain != stem) {
            let message =
                format!("the domain is {}, and the file's name is {}", shown(domain), shown(stem));
            self.problems
                .push(Problem::new("wrong-domain", message, "make the two the same").at(*at));
        }
    }

    fn report(&mut self, node: &Node, code: &'static str, message: String, hint: &str) {
        self.problems.push(Problem::new(code, message, hint).at(node.at));
    }

    /// The values of a map under these keys, of which the first `required` must be there.
    fn values<'n, const N: usize>(
        &mut self,
        node: &'n Node,
        what: &str,
        keys: [&str; N],
        required: usize,
    ) -> [Option<&'n Node>; N] {
        let (mut values, hint) =
            ([None; N], format!("{what} has the keys {}", listed(keys.iter())));
        let Some(pairs) = node.pairs() else {
            self.report(node, "wrong-type", format!("expected a map as {what}"), &hint);
            return values;
        };
        for [key, value] in pairs {
            let name = key.text().unwrap_or_default();
            match keys.iter().position(|known| *known == name) {
                Some(place) if values[place].replace(value).is_some() => {
                    self.problems.push(duplicate_key(name).at(key.at));
                }
                Some(_) => {}
                None => self.report(
                    key,
                    "unknown-key",
                    format!("{what} has no key {}", shown(name)),
                    &hint,
                ),
            }
        }
        for (key, _) in keys.iter().zip(values).take(required).filter(|(_, value)| value.is_none())
        {
            self.report(
                node,
                "missing-key",
                format!("`{key}` is missing"),
                &format!("add `{key}` to {what}"),
            );
        }
        values
    }

    /// A scalar that passes a rule. `fault` says what is wrong with one that doesn't.
    fn text<'n>(
        &mut self,
        node: Option<&'n Node>,
        key: &str,
        fault: impl Fn(&str) -> Option<(&'static str, &'static str)>,
    ) -> Option<&'n str> {
        let node = node?;
        let Some(text) = node.text() else {
            self.report(
                node,
                "wrong-type",
                format!("expected text as `{key}`"),
                "put it in quotes",
            );
            return None;
        };
        let Some((cause, hint)) = fault(text) else { return Some(text) };
        let code = match key {
            "term" => "bad-term",
            "expansion" => "bad-expansion",
            _ => "bad-value",
        };
        self.report(node, code, format!("the {key} {} {cause}", shown(text)), hint);
        None
    }

    fn root(&mut self, root: &Node) {
        let [domain, description, entries] =
            self.values(root, "a vocabulary file", FILE_KEYS, FILE_KEYS.len());
        let name = self.text(domain, "domain", |text| {
            text.is_empty().then_some(("is empty", "name it after the file"))
        });
        self.domain = name.map(String::from).zip(domain.map(|node| node.at));
        self.text(description, "description", |text| {
            (text.trim().chars().count() < SHORTEST_DESCRIPTION)
                .then_some(("has fewer than 10 characters", "say what the domain is for"))
        });
        match entries.map(|node| (node, &node.content)) {
            Some((_, Content::List(items))) if !items.is_empty() => self.entries(items),
            Some((node, Content::Map(_))) => self.report(
                node,
                "wrong-type",
                "expected a list as `entries`".into(),
                "begin each entry with `- term:`",
            ),
            Some((node, _)) => self.report(
                node,
                "no-entries",
                "`entries` is empty".into(),
                "add an entry with `term` and `expansion`",
            ),
            None => {}
        }
    }

    fn entries(&mut self, items: &[Node]) {
        let mut seen = HashSet::new();
        for item in items {
            let Some(entry) = self.entry(item) else { continue };
            if seen.insert(entry.term.term.clone()) {
                self.entries.push(entry);
            } else {
                let message = format!("this file has the term {} already", shown(&entry.term.term));
                self.problems
                    .push(Problem::new("duplicate-term", message, "keep one").at(entry.at));
            }
        }
    }

    fn entry(&mut self, node: &Node) -> Option<Entry> {
        let [term_node, expansion, example_node, notes, tokens, usage_count, accepted_date] =
            self.values(node, "an entry", ENTRY_KEYS, 2);
        let term = self.text(term_node, "term", term_fault);
        let expansion = self.text(expansion, "expansion", expansion_fault);
        let [example, notes] = [(example_node, "example"), (notes, "notes")]
            .map(|(node, key)| self.text(node, key, line_fault));
        // One count, or one for each tokenizer.
        match tokens.and_then(Node::pairs) {
            Some(pairs) => pairs
                .iter()
                .for_each(|[_, count]| _ = self.text(Some(count), "tokens", count_fault)),
            None => _ = self.text(tokens, "tokens", count_fault),
        }
        self.text(usage_count, "usage_count", count_fault);
        self.text(accepted_date, "accepted_date", |text| {
            date::moment(text)
                .is_none()
                .then_some(("is no ISO 8601 date", "write it like 2026-05-13"))
        });
        let term = term?;
        if let Some(node) =
            example_node.filter(|_| example.is_some_and(|example| !example.contains(term)))
        {
            let message = format!("the example doesn't use its term {}", shown(term));
            self.problems.push(
                Problem::new("example-lacks-term", message, "use the term as it is spelled")
                    .at(node.at)
                    .warning(),
            );
        }
        let domain = self.domain.as_ref().map(|(domain, _)| domain.clone()).unwrap_or_default();
        let [example, notes] = [example, notes].map(|text| text.map(String::from));
        Some(Entry {
            term: Term { term: term.into(), expansion: expansion?.into(), domain, example, notes },
            at: term_node?.at,
        })
    }
}

type Fault = Option<(&'static str, &'static str)>;

pub(super) fn term_fault(term: &str) -> Fault {
    match term {
        "" => Some(("is empty", "give the term")),
        _ if term.contains(char::is_whitespace) => {
            Some(("has white space", "join its words with `-`"))
        }
        _ => dash_fault(term),
    }
}

pub(super) fn expansion_fault(expansion: &str) -> Fault {
    let is_short = expansion.trim().chars().nth(1).is_none();
    line_fault(expansion)
        .or(dash_fault(expansion))
        .or(is_short.then_some(("has fewer than 2 characters", "write the meaning out")))
}

fn dash_fault(text: &str) -> Fault {
    text.contains("--").then_some(("has `--`, which gives a reason in a note", "use one hyphen"))
}

fn line_fault(text: &str) -> Fault {
    text.contains(['\n', '\r']).then_some(("has a newline", "keep it to one line"))
}

fn count_fault(text: &str) -> Fault {
    (!is_digits(text)).then_some(("is not a count", "write a whole number"))
}
