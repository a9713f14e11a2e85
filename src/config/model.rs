//! Which model reviews, where, and on what budget. None of it ever comes from the repository.

use std::num::NonZeroU64;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use reqwest::Url;
use secrecy::SecretString;

use super::layers::{FLAG, Layers, USER_FILE, strongest};
use super::{Api, Flags, SettingsFile, ToolMode, env, seconds};

#[derive(Clone, Debug)]
pub struct ModelSettings {
    pub name: String,
    /// The same as `name` unless another was asked for.
    pub verifier_name: String,
    /// May hold a password or a query with a key. Print `shown_url()` instead.
    pub base_url: Url,
    pub api_key: Option<SecretString>,
    pub api: Api,
    pub tools: ToolMode,
    pub reasoning_effort: Option<String>,
    /// None means ask the server.
    pub context_tokens: Option<u64>,
    pub max_turns: u64,
    pub max_tokens: u64,
    pub request_timeout: Duration,
    pub retries: u32,
    pub jobs: usize,
}

impl ModelSettings {
    /// Taken when neither the settings nor the server give a size.
    pub const USUAL_CONTEXT: u64 = 32_768;

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.base_url)
    }

    pub fn shown_url(&self) -> String {
        shown(&self.base_url)
    }

    /// None unless both a model and an endpoint are named.
    pub(super) fn resolve(
        flags: &Flags,
        user: &SettingsFile,
        layers: &mut Layers,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let named = |flag: &Option<String>, variables: &[&'static str], file: &Option<String>| {
            let given = |text: &Option<String>| {
                let text = text.as_deref().map(str::trim);
                text.filter(|text| !text.is_empty()).map(str::to_owned)
            };
            let (variable, value) = env::first(variables).unzip();
            strongest([
                (FLAG, given(flag)),
                (variable.unwrap_or_default(), value),
                (USER_FILE, given(file)),
            ])
        };
        let model = named(&flags.model, &env::MODEL, &user.model);
        let url = named(&flags.base_url, &env::BASE_URL, &user.base_url);
        let ((name_source, name), (url_source, url)) = match (model, url) {
            (Some(model), Some(url)) => (model, url),
            (Some((FLAG, name)), None) => bail!(
                "--model {name} needs an endpoint: add --base-url URL or set OPENAI_BASE_URL \
                 (for Ollama, http://localhost:11434/v1)"
            ),
            (None, Some((FLAG, _))) => {
                warnings.push("--base-url has no effect without --model NAME or MODEL".to_owned());
                return Ok(None);
            }
            _ => return Ok(None),
        };
        let base_url = parse_url(&url, url_source)?;
        layers.record("model", name.clone(), name_source);
        layers.record("base_url", shown(&base_url), url_source);

        let key = named(&None, &env::API_KEY, &user.api_key);
        if let Some((source, key)) = &key {
            ensure!(
                key.bytes().all(|byte| byte.is_ascii_graphic()),
                "the API key from {source} holds a space or a character that no key has; copy it again"
            );
            layers.record("api_key", "set".to_owned(), source);
        }

        let number = |flag: Option<u64>, file: Option<NonZeroU64>| {
            [(FLAG, flag), (USER_FILE, file.map(NonZeroU64::get))]
        };
        let verifier = [
            (FLAG, flags.verifier_model.clone()),
            (USER_FILE, user.verifier_model.clone()),
        ];
        let effort = [(USER_FILE, user.reasoning_effort.clone())];
        let context = number(flags.context_tokens, user.context_tokens);
        let turns = number(flags.max_turns, user.max_turns);
        let tokens = number(flags.max_tokens, user.max_tokens);
        let timeout = number(flags.request_timeout, user.request_timeout);
        let retries = [(FLAG, flags.retries), (USER_FILE, user.retries)];
        let tools = [(FLAG, flags.tools), (USER_FILE, user.tools)];
        // A local server usually answers one request at a time, and a queue looks like silence.
        let usual_jobs = if is_loopback(&base_url) { 1 } else { 4 };
        let jobs = layers.pick("jobs", number(flags.jobs, user.jobs), usual_jobs);
        Ok(Some(Self {
            verifier_name: (layers.pick_optional("verifier_model", verifier))
                .unwrap_or_else(|| name.clone()),
            name,
            base_url,
            api_key: key.map(|(_, key)| key.into()),
            api: layers.pick("api", [(FLAG, flags.api), (USER_FILE, user.api)], Api::Auto),
            tools: layers.pick("tools", tools, ToolMode::Auto),
            reasoning_effort: layers.pick_optional("reasoning_effort", effort),
            context_tokens: layers.pick_optional("context_tokens", context),
            max_turns: layers.pick("max_turns", turns, 10),
            max_tokens: layers.pick("max_tokens", tokens, 2_000_000),
            request_timeout: seconds(layers.pick("request_timeout", timeout, 600)),
            retries: layers.pick("retries", retries, 3),
            jobs: jobs.min(256) as usize,
        }))
    }
}

/// The error leaves the text out, in case a key was pasted in the wrong place.
fn parse_url(text: &str, source: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.has_host() => Ok(url),
        _ => bail!(
            "the base URL from {source} is not a valid http:// or https:// address; it should \
             look like http://localhost:11434/v1"
        ),
    }
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

fn shown(url: &Url) -> String {
    let path = url.path().trim_end_matches('/');
    format!("{}{path}", url.origin().ascii_serialization())
}
