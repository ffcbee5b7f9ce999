//! When to send a request again, by the rules of the providers' own clients.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

/// If a provider asks for a longer pause than this, the request fails at once.
const MAX_PAUSE: Duration = Duration::from_secs(600);

/// A pause that doubles with each attempt, from half a second to half a minute.
pub(super) fn backoff(attempt: u32) -> Duration {
    let seconds = (0.5 * 2_f64.powi(attempt.min(6) as i32)).min(30.0);
    // Jitter keeps agents that failed together from retrying together.
    let jitter = 1.0 - fastrand::f64() / 4.0;
    Duration::from_secs_f64(seconds * jitter)
}

/// The pause before another attempt, or None if there should be no other.
pub(super) fn after_refusal(
    status: StatusCode,
    headers: &HeaderMap,
    body: &Value,
    attempt: u32,
) -> Option<Duration> {
    if !is_transient(status, headers, body) {
        return None;
    }

    let pause = requested_pause(headers).unwrap_or_else(|| backoff(attempt));
    if pause <= MAX_PAUSE { Some(pause) } else { None }
}

fn is_transient(status: StatusCode, headers: &HeaderMap, body: &Value) -> bool {
    if let Some(advice) = header(headers, "x-should-retry") {
        return advice == "true";
    }
    // An empty account has the status of a rate limit, but waiting doesn't help.
    if body["error"]["code"] == "insufficient_quota" {
        return false;
    }
    matches!(status.as_u16(), 408 | 409 | 429) || status.is_server_error()
}

/// The pause that the provider asks for. A header that can't be read counts as absent.
fn requested_pause(headers: &HeaderMap) -> Option<Duration> {
    if let Some(milliseconds) = header(headers, "retry-after-ms")
        && let Some(pause) = parse_pause(milliseconds, 0.001)
    {
        return Some(pause);
    }

    // `Retry-After` is a number of seconds or a date.
    let retry_after = header(headers, "retry-after")?;
    parse_pause(retry_after, 1.0).or_else(|| time_until(retry_after))
}

fn header<'h>(headers: &'h HeaderMap, name: &str) -> Option<&'h str> {
    headers.get(name)?.to_str().ok()
}

fn parse_pause(number: &str, seconds_per_unit: f64) -> Option<Duration> {
    let units: f64 = number.parse().ok()?;
    Duration::try_from_secs_f64(units * seconds_per_unit).ok()
}

/// None for a date in the past.
fn time_until(date: &str) -> Option<Duration> {
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok()?;
    Duration::try_from(date.duration_since(jiff::Timestamp::now())).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pause(status: u16, headers: &[(&'static str, &str)], code: &str) -> Option<Duration> {
        let headers = headers
            .iter()
            .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
            .collect();
        after_refusal(status.try_into().unwrap(), &headers, &json!({"error": {"code": code}}), 0)
    }

    #[test]
    fn the_provider_says_whether_and_when() {
        assert_eq!(pause(429, &[("retry-after", "7")], ""), Some(Duration::from_secs(7)));
        assert_eq!(
            pause(529, &[("retry-after", "7"), ("retry-after-ms", "250")], ""),
            Some(Duration::from_millis(250))
        );
        for is_backoff in [
            pause(500, &[("retry-after", "-1")], ""),
            pause(400, &[("x-should-retry", "true")], ""),
        ] {
            assert!((375..=500).contains(&is_backoff.unwrap().as_millis()));
        }
        assert_eq!(pause(401, &[], ""), None);
        assert_eq!(pause(429, &[], "insufficient_quota"), None);
        assert_eq!(pause(503, &[("x-should-retry", "false")], ""), None);
        assert_eq!(pause(429, &[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")], ""), None);
    }
}
