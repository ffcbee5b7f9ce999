//! For backends that call model APIs: smaller requests, and tools by which a model sends messages.
//!
//! ```
//! use tersely::llm::{Provider, Shrinker, Tools, shrink};
//!
//! let rows: Vec<_> = (0..9).map(|id| format!(r#"{{\"id\": {id}, \"state\": \"open\"}}"#)).collect();
//! let request = format!(r#"{{"messages":[{{"role":"tool","content":"[{}]"}}]}}"#, rows.join(", "));
//! assert!(shrink(&request)?.contains("# packed result 1"));
//!
//! let log = Shrinker::new().rewrite(&"WARN still waiting for a connection\n".repeat(40));
//! assert!(log.text.contains("40 times") && log.saving.saved() > 200);
//!
//! let tools = Tools::new();
//! assert!(tools.definitions(Provider::Anthropic)?.contains("send_command"));
//! let call = r#"{"to":"builder","command":"DO","fields":[{"key":"task","value":"build"}],"body":null}"#;
//! assert_eq!(tools.message("planner", "send_command", call)?.to_string(), "planner→builder:DO:task:build");
//! # Ok::<(), tersely::llm::Error>(())
//! ```

mod shrink;

pub use shrink::{Rewritten, Saving, Shrinker, shrink};
pub use tersely_agents::Error;
pub use tersely_agents::tools::{Provider, Tools};
