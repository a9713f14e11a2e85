//! Finds the real context size. Where the server does not report it reliably, a long prompt is sent.

use std::fmt::Write;

use super::Checklist;
use super::Health::{Broken, Good, Warning};
use crate::config::ModelSettings;
use crate::endpoint::{Endpoint, Failure, SystemPrompt};
use crate::output::summary::grouped;

const SUBJECT: &str = "context";
/// Below this, the instructions and the reply leave room for little code.
const MIN_USEFUL_CONTEXT: u64 = 8192;
/// About the largest first request that a review makes.
const MAX_PROBE_TOKENS: u64 = 16_000;
/// Stands at the start of the long prompt, which is the part that servers drop.
const CODE_WORD: &str = "heliotrope";

enum Probe {
    Whole,
    /// The server gives no believable count, and the model did not repeat the code word.
    Unconfirmed,
    Refused {
        limit: Option<u64>,
    },
    Truncated {
        kept: u64,
    },
    Failed(Failure),
}

/// Returns the real size when it is smaller than reviews would assume.
pub async fn check(
    endpoint: &Endpoint,
    system_prompt: &SystemPrompt,
    model: &ModelSettings,
    checklist: &mut Checklist<'_>,
) -> Option<u64> {
    let advice = endpoint.context_advice();
    if let Some(real) = endpoint.exact_context().await {
        let size = format!("{} tokens, as the server says", grouped(real));
        if let Some(set) = model.context_tokens.filter(|&set| set > real) {
            checklist.add(
                Broken,
                SUBJECT,
                format!("{size}, but --context-tokens is {set}; lower that, or {advice}"),
            );
            return Some(real);
        }
        add_size(real, &size, advice, checklist);
        return None;
    }

    let (assumed, source) = match (model.context_tokens, endpoint.facts().await.context) {
        (Some(set), _) => (set, "as set"),
        (None, Some(stated)) => (stated, "as the server says"),
        (None, None) => (endpoint.context_tokens().await, "assumed"),
    };
    let length = (assumed / 4 * 3).min(MAX_PROBE_TOKENS);
    let size = format!("{} tokens, {source}", grouped(assumed));
    let prompt = format!("a prompt of about {} tokens", grouped(length));
    let outcome = probe(endpoint, system_prompt, &model.name, length).await;
    let (health, text, real) = match outcome {
        Probe::Whole => {
            let size = format!("{size}; {prompt} arrived whole");
            add_size(assumed, &size, advice, checklist);
            return None;
        }
        Probe::Unconfirmed => {
            let advice = "check the server's limit and set --context-tokens";
            let text = format!("{size}; nothing shows that {prompt} arrived whole, so {advice}");
            (Warning, text, None)
        }
        Probe::Refused { limit } => {
            let stated = limit.map(|limit| format!(" (its limit is {})", grouped(limit)));
            let text = format!(
                "{size}, but the server refused {prompt}{}; set --context-tokens to its limit, or {advice}",
                stated.unwrap_or_default()
            );
            (Warning, text, limit)
        }
        Probe::Truncated { kept } => {
            let text = format!("the server silently truncated {prompt} to {kept}; {advice}");
            (Broken, text, Some(kept))
        }
        Probe::Failed(failure) => (Broken, format!("{prompt} failed: {failure}"), None),
    };
    checklist.add(health, SUBJECT, text);
    real
}

fn add_size(tokens: u64, size: &str, advice: &str, checklist: &mut Checklist<'_>) {
    match tokens {
        MIN_USEFUL_CONTEXT.. => checklist.add(Good, SUBJECT, size),
        _ => checklist.add(
            Warning,
            SUBJECT,
            format!("{size}. That leaves little room for code; {advice}"),
        ),
    }
}

async fn probe(
    endpoint: &Endpoint,
    system_prompt: &SystemPrompt,
    model: &str,
    length: u64,
) -> Probe {
    let before = endpoint.usage();
    let mut conversation = endpoint.conversation(system_prompt, model);
    conversation.say(&format!(
        "The code word is `{CODE_WORD}`. Filler follows.\n{}",
        filler(length)
    ));
    conversation.say("Call the tool `finish`, with the code word as the summary.");
    let outcome = conversation.ask().await;
    let counted = conversation.counted_tokens();
    match (outcome, counted) {
        (Err(Failure::ContextOverflow { limit }), Some(counted)) => Probe::Truncated {
            kept: limit.unwrap_or(counted),
        },
        (Err(Failure::ContextOverflow { limit }), None) => Probe::Refused { limit },
        (Err(failure), _) => Probe::Failed(failure),
        (Ok(_), Some(counted)) if counted > length / 10 * 7 => Probe::Whole,
        (Ok(reply), _) if format!("{} {:?}", reply.text, reply.calls).contains(CODE_WORD) => {
            Probe::Whole
        }
        // A count that rose above the short requests' is a real one.
        (Ok(_), Some(kept)) if kept > before.prompt_tokens => Probe::Truncated { kept },
        (Ok(_), _) => Probe::Unconfirmed,
    }
}

/// Short common words, which every tokenizer counts as one token each.
fn filler(tokens: u64) -> String {
    const WORDS: [&str; 8] = ["red", "box", "on", "the", "old", "map", "by", "sea"];
    let mut random = fastrand::Rng::with_seed(0);
    (0..tokens).fold(String::new(), |mut text, _| {
        let _ = write!(text, " {}", WORDS[random.usize(..WORDS.len())]);
        text
    })
}
