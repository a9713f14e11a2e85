//! What the fake remembers. Tests set and read the fields directly.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{BOT, NUMBER, TOKEN};
use crate::support::TestRepo;
use crate::support::http::{Request, Response};

#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    /// `path`, `line`, `side` and their kin, as they were posted.
    pub place: Value,
    pub reply_to: Option<u64>,
    pub resolved: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Token {
    Workflow,
    Person(&'static str),
}

pub enum Fault {
    /// The request has no effect.
    Instead(Response),
    /// The request takes effect, and this is the answer all the same.
    Afterwards(Response),
}

pub struct State {
    pub origin: TestRepo,
    pub url: String,
    pub token: Token,
    /// What the token may write: `pull-requests`, `contents`, `statuses` and so on.
    pub may_write: Vec<&'static str>,
    pub private: bool,
    pub enterprise: bool,
    pub page_size: usize,
    /// Routes as `METHOD end-of-path`. A fault happens once.
    pub faults: Vec<(&'static str, Fault)>,
    pub missing_routes: Vec<&'static str>,

    pub author: &'static str,
    pub from_fork: bool,
    pub merged: bool,
    pub access: HashMap<&'static str, &'static str>,
    /// Files whose lines GitHub refuses although its diff shows them.
    pub unresolvable: Vec<&'static str>,
    pub reviews: Vec<Value>,
    pub review_comments: Vec<Comment>,
    pub issue_comments: Vec<Comment>,
    /// Each as it was posted, with its `sha`.
    pub statuses: Vec<Value>,
    pub reruns: Vec<u64>,
    /// Each as it was posted, with its `sarif` unpacked.
    pub uploads: Vec<Value>,
    pub polls_until_processed: u32,
    pub processing_error: Option<&'static str>,
    /// Release assets by `TAG/NAME`.
    pub releases: HashMap<String, Vec<u8>>,
    last_id: u64,
}

impl State {
    pub(super) fn new(origin: TestRepo) -> Self {
        Self {
            origin,
            url: String::new(),
            token: Token::Workflow,
            may_write: vec![
                "pull-requests",
                "contents",
                "statuses",
                "actions",
                "security-events",
            ],
            private: true,
            enterprise: false,
            page_size: 100,
            faults: Vec::new(),
            missing_routes: Vec::new(),
            author: "alice",
            from_fork: false,
            merged: false,
            access: HashMap::from([("alice", "write"), ("maria", "admin"), ("rita", "read")]),
            unresolvable: Vec::new(),
            reviews: Vec::new(),
            review_comments: Vec::new(),
            issue_comments: Vec::new(),
            statuses: Vec::new(),
            reruns: Vec::new(),
            uploads: Vec::new(),
            polls_until_processed: 0,
            processing_error: None,
            releases: HashMap::new(),
            // Past 32 bits, as real ids are.
            last_id: 5_000_000_000,
        }
    }

    pub fn login(&self) -> &'static str {
        match self.token {
            Token::Workflow => BOT,
            Token::Person(login) => login,
        }
    }

    pub fn head(&self) -> String {
        self.origin
            .git(&["rev-parse", &format!("refs/pull/{NUMBER}/head")])
    }

    pub fn base(&self) -> String {
        self.origin.git(&["rev-parse", "main"])
    }

    /// The pull request as the API and the events describe it.
    pub fn pull_request(&self) -> Value {
        super::shapes::pull_request(self)
    }

    pub fn comment(&mut self, author: &str, body: &str) -> u64 {
        let comment = self.new_comment(author, body, json!({}));
        self.issue_comments.push(comment);
        self.last_id
    }

    pub fn comment_inline(&mut self, author: &str, body: &str, place: Value) -> u64 {
        let comment = self.new_comment(author, body, place);
        self.review_comments.push(comment);
        self.last_id
    }

    pub fn reply(&mut self, thread: &Comment, author: &str, body: &str) -> u64 {
        let reply = self.new_comment(author, body, thread.place.clone());
        self.review_comments.push(Comment {
            reply_to: Some(thread.id),
            ..reply
        });
        self.last_id
    }

    pub(super) fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn api_prefix(&self) -> &'static str {
        if self.enterprise { "/api/v3" } else { "" }
    }

    pub(super) fn knows(&self, request: &Request) -> bool {
        request.header("Authorization") == Some(&format!("Bearer {TOKEN}"))
    }

    fn new_comment(&mut self, author: &str, body: &str, place: Value) -> Comment {
        Comment {
            id: self.next_id(),
            author: author.to_owned(),
            body: body.to_owned(),
            place,
            reply_to: None,
            resolved: false,
        }
    }
}
