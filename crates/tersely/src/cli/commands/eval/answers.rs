//! Files of answers, a line of JSON each: those that a run keeps to resume from, and those given to `--score`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use tersely_agents::eval::{Answer, Task};
use tersely_system::hash::short_hash;
use tersely_system::state::StateFolder;

use crate::cli::failure::{Failure, Result};
use crate::cli::model_options::ModelOptions;
use crate::cli::output;
use crate::cli::read_input::Input;

pub(super) fn read(path: &Path, tasks: &[Task]) -> Result<HashMap<String, Answer>> {
    let (input, mut answers) = (Input::read(Some(path))?, HashMap::new());
    for answer in serde_json::Deserializer::from_str(&input.text).into_iter::<Answer>() {
        let answer = answer.map_err(|error| {
            input
                .refuse(&error.to_string())
                .with_hint(r#"a line looks like {"id":"…","answer":"1: 14\n2: \"open\""}"#)
        })?;
        answers.insert(answer.id.clone(), answer);
    }
    match tasks.iter().filter(|task| answers.contains_key(&task.id)).count() {
        0 => {
            return Err(input.refuse("it answers none of these tasks").with_hint(
                "give the same files, --seed, --questions and --max-file-tokens as to --export",
            ));
        }
        known if known < answers.len() => output::note(&format!(
            "{} are for other tasks, and don't count.",
            output::counted(answers.len() - known, "answer")
        )),
        _ => {}
    }
    Ok(answers)
}

/// All that one model has answered in this project.
pub(super) struct Log {
    file: File,
    path: PathBuf,
}

fn unwritable(path: &Path, error: &std::io::Error) -> Failure {
    Failure::new(format!("can't keep the answers in {}: {error}", path.display()))
}

impl Log {
    pub(super) fn open(
        model: &ModelOptions,
        is_fresh: bool,
    ) -> Result<(Self, HashMap<String, Answer>)> {
        let name = short_hash(&format!("{:?} {:?}", model.model, model.base_url));
        let name = format!("eval/{name}.jsonl");
        let state = StateFolder::of_project(Path::new(".")).map_err(Failure::new)?;
        let path = state.locate(&name).map_err(Failure::new)?;
        let mut file = state.append_to(&name).map_err(Failure::new)?;

        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|error| unwritable(&path, &error))?;
        // A run that was killed may have left half a line.
        if bytes.last().is_some_and(|last| *last != b'\n') {
            file.write_all(b"\n").map_err(|error| unwritable(&path, &error))?;
        }

        let answers = bytes
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice::<Answer>(line).ok());
        let answers = answers
            .filter(|answer| !is_fresh && !answer.is_cut_off)
            .map(|answer| (answer.id.clone(), answer))
            .collect();
        Ok((Self { file, path }, answers))
    }

    pub(super) fn add(&mut self, answer: &Answer) -> Result<()> {
        self.file
            .write_all((output::to_json(answer)? + "\n").as_bytes())
            .map_err(|error| unwritable(&self.path, &error))
    }
}
