//! A model's findings that are unsure, that stand in several places, or that repeat another.

use super::*;

const JOBS: &str = "def archive(params)\n  system(\"tar #{params[:dir]}\")\nend\n\n\
    def purge(params)\n  system(\"rm #{params[:name]}\")\nend\n\n\
    def copy(params)\n  system(\"cp #{params[:name]}\")\nend\n";

fn at_lines(lines: &[u32]) -> Call {
    let others: Value = lines
        .iter()
        .map(|line| json!({"path": "job.ex", "line": line}))
        .collect();
    with(
        report("job.ex", "system(\"tar"),
        json!({"other_locations": others}),
    )
}

/// The lines of the only finding.
fn lines(run: &Run) -> Vec<u64> {
    let report = run.json();
    let [finding] = &report["findings"].as_array().unwrap()[..] else {
        panic!("{report:#}");
    };
    let others = finding["other_locations"].as_array().into_iter().flatten();
    [finding]
        .into_iter()
        .chain(others)
        .map(|place| place["line"].as_u64().unwrap())
        .collect()
}

#[test]
fn a_finding_that_depends_on_an_unseen_link_is_shown_and_does_not_block() {
    let repo = changed(&[("job.ex", HANDLER)]);
    let saying = |link: &str| {
        playing(vec![vec![
            with(report("job.ex", FLAW), json!({"depends_on": link})),
            finish(),
        ]])
    };
    let model = saying("Whether a caller passes a request's value");
    let run = review_with(
        &repo,
        &model,
        &[
            "--fail-on",
            "low",
            "--markdown",
            "../r.md",
            "--sarif",
            "../r.sarif",
        ],
    );
    assert_eq!(
        run.expect_code(0).json()["findings"][0]["confidence"],
        "medium"
    );
    for file in ["../r.md", "../r.sarif"] {
        assert!(repo.read(file).contains("It depends on: Whether a caller"));
    }
    let sarif: Value = serde_json::from_str(&repo.read("../r.sarif")).unwrap();
    assert_eq!(sarif["runs"][0]["results"][0]["level"], "warning");
    assert!(
        review_with(&repo, &model, &["--min-confidence", "high"])
            .findings()
            .is_empty()
    );

    review_with(&repo, &saying("None."), &["--min-confidence", "high"]).expect_code(1);
}

#[test]
fn a_models_doubt_does_not_lower_the_confidence_of_the_analysis() {
    let unsure = with(
        report("view.py", VIEW_FLAW),
        json!({"depends_on": "A firewall"}),
    );
    let run = review_with(
        &changed(&[("view.py", VIEW)]),
        &playing(vec![vec![unsure]]),
        &["--min-confidence", "high"],
    );
    let finding = &run.expect_code(1).json()["findings"][0];
    assert_eq!(
        [&finding["confidence"], &finding["title"]],
        ["high", "Shell command built from input"]
    );
}

#[test]
fn one_report_of_several_places_is_one_finding_and_takes_one_request() {
    let repo = changed(&[("job.ex", JOBS)]);
    let model = playing(vec![vec![at_lines(&[6, 10]), finish()]]);
    let run = review_with(&repo, &model, &["--sarif", "../r.sarif"]);
    assert_eq!((lines(&run), model.requests().len()), (vec![2, 6, 10], 1));
    assert!(repo.read("../r.sarif").contains("relatedLocations"));
    run.expect_text("rm #{params[:name]}");
}

#[test]
fn the_places_of_one_report_share_the_verdict_on_the_quoted_one() {
    let others =
        json!({"other_locations": [{"path": "job.ex", "line": 2}], "depends_on": "Who calls it"});
    let model = playing(vec![vec![
        with(report("job.ex", "system(\"cp"), others),
        finish(),
    ]]);
    let run = review_and_verify(&changed(&[("job.ex", JOBS)]), &model, &[]);
    assert_eq!(lines(&run).len(), 2);
    let mut verifiers = model.requests();
    verifiers.retain(|request| request.is_verifier());
    let [verifier] = &verifiers[..] else {
        panic!("one verifier was expected");
    };
    let briefing = verifier.briefing();
    assert!(briefing.contains("in job.ex:\n 10|"), "{briefing}");
    assert!(briefing.contains("The reviewer could not see: Who calls it"));
}

#[test]
fn a_place_that_is_not_new_code_is_rejected() {
    let model = playing(vec![vec![at_lines(&[0, 4, 6, 99]), finish()]]);
    let run = review_with(&changed(&[("job.ex", JOBS)]), &model, &[]);
    assert_eq!(lines(&run), [2, 6]);
    assert_eq!(run.json()["rejected"].as_array().unwrap().len(), 3);
    assert!(last_results(&model)[0].contains("Not accepted at job.ex:99"));
}

#[test]
fn refuting_or_dismissing_one_place_leaves_the_others() {
    let repo = changed(&[("job.ex", JOBS)]);
    let model = FakeModel::start(|request| match request.is_verifier() {
        true if request.briefing().contains("in job.ex:\n 2|") => {
            let verdict = json!({"holds": false, "reason": "Fixed input.", "path": "job.ex", "quote": "def archive"});
            Scripted::calls(vec![("verdict", verdict)])
        }
        true => Scripted::confirm(),
        false => Scripted::calls(vec![at_lines(&[6, 10]), finish()]),
    });
    let run = review_and_verify(&repo, &model, &[]);
    assert_eq!(lines(&run), [6, 10]);

    // This is how a reply on GitHub dismisses.
    let mut saved: vetdiff::report::Report = serde_json::from_value(run.json()).unwrap();
    let id = saved.findings[0].id.clone();
    saved.dismiss(
        &id,
        "Internal",
        vetdiff::report::DismissalSource::Thread,
        false,
    );

    repo.run(&["dismiss", &id, "--reason", "Internal"])
        .expect_code(0);
    repo.commit("Dismiss it");
    let run = review_and_verify(&repo, &model, &["--base", "HEAD~2"]);
    assert_eq!(lines(run.expect_code(1)), [10]);
    assert_eq!(run.json()["findings"][0]["id"], saved.findings[0].id);
}

#[test]
fn a_further_place_can_be_dismissed_by_its_own_id() {
    let repo = changed(&[("job.ex", JOBS)]);
    let model = playing(vec![vec![at_lines(&[6, 10]), finish()]]);
    let report = review_with(&repo, &model, &[]).json();
    let id = report["findings"][0]["other_locations"][0]["id"].as_str();
    repo.run(&["dismiss", id.unwrap(), "--reason", "Internal"])
        .expect_code(0);
    assert_eq!(lines(&review_with(&repo, &model, &[])), [2, 10]);
}

#[test]
fn remembered_places_follow_their_lines() {
    let filler = numbered_lines(30, |n| format!("LIMIT_{n} = {n}"));
    let model = playing(vec![vec![at_lines(&[36, 40]), finish()]]);
    let repo = TestRepo::new();
    for (above, expected) in [("", [32, 36, 40]), ("FIRST = 0\n", [33, 37, 41])] {
        repo.commit_files(&[("job.ex", &format!("{above}{filler}"))]);
        repo.commit_files(&[("job.ex", &format!("{above}{filler}{JOBS}"))]);
        assert_eq!(lines(&review_with(&repo, &model, &[])), expected);
    }
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn one_flaw_on_neighbouring_lines_is_one_finding_and_two_flaws_are_two() {
    let built = "command = \"tar #{params[:dir]}\"";
    for (second, findings) in [("system(command)", 1), ("system(params[:name])", 2)] {
        let repo = changed(&[("job.ex", &format!("{built}\n{second}\n"))]);
        let model = playing(vec![vec![
            report("job.ex", built),
            report("job.ex", second),
        ]]);
        assert_eq!(review_with(&repo, &model, &[]).findings().len(), findings);
    }
}
