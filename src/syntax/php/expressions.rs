//! PHP's expressions.

use tree_sitter::Node;

use super::Lowering;
use crate::syntax::Builder;
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{
    Block, Entry, Expr, ExprId, Literal, Operator, Span, Stmt, Symbol, TypeRef,
};

impl<'s> Expressions<'s> for Lowering<'_, 's> {
    fn builder(&mut self) -> &mut Builder<'s> {
        self.b
    }

    fn expr(&mut self, node: Node<'_>) -> ExprId {
        let expr = self.condition(node);
        // `$a && $b` is a boolean, where the IR's is one of the operands.
        if self.b.kind(node) == "binary_expression"
            && matches!(
                self.b.module[expr],
                Expr::Binary(Operator::And | Operator::Or, ..)
            )
        {
            let negated = self.b.not(node, expr);
            return self.b.not(node, negated);
        }
        expr
    }
}

impl Lowering<'_, '_> {
    /// An expression of which only the truth matters.
    pub(super) fn condition(&mut self, node: Node<'_>) -> ExprId {
        if !self.b.enter(node) {
            return self.b.unknown(node);
        }
        let expr = match self.b.kind(node) {
            "variable_name" => self.variable(node, self.b.text(node)),
            "name"
                if ["die", "exit"]
                    .iter()
                    .any(|word| self.b.text(node).eq_ignore_ascii_case(word)) =>
            {
                self.construct(node, "exit", [])
            }
            "name" | "qualified_name" | "relative_name" => self.function_named(node),
            "string" | "encapsed_string" | "heredoc" | "nowdoc" => self.string(node),
            "integer" => self.b.integer(node),
            "float" => self.b.number(node),
            "boolean" => self.b.constant(
                node,
                Literal::Bool(self.b.text(node).eq_ignore_ascii_case("true")),
            ),
            "null" => self.b.constant(node, Literal::Null),
            "parenthesized_expression"
            | "error_suppression_expression"
            | "by_ref"
            | "arguments"
            | "argument" => self.operand(node),
            "clone_expression" => self.cloned(node),
            "member_access_expression"
            | "nullsafe_member_access_expression"
            | "scoped_property_access_expression" => self.member(node),
            "class_constant_access_expression" => self.class_constant(node),
            "subscript_expression" => self.subscript(node),
            "function_call_expression" => self.function_call(node),
            "member_call_expression"
            | "nullsafe_member_call_expression"
            | "scoped_call_expression" => self.method_call(node),
            "object_creation_expression" => self.creation(node),
            "array_creation_expression" => self.array(node),
            "assignment_expression" | "reference_assignment_expression" => self.assignment(node),
            "augmented_assignment_expression" => {
                let (target, operand) = (self.expr_in(node, "left"), self.expr_in(node, "right"));
                let sign = self.b.operator_text(node);
                let operand = match self.leaves_markup(node, target) {
                    true => self.construct(node, "<markup>", [operand]),
                    false => operand,
                };
                let value =
                    self.binary_operation(node, sign.trim_end_matches('='), &[target, operand]);
                self.store(node, target, value)
            }
            "update_expression" => {
                let (target, value) = (self.operand(node), self.b.number(node));
                self.store(node, target, value)
            }
            "binary_expression" => self.binary(node),
            "unary_op_expression" => {
                let (zero, operand) = (self.b.constant(node, Literal::Int(0)), self.operand(node));
                match self.b.operator_text(node) {
                    "!" => self.b.not(node, operand),
                    sign => self.binary_operation(node, sign, &[zero, operand]),
                }
            }
            "conditional_expression" => self.choice(node),
            "match_expression" => self.match_expression(node),
            "cast_expression" => self.cast(node),
            "anonymous_function" | "arrow_function" => {
                let function = self.function(node);
                self.b.add(node, Expr::Lambda(function))
            }
            "include_expression"
            | "include_once_expression"
            | "require_expression"
            | "require_once_expression" => {
                let path = self.operand(node);
                self.construct(node, "include", [path])
            }
            "print_intrinsic" => {
                let text = self.operand(node);
                self.construct(node, "echo", [text])
            }
            "shell_command_expression" => {
                let command = self.string(node);
                self.construct(node, "shell_exec", [command])
            }
            // `yield $key => $value`
            "array_element_initializer" => {
                let mut parts = self.b.children(node);
                let value = parts.pop().map(|value| self.expr(value));
                let value = value.unwrap_or_else(|| self.b.unknown(node));
                self.after(parts, value)
            }
            kind @ ("throw_expression" | "yield_expression") => {
                let mut value = self.operand(node);
                if self.b.has_token(node, "yield from") {
                    value = self.b.add(node, Expr::Element(value));
                }
                let statement = if kind == "throw_expression" {
                    Stmt::Throw(value)
                } else {
                    Stmt::Yield(value)
                };
                let nothing = self.b.unknown(node);
                self.b
                    .add(node, Expr::Sequence([statement].into(), nothing))
            }
            "dynamic_variable_name" => {
                let unknown = self.b.unknown(node);
                self.after(self.b.children(node), unknown)
            }
            _ => {
                let operands = self.operands(node);
                self.b.add(node, Expr::Opaque(operands.into()))
            }
        };
        self.b.leave();
        expr
    }

    pub(super) fn condition_of(&mut self, node: Node<'_>) -> ExprId {
        let Some(mut test) = self.b.child(node, "condition") else {
            return self.b.unknown(node);
        };
        if self.b.kind(test) == "parenthesized_expression" {
            test = self.b.children(test).pop().unwrap_or(test);
        }
        self.condition(test)
    }

    /// A construct of the language, as a call.
    pub(super) fn construct(
        &mut self,
        node: Node<'_>,
        name: &str,
        arguments: impl IntoIterator<Item = ExprId>,
    ) -> ExprId {
        let callee = self.b.name(node, name);
        self.b.call(node, callee, arguments)
    }

    pub(super) fn variable(&mut self, node: Node<'_>, name: &str) -> ExprId {
        if name == "$this" {
            return self.b.add(node, Expr::This);
        }
        let name = Symbol::new(name);
        if self.scope.captures_all {
            self.scope.outer.push(name);
        }
        self.b.name(node, name)
    }

    pub(super) fn store(&mut self, at: impl Into<Span>, target: ExprId, value: ExprId) -> ExprId {
        match self.b.module[target] {
            Expr::Name(_) | Expr::Field(..) | Expr::Index(..) | Expr::Element(_) => {
                self.b.assign(at, target, value)
            }
            // `${f()} = $a`
            _ => self
                .b
                .add(at, Expr::Sequence([Stmt::Eval(target)].into(), value)),
        }
    }

    fn assignment(&mut self, node: Node<'_>) -> ExprId {
        let value = self.expr_in(node, "right");
        let Some(left) = self.b.child(node, "left") else {
            return value;
        };
        if self.b.kind(left) == "list_literal" {
            let mut block = Block::new();
            let whole = self.b.keep(value, &mut block);
            self.bind(left, whole, &mut block);
            return self.b.add(node, Expr::Sequence(block.into(), whole));
        }
        if let Expr::Lambda(function) = self.b.module[value] {
            self.b.function_mut(function).name = self.b.symbol(left);
        }
        let target = self.expr(left);
        self.store(node, target, value)
    }

    /// `$a->b`, `$a->$b`, `A::$b`, and the same before a call's arguments.
    pub(super) fn member(&mut self, node: Node<'_>) -> ExprId {
        let object = match self.b.child(node, "scope") {
            Some(scope) => self.class_reference(scope),
            None => self.expr_in(node, "object"),
        };
        let Some(name) = self.b.child(node, "name") else {
            return object;
        };
        let at = Span {
            end: Span::from(name).end,
            ..node.into()
        };
        if let Some((property, stored)) = self.scope.hooked
            && self.b.text(name) == property.as_str()
            && matches!(self.b.module[object], Expr::This)
            && self.b.kind(node) == "member_access_expression"
        {
            return self.stored_value(node, stored);
        }
        if self.b.kind(name) == "name" || self.b.kind(node) == "scoped_property_access_expression" {
            return self
                .b
                .field(at, object, self.b.text(name).trim_start_matches('$'));
        }
        let key = self.expr(name);
        self.b.add(at, Expr::Index(object, key))
    }

    /// `clone $a`, and `clone($a, ['b' => $c])`, which also sets properties.
    fn cloned(&mut self, node: Node<'_>) -> ExprId {
        let arguments = self.b.list_in(node, "arguments");
        let [object, changes] = arguments[..] else {
            return self.operand(node);
        };
        let (object, changes) = (self.expr(object), self.expr(changes));
        let Expr::Map(entries) = self.b.module[changes].clone() else {
            return self.b.add(node, Expr::Opaque([object, changes].into()));
        };
        let mut block = Block::new();
        let copy = self.b.keep(object, &mut block);
        for entry in entries {
            block.push(Stmt::Eval(match entry {
                Entry::Pair(key, value) => {
                    let property = self.b.add(node, Expr::Index(copy, key));
                    self.b.assign(node, property, value)
                }
                Entry::Item(other) | Entry::Spread(other) => other,
            }));
        }
        self.b.add(node, Expr::Sequence(block.into(), copy))
    }

    /// `A::B`. `A::class` is the class itself.
    fn class_constant(&mut self, node: Node<'_>) -> ExprId {
        let [scope, name] = self.b.children(node)[..] else {
            return self.b.unknown(node);
        };
        let class = self.class_reference(scope);
        match self.b.text(name) {
            "class" => class,
            // `A::{$name}`
            _ if name.named_child_count() > 0 => {
                let key = self.operand(name);
                self.b.add(node, Expr::Index(class, key))
            }
            name => self.b.field(node, class, name),
        }
    }

    /// `$a[b]`, `$a[]`. `$GLOBALS['a']` is the global `$a`.
    fn subscript(&mut self, node: Node<'_>) -> ExprId {
        let expr = match self.operands(node)[..] {
            [array, key] => match (&self.b.module[array], &self.b.module[key]) {
                (Expr::Name(name), Expr::Const(Literal::Str(global)))
                    if name.as_str() == "$GLOBALS" =>
                {
                    let name = Symbol::new(&format!("${global}"));
                    self.scope.outer.push(name);
                    Expr::Name(name)
                }
                _ => Expr::Index(array, key),
            },
            [array] => Expr::Element(array),
            ref damaged => Expr::Opaque(damaged.into()),
        };
        self.b.add(node, expr)
    }

    fn array(&mut self, node: Node<'_>) -> ExprId {
        let elements = self.b.children(node);
        let mut entries = Vec::new();
        for &element in &elements {
            entries.push(match self.b.children(element)[..] {
                [key, value] => Entry::Pair(self.expr(key), self.expr(value)),
                [value] if self.b.kind(value) == "variadic_unpacking" => {
                    Entry::Spread(self.operand(value))
                }
                _ => Entry::Item(self.operand(element)),
            });
        }
        // `[$this, 'save']` and `[Posts::class, 'save']` are that method.
        if let [Entry::Item(owner), Entry::Item(method)] = entries[..]
            && let Expr::Const(Literal::Str(method)) = &self.b.module[method]
            && (matches!(self.b.module[owner], Expr::This | Expr::OwnClass)
                || self.b.text(elements[0]).ends_with("::class"))
        {
            return self.b.field(node, owner, Symbol::new(method));
        }
        let has_keys = entries.iter().any(|entry| matches!(entry, Entry::Pair(..)));
        self.b.add(
            node,
            if has_keys {
                Expr::Map(entries.into())
            } else {
                Expr::List(entries.into())
            },
        )
    }

    /// `a ? b : c`, `a ?: c`
    fn choice(&mut self, node: Node<'_>) -> ExprId {
        let test = self.condition_of(node);
        let then = self.optional(node, "body");
        let otherwise = self.expr_in(node, "alternative");
        self.b.add(
            node,
            then.map_or(Expr::Binary(Operator::Or, test, otherwise), |then| {
                Expr::Choice {
                    test,
                    then,
                    otherwise,
                }
            }),
        )
    }

    fn cast(&mut self, node: Node<'_>) -> ExprId {
        let value = self.expr_in(node, "value");
        match self.type_in(node, "type") {
            Some(ty) => match self.b.module[ty.name] {
                Expr::Name(name) if name.as_str() == "<string>" => {
                    self.b.add(node, Expr::Concat([value].into()))
                }
                Expr::Name(name) if name.as_str() == "<map>" => value,
                _ => self.b.add(node, Expr::Cast(value, Box::new(ty))),
            },
            None => value,
        }
    }

    fn binary(&mut self, node: Node<'_>) -> ExprId {
        let sign = self.b.operator_text(node).to_ascii_lowercase();
        if sign == "instanceof" {
            let value = self.expr_in(node, "left");
            let Some(class) = self.b.child(node, "right") else {
                return value;
            };
            let ty = TypeRef::from(self.class_reference(class));
            return self.b.add(node, Expr::Is(value, Box::new(ty)));
        }
        if sign == "|>" {
            return self.pipe(node);
        }
        let associates = matches!(sign.as_str(), "." | "&&" | "||" | "and" | "or" | "+" | "|");
        let operands = self.terms(node, associates);
        self.binary_operation(node, &sign, &operands)
    }

    fn binary_operation(&mut self, node: Node<'_>, sign: &str, operands: &[ExprId]) -> ExprId {
        let is_array =
            |&operand: &ExprId| matches!(self.b.module[operand], Expr::List(_) | Expr::Map(_));
        let operator = match sign {
            // A comma is one only in `<?= $a, $b ?>`.
            "." | "," => return self.b.add(node, Expr::Concat(operands.into())),
            "&&" | "and" => Operator::And,
            "||" | "or" => Operator::Or,
            "??" => Operator::Coalesce,
            "==" | "===" | "!=" | "!==" | "<>" => Operator::Equal,
            "<" => Operator::Less,
            "<=" => Operator::LessOrEqual,
            ">" => Operator::Greater,
            ">=" => Operator::GreaterOrEqual,
            "-" => Operator::Subtract,
            "*" => Operator::Multiply,
            "|" => Operator::Union,
            "+" if operands.iter().any(is_array) => Operator::Union,
            _ => Operator::Arithmetic,
        };
        let result = self.b.chain(node, operator, operands);
        if matches!(sign, "!=" | "!==" | "<>") {
            self.b.not(node, result)
        } else {
            result
        }
    }
}
