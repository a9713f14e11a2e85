//! A merge request's pipeline, by GitLab's documented variables, and its Code Quality report.

use serde_json::Value;

use super::*;

struct MergeRequest {
    origin: TestRepo,
    base: String,
    head: String,
}

impl MergeRequest {
    /// Since it was branched, the target has shifted its file's lines and tightened the policy.
    fn new() -> Self {
        let origin = TestRepo::with(&[
            ("app.py", &view("pass")),
            (".vetdiff.toml", "fail_on = 'never'"),
        ]);
        let base = origin.git(&["rev-parse", "HEAD"]);
        origin.git(&["switch", "-qc", "feature"]);
        origin.commit_files(&[("notes.md", "Ping.\n")]);
        let head = origin.commit_files(&[("app.py", &view(COMMAND))]);
        origin.git(&["switch", "-q", "main"]);
        origin.commit_files(&[
            ("app.py", &format!("# A\n# shop\n{}", view("pass"))),
            (".vetdiff.toml", ""),
        ]);
        origin.git(&["switch", "-qc", "trial-merge"]);
        origin.git(&["merge", "-q", "--no-edit", "feature"]);
        Self { origin, base, head }
    }

    fn job(
        &self,
        branch: &str,
        clone_flags: &[&str],
        more: &[(&str, &str)],
        arguments: &[&str],
    ) -> Run {
        let _ = std::fs::remove_dir_all(self.origin.outside("job"));
        let url = format!("file://{}", self.origin.root.display());
        self.origin.git(
            &[
                &["clone", "-q", "-b", branch],
                clone_flags,
                &[&url, "../job"],
            ]
            .concat(),
        );
        let job = self.origin.at("../job");
        job.git(&["checkout", "-q", "--detach"]);
        let mut command = job.vetdiff(arguments);
        command
            .env("CI_COMMIT_SHA", job.git(&["rev-parse", "HEAD"]))
            .envs([
                ("CI_MERGE_REQUEST_DIFF_BASE_SHA", self.base.as_str()),
                ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", ""),
                ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"),
            ]);
        Run::of(command.envs(more.iter().copied()))
    }
}

const JSON: [&str; 2] = ["--format", "json"];

#[test]
fn a_bare_run_finds_the_change_and_goes_by_the_targets_policy() {
    let request = MergeRequest::new();
    let merged_results = [("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", request.head.as_str())];
    for (branch, variables) in [("feature", &[][..]), ("trial-merge", &merged_results)] {
        let run = request.job(branch, &[], variables, &JSON);
        assert_eq!(
            run.expect_code(1).findings(),
            ["app.py:9 command-injection"]
        );
        let change = &run.json()["change"];
        assert_eq!(
            [&change["base"], &change["head"]],
            [&request.base, &request.head]
        );
    }
    request
        .job("feature", &[], &[], &["--commit", "HEAD~1"])
        .expect_code(0);
}

#[test]
fn a_shallow_clone_works_if_it_has_the_base_and_names_the_cure_if_not() {
    let request = MergeRequest::new();
    let enough = request.job("feature", &["--depth=3"], &[], &JSON);
    assert_eq!(enough.findings(), ["app.py:9 command-injection"]);
    assert!(warnings(&enough).contains("lacks the target branch"));
    request
        .job("feature", &["--depth=1"], &[], &[])
        .expect_code(2)
        .expect_text("GIT_DEPTH");
}

#[test]
fn a_forks_own_dismissals_do_not_count() {
    let request = MergeRequest::new();
    request.origin.git(&["switch", "-q", "feature"]);
    let ignored = format!("{COMMAND}  # vetdiff: ignore[command-injection] fine");
    request.origin.commit_files(&[("app.py", &view(&ignored))]);
    for (source, code) in [("1", 0), ("2", 1)] {
        let projects = [
            ("CI_MERGE_REQUEST_PROJECT_ID", "1"),
            ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", source),
        ];
        request
            .job("feature", &[], &projects, &[])
            .expect_code(code);
    }
}

#[test]
fn the_report_has_the_documented_fields_and_never_reads_as_clean_when_incomplete() {
    let repo = TestRepo::with(&[("README.md", "A shop.\n")]);
    let flags = ["--commit", "HEAD", "--format", "gitlab"];
    assert_eq!(repo.run(&flags).expect_code(0).stdout.trim(), "[]");

    repo.commit_files(&[
        ("web/a b.py", &view(COMMAND)),
        ("b.py", &view(COMMAND)),
        ("job.pl", "1;\n"),
    ]);
    let run = repo.run(&flags);
    let items: Vec<Value> = serde_json::from_str(&run.expect_code(1).stdout).unwrap();
    let row = |item: &Value| {
        assert!(item["description"].as_str().unwrap().len() > 20);
        let location = &item["location"];
        format!(
            "{} {} {} {}",
            item["check_name"], item["severity"], location["path"], location["lines"]["begin"]
        )
    };
    assert_eq!(
        items.iter().map(row).collect::<Vec<_>>(),
        [
            r#""command-injection" "critical" "b.py" 9"#,
            r#""command-injection" "critical" "web/a b.py" 9"#,
            r#""incomplete-review" "major" "job.pl" 1"#,
        ]
    );
    let fingerprints = items
        .iter()
        .map(|item| item["fingerprint"].as_str().unwrap());
    assert_eq!(
        fingerprints
            .collect::<std::collections::BTreeSet<_>>()
            .len(),
        3
    );

    repo.run(&["--commit", "HEAD", "--gitlab", "../quality.json"])
        .expect_text("= id:");
    assert_eq!(repo.read("../quality.json"), run.stdout);
}

#[test]
fn the_changes_own_dismissals_and_the_warnings_are_not_lost() {
    let repo = TestRepo::with(&[(".vetdiff.toml", "rules.nonesuch.enabled = false")]);
    let ignored = format!("{COMMAND}  # vetdiff: ignore[command-injection] staff only");
    repo.commit_files(&[("app.py", &view(&ignored))]);
    let run = repo.run(&["--commit", "HEAD", "--format", "gitlab"]);
    let item = &run.expect_code(0).json()[0];
    assert_eq!(
        [&item["check_name"], &item["severity"]],
        ["dismissed-finding", "info"]
    );
    assert!(
        item["description"]
            .as_str()
            .unwrap()
            .ends_with("staff only")
    );
    assert!(run.stderr.contains("[rules.nonesuch] names no rule"));
}
