//! The names at either end of a chain of fields, indexes and calls.

use crate::syntax::ir::{Expr, ExprId, Literal, Module, Symbol};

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
