//! The tools `run` and `resume`. The host is the agent: a task is a result, and its answer the next call.

use std::time::Duration;

use rmcp::model::ProgressNotificationParam;
use serde::Deserialize;
use serde_json::json;
use tersely_acl::{Answer, Event, Outcome, Problem, Runner, Stop};
use tersely_rewrite::{Call, ToolResult};
use tokio::sync::{mpsc, oneshot};

use super::handler::Context;
use super::{Server, Stage};

/// How long `finally` steps may take after a cancellation.
const CLEANING_UP: Duration = Duration::from_secs(10);
/// A loop may have thousands. The last ones say where a run got to.
const MOST_STEPS_SHOWN: usize = 30;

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
    pub(super) async fn run(
        &self,
        Run { program, dry_run }: Run,
        context: &Context,
    ) -> Result<String, String> {
        if dry_run == Some(true) {
            return self.options.runner.plan(&program).map_err(|problem| explained(&problem));
        }
        // A program that mentions a file may print it.
        let call = Call::new("acl", &json!({"program": program}));
        self.carry_out(context, Some(call), move |runner| runner.run(&program)).await
    }

    pub(super) async fn resume(
        &self,
        Resume { id, ok, result }: Resume,
        context: &Context,
    ) -> Result<String, String> {
        let answer = if ok { Answer::ok } else { Answer::failed }(result.unwrap_or_default());
        self.open_tasks.lock().remove(&id);
        self.carry_out(context, None, move |runner| runner.resume(&id, answer)).await
    }

    /// Without a `call`, only the output of a failure is known not to be a file.
    async fn carry_out(
        &self,
        context: &Context,
        call: Option<Call>,
        work: impl FnOnce(&Runner) -> Result<Outcome, Problem> + Send + 'static,
    ) -> Result<String, String> {
        let ((tell, mut told), stop) = (mpsc::unbounded_channel(), Stop::default());
        let runner = self.options.runner.clone().stop_on(&stop).observe(move |event| match event {
            Event::Step(step) => _ = tell.send(step.to_owned()),
            Event::Notice(notice) => _ = tell.send(format!("note: {notice}")),
            _ => {}
        });
        let (is_running, has_ended) = oneshot::channel::<()>();
        self.stop_when_unwanted(stop, context, has_ended);
        let running = tokio::task::spawn_blocking(move || (work(&runner), is_running).0);
        let mut steps = Vec::new();
        while let Some(step) = told.recv().await {
            if let Some(token) = context.meta.get_progress_token() {
                let progress = ProgressNotificationParam::new(token, steps.len() as f64 + 1.0);
                _ = context.peer.notify_progress(progress.with_message(&step)).await;
            }
            steps.push(step);
        }
        let outcome = running.await.map_err(|error| error.to_string())?;
        let outcome = outcome.map_err(|problem| explained(&problem))?;
        if let Outcome::Waiting(tasks) = &outcome {
            self.open_tasks.lock().extend(tasks.iter().map(|task| task.id.clone()));
        }

        let call = match outcome {
            Outcome::Failed { .. } => call.or(Some(Call::for_data())),
            Outcome::Done(_) => call,
            _ => None,
        };
        reported(steps, outcome, |output| match &call {
            Some(call) => self
                .options
                .rewriter
                .rewrite(&ToolResult::new(&output, call), None)
                .text
                .unwrap_or(output),
            None => output,
        })
    }

    /// On a task of its own, which outlives the call, so that no command outlives the server.
    fn stop_when_unwanted(&self, stop: Stop, context: &Context, has_ended: oneshot::Receiver<()>) {
        let (cancellation, mut stage) = (context.ct.clone(), self.stage.subscribe());
        let stopping = async move {
            tokio::select! {
                () = cancellation.cancelled() => {}
                _ = stage.wait_for(|stage| *stage == Stage::Closing) => {}
            }
            loop {
                stop.request();
                tokio::time::sleep(CLEANING_UP).await;
            }
        };
        tokio::spawn(async move {
            tokio::select! {
                () = stopping => {}
                _ = has_ended => {}
            }
        });
    }
}

fn explained(problem: &Problem) -> String {
    let place =
        problem.place().map(|place| format!("line {}, column {}: ", place.line, place.column));
    format!("{}{}; {}", place.unwrap_or_default(), problem.message(), problem.hint())
}

fn reported(
    mut lines: Vec<String>,
    outcome: Outcome,
    rewritten: impl Fn(String) -> String,
) -> Result<String, String> {
    if let Some(earlier @ 2..) = lines.len().checked_sub(MOST_STEPS_SHOWN) {
        lines.splice(..earlier, [format!("({earlier} earlier steps)")]);
    }
    let is_success = matches!(outcome, Outcome::Done(_) | Outcome::Waiting(_));
    match outcome {
        Outcome::Done(output) => lines.extend(["Done.".into(), rewritten(output)]),
        Outcome::Failed { reason, output, .. } => {
            lines.extend([format!("Failed: {reason}"), rewritten(output)]);
        }
        Outcome::Alerted(message) => lines.push(format!(
            "Alert: {message}\nAll work has stopped; correct nothing until the user has approved."
        )),
        Outcome::Waiting(tasks) => lines.extend(tasks.iter().map(|task| {
            format!(
                "Task {0}\n{1}\n\nDo it, and then call resume with the id {0}.",
                task.id, task.prompt
            )
        })),
        _ => lines.push("Interrupted.".into()),
    }
    let text = lines.join("\n").trim_end().to_owned();
    if is_success { Ok(text) } else { Err(text) }
}
