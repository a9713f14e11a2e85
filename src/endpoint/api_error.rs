//! Reads a server's error, in whichever shape it comes, and classifies it.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::words::shortened;

const MAX_MESSAGE_CHARS: usize = 400;

const OVERFLOW_WORDS: [&str; 17] = [
    "context_length_exceeded",
    "exceed_context_size_error",
    "exceeds the context window",
    "exceeds the available context",
    "prompt is too long",
    "exceed context limit",
    "input is too long",
    "input token count",
    "maximum context length",
    "maximum model length",
    "than the context length",
    "reduce the length of the messages",
    "request too large",
    "context length is only",
    "context length of only",
    "context size has been exceeded",
    ">= n_ctx",
];

/// The text that precedes the limit in those messages.
const LIMIT_PREFIXES: [&str; 8] = [
    "context length is only",
    ">= n_ctx:",
    "maximum context length is",
    "maximum model length of",
    "tokens >",
    "tokens allowed",
    "context length of only",
    ": limit",
];

const REFUSAL_CODES: [&str; 4] = [
    "cyber_policy",
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
];

#[derive(Debug)]
pub(super) struct ApiError {
    /// For an error inside a 200, the status that it should have had.
    pub status: u16,
    pub was_inside_success: bool,
    pub message: String,
    pub param: String,
    pub retry_after: Option<Duration>,
    /// The error's code, type and message in lower case.
    words: String,
    error: Value,
    should_retry: Option<bool>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum ErrorKind {
    Refusal,
    Overflow {
        limit: Option<u64>,
    },
    OutOfCredit,
    RateLimit,
    /// May succeed if retried.
    Transient,
    /// The key, the address or the model's name is wrong, so every request would fail.
    Configuration,
    /// Only this request is at fault.
    Request,
}

impl ApiError {
    /// None when the response is no error. `body` is a string when it was not JSON.
    pub fn of(status: u16, headers: &HeaderMap, body: &Value) -> Option<Self> {
        // Gemini wraps its error in a list.
        let body = body.get(0).unwrap_or(body);
        let choice = &body["choices"][0];
        let inner = error_member(body);
        let succeeded = (200..300).contains(&status);
        let failed_midway = choice["finish_reason"] == "error" || body["object"] == "error";
        if succeeded && inner.is_none() && !failed_midway {
            return None;
        }
        let error = inner.unwrap_or(body);
        let said = [error, &error["message"], &error["detail"]]
            .into_iter()
            .find_map(Value::as_str);
        let mut message = match said {
            Some(text) => text.to_owned(),
            None if succeeded && inner.is_none() => "the reply ended in an error".to_owned(),
            None => error.to_string(),
        };
        // OpenRouter passes on the provider's own words here.
        if let Some(raw) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {raw}");
        }
        let words = format!("{} {} {message}", error["code"], error["type"]).to_lowercase();
        let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
        Some(Self {
            status: if succeeded {
                implied_status(error, &words)
            } else {
                status
            },
            was_inside_success: succeeded,
            message: one_line(&message),
            param: error["param"].as_str().unwrap_or_default().to_owned(),
            retry_after: retry_after(header("retry-after-ms"), header("retry-after"), error),
            should_retry: header("x-should-retry").and_then(|value| value.parse().ok()),
            words,
            error: error.clone(),
        })
    }

    pub fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.words.contains(word))
    }

    pub fn code(&self) -> &str {
        let code = self.error["code"].as_str();
        code.or(self.error["type"].as_str()).unwrap_or_default()
    }

    pub fn kind(&self) -> ErrorKind {
        let error = &self.error;
        let is_coded = |code: &str| error["code"] == code || error["type"] == code;
        let daily_quota = self.status == 429 && error["details"].to_string().contains("PerDay");
        let spend_cap = error["details"]["error_code"] == "enforced_spend_limit_reached";
        match self.status {
            _ if REFUSAL_CODES.into_iter().any(is_coded) => ErrorKind::Refusal,
            _ if is_coded("insufficient_quota") || daily_quota || spend_cap => {
                ErrorKind::OutOfCredit
            }
            // Gemini's rate limit also speaks of an input token count.
            429 if !self.mentions(&["request too large"]) => match self.should_retry {
                Some(false) => ErrorKind::Request,
                _ => ErrorKind::RateLimit,
            },
            status if status == 413 || self.mentions(&OVERFLOW_WORDS) => ErrorKind::Overflow {
                limit: self.limit(),
            },
            402 if self.retry_after.is_some() => ErrorKind::RateLimit,
            402 => ErrorKind::OutOfCredit,
            400 if self.mentions(&["credit balance"]) => ErrorKind::OutOfCredit,
            400 if self.mentions(&["api key not valid", "invalid_api_key"]) => {
                ErrorKind::Configuration
            }
            _ if self.should_retry == Some(true) || is_coded("tool_use_failed") => {
                ErrorKind::Transient
            }
            300..400 | 401 | 404 | 405 | 407 => ErrorKind::Configuration,
            408 | 409 | 500.. if self.should_retry.is_none() => ErrorKind::Transient,
            _ => ErrorKind::Request,
        }
    }

    /// The number that follows this lower-case text in the message.
    pub fn number_after(&self, prefix: &str) -> Option<u64> {
        let rest = self
            .words
            .split_once(prefix)?
            .1
            .trim_start_matches([' ', '(']);
        let number = rest.chars().take_while(|c| c.is_ascii_digit() || *c == ',');
        number
            .filter(|c| *c != ',')
            .collect::<String>()
            .parse()
            .ok()
    }

    fn limit(&self) -> Option<u64> {
        let in_message = || {
            LIMIT_PREFIXES
                .iter()
                .find_map(|prefix| self.number_after(prefix))
        };
        self.error["n_ctx"]
            .as_u64()
            .or_else(in_message)
            .filter(|&tokens| tokens > 0)
    }
}

/// The error that a body or a stream's event holds. Some servers send an empty one with every reply.
pub(super) fn error_member(body: &Value) -> Option<&Value> {
    let is_set = |error: &&Value| match error {
        Value::Object(members) => !members.is_empty(),
        other => other.as_str().is_some_and(|text| !text.is_empty()),
    };
    [&body["error"], &body["choices"][0]["error"]]
        .into_iter()
        .find(is_set)
}

fn implied_status(error: &Value, words: &str) -> u16 {
    let code = error["code"]
        .as_u64()
        .or_else(|| error["code"].as_str()?.parse().ok());
    match code {
        Some(code @ 400..600) => code as u16,
        _ if words.contains("rate_limit") => 429,
        _ if words.contains("invalid_api_key") => 401,
        _ if words.contains("invalid_request") => 400,
        _ => 502,
    }
}

fn retry_after(
    millis: Option<&str>,
    seconds_or_date: Option<&str>,
    error: &Value,
) -> Option<Duration> {
    let scaled = |text: &str, per_second: f64| {
        Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second).ok()
    };
    let until = |date| {
        let time = httpdate::parse_http_date(date).ok()?;
        Some(time.duration_since(SystemTime::now()).unwrap_or_default())
    };
    let in_details = || {
        let mut details = error["details"].as_array()?.iter();
        let delay = details.find_map(|detail| detail["retryDelay"].as_str())?;
        scaled(delay.trim_end_matches('s'), 1.0)
    };
    (millis.and_then(|text| scaled(text, 1000.0)))
        .or_else(|| seconds_or_date.and_then(|text| scaled(text, 1.0).or_else(|| until(text))))
        .or_else(in_details)
}

/// Shortens a server's or a model's text to one line. An HTML error page is reduced to its title.
pub(super) fn one_line(text: &str) -> String {
    let title = || Some(text.split_once("<title>")?.1.split_once("</title>")?.0);
    let words = title()
        .unwrap_or(text)
        .split(|c: char| c.is_whitespace() || c.is_control());
    let line = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    shortened(line.trim_end_matches('.'), MAX_MESSAGE_CHARS)
}
