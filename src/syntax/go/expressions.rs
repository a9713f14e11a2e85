//! Expressions.

use tree_sitter::Node;

use super::Lowering;
use super::types::built_in;
use crate::syntax::Builder;
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{Arg, ArgKind, Expr, ExprId, Literal, Operator};
use crate::syntax::operators::operator;

impl<'s> Expressions<'s> for Lowering<'_, 's> {
    fn builder(&mut self) -> &mut Builder<'s> {
        self.b
    }

    fn expr(&mut self, node: Node<'_>) -> ExprId {
        self.below(node, |this| this.expr_by_kind(node))
    }
}

impl Lowering<'_, '_> {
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
            "selector_expression" => Expr::Field(
                self.expr_in(node, "operand"),
                self.b.symbol_in(node, "field"),
            ),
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
            "func_literal" => {
                let function = self.function(node);
                let closure = self.b.add(node, Expr::Lambda(function));
                return match self.is_iterator(node) {
                    true => self.with_yielded(closure),
                    false => closure,
                };
            }
            "unary_expression" => return self.unary(node),
            "binary_expression" => return self.binary(node),
            _ => Expr::Opaque(self.operands(node).into()),
        };
        self.b.add(node, expr)
    }

    /// `a[b:c]`
    fn slice(&mut self, node: Node<'_>) -> ExprId {
        let operand = self.expr_in(node, "operand");
        let bounds = ["start", "end"].map(|field| match self.b.child(node, field) {
            Some(bound) => self.expr(bound),
            None => self.b.constant(node, Literal::Null),
        });
        let callee = self.b.field(node, operand, "<slice>");
        let (slice, capacity) = (
            self.b.call(node, callee, bounds),
            self.b.child(node, "capacity"),
        );
        self.after(capacity, slice)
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
        let arguments = self.b.list_in(node, "arguments");
        let function = self.b.child(node, "function");
        match (
            function.map(|function| self.b.text(function)),
            &arguments[..],
        ) {
            (Some("new"), &[operand]) if let Some(value) = self.new_of_value(operand) => {
                return value;
            }
            (Some("make" | "new"), &[ty, ref sizes @ ..])
                if self.b.kind(ty) != "call_expression" =>
            {
                let value = self.zero_value(node, ty);
                // `len(a)` is nearly every size, and does nothing.
                let mut sizes = sizes.to_vec();
                sizes.retain(|&size| self.b.text(size).replace("len(", "").contains('('));
                return self.after(sizes, value);
            }
            (Some(name), &[operand]) if let Some(ty) = built_in(name) => {
                let (operand, ty) = (self.expr(operand), self.b.named_type(node, ty, Vec::new()));
                return self.b.add(node, Expr::Cast(operand, Box::new(ty)));
            }
            _ => {}
        }
        let callee = self.expr_in(node, "function");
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

    /// `new(a)` points to a copy of `a`. `None` for `new(T)`.
    fn new_of_value(&mut self, operand: Node<'_>) -> Option<ExprId> {
        let kind = self.b.kind(operand);
        if !kind.ends_with("_type") && kind != "type_identifier" {
            return Some(self.expr(operand));
        }
        let path = self.b.text(operand).trim_start_matches('*');
        let mut names = path.split('[').next().unwrap_or(path).split('.');
        let root = self.b.intern(names.next()?);
        self.variables.contains(&root).then(|| {
            let root = self.b.name(operand, root);
            let value = names.fold(root, |object, name| self.b.field(operand, object, name));
            match path.contains('[') {
                true => self.b.add(operand, Expr::Element(value)),
                false => value,
            }
        })
    }

    fn unary(&mut self, node: Node<'_>) -> ExprId {
        let operand = self.expr_in(node, "operand");
        let expr = match self.b.operator_text(node) {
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
        match self.b.operator_text(node) {
            "+" => self.sum(node),
            "!=" => {
                let equal = self.operation(node, Operator::Equal);
                self.b.not(node, equal)
            }
            sign => self.operation(node, operator(sign)),
        }
    }

    /// Both sides of `+` have one type, so a sum with a string in it joins text throughout.
    fn sum(&mut self, node: Node<'_>) -> ExprId {
        let terms = self.terms(node, true);
        let is_text = |&term: &ExprId| {
            matches!(self.b.module[term], Expr::Const(_))
                && self
                    .b
                    .text(self.b.module.span(term))
                    .starts_with(['"', '`'])
        };
        match terms.iter().any(is_text) {
            true => self.b.add(node, Expr::Concat(terms.into())),
            false => self.b.chain(node, Operator::Add, &terms),
        }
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
