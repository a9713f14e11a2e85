//! Two runs side by side, on the changes that both reviewed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::results::Part;
use super::table::{rate, table};
use super::text::{figures, indented, section};
use super::{Outcome, Results, chance_of_at_least};
use crate::output::summary::count;

pub fn compare(mut a: Results, mut b: Results) -> Result<String> {
    let ids = |results: &Results| {
        results
            .outcomes
            .iter()
            .map(Outcome::id)
            .collect::<BTreeSet<_>>()
    };
    let (in_a, in_b) = (ids(&a), ids(&b));
    let shared = &in_a & &in_b;
    ensure!(
        !shared.is_empty(),
        "the two runs share no change; measure both on the same set"
    );
    let mut title = format!("{} in both runs", count(shared.len(), "change"));
    if in_a != in_b {
        title += &format!("; {} in only one are left out", (&in_a ^ &in_b).len());
        for results in [&mut a, &mut b] {
            let in_all = results.review_seconds().max(f64::EPSILON);
            results
                .outcomes
                .retain(|outcome| shared.contains(&outcome.id()));
            results.seconds *= results.review_seconds() / in_all;
        }
    }
    let reviewers =
        indented(1, &format!("A: {}", a.reviewer)) + &indented(1, &format!("B: {}", b.reviewer));

    let mut rows = vec![
        ["Overall (95% interval)", "A", "B"]
            .map(str::to_owned)
            .to_vec(),
    ];
    let both = figures(&a).into_iter().zip(figures(&b));
    rows.extend(both.map(|((name, of_a), (_, of_b))| vec![name.to_owned(), of_a, of_b]));
    let mut parts = vec![section(&title, &reviewers), table(&rows)];
    for ((name, of_a), (_, of_b)) in a.breakdowns().iter().zip(&b.breakdowns()) {
        parts.push(breakdown(name, of_a, of_b));
    }
    let (right_a, right_b) = (mostly_right(&a), mostly_right(&b));
    let (only_a, only_b) = (&right_a - &right_b, &right_b - &right_a);
    let list = |ids: &BTreeSet<String>| ids.iter().map(|id| indented(1, id)).collect::<String>();
    parts.push(section("Right only in A", &list(&only_a)));
    parts.push(section("Right only in B", &list(&only_b)));
    parts.push(conclusion(only_a.len(), only_b.len()));
    parts.retain(|part| !part.is_empty());
    Ok(parts.join("\n"))
}

fn breakdown(name: &str, a: &BTreeMap<&str, Part>, b: &BTreeMap<&str, Part>) -> String {
    let parts: BTreeSet<&str> = a.keys().chain(b.keys()).copied().collect();
    if parts.len() < 2 {
        return String::new();
    }
    let heading = [
        &format!("By {name}"),
        "precision A",
        "precision B",
        "recall A",
        "recall B",
    ];
    let mut rows = vec![heading.map(str::to_owned).to_vec()];
    for part in parts {
        let [a, b] = [a, b].map(|parts| parts.get(part).copied().unwrap_or_default().tally);
        let rates = [a.precision(), b.precision(), a.recall(), b.recall()].map(rate);
        rows.push([part.to_owned()].into_iter().chain(rates).collect());
    }
    table(&rows)
}

fn mostly_right(results: &Results) -> BTreeSet<String> {
    let mut changes = results.grouped_by(Outcome::id);
    changes.retain(|_, rounds| {
        2 * rounds.iter().filter(|round| round.is_right()).count() > rounds.len()
    });
    changes.into_keys().collect()
}

/// An exact sign test: if the two were equally good, each disagreement would be a coin's toss.
fn conclusion(only_a: usize, only_b: usize) -> String {
    let chance = (2.0 * chance_of_at_least(only_a.max(only_b), only_a + only_b)).min(1.0);
    let verdict = match (chance < 0.05, only_a > only_b) {
        (true, true) => "A is better",
        (true, false) => "B is better",
        (false, _) => "These runs do not show that either is better",
    };
    let chance = if chance < 0.001 {
        "p < 0.001".to_owned()
    } else {
        format!("p = {chance:.3}")
    };
    format!("{verdict}: {only_a} right only in A, {only_b} only in B (sign test, {chance}).\n")
}
