//! Opens the port of a server.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpListener;

use crate::cli::failure::{Failure, Result};

/// Listens on `ADDRESS:PORT`, or for a port alone on loopback. Also gives the address that was bound.
pub(crate) async fn on(address: &str) -> Result<(TcpListener, SocketAddr)> {
    bind(address).await.map_err(|error| cannot_listen(address, &error))
}

async fn bind(address: &str) -> io::Result<(TcpListener, SocketAddr)> {
    let listener = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?,
        Err(_) => TcpListener::bind(address).await?,
    };
    let bound = listener.local_addr()?;
    Ok((listener, bound))
}

fn cannot_listen(address: &str, error: &io::Error) -> Failure {
    let message = format!("can't listen on {address}: {error}");
    let is_misspelled = error.kind() == io::ErrorKind::InvalidInput;
    let failure = if is_misspelled { Failure::usage(message) } else { Failure::new(message) };
    failure.with_hint("--listen takes a port or ADDRESS:PORT, and port 0 is any that is free")
}
