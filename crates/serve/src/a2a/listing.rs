//! `ListTasks`

use std::cmp::Reverse;

use a2a::{A2AError, ListTasksRequest, ListTasksResponse, Task, TaskState};
use tersely_bus::MessageId;

use super::desk::Desk;
use super::task::Exchange;
use super::{Result, refused};

/// How many of a caller's last tasks are listed.
const MOST_TASKS: usize = 1000;
const PAGE: i32 = 50;
const LARGEST_PAGE: i32 = 100;

/// When its status was set, and its id. The token of a page is that of the task before it.
fn place_of(exchange: &Exchange) -> (i64, MessageId) {
    (exchange.status().timestamp.map_or(0, |time| time.timestamp_millis()), exchange.opener.id())
}

fn place_in(token: &str) -> Result<(i64, MessageId)> {
    let place = token.split_once('.').and_then(|(time, id)| time.parse().ok().zip(id.parse().ok()));
    place.ok_or_else(|| A2AError::invalid_params("the pageToken is not one of this server"))
}

fn is_chosen(exchange: &Exchange, request: &ListTasksRequest) -> bool {
    let status = exchange.status();
    request
        .context_id
        .as_ref()
        .is_none_or(|context| context.is_empty() || *context == exchange.context)
        && request
            .status
            .as_ref()
            .is_none_or(|state| *state == TaskState::Unspecified || *state == status.state)
        && request.status_timestamp_after <= status.timestamp
}

pub(super) async fn list(desk: &Desk, request: ListTasksRequest) -> Result<ListTasksResponse> {
    let page_size = request.page_size.unwrap_or(PAGE);
    if !(1..=LARGEST_PAGE).contains(&page_size) {
        return Err(A2AError::invalid_params(format!(
            "expected 1 to {LARGEST_PAGE} as pageSize, found {page_size}"
        )));
    }
    let (index, after) = (
        &desk.shared.index,
        request
            .page_token
            .as_deref()
            .filter(|token| !token.is_empty())
            .map(place_in)
            .transpose()?,
    );
    let ids = index.current().await.map_err(refused)?.openers(
        desk.caller.agent.name(),
        &desk.agent,
        MOST_TASKS,
    );
    let mut all = desk.exchanges(index.letters(&ids).await.map_err(refused)?).await?;
    all.retain(|exchange| is_chosen(exchange, &request));
    all.sort_by_cached_key(|exchange| Reverse(place_of(exchange)));
    let rest = &all
        [all.partition_point(|exchange| after.is_some_and(|after| place_of(exchange) >= after))..];
    let (page, later) = rest.split_at(rest.len().min(page_size as usize));
    let shown = |exchange: &Exchange| {
        let task = exchange.task(request.history_length);
        Task {
            artifacts: (request.include_artifacts == Some(true))
                .then(|| task.artifacts.unwrap_or_default()),
            ..task
        }
    };
    let next = page.last().filter(|_| !later.is_empty()).map(place_of);
    Ok(ListTasksResponse {
        tasks: page.iter().map(shown).collect(),
        next_page_token: next.map(|(time, id)| format!("{time}.{id}")).unwrap_or_default(),
        page_size,
        total_size: all.len() as i32,
    })
}
