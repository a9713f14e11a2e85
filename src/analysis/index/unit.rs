//! One lowered file, with the indexes that name look-up needs.

use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Site;
use super::assignments::{initialisers, later_assignments};
use super::facts::FunctionFacts;
use super::project::Layer;
use crate::analysis::specs::Library;
use crate::change::Text;
use crate::syntax::ir::{
    ClassId, Export, Expr, ExprId, FuncId, Import, Module, Part, Span, Symbol, dotted,
};
use crate::syntax::{Conventions, Language, Sharing, Traits};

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
        let (reassigned, changing_fields) = later_assignments(&module, &language.traits);
        Self {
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
            initialisers: initialisers(&module),
            reassigned,
            changing_fields,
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
            let callees = self
                .module
                .exprs()
                .filter_map(|(id, _)| self.module.callee(id));
            let name = |callee| match self.module[callee] {
                Expr::Name(name) => Some(name),
                _ => None,
            };
            callees.filter_map(name).collect()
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
