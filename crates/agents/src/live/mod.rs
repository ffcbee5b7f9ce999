//! Puts a model on the bus: it reads its mail, and answers by calling tools.

mod mail_tools;
mod prompt;
mod servers;
mod thread;
mod turn;
mod worker;

use std::fmt;
use std::sync::Arc;

use tersely_bus::{Agent, Bus};
use tersely_message::Dialect;
use tersely_message::a2al::Vocabulary;
use tersely_pack::Tokenizer;
use tokio::sync::mpsc;

use crate::model::{Failure, Model};
use crate::tools::Tools;
pub use servers::{Servers, StartError};
use worker::Worker;

/// How much an agent may do.
#[derive(Clone, Copy)]
pub struct Budget {
    /// Replies of the model.
    pub turns: i64,
    /// Tokens read and written.
    pub tokens: i64,
    /// Its own messages in one thread.
    pub replies: usize,
}

/// What a live agent is made of.
pub struct Live {
    /// The bus.
    pub bus: Bus,
    /// Who it is there.
    pub agent: Agent,
    /// What does its thinking.
    pub model: Model,
    /// What its user tells it.
    pub instructions: Option<String>,
    /// The terms that are explained to it where mail uses them.
    pub vocabulary: Vocabulary,
    /// What it can send.
    pub tools: Tools,
    /// Its other tools.
    pub servers: Servers,
    /// How many tokens of a thread it is shown, beside its task and the new message.
    pub history_tokens: usize,
    /// The dialect that it answers in, if it isn't free to choose.
    pub dialect: Option<Dialect>,
    /// When it stops.
    pub budget: Budget,
    /// Packs its mail, and counts where the provider doesn't.
    pub tokenizer: Tokenizer,
}

/// What an agent has used.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    /// Replies of the model.
    pub turns: i64,
    /// Tokens read and written.
    pub tokens: i64,
}

/// Why a live agent ended before its budget was spent.
#[derive(Debug)]
pub enum Error {
    /// Its tools can't be given to the provider.
    Tools(crate::Error),
    /// The provider fails, and would for any other message.
    Model(Failure),
    /// The bus fails.
    Bus(tersely_bus::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tools(error) => error.fmt(f),
            Self::Model(failure) => failure.fmt(f),
            Self::Bus(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl Live {
    fn notify(&self, text: &str) {
        (self.model.options.observer)(text);
    }

    /// If the tokenizer fails, each byte counts as a token, so that a budget still runs out.
    fn count_tokens(&self, text: &str) -> usize {
        self.tokenizer.count(text).unwrap_or(text.len())
    }

    /// Answers mail until the budget is spent or `stop` comes. A message is acknowledged once its answer is stored.
    ///
    /// # Errors
    ///
    /// The provider or the bus fails. The message in hand stays in the inbox.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<Spent, Error> {
        let (exit_sender, mut exit_receiver) = mpsc::unbounded_channel();
        let inbox = self.agent.inbox().packed(self.tokenizer.clone());
        let worker = Arc::new(Worker::new(self, exit_sender).map_err(Error::Tools)?);

        let mut exit = Ok(());
        let stop_or_exit = async {
            tokio::select! {
                Some(result) = exit_receiver.recv() => exit = result,
                () = stop => {}
            }
        };
        let served =
            inbox.serve_until(stop_or_exit, |delivery| worker.clone().handle(delivery)).await;

        // If both have failed, the worker failed first.
        exit?;
        served.map_err(Error::Bus)?;
        Ok(worker.spent())
    }
}
