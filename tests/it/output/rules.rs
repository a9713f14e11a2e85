//! `vetdiff rules` and `vetdiff completions`.

use vetdiff::report::Rule;

use crate::support::{TestRepo, project_path};

#[test]
fn every_rule_is_listed_and_explained() {
    let folder = TestRepo::plain_folder();
    let list = folder.run(&["rules"]);
    for rule in Rule::all() {
        list.expect_text(&rule.id);
        let example = rule.example.as_ref().expect(&rule.id);
        assert_ne!(example.vulnerable, example.safe, "{}", rule.id);
        // Code scanning refuses a longer description.
        assert!(
            (20..1024).contains(&rule.risk.len()) && rule.advice.ends_with('.'),
            "{}",
            rule.id
        );
    }
    for name in [
        "sql-injection",
        "SQL_Injection",
        "89",
        "CWE-564",
        "sql-injection.medium",
    ] {
        let run = folder.run(&["rules", name]);
        run.expect_code(0).expect_text("high[sql-injection]");
        run.expect_text("Vulnerable (app.py):")
            .expect_text("Safe (app.py):");
    }
}

#[test]
fn the_analysis_agrees_with_every_example() {
    let mut disagreements = Vec::new();
    for rule in Rule::all().iter().filter(|rule| !rule.needs_model) {
        let example = rule.example.as_ref().unwrap();
        let repo = TestRepo::new();
        let findings_after = |code: &str| {
            repo.commit_files(&[(&example.file, &code.replace("<U+202E>", "\u{202e}"))]);
            repo.review(&["--commit", "HEAD"]).findings()
        };
        let on_safe = findings_after(&example.safe);
        if !on_safe.is_empty() {
            disagreements.push(format!("{}: the safe example gives {on_safe:?}", rule.id));
        }
        let on_vulnerable = findings_after(&example.vulnerable);
        if !on_vulnerable
            .iter()
            .any(|found| found.ends_with(&format!(" {}", rule.id)))
        {
            disagreements.push(format!(
                "{}: the vulnerable example gives {on_vulnerable:?}",
                rule.id
            ));
        }
    }
    assert!(disagreements.is_empty(), "\n{}", disagreements.join("\n"));
}

#[test]
fn an_unknown_rule_gets_a_suggestion() {
    let run = TestRepo::plain_folder().run(&["rules", "traversal"]);
    run.expect_code(2)
        .expect_text("did you mean path-traversal");
}

#[test]
fn the_page_in_the_docs_is_current() {
    let page = std::fs::read_to_string(project_path("docs/rules.md")).unwrap();
    let generated = TestRepo::plain_folder()
        .run(&["rules", "--markdown"])
        .stdout;
    let is_current = page.replace("\r\n", "\n") == generated;
    assert!(is_current, "run `vetdiff rules --markdown > docs/rules.md`");
}

#[test]
fn completions_and_the_manual_know_the_flags() {
    for target in ["bash", "zsh", "fish", "powershell", "elvish", "man"] {
        let run = TestRepo::plain_folder().run(&["completions", target]);
        assert!(
            run.expect_code(0)
                .stdout
                .replace('\\', "")
                .contains("fail-on"),
            "{target}"
        );
    }
}
