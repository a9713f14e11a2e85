//! Closing a thread: its comment says why, and it is resolved where the token may do that.

use http::Method;
use serde_json::{Value, json};

use super::Discussion;
use super::thread::Thread;
use crate::github::error::Result;

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        nodes { id isResolved viewerCanResolve comments(first: 1) { nodes { fullDatabaseId } } }
        pageInfo { hasNextPage endCursor }
      }
    }
  }
}";
const RESOLVE: &str = "mutation($threadId: ID!) {
  resolveReviewThread(input: {threadId: $threadId}) { thread { isResolved } }
}";
const MAX_THREAD_PAGES: usize = 50;

pub struct Closing<'a> {
    pub thread: &'a Thread,
    pub state: &'static str,
    pub text: String,
}

impl Discussion<'_> {
    /// An edit notifies nobody, where a reply would.
    pub(super) fn close(&self, closings: &[Closing<'_>]) -> Result<()> {
        for Closing {
            thread,
            state,
            text,
        } in closings
        {
            let marker = thread.marker.clone().with("state", Some(state));
            let edit = json!({ "body": format!("{marker}\n{text}") });
            let route = format!("pulls/comments/{}", thread.comment_id);
            match self.client.write(Method::PATCH, &route, Some(&edit)) {
                // A 404 means that someone has just deleted it.
                Err(error) if error.status() != Some(404) => return Err(error),
                _ => {}
            }
        }
        if !closings.is_empty() {
            // Resolving takes `contents: write`, which a careful workflow does not grant.
            let _ = self.resolve(closings);
        }
        Ok(())
    }

    fn resolve(&self, closings: &[Closing<'_>]) -> Result<()> {
        let is_closed = |node: &&Value| {
            let comment = &node["comments"]["nodes"][0];
            let id = comment.get("fullDatabaseId").or(comment.get("databaseId"));
            let id = id.and_then(|id| id.as_u64().or_else(|| id.as_str()?.parse().ok()));
            closings
                .iter()
                .any(|closing| Some(closing.thread.comment_id) == id)
        };
        for node in self.thread_nodes()?.iter().filter(is_closed) {
            if node["isResolved"] != true && node["viewerCanResolve"] != false {
                self.client
                    .graphql(RESOLVE, json!({ "threadId": node["id"] }))?;
            }
        }
        Ok(())
    }

    fn thread_nodes(&self) -> Result<Vec<Value>> {
        let repository = &self.client.remote.repository;
        let (owner, name) = repository.split_once('/').unwrap_or_default();
        let mut variables = json!({ "owner": owner, "name": name, "number": self.pull.number });
        let mut nodes = Vec::new();
        for _ in 0..MAX_THREAD_PAGES {
            let data = self.client.graphql(THREADS, variables.clone())?;
            let page = &data["repository"]["pullRequest"]["reviewThreads"];
            nodes.extend(page["nodes"].as_array().into_iter().flatten().cloned());
            if page["pageInfo"]["hasNextPage"] != true {
                break;
            }
            variables["after"] = page["pageInfo"]["endCursor"].clone();
        }
        Ok(nodes)
    }
}
