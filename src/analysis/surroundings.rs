//! What the rest of the project does with each changed function: what its callers pass, and where
//! its result goes.
//!
//! A model may be told this without being shown the callers. So the types here hold only fixed
//! words, and names and lines of the changed files themselves.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::events::Events;
use super::domain::taint::Taint;
use super::domain::target::FunctionKey;
use super::domain::value::{Kind, Value};
use super::entries::{reach, role};
use super::eval::{Evaluator, Plan};
use super::index::{Definition, Project, Side, Site, Unit, Version};
use super::limits::Limit;
use super::rules::{self, FlowRule, Verdict};
use super::specs::{Classes, SourceKind};
use crate::change::Treatment;
use crate::syntax::ir::{Expr, FuncId, Span};
use crate::test_paths::is_test_path;
use crate::threads;

#[derive(Clone, Debug)]
pub struct Surroundings {
    pub path: String,
    pub function: String,
    pub first_line: u32,
    pub last_line: u32,
    /// Each parameter's name, and all that is passed to it.
    pub parameters: Vec<(String, BTreeSet<Passed>)>,
    /// The dangerous uses that its result reaches, each with whether anything may protect it on the way.
    pub result_reaches: BTreeMap<&'static str, bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passed {
    RequestInput(Protection),
    StoredData,
    Unknown,
    /// A number or a truth value that is not constant.
    Number,
    Constant,
}

/// What a piece of input has met. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Protection {
    /// It is harmless for every use, as one of a fixed list is.
    pub is_total: bool,
    /// The rules whose flaw a check rules out.
    pub checked: Vec<&'static str>,
    /// Likewise for a sanitizer or an escape.
    pub sanitized: Vec<&'static str>,
    /// Something else that may protect.
    pub doubt: Option<&'static str>,
}

/// A changed function, with the places that name it and the files whose code leads there.
struct Subject<'a> {
    unit: &'a Unit,
    id: FuncId,
    references: Vec<Site<'a>>,
    roots: Vec<&'a Unit>,
}

/// What one file's run saw of one subject.
#[derive(Default)]
struct Seen {
    calls: Vec<SeenCall>,
    result_reaches: Vec<(&'static str, bool)>,
}

struct SeenCall {
    unit: u32,
    span: Span,
    /// For each parameter.
    passed: Vec<BTreeSet<Passed>>,
}

/// The changed files that are tests, whose code no attacker reaches.
pub fn tests<'a>(project: &'a Project<'a>) -> BTreeSet<String> {
    let side = project.side(Version::Head);
    let named = changed_units(side, is_test_path);
    let tests = named.filter(|unit| role::is_test(side, unit));
    tests.map(|unit| unit.path.clone()).collect()
}

pub fn of_change<'a>(project: &'a Project<'a>, tests: &BTreeSet<String>) -> Vec<Surroundings> {
    let side = project.side(Version::Head);
    let product = changed_units(side, |path| !tests.contains(path));
    let functions = product.flat_map(|unit| {
        let file = project.change.file(&unit.path);
        let changed = unit.module.functions().filter(move |(_, function)| {
            !function.name.is_empty()
                && function.body.is_some()
                && file.is_some_and(|file| file.edits(unit.lines(function.span)))
        });
        changed.map(move |(id, _)| (unit, id))
    });
    let functions: Vec<_> = Limit::DescribedFunctions.take(functions).collect();
    let subjects: Vec<Subject<'a>> = (functions.par_iter())
        .filter_map(|&(unit, id)| threads::contain(|| Subject::find(side, unit, id)))
        .filter(|subject| !subject.references.is_empty())
        .collect();

    // A file is run with only the functions that it leads to, so that no other edit changes its facts.
    let mut runs: BTreeMap<&str, (&Unit, Vec<&Subject<'a>>)> = BTreeMap::new();
    for subject in &subjects {
        for &root in &subject.roots {
            let (_, observed) = runs.entry(&root.path).or_insert((root, Vec::new()));
            observed.push(subject);
        }
    }
    let runs: Vec<_> = runs.into_values().collect();
    let seen: Vec<_> = (runs.par_iter())
        .filter_map(|(root, subjects)| threads::contain(|| observe(side, root, subjects)))
        .collect();
    let describe = |subject: &Subject<'a>| {
        let seen = seen.iter().filter_map(|run| run.get(&subject.key()));
        subject.describe(&seen.collect::<Vec<_>>())
    };
    subjects.iter().filter_map(describe).collect()
}

fn changed_units<'a>(
    side: Side<'a>,
    is_wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = &'a Unit> {
    let change = side.project.change;
    let files = change.files.iter().filter(move |file| {
        is_wanted(&file.path)
            && file.treatment == Treatment::Review
            && file.head.is_some()
            && !file.hunks.is_empty()
            && super::reads(file)
            && !change.is_minified_bundle(file)
    });
    files.filter_map(move |file| side.unit(&file.path))
}

impl<'a> Subject<'a> {
    fn find(side: Side<'a>, unit: &'a Unit, id: FuncId) -> Self {
        let is_product = |unit: &Unit| !role::looks_like_test(side, unit);
        let own = Site {
            unit,
            span: unit.module[id].span,
        };
        let definition = Definition::function(unit, id);
        let users = side.index().users(&definition);
        let users = users.filter(|user| is_product(user.unit));
        let mut references = Vec::new();
        // One file past the limit is kept and never run, so that its calls count as unknown.
        for user in users.take(Limit::DescribingFiles.value() + 1) {
            references.extend(user.references.iter().map(|&expr| user.unit.site_of(expr)));
        }
        references.retain(|&site| !own.contains(site));

        let mut roots = Vec::new();
        if !references.is_empty() {
            let callers = reach::callers(side, unit, id).into_iter();
            for caller in callers.filter(|caller| is_product(caller.site.unit)) {
                Limit::DescribingFiles.extend(&mut roots, &[caller.site.unit]);
            }
        }
        Self {
            unit,
            id,
            references,
            roots,
        }
    }

    fn key(&self) -> FunctionKey {
        (self.unit.id, self.id)
    }

    /// None when no call of it was seen.
    fn describe(&self, seen: &[&Seen]) -> Option<Surroundings> {
        let function = &self.unit.module[self.id];
        let calls: Vec<_> = seen.iter().flat_map(|seen| &seen.calls).collect();
        calls.first()?;
        // "Only constants" must hold for every place that calls it or hands it on.
        let was_followed = |site: &Site<'a>| {
            let overlaps = |span: Span| span.start < site.span.end && site.span.start < span.end;
            is_import(*site)
                || (calls.iter()).any(|call| call.unit == site.unit.id && overlaps(call.span))
        };
        let unfollowed = (!self.references.iter().all(was_followed)).then_some(Passed::Unknown);
        let parameters = function.params.iter().enumerate().map(|(position, param)| {
            let passed = calls.iter().filter_map(|call| call.passed.get(position));
            let passed = passed.flatten().cloned().chain(unfollowed.clone());
            let name = match param.name.starts_with('%') {
                true => format!("parameter {}", position + 1),
                false => param.name.to_string(),
            };
            (name, passed.collect())
        });
        let mut result_reaches = BTreeMap::new();
        for &(destination, is_protected) in seen.iter().flat_map(|seen| &seen.result_reaches) {
            *result_reaches.entry(destination).or_insert(true) &= is_protected;
        }
        let (first_line, last_line) = self.unit.lines(function.span).into_inner();
        Some(Surroundings {
            path: self.unit.path.clone(),
            function: function.name.to_string(),
            first_line,
            last_line,
            parameters: parameters.collect(),
            result_reaches,
        })
    }
}

/// Whether the reference only imports or exports the name: it is in no function, and in no call.
fn is_import(site: Site<'_>) -> bool {
    let module = &site.unit.module;
    let is_call_around = |(id, expr): (_, &Expr)| {
        matches!(expr, Expr::Call { .. }) && module.span(id).contains(site.span)
    };
    let line = site.unit.text.line(site.line());
    site.unit.function_at(site.span).is_none()
        && ["import", "export", "require"]
            .iter()
            .any(|word| line.contains(word))
        && !module.exprs().any(is_call_around)
}

fn observe<'a>(
    side: Side<'a>,
    root: &'a Unit,
    subjects: &[&Subject<'a>],
) -> FxHashMap<FunctionKey, Seen> {
    let plan = Plan {
        observed: subjects.iter().map(|subject| subject.key()).collect(),
        ..Plan::default()
    };
    let events: Events<'a> = Evaluator::new(side, root).analyse(root, plan);
    // An observed function's result carries a marker, whose source is that function.
    let marker_of = |taint: &Taint<'a>| {
        let source = taint.origin.source;
        let is_its = |subject: &&&Subject<'a>| {
            subject.unit == source.unit && subject.unit.module[subject.id].span == source.span
        };
        subjects.iter().find(is_its).map(|subject| subject.key())
    };

    let mut seen = FxHashMap::<_, Seen>::default();
    for call in &events.observed {
        let passed = call.arguments.iter().map(|argument| match argument {
            Some(value) => passed(value, &|taint| marker_of(taint).is_none()),
            None => BTreeSet::new(),
        });
        let calls = &mut seen.entry(call.function).or_default().calls;
        calls.push(SeenCall {
            unit: call.site.unit.id,
            span: call.site.span,
            passed: passed.collect(),
        });
    }
    let mut known = FxHashSet::default();
    for flow in rules::flows(&events) {
        if let Some(function) = marker_of(&flow.taint) {
            let reach = (
                FlowRule::of(flow.class).destination,
                flow.verdict != Verdict::Flaw,
            );
            if known.insert((function, reach)) {
                seen.entry(function).or_default().result_reaches.push(reach);
            }
        }
    }
    seen
}

fn passed<'a>(value: &Value<'a>, is_real: &impl Fn(&Taint<'a>) -> bool) -> BTreeSet<Passed> {
    let taints = value.deep_taints().into_iter().filter(is_real);
    let mut passed: BTreeSet<Passed> = taints
        .map(|taint| match taint.origin.kind {
            SourceKind::Remote => Passed::RequestInput(protection(&taint)),
            SourceKind::Stored => Passed::StoredData,
            _ => Passed::Unknown,
        })
        .collect();
    if passed.is_empty() {
        passed.insert(match value.kind {
            _ if !value.constants.is_empty() => Passed::Constant,
            Kind::Number | Kind::Boolean => Passed::Number,
            _ => Passed::Unknown,
        });
    }
    passed
}

fn protection(taint: &Taint<'_>) -> Protection {
    if taint.safety().proved == Classes::ALL {
        return Protection {
            is_total: true,
            ..Protection::default()
        };
    }
    // The nature of a source rules some flaws out too, and that is no check.
    let names = |classes: Classes| {
        let classes = classes.iter().filter(|_| taint.protection.is_some());
        classes.map(|class| class.rule()).collect()
    };
    let escaped = (taint.escaped.iter()).fold(taint.encoded.proved, |all, &more| all | more);
    Protection {
        is_total: false,
        checked: names(taint.checked.proved),
        sanitized: names(escaped - taint.checked.proved),
        doubt: taint.doubt.map(|(doubt, _)| doubt.reason()),
    }
}
