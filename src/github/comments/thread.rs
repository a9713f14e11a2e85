//! One of our inline comments with its replies, and which of today's findings it is about.

use std::collections::HashSet;

use serde_json::Value;

use super::anchor::Anchor;
use super::marker::Marker;
use crate::change::Snapshot;
use crate::report::{Finding, Report};

pub const KIND: &str = "thread";

pub struct Thread {
    pub comment_id: u64,
    /// The same comment, as GraphQL names it.
    pub node_id: Option<String>,
    pub path: String,
    pub marker: Marker,
    /// The code as it was when the flaw was last reported.
    pub anchor: Option<Anchor>,
    /// What follows the marker.
    pub text: String,
    /// Oldest first.
    pub replies: Vec<Reply>,
}

pub struct Reply {
    pub author: String,
    pub body: String,
}

impl Thread {
    /// The marker of a new thread.
    pub fn mark(marker: Marker, finding: &Finding, head: Option<&Snapshot>) -> Marker {
        let finder = match finding.is_only_from_model() {
            true => "model",
            false => "analysis",
        };
        marker
            .with("id", Some(&finding.id))
            .with("rule", Some(&finding.rule))
            .with("by", Some(finder))
            .with("anchor", anchor_of(finding, head))
            .with("state", Some("open"))
    }

    /// `comments` is the pull request's whole list, where the replies are found.
    pub fn read(root: &Value, marker: Marker, comments: &[Value]) -> Option<Self> {
        let comment_id = root["id"].as_u64()?;
        let replies = comments
            .iter()
            .filter(|c| c["in_reply_to_id"] == comment_id);
        let reply = |comment: &Value| {
            Some(Reply {
                author: comment["user"]["login"].as_str()?.to_owned(),
                body: comment["body"].as_str()?.to_owned(),
            })
        };
        let (_, text) = root["body"].as_str()?.split_once('\n').unwrap_or_default();
        Some(Self {
            comment_id,
            node_id: root["node_id"].as_str().map(str::to_owned),
            path: root["path"].as_str().unwrap_or_default().to_owned(),
            anchor: marker.get("anchor").and_then(Anchor::parse),
            marker,
            text: text.trim().to_owned(),
            replies: replies.filter_map(reply).collect(),
        })
    }

    pub fn is_open(&self) -> bool {
        self.marker.has("state", "open")
    }

    pub fn is_from_model(&self) -> bool {
        self.marker.has("by", "model")
    }

    pub fn has_id(&self, id: &str) -> bool {
        self.marker.has("id", id)
    }

    /// The finding with this thread's id. Failing that, one of the same rule on the very same code:
    /// a model may quote a flaw differently on another day, and a file may be renamed.
    pub fn finding<'a>(&self, report: &'a Report, head: Option<&Snapshot>) -> Option<&'a Finding> {
        if let Some(finding) = report.findings.iter().find(|f| self.has_id(&f.id)) {
            return Some(finding);
        }
        let (head, anchor) = (head?, self.anchor.clone()?);
        // A model may blame any line of a handler.
        let anchor = if self.is_from_model() {
            anchor.widened()
        } else {
            anchor
        };
        if report.dismissed.iter().any(|d| self.has_id(&d.id)) {
            return None;
        }
        let is_on_same_code = |finding: &&Finding| {
            let places = head.read(&finding.path).map(|text| anchor.find(&text));
            (places.into_iter().flatten())
                .any(|lines| finding.line <= *lines.end() && *lines.start() <= finding.end_line)
        };
        let was_moved = !head.is_file(&self.path);
        (report.findings.iter())
            .filter(|f| self.marker.has("rule", &f.rule) && (was_moved || f.path == self.path))
            .find(is_on_same_code)
    }
}

pub fn anchor_of(finding: &Finding, head: Option<&Snapshot>) -> Option<Anchor> {
    Anchor::of(finding, &*head?.read(&finding.path)?)
}

/// The ids of the findings that an open thread already speaks of.
pub fn discussed<'a>(
    threads: &[Thread],
    report: &'a Report,
    head: Option<&Snapshot>,
) -> HashSet<&'a str> {
    let open = threads.iter().filter(|thread| thread.is_open());
    open.filter_map(|thread| Some(thread.finding(report, head)?.id.as_str()))
        .collect()
}
