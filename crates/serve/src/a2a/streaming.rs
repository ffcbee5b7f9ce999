//! `SendStreamingMessage` and `SubscribeToTask`

use a2a::{
    A2AError, JsonRpcId, JsonRpcResponse, SendMessageRequest, StreamResponse,
    SubscribeToTaskRequest, Task, TaskArtifactUpdateEvent, TaskState, TaskStatusUpdateEvent,
};
use axum::response::Response;
use axum::response::sse::Event;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::Instant;
use tracing::debug;

use super::service::{MAX_WAIT, Service};
use super::task::Exchange;
use super::{Result, rpc};
use crate::response::{event_stream, json_event};

pub(super) async fn send(
    service: Service,
    id: JsonRpcId,
    request: SendMessageRequest,
) -> Result<Response> {
    let wait_permit = service.caller.begin_waiting()?;
    let exchange = service.deliver(&request).await?;
    Ok(open(service, id, exchange, wait_permit))
}

pub(super) async fn subscribe(
    service: Service,
    id: JsonRpcId,
    request: SubscribeToTaskRequest,
) -> Result<Response> {
    let wait_permit = service.caller.begin_waiting()?;
    let exchange = service.exchange(&request.id).await?;
    if exchange.is_over() {
        let message = format!("task {} is over; GetTask gives it", request.id);
        return Err(A2AError::unsupported_operation(message));
    }
    Ok(open(service, id, exchange, wait_permit))
}

fn open(
    service: Service,
    id: JsonRpcId,
    exchange: Exchange,
    wait_permit: OwnedSemaphorePermit,
) -> Response {
    let (events, response) = event_stream();
    let stream = TaskStream { service, id, events };

    tokio::spawn(async move {
        tokio::select! {
            followed = stream.follow(exchange) => {
                if let Err(error) = followed {
                    stream.send(rpc::failure(&stream.id, error)).await;
                }
            }
            () = stream.events.closed() => debug!("the client of a task's stream has left"),
        }
        drop(wait_permit);
    });
    response
}

struct TaskStream {
    service: Service,
    /// The id of the request, which each event repeats.
    id: JsonRpcId,
    events: mpsc::Sender<Event>,
}

impl TaskStream {
    /// Sends the task, and then each change, until the task is over or needs input.
    async fn follow(&self, mut exchange: Exchange) -> Result<()> {
        let deadline = Instant::now() + MAX_WAIT;
        let task = self.service.hand_over(&exchange, None).await;
        self.send(rpc::success(&self.id, StreamResponse::Task(task))).await;

        while let Some(changed) = self.service.wait_for_change(&exchange, deadline).await? {
            exchange = changed;
            // Updates carry no history.
            let task = self.service.hand_over(&exchange, Some(0)).await;
            for update in updates(task) {
                self.send(rpc::success(&self.id, update)).await;
            }
            if exchange.status().state == TaskState::InputRequired {
                break;
            }
        }
        Ok(())
    }

    async fn send(&self, response: JsonRpcResponse) {
        // This fails only if the client has left, and then `open` ends the stream.
        _ = self.events.send(json_event(&response)).await;
    }
}

/// An update for each artifact, and last one for the status.
fn updates(task: Task) -> Vec<StreamResponse> {
    let mut updates = Vec::new();
    for artifact in task.artifacts.into_iter().flatten() {
        updates.push(StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
            task_id: task.id.clone(),
            context_id: task.context_id.clone(),
            artifact,
            append: None,
            last_chunk: Some(true),
            metadata: None,
        }));
    }

    updates.push(StreamResponse::StatusUpdate(TaskStatusUpdateEvent {
        task_id: task.id,
        context_id: task.context_id,
        status: task.status,
        metadata: None,
    }));
    updates
}
