//! Expressions.

use tree_sitter::Node;

use super::Lowering;
use crate::syntax::Builder;
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{
    Arg, ArgKind, Entry, Expr, ExprId, Function, FunctionKind, Literal, Operator, Param, ParamKind,
    Stmt, Symbol,
};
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
            "identifier" => return self.b.identifier(node),
            "this" => Expr::This,
            "super" => Expr::Super,
            "true" => Expr::Const(Literal::Bool(true)),
            "false" => Expr::Const(Literal::Bool(false)),
            "null_literal" => Expr::Const(Literal::Null),
            "string_literal" | "character_literal" => {
                Expr::Const(Literal::Str(unquote(self.b.text(node)).into()))
            }
            "decimal_integer_literal"
            | "hex_integer_literal"
            | "octal_integer_literal"
            | "binary_integer_literal" => {
                return self.b.integer(node);
            }
            "decimal_floating_point_literal" | "hex_floating_point_literal" => {
                return self.b.number(node);
            }
            "parenthesized_expression" => return self.operand(node),
            "field_access" => return self.field_access(node),
            "array_access" => Expr::Index(self.expr_in(node, "array"), self.expr_in(node, "index")),
            "method_invocation" => self.invocation(node),
            "explicit_constructor_invocation" => self.delegation(node),
            "object_creation_expression" => return self.construction(node),
            "array_creation_expression" => return self.array(node),
            "array_initializer" | "element_value_array_initializer" => {
                let items = self.operands(node);
                return self.b.list(node, items);
            }
            "assignment_expression" => return self.assignment(node),
            "binary_expression" => return self.binary(node),
            "unary_expression" => self.unary(node),
            "update_expression" => {
                let target = self.operand(node);
                return self.b.increment(node, target);
            }
            "ternary_expression" => Expr::Choice {
                test: self.expr_in(node, "condition"),
                then: self.expr_in(node, "consequence"),
                otherwise: self.expr_in(node, "alternative"),
            },
            "cast_expression" => {
                match (self.expr_in(node, "value"), self.declared_type(node, node)) {
                    (value, Some(ty)) => Expr::Cast(value, Box::new(ty)),
                    (value, None) => return value,
                }
            }
            "instanceof_expression" => self.instance_of(node),
            "lambda_expression" => return self.lambda(node),
            "method_reference" => return self.method_reference(node),
            "switch_expression" => return self.switch_value(node),
            "annotation" | "marker_annotation" => return self.annotation(node),
            "class_literal" => return self.operand(node),
            "type_identifier" | "scoped_type_identifier" | "generic_type" | "array_type" => {
                match self.ty(node) {
                    Some(ty) => return ty.name,
                    None => Expr::Opaque(Box::default()),
                }
            }
            _ => Expr::Opaque(self.operands(node).into()),
        };
        self.b.add(node, expr)
    }

    fn field_access(&mut self, node: Node<'_>) -> ExprId {
        let name = self.b.symbol_in(node, "field");
        if &*name == "this" {
            return self.b.add(node, Expr::This);
        }
        self.qualified_class(node, &name).unwrap_or_else(|| {
            let object = self.expr_in(node, "object");
            self.b.field(node, object, name)
        })
    }

    fn arguments(&mut self, node: Node<'_>) -> Box<[Arg]> {
        let values = self
            .b
            .child(node, "arguments")
            .map(|list| self.operands(list))
            .unwrap_or_default();
        values
            .into_iter()
            .map(|value| Arg {
                kind: ArgKind::Positional,
                value,
            })
            .collect()
    }

    /// `a.b(c)`, `b(c)`
    fn invocation(&mut self, node: Node<'_>) -> Expr {
        let callee = match (self.b.child(node, "object"), self.b.child(node, "name")) {
            (Some(object), Some(name)) => {
                let (object, member) = (self.expr(object), self.b.symbol(name));
                self.b
                    .field(self.b.module.span(object).to(name), object, member)
            }
            _ => self.expr_in(node, "name"),
        };
        Expr::Call {
            callee,
            args: self.arguments(node),
            new: false,
        }
    }

    /// `super(a);`, `this(a);`
    fn delegation(&mut self, node: Node<'_>) -> Expr {
        Expr::Call {
            callee: self.expr_in(node, "constructor"),
            args: self.arguments(node),
            new: false,
        }
    }

    /// `new A(b)`, `new A(b) { … }`
    fn construction(&mut self, node: Node<'_>) -> ExprId {
        let (ty, args) = (self.declared_type(node, node), self.arguments(node));
        let callee = match (self.child_of_kind(node, "class_body"), ty) {
            (Some(body), ty) => match args.is_empty().then(|| self.lone_method(body)).flatten() {
                Some(lambda) => return lambda,
                None => self.anonymous_class(body, ty),
            },
            (None, Some(ty)) => ty.name,
            (None, None) => self.b.unknown(node),
        };
        // `outer().new Inner()`
        let outer = self
            .b
            .first(node)
            .filter(|first| first.start_byte() == node.start_byte());
        let callee = self.after(outer, callee);
        self.b.add(
            node,
            Expr::Call {
                callee,
                args,
                new: true,
            },
        )
    }

    /// `new String[] { a }`, `new byte[size]`
    fn array(&mut self, node: Node<'_>) -> ExprId {
        if let Some(items) = self.b.child(node, "value") {
            return self.expr(items);
        }
        let unknown = self.b.unknown(node);
        let list = self
            .b
            .add(node, Expr::List([Entry::Spread(unknown)].into()));
        let sizes = self.b.children_in(node, "dimensions");
        let sizes = sizes
            .into_iter()
            .map(|size| Stmt::Eval(self.operand(size)))
            .collect();
        self.b.add(node, Expr::Sequence(sizes, list))
    }

    /// `String::trim`, `this::load`, `File::new`
    fn method_reference(&mut self, node: Node<'_>) -> ExprId {
        let owner = self.operand(node);
        match self.b.children(node)[..] {
            [_, .., name] if self.b.kind(name) == "identifier" => {
                let name = self.b.symbol(name);
                let method = self.b.field(node, owner, name);
                if self.is_value(owner) {
                    self.forwarding(node, method)
                } else {
                    method
                }
            }
            _ => owner,
        }
    }

    /// Whether it is an object and not a class: a call, or a name in the style of a variable or constant.
    fn is_value(&self, expr: ExprId) -> bool {
        match self.b.module[expr] {
            Expr::Call { .. } => true,
            Expr::Name(name) => {
                name.starts_with(char::is_lowercase)
                    || name.contains('_')
                    || !name.contains(char::is_lowercase) && !self.is_imported(name)
            }
            _ => false,
        }
    }

    fn is_imported(&self, name: Symbol) -> bool {
        self.b
            .module
            .imports
            .iter()
            .any(|import| import.local == Some(name))
    }

    /// `ALLOWED::contains` is `(…rest) -> ALLOWED.contains(…rest)`, which keeps the receiver.
    fn forwarding(&mut self, node: Node<'_>, callee: ExprId) -> ExprId {
        let (name, span) = (self.b.temporary(), node.into());
        let args = [Arg {
            kind: ArgKind::Spread,
            value: self.b.name(node, name),
        }]
        .into();
        let call = self.b.add(
            node,
            Expr::Call {
                callee,
                args,
                new: false,
            },
        );
        let function = self.b.add_function(Function {
            kind: FunctionKind::Lambda,
            span,
            params: vec![Param {
                name,
                kind: ParamKind::Rest,
                span,
                ..Param::default()
            }],
            body: Some(vec![Stmt::Return(Some(call))]),
            ..Function::default()
        });
        self.b.add(node, Expr::Lambda(function))
    }

    /// `a instanceof String text`, `a instanceof Point(int x, int y)`
    fn instance_of(&mut self, node: Node<'_>) -> Expr {
        let mut value = self.expr_in(node, "left");
        let Some(ty) = self.b.child(node, "right").and_then(|ty| self.ty(ty)) else {
            let pattern = self.b.child(node, "pattern");
            return Expr::Opaque(
                pattern
                    .map(|pattern| self.bindings(pattern, value))
                    .unwrap_or_default()
                    .into(),
            );
        };
        if self.b.child(node, "name").is_some() {
            let name = self.b.symbol_in(node, "name");
            value = self.b.add(
                node,
                Expr::Declare {
                    name,
                    ty: Some(Box::new(ty.clone())),
                    value: Some(value),
                },
            );
        }
        Expr::Is(value, Box::new(ty))
    }

    fn assignment(&mut self, node: Node<'_>) -> ExprId {
        let (target, mut value) = (self.expr_in(node, "left"), self.expr_in(node, "right"));
        if let Some(sign) = self
            .b
            .operator_text(node)
            .strip_suffix('=')
            .filter(|sign| !sign.is_empty())
        {
            value = self.b.binary(node, operator(sign), target, value);
        }
        self.b.assign(node, target, value)
    }

    fn unary(&mut self, node: Node<'_>) -> Expr {
        let operand = self.expr_in(node, "operand");
        match self.b.operator_text(node) {
            "!" => Expr::Not(operand),
            sign => Expr::Binary(
                operator(sign),
                self.b.constant(node, Literal::Int(0)),
                operand,
            ),
        }
    }

    fn binary(&mut self, node: Node<'_>) -> ExprId {
        match self.b.operator_text(node) {
            "+" => self.sum(node, &['\'']),
            "!=" => {
                let equal = self.operation(node, Operator::Equal);
                self.b.not(node, equal)
            }
            sign => self.operation(node, operator(sign)),
        }
    }
}

/// The text of a string, a character, or a text block without its indentation.
fn unquote(literal: &str) -> String {
    let Some(block) = literal.strip_prefix("\"\"\"") else {
        return Builder::unescape(
            literal
                .get(1..literal.len().saturating_sub(1))
                .unwrap_or_default(),
        );
    };
    let lines: Vec<_> = block
        .strip_suffix("\"\"\"")
        .unwrap_or(block)
        .lines()
        .skip(1)
        .map(str::trim_start)
        .collect();
    Builder::unescape(&lines.join("\n").replace("\\\n", ""))
}
