//! The way in for the fuzzer: every reader of a server's bytes, with no network.

use reqwest::header::HeaderMap;
use serde_json::json;

use super::history::History;
use super::rejection::Rejection;
use super::wire::Wire;
use super::{Tool, text_calls, transport};

pub fn read_any_reply(status: u16, body: &[u8]) {
    let text = String::from_utf8_lossy(body);
    let body = transport::parse(&text);
    if let Some(rejection) = Rejection::of(status, &HeaderMap::new(), &body) {
        rejection.trouble();
    }
    let mut history = History::default();
    for wire in [Wire::Chat, Wire::Responses] {
        if let Some(mut answer) = wire.read(&body) {
            wire.mend(&mut answer.items, &history.identify(answer.calls));
        }
    }
    let properties = json!({"path": {"type": "string"}, "start_line": {"type": "integer"}});
    let tools = [Tool {
        name: "read_file",
        description: "",
        parameters: json!({"type": "object", "properties": properties}),
    }];
    let text = text_calls::without_thinking(&text);
    history.identify(text_calls::spelt_out(text, true, &tools, &[]));
}
