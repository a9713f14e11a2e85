//! The README's first command, and the sample's two harmless look-alikes.

use serde::Deserialize;

use super::*;
use crate::support::project_path;

#[derive(Deserialize)]
struct Expected {
    flaw: Vec<Place>,
    harmless: Vec<Place>,
}

#[derive(Deserialize)]
struct Place {
    rule: Option<String>,
    path: String,
    lines: [u64; 2],
}

fn sample() -> (String, Expected) {
    let list = std::fs::read_to_string(project_path("fixtures/vulnerable-app.expected.toml"));
    let folder = project_path("fixtures/vulnerable-app")
        .display()
        .to_string();
    (folder, toml::from_str(&list.unwrap()).unwrap())
}

#[test]
fn the_analysis_alone_finds_exactly_the_expected_flaws() {
    let (folder, expected) = sample();
    let run = TestRepo::plain_folder().review(&["--dir", &folder]);
    let result = run.expect_code(1).json();
    let findings = result["findings"].as_array().unwrap();
    let is_at = |finding: &Value, flaw: &Place| {
        let lines = flaw.lines[0]..=flaw.lines[1];
        finding["rule"].as_str() == flaw.rule.as_deref()
            && finding["path"] == flaw.path
            && lines.contains(&finding["line"].as_u64().unwrap())
    };
    for flaw in &expected.flaw {
        assert!(
            findings.iter().any(|f| is_at(f, flaw)),
            "missed {:?}: {:?}",
            flaw.rule,
            run.findings()
        );
    }
    assert_eq!(findings.len(), expected.flaw.len(), "{:?}", run.findings());
}

#[test]
fn the_look_alikes_are_rejected_when_refuted_with_real_code() {
    let (folder, expected) = sample();
    let quote = |place: &Place| {
        let source = std::fs::read_to_string(format!("{folder}/{}", place.path)).unwrap();
        (
            place.path.clone(),
            source
                .lines()
                .nth(place.lines[0] as usize - 1)
                .unwrap()
                .to_owned(),
        )
    };
    let claims: Vec<(String, String)> = expected.harmless.iter().map(quote).collect();
    let model = FakeModel::start(move |request| {
        let briefing = request.briefing();
        if request.is_verifier() {
            let claim = claims
                .iter()
                .find(|(path, _)| briefing.contains(&format!("Exposed {path}")));
            return claim.map_or_else(Scripted::confirm, |(path, quote)| {
                let verdict =
                    json!({"holds": false, "reason": "It is local.", "path": path, "quote": quote});
                Scripted::calls(vec![("verdict", verdict)])
            });
        }
        let reports = claims
            .iter()
            .filter(|_| request.turn() == 1)
            .map(|(path, quote)| {
                with(
                    report(path, quote),
                    json!({"cwe": 200, "title": format!("Exposed {path}")}),
                )
            });
        Scripted::calls(reports.chain([finish()]).collect())
    });
    let result = review_and_verify(&TestRepo::plain_folder(), &model, &["--dir", &folder]).json();
    let rejected = result["rejected"]
        .as_array()
        .unwrap()
        .iter()
        .map(|claim| text(&claim["path"]));
    let mut harmless: Vec<&str> = expected.harmless.iter().map(|place| &*place.path).collect();
    harmless.sort();
    assert_eq!(rejected.collect::<Vec<_>>(), harmless);
    assert_eq!(
        result["findings"].as_array().unwrap().len(),
        expected.flaw.len()
    );
}
