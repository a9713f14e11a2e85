//! One HTTP exchange with the server, bounded in time and size, and written to the transcript.

use std::cell::{Cell, OnceCell};
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Url};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::api_error::{ApiError, one_line};
use super::client::{http_client_builder, plain_client_builder};
use super::redact::Redactor;
use super::throttle::Throttle;
use super::transcript::{Record, Transcript};
use super::wire::{self, ANTHROPIC_VERSION, Wire};
use crate::config::{Api, ModelSettings, has_domain};

const MAX_REPLY_MIB: usize = 8;
/// A stream wraps each token in a few hundred bytes.
const MAX_STREAM_MIB: usize = 64;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For the model list and context size, which are optional.
const METADATA_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct Transport {
    settings: ModelSettings,
    client: OnceCell<Result<Client, String>>,
    transcript: Option<Transcript>,
    requests: Cell<u64>,
    pub redactor: Redactor,
    pub throttle: &'static Throttle,
}

/// Why an exchange brought no usable reply. Each text names the cause and the next step.
pub(super) enum RequestError {
    Api(Box<ApiError>),
    /// No connection could be made.
    Unreachable(String),
    /// The reply was late, broken or not a reply.
    BadReply(String),
    /// Trying again would cost as much and end the same way.
    Oversized(String),
    /// The fault is on this side, or in the server's certificate.
    Local(String),
}

struct Response {
    status: u16,
    headers: HeaderMap,
    /// A string when it is not JSON.
    body: Value,
}

impl Transport {
    pub fn new(settings: &ModelSettings, transcript: Option<Transcript>) -> Self {
        Self {
            settings: settings.clone(),
            client: OnceCell::new(),
            transcript,
            requests: Cell::new(0),
            redactor: Redactor::new(settings),
            throttle: Throttle::shared(settings.jobs),
        }
    }

    /// How many were sent to the model, retries included.
    pub fn requests(&self) -> u64 {
        self.requests.get()
    }

    /// A path under the base URL. A query, such as Azure's `api-version`, stays.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.settings.base_url.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        url
    }

    /// The server's answer to a question about itself, or null.
    pub async fn get(&self, url: Url) -> Value {
        let timeout = METADATA_TIMEOUT.min(self.settings.request_timeout);
        let exchange = async || {
            self.receive(self.request(Method::GET, url)?, timeout, None)
                .await
        };
        match exchange().await {
            Ok(response) if response.status == 200 => response.body,
            _ => Value::Null,
        }
    }

    /// Azure's older addresses end in `/deployments/NAME`. This is the path before that, and the name.
    pub fn azure_deployment(&self) -> Option<(&str, &str)> {
        let path = self.settings.base_url.path().trim_end_matches('/');
        path.rsplit_once("/deployments/")
            .filter(|(root, name)| root.ends_with("/openai") && !name.contains('/'))
    }

    pub async fn post(
        &self,
        conversation: u64,
        wire: Wire,
        body: &Value,
    ) -> Result<Value, RequestError> {
        let mut url = self.url(wire.path());
        // Azure serves the Responses API beside its deployments, not under each.
        if let (Wire::Responses, Some((root, _))) = (wire, self.azure_deployment()) {
            url.set_path(&format!("{root}/{}", wire.path()));
        }
        let shown_url = format!("{}{}", self.settings.origin(), url.path());
        let request = self.request(Method::POST, url)?.json(body);
        let url = &shown_url;
        self.record(conversation, Record::Request { url, body })?;
        self.requests.update(|count| count + 1);
        let received = self
            .receive(request, self.settings.request_timeout, Some(wire))
            .await;
        if let Err(
            RequestError::Unreachable(error)
            | RequestError::BadReply(error)
            | RequestError::Oversized(error)
            | RequestError::Local(error),
        ) = &received
        {
            self.record(conversation, Record::Failure { error })?;
        }
        if let Err(RequestError::Unreachable(_) | RequestError::Local(_)) = &received {
            self.requests.update(|count| count - 1);
        }
        let Response {
            status,
            headers,
            body,
        } = received?;
        self.record(
            conversation,
            Record::Response {
                status,
                body: &body,
            },
        )?;
        match ApiError::of(status, &headers, &body) {
            Some(api_error) => Err(RequestError::Api(Box::new(api_error))),
            None => Ok(body),
        }
    }

    /// Nothing is sent that the transcript cannot show.
    fn record(&self, conversation: u64, record: Record<'_>) -> Result<(), RequestError> {
        let written = self
            .transcript
            .as_ref()
            .map_or(Ok(()), |file| file.write(conversation, record));
        written.map_err(|error| {
            RequestError::Local(format!(
                "cannot write the transcript: {error}; make room, or choose another --transcript"
            ))
        })
    }

    fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, RequestError> {
        let client = self.client.get_or_init(|| self.build_client());
        let client = client
            .as_ref()
            .map_err(|error| RequestError::Local(error.clone()))?;
        let is_anthropic = self.settings.api == Api::Anthropic;
        // Azure's older addresses take a key only in a header of their own.
        let key_header = match is_anthropic {
            true => Some("x-api-key"),
            false => has_domain(&url, "azure.com").then_some("api-key"),
        };
        let needs_version = is_anthropic || has_domain(&url, "anthropic.com");
        let mut request = client.request(method, url);
        if needs_version {
            request = request.header("anthropic-version", ANTHROPIC_VERSION);
        }
        if let Some(key) = self
            .settings
            .api_key
            .as_ref()
            .map(ExposeSecret::expose_secret)
        {
            if !is_anthropic {
                request = request.bearer_auth(key);
            }
            if let (Some(name), Ok(mut value)) = (key_header, HeaderValue::from_str(key)) {
                value.set_sensitive(true);
                request = request.header(name, value);
            }
        }
        Ok(request.headers(self.settings.headers.clone()))
    }

    fn build_client(&self) -> Result<Client, String> {
        let builder = match (self.settings.is_loopback(), self.settings.base_url.scheme()) {
            (true, "http") => plain_client_builder().no_proxy(),
            (true, _) => http_client_builder().no_proxy(),
            (false, _) => http_client_builder(),
        };
        // A redirect would take the code to a host that the user never named.
        let builder = builder
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        builder.build().map_err(|error| {
            let cause = self.cause(error);
            format!("cannot set up HTTPS ({cause}); install the system's certificates, or set SSL_CERT_FILE")
        })
    }

    /// The time-out covers the whole reply, since keep-alive lines can go on for ever.
    async fn receive(
        &self,
        request: RequestBuilder,
        timeout: Duration,
        wire: Option<Wire>,
    ) -> Result<Response, RequestError> {
        let request_error = |error| self.request_error(error);
        let mut response = request
            .timeout(timeout)
            .send()
            .await
            .map_err(request_error)?;
        let content_type = response
            .headers()
            .get(CONTENT_TYPE)
            .map(HeaderValue::as_bytes);
        let limit = match content_type.is_some_and(|name| name.starts_with(b"text/event-stream")) {
            true => MAX_STREAM_MIB,
            false => MAX_REPLY_MIB,
        };
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(request_error)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > limit << 20 {
                return Err(RequestError::Oversized(format!(
                    "the endpoint's reply is larger than the limit of {limit} MiB; check \
                     the server with `vetdiff doctor`"
                )));
            }
        }
        let text = String::from_utf8_lossy(&bytes);
        // Some servers ignore `stream`, so the body's own form decides.
        let mut body = match wire.zip(wire::events(&text)) {
            Some((wire, events)) => wire.assemble(events).ok_or_else(|| {
                let cause = "the endpoint's stream ended before the reply was whole; look at the \
                             server's log, or try --no-stream";
                RequestError::BadReply(cause.to_owned())
            })?,
            None => parse(&text),
        };
        let is_reply =
            response.status().is_success() && body.is_object() && body["error"].is_null();
        let mask = if is_reply {
            Redactor::in_content
        } else {
            Redactor::in_error
        };
        self.redactor.in_json(&mut body, mask);
        Ok(Response {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body,
        })
    }

    fn request_error(&self, error: reqwest::Error) -> RequestError {
        let url = self.settings.shown_url();
        let (is_connect, is_timeout) = (error.is_connect(), error.is_timeout());
        let cause = self.cause(error);
        if is_connect && cause.contains("certificate") {
            RequestError::Local(format!(
                "cannot trust the endpoint {url} ({cause}); for a company's own authority, set \
                 SSL_CERT_FILE to its PEM file"
            ))
        } else if is_connect {
            let advice = match self.settings.is_loopback() {
                true => "start the server, or correct the base URL",
                false => "check the base URL, the network and HTTPS_PROXY",
            };
            RequestError::Unreachable(format!(
                "cannot connect to the endpoint {url} ({cause}); {advice}"
            ))
        } else if is_timeout {
            let other_cure = match self.settings.jobs {
                1 => "use a quicker model",
                _ => "lower --jobs",
            };
            RequestError::BadReply(format!(
                "the request timed out: no whole reply came in {} s; raise --request-timeout, or \
                 {other_cure}",
                self.settings.request_timeout.as_secs()
            ))
        } else {
            RequestError::BadReply(format!(
                "the connection to {url} broke ({cause}); look at the server's log"
            ))
        }
    }

    /// The innermost error is the most specific.
    fn cause(&self, error: reqwest::Error) -> String {
        let error = anyhow::Error::from(error.without_url());
        one_line(&self.redactor.in_error(&error.root_cause().to_string()))
    }
}

/// Gateways keep a slow request alive with blank lines and `:` comments before the JSON.
pub(super) fn parse(text: &str) -> Value {
    let mut json = text.trim_start_matches('\u{feff}').trim_start();
    while json.starts_with(':') {
        json = json.split_once('\n').unwrap_or_default().1.trim_start();
    }
    serde_json::from_str(json).unwrap_or_else(|_| text.into())
}
