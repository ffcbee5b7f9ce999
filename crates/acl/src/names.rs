//! What a name means: a built-in function, a defined method, or a task for an agent.

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use tersely_rewrite::covers;

use crate::problem::{Problem, shown};
use crate::syntax::{Kind, Method, Node, parse};

/// A built-in function's name, its parameters, and what it does.
pub(crate) type Builtin = (&'static str, &'static [&'static str], &'static str);

pub(crate) const BUILTINS: [Builtin; 23] = [
    ("exec", &["command", "argument…"], "run a shell command"),
    ("test", &["pattern?"], "run the tests; gives .passed, .failures, .errors"),
    ("fetch", &["url"], "HTTP GET; gives .content, .status, .headers"),
    ("retry", &[], "run the last failed step again"),
    ("note", &["message"], "save for all projects"),
    ("project.note", &["message"], "save for this project"),
    ("alert", &["message"], "stop all work"),
    ("on", &["event", "action"], "handle alert, error or complete"),
    ("begin", &["goal"], "make a git branch; an agent plans"),
    ("fix", &["issue?"], "an agent mends it"),
    ("refactor", &["targets", "direction?"], "an agent changes it, between two test runs"),
    ("think", &["issue"], "an agent analyses it, read-only"),
    ("review", &["target?"], "an agent reviews it, read-only"),
    ("docs", &["targets?"], "an agent documents it"),
    ("session.summary", &[], "an agent sums up the session"),
    ("session.insights", &[], "an agent draws lessons from it"),
    ("ACL.init", &[], "find the project's methods and write them down"),
    ("ACL.update", &[], "find them again"),
    ("ACL.load", &[], "read the definitions again"),
    ("ACL.list", &[], "list all methods"),
    ("ACL.undef", &["method…"], "disable methods for the session"),
    ("Promise.all", &["step…"], "run at once, and wait for all"),
    ("Promise.race", &["step…"], "run at once, and stop the rest when one ends"),
];

pub(crate) const PROPERTIES: [&str; 5] =
    ["project.name", "project.root", "project.config", "session.id", "session.duration"];

/// A project may say in its own way what these do.
const REPLACEABLE: [&str; 9] = [
    "test",
    "begin",
    "fix",
    "refactor",
    "think",
    "review",
    "docs",
    "session.summary",
    "session.insights",
];

const STANDARD_OBJECTS: [&str; 4] = ["app", "server", "chrome", "browser"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    pub(crate) methods: BTreeMap<String, Arc<Method>>,
    /// What the files declare with `obj` or `:=`.
    pub(crate) objects: BTreeMap<String, Node>,
}

pub(crate) enum Meaning {
    Builtin(&'static Builtin),
    Method(Arc<Method>),
    /// A method that nothing defines, of an object that an agent knows.
    Delegated,
}

impl Meaning {
    /// Its name with its scope.
    pub(crate) fn name<'n>(&'n self, called: &'n str) -> &'n str {
        match self {
            Self::Builtin(builtin) => builtin.0,
            Self::Method(method) => &method.name,
            Self::Delegated => called,
        }
    }

    pub(crate) fn check_count(&self, called: &str, count: usize) -> Result<(), Problem> {
        let parameters: Vec<&str> = match self {
            Self::Builtin(builtin) => builtin.1.into(),
            Self::Method(method) => method.parameters.iter().map(String::as_str).collect(),
            Self::Delegated => return Ok(()),
        };
        let required =
            parameters.iter().filter(|parameter| !parameter.ends_with(['?', '…'])).count();
        let takes_more = parameters.last().is_some_and(|last| last.ends_with('…'))
            || (matches!(self, Self::Builtin(_)) && is_judgement(self.name(called)));
        if count >= required && (count <= parameters.len() || takes_more) {
            return Ok(());
        }
        let message = format!(
            "`{}({})` is given {count} argument{}",
            self.name(called),
            parameters.join(", "),
            if count == 1 { "" } else { "s" }
        );
        Err(Problem::new(
            "arguments",
            message,
            "give one for each parameter, with quotes around a text that has a comma",
        ))
    }
}

pub(crate) fn is_judgement(name: &str) -> bool {
    name != "test" && REPLACEABLE.contains(&name)
}

pub(crate) fn builtin(name: &str) -> Option<&'static Builtin> {
    let name = if name == "ACL.scan" { "ACL.update" } else { name };
    BUILTINS.iter().find(|builtin| builtin.0 == name)
}

/// The known name that a mistyped one is close to.
pub(crate) fn nearest<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let last = |name: &str| {
        name.rsplit('.').next().unwrap_or(name).to_lowercase().chars().take(100).collect::<String>()
    };
    let whole: String = name.to_lowercase().chars().take(100).collect();
    let distances = |own: &'k str| {
        (
            strsim::osa_distance(&last(name), &last(own)),
            strsim::osa_distance(&whole, &own.to_lowercase()),
            own,
        )
    };
    let (distance, _, nearest) = known.map(distances).min()?;
    (distance <= (last(name).chars().count() / 3).max(1)).then_some(nearest)
}

impl Names {
    /// Reads sources that have been checked. A later definition replaces an earlier one.
    pub(crate) fn of(sources: &[String]) -> Self {
        let mut names = Self::default();
        sources
            .iter()
            .flat_map(|source| parse(source).unwrap_or_default())
            .for_each(|node| names.add(&node));
        names
    }

    pub(crate) fn add(&mut self, node: &Node) {
        match &node.kind {
            Kind::Define(methods) => {
                let is_allowed = |method: &&Arc<Method>| {
                    builtin(&method.name).is_none() || REPLACEABLE.contains(&&*method.name)
                };
                self.methods.extend(
                    methods
                        .iter()
                        .filter(is_allowed)
                        .map(|method| (method.name.clone(), method.clone())),
                );
            }
            Kind::Declare(name, value) => _ = self.objects.insert(name.clone(), (**value).clone()),
            _ => {}
        }
    }

    /// `stack` is the methods that are running: within its replacement, a name is the built-in one.
    pub(crate) fn resolve(
        &self,
        name: &str,
        stack: &[String],
        is_variable: impl FnOnce(&str) -> bool,
    ) -> Result<Meaning, Problem> {
        let exact = |name: &str| match (self.methods.get(name), builtin(name)) {
            (Some(_), Some(builtin)) if stack.iter().any(|running| running == name) => {
                Some(Meaning::Builtin(builtin))
            }
            (Some(method), _) => Some(Meaning::Method(method.clone())),
            (None, builtin) => builtin.map(Meaning::Builtin),
        };
        let found = match name.split_once('.') {
            Some((scope, _)) => exact(name).or_else(|| {
                let is_own = matches!(scope, "project" | "ACL" | "session" | "Promise");
                let is_object = !is_own
                    && (STANDARD_OBJECTS.contains(&scope)
                        || self.objects.contains_key(scope)
                        || is_variable(scope));
                is_object
                    .then_some(Meaning::Delegated)
                    .or_else(|| exact("test").filter(|_| name == "project.test"))
            }),
            None => {
                exact(name).or_else(|| exact(&format!("project.{name}"))).or_else(|| {
                    match self.scoped(name)[..] {
                        [only] => exact(only),
                        _ => None,
                    }
                })
            }
        };
        found.ok_or_else(|| self.unknown(name))
    }

    fn all(&self) -> impl Iterator<Item = &str> {
        self.methods.keys().map(String::as_str).chain(
            BUILTINS
                .iter()
                .map(|builtin| builtin.0)
                .filter(|name| !self.methods.contains_key(*name)),
        )
    }

    fn scoped(&self, name: &str) -> Vec<&str> {
        self.all().filter(|own| own.split_once('.').is_some_and(|(_, own)| own == name)).collect()
    }

    pub(crate) fn suggestion(&self, name: &str) -> Option<&str> {
        nearest(name, self.all().chain(PROPERTIES))
    }

    fn unknown(&self, name: &str) -> Problem {
        let hint = match (&self.scoped(name)[..], self.suggestion(name)) {
            (several @ [_, _, ..], _) => format!("say which: {}", several.join(" or ")),
            (_, Some(near)) => format!("did you mean `{near}`?"),
            _ => "ACL.list() shows the methods, and ACL.update() finds the project's; words in quotes go to an agent".into(),
        };
        Problem::new("unknown-method", format!("there is no method {}", shown(name)), hint)
    }

    /// Whether a step is one word that is no method and no slip for one, and so a task for an agent.
    pub(crate) fn is_plain_word(&self, node: &Node) -> bool {
        matches!(&node.kind, Kind::Name(word) if !word.contains('.') && self.scoped(word).is_empty() && self.suggestion(word).is_none())
    }
}
