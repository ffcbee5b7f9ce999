//! `ListTasks`

use std::cmp::Reverse;

use a2a::{A2AError, ListTasksRequest, ListTasksResponse, Task, TaskState};
use tersely_bus::MessageId;

use super::service::Service;
use super::task::Exchange;
use super::{Result, a2a_error, non_empty};

/// How many of a caller's last tasks are listed.
const MAX_TASKS: usize = 1000;
const DEFAULT_PAGE_SIZE: i32 = 50;
const MAX_PAGE_SIZE: i32 = 100;

/// A task's position in the list. The token of a page is the cursor of the last task before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cursor {
    /// When the task's status was set.
    millis: i64,
    id: MessageId,
}

impl Cursor {
    fn of(exchange: &Exchange) -> Self {
        let millis = exchange.status().timestamp.map_or(0, |time| time.timestamp_millis());
        Self { millis, id: exchange.opener.id() }
    }

    fn from_token(token: &str) -> Result<Self> {
        if let Some((millis, id)) = token.split_once('.')
            && let Ok(millis) = millis.parse()
            && let Ok(id) = id.parse()
        {
            return Ok(Self { millis, id });
        }
        Err(A2AError::invalid_params("the pageToken is not one of this server"))
    }

    fn token(self) -> String {
        format!("{}.{}", self.millis, self.id)
    }
}

pub(super) async fn list(
    service: &Service,
    request: ListTasksRequest,
) -> Result<ListTasksResponse> {
    let page_size = request.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
    if !(1..=MAX_PAGE_SIZE).contains(&page_size) {
        return Err(A2AError::invalid_params(format!(
            "expected 1 to {MAX_PAGE_SIZE} as pageSize, found {page_size}"
        )));
    }
    let after = non_empty(&request.page_token).map(Cursor::from_token).transpose()?;

    let mut exchanges = recent_exchanges(service).await?;
    exchanges.retain(|exchange| matches_filters(exchange, &request));
    exchanges.sort_by_cached_key(|exchange| Reverse(Cursor::of(exchange)));

    // The newest come first, so earlier pages have the greater cursors.
    let start = match after {
        Some(after) => exchanges.partition_point(|exchange| Cursor::of(exchange) >= after),
        None => 0,
    };
    let end = exchanges.len().min(start + page_size as usize);
    let page = &exchanges[start..end];

    // An empty token marks the last page.
    let next_page_token = match page.last() {
        Some(last) if end < exchanges.len() => Cursor::of(last).token(),
        _ => String::new(),
    };
    Ok(ListTasksResponse {
        tasks: page.iter().map(|exchange| listed_task(exchange, &request)).collect(),
        next_page_token,
        page_size,
        total_size: exchanges.len() as i32,
    })
}

async fn recent_exchanges(service: &Service) -> Result<Vec<Exchange>> {
    let index = &service.shared.index;
    let caller = service.caller.agent.name();
    let ids = index.current().await.map_err(a2a_error)?.openers(caller, &service.agent, MAX_TASKS);
    let openers = index.letters(&ids).await.map_err(a2a_error)?;
    service.exchanges(openers).await
}

fn matches_filters(exchange: &Exchange, request: &ListTasksRequest) -> bool {
    if non_empty(&request.context_id).is_some_and(|context| context != exchange.context) {
        return false;
    }

    let status = exchange.status();
    if let Some(state) = &request.status
        && *state != TaskState::Unspecified
        && *state != status.state
    {
        return false;
    }

    // None is less than any time, so a request without this filter matches.
    request.status_timestamp_after <= status.timestamp
}

fn listed_task(exchange: &Exchange, request: &ListTasksRequest) -> Task {
    let mut task = exchange.task(request.history_length);
    if request.include_artifacts != Some(true) {
        task.artifacts = None;
    } else if task.artifacts.is_none() {
        // A client that asks for artifacts gets the field, even if it is empty.
        task.artifacts = Some(Vec::new());
    }
    task
}
