//! When to send a request again, by the rules of the providers' own clients.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

/// A provider that asks for a longer pause has cut us off for now.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// From half a second to half a minute, and less by chance, so that agents don't return together.
pub(super) fn backoff(attempt: u32) -> Duration {
    Duration::from_secs_f64(
        (0.5 * 2_f64.powi(attempt.min(6) as i32)).min(30.0) * (1.0 - fastrand::f64() / 4.0),
    )
}

/// The pause before another attempt, if there should be one.
pub(super) fn after_refusal(
    status: StatusCode,
    headers: &HeaderMap,
    body: &Value,
    attempt: u32,
) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let is_passing = match header("x-should-retry") {
        Some(advice) => advice == "true",
        None => {
            (matches!(status.as_u16(), 408 | 409 | 429) || status.is_server_error())
                && body["error"]["code"] != "insufficient_quota"
        }
    };
    let seconds = |name, scale: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * scale).ok()
    };
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(header("retry-after")?)
            .ok()?;
        Duration::try_from(date.duration_since(jiff::Timestamp::now())).ok()
    };
    let asked = seconds("retry-after-ms", 0.001)
        .or_else(|| seconds("retry-after", 1.0))
        .or_else(until_date);
    Some(asked.unwrap_or_else(|| backoff(attempt)))
        .filter(|pause| is_passing && *pause <= LONGEST_PAUSE)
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
