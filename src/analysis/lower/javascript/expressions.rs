//! Expressions.

use tree_sitter::Node;

use super::Lowering;
use super::operators::operator;
use crate::analysis::ir::{Entry, Expr, ExprId, Literal, Operator, Span, Stmt, Symbol};
use crate::analysis::lower::Builder;

impl Lowering<'_, '_> {
    pub(super) fn expression(&mut self, node: Node<'_>) -> ExprId {
        self.named_expression(node, Symbol::default())
    }

    /// The expression in the grammar's field `field`; unknown where broken code lacks it.
    pub(super) fn operand(&mut self, node: Node<'_>, field: &'static str) -> ExprId {
        match self.b.child(node, field) {
            Some(child) => self.expression(child),
            None => self.b.unknown(node),
        }
    }

    /// An expression that is assigned to `name`, which an anonymous function or class takes.
    pub(super) fn named_expression(&mut self, node: Node<'_>, name: Symbol) -> ExprId {
        if !self.b.enter(node) {
            return self.b.unknown(node);
        }
        let node = self.bare(node);
        let lowered = match self.b.kind(node) {
            "identifier" | "shorthand_property_identifier" => self.identifier(node),
            "this" => self.b.add(node, Expr::This),
            "super" => self.b.add(node, Expr::Super),
            "null" | "undefined" => self.b.constant(node, Literal::Null),
            kind @ ("true" | "false") => self.b.constant(node, Literal::Bool(kind == "true")),
            "number" => self.b.integer(node),
            "string" => {
                let text = self.literal(node).unwrap_or_default();
                self.b.string(node, &text)
            }
            "template_string" => self.template(node),
            "regex" => {
                let pattern = self.text_of(node, "pattern").into();
                let flags = self.text_of(node, "flags").into();
                self.b.add(node, Expr::Regex { pattern, flags })
            }
            "array" => self.array(node),
            "object" => self.object(node),
            "member_expression" => self.member(node),
            "subscript_expression" => {
                let (object, index) = (self.operand(node, "object"), self.operand(node, "index"));
                self.b.add(node, Expr::Index(object, index))
            }
            "call_expression" => self.call(node),
            "new_expression" => {
                let (callee, args) = (self.operand(node, "constructor"), self.arguments(node));
                self.b.add(
                    node,
                    Expr::Call {
                        callee,
                        args: args.into(),
                        new: true,
                    },
                )
            }
            "assignment_expression" => self.assignment(node),
            "augmented_assignment_expression" => {
                let sign = self.text_of(node, "operator").trim_end_matches('=');
                let (left, right) = (self.operand(node, "left"), self.operand(node, "right"));
                let value = self.b.binary(node, operator(sign), left, right);
                self.b.assign(node, left, value)
            }
            // Subtracting, unlike adding, always gives a number.
            "update_expression" => {
                let step = if self.text_of(node, "operator") == "++" {
                    -1
                } else {
                    1
                };
                let step = self.b.constant(node, Literal::Int(step));
                let target = self.operand(node, "argument");
                let value = self.b.binary(node, Operator::Subtract, target, step);
                self.b.assign(node, target, value)
            }
            "unary_expression" => self.unary(node),
            "binary_expression" => self.binary(node),
            "ternary_expression" => {
                let [test, then, otherwise] =
                    ["condition", "consequence", "alternative"].map(|it| self.operand(node, it));
                self.b.add(
                    node,
                    Expr::Choice {
                        test,
                        then,
                        otherwise,
                    },
                )
            }
            "sequence_expression" => {
                let mut parts = self.operands(node);
                let last = parts.pop().unwrap_or_else(|| self.b.unknown(node));
                self.sequence(node, parts, last)
            }
            // As a value, `yield a` is how coroutine libraries write `await a`.
            "yield_expression" => match self.inner(node) {
                Some(inner) => self.expression(inner),
                None => self.b.unknown(node),
            },
            "arrow_function" | "function_expression" | "generator_function" => {
                self.closure(node, name)
            }
            "class" => {
                let class = self.class(node, name, None);
                self.b.add(node, Expr::Class(class))
            }
            "jsx_element" | "jsx_self_closing_element" => self.jsx(node),
            _ => {
                let operands = self.operands(node);
                self.b.add(node, Expr::Opaque(operands.into()))
            }
        };
        self.b.leave();
        lowered
    }

    fn operands(&mut self, node: Node<'_>) -> Vec<ExprId> {
        self.b
            .children(node)
            .into_iter()
            .map(|child| self.expression(child))
            .collect()
    }

    /// Evaluates `effects`, and yields `result`.
    pub(super) fn sequence(
        &mut self,
        at: Node<'_>,
        effects: Vec<ExprId>,
        result: ExprId,
    ) -> ExprId {
        self.b.add(
            at,
            Expr::Sequence(effects.into_iter().map(Stmt::Eval).collect(), result),
        )
    }

    /// A call that stands for a piece of syntax.
    pub(super) fn intrinsic(&mut self, at: Node<'_>, name: &str, args: Vec<ExprId>) -> ExprId {
        let callee = self.b.name(at, name);
        self.b.call(at, callee, args)
    }

    fn identifier(&mut self, node: Node<'_>) -> ExprId {
        match self.b.text(node) {
            "exports" => self.b.add(node, Expr::OwnExports),
            "__dirname" => self.b.add(node, Expr::OwnFolder),
            "__filename" => self.b.add(node, Expr::OwnFile),
            _ => self.b.identifier(node),
        }
    }

    fn member(&mut self, node: Node<'_>) -> ExprId {
        match (self.text_of(node, "object"), self.text_of(node, "property")) {
            ("module", "exports") => self.b.add(node, Expr::OwnExports),
            ("import.meta", "dirname") => self.b.add(node, Expr::OwnFolder),
            ("import.meta", "filename" | "url") => self.b.add(node, Expr::OwnFile),
            (_, name) => {
                let object = self.operand(node, "object");
                self.b.field(node, object, name)
            }
        }
    }

    /// A template's literal pieces, and the substitutions between them.
    pub(super) fn template_parts(&mut self, node: Node<'_>) -> (Vec<ExprId>, Vec<ExprId>) {
        let whole = Span::from(node);
        let (mut pieces, mut values) = (Vec::new(), Vec::new());
        let mut start = whole.start + 1;
        let mut piece = |b: &mut Builder<'_>, start: u32, end: u32| {
            let span = Span {
                start: start.min(end),
                end,
            };
            pieces.push(b.string(span, &Builder::unescape(b.text(span))));
        };
        for child in self.b.children(node) {
            if self.b.kind(child) == "template_substitution" {
                let hole = Span::from(child);
                piece(self.b, start, hole.start);
                values.push(self.expression(child));
                start = hole.end;
            }
        }
        piece(self.b, start, whole.end.saturating_sub(1));
        (pieces, values)
    }

    fn template(&mut self, node: Node<'_>) -> ExprId {
        if let Some(text) = self.literal(node) {
            return self.b.string(node, &text);
        }
        let (pieces, values) = self.template_parts(node);
        let mut values = values.into_iter();
        let parts = pieces
            .into_iter()
            .flat_map(|piece| [Some(piece), values.next()])
            .flatten();
        self.b.add(node, Expr::Concat(parts.collect()))
    }

    /// `a` or `...a`, and whether it is spread.
    pub(super) fn item(&mut self, node: Node<'_>) -> (ExprId, bool) {
        let spread = (self.b.kind(node) == "spread_element")
            .then(|| self.inner(node))
            .flatten();
        (self.expression(spread.unwrap_or(node)), spread.is_some())
    }

    fn array(&mut self, node: Node<'_>) -> ExprId {
        let entries = self
            .b
            .children(node)
            .into_iter()
            .map(|child| match self.item(child) {
                (value, true) => Entry::Spread(value),
                (value, false) => Entry::Item(value),
            });
        let entries = entries.collect();
        self.b.add(node, Expr::List(entries))
    }

    pub(super) fn key(&mut self, node: Node<'_>) -> ExprId {
        match (self.key_name(node), self.inner(node)) {
            (Some(name), _) => self.b.string(node, &name),
            (None, Some(computed)) => self.expression(computed),
            (None, None) => self.b.unknown(node),
        }
    }

    fn object(&mut self, node: Node<'_>) -> ExprId {
        let mut entries = Vec::new();
        for child in self.b.children(node) {
            let key = self
                .b
                .child(child, "key")
                .or_else(|| self.b.child(child, "name"));
            let name = key.and_then(|key| self.key_name(key)).unwrap_or_default();
            entries.push(
                match (self.b.kind(child), key, self.b.child(child, "value")) {
                    ("pair", Some(key), Some(value)) => {
                        Entry::Pair(self.key(key), self.named_expression(value, name))
                    }
                    ("method_definition", Some(key), _) => {
                        Entry::Pair(self.key(key), self.closure(child, name))
                    }
                    ("shorthand_property_identifier", ..) => {
                        Entry::Pair(self.key(child), self.expression(child))
                    }
                    _ => Entry::Spread(self.item(child).0),
                },
            );
        }
        self.b.add(node, Expr::Map(entries.into()))
    }
}
