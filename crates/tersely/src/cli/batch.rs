//! Work on many inputs, which one bad input doesn't stop.

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::Found;
use crate::cli::output::counted;
use crate::cli::read_input::Input;

pub(crate) struct Batch {
    noun: &'static str,
    is_many: bool,
    failed: usize,
}

impl Batch {
    /// Unless `is_many`, the one input's failure is the command's.
    pub(crate) fn new(noun: &'static str, is_many: bool) -> Self {
        Self { noun, is_many, failed: 0 }
    }

    /// The result of a step, or nothing once its failure is reported.
    pub(crate) fn passed<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(failure) if self.is_many => {
                failure.report();
                self.failed += 1;
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    pub(crate) fn read(&mut self, files: Vec<Found>) -> Result<Vec<Input>> {
        files.into_iter().filter_map(|file| self.passed(file.read()).transpose()).collect()
    }

    pub(crate) fn finish(self) -> Result<()> {
        match self.failed {
            0 => Ok(()),
            failed => {
                Err(Failure::new(format!("{} could not be converted", counted(failed, self.noun))))
            }
        }
    }
}
