//! Evaluating a call, and deciding who answers it: the project's code, the specs, or nobody.

use super::Interpreter;
use super::members::derive_all;
use super::safety::{Proof, Safety};
use super::taint::{Derivation, hash};
use super::value::{Closure, Data, Kind, Target, Value};
use crate::analysis::class::{Class, Classes};
use crate::analysis::ir::{
    Arg, ArgKind, Expr, ExprId, Literal, ParamKind, Part, Span, Symbol, symbol,
};
use crate::analysis::project::{Declared, Site, last_name, root_name};
use crate::analysis::spec::{PathId, Row};
use crate::analysis::words::{has_word, starts_with_word};

/// Names of functions that judge their argument.
pub(super) const VALIDATORS: &str = "valid* verify check* ensure assert* safe allow* permit* whitelist* trusted legal within inside";
/// Names of functions that return their argument made harmless.
pub(super) const SANITIZERS: &str = "sanitiz* sanitis* escape* esc clean* purif* secure safe quote* slug* scrub* filter* valid* strip kses";
/// Names of functions whose result is looked up or computed, and so is not their argument.
const LOOKUPS: &str = "get find* load* fetch* query read* create* insert* update* save* delete* select* search* look* list count* \
    hash* sign* encrypt* digest hmac* render* generate* send* execute run open exists is has can verify authenticate* login translate* \
    trans gettext t reverse route where first";
/// Names of methods that only change the form of their argument.
const TRANSFORMS: &str = "decode* encode* unescape* unquote* format* sprintf parse* to as from of append* build* concat* join* replace* \
    resolve trim* wrap* with value* stringify dumps normali* convert* decompress* lower* upper* capitali* title truncate* pad* substr* str string ";
/// Words of predicates that say nothing of the content.
const PRESENCE: &str = "exist* file dir directory empty set blank null nil none present defined undefined string array object readable writable uploaded not";
/// Names of functions that throw unless their first argument is true.
const ASSERTIONS: &str = "istrue isfalse checkargument checkstate invariant";
/// Names of functions that may never return.
pub(super) const LEAVING: &str = "abort fail* error throw raise deny redirect exit die not";
const PREDICATES: &str =
    "is has can should exists contains includes starts* ends* equals* matches test";

#[derive(Clone)]
pub struct Argument<'a> {
    pub name: Option<Symbol>,
    pub value: Value<'a>,
    pub expr: Option<ExprId>,
    /// It stands for any number of arguments: the elements of a list, or a whole map of named ones.
    pub is_spread: bool,
}

impl<'a> Argument<'a> {
    pub fn of(value: Value<'a>, expr: Option<ExprId>) -> Self {
        Self {
            name: None,
            value,
            expr,
            is_spread: false,
        }
    }
}

pub struct Call<'a> {
    pub site: Site<'a>,
    pub name: Symbol,
    pub receiver: Option<Argument<'a>>,
    pub args: Vec<Argument<'a>>,
    pub result: Option<Value<'a>>,
    pub is_new: bool,
    /// It is the reading of a field that a row describes as a call.
    pub is_read: bool,
    /// The receiver's type is unknown, and its method was taken for a built-in type's.
    pub is_guess: bool,
}

impl<'a> Call<'a> {
    pub fn new(site: Site<'a>, name: Symbol) -> Self {
        Self {
            site,
            name,
            receiver: None,
            args: Vec::new(),
            result: None,
            is_new: false,
            is_read: false,
            is_guess: false,
        }
    }

    pub fn with_args(
        site: Site<'a>,
        name: Symbol,
        args: impl IntoIterator<Item = Value<'a>>,
    ) -> Self {
        Self {
            args: args
                .into_iter()
                .map(|value| Argument::of(value, None))
                .collect(),
            ..Self::new(site, name)
        }
    }

    pub fn method(
        site: Site<'a>,
        name: Symbol,
        receiver: Value<'a>,
        args: impl IntoIterator<Item = Value<'a>>,
    ) -> Self {
        Self {
            receiver: Some(Argument::of(receiver, None)),
            ..Self::with_args(site, name, args)
        }
    }

    pub fn positional(&self) -> impl Iterator<Item = &Argument<'a>> {
        self.args.iter().filter(|arg| arg.name.is_none())
    }

    /// The receiver, unless it is a module or a class.
    pub fn object(&self) -> Option<&Argument<'a>> {
        self.receiver
            .as_ref()
            .filter(|receiver| receiver.value.kind != Kind::Static || receiver.value.is_tainted())
    }

    pub fn operands(&self) -> impl Iterator<Item = &Argument<'a>> {
        self.object().into_iter().chain(&self.args)
    }

    /// The first constant string among the arguments, which names what a getter gets.
    pub fn key(&self) -> Option<Symbol> {
        self.args
            .iter()
            .take(2)
            .find_map(|arg| arg.value.as_str())
            .filter(|key| key.len() < 100)
            .map(Symbol::new)
    }

    /// Tells apart calls of one function by their constant arguments.
    pub fn detail(&self) -> u64 {
        hash(
            self.args
                .iter()
                .map(|arg| arg.value.single())
                .collect::<Vec<_>>(),
        )
    }
}

impl<'a> Interpreter<'a> {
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
        let has_own_methods = self.at.unit.traits().implicit_this;
        let function = match module[callee] {
            Expr::Field(object, name) => {
                let receiver = self.eval(object);
                let mut function = self.member(&receiver, name, site);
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
            Expr::Name(name) if has_own_methods && self.local(name).is_some() => self
                .implicit_member(name, self.site_of(callee))
                .unwrap_or_default(),
            _ => self.eval(callee),
        };
        args.iter()
            .for_each(|arg| self.add_argument(&mut call, arg));
        for arg in call.receiver.iter_mut().chain(&mut call.args) {
            arg.value = self.state.settled(&arg.value);
        }
        (function, call)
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
            ArgKind::Spread => match value.items() {
                Some(items) => call
                    .args
                    .extend(items.into_iter().map(|item| Argument::of(item, None))),
                None => call.args.push(Argument {
                    value: self.element(&value, call.site),
                    is_spread: true,
                    ..plain
                }),
            },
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

    pub(super) fn eval_call(&mut self, expr: ExprId, is_used: bool) -> Value<'a> {
        if self.is_distant(expr, is_used) {
            return Value::unknown();
        }
        let (function, mut call) = self.prepare_call(expr);
        if self.state.dead {
            return Value::unknown();
        }
        if matches!(self.module()[expr], Expr::Call { callee, .. } if matches!(self.module()[callee], Expr::Super))
        {
            return self.call_super(&function, &mut call);
        }
        self.call(&function, &mut call, is_used)
    }

    /// Whether a call to another of the project's files can matter so little that the file is not
    /// read: it is given nothing but clean variables and constants, and its result is unused, or is
    /// wanted only by a summary's summary.
    fn is_distant(&self, expr: ExprId, is_used: bool) -> bool {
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
        let is_component =
            unit.traits().explicit_exports && !new && name.starts_with(char::is_uppercase);
        let is_unwanted =
            self.summarising > 1 || is_component || !is_used && !has_word(&name, LEAVING);
        let package = import.module.split('.').next().unwrap_or_default();
        if !is_unwanted || !unit.library.resolve(package.into()).is_empty() {
            return false;
        }
        let mut is_inert = true;
        for arg in args {
            module.walk(Part::Expr(arg.value), |_, inner| {
                is_inert &= match *inner {
                    Expr::Name(name) => self.local(name).is_some_and(|(_, value)| {
                        !self.carries_input(&self.state.settled(value))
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
                return result.edit(|data| {
                    data.add_taints(built.taints.iter().cloned());
                    data.flags.clone_from(&built.flags);
                });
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

    /// Calls the project's own code, if that is what `function` stands for.
    fn call_targets(
        &mut self,
        function: &Value<'a>,
        call: &mut Call<'a>,
        is_used: bool,
    ) -> Option<Value<'a>> {
        let closures: Vec<_> = function.closures().cloned().collect();
        if !closures.is_empty() {
            return Some(self.call_any(&best_overloads(&closures, call), call, is_used));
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
                    || call.args.iter().any(|arg| arg.value.is_tainted());
                let may_read_input =
                    is_used && has_word(&name, "param* input request post query cookie header");
                let found =
                    (is_worth_finding || may_read_input).then(|| self.elsewhere(from, name))??;
                let is_progress = !matches!(found.targets.first(), Some(Target::Namespace(..)))
                    || !found.types.is_empty();
                is_progress.then(|| self.call(&found, call, is_used))
            }
            Target::Resolve(index) => {
                let value = self.state.resolved(&call.args.first()?.value);
                let resolution = self.resolutions.get_mut(index)?;
                *resolution = Value::join_all(resolution.take().into_iter().chain([value]));
                Some(Value::unknown())
            }
            _ => None,
        }
    }

    /// The function that a value stands for. PHP names one by a string.
    pub(super) fn callable(&mut self, value: Value<'a>, site: Site<'a>) -> Value<'a> {
        let is_name = |text: &&str| {
            self.at.unit.traits().variable_sigil.is_some()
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

    /// The rows for a method of a receiver whose type is unknown or lacks it.
    fn guess_method(&mut self, call: &mut Call<'a>) -> Vec<PathId> {
        let Some(receiver) = call.receiver.as_ref().map(|receiver| &receiver.value) else {
            return Vec::new();
        };
        if !matches!(receiver.kind, Kind::Unknown | Kind::Object | Kind::Static)
            && !receiver.is_tainted()
        {
            return Vec::new();
        }
        let library = self.library();
        let mut types = library.member(&[PathId::UNKNOWN], call.name);
        if !receiver.taints.is_empty()
            || receiver.kind == Kind::Unknown && !receiver.has_library_type()
        {
            call.is_guess = true;
            types.extend(library.member(
                &[PathId::STRING, PathId::MAP, PathId::LIST, PathId::REGEX],
                call.name,
            ));
        }
        types
    }

    /// What a call that nothing describes returns: its operands' input, doubted where the name or
    /// the receiver suggests that the result is something else.
    pub(super) fn unknown_result(&mut self, call: &Call<'a>) -> Value<'a> {
        if let Some(value) = self.accessor(call) {
            return value;
        }
        // `checkArgument(ALLOWED.contains(name))` returns only if its test holds.
        if let Some(proof) = call.args.first().and_then(|test| test.value.proof.clone())
            && has_word(&call.name, ASSERTIONS)
        {
            self.state.learn(proof.when(!has_word(&call.name, "false")));
        }
        let wrapped = call
            .args
            .iter()
            .flat_map(|arg| arg.value.closures())
            .map(|closure| Target::Function(closure.clone()));
        let mut result = Data {
            targets: wrapped
                .take(1)
                .filter(|_| call.object().is_none())
                .collect(),
            ..Data::default()
        };
        if !call.operands().any(|operand| operand.value.is_tainted()) {
            return result.into();
        }
        self.unjudged += 1;
        let name = &*call.name;
        let is_validator = has_word(name, VALIDATORS);
        if is_validator || starts_with_word(name, "is matches") && !has_word(name, PRESENCE) {
            self.doubt_after_validator(call, &mut result);
        }
        if starts_with_word(name, PREDICATES) {
            return Data {
                kind: Kind::Boolean,
                ..result
            }
            .into();
        }
        if let Some(receiver) = call.object() {
            let is_getter = starts_with_word(name, "get");
            let step = call
                .key()
                .or(is_getter.then_some(call.name))
                .filter(|_| is_getter)
                .map_or(Derivation::Through(call.name), Derivation::Member);
            let own = if receiver.value.kind == Kind::Object {
                receiver.value.taints.clone()
            } else {
                receiver.value.deep_taints()
            };
            result.add_taints(
                own.iter()
                    .map(|taint| taint.derive(step, call.detail(), call.site)),
            );
        }
        let is_service = call.object().is_some_and(|receiver| {
            receiver.value.kind != Kind::Text && receiver.value.taints.is_empty()
        });
        let is_class = call.receiver.as_ref().is_some_and(|receiver| {
            matches!(receiver.value.targets.first(), Some(Target::Class(_)))
        });
        let is_transform = has_word(name, TRANSFORMS)
            && (starts_with_word(name, TRANSFORMS) || !has_word(name, LOOKUPS));
        let is_other = !call.is_new
            && !is_transform
            && (is_service || is_class || has_word(name, LOOKUPS) || name.starts_with("__"));
        for arg in &call.args {
            let mut taints = derive_all(
                &arg.value.deep_taints(),
                Derivation::Through(call.name),
                call.detail(),
                call.site,
            );
            for (taint, original) in taints.iter_mut().zip(&arg.value.taints) {
                taint.before.clone_from(&original.before);
            }
            // An option seldom comes back as the result, and libraries that return markup escape it.
            let is_option =
                arg.value.kind == Kind::Map && arg.value.taints.is_empty() && !is_transform;
            for taint in &mut taints {
                taint.marks.whole = false;
                if is_other || is_option {
                    taint.doubt();
                } else if !is_transform && !call.is_new && call.object().is_none() {
                    taint.checked.doubted |= Class::Xss;
                }
            }
            result.add_taints(taints);
        }
        for taint in result
            .taints
            .iter_mut()
            .filter(|_| is_validator || has_word(name, SANITIZERS))
        {
            taint.doubt();
            taint.protection = Some(call.site);
        }
        result.into()
    }

    /// A validator that cannot be read may protect: by returning true, or by returning at all.
    pub(super) fn doubt_after_validator(&mut self, call: &Call<'a>, result: &mut Data<'a>) {
        let subjects = call.args.iter().map(|arg| &arg.value).chain(
            call.object()
                .filter(|_| call.args.is_empty())
                .map(|object| &object.value),
        );
        let facts: Vec<_> = subjects
            .flat_map(|subject| {
                self.facts(
                    &subject.deep_taints(),
                    Safety::doubting(Classes::ALL),
                    call.site,
                )
            })
            .collect();
        if starts_with_word(&call.name, PREDICATES) {
            result.proof = Some(
                Proof {
                    if_true: facts,
                    ..Proof::default()
                }
                .into(),
            );
        } else {
            self.state.learn(&facts);
        }
    }

    /// `user.getName()`, `user.name()` and `user.setName(…)`, where a tool generates the method.
    fn accessor(&mut self, call: &Call<'a>) -> Option<Value<'a>> {
        let receiver = call
            .receiver
            .as_ref()
            .filter(|_| self.at.unit.traits().implicit_this)?;
        let class = match (receiver.value.targets.first()?, &*call.name) {
            // A generated builder has the fields of its class, and a setter for each.
            (&Target::Class(class), "builder") => {
                let builder = self.instance(class);
                return Some(self.identified(builder));
            }
            (Target::Instance(_), "build" | "toBuilder") => return Some(receiver.value.clone()),
            (&Target::Instance(class), _) => class,
            _ => return None,
        };
        let rest = ["get", "set", "is"]
            .iter()
            .find_map(|prefix| call.name.strip_prefix(prefix))
            .unwrap_or(&call.name);
        let field = class
            .class()
            .fields
            .iter()
            .find(|field| !field.is_static && field.name.eq_ignore_ascii_case(rest))?;
        match call.args.as_slice() {
            [] => Some(self.member(&receiver.value, field.name, call.site)),
            [value] => Some(self.write_to(
                receiver,
                receiver.value.with(|data| {
                    data.set(
                        Literal::Str(field.name.as_str().into()),
                        value.value.clone(),
                    )
                }),
            )),
            _ => None,
        }
    }
}

/// The overloads that take this many arguments.
pub(super) fn best_overloads<'a>(closures: &[Closure<'a>], call: &Call<'a>) -> Vec<Closure<'a>> {
    let fits = |closure: &&Closure<'a>| {
        let params = &closure.function().params;
        !closure.unit.traits().implicit_this
            || params.len() == call.args.len()
            || params
                .last()
                .is_some_and(|last| last.kind == ParamKind::Rest)
    };
    let mut fitting: Vec<_> = closures.iter().filter(fits).take(4).cloned().collect();
    if fitting
        .iter()
        .any(|closure| closure.function().body.is_some())
    {
        fitting.retain(|closure| closure.function().body.is_some());
    }
    if fitting.is_empty() {
        closures.iter().take(1).cloned().collect()
    } else {
        fitting
    }
}
