//! Talks to a model server, and hides how such servers differ and fail.
//!
//! A [`Conversation`] keeps the history and asks for the next [`Reply`]. On the way a request is
//! shaped by the `dialect` that this server has accepted so far, written in a `wire` format,
//! charged to the `budget` and sent by `transport`; `retry` decides about a failure. Nothing that
//! leaves this module holds the key, and no failure comes back looking like an answer.

mod api_error;
mod budget;
mod client;
mod conversation;
mod dialect;
mod fuzz;
mod history;
mod redact;
mod retry;
mod schema;
mod server;
mod text_calls;
mod throttle;
mod transcript;
mod transport;
mod truncation;
mod wire;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use budget::TokenBudget;
pub use client::{http_client_builder, runtime};
pub use conversation::Conversation;
use dialect::Dialect;
pub use fuzz::read_any_reply;
use serde_json::Value;
pub use server::ServerFacts;
use server::ServerKind;
use tokio::sync::OnceCell;
pub use transcript::Transcript;
use transport::Transport;

use crate::config::ModelSettings;
use crate::progress::Observer;
use crate::report::Usage;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// A plain JSON schema. Optional arguments are just absent from `required`.
    pub parameters: Value,
}

/// The start of every request of one kind of conversation. It never varies, so servers cache it.
pub struct SystemPrompt {
    pub instructions: String,
    pub tools: Vec<Tool>,
}

impl SystemPrompt {
    /// About what a server makes of the tools in a prompt.
    pub fn tools_as_text(&self) -> String {
        let line = |tool: &Tool| format!("{} {} {}", tool.name, tool.description, tool.parameters);
        self.tools.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

/// A call that a response schema forces, so that the model concludes.
#[derive(Clone, Copy)]
pub struct RequiredCall {
    /// The reply must end with a call of this tool.
    pub tool: &'static str,
    /// These are no longer offered.
    pub withdrawn: &'static [&'static str],
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Unique in its conversation.
    pub id: String,
    pub name: String,
    /// An object with no null members, or why the model's text is not one.
    pub arguments: Result<Value, String>,
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub calls: Vec<Call>,
    pub text: String,
    /// The model ran out of room. Its whole calls are kept, but it had more to say.
    pub cut_off: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// The server refused the conversation as too long, or silently dropped part of it.
    #[error(
        "the conversation does not fit the model's context{}; raise the server's limit, or lower \
         --context-tokens",
        .limit.map(|limit| format!(" of {limit} tokens")).unwrap_or_default()
    )]
    ContextOverflow { limit: Option<u64> },
    #[error("{0}")]
    Other(String),
}

/// One run's connection to the server, shared by its conversations on one thread.
pub struct Endpoint {
    settings: ModelSettings,
    progress: Observer,
    transport: Transport,
    budget: TokenBudget,
    facts: OnceCell<ServerFacts>,
    /// The smallest context that the server has shown since it was first asked.
    observed_context: Cell<Option<u64>>,
    /// By the name of the model.
    dialects: RefCell<HashMap<String, Rc<Dialect>>>,
    conversations: Cell<u64>,
}

impl Endpoint {
    /// Cheap: the HTTP client is built for the first request.
    pub fn new(
        settings: &ModelSettings,
        transcript: Option<Transcript>,
        progress: Observer,
    ) -> Self {
        Self {
            transport: Transport::new(settings, transcript),
            budget: TokenBudget::new(settings.max_tokens),
            settings: settings.clone(),
            progress,
            facts: OnceCell::new(),
            observed_context: Cell::new(None),
            dialects: RefCell::default(),
            conversations: Cell::new(0),
        }
    }

    /// What the server says of itself. It is asked once.
    pub async fn facts(&self) -> &ServerFacts {
        let ask = || ServerFacts::ask(&self.transport, &self.settings);
        self.facts.get_or_init(ask).await
    }

    /// The setting, else the server's own figure. It falls when an overflow shows a smaller one.
    pub async fn context_tokens(&self) -> u64 {
        let stated = match self.settings.context_tokens {
            Some(tokens) => tokens,
            None => match self.facts().await {
                ServerFacts {
                    context: Some(tokens),
                    ..
                } => *tokens,
                facts if facts.kind.is_self_hosted() => ModelSettings::LOCAL_CONTEXT,
                _ => self.settings.assumed_context(),
            },
        };
        stated.min(self.observed_context.get().unwrap_or(stated))
    }

    /// The size that the server is running with, from the kinds of server that report it reliably.
    pub async fn exact_context(&self) -> Option<u64> {
        let facts = self.facts().await;
        match facts.kind.refuses_overflow() {
            true => facts.context,
            false => self.silent_limit().await,
        }
    }

    /// How to get a larger context from this kind of server, as a clause.
    pub fn context_advice(&self) -> &'static str {
        self.kind().context_advice()
    }

    pub fn usage(&self) -> Usage {
        Usage {
            requests: self.transport.requests(),
            ..self.budget.spent()
        }
    }

    pub fn conversation<'a>(
        &'a self,
        system_prompt: &'a SystemPrompt,
        model: &'a str,
    ) -> Conversation<'a> {
        let mut all = self.dialects.borrow_mut();
        let fresh = || Rc::new(Dialect::new(&self.settings));
        let dialect = all.entry(model.to_owned()).or_insert_with(fresh).clone();
        self.conversations.update(|count| count + 1);
        Conversation::new(
            self,
            system_prompt,
            model,
            dialect,
            self.conversations.get(),
        )
    }

    fn kind(&self) -> ServerKind {
        let from_address = || ServerKind::at(&self.settings.base_url);
        (self.facts.get()).map_or_else(from_address, |facts| facts.kind)
    }

    fn observe_context(&self, limit: u64) {
        let smallest = limit.min(self.observed_context.get().unwrap_or(limit));
        self.observed_context.set(Some(smallest));
    }

    /// The size at which this server cuts a prompt without saying so, where that can be known.
    async fn silent_limit(&self) -> Option<u64> {
        let facts = self.facts.get()?;
        if facts.kind != ServerKind::Ollama {
            return None;
        }
        // Ollama states the size of a loaded model only, and the first request loads it.
        if facts.context.or(self.observed_context.get()).is_none() && self.usage().requests > 0 {
            self.observe_context(server::ollama_context(&self.transport, &self.settings).await?);
        }
        self.observed_context.get().or(facts.context)
    }
}

/// A little above what usual tokenizers make of code, so that what is planned fits.
pub fn estimate_tokens(text: &str) -> u64 {
    let ascii = text.bytes().filter(u8::is_ascii).count() as u64;
    let other = text.chars().count() as u64 - ascii;
    (ascii * 2).div_ceil(7) + other
}
