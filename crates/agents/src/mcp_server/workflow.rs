//! The tools `run` and `resume`. The host is the agent: a task is a result, and its answer the next call.

use std::time::Duration;

use rmcp::model::ProgressNotificationParam;
use serde::Deserialize;
use serde_json::json;
use tersely_acl::{Answer, Event, Outcome, Problem, Runner, Stop, Task};
use tersely_rewrite::{Call, ToolResult};
use tokio::sync::{mpsc, oneshot};
use tracing::{debug, error};

use super::error::ToolError;
use super::{Context, Server, Stage};

/// How long `finally` steps may take after a cancellation.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);
/// A loop may have thousands of steps. The last ones say where a run got to.
const MAX_STEPS_SHOWN: usize = 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Run {
    program: String,
    dry_run: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Resume {
    id: String,
    ok: bool,
    result: Option<String>,
}

impl Server {
    pub(super) async fn run(&self, arguments: Run, context: &Context) -> Result<String, ToolError> {
        let Run { program, dry_run } = arguments;
        if dry_run == Some(true) {
            // A plan may ask the bus for its agents, which blocks.
            let runner = self.options.runner.clone();
            let planning = tokio::task::spawn_blocking(move || runner.plan(&program));
            return Ok(planning.await.map_err(ToolError::Panicked)??);
        }

        // A program that mentions a file may print it, so the rewriter must see the program.
        let call = Call::new("acl", &json!({"program": program}));
        let (steps, outcome) = self.execute(context, move |runner| runner.run(&program)).await?;
        self.report(steps, outcome, Some(call))
    }

    pub(super) async fn resume(
        &self,
        arguments: Resume,
        context: &Context,
    ) -> Result<String, ToolError> {
        let Resume { id, ok, result } = arguments;
        let text = result.unwrap_or_default();
        let answer = if ok { Answer::ok(text) } else { Answer::failed(text) };
        self.open_tasks.lock().remove(&id);

        let (steps, outcome) =
            self.execute(context, move |runner| runner.resume(&id, answer)).await?;
        self.report(steps, outcome, None)
    }

    /// Runs `work` on a thread, and gives the steps that it took with its outcome.
    async fn execute(
        &self,
        context: &Context,
        work: impl FnOnce(&Runner) -> Result<Outcome, Problem> + Send + 'static,
    ) -> Result<(Vec<String>, Outcome), ToolError> {
        let stop = Stop::default();
        let (step_sender, mut step_receiver) = mpsc::unbounded_channel();
        let runner = self.options.runner.clone().stop_on(&stop).observe(move |event| {
            let step = match event {
                Event::Step(step) => step.to_owned(),
                Event::Notice(notice) => format!("note: {notice}"),
                _ => return,
            };
            // This fails only if the call was dropped, and then nobody reads the steps.
            _ = step_sender.send(step);
        });

        let (running_guard, ended) = oneshot::channel::<()>();
        self.stop_on_cancellation(stop, context, ended);
        let thread = tokio::task::spawn_blocking(move || {
            let outcome = work(&runner);
            drop(running_guard);
            outcome
        });

        // The channel closes when the thread drops the runner.
        let mut steps = Vec::new();
        while let Some(step) = step_receiver.recv().await {
            notify_progress(context, steps.len() + 1, &step).await;
            steps.push(step);
        }

        let outcome = match thread.await {
            Ok(outcome) => outcome?,
            Err(error) => {
                error!("the thread that ran a workflow panicked");
                return Err(ToolError::Panicked(error));
            }
        };
        if let Outcome::Waiting(tasks) = &outcome {
            debug!(count = tasks.len(), "a run waits for the client to do its tasks");
            self.open_tasks.lock().extend(tasks.iter().map(|task| task.id.clone()));
        }
        Ok((steps, outcome))
    }

    /// Stops a run when its call is cancelled or the server closes.
    fn stop_on_cancellation(&self, stop: Stop, context: &Context, ended: oneshot::Receiver<()>) {
        let cancellation = context.ct.clone();
        let mut stage = self.stage.subscribe();
        let stopping = async move {
            tokio::select! {
                () = cancellation.cancelled() => {}
                _ = stage.wait_for(|stage| *stage == Stage::Closing) => {}
            }
            // The first request stops the run, and a later one its `finally` steps.
            loop {
                debug!("asking a run to stop");
                stop.request();
                tokio::time::sleep(CLEANUP_TIMEOUT).await;
            }
        };

        // This task outlives the call, so that no command outlives the server.
        tokio::spawn(async move {
            tokio::select! {
                () = stopping => {}
                _ = ended => {}
            }
        });
    }

    /// The text of the result. `call` is None for a resumed run, whose program isn't at hand.
    fn report(
        &self,
        steps: Vec<String>,
        outcome: Outcome,
        call: Option<Call>,
    ) -> Result<String, ToolError> {
        let is_success = matches!(outcome, Outcome::Done(_) | Outcome::Waiting(_));
        let mut lines = last_steps(steps);

        match outcome {
            Outcome::Done(output) => {
                lines.push("Done.".into());
                // Without the program, the output may be a file's text, which must stay exact.
                match &call {
                    Some(call) => lines.push(self.rewrite_output(output, call)),
                    None => lines.push(output),
                }
            }
            Outcome::Failed { reason, output, .. } => {
                lines.push(format!("Failed: {reason}"));
                lines.push(self.rewrite_output(output, &call.unwrap_or_else(Call::for_data)));
            }
            Outcome::Alerted(message) => lines.push(format!(
                "Alert: {message}\nAll work has stopped; correct nothing until the user has approved."
            )),
            Outcome::Waiting(tasks) => lines.extend(tasks.iter().map(describe_task)),
            _ => lines.push("Interrupted.".into()),
        }

        let text = lines.join("\n").trim_end().to_owned();
        if is_success { Ok(text) } else { Err(ToolError::RunFailed(text)) }
    }

    /// The output in fewer tokens, or as it is if the rewriter leaves it.
    fn rewrite_output(&self, output: String, call: &Call) -> String {
        let rewritten = self.options.rewriter.rewrite(&ToolResult::new(&output, call), None);
        rewritten.text.unwrap_or(output)
    }
}

async fn notify_progress(context: &Context, number: usize, step: &str) {
    let Some(token) = context.meta.get_progress_token() else { return };
    let progress = ProgressNotificationParam::new(token, number as f64).with_message(step);
    if context.peer.notify_progress(progress).await.is_err() {
        debug!("can't tell the client of a run's progress");
    }
}

fn last_steps(mut steps: Vec<String>) -> Vec<String> {
    let earlier = steps.len().saturating_sub(MAX_STEPS_SHOWN);
    // The count takes a line, so hiding one step would save nothing.
    if earlier > 1 {
        steps.splice(..earlier, [format!("({earlier} earlier steps)")]);
    }
    steps
}

fn describe_task(Task { id, prompt, .. }: &Task) -> String {
    format!("Task {id}\n{prompt}\n\nDo it, and then call resume with the id {id}.")
}
