//! Turns security fixes from a repository's history into cases: the fix undone and the fix itself, and
//! its files as newly written, before and after it.

use crate::report::Rule;
use crate::words::lower_case_words;
use anyhow::{Context, Result, ensure};

use super::{Case, Flaw, Place, Twin};
use crate::analysis;
use crate::change::{Change, ChangedFile, Filter, Repo, Selection, Sides, Snapshot, Treatment};
use crate::evidence::is_document;
use crate::test_paths::is_test_path;

/// The kinds of case that a fix gives.
pub(super) const FIX: &str = "fix";
pub(super) const WRITTEN: &str = "written";

pub fn fixes(repo: &Repo, revisions: &[String]) -> Result<Vec<Case>> {
    let mut cases: Vec<Case> = Vec::new();
    for revision in revisions {
        let twins =
            twins(repo, revision).with_context(|| format!("cannot use the fix {revision}"))?;
        if cases.iter().all(|case| case.name != twins[0].name) {
            cases.extend(twins);
        }
    }
    Ok(cases)
}

/// `revision` may end in `=RULE` or `=CWE-89`, which names the flaw's class.
fn twins(repo: &Repo, revision: &str) -> Result<[Case; 4]> {
    let (revision, class) = revision
        .split_once('=')
        .map_or((revision, None), |(revision, class)| {
            (revision, Some(class))
        });
    let id = repo.resolve(revision)?;
    ensure!(
        repo.first_parent(id)?.is_some(),
        "it is a root commit, so there is no flaw to go back to"
    );
    let fix = repo.sides(&Selection::Commit(id.to_string()))?;

    // Undoing a fix's tests and release notes too would tell the reviewer the answer.
    let mut files = Change::between(&fix.base, &fix.head, &Filter::default())?.files;
    files.retain(is_product_code);
    let removals = files.iter().map(|file| (file.path.clone(), None));
    let restorations = files.iter().map(|file| {
        (
            file.base_path().to_owned(),
            fix.base.bytes(file.base_path()),
        )
    });
    let flawed = fix.head.with_files(removals).with_files(restorations);

    let places: Vec<Place> = files.iter().flat_map(places_before).collect();
    let largest = files.iter().max_by_key(|file| file.changed_lines());
    let largest = largest.context("it changes no code outside tests and documents")?;
    let commit = repo.git().find_commit(id)?;
    let cwe = match class {
        Some(class) => Some(cwe_in(class).with_context(|| {
            format!(
                "`{class}` is no class of flaw; name a rule of `vetdiff rules`, or a number as in CWE-89"
            )
        })?),
        None => cwe_in(&String::from_utf8_lossy(commit.message_bytes())),
    };
    let flaw = Flaw {
        places,
        cwes: Vec::from_iter(cwe),
        reason: format!(
            "Fixed by: {}",
            String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default())
        ),
    };
    let language = analysis::language_of(&largest.path)
        .unwrap_or("other")
        .to_lowercase();
    let case = |kind: &str, twin, sides, flaws| Case {
        name: format!("{id:.10}{}", if kind == FIX { "" } else { "-written" }),
        twin,
        language: language.clone(),
        kind: kind.to_owned(),
        tags: Vec::new(),
        sides,
        flaws,
        mended: None,
    };
    let written = |tree: &Snapshot, name: &str| {
        let paths = files
            .iter()
            .flat_map(|file| [file.path.clone(), file.base_path().to_owned()]);
        Sides::new(
            tree.with_files(paths.map(|path| (path, None))),
            tree.clone(),
            format!("{id:.7} {name}"),
        )
    };
    let mended = Flaw {
        places: files.iter().flat_map(places_after).collect(),
        ..flaw.clone()
    };
    let (as_flawed, as_mended) = (
        written(&flawed, "as it was written"),
        written(&fix.head, "as it was mended"),
    );
    let undone = Sides::new(fix.head.clone(), flawed, format!("{id:.7} undone"));
    Ok([
        case(FIX, Twin::Vulnerable, undone, vec![flaw.clone()]),
        case(FIX, Twin::Safe, fix, Vec::new()),
        case(WRITTEN, Twin::Vulnerable, as_flawed, vec![flaw]),
        Case {
            mended: Some(mended),
            ..case(WRITTEN, Twin::Safe, as_mended, Vec::new())
        },
    ])
}

/// The class that a text names: by its number, its rule, or its usual name.
fn cwe_in(text: &str) -> Option<u32> {
    let words = format!(" {} ", lower_case_words(text).join(" "));
    let number = text
        .to_ascii_uppercase()
        .split("CWE-")
        .nth(1)
        .and_then(|rest| {
            rest.split(|c: char| !c.is_ascii_digit())
                .next()?
                .parse()
                .ok()
        });
    let is_named = |name: &str| words.contains(&format!(" {} ", lower_case_words(name).join(" ")));
    let by_rule = || {
        Rule::all()
            .iter()
            .find(|rule| is_named(&rule.id) || is_named(&rule.title))
            .map(|rule| rule.cwe)
    };
    let usual = [
        ("traversal", 22),
        ("zip slip", 22),
        ("sqli", 89),
        ("redos", 1333),
        ("csrf", 352),
        ("deserialization", 502),
    ];
    number.or_else(by_rule).or_else(|| {
        usual
            .into_iter()
            .find(|(name, _)| is_named(name))
            .map(|(_, cwe)| cwe)
    })
}

fn is_product_code(file: &ChangedFile) -> bool {
    file.treatment == Treatment::Review
        && !file.hunks.is_empty()
        && !is_document(&file.path)
        && !is_test_path(&file.path)
}

/// Where the fix went, in the lines of the flawed version.
fn places_before(file: &ChangedFile) -> impl Iterator<Item = Place> {
    file.hunks.iter().map(|hunk| Place {
        path: file.base_path().to_owned(),
        line: hunk.removed.start,
        end_line: hunk.removed.end - 1,
    })
}

/// The same, in the lines of the mended version.
fn places_after(file: &ChangedFile) -> impl Iterator<Item = Place> {
    file.hunks.iter().map(|hunk| Place {
        path: file.path.clone(),
        line: hunk.added.start,
        end_line: hunk.added.end - 1,
    })
}
