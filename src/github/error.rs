//! Why a request to GitHub failed, in the terms that its callers decide on.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode};
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// GitHub understood, and did nothing.
    #[error("GitHub answered {status}: {message}")]
    Refused { status: u16, message: String },
    /// A server error or a lost connection: a write may or may not have happened.
    #[error("{0}")]
    Uncertain(String),
    #[error("GitHub's rate limit is spent, and lifts in {} s", .0.as_secs())]
    RateLimited(Duration),
    #[error("GitHub's reply was not understood: {0}")]
    Garbled(String),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// A missing permission shows as any of these.
    pub fn is_denial(&self) -> bool {
        matches!(self.status(), Some(401 | 403 | 404))
    }

    pub fn says(&self, words: &str) -> bool {
        self.to_string().to_lowercase().contains(words)
    }

    /// None for a reply that reports success. `attempt` counts from 0.
    pub(super) fn of_reply(
        status: StatusCode,
        headers: &HeaderMap,
        body: &Value,
        attempt: u32,
    ) -> Option<Self> {
        // GraphQL reports its failures, limits included, inside a 200.
        if status.is_success() && body["errors"][0]["message"].is_null() {
            return None;
        }
        let message = message_of(status, body);
        Some(match rate_limit_wait(status, headers, &message, attempt) {
            Some(wait) => Self::RateLimited(wait),
            None if status.is_server_error() => {
                Self::Uncertain(format!("GitHub answered {}: {message}", status.as_u16()))
            }
            None => Self::Refused {
                status: status.as_u16(),
                message,
            },
        })
    }
}

/// `errors` holds strings in some replies and objects in others.
fn message_of(status: StatusCode, body: &Value) -> String {
    let details = body["errors"].as_array().into_iter().flatten();
    let details = details.filter_map(|error| error.as_str().or(error["message"].as_str()));
    let parts: Vec<&str> = body["message"]
        .as_str()
        .into_iter()
        .chain(details)
        .collect();
    match parts.is_empty() {
        true => status.canonical_reason().unwrap_or("no reason").to_owned(),
        false => parts.join("; ").chars().take(500).collect(),
    }
}

fn rate_limit_wait(
    status: StatusCode,
    headers: &HeaderMap,
    message: &str,
    attempt: u32,
) -> Option<Duration> {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<u64>().ok();
    let message = message.to_lowercase();
    let named = message.contains("rate limit") || message.contains("submitted too quickly");
    if !named && !matches!(status.as_u16(), 403 | 429) {
        return None;
    }
    let until_reset = || {
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs();
        let reset = number("x-ratelimit-reset")?;
        (number("x-ratelimit-remaining")? == 0).then(|| reset.saturating_sub(now).max(1))
    };
    let unstated = (named || status.as_u16() == 429).then(|| 60 << attempt);
    let seconds = number("retry-after").or_else(until_reset).or(unstated)?;
    Some(Duration::from_secs(seconds))
}
