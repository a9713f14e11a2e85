//! A stateful stand-in for GitHub, with one repository and one pull request.
//!
//! It refuses what GitHub refuses and pages its lists. Its commits and diffs come from a real bare
//! repository. With `GITHUB_EXCHANGES` set to a folder it records every request and reply there, and
//! `.ci/github` holds those against GitHub's own API descriptions.

mod files;
mod graphql;
mod rest;
mod reviews;
mod shapes;
mod state;

use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
pub use state::{Comment, Fault, State, Token};

use super::TestRepo;
use super::http::{Request, Response, Server};

pub const REPOSITORY: &str = "octo/shop";
pub const NUMBER: u64 = 7;
pub const TOKEN: &str = "token-of-the-job";
pub const BOT: &str = "github-actions[bot]";

pub struct FakeGitHub {
    server: Server,
    state: Arc<Mutex<State>>,
}

impl FakeGitHub {
    /// `origin` is a bare repository. The pull request is its `refs/pull/7/head` against `main`.
    pub fn start(origin: TestRepo) -> Self {
        let state = Arc::new(Mutex::new(State::new(origin)));
        let shared = state.clone();
        let server = Server::start(move |request| answer(&mut shared.lock().unwrap(), request));
        state.lock().unwrap().url = server.url();
        Self { server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    pub fn api_url(&self) -> String {
        format!("{}{}", self.url(), self.state().api_prefix())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.server.requests()
    }

    /// Our inline comments, oldest first, without their replies.
    pub fn threads(&self) -> Vec<Comment> {
        let state = self.state();
        let roots = state
            .review_comments
            .iter()
            .filter(|c| c.reply_to.is_none());
        roots
            .filter(|c| c.author == state.login())
            .cloned()
            .collect()
    }

    /// Each thread as `path:line`.
    pub fn places(&self) -> Vec<String> {
        let place =
            |c: &Comment| format!("{}:{}", c.place["path"].as_str().unwrap(), c.place["line"]);
        self.threads().iter().map(place).collect()
    }

    /// The text of our one comment in the conversation.
    #[track_caller]
    pub fn summary(&self) -> String {
        let state = self.state();
        let ours = state
            .issue_comments
            .iter()
            .filter(|c| c.author == state.login());
        let ours: Vec<_> = ours.map(|comment| comment.body.clone()).collect();
        assert_eq!(ours.len(), 1, "{ours:#?}");
        ours[0].clone()
    }

    #[track_caller]
    pub fn expect_silence(&self) {
        let state = self.state();
        assert_eq!((state.reviews.len(), state.issue_comments.len()), (0, 0));
    }
}

fn answer(state: &mut State, request: &Request) -> Response {
    if let Some(response) = files::serve(state, request) {
        return response;
    }
    let line = format!("{} {}", request.method, request.path);
    let matches = |pattern: &str| {
        let (method, end) = pattern.split_once(' ').unwrap();
        line.starts_with(method) && line.ends_with(end)
    };
    if state.missing_routes.iter().any(|route| matches(route)) {
        return rest::refusal(404, "Not Found");
    }
    let fault = state.faults.iter().position(|(route, _)| matches(route));
    let fault = fault.map(|index| state.faults.remove(index).1);
    if let Some(Fault::Instead(response)) = fault {
        return response;
    }

    let graphql_path = if state.enterprise {
        "/api/graphql"
    } else {
        "/graphql"
    };
    let path = request.path.strip_prefix(state.api_prefix());
    let (path, response) = match path {
        _ if request.path == graphql_path => ("/graphql", graphql::answer(state, request)),
        Some(path) => (path, rest::answer(state, request, path)),
        None => return rest::refusal(404, "Not Found"),
    };
    record(request, path, &response);
    match fault {
        Some(Fault::Afterwards(response)) => response,
        _ => response,
    }
}

fn record(request: &Request, path: &str, response: &Response) {
    let Some(folder) = std::env::var_os("GITHUB_EXCHANGES") else {
        return;
    };
    let exchange = json!({
        "method": request.method,
        "path": path,
        "query": request.query,
        "request": request.json(),
        "status": response.status,
        "reply": serde_json::from_slice::<Value>(&response.body).unwrap_or_default(),
    });
    let (mut file, _) = tempfile::NamedTempFile::new_in(folder)
        .unwrap()
        .keep()
        .unwrap();
    file.write_all(exchange.to_string().as_bytes()).unwrap();
}
