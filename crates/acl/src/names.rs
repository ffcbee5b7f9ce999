//! Resolves the name in a call: to a built-in function, a defined method, or a task for an agent.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::builtins::run_tests::TEST_METHOD;
use crate::builtins::{self, BUILTINS, Builtin};
use crate::problem::Problem;
use crate::properties::PROPERTIES;
use crate::quote::quoted;
use crate::spelling::nearest;
use crate::syntax::{Kind, Method, Node, parse_stored};

/// The scopes that belong to ACL itself. An unknown method of one is an error, not a task.
pub(crate) const RESERVED_SCOPES: [&str; 4] = ["project", "ACL", "session", "Promise"];

/// The objects that an agent knows without a declaration.
const STANDARD_OBJECTS: [&str; 4] = ["app", "server", "chrome", "browser"];

/// All that the project and the session define.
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
    /// The name with its scope, which the call may have left out.
    pub(crate) fn full_name<'n>(&'n self, called: &'n str) -> &'n str {
        match self {
            Self::Builtin(builtin) => builtin.name,
            Self::Method(method) => &method.name,
            Self::Delegated => called,
        }
    }

    pub(crate) fn check_argument_count(&self, called: &str, count: usize) -> Result<(), Problem> {
        let parameters: Vec<&str> = match self {
            Self::Builtin(builtin) => builtin.parameters.into(),
            Self::Method(method) => method.parameters.iter().map(String::as_str).collect(),
            Self::Delegated => return Ok(()),
        };

        let required = parameters.iter().filter(|name| !name.ends_with(['?', '…'])).count();
        let is_variadic = parameters.last().is_some_and(|last| last.ends_with('…'))
            || matches!(self, Self::Builtin(builtin) if builtin.is_agent_task());
        if count >= required && (count <= parameters.len() || is_variadic) {
            return Ok(());
        }

        let signature = format!("{}({})", self.full_name(called), parameters.join(", "));
        let plural = if count == 1 { "" } else { "s" };
        Err(Problem::new(
            "arguments",
            format!("`{signature}` is given {count} argument{plural}"),
            "give one for each parameter, with quotes around a text that has a comma",
        ))
    }
}

impl Names {
    /// Reads the sources of definitions. A later definition replaces an earlier one.
    pub(crate) fn from_sources(sources: &[String]) -> Self {
        let mut names = Self::default();
        for source in sources {
            for node in parse_stored(source) {
                names.add(&node);
            }
        }
        names
    }

    pub(crate) fn add(&mut self, node: &Node) {
        match &node.kind {
            Kind::Define(methods) => {
                for method in methods {
                    if builtins::find(&method.name).is_none_or(|builtin| builtin.is_replaceable) {
                        self.methods.insert(method.name.clone(), method.clone());
                    }
                }
            }
            Kind::Declare(name, value) => {
                self.objects.insert(name.clone(), (**value).clone());
            }
            _ => {}
        }
    }

    /// What a name means in a call. `stack` holds the methods that are running.
    pub(crate) fn lookup(
        &self,
        name: &str,
        stack: &[String],
        is_variable: impl FnOnce(&str) -> bool,
    ) -> Option<Meaning> {
        if let Some(meaning) = self.lookup_exact(name, stack) {
            return Some(meaning);
        }
        let Some((scope, _)) = name.split_once('.') else {
            return self.lookup_unscoped(name, stack);
        };

        if name == TEST_METHOD {
            return self.lookup_exact("test", stack);
        }
        if RESERVED_SCOPES.contains(&scope) {
            return None;
        }
        if STANDARD_OBJECTS.contains(&scope)
            || self.objects.contains_key(scope)
            || is_variable(scope)
        {
            return Some(Meaning::Delegated);
        }
        None
    }

    fn lookup_exact(&self, name: &str, stack: &[String]) -> Option<Meaning> {
        match (self.methods.get(name), builtins::find(name)) {
            // Within a method that replaces a built-in function, the name means that function.
            (Some(method), Some(builtin)) if stack.contains(&method.name) => {
                Some(Meaning::Builtin(builtin))
            }
            (Some(method), _) => Some(Meaning::Method(method.clone())),
            (None, builtin) => builtin.map(Meaning::Builtin),
        }
    }

    /// A name without a scope is the project's, or else that of the only scope that has it.
    fn lookup_unscoped(&self, name: &str, stack: &[String]) -> Option<Meaning> {
        if let Some(meaning) = self.lookup_exact(&format!("project.{name}"), stack) {
            return Some(meaning);
        }
        match self.in_any_scope(name)[..] {
            [only] => self.lookup_exact(only, stack),
            _ => None,
        }
    }

    /// The built-in functions that no method has replaced.
    pub(crate) fn builtins(&self) -> impl Iterator<Item = &'static Builtin> {
        BUILTINS.iter().filter(|builtin| !self.methods.contains_key(builtin.name))
    }

    fn callable(&self) -> impl Iterator<Item = &str> {
        let methods = self.methods.keys().map(String::as_str);
        methods.chain(self.builtins().map(|builtin| builtin.name))
    }

    /// The full names that are some scope followed by `name`.
    fn in_any_scope(&self, name: &str) -> Vec<&str> {
        self.callable()
            .filter(|full| full.split_once('.').is_some_and(|(_, rest)| rest == name))
            .collect()
    }

    /// The names under which `ACL.undef` may have stored a method.
    pub(crate) fn spellings(&self, name: &str) -> Vec<String> {
        let full_name = self.full_name(name);
        let unscoped = full_name.strip_prefix("project.").unwrap_or(&full_name);

        let mut spellings = vec![name.to_owned(), full_name.clone()];
        for other in [unscoped.to_owned(), format!("project.{unscoped}")] {
            // `note` and `project.note` are two functions, while `test` and `project.test` are one.
            let is_same = unscoped == "test" || self.full_name(&other) == full_name;
            if is_same || self.lookup(&other, &[], |_| false).is_none() {
                spellings.push(other);
            }
        }
        spellings
    }

    fn full_name(&self, name: &str) -> String {
        match self.lookup(name, &[], |_| false) {
            Some(meaning) => meaning.full_name(name).into(),
            None => name.into(),
        }
    }

    pub(crate) fn suggestion(&self, name: &str) -> Option<&str> {
        nearest(name, self.callable().chain(PROPERTIES))
    }

    /// The problem with a name that [`lookup`](Self::lookup) doesn't find.
    pub(crate) fn unknown_method(&self, name: &str) -> Problem {
        let candidates = self.in_any_scope(name);
        let hint = if candidates.len() > 1 {
            format!("say which: {}", candidates.join(" or "))
        } else if let Some(near) = self.suggestion(name) {
            format!("did you mean `{near}`?")
        } else {
            "ACL.list() shows the methods, and ACL.update() finds the project's; words in quotes go to an agent".into()
        };
        Problem::new("unknown-method", format!("there is no method {}", quoted(name)), hint)
    }

    /// Whether a name is one word that is neither a method nor a typo for one, and so a task for an agent.
    pub(crate) fn is_plain_word(&self, name: &str) -> bool {
        !name.contains('.') && self.in_any_scope(name).is_empty() && self.suggestion(name).is_none()
    }

    /// Whether `value > name` calls a function. Otherwise it sets a variable: `> deploy` must not deploy.
    pub(crate) fn takes_piped_value(&self, name: &str, stack: &[String]) -> bool {
        self.lookup(name, stack, |_| false)
            .is_some_and(|meaning| meaning.check_argument_count(name, 1).is_ok())
    }
}
