//! Turns security fixes from a repository's history into cases: the fix undone, and the fix itself.

use anyhow::{Context, Result, ensure};

use super::{Case, Flaw, Place, Twin};
use crate::analysis;
use crate::change::{Change, ChangedFile, Filter, Repo, Selection, Sides, Treatment};
use crate::evidence::is_document;
use crate::test_paths::is_test_path;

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

fn twins(repo: &Repo, revision: &str) -> Result<[Case; 2]> {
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
    let flaw = Flaw {
        places,
        cwes: Vec::new(),
        reason: format!(
            "Fixed by: {}",
            String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default())
        ),
    };
    let case = |twin, sides, flaws| Case {
        name: format!("{id:.10}"),
        twin,
        language: analysis::language_of(&largest.path)
            .unwrap_or("other")
            .to_lowercase(),
        kind: "fix".to_owned(),
        tags: Vec::new(),
        sides,
        flaws,
    };
    let undone = Sides::new(fix.head.clone(), flawed, format!("{id:.7} undone"));
    Ok([
        case(Twin::Vulnerable, undone, vec![flaw]),
        case(Twin::Safe, fix, Vec::new()),
    ])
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
