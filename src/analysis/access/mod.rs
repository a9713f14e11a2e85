//! Access control: who may call what, and what a change does to that.
//!
//! Taint says where a value may do harm. Here the question is another one, whose value it is, so
//! this folder walks the IR by itself:
//!
//! | Files | Job |
//! | --- | --- |
//! | `code`, `promises`, `resolve`, `outline`, `reader` | Read shapes, and find the code that a name means |
//! | `check`, `guards/`, `routes/` | What a check is, and which run before a handler |
//! | `body/` | Walks a function: its operations, and the checks before each |
//! | `subject`, `protected`, `pairing` | Put those together for each route and function, on both sides |
//! | `rules/`, `table`, `line` | Judge them, list them, and explain them |
//! | `relevance`, `comparison` | Choose the changed files to look at, and compare the two sides of each |

mod body;
mod check;
mod code;
mod comparison;
mod guards;
mod line;
mod outline;
mod pairing;
mod promises;
mod protected;
mod reader;
mod relevance;
mod resolve;
mod restrictions;
mod routes;
mod rules;
mod subject;
mod table;

use std::rc::Rc;

pub use line::{LineChecks, checks_at};
use rayon::prelude::*;
pub use restrictions::{is_constrained, is_for_administrators};
pub use rules::issue::{Certainty, Issue, Place};
use rustc_hash::FxHashSet;

use self::comparison::FileComparison;
use self::reader::Reader;
use super::index::{Project, Version};
use super::limits::Hits;
use crate::change::ChangedFile;
use crate::syntax::ir::{FuncId, Symbol};
use crate::{report, threads};

/// A changed file of product code, with the functions that are known to handle requests.
pub struct Input<'i> {
    pub file: &'i ChangedFile,
    pub handlers: &'i FxHashSet<FuncId>,
}

#[derive(Default)]
pub struct Reviewed<'a> {
    pub issues: Vec<Issue<'a>>,
    pub routes: Vec<report::Route>,
    /// The files in which the review met an internal fault.
    pub failed: Vec<String>,
    pub limits: Hits,
}

/// The files of a batch share what was read. Its size is fixed, so results do not depend on the machine.
const FILES_PER_BATCH: usize = 64;

pub fn review<'a>(project: &'a Project<'a>, inputs: &[Input<'_>]) -> Reviewed<'a> {
    let names = relevance::changed_names(project, inputs);
    let batches = inputs.par_chunks(FILES_PER_BATCH);
    let batches: Vec<_> = batches
        .map(|batch| review_batch(project, batch, &names))
        .collect();
    let mut all = Reviewed::default();
    for batch in batches {
        all.issues.extend(batch.issues);
        all.routes.extend(batch.routes);
        all.failed.extend(batch.failed);
        all.limits.add(batch.limits);
    }
    report::Route::sort(&mut all.routes);
    all
}

fn review_batch<'a>(
    project: &'a Project<'a>,
    inputs: &[Input<'_>],
    changed_names: &FxHashSet<Symbol>,
) -> Reviewed<'a> {
    let names = Rc::new(changed_names.clone());
    let [base, head] = [Version::Base, Version::Head]
        .map(|version| Reader::new(project.side(version), names.clone()));
    let mut reviewed = Reviewed::default();
    for input in inputs
        .iter()
        .take_while(|_| project.stop_reason().is_none())
    {
        let Some(unit) = head.side.unit(&input.file.path) else {
            continue;
        };
        let review = || {
            if relevance::may_matter(&head, unit, input) {
                FileComparison::new(&base, &head, input, unit).review(&mut reviewed);
            }
        };
        let (done, limits) = Hits::during(|| threads::contain(review));
        reviewed.limits.add(limits);
        if done.is_none() {
            reviewed.failed.push(input.file.path.clone());
        }
    }
    reviewed
}
