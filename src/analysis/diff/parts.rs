//! Dividing a whole tree into parts, so that the IR of one is freed before the next is lowered.
//!
//! A part's files may call any other, which is then lowered for it too. Its flaws outlive it, with
//! copies of the files that they pass, and are joined and grouped with those of all other parts.

use super::flaw::{Analysis, Flaw, Input, Stored};
use super::identity::Identity;
use super::second_order;
use crate::analysis::index::{Project, Site};
use crate::change::ChangedFile;

/// About 200,000 lines. Their IR takes some ten times as much.
const CODE_BYTES_PER_PART: usize = 8 << 20;

/// Neighbours stay together, since they use the same code.
pub fn divide<'f, 'c>(files: &'f [&'c ChangedFile]) -> impl Iterator<Item = &'f [&'c ChangedFile]> {
    let mut bytes = 0;
    files.split_inclusive(move |file| {
        let code = file.head.as_ref().filter(|_| crate::analysis::reads(file));
        bytes += code.map_or(0, |text| text.as_str().len());
        let is_full = bytes >= CODE_BYTES_PER_PART;
        if is_full {
            bytes = 0;
        }
        is_full
    })
}

/// Moves a part's results to the project that outlives it.
#[derive(Clone, Copy)]
pub struct Keeper<'a>(pub &'a Project<'a>);

impl<'a> Keeper<'a> {
    pub fn analysis(self, analysis: Analysis<'_>) -> Analysis<'a> {
        let is_needed = |flaw: &Flaw<'_>| {
            self.0.options.for_model
                || flaw.verdict.is_reported()
                || second_order::read_from(flaw).is_some()
        };
        let keep = |flaws: Vec<Flaw<'_>>| {
            let needed = flaws.into_iter().filter(is_needed);
            needed.map(|flaw| self.flaw(flaw)).collect()
        };
        let stored = analysis.stored.into_iter().map(|stored| Stored {
            place: stored.place,
            harms: stored.harms,
            input: self.input(stored.input),
            source_key: stored.source_key,
        });
        Analysis {
            flaws: keep(analysis.flaws),
            suspected: keep(analysis.suspected),
            stored: stored.collect(),
            ..Analysis::default()
        }
    }

    fn flaw(self, flaw: Flaw<'_>) -> Flaw<'a> {
        let (site, identity) = (self.site(flaw.site), flaw.identity);
        Flaw {
            rule: flaw.rule,
            site,
            verdict: flaw.verdict,
            message: flaw.message,
            depends_on: flaw.depends_on,
            near_miss: flaw
                .near_miss
                .map(|(check, gets_past)| (self.site(check), gets_past)),
            input: flaw.input.map(|input| self.input(input)),
            class: flaw.class,
            route: flaw.route.map(|route| self.site(route)),
            fix: flaw.fix,
            identity: Identity {
                path: &site.unit.path,
                function: identity.function,
                sink: identity.sink,
                code: identity.code,
                source_function: identity.source_function,
                source_key: identity.source_key,
            },
        }
    }

    fn input(self, input: Input<'_>) -> Input<'a> {
        let steps = input.steps.into_iter();
        Input {
            kind: input.kind,
            source: self.site(input.source),
            steps: steps.map(|(site, note)| (self.site(site), note)).collect(),
            protection: input.protection.map(|site| self.site(site)),
            read_from: input.read_from,
        }
    }

    fn site(self, site: Site<'_>) -> Site<'a> {
        Site {
            unit: self.0.adopt(site.unit),
            span: site.span,
        }
    }
}
