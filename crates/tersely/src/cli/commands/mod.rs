//! A module for each command.
//!
//! To add one, write a module with `Args` and `run`. Then name it in `HELP`, `Command` and `dispatch` of `cli`.

pub(crate) mod ack;
pub(crate) mod agent;
pub(crate) mod attest;
pub(crate) mod audience;
pub(crate) mod audit;
pub(crate) mod bench;
pub(crate) mod check;
pub(crate) mod codebook;
pub(crate) mod completions;
pub(crate) mod context;
pub(crate) mod count;
pub(crate) mod dead;
pub(crate) mod decode;
pub(crate) mod demo;
pub(crate) mod doctor;
pub(crate) mod encode;
pub(crate) mod eval;
pub(crate) mod expand;
pub(crate) mod gateway;
pub(crate) mod hook;
pub(crate) mod inbox;
pub(crate) mod install;
pub(crate) mod launch;
pub(crate) mod log;
pub(crate) mod mcp;
pub(crate) mod pack;
pub(crate) mod prompt;
pub(crate) mod prune;
pub(crate) mod recv;
pub(crate) mod release;
pub(crate) mod reserve;
pub(crate) mod resume;
pub(crate) mod run;
pub(crate) mod send;
pub(crate) mod serve;
pub(crate) mod shrink;
pub(crate) mod stats;
pub(crate) mod status;
pub(crate) mod tasks;
pub(crate) mod tell;
pub(crate) mod tools;
pub(crate) mod uninstall;
pub(crate) mod unpack;
pub(crate) mod vocab;
