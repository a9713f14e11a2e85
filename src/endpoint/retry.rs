//! What to do about a failed exchange: wait and try again, fail the request, or stop the run.

use std::time::Duration;

use reqwest::StatusCode;

use super::dialect::{Lessons, refuses_tools, wants_responses};
use super::rejection::{Rejection, Trouble};
use super::throttle::Slot;
use super::transport::Fault;
use super::{Endpoint, Failure};
use crate::progress::Event;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
/// A server that asks for more is closed for this run.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The attempts at one request.
pub(super) struct Retries<'a> {
    endpoint: &'a Endpoint,
    lessons: &'a Lessons,
    used: u32,
}

impl<'a> Retries<'a> {
    pub fn new(endpoint: &'a Endpoint, lessons: &'a Lessons) -> Self {
        Self {
            endpoint,
            lessons,
            used: 0,
        }
    }

    /// How long to wait before the next attempt, if there is to be one.
    pub fn after(&mut self, fault: Fault, slot: &Slot<'_>) -> Result<Duration, Failure> {
        let lessons = self.lessons;
        match fault {
            Fault::Rejected(rejection) => self.after_rejection(&rejection, slot),
            Fault::Unreachable(cause) => {
                self.again(&cause, None).ok_or_else(|| lessons.stop(cause))
            }
            Fault::Garbled(cause) => self
                .again(&cause, None)
                .ok_or_else(|| lessons.note_failure(cause)),
            Fault::Oversized(cause) => Err(lessons.note_failure(cause)),
            Fault::Local(cause) => Err(lessons.stop(cause)),
        }
    }

    fn after_rejection(
        &mut self,
        rejection: &Rejection,
        slot: &Slot<'_>,
    ) -> Result<Duration, Failure> {
        let lessons = self.lessons;
        let trouble = rejection.trouble();
        let cause = self.describe(rejection, &trouble);
        match trouble {
            Trouble::Refusal => Err(refusal(&format!(
                "{}: {}",
                rejection.code(),
                rejection.message
            ))),
            Trouble::Overflow { limit } => Err(Failure::ContextOverflow { limit }),
            Trouble::OutOfCredit | Trouble::SetUp => Err(lessons.stop(cause)),
            Trouble::Request => Err(lessons.note_failure(cause)),
            Trouble::RateLimit | Trouble::Passing => {
                if let Some(wait) = rejection.retry_after.filter(|wait| *wait > LONGEST_WAIT) {
                    return Err(
                        lessons.stop(format!("{cause} (it asks to wait {} s)", wait.as_secs()))
                    );
                }
                let is_rate_limit = trouble == Trouble::RateLimit;
                // Going fewer at a time may be the whole cure, so that costs no retry.
                let is_free = is_rate_limit && slot.was_crowded();
                let wait = self.again(&cause, rejection.retry_after);
                let wait = wait.ok_or_else(|| lessons.note_failure(cause))?;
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
        let backoff = (FIRST_WAIT * (1 << self.used.min(8))).min(LONGEST_BACKOFF);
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

    fn describe(&self, rejection: &Rejection, trouble: &Trouble) -> String {
        let has_key = self.endpoint.settings.api_key.is_some();
        let advice = match (trouble, rejection.status) {
            (Trouble::OutOfCredit, _) => {
                "the quota or credit is spent, so check the account's billing"
            }
            (Trouble::RateLimit, _) => "that is a rate limit, so try later, or raise --retries",
            (Trouble::Passing, _) => "try later, or look at the server's log",
            _ if wants_responses(rejection) => "use --api responses",
            _ if refuses_tools(rejection) => "use --tools schema",
            (_, 300..=399) => {
                "redirects are not followed, so give the final address as the base URL"
            }
            (_, 401 | 403) if !has_key => "no API key was sent, so set OPENAI_API_KEY",
            (Trouble::SetUp, 400 | 401) => "check the API key in OPENAI_API_KEY",
            (_, 403) => "check that the API key may use this model",
            (_, 404 | 405) => "check the model's name, and the base URL, which usually ends in /v1",
            (_, 407) => "put the proxy's user and password in its address in HTTP_PROXY",
            _ => "check the set-up with `vetdiff doctor`",
        };
        let status = rejection.status;
        let name = StatusCode::from_u16(status)
            .ok()
            .and_then(|code| code.canonical_reason());
        let answer = match (rejection.was_inside_success, name) {
            (true, _) => "200 with an error inside".to_owned(),
            (false, Some(name)) => format!("{status} {name}"),
            (false, None) => status.to_string(),
        };
        match rejection.message.as_str() {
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
