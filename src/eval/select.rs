//! Narrows a set of cases, always in the same way.

use anyhow::{Context, Result, ensure};
use globset::Glob;

use super::Case;

/// Keeps what any of `patterns` matches, and of that `sample` pairs, spread evenly.
pub fn select(
    mut cases: Vec<Case>,
    patterns: &[String],
    sample: Option<usize>,
) -> Result<Vec<Case>> {
    let mut wanted = vec![patterns.is_empty(); cases.len()];
    for pattern in patterns {
        for index in matching(&cases, &pattern.trim().to_lowercase())? {
            wanted[index] = true;
        }
    }
    let mut wanted = wanted.into_iter();
    cases.retain(|_| wanted.next() == Some(true));

    let mut names: Vec<String> = cases.iter().map(|case| case.name.clone()).collect();
    names.dedup();
    if let Some(count) = sample.filter(|&count| count < names.len()) {
        let middle_of_part = |part| &names[(2 * part + 1) * names.len() / (2 * count)];
        let chosen: Vec<&String> = (0..count).map(middle_of_part).collect();
        cases.retain(|case| chosen.contains(&&case.name));
    }
    Ok(cases)
}

/// A whole word comes first, so that `java` does not also take `javascript`.
fn matching(cases: &[Case], pattern: &str) -> Result<Vec<usize>> {
    let indices = |matches: &dyn Fn(&Case) -> bool| -> Vec<usize> {
        (0..cases.len())
            .filter(|&index| matches(&cases[index]))
            .collect()
    };
    // A safe twin has no class of its own, and goes with its flawed one.
    let has_class = |case: &&Case| case.flaws.iter().any(|flaw| flaw.class() == pattern);
    let of_class: Vec<&String> = cases
        .iter()
        .filter(has_class)
        .map(|case| &case.name)
        .collect();
    let mut found = indices(&|case| {
        let words = [&case.name, &case.id(), &case.language, &case.kind];
        of_class.contains(&&case.name)
            || words
                .into_iter()
                .chain(&case.tags)
                .any(|word| word.to_lowercase() == pattern)
    });
    if found.is_empty() {
        let has_wildcard = pattern.contains(['*', '?', '[', '{']);
        let glob = Glob::new(&format!(
            "{}{pattern}*",
            if has_wildcard { "" } else { "*" }
        ));
        let glob = glob.context("cannot use --only")?.compile_matcher();
        found = indices(&|case| glob.is_match(case.id().to_lowercase()));
    }
    ensure!(
        !found.is_empty(),
        "--only {pattern} matches no case; give a language, kind, tag or rule, or a name from \
         `vetdiff eval --dry-run`"
    );
    Ok(found)
}
