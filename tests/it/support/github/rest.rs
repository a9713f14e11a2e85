//! The REST routes.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Comment, NUMBER, REPOSITORY, State, Token, reviews, shapes};
use crate::support::http::{Request, Response};

const MAX_BODY_CHARS: usize = 65_536;

pub fn answer(state: &mut State, request: &Request, path: &str) -> Response {
    let is_read = request.method == "GET";
    match request.header("Authorization") {
        Some(_) if !state.knows(request) => return refusal(401, "Bad credentials"),
        None if !is_read || path == "/user" => return refusal(401, "Requires authentication"),
        None if state.private => return refusal(404, "Not Found"),
        _ => {}
    }
    let route = match (path, state.token) {
        ("/user", Token::Workflow) => return forbidden(),
        ("/user", Token::Person(login)) => return Response::json(200, &shapes::profile(login)),
        _ => path
            .strip_prefix(&format!("/repos/{REPOSITORY}/"))
            .unwrap_or_default(),
    };
    let parts: Vec<&str> = route.split('/').collect();
    let permission = match parts[0] {
        "issues" | "pulls" => "pull-requests",
        "code-scanning" => "security-events",
        other => other,
    };
    if !is_read && !state.may_write.contains(&permission) {
        return forbidden();
    }
    if let ["pulls" | "issues", number, ..] = parts[..]
        && number != "comments"
        && number != NUMBER.to_string()
    {
        return refusal(404, "Not Found");
    }
    match is_read {
        true => read(state, request, &parts),
        false => write(state, &request.method, &parts, request.json()),
    }
}

fn read(state: &mut State, request: &Request, route: &[&str]) -> Response {
    let list = match route {
        ["pulls"] => Vec::from_iter((!state.merged).then(|| state.pull_request())),
        ["commits", _, "pulls"] => Vec::from_iter(state.merged.then(|| state.pull_request())),
        ["pulls", _] => return Response::json(200, &state.pull_request()),
        ["pulls", _, "files"] => reviews::files(state),
        ["pulls", _, "reviews"] => state.reviews.clone(),
        ["pulls", _, "comments"] => state
            .review_comments
            .iter()
            .map(shapes::review_comment)
            .collect(),
        ["issues", _, "comments"] => state
            .issue_comments
            .iter()
            .map(shapes::issue_comment)
            .collect(),
        ["collaborators", login, "permission"] => {
            let level = state.access.get(login).unwrap_or(&"none");
            return Response::json(
                200,
                &json!({ "permission": level, "role_name": level, "user": null }),
            );
        }
        ["code-scanning", "sarifs", _] => return Response::json(200, &processing(state)),
        _ => return refusal(404, "Not Found"),
    };
    page(state, request, &list)
}

fn write(state: &mut State, method: &str, route: &[&str], mut body: Value) -> Response {
    let text = body["body"].as_str().unwrap_or_default().to_owned();
    if let Some(refusal) = refuse_long(&text) {
        return refusal;
    }
    let edit = |comments: &mut [Comment], id: &str, shape: fn(&Comment) -> Value| {
        let Some(comment) = comments.iter_mut().find(|c| c.id.to_string() == id) else {
            return refusal(404, "Not Found");
        };
        comment.body.clone_from(&text);
        Response::json(200, &shape(comment))
    };
    match (method, route) {
        ("POST", ["pulls", _, "reviews"]) => reviews::create(state, &body),
        ("DELETE", ["pulls", _, "reviews", id]) => reviews::discard(state, id.parse().unwrap()),
        ("PATCH", ["pulls", "comments", id]) => {
            edit(&mut state.review_comments, id, shapes::review_comment)
        }
        ("PATCH", ["issues", "comments", id]) => {
            edit(&mut state.issue_comments, id, shapes::issue_comment)
        }
        ("POST", ["issues", _, "comments"]) => {
            state.comment(state.login(), &text);
            Response::json(
                201,
                &shapes::issue_comment(state.issue_comments.last().unwrap()),
            )
        }
        ("POST", ["statuses", commit]) => {
            let reply = shapes::status(&body);
            body["sha"] = json!(commit);
            state.statuses.push(body);
            Response::json(201, &reply)
        }
        ("POST", ["actions", "runs", run, "rerun-failed-jobs"]) => {
            state.reruns.push(run.parse().unwrap());
            Response::json(201, &json!({}))
        }
        ("POST", ["code-scanning", "sarifs"]) => upload(state, body),
        _ => refusal(404, "Not Found"),
    }
}

fn page(state: &State, request: &Request, list: &[Value]) -> Response {
    let number = |name: &str| {
        let mut pairs = request.query.split('&');
        pairs.find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok())
    };
    let size = number("per_page=").unwrap_or(30).min(state.page_size);
    let (page, last) = (number("page=").unwrap_or(1), list.len().div_ceil(size));
    let response = Response::json(
        200,
        &json!(list.chunks(size).nth(page - 1).unwrap_or_default()),
    );
    let link = |page: usize, relation: &str| {
        format!(
            "<{}{}?per_page={size}&page={page}>; rel=\"{relation}\"",
            state.url, request.path
        )
    };
    match page < last {
        true => response.header(
            "Link",
            &[link(1, "first"), link(page + 1, "next"), link(last, "last")].join(", "),
        ),
        false => response,
    }
}

fn upload(state: &mut State, mut body: Value) -> Response {
    let unpack = || {
        let packed = BASE64_STANDARD.decode(body["sarif"].as_str()?).ok()?;
        let mut text = String::new();
        flate2::read::GzDecoder::new(&packed[..])
            .read_to_string(&mut text)
            .ok()?;
        serde_json::from_str::<Value>(&text).ok()
    };
    let Some(sarif) = unpack() else {
        return refusal(400, "The SARIF is not gzipped JSON in base64");
    };
    // GitHub would take these, and show the alerts on the wrong lines.
    if body["commit_sha"]
        != state
            .origin
            .git(&["rev-parse", body["ref"].as_str().unwrap()])
    {
        return refusal(400, "The commit is not the one that the ref points at");
    }
    body["sarif"] = sarif;
    state.uploads.push(body);
    Response::json(
        202,
        &json!({ "id": "6c81cd8e-b078-4ac3-a3be-1dad7dbd0b53" }),
    )
}

fn processing(state: &mut State) -> Value {
    if let Some(left) = state.polls_until_processed.checked_sub(1) {
        state.polls_until_processed = left;
        return json!({ "processing_status": "pending" });
    }
    match state.processing_error {
        Some(error) => json!({ "processing_status": "failed", "errors": [error] }),
        None => json!({ "processing_status": "complete", "errors": null }),
    }
}

pub fn refuse_long(body: &str) -> Option<Response> {
    let error = json!({ "code": "custom", "field": "body", "message": "Body is too long (maximum is 65536 characters)" });
    (body.chars().count() > MAX_BODY_CHARS).then(|| invalid(error))
}

pub fn invalid(error: Value) -> Response {
    let body =
        json!({ "message": "Unprocessable Entity", "errors": [error], "documentation_url": "" });
    Response::json(422, &body)
}

fn forbidden() -> Response {
    refusal(403, "Resource not accessible by integration").header("X-RateLimit-Remaining", "990")
}

pub fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({ "message": message }))
}
