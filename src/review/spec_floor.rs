//! Keeps a repository's own specs from loosening a shared policy.
//!
//! Nearly any kind of row can make input look harmless: a sanitizer, a type, even a sink that replaces
//! a function's body. So no rows are ruled out. The analysis runs once more without them, and what it
//! finds then stands.

use std::collections::HashMap;

use super::Review;
use crate::analysis::{self, Analysed, Options, Outcome};
use crate::change::Change;
use crate::report::{Finding, Origin};
use crate::words::first_few;

const MAX_NAMED_FINDINGS: usize = 5;

impl Review {
    /// The analysis of `change`, with whatever only the repository's own specs would clear.
    pub(super) fn analyse(&self, change: &Change, options: &Options) -> Outcome {
        let mut outcome = analysis::analyse(change, options);
        let (shared, own) = options.extra_specs.split_at(options.shared_specs);
        if own.is_empty() || self.policy.may_loosen("specs") {
            return outcome;
        }
        let without_own = Options {
            extra_specs: shared.to_vec(),
            links: false,
            for_model: false,
            ..options.clone()
        };
        let floor = analysis::analyse(change, &without_own);

        let restored = restore(&mut outcome.findings, floor.findings);
        if !restored.is_empty() {
            outcome.warnings.push(format!(
                "this repository's specs ({}) cannot loosen the shared policy, so what they clear is \
                 still reported: {}. If they are right, move their rows to a shared spec",
                first_few(own.iter().map(|(name, _)| name), MAX_NAMED_FINDINGS),
                first_few(restored.iter(), MAX_NAMED_FINDINGS)
            ));
        }
        // The floor holds only where the second run, too, got to the end.
        let unfinished = floor.coverage.into_iter();
        (outcome.coverage)
            .extend(unfinished.filter(|(_, how)| matches!(how, Analysed::OverLimit(_))));
        for problem in floor.problems {
            if !outcome.problems.contains(&problem) {
                outcome.problems.push(problem);
            }
        }
        outcome
    }
}

/// Adds each of `floor` that `findings` lacks, or has only in a weaker form. Returns the names of
/// those that the change introduced.
fn restore(findings: &mut Vec<Finding>, floor: Vec<Finding>) -> Vec<String> {
    let place = |f: &Finding| (f.rule.clone(), f.path.clone(), f.line);
    let strength = |f: &Finding| (f.origin == Origin::Introduced, f.confidence, f.severity);
    let mut strongest: HashMap<_, usize> = HashMap::new();
    for (index, finding) in findings.iter().enumerate() {
        let best = strongest.entry(place(finding)).or_insert(index);
        if strength(finding) > strength(&findings[*best]) {
            *best = index;
        }
    }

    let mut restored = Vec::new();
    for finding in floor {
        let counterpart = strongest.get(&place(&finding)).copied();
        if counterpart.is_some_and(|index| strength(&findings[index]) >= strength(&finding)) {
            continue;
        }
        if finding.origin == Origin::Introduced {
            restored.push(format!(
                "{} at {}:{}",
                finding.rule, finding.path, finding.line
            ));
        }
        match counterpart {
            Some(index) => findings[index] = finding,
            None => findings.push(finding),
        }
    }
    restored
}
