//! A commit status on a pull request's head, for a job whose own check is not shown there.

use git2::Oid;
use http::Method;
use serde_json::json;

use super::event::run_id;
use crate::github::error::Result;
use crate::github::{Category, Client};
use crate::output::summary;
use crate::report::{Report, Verdict};
use crate::words::shortened;

pub struct Status {
    state: &'static str,
    description: String,
}

impl Status {
    pub fn of(report: &Report) -> Self {
        Self {
            state: match report.verdict() {
                Verdict::Pass => "success",
                Verdict::Fail => "failure",
                Verdict::Incomplete => "error",
            },
            description: summary::outcome(report),
        }
    }

    pub fn could_not_start() -> Self {
        Self {
            state: "error",
            description: "The review could not start".to_owned(),
        }
    }

    /// The newest status of a context replaces the earlier ones.
    pub fn set(&self, client: &Client, commit: Oid, category: &Category) -> Result<()> {
        let status = json!({
            "state": self.state,
            "context": category.name().map_or("vetdiff".to_owned(), |name| format!("vetdiff/{name}")),
            "description": shortened(&self.description, 140),
            "target_url": run_id().map(|id| client.remote.page(&format!("actions/runs/{id}"))),
        });
        client
            .write(Method::POST, &format!("statuses/{commit}"), Some(&status))
            .map(drop)
    }
}
