//! Functions, constructors, accessors and lambdas.

use tree_sitter::Node;

use super::Lowering;
use super::scopes::{Exit, Frame, Receiver};
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{
    Block, Expr, ExprId, FuncId, Function, FunctionKind, Param, ParamKind, Span, Stmt, Symbol,
    TypeRef,
};

/// What stands before a property's name in that of its setter.
pub const SETTER: &str = "set ";
pub const INITIALISER: &str = "<init>";

/// Unlike the class's own name, it cannot hide the class from the code inside.
pub fn constructor_name(class: Symbol) -> Symbol {
    Symbol::new(&format!("new {class}"))
}

impl Lowering<'_, '_> {
    pub(super) fn free_function(&mut self, node: Node<'_>) -> FuncId {
        let function = self.function(node, node);
        self.b.add_function(function)
    }

    /// A local or an anonymous `fun`.
    pub(super) fn local_function(&mut self, node: Node<'_>) -> ExprId {
        let function = Function {
            kind: FunctionKind::Lambda,
            ..self.function(node, node)
        };
        let function = self.b.add_function(function);
        self.b.add(node, Expr::Lambda(function))
    }

    pub(super) fn method(&mut self, node: Node<'_>, class: Symbol) -> FuncId {
        let mut function = self.function(node, node);
        function.kind = FunctionKind::Method;
        match self.b.kind(node) {
            "anonymous_initializer" => {
                (function.name, function.public) = (INITIALISER.into(), false)
            }
            "secondary_constructor" => {
                (function.kind, function.name) =
                    (FunctionKind::Constructor, constructor_name(class));
                let first = self.b.child_of_kind(node, "constructor_delegation_call");
                if let Some((first, arguments)) =
                    first.and_then(|own| Some((own, self.b.first(own)?)))
                {
                    let own = self.b.has_token(first, "this").then_some(function.name);
                    let call = self.delegation(arguments, own);
                    function.body.get_or_insert_default().insert(0, call);
                }
            }
            // Java's specs know such a method by `@Override`, and an empty one by `<empty>.NAME`.
            _ => {
                if let Some(word) = self.modifier(node, &["override"]) {
                    function.decorators.push(self.b.name(word, "Override"));
                    if function.body.as_ref().is_some_and(Vec::is_empty)
                        || self.b.text(node).ends_with("= Unit")
                    {
                        let empty = self.b.name(word, "<empty>");
                        (function.decorators).push(self.b.field(word, empty, function.name));
                    }
                }
            }
        }
        self.b.add_function(function)
    }

    /// `: Base(a)` or `: super(a)`, or `: this(a)` with the name of the class's own constructors.
    pub(super) fn delegation(&mut self, arguments: Node<'_>, own: Option<Symbol>) -> Stmt {
        let args = self.arguments(Some(arguments));
        self.b.delegation(arguments, own, args)
    }

    pub(super) fn accessor(
        &mut self,
        property: Node<'_>,
        node: Node<'_>,
        name: Symbol,
        ty: Option<TypeRef>,
    ) -> FuncId {
        let mut function = self.function(node, property);
        function.public = false;
        if self.b.kind(node) == "getter" {
            (function.kind, function.name, function.returns) = (FunctionKind::Getter, name, ty);
        } else {
            function.kind = FunctionKind::Method;
            function.name = Symbol::new(&format!("{SETTER}{name}"));
        }
        self.b.add_function(function)
    }

    /// `declaration` has the receiver's type, if it is an extension's.
    fn function(&mut self, node: Node<'_>, declaration: Node<'_>) -> Function {
        let receiver = self.b.child(declaration, "receiver").map(|ty| Param {
            name: self.b.temporary(),
            span: ty.into(),
            ty: self.type_under(ty),
            ..Param::default()
        });
        let frame = Frame {
            label: self.name_under(node),
            exit: Exit::Function,
            receiver: (receiver.as_ref())
                .map_or(Receiver::None, |own| Receiver::Variable(own.name)),
        };
        self.scoped(Some(frame), |this| {
            let list = this.b.child_of_kind(node, "function_value_parameters");
            let params = this.params(Some(list.unwrap_or(node)));
            Function {
                name: frame.label,
                span: node.into(),
                decorators: this.annotations(node),
                is_extension: receiver.is_some(),
                params: receiver.into_iter().chain(params).collect(),
                returns: this.type_under(node),
                body: this.body(node),
                public: (this.modifier(node, &["private", "protected", "internal"])).is_none(),
                ..Function::default()
            }
        })
    }

    fn body(&mut self, function: Node<'_>) -> Option<Block> {
        let holder = match self.b.kind(function) {
            "anonymous_initializer" | "secondary_constructor" => function,
            _ => self.b.child_of_kind(function, "function_body")?,
        };
        let mut body = Block::new();
        if self.b.text(holder).starts_with('=') {
            let value = self.operand(holder);
            body.push(Stmt::Return(Some(value)));
        } else if let Some(statements) = self.b.child_of_kind(holder, "statements") {
            self.statement(statements, None, &mut body);
        }
        Some(body)
    }

    /// A parameter's annotations and its default stand beside it in the list.
    pub(super) fn params(&mut self, list: Option<Node<'_>>) -> Vec<Param> {
        let (mut params, mut modifiers) = (Vec::<Param>::new(), None);
        for node in list.map(|list| self.b.children(list)).unwrap_or_default() {
            let follows_equals = || node.prev_sibling().is_some_and(|sign| sign.kind() == "=");
            match self.b.kind(node) {
                "parameter_modifiers" => modifiers = Some(node),
                "parameter" | "class_parameter" | "parameter_with_optional_type" => {
                    let modifiers = modifiers.take().or(self.b.child_of_kind(node, "modifiers"));
                    params.push(self.param(node, modifiers));
                }
                _ if !params.is_empty() && follows_equals() => {
                    let default = Some(self.expr(node));
                    params
                        .last_mut()
                        .into_iter()
                        .for_each(|last| last.default = default);
                }
                _ => {}
            }
        }
        params
    }

    fn param(&mut self, node: Node<'_>, modifiers: Option<Node<'_>>) -> Param {
        let (name, mut ty) = (self.name_under(node), self.type_under(node));
        let written = self.type_node(node).map_or("", |ty| self.b.text(ty));
        self.bind_as(name, name, written.contains(".("));
        let is_rest = modifiers.is_some_and(|list| self.b.text(list).ends_with("vararg"));
        if is_rest {
            ty = Some(self.b.named_type(node, "<list>", Vec::from_iter(ty)));
        }
        Param {
            name,
            kind: if is_rest {
                ParamKind::Rest
            } else {
                ParamKind::Plain
            },
            span: Span::from(node).to(modifiers.unwrap_or(node)),
            ty,
            default: self.after_equals(node).map(|default| self.expr(default)),
            decorators: modifiers
                .map(|list| self.annotations_in(list))
                .unwrap_or_default(),
            ..Param::default()
        }
    }

    /// `{ a, (b, c) -> … }`. One that names no parameter has one, which is `it` or else its receiver.
    /// An outer lambda's `it` shows through the lambda of a function, as opposed to a method.
    pub(super) fn lambda(&mut self, node: Node<'_>, label: Symbol, of_method: bool) -> ExprId {
        let written = self.lambda_params(node);
        let binds_it = written.is_empty() && (of_method || !self.is_local("it".into()));
        let unnamed = self.b.temporary();
        let frame = Frame {
            label,
            exit: Exit::Lambda,
            receiver: match written.is_empty() {
                true => Receiver::Possible(unnamed),
                false => Receiver::None,
            },
        };
        let function = self.scoped(Some(frame), |this| {
            let (mut params, mut body) = (Vec::new(), Block::new());
            for &variable in &written {
                params.push(this.lambda_param(variable, &mut body));
            }
            if written.is_empty() {
                params.push(Param {
                    name: unnamed,
                    span: Span::empty(node.start_byte() as u32).to(node.child(0).unwrap_or(node)),
                    default: Some(this.b.unknown(node)),
                    ..Param::default()
                });
            }
            if binds_it
                && this
                    .b
                    .text(node)
                    .split(|c: char| !c.is_alphanumeric())
                    .any(|word| word == "it")
            {
                this.bind_as("it".into(), unnamed, false);
            }
            this.returning(node, &mut body);
            Function {
                kind: FunctionKind::Lambda,
                span: node.into(),
                params,
                body: Some(body),
                ..Function::default()
            }
        });
        let function = self.b.add_function(function);
        self.b.add(node, Expr::Lambda(function))
    }

    pub(super) fn lambda_params<'t>(&mut self, lambda: Node<'t>) -> Vec<Node<'t>> {
        let list = self.b.child_of_kind(lambda, "lambda_parameters");
        let mut params = list.map(|list| self.b.children(list)).unwrap_or_default();
        params.retain(|&param| self.b.kind(param).ends_with("variable_declaration"));
        params
    }

    fn lambda_param(&mut self, variable: Node<'_>, body: &mut Block) -> Param {
        let mut param = Param {
            span: variable.into(),
            ty: self.type_under(variable),
            ..Param::default()
        };
        if self.b.kind(variable) == "variable_declaration" {
            param.name = self.name_under(variable);
            self.bind_as(param.name, param.name, false);
        } else {
            param.name = self.b.temporary();
            let whole = self.b.name(variable, param.name);
            self.declare(variable, Some(whole), body);
        }
        param
    }

    /// A lambda's statements, the last of which gives its result.
    fn returning(&mut self, lambda: Node<'_>, body: &mut Block) {
        let statements = self.b.child_of_kind(lambda, "statements");
        let mut statements = statements
            .map(|all| self.b.children(all))
            .unwrap_or_default();
        let last = statements.pop();
        self.statements(&statements, None, body);
        if let Some(last) = last {
            let value = self.expr(last);
            body.push(Stmt::Return(Some(value)));
        }
    }
}
