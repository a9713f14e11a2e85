//! Turns a pull request or a workflow's event into a review, and a report into comments and alerts.

mod client;
mod error;
mod history;
mod pull;
mod remote;

use anyhow::Result;
pub use client::Client;
use history::History;
use pull::PullRequest;
pub use remote::Remote;

use crate::change::{Repo, Sides};

pub struct PullRequestSides {
    pub sides: Sides,
    /// The dismissals that such a change adds must not count.
    pub from_fork: bool,
}

/// Asks GitHub for a pull request's commits, and fetches those that the clone lacks.
pub fn pull_request_sides(repo: &Repo, number: u64) -> Result<PullRequestSides> {
    let remote = Remote::locate(None, Some(repo))?;
    let client = Client::new(remote, crate::progress::silent())?;
    let pull = PullRequest::get(&client, number)?;
    Ok(PullRequestSides {
        sides: History::of_user(repo).pull_request_sides(&pull)?,
        from_fork: pull.from_fork,
    })
}
