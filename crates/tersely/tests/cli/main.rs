//! Runs the real binary in a scratch folder.

mod audit;
mod bench;
mod bus;
mod count;
#[cfg(target_os = "linux")]
mod full_disk;
mod http;
mod install;
#[cfg(unix)]
mod launch;
mod logging;
#[cfg(unix)]
mod manual;
mod mcp_client;
mod mcp_server;
mod messages;
mod models;
mod notes;
mod pack;
#[cfg(unix)]
mod proxy;
mod reference;
mod scratch;
mod serve;
mod serve_limits;
mod sharing;
#[cfg(unix)]
mod state;
#[cfg(unix)]
mod team;
#[cfg(unix)]
mod team_under_fire;
mod unpack;
mod workflows;
