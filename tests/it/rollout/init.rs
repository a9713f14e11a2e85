//! `vetdiff init`

use super::*;
use crate::support::project_path;

const WORKFLOW: &str = ".github/workflows/vetdiff.yml";

#[test]
fn it_says_what_is_read_and_writes_files_under_which_the_repository_passes() {
    let repo = TestRepo::new();
    repo.write("app.py", "x = 1\n")
        .write("lib/job.ex", "x = 1\n")
        .write("tool", "#!/usr/bin/perl\n");
    repo.write("requirements/base.txt", "Flask==3.0\n# django\n")
        .write("mix.exs", "[{:phoenix, \"~> 1.7\"}]\n");
    repo.write(
        "package.json",
        r#"{"description": "next", "dependencies": {"express": "5", "sails": "1"}}"#,
    );
    repo.write(".gitignore", "build/\n")
        .write("build/out.lua", "x = 1\n");
    repo.run(&["init"])
        .expect_code(0)
        .expect_text("The analysis reads 1 file (1 Python).\nIt knows Express, Flask.")
        .expect_text("does not read 3 files (2 Elixir, 1 Perl)")
        .expect_text("does not know Phoenix, Sails")
        .expect_text("replace OWNER/vetdiff@COMMIT")
        .expect_text("vetdiff hook install");
    assert!(
        repo.read(".vetdiff.toml")
            .contains(r#"accept_shallow = ["*.ex", "*.exs", "tool"]"#)
    );
    assert!(!repo.root.join(".git/hooks/pre-push").exists());
    repo.commit("Start");
    assert!(repo.review(&["--all"]).expect_code(0).findings().is_empty());
}

#[test]
fn it_overwrites_nothing() {
    let files = [
        (".vetdiff.toml", "fail_on = 'low'\n"),
        (WORKFLOW, "name: other\n"),
        ("job.pl", "1;\n"),
    ];
    let repo = TestRepo::with(&files);
    repo.run(&["init"])
        .expect_code(0)
        .expect_text("left as it is")
        .expect_text(r#"accept_shallow = ["*.pl"]"#);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");

    let repo = TestRepo::with(&[(
        ".github/workflows/security.yml",
        "jobs:\n  a:\n    steps:\n      - uses: octo/vetdiff@v1\n",
    )]);
    repo.at(".github")
        .run(&["init"])
        .expect_text("security.yml runs vetdiff already");
    assert_eq!(repo.git(&["status", "--porcelain"]), "?? .vetdiff.toml");
}

#[test]
fn it_writes_a_gitlab_job_beside_a_pipeline_that_is_there() {
    let repo = TestRepo::with(&[(".gitlab-ci.yml", "test:\n  script: make\n")]);
    repo.run(&["init", "--uses", "registry.example.com/tools/vetdiff:1"])
        .expect_text("under `include:`");
    assert!(
        repo.read(".gitlab/vetdiff.yml")
            .contains("image: registry.example.com/tools/vetdiff:1")
    );
    assert!(!repo.root.join(".github").exists());
    repo.run(&["init", "--uses", "x\nscript: y"]).expect_code(2);
}

#[test]
fn what_it_writes_is_what_the_docs_show() {
    let caller = [
        "--uses",
        "ORG/security/.github/workflows/vetdiff.yml@COMMIT",
    ];
    for (flags, file, page) in [
        (&[][..], WORKFLOW, "docs/github.md"),
        (&caller, WORKFLOW, "docs/organisation.md"),
        (&["--ci", "gitlab"], ".gitlab-ci.yml", "docs/gitlab.md"),
    ] {
        let repo = TestRepo::new();
        repo.run(&[&["init"], flags].concat()).expect_code(0);
        assert!(
            std::fs::read_to_string(project_path(page))
                .unwrap()
                .contains(&repo.read(file)),
            "{page}"
        );
    }
}

#[test]
fn the_ci_system_goes_by_the_remotes_host_and_not_by_its_path() {
    for (url, text) in [
        (
            "git@gitlab.com:acme/github-tools.git",
            "Wrote .gitlab-ci.yml",
        ),
        (
            "https://git.example.com/acme/gitlab-tools",
            "Wrote .github/",
        ),
        ("git@bitbucket.org:acme/shop.git", "In your CI, run"),
    ] {
        let repo = TestRepo::new();
        repo.git(&["remote", "add", "origin", url]);
        repo.run(&["init"]).expect_code(0).expect_text(text);
    }
}

#[test]
fn a_workflow_that_only_mentions_vetdiff_is_not_taken_to_run_it() {
    let other = "on:\n  push:\n    paths-ignore: [.vetdiff.toml] # vetdiff's policy\n";
    TestRepo::with(&[(".github/workflows/ci.yml", other)])
        .run(&["init"])
        .expect_text(&format!("Wrote {WORKFLOW}"));
}

#[test]
fn it_says_what_still_keeps_the_gitlab_job_from_running() {
    for (stages, lacks_test) in [
        ("stages: [build, e2e-test] # no test", true),
        ("stages:\r\n- build\r\ntest:\r\n  stage: build", true),
        ("stages:\n  - build\n\n  - 'test'", false),
    ] {
        let repo = TestRepo::with(&[(".gitlab-ci.yml", stages), (".gitignore", ".gitlab/\n")]);
        let run = repo.run(&["init"]);
        run.expect_text("git add --force .gitlab/vetdiff.yml");
        assert_eq!(run.stdout.contains("`stage:`"), lacks_test, "{stages}");
        repo.run(&["init"]).expect_text("under `include:`");
    }
}

#[test]
fn it_writes_nothing_that_the_shared_policy_would_ignore() {
    let repo = TestRepo::with(&[("job.pl", "1;\n")]);
    repo.write("../policy.toml", "may_loosen = []");
    repo.run(&["init", "--shared-policy", "../policy.toml"])
        .expect_text(r#"in the shared policy: accept_shallow = ["*.pl"]"#);
    assert!(!repo.read(".vetdiff.toml").contains("accept_shallow"));
}

#[cfg(unix)]
#[test]
fn its_globs_match_scripts_with_odd_names() {
    let names = ["!run", "#tool", "[x", "a\\b", " padded "];
    let repo = TestRepo::with(&names.map(|name| (name, "#!/usr/bin/perl\n1;\n")));
    repo.run(&["init"]).expect_code(0);
    repo.review(&["--all"]).expect_code(0);
}
