//! The built-in analysis, through the binary.

mod access;
mod changes;
mod csharp;
mod explain;
mod fixtures;
mod index;
mod invariance;
mod kotlin;
mod limits;
mod lowering;
mod questions;
mod restricted;
mod roles;
mod second_order;
mod summaries;
mod syntax;
mod templates;

use crate::support::{Run, TestRepo};

type Files<'a> = &'a [(&'a str, &'a str)];

/// Reviews the commit that writes `head` over `base`.
fn review_change(base: Files<'_>, head: Files<'_>) -> Run {
    let repo = TestRepo::with(base);
    repo.commit_files(head);
    repo.review(&["--commit", "HEAD"])
}

/// Reviews a plain folder of these files.
fn review_files(files: Files<'_>) -> Run {
    let folder = TestRepo::plain_folder();
    for (path, content) in files {
        folder.write(path, content);
    }
    folder.review(&["--dir", "."])
}

const NONE: [&str; 0] = [];

/// A Flask application whose one handler ends with `body`, from line 8, after `before` on line 4.
fn flask(before: &str, body: &str) -> String {
    let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
    format!(
        "import os, shlex\nfrom flask import Flask, abort, request\napp = Flask(__name__)\n{before}\n\
         @app.route('/')\ndef view():\n    name = request.args['name']\n{body}"
    )
}

fn borrowed(files: &[(String, String)]) -> Vec<(&str, &str)> {
    files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect()
}
