//! Helpers that every lowering shares for an expression's children and for chains of operators.

use tree_sitter::Node;

use super::Builder;
use crate::syntax::ir::{Expr, ExprId, Literal, Operator, Stmt};

/// A lowering implements `builder` and `expr`, and gets the rest.
pub(super) trait Expressions<'s> {
    fn builder(&mut self) -> &mut Builder<'s>;

    fn expr(&mut self, node: Node<'_>) -> ExprId;

    /// Runs `lower` one level down, unless the code is nested past the limit.
    fn below(&mut self, node: Node<'_>, lower: impl FnOnce(&mut Self) -> ExprId) -> ExprId {
        if !self.builder().enter(node) {
            return self.builder().unknown(node);
        }
        let expr = lower(self);
        self.builder().leave();
        expr
    }

    /// The expression in the grammar's field `field`, which damaged code may lack.
    fn expr_in(&mut self, node: Node<'_>, field: &'static str) -> ExprId {
        self.optional(node, field)
            .unwrap_or_else(|| self.builder().unknown(node))
    }

    fn optional(&mut self, node: Node<'_>, field: &'static str) -> Option<ExprId> {
        self.builder()
            .child(node, field)
            .map(|child| self.expr(child))
    }

    /// The expression that is the node's first child.
    fn operand(&mut self, node: Node<'_>) -> ExprId {
        match self.builder().first(node) {
            Some(child) => self.expr(child),
            None => self.builder().unknown(node),
        }
    }

    fn operands(&mut self, node: Node<'_>) -> Vec<ExprId> {
        let children = self.builder().children(node);
        self.exprs(children)
    }

    fn exprs(&mut self, nodes: Vec<Node<'_>>) -> Vec<ExprId> {
        nodes.into_iter().map(|node| self.expr(node)).collect()
    }

    /// Evaluates the nodes whose value nothing uses, but which may call something.
    fn effects<'t>(&mut self, unused: impl IntoIterator<Item = Node<'t>>) -> Vec<Stmt> {
        let mut effects = Vec::new();
        for node in unused {
            if self.builder().text(node).contains(['(', '`']) {
                effects.push(Stmt::Eval(self.expr(node)));
            }
        }
        effects
    }

    /// `value`, after those effects.
    fn after<'t>(&mut self, unused: impl IntoIterator<Item = Node<'t>>, value: ExprId) -> ExprId {
        let effects = self.effects(unused);
        let b = self.builder();
        match effects.is_empty() {
            true => value,
            false => b.add(b.module.span(value), Expr::Sequence(effects.into(), value)),
        }
    }

    /// The operands of a binary expression. Those of `a || b || …` are read in a loop, however many.
    fn terms(&mut self, node: Node<'_>, associates: bool) -> Vec<ExprId> {
        let b = self.builder();
        let (sign, mut terms, mut link) = (b.operator_text(node), Vec::new(), node);
        loop {
            terms.extend(b.child(link, "right"));
            match b.child(link, "left") {
                Some(left)
                    if associates
                        && left.kind_id() == node.kind_id()
                        && b.operator_text(left) == sign =>
                {
                    link = left
                }
                left => break terms.extend(left),
            }
        }
        terms.reverse();
        self.exprs(terms)
    }

    /// `a + b + "c" + d` adds until it meets a string, and joins from there.
    /// A literal in `character_quotes`, such as Java's `'a'`, is a number and not a string.
    fn sum(&mut self, node: Node<'_>, character_quotes: &[char]) -> ExprId {
        let terms = self.terms(node, true);
        let b = self.builder();
        let is_text = |&term: &ExprId| {
            matches!(
                b.module[term],
                Expr::Const(Literal::Str(_)) | Expr::Concat(_)
            ) && !b.text(b.module.span(term)).starts_with(character_quotes)
        };
        let Some(first_text) = terms.iter().position(is_text) else {
            return b.chain(node, Operator::Add, &terms);
        };
        let (added, joined) = terms.split_at(first_text);
        let sum = (!added.is_empty()).then(|| b.chain(node, Operator::Add, added));
        b.add(
            node,
            Expr::Concat(sum.iter().chain(joined).copied().collect()),
        )
    }

    /// Lowers a binary expression to `operator`.
    fn operation(&mut self, node: Node<'_>, operator: Operator) -> ExprId {
        let terms = self.terms(node, operator.associates());
        match terms[..] {
            [left, right] => self.builder().binary(node, operator, left, right),
            _ => self.builder().chain(node, operator, &terms),
        }
    }
}
