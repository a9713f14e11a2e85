//! Working outwards from a dangerous use: what the callers of a function put in its parameter.
//!
//! Calls are matched by name, so this also crosses dispatch that the evaluator cannot follow.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::domain::call::Argument;
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::value::{HOLE, Kind, Value};
use crate::analysis::eval::{Evaluator, Plan};
use crate::analysis::index::{Definition, Side, Site, Unit, has_name};
use crate::analysis::limits::Limit;
use crate::analysis::rules::{Verdict, judge_value, shapes};
use crate::analysis::specs::{Class, Guess, SourceKind};
use crate::syntax::ir::{FuncId, FunctionKind, Literal, ParamKind, Symbol};
use crate::syntax::template::is_markup;
use crate::test_paths::is_test_path;

/// What the calls that a function makes are taken to cost.
const RUN_NODES: usize = 300;

/// The worst that any way in supplies.
pub enum Supply<'a> {
    /// Constants, numbers, settings or checked values, on every way in.
    Safe,
    Unknown,
    /// A request's input, with its path from there to the use.
    Request(Taint<'a>),
}

type Calls<'a> = Rc<[(Site<'a>, Symbol, Vec<Argument<'a>>)]>;

/// What each call gives a parameter, and whether those are all the ways in.
type Given<'a> = (Vec<(Site<'a>, Argument<'a>)>, bool);

pub struct Suppliers<'a> {
    side: Side<'a>,
    evaluator: Evaluator<'a>,
    /// The calls that each outermost function makes.
    calls: FxHashMap<(u32, Option<FuncId>), Calls<'a>>,
    given: FxHashMap<(u32, FuncId, usize), Given<'a>>,
    files: FxHashSet<u32>,
    nodes: usize,
}

impl<'a> Suppliers<'a> {
    pub fn new(side: Side<'a>, unit: &'a Unit) -> Self {
        Self {
            side,
            evaluator: Evaluator::new(side, unit),
            calls: FxHashMap::default(),
            given: FxHashMap::default(),
            files: FxHashSet::from_iter([unit.id]),
            nodes: 0,
        }
    }

    /// `taint` is a parameter, or a piece of one, as it stands at a use of this class.
    pub fn of(&mut self, class: Class, taint: &Taint<'a>) -> Supply<'a> {
        let unit = taint.origin.source.unit;
        match taint.origin.members().first() {
            Some(&variable) if is_markup(&unit.path) && taint.origin.kind == SourceKind::Unseen => {
                self.of_variable(unit, variable)
            }
            _ => self.trace(class, taint, 0, &mut FxHashSet::default()),
        }
    }

    /// What the code that renders a template gives it under this name.
    fn of_variable(&mut self, template: &Unit, variable: Symbol) -> Supply<'a> {
        let (mut given, side) = (Vec::new(), self.side);
        for unit in Limit::Suppliers
            .take(self.side.renderers_of(&template.path))
            .filter_map(|path| side.unit(&path))
        {
            let functions = unit
                .module
                .functions()
                .filter(|(_, function)| function.parent.is_none());
            for (_, function) in
                functions.filter(|(_, function)| has_name(unit.code(function.span), &variable))
            {
                if !Limit::SupplyNodes.allows(self.nodes) {
                    return Supply::Unknown;
                }
                for (site, _, args) in self
                    .calls_around(Site {
                        unit,
                        span: function.span,
                    })
                    .iter()
                {
                    let by_name = args
                        .iter()
                        .filter(|arg| arg.name == Some(variable))
                        .cloned();
                    let in_map = args.iter().filter_map(|arg| {
                        Some(Argument::of(arg.value.field(&variable)?.clone(), None))
                    });
                    let in_pair = args
                        .windows(2)
                        .filter(|pair| pair[0].value.as_str() == Some(&variable))
                        .map(|pair| pair[1].clone());
                    given.extend(
                        by_name
                            .chain(in_map)
                            .chain(in_pair)
                            .map(|argument| (*site, argument)),
                    );
                }
            }
        }
        let is_safe = |(call, argument): &(Site<'a>, Argument<'a>)| {
            let is_harmless = |taint: &Taint<'a>| {
                taint.safety().doubted.has(Class::Xss)
                    || taint.escaped.iter().any(|classes| classes.has(Class::Xss))
            };
            argument.value.deep_taints().iter().all(is_harmless) && is_shown_safe(argument, *call)
        };
        match !given.is_empty() && given.iter().all(is_safe) {
            true => Supply::Safe,
            false => Supply::Unknown,
        }
    }

    fn trace(
        &mut self,
        class: Class,
        inside: &Taint<'a>,
        depth: usize,
        seen: &mut FxHashSet<u64>,
    ) -> Supply<'a> {
        let (unit, Some((id, position))) = (inside.origin.source.unit, inside.origin.parameter())
        else {
            return Supply::Unknown;
        };
        // A second way to a parameter adds nothing to what the first one finds.
        if !seen.insert(inside.origin.token) {
            return Supply::Safe;
        }
        if unit.module[id].name.is_empty()
            || !Limit::SupplyDepth.has_room(depth)
            || !Limit::SupplyPieces.allows(seen.len())
        {
            return Supply::Unknown;
        }
        let key = (unit.id, id, position);
        if !self.given.contains_key(&key) {
            let given = self.find_given(unit, id, position);
            self.given.insert(key, given);
        }
        let (given, mut is_known) = self.given[&key].clone();
        // Nothing calls a private function that nothing names.
        let body = Site {
            unit,
            span: unit.module[id].span,
        };
        // A library that merges trees is handed them by its users, whatever it passes itself.
        is_known &= class != Class::Prototype || !unit.exports_function(id);
        is_known &= given.iter().any(|(call, _)| !body.contains(*call))
            || unit.traits().explicit_exports
                && unit.module[id].class.is_none()
                && !unit.exports_function(id)
                && !unit.module.exports.is_empty();
        for (call, argument) in given {
            let pieces = piece_of(&argument.value, inside);
            is_known &= !pieces.is_empty()
                || is_shown_safe(&argument, call) && !hides_field(&argument, inside, call);
            for mut taint in pieces {
                let is_own = taint.origin.kind.is_of_unknown_origin()
                    && shapes::is_own(&taint, &shapes::names_of(&taint));
                taint.continue_with(inside, call, unit.module[id].name);
                let supply = match taint.origin.kind {
                    _ if is_own || judge_value(class, &taint) != Verdict::Flaw => Supply::Safe,
                    SourceKind::Remote => Supply::Request(taint),
                    SourceKind::Api => self.trace(class, &taint, depth + 1, seen),
                    _ => Supply::Unknown,
                };
                match supply {
                    Supply::Request(_) => return supply,
                    Supply::Unknown => is_known = false,
                    Supply::Safe => {}
                }
            }
        }

        if is_known {
            Supply::Safe
        } else {
            Supply::Unknown
        }
    }

    fn find_given(&mut self, unit: &'a Unit, id: FuncId, position: usize) -> Given<'a> {
        let (function, definition) = (&unit.module[id], Definition::function(unit, id));
        let param = &function.params[position];
        let (mut given, mut is_whole, mut runs) = (Vec::new(), true, 0);
        if !Limit::SupplyNodes.allows(self.nodes) {
            return (given, false);
        }
        for user in self.side.index().users(&definition) {
            if is_test_path(&user.unit.path) {
                continue;
            }
            self.nodes +=
                usize::from(self.files.insert(user.unit.id)) * user.unit.module.node_count();
            for reference in user.references.iter().map(|&expr| user.unit.site_of(expr)) {
                runs += 1;
                if !Limit::SupplyNodes.allows(self.nodes) || !Limit::Suppliers.allows(runs) {
                    return (given, false);
                }
                let calls = self.calls_around(reference);
                let is_it = |site: Site<'a>| {
                    site.span.start <= reference.span.end
                        && reference.span.end <= site.span.end
                        && user.unit.text.as_str()[reference.span.end as usize..]
                            .trim_start()
                            .starts_with(['(', '<'])
                };
                let name = reference
                    .code()
                    .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                    .next()
                    .unwrap_or_default();
                // A function of the same name is not the method.
                let traits = unit.traits();
                if function.kind == FunctionKind::Method
                    && name == reference.code()
                    && !traits.implicit_this
                    && !traits.implicit_receiver
                {
                    continue;
                }
                let mut own = calls
                    .iter()
                    .filter(|(site, callee, _)| **callee == *name && is_it(*site))
                    .peekable();
                // An export or an import is no way in; a function that is handed on as a value is.
                is_whole &= own.peek().is_some()
                    || user.unit.function_at(reference.span).is_none()
                        && user.unit.traits().explicit_exports;
                for (site, _, args) in own.filter(|(_, _, args)| {
                    !unit.traits().types_enforced
                        || args.len() == function.params.len()
                        || function
                            .params
                            .iter()
                            .any(|param| param.kind != ParamKind::Plain || param.default.is_some())
                }) {
                    let mut positional = args.iter().filter(|arg| arg.name.is_none());
                    let by_name = args.iter().find(|arg| arg.name == Some(param.name));
                    match param.kind {
                        // A call that leaves a required parameter out is a namesake's.
                        ParamKind::Plain
                            if param.default.is_none()
                                && args.len() <= position
                                && by_name.is_none()
                                && args.iter().all(|arg| !arg.is_spread) => {}
                        ParamKind::Plain => given.push((
                            *site,
                            by_name
                                .or(positional.nth(position))
                                .or(args.iter().find(|arg| arg.is_spread))
                                .cloned()
                                .unwrap_or_else(|| {
                                    Argument::of(Value::constant(Literal::Null), None)
                                }),
                        )),
                        _ => {
                            given.extend(positional.skip(position).map(|arg| (*site, arg.clone())))
                        }
                    }
                }
            }
        }
        (given, is_whole)
    }

    fn calls_around(&mut self, site: Site<'a>) -> Calls<'a> {
        let unit = site.unit;
        let function =
            std::iter::successors(unit.function_at(site.span), |&id| unit.module[id].parent).last();
        let run = || {
            let nodes = function.map_or(0, |id| unit.facts_of(id).nodes);
            // Running a function costs about as much as reading it several times.
            self.nodes += 4 * nodes + RUN_NODES;
            if !Limit::SupplyNodes.allows(nodes) {
                return Calls::default();
            }
            let plan = Plan {
                records_calls: true,
                ..Plan::default()
            };
            self.evaluator
                .analyse_open(unit, function, plan)
                .calls
                .into()
        };
        self.calls
            .entry((unit.id, function))
            .or_insert_with(run)
            .clone()
    }
}

/// The input in the part of an argument that `inside` stands for.
fn piece_of<'a>(argument: &Value<'a>, inside: &Taint<'a>) -> Vec<Taint<'a>> {
    let mut value = argument.clone();
    for &name in inside.origin.members().iter().skip(1) {
        value = value.field(&name).cloned().unwrap_or_else(|| {
            let piece =
                |taint: &Taint<'a>| taint.derive(Derivation::Member(name), 0, taint.trace.site);
            Value::tainted(value.taints.iter().map(piece).collect())
        });
    }
    match value.kind {
        Kind::Object => value.taints.clone(),
        _ => value.deep_taints(),
    }
}

/// Whether `inside` is a field of the caller's own object, which other methods or a database fill.
fn hides_field(argument: &Argument<'_>, inside: &Taint<'_>, call: Site<'_>) -> bool {
    let code = argument.expr.map(|expr| call.unit.code_of(expr));
    let field = inside.origin.members().get(1).copied();
    matches!(code, Some("self" | "this" | "$this"))
        && field.is_some_and(|name| argument.value.field(&name).is_none())
}

/// Whether an argument with no input in it is known to be the program's own.
fn is_shown_safe(argument: &Argument<'_>, call: Site<'_>) -> bool {
    let is_unknown = |value: &Value<'_>| match value.kind {
        Kind::Unknown | Kind::Text => {
            value.constants.is_empty()
                && value.text.as_deref().is_none_or(|text| text == HOLE)
                && !value.is_tainted()
        }
        Kind::List | Kind::Map => {
            value.length.is_none() && value.children().next().is_none() && !value.is_tainted()
        }
        _ => false,
    };
    let code = argument.expr.map(|expr| call.unit.code_of(expr));
    !argument.value.any(&is_unknown)
        || code.is_some_and(|code| Guess::Setting.fits(code) || shapes::is_own_name(code))
}
