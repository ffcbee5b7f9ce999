//! The steps that run commands: `exec`, `test`, and the branch of `begin`.

use super::{Flow, Frame, Halt, Run, script_of};
use crate::effects::{Effects, Ending, Event, Ran, Shows};
use crate::names::Names;
use crate::problem::{Problem, brief, shown};
use crate::project::discover;
use crate::shell::{Script, Template};
use crate::syntax::Node;
use crate::testing::{self, Report, results};
use crate::value::Value;

/// The command of `project.test`, or else the one that the build files give.
pub(crate) fn test_command(effects: &dyn Effects, names: &Names) -> Option<String> {
    let defined =
        names.methods.get("project.test").and_then(|method| method.command()).map(String::from);
    let command = defined.or_else(|| {
        discover(effects)
            .0
            .into_iter()
            .find(|found| found.name == "test")
            .map(|found| found.command)
    });
    command.filter(|command| !testing::is_placeholder(effects, command))
}

impl Run<'_> {
    pub(super) fn check_exec_allowed(&self, frame: &Frame) -> Flow<()> {
        match self.allows_exec || frame.stack.iter().any(|name| name != "retry") {
            true => Ok(()),
            false => Err(Halt::Fault(
                "`exec` is not allowed here; only the project's methods can run commands".into(),
            )),
        }
    }

    pub(super) fn script(
        &self,
        arguments: &[Node],
        piped: Option<Value>,
        frame: &Frame,
    ) -> Flow<Script> {
        self.check_exec_allowed(frame)?;
        let script = script_of(
            arguments,
            self.allows_exec,
            piped,
            |node| self.value(node, frame),
            |name| self.variable(name, frame),
        )?;
        Ok(script.map_err(Problem::from)?)
    }

    fn command(&self, script: &Script, shows: Shows, frame: &Frame) -> Flow<Ran> {
        self.check_writable(frame, "a command")?;
        self.gate("exec", frame)?;
        self.effect(frame, "command", || {
            let shown = script.shown();
            self.effects.tell(Event::Step(&format!("$ {shown}")));
            let ran = self.effects.run(script, shows, &frame.stop);
            self.done.lock().push(format!(
                "$ {} ({})",
                brief(&shown, 200),
                if ran.ending == Ending::Exited(0) { "ok" } else { "failed" }
            ));
            if ran.ending == Ending::Stopped { Err(Halt::Stopped) } else { Ok(ran) }
        })
    }

    pub(super) fn exec(&self, script: &Script, frame: &Frame) -> Flow {
        let Ran { ending, stdout, stderr, output, log } =
            self.command(script, Shows { stdout: !frame.is_captured, stderr: true }, frame)?;
        let (code, failure) = match ending {
            Ending::Exited(code) => {
                (Value::number(code), (code != 0).then(|| format!("exited with {code}")))
            }
            Ending::Broke(why) => (Value::number(-1), Some(why)),
            Ending::Stopped => return Err(Halt::Stopped),
        };
        let output = results::without_colour(&output);
        let errors = Value::json(&failure.as_ref().map_or(Vec::new(), |why| {
            Some(results::errors(&output)).filter(|lines| !lines.is_empty()).unwrap_or(vec![why])
        }));
        let text = if failure.is_some() { output.clone() } else { stdout.clone() };
        let fields = [
            ("ok", Value::Bool(failure.is_none())),
            ("code", code),
            ("stdout", Value::Text(stdout)),
            ("stderr", Value::Text(stderr)),
            ("output", Value::Text(output)),
            ("failures", errors.clone()),
            ("errors", errors),
            ("log", log.map_or(Value::Nothing, Value::Text)),
        ];
        let (value, method) =
            (Value::record(text, fields), frame.stack.iter().rfind(|name| *name != "retry"));
        let Some(why) = failure else { return Ok(value) };
        Err(Halt::Failed(
            format!(
                "{}{} {why}",
                method.map_or(String::new(), |name| format!("{name}: ")),
                shown(&script.shown())
            ),
            value,
        ))
    }

    pub(super) fn test(&self, pattern: Option<&str>, frame: &Frame) -> Flow {
        let (names, is_within) =
            (self.names(), frame.stack.iter().any(|name| name == "project.test"));
        self.gate("project.test", frame)?;
        // A test method with a pattern of its own, or with several steps, is run as it is.
        if let Some(method) = names.methods.get("project.test").filter(|method| {
            !is_within && (method.command().is_none() || !method.parameters.is_empty())
        }) {
            if pattern.is_some() && method.parameters.is_empty() {
                return Err(Halt::Fault(
                    "project.test takes no pattern; define it as project.test(pattern?) to say how"
                        .into(),
                ));
            }
            return self.method(
                method,
                &Vec::from_iter(pattern.map(|pattern| Value::Text(pattern.into()))),
                &frame.captured(),
            );
        }
        let mut report = self.run_tests(pattern, frame)?;
        if report.as_ref().is_none_or(|report| report.has_no_tests)
            && self.effect(frame, "has-agent", || Ok(self.effects.has_agent()))?
        {
            self.write_tests(pattern, frame)?;
            report = self.run_tests(pattern, frame)?;
        }
        let Report { value, failure, .. } = report.ok_or_else(|| {
            Halt::failed("the project has no command for tests; define project.test")
        })?;
        failure.map_or(Ok(value.clone()), |why| Err(Halt::Failed(format!("test: {why}"), value)))
    }

    fn run_tests(&self, pattern: Option<&str>, frame: &Frame) -> Flow<Option<Report>> {
        let find = || {
            test_command(self.effects, &self.names())
                .map(|command| testing::script(self.effects, &command, pattern))
                .transpose()
        };
        let Some(script) = self.effect(frame, "test-command", || find().map_err(Halt::Fault))?
        else {
            return Ok(None);
        };
        Ok(Some(testing::report(&self.command(
            &script,
            Shows { stdout: false, stderr: false },
            frame,
        )?)))
    }

    /// Makes a branch named for a goal, and gives its name.
    pub(super) fn branch(&self, goal: &str, frame: &Frame) -> Flow<String> {
        let words = goal.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let slug = words.take(8).collect::<Vec<_>>().join("-").to_lowercase();
        let slug = if slug.is_empty() { "task" } else { &slug[..slug.floor_char_boundary(60)] };
        let frame = &frame.captured();
        let taken = self
            .exec(
                &Script::new("git for-each-ref --format='%(refname:lstrip=2)' refs/heads"),
                frame,
            )?
            .text();
        let mut names =
            std::iter::once(slug.to_owned()).chain((2..).map(|number| format!("{slug}-{number}")));
        let name = names
            .find(|name| !taken.lines().any(|own| own.split('/').next() == Some(name)))
            .unwrap_or_default();
        let checkout = Template::with_word("git checkout -q -b", &name).map_err(Problem::from)?;
        self.exec(&checkout, frame).map(|_| name)
    }
}
