//! Works through many inputs, and goes on after a bad one.

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::FoundFile;
use crate::cli::output::counted;
use crate::cli::read_input::Input;

pub(crate) struct Batch {
    /// What one input is called, such as "line".
    noun: &'static str,
    is_many: bool,
    failures: usize,
}

impl Batch {
    /// Unless `is_many`, a failure of the only input is the failure of the command.
    pub(crate) fn new(noun: &'static str, is_many: bool) -> Self {
        Self { noun, is_many, failures: 0 }
    }

    /// Gives the value of a step. If it failed for one of many inputs, reports that and gives `None`.
    pub(crate) fn keep_going<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(failure) => {
                self.fail(failure)?;
                Ok(None)
            }
        }
    }

    /// Reports and counts the failure of one of many inputs. The failure of an only input is returned.
    pub(crate) fn fail(&mut self, failure: Failure) -> Result<()> {
        if !self.is_many {
            return Err(failure);
        }
        failure.report();
        self.failures += 1;
        Ok(())
    }

    pub(crate) fn read(&mut self, files: Vec<FoundFile>) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for file in files {
            if let Some(input) = self.keep_going(file.read())? {
                inputs.push(input);
            }
        }
        Ok(inputs)
    }

    /// Fails if any input did.
    pub(crate) fn finish(self) -> Result<()> {
        if self.failures == 0 {
            return Ok(());
        }
        Err(Failure::new(format!("{} could not be converted", counted(self.failures, self.noun))))
    }
}
