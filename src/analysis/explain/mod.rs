//! Saying why a line was or was not reported.
//!
//! The file is run again with the line's function watched, and so are the files that call that
//! function or render that template. What the rules made of each flow is then put into words.

mod flows;
mod limits;
mod suggestion;
mod uses;

use std::collections::BTreeSet;
use std::fmt::Write;

use super::access;
use super::diff::{flows_of, open_runs, plan_for_product};
use super::domain::events::Watched;
use super::entries::reach::{self, Caller};
use super::entries::role;
use super::eval::{Evaluator, Plan};
use super::index::{Project, Side, Site, Unit, Version};
use super::limits::Hits;
use super::rules::{self, Defect, Flow};
use crate::change::Text;
use crate::syntax::ir::{FuncId, Span};
use crate::syntax::{self, Language};
use crate::words::quoted;

/// What to explain, and what to show beside the flows.
pub struct Question<'q> {
    pub path: &'q str,
    pub line: u32,
    pub shows_ir: bool,
    pub shows_callers: bool,
    pub shows_entry_points: bool,
    /// Gives a file's text with its secrets masked, and its lines where they were.
    pub mask: &'q (dyn Fn(&str, &str) -> String + Sync),
}

/// All that the watched runs saw.
#[derive(Default)]
struct Seen<'a> {
    watched: Vec<(Site<'a>, Watched<'a>)>,
    flows: Vec<Flow<'a>>,
    defects: Vec<Defect<'a>>,
    /// Of the runs as a whole.
    limits: Hits,
    unread: BTreeSet<String>,
}

/// The explanation as it is being written.
struct Page<'q> {
    question: &'q Question<'q>,
    text: String,
}

impl Page<'_> {
    fn heading(&mut self, text: impl AsRef<str>) {
        let _ = writeln!(self.text, "\n{}", text.as_ref());
    }

    fn line(&mut self, depth: usize, text: impl AsRef<str>) {
        for line in text.as_ref().lines() {
            let _ = writeln!(self.text, "{}{line}", "  ".repeat(depth));
        }
    }

    fn is_asked(&self, site: Site<'_>) -> bool {
        site.unit.path == self.question.path && site.lines().contains(&self.question.line)
    }

    /// The code, or its masked line where it may hold a secret.
    fn code(&self, site: Site<'_>) -> String {
        let text = &site.unit.text;
        let masked = (self.question.mask)(&site.unit.path, text.as_str());
        let masked = Text::decode(masked.as_bytes());
        match masked.lines(site.lines()) == text.lines(site.lines()) {
            true => quoted(site.code()),
            false => quoted(masked.line(site.line())),
        }
    }

    fn code_at(&self, site: Site<'_>) -> String {
        format!("{} at {}", self.code(site), location(site))
    }
}

fn location(site: Site<'_>) -> String {
    format!("{}:{}", site.unit.path, site.line())
}

pub fn explain<'a>(project: &'a Project<'a>, question: &Question<'_>) -> String {
    let side = project.side(Version::Head);
    let mut page = Page {
        question,
        text: String::new(),
    };
    let unit = match side.load(question.path) {
        Ok(unit) => unit,
        Err(failure) => {
            let cause = failure
                .cause()
                .unwrap_or("it is in no language that the analysis reads");
            page.heading(format!("No flow is followed through this file: {cause}."));
            return page.text;
        }
    };
    let bytes = unit.text.byte_range(question.line..=question.line);
    let line = unit.text.line(question.line);
    let start = bytes.start + line.len() - line.trim_start().len();
    let function = unit.function_at(Span::empty(start as u32));
    let around: Vec<_> = std::iter::successors(function, |&id| unit.module[id].parent).collect();
    let named = around
        .iter()
        .copied()
        .find(|&id| !unit.module[id].name.is_empty());
    let callers = named
        .or(around.last().copied())
        .map(|id| reach::callers(side, unit, id))
        .unwrap_or_default();

    if role::is_test(side, unit) {
        page.heading("This file is a test, so a flaw in it is only a lead.");
    }
    if unit
        .module
        .gaps
        .iter()
        .any(|&(span, _)| page.is_asked(Site { unit, span }))
    {
        page.heading("This line is lost to a syntax error, or is nested too deeply.");
    }
    let span = around
        .last()
        .map_or(Span::of(0..unit.text.as_str().len()), |&id| {
            unit.module[id].span
        });
    let (seen, limits) = Hits::during(|| watch(side, Site { unit, span }, &callers));
    let seen = Seen { limits, ..seen };
    uses::describe(&mut page, &seen);
    limits::describe(&mut page, &seen);

    let handler = named.filter(|&id| Evaluator::new(side, unit).is_entry_point(unit, id));
    show_access(
        &mut page,
        access::checks_at(
            side,
            unit,
            question.line,
            handler.map(|id| unit.qualified_name(id)),
        ),
    );
    if question.shows_callers {
        let direct = callers.iter().filter(|caller| caller.distance == 1);
        list_callers(&mut page, "Callers, by name", direct);
    }
    if question.shows_entry_points {
        show_entry_points(&mut page, side, unit, &around, &callers);
    }
    if question.shows_ir {
        show_ir(&mut page, unit, around.last().copied());
    }
    page.text
}

/// `around` are the functions that the line is in.
fn show_entry_points<'a>(
    page: &mut Page<'_>,
    side: Side<'a>,
    unit: &'a Unit,
    around: &[FuncId],
    callers: &[Caller<'a>],
) {
    let mut evaluator = Evaluator::new(side, unit);
    let own = around
        .iter()
        .find(|&&id| evaluator.is_entry_point(unit, id))
        .map(|&id| Caller {
            site: Site {
                unit,
                span: unit.module[id].span,
            }
            .first_line(),
            function: Some(id),
            distance: 0,
            is_entry_point: true,
        });
    let others = callers.iter().filter(|caller| caller.is_entry_point);
    list_callers(
        page,
        "Entry points that may reach it",
        own.iter().chain(others),
    );
}

fn show_access(page: &mut Page<'_>, found: Option<access::LineChecks<'_>>) {
    let Some(found) = found else { return };
    let name = quoted(&found.name);
    page.heading(match found.checks.is_empty() {
        true => format!("No check was seen before this line of {name}."),
        false => format!("Before this line of {name}:"),
    });
    for (site, kind) in found.checks {
        page.line(1, format!("{kind}: {}", page.code_at(site)));
    }
    for site in found.scopes {
        page.line(1, format!("its query is narrowed by {}", page.code(site)));
    }
}

fn watch<'a>(side: Side<'a>, watched: Site<'a>, callers: &[Caller<'a>]) -> Seen<'a> {
    let renderers = side.renderers_of(&watched.unit.path);
    let mut roots = vec![watched.unit];
    let others = callers.iter().map(|caller| caller.site.unit);
    for unit in others.chain(renderers.iter().filter_map(|path| side.unit(path))) {
        if !roots.contains(&unit) {
            roots.push(unit);
        }
    }
    let function = watched.unit.function_at(watched.span);
    let outermost = std::iter::successors(function, |&id| watched.unit.module[id].parent).last();
    let (flows, defects) = open_runs(side, watched.unit, &[outermost]);
    let flows = flows
        .into_iter()
        .filter(|flow| flow.shape.is_some() || flow.taint.protection.is_some());
    let mut seen = Seen {
        flows: flows.collect(),
        defects,
        ..Seen::default()
    };
    let embedded = side.embedded(watched.unit);
    for root in roots.into_iter().chain(embedded) {
        let plan = plan_for_product(
            side,
            root,
            Plan {
                watched: Some(watched),
                ..Plan::default()
            },
        );
        let mut evaluator = Evaluator::new(side, root);
        let events = match Some(root) == embedded {
            true => evaluator.analyse_embedded(root, plan.clone()),
            false => evaluator.analyse(root, plan.clone()),
        };
        let mut flows = flows_of(side, root, &plan, &events);
        seen.defects.extend(rules::defects(root, &events, &flows));
        // A review drops the flows that are harmless by their place alone.
        let harmless = events.uses.iter().flat_map(rules::judge_use);
        flows.extend(harmless.filter(|flow| flow.verdict == rules::Verdict::Harmless));
        seen.flows.extend(flows);
        seen.unread.extend(
            events
                .stopped
                .iter()
                .map(|cause| format!("{}: {cause}", root.path)),
        );
        seen.unread.extend(
            events
                .unread
                .iter()
                .map(|(path, cause)| format!("{path}: {cause}")),
        );
        seen.watched.extend(events.watched);
    }
    seen
}

fn list_callers<'c, 'a: 'c>(
    page: &mut Page<'_>,
    title: &str,
    callers: impl Iterator<Item = &'c Caller<'a>>,
) {
    page.heading(format!("{title}:"));
    let mut callers = callers.peekable();
    if callers.peek().is_none() {
        page.line(1, "none found");
    }
    for caller in callers {
        let name = match caller
            .function
            .map(|id| caller.site.unit.qualified_name(id))
        {
            None => "top-level code".to_owned(),
            Some(name) if name.is_empty() => "a closure".to_owned(),
            Some(name) => quoted(&name),
        };
        let distance = match caller.distance {
            0 => " (the line is in it)".to_owned(),
            1 => String::new(),
            calls => format!(" ({calls} calls away)"),
        };
        page.line(1, format!("{}  {name}{distance}", location(caller.site)));
    }
}

/// The masked text is lowered anew, since the IR holds every literal.
fn show_ir(page: &mut Page<'_>, unit: &Unit, function: Option<FuncId>) {
    page.heading("IR:");
    let masked = (page.question.mask)(&unit.path, unit.text.as_str());
    let language = Language::of_file(&unit.path, &masked);
    let Some(module) =
        language.and_then(|language| syntax::lower_file(language, &unit.path, &masked, None).ok())
    else {
        return page.line(1, "none is shown for a page or a template");
    };
    let same = function.filter(|&id| {
        module
            .functions()
            .any(|(other, own)| other == id && own.name == unit.module[id].name)
    });
    page.line(
        1,
        same.map_or_else(|| module.dump(), |id| module.show_function(id)),
    );
}
