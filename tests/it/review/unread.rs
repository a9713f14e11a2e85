//! Program code that no reviewer read makes the run incomplete, and nothing else does.

use super::*;

const WORKFLOW: &str = ".github/workflows/triage.yml";

/// The `shallow` field of a file's coverage, or its status if it has none.
#[track_caller]
fn account(run: &Run, path: &str) -> String {
    let file = run.coverage(path);
    let word = file["shallow"].as_str().or(file["status"].as_str());
    word.unwrap().to_owned()
}

fn minified(code: &str) -> String {
    let function = |n| format!("function f{n}(a,b){{return a[b]?g(a,{n}):h(b)}}");
    format!(
        "/*! widgets 1.0 */\n{}{code}\n",
        (0..200).map(function).collect::<String>()
    )
}

const EXPRESS_FLAW: &str = "app.get('/', (req, res) => eval(req.query.code));";

#[test]
fn unread_languages_are_counted_and_both_cures_are_given() {
    let repo = changed(&[
        ("app/a.ex", HANDLER),
        ("app/b.ex", "def b; end\n"),
        ("bin/deploy", "#!/usr/bin/env perl\neval shift;\n"),
        ("ok.py", "x = 1\n"),
    ]);
    let run = repo.review(&COMMIT);
    run.expect_code(3);
    let problems = run.json()["problems"].to_string();
    for part in [
        "3 files (2 Elixir, 1 Perl)",
        "name a model",
        "accept_shallow",
        "*.ex",
        "bin/deploy",
    ] {
        assert!(problems.contains(part), "{part}: {problems}");
    }
    assert_eq!(run.coverage("app/a.ex")["status"], "shallow");
    assert_eq!(run.coverage("app/a.ex")["language"], "Elixir");

    for format in ["text", "markdown", "sarif"] {
        let run = repo.run(&["review", "--commit", "HEAD", "--format", format]);
        run.expect_code(3)
            .expect_text("Review incomplete")
            .expect_text("app/a.ex");
    }
    let sarif = repo
        .run(&["review", "--commit", "HEAD", "--format", "sarif"])
        .json();
    assert_eq!(
        sarif["runs"][0]["invocations"][0]["executionSuccessful"],
        false
    );
}

#[test]
fn a_model_or_the_bases_policy_cures_it() {
    let repo = changed(&[("app/a.ex", HANDLER)]);
    review_with(&repo, &playing(vec![vec![finish()]]), &[]).expect_code(0);
    repo.review(&["--commit", "HEAD", "--accept-shallow", "lib/"])
        .expect_code(3);
    repo.review(&["--commit", "HEAD", "--accept-shallow", "app/"])
        .expect_code(0);

    repo.git(&["checkout", "-qb", "feature"]);
    repo.commit_files(&[
        (".vetdiff.toml", "accept_shallow = [\"*.ex\"]\n"),
        ("b.ex", HANDLER),
    ]);
    repo.review(&["--base", "main"]).expect_code(3);
    repo.git(&["checkout", "-qB", "main"]);
    repo.commit_files(&[("c.ex", HANDLER)]);
    assert_eq!(
        account(repo.review(&COMMIT).expect_code(0), "c.ex"),
        "accepted"
    );
    repo.run(&["--commit", "HEAD"])
        .expect_text("c.ex")
        .expect_text("*.ex");

    let run = repo.review(&["--commit", "HEAD", "--accept-shallow", "[a"]);
    run.expect_code(2).expect_text("--accept-shallow");
}

#[test]
fn deleting_unread_code_is_a_change_to_it() {
    let repo = changed(&[("config/initializers/csrf.ex", "protect_from_forgery\n")]);
    repo.git(&["rm", "-rq", "config"]);
    repo.commit("Remove a protection");
    repo.review(&COMMIT).expect_code(3);
}

#[test]
fn data_documents_styles_and_translations_are_neither_failed_nor_listed() {
    let files = [
        (".gitignore", "target\n"),
        ("LICENSE-MIT", "Permission is granted.\n"),
        ("data/cities.csv", "a,b\n"),
        ("db/001.sql", "CREATE TABLE a (id int);\n"),
        ("docs/Dockerfile.md", "# Images\n"),
        ("docs/guide.html", "<p>Hello</p>\n"),
        (
            "i18n/app_de.ts",
            "<?xml version=\"1.0\"?>\n<TS language=\"de\"></TS>\n",
        ),
        ("i18n/de.ftl", "hello = Hallo, { $name }\n"),
        (
            "manual/book.cls",
            "% A class for LaTeX.\n\\ProvidesClass{book}\n",
        ),
        (
            "lists/annual.cbl",
            "\u{feff}<?xml version=\"1.0\"?>\n<ReadingList/>\n",
        ),
        ("i18n/de.po", "msgid \"a\"\n"),
        ("logo.svg", "<svg/>\n"),
        ("site.scss", "a { color: red }\n"),
        ("values.yaml", "a: {{ b\n"),
    ];
    let run = changed(&files).run(&["--commit", "HEAD"]);
    run.expect_code(0)
        .expect_text("Reviewed 14 files (14 without code)");
    assert_eq!(run.stdout.lines().count(), 1, "{}", run.stdout);
}

#[test]
fn content_makes_code_of_a_file_that_is_named_like_none() {
    let cases = [
        ("Dockerfile.prod", "FROM a\n", "reviewed"),
        (".husky/pre-commit", "npm test\n", "reviewed"),
        (
            "db/search.sql",
            "create or replace function s(q text) returns void;\n",
            "unread",
        ),
        ("icon.svg", "<svg><script>go()</script></svg>\n", "unread"),
        ("out.snap", "#!/bin/perl\nunlink shift;\n", "unread"),
        ("notes.txt", "#!/bin/sh\nrm \"$1\"\n", "reviewed"),
        ("Makefile.prod", "all:\n", "unread"),
        ("posing.lua", "#!/bin/sh\nrun\n", "unread"),
        ("show.mako", "${ q }\n", "unread"),
        ("templates/raw.volt", "<p>{{ bio | raw }}</p>\n", "unread"),
        ("templates/escaped.volt", "<p>{{ bio }}</p>\n", "other"),
        ("thing.xyzzy", "plugh\n", "other"),
        (
            "index.html",
            "<p>Hello</p>\n<script>go()</script>\n",
            "reviewed",
        ),
    ];
    let run = changed(&cases.map(|(path, text, _)| (path, text))).review(&COMMIT);
    for (path, _, expected) in cases {
        assert_eq!(account(&run, path), expected, "{path}");
    }
}

#[test]
fn a_syntax_error_counts_only_where_it_costs_a_changed_line() {
    let (broken, sound) = (
        "def a():\n    return 1 ? 2\n\n\n",
        "def b():\n    return 2\n",
    );
    let repo = changed(&[("a.py", &format!("{broken}{sound}"))]);
    let run = repo.review(&COMMIT);
    run.expect_code(3)
        .expect_text("1 Python with a syntax error");
    assert_eq!(account(&run, "a.py"), "unparsed");

    repo.commit_files(&[("a.py", &format!("{broken}{}", sound.replace('2', "3")))]);
    repo.review(&COMMIT).expect_code(0);
}

#[test]
fn a_line_deleted_from_code_that_does_not_parse_is_unread() {
    let lost = |middle: &str| format!("<?php\n?? ?? ??\n{middle}?? ?? ??\n");
    let repo = changed(&[("a.php", &lost("?? ??\n"))]);
    repo.commit_files(&[("a.php", &lost(""))]);
    assert_eq!(
        account(repo.review(&COMMIT).expect_code(3), "a.php"),
        "unparsed"
    );
}

#[test]
fn a_workflow_is_reviewed_only_if_it_parses() {
    let workflow = |step: &str| format!("on: issues\njobs:\n  a:\n    steps:\n      - {step}\n");
    let run = changed(&[(WORKFLOW, &workflow("run: make"))]).review(&COMMIT);
    assert_eq!(account(run.expect_code(0), WORKFLOW), "reviewed");
    let run = changed(&[(WORKFLOW, &workflow("run: a: b: c"))]).review(&COMMIT);
    run.expect_code(3).expect_text("syntax error at line 5");
    run.expect_text("1 GitHub workflow with a syntax error");
}

#[test]
fn yaml_is_read_with_loose_indentation_and_in_every_document() {
    let start = "on: issues\njobs:\n  a:\n";
    let steps = "    steps:\n      - run: echo ${{ github.event.issue.body }}\n";
    let cases = [
        (format!("{start}    name: 'it''s\n long'\n{steps}"), 7),
        (format!("{start}    name: \"a \\\"\nb\n  c\"\n{steps}"), 8),
        (
            format!("{start}    needs: [\n  b,\n  \"c\"\n  ]\n{steps}"),
            9,
        ),
        (format!("name: first\n---\n{start}{steps}"), 7),
    ];
    for (workflow, line) in cases {
        let run = changed(&[(WORKFLOW, &workflow)]).review(&COMMIT);
        assert_eq!(
            run.findings(),
            [format!("{WORKFLOW}:{line} workflow-injection")]
        );
        assert_eq!(account(&run, WORKFLOW), "reviewed");
    }
}

#[test]
fn bundles_and_packages_are_listed_and_do_not_fail() {
    let bundle = minified(EXPRESS_FLAW);
    let repo = changed(&[
        ("static/widgets.min.js", &bundle),
        ("third_party/zip/LICENSE", "Permission is granted.\n"),
        ("third_party/zip/src/inflate.c", "int inflate(void);\n"),
        ("vendor/example.org/hash/sum.s", "RET\n"),
        ("vendor/modules.txt", "# example.org/hash v1.0.0\n"),
    ]);
    let run = repo.run(&["--commit", "HEAD"]);
    run.expect_code(0)
        .expect_text("widgets.min.js: a generated bundle");
    run.expect_text("inflate.c")
        .expect_text("sum.s: third-party code");
}

#[test]
fn a_name_alone_does_not_make_code_third_party() {
    let padded = format!("// {}\n{EXPRESS_FLAW}\n", "x".repeat(20_000));
    let repo = changed(&[
        ("static/old.min.js", &minified("")),
        ("app/vendor/orders.ex", "a\n"),
    ]);
    repo.commit_files(&[
        ("app/vendor/orders.ex", HANDLER),
        ("node_modules/a/package.json", "{}\n"),
        ("node_modules/a/serve.js", EXPRESS_FLAW),
        ("static/new.min.js", &padded),
        ("static/old.min.js", &(minified("") + EXPRESS_FLAW)),
        ("vendor/tool/run.ex", HANDLER),
    ]);
    let run = repo.review(&COMMIT);
    let flawed = [
        "node_modules/a/serve.js:1",
        "static/new.min.js:2",
        "static/old.min.js:3",
    ];
    assert_eq!(
        run.findings(),
        flawed.map(|place| format!("{place} code-injection"))
    );
    assert_eq!(account(&run, "app/vendor/orders.ex"), "unread");
    assert_eq!(account(&run, "vendor/tool/run.ex"), "unread");
}

#[test]
fn a_third_party_folder_quiets_only_what_would_not_fail_the_run() {
    let weak = "const token = Math.random().toString(36);\n";
    let repo = changed(&[("own.js", weak), ("web/bower_components/a/id.js", weak)]);
    assert_eq!(repo.review(&COMMIT).findings().len(), 1);
    let strict = repo.review(&["--commit", "HEAD", "--fail-on", "low"]);
    assert_eq!(strict.findings().len(), 2);
}

#[test]
fn merged_shards_count_the_files_as_one_run_does() {
    let repo = changed(&[
        ("a.ex", HANDLER),
        ("b.ex", "b\n"),
        ("c.sh", "c\n"),
        ("d.md", "d\n"),
    ]);
    let parts = ["1/2", "2/2"].map(|shard| {
        let file = repo.outside(&shard.replace('/', "-")).display().to_string();
        repo.run(&["--commit", "HEAD", "--shard", shard, "--json", &file])
            .expect_code(3);
        file
    });
    let merged = repo.run(&["merge", &parts[0], &parts[1], "--format", "json"]);
    assert_eq!(merged.expect_code(3).json(), repo.review(&COMMIT).json());
}

#[test]
fn doctor_says_in_advance_what_would_go_unread() {
    let repo = changed(&[
        ("a.ex", HANDLER),
        ("b.py", "b = 1\n"),
        ("run", "#!/usr/bin/perl\n"),
        ("setup.sh", "make\n"),
        ("Dockerfile", "FROM a\n"),
    ]);
    let run = repo.run(&["doctor"]);
    run.expect_code(0)
        .expect_text("2 files (1 Elixir, 1 Perl)")
        .expect_text("accept_shallow");
    repo.commit_files(&[(
        ".vetdiff.toml",
        "accept_shallow = [\"*.ex\"]\nexclude = [\"run\"]\n",
    )]);
    let run = repo.run(&["doctor"]);
    assert!(
        !run.expect_text("lets 1 file (1 Elixir) pass")
            .stdout
            .contains("does not read")
    );
}

#[test]
fn eval_counts_a_flaw_in_unread_code_as_missed() {
    let repo = TestRepo::plain_folder();
    let run = repo.run(&["eval", "--no-model", "--only", "c", "--format", "json"]);
    let results = run
        .expect_code(0)
        .expect_text("No reviewer read this file")
        .json();
    assert_eq!(results["incomplete"], 0);
    assert!(results["overall"]["missed"].as_u64().unwrap() > 0);
}
