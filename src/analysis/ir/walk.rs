//! Visiting the parts of expressions and statements without knowing each kind.

use super::{Entry, Expr, ExprId, Module, Stmt};

/// A direct part of an expression or a statement.
#[derive(Clone, Copy)]
pub enum Part<'m> {
    Expr(ExprId),
    Block(&'m [Stmt]),
}

impl Expr {
    /// Visits the operands in order. The bodies of functions and classes are not parts.
    pub fn parts<'m>(&'m self, visit: &mut impl FnMut(Part<'m>)) {
        if let Expr::Sequence(block, _) = self {
            visit(Part::Block(block));
        }
        let mut operand = |id: &ExprId| visit(Part::Expr(*id));
        match self {
            Expr::Field(a, _)
            | Expr::Element(a)
            | Expr::Key(a)
            | Expr::Result(a, _)
            | Expr::Not(a)
            | Expr::Cast(a, _)
            | Expr::Is(a, _)
            | Expr::Sequence(_, a)
            | Expr::Declare { value: Some(a), .. } => operand(a),
            Expr::Index(a, b)
            | Expr::Binary(_, a, b)
            | Expr::Assign {
                target: a,
                value: b,
            } => {
                [a, b].into_iter().for_each(operand);
            }
            Expr::Call { callee, args, .. } => {
                operand(callee);
                args.iter().for_each(|arg| operand(&arg.value));
            }
            Expr::Concat(all) | Expr::Results(all) | Expr::Opaque(all) => {
                all.iter().for_each(operand)
            }
            Expr::Choice {
                test,
                then,
                otherwise,
            } => [test, then, otherwise].into_iter().for_each(operand),
            Expr::List(entries) | Expr::Map(entries) => {
                for entry in entries {
                    match entry {
                        Entry::Item(a) | Entry::Spread(a) => operand(a),
                        Entry::Pair(a, b) => [a, b].into_iter().for_each(&mut operand),
                    }
                }
            }
            _ => {}
        }
    }
}

impl Stmt {
    pub fn parts<'m>(&'m self, visit: &mut impl FnMut(Part<'m>)) {
        match self {
            Stmt::Eval(a) | Stmt::Return(Some(a)) | Stmt::Yield(a) | Stmt::Throw(a) => {
                visit(Part::Expr(*a))
            }
            Stmt::If {
                test,
                then,
                otherwise,
            } => {
                [Part::Expr(*test), Part::Block(then), Part::Block(otherwise)]
                    .into_iter()
                    .for_each(visit);
            }
            Stmt::Loop {
                test, body, step, ..
            } => {
                test.iter().for_each(|test| visit(Part::Expr(*test)));
                visit(Part::Block(body));
                visit(Part::Block(step));
            }
            Stmt::Switch { subject, cases, .. } => {
                visit(Part::Expr(*subject));
                for case in cases {
                    case.values
                        .iter()
                        .for_each(|value| visit(Part::Expr(*value)));
                    visit(Part::Block(&case.body));
                }
            }
            Stmt::Try {
                body,
                catches,
                finally,
            } => {
                visit(Part::Block(body));
                catches
                    .iter()
                    .for_each(|catch| visit(Part::Block(&catch.body)));
                visit(Part::Block(finally));
            }
            Stmt::Return(None) | Stmt::Break(_) | Stmt::Continue(_) => {}
        }
    }
}

impl Module {
    /// Visits every expression under `root`, parents first and in source order. It uses no
    /// recursion, so depth does not matter.
    pub fn walk<'m>(&'m self, root: Part<'m>, mut visit: impl FnMut(ExprId, &'m Expr)) {
        let mut pending = vec![root];
        while let Some(part) = pending.pop() {
            let first = pending.len();
            match part {
                Part::Expr(id) => {
                    visit(id, &self[id]);
                    self[id].parts(&mut |part| pending.push(part));
                }
                Part::Block(block) => {
                    for stmt in block {
                        stmt.parts(&mut |part| pending.push(part));
                    }
                }
            }
            pending[first..].reverse();
        }
    }
}
