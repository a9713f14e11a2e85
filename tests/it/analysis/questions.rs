//! Findings of `medium` confidence: code that is dangerous on its face, with one link unseen.

use super::{NONE, flask, review_change};

const README: &[(&str, &str)] = &[("README.md", "A shop.\n")];
const STORE: &str = "def by_author(cursor, author):\n    cursor.execute(f\"SELECT * FROM books WHERE author = '{author}'\")\n";

#[test]
fn a_question_names_its_link_and_never_blocks() {
    let run = review_change(README, &[("store.py", STORE)]);
    let finding = &run.json()["findings"][0];
    assert_eq!(run.findings(), ["store.py:2 sql-injection"]);
    assert_eq!(finding["confidence"], "medium");
    assert_eq!(finding["severity"], "high");
    assert!(finding["depends_on"].as_str().unwrap().contains("`author`"));
    run.expect_code(0);
}

#[test]
fn callers_in_other_files_answer_the_question() {
    let with = |call: &str| {
        let caller =
            format!("from store import by_author\ndef report(cursor, someone):\n    {call}\n");
        review_change(&[("report.py", &caller)], &[("store.py", STORE)]).findings()
    };
    assert_eq!(with("by_author(cursor, 'Anonymous')"), NONE);
    assert_eq!(with("by_author(cursor, int(someone))"), NONE);
    assert_eq!(
        with("by_author(cursor, someone)"),
        ["store.py:2 sql-injection"]
    );
}

#[test]
fn a_request_is_traced_through_a_call_that_only_its_name_resolves() {
    let app = flask(
        "from somewhere import registry",
        "registry['files'].read_sheet(name)",
    );
    let files = "import os\nclass Sheets:\n    def read_sheet(self, sheet):\n        return open(os.path.join('/srv', sheet))\n";
    assert_eq!(
        review_change(README, &[("files.py", files)]).findings(),
        NONE
    );
    let run = review_change(&[("app.py", &app)], &[("files.py", files)]);
    let finding = &run.json()["findings"][0];
    assert_eq!(run.findings(), ["files.py:4 path-traversal"]);
    assert_eq!(finding["confidence"], "medium");
    assert_eq!(finding["trace"][0]["path"], "app.py");
}

#[test]
fn an_old_question_is_not_asked_again_and_a_removed_check_raises_one() {
    let edited = STORE.replace("SELECT *", "SELECT id");
    assert_eq!(
        review_change(&[("store.py", STORE)], &[("store.py", &edited)]).findings(),
        NONE
    );
    let checked = STORE.replace(
        "    cursor.",
        "    if not author.isalnum():\n        return\n    cursor.",
    );
    let run = review_change(&[("store.py", &checked)], &[("store.py", STORE)]);
    assert_eq!(run.findings(), ["store.py:2 sql-injection"]);
    run.expect_code(0);
}

#[test]
fn one_value_in_several_places_is_one_finding() {
    let twice =
        format!("{STORE}    cursor.execute(f\"DELETE FROM drafts WHERE author = '{{author}}'\")\n");
    let run = review_change(README, &[("store.py", &twice)]);
    assert_eq!(run.findings(), ["store.py:2 sql-injection"]);
    assert_eq!(run.json()["findings"][0]["other_locations"][0]["line"], 3);
}

#[test]
fn a_check_that_almost_works_is_named_with_what_gets_past_it() {
    let app = flask("", "open('/srv/' + name.replace('../', ''))");
    let run = review_change(README, &[("app.py", &app)]);
    assert_eq!(run.findings(), ["app.py:8 path-traversal"]);
    run.expect_code(1).expect_text("....//");
}

#[test]
fn the_release_of_a_library_decides_whether_its_default_is_a_flaw() {
    let python = flask("import torch", "torch.load(name)");
    let java = "import org.springframework.web.bind.annotation.*;\n@RestController class A {\n\
        @PostMapping(\"/\") void a(@RequestBody String text) { new org.yaml.snakeyaml.Yaml().load(text); }\n}\n";
    let pom = |version| {
        format!(
            "<project>\n<properties><yaml.version>{version}</yaml.version></properties>\n\
        <dependency>\n<artifactId>snakeyaml</artifactId>\n<version>${{yaml.version}}</version>\n</dependency>\n</project>\n"
        )
    };
    for (manifest, text, expected) in [
        ("requirements.txt", "torch==2.5.1\n".to_owned(), "high"),
        (
            "requirements.txt",
            "torchvision==0.1\ntorch>=2.6,<3\n".to_owned(),
            "",
        ),
        ("requirements.txt", "torch>=1.0\n".to_owned(), "medium"),
        (
            "uv.lock",
            "[[package]]\nname = \"torch\"\nversion = \"2.10.0\"\n".to_owned(),
            "",
        ),
        ("README.md", String::new(), "medium"),
        ("pom.xml", pom("1.33"), "high"),
        ("pom.xml", pom("2.0"), ""),
        (
            "build.gradle",
            "implementation 'org.yaml:snakeyaml:2.2'\n".to_owned(),
            "",
        ),
    ] {
        let code = match text.contains("snakeyaml") {
            true => ("src/A.java", java),
            false => ("app.py", python.as_str()),
        };
        let report = review_change(&[(manifest, &text)], &[code]).json();
        assert_eq!(
            report["findings"][0]["confidence"]
                .as_str()
                .unwrap_or_default(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_finding_gives_the_risk_and_an_example_in_its_own_language() {
    let repo = crate::support::TestRepo::with(README);
    repo.commit_files(&[(
        "a.php",
        "<?php\nmysqli_query($db, \"SELECT * FROM a WHERE b = \" . $_GET['b']);\n",
    )]);
    let run = repo.run(&["review", "--commit", "HEAD"]);
    run.expect_text("= risk: ").expect_text("$pdo->prepare(");
}

#[test]
fn a_defence_that_is_taken_away_is_a_question() {
    let mail = |body: &str| format!("import mailer\ndef greet(name):\n{body}\n");
    let before = mail("    mailer.send(escape_html(name))");
    let after = |body: &str| review_change(&[("mail.py", &before)], &[("mail.py", &mail(body))]);
    let run = after("    mailer.send(name)");
    assert_eq!(run.findings(), ["mail.py:3 removed-protection"]);
    assert_eq!(run.json()["findings"][0]["confidence"], "medium");
    for replaced in [
        "    mailer.send(sanitize(name))",
        "    mailer.send_text(name)",
        "    safe = escape_html(name)\n    mailer.send(safe)",
        "    mailer.send('Hello')",
    ] {
        assert_eq!(after(replaced).findings(), NONE, "{replaced}");
    }
}

#[test]
fn a_refusal_that_is_taken_away_is_a_question_unless_it_moved() {
    let check = "    if '..' in name:\n        raise ValueError\n";
    let store =
        |check: &str| format!("import disk\ndef load(name):\n{check}    return disk.fetch(name)\n");
    let (before, after) = (store(check), store(""));
    let run = review_change(&[("store.py", &before)], &[("store.py", &after)]);
    assert_eq!(run.findings().len(), 1);
    assert_eq!(run.json()["findings"][0]["rule"], "removed-protection");
    let disk = format!("def fetch(name):\n{check}");
    let moved = [("store.py", after.as_str()), ("disk.py", &disk)];
    assert_eq!(
        review_change(&[("store.py", &before)], &moved).findings(),
        NONE
    );
}

#[test]
fn a_field_of_the_callers_own_object_is_not_shown_safe() {
    let pages =
        "import jinja2\ndef show(recipe):\n    return jinja2.Template(recipe.steps).render()\n";
    let with = |argument: &str| {
        let model = format!(
            "from pages import show\nclass Recipe:\n    def page(self):\n        return show({argument})\n"
        );
        review_change(&[("model.py", &model)], &[("pages.py", pages)]).findings()
    };
    assert_eq!(with("self"), ["pages.py:3 template-injection"]);
    assert_eq!(with("None"), NONE);
}

#[test]
fn an_untouched_twin_does_not_account_for_a_new_question() {
    let save = |class: &str, name: &str| {
        format!(
            "class {class}:\n    def save_file(self, data, filename):\n        \
             open(os.path.join(self.root, {name}), 'w')\n\n\n"
        )
    };
    let store = |name| {
        format!(
            "import os\n{}{}",
            save("Files", name),
            save("Images", "filename")
        )
    };
    let (before, after) = (store("'upload'"), store("filename"));
    let run = review_change(&[("store.py", &before)], &[("store.py", &after)]);
    assert_eq!(run.findings(), ["store.py:4 path-traversal"]);
}

#[test]
fn one_long_line_of_data_does_not_make_a_file_minified() {
    let store = format!("{STORE}LOGO = '{}'\n", "(a)".repeat(20_000));
    let run = review_change(README, &[("store.py", &store)]);
    assert_eq!(run.findings(), ["store.py:2 sql-injection"]);
}

#[test]
fn a_constructors_parameter_in_a_command_is_a_question_unless_it_is_quoted() {
    for (path, code, quoted) in [
        (
            "lib/sheet.rb",
            "class Sheet\n  def initialize(scan) = @scan = scan\n  def text = `ocr #{@scan}`\nend\n",
            ["= scan", "= Shellwords.escape(scan)"],
        ),
        (
            "sheet.py",
            "import os, shlex\nclass Sheet:\n    def text(self): return os.popen(f'ocr {self.scan}')\n    def __init__(self, scan): self.scan = scan\n",
            ["= scan", "= shlex.quote(scan)"],
        ),
    ] {
        let review = |code: &str| review_change(README, &[(path, code)]);
        let run = review(code);
        assert_eq!(
            run.expect_code(0).findings(),
            [format!("{path}:3 command-injection")]
        );
        assert_eq!(
            review(&code.replace(quoted[0], quoted[1])).findings(),
            NONE,
            "{path}"
        );
    }
}

#[test]
fn a_call_of_a_function_object_runs_no_text() {
    let code = "export function finish(done: Function) {\n  done(location.hash);\n  new Function('a', 'return a')(location.hash);\n  const make = Function;\n  make(location.hash);\n}\n";
    let run = review_change(README, &[("finish.ts", code)]);
    assert_eq!(run.findings(), ["finish.ts:5 code-injection"]);
}

#[test]
fn an_escape_between_the_tags_of_jsx_may_go() {
    let cell =
        |value: &str| format!("export function Cell(row) {{\n  return <td>{{{value}}}</td>;\n}}\n");
    let (escaped, plain) = (cell("escapeHtml(row.label)"), cell("row.label"));
    let run = review_change(&[("cell.jsx", &escaped)], &[("cell.jsx", &plain)]);
    assert_eq!(run.findings(), NONE);
}

#[test]
fn the_pages_own_address_in_html_is_a_question_and_its_fragment_blocks() {
    let confidence = |part: &str| {
        let code = format!("document.body.innerHTML = `<a href=\"${{location.{part}}}\">`;\n");
        review_change(README, &[("page.js", &code)]).json()["findings"][0]["confidence"].clone()
    };
    assert_eq!(confidence("href"), "medium");
    assert_eq!(confidence("hash"), "high");
}
