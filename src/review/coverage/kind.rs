//! Whether a file is program code, which some reviewer must read.

use std::sync::LazyLock;

use regex::Regex;

use super::languages::{LANGUAGES, Language, MARKUP, NOT_CODE, NOT_CODE_FILES};
use crate::analysis::files::is_workflow;
use crate::change::ChangedFile;
use crate::syntax::{self, extension, interpreter};
use crate::words::{file_name, has_word, is_among, is_listed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// With the name of its language.
    Code(&'static str),
    /// Data, a document, a style sheet, a translation or an image.
    NotCode,
    /// Neither its name nor its content tells.
    Unknown,
}

/// Words by which a template's tag asks for a value to be printed unescaped.
const UNESCAPED: &str = "safe safehtml raw unescape* noescape nofilter str2html";

static SQL_ROUTINE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)\b(create|alter)\s+(or\s+\w+\s+|definer[!-~]+\s+)?(function|proc|procedure|package)\b|\bdo\s+\$";
    Regex::new(pattern).expect("a valid pattern")
});

impl Kind {
    /// Markup is judged by the lines that the change adds.
    pub fn of_change(file: &ChangedFile) -> Self {
        let text = file.head.as_ref().or(file.base.as_ref());
        let kind = Self::of(&file.path, text.map_or("", |text| text.as_str()));
        let (Some(head), Self::NotCode | Self::Unknown) = (&file.head, kind) else {
            return kind;
        };
        let added = file.hunks.iter().flat_map(|hunk| hunk.added.clone());
        let mut added = added.map(|number| head.line(number));
        match extension(&file.path) {
            name if is_among(name, MARKUP) && added.any(has_risky_tag) => Self::Code("template"),
            name if is_among(name, "svg") && added.any(|line| line.contains("<script")) => {
                Self::Code("SVG with a script")
            }
            _ => kind,
        }
    }

    /// Whether a check of files can stand for its review. `#!/bin/sh` above Lua does not make it shell.
    pub fn suits_file_checks(self) -> bool {
        match self {
            Self::Code(name) => matches!(
                name,
                "Shell" | "Dockerfile" | "Terraform" | "GitHub workflow"
            ),
            Self::NotCode | Self::Unknown => true,
        }
    }

    /// With no `text`, the name alone decides.
    pub fn of(path: &str, text: &str) -> Self {
        let name = file_name(path).to_ascii_lowercase();
        let extension = extension(&name);
        if is_look_alike(&name, text) {
            return Self::NotCode;
        }
        // Its authors take it for a list of dependencies, though it can hold any code.
        if name.ends_with(".gradle.kts") || extension == "gradle" {
            return Self::Unknown;
        }
        if let Some(language) = language_of(path, &name, text) {
            return Self::Code(language);
        }
        if is_among(extension, MARKUP) {
            let is_static = extension.contains("htm") && !syntax::template::has_tags(text);
            return if is_static {
                Self::NotCode
            } else {
                Self::Unknown
            };
        }
        match extension {
            "sql" | "psql" | "pgsql" | "ddl" if SQL_ROUTINE.is_match(text) => Self::Code("SQL"),
            "sql" | "psql" | "pgsql" | "ddl" => Self::NotCode,
            _ if is_listed(NOT_CODE, extension) || is_settings_or_notes(&name) => Self::NotCode,
            _ => Self::Unknown,
        }
    }
}

fn language_of(path: &str, name: &str, text: &str) -> Option<&'static str> {
    let find = |is_its: &dyn Fn(&Language) -> bool| {
        let language = LANGUAGES.iter().find(|language| is_its(language));
        language.map(|language| language.name)
    };
    let has = |list, word: &str| !word.is_empty() && is_listed(list, word);
    let (extension, stem) = (extension(name), name.split('.').next().unwrap_or(name));
    // `Dockerfile.dev` is a Dockerfile, and `Dockerfile.md` is about one.
    let is_variant = |files| has(files, stem) && !has(NOT_CODE, extension);
    let by_interpreter =
        |program| find(&|language| has(language.interpreters, program)).unwrap_or("script");
    find(&|language| has(language.extensions, extension))
        .filter(|_| name != "dockerfile.slim")
        .or_else(|| find(&|language| has(language.files, name) || is_variant(language.files)))
        .or_else(|| interpreter(text).map(by_interpreter))
        .or_else(|| syntax::Language::of_file(path, text).map(|_| "PHP"))
        .or_else(|| (extension.is_empty() && is_git_hook(path)).then_some("Shell"))
        .or_else(|| is_workflow(path, text).then_some("GitHub workflow"))
}

/// husky runs these with `sh`, so they need no `#!` line.
fn is_git_hook(path: &str) -> bool {
    path.rsplit('/').nth(1) == Some(".husky")
}

/// Documents that share an extension with a language: Qt's `.ts` and Fluent's `.ftl` translations,
/// LaTeX's `.cls` classes, and `.cbl` reading lists.
fn is_look_alike(name: &str, text: &str) -> bool {
    match extension(name) {
        "ts" | "cbl" => syntax::is_xml(text),
        "cls" => text.trim_start().starts_with(['%', '\\']),
        "ftl" => {
            !text.is_empty()
                && !["${", "<#", "<@", "[#", "[="]
                    .iter()
                    .any(|tag| text.contains(tag))
        }
        _ => false,
    }
}

/// `.gitignore`, `.prettierrc`, `.env.local`, `LICENSE-MIT`.
fn is_settings_or_notes(name: &str) -> bool {
    const SHELL_FILES: &str = ".bash_profile .bashrc .envrc .profile .zshrc";
    let first_word = name.split(['-', '_']).next().unwrap_or(name);
    match name.strip_prefix('.') {
        Some(rest) => {
            !is_listed(SHELL_FILES, name) && (!rest.contains('.') || rest.starts_with("env."))
        }
        None => !name.contains('.') && is_listed(NOT_CODE_FILES, first_word),
    }
}

/// Whether the line holds a tag that runs code or turns escaping off.
fn has_risky_tag(line: &str) -> bool {
    let prints_unescaped = |open: &&str| {
        let mut tags = line.split(*open).skip(1);
        tags.any(|tag| has_word(tag.split('}').next().unwrap_or(tag), UNESCAPED))
    };
    ["<%", "<?php", "<?=", "<#"]
        .iter()
        .any(|open| line.contains(open))
        || ["{{", "{%", "{$"].iter().any(prints_unescaped)
}
