//! Rules that a spec defines, and testing a spec against samples.

use super::*;
use crate::support::project_path;

const MORE: &str = r#"
[[rule]]
id = "acme-legacy-login"
title = "The legacy login is retired"
severity = "medium"

[[misuse]]
at = "acme.legacy.login"
rule = "acme-legacy-login"

[[rule]]
id = "acme-transfer"
title = "Input chooses the account"
severity = "critical"

[[sink]]
at = "acme.db.transfer"
arg = "0"
rule = "acme-transfer"

[[sanitizer]]
at = "acme.db.own_account"
clears = "custom"
"#;

fn with_spec(spec: &str, statement: &str) -> TestRepo {
    let repo = TestRepo::with(&[
        (".vetdiff.toml", "specs = ['acme.toml']"),
        ("acme.toml", spec),
    ]);
    repo.commit_files(&[("app.py", &view(statement))]);
    repo
}

#[test]
fn a_company_rule_is_in_every_output_and_in_a_saved_report() {
    let repo = with_spec(SPEC, RAW_SQL);
    let (title, help) = ("Raw SQL bypasses the query builder", "with parameters");
    for format in ["text", "json", "markdown", "sarif", "gitlab"] {
        let run = repo.run(&["review", "--commit", "HEAD", "--format", format]);
        run.expect_code(1)
            .expect_text("acme-raw-sql")
            .expect_text(title)
            .expect_text(help);
    }
    repo.run(&[
        "review",
        "--commit",
        "HEAD",
        "--shard",
        "1/1",
        "--json",
        "../saved.json",
    ]);
    let elsewhere = repo
        .at("..")
        .run(&["merge", "saved.json", "--format", "sarif"])
        .json();
    let rule = &elsewhere["runs"][0]["tool"]["driver"]["rules"][0];
    assert_eq!(
        [&rule["id"], &rule["shortDescription"]["text"]],
        ["acme-raw-sql", title]
    );

    repo.run(&["rules"])
        .expect_text(title)
        .expect_text("sql-injection");
    repo.run(&["rules", "acme-raw-sql"])
        .expect_code(0)
        .expect_text(help);
    repo.run(&["explain", "app.py:9", "--commit", "HEAD"])
        .expect_text("Reported: acme-raw-sql");
}

#[test]
fn a_banned_call_and_a_sink_of_no_known_class_are_reported_and_can_be_ignored() {
    let spec = [SPEC, MORE].concat();
    for (statement, found) in [
        ("acme.legacy.login()", &["app.py:9 acme-legacy-login"][..]),
        (
            "acme.legacy.login()  # vetdiff: ignore[acme-legacy-login] the last caller",
            &[],
        ),
        (
            "acme.db.transfer(request.args['to'])",
            &["app.py:9 acme-transfer"],
        ),
        (
            "acme.db.transfer(acme.db.own_account(request.args['to']))",
            &[],
        ),
        ("acme.db.transfer('savings')", &[]),
    ] {
        assert_eq!(
            with_spec(&spec, statement).review(&COMMIT).findings(),
            found,
            "{statement}"
        );
    }
}

#[test]
fn a_mistake_in_a_rule_names_its_line() {
    for (old, new, error) in [
        (
            "rule = \"acme-raw-sql\"",
            "rule = \"acme-raw\"",
            "acme.toml:14: `acme-raw` is not a rule",
        ),
        (
            "id = \"acme-raw-sql\"",
            "id = \"xss\"",
            "acme.toml:3: `xss` is a built-in rule",
        ),
        (
            "id = \"acme-raw-sql\"",
            "id = \"Raw SQL\"",
            "acme.toml:3: a rule's id",
        ),
        ("\"high\"", "\"severe\"", "acme.toml:6:"),
        (
            "class = \"sql-injection\"\nrule = \"acme-raw-sql\"",
            "",
            "acme.toml:10: a [[sink]] needs",
        ),
    ] {
        with_spec(&SPEC.replace(old, new), RAW_SQL)
            .review(&["--all"])
            .expect_code(2)
            .expect_text(error);
    }
}

#[test]
fn a_repository_may_use_a_shared_rule_and_cannot_redefine_it() {
    let own = SPEC
        .replace("\"high\"", "\"low\"")
        .replace("run_raw", "run_bulk");
    let repo = with_spec(&own, &RAW_SQL.replace("run_raw", "run_bulk"));
    repo.write("../company/policy.toml", "specs = ['acme.toml']")
        .write("../company/acme.toml", SPEC);
    let run = repo.review(&[
        "--commit",
        "HEAD",
        "--shared-policy",
        "../company/policy.toml",
    ]);
    assert!(warnings(run.expect_code(1)).contains("`acme-raw-sql` in acme.toml is ignored"));
}

#[test]
fn a_rules_words_cannot_act_in_a_terminal_or_in_markdown() {
    let spec = SPEC
        .replace("Raw SQL", "\\u001b[2J <img src=x>")
        .replace("Use acme", "\\n::error::x\\u0007");
    let repo = with_spec(&spec, RAW_SQL);
    for arguments in [
        &["rules"][..],
        &["rules", "acme-raw-sql"],
        &["rules", "--markdown"],
        &COMMIT,
    ] {
        let text = repo.run(arguments).stdout;
        assert!(
            !text.contains(['\u{1b}', '\u{7}']) && !text.contains("\n::error"),
            "{text}"
        );
    }
    assert!(
        !repo
            .run(&["--commit", "HEAD", "--format", "markdown"])
            .stdout
            .contains(" <img")
    );
}

#[test]
fn a_spec_is_tested_against_annotated_samples() {
    let folder = TestRepo::plain_folder();
    folder.write("acme.toml", SPEC);
    let test = |statement: &str| {
        folder.write("samples/app.py", view(statement).replace('\n', "\r\n"));
        folder.run(&["test-spec", "samples", "--spec", "acme.toml"])
    };
    test(&format!("{RAW_SQL}  # finding: acme-raw-sql"))
        .expect_code(0)
        .expect_text("1 finding, as marked");
    folder.write(".vetdiff.toml", "specs = ['acme.toml']");
    folder
        .at("samples")
        .run(&["test-spec", "app.py", "--spec", "../acme.toml"])
        .expect_code(0);
    folder.run(&["test-spec", "samples/app.py"]).expect_code(0);

    test(&format!(
        "acme.db.run_raw('select 1')  # finding: acme-raw-sql\n    {RAW_SQL}"
    ))
    .expect_code(1)
    .expect_text("missed: acme-raw-sql at app.py:9")
    .expect_text("unexpected: acme-raw-sql at app.py:10");
    test(RAW_SQL).expect_code(2).expect_text("is marked");
}

#[test]
fn the_recipes_that_open_the_page_on_specs_work() {
    let page = std::fs::read_to_string(project_path("docs/specs.md")).unwrap();
    let opening = page.split("\n## Reference").next().unwrap();
    let blocks = |language: &str| -> String {
        let starts = opening
            .split(&format!("```{language}\n"))
            .skip(1)
            .map(str::to_owned)
            .collect::<Vec<_>>();
        starts
            .iter()
            .filter_map(|rest| rest.split("```").next())
            .collect()
    };
    let folder = TestRepo::plain_folder();
    folder
        .write("acme.toml", blocks("toml"))
        .write("samples/app.py", blocks("python"));
    folder
        .run(&["test-spec", "samples", "--spec", "acme.toml"])
        .expect_code(0)
        .expect_text("3 findings");
}

#[test]
fn taking_away_a_check_that_a_spec_names_is_reported() {
    let spec = "language = 'python'\n[[protection]]\nat = 'acme.legacy.gate'\nkind = 'rights'\n";
    let guarded = view("pass").replace("def page", "@acme.legacy.gate\ndef page");
    let repo = TestRepo::with(&[
        (".vetdiff.toml", "specs = ['acme.toml']"),
        ("acme.toml", spec),
        ("app.py", &guarded),
    ]);
    repo.commit_files(&[("app.py", &view("pass"))]);
    repo.review(&COMMIT)
        .expect_code(1)
        .expect_text("acme.legacy.gate");
}

#[test]
fn a_marked_sample_that_the_analysis_passes_over_is_named() {
    let marked = view(&format!("{RAW_SQL}  # finding: acme-raw-sql"));
    for (path, code, text) in [
        (
            "job.pl",
            "run_raw($q); # finding: acme-raw-sql\n",
            "not read: job.pl",
        ),
        (
            "test_app.py",
            &format!("import pytest\n{marked}"),
            "test_app.py is taken for a test",
        ),
    ] {
        let folder = TestRepo::plain_folder();
        folder
            .write("acme.toml", SPEC)
            .write("samples/app.py", &marked);
        folder.write(format!("samples/{path}"), code);
        folder
            .run(&["test-spec", "samples", "--spec", "acme.toml"])
            .expect_code(1)
            .expect_text(text);
    }
}
