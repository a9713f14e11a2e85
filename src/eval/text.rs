//! One run's results, for a person: the scores, where they come from, and each mistake.

use std::collections::BTreeMap;

use super::outcome::Mark;
use super::results::Part;
use super::table::{rate, share, table, tokens};
use super::{Outcome, Results, Tally};
use crate::output::summary::{count, grouped};
use crate::output::text::{BOLD, paint};
use crate::output::visible;
use crate::words::{first_few, shortened};

const MAX_REASON_CHARS: usize = 200;
/// A list of the changes that one problem stopped is cut here.
const MAX_NAMES: usize = 5;

/// `replay` gives the command that reviews one change again, from its case's name and its id.
pub fn render(results: &Results, replay: &dyn Fn(&str, &str) -> String) -> String {
    let changes = count(results.grouped_by(Outcome::id).len(), "change");
    let times = match results.rounds {
        1 => String::new(),
        rounds => format!(", {rounds} times each"),
    };
    let title = format!(
        "{changes}{times}, reviewed by {}",
        visible(&results.reviewer)
    );
    let mut parts = vec![paint(BOLD, &title) + "\n", overall(results)];
    parts.extend((results.rounds > 1).then(|| by_round(results)));
    // A breakdown with one row would only repeat the whole.
    parts.extend(
        results
            .breakdowns()
            .iter()
            .filter(|(_, parts)| parts.len() > 1)
            .map(|(name, parts)| parts_table(name, parts)),
    );
    parts.push(mistakes(
        "Missed",
        results,
        |outcome| &outcome.missed,
        replay,
    ));
    parts.push(mistakes(
        "False alarms",
        results,
        |outcome| &outcome.false_alarms,
        replay,
    ));
    parts.push(incomplete(results, replay));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// The headline figures, each with its name.
pub(super) fn figures(results: &Results) -> Vec<(&'static str, String)> {
    let tally = results.tally();
    vec![
        ("Precision", rate(tally.precision())),
        ("Recall", rate(tally.recall())),
        ("F1", rate(tally.f1())),
        ("Flaws found", tally.found.to_string()),
        ("Flaws missed", tally.missed.to_string()),
        ("False alarms", tally.false_alarms.to_string()),
        ("Pairs with both twins right", share(results.pairs_right())),
        (
            "Incomplete, counted apart",
            results.incomplete().to_string(),
        ),
        ("Tokens", tokens(results.usage())),
        ("Time", format!("{:.1} s", results.seconds)),
    ]
}

fn overall(results: &Results) -> String {
    let mut rows = vec![vec!["Overall".to_owned(), "(95% interval)".to_owned()]];
    rows.extend(
        figures(results)
            .into_iter()
            .map(|(name, figure)| vec![name.to_owned(), figure]),
    );
    table(&rows)
}

fn by_round(results: &Results) -> String {
    let part = |outcomes: Vec<&Outcome>| Part::of(Tally::of(outcomes.clone(), 1), &outcomes);
    let rounds = results.grouped_by(|outcome| outcome.round).into_iter();
    let parts = rounds.map(|(round, outcomes)| (round, part(outcomes)));
    let stable = share(results.stable());
    parts_table("round", &parts.collect())
        + &format!("Stable: {stable} changes ended the same way in every round.\n")
}

/// With no model, a part costs no token and too little time to show.
fn parts_table(name: &str, parts: &BTreeMap<impl ToString, Part>) -> String {
    let has_cost = parts.values().any(|part| part.usage.requests > 0);
    let mut heading = vec![format!("By {name}")];
    heading.extend(
        [
            "found",
            "missed",
            "false",
            "precision",
            "recall",
            "F1",
            "pairs",
        ]
        .map(String::from),
    );
    if has_cost {
        heading.extend(["tokens", "time"].map(String::from));
    }
    let mut rows = vec![heading];
    for (name, part) in parts {
        let Part {
            tally,
            pairs_right: pairs,
            usage,
            seconds,
        } = part;
        let mut row = vec![name.to_string()];
        row.extend([tally.found, tally.missed, tally.false_alarms].map(|count| count.to_string()));
        row.extend([tally.precision(), tally.recall(), tally.f1()].map(rate));
        row.push(format!("{}/{}", pairs.count, pairs.of));
        if has_cost {
            row.push(grouped(
                usage.prompt_tokens.saturating_add(usage.completion_tokens),
            ));
            row.push(format!("{seconds:.0} s"));
        }
        rows.push(row);
    }
    table(&rows)
}

fn mistakes(
    heading: &str,
    results: &Results,
    marks: fn(&Outcome) -> &Vec<Mark>,
    replay: &dyn Fn(&str, &str) -> String,
) -> String {
    let mut text = String::new();
    for (id, rounds) in results.grouped_by(Outcome::id) {
        let mut distinct: BTreeMap<_, (&Mark, u32)> = BTreeMap::new();
        for mark in rounds
            .iter()
            .filter(|outcome| outcome.is_complete())
            .flat_map(|outcome| marks(outcome))
        {
            distinct
                .entry((&mark.path, mark.line, &mark.class))
                .or_insert((mark, 0))
                .1 += 1;
        }
        for (mark, times) in distinct.values() {
            let how_often = match results.rounds {
                1 => String::new(),
                rounds => format!(", in {times} of {rounds} rounds"),
            };
            text += &indented(
                1,
                &format!(
                    "{id}: {} at {}:{}{how_often}",
                    mark.class, mark.path, mark.line
                ),
            );
            text += &indented(2, &shortened(&mark.text, MAX_REASON_CHARS));
        }
        if !distinct.is_empty() {
            text += &indented(2, &replay(&rounds[0].case, &id));
        }
    }
    section(heading, &text)
}

fn incomplete(results: &Results, replay: &dyn Fn(&str, &str) -> String) -> String {
    let mut text = String::new();
    for (problem, outcomes) in results.grouped_by(|outcome| outcome.problems.first().cloned()) {
        let Some(problem) = problem else { continue };
        let names = outcomes.iter().map(|outcome| outcome.id());
        text += &indented(1, &first_few(names, MAX_NAMES));
        text += &indented(2, &problem);
        text += &indented(2, &replay(&outcomes[0].case, &outcomes[0].id()));
    }
    section("Incomplete", &text)
}

pub(super) fn section(heading: &str, body: &str) -> String {
    match body {
        "" => String::new(),
        _ => format!("{}\n{body}", paint(BOLD, heading)),
    }
}

pub(super) fn indented(depth: usize, text: &str) -> String {
    crate::output::terminal_safe(&format!(
        "{}{}\n",
        "  ".repeat(depth),
        text.replace('\n', " ")
    ))
}
