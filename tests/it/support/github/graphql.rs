//! The GraphQL operations that vetdiff uses. Failures come inside a 200, as they do on GitHub.

use serde_json::{Value, json};

use super::State;
use super::rest::refusal;
use crate::support::http::{Request, Response};

pub fn answer(state: &mut State, request: &Request) -> Response {
    if !state.knows(request) {
        return refusal(401, "This endpoint requires you to be authenticated.");
    }
    let body = request.json();
    let (query, variables) = (body["query"].as_str().unwrap(), &body["variables"]);
    let reply = if query.contains("clientMutationId") {
        mutate_many(state, variables)
    } else if query.contains("resolveReviewThread") {
        resolve(state, variables["threadId"].as_str().unwrap())
    } else if query.contains("reviewThreads") {
        let start = variables["after"]
            .as_str()
            .map_or(0, |cursor| cursor.parse().unwrap());
        json!({ "data": { "repository": { "pullRequest": { "reviewThreads": threads(state, start) } } } })
    } else {
        json!({ "data": { "viewer": { "login": state.login() } } })
    };
    Response::json(200, &reply)
}

fn threads(state: &State, start: usize) -> Value {
    let roots = state
        .review_comments
        .iter()
        .filter(|c| c.reply_to.is_none());
    let end = start + state.page_size;
    let nodes = roots.clone().take(end).skip(start).map(|root| {
        json!({
            "id": thread_id(root.id),
            "isResolved": root.resolved,
            // True even where the mutation is then refused.
            "viewerCanResolve": !root.resolved,
            "comments": { "nodes": [{ "fullDatabaseId": root.id.to_string() }] },
        })
    });
    json!({
        "nodes": nodes.collect::<Vec<_>>(),
        "pageInfo": { "hasNextPage": end < roots.count(), "endCursor": end.to_string() },
    })
}

fn resolve(state: &mut State, id: &str) -> Value {
    let failure = |message| json!({ "data": { "resolveReviewThread": null }, "errors": [{ "message": message }] });
    if !state.may_write.contains(&"contents") {
        return failure("Resource not accessible by integration");
    }
    let mut roots = state.review_comments.iter_mut();
    let Some(root) = roots.find(|root| thread_id(root.id) == id) else {
        return failure("Could not resolve to a node with that id");
    };
    root.resolved = true;
    json!({ "data": { "resolveReviewThread": { "thread": { "isResolved": true } } } })
}

/// Each mutation is aliased as its variable is named.
fn mutate_many(state: &mut State, variables: &Value) -> Value {
    let mut reply = json!({ "data": {} });
    for (alias, input) in variables.as_object().unwrap() {
        let done = match input["threadId"].as_str() {
            Some(id) => resolve(state, id)["errors"].is_null(),
            None => edit(state, input),
        };
        reply["data"][alias] = json!(done.then(|| json!({ "clientMutationId": null })));
        if !done {
            reply["errors"] = json!([{ "message": "Resource not accessible by integration" }]);
        }
    }
    reply
}

fn edit(state: &mut State, input: &Value) -> bool {
    let may_edit = state.may_write.contains(&"pull-requests");
    let mut comments = state.review_comments.iter_mut().filter(|_| may_edit);
    let found = comments.find(|c| input["pullRequestReviewCommentId"] == format!("C_{}", c.id));
    found
        .map(|comment| comment.body = input["body"].as_str().unwrap().to_owned())
        .is_some()
}

fn thread_id(root: u64) -> String {
    format!("PRRT_{root}")
}
