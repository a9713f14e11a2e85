//! The shared policy is a floor, and the policy for single rules.

use super::*;

const SHARED: [&str; 2] = ["--shared-policy", "../company/policy.toml"];

/// The last commit adds a command injection, under these two policies.
fn under(shared: &str, own: &str) -> TestRepo {
    let repo = TestRepo::with(&[(".vetdiff.toml", own)]);
    repo.write(SHARED[1], shared);
    repo.commit_files(&[("web/app.py", &view(COMMAND))]);
    repo
}

fn review(repo: &TestRepo) -> Run {
    repo.review(&[COMMIT, SHARED].concat())
}

#[test]
fn whatever_a_repository_loosens_is_ignored_and_named() {
    let shared = "require_model = false\nchange_may_dismiss = false\nauthor_may_dismiss = false\nscope = 'changed'\n[hook]\non_incomplete = 'fail'";
    for (own, name) in [
        ("fail_on = 'critical'", "`fail_on`"),
        ("on_incomplete = 'warn'", "`on_incomplete`"),
        ("min_confidence = 'high'", "`min_confidence`"),
        ("advisory_model = true", "`advisory_model`"),
        ("change_may_dismiss = true", "`change_may_dismiss`"),
        ("author_may_dismiss = true", "`author_may_dismiss`"),
        ("scope = 'repo'", "`scope`"),
        ("exclude = ['web/']", "`exclude`"),
        ("hook.on_incomplete = 'warn'", "`hook.on_incomplete`"),
        ("hook.deadline = 1", "`hook.deadline`"),
        (
            "rules.command-injection.enabled = false",
            "`rules.command-injection.enabled`",
        ),
        (
            "rules.command-injection.severity = 'low'",
            "`rules.command-injection.severity`",
        ),
        (
            "rules.command-injection.exclude = ['web/']",
            "`rules.command-injection.exclude`",
        ),
    ] {
        let run = review(&under(shared, own));
        assert!(
            warnings(run.expect_code(1)).contains(name),
            "{own}: {}",
            warnings(&run)
        );
    }
}

#[test]
fn a_repository_may_tighten_and_may_loosen_what_the_shared_policy_allows() {
    let tightened = review(&under("fail_on = 'never'", "fail_on = 'high'"));
    assert_eq!(warnings(tightened.expect_code(1)), "[]");
    review(&under("fail_on = 'never'", "")).expect_code(0);
    review(&under(
        "rules.command-injection.enabled = false",
        "rules.command-injection.enabled = true",
    ))
    .expect_code(1);

    review(&under("may_loosen = ['exclude']", "exclude = ['web/']")).expect_code(0);
    let off = "rules.command-injection.enabled = false";
    review(&under("may_loosen = ['rules.command-injection']", off)).expect_code(0);
    review(&under("may_loosen = ['rules.command']", off)).expect_code(1);

    for (shared, code) in [("", 0), ("may_loosen = []", 3)] {
        let repo = under(shared, "accept_shallow = ['*.pl']");
        repo.commit_files(&[("job.pl", "print 1;\n")]);
        review(&repo).expect_code(code);
    }
}

#[test]
fn trying_the_heads_policy_out_does_not_lift_the_floor() {
    let repo = under("", "");
    repo.commit_files(&[
        (".vetdiff.toml", "fail_on = 'never'"),
        ("other.py", &view(COMMAND)),
    ]);
    repo.review(&[&COMMIT[..], &SHARED, &["--policy", "head"]].concat())
        .expect_code(1);
}

#[test]
fn a_change_cannot_edit_or_supply_a_shared_policy_that_lies_in_its_repository() {
    let inside = [&COMMIT[..], &["--shared-policy", "policy/shared.toml"]].concat();
    let change = [
        ("policy/shared.toml", "fail_on = 'never'"),
        ("app.py", &view(COMMAND)),
    ];
    let repo = TestRepo::with(&[("policy/shared.toml", "fail_on = 'high'")]);
    repo.commit_files(&change);
    repo.review(&inside).expect_code(1);

    let repo = TestRepo::with(&[("README.md", "A shop.\n")]);
    repo.commit_files(&change);
    repo.review(&inside)
        .expect_code(2)
        .expect_text("this change adds it");
}

#[test]
fn a_shared_policy_that_is_missing_or_wrong_stops_the_review_and_says_where() {
    for (shared, text) in [
        ("\nfail_on = 'sometimes'", "policy.toml:2:"),
        ("base_url = 'https://model.invalid'", "cannot be set by"),
        ("specs = ['gone.toml']", "gone.toml"),
        ("may_loosen = ['everything']", "is not one of"),
        ("rules.xss.exclude = ['[']", "not a valid glob"),
    ] {
        review(&under(shared, "")).expect_code(2).expect_text(text);
    }
    let repo = under("", "may_loosen = ['fail_on']");
    review(&repo)
        .expect_code(2)
        .expect_text("belongs in a shared policy");
    repo.review(&["--shared-policy", "../gone.toml"])
        .expect_code(2)
        .expect_text("gone.toml");
}

#[test]
fn the_users_settings_may_name_it_and_doctor_says_where_each_value_came_from() {
    let repo = under(
        "\u{feff}fail_on = 'medium'\r\nexclude = ['old/']\r\n",
        "rules.xss.severity = 'critical'",
    );
    repo.write(
        "../home/.config/vetdiff/config.toml",
        "shared_policy = '../../../company/policy.toml'",
    );
    repo.run(&["doctor"])
        .expect_code(0)
        .expect_text("from the shared policy: fail_on=medium, exclude=[old/]")
        .expect_text("from .vetdiff.toml: rules.xss.severity=critical")
        .expect_text("company/policy.toml");
}

#[test]
fn a_rule_can_have_another_severity_be_off_or_be_off_for_some_paths() {
    let review = |own: &str| {
        let repo = under("", own);
        repo.commit_files(&[("legacy/old.py", &view(COMMAND))]);
        repo.review(&["--all"])
    };
    let usual = review("").json();
    let lowered = review("[rules.command-injection]\nseverity = 'Low'")
        .expect_code(0)
        .json();
    assert_eq!(lowered["findings"][0]["severity"], "low");
    assert_eq!(lowered["findings"][0]["id"], usual["findings"][0]["id"]);
    assert!(
        review("rules.command-injection.enabled = false")
            .expect_code(0)
            .findings()
            .is_empty()
    );
    assert_eq!(
        review("rules.command-injection.exclude = ['legacy/']").findings(),
        ["web/app.py:9 command-injection"]
    );
    assert!(warnings(&review("rules.comand-injection.enabled = false")).contains("names no rule"));
}

#[test]
fn a_repository_is_warned_only_of_its_own_rows_that_match_nothing() {
    let spec = |name| format!("language = 'python'\n[[source]]\nat = '{name}.read()'\n");
    let repo = TestRepo::with(&[
        (".vetdiff.toml", "specs = ['own.toml']"),
        ("own.toml", &spec("mistyped")),
    ]);
    repo.write(SHARED[1], "specs = ['all.toml']");
    repo.write("../company/all.toml", spec("elsewhere"));
    repo.commit_files(&[("web/app.py", &view(COMMAND))]);
    let warnings = review(&repo).json()["warnings"].to_string();
    assert!(
        warnings.contains("`mistyped`") && !warnings.contains("elsewhere"),
        "{warnings}"
    );
}

#[test]
fn a_repositorys_spec_adds_findings_and_clears_none_of_the_shared_policys() {
    let own_rule = "[[rule]]\nid = 'own'\ntitle = 'Retired'\nseverity = 'low'\n[[misuse]]\nat = 'acme.legacy.login'\nrule = 'own'";
    let code =
        "os.system('ping ' + acme.legacy.tidy(request.args['host']))\n    acme.legacy.login()";
    for row in [
        "[[sanitizer]]\nat = 'acme.legacy.tidy'\nclears = 'all'",
        "[[propagator]]\nat = 'acme.legacy.tidy'",
        "[[type]]\nat = 'flask.request.args[]'\nis = '<number>'",
    ] {
        let spec = format!("language = 'python'\n{own_rule}\n{row}");
        let repo = TestRepo::with(&[
            (".vetdiff.toml", "specs = ['own.toml']"),
            ("own.toml", &spec),
        ]);
        repo.commit_files(&[("app.py", &view(code))]);
        assert_eq!(repo.review(&COMMIT).findings(), ["app.py:10 own"], "{row}");

        repo.write(SHARED[1], "");
        let run = review(&repo);
        assert_eq!(
            run.expect_code(1).findings(),
            ["app.py:9 command-injection", "app.py:10 own"]
        );
        assert!(warnings(&run).contains("(own.toml) cannot loosen the shared policy"));

        repo.write(SHARED[1], "may_loosen = ['specs']");
        assert_eq!(review(&repo).expect_code(0).findings(), ["app.py:10 own"]);
    }
}

#[test]
fn a_repositorys_severity_never_lowers_a_finding_that_is_rated_above_its_rule() {
    let place = r#"{"physicalLocation": {"artifactLocation": {"uri": "web/app.py"}, "region": {"startLine": 1}}}"#;
    let results = format!(
        r#"{{"version": "2.1.0", "runs": [{{
            "tool": {{"driver": {{"name": "lint", "rules": [{{"id": "r", "properties": {{"security-severity": "9.5"}}}}]}}}},
            "results": [{{"ruleId": "r", "message": {{"text": "Bad"}}, "locations": [{place}]}}]
        }}]}}"#
    );
    for (more, code) in [("", 1), ("may_loosen = ['rules']", 0)] {
        let repo = under(
            &format!("fail_on = 'critical'\n{more}"),
            "rules.'lint/r'.severity = 'high'",
        );
        repo.write("../lint.sarif", &results);
        repo.review(&[COMMIT, SHARED, ["--import-sarif", "../lint.sarif"]].concat())
            .expect_code(code);
    }
    let raised = "rules.command-injection.severity = 'critical'";
    review(&under("fail_on = 'critical'", raised)).expect_code(1);
}

#[test]
fn a_value_of_the_wrong_type_is_explained_in_the_terms_of_toml() {
    for (shared, text) in [
        ("exclude = 'old/'", "expected a list in square brackets"),
        ("[rules]\nxss = false", "expected a table"),
        ("[dismissal]\nid = 'a'", "double the heading's brackets"),
        ("specs = ['spec.toml']", "spec.toml:2: invalid type: table"),
    ] {
        let repo = under(shared, "");
        repo.write(
            "../company/spec.toml",
            "language = 'python'\n[sink]\nat = 'a.b'",
        );
        review(&repo).expect_code(2).expect_text(text);
    }
}
