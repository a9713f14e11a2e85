//! Asks the model for one small tool call, which shows the endpoint, the key, the name and the mode.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::Health::{Broken, Good, Note, Warning};
use super::{Checklist, context};
use crate::config::{Api, Flags, ModelSettings, Settings, ToolMode};
use crate::endpoint::{self, Conversation, Endpoint, Failure, SystemPrompt, Tool, Transcript};
use crate::progress;
use crate::words::first_few;

const MAX_NAMES: usize = 8;

/// Returns the flags that were found to work, or None when the model does not answer at all.
pub fn check(
    settings: &Settings,
    model: &ModelSettings,
    flags: &Flags,
    checklist: &mut Checklist<'_>,
) -> Result<Option<Flags>> {
    let transcript = settings
        .transcript
        .as_deref()
        .map(Transcript::create)
        .transpose()?;
    // The context that was set is among the things to check, so the server is asked regardless.
    let probe_settings = ModelSettings {
        context_tokens: None,
        retries: flags.retries.unwrap_or(1),
        ..model.clone()
    };
    let endpoint = Endpoint::new(&probe_settings, transcript, progress::silent());
    let checks = async {
        tokio::time::timeout(
            settings.deadline,
            run_checks(&endpoint, model, flags, checklist),
        )
        .await
    };
    Ok(endpoint::runtime()?.block_on(checks).unwrap_or_else(|_| {
        checklist.add(
            Broken,
            "endpoint",
            "the deadline passed with no answer; raise --deadline, or look at the server's log",
        );
        None
    }))
}

async fn run_checks(
    endpoint: &Endpoint,
    model: &ModelSettings,
    flags: &Flags,
    checklist: &mut Checklist<'_>,
) -> Option<Flags> {
    let system_prompt = system_prompt();
    let is_listed = endpoint.facts().await.serves(&model.name);
    let mut conversation = endpoint.conversation(&system_prompt, &model.name);
    let started = Instant::now();
    let outcome = ask_for_call(&mut conversation).await;
    let seconds = started.elapsed().as_secs_f64() / endpoint.usage().requests.max(1) as f64;

    let url = model.shown_url();
    if endpoint.usage().completion_tokens == 0 {
        checklist.add(
            Broken,
            "endpoint",
            outcome.err().map_or(url, |failure| failure.to_string()),
        );
        if is_listed == Some(false) {
            checklist.add(Broken, "model", not_listed(endpoint, &model.name).await);
        }
        return None;
    }
    checklist.add(
        Good,
        "endpoint",
        format!("{url} answers a short request in {seconds:.1} s"),
    );
    let key = match model.api_key {
        Some(_) => "accepted",
        None => "none is set, and the server needs none",
    };
    checklist.add(Good, "key", key);
    match is_listed {
        Some(false) => checklist.add(
            Warning,
            "model",
            format!(
                "it answers, but {}",
                not_listed(endpoint, &model.name).await
            ),
        ),
        _ => checklist.add(Good, "model", format!("{} answers", model.name)),
    }
    let verifier = &model.verifier_name;
    if *verifier != model.name {
        match ask_for_call(&mut endpoint.conversation(&system_prompt, verifier)).await {
            Ok(()) => checklist.add(Good, "verifier", format!("{verifier} answers")),
            Err(failure) => checklist.add(Broken, "verifier", format!("{verifier}: {failure}")),
        }
    }

    let (api, api_name) = match conversation.api() {
        Api::Responses => (Api::Responses, "the Responses API"),
        Api::Anthropic => (Api::Anthropic, "Anthropic's Messages API"),
        Api::Auto | Api::Chat => (model.api, "Chat Completions"),
    };
    let tools = match outcome {
        Ok(()) => add_tool_mode(model.tools, conversation.uses_schema(), api_name, checklist),
        Err(failure) => {
            checklist.add(Broken, "tools", failure.to_string());
            model.tools
        }
    };
    let smaller_context = context::check(endpoint, &system_prompt, model, checklist).await;
    Some(Flags {
        api: Some(api),
        tools: Some(tools),
        context_tokens: smaller_context.or(flags.context_tokens),
        ..flags.clone()
    })
}

/// Says how the model's tool calls worked, and returns that mode.
fn add_tool_mode(
    set: ToolMode,
    uses_schema: bool,
    api: &str,
    checklist: &mut Checklist<'_>,
) -> ToolMode {
    if !uses_schema {
        checklist.add(Good, "tools", format!("native tool calls work, over {api}"));
        return set;
    }
    let (health, remark) = match set {
        ToolMode::Schema => (Good, ""),
        ToolMode::Auto => (
            Note,
            "; native tool calls do not, and reviews switch by themselves",
        ),
        ToolMode::Native => (Warning, "; native tool calls do not, so use --tools schema"),
    };
    let text = format!("schema mode works, over {api}{remark}");
    checklist.add(health, "tools", text);
    ToolMode::Schema
}

/// Gives the model the same three chances as a review does.
async fn ask_for_call(conversation: &mut Conversation<'_>) -> Result<(), Failure> {
    for attempt in 1..=3 {
        if attempt == 3 {
            conversation.use_schema();
        }
        conversation.say("Call the tool `finish`, with the summary `ready`.");
        if !conversation.ask().await?.calls.is_empty() {
            return Ok(());
        }
    }
    let cause =
        "the model makes no tool call, natively or in schema mode; choose one that supports tools";
    Err(Failure::Other(cause.to_owned()))
}

async fn not_listed(endpoint: &Endpoint, name: &str) -> String {
    let models = endpoint.facts().await.models.as_deref().unwrap_or_default();
    let offered = match models.len() {
        0 => "none".to_owned(),
        _ => first_few(models.iter(), MAX_NAMES),
    };
    format!("the server does not list {name}; it lists {offered}")
}

fn system_prompt() -> SystemPrompt {
    SystemPrompt {
        instructions: "This is a test of the connection. Answer only with a tool call.".to_owned(),
        tools: vec![Tool {
            name: "finish",
            description: "End the test.",
            parameters: json!({
                "type": "object",
                "properties": {"summary": {"type": "string"}},
                "required": ["summary"],
            }),
        }],
    }
}
