//! GitHub's objects, with every field that its API description requires.

use serde_json::{Value, json};

use super::{Comment, NUMBER, REPOSITORY, State};

const URL: &str = "https://github.example/unused";
const TIME: &str = "2026-01-02T03:04:05Z";
const COMMIT: &str = "1111111111111111111111111111111111111111";

/// Gives each of the named fields this value, since vetdiff reads none of them.
fn fill(mut object: Value, fields: &[(&str, Value)]) -> Value {
    for (names, value) in fields {
        for name in names.split_whitespace() {
            object[name] = value.clone();
        }
    }
    object
}

fn links(names: &str) -> Value {
    fill(json!({}), &[(names, json!({ "href": URL }))])
}

fn user(login: &str) -> Value {
    let kind = if login.ends_with("[bot]") {
        "Bot"
    } else {
        "User"
    };
    let urls = "url avatar_url events_url followers_url following_url gists_url html_url repos_url
        organizations_url received_events_url starred_url subscriptions_url";
    let user = json!({ "login": login, "type": kind, "id": 1, "site_admin": false });
    fill(
        user,
        &[(urls, json!(URL)), ("node_id gravatar_id", json!(""))],
    )
}

pub fn profile(login: &str) -> Value {
    fill(
        user(login),
        &[
            ("name company blog location email hireable bio", Value::Null),
            ("public_repos public_gists followers following", json!(0)),
            ("created_at updated_at", json!(TIME)),
        ],
    )
}

fn repository(id: u64, full_name: &str) -> Value {
    let (owner, name) = full_name.split_once('/').unwrap();
    let urls = "url archive_url assignees_url blobs_url branches_url collaborators_url comments_url
        commits_url compare_url contents_url contributors_url deployments_url downloads_url
        events_url forks_url git_commits_url git_refs_url git_tags_url hooks_url html_url
        issue_comment_url issue_events_url issues_url keys_url labels_url languages_url merges_url
        milestones_url notifications_url pulls_url releases_url stargazers_url statuses_url
        subscribers_url subscription_url tags_url teams_url trees_url clone_url git_url ssh_url svn_url";
    let counts = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count";
    let flags =
        "private has_downloads has_issues has_projects has_wiki has_pages archived disabled";
    let repository = json!({
        "id": id, "node_id": "", "name": name, "full_name": full_name, "owner": user(owner),
        "fork": full_name != REPOSITORY, "default_branch": "main",
    });
    fill(
        repository,
        &[
            (urls, json!(URL)),
            (counts, json!(0)),
            (flags, json!(false)),
            (
                "description homepage language mirror_url license",
                Value::Null,
            ),
            ("pushed_at created_at updated_at", json!(TIME)),
        ],
    )
}

pub fn pull_request(state: &State) -> Value {
    let end = |branch: &str, commit: String, repository: Value| json!({ "label": branch, "ref": branch, "sha": commit, "user": repository["owner"], "repo": repository });
    let source = match state.from_fork {
        true => repository(2, "stranger/shop"),
        false => repository(1, REPOSITORY),
    };
    let pull = json!({
        "id": 1, "number": NUMBER, "user": user(state.author), "title": "A change", "labels": [],
        "state": if state.merged { "closed" } else { "open" },
        "merged": state.merged, "merged_at": state.merged.then_some(TIME),
        "head": end("feature", state.head(), source),
        "base": end("main", state.base(), repository(1, REPOSITORY)),
        "author_association": "MEMBER",
        "_links": links("comments commits statuses html issue review_comments review_comment self"),
    });
    let urls =
        "url comments_url commits_url diff_url html_url issue_url patch_url review_comment_url
        review_comments_url statuses_url";
    fill(
        pull,
        &[
            (urls, json!(URL)),
            (
                "assignee body closed_at merge_commit_sha milestone auto_merge mergeable merged_by",
                Value::Null,
            ),
            (
                "additions changed_files comments commits deletions review_comments",
                json!(0),
            ),
            ("created_at updated_at", json!(TIME)),
            ("locked maintainer_can_modify", json!(false)),
            ("node_id mergeable_state", json!("")),
        ],
    )
}

pub fn file(name: &str, status: &str, patch: Option<&str>) -> Value {
    let mut file = json!({ "filename": name, "status": status, "sha": COMMIT });
    if let Some(patch) = patch {
        file["patch"] = json!(patch);
    }
    fill(
        file,
        &[
            ("additions changes deletions", json!(0)),
            ("blob_url contents_url raw_url", json!(URL)),
        ],
    )
}

/// Everyone is a `MEMBER`, which says nothing of write access.
fn written(id: u64, author: &str, body: &str) -> Value {
    json!({
        "id": id, "node_id": format!("C_{id}"), "user": user(author), "body": body,
        "author_association": "MEMBER", "html_url": URL,
    })
}

pub fn issue_comment(comment: &Comment) -> Value {
    let comment = written(comment.id, &comment.author, &comment.body);
    fill(
        comment,
        &[
            ("url issue_url", json!(URL)),
            ("created_at updated_at", json!(TIME)),
        ],
    )
}

pub fn review_comment(comment: &Comment) -> Value {
    let mut shape = written(comment.id, &comment.author, &comment.body);
    shape
        .as_object_mut()
        .unwrap()
        .extend(comment.place.as_object().unwrap().clone());
    if let Some(root) = comment.reply_to {
        shape["in_reply_to_id"] = json!(root);
    }
    fill(
        shape,
        &[
            ("url pull_request_url", json!(URL)),
            ("created_at updated_at", json!(TIME)),
            ("commit_id original_commit_id", json!(COMMIT)),
            ("pull_request_review_id", Value::Null),
            ("diff_hunk", json!("")),
            ("_links", links("self html pull_request")),
        ],
    )
}

pub fn review(id: u64, author: &str, state: &str, body: &str) -> Value {
    fill(
        written(id, author, body),
        &[
            ("state", json!(state)),
            ("commit_id", json!(COMMIT)),
            ("pull_request_url", json!(URL)),
            ("_links", links("html pull_request")),
        ],
    )
}

pub fn status(posted: &Value) -> Value {
    fill(
        posted.clone(),
        &[
            ("id", json!(1)),
            ("url node_id", json!("")),
            ("avatar_url creator", Value::Null),
            ("created_at updated_at", json!(TIME)),
        ],
    )
}
