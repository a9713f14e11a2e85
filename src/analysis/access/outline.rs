//! Which of a file's functions stand by themselves, what each is called, and what is wrapped around it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::code;
use super::routes::RouteFile;
use crate::analysis::index::Unit;
use crate::syntax::ir::{Entry, Expr, ExprId, FuncId, Symbol};
use crate::words::is_among;

pub struct Outline {
    /// `GET = withAuth(async () => …)`: the variable, and the calls around the function.
    wrapped: FxHashMap<FuncId, (Symbol, Vec<ExprId>)>,
    /// The nameless functions that are part of the code around them.
    callbacks: FxHashSet<FuncId>,
    pub routes: RouteFile,
}

impl Outline {
    pub fn of(unit: &Unit) -> Self {
        let module = &unit.module;
        let mut wrapped = FxHashMap::default();
        let mut add = |name: Symbol, value: ExprId, is_entry: bool| {
            let is_outside = || unit.function_at(module.span(value)).is_none();
            if let Some((id, wrappers)) =
                unwrapped(unit, value).filter(|(_, wrappers)| !wrappers.is_empty())
                && (is_outside() || is_entry && wrappers.len() > 1)
            {
                wrapped.insert(id, (name, wrappers));
            }
        };
        for (id, expr) in module.exprs() {
            if let Some((name, value)) = code::assignment(module, id) {
                add(name, value, false);
            } else if let Expr::Map(entries) = expr {
                for entry in entries {
                    if let &Entry::Pair(key, value) = entry {
                        add(
                            Symbol::new(code::text(module, key).unwrap_or_default()),
                            value,
                            true,
                        );
                    }
                }
            }
        }
        unit.exports
            .iter()
            .for_each(|(&name, &value)| add(name, value, false));
        let routes = RouteFile::of(unit);
        let handlers: FxHashSet<_> = routes
            .routes
            .iter()
            .filter_map(|route| route.inline_handler(unit))
            .collect();
        let callbacks = module.functions().filter(|(id, function)| {
            function.name.is_empty()
                && function.parent.is_some()
                && !wrapped.contains_key(id)
                && !handlers.contains(id)
        });
        Self {
            callbacks: callbacks.map(|(id, _)| id).collect(),
            wrapped,
            routes,
        }
    }

    pub fn is_callback(&self, id: FuncId) -> bool {
        self.callbacks.contains(&id)
    }

    pub fn wrappers(&self, id: FuncId) -> &[ExprId] {
        self.wrapped.get(&id).map_or(&[], |(_, wrappers)| wrappers)
    }

    /// Empty if it has none.
    pub fn name(&self, unit: &Unit, id: FuncId) -> String {
        match self.wrapped.get(&id) {
            Some((name, _)) => name.to_string(),
            None => unit.qualified_name(id),
        }
    }
}

/// The function at the heart of `a(b(function))` or `guarded.input(…).query(function)`, and what stands around it.
fn unwrapped(unit: &Unit, mut expr: ExprId) -> Option<(FuncId, Vec<ExprId>)> {
    let (module, mut wrappers) = (&unit.module, Vec::new());
    loop {
        if let Expr::Lambda(id) = module[code::plain(module, expr)] {
            return Some((id, wrappers));
        }
        let (root, links) = code::chain(module, expr);
        let last = links.last()?;
        let Expr::Call { callee, .. } = module[last.call] else {
            return None;
        };
        wrappers.extend(root.filter(|_| is_among(&last.name, "query mutation action handler")));
        wrappers.push(callee);
        let is_function =
            |&arg: &ExprId| matches!(module[code::plain(module, arg)], Expr::Lambda(_));
        expr = last
            .positional()
            .rev()
            .find(is_function)
            .or(last.positional().next_back())?;
    }
}
