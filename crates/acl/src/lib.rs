//! Runs ACL workflows: exact where a program can be, and handed to an agent where judgement is needed.
//!
//! Most programs use this as `tersely::acl`, which exports the same items.
//!
//! ```
//! use tersely_acl::{Answer, Outcome, Runner};
//!
//! # let project = tempfile::tempdir().unwrap();
//! let runner = Runner::new(&project);
//! let Outcome::Waiting(tasks) = runner.run(r#"exec("exit 1").catch(fix("the build")) && exec("echo on")"#)? else {
//!     panic!("`fix` needs an agent");
//! };
//! assert_eq!(runner.resume(&tasks[0].id, Answer::ok("mended"))?, Outcome::Done("on\n".into()));
//! # Ok::<(), tersely_acl::Problem>(())
//! ```

mod agent;
mod builtins;
mod effects;
mod eval;
mod json_in_output;
mod names;
mod outcome;
mod plan;
mod problem;
mod project;
mod prompt;
mod properties;
mod quote;
mod runner;
mod session;
mod shell;
mod spelling;
mod stop;
mod syntax;
mod testing;
mod threads;
mod value;

pub use agent::{Agent, Answer, Task, Team};
pub use effects::Event;
pub use outcome::Outcome;
pub use problem::Problem;
pub use runner::{Runner, WaitingRun};
pub use stop::Stop;
pub use syntax::is_acl;
