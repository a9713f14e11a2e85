//! The index finds the code that a change reaches and the code that reaches it, however far away.

use std::path::{Path, PathBuf};

use super::{NONE, borrowed, flask, review_change};
use crate::support::TestRepo;

const CONTROLLER: &str = "package shop;\nimport org.springframework.web.bind.annotation.*;\n@RestController\nclass Orders {\n\
    private Printer printer;\n@GetMapping(\"/\") void get(@RequestParam String name) throws Exception { printer.print(name); }\n}\n";
const RUNS_IT: &str =
    "public void print(String name) throws Exception { Runtime.getRuntime().exec(name); }";
const COMMIT: [&str; 2] = ["--commit", "HEAD"];

fn java(name: &str, code: &str) -> (String, String) {
    let (package, _) = name.rsplit_once('/').unwrap();
    let text = format!(
        "package {};\nimport shop.*;\n{code}\n",
        package.replace('/', ".")
    );
    (format!("src/main/java/{name}.java"), text)
}

fn add_controller(base: &[(String, String)], controller: &str) -> Vec<String> {
    review_change(
        &borrowed(base),
        &[("src/main/java/shop/Orders.java", controller)],
    )
    .findings()
}

const IN_CONTROLLER: [&str; 1] = ["src/main/java/shop/Orders.java:6 command-injection"];

#[test]
fn every_implementation_is_followed_however_many_files_lie_nearer() {
    let mut files = vec![
        java(
            "shop/Printer",
            "public interface Printer { void print(String name) throws Exception; }",
        ),
        java(
            "shop/Spooled",
            "public abstract class Spooled implements Printer {}",
        ),
        java(
            "shop/z/far/Lpr",
            &format!("public class Lpr\n  extends Spooled {{ {RUNS_IT} }}"),
        ),
    ];
    files.extend((0..350).map(|n| java(&format!("shop/Item{n}"), &format!("class Item{n} {{}}"))));
    let quiet = |n| {
        format!(
            "class Quiet{n} implements Printer {{ public void print(String name) {{ name.length(); }} }}"
        )
    };
    files.extend((0..10).map(|n| java(&format!("shop/Quiet{n}"), &quiet(n))));
    assert_eq!(add_controller(&files, CONTROLLER), IN_CONTROLLER);
}

#[test]
fn an_override_is_followed_unless_the_objects_class_is_known() {
    let files = [
        java(
            "shop/Printer",
            "public class Printer { public void print(String name) throws Exception { name.length(); } }",
        ),
        java(
            "shop/Lpr",
            &format!("public class Lpr extends Printer {{ {RUNS_IT} }}"),
        ),
    ];
    assert_eq!(add_controller(&files, CONTROLLER), IN_CONTROLLER);
    let constructs = CONTROLLER.replace("printer.print", "new Printer().print");
    assert_eq!(add_controller(&files, &constructs), NONE);
}

#[test]
fn a_subclass_of_a_namesake_in_another_package_is_no_override() {
    let files = [
        java(
            "shop/Printer",
            "public class Printer { public void print(String name) throws Exception { name.length(); } }",
        ),
        java("office/Printer", "public class Printer {}"),
        java(
            "office/Lpr",
            &format!("public class Lpr extends Printer {{ {RUNS_IT} }}"),
        ),
    ];
    assert_eq!(add_controller(&files, CONTROLLER), NONE);
}

/// A route, and a chain of files from it to `layer8.py`.
fn layers() -> Vec<(String, String)> {
    let layer = |n: u32| {
        let text = format!(
            "from layer{0} import step{0} as onwards\ndef step{n}(x):\n    onwards(x)\n",
            n + 1
        );
        (format!("layer{n}.py"), text)
    };
    let app = (
        "app.py".to_owned(),
        flask("from layer1 import step1", "step1(name)"),
    );
    (1..8).map(layer).chain([app]).collect()
}

const OPENS: &str = "def step8(x):\n    open('/srv/' + x)\n";

#[test]
fn a_weakened_helper_is_tied_to_a_route_many_files_away() {
    let mut base = layers();
    base.push(("layer8.py".to_owned(), OPENS.replace("+ x", "+ 'a'")));
    assert_eq!(
        review_change(&borrowed(&base), &[("layer8.py", OPENS)]).findings(),
        ["layer8.py:2 path-traversal"]
    );
}

#[test]
fn a_new_file_is_tied_to_the_callers_that_were_there() {
    let run = review_change(&borrowed(&layers()), &[("layer8.py", OPENS)]);
    assert_eq!(run.findings(), ["layer8.py:2 path-traversal"]);
}

#[test]
fn the_packages_of_a_workspace_are_found_by_name() {
    let node = [
        ("pnpm-workspace.yaml", "packages:\n  - 'modules/*'\n"),
        (
            "modules/sys/package.json",
            r#"{"name": "shell-kit", "exports": {".": {"import": "./dist/main.js"}}}"#,
        ),
        (
            "modules/sys/src/main.ts",
            "import { exec } from 'child_process';\nexport function run(c) { exec(c); }\n",
        ),
    ];
    let server =
        "import { run } from 'shell-kit';\napp.get('/', (req, res) => run(req.query.c));\n";
    let python = [
        (
            "pyproject.toml",
            "[tool.uv.workspace]\nmembers = ['members/*']\n",
        ),
        (
            "members/kit/src/shell_kit/__init__.py",
            "import os\ndef run(c):\n    os.system(c)\n",
        ),
    ];
    let view = flask("from shell_kit import run", "run(name)");
    let go = [
        ("go.work", "go 1.22\nuse (\n\t./web\n\t./kit\n)\n"),
        ("web/go.mod", "module example.com/web\n"),
        ("kit/go.mod", "module example.com/kit\n"),
        (
            "kit/run.go",
            "package kit\nimport \"os/exec\"\nfunc Run(c string) { exec.Command(c).Run() }\n",
        ),
    ];
    let handler = "package web\nimport (\"net/http\"; \"example.com/kit\")\n\
        func H(w http.ResponseWriter, r *http.Request) { kit.Run(r.FormValue(\"c\")) }\n";
    for (base, path, code, line) in [
        (&node[..], "modules/web/server.js", server, 2),
        (&python[..], "members/site/app.py", &view, 8),
        (&go[..], "web/h.go", handler, 3),
    ] {
        assert_eq!(
            review_change(base, &[(path, code)]).findings(),
            [format!("{path}:{line} command-injection")]
        );
    }
}

fn kept_files(folder: &Path) -> Vec<PathBuf> {
    let list = |folder: &Path| {
        std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
    };
    list(folder).flat_map(|version| list(&version)).collect()
}

#[test]
fn a_damaged_or_swapped_index_changes_no_result() {
    let mut base = layers();
    base.extend((0..20).map(|n| (format!("other{n}.py"), format!("value = {n}\n"))));
    let repo = TestRepo::with(&borrowed(&base));
    repo.commit_files(&[("layer8.py", OPENS)]);
    let index = repo.root.join(".git/vetdiff/index");
    let expected = repo
        .review(&["--commit", "HEAD", "--no-memory"])
        .expect_code(1)
        .json();
    assert!(!index.exists());
    assert_eq!(repo.review(&COMMIT).json(), expected);
    let files = kept_files(&index);
    assert!(files.len() > 9, "{files:?}");

    type Damage = fn(&[u8], &[u8]) -> Vec<u8>;
    let damages: [Damage; 3] = [
        |own, _| own[..own.len() / 2].to_vec(),
        |own, _| {
            own.iter()
                .map(|&byte| if byte == b'x' { b'y' } else { byte })
                .collect()
        },
        |_, other| other.to_vec(),
    ];
    for damage in damages {
        let contents: Vec<_> = files
            .iter()
            .map(|file| std::fs::read(file).unwrap())
            .collect();
        for (at, file) in files.iter().enumerate() {
            std::fs::write(
                file,
                damage(&contents[at], &contents[(at + 1) % files.len()]),
            )
            .unwrap();
        }
        assert_eq!(repo.review(&COMMIT).json(), expected);
    }
}

#[test]
fn a_large_helper_is_followed_and_a_broken_one_leaves_the_review_incomplete() {
    let app = flask("from helper import run", "run(name)");
    let review = |helper: &str| review_change(&[("helper.py", helper)], &[("app.py", &app)]);
    let large = format!(
        "import os\n'''{}'''\ndef run(c):\n    os.system(c)\n",
        "A long note.\n".repeat(100_000)
    );
    assert_eq!(review(&large).findings(), ["app.py:8 command-injection"]);
    let broken = review("import os\ndef run(c):\n    os.system($ c ?)\n");
    let problem = broken.json()["problems"][0].to_string();
    assert!(
        problem.contains("helper.py") && problem.contains("line 3"),
        "{problem}"
    );
}

#[test]
fn a_spec_row_that_matches_nothing_is_pointed_out() {
    let spec = |name| {
        format!(
            "language = 'python'\n\n[[sink]]\nat = 'jobs.{name}'\narg = '0'\nclass = 'command-injection'\n"
        )
    };
    let review = |name| {
        let base = [
            (".vetdiff.toml", "specs = ['own.toml']\n"),
            ("own.toml", &spec(name)),
        ];
        review_change(
            &base,
            &[("app.py", &flask("import jobs", "jobs.launch(name)"))],
        )
    };
    assert_eq!(
        review("launch").expect_code(1).json()["warnings"],
        serde_json::json!([])
    );
    review("lanuch")
        .expect_code(0)
        .expect_text("own.toml:3: this [[sink]] row matches nothing")
        .expect_text("`lanuch`");
}

#[test]
fn a_function_that_its_module_hands_out_has_users_under_any_name() {
    let route = |import: &str, call: &str| {
        format!(
            "const express = require('express');\nconst {import};\nexpress().get('/', (req, res) => {call}(req.query.name));\n"
        )
    };
    let library = |code: &str, body: &str| {
        format!(
            "const {{ exec }} = require('child_process');\n{}\n",
            code.replace("BODY", body)
        )
    };
    for (code, import, call) in [
        (
            "module.exports = function (name) { BODY };",
            "print = require('./lib/print-job')",
            "print",
        ),
        (
            "module.exports = function () { function send(name) { BODY } return { send }; };",
            "spool = require('./lib/print-job')()",
            "spool.send",
        ),
    ] {
        let (safe, flawed) = (
            library(code, "exec('lpr');"),
            library(code, "exec('lpr ' + name);"),
        );
        let base = [
            ("app.js", &*route(import, call)),
            ("lib/print-job.js", &safe),
        ];
        let run = review_change(&base, &[("lib/print-job.js", &flawed)]);
        assert_eq!(
            run.findings(),
            ["lib/print-job.js:2 command-injection"],
            "{code}"
        );
        assert_eq!(
            run.json()["findings"][0]["trace"][0]["path"],
            "app.js",
            "{code}"
        );
    }
}
