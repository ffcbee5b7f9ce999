//! Function calling, through what `tersely::llm` exports.

mod tools;
