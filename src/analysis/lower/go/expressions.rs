//! Expressions.

use tree_sitter::Node;

use super::Lowering;
use super::types::built_in;
use crate::analysis::ir::{Arg, ArgKind, Expr, ExprId, Literal, Operator};
use crate::analysis::lower::Builder;
use crate::analysis::lower::signs::{LONGEST_SUM, operator};

impl Lowering<'_, '_> {
    pub(super) fn expr(&mut self, node: Node<'_>) -> ExprId {
        if !self.b.enter(node) {
            return self.b.unknown(node);
        }
        let expr = self.expr_by_kind(node);
        self.b.leave();
        expr
    }

    fn expr_by_kind(&mut self, node: Node<'_>) -> ExprId {
        let expr = match self.b.kind(node) {
            "identifier" | "package_identifier" | "type_identifier" => {
                return self.b.identifier(node);
            }
            "true" => Expr::Const(Literal::Bool(true)),
            "false" => Expr::Const(Literal::Bool(false)),
            "nil" => Expr::Const(Literal::Null),
            "int_literal" => return self.b.integer(node),
            "float_literal" | "imaginary_literal" | "iota" => return self.b.number(node),
            "interpreted_string_literal" | "raw_string_literal" | "rune_literal" => {
                Expr::Const(Literal::Str(unquote(self.b.text(node)).into()))
            }
            "parenthesized_expression" => return self.operand(node),
            "selector_expression" => {
                Expr::Field(self.expr_in(node, "operand"), self.symbol_in(node, "field"))
            }
            "index_expression" => {
                Expr::Index(self.expr_in(node, "operand"), self.expr_in(node, "index"))
            }
            "slice_expression" => return self.slice(node),
            "call_expression" => return self.call(node),
            "type_assertion_expression" | "type_conversion_expression" => {
                return self.conversion(node);
            }
            "type_instantiation_expression" | "generic_type" | "qualified_type" => {
                let ty = self.b.child(node, "type").unwrap_or(node);
                return self
                    .ty(ty)
                    .map_or_else(|| self.b.unknown(node), |ty| ty.name);
            }
            "composite_literal" => match (self.b.child(node, "type"), self.b.child(node, "body")) {
                (ty, Some(body)) => return self.literal(node, ty, body),
                _ => Expr::Opaque(Box::default()),
            },
            "func_literal" => Expr::Lambda(self.function(node)),
            "unary_expression" => return self.unary(node),
            "binary_expression" => return self.binary(node),
            _ => Expr::Opaque(self.operands(node).into()),
        };
        self.b.add(node, expr)
    }

    pub(super) fn operands(&mut self, node: Node<'_>) -> Vec<ExprId> {
        self.b
            .children(node)
            .into_iter()
            .map(|child| self.expr(child))
            .collect()
    }

    /// `a[b:c]`
    fn slice(&mut self, node: Node<'_>) -> ExprId {
        let operand = self.expr_in(node, "operand");
        let bounds = ["start", "end"].map(|field| match self.b.child(node, field) {
            Some(bound) => self.expr(bound),
            None => self.b.constant(node, Literal::Null),
        });
        let callee = self.b.field(node, operand, "<slice>");
        self.b.call(node, callee, bounds)
    }

    /// `a.(T)`, `[]byte(a)`, and `f[T](a)`, which the grammar cannot tell from a conversion.
    fn conversion(&mut self, node: Node<'_>) -> ExprId {
        let is_call = self.b.kind(node) == "type_conversion_expression"
            && self
                .b
                .child(node, "type")
                .is_some_and(|ty| self.b.kind(ty) == "generic_type");
        match (self.expr_in(node, "operand"), self.type_in(node, "type")) {
            (operand, Some(ty)) if is_call => self.b.call(node, ty.name, [operand]),
            (operand, Some(ty)) => self.b.add(node, Expr::Cast(operand, Box::new(ty))),
            (operand, None) => operand,
        }
    }

    fn call(&mut self, node: Node<'_>) -> ExprId {
        let arguments = self.list_in(node, "arguments");
        let function = self.b.child(node, "function");
        match (
            function.map(|function| self.b.text(function)),
            &arguments[..],
        ) {
            (Some("make" | "new"), &[ty, ..]) if self.b.kind(ty) != "call_expression" => {
                return self.fresh(node, ty);
            }
            (Some(name), &[operand]) if let Some(ty) = built_in(name) => {
                let (operand, ty) = (self.expr(operand), self.b.named_type(node, ty, Vec::new()));
                return self.b.add(node, Expr::Cast(operand, Box::new(ty)));
            }
            _ => {}
        }
        let callee = self.expr_or_unknown(function, node);
        let args = arguments
            .into_iter()
            .map(|argument| match self.b.kind(argument) {
                "variadic_argument" => Arg {
                    kind: ArgKind::Spread,
                    value: self.operand(argument),
                },
                _ => Arg {
                    kind: ArgKind::Positional,
                    value: self.expr(argument),
                },
            });
        let args = args.collect();
        self.b.add(
            node,
            Expr::Call {
                callee,
                args,
                new: false,
            },
        )
    }

    pub(super) fn sign(&mut self, node: Node<'_>) -> &'static str {
        self.b
            .child(node, "operator")
            .map_or("", |sign| self.b.kind(sign))
    }

    fn unary(&mut self, node: Node<'_>) -> ExprId {
        let operand = self.expr_in(node, "operand");
        let expr = match self.sign(node) {
            "&" | "*" => return operand,
            "!" => Expr::Not(operand),
            "<-" => Expr::Element(operand),
            sign => Expr::Binary(
                operator(sign),
                self.b.constant(node, Literal::Int(0)),
                operand,
            ),
        };
        self.b.add(node, expr)
    }

    fn binary(&mut self, node: Node<'_>) -> ExprId {
        let sign = self.sign(node);
        if sign == "+" {
            return self.sum(node);
        }
        let (left, right) = (self.expr_in(node, "left"), self.expr_in(node, "right"));
        let result = self.b.binary(node, operator(sign), left, right);
        if sign == "!=" {
            self.b.add(node, Expr::Not(result))
        } else {
            result
        }
    }

    /// Both sides of `+` have one type, so a sum with a string in it joins text throughout.
    fn sum(&mut self, node: Node<'_>) -> ExprId {
        let (mut terms, mut left) = (Vec::new(), node);
        while self.b.kind(left) == "binary_expression"
            && self.sign(left) == "+"
            && let Some(next) = self.b.child(left, "left")
        {
            terms.extend(self.b.child(left, "right"));
            left = next;
        }
        terms.extend((left != node).then_some(left));
        let is_text = terms.len() > LONGEST_SUM
            || terms
                .iter()
                .any(|&term| self.b.kind(term).ends_with("string_literal"));
        let parts: Vec<_> = terms
            .into_iter()
            .rev()
            .map(|term| self.expr(term))
            .collect();
        if is_text {
            return self.b.add(node, Expr::Concat(parts.into()));
        }
        let sum = parts
            .into_iter()
            .reduce(|left, right| self.b.binary(node, Operator::Add, left, right));
        sum.unwrap_or_else(|| self.b.unknown(node))
    }
}

/// The text of a string or a rune. A raw string has no escapes, and drops carriage returns.
fn unquote(literal: &str) -> String {
    let inner = literal
        .get(1..literal.len().saturating_sub(1))
        .unwrap_or_default();
    if literal.starts_with('`') {
        inner.replace('\r', "")
    } else {
        Builder::unescape(inner)
    }
}
