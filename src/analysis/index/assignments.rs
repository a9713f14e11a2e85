//! Where a file gives its globals and its fields their values.

use rustc_hash::{FxHashMap, FxHashSet};

use super::root_name;
use crate::syntax::Traits;
use crate::syntax::ir::{Expr, ExprId, FunctionKind, Literal, Module, Part, Stmt, Symbol};

type ByName = FxHashMap<Symbol, Vec<ExprId>>;

/// The top-level expressions that give each variable its value, in order.
pub fn initialisers(module: &Module) -> ByName {
    let mut found = ByName::default();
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
                            .filter(|name| is_plain && found.contains_key(name))
                    }
                    _ => None,
                };
                written
                    .into_iter()
                    .for_each(|name| found.entry(name).or_default().push(id));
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
    found
}

/// What functions assign to names that may not be their own, and the fields that change after construction.
pub fn later_assignments(module: &Module, traits: &Traits) -> (ByName, FxHashSet<Symbol>) {
    let (mut reassigned, mut changing_fields) = (ByName::default(), FxHashSet::default());
    let mut declared = FxHashSet::default();
    for (_, function) in module.functions() {
        let constructs = function.kind == FunctionKind::Constructor || &*function.name == "<init>";
        declared.clear();
        declared.extend(function.params.iter().map(|param| param.name));
        module.walk(
            Part::Block(function.body.as_deref().unwrap_or_default()),
            |_, expr| match *expr {
                Expr::Declare { name, .. } => drop(declared.insert(name)),
                Expr::Assign { target, value } if !constructs => match module[target] {
                    Expr::Name(name) => {
                        let is_own = match traits.assignment_declares {
                            true => !function.outer.contains(&name),
                            false => declared.contains(&name),
                        };
                        if !is_own {
                            reassigned.entry(name).or_default().push(value);
                            changing_fields.extend(traits.implicit_this.then_some(name));
                        }
                    }
                    Expr::Field(_, name) => drop(changing_fields.insert(name)),
                    Expr::Index(_, key) => {
                        if let Expr::Const(Literal::Str(key)) = &module[key] {
                            changing_fields.insert(Symbol::new(key));
                        }
                    }
                    _ => {}
                },
                _ => {}
            },
        );
    }
    (reassigned, changing_fields)
}
