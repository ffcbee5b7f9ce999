//! `tersely run --list`, which a bare `tersely resume` shows too.

use serde_json::json;
use tersely::acl::WaitingRun;
use tersely::bus::internal::iso_time;

use crate::cli::failure::Result;
use crate::cli::show_team::age;
use crate::cli::workflow_options::RunOptions;
use crate::cli::{exit_status, output};

const MAX_PROGRAM_CHARS: usize = 60;

pub(crate) fn list(options: &RunOptions) -> Result<u8> {
    let runs = options.planner().waiting()?;

    if options.json {
        for WaitingRun { id, tasks, program, since, .. } in &runs {
            let since = iso_time(*since);
            output::json(&json!({"id": id, "tasks": tasks, "program": program, "since": since}))?;
        }
    } else if runs.is_empty() {
        output::note("No run waits.");
    } else {
        let mut rows = vec![output::row(&["RUN", "WAITS FOR", "SINCE", "WORKFLOW"])];
        for run in &runs {
            rows.push(vec![run.id.clone(), run.tasks.join(","), age(run.since), program_of(run)]);
        }
        output::data(&output::table(rows))?;
    }
    Ok(exit_status::SUCCESS)
}

/// The start of a run's program, on one line.
pub(crate) fn program_of(run: &WaitingRun) -> String {
    let words: Vec<_> = run.program.split_whitespace().collect();
    words.join(" ").chars().take(MAX_PROGRAM_CHARS).collect()
}
