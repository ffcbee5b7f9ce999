//! Runs programs in scratch projects, with a real shell.

mod agents;
mod language;
mod projects;
mod safety;
mod sessions;
mod shell;
mod testing;

use std::path::PathBuf;

use tersely_acl::{Outcome, Runner, Task};

struct Project(tempfile::TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("CLAUDE.md", "");
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// A new one each time, as each process has.
    fn runner(&self) -> Runner {
        Runner::new(&self.0).home(self.path("home"))
    }

    /// The words that commands have added to `log` since the last call.
    fn log(&self) -> String {
        let words = self.read("log").split_whitespace().collect::<Vec<_>>().join(" ");
        self.write("log", "");
        words
    }

    #[track_caller]
    fn done(&self, program: &str) -> String {
        match self.runner().run(&spelled_out(program)) {
            Ok(Outcome::Done(output)) => output,
            other => panic!("{program}: {other:?}"),
        }
    }

    /// Why it failed, or was refused.
    #[track_caller]
    fn failed(&self, program: &str) -> String {
        match self.runner().run(&spelled_out(program)) {
            Ok(Outcome::Failed { reason, .. }) => reason,
            Err(problem) => problem.to_string(),
            other => panic!("{program}: {other:?}"),
        }
    }

    #[track_caller]
    fn tasks(&self, program: &str) -> Vec<Task> {
        match self.runner().run(&spelled_out(program)) {
            Ok(Outcome::Waiting(tasks)) => tasks,
            other => panic!("{program}: {other:?}"),
        }
    }
}

/// `@a` stands for a command that logs `a`, and `%a` for one that then fails.
fn spelled_out(program: &str) -> String {
    ('a'..='f').fold(program.into(), |program, c| {
        program
            .replace(&format!("@{c}"), &format!("exec(\"echo {c} >>log\")"))
            .replace(&format!("%{c}"), &format!("exec(\"echo {c} >>log; false\")"))
    })
}
