//! Refuses to wrap a server that the host signs in to, as the proxy can't.

use tersely_proxy::mcp::asks_for_sign_in;

use crate::change_set::ChangeSet;
use crate::error::{Error, ErrorKind, Result};

/// A remote server whose entry has no credentials, and which may therefore need OAuth.
pub(crate) struct AnonymousServer {
    pub(super) name: String,
    pub(super) url: String,
}

/// Asks the server. One that can't be asked is wrapped all the same, with a note.
pub(crate) async fn check_sign_in(changes: &mut ChangeSet, server: &AnonymousServer) -> Result<()> {
    let AnonymousServer { name, url } = server;
    if url.contains("${") {
        note_unchecked(changes, name, "its URL has a variable");
        return Ok(());
    }

    tracing::debug!(server = name, "asking whether the server needs OAuth");
    match asks_for_sign_in(url).await {
        Ok(false) => Ok(()),
        Ok(true) => {
            let message = format!("can't wrap {name}: it needs OAuth, and the proxy can't sign in");
            let hint = "no file was changed; if it takes a key, add that to its headers first";
            Err(Error::new(ErrorKind::CannotWrap, message).with_hint(hint))
        }
        Err(cause) => {
            note_unchecked(changes, name, cause);
            Ok(())
        }
    }
}

fn note_unchecked(changes: &mut ChangeSet, name: &str, cause: impl std::fmt::Display) {
    changes.add_note(format!(
        "{name} could not be asked whether it needs OAuth, which the proxy lacks ({cause}). `tersely doctor` checks it."
    ));
}
