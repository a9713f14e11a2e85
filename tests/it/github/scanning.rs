//! What goes to code scanning, and what must never reach a branch.

use serde_json::{Value, json};

use super::project::{CALC, HEADER, PING, Project};
use super::reviewer::Reviewer;

const UPLOAD: [&str; 3] = ["--code-scanning", "--fail-on", "never"];

fn last_upload(project: &Project) -> (Value, Vec<String>) {
    let upload = project.github.state().uploads.pop().unwrap();
    let results = upload["sarif"]["runs"][0]["results"].as_array().unwrap();
    let path = |result: &Value| {
        let uri = &result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"];
        uri.as_str().unwrap().to_owned()
    };
    let mut paths: Vec<String> = results.iter().map(path).collect();
    paths.sort();
    (upload, paths)
}

fn with_old_flaw() -> Project {
    Project::new(&[("old/app.py", &[HEADER, CALC].concat())])
}

#[test]
fn a_pull_request_uploads_its_own_findings_to_its_head() {
    let project = with_old_flaw();
    project.push_app(PING);
    project.github.state().polls_until_processed = 1;
    project
        .review(&["--code-scanning", "--category", "api"])
        .expect_code(1)
        .expect_text("uploaded");
    let (first, paths) = last_upload(&project);
    assert_eq!(
        (&first["ref"], paths),
        (&json!("refs/pull/7/head"), vec!["app.py".to_owned()])
    );
    let run = &first["sarif"]["runs"][0];
    assert_eq!(run["automationDetails"]["id"], "api/");

    project.push_app(&format!("\nLIMIT = 3\n{PING}"));
    project.review(&UPLOAD).expect_code(0);
    let fingerprint = |run: &Value| run["results"][0]["partialFingerprints"].clone();
    assert!(fingerprint(run)["primaryLocationLineHash"].is_string());
    assert_eq!(
        fingerprint(run),
        fingerprint(&last_upload(&project).0["sarif"]["runs"][0])
    );
}

#[test]
fn the_default_branch_gets_every_file_and_no_model_unless_asked() {
    let (project, reviewer) = (with_old_flaw(), Reviewer::claiming(Vec::new()));
    let before = project.github.state().base();
    project.advance_main(&[("app.py", &[HEADER, PING].concat())]);
    let schedule = || project.job("schedule", "refs/heads/main", json!({}));
    for job in [project.push_job("main", Some(&before), false), schedule()] {
        reviewer.joins(job).run(&UPLOAD).expect_code(0);
        let (upload, paths) = last_upload(&project);
        assert_eq!(upload["ref"], "refs/heads/main");
        assert_eq!(paths, ["app.py", "old/app.py"]);
    }
    assert!(reviewer.model.requests().is_empty());
    reviewer
        .joins(schedule())
        .run(&["--baseline-model"])
        .expect_code(1);
    assert!(!reviewer.model.requests().is_empty());
}

#[test]
fn nothing_partial_reaches_a_branch() {
    let (project, reviewer) = (with_old_flaw(), Reviewer::claiming(Vec::new()));
    project.push_app(PING);
    project.clone.git(&["push", "-q", "origin", "feature"]);
    project
        .push_job("feature", None, false)
        .run(&UPLOAD)
        .expect_code(0)
        .expect_text("other alerts");

    let schedule = project.job("schedule", "refs/heads/main", json!({}));
    let upload = |more: &[&str]| schedule.run(&[&UPLOAD, more].concat());
    upload(&["--include", "old/**"])
        .expect_code(0)
        .expect_text("other alerts");
    upload(&["--shard", "1/2"])
        .expect_code(0)
        .expect_text("a shard publishes nothing");
    reviewer.goes_down();
    let model = [
        "--baseline-model",
        "--retries",
        "0",
        "--model",
        "m",
        "--base-url",
        &reviewer.model.url(),
    ];
    upload(&model)
        .expect_code(3)
        .expect_text("an incomplete review would close");
    assert!(project.github.state().uploads.is_empty());

    upload(&["--include", "old/**", "--category", "old"]).expect_code(0);
    assert_eq!(last_upload(&project).1, ["old/app.py"]);
}

#[test]
fn a_refusal_or_a_processing_error_is_shown_and_fails() {
    let project = Project::proposing(PING);
    project.github.state().processing_error = Some("locationFromSarifResult: expected a location");
    project
        .review(&UPLOAD)
        .expect_code(3)
        .expect_text("expected a location");
    project.github.state().may_write = vec!["pull-requests"];
    project
        .review(&UPLOAD)
        .expect_code(3)
        .expect_text("`security-events: write`");
    assert_eq!(project.github.places(), ["app.py:9"]);
}
