//! Streamed replies. The scripted model streams in every other test too; these are the odd streams.

use serde_json::{Value, json};

use super::{expect_incomplete, finding, many_conversations, read_then_finish, review, review_in};
use crate::support::endpoint::stream::{self, chunk};
use crate::support::endpoint::{FakeModel, Scripted};

fn streaming(events: &[Value]) -> Scripted {
    Scripted::http(stream::response(events))
}

fn ending(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn call_chunk(call: Value) -> Value {
    chunk(json!({"tool_calls": [call]}))
}

#[test]
fn every_format_streams_unless_told_not_to_and_counts_the_same() {
    for api in ["chat", "responses", "anthropic"] {
        let model = FakeModel::start(|request| read_then_finish(request).usage(1600, 9));
        let streamed = review(&model, &["--api", api]).expect_code(0).json();
        let whole = review(&model, &["--api", api, "--no-stream"])
            .expect_code(0)
            .json();
        assert_eq!(streamed["usage"], whole["usage"]);
        let requests = model.requests();
        assert_eq!(
            (&requests[1].body["stream"], requests[3].body.get("stream")),
            (&json!(true), None)
        );
        assert_eq!(requests[1].last_message(), requests[3].last_message());
    }
}

#[test]
fn a_server_that_refuses_to_stream_is_asked_once() {
    let unverified =
        json!({"error": {"message": "Your organization must be verified.", "param": "stream"}});
    let repo = many_conversations(2);
    for (name, refusal) in [
        ("stream", Scripted::json(400, unverified)),
        (
            "stream",
            Scripted::error(400, "", "Tools are not supported with streaming."),
        ),
        (
            "stream",
            Scripted::error(500, "", "Cannot use tools with stream"),
        ),
        (
            "stream_options",
            Scripted::error(422, "", "Unknown field: stream_options"),
        ),
    ] {
        let model = FakeModel::start(move |request| match request.body.get(name) {
            Some(_) => refusal.clone(),
            None => Scripted::finish(),
        });
        review_in(&repo, &model, &[]).expect_code(0);
        let later = &model.requests()[1..];
        assert!(
            later
                .iter()
                .all(|request| request.body.get(name).is_none() && request.has_native_tools())
        );
        assert_eq!(later[0].body["stream"] == true, name == "stream_options");
    }
}

#[test]
fn calls_are_told_apart_with_no_index_or_with_one_for_all() {
    let (report, finish) = (finding().to_string(), "{}");
    let (start, rest) = report.split_at(20);
    for (index, ids) in [
        (Value::Null, ["a", "b"]),
        (json!(0), ["a", "b"]),
        (Value::Null, ["", ""]),
    ] {
        let model = FakeModel::replying(vec![streaming(&[
            json!({"choices": [], "prompt_filter_results": []}),
            call_chunk(
                json!({"index": index, "id": ids[0], "function": {"name": "report_finding", "arguments": start}}),
            ),
            call_chunk(
                json!({"index": index, "id": "", "function": {"name": "", "arguments": rest}}),
            ),
            call_chunk(
                json!({"index": index, "id": ids[1], "function": {"name": "finish", "arguments": finish}}),
            ),
            ending("stop"),
        ])]);
        assert_eq!(review(&model, &[]).findings(), ["app.py:2 xss"]);
        assert_eq!(model.requests().len(), 1);
    }
}

#[test]
fn streamed_reasoning_goes_back_whole() {
    let detail = |fields: Value| chunk(json!({"reasoning_details": [fields]}));
    let first = streaming(&[
        detail(json!({"type": "reasoning.text", "index": 0, "text": "Let me ", "signature": null})),
        detail(
            json!({"type": "reasoning.text", "index": 0, "text": "look.", "signature": "signed"}),
        ),
        detail(json!({"type": "reasoning.encrypted", "index": 0, "data": "one"})),
        detail(json!({"type": "reasoning.encrypted", "index": 0, "data": "two"})),
        call_chunk(
            json!({"index": 0, "id": "a", "function": {"name": "list_files", "arguments": "{}"}}),
        ),
        Value::Null,
    ]);
    let model = FakeModel::replying(vec![first, Scripted::finish()]);
    review(&model, &[]).expect_code(0);
    let expected = json!([
        {"type": "reasoning.text", "index": 0, "text": "Let me look.", "signature": "signed"},
        {"type": "reasoning.encrypted", "index": 0, "data": "one"},
        {"type": "reasoning.encrypted", "index": 0, "data": "two"},
    ]);
    assert_eq!(
        model.requests()[1].messages()[2]["reasoning_details"],
        expected
    );
}

#[test]
fn a_stream_that_ends_early_or_in_an_error_concludes_nothing() {
    let finish = call_chunk(
        json!({"index": 0, "id": "a", "function": {"name": "finish", "arguments": "{}"}}),
    );
    let item =
        json!({"type": "function_call", "call_id": "a", "name": "finish", "arguments": "{}"});
    let item = json!({"type": "response.output_item.done", "item": item});
    let block = json!({"type": "tool_use", "id": "a", "name": "finish", "input": {}});
    let block = json!({"type": "content_block_start", "index": 0, "content_block": block});
    let failed = json!({"type": "response.failed", "response": {"status": "failed", "error": {"message": "Died"}}});
    let garbled = format!("data: {finish}\n\ndata: {{\"choi\n\ndata: [DONE]\n\n");
    for (api, reply, cause) in [
        (
            "chat",
            streaming(std::slice::from_ref(&finish)),
            "stream ended",
        ),
        ("chat", Scripted::raw(200, &garbled), "stream ended"),
        (
            "chat",
            streaming(&[
                finish.clone(),
                json!({"error": {"message": "Died"}}),
                Value::Null,
            ]),
            "Died",
        ),
        (
            "chat",
            streaming(&[finish, ending("content_filter: SAFETY")]),
            "SAFETY",
        ),
        (
            "responses",
            streaming(std::slice::from_ref(&item)),
            "stream ended",
        ),
        ("responses", streaming(&[item.clone(), failed]), "Died"),
        (
            "responses",
            streaming(&[item, json!({"type": "error", "message": "Died"})]),
            "Died",
        ),
        ("anthropic", streaming(&[block]), "stream ended"),
    ] {
        let model = FakeModel::replying(vec![reply]);
        expect_incomplete(&review(&model, &["--api", api, "--retries", "0"]), cause);
    }
}

#[test]
fn an_empty_error_in_a_chunk_is_no_error() {
    let model = FakeModel::start(|_| {
        let function = json!({"name": "finish", "arguments": "{\"summary\": \"Done.\"}"});
        let mut first = call_chunk(json!({"index": 0, "id": "a", "function": function}));
        first["error"] = "".into();
        streaming(&[first, ending("tool_calls")])
    });
    review(&model, &["--retries", "0"]).expect_code(0);
}
