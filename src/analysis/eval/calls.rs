//! Evaluating a call, and deciding who answers it: the project's code, the specs, or nobody.

use super::Evaluator;
use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::events::{Callee, Watched};
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::value::{Closure, Kind, Target, Value};
use crate::analysis::index::{Declared, Site, last_name, root_name};
use crate::analysis::limits::{Hits, Limit};
use crate::analysis::specs::{Guess, PathId, Row, Segment};
use crate::syntax::ir::{Arg, ArgKind, Expr, ExprId, Literal, Part, Span, Symbol, TypeRef, symbol};

impl<'a> Evaluator<'a> {
    /// Evaluates the callee and the arguments, without calling.
    pub(super) fn prepare_call(&mut self, expr: ExprId) -> (Value<'a>, Call<'a>) {
        let module = self.module();
        let (callee, args, is_new) = match &module[expr] {
            Expr::Call { callee, args, new } => (*callee, &**args, *new),
            _ => (expr, &[][..], false),
        };
        let site = self.site_of(expr);
        let mut call = Call {
            is_new,
            ..Call::new(site, last_name(module, callee).unwrap_or_default())
        };
        // Where fields and variables cannot be called, a method may share a name with one.
        let has_own_methods = self.at.unit.traits().methods_are_not_fields;
        let callee = self.meant_by(callee);
        let function = match module[callee] {
            Expr::Field(object, name) => {
                let receiver = self.eval(object);
                let method = has_own_methods
                    .then(|| self.method_beside_field(&receiver, name))
                    .flatten();
                let mut function = method.unwrap_or_else(|| self.member(&receiver, name, site));
                if has_own_methods
                    && !is_new
                    && function.kind != Kind::Static
                    && function.closures().next().is_none()
                    && self
                        .library()
                        .member(&self.types_of(&receiver), name)
                        .is_empty()
                {
                    function = Value::unknown();
                }
                call.receiver = Some(Argument::of(receiver, Some(object)));
                // In a chain over several lines, the call is on the line of its name.
                let span = module.span(callee);
                let start = span.end.saturating_sub(name.len() as u32).max(span.start);
                if self.at.unit.lines(span).count() > 1 && site.span.contains(span) {
                    call.site.span = Span { start, ..site.span };
                }
                function
            }
            Expr::Name(name) if !is_new && self.at.unit.traits().implicit_receiver => {
                self.own_method(name, &mut call)
            }
            Expr::Name(name)
                if has_own_methods
                    && self.at.unit.traits().implicit_this
                    && self.local(name).is_some() =>
            {
                self.implicit_member(name, self.site_of(callee))
                    .unwrap_or_default()
            }
            // A class and a property often share a name.
            Expr::Name(_) if is_new && self.at.unit.traits().properties => {
                self.type_name(self.at.unit, callee)
            }
            _ => self.eval(callee),
        };
        args.iter()
            .for_each(|arg| self.add_argument(&mut call, arg));
        for arg in call.receiver.iter_mut().chain(&mut call.args) {
            arg.value = self.state.settled(&arg.value);
        }
        let may_be_extension = self.at.unit.traits().extension_methods
            && !is_new
            && function.targets.is_empty()
            // A row for any member of a type does not know of those that the project adds.
            && (function.types.iter()).all(|&id| self.library().last_name(id) != call.name);
        let extension = may_be_extension.then(|| self.as_extension(&mut call));
        (extension.flatten().unwrap_or(function), call)
    }

    fn add_argument(&mut self, call: &mut Call<'a>, arg: &Arg) {
        let value = self.eval(arg.value);
        let plain = Argument::of(value.clone(), Some(arg.value));
        match arg.kind {
            ArgKind::Positional => call.args.push(plain),
            ArgKind::Named(name) => call.args.push(Argument {
                name: Some(name),
                ..plain
            }),
            ArgKind::Spread => call.args.extend(self.spread(&plain, call.site)),
            ArgKind::SpreadNamed => {
                for (key, cell) in &value.cells {
                    if let Literal::Str(name) = key {
                        call.args.push(Argument {
                            name: Some(Symbol::new(name)),
                            ..Argument::of(cell.clone(), None)
                        });
                    }
                }
                if value.kind != Kind::Map || value.rest.is_some() || !value.taints.is_empty() {
                    call.args.push(Argument {
                        name: Some(symbol!("**")),
                        is_spread: true,
                        ..plain
                    });
                }
            }
        }
    }

    /// The arguments that a list stands for.
    pub(super) fn spread(&mut self, list: &Argument<'a>, site: Site<'a>) -> Vec<Argument<'a>> {
        match list.value.items() {
            Some(items) => items
                .into_iter()
                .map(|item| Argument::of(item, None))
                .collect(),
            None => vec![Argument {
                is_spread: true,
                ..Argument::of(self.element(&list.value, site), list.expr)
            }],
        }
    }

    pub(super) fn eval_call(&mut self, expr: ExprId, is_used: bool) -> Value<'a> {
        let is_used = is_used && self.is_result_wanted(expr);
        if self.can_skip_call(expr, is_used) {
            return Value::unknown();
        }
        let (function, mut call) = self.prepare_call(expr);
        if self.state.dead {
            return Value::unknown();
        }
        let module = self.module();
        if module
            .callee(expr)
            .is_some_and(|callee| matches!(module[callee], Expr::Super))
        {
            return self.call_super(&function, &mut call);
        }
        if self.at.unit.traits().calls_read_fields && self.only_reads(&function, &mut call) {
            return function;
        }
        self.note_call(&call);
        if self.is_watched(call.site) {
            return self.call_watched(&function, &mut call, is_used);
        }
        self.call(&function, &mut call, is_used)
    }

    fn call_watched(
        &mut self,
        function: &Value<'a>,
        call: &mut Call<'a>,
        is_used: bool,
    ) -> Value<'a> {
        let is_given_input = call.operands().any(|operand| operand.value.is_tainted());
        let (result, hits) = Hits::during(|| self.call(function, call, is_used));
        let types = match function.types.is_empty() {
            true => self.guess_method(call),
            false => function.types.clone(),
        };
        let library = self.library();
        let results = library.step(&types, Segment::Call);
        let described = library
            .rows(&types)
            .chain(library.rows(&results))
            .map(|(id, _)| id)
            .next();
        let target = match function.targets.first() {
            Some(&Target::Namespace(from, name)) => self.elsewhere(from, name).unwrap_or_default(),
            _ => function.clone(),
        };
        let callee = match (
            target.targets.first(),
            described.or(results.first().copied()),
        ) {
            (Some(Target::Function(closure)), None) => Callee::Project(closure.site()),
            (Some(Target::Class(class)), None) => Callee::Project(Site {
                unit: class.unit,
                span: class.class().span,
            }),
            (_, Some(id)) => Callee::Library(id),
            _ => Callee::Unknown,
        };
        self.watch(
            call.site,
            Watched::Call {
                callee,
                is_given_input,
                result: result.clone(),
            },
        );
        if !hits.is_empty() {
            self.watch(call.site, Watched::Limits(hits));
        }
        result
    }

    /// Whether to skip loading another of the project's files: the arguments hold no input, and the
    /// result is unused or is wanted only far from the reviewed code.
    fn can_skip_call(&self, expr: ExprId, is_used: bool) -> bool {
        let (unit, module) = (self.at.unit, self.module());
        let Expr::Call { callee, args, new } = &module[expr] else {
            return false;
        };
        let Some(root) = root_name(module, *callee).filter(|&root| self.local(root).is_none())
        else {
            return false;
        };
        let Some(Declared::Import(import)) = unit.declared(root) else {
            return false;
        };
        let name = last_name(module, *callee).unwrap_or_default();
        let is_component = unit.conventions().capitalised_components
            && !new
            && name.starts_with(char::is_uppercase);
        let is_unwanted =
            is_component || !is_used && !Guess::Leaver.fits(&name) || self.is_far_from_review();
        let package = import.module.split('.').next().unwrap_or_default();
        if !(is_unwanted || self.is_spent())
            || self.is_watched(self.site_of(expr))
            || !self.pass.plan.observed.is_empty() && self.is_reviewing()
            || self.is_open()
            || Guess::Runner.fits(&name) && self.is_reviewing()
            || !unit.library.resolve(package.into()).is_empty()
        {
            return false;
        }
        let mut is_inert = true;
        for arg in args {
            module.walk(Part::Expr(arg.value), |_, inner| {
                is_inert &= match *inner {
                    Expr::Name(name) => self.local(name).is_some_and(|(_, value)| {
                        !self.is_followed(&self.state.settled(value))
                            && value.types.is_empty()
                            && value.targets.is_empty()
                    }),
                    Expr::Const(_)
                    | Expr::Field(..)
                    | Expr::Map(_)
                    | Expr::List(_)
                    | Expr::Not(_)
                    | Expr::Concat(_) => true,
                    _ => false,
                };
            });
        }
        is_inert
    }

    fn call_super(&mut self, base: &Value<'a>, call: &mut Call<'a>) -> Value<'a> {
        let this = self.this();
        match base.targets.first() {
            Some(&Target::Instance(class)) => self.initialise_instance(class, this, call),
            _ => self.call_library(&base.types, call),
        }
    }

    pub(super) fn call(
        &mut self,
        function: &Value<'a>,
        call: &mut Call<'a>,
        is_used: bool,
    ) -> Value<'a> {
        if self.is_object_of_global_class(function, call) {
            return self.unknown_result(call);
        }
        let is_described = self
            .library()
            .rows(&function.types)
            .any(|(_, row)| !matches!(row, Row::Source(_) | Row::Parameter(_)));
        let is_overridden = function.targets.iter().any(|target| match target {
            Target::Function(closure) => {
                closure.this.is_some() && closure.function().body.is_some()
            }
            other => matches!(other, Target::Class(_)),
        });
        if (!is_described || is_overridden)
            && let Some(result) = self.call_targets(function, call, is_used)
        {
            // The project's class may still be a library's model or form.
            if is_described
                && function
                    .targets
                    .iter()
                    .any(|target| matches!(target, Target::Class(_)))
            {
                let built = self.call_library(&function.types, call);
                let merged = result.with(|data| {
                    data.add_taints(built.taints.iter().cloned());
                    data.flags.clone_from(&built.flags);
                });
                return self.update(None, &result, merged);
            }
            return result;
        }
        let guessed;
        let types = if function.types.is_empty() {
            guessed = self.guess_method(call);
            &guessed
        } else {
            &function.types
        };
        self.call_library(types, call)
    }

    /// An object has its class's path, but a call of `done: Function` is no call of `Function`.
    fn is_object_of_global_class(&self, function: &Value<'a>, call: &Call<'a>) -> bool {
        let library = self.library();
        let is_class = |&id: &PathId| {
            let name = library.last_name(id);
            (function.kind == Kind::Object || name != call.name)
                && name.starts_with(char::is_uppercase)
                && library.own_step(&[PathId::ROOT], Segment::Member(name)) == [id]
        };
        self.at.unit.traits().prototypes
            && !call.is_new
            && function.kind != Kind::Static
            && function.targets.is_empty()
            && function.types.iter().any(is_class)
    }

    /// Calls the project's own code, if that is what `function` stands for.
    fn call_targets(
        &mut self,
        function: &Value<'a>,
        call: &mut Call<'a>,
        is_used: bool,
    ) -> Option<Value<'a>> {
        let closures: Vec<_> = function.closures().cloned().collect();
        if !closures.is_empty() {
            let methods = self.with_overrides(best_overloads(&closures, call), call);
            return Some(self.call_any(&methods, call, is_used));
        }
        match *function.targets.first()? {
            Target::Class(class) if call.is_new || self.at.unit.traits().calls_construct => {
                Some(self.construct(class, call))
            }
            // A conversion to a named type: `ID(text)`.
            Target::Class(_) => call.args.first().map(|arg| arg.value.clone()),
            Target::Namespace(from, name)
                if function.types.is_empty() && call.receiver.is_none() =>
            {
                let is_worth_finding = call.is_new
                    || from.traits().explicit_exports
                    || Guess::Leaver.fits(&name)
                    || call.args.iter().any(|arg| arg.value.is_tainted());
                let may_read_input = is_used && Guess::InputReader.fits(&name);
                let found =
                    (is_worth_finding || may_read_input).then(|| self.elsewhere(from, name))??;
                let is_progress = !matches!(found.targets.first(), Some(Target::Namespace(..)))
                    || !found.types.is_empty();
                is_progress.then(|| self.call(&found, call, is_used))
            }
            Target::Instance(_) => {
                self.call_special(|methods| methods.call, function, &call.args, call.site)
            }
            Target::Setter => self.call_setter(function, call),
            Target::Next => {
                // A decorator passes the handler's own arguments.
                if call.args.is_empty() || !self.at.unit.conventions().next_takes_errors {
                    self.pass.routing.proceed(&self.state, &call.args);
                }
                Some(Value::unknown())
            }
            Target::Resolve(index) => {
                let value = self.state.resolved(&call.args.first()?.value);
                let resolution = self.pass.resolutions.get_mut(index)?;
                *resolution = Value::join_all(resolution.take().into_iter().chain([value]));
                Some(Value::unknown())
            }
            _ => None,
        }
    }

    /// The function that a value stands for. Some languages name one by a string.
    pub(super) fn callable(&mut self, value: Value<'a>, site: Site<'a>) -> Value<'a> {
        let is_name = |text: &&str| {
            self.at.unit.traits().strings_name_functions
                && !text.is_empty()
                && text.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        let Some(name) = value.as_str().filter(is_name).map(Symbol::new) else {
            return value;
        };
        let function = self.look_up(name, site);
        match function.targets.first() {
            Some(&Target::Namespace(from, name)) if function.types.is_empty() => {
                self.elsewhere(from, name).unwrap_or(function)
            }
            _ => function,
        }
    }

    /// Calls each of the functions on a path of its own.
    pub(super) fn call_any(
        &mut self,
        closures: &[Closure<'a>],
        call: &Call<'a>,
        is_used: bool,
    ) -> Value<'a> {
        if let [only] = closures {
            return self.call_function(only, call, is_used);
        }
        let start = self.state.leave();
        let mut result = Value::unknown();
        for closure in closures {
            let mut ends = std::mem::replace(&mut self.state, start.clone());
            let value = self.call_function(closure, call, is_used);
            result = ends.join_values(result, self.state.leave(), value);
            self.state = ends;
        }
        result
    }
}

/// A request's input of no known type is text, unless it may have fields.
fn is_text_argument(value: &Value<'_>) -> bool {
    let is_plain = |taint: &Taint<'_>| taint.origin.row.is_some() && !taint.marks.structured;
    value.kind == Kind::Text || value.kind == Kind::Unknown && value.taints.iter().any(is_plain)
}

/// The overloads that take this many arguments, and the string or library type that is given.
pub(super) fn best_overloads<'a>(closures: &[Closure<'a>], call: &Call<'a>) -> Vec<Closure<'a>> {
    let fits = |closure: &&Closure<'a>| {
        !closure.unit.traits().overloads || closure.function().takes(call.args.len())
    };
    let mut fitting: Vec<_> = Limit::Overloads
        .take(closures.iter().filter(fits))
        .cloned()
        .collect();
    if fitting
        .iter()
        .any(|closure| closure.function().body.is_some())
    {
        fitting.retain(|closure| closure.function().body.is_some());
    }
    let takes_texts = |closure: &Closure<'a>| {
        let is_text = |ty: &TypeRef| {
            last_name(&closure.unit.module, ty.name).is_some_and(|name| Guess::TextType.fits(&name))
        };
        let mut pairs = closure.function().params.iter().zip(&call.args);
        pairs.all(|(param, arg)| {
            !is_text_argument(&arg.value) || param.ty.as_ref().is_none_or(is_text)
        })
    };
    if call.site.unit.traits().overloads && fitting.iter().any(takes_texts) {
        fitting.retain(takes_texts);
    }
    let names_its_type = |closure: &Closure<'a>| {
        let mut pairs = closure.function().params.iter().zip(&call.args);
        pairs.any(|(param, arg)| {
            let (unit, types) = (closure.unit, &arg.value.types);
            let declared = (param.ty.as_ref()).and_then(|ty| last_name(&unit.module, ty.name));
            arg.value.kind == Kind::Object
                && types
                    .iter()
                    .any(|&id| Some(call.site.unit.library.last_name(id)) == declared)
        })
    };
    let differ_in_one_place = call.site.unit.traits().overloads && call.args.len() == 1;
    if differ_in_one_place && fitting.iter().any(names_its_type) {
        fitting.retain(names_its_type);
    }
    if fitting.is_empty() {
        closures.iter().take(1).cloned().collect()
    } else {
        fitting
    }
}
