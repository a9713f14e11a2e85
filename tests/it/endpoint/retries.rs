//! Which failures are tried again, after how long, and which end the run.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{expect_incomplete, many_conversations, review, review_in};
use crate::support::endpoint::{FakeModel, Scripted};
use crate::support::http::Response;

fn with_header(status: u16, name: &str, value: &str) -> Scripted {
    Scripted::http(
        Response::json(status, &json!({"error": {"message": "Not now"}})).header(name, value),
    )
}

fn gemini_quota(quota_id: &str) -> Scripted {
    let details = json!([{"violations": [{"quotaId": quota_id}]}, {"retryDelay": "1.2s"}]);
    let error =
        json!({"code": 429, "message": "You exceeded your current quota", "details": details});
    Scripted::json(429, json!([{"error": error}]))
}

#[test]
fn passing_failures_are_tried_again() {
    let mut replies: Vec<Scripted> = [408, 409, 429, 500, 503, 524, 402]
        .map(|status| with_header(status, "Retry-After", "0"))
        .into();
    replies.push(Scripted::http(
        Response::new(400, "")
            .header("x-should-retry", "true")
            .header("Retry-After", "0"),
    ));
    replies.insert(0, Scripted::http(Response::hang_up()));
    replies.push(Scripted::finish());
    let run = review(&FakeModel::replying(replies), &["--retries", "9"]);
    assert_eq!(run.expect_code(0).json()["usage"]["requests"], 10);
}

#[test]
fn retries_are_bounded_and_the_server_may_forbid_them() {
    for (reply, requests) in [
        (with_header(503, "Retry-After", "0"), 3),
        (with_header(503, "x-should-retry", "false"), 1),
        (Scripted::raw(422, "No"), 1),
    ] {
        let model = FakeModel::replying(vec![reply]);
        review(&model, &["--retries", "2"]).expect_code(3);
        assert_eq!(model.requests().len(), requests);
    }
}

/// The first back-off is at most half a second, so a longer wait is the server's doing.
#[test]
fn a_rate_limit_waits_as_long_as_it_is_told_in_any_form() {
    let forms: [fn() -> Scripted; 4] = [
        || with_header(429, "retry-after-ms", "1100"),
        || with_header(429, "Retry-After", "1.1"),
        || {
            with_header(
                429,
                "Retry-After",
                &httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3)),
            )
        },
        || gemini_quota("GenerateRequestsPerMinutePerProject"),
    ];
    std::thread::scope(|scope| {
        for form in forms {
            scope.spawn(move || {
                let model = FakeModel::start(move |request| match request.number {
                    1 => form(),
                    _ => Scripted::finish(),
                });
                review(&model, &[])
                    .expect_code(0)
                    .expect_text("trying again");
                let requests = model.requests();
                assert!(
                    requests[1].http.received - requests[0].http.received >= Duration::from_secs(1)
                );
            });
        }
    });
}

#[test]
fn a_failure_that_every_request_would_meet_stops_the_run() {
    let no_quota = json!({"error": {"message": "Spent", "type": "insufficient_quota", "code": "credit_balance_exhausted"}});
    let failures = [
        (
            Scripted::error(401, "invalid_api_key", "Wrong key"),
            "401",
            1,
        ),
        (
            Scripted::error(404, "model_not_found", "No such model"),
            "404",
            1,
        ),
        (
            Scripted::error(402, "", "Insufficient Balance"),
            "credit",
            1,
        ),
        (Scripted::json(429, no_quota), "quota", 1),
        (gemini_quota("GenerateRequestsPerDayPerProject"), "quota", 1),
        (with_header(429, "Retry-After", "3600"), "3600 s", 1),
        (with_header(500, "Retry-After", "0"), "500", 3 * 4),
    ];
    let repo = many_conversations(6);
    for (reply, cause, requests) in failures {
        let model = FakeModel::replying(vec![reply]);
        expect_incomplete(&review_in(&repo, &model, &[]), cause);
        assert_eq!(model.requests().len(), requests, "{cause}");
    }
}

#[test]
fn one_failing_conversation_leaves_the_others_reviewed() {
    let model = FakeModel::start(|request| match request.briefing().contains("value = 0\n") {
        true => with_header(500, "Retry-After", "0"),
        false => Scripted::finish(),
    });
    let run = review_in(&many_conversations(3), &model, &[]);
    assert_eq!(
        run.expect_code(3).coverage("part0/file0.py")["status"],
        "unreviewed"
    );
    assert_eq!(run.coverage("part2/file16.py")["status"], "reviewed");
}

#[test]
fn concurrency_backs_off_under_a_rate_limit() {
    let model = FakeModel::one_at_a_time(|_| Scripted::finish());
    review_in(
        &many_conversations(8),
        &model,
        &["--jobs", "8", "--retries", "2"],
    )
    .expect_code(0);
}
