//! Files of answers, a line of JSON each: those that a run keeps to resume from, and those given to `--score`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use tersely_agents::eval::{Answer, Task};
use tersely_system::hash::short_hash;
use tersely_system::state::StateFolder;
use tracing::debug;

use crate::cli::failure::{Failure, Result};
use crate::cli::model_options::ModelOptions;
use crate::cli::output;
use crate::cli::read_input::Input;

/// Answers by the id of their task.
pub(super) type Answers = HashMap<String, Answer>;

/// Reads the file of `--score`.
pub(super) fn read(path: &Path, tasks: &[Task]) -> Result<Answers> {
    let input = Input::read(Some(path))?;

    let mut answers = Answers::new();
    for parsed in serde_json::Deserializer::from_str(&input.text).into_iter::<Answer>() {
        let answer = parsed.map_err(|error| {
            input
                .refuse(&error.to_string())
                .with_hint(r#"a line looks like {"id":"…","answer":"1: 14\n2: \"open\""}"#)
        })?;
        answers.insert(answer.id.clone(), answer);
    }

    let answered = tasks.iter().filter(|task| answers.contains_key(&task.id)).count();
    if answered == 0 {
        return Err(input.refuse("it answers none of these tasks").with_hint(
            "give the same files, --seed, --questions and --max-file-tokens as to --export",
        ));
    }
    if answered < answers.len() {
        let others = output::counted(answers.len() - answered, "answer");
        output::note(&format!("{others} are for other tasks, and don't count."));
    }
    Ok(answers)
}

/// The file of all that one model has answered in this project.
pub(super) struct AnswerFile {
    file: File,
    path: PathBuf,
}

impl AnswerFile {
    /// Also gives the answers of earlier runs that can be used again.
    pub(super) fn open(model: &ModelOptions) -> Result<(Self, Answers)> {
        let model_hash = short_hash(&format!("{:?} {:?}", model.model, model.base_url));
        let name = format!("eval/{model_hash}.jsonl");
        let state = StateFolder::of_project(Path::new(".")).map_err(Failure::new)?;
        let path = state.locate(&name).map_err(Failure::new)?;
        let mut file = state.append_to(&name).map_err(Failure::new)?;

        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|error| cannot_keep(&path, &error))?;

        // A run that was killed may have left half a line.
        if !bytes.is_empty() && !bytes.ends_with(b"\n") {
            file.write_all(b"\n").map_err(|error| cannot_keep(&path, &error))?;
        }
        Ok((Self { file, path }, whole_answers(&bytes)))
    }

    pub(super) fn add(&mut self, answer: &Answer) -> Result<()> {
        let line = output::to_json(answer)? + "\n";
        self.file.write_all(line.as_bytes()).map_err(|error| cannot_keep(&self.path, &error))
    }
}

/// Skips answers that are damaged or were cut off, so that their tasks are asked again.
fn whole_answers(bytes: &[u8]) -> Answers {
    let mut answers = Answers::new();
    for line in bytes.split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
        match serde_json::from_slice::<Answer>(line) {
            Ok(answer) if answer.is_cut_off => {}
            Ok(answer) => {
                answers.insert(answer.id.clone(), answer);
            }
            // The error's text may quote the answer.
            Err(error) => debug!(kind = ?error.classify(), "skipping a damaged answer"),
        }
    }
    answers
}

fn cannot_keep(path: &Path, error: &std::io::Error) -> Failure {
    Failure::new(format!("can't keep the answers in {}: {error}", path.display()))
}
