//! What a server reports about itself: its kind, its models, its context size, and whether tools work.

use reqwest::Url;
use serde_json::Value;

use super::transport::Transport;
use crate::config::{Api, ModelSettings, has_domain};

const HOSTED_DOMAINS: [&str; 6] = [
    "openai.com",
    "azure.com",
    "anthropic.com",
    "googleapis.com",
    "openrouter.ai",
    "deepseek.com",
];

/// Where a model's entry in `/models` gives its context size, server by server.
const CONTEXT_FIELDS: [&str; 6] = [
    "/meta/n_ctx",
    "/max_model_len",
    "/loaded_context_length",
    "/context_length",
    "/context_window",
    "/max_input_tokens",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ServerKind {
    LlamaCpp,
    Ollama,
    Vllm,
    LmStudio,
    Hosted,
    Unknown,
}

impl ServerKind {
    /// A guess from the address alone.
    pub fn at(url: &Url) -> Self {
        match url.port() {
            _ if HOSTED_DOMAINS.iter().any(|domain| has_domain(url, domain)) => Self::Hosted,
            Some(11434) => Self::Ollama,
            Some(1234) => Self::LmStudio,
            _ => Self::Unknown,
        }
    }

    pub fn is_self_hosted(self) -> bool {
        !matches!(self, Self::Hosted | Self::Unknown)
    }

    /// Whether it is known never to cut a prompt silently.
    pub fn refuses_overflow(self) -> bool {
        matches!(self, Self::LlamaCpp | Self::Vllm)
    }

    pub fn context_advice(self) -> &'static str {
        match self {
            Self::LlamaCpp => "start llama-server with `--ctx-size 32768`",
            Self::Ollama => "start Ollama with `OLLAMA_CONTEXT_LENGTH=32768`",
            Self::Vllm => "start vLLM with `--max-model-len 32768`",
            Self::LmStudio => "load the model in LM Studio with a Context Length of 32768",
            Self::Hosted => "choose a model with a larger context, or a higher rate limit",
            Self::Unknown => {
                "raise the server's limit (Ollama: `OLLAMA_CONTEXT_LENGTH=32768`; llama-server: \
                 `--ctx-size 32768`; vLLM: `--max-model-len 32768`)"
            }
        }
    }
}

/// Each part is absent when the server does not say.
#[derive(Clone, Debug)]
pub struct ServerFacts {
    pub(super) kind: ServerKind,
    pub models: Option<Vec<String>>,
    pub context: Option<u64>,
    /// llama.cpp says when its chat template would silently drop tools.
    pub(super) drops_tools: bool,
    /// llama.cpp ignores the name, and Azure takes a deployment's.
    takes_any_name: bool,
}

impl ServerFacts {
    /// None when the server does not list its models, or takes names that it does not list.
    pub fn serves(&self, model: &str) -> Option<bool> {
        let models = self.models.as_ref().filter(|_| !self.takes_any_name)?;
        Some(models.iter().any(|listed| is_named(Some(listed), model)))
    }

    pub(super) async fn ask(transport: &Transport, settings: &ModelSettings) -> Self {
        let guess = ServerKind::at(&settings.base_url);
        if settings.api == Api::Anthropic {
            // Anthropic's list comes in pages and lacks aliases, so the model is looked up by name.
            let model = transport
                .get(transport.url(&format!("models/{}", settings.name)))
                .await;
            if model["type"] == "model" {
                return Self {
                    kind: guess,
                    models: None,
                    context: size(&model["max_input_tokens"]),
                    drops_tools: false,
                    takes_any_name: false,
                };
            }
        }
        let at_root = async |path| match guess {
            ServerKind::Hosted => Value::Null,
            _ => transport.get(root_url(settings, path)).await,
        };
        let (listing, props, loaded, studio) = tokio::join!(
            transport.get(transport.url("models")),
            at_root("props"),
            at_root("api/ps"),
            at_root("api/v1/models")
        );

        let models = listing["data"].as_array();
        let entry = models.and_then(|models| {
            let named = models
                .iter()
                .find(|model| is_named(model["id"].as_str(), &settings.name));
            // llama.cpp serves its one model under any name.
            named.or(models
                .first()
                .filter(|model| model["owned_by"] == "llamacpp"))
        });
        let listed_context = entry.and_then(|entry| {
            (CONTEXT_FIELDS.iter()).find_map(|field| size(entry.pointer(field)?))
        });
        let slot = &props["default_generation_settings"];
        let kind = match entry.and_then(|entry| entry["owned_by"].as_str()) {
            _ if slot.is_object() => ServerKind::LlamaCpp,
            _ if loaded["models"].is_array() && loaded["data"].is_null() => ServerKind::Ollama,
            _ if studio["models"][0]["loaded_instances"].is_array() => ServerKind::LmStudio,
            Some("llamacpp") => ServerKind::LlamaCpp,
            Some("vllm") => ServerKind::Vllm,
            _ => guess,
        };
        let id = |model: &Value| model["id"].as_str().map(str::to_owned);
        Self {
            kind,
            models: models.map(|models| models.iter().filter_map(id).collect()),
            context: (size(&slot["n_ctx"]).or(loaded_context(&loaded, settings)))
                .or(lm_studio_context(&studio, &settings.name))
                .or(listed_context),
            drops_tools: props["chat_template_caps"]["supports_tools"] == false,
            takes_any_name: kind == ServerKind::LlamaCpp
                || has_domain(&settings.base_url, "azure.com"),
        }
    }
}

pub(super) async fn ollama_context(transport: &Transport, settings: &ModelSettings) -> Option<u64> {
    loaded_context(&transport.get(root_url(settings, "api/ps")).await, settings)
}

fn loaded_context(loaded: &Value, settings: &ModelSettings) -> Option<u64> {
    let is_ours = |model: &&Value| {
        ["name", "model"]
            .iter()
            .any(|key| is_named(model[key].as_str(), &settings.name))
    };
    size(&loaded["models"].as_array()?.iter().find(is_ours)?["context_length"])
}

/// The size that the model was loaded with, which is often far below its `max_context_length`.
fn lm_studio_context(listing: &Value, name: &str) -> Option<u64> {
    listing["models"].as_array()?.iter().find_map(|model| {
        let instances = model["loaded_instances"].as_array()?;
        let named = instances.iter().find(|instance| instance["id"] == name);
        let instance = named.or(instances.first().filter(|_| model["key"] == name))?;
        size(&instance["config"]["context_length"])
    })
}

/// Ollama lists `qwen3` as `qwen3:latest`, and Gemini puts `models/` before its names.
fn is_named(listed: Option<&str>, name: &str) -> bool {
    listed.is_some_and(|listed| {
        listed == name
            || listed
                .trim_start_matches("models/")
                .trim_end_matches(":latest")
                == name
    })
}

fn size(value: &Value) -> Option<u64> {
    value.as_u64().filter(|&tokens| tokens > 0)
}

/// A path beside `/v1`, on the same host.
fn root_url(settings: &ModelSettings, path: &str) -> Url {
    let mut url = settings.base_url.clone();
    let root = url.path().trim_end_matches('/').trim_end_matches("/v1");
    url.set_path(&format!("{root}/{path}"));
    url
}
