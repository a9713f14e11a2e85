//! Expressions.

use tree_sitter::Node;

use super::Lowering;
use crate::syntax::Builder;
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{Block, Expr, ExprId, Literal, Operator, Stmt, TypeRef};
use crate::syntax::operators::operator;

impl<'s> Expressions<'s> for Lowering<'_, 's> {
    fn builder(&mut self) -> &mut Builder<'s> {
        self.b
    }

    fn expr(&mut self, node: Node<'_>) -> ExprId {
        self.expr_as(node, None)
    }
}

impl Lowering<'_, '_> {
    /// `expected` is the type that the code around it asks for, which `new()` constructs.
    pub(super) fn expr_as(&mut self, node: Node<'_>, expected: Option<TypeRef>) -> ExprId {
        self.below(node, |this| this.expr_by_kind(node, expected))
    }

    fn expr_by_kind(&mut self, node: Node<'_>, expected: Option<TypeRef>) -> ExprId {
        match self.b.kind(node) {
            "identifier" | "generic_name" => {
                let name = self.simple_name(node);
                let backing = self.around.backing_field.filter(|_| &*name == "field");
                let backing = backing.filter(|_| !self.declared.contains_key(&name));
                self.b.name(node, backing.unwrap_or(name))
            }
            "this" => self.b.add(node, Expr::This),
            "base" => self.b.add(node, Expr::Super),
            "predefined_type" => self.predefined(node),
            "null_literal" => self.b.constant(node, Literal::Null),
            "boolean_literal" => {
                let truth = self.b.text(node) == "true";
                self.b.constant(node, Literal::Bool(truth))
            }
            "integer_literal" => self.b.integer(node),
            "real_literal" | "sizeof_expression" => self.b.number(node),
            "string_literal"
            | "verbatim_string_literal"
            | "raw_string_literal"
            | "character_literal" => self.string(node),
            "interpolated_string_expression" => self.interpolation(node),
            "parenthesized_expression"
            | "await_expression"
            | "checked_expression"
            | "unsafe_expression"
            | "ref_expression" => self.operand(node),
            "member_access_expression" => self.member_access(node),
            "element_access_expression" => {
                let object = self.expr_in(node, "expression");
                let keys = self.b.child(node, "subscript");
                self.element(node, object, keys)
            }
            "conditional_access_expression" => self.conditional_access(node),
            "member_binding_expression" | "element_binding_expression" => self.binding(node),
            "invocation_expression" => self.invocation(node),
            "object_creation_expression" | "implicit_object_creation_expression" => {
                self.construction(node, expected)
            }
            "anonymous_object_creation_expression" => self.anonymous_object(node),
            "tuple_expression" => self.tuple(node),
            "with_expression" => self.copy_with(node),
            "array_creation_expression"
            | "implicit_array_creation_expression"
            | "stackalloc_expression"
            | "implicit_stackalloc_expression"
            | "collection_expression" => self.array(node),
            "initializer_expression" => {
                let items = self.operands(node);
                self.b.list(node, items)
            }
            "assignment_expression" => self.assignment(node),
            "binary_expression" => self.binary(node),
            "prefix_unary_expression" | "postfix_unary_expression" => self.unary(node),
            "conditional_expression" => {
                let test = self.expr_in(node, "condition");
                let [then, otherwise] =
                    ["consequence", "alternative"].map(|field| match self.b.child(node, field) {
                        Some(value) => self.expr_as(value, expected.clone()),
                        None => self.b.unknown(node),
                    });
                self.b.choice(node, test, then, otherwise)
            }
            "cast_expression" => self.cast(node, "value", "type"),
            "as_expression" => self.cast(node, "left", "right"),
            "is_expression" => match (self.expr_in(node, "left"), self.type_in(node, "right")) {
                (value, Some(ty)) => self.b.add(node, Expr::Is(value, Box::new(ty))),
                (value, None) => self.b.add(node, Expr::Opaque([value].into())),
            },
            "is_pattern_expression" => self.is_pattern(node),
            "switch_expression" => self.switch_value(node, expected),
            "query_expression" => self.query(node),
            "lambda_expression" | "anonymous_method_expression" => self.lambda(node),
            // `out var name`
            "declaration_expression" => {
                let declare = Expr::Declare {
                    name: self.b.symbol_in(node, "name"),
                    ty: self.type_in(node, "type").map(Box::new),
                    value: None,
                };
                self.b.add(node, declare)
            }
            "throw_expression" => {
                let (error, nothing) = (self.operand(node), self.b.unknown(node));
                self.b.sequence(node, vec![Stmt::Throw(error)], nothing)
            }
            "default_expression" => self.b.unknown(node),
            kind @ ("typeof_expression" | "qualified_name" | "alias_qualified_name") => {
                let ty = match kind {
                    "typeof_expression" => self.type_in(node, "type"),
                    _ => self.ty(node),
                };
                ty.map_or_else(|| self.b.unknown(node), |ty| ty.name)
            }
            _ => {
                let operands = self.operands(node);
                self.b.add(node, Expr::Opaque(operands.into()))
            }
        }
    }

    fn member_access(&mut self, node: Node<'_>) -> ExprId {
        if matches!(self.b.text(node), "string.Empty" | "String.Empty") {
            return self.b.string(node, "");
        }
        let object = self.expr_in(node, "expression");
        self.named_member(node, object)
    }

    /// It ends with its name, so that a call in a chain over several lines is shown on that line.
    fn named_member(&mut self, node: Node<'_>, object: ExprId) -> ExprId {
        let Some(written) = self.b.child(node, "name") else {
            return object;
        };
        let (name, mut at) = (
            self.simple_name(written),
            self.b.module.span(object).to(node),
        );
        if self.b.kind(written) == "generic_name" {
            at.end = self.b.first(written).unwrap_or(written).end_byte() as u32;
        }
        self.b.field(at, object, name)
    }

    /// `a?.B(c)` is `a.B(c)`: nothing flows where `a` is null.
    fn conditional_access(&mut self, node: Node<'_>) -> ExprId {
        let [object, .., rest] = self.b.children(node)[..] else {
            return self.operand(node);
        };

        let object = self.expr(object);
        let outer = self.accessed.replace(object);
        let value = self.expr(rest);
        self.accessed = outer;
        value
    }

    /// The `.B` or `[c]` that follows a `?`.
    fn binding(&mut self, node: Node<'_>) -> ExprId {
        let object = self.accessed.unwrap_or_else(|| self.b.unknown(node));
        match self.b.kind(node) {
            "member_binding_expression" => self.named_member(node, object),
            _ => self.element(node, object, Some(node)),
        }
    }

    /// `a[b]`, `a[b, c]`, `a[1..^2]`
    pub(super) fn element(
        &mut self,
        node: Node<'_>,
        object: ExprId,
        keys: Option<Node<'_>>,
    ) -> ExprId {
        let key = keys.and_then(|keys| self.b.first(self.b.first(keys)?));
        if let Some(range) = key.filter(|&key| self.b.kind(key) == "range_expression") {
            let mut bounds = [(); 2].map(|()| self.b.constant(range, Literal::Null));
            for bound in self.b.children(range) {
                bounds[usize::from(bound.start_byte() > range.start_byte())] = self.expr(bound);
            }
            let slice = self.b.field(node, object, "<slice>");
            return self.b.call(node, slice, bounds);
        }
        let keys = self.arguments(keys);
        keys.iter().fold(object, |object, key| {
            self.b.add(node, Expr::Index(object, key.value))
        })
    }

    fn assignment(&mut self, node: Node<'_>) -> ExprId {
        let (Some(left), Some(right)) = (self.b.child(node, "left"), self.b.child(node, "right"))
        else {
            return self.operand(node);
        };
        if self.b.text(left) == "_" {
            return self.expr(right);
        }
        if matches!(
            self.b.kind(left),
            "tuple_expression" | "declaration_expression"
        ) {
            let (value, mut block) = (self.expr(right), Block::new());
            let value = self.b.keep(value, &mut block);
            self.deconstruct(left, value, &mut block);
            return self.b.sequence(node, block, value);
        }
        let target = self.expr(left);
        let expected = match self.b.module[target] {
            Expr::Name(name) | Expr::Field(_, name) => self.declared.get(&name).cloned(),
            _ => None,
        };
        let mut value = self.expr_as(right, expected);
        match self.b.operator_text(node).strip_suffix('=') {
            Some("") | None => {}
            Some(sign) => value = self.b.binary(node, operator(sign), target, value),
        }
        self.b.assign(node, target, value)
    }

    fn unary(&mut self, node: Node<'_>) -> ExprId {
        let is_prefix = self.b.kind(node) == "prefix_unary_expression";
        let position = if is_prefix { 0 } else { 1 };
        let sign = node.child(position).map_or("", |sign| self.b.text(sign));
        let operand = self.operand(node);
        match sign {
            "++" | "--" => self.b.increment(node, operand),
            "!" if is_prefix => self.b.not(node, operand),
            // `a[^1]` counts from the end.
            "-" | "^" => {
                let zero = self.b.constant(node, Literal::Int(0));
                self.b.binary(node, Operator::Subtract, zero, operand)
            }
            "~" => self.b.binary(node, Operator::Arithmetic, operand, operand),
            _ => operand,
        }
    }

    fn binary(&mut self, node: Node<'_>) -> ExprId {
        match self.b.operator_text(node) {
            "+" => self.sum(node, &[]),
            "!=" => {
                let equal = self.operation(node, Operator::Equal);
                self.b.not(node, equal)
            }
            sign => self.operation(node, operator(sign)),
        }
    }

    /// `from a in b where c select d` is a loop that fills a list.
    fn query(&mut self, node: Node<'_>) -> ExprId {
        let (mut block, mut body) = (Block::new(), Block::new());
        let list = self.b.list(node, []);
        let list = self.b.keep(list, &mut block);
        let mut selected = None;
        for clause in self.b.children(node) {
            let name = self.b.child(clause, "name");
            let after = name.map_or(0, |name| name.end_byte());
            let mut parts = self.b.children(clause);
            parts.retain(|part| part.start_byte() >= after);
            let kind = self.b.kind(clause);
            let Some((&first, others)) = parts.split_first() else {
                // `into name` goes on with what was selected.
                let name = self.b.symbol(clause);
                body.push(self.b.declare(clause, name, None, selected.take()));
                continue;
            };
            let mut value = self.expr(first);
            if matches!(kind, "from_clause" | "join_clause") {
                value = self.b.add(clause, Expr::Element(value));
            }
            match (kind, name) {
                (_, Some(name)) => {
                    let (name, ty) = (self.b.symbol(name), self.type_in(clause, "type"));
                    body.push(self.b.declare(clause, name, ty, Some(value)));
                }
                ("where_clause", _) => {
                    let fails = self.b.not(clause, value);
                    body.push(Stmt::when(fails, vec![Stmt::Continue(None)]));
                }
                ("select_clause" | "group_clause", _) => selected = Some(value),
                _ => body.push(Stmt::Eval(value)),
            }
            body.extend(self.effects(others.iter().copied()));
            if let Some(group) = self.b.child_of_kind(clause, "join_into_clause") {
                let (name, items) = (self.b.symbol_in(group, "name"), self.b.list(group, [value]));
                body.push(self.b.declare(group, name, None, Some(items)));
            }
        }
        if let Some(value) = selected {
            let end = self.b.add(node, Expr::Element(list));
            body.push(Stmt::Eval(self.b.assign(node, end, value)));
        }
        block.push(Stmt::each(None, body));
        self.b.sequence(node, block, list)
    }
}
