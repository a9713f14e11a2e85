//! Expressions.

use tree_sitter::Node;

use super::Lowering;
use super::statements::is_statement;
use crate::syntax::Builder;
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{Expr, ExprId, Literal, Operator, Span, Symbol};
use crate::syntax::operators::operator;

impl<'s> Expressions<'s> for Lowering<'_, 's> {
    fn builder(&mut self) -> &mut Builder<'s> {
        self.b
    }

    fn expr(&mut self, node: Node<'_>) -> ExprId {
        self.below(node, |this| this.expr_by_kind(node))
    }
}

impl<'s> Lowering<'_, 's> {
    fn expr_by_kind(&mut self, node: Node<'_>) -> ExprId {
        match self.b.kind(node) {
            "simple_identifier" | "interpolated_identifier" => self.identifier(node),
            "this_expression" => {
                let label = self.b.label(node);
                self.this(node.into(), label)
            }
            "super_expression" => self.b.add(node, Expr::Super),
            "null_literal" => self.b.constant(node, Literal::Null),
            "boolean_literal" => {
                let truth = self.b.text(node) == "true";
                self.b.constant(node, Literal::Bool(truth))
            }
            "integer_literal" | "long_literal" | "hex_literal" | "bin_literal" => {
                self.b.integer(node)
            }
            "real_literal" | "unsigned_literal" => self.b.number(node),
            "character_literal" => {
                let written = self.b.text(node);
                let inside = written.get(1..written.len().saturating_sub(1));
                self.b
                    .string(node, &Builder::unescape(inside.unwrap_or_default()))
            }
            "string_literal" => self.string(node),
            "parenthesized_expression" | "interpolated_expression" | "spread_expression" => {
                self.operand(node)
            }
            "collection_literal" => {
                let items = self.operands(node);
                self.b.list(node, items)
            }
            "navigation_expression" | "indexing_expression" => match self.b.children(node)[..] {
                [object, .., suffix] => {
                    let object = self.expr(object);
                    self.suffix(object, suffix)
                }
                _ => self.operand(node),
            },
            "call_expression" => self.call(node),
            "infix_expression" => self.infix(node),
            "callable_reference" => self.callable_reference(node),
            "lambda_literal" => {
                let label = self.label_before(node).unwrap_or_default();
                self.lambda(node, label, true)
            }
            "anonymous_function" => self.local_function(node),
            "object_literal" => self.object_literal(node, None),
            "prefix_expression" | "postfix_expression" => self.unary(node),
            "as_expression" => match (self.operand(node), self.type_under(node)) {
                (value, Some(ty)) => self.b.add(node, Expr::Cast(value, Box::new(ty))),
                (value, None) => value,
            },
            "additive_expression"
            | "multiplicative_expression"
            | "comparison_expression"
            | "equality_expression"
            | "conjunction_expression"
            | "disjunction_expression"
            | "elvis_expression"
            | "check_expression" => self.binary(node),
            kind if is_statement(kind) => self.statement_value(node),
            _ => {
                let operands = self.operands(node);
                self.b.add(node, Expr::Opaque(operands.into()))
            }
        }
    }

    fn identifier(&mut self, node: Node<'_>) -> ExprId {
        match self.b.text(node) {
            "this" => return self.this(node.into(), None),
            // The grammar misread a declaration as an expression.
            "class" | "interface" | "fun" | "object" | "val" | "var" => self.misread(node),
            _ => {}
        }
        let name = self.b.symbol(node);
        self.reference(node.into(), name)
    }

    pub(super) fn misread(&mut self, node: Node<'_>) {
        self.b.syntax_error(node.parent().unwrap_or(node).into());
    }

    /// `"a $b ${c}"`, `"""a"""`
    fn string(&mut self, node: Node<'_>) -> ExprId {
        let is_raw = self
            .b
            .text(node)
            .trim_start_matches('$')
            .starts_with("\"\"\"");
        let (mut parts, mut text) = (Vec::new(), String::new());
        for part in self.b.children(node) {
            match self.b.kind(part) {
                "string_content" => text.push_str(self.b.text(part)),
                "interpolated_identifier" | "interpolated_expression" => {
                    parts.push(self.content(part.into(), &std::mem::take(&mut text), is_raw));
                    parts.push(self.expr(part));
                }
                _ => {}
            }
        }
        let last = self.content(node.into(), &text, is_raw);
        if parts.is_empty() {
            return last;
        }
        parts.push(last);
        self.b.add(node, Expr::Concat(parts.into()))
    }

    fn content(&mut self, at: Span, written: &str, is_raw: bool) -> ExprId {
        match is_raw {
            true => self.b.string(at, written),
            false => self.b.string(at, &Builder::unescape(written)),
        }
    }

    /// `.name`, `::name` or `[key]` after `object`.
    pub(super) fn suffix(&mut self, object: ExprId, suffix: Node<'_>) -> ExprId {
        let at = self.b.module.span(object).to(suffix);
        match self.b.kind(suffix) {
            "navigation_suffix" => match self.name_under(suffix) {
                // `a::class`, `A::class.java`
                name if name.is_empty() || &*name == "java" && self.is_class_literal(object) => {
                    object
                }
                name => self.b.field(at, object, name),
            },
            "indexing_suffix" => {
                let keys = self.operands(suffix).into_iter();
                keys.fold(object, |object, key| {
                    self.b.add(at, Expr::Index(object, key))
                })
            }
            "call_suffix" => {
                let args = self.call_arguments(suffix, Symbol::default(), true);
                self.b.call_with(at, object, args)
            }
            _ => object,
        }
    }

    fn is_class_literal(&self, expr: ExprId) -> bool {
        self.b.text(self.b.module.span(expr)).ends_with("::class")
    }

    fn unary(&mut self, node: Node<'_>) -> ExprId {
        let Some(inner) = self.b.children(node).pop() else {
            return self.b.unknown(node);
        };
        let (operand, is_prefix) = (self.expr(inner), inner.start_byte() > node.start_byte());
        let sign = node.child(if is_prefix { 0 } else { 1 });
        match sign.map_or("", |sign| self.b.text(sign)) {
            "++" | "--" => self.b.increment(node, operand),
            "!" => self.b.not(node, operand),
            // Builders add text with it.
            "+" => {
                let function = self.reference(node.into(), "unaryPlus".into());
                self.b.call(node, function, [operand])
            }
            "-" => {
                let zero = self.b.constant(node, Literal::Int(0));
                self.b.binary(node, Operator::Subtract, zero, operand)
            }
            _ => operand,
        }
    }

    /// The operator that follows an operand.
    pub(super) fn sign_after(&self, operand: Node<'_>) -> &'s str {
        let mut later = std::iter::successors(operand.next_sibling(), Node::next_sibling);
        let sign = later.find(|node| !node.is_extra());
        sign.map_or("", |sign| self.b.text(sign))
    }

    fn binary(&mut self, node: Node<'_>) -> ExprId {
        let [mut left, .., right] = self.b.children(node)[..] else {
            return self.operand(node);
        };
        let sign = self.sign_after(left);
        let operator = match sign {
            "?:" => Operator::Coalesce,
            "in" | "!in" => Operator::In,
            "===" | "!==" => Operator::Equal,
            sign => operator(sign),
        };
        let test = if sign.ends_with("is") {
            let value = self.expr(left);
            self.is_of_type(node, value)
        } else {
            // `a || b || …` is read in a loop, however long it is.
            let mut terms = vec![right];
            while let [inner, .., last] = self.b.children(left)[..]
                && operator.associates()
                && left.kind_id() == node.kind_id()
                && self.sign_after(inner) == sign
            {
                terms.push(last);
                left = inner;
            }
            terms.push(left);
            terms.reverse();
            match self.exprs(terms)[..] {
                [left, right] => self.b.binary(node, operator, left, right),
                ref terms => self.b.chain(node, operator, terms),
            }
        };
        match sign.starts_with('!') {
            true => self.b.not(node, test),
            false => test,
        }
    }

    /// Whether `value` is of the type that is a child of `node`.
    pub(super) fn is_of_type(&mut self, node: Node<'_>, value: ExprId) -> ExprId {
        match self.type_under(node) {
            Some(ty) => self.b.add(node, Expr::Is(value, Box::new(ty))),
            None => self.b.unknown(node),
        }
    }
}
