//! One flow in words: its source, its steps and its verdict.

use rustc_hash::FxHashSet;

use super::suggestion::{RowKind, suggest};
use super::{Page, Seen, location};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::trace::Note;
use crate::analysis::rules::{Flow, FlowRule, Verdict};
use crate::analysis::specs::SourceKind;

/// Each flow once, though several runs saw it.
pub(super) fn distinct<'s, 'a>(seen: &'s Seen<'a>) -> Vec<&'s Flow<'a>> {
    let mut flows: Vec<_> = seen.flows.iter().collect();
    flows.sort_by_key(|flow| {
        let origin = &flow.taint.origin;
        (flow.verdict, origin.kind, location(origin.source))
    });
    let mut shown = FxHashSet::default();
    flows.retain(|flow| {
        let ends = [flow.taint.origin.source, flow.sink].map(|site| (location(site), site.span));
        shown.insert((ends, flow.class, flow.verdict))
    });
    flows
}

pub(super) fn describe(page: &mut Page<'_>, flow: &Flow<'_>) {
    let (taint, steps) = (&flow.taint, flow.taint.trace.steps());
    let source = page.code_at(steps.first().map_or(taint.origin.source, |(site, _)| *site));
    let kind = match taint.origin.kind {
        SourceKind::Remote => "Input from",
        SourceKind::Api => "The parameter",
        SourceKind::Unseen => "A value from unseen code,",
        SourceKind::Stored => "Stored data from",
        SourceKind::Error => "An error from",
    };
    page.line(1, format!("{kind} {source}"));
    for (site, note) in steps.iter().filter(|(_, note)| *note != Note::Source) {
        page.line(2, format!("{}: {}", location(*site), note.describe(*site)));
    }
    page.line(2, verdict(page, flow));
    let Some((doubt, site)) = taint
        .doubt
        .filter(|&(own, _)| flow.verdict == Verdict::Doubtful(own))
    else {
        return;
    };
    page.line(2, format!("That is {}.", page.code_at(site)));
    let protects = match doubt {
        Doubt::NamedLikeValidator => RowKind::Guard(flow.class),
        Doubt::UnknownCall | Doubt::NamedLikeSanitizer => RowKind::Sanitizer(flow.class),
        _ => return,
    };
    suggest(page, 2, site, RowKind::Propagator);
    suggest(page, 2, site, protects);
}

fn verdict(page: &Page<'_>, flow: &Flow<'_>) -> String {
    match flow.verdict {
        Verdict::Flaw => {
            let destination = FlowRule::of(flow.class).destination;
            format!("A flaw: it reaches {destination}, and nothing shows it safe.")
        }
        Verdict::Likely => match flow.shape {
            Some(shape) => format!(
                "It {shape}. That is a question, unless every caller is shown to pass a safe value."
            ),
            None => format!(
                "A question. It depends on: {}",
                flow.depends_on.as_deref().unwrap_or_default()
            ),
        },
        Verdict::Harmless => match flow.taint.protection {
            Some(check) => format!("Stopped by the check or sanitizer {}.", page.code_at(check)),
            None => "Harmless: its kind, or the text before it, rules this flaw out.".into(),
        },
        Verdict::Latent => {
            "It would be a flaw if a request filled it, and none is known to.".into()
        }
        Verdict::Doubtful(doubt) => format!("Only a lead: {}.", doubt.reason()),
    }
}
