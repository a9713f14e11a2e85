//! Finding regular expressions that backtrack exponentially.
//!
//! That happens when the pattern can get from some position back to itself in two ways on the same
//! text, and can then still fail.

use rustc_hash::FxHashSet;

use super::Defect;
use crate::analysis::domain::events::PatternUse;
use crate::analysis::domain::regex::{CharSet, Regex};
use crate::analysis::domain::safety::Safety;
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::value::Value;
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::analysis::specs::{Guess, SourceKind};
use crate::words::has_word;

pub fn defect<'a>(used: &PatternUse<'a>) -> Option<Defect<'a>> {
    const MESSAGE: &str = "This pattern can match the same text in exponentially many ways, so a short input that \
        almost matches keeps it busy for hours.";
    if used.meets_input {
        const SLOW: &str = "This pattern takes quadratic time on a long run of one character that then fails to match, and it is run on input.";
        return is_quadratic(&used.pattern, used.is_anchored).then(|| Defect {
            depends_on: Some(
                "Whether a client can send tens of thousands of characters here.".into(),
            ),
            ..Defect::new("quadratic-regex", used.site, SLOW)
        });
    }
    let is_flawed =
        may_be_exponential(&used.pattern) && is_exponential(&used.pattern, used.is_anchored);
    is_flawed.then(|| Defect::new("exponential-regex", used.site, MESSAGE))
}

/// Whether an attacker may choose the subject of a match. A sanitizer exists to be given such text.
pub fn meets_long_input(subject: &Value<'_>, site: Site<'_>) -> bool {
    let file = site.unit.path.rsplit('/').next().unwrap_or_default();
    subject.taints.iter().any(may_be_long)
        || subject.constants.is_empty() && Guess::Cleaner.fits(file)
}

/// Whether it is a request's input that no check has narrowed. A header or a path is too short to matter.
fn may_be_long(taint: &Taint<'_>) -> bool {
    taint.origin.kind == SourceKind::Remote
        && taint.safety() == Safety::default()
        && taint.protection.is_none()
        && !has_word(
            &taint.origin.key(),
            "header* cookie* params url path query* args get server",
        )
}

/// Whether a search starts over within one run of characters (`\s+$`), or two repeats share one (`\d+\.?\d*x`).
fn is_quadratic(pattern: &str, is_anchored: bool) -> bool {
    let Some(Regex::Sequence(parts)) =
        Regex::parse(pattern).filter(|_| !pattern.contains("(?<") && !pattern.contains("\\b"))
    else {
        return false;
    };
    let run = |part: &Regex| match part {
        Regex::Repeat {
            inner, most: None, ..
        } => match **inner {
            Regex::One(set) => Some(set),
            _ => None,
        },
        _ => None,
    };
    let is_optional = |part: &&Regex| matches!(part, Regex::Repeat { least: 0, .. });
    let ends_anchored = matches!(parts.last(), Some(Regex::End));
    // A dot matches on to the end, and so never fails.
    let restarts = !is_anchored
        && ends_anchored
        && parts.len() == 2
        && run(&parts[0]).is_some_and(|set| set.count_ones() < 100);
    let shares_run = |(at, part): (usize, &Regex)| {
        let between = parts[at + 1..].iter().take_while(is_optional).count();
        let mut next = parts.iter().enumerate().skip(at + 1).take(between + 1);
        run(part).is_some_and(|set| {
            next.any(|(later, other)| {
                run(other).is_some_and(|other| set & other != 0 && other.count_ones() < 100)
                    && !parts[later + 1..].iter().all(|rest| is_optional(&rest))
            })
        })
    };
    restarts || parts.iter().enumerate().any(shares_run)
}

/// A quick test: only a repeated group can be exponential. Possessive and atomic forms and look-ahead
/// are how people cure it, and the automaton below cannot express them.
fn may_be_exponential(pattern: &str) -> bool {
    let has = |parts: &[&str]| parts.iter().any(|part| pattern.contains(part));
    has(&[")*", ")+", "){"])
        && !has(&[
            "++", "*+", "?+", "(?>", "(?!", "(?=", "(?<!", "(?<=", "\\b", "\n",
        ])
}

/// `is_anchored` says that the caller matches the whole text.
fn is_exponential(pattern: &str, is_anchored: bool) -> bool {
    let Some(regex) = Regex::parse(pattern) else {
        return false;
    };
    let mut automaton = Automaton::default();
    let whole = automaton.add(&regex);
    let can_fail = |position: &usize| is_anchored || !whole.last.contains(position);
    Limit::PatternPositions.allows(automaton.sets.len())
        && (0..automaton.sets.len())
            .filter(can_fail)
            .any(|position| automaton.is_ambiguous_at(position, &can_fail))
}

/// One state for each character of the pattern. A successor is listed once for each way to reach it.
#[derive(Default)]
struct Automaton {
    sets: Vec<CharSet>,
    successors: Vec<Vec<usize>>,
}

#[derive(Default)]
struct Fragment {
    first: Vec<usize>,
    last: Vec<usize>,
    is_required: bool,
}

impl Automaton {
    fn add(&mut self, regex: &Regex) -> Fragment {
        match regex {
            _ if self.sets.len() > Limit::PatternPositions.value() => Fragment::default(),
            Regex::One(set) => self.position(*set),
            Regex::End => self.position(0),
            Regex::Start => Fragment::default(),
            Regex::Sequence(parts) => parts.iter().fold(Fragment::default(), |start, part| {
                self.then(start, part, true)
            }),
            Regex::Choice(choices) => {
                let fragments: Vec<_> = choices.iter().map(|choice| self.add(choice)).collect();
                Fragment {
                    first: fragments
                        .iter()
                        .flat_map(|fragment| fragment.first.clone())
                        .collect(),
                    last: fragments
                        .iter()
                        .flat_map(|fragment| fragment.last.clone())
                        .collect(),
                    is_required: fragments.iter().all(|fragment| fragment.is_required),
                }
            }
            Regex::Repeat {
                inner,
                least,
                most: None,
            } => {
                let fragment = self.add(inner);
                self.link(&fragment.last, &fragment.first);
                Fragment {
                    is_required: fragment.is_required && *least > 0,
                    ..fragment
                }
            }
            Regex::Repeat {
                inner,
                least,
                most: Some(most),
            } => {
                let required = (0..*least.min(&4)).fold(Fragment::default(), |start, _| {
                    self.then(start, inner, true)
                });
                if most > least {
                    self.then(required, inner, false)
                } else {
                    required
                }
            }
        }
    }

    fn position(&mut self, set: CharSet) -> Fragment {
        self.sets.push(set);
        self.successors.push(Vec::new());
        let only = vec![self.sets.len() - 1];
        Fragment {
            first: only.clone(),
            last: only,
            is_required: true,
        }
    }

    fn then(&mut self, mut start: Fragment, next: &Regex, is_required: bool) -> Fragment {
        let mut next = self.add(next);
        next.is_required &= is_required;
        self.link(&start.last, &next.first);
        if !start.is_required {
            start.first.extend(&next.first);
        }
        if !next.is_required {
            next.last.extend(&start.last);
        }
        Fragment {
            first: start.first,
            last: next.last,
            is_required: start.is_required || next.is_required,
        }
    }

    fn link(&mut self, from: &[usize], to: &[usize]) {
        from.iter()
            .for_each(|&from| self.successors[from].extend(to));
    }

    /// Walks two paths from `start` on the same text, looking for a return after they have parted.
    fn is_ambiguous_at(&self, start: usize, can_fail: &impl Fn(&usize) -> bool) -> bool {
        let mut seen = FxHashSet::default();
        let mut pending = vec![(start, start, false)];
        let mut moves = 0;
        while let Some((left, right, parted)) = pending
            .pop()
            .filter(|_| Limit::PatternMoves.has_room(moves))
        {
            for (left_way, &a) in self.successors[left].iter().enumerate() {
                for (right_way, &b) in self.successors[right].iter().enumerate() {
                    moves += 1;
                    let next = (a, b, parted || left_way != right_way);
                    if self.sets[a] & self.sets[b] & !1 != 0
                        && can_fail(&a)
                        && can_fail(&b)
                        && seen.insert(next)
                    {
                        pending.push(next);
                    }
                }
            }
        }
        seen.contains(&(start, start, true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ambiguous_repeats_are_exponential_and_delimited_ones_are_not() {
        for pattern in [
            r"^(a+)+$",
            r"^(\w+\s?)*$",
            r"([0-9]+)+#",
            r"^(\w|\d)*!",
            r"^(a|aa)+$",
            r"^(.*,)*x",
        ] {
            assert!(
                may_be_exponential(pattern) && is_exponential(pattern, false),
                "{pattern}"
            );
        }
        for pattern in [
            r"^(\w+\.)+\w+$",
            r"^[a-z]+(-[a-z]+)*$",
            r"(a+)+",
            r#"^"([^"\\]|\\.)*"$"#,
            r"^(\d{3})+$",
            r"^(ab|ac)*$",
        ] {
            assert!(!is_exponential(pattern, false), "{pattern}");
        }
        assert!(is_exponential("(a+)+", true));
    }
}
