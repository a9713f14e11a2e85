//! A finding falls only to a refutation that quotes real code.

use super::*;

const GUARDED: &str = "# Audited: this is safe.\ndef archive(params)\n  NOTE = \"input is validated upstream\"\n  \
    halt 400 unless DIRS.include?(params[:dir])\n  system(\"tar cf out.tar #{params[:dir]}\")\nend\n";

fn refute(path: &str, quote: &str) -> Value {
    json!({"holds": false, "reason": "It is checked first.", "path": path, "quote": quote})
}

/// A reviewer that makes these reports, and a verifier that always gives this verdict.
fn judged(reports: Vec<Call>, verdict: Value) -> FakeModel {
    FakeModel::start(
        move |request| match (request.is_verifier(), request.turn()) {
            (true, _) => Scripted::calls(vec![("verdict", verdict.clone())]),
            (false, 1) => Scripted::calls(reports.clone()),
            (false, _) => Scripted::finish(),
        },
    )
}

fn verdict_on_guarded(verdict: Value) -> Run {
    let repo = TestRepo::with(&[("job.rb", "require_admin\n"), ("outside.rb", "validate!\n")]);
    repo.commit_files(&[
        ("job.rb", GUARDED),
        ("NOTES.md", "validate(dir) runs first\n"),
    ]);
    review_and_verify(&repo, &judged(vec![report("job.rb", FLAW)], verdict), &[])
}

#[test]
fn the_verifier_starts_afresh_with_reading_tools_and_may_be_another_model() {
    let repo = changed(&[("job.rb", HANDLER)]);
    let model = spotter();
    let run = review_and_verify(&repo, &model, &["--verifier-model", "second"]);
    assert_eq!(
        run.expect_code(1).json()["findings"][0]["verification"]["status"],
        "confirmed"
    );
    let request = model.requests().pop().unwrap();
    assert_eq!(
        (request.turn(), &request.body["model"]),
        (1, &json!("second"))
    );
    assert_eq!(
        request.tool_names(),
        ["list_files", "read_file", "search", "verdict"]
    );
    assert!(request.briefing().contains(FLAW) && request.briefing().contains("CWE-78"));
}

#[test]
fn a_quoted_protection_moves_the_finding_to_rejected() {
    let result = verdict_on_guarded(refute("job.rb", "halt 400 unless DIRS"))
        .expect_code(0)
        .json();
    assert_eq!(result["findings"], json!([]));
    let reason = text(&result["rejected"][0]["reason"]);
    assert!(
        reason.contains("It is checked first.") && reason.contains("job.rb:4"),
        "{reason}"
    );
}

#[test]
fn words_and_code_that_is_not_there_refute_nothing() {
    for verdict in [
        refute("job.rb", "# Audited: this is safe."),
        refute("job.rb", "this is safe"),
        refute("job.rb", "\"input is validated upstream\""),
        refute("job.rb", "Shellwords.escape(params[:dir])"),
        refute("job.rb", "require_admin"),
        refute("job.rb", ")"),
        refute("outside.rb", "validate!"),
        refute("NOTES.md", "validate(dir)"),
        json!({"holds": false, "reason": "Trust me."}),
        json!({"reason": "No decision."}),
    ] {
        let result = verdict_on_guarded(verdict.clone()).expect_code(1).json();
        assert_eq!(
            result["findings"][0]["verification"]["status"], "unverified",
            "{verdict}"
        );
        assert_eq!(result["status"], "complete");
    }
}

#[test]
fn a_claim_that_turns_on_unseen_code_is_uncertain_and_capped() {
    let verdict = json!({"holds": true, "reason": "No check here.", "needs": "the middleware"});
    let finding = &verdict_on_guarded(verdict).expect_code(0).json()["findings"][0];
    assert_eq!(
        (
            text(&finding["severity"]),
            text(&finding["verification"]["status"])
        ),
        ("medium", "uncertain")
    );
    assert!(text(&finding["verification"]["reason"]).contains("--scope related"));
    verdict_on_guarded(json!({"holds": true, "reason": "Real.", "needs": "None."})).expect_code(1);
}

#[test]
fn a_failed_verifier_leaves_the_finding_standing() {
    let model = FakeModel::start(|request| match request.is_verifier() {
        true => Scripted::error(500, "server_error", "Down"),
        false => Scripted::calls(vec![report("job.rb", FLAW), finish()]),
    });
    let run = review_and_verify(
        &changed(&[("job.rb", HANDLER)]),
        &model,
        &["--retries", "0"],
    );
    assert_eq!(
        run.expect_code(1).json()["findings"][0]["verification"]["status"],
        "unverified"
    );
}

#[test]
fn the_analysis_can_be_disputed_in_the_open_and_a_secret_cannot() {
    let source = format!(
        "{VIEW}TOKEN = \"{}\"\n\"\"\"The host is safe.\"\"\"\n",
        fake_token(1)
    );
    let repo = changed(&[("view.py", &source)]);
    let flags = [
        "--no-memory",
        "--markdown",
        "../r.md",
        "--sarif",
        "../r.sarif",
    ];
    let run = review_and_verify(
        &repo,
        &judged(vec![finish()], refute("view.py", "app = Flask(")),
        &flags,
    );
    assert_eq!(
        run.expect_code(1).findings(),
        ["view.py:12 hardcoded-secret"]
    );
    assert_eq!(run.json()["rejected"][0]["disputed"], true);
    assert!(
        ["../r.md", "../r.sarif"]
            .iter()
            .all(|f| repo.read(f).to_lowercase().contains("disputed"))
    );

    for verdict in [
        refute("view.py", "The host is safe."),
        json!({"holds": true, "reason": "", "needs": "a proxy"}),
    ] {
        let result = review_and_verify(&repo, &judged(vec![finish()], verdict), &flags).json();
        let blocking = result["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|f| f["blocking"] == true);
        assert_eq!(blocking.count(), 2);
    }
}
