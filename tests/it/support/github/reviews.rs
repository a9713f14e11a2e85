//! The pull request's diff as git gives it, and reviews that must keep inside it.

use serde_json::{Value, json};

use super::rest::{invalid, refusal, refuse_long};
use super::{State, shapes};
use crate::support::http::Response;

/// With the parts of its hunks that follow the file's header.
pub fn files(state: &State) -> Vec<Value> {
    let range = format!("main...{}", state.head());
    let listed = state
        .origin
        .git(&["diff", "-M", "--name-status", "-z", &range]);
    let diff = state.origin.git(&["diff", "-M", &range]);
    let mut fields = listed.split('\0');
    let entry = |section: &str| {
        let status = match fields.next()?.get(..1)? {
            "A" => "added",
            "D" => "removed",
            "R" => fields.next().map(|_| "renamed")?,
            _ => "modified",
        };
        let patch = section.find("\n@@").map(|start| &section[start + 1..]);
        Some(shapes::file(fields.next()?, status, patch))
    };
    diff.split("\ndiff --git ").filter_map(entry).collect()
}

pub fn create(state: &mut State, review: &Value) -> Response {
    let login = state.login();
    let is_draft = |other: &Value| other["state"] == "PENDING" && other["user"]["login"] == login;
    if state.reviews.iter().any(is_draft) {
        return invalid(json!(
            "User can only have one pending review per pull request"
        ));
    } else if review["commit_id"] != state.head() {
        return invalid(json!("The commit is not the pull request's head"));
    } else if review["event"] != "COMMENT" || review["body"].as_str().is_none_or(str::is_empty) {
        return invalid(json!("A review that comments needs its event and a body"));
    }
    let (files, comments) = (files(state), review["comments"].as_array().unwrap());
    for comment in comments {
        if let Some(refusal) = refuse_long(comment["body"].as_str().unwrap()) {
            return refusal;
        } else if let Some(objection) = objection(state, &files, comment) {
            return invalid(json!(objection));
        }
    }
    for comment in comments {
        let mut place = comment.clone();
        let body = place.as_object_mut().unwrap().remove("body").unwrap();
        state.comment_inline(login, body.as_str().unwrap(), place);
    }
    Response::json(
        200,
        state.add_review("COMMENTED", review["body"].as_str().unwrap()),
    )
}

pub fn discard(state: &mut State, id: u64) -> Response {
    let mut reviews = state.reviews.iter();
    match reviews.position(|review| review["id"] == id && review["state"] == "PENDING") {
        Some(index) => Response::json(200, &state.reviews.remove(index)),
        None => refusal(404, "Not Found"),
    }
}

impl State {
    /// A review by the token's owner.
    pub fn add_review(&mut self, state: &str, body: &str) -> &Value {
        let review = shapes::review(self.next_id(), self.login(), state, body);
        self.reviews.push(review);
        self.reviews.last().unwrap()
    }
}

fn objection(state: &State, files: &[Value], comment: &Value) -> Option<&'static str> {
    let Some(file) = files
        .iter()
        .find(|file| file["filename"] == comment["path"])
    else {
        return Some("Path could not be resolved");
    };
    let patch = file["patch"].as_str().unwrap_or_default();
    let hunk =
        |line: &str, side: &str| hunk_of(patch, comment[line].as_u64()?, comment[side].as_str()?);
    if hunk("line", "side").is_none()
        || state
            .unresolvable
            .iter()
            .any(|path| comment["path"] == *path)
    {
        Some("Line could not be resolved")
    } else if comment["start_line"].is_null() {
        None
    } else if comment["start_line"].as_u64() >= comment["line"].as_u64() {
        Some("Start line must precede the end line")
    } else {
        (hunk("start_line", "start_side") != hunk("line", "side"))
            .then_some("Start line must be part of the same hunk as the line")
    }
}

/// Walks the patch line by line, and so shares no arithmetic with the code under test.
fn hunk_of(patch: &str, wanted: u64, side: &str) -> Option<usize> {
    let sign = if side == "LEFT" { '-' } else { '+' };
    let (mut hunk, mut number) = (0, 0);
    for line in patch.lines() {
        if line.starts_with("@@") {
            let start = line.split(sign).nth(1)?.split([',', ' ']).next()?;
            (hunk, number) = (hunk + 1, start.parse().ok()?);
        } else if line.starts_with([sign, ' ']) {
            if number == wanted {
                return Some(hunk);
            }
            number += 1;
        }
    }
    None
}
