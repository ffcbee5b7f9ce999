//! Runs ACL on a thread of its own.
//!
//! An agent of the other language is never called from here. It asks for the next event, and answers the tasks.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Once};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tersely::Value;
use tersely::acl::{Agent, Answer, Runner, Stop, Task};
use tersely::bus::internal::iso_time;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::fault::{Fault, Result};
use crate::json::{duration, parse_options, to_json};

/// How often a task that waits for its answer looks whether it is still wanted.
const STOP_POLL: Duration = Duration::from_millis(20);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    folder: PathBuf,
    session: Option<String>,
    timeout: Option<f64>,
    allow_exec: bool,
    has_agent: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    Run { program: String },
    Resume { task: String, answer: Reply },
    AnswerQuestion { task: String, reply: String },
    Cancel { id: String },
    Plan { program: String },
    Waiting {},
}

/// What an agent's function gave.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    /// A model's own words, which may say how the task went.
    Words(String),
    Ok(String),
    Failed(String),
    Question(String),
    /// JSON text. The members of an object become the properties of the step's result.
    Data(String),
}

impl Reply {
    /// Without the `task`, words are the result of a task that was done.
    fn into_answer(self, task: Option<&Task>) -> Answer {
        match self {
            Self::Words(text) => {
                let stated = task.and_then(|task| Answer::from_words(task, &text));
                stated.unwrap_or_else(|| Answer::ok(text))
            }
            Self::Ok(text) => Answer::ok(text),
            Self::Failed(text) => Answer::failed(text),
            Self::Question(text) => Answer::question(text),
            Self::Data(json) => match json.parse() {
                Ok(Value::Map(fields)) => Answer::ok(json).with_fields(fields),
                _ => Answer::ok(json),
            },
        }
    }
}

/// One call of a runner, which has begun. Clones share it, and dropping the last stops it.
#[derive(Clone)]
pub struct Workflow(Arc<Running>);

struct Running {
    events: tokio::sync::Mutex<UnboundedReceiver<Event>>,
    bridge: Bridge,
    stop: Stop,
    is_stopped: Arc<AtomicBool>,
}

enum Event {
    /// A task, and what says that its answer is no longer wanted.
    Task(Task, Stop),
    Abandoned(String),
    /// The result of the call, as JSON.
    End(Result<String>),
}

/// The agent that the interpreter calls. It passes each task on as an event.
#[derive(Clone)]
struct Bridge {
    events: UnboundedSender<Event>,
    /// By the id of the task.
    waiting: Arc<Mutex<HashMap<String, mpsc::Sender<Reply>>>>,
}

impl Agent for Bridge {
    fn perform(&self, task: &Task, stop: &Stop) -> Answer {
        let (sender, replies) = mpsc::channel();
        self.waiting.lock().insert(task.id.clone(), sender);

        let mut instructed = task.clone();
        instructed.prompt = format!("{}\n\n{}", task.prompt, Answer::INSTRUCTIONS);
        self.tell(Event::Task(instructed, stop.clone()));

        while !stop.is_requested() && !self.events.is_closed() {
            match replies.recv_timeout(STOP_POLL) {
                Ok(reply) => return reply.into_answer(Some(task)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.waiting.lock().remove(&task.id);
        self.tell(Event::Abandoned(task.id.clone()));
        Answer::failed("it was stopped")
    }
}

impl Bridge {
    fn tell(&self, event: Event) {
        // If the workflow was dropped, nobody is left to hear it.
        _ = self.events.send(event);
    }
}

impl Settings {
    fn runner(self, bridge: &Bridge) -> Result<Runner> {
        if !self.folder.is_dir() {
            return Err(Fault::option(&format!("{} is not a folder", self.folder.display())));
        }

        let mut runner = Runner::new(self.folder).allow_exec(self.allow_exec);
        if let Some(session) = self.session {
            runner = runner.session(session);
        }
        if let Some(seconds) = self.timeout {
            runner = runner.timeout(duration(seconds)?);
        }
        if self.has_agent {
            runner = runner.agent(bridge.clone());
        }
        Ok(runner)
    }
}

impl Call {
    /// Its result as JSON.
    fn perform(self, runner: &Runner) -> Result<String> {
        Ok(match self {
            Self::Run { program } => to_json(&runner.run(&program)?),
            Self::Resume { task, answer } => {
                to_json(&runner.resume(&task, answer.into_answer(None))?)
            }
            Self::AnswerQuestion { task, reply } => {
                to_json(&runner.answer_question(&task, &reply)?)
            }
            Self::Cancel { id } => to_json(&runner.cancel(&id)?),
            Self::Plan { program } => to_json(&runner.plan(&program)?),
            Self::Waiting {} => {
                let runs = runner.waiting()?.into_iter().map(|run| {
                    let since = iso_time(run.since);
                    json!({"id": run.id, "tasks": run.tasks, "program": run.program, "since": since})
                });
                to_json(&runs.collect::<Vec<_>>())
            }
        })
    }
}

impl Workflow {
    /// Begins a call, as in `{"run": {"program": "test()"}}`.
    pub fn start(settings: &str, call: &str) -> Result<Self> {
        let call: Call = parse_options(call)?;
        let (sender, events) = unbounded_channel();
        let bridge = Bridge { events: sender, waiting: Arc::default() };
        let running = Running {
            events: events.into(),
            bridge: bridge.clone(),
            stop: Stop::default(),
            is_stopped: Arc::default(),
        };

        let runner = running.stoppable(parse_options::<Settings>(settings)?.runner(&bridge)?);
        let thread = std::thread::Builder::new().spawn(move || {
            bridge.tell(Event::End(call.perform(&runner)));
        });
        thread.map_err(Fault::lost)?;
        Ok(Self(Arc::new(running)))
    }

    /// The next event: a `task` to answer, the id of one that is `abandoned`, or the `end` with the call's result.
    ///
    /// Cancelling it loses nothing.
    pub async fn next(&self) -> Result<String> {
        let mut events = self.0.events.lock().await;
        loop {
            match events.recv().await.expect("the bridge holds a sender") {
                // An agent that does one task at a time finds others waiting, and each costs a call to a model.
                Event::Task(_, stop) if stop.is_requested() => {}
                Event::Task(task, _) => return Ok(json!({"task": task}).to_string()),
                Event::Abandoned(id) => return Ok(json!({"abandoned": id}).to_string()),
                Event::End(result) => return Ok(format!(r#"{{"end":{}}}"#, result?)),
            }
        }
    }

    /// Answers a task. If the task was abandoned, the answer is dropped.
    pub fn answer(&self, task: &str, reply: &str) -> Result<()> {
        let reply = parse_options(reply)?;
        if let Some(waiting) = self.0.bridge.waiting.lock().remove(task) {
            // The task may have been abandoned this moment.
            _ = waiting.send(reply);
        }
        Ok(())
    }

    /// Ends the run as Ctrl-C would. Its `finally` steps still run, and its end is still to come.
    pub fn stop(&self) {
        self.0.request_stop();
    }
}

impl Running {
    fn stoppable(&self, runner: Runner) -> Runner {
        let stop = self.stop.clone();
        let is_stopped = self.is_stopped.clone();
        let first_event = Once::new();

        // A runner ignores requests from before its run began, so such a request is made again.
        runner.stop_on(&self.stop).observe(move |_| {
            first_event.call_once(|| {
                if is_stopped.load(Ordering::SeqCst) {
                    stop.request();
                }
            });
        })
    }

    fn request_stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        self.stop.request();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.request_stop();
    }
}
