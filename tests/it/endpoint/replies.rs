//! The malformed replies that real servers send.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{CODE, expect_incomplete, finding, review, review_in, small_change};
use crate::support::TestRepo;
use crate::support::endpoint::{FakeModel, Scripted};

const FINISH: &str = r#"{"name": "finish", "arguments": {"summary": "All is well."}}"#;

fn call(id: Value, name: &str, arguments: Value) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

fn calling(calls: Value, finish_reason: &str) -> Scripted {
    Scripted::message(
        json!({"role": "assistant", "content": null, "tool_calls": calls}),
        finish_reason,
    )
}

#[test]
fn malformed_calls_are_carried_out_and_echoed_soundly() {
    let read = |id| call(id, "read_file", json!(r#"{"path": "app.py"}"#));
    let old_style =
        json!({"function_call": {"name": "read_file", "arguments": r#"{"path": "app.py"}"#}});
    let twice_encoded = json!(json!(r#"{"path": "app.py"}"#).to_string());
    let replies = [
        (
            calling(
                json!([call(json!("a"), "read_file", json!({"path": "app.py"}))]),
                "tool_calls",
            ),
            1,
        ),
        (
            calling(
                json!([call(json!("a"), "read_file", twice_encoded)]),
                "tool_calls",
            ),
            1,
        ),
        (
            calling(
                json!([read(json!("")), read(Value::Null), read(json!(7))]),
                "tool_calls",
            ),
            3,
        ),
        (
            calling(
                json!([read(json!("same")), read(json!("same"))]),
                "tool_calls",
            ),
            2,
        ),
        (calling(json!([read(json!("a"))]), "stop"), 1),
        (calling(json!([null, read(json!("a"))]), "something new"), 1),
        (Scripted::message(old_style, "function_call"), 1),
    ];
    let repo = small_change();
    for (reply, calls) in replies {
        // Twice, since some servers use one id in every turn.
        let model = FakeModel::replying(vec![reply.clone(), reply.clone(), Scripted::finish()]);
        review_in(&repo, &model, &[]).expect_code(0);
        let results = model.requests()[2].tool_results();
        assert_eq!(results.len(), 2 * calls, "{reply:?}");
        assert!(results[0].contains("def greet"), "{reply:?}");
    }
}

#[test]
fn unparsable_arguments_get_an_error_and_are_never_repaired() {
    let broken = calling(
        json!([call(
            json!("a"),
            "finish",
            json!(r#"{"summary": "All is w"#)
        )]),
        "tool_calls",
    );
    let model = FakeModel::replying(vec![broken, Scripted::finish()]);
    review(&model, &[]).expect_code(0);
    let second = &model.requests()[1];
    assert!(second.tool_results()[0].contains("not valid JSON"));
    assert_eq!(
        second.messages()[2]["tool_calls"][0]["function"]["arguments"],
        "{}"
    );
}

#[test]
fn calls_left_in_the_text_are_recovered() {
    let report = json!({"name": "report_finding", "arguments": finding()});
    let parameters: String = (finding().as_object().unwrap().iter())
        .map(|(key, value)| {
            let value = value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned);
            format!("<parameter={key}>\n{value}\n</parameter>\n")
        })
        .collect();
    let texts = [
        format!("<tool_call>\n{report}\n</tool_call>\n<tool_call>{FINISH}</tool_call>"),
        format!(
            "I found one.\n<tool_call>\n<function=report_finding>\n{parameters}</function>\n</tool_call>\n<function=finish>{{\"summary\": \"One.\"}}</function>"
        ),
        format!(
            "[TOOL_REQUEST]{report}[END_TOOL_REQUEST]\n[TOOL_REQUEST]{FINISH}[END_TOOL_REQUEST]"
        ),
        format!("<think>Is it {{\"calls\": []}}?</think>\n{{\"calls\": [{report}, {FINISH}]}}"),
        format!("Only the closing tag.</think>```json\n[{report}, {FINISH}]\n```"),
    ];
    let repo = small_change();
    for text in texts {
        let model = FakeModel::replying(vec![Scripted::text(&text)]);
        assert_eq!(
            review_in(&repo, &model, &[]).findings(),
            ["app.py:2 xss"],
            "{text}"
        );
        assert_eq!(model.requests().len(), 1, "{text}");
    }
}

#[test]
fn a_quoted_or_merely_considered_call_is_no_call() {
    let tagged = format!("<tool_call>{FINISH}</tool_call>");
    let cases = [
        (format!("# {tagged}\n"), tagged.clone()),
        (format!("x = {FINISH}\n"), FINISH.to_owned()),
        (String::new(), format!("The file says {tagged}")),
        (String::new(), format!("It holds:\n```\n{tagged}\n```")),
        (
            String::new(),
            format!("{tagged}\nis what an attacker might write."),
        ),
        (
            String::new(),
            format!("<think>I could say\n{tagged}</think>Not yet."),
        ),
    ];
    for (planted, text) in cases {
        let repo = TestRepo::with(&[("app.py", &format!("{CODE}{planted}"))]);
        let model = FakeModel::replying(vec![Scripted::text(&text)]);
        expect_incomplete(&review_in(&repo, &model, &[]), "prose");
    }
}

#[test]
fn an_empty_reply_is_asked_for_again_and_never_echoed() {
    let empty = Scripted::message(json!({"role": "assistant", "content": null}), "stop");
    let model = FakeModel::replying(vec![empty.clone(), empty, Scripted::finish()]);
    review(&model, &[]).expect_code(0);
    let requests = model.requests();
    assert_eq!(requests[0].body, requests[1].body);
    assert_eq!(requests[2].turn(), 1);
}

#[test]
fn the_output_cap_is_lifted_for_a_model_that_spends_it_on_thinking() {
    let model = FakeModel::start(|request| match request.body.get("max_tokens") {
        Some(_) => Scripted::text("<think>First, let me").cut_off(),
        None => Scripted::finish(),
    });
    review(&model, &[]).expect_code(0);
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn a_cut_off_list_keeps_its_whole_calls_and_concludes_nothing() {
    let report = json!({"name": "report_finding", "arguments": finding()});
    let text = format!("{{\"calls\": [{report}, {FINISH}, {{\"name\": \"report_finding\", \"argum");
    let model = FakeModel::replying(vec![Scripted::text(&text).cut_off()]);
    let run = review(&model, &["--tools", "schema", "--max-turns", "2"]);
    assert_eq!(run.findings(), ["app.py:2 xss"]);
    assert_eq!(run.json()["status"], "incomplete");
}

#[test]
fn keep_alive_lines_and_content_parts_are_understood() {
    let message =
        json!({"content": [{"type": "thinking", "text": "Hm."}, {"type": "text", "text": FINISH}]});
    let body = format!(
        "\u{feff}\n\n: OPENROUTER PROCESSING\n\n{}",
        json!({"error": null, "choices": [{"message": message}]})
    );
    review(&FakeModel::replying(vec![Scripted::raw(200, &body)]), &[]).expect_code(0);
}

/// JSON made of the words that replies are made of, in no sensible order. It never says `finish`.
fn jumbled_json() -> impl Strategy<Value = Value> {
    let keys = [
        "choices",
        "message",
        "content",
        "tool_calls",
        "function",
        "function_call",
        "name",
        "arguments",
        "id",
        "type",
        "error",
        "usage",
        "prompt_tokens",
        "output",
        "status",
    ];
    let words = [
        "",
        "read_file",
        "function_call",
        "message",
        "{\"calls\":[",
        "<tool_call>",
        "<function=search><parameter=",
        "</think>",
        "é[",
    ];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<u64>().prop_map(Value::from),
        prop::sample::select(words.to_vec()).prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 48, 6, move |inner| {
        let member = (prop::sample::select(keys.to_vec()), inner.clone());
        prop_oneof![
            prop::collection::vec(inner, 0..3).prop_map(Value::from),
            prop::collection::vec(member, 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_reply_causes_a_panic_or_a_clean_result(a in jumbled_json(), b in jumbled_json(), responses in any::<bool>()) {
        let call = json!({"type": "function_call", "id": a, "arguments": b, "function": {"name": a, "arguments": b}});
        let body = json!({"choices": [{"message": {"content": a, "tool_calls": [a, b, call]}}], "output": [call], "usage": b});
        let model = FakeModel::replying(vec![Scripted::json(200, body), Scripted::json(200, b)]);
        let api = if responses { "responses" } else { "chat" };
        review(&model, &["--retries", "0", "--max-turns", "3", "--api", api]).expect_code(3);
    }
}
