//! No failure reads as a clean review, and each names its cause.

use std::net::TcpListener;
use std::time::Duration;

use serde_json::{Value, json};

use super::{
    expect_incomplete, many_conversations, review, review_command, review_in, small_change,
};
use crate::support::Run;
use crate::support::endpoint::{FakeModel, Scripted};
use crate::support::http::Response;

fn ok(body: Value) -> Scripted {
    Scripted::json(200, body)
}

#[test]
fn every_failure_is_incomplete_and_names_its_cause() {
    let finish = json!({"tool_calls": [{"id": "a", "function": {"name": "finish", "arguments": "{\"summary\":\"ok\"}"}}]});
    let page = "<html><head><title>Origin is down</title></head><body>…</body></html>";
    let endless_blanks = Response::endless(vec![b' '; 1 << 20], Duration::ZERO);
    let failures = [
        (
            Scripted::error(401, "invalid_api_key", "Missing key"),
            "401 Unauthorized (Missing key); no API key was sent",
        ),
        (
            Scripted::error(403, "", "Not in this region"),
            "403 Forbidden (Not in this region)",
        ),
        (
            Scripted::json(404, json!({"error": "model 'm' not found"})),
            "model 'm' not found",
        ),
        (
            Scripted::json(
                400,
                json!({"object": "error", "message": "Old vLLM", "code": 400}),
            ),
            "Old vLLM",
        ),
        (
            Scripted::json(
                400,
                json!([{"error": {"code": 400, "message": "From Gemini"}}]),
            ),
            "From Gemini",
        ),
        (
            Scripted::error(429, "rate_limit_exceeded", "Slow down"),
            "rate limit",
        ),
        (
            Scripted::error(500, "", "It broke"),
            "500 Internal Server Error (It broke)",
        ),
        (Scripted::raw(502, page), "502 Bad Gateway (Origin is down)"),
        (
            Scripted::raw(200, "{\"choices\": [{\"mess"),
            "not valid JSON",
        ),
        (Scripted::raw(200, ""), "not valid JSON"),
        (ok(json!({"choices": []})), "holds no message"),
        (
            ok(json!({"error": {"code": 502, "message": "Upstream died"}})),
            "Upstream died",
        ),
        (
            ok(
                json!({"choices": [{"message": finish, "finish_reason": "error", "error": {"message": "Midway"}}]}),
            ),
            "Midway",
        ),
        (
            Scripted::message(finish.clone(), "error"),
            "ended in an error",
        ),
        (Scripted::http(Response::hang_up()), "broke"),
        (
            Scripted::http(Response::json(200, &finish).broken_off()),
            "broke",
        ),
        (Scripted::http(endless_blanks), "limit of 8 MiB"),
        (
            Scripted::message(json!({"content": null}), "stop"),
            "empty replies",
        ),
        (Scripted::text("I see no problems."), "prose"),
        (Scripted::finish().cut_off(), "cut off"),
        (
            Scripted::calls(vec![("list_files", json!({}))]),
            "turn limit",
        ),
        (
            Scripted::calls(vec![("list_files", json!({}))]).usage(3_000_000, 1),
            "token budget",
        ),
    ];
    let repo = small_change();
    for (reply, cause) in failures {
        let model = FakeModel::replying(vec![reply]);
        expect_incomplete(&review_in(&repo, &model, &["--retries", "0"]), cause);
    }
}

#[test]
fn a_server_that_is_down_is_one_problem() {
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let repo = many_conversations(4);
    let mut command = review_command(&repo, &format!("http://{closed}/v1"));
    let run = Run::of(command.args(["--retries", "1"]));
    expect_incomplete(&run, "cannot connect");
    assert_eq!(run.stderr.matches("trying again").count(), 1);
    assert_eq!(run.json()["problems"].as_array().unwrap().len(), 1);
}

#[test]
fn a_refusal_is_not_retried() {
    let refusal =
        json!({"type": "message", "content": [{"type": "refusal", "refusal": "I decline"}]});
    let refusals = [
        (
            "chat",
            Scripted::message(json!({"content": null, "refusal": "I decline"}), "stop"),
            "I decline",
        ),
        (
            "chat",
            Scripted::message(json!({"content": "It lo"}), "content_filter"),
            "content filter",
        ),
        (
            "chat",
            Scripted::error(400, "cyber_policy", "Flagged"),
            "cyber_policy",
        ),
        (
            "chat",
            Scripted::error(400, "content_filter", "Jailbreak detected"),
            "Jailbreak",
        ),
        (
            "responses",
            ok(json!({"status": "completed", "output": [refusal]})),
            "I decline",
        ),
        (
            "responses",
            ok(
                json!({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}, "output": []}),
            ),
            "content filter",
        ),
    ];
    for (api, reply, cause) in refusals {
        let model = FakeModel::replying(vec![reply]);
        let run = review(&model, &["--api", api]);
        expect_incomplete(&run, cause);
        run.expect_text("refused");
        assert_eq!(model.requests().len(), 1, "{cause}");
    }
}

#[test]
fn a_response_that_did_not_complete_concludes_nothing() {
    let failed = ok(
        json!({"status": "failed", "error": {"code": "server_error", "message": "It failed"}, "output": []}),
    );
    let queued = ok(json!({"status": "queued", "output": []}));
    for (reply, cause) in [
        (failed, "It failed"),
        (queued, "no message"),
        (Scripted::finish().cut_off(), "cut off"),
    ] {
        let model = FakeModel::replying(vec![reply]);
        expect_incomplete(
            &review(&model, &["--api", "responses", "--retries", "0"]),
            cause,
        );
    }
}

#[test]
fn endless_keep_alives_and_silence_meet_a_time_limit() {
    let dripping = Scripted::http(Response::endless(
        ": waiting\n\n",
        Duration::from_millis(50),
    ));
    let silent = Scripted::finish().after(Duration::from_secs(60));
    let limits = [
        (dripping.clone(), "--request-timeout", "timed out"),
        (dripping, "--deadline", "deadline"),
        (silent, "--request-timeout", "timed out"),
    ];
    for (reply, flag, cause) in limits {
        let model = FakeModel::replying(vec![reply]);
        expect_incomplete(&review(&model, &[flag, "1", "--retries", "0"]), cause);
    }
}

#[test]
fn the_budget_counts_requests_in_flight() {
    let model = FakeModel::start(|_| Scripted::finish().after(Duration::from_millis(200)));
    let run = review_in(
        &many_conversations(8),
        &model,
        &["--jobs", "8", "--max-tokens", "7000"],
    );
    expect_incomplete(&run, "--max-tokens");
    let spent = run.json()["usage"]["prompt_tokens"].as_u64().unwrap();
    assert!((1..=7000).contains(&spent), "{spent}");

    let model = FakeModel::start(|_| Scripted::finish());
    expect_incomplete(&review(&model, &["--max-tokens", "10"]), "token budget");
    assert!(model.requests().is_empty());
}

#[test]
fn a_refused_key_is_named_by_where_it_was_set() {
    let model = FakeModel::start(|_| Scripted::error(401, "invalid_api_key", "Wrong key"));
    let repo = small_change();
    let mut command = review_command(&repo, &model.url());
    let run = Run::of(command.env("VETDIFF_API_KEY", "mistyped"));
    expect_incomplete(&run, "check the API key in VETDIFF_API_KEY");
}
