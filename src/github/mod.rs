//! Turns a pull request or a workflow's event into a review, and a report into comments and alerts.
//!
//! | Part | Its job |
//! | --- | --- |
//! | `remote`, `client`, `error`, `pull` | where GitHub is, and talking to it |
//! | `history` | fetching the commits to review, as objects |
//! | `comments`, `scanning`, `delivery` | a report as threads, a summary and alerts |
//! | `action`, `publish` | the two commands that tie these together |

pub mod action;
mod category;
mod client;
mod comments;
mod delivery;
mod error;
mod history;
mod publish;
mod pull;
mod remote;
mod scanning;

use anyhow::Result;
pub use category::Category;
use client::Client;
pub use comments::Marker;
use history::History;
pub use publish::{Publication, publish};
use pull::PullRequest;
use remote::Remote;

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
