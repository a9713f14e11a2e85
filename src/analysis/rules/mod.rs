//! What events mean. All that is known of one kind of flaw is in its file: which operands matter,
//! what the text before the input lets it do, and which checks rule it out.

pub mod backtracking;
mod code;
pub mod command;
pub mod credentials;
mod crypto;
mod disclosure;
mod flows;
pub mod guards;
mod html;
pub mod near_misses;
mod nosql;
pub mod notation;
mod path;
pub mod patterns;
pub mod prototype;
mod quoting;
pub mod shapes;
mod sql;
mod url;
mod verdict;

use std::borrow::Cow;

pub use flows::{Flow, FlowRule, judge_use, judge_value};
use rustc_hash::FxHashSet;
pub use verdict::Verdict;

use super::domain::doubt::Doubt;
use super::domain::events::{Events, Write};
use super::index::{Side, Site, Unit};
use super::specs::{Classes, Fix, Misuse, SafeFrom, SourceKind};

/// A flaw that needs no input.
pub struct Defect<'a> {
    pub rule: &'static str,
    pub site: Site<'a>,
    pub message: Cow<'static, str>,
    /// The link that was not seen, if one was not.
    pub depends_on: Option<Cow<'static, str>>,
    pub safe_from: Option<&'static SafeFrom>,
    pub verdict: Verdict,
    pub fix: &'static [Fix],
}

impl<'a> Defect<'a> {
    fn new(rule: &'static str, site: Site<'a>, message: impl Into<Cow<'static, str>>) -> Self {
        Self {
            rule,
            site,
            message: message.into(),
            depends_on: None,
            safe_from: None,
            verdict: Verdict::Flaw,
            fix: &[],
        }
    }

    fn of_row(site: Site<'a>, row: &'static Misuse) -> Option<Self> {
        (!row.protective || crypto::protects_something(site)).then(|| Self {
            verdict: match row.lead {
                true => Verdict::Doubtful(Doubt::SomeUsesOnly),
                false => Verdict::Flaw,
            },
            fix: &row.fix,
            depends_on: row.depends_on.as_deref().map(Cow::Borrowed),
            safe_from: row.safe_from.as_ref(),
            ..Self::new(row.rule.0.as_str(), site, row.message.as_str())
        })
    }
}

/// Each piece of input at each dangerous use, once for each verdict that it gets.
pub fn flows<'a>(events: &Events<'a>) -> Vec<Flow<'a>> {
    let mut seen = FxHashSet::default();
    let mut flows: Vec<_> = events.uses.iter().flat_map(judge_use).collect();
    flows.retain(|flow| {
        let (origin, sink) = (&flow.taint.origin, flow.sink);
        let route = flow.route.map(|route| (route.span, flow.entry));
        let input = (origin.token, origin.source.unit.id, origin.source.span);
        // A harmless flow is kept only to show, later, which protection a change took away.
        (flow.verdict != Verdict::Harmless || flow.taint.protection.is_some())
            && seen.insert((
                sink.unit.id,
                sink.span,
                flow.rule,
                flow.verdict,
                input,
                route,
            ))
    });
    shapes::settle_texts(&mut flows, events);
    near_misses::mark(&mut flows, events);
    flows
}

pub fn defects<'a>(unit: &'a Unit, events: &Events<'a>, flows: &[Flow<'a>]) -> Vec<Defect<'a>> {
    let misuses = events.misuses.iter();
    let mut defects: Vec<_> = misuses
        .filter_map(|&(site, row)| Defect::of_row(site, row))
        .collect();
    defects.extend(events.patterns.iter().filter_map(backtracking::defect));
    defects.extend(flows.iter().filter_map(path::partial_check));

    defects.extend(credentials::compared_literals(unit));
    defects
}

/// The writes of a request's input, each with the harm that it can do to code that reads it back.
pub fn harmful_writes<'e, 'a>(
    events: &'e Events<'a>,
) -> impl Iterator<Item = (&'e Write<'a>, Classes)> {
    let mut seen = FxHashSet::default();
    let writes = events.writes.iter();
    let judged = writes.map(|write| (write, flows::harms_once_stored(&write.taint)));
    judged.filter(move |(write, harms)| {
        let (site, origin) = (write.site, &write.taint.origin);
        origin.kind == SourceKind::Remote
            && *harms != Classes::NONE
            && seen.insert((site.unit.id, site.span, write.place, origin.token, *harms))
    })
}

/// Drops what the project's release of a library has made safe, and doubts it where that release is unknown.
pub fn apply_versions<'a>(
    side: Side<'a>,
    flows: &mut Vec<Flow<'a>>,
    defects: &mut Vec<Defect<'a>>,
) {
    let is_safe = |site: Site<'_>, from: &SafeFrom| {
        side.has_release(&site.unit.path, &from.package, &from.version)
    };
    let link = |SafeFrom { package, version }: &SafeFrom| {
        format!(
            "Whether `{package}` is older than {version}, which made this safe: no manifest or lock file says."
        )
    };
    flows.retain_mut(|flow| {
        let from = flow.row.and_then(|row| row.safe_from.as_ref());
        let Some(from) = from.filter(|_| flow.verdict != Verdict::Harmless) else {
            return true;
        };
        is_safe(flow.sink, from).map_or_else(
            || {
                flow.depend_on(link(from));
                true
            },
            |is_safe| !is_safe,
        )
    });
    defects.retain_mut(|defect| {
        let Some(from) = defect.safe_from else {
            return true;
        };
        is_safe(defect.site, from).map_or_else(
            || {
                defect.depends_on = Some(link(from).into());
                true
            },
            |is_safe| !is_safe,
        )
    });
}
