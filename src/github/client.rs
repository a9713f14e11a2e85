//! Requests to GitHub, one at a time: paging, rate limits, and retries that never post twice.
//!
//! octocrab carries them. Replies are read as plain JSON, because its typed models reject a reply
//! that lacks a field which we never use, and servers of different ages differ in those.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Context;
use http::{HeaderMap, Method};
use octocrab::Octocrab;
use reqwest::Url;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::Remote;
use super::error::{Error, Result};
use crate::progress::{Event, Observer};
use crate::{endpoint, interrupt};

const ATTEMPTS: u32 = 4;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// All that one run spends waiting for rate limits to lift.
const PATIENCE: Duration = Duration::from_secs(300);
/// Writes past this many go a second apart, which stays under the limit of 80 a minute.
const UNPACED_WRITES: u32 = 20;
const MAX_PAGES: usize = 200;

pub struct Client {
    pub remote: Remote,
    octocrab: Octocrab,
    runtime: Runtime,
    observer: Observer,
    patience: Cell<Duration>,
    writes: Cell<u32>,
}

struct Reply {
    headers: HeaderMap,
    body: Value,
}

impl Client {
    pub fn new(remote: Remote, observer: Observer) -> anyhow::Result<Self> {
        let runtime = endpoint::runtime()?;
        let octocrab = {
            let _inside = runtime.enter();
            let http = endpoint::http_client_builder()
                .timeout(REQUEST_TIMEOUT)
                // A renamed repository redirects. reqwest drops the token when the host changes.
                .redirect(reqwest::redirect::Policy::limited(5))
                // A connection that lay idle through a review is likely dead.
                .pool_idle_timeout(Duration::from_secs(5))
                .build()?;
            // Based at the bare host, since Enterprise Server's GraphQL lies outside `/api/v3`.
            let mut builder = Octocrab::builder()
                .base_uri(remote.api.origin().ascii_serialization())?
                .add_header(http::header::ACCEPT, "application/vnd.github+json".into());
            if let Some(token) = &remote.token {
                builder = builder.personal_token(token.clone());
            }
            let built = builder.build_with_reqwest(http);
            built.context("cannot set up the GitHub client")?
        };
        Ok(Self {
            remote,
            octocrab,
            runtime,
            observer,
            patience: Cell::new(PATIENCE),
            writes: Cell::new(0),
        })
    }

    /// A route lies under `/repos/OWNER/NAME/` unless it starts with a slash.
    pub fn get(&self, route: &str) -> Result<Value> {
        Ok(self.repeatable(&Method::GET, &self.path(route), None)?.body)
    }

    /// Every page of a list.
    pub fn list(&self, route: &str) -> Result<Vec<Value>> {
        let joint = if route.contains('?') { '&' } else { '?' };
        let mut path = format!("{}{joint}per_page=100", self.path(route));
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let reply = self.repeatable(&Method::GET, &path, None)?;
            let Value::Array(page) = reply.body else {
                return Err(Error::Garbled(format!("{route} is not a list")));
            };
            items.extend(page);
            match next_page(&reply.headers, &self.remote.api) {
                Some(next) => path = next,
                None => return Ok(items),
            }
        }
        Err(Error::Garbled(format!(
            "{route} has over {MAX_PAGES} pages"
        )))
    }

    /// A write that does no harm when it happens twice.
    pub fn write(&self, method: Method, route: &str, body: Option<&Value>) -> Result<Value> {
        self.pace()?;
        Ok(self.repeatable(&method, &self.path(route), body)?.body)
    }

    /// A post that must not happen twice. GitHub may store one and still answer 502, so it is sent
    /// again only when `arrived` has looked and not found it.
    pub fn post_once(
        &self,
        route: &str,
        body: &Value,
        arrived: impl Fn() -> Result<bool>,
    ) -> Result<()> {
        self.pace()?;
        let mut attempt = 1;
        loop {
            match self.within_limits(&Method::POST, &self.path(route), Some(body)) {
                Err(error @ Error::Uncertain(_)) => {
                    self.wait(Duration::from_secs(attempt.into()))?;
                    if arrived()? {
                        return Ok(());
                    } else if attempt == ATTEMPTS - 1 {
                        return Err(error);
                    }
                }
                outcome => return outcome.map(drop),
            }
            attempt += 1;
        }
    }

    pub fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        if query.starts_with("mutation") {
            self.pace()?;
        }
        let body = json!({ "query": query, "variables": variables });
        let mut reply = self.repeatable(&Method::POST, &self.remote.graphql_path(), Some(&body))?;
        Ok(reply
            .body
            .get_mut("data")
            .map(Value::take)
            .unwrap_or_default())
    }

    pub fn wait(&self, time: Duration) -> Result<()> {
        let end = Instant::now() + time;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            if interrupt::requested() {
                return Err(Error::Uncertain("interrupted".to_owned()));
            }
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        Ok(())
    }

    fn path(&self, route: &str) -> String {
        let (api, repository) = (self.remote.api_path(), &self.remote.repository);
        match route.starts_with('/') {
            true => format!("{api}{route}"),
            false => format!("{api}/repos/{repository}/{route}"),
        }
    }

    fn pace(&self) -> Result<()> {
        match self.writes.replace(self.writes.get() + 1) {
            ..UNPACED_WRITES => Ok(()),
            _ => self.wait(Duration::from_secs(1)),
        }
    }

    fn repeatable(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let mut attempt = 1;
        loop {
            match self.within_limits(method, path, body) {
                Err(Error::Uncertain(_)) if attempt < ATTEMPTS => {
                    self.wait(Duration::from_millis(125 << attempt))?;
                }
                outcome => return outcome,
            }
            attempt += 1;
        }
    }

    /// A request that a rate limit turned away did nothing, so any may be sent again.
    fn within_limits(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let mut attempt = 0;
        loop {
            match self.send(method, path, body, attempt) {
                Err(Error::RateLimited(wait))
                    if attempt < ATTEMPTS && wait <= self.patience.get() =>
                {
                    self.patience.set(self.patience.get() - wait);
                    let notice = format!("waiting {} s for GitHub's rate limit", wait.as_secs());
                    (self.observer)(Event::Notice(notice));
                    self.wait(wait)?;
                }
                outcome => return outcome,
            }
            attempt += 1;
        }
    }

    fn send(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
        attempt: u32,
    ) -> Result<Reply> {
        (self.observer)(Event::Detail(format!("GitHub: {method} {path}")));
        let exchange = async {
            let request = http::Request::builder().method(method).uri(path);
            let request = self.octocrab.build_request(request, body)?;
            let response = self.octocrab.execute(request).await?;
            let (status, headers) = (response.status(), response.headers().clone());
            Ok((
                status,
                headers,
                self.octocrab.body_to_string(response).await?,
            ))
        };
        let (status, headers, text) = self.runtime.block_on(async {
            tokio::select! {
                biased;
                () = interrupt::wait() => Err(Error::Uncertain("interrupted".to_owned())),
                reply = exchange => reply.map_err(|error| self.lost(error)),
            }
        })?;
        let body = serde_json::from_str(&text).unwrap_or_default();
        match Error::of_reply(status, &headers, &body, attempt) {
            Some(error) => Err(error),
            None => Ok(Reply { headers, body }),
        }
    }

    fn lost(&self, error: octocrab::Error) -> Error {
        let host = self.remote.api.origin().ascii_serialization();
        let cause = anyhow::Error::from(error).root_cause().to_string();
        let cause = cause.lines().next().unwrap_or_default();
        Error::Uncertain(format!("no answer from {host}: {cause}"))
    }
}

/// Only the path of the link is taken, so that a reply cannot send the token to another host.
fn next_page(headers: &HeaderMap, api: &Url) -> Option<String> {
    let links = headers.get("link")?.to_str().ok()?;
    let next = links
        .split('<')
        .find(|link| link.contains("rel=\"next\""))?;
    let url = api.join(next.split('>').next()?).ok()?;
    let path = url.path().trim_start_matches('/');
    Some(format!("/{path}?{}", url.query().unwrap_or_default()))
}
