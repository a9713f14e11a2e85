//! What to do about a failed exchange: wait and try again, fail the request, or stop the run.

use std::time::Duration;

use reqwest::StatusCode;

use super::api_error::{ApiError, ErrorKind};
use super::dialect::{Dialect, refuses_tools, wants_responses};
use super::throttle::Slot;
use super::transport::RequestError;
use super::{Endpoint, Failure};
use crate::config::has_domain;
use crate::progress::Event;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(8);
/// If the server asks for a longer wait, no further request is sent.
const MAX_WAIT: Duration = Duration::from_secs(120);

/// The attempts at one request.
pub(super) struct Retries<'a> {
    endpoint: &'a Endpoint,
    dialect: &'a Dialect,
    used: u32,
}

impl<'a> Retries<'a> {
    pub fn new(endpoint: &'a Endpoint, dialect: &'a Dialect) -> Self {
        Self {
            endpoint,
            dialect,
            used: 0,
        }
    }

    /// How long to wait before the next attempt, if there is to be one.
    pub fn after(
        &mut self,
        request_error: RequestError,
        slot: &Slot<'_>,
    ) -> Result<Duration, Failure> {
        let dialect = self.dialect;
        match request_error {
            RequestError::Api(api_error) => self.after_api_error(&api_error, slot),
            RequestError::Unreachable(cause) => {
                self.again(&cause, None).ok_or_else(|| dialect.stop(cause))
            }
            RequestError::BadReply(cause) => self
                .again(&cause, None)
                .ok_or_else(|| dialect.note_failure(cause)),
            RequestError::Oversized(cause) => Err(dialect.note_failure(cause)),
            RequestError::Local(cause) => Err(dialect.stop(cause)),
        }
    }

    fn after_api_error(
        &mut self,
        api_error: &ApiError,
        slot: &Slot<'_>,
    ) -> Result<Duration, Failure> {
        let dialect = self.dialect;
        let kind = api_error.kind();
        let cause = self.describe(api_error, &kind);
        match kind {
            ErrorKind::Refusal => Err(refusal(&format!(
                "{}: {}",
                api_error.code(),
                api_error.message
            ))),
            ErrorKind::Overflow { limit } => Err(Failure::ContextOverflow { limit }),
            ErrorKind::OutOfCredit | ErrorKind::Configuration => Err(dialect.stop(cause)),
            ErrorKind::Request => Err(dialect.note_failure(cause)),
            ErrorKind::RateLimit | ErrorKind::Transient => {
                if let Some(wait) = api_error.retry_after.filter(|wait| *wait > MAX_WAIT) {
                    return Err(
                        dialect.stop(format!("{cause} (it asks to wait {} s)", wait.as_secs()))
                    );
                }
                let is_rate_limit = kind == ErrorKind::RateLimit;
                // Lower concurrency may be enough, so this attempt does not count as a retry.
                let is_free = is_rate_limit && slot.was_concurrent();
                let wait = self.again(&cause, api_error.retry_after);
                let wait = wait.ok_or_else(|| dialect.note_failure(cause))?;
                self.used -= u32::from(is_free);
                if is_rate_limit {
                    slot.rate_limited(wait);
                }
                Ok(wait)
            }
        }
    }

    fn again(&mut self, cause: &str, asked: Option<Duration>) -> Option<Duration> {
        if self.used >= self.endpoint.settings.retries {
            return None;
        }
        let backoff = (FIRST_WAIT * (1 << self.used.min(8))).min(MAX_BACKOFF);
        let wait = asked.unwrap_or_else(|| backoff.mul_f64(1.0 - fastrand::f64() / 4.0));
        self.used += 1;
        let without_advice = cause.rsplit_once("; ").map_or(cause, |(cause, _)| cause);
        let notice = format!(
            "{without_advice}; trying again in {:.1} s",
            wait.as_secs_f64()
        );
        (self.endpoint.progress)(Event::Notice(notice));
        Some(wait)
    }

    /// Servers answer a wrong path with almost any status, so the address itself is the evidence.
    fn may_lack_version(&self) -> bool {
        let url = &self.endpoint.settings.base_url;
        let is_version = |part: &str| {
            part.strip_prefix('v')
                .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let needs_none =
            self.endpoint.transport.azure_deployment().is_some() || has_domain(url, "deepseek.com");
        let has_worked = self.endpoint.usage().prompt_tokens > 0;
        !url.path().split('/').any(is_version) && !needs_none && !has_worked
    }

    fn describe(&self, api_error: &ApiError, kind: &ErrorKind) -> String {
        let settings = &self.endpoint.settings;
        let no_key = match &settings.withheld_key {
            Some(why) => {
                format!("{why}, so set this endpoint's in VETDIFF_API_KEY, beside VETDIFF_BASE_URL")
            }
            None => "no API key was sent, so set OPENAI_API_KEY beside OPENAI_BASE_URL, or VETDIFF_API_KEY".to_owned(),
        };
        let wrong_key = match settings.api_key_source {
            Some(source) => format!("check the API key in {source}"),
            None => no_key.clone(),
        };
        let advice = match (kind, api_error.status) {
            (ErrorKind::OutOfCredit, _) => {
                "the quota or credit is spent, so check the account's billing"
            }
            (ErrorKind::RateLimit, _) => "that is a rate limit, so try later, or raise --retries",
            (ErrorKind::Transient, _) => "try later, or look at the server's log",
            _ if wants_responses(api_error) => "use --api responses",
            _ if refuses_tools(api_error) => "use --tools schema",
            (_, 300..=399) => {
                "redirects are not followed, so give the final address as the base URL"
            }
            (_, 401 | 403) if settings.api_key.is_none() => &no_key,
            (ErrorKind::Configuration, 400 | 401) => &wrong_key,
            (_, 403) => "check that the API key may use this model",
            (_, 404 | 405) => "check the model's name and the base URL",
            (_, 407) => "put the proxy's user and password in its address in HTTP_PROXY",
            _ => "check the set-up with `vetdiff doctor`",
        };
        let advice = match self.may_lack_version() {
            true => format!(
                "the base URL lacks /v1, which most servers need, so add it, or else {advice}"
            ),
            false => advice.to_owned(),
        };
        let status = api_error.status;
        let name = StatusCode::from_u16(status)
            .ok()
            .and_then(|code| code.canonical_reason());
        let answer = match (api_error.was_inside_success, name) {
            (true, _) => "200 with an error inside".to_owned(),
            (false, Some(name)) => format!("{status} {name}"),
            (false, None) => status.to_string(),
        };
        match api_error.message.as_str() {
            "" => format!("the endpoint answered {answer}; {advice}"),
            message => format!("the endpoint answered {answer} ({message}); {advice}"),
        }
    }
}

/// Never retried: asking again can get an account suspended.
pub(super) fn refusal(reason: &str) -> Failure {
    Failure::Other(format!(
        "the model refused to review this code ({reason}); try another model"
    ))
}
