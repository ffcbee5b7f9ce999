//! Stdio that reports whether a response was written, so that mail is acknowledged only once the client has it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tersely_system::lines::LONGEST_LINE;
use tokio::io::{Stdin, Stdout};
use tokio::sync::{mpsc, watch};
use tracing::debug;

use super::Stage;

/// What happened to the response to a request. `Lost` may follow `Written`.
#[derive(PartialEq)]
pub(super) enum ResponseEvent {
    Written,
    /// The request was cancelled, or the response could not be written.
    Lost,
}

/// The requests whose responses are watched.
#[derive(Clone, Default)]
pub(super) struct ResponseTracker(
    Arc<Mutex<HashMap<RequestId, mpsc::UnboundedSender<ResponseEvent>>>>,
);

impl ResponseTracker {
    pub(super) fn watch(&self, request: RequestId) -> mpsc::UnboundedReceiver<ResponseEvent> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut watchers = self.0.lock();
        // Nothing else removes the watchers that have finished.
        watchers.retain(|_, watcher| !watcher.is_closed());
        watchers.insert(request, sender);
        receiver
    }

    fn report(&self, request: &RequestId, event: ResponseEvent) {
        if let Some(watcher) = self.0.lock().get(request) {
            // This fails only if the watcher has settled its mail already.
            _ = watcher.send(event);
        }
    }
}

pub(super) struct Stdio {
    inner: AsyncRwTransport<RoleServer, Stdin, Stdout>,
    responses: ResponseTracker,
    stage: watch::Sender<Stage>,
}

impl Stdio {
    pub(super) fn new(responses: ResponseTracker, stage: watch::Sender<Stage>) -> Self {
        let inner = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout());
        Self { inner: inner.with_max_line_length(LONGEST_LINE), responses, stage }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = std::io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let request = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            _ => None,
        };
        let sending = self.inner.send(message);
        let responses = self.responses.clone();

        async move {
            let sent = sending.await;
            let event = match &sent {
                Ok(()) => ResponseEvent::Written,
                Err(error) => {
                    debug!(kind = ?error.kind(), "can't write to the client");
                    ResponseEvent::Lost
                }
            };
            if let Some(request) = request {
                responses.report(&request, event);
            }
            sent
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let Some(message) = self.inner.receive().await else {
            debug!("the client's input has ended");
            self.stage.send_replace(Stage::InputEnded);
            return None;
        };

        if let JsonRpcMessage::Notification(received) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &received.notification
            && let Some(request) = &cancelled.params.request_id
        {
            self.responses.report(request, ResponseEvent::Lost);
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.inner.close().await
    }
}
