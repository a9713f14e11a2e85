//! Which model reviews, where, and on what budget. None of it ever comes from the repository.

use std::num::NonZeroU64;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use reqwest::Url;
use reqwest::header::HeaderMap;
use secrecy::SecretString;

use super::credentials::{self, KeyChoice};
use super::layers::{FLAG, Layers, USER_FILE, strongest};
use super::{Api, Flags, SettingsFile, ToolMode, address, env, seconds};

#[derive(Clone, Debug)]
pub struct ModelSettings {
    pub name: String,
    /// The same as `name` unless another was asked for.
    pub verifier_name: String,
    /// May hold a password or a query with a key. Print `shown_url()` instead.
    pub base_url: Url,
    pub api_key: Option<SecretString>,
    /// The variable or the file that `api_key` is from.
    pub api_key_source: Option<&'static str>,
    /// Why no key is sent, when one is set for another address.
    pub withheld_key: Option<String>,
    pub api: Api,
    pub tools: ToolMode,
    pub stream: bool,
    /// Extra headers for every request. Their values may be secret.
    pub headers: HeaderMap,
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
    pub const DEFAULT_TURNS: u64 = 10;
    /// Assumed of a self-hosted server that states no size, since it may cut a longer prompt silently.
    pub const LOCAL_CONTEXT: u64 = 32_768;
    /// Assumed of a remote API, which seldom states a size but refuses a prompt that is too long.
    const REMOTE_CONTEXT: u64 = 200_000;

    /// The context size when neither the settings nor the server give one.
    pub fn assumed_context(&self) -> u64 {
        match address::is_local(&self.base_url) {
            true => Self::LOCAL_CONTEXT,
            false => Self::REMOTE_CONTEXT,
        }
    }

    /// The effort to ask of the reviewer's or the verifier's model.
    pub fn reasoning_effort_for(&self, model: &str) -> Option<&str> {
        // Some of these models take an effort with tools only through the Responses API.
        let needs_default = self.api != Api::Chat && may_default_to_no_reasoning(model);
        (self.reasoning_effort.as_deref()).or(needs_default.then_some("medium"))
    }

    pub fn is_loopback(&self) -> bool {
        address::is_loopback(&self.base_url)
    }

    pub fn shown_url(&self) -> String {
        address::shown(&self.base_url)
    }

    /// The endpoint's scheme, host and port.
    pub fn origin(&self) -> String {
        address::origin(&self.base_url)
    }

    /// Whether the endpoint is usable only with `allow_http`.
    pub fn is_public_http(&self) -> bool {
        address::is_public_http(&self.base_url)
    }

    /// None unless both a model and an endpoint are named.
    pub(super) fn resolve(
        flags: &Flags,
        user: &SettingsFile,
        layers: &mut Layers,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let model = named(&flags.model, &env::MODEL, &user.model);
        // A saved model lives at its saved endpoint. A lone OPENAI_BASE_URL is another program's.
        let is_saved =
            matches!(model, Some((USER_FILE, _))) && named(&None, &[], &user.base_url).is_some();
        let variables: &[_] = if is_saved {
            &env::OWN_BASE_URL
        } else {
            &env::BASE_URL
        };
        let url = named(&flags.base_url, variables, &user.base_url);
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
        let base_url = address::parse(&url, url_source)?;
        layers.record("model", name.clone(), name_source);
        layers.record("base_url", address::shown(&base_url), url_source);

        ensure_encrypted(&base_url, url_source, flags, user, layers)?;
        Self::of_endpoint(name, base_url, url_source, flags, user, layers).map(Some)
    }

    /// Picks the rest of the settings, once the model and its endpoint are known.
    fn of_endpoint(
        name: String,
        base_url: Url,
        url_source: &str,
        flags: &Flags,
        user: &SettingsFile,
        layers: &mut Layers,
    ) -> Result<Self> {
        let KeyChoice { key, withheld } = credentials::key(&base_url, url_source, user)?;
        if let Some((source, _)) = &key {
            layers.record("api_key", "set".to_owned(), source);
        }

        let number = |flag: Option<u64>, file: Option<NonZeroU64>| {
            [(FLAG, flag), (USER_FILE, file.map(NonZeroU64::get))]
        };
        let verifier = [
            (FLAG, flags.verifier_model.clone()),
            (USER_FILE, user.verifier_model.clone()),
        ];
        let effort = named(
            &flags.reasoning_effort,
            &[env::REASONING_EFFORT],
            &user.reasoning_effort,
        );
        let effort = effort.map(|(source, effort)| (source, Some(effort.to_lowercase())));
        let headers = credentials::headers(&base_url, url_source, user)?;
        if !headers.is_empty() {
            let names: Vec<&str> = headers.keys().map(|name| name.as_str()).collect();
            let source = env::var(env::HEADERS).map_or(USER_FILE, |_| env::HEADERS);
            layers.record("headers", names.join(" "), source);
        }
        let context = number(flags.context_tokens, user.context_tokens);
        let turns = number(flags.max_turns, user.max_turns);
        let tokens = number(flags.max_tokens, user.max_tokens);
        let timeout = number(flags.request_timeout, user.request_timeout);
        let retries = [(FLAG, flags.retries), (USER_FILE, user.retries)];
        let tools = [(FLAG, flags.tools), (USER_FILE, user.tools)];
        let stream = [
            (FLAG, flags.no_stream.then_some(false)),
            (USER_FILE, user.stream),
        ];
        let api = match layers.pick("api", [(FLAG, flags.api), (USER_FILE, user.api)], Api::Auto) {
            Api::Auto if address::has_domain(&base_url, "anthropic.com") => Api::Anthropic,
            api => api,
        };
        // A local server usually answers one request at a time, and a queue looks like silence.
        let usual_jobs = if address::is_loopback(&base_url) {
            1
        } else {
            4
        };
        let jobs = layers.pick("jobs", number(flags.jobs, user.jobs), usual_jobs);
        Ok(Self {
            verifier_name: (layers.pick_optional("verifier_model", verifier))
                .unwrap_or_else(|| name.clone()),
            name,
            base_url,
            api_key_source: key.as_ref().map(|(source, _)| *source),
            api_key: key.map(|(_, key)| key),
            withheld_key: withheld,
            headers,
            api,
            stream: layers.pick("stream", stream, true),
            tools: layers.pick("tools", tools, ToolMode::Auto),
            reasoning_effort: layers.pick_optional("reasoning_effort", effort),
            context_tokens: layers.pick_optional("context_tokens", context),
            max_turns: layers.pick("max_turns", turns, Self::DEFAULT_TURNS),
            max_tokens: layers.pick("max_tokens", tokens, 2_000_000),
            request_timeout: seconds(layers.pick("request_timeout", timeout, 600)),
            retries: layers.pick("retries", retries, 3),
            jobs: jobs.min(256) as usize,
        })
    }
}

/// The first of a flag, the variables and the user's file that is not blank, with its source.
fn named(
    flag: &Option<String>,
    variables: &[&'static str],
    file: &Option<String>,
) -> Option<(&'static str, String)> {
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
}

/// Refuses plain http to a public host, unless the user allows it.
fn ensure_encrypted(
    url: &Url,
    source: &str,
    flags: &Flags,
    user: &SettingsFile,
    layers: &mut Layers,
) -> Result<()> {
    let allowed = [
        (FLAG, flags.allow_http.then_some(true)),
        (USER_FILE, user.allow_http),
    ];
    ensure!(
        !address::is_public_http(url) || layers.pick("allow_http", allowed, false),
        "the endpoint {} (from {source}) is plain http to a public host, so the code and the key \
         would travel unencrypted; use https://, or pass --allow-http if you trust the network",
        address::origin(url)
    );
    Ok(())
}

/// GPT-5.1 and some of its successors do not reason at all unless they are asked to. The chat and
/// pro variants have their own fixed efforts.
fn may_default_to_no_reasoning(model: &str) -> bool {
    let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
    name.starts_with("gpt-5.") && !name.contains("-chat") && !name.contains("-pro")
}
