//! Workflows that an outsider can take over, and text that hides code.

use crate::support::TestRepo;

const WORKFLOW: &str = ".github/workflows/ci.yml";

/// Each finding as `line rule severity`.
fn found(path: &str, content: &str) -> Vec<String> {
    let repo = TestRepo::plain_folder();
    let run = repo.write(path, content).review(&["--dir", "."]);
    run.findings_as(&["line", "rule", "severity"])
}

/// A workflow whose steps start on line 6.
fn workflow(trigger: &str, steps: &str) -> String {
    let steps: String = steps
        .lines()
        .map(|line| format!("      {line}\n"))
        .collect();
    format!("on: {trigger}\njobs:\n  build:\n    runs-on: ubuntu-latest\n    steps:\n{steps}")
}

#[test]
fn outsiders_text_in_a_script_is_found_on_its_own_line() {
    let steps = "\
- run: |
    echo é ${{ github.sha }}
    echo \"${{ github.event.issue.title }}\" ${{ github.event.issue.body }}
- uses: actions/github-script@v8
  with:
    script: console.log(${{ toJSON(github.event['comment']) }})
- env:
    BODY: ${{ github.event.comment.body || 'none' }}
  run: echo ${{ env.BODY }}";
    let expected = [11, 14, 8].map(|line| format!("{line} workflow-injection high"));
    assert_eq!(
        found(WORKFLOW, &workflow("[issues, issue_comment]", steps)),
        expected
    );
}

#[test]
fn a_branch_name_matters_less_where_its_author_runs_code_anyway() {
    let step = "- run: git push origin ${{ github.head_ref }}";
    let under = |trigger| found(WORKFLOW, &workflow(trigger, step));
    assert_eq!(under("pull_request"), ["6 workflow-injection medium"]);
    assert_eq!(under("pull_request_target"), ["6 workflow-injection high"]);
}

#[test]
fn composite_actions_and_aliases_are_read() {
    let action = "runs:\n  using: composite\n  steps:\n    - &greet\n      \
                  run: echo ${{ github.event.commits[0].message }}\n    - *greet\n";
    assert_eq!(
        found("greet/action.yaml", action),
        ["5 workflow-injection high"]
    );
}

#[test]
fn safe_uses_of_outsiders_text_are_left_alone() {
    let steps = "\
- run: echo \"$TITLE\" ${{ github.event.issue.number }} ${{ github.event.pull_request.head.sha }}
  name: ${{ github.event.issue.title }}
  env:
    TITLE: ${{ github.event.issue.title }}
- run: echo ${{ contains(github.event.issue.title, 'bug') }} ${{ github.head_ref == 'main' }}
- run: echo ${{ github.event.issue.body && 'filled' || 'empty' }} ${{ github.event.release.body }}
# - run: echo ${{ github.event.issue.title }}";
    assert_eq!(found(WORKFLOW, &workflow("issues", steps)), [""; 0]);
}

#[test]
fn a_pull_requests_code_is_flagged_only_where_it_runs_with_secrets() {
    let checkout =
        "- uses: actions/checkout@v5\n  with:\n    ref: ${{ github.event.pull_request.head.sha }}";
    let with =
        |trigger, rest: &str| found(WORKFLOW, &workflow(trigger, &format!("{checkout}\n{rest}")));
    let (privileged, build) = ("pull_request_target", "- run: npm ci");
    assert_eq!(with(privileged, build), ["8 untrusted-checkout high"]);
    assert_eq!(
        with(privileged, "- uses: ./local"),
        ["8 untrusted-checkout high"]
    );
    let gated = format!("  if: contains(github.event.pull_request.labels.*.name, 'safe')\n{build}");
    assert_eq!(with(privileged, &gated), ["8 untrusted-checkout medium"]);
    assert_eq!(with(privileged, "- run: git diff --stat"), [""; 0]);
    assert_eq!(with("pull_request", build), [""; 0]);
    let by_hand = workflow("issue_comment", "- run: gh pr checkout 1 && make");
    assert_eq!(found(WORKFLOW, &by_hand), ["6 untrusted-checkout high"]);
}

#[test]
fn a_moved_step_is_old_but_a_riskier_trigger_is_new() {
    let step = "- run: echo ${{ github.head_ref }}";
    let repo = TestRepo::with(&[(WORKFLOW, &workflow("pull_request", step))]);
    let moved = "- run: make\n- name: Show\n  run: echo ${{github.head_ref}}";
    repo.commit_files(&[(WORKFLOW, &workflow("pull_request", moved))]);
    assert_eq!(repo.review(&["--commit", "HEAD"]).findings(), [""; 0]);
    repo.commit_files(&[(WORKFLOW, &workflow("pull_request_target", moved))]);
    let expected = [format!("{WORKFLOW}:8 workflow-injection")];
    assert_eq!(repo.review(&["--commit", "HEAD"]).findings(), expected);
}

#[test]
fn broken_or_explosive_yaml_is_harmless() {
    let doubling = |n: u32| format!("a{}: &a{} [*a{n}, *a{n}]\n", n + 1, n + 1);
    let bomb = format!(
        "a0: &a0 [x]\n{}jobs: *a200\n",
        (0..200).map(doubling).collect::<String>()
    );
    for text in [
        &bomb,
        &"[".repeat(100_000),
        "jobs: &j {a: *j, steps: *j}",
        "jobs: *none",
        "",
    ] {
        assert_eq!(found(WORKFLOW, text), [""; 0]);
    }
    let cut_short = workflow(
        "issues",
        "- run: echo ${{ github.event.issue.title }}\n- run: 'open",
    );
    assert_eq!(found(WORKFLOW, &cut_short), ["6 workflow-injection high"]);
}

#[test]
fn direction_controls_count_in_code_and_not_in_prose() {
    let trojan = "x = 1\nif role != 'user\u{202e} \u{2066}# admins\u{2069} \u{2066}':\n    pass\n";
    assert_eq!(found("app.py", trojan), ["2 text-direction high"]);
    assert_eq!(found("NOTES.md", trojan), [""; 0]);
    assert_eq!(
        found("locales/he.json", "{\"a\": \"\u{202b}שלום\"}"),
        [""; 0]
    );
    assert_eq!(found("app.py", "greeting = 'שלום — hello'\n"), [""; 0]);
}

#[test]
fn code_that_reads_as_a_comment_is_found() {
    for (path, text) in [
        ("a.py", "#!/usr/bin/env python\n# -*- coding: UTF_7 -*-\n"),
        ("a.py", "x = 1\n# a note\rimport os\n"),
        ("a.js", "let x;\n// a note\u{2028}run();\n"),
        (
            "A.java",
            "class A {\n// a note \\u000a static { run(); }\n}\n",
        ),
    ] {
        assert_eq!(found(path, text), ["2 deceptive-encoding high"], "{text}");
    }
    for (path, text) in [
        ("a.py", "# coding: latin-1\n"),
        ("a.py", "# a note\rx = 1\r"),
        ("a.py", "\n\n# coding: utf-7\n"),
        (
            "A.java",
            "class A {\nString s = \"http://a\\u000a b\";\n}\n",
        ),
    ] {
        assert_eq!(found(path, text), [""; 0], "{text}");
    }
}
