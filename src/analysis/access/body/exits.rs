//! How code leaves a function, judged by its shape: it returns, refuses the caller or ends the request.

use std::rc::Rc;

use super::Body;
use crate::analysis::access::check::{self, Kind};
use crate::analysis::access::code;
use crate::analysis::access::reader::Reader;
use crate::analysis::index::Unit;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, ExprId, Literal, Stmt};
use crate::words::has_word;

/// How a block ends.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum End {
    RunsOn,
    Returns,
    Halts,
}

/// The file that the code is in, and the means to read the helpers that it calls.
pub struct Exits<'r, 'a> {
    pub reader: &'r Reader<'a>,
    pub unit: &'a Unit,
    pub depth: usize,
}

impl<'a> Exits<'_, 'a> {
    /// The body of a function of this file that the expression calls.
    fn local_callee(&self, expr: ExprId) -> Option<Rc<Body<'a>>> {
        let (link, _) = code::link(&self.unit.module, expr)?;
        let &[id] = self.unit.functions_named(link.name) else {
            return None;
        };
        self.reader.helper((self.unit, id), self.depth + 1)
    }

    /// Whether the expression is a call that never returns.
    pub fn halts(&self, expr: ExprId) -> bool {
        let (unit, module) = (self.unit, &self.unit.module);
        if let Expr::Sequence(block, _) = &module[expr] {
            return matches!(block.last(), Some(Stmt::Throw(_)));
        }
        let Some((link, receiver)) = code::link(module, expr) else {
            return false;
        };
        let is_by_row =
            code::library_path(unit, expr).is_some_and(|path| unit.library.access.exits(&path));
        is_by_row
            || Guess::Halt.fits(&link.name) && (receiver.is_none() || !unit.traits().returns_errors)
            || has_word(&link.name, "throw")
            || self.local_callee(expr).is_some_and(|body| body.halts)
    }

    /// What the block refuses the caller for, by itself or through a helper.
    pub fn refusal(&self, block: &'a [Stmt]) -> Option<Kind> {
        check::refusal(self.unit, block).or_else(|| match block {
            [.., Stmt::Eval(last) | Stmt::Return(Some(last))]
            | [Stmt::Eval(last), Stmt::Return(None)]
                if block.len() <= 2 =>
            {
                self.local_callee(*last)?.refuses
            }
            _ => None,
        })
    }

    /// How the block ends, as its last statement shows.
    pub fn ending(&self, block: &'a [Stmt]) -> End {
        match block.last() {
            Some(Stmt::Throw(_)) => End::Halts,
            Some(Stmt::Eval(last) | Stmt::Return(Some(last))) if self.halts(*last) => End::Halts,
            Some(Stmt::Return(_) | Stmt::Break(_) | Stmt::Continue(_)) => End::Returns,
            Some(Stmt::If {
                then, otherwise, ..
            }) => self.ending(then).min(self.ending(otherwise)),
            _ => End::RunsOn,
        }
    }

    /// Whether the block is short and ends by answering the request.
    pub fn replies(&self, block: &[Stmt]) -> bool {
        let module = &self.unit.module;
        matches!(block, [.., Stmt::Eval(last)] if block.len() <= 3
            && code::link(module, *last).is_some_and(|(link, _)| Guess::Reply.fits(&link.name)))
    }

    /// Whether a result is `false` or an error.
    pub fn is_denial(&self, result: ExprId) -> bool {
        let module = &self.unit.module;
        match &module[result] {
            Expr::Const(Literal::Bool(false)) => true,
            Expr::Results(all) => all.last().is_some_and(|&last| self.is_denial(last)),
            _ => Guess::Negation.fits(&code::name(module, result)),
        }
    }
}
