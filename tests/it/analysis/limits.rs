//! Broken, huge and hostile code costs only what it must, and never passes as reviewed.

use super::review_files;

const FLAW: &str = "app.get('/', (req, res) => eval(req.query.code));\n";

#[test]
fn a_syntax_error_costs_only_its_own_lines() {
    let run = review_files(&[(
        "a.js",
        &format!("{FLAW}function broken() {{ return 1 +* 2; }}\n"),
    )]);
    assert_eq!(run.findings(), ["a.js:1 code-injection"]);
    assert_eq!(run.coverage("a.js")["analysed_lines"], 1);
}

#[test]
fn nesting_past_the_limit_is_unreviewed_in_every_language() {
    let deep = format!("{}1{}", "f(".repeat(20_000), ")".repeat(20_000));
    let files = [
        ("a.py", format!("x = {deep}\n")),
        ("a.js", format!("x = {deep};\n")),
        ("a.php", format!("<?php $x = {deep};\n")),
        ("a.go", format!("package a\nvar x = {deep}\n")),
        ("A.java", format!("class A {{ int x = {deep}; }}\n")),
    ];
    let run = review_files(&files.each_ref().map(|(path, text)| (*path, text.as_str())));
    run.expect_code(3).expect_text("limit");
    for (path, _) in &files {
        assert_eq!(run.coverage(path)["status"], "unreviewed", "{path}");
    }
}

#[test]
fn long_chains_are_not_nesting() {
    let sum = " + 'a'".repeat(5000);
    let branches = "else if (x) f(); ".repeat(300);
    let run = review_files(&[(
        "a.js",
        &format!(
            "app.get('/', (req, res) => {{ if (x) f(); {branches} eval(req.query.a{sum}); }});\n"
        ),
    )]);
    assert_eq!(run.findings(), ["a.js:1 code-injection"]);
}

#[test]
fn recursion_and_exponential_calls_end_and_hide_nothing() {
    let doubling: String = (0..40)
        .map(|n| {
            format!(
                "function f{n}(x) {{ return f{0}(x) + f{0}(x) + f{0}(x) + f0(x); }}\n",
                n + 1
            )
        })
        .collect();
    let code = format!(
        "function run(x) {{ eval(x); }}\n{doubling}app.get('/', (req, res) => {{ {} run(req.query.a); }});\n",
        "f0(req.query.b); ".repeat(6)
    );
    assert_eq!(
        review_files(&[("a.js", &code)]).findings(),
        ["a.js:1 code-injection"]
    );
}

#[test]
fn modules_and_classes_that_refer_to_each_other_end() {
    let run = review_files(&[
        (
            "a.js",
            &format!(
                "{FLAW}export * from './b'; import {{ x, B }} from './b'; export class A extends B {{}} x(new A().y);\n"
            ),
        ),
        (
            "b.js",
            "export * from './a'; import { A } from './a'; export class B extends A {}\n",
        ),
    ]);
    assert_eq!(run.findings(), ["a.js:1 code-injection"]);
}

#[test]
fn a_carriage_return_or_a_nul_hides_no_code() {
    for hiding in ["// harmless\r", "/* \0 */ "] {
        let run = review_files(&[("a.js", &format!("{hiding}{FLAW}"))]);
        assert!(
            run.findings().contains(&"a.js:1 code-injection".to_owned()),
            "{hiding:?}"
        );
    }
}

#[test]
fn a_minified_library_is_shallow_and_other_code_of_that_name_is_reviewed() {
    let flaw = "eval(location.hash);";
    let dense = flaw.repeat(500);
    let run = review_files(&[("a.min.js", &dense), ("b.min.js", flaw)]);
    assert_eq!(run.findings(), ["b.min.js:1 code-injection"]);
    assert_eq!(run.json()["coverage"]["files"][0]["status"], "shallow");
}

#[test]
fn buns_binary_lock_file_is_no_script_despite_its_first_line() {
    let lock = "#!/usr/bin/env bun\nbun-lockfile-format-v0\n\x02\0\0\0 ) [";
    let run = review_files(&[("bun.lockb", lock), ("app.js", "start();\n")]);
    assert_eq!(run.expect_code(0).json()["status"], "complete");
}

#[test]
fn neither_a_crowded_line_nor_a_files_name_hides_a_flaw() {
    let app = |guard: &str| {
        format!(
            "const app = require('express')();\napp.delete('/u/:id', {guard}(req, res) => {{ User.destroy(req.params.id); res.end(); }});\n"
        )
    };
    let crowded = app("") + &"f(1);".repeat(300);
    let run = super::review_change(&[("a.js", &app("requireAuth, "))], &[("a.js", &crowded)]);
    assert_eq!(run.findings(), ["a.js:2 missing-authentication"]);

    let run = review_files(&[
        (
            "a.min.js",
            "exports.run = (name) => require('child_process').exec('ls ' + name);\n",
        ),
        (
            "b.lockb",
            "#!/usr/bin/env node\n//\0\neval(location.hash);\n",
        ),
    ]);
    let mut findings = run.findings();
    findings.sort();
    assert_eq!(
        findings,
        ["a.min.js:1 command-injection", "b.lockb:3 code-injection"]
    );
}
