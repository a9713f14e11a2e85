//! Comparing a function's summaries in base and head. Only when it got worse are its callers at risk.

use std::collections::BTreeMap;

use crate::analysis::domain::origin::Formal;
use crate::analysis::domain::safety::{Fact, Safety};
use crate::analysis::domain::summary::Summary;
use crate::analysis::domain::taint::Taint;
use crate::analysis::index::Site;
use crate::analysis::rules::{self, guards};
use crate::analysis::specs::{Class, Classes, SourceKind};

/// One way in which input leaves a function, or in which its callers learn of it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Outlet {
    /// Its nth dangerous use of a class.
    Use(Class, usize),
    /// It is returned, or written to what a formal holds.
    Value {
        to: Option<Formal>,
        from: Inlet,
        is_spliced: bool,
    },
    /// What is known of a formal once the function has returned, or returned this truth.
    Check(Formal, Option<bool>),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Inlet {
    Formal(Formal),
    /// A source that the function reads itself, by its name.
    Source(SourceKind, String),
}

/// How safe input is at each outlet. An absent outlet is safe.
#[derive(Default)]
pub struct Behaviour(BTreeMap<Outlet, Safety>);

impl Behaviour {
    pub fn of<'a>(summary: &Summary<'a>, function: Site<'a>) -> Self {
        let mut behaviour = Self::default();
        let mut counts = BTreeMap::<Class, usize>::new();
        let mut flows: Vec<_> = summary.uses.iter().flat_map(rules::judge_use).collect();

        flows.retain(|flow| flow.verdict.is_reported() && flow.taint.origin.placeholder.is_some());
        for flow in flows {
            let count = counts.entry(flow.class).or_default();
            behaviour.add(Outlet::Use(flow.class, *count), Safety::default());
            *count += 1;
        }
        let written = summary
            .writes
            .iter()
            .map(|(formal, value)| (Some(*formal), value));
        for (to, value) in written.chain([(None, &summary.result)]) {
            for taint in value.deep_taints() {
                let escaped = taint
                    .escaped
                    .iter()
                    .fold(Classes::NONE, |all, &classes| all | classes);
                let outlet = Outlet::Value {
                    to,
                    from: inlet(&taint),
                    is_spliced: taint.before.is_some(),
                };
                behaviour.add(outlet, taint.safety().with(Safety::proving(escaped)));
            }
        }
        let proof = guards::proof_of(&summary.result, function);
        for placeholder in &summary.placeholders {
            let is_about = |fact: &&Fact<'a>| {
                placeholder
                    .steps_to(fact.token)
                    .is_some_and(|steps| steps.is_empty())
            };
            for (truth, facts) in [
                (None, &summary.proves),
                (Some(true), &proof.if_true),
                (Some(false), &proof.if_false),
            ] {
                let shown = facts
                    .iter()
                    .filter(is_about)
                    .fold(Safety::default(), |all, fact| all.with(fact.safety));
                behaviour.add(Outlet::Check(placeholder.formal, truth), shown);
            }
        }
        behaviour
    }

    fn add(&mut self, outlet: Outlet, safety: Safety) {
        // What is only doubted makes no finding, so it is not worth a search.
        let safety = safety.with(Safety::proving(safety.doubted));
        self.0
            .entry(outlet)
            .and_modify(|known| *known = known.meet(safety))
            .or_insert(safety);
    }

    pub fn is_worse_than(&self, before: &Self) -> bool {
        let was = |outlet| before.0.get(outlet).copied().unwrap_or(Safety::HARMLESS);
        self.0
            .iter()
            .any(|(outlet, safety)| !safety.covers(was(outlet)))
    }

    /// Whether it does worse than a call of a function that is not there, which only hands input on.
    pub fn is_worse_than_absence(&self) -> bool {
        self.0.iter().any(|(outlet, safety)| match outlet {
            Outlet::Use(..) => true,
            Outlet::Value {
                to: None,
                from,
                is_spliced,
            } => {
                let is_request = matches!(from, Inlet::Source(SourceKind::Remote, _));
                (is_request || *is_spliced && matches!(from, Inlet::Formal(Formal::Parameter(_))))
                    && *safety != Safety::HARMLESS
            }
            Outlet::Value { .. } | Outlet::Check(..) => false,
        })
    }
}

fn inlet(taint: &Taint<'_>) -> Inlet {
    let root = taint.origin.lineage().last().unwrap_or(&taint.origin);
    match &root.placeholder {
        Some(placeholder) => Inlet::Formal(placeholder.formal),
        None => Inlet::Source(root.kind, root.key()),
    }
}
