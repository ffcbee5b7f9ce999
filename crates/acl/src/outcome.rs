//! How a run ended.

use serde::{Serialize, Serializer};

use crate::agent::Task;

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It succeeded, and its last step gave this.
    Done(String),
    /// A step failed, and nothing caught it.
    #[non_exhaustive]
    Failed {
        /// What failed, and how.
        reason: String,
        /// What the step gave.
        output: String,
    },
    /// `alert` stopped it, with this message.
    Alerted(String),
    /// A [`Stop`](crate::Stop) was requested.
    Stopped,
    /// The caller must do these, or answer their questions, and [`resume`](crate::Runner::resume) it with each.
    /// Concurrent branches give several.
    Waiting(Vec<Task>),
}

#[derive(Default, Serialize)]
struct Fields<'o> {
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'o str>,
    output: &'o str,
    tasks: &'o [Task],
}

/// An object with `status`, `output`, `tasks` and perhaps `reason`, as `tersely run --json` writes it.
impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let empty = Fields::default();
        let fields = match self {
            Self::Done(output) => Fields { status: "done", output, ..empty },
            Self::Failed { reason, output } => {
                Fields { status: "failed", reason: Some(reason), output, ..empty }
            }
            Self::Alerted(message) => Fields { status: "alerted", reason: Some(message), ..empty },
            Self::Waiting(tasks) => Fields { status: "waiting", tasks, ..empty },
            Self::Stopped => Fields { status: "interrupted", ..empty },
        };
        fields.serialize(serializer)
    }
}
