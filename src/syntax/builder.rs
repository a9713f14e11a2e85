//! What every lowering shares: reading syntax nodes, and adding IR with its spans.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use crate::syntax::ir::{
    Arg, Block, Case, Class, ClassId, Entry, Expr, ExprId, FuncId, Function, FunctionKind, GapKind,
    Literal, Module, Operator, Param, Span, Stmt, Symbol, TypeRef,
};

/// How deep a lowering may recurse. Long chains (`a + b + …`, `else if`) should be flattened.
pub const MAX_NESTING: u32 = 1000;

impl From<Node<'_>> for Span {
    fn from(node: Node<'_>) -> Self {
        Span {
            start: node.start_byte() as u32,
            end: node.end_byte() as u32,
        }
    }
}

/// Builds one module. Wherever a method takes `at`, a node or a span will do.
pub struct Builder<'s> {
    /// The lowering fills in its namespace, imports, exports, top-level names and body.
    pub module: Module,
    /// The name that a spelling stands for, where the language has several spellings of one.
    pub normalise: fn(&str) -> Cow<'_, str>,
    /// Keywords that are operands although the grammar leaves them unnamed, such as `this`.
    pub keyword_operands: &'static [&'static str],
    source: &'s str,
    symbols: FxHashMap<&'s str, Symbol>,
    kinds: Vec<Option<Symbol>>,
    fields: FxHashMap<&'static str, u16>,
    depth: u32,
    temporaries: u32,
}

/// Reading syntax.
impl<'s> Builder<'s> {
    pub(super) fn new(source: &'s str) -> Self {
        Self::resume(source, Module::default())
    }

    /// Adds to a module whose spans are those of `source`.
    pub(super) fn resume(source: &'s str, module: Module) -> Self {
        Self {
            temporaries: module.exprs.len() as u32,
            module,
            normalise: |name| Cow::Borrowed(name),
            keyword_operands: &[],
            source,
            symbols: FxHashMap::default(),
            kinds: Vec::new(),
            fields: FxHashMap::default(),
            depth: 0,
        }
    }

    pub fn source(&self) -> &'s str {
        self.source
    }

    pub fn text(&self, at: impl Into<Span>) -> &'s str {
        self.source.get(at.into().range()).unwrap_or_default()
    }

    /// The node's text as a name.
    pub fn symbol(&mut self, at: impl Into<Span>) -> Symbol {
        self.intern(self.text(at))
    }

    /// A slice of the source as a name. It is cached here, since the global table takes a lock.
    pub fn intern(&mut self, text: &'s str) -> Symbol {
        *self
            .symbols
            .entry(text)
            .or_insert_with(|| Symbol::new(&(self.normalise)(text)))
    }

    /// The node's kind, looked up by number. Unreadable code is `ERROR`: lower its children.
    pub fn kind(&mut self, node: Node<'_>) -> &'static str {
        if node.is_error() {
            return "ERROR";
        }
        let id = usize::from(node.kind_id());
        if self.kinds.len() <= id {
            self.kinds.resize(id + 1, None);
        }
        self.kinds[id]
            .get_or_insert_with(|| Symbol::new(node.kind()))
            .as_str()
    }

    /// The child in the grammar's field `field`.
    pub fn child<'t>(&mut self, node: Node<'t>, field: &'static str) -> Option<Node<'t>> {
        let look_up = || {
            node.language()
                .field_id_for_name(field)
                .map_or(0, u16::from)
        };
        node.child_by_field_id(*self.fields.entry(field).or_insert_with(look_up))
    }

    /// Every child in the grammar's field `field`.
    pub fn children_in<'t>(&self, node: Node<'t>, field: &str) -> Vec<Node<'t>> {
        node.children_by_field_name(field, &mut node.walk())
            .collect()
    }

    /// The named children, without comments.
    pub fn children<'t>(&self, node: Node<'t>) -> Vec<Node<'t>> {
        let keywords = self.keyword_operands;
        let is_kept = |child: &Node<'_>| !child.is_extra() || child.is_error();
        if keywords.is_empty() {
            return node
                .named_children(&mut node.walk())
                .filter(is_kept)
                .collect();
        }
        node.children(&mut node.walk())
            .filter(|child| child.is_named() || keywords.contains(&self.text(*child)))
            .filter(is_kept)
            .collect()
    }

    pub fn children_of_kind<'t>(&mut self, node: Node<'t>, kind: &str) -> Vec<Node<'t>> {
        let mut children = self.children(node);
        children.retain(|&child| self.kind(child) == kind);
        children
    }

    pub fn child_of_kind<'t>(&mut self, node: Node<'t>, kind: &str) -> Option<Node<'t>> {
        let mut children = self.children(node).into_iter();
        children.find(|&child| self.kind(child) == kind)
    }

    /// The first named child that is no comment.
    pub fn first<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        if !self.keyword_operands.is_empty() {
            return self.children(node).first().copied();
        }
        match node.named_child(0)? {
            comment if comment.is_extra() && !comment.is_error() => {
                self.children(node).first().copied()
            }
            child => Some(child),
        }
    }

    /// The named children of the list in the grammar's field `field`.
    pub fn list_in<'t>(&mut self, node: Node<'t>, field: &'static str) -> Vec<Node<'t>> {
        let list = self.child(node, field);
        list.map(|list| self.children(list)).unwrap_or_default()
    }

    /// The text in the grammar's field `field`, or nothing.
    pub fn text_in(&mut self, node: Node<'_>, field: &'static str) -> &'s str {
        self.child(node, field).map_or("", |child| self.text(child))
    }

    /// The text in the grammar's field `field`, as a name.
    pub fn symbol_in(&mut self, node: Node<'_>, field: &'static str) -> Symbol {
        let child = self.child(node, field);
        child.map(|child| self.symbol(child)).unwrap_or_default()
    }

    /// The operator as it is written.
    pub fn operator_text(&mut self, node: Node<'_>) -> &'s str {
        self.text_in(node, "operator")
    }

    /// The label of a jump or of a labelled statement.
    pub fn label(&mut self, node: Node<'_>) -> Option<Symbol> {
        self.first(node).map(|label| self.symbol(label))
    }

    /// Whether the node has this keyword or sign as a direct child.
    pub fn has_token(&mut self, node: Node<'_>, token: &str) -> bool {
        node.children(&mut node.walk())
            .any(|child| self.kind(child) == token)
    }

    /// Every recursive function of a lowering starts with this and, if it answers `true`, ends with
    /// [`leave`](Self::leave). Past the limit it records a gap, and the node must be skipped.
    #[must_use]
    pub fn enter(&mut self, node: Node<'_>) -> bool {
        if self.depth >= MAX_NESTING {
            self.module.gaps.push((node.into(), GapKind::Nesting));
            return false;
        }
        self.depth += 1;
        true
    }

    pub fn syntax_error(&mut self, at: Span) {
        self.module.gaps.push((at, GapKind::Syntax));
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }
}

/// Adding IR.
impl Builder<'_> {
    pub fn add(&mut self, at: impl Into<Span>, expr: Expr) -> ExprId {
        self.module.exprs.push((expr, at.into()));
        ExprId(self.module.exprs.len() as u32 - 1)
    }

    pub fn add_function(&mut self, function: Function) -> FuncId {
        self.module.functions.push(function);
        FuncId(self.module.functions.len() as u32 - 1)
    }

    pub fn function_mut(&mut self, id: FuncId) -> &mut Function {
        &mut self.module.functions[id.0 as usize]
    }

    pub fn add_class(&mut self, class: Class) -> ClassId {
        let id = ClassId(self.module.classes.len() as u32);
        for &method in &class.methods {
            self.function_mut(method).class = Some(id);
        }
        self.module.classes.push(class);
        id
    }

    pub fn class_mut(&mut self, id: ClassId) -> &mut Class {
        &mut self.module.classes[id.0 as usize]
    }

    /// Gives a class the members of `more` too.
    pub fn extend_class(&mut self, id: ClassId, more: Class) {
        for &method in &more.methods {
            self.function_mut(method).class = Some(id);
        }
        let class = self.class_mut(id);
        class.span = class.span.to(more.span);
        class.bases.extend(more.bases);
        class.fields.extend(more.fields);
        class.methods.extend(more.methods);
    }

    /// A variable name that no program can write.
    pub fn temporary(&mut self) -> Symbol {
        self.temporaries += 1;
        Symbol::new(&format!("%{}", self.temporaries))
    }

    /// An unknown, clean value.
    pub fn unknown(&mut self, at: impl Into<Span>) -> ExprId {
        self.add(at, Expr::Opaque(Box::default()))
    }

    /// A number whose value is not tracked, such as a float.
    pub fn number(&mut self, at: impl Into<Span>) -> ExprId {
        let at = at.into();
        let unknown = self.unknown(at);
        self.binary(at, Operator::Arithmetic, unknown, unknown)
    }

    pub fn constant(&mut self, at: impl Into<Span>, literal: Literal) -> ExprId {
        self.add(at, Expr::Const(literal))
    }

    pub fn string(&mut self, at: impl Into<Span>, text: &str) -> ExprId {
        self.constant(at, Literal::Str(text.into()))
    }

    /// An integer literal as written: `1_000`, `0x1F`, `0o17`, `0b11`, `10L`.
    pub fn integer(&mut self, at: impl Into<Span>) -> ExprId {
        let at = at.into();
        let digits = self
            .text(at)
            .trim_end_matches(['l', 'L', 'n'])
            .replace('_', "")
            .to_ascii_lowercase();
        let parsed = match digits.split_at_checked(2) {
            Some(("0x", rest)) => i64::from_str_radix(rest, 16),
            Some(("0o", rest)) => i64::from_str_radix(rest, 8),
            Some(("0b", rest)) => i64::from_str_radix(rest, 2),
            _ if digits.starts_with('0') => i64::from_str_radix(&digits, 8),
            _ => digits.parse(),
        };
        match parsed {
            Ok(value) => self.constant(at, Literal::Int(value)),
            Err(_) => self.number(at),
        }
    }

    /// The name that the node spells.
    pub fn identifier(&mut self, node: Node<'_>) -> ExprId {
        let name = self.symbol(node);
        self.name(node, name)
    }

    pub fn name(&mut self, at: impl Into<Span>, name: impl Into<Symbol>) -> ExprId {
        self.add(at, Expr::Name(name.into()))
    }

    pub fn field(
        &mut self,
        at: impl Into<Span>,
        object: ExprId,
        name: impl Into<Symbol>,
    ) -> ExprId {
        self.add(at, Expr::Field(object, name.into()))
    }

    /// `object[position]`, as destructuring needs it.
    pub fn item(&mut self, at: impl Into<Span>, object: ExprId, position: usize) -> ExprId {
        let at = at.into();
        let key = self.constant(at, Literal::Int(position as i64));
        self.add(at, Expr::Index(object, key))
    }

    pub fn binary(
        &mut self,
        at: impl Into<Span>,
        operator: Operator,
        left: ExprId,
        right: ExprId,
    ) -> ExprId {
        self.add(at, Expr::Binary(operator, left, right))
    }

    /// `a + b + …`. A long chain is halved, so that its depth stays small.
    pub fn chain(&mut self, node: Node<'_>, operator: Operator, operands: &[ExprId]) -> ExprId {
        let split = match operands.len() {
            0 => return self.unknown(node),
            1 => return operands[0],
            short @ 2..16 => short - 1,
            long => long / 2,
        };
        let (left, right) = (
            self.chain(node, operator, &operands[..split]),
            self.chain(node, operator, &operands[split..]),
        );
        let at = self.module.span(left).to(self.module.span(right));
        self.binary(at, operator, left, right)
    }

    /// A call with positional arguments.
    pub fn call(
        &mut self,
        at: impl Into<Span>,
        callee: ExprId,
        args: impl IntoIterator<Item = ExprId>,
    ) -> ExprId {
        self.call_with(at, callee, args.into_iter().map(Arg::positional).collect())
    }

    pub fn call_with(&mut self, at: impl Into<Span>, callee: ExprId, args: Vec<Arg>) -> ExprId {
        self.add(
            at,
            Expr::Call {
                callee,
                args: args.into(),
                new: false,
            },
        )
    }

    /// A constructor's call of its base's, or of another one of those named `own`.
    pub fn delegation(&mut self, at: impl Into<Span>, own: Option<Symbol>, args: Vec<Arg>) -> Stmt {
        let at = at.into();
        let callee = match own {
            Some(name) => {
                let this = self.add(at, Expr::This);
                self.field(at, this, name)
            }
            None => self.add(at, Expr::Super),
        };
        Stmt::Eval(self.call_with(at, callee, args))
    }

    /// The getter of a property that has only a setter written out.
    pub fn getter_of(&mut self, name: Symbol, backing_field: Symbol, property: Span) -> FuncId {
        let span = Span::empty(property.start);
        let value = self.name(span, backing_field);
        self.add_function(Function {
            name,
            kind: FunctionKind::Getter,
            span,
            body: Some(vec![Stmt::Return(Some(value))]),
            ..Function::default()
        })
    }

    /// The method with which a record prints its fields.
    pub fn printer_of(&mut self, name: &str, fields: &[Param], class: Span) -> FuncId {
        let span = Span::empty(class.start);
        let parts = fields
            .iter()
            .map(|field| self.name(span, field.name))
            .collect();
        let text = self.add(span, Expr::Concat(parts));
        self.add_function(Function {
            name: name.into(),
            kind: FunctionKind::Method,
            span,
            body: Some(vec![Stmt::Return(Some(text))]),
            ..Function::default()
        })
    }

    /// `parameter => result`
    pub fn lambda_of(&mut self, at: impl Into<Span>, parameter: Symbol, result: ExprId) -> ExprId {
        let span = at.into();
        let function = self.add_function(Function {
            kind: FunctionKind::Lambda,
            span,
            params: vec![Param {
                name: parameter,
                span,
                ..Param::default()
            }],
            body: Some(vec![Stmt::Return(Some(result))]),
            ..Function::default()
        });
        self.add(span, Expr::Lambda(function))
    }

    pub fn list(&mut self, at: impl Into<Span>, items: impl IntoIterator<Item = ExprId>) -> ExprId {
        self.add(at, Expr::List(items.into_iter().map(Entry::Item).collect()))
    }

    pub fn assign(&mut self, at: impl Into<Span>, target: ExprId, value: ExprId) -> ExprId {
        self.add(at, Expr::Assign { target, value })
    }

    pub fn declare(
        &mut self,
        at: impl Into<Span>,
        name: Symbol,
        ty: Option<TypeRef>,
        value: Option<ExprId>,
    ) -> Stmt {
        Stmt::Eval(self.add(
            at,
            Expr::Declare {
                name,
                ty: ty.map(Box::new),
                value,
            },
        ))
    }

    /// Keeps `value` in a temporary, and returns an expression that reads it.
    pub fn keep(&mut self, value: ExprId, block: &mut Vec<Stmt>) -> ExprId {
        let (at, name) = (self.module.span(value), self.temporary());
        block.push(self.declare(at, name, None, Some(value)));
        self.name(at, name)
    }

    /// Like [`keep`](Self::keep), but a variable is returned as it is, so that guards apply to it.
    pub fn reusable(&mut self, value: ExprId, block: &mut Vec<Stmt>) -> ExprId {
        match self.module[value] {
            Expr::Name(_) | Expr::This => value,
            _ => self.keep(value, block),
        }
    }

    /// `value`, after the statements.
    pub fn sequence(&mut self, at: impl Into<Span>, block: Block, value: ExprId) -> ExprId {
        match block.is_empty() {
            true => value,
            false => self.add(at, Expr::Sequence(block.into(), value)),
        }
    }

    /// Keeps a new object of no known class in a temporary.
    pub fn new_object(&mut self, at: impl Into<Span>, block: &mut Block) -> ExprId {
        let at = at.into();
        let new = Expr::Call {
            callee: self.unknown(at),
            args: Box::default(),
            new: true,
        };
        let object = self.add(at, new);
        self.keep(object, block)
    }

    /// `out place`: see [`Module::is_out_argument`].
    pub fn out_argument(&mut self, place: ExprId) -> ExprId {
        let at = self.module.span(place);
        let unset = self.unknown(at);
        self.assign(at, place, unset)
    }

    pub fn not(&mut self, at: impl Into<Span>, operand: ExprId) -> ExprId {
        self.add(at, Expr::Not(operand))
    }

    pub fn choice(
        &mut self,
        at: impl Into<Span>,
        test: ExprId,
        then: ExprId,
        otherwise: ExprId,
    ) -> ExprId {
        self.add(
            at,
            Expr::Choice {
                test,
                then,
                otherwise,
            },
        )
    }

    /// `a++`, `--a`. It is lowered as a subtraction, since an addition could also join strings.
    pub fn increment(&mut self, node: Node<'_>, target: ExprId) -> ExprId {
        let written = self.text(node);
        let is_up = written.starts_with("++") || written.ends_with("++");
        let step = self.constant(node, Literal::Int(if is_up { -1 } else { 1 }));
        let value = self.binary(node, Operator::Subtract, target, step);
        let assigned = self.assign(node, target, value);
        match written.starts_with(['+', '-']) {
            true => assigned,
            false => self.binary(node, Operator::Add, assigned, step),
        }
    }

    /// `this.name = variable`, for a parameter that declares a field.
    pub fn store_field(&mut self, at: Span, name: Symbol, variable: Symbol) -> Stmt {
        let this = self.add(at, Expr::This);
        let (target, value) = (self.field(at, this, name), self.name(at, variable));
        Stmt::Eval(self.assign(at, target, value))
    }

    /// A block with a scope of its own.
    pub fn scoped(&mut self, at: impl Into<Span>, then: Block) -> Stmt {
        let test = self.constant(at, Literal::Bool(true));
        Stmt::when(test, then)
    }

    /// A block that `break` leaves.
    pub fn breakable(&mut self, at: impl Into<Span>, label: Option<Symbol>, body: Block) -> Stmt {
        let cases = vec![Case {
            values: Vec::new(),
            body,
            falls_through: false,
        }];
        Stmt::Switch {
            label,
            subject: self.unknown(at),
            cases,
        }
    }

    /// The first of the blocks whose test holds. A long chain is a flat block that each arm leaves.
    pub fn first_of(
        &mut self,
        at: impl Into<Span>,
        arms: Vec<(ExprId, Block)>,
        otherwise: Block,
    ) -> Block {
        const MAX_NESTED_ARMS: usize = 64;
        if arms.len() <= MAX_NESTED_ARMS {
            let nest = |otherwise, (test, then)| {
                vec![Stmt::If {
                    test,
                    then,
                    otherwise,
                }]
            };
            return arms.into_iter().rev().fold(otherwise, nest);
        }
        let label = Some(self.temporary());
        let flat = arms.into_iter().map(|(test, mut then)| {
            then.push(Stmt::Break(label));
            Stmt::when(test, then)
        });
        let body = flat.chain(otherwise).collect();
        vec![self.breakable(at, label, body)]
    }

    /// `do body while (test)`
    pub fn do_while(&mut self, label: Option<Symbol>, body: Block, test: ExprId) -> Stmt {
        let always = self.constant(self.module.span(test), Literal::Bool(true));
        let step = vec![Stmt::If {
            test,
            then: Block::new(),
            otherwise: vec![Stmt::Break(None)],
        }];
        Stmt::Loop {
            label,
            test: Some(always),
            body,
            step,
        }
    }

    /// A type by its plain name, such as `<list>`.
    pub fn named_type(
        &mut self,
        at: impl Into<Span>,
        name: &str,
        arguments: Vec<TypeRef>,
    ) -> TypeRef {
        TypeRef {
            name: self.name(at, name),
            arguments,
        }
    }

    /// Resolves C-style backslash escapes. An unknown escape keeps its
    /// backslash, as patterns need.
    pub fn unescape(text: &str) -> String {
        let mut result = String::with_capacity(text.len());
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('\\') {
            result.push_str(before);
            let coded = |digits: usize| {
                let code = u32::from_str_radix(after.get(1..=digits)?, 16).ok()?;
                Some((char::from_u32(code)?, digits + 1))
            };
            let escape = match after.chars().next() {
                Some('n') => Some(('\n', 1)),
                Some('r') => Some(('\r', 1)),
                Some('t') => Some(('\t', 1)),
                Some('0') => Some(('\0', 1)),
                Some('x') => coded(2),
                Some('u') => coded(4),
                Some(same @ ('\\' | '\'' | '"' | '`' | '$')) => Some((same, 1)),
                _ => None,
            };
            let (character, length) = escape.unwrap_or(('\\', 0));
            result.push(character);
            rest = &after[length..];
        }
        result + rest
    }

    /// Sets each function's parent.
    pub(super) fn finish(mut self) -> Module {
        let mut order: Vec<_> = self
            .module
            .functions()
            .map(|(id, function)| (function.span, id))
            .collect();
        order.sort_by_key(|&(span, id)| (span.start, std::cmp::Reverse((span.end, id))));
        let mut open: Vec<(Span, FuncId)> = Vec::new();
        for (span, id) in order {
            while open.pop_if(|(outer, _)| !outer.contains(span)).is_some() {}
            // Two versions of one method, under `#if` and `#else`, share their code.
            let class = self.module[id].class;
            let mut around = open.iter().rev().map(|&(_, outer)| outer);
            let parent = around.find(|&outer| class.is_none() || self.module[outer].class != class);
            self.function_mut(id).parent = parent;
            open.push((span, id));
        }
        self.module.exprs.shrink_to_fit();
        self.module
    }
}
