//! Stdio that tells what became of an answer, so that mail is acknowledged only once it is shown.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{Stdin, Stdout};
use tokio::sync::{mpsc, watch};

use super::Stage;
use tersely_system::lines::LONGEST_LINE;

#[derive(PartialEq)]
pub(super) enum Fate {
    Written,
    /// It was cancelled, or could not be written.
    Lost,
}

/// The requests whose answers are watched.
#[derive(Clone, Default)]
pub(super) struct Answers(Arc<Mutex<HashMap<RequestId, mpsc::UnboundedSender<Fate>>>>);

impl Answers {
    pub(super) fn watch(&self, request: RequestId) -> mpsc::UnboundedReceiver<Fate> {
        let ((sender, fates), mut watched) = (mpsc::unbounded_channel(), self.0.lock());
        watched.retain(|_, sender| !sender.is_closed());
        watched.insert(request, sender);
        fates
    }

    fn tell(&self, request: Option<&RequestId>, fate: Fate) {
        _ = request.and_then(|request| self.0.lock().get(request)?.send(fate).ok());
    }
}

pub(super) struct Stdio {
    inner: AsyncRwTransport<RoleServer, Stdin, Stdout>,
    answers: Answers,
    stage: watch::Sender<Stage>,
}

impl Stdio {
    pub(super) fn new(answers: Answers, stage: watch::Sender<Stage>) -> Self {
        let inner = AsyncRwTransport::new_server(tokio::io::stdin(), tokio::io::stdout());
        Self { inner: inner.with_max_line_length(LONGEST_LINE), answers, stage }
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
        let (sending, answers) = (self.inner.send(message), self.answers.clone());
        async move {
            let sent = sending.await;
            answers.tell(request.as_ref(), if sent.is_ok() { Fate::Written } else { Fate::Lost });
            sent
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.inner.receive().await;
        match &message {
            Some(JsonRpcMessage::Notification(sent)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &sent.notification {
                    self.answers.tell(cancelled.params.request_id.as_ref(), Fate::Lost);
                }
            }
            None => _ = self.stage.send_replace(Stage::InputEnded),
            _ => {}
        }
        message
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.inner.close().await
    }
}
