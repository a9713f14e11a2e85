//! One lowered file, with the indexes that name look-up needs.

use super::facts::FunctionFacts;
use super::project::Layer;
use crate::syntax::ir::dotted;
use crate::syntax::{Conventions, Sharing};
use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::specs::Library;
use crate::change::Text;
use crate::syntax::ir::{
    ClassId, Export, Expr, ExprId, FuncId, FunctionKind, Import, Literal, Module, Part, Span, Stmt,
    Symbol,
};
use crate::syntax::{Language, Traits};

pub struct Unit {
    /// Unique in the project, but dependent on the order of loading.
    pub id: u32,
    pub path: String,
    pub(super) layer: Layer,
    pub text: Arc<Text>,
    pub language: &'static Language,
    pub library: &'static Library,
    pub module: Module,
    names: FxHashMap<Symbol, Declared>,
    /// The top-level expressions that give each variable its value, in order.
    pub initialisers: FxHashMap<Symbol, Vec<ExprId>>,
    /// What functions assign to names that may not be their own.
    pub reassigned: FxHashMap<Symbol, Vec<ExprId>>,
    /// Field names that something other than a constructor assigns.
    pub changing_fields: FxHashSet<Symbol>,
    /// Methods declared outside their type, by its name and theirs.
    pub loose_methods: FxHashMap<(Symbol, Symbol), FuncId>,
    pub exports: FxHashMap<Symbol, ExprId>,
    /// By position, outer ones first. Only files with flaws need them.
    ordered_exprs: OnceLock<Vec<ExprId>>,
    ordered_functions: OnceLock<Vec<FuncId>>,
    minified: OnceLock<bool>,
    called: OnceLock<FxHashSet<Symbol>>,
    exported: OnceLock<FxHashSet<FuncId>>,
    functions_by_name: OnceLock<FxHashMap<Symbol, Vec<FuncId>>>,
    function_facts: OnceLock<FxHashMap<FuncId, OnceLock<FunctionFacts>>>,
}

/// What a top-level name stands for, unless it is a variable.
#[derive(Clone, Copy)]
pub enum Declared {
    Function(FuncId),
    Class(ClassId),
    Import(Import),
}

impl PartialEq for Unit {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Unit {
    pub(super) fn new(
        id: u32,
        path: &str,
        layer: Layer,
        text: Arc<Text>,
        language: &'static Language,
        library: &'static Library,
        module: Module,
    ) -> Self {
        let fold = |name| fold(&language.traits, name);
        let imports = module
            .imports
            .iter()
            .filter_map(|import| Some((import.local?, Declared::Import(*import))));
        let functions = module
            .top_functions
            .iter()
            .filter(|&&id| module[id].receiver.is_none());
        let functions = functions.map(|&id| (module[id].name, Declared::Function(id)));
        let classes = module
            .top_classes
            .iter()
            .map(|&id| (module[id].name, Declared::Class(id)));
        let loose_methods = module
            .functions()
            .filter_map(|(id, function)| Some(((function.receiver?, function.name), id)));
        let exports = module.exports.iter().filter_map(|export| match *export {
            Export::Named(name, value) => Some((name, value)),
            Export::Whole(_) => None,
        });
        let mut unit = Self {
            id,
            path: path.to_owned(),
            layer,
            text,
            language,
            library,
            names: imports
                .chain(functions)
                .chain(classes)
                .map(|(name, declared)| (fold(name), declared))
                .collect(),
            initialisers: FxHashMap::default(),
            reassigned: FxHashMap::default(),
            changing_fields: FxHashSet::default(),
            loose_methods: loose_methods.collect(),
            exports: exports.collect(),
            ordered_exprs: OnceLock::new(),
            ordered_functions: OnceLock::new(),
            minified: OnceLock::new(),
            called: OnceLock::new(),
            exported: OnceLock::new(),
            function_facts: OnceLock::new(),
            functions_by_name: OnceLock::new(),
            module,
        };
        unit.index_initialisers();
        unit.index_assignments();
        unit
    }

    fn index_initialisers(&mut self) {
        let module = &self.module;
        let mut pending = vec![Part::Block(&module.body)];
        while let Some(part) = pending.pop() {
            let first = pending.len();
            match part {
                Part::Block(block) => {
                    for stmt in block {
                        match stmt {
                            Stmt::Eval(expr) => pending.push(Part::Expr(*expr)),
                            _ => stmt.parts(&mut |part| {
                                pending.extend(matches!(part, Part::Block(_)).then_some(part))
                            }),
                        }
                    }
                }
                Part::Expr(id) => {
                    let written = match &module[id] {
                        Expr::Declare { name, .. } => Some(*name),
                        Expr::Assign { target, .. } => root_name(module, *target),
                        // `ALLOWED.add("a")`, but not `app.get("/", handler)`.
                        Expr::Call { callee, args, .. }
                            if matches!(module[*callee], Expr::Field(..)) =>
                        {
                            let is_plain = args
                                .iter()
                                .all(|arg| matches!(module[arg.value], Expr::Const(_)));
                            root_name(module, *callee)
                                .filter(|name| is_plain && self.initialisers.contains_key(name))
                        }
                        _ => None,
                    };
                    written
                        .into_iter()
                        .for_each(|name| self.initialisers.entry(name).or_default().push(id));
                    match &module[id] {
                        Expr::Sequence(block, value) => {
                            pending.extend([Part::Block(block), Part::Expr(*value)])
                        }
                        Expr::Assign { value, .. }
                        | Expr::Declare {
                            value: Some(value), ..
                        } if !matches!(module[*value], Expr::Sequence(..)) => {
                            pending.push(Part::Expr(*value));
                        }
                        _ => {}
                    }
                }
            }
            pending[first..].reverse();
        }
    }

    fn index_assignments(&mut self) {
        let module = &self.module;
        let mut declared = FxHashSet::default();
        for (_, function) in module.functions() {
            let constructs =
                function.kind == FunctionKind::Constructor || &*function.name == "<init>";
            declared.clear();
            declared.extend(function.params.iter().map(|param| param.name));
            module.walk(
                Part::Block(function.body.as_deref().unwrap_or_default()),
                |_, expr| match *expr {
                    Expr::Declare { name, .. } => drop(declared.insert(name)),
                    Expr::Assign { target, value } if !constructs => match module[target] {
                        Expr::Name(name) => {
                            let is_own = match self.language.traits.assignment_declares {
                                true => !function.outer.contains(&name),
                                false => declared.contains(&name),
                            };
                            if !is_own {
                                self.reassigned.entry(name).or_default().push(value);
                                self.changing_fields
                                    .extend(self.language.traits.implicit_this.then_some(name));
                            }
                        }
                        Expr::Field(_, name) => drop(self.changing_fields.insert(name)),
                        Expr::Index(_, key) => {
                            if let Expr::Const(Literal::Str(key)) = &module[key] {
                                self.changing_fields.insert(Symbol::new(key));
                            }
                        }
                        _ => {}
                    },
                    _ => {}
                },
            );
        }
    }

    pub fn traits(&self) -> &'static Traits {
        &self.language.traits
    }

    pub fn conventions(&self) -> &'static Conventions {
        &self.language.conventions
    }

    /// Whether most of its calls stand on very long lines. A long comment or string does not make it so.
    pub fn is_minified(&self) -> bool {
        const LONG_LINE_BYTES: usize = 1_000;
        const MIN_CALLS: usize = 100;
        *self.minified.get_or_init(|| {
            let exprs = self.module.exprs();
            let calls = exprs.filter(|(_, expr)| matches!(expr, Expr::Call { .. }));
            let (mut all, mut crowded) = (0, 0);
            for (call, _) in calls {
                all += 1;
                crowded +=
                    usize::from(self.text.line(self.site_of(call).line()).len() > LONG_LINE_BYTES);
            }
            crowded >= MIN_CALLS && 2 * crowded > all
        })
    }

    pub fn functions_named(&self, name: Symbol) -> &[FuncId] {
        let by_name = self.functions_by_name.get_or_init(|| {
            let mut by_name = FxHashMap::<_, Vec<_>>::default();
            for (id, function) in self.module.functions() {
                by_name.entry(function.name).or_default().push(id);
            }
            by_name
        });
        by_name.get(&name).map_or(&[], Vec::as_slice)
    }

    pub fn facts_of(&self, id: FuncId) -> &FunctionFacts {
        let empty = || {
            self.module
                .functions()
                .map(|(id, _)| (id, OnceLock::new()))
                .collect()
        };
        self.function_facts.get_or_init(empty)[&id].get_or_init(|| FunctionFacts::of(self, id))
    }

    /// The word by which other files import it.
    pub fn module_name(&self) -> &str {
        let stem = self
            .path
            .rsplit_once('.')
            .map_or(&*self.path, |(stem, _)| stem);
        let is_package = self.traits().sharing == Sharing::Folder;
        let mut parts = stem.rsplit('/').skip(usize::from(is_package));
        parts
            .find(|part| !["index", "__init__"].contains(part))
            .unwrap_or(stem)
    }

    /// Every name that may be a module which it imports.
    pub fn imported_modules(&self) -> impl Iterator<Item = Symbol> {
        let declared = self.module.imports.iter().flat_map(|import| {
            let member = import.member.map(|member| dotted(import.module, member));
            member.into_iter().chain([import.module])
        });
        declared.chain(self.module.exprs().filter_map(|(_, expr)| match expr {
            Expr::Import(module) => Some(*module),
            _ => None,
        }))
    }

    pub fn declared(&self, name: Symbol) -> Option<Declared> {
        self.names.get(&fold(self.traits(), name)).copied()
    }

    pub fn same_name(&self, a: Symbol, b: Symbol) -> bool {
        a == b || self.traits().ignores_case && a.eq_ignore_ascii_case(&b)
    }

    pub fn code(&self, span: Span) -> &str {
        self.text.as_str().get(span.range()).unwrap_or_default()
    }

    pub fn site_of(&self, expr: ExprId) -> Site<'_> {
        Site {
            unit: self,
            span: self.module.span(expr),
        }
    }

    pub fn code_of(&self, expr: ExprId) -> &str {
        self.code(self.module.span(expr))
    }

    pub fn lines(&self, span: Span) -> RangeInclusive<u32> {
        let last = span.end.saturating_sub(1).max(span.start);
        self.text.line_at(span.start as usize)..=self.text.line_at(last as usize)
    }

    pub fn exports_function(&self, id: FuncId) -> bool {
        self.exported
            .get_or_init(|| exported_functions(self))
            .contains(&id)
    }

    /// Whether it calls a function of this name directly.
    pub fn calls(&self, name: Symbol) -> bool {
        let called = || {
            let callees = self.module.exprs().filter_map(|(_, expr)| {
                if let Expr::Call { callee, .. } = expr {
                    Some(&self.module[*callee])
                } else {
                    None
                }
            });
            callees
                .filter_map(|callee| {
                    if let Expr::Name(name) = callee {
                        Some(*name)
                    } else {
                        None
                    }
                })
                .collect()
        };
        self.called.get_or_init(called).contains(&name)
    }

    /// The innermost function that holds the span.
    pub fn function_at(&self, span: Span) -> Option<FuncId> {
        let ordered = self.ordered_functions.get_or_init(|| {
            in_order(
                self.module
                    .functions()
                    .map(|(id, function)| (id, function.span)),
            )
        });
        let started = ordered.partition_point(|&id| self.module[id].span.start <= span.start);
        std::iter::successors(ordered[..started].last().copied(), |&id| {
            self.module[id].parent
        })
        .find(|&id| self.module[id].span.contains(span))
    }

    /// The expressions that start before `offset`, and those that start later.
    fn exprs_around(&self, offset: u32) -> (&[ExprId], &[ExprId]) {
        let ordered = self.ordered_exprs.get_or_init(|| {
            in_order(
                self.module
                    .exprs()
                    .map(|(id, _)| (id, self.module.span(id))),
            )
        });
        ordered.split_at(ordered.partition_point(|&id| self.module.span(id).start < offset))
    }

    /// Nearest first.
    pub fn exprs_before(&self, offset: u32) -> impl Iterator<Item = ExprId> {
        self.exprs_around(offset).0.iter().rev().copied()
    }

    pub fn exprs_within(&self, span: Span) -> impl Iterator<Item = ExprId> {
        let started = self
            .exprs_around(span.start)
            .1
            .iter()
            .copied()
            .take_while(move |&id| self.module.span(id).start < span.end);
        started.filter(move |&id| self.module.span(id).end <= span.end)
    }

    /// The function's name, with its class's.
    pub fn qualified_name(&self, id: FuncId) -> String {
        let function = &self.module[id];
        match function
            .class
            .map(|class| self.module[class].name)
            .or(function.receiver)
        {
            Some(owner) => format!("{owner}.{}", function.name),
            None => function.name.to_string(),
        }
    }
}

fn in_order<Id: Copy + Ord>(items: impl Iterator<Item = (Id, Span)>) -> Vec<Id> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable_by_key(|&(id, span)| (span.start, Reverse((span.end, id))));
    items.into_iter().map(|(id, _)| id).collect()
}

fn fold(traits: &Traits, name: Symbol) -> Symbol {
    if traits.ignores_case {
        name.lower_case()
    } else {
        name
    }
}

/// The variable at the start of `a.b[c]`.
pub fn root_name(module: &Module, mut expr: ExprId) -> Option<Symbol> {
    loop {
        match module[expr] {
            Expr::Name(name) => return Some(name),
            Expr::Field(inner, _) | Expr::Index(inner, _) | Expr::Element(inner) => expr = inner,
            Expr::Implicit { otherwise, .. } => expr = otherwise,
            _ => return None,
        }
    }
}

/// The name at the end of `a.b.c`, `a["c"]` or `a.c()`.
pub fn last_name(module: &Module, mut expr: ExprId) -> Option<Symbol> {
    loop {
        match &module[expr] {
            Expr::Name(name) | Expr::Field(_, name) | Expr::Declare { name, .. } => {
                return Some(*name);
            }
            Expr::Import(path) => return path.rsplit('.').next().map(Symbol::new),
            Expr::Call { callee: inner, .. }
            | Expr::Implicit {
                otherwise: inner, ..
            } => expr = *inner,
            Expr::Index(_, key) => match &module[*key] {
                Expr::Const(Literal::Str(key)) => return Some(Symbol::new(key)),
                _ => return None,
            },
            _ => return None,
        }
    }
}

/// A place in a file.
#[derive(Clone, Copy, PartialEq)]
pub struct Site<'a> {
    pub unit: &'a Unit,
    pub span: Span,
}

impl<'a> Site<'a> {
    pub fn code(self) -> &'a str {
        self.unit.code(self.span)
    }

    pub fn lines(self) -> RangeInclusive<u32> {
        self.unit.lines(self.span)
    }

    /// The part of it that is on its first line.
    pub fn first_line(self) -> Self {
        let end = self
            .code()
            .find('\n')
            .map_or(self.span.end, |length| self.span.start + length as u32);
        Self {
            span: Span { end, ..self.span },
            ..self
        }
    }

    pub fn line(self) -> u32 {
        self.unit.text.line_at(self.span.start as usize)
    }

    pub fn contains(self, other: Site<'_>) -> bool {
        self.unit.id == other.unit.id && self.span.contains(other.span)
    }
}

/// The functions that a module's exports are or hold, directly or through its top-level names.
fn exported_functions(unit: &Unit) -> FxHashSet<FuncId> {
    let module = &unit.module;
    let mut pending: Vec<_> = module
        .exports
        .iter()
        .map(|(Export::Named(_, expr) | Export::Whole(expr))| *expr)
        .collect();
    let (mut functions, mut names) = (FxHashSet::default(), FxHashSet::default());
    while let Some(expr) = pending.pop() {
        module.walk(Part::Expr(expr), |_, expr| {
            let declared = match *expr {
                Expr::Lambda(id) => Some(Declared::Function(id)),
                Expr::Class(id) => Some(Declared::Class(id)),
                Expr::Name(name) if names.insert(name) => {
                    pending.extend(unit.initialisers.get(&name).into_iter().flatten());
                    unit.declared(name)
                }
                _ => None,
            };
            match declared {
                Some(Declared::Function(id)) => drop(functions.insert(id)),
                Some(Declared::Class(id)) => functions.extend(
                    module[id]
                        .methods
                        .iter()
                        .filter(|&&method| !module[method].name.starts_with(['_', '#'])),
                ),
                _ => {}
            }
        });
    }
    functions
}
