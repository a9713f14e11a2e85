//! Turns security fixes from a repository's history into cases: the fix undone and the fix itself, and
//! its files as newly written, before and after it.

use anyhow::{Context, Result, ensure};
use git2::Oid;

use super::{Case, Flaw, Place, Twin};
use crate::analysis;
use crate::change::{Change, ChangedFile, Filter, Repo, Selection, Sides, Snapshot, Treatment};
use crate::evidence::is_document;
use crate::report::Rule;
use crate::test_paths::is_test_path;
use crate::words::lower_case_words;

/// The kinds of case that a fix gives.
pub(super) const FIX: &str = "fix";
pub(super) const WRITTEN: &str = "written";

/// What commit messages call a flaw, where that is not its rule's name.
const USUAL_NAMES: [(&str, u32); 6] = [
    ("traversal", 22),
    ("zip slip", 22),
    ("sqli", 89),
    ("redos", 1333),
    ("csrf", 352),
    ("deserialization", 502),
];

pub fn fixes(repo: &Repo, revisions: &[String]) -> Result<Vec<Case>> {
    let mut fixes: Vec<Fix> = Vec::new();
    for revision in revisions {
        let fix =
            Fix::read(repo, revision).with_context(|| format!("cannot use the fix {revision}"))?;
        if fixes.iter().all(|other| other.id != fix.id) {
            fixes.push(fix);
        }
    }
    Ok(fixes.iter().flat_map(Fix::cases).collect())
}

/// A commit that mends a flaw.
struct Fix {
    id: Oid,
    sides: Sides,
    /// Its product code alone. Undoing its tests and release notes too would tell the reviewer the answer.
    files: Vec<ChangedFile>,
    language: String,
    flaw: Flaw,
}

impl Fix {
    /// `revision` may end in `=RULE` or `=CWE-89`, which names the flaw's class.
    fn read(repo: &Repo, revision: &str) -> Result<Self> {
        let (revision, class) = match revision.split_once('=') {
            Some((revision, class)) => (revision, Some(class)),
            None => (revision, None),
        };
        let id = repo.resolve(revision)?;
        ensure!(
            repo.first_parent(id)?.is_some(),
            "it is a root commit, so there is no flaw to go back to"
        );
        let sides = repo.sides(&Selection::Commit(id.to_string()))?;
        let mut files = Change::between(&sides.base, &sides.head, &Filter::default())?.files;
        files.retain(is_product_code);
        let largest = files.iter().max_by_key(|file| file.changed_lines());
        let largest = largest.context("it changes no code outside tests and documents")?;
        let language = analysis::language_of(&largest.path).unwrap_or("other");

        let commit = repo.git().find_commit(id)?;
        let cwe = match class {
            Some(class) => Some(cwe_in(class).with_context(|| {
                format!(
                    "`{class}` is no class of flaw; name a rule of `vetdiff rules`, or a number as in CWE-89"
                )
            })?),
            None => cwe_in(&String::from_utf8_lossy(commit.message_bytes())),
        };
        let summary = String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default());
        Ok(Self {
            id,
            sides,
            language: language.to_lowercase(),
            flaw: Flaw {
                places: files.iter().flat_map(places_before).collect(),
                cwes: Vec::from_iter(cwe),
                reason: format!("Fixed by: {summary}"),
            },
            files,
        })
    }

    fn cases(&self) -> [Case; 4] {
        let (mended, flawed) = (&self.sides.head, self.undone());
        let undoing = Sides::new(
            mended.clone(),
            flawed.clone(),
            format!("{:.7} undone", self.id),
        );
        let as_flawed = self.as_new_files(&flawed, "as it was written");
        let as_mended = self.as_new_files(mended, "as it was mended");
        [
            self.case(FIX, Twin::Vulnerable, undoing),
            self.case(FIX, Twin::Safe, self.sides.clone()),
            self.case(WRITTEN, Twin::Vulnerable, as_flawed),
            Case {
                mended: Some(Flaw {
                    places: self.files.iter().flat_map(places_after).collect(),
                    ..self.flaw.clone()
                }),
                ..self.case(WRITTEN, Twin::Safe, as_mended)
            },
        ]
    }

    fn case(&self, kind: &str, twin: Twin, sides: Sides) -> Case {
        Case {
            name: format!(
                "{:.10}{}",
                self.id,
                if kind == FIX { "" } else { "-written" }
            ),
            twin,
            language: self.language.clone(),
            kind: kind.to_owned(),
            tags: Vec::new(),
            sides,
            flaws: Vec::from_iter((twin == Twin::Vulnerable).then(|| self.flaw.clone())),
            mended: None,
        }
    }

    /// The fix's tree, with `files` as they were before it.
    fn undone(&self) -> Snapshot {
        let removals = self.files.iter().map(|file| (file.path.clone(), None));
        let old_paths = self.files.iter().map(ChangedFile::base_path);
        let restorations = old_paths.map(|path| (path.to_owned(), self.sides.base.bytes(path)));
        self.sides
            .head
            .with_files(removals)
            .with_files(restorations)
    }

    /// The change that adds `files` whole, as `tree` has them.
    fn as_new_files(&self, tree: &Snapshot, description: &str) -> Sides {
        let paths = self
            .files
            .iter()
            .flat_map(|file| [&file.path, file.base_path()]);
        let without = tree.with_files(paths.map(|path| (path.to_owned(), None)));
        Sides::new(
            without,
            tree.clone(),
            format!("{:.7} {description}", self.id),
        )
    }
}

/// The class that a text names: by its number, its rule, or its usual name.
fn cwe_in(text: &str) -> Option<u32> {
    let by_number = || {
        let text = text.to_ascii_uppercase();
        let (_, rest) = text.split_once("CWE-")?;
        rest.split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    };
    let spaced = |text: &str| format!(" {} ", lower_case_words(text).join(" "));
    let words = spaced(text);
    let rules = Rule::all().iter();
    let of_rules = rules.flat_map(|rule| [(&*rule.id, rule.cwe), (&*rule.title, rule.cwe)]);
    let mut names = of_rules.chain(USUAL_NAMES);
    by_number().or_else(|| Some(names.find(|(name, _)| words.contains(&spaced(name)))?.1))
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
