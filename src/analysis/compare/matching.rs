//! Telling the head's new flaws from those that the base had too.
//!
//! Each flaw of the base accounts for at most one of the head, so a second copy of an old flaw is new.

use rustc_hash::FxHashMap;

use super::flaw::Flaw;
use super::identity::Identity;
use crate::analysis::flow::Verdict;

/// Ever looser likenesses, each a way of forgetting part of an identity.
const LIKENESSES: [fn(&mut Identity<'_>); 6] = [
    |_| {},
    // The flagged code was edited, and is still flawed.
    |id| id.code.clear(),
    // It moved, or its function was renamed.
    |id| (id.path, id.function, id.source_function) = Default::default(),
    // Its parameter was renamed.
    |id| (id.source_key, id.source_function) = Default::default(),
    // Its sink moved into a helper, or out of one.
    |id| (id.path, id.function, id.code) = Default::default(),
    // It was edited, and its function was renamed.
    |id| (id.function, id.code, id.source_function) = Default::default(),
];

/// For each flaw of the head, whether the base had it. `is_touched` says which ones the change wrote:
/// of two that are alike, the other one is the old one.
pub fn are_old(
    head: &[&Flaw<'_>],
    base: &[&Flaw<'_>],
    is_touched: impl Fn(&Flaw<'_>) -> bool,
) -> Vec<bool> {
    let mut order: Vec<_> = (0..head.len()).collect();
    order.sort_by_cached_key(|&index| (head[index].verdict, is_touched(head[index])));
    let mut is_old = vec![false; head.len()];
    let mut is_spent = vec![false; base.len()];
    for (likeness, forget) in LIKENESSES.into_iter().enumerate() {
        let mut unspent = FxHashMap::<_, Vec<usize>>::default();
        for (index, flaw) in base
            .iter()
            .enumerate()
            .filter(|(index, flaw)| !is_spent[*index] && flaw.verdict != Verdict::Harmless)
        {
            unspent.entry(key(flaw, forget)).or_default().push(index);
        }
        // Without input, only the code tells one misuse in a file from another.
        for &index in order
            .iter()
            .filter(|&&index| likeness < 3 || head[index].input.is_some())
        {
            let Some(alike) = unspent
                .get_mut(&key(head[index], forget))
                .filter(|_| !is_old[index])
            else {
                continue;
            };
            // What was only doubtful, and is now certain, has lost a check.
            let is_as_bad = |&other: &usize| {
                base[other].verdict.is_certain() || !head[index].verdict.is_certain()
            };
            if let Some(position) = alike.iter().rposition(is_as_bad) {
                is_spent[alike.swap_remove(position)] = true;
                is_old[index] = true;
            }
        }
    }
    is_old
}

fn key<'a>(flaw: &Flaw<'a>, forget: fn(&mut Identity<'_>)) -> impl std::hash::Hash + Eq + use<'a> {
    let mut identity = flaw.identity.clone();
    forget(&mut identity);
    (flaw.rule, flaw.kind(), identity)
}
