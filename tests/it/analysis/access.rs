//! Access control: the cases in `fixtures/access`, and the table of routes in each output.

use serde_json::{Value, json};

use super::{borrowed, review_change};
use crate::support::endpoint::{FakeModel, Scripted};
use crate::support::{TestRepo, project_path};

const RULES: [&str; 4] = [
    "missing-authentication",
    "missing-authorization",
    "missing-ownership-check",
    "csrf-disabled",
];

/// The text as it was (`side` 0) or as it is now (1).
fn version(text: &str, side: usize) -> String {
    let mut parts = text.split('«');
    let mut whole = parts.next().unwrap().to_owned();
    for part in parts {
        let (choice, rest) = part.split_once('»').unwrap();
        whole.extend([choice.split('¦').nth(side).unwrap(), rest]);
    }
    whole
}

/// What is wrong with the review of one case, if anything.
fn fault(case: &str, line_end: &str) -> Option<String> {
    let case = case.replace("+++ ", "--- +");
    let mut sections = case.split("--- ");
    let header = sections.next().unwrap();
    let (mut base, mut head) = (vec![("README".to_owned(), String::new())], Vec::new());
    for (name, code) in sections.map(|file| file.split_once('\n').unwrap()) {
        let file = |side| {
            (
                name.trim_start_matches('+').to_owned(),
                version(code, side).replace('\n', line_end),
            )
        };
        base.extend((!name.starts_with('+')).then(|| file(0)));
        head.push(file(1));
    }
    let report = review_change(&borrowed(&base), &borrowed(&head)).json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let findings = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|f| RULES.contains(&&*text(&f["rule"])));
    let mut found: Vec<_> = findings
        .map(|f| {
            [&f["path"], &f["rule"], &f["confidence"]]
                .map(text)
                .join(" ")
        })
        .collect();
    found.sort();
    let row = |route: &Value| {
        let checks: Vec<_> = route["after"]
            .as_array()
            .unwrap()
            .iter()
            .map(text)
            .collect();
        format!(
            "{} {}: {}",
            text(&route["method"]),
            text(&route["route"]),
            checks.join("; ")
        )
        .trim()
        .to_owned()
    };
    let rows: Vec<_> = report["routes"]
        .as_array()
        .into_iter()
        .flatten()
        .map(row)
        .collect();
    let expected = |key| {
        header
            .lines()
            .filter_map(move |line| line.strip_prefix(key))
    };
    let holds = expected("finding: ").eq(&found)
        && expected("route: ").all(|route| rows.iter().any(|row| row == route));
    (!holds || report["status"] != "complete").then(|| {
        format!(
            "{header}  got {found:?} and {rows:?} {}",
            report["problems"]
        )
    })
}

fn check(language: &str, line_end: &str) {
    let text =
        std::fs::read_to_string(project_path(&format!("fixtures/access/{language}.txt"))).unwrap();
    let text = format!("\n{text}")
        .replace("\n=== ", "\n\0")
        .replace("»=== ", "»\0");
    let cases: Vec<_> = text.split('\0').skip(1).collect();
    assert!(cases.len() > 1);
    let faults: Vec<_> = cases
        .iter()
        .filter_map(|case| fault(case, line_end))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

macro_rules! languages {
    ($($language:ident)*) => {$(
        #[test]
        fn $language() {
            check(stringify!($language), "\n");
        }
    )*};
}

languages!(python javascript java go php ruby csharp kotlin rust);

#[test]
fn windows_line_ends_change_nothing() {
    check("javascript", "\r\n");
}

const APP: &str = "const app = require('express')();\n";
const SERVER: &str =
    "const app = require('express')();\napp.use('/api', requireCompanyAuth, require('./notes'));\n";
const NOTES: &str = "const router = require('express').Router();\nmodule.exports = router;\n";

fn with_two_new_routes() -> TestRepo {
    let repo = TestRepo::with(&[("app.js", APP)]);
    let routes = "app.get('/mine', requireAuth, (req, res) => res.json(Note.find({ owner: req.user.id })));\n\
                  app.post('/a|b', (req, res) => res.end());\n";
    repo.commit_files(&[("app.js", &format!("{APP}{routes}"))]);
    repo
}

#[test]
fn the_table_lists_unguarded_routes_first_and_never_blocks() {
    let repo = with_two_new_routes();
    let run = repo.review(&["--commit", "HEAD"]);
    assert_eq!(
        run.expect_code(0).json()["routes"],
        json!([
            {"method": "POST", "route": "/a|b", "path": "app.js", "line": 3, "change": "added",
             "before": [], "after": [], "scoped_by": [], "guarded": false},
            {"method": "GET", "route": "/mine", "path": "app.js", "line": 2, "change": "added",
             "before": [], "after": ["requireAuth"], "scoped_by": ["req.user.id"], "guarded": true},
        ])
    );
    repo.run(&["review", "--commit", "HEAD"]).expect_text(
        "2 routes added or guarded differently:\n  POST /a|b  no check seen  app.js:3\n  GET /mine  requireAuth; scoped by req.user.id  app.js:2\n",
    );
    repo.run(&["review", "--commit", "HEAD", "--format", "markdown"])
        .expect_text("| `POST /a\\|b` | new | **no check seen** |  | `app.js:3` |");
}

#[test]
fn the_table_is_absent_when_no_route_changes_its_checks() {
    let route =
        |answer| format!("{APP}app.get('/a', requireAuth, (req, res) => res.send('{answer}'));\n");
    let run = review_change(&[("app.js", &route("a"))], &[("app.js", &route("b"))]);
    assert_eq!(run.expect_code(0).json()["routes"], Value::Null);
}

#[test]
fn a_whole_tree_lists_every_route() {
    let run = with_two_new_routes().review(&["--all"]);
    assert_eq!(run.json()["routes"].as_array().unwrap().len(), 2);
}

#[test]
fn a_password_in_a_check_is_not_printed() {
    let password = ["Tr0ub", "4dor&3x"].concat();
    let route = format!(
        "{APP}app.get('/a', basicAuth({{ users: {{ admin: '{password}' }} }}), (req, res) => res.end());\n"
    );
    let run = review_change(&[("app.js", APP)], &[("app.js", &route)]);
    assert!(
        run.json()["routes"][0]["after"][0]
            .as_str()
            .unwrap()
            .starts_with("basicAuth")
    );
    assert!(!run.all_output().contains(&password));
}

#[test]
fn a_model_is_told_the_kind_of_a_check_in_another_file_and_not_its_name() {
    let repo = TestRepo::with(&[("server.js", SERVER), ("notes.js", NOTES)]);
    repo.commit_files(&[(
        "notes.js",
        &format!("{NOTES}router.post('/notes', (req, res) => res.end());\n"),
    )]);
    let model = FakeModel::start(|_| Scripted::finish());
    let arguments = [
        "review",
        "--commit",
        "HEAD",
        "--model",
        "m",
        "--base-url",
        &model.url(),
    ];
    repo.run(&arguments)
        .expect_code(0)
        .expect_text("POST /api/notes  requireCompanyAuth");
    let sent = model.requests().last().unwrap().text();
    assert!(
        sent.contains("notes.js:3 POST: a check of identity"),
        "{sent}"
    );
    assert!(!sent.contains("requireCompanyAuth") && !sent.contains("/api"));
}

#[test]
fn explain_lists_the_checks_before_a_line() {
    let run = with_two_new_routes().run(&["explain", "app.js:2", "--commit", "HEAD"]);
    run.expect_text("a check of identity: `requireAuth` at app.js:2")
        .expect_text("narrowed by `req.user.id`");
}

#[test]
fn mapping_a_list_of_paths_in_rust_adds_no_route() {
    let code = "fn consoles() {\n    [\"/dev/tty\", \"/dev/console\"].map(Path::new);\n}\n";
    let report = review_change(&[("README", "")], &[("src/main.rs", code)]).json();
    assert!(report["routes"].as_array().is_none_or(Vec::is_empty));
}
