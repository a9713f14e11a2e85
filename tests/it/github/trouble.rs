//! GitHub refusing, limiting, failing, or being another GitHub.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::project::{HEADER, PING, Project, SAFE_PING, expect_in, many_flaws};
use crate::support::Run;
use crate::support::github::{Fault, TOKEN, Token};
use crate::support::http::{Response, Server};

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, &json!({ "message": message }))
}

#[test]
fn one_refused_comment_loses_no_other() {
    let project = Project::new(&[("README.md", "A shop.\n")]);
    let code = [HEADER, PING].concat();
    project.push(&["a.py", "b.py", "c.py", "d.py"].map(|name| (name, code.as_str())));
    project.github.state().unresolvable.push("b.py");
    project.review(&["--fail-on", "never"]).expect_code(0);
    assert_eq!(project.github.places(), ["a.py:9", "c.py:9", "d.py:9"]);
    let summary = project.github.summary();
    expect_in(&summary, "b.py#L9");
    expect_in(&summary, "No comment in the diff for 1 finding");
}

#[test]
fn a_post_is_repeated_only_if_it_did_not_arrive() {
    let faults: [fn() -> Fault; 3] = [
        || Fault::Afterwards(refusal(502, "Bad Gateway")),
        || Fault::Afterwards(Response::hang_up()),
        || Fault::Instead(refusal(502, "Bad Gateway")),
    ];
    for fault in faults {
        let project = Project::proposing(PING);
        project.github.state().faults =
            vec![("POST /reviews", fault()), ("POST /comments", fault())];
        project.review(&["--fail-on", "never"]).expect_code(0);
        assert_eq!(project.github.places(), ["app.py:9"]);
        expect_in(&project.github.summary(), "1 finding");
    }
}

#[cfg(unix)]
#[test]
fn a_job_that_is_cancelled_while_github_stalls_keeps_its_report() {
    let project = Project::proposing(PING);
    let stall = Response::endless(" ", Duration::from_millis(50));
    project.github.state().faults = vec![("POST /reviews", Fault::Instead(stall))];
    let job = project.pull_request_job();
    let mut command = job.command();
    let piped = std::process::Stdio::piped;
    let mut child = command.stdout(piped()).stderr(piped()).spawn().unwrap();
    let is_posting = || (project.github.requests().iter()).any(|r| r.path.ends_with("/reviews"));
    while !is_posting() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    let signal = format!("kill -INT {}", child.id());
    Run::of(project.clone.command("sh").args(["-c", &signal])).expect_code(0);

    let run = Run::from(child.wait_with_output().unwrap());
    run.expect_code(1).expect_text("interrupted");
    assert_eq!(job.report()["findings"][0]["line"], 9);
    assert_eq!(project.github.requests().last().unwrap().method, "POST");
}

#[test]
fn a_rate_limit_is_waited_out() {
    let project = Project::proposing(PING);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let primary = refusal(403, "API rate limit exceeded")
        .header("X-RateLimit-Remaining", "0")
        .header("X-RateLimit-Reset", &now.to_string());
    let secondary =
        refusal(429, "You have exceeded a secondary rate limit").header("Retry-After", "1");
    project.github.state().faults = vec![
        ("GET /files", Fault::Instead(primary)),
        ("POST /reviews", Fault::Instead(secondary)),
        (
            "GET /comments",
            Fault::Instead(refusal(500, "Server Error")),
        ),
    ];
    project
        .review(&["--fail-on", "never"])
        .expect_code(0)
        .expect_text("waiting 1 s");
    assert_eq!(project.github.places(), ["app.py:9"]);
    let mut posts = project.github.requests();
    posts.retain(|request| request.path.ends_with("/reviews"));
    assert!(posts[1].received - posts[0].received >= Duration::from_secs(1));
}

#[test]
fn a_limit_that_lasts_too_long_fails_the_publishing_even_inside_a_200() {
    let project = Project::proposing(PING);
    project.review(&[]).expect_code(1);
    let errors =
        json!({ "errors": [{ "type": "RATE_LIMITED", "message": "API rate limit exceeded" }] });
    let limit = Response::json(200, &errors).header("Retry-After", "3000");
    project
        .github
        .state()
        .faults
        .push(("POST /graphql", Fault::Instead(limit)));
    project
        .review(&["--fail-on", "never"])
        .expect_code(3)
        .expect_text("lifts in 3000 s");
    assert_eq!(project.github.threads().len(), 1);
}

#[test]
fn when_publishing_fails_the_report_is_on_disk_and_in_the_log() {
    let project = Project::proposing(PING);
    project.github.state().may_write.clear();
    let job = project.pull_request_job();
    let run = job.run(&["--fail-on", "never"]);
    run.expect_code(3)
        .expect_text("the token needs `pull-requests: write`")
        .expect_text("app.py:9");
    assert!(!run.stderr.contains("waiting"));
    assert_eq!(job.report()["findings"][0]["line"], 9);
    expect_in(&job.step_summary(), "cannot post the comments");
    job.run(&[])
        .expect_code(1)
        .expect_text("cannot post the comments");
}

#[test]
fn a_github_that_does_not_answer_loses_no_review() {
    let project = Project::proposing(PING);
    let broken = Server::start(|_| Response::hang_up());
    let job = project
        .pull_request_job()
        .with("GITHUB_API_URL", &broken.url());
    job.run(&["--fail-on", "never"])
        .expect_code(3)
        .expect_text("no answer from http://127.0.0.1");
    assert_eq!(job.outputs()["findings"], "1");
}

#[test]
fn a_bots_leftover_draft_is_discarded_and_a_persons_is_not() {
    let project = Project::proposing(PING);
    project.github.state().add_review("PENDING", "");
    project.review(&[]).expect_code(1);
    assert_eq!(project.github.places(), ["app.py:9"]);

    project.github.state().token = Token::Person("maria");
    project
        .github
        .state()
        .add_review("PENDING", "My unsent thoughts.");
    project
        .review(&["--fail-on", "never"])
        .expect_code(3)
        .expect_text("submit or discard yours");
    assert_eq!(
        project.github.state().reviews.last().unwrap()["state"],
        "PENDING"
    );
    expect_in(&project.github.summary(), "app.py#L9");
}

#[test]
fn enterprise_server_has_its_own_routes() {
    let project = Project::proposing(PING);
    project.github.state().enterprise = true;
    project.review(&[]).expect_code(1);
    project.push_app(SAFE_PING);
    project.review(&[]).expect_code(0);
    assert!(project.github.threads()[0].resolved);
}

#[test]
fn we_know_our_own_comments_without_graphql() {
    for token in [Token::Workflow, Token::Person("maria")] {
        let project = Project::proposing(&many_flaws(4));
        project.github.state().token = token;
        project.github.state().missing_routes.push("POST /graphql");
        project.review(&[]).expect_code(1);
        project.push_app(&many_flaws(1));
        project.review(&["--fail-on", "never"]).expect_code(0);
        let threads = project.github.threads();
        let fixed = threads
            .iter()
            .filter(|thread| thread.body.contains("**Fixed**"));
        assert_eq!((threads.len(), fixed.count()), (4, 3));
    }
}

#[test]
fn the_token_goes_to_no_other_host() {
    let project = Project::proposing(PING);
    let other = Server::start(|_| Response::json(200, &json!([])));
    let link = format!(
        "<{}/repos/octo/shop/pulls/7/comments?page=2>; rel=\"next\"",
        other.url()
    );
    let paged = Response::json(200, &json!([])).header("Link", &link);
    let moved = Response::new(301, "").header("Location", &format!("{}/moved", other.url()));
    project.github.state().faults = vec![
        ("GET /pulls/7/comments", Fault::Instead(paged)),
        ("GET /issues/7/comments", Fault::Instead(moved)),
    ];
    let job = project
        .pull_request_job()
        .with("GITHUB_GRAPHQL_URL", &other.url());
    job.run(&[]).expect_code(1);
    job.run(&[]).expect_code(1);

    let job = project.pull_request_job();
    job.checkout
        .git(&["remote", "set-url", "origin", &other.url()]);
    job.run(&[]).expect_code(2).expect_text("cannot fetch");
    let requests = other.requests();
    assert!(!requests.is_empty());
    assert!(
        requests
            .iter()
            .all(|request| request.header("Authorization").is_none())
    );
}

#[test]
fn a_token_is_trimmed_and_a_broken_one_is_named() {
    let project = Project::proposing(PING);
    let with = |token: String| {
        project
            .pull_request_job()
            .with("GITHUB_TOKEN", &token)
            .run(&[])
    };
    with(format!("{TOKEN}\nmore"))
        .expect_code(2)
        .expect_text("GITHUB_TOKEN holds");
    with(String::new())
        .expect_code(1)
        .expect_text("set GITHUB_TOKEN");
    with(format!("{TOKEN}\n")).expect_code(1);
    assert_eq!(project.github.threads().len(), 1);
}
