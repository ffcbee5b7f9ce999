//! Opens the port of a server.

use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpListener;

use crate::cli::failure::{Failure, Result};

/// A port alone is one of loopback.
pub(crate) async fn on(address: &str) -> Result<(TcpListener, SocketAddr)> {
    let listener = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await,
        Err(_) => TcpListener::bind(address).await,
    };
    listener.and_then(|listener| listener.local_addr().map(|bound| (listener, bound))).map_err(
        |error| {
            let message = format!("can't listen on {address}: {error}");
            let is_misspelled = error.kind() == std::io::ErrorKind::InvalidInput;
            if is_misspelled { Failure::usage(message) } else { Failure::new(message) }
                .with_hint("--listen takes a port or ADDRESS:PORT, and port 0 is any that is free")
        },
    )
}
