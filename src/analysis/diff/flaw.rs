//! One side's flaws in one form, whichever check found them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::identity::{Identity, place, tokens};
use crate::analysis::Options;
use crate::analysis::domain::events::Write;
use crate::analysis::domain::stores::Place;
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::trace::Note;
use crate::analysis::index::{Side, Site, Unit};
use crate::analysis::limits::Hits;
use crate::analysis::rules::shapes::names_of;
use crate::analysis::rules::{Defect, Flow, FlowRule, Verdict};
use crate::analysis::specs::{Class, Classes, Fix, SourceKind};
use crate::syntax::ir::{FuncId, Symbol};
use crate::words::quoted;

pub struct Flaw<'a> {
    pub rule: &'static str,
    pub site: Site<'a>,
    pub verdict: Verdict,
    pub message: String,
    /// With [`Verdict::Likely`], the link that was not seen, as a sentence.
    pub depends_on: Option<String>,
    /// A check on the way that almost stops it, and what gets past that.
    pub near_miss: Option<(Site<'a>, &'static str)>,
    pub input: Option<Input<'a>>,
    /// Of a flow.
    pub class: Option<Class>,
    /// The registration by which a request reaches it, where that was looked into.
    pub route: Option<Site<'a>>,
    pub fix: &'static [Fix],
    pub identity: Identity<'a>,
}

/// The input that makes a flow a flaw.
#[derive(Clone)]
pub struct Input<'a> {
    pub kind: SourceKind,
    pub source: Site<'a>,

    pub steps: Vec<(Site<'a>, Note)>,
    pub protection: Option<Site<'a>>,
    /// Where stored data was read from.
    pub read_from: Option<Place>,
}

impl<'a> Input<'a> {
    fn of(taint: &Taint<'a>) -> Self {
        let (origin, steps) = (&taint.origin, taint.trace.steps());
        Self {
            kind: origin.kind,
            source: steps.first().map_or(origin.source, |(site, _)| *site),

            steps,
            protection: taint.protection,
            read_from: origin.place(),
        }
    }

    /// Where it is left for a later request, if it is.
    fn stored_at(&self) -> Option<(Site<'a>, Place)> {
        self.steps.iter().find_map(|(site, note)| match note {
            Note::Stored(place) => Some((*site, *place)),
            _ => None,
        })
    }

    fn subject(&self) -> String {
        let code = quoted(self.source.code());
        match (self.kind, self.stored_at()) {
            (_, Some((_, place))) => format!("Input from {code} is kept in {place}, and later"),
            (SourceKind::Remote, _) => format!("Input from {code}"),
            (SourceKind::Api, _) => format!("The parameter {code}"),
            (SourceKind::Unseen, _) => format!("The value of {code}"),
            (SourceKind::Error, _) => "The text of an internal error".to_owned(),
            (SourceKind::Stored, _) => format!("Data from {code}"),
        }
    }
}

/// Input that a request leaves in the session or a table.
pub struct Stored<'a> {
    pub place: Place,
    pub harms: Classes,
    pub input: Input<'a>,
    pub source_key: String,
}

impl<'a> Stored<'a> {
    pub fn of((write, harms): (&Write<'a>, Classes)) -> Self {
        let mut input = Input::of(&write.taint);
        input.steps.push((write.site, Note::Stored(write.place)));
        Self {
            place: write.place,
            harms,
            input,
            source_key: write.taint.origin.key(),
        }
    }
}

/// What one file's analysis found.
#[derive(Default)]
pub struct Analysis<'a> {
    pub flaws: Vec<Flaw<'a>>,
    /// What the open runs of its suspects added.
    pub suspected: Vec<Flaw<'a>>,
    pub stored: Vec<Stored<'a>>,
    pub suspects: BTreeSet<Option<FuncId>>,
    pub handlers: FxHashSet<FuncId>,
    /// Each route to a handler in another file, with that file.
    pub routed: Vec<(Site<'a>, &'a Unit)>,
    /// The other files whose code it uses, and those that it could not read, with the cause.
    pub files: BTreeSet<&'a str>,
    pub unread: BTreeMap<String, String>,
    pub limits: Hits,
    pub stopped: Option<String>,
    /// Functions that the change does not touch were left out.
    pub is_partial: bool,
    pub is_test: bool,
}

impl<'a> Analysis<'a> {
    pub fn all_flaws(&self) -> impl Iterator<Item = &Flaw<'a>> {
        self.flaws.iter().chain(&self.suspected)
    }
}

/// By the file's name in the head.
pub type Analyses<'a> = BTreeMap<String, Analysis<'a>>;

impl<'a> Flaw<'a> {
    pub fn new(side: Side<'a>, rule: &'static str, site: Site<'a>, message: String) -> Self {
        let identity = Identity {
            path: side.head_path(site.unit),
            function: place(site),
            code: tokens(site),
            ..Identity::default()
        };
        Self {
            rule,
            site,
            verdict: Verdict::Flaw,
            message,
            depends_on: None,
            near_miss: None,
            input: None,
            class: None,
            route: None,
            fix: &[],
            identity,
        }
    }

    pub fn of_flow(side: Side<'a>, flow: &Flow<'a>) -> Self {
        let input = Input::of(&flow.taint);
        let source = input.source;
        let message = message(&input, flow.class, flow.sink_name);
        let mut flaw = Self::new(side, flow.rule, flow.sink, message);
        flaw.verdict = flow.verdict;
        (flaw.fix, flaw.route) = (flow.row.map_or(&[][..], |row| &row.fix), flow.route);
        flaw.depends_on = flow.depends_on.as_deref().map(str::to_owned);
        if input.kind.is_of_unknown_origin() {
            let name = quoted(
                names_of(&flow.taint)
                    .first()
                    .map_or(source.code(), |name| name.as_str()),
            );
            if let Some(shape) = flow.shape {
                flaw.message = format!("{name} {shape}. Can a user choose it?");
            }
            flaw.depends_on = Some(match input.kind {
                SourceKind::Api => format!("Whether a caller passes a user's text as {name}."),
                SourceKind::Stored => format!(
                    "Whether a user can write what {} reads.",
                    quoted(source.code())
                ),
                _ => format!(
                    "Whether {} can hold a user's text: where it is set was not seen.",
                    quoted(source.code())
                ),
            });
        }
        flaw.near_miss = flow.near_miss;
        flaw.identity.sink = flow.sink_name;
        for (site, _) in input
            .steps
            .iter()
            .filter(|(site, note)| *note == Note::Built && !flow.sink.contains(*site))
        {
            flaw.identity.code += &tokens(*site);
        }
        flaw.identity.source_function = place(source);
        flaw.identity.source_key = flow.taint.origin.key();
        (flaw.input, flaw.class) = (Some(input), Some(flow.class));
        flaw
    }

    /// A parameter's flow, whose path starts where a caller that was found by name gets `input`.
    pub fn of_supplied(side: Side<'a>, flow: &Flow<'a>, input: &Taint<'a>) -> Self {
        let (own, supplied) = (Self::of_flow(side, flow), Input::of(input));
        let function = flow
            .taint
            .origin
            .function
            .map(|id| flow.taint.origin.source.unit.module[id].name);
        let link = format!(
            "Whether the call of {} on this path runs this function: it was matched by name.",
            quoted(&function.unwrap_or_default())
        );
        Self {
            verdict: Verdict::Likely,
            message: message(&supplied, flow.class, flow.sink_name),
            depends_on: Some(link),
            input: own.input.clone().map(|parameter| Input {
                steps: supplied.steps,
                ..parameter
            }),
            ..own
        }
    }

    /// This use of stored data, as a flow from the request that stored it.
    pub fn fed_by(&self, stored: &Stored<'a>) -> Option<Self> {
        let mut input = stored.input.clone();
        let read = self.input.as_ref()?.steps.iter();
        input.steps.extend(read.map(|&(site, note)| match note {
            Note::Source => (site, Note::ReadBack),
            _ => (site, note),
        }));
        Some(Self {
            verdict: Verdict::Flaw,
            depends_on: None,
            message: message(&input, self.class?, self.identity.sink),
            identity: Identity {
                source_function: place(input.source),
                source_key: stored.source_key.clone(),
                ..self.identity.clone()
            },
            input: Some(input),
            ..*self
        })
    }

    pub fn of_defect(side: Side<'a>, defect: &Defect<'a>) -> Self {
        let flaw = Self {
            verdict: defect.verdict,
            fix: defect.fix,
            ..Self::new(side, defect.rule, defect.site, defect.message.to_string())
        };
        match &defect.depends_on {
            Some(link) => flaw.depending_on(link.to_string()),
            None => flaw,
        }
    }

    /// The same flaw at `medium` confidence. `link` is a sentence that names what was not seen.
    pub fn depending_on(self, link: String) -> Self {
        Self {
            verdict: self.verdict.max(Verdict::Likely),
            depends_on: Some(link),
            ..self
        }
    }

    /// Every place that it passes.
    pub fn sites(&self) -> impl DoubleEndedIterator<Item = Site<'a>> {
        let steps = self.input.iter().flat_map(|input| &input.steps);
        // A route's first line stands for it, since it may hold the whole handler.
        let route = self.route.map(Site::first_line);
        route
            .into_iter()
            .chain(steps.map(|(site, _)| *site))
            .chain([self.site])
    }

    /// Where its input is written to a table, to be read back by a later request.
    pub fn written_to_table(&self) -> Option<Site<'a>> {
        let (site, place) = self.input.as_ref()?.stored_at()?;
        place.table().map(|_| site)
    }

    /// Whether it is a finding, may be one if the base protected it, or is a lead for a model.
    pub fn can_be_shown(&self, options: &Options) -> bool {
        let is_lead = options.for_model && matches!(self.verdict, Verdict::Doubtful(_));
        self.verdict.is_reported() || self.verdict.is_certain() || is_lead
    }

    pub fn kind(&self) -> Option<SourceKind> {
        self.input.as_ref().map(|input| input.kind)
    }
}

fn message(input: &Input<'_>, class: Class, sink: Symbol) -> String {
    let through = match &*sink {
        "" | "[]=" => String::new(),
        name => format!(" through {}", quoted(name)),
    };
    format!(
        "{} reaches {}{through}.",
        input.subject(),
        FlowRule::of(class).destination
    )
}
