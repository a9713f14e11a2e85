//! Ruby's expressions.

use tree_sitter::Node;

use super::statements::STATEMENTS;
use super::{Lowering, ScopeKind};
use crate::syntax::Builder;
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{Block, Entry, Expr, ExprId, Literal, Operator, Stmt, Symbol};
use crate::syntax::operators::operator;
use crate::words::is_listed;

/// Holds the latest match of a pattern, which `$1` and `$~` read.
const LAST_MATCH: &str = "%match";

impl<'s> Expressions<'s> for Lowering<'_, 's, '_> {
    fn builder(&mut self) -> &mut Builder<'s> {
        self.b
    }

    fn expr(&mut self, node: Node<'_>) -> ExprId {
        if !self.b.enter(node) {
            return self.b.unknown(node);
        }
        let expr = match self.b.kind(node) {
            "identifier" => self.identifier(node),
            "call" | "super" => self.call(node),
            "yield" => self.yield_call(node),
            "constant" | "scope_resolution" => self.constant(node),
            "self" => self.receiver(node),
            "instance_variable" => {
                let (this, name) = (self.b.add(node, Expr::This), self.b.symbol(node));
                self.b.field(node, this, name)
            }
            "global_variable" | "class_variable" => self.global(node),
            "string" | "chained_string" | "delimited_symbol" | "bare_string" | "bare_symbol"
            | "heredoc_beginning" | "subshell" => self.string(node),
            "simple_symbol" | "hash_key_symbol" | "character" => {
                let text = self.b.text(node);
                self.b
                    .string(node, text.strip_prefix([':', '?']).unwrap_or(text))
            }
            "regex" => self.regex(node),
            "integer" => self.b.integer(node),
            "float" | "rational" | "complex" | "line" => self.b.number(node),
            kind @ ("true" | "false") => self.b.constant(node, Literal::Bool(kind == "true")),
            "nil" => self.b.constant(node, Literal::Null),
            "array" | "string_array" | "symbol_array" | "right_assignment_list" => self.array(node),
            "splat_argument" => {
                let items = [Entry::Spread(self.operand(node))];
                self.b.add(node, Expr::List(items.into()))
            }
            "hash" => {
                let pairs = self.b.children(node);
                self.hash(node, &pairs)
            }
            "range" => {
                let bounds = self.operands(node);
                self.b.list(node, bounds)
            }
            "element_reference" => self.element_reference(node),
            "assignment" => self.assignment(node),
            "operator_assignment" => self.operator_assignment(node),
            "binary" => self.binary(node),
            "unary" => self.unary(node),
            "conditional" => {
                let [test, then, otherwise] = ["condition", "consequence", "alternative"]
                    .map(|field| self.expr_in(node, field));
                self.b.choice(node, test, then, otherwise)
            }
            "lambda" => self.lambda(node),
            "match_pattern" | "test_pattern" => self.one_line_match(node),
            "parenthesized_statements" | "interpolation" if self.b.children(node).len() == 1 => {
                self.operand(node)
            }
            kind if is_listed(STATEMENTS, kind) => self.valued(node),
            _ => {
                let operands = self.operands(node);
                self.b.add(node, Expr::Opaque(operands.into()))
            }
        };
        self.b.leave();
        expr
    }
}

impl Lowering<'_, '_, '_> {
    pub(super) fn identifier(&mut self, node: Node<'_>) -> ExprId {
        let name = self.b.symbol(node);
        match &*name {
            _ if self.is_local(name) || self.is_implicit_parameter(name) => self.b.name(node, name),
            "__FILE__" => self.b.add(node, Expr::OwnFile),
            "__dir__" => self.b.add(node, Expr::OwnFolder),
            _ => self.call(node),
        }
    }

    /// `self`. In a class's body it is the class.
    pub(super) fn receiver(&mut self, node: Node<'_>) -> ExprId {
        let is_class = self.scope().kind == ScopeKind::Body && !self.owners.is_empty();
        self.b
            .add(node, if is_class { Expr::OwnClass } else { Expr::This })
    }

    fn global(&mut self, node: Node<'_>) -> ExprId {
        let name = self.b.text(node).trim_start_matches('$');
        if !matches!(name, "~" | "&") && !name.parse().is_ok_and(|group: u8| group > 0) {
            return self.b.identifier(node);
        }
        let found = self.last_match(node);
        match name.parse() {
            Ok(group) => self.b.item(node, found, group),
            Err(_) => found,
        }
    }

    pub(super) fn last_match(&mut self, node: Node<'_>) -> ExprId {
        self.b.name(node, LAST_MATCH)
    }

    /// Keeps a match for `$1` to read.
    pub(super) fn keep_match(&mut self, node: Node<'_>, found: ExprId) -> ExprId {
        let target = self.last_match(node);
        self.b.assign(node, target, found)
    }

    /// `A`, `A::B`, `A::LIMIT`. One that this file does not define is imported by its path.
    pub(super) fn constant(&mut self, node: Node<'_>) -> ExprId {
        let written = self.b.text(node);
        let name = self.b.child(node, "name").unwrap_or(node);
        let (last, scope) = (self.b.text(name), self.b.child(node, "scope"));
        let is_path = written
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_:".contains(&byte))
            && written
                .trim_start_matches(':')
                .starts_with(char::is_uppercase);
        let first = written.split("::").next().unwrap_or_default();
        let is_own = self.constants.contains(last)
            && (first == last || self.constants.contains(first) || self.is_namespace(first));
        match scope {
            _ if is_own => self.b.identifier(name),
            Some(scope) if !is_path || !last.contains(char::is_lowercase) => {
                let holder = self.expr(scope);
                self.b.field(node, holder, last)
            }
            _ => {
                let path = written.trim_start_matches(':').replace("::", ".");
                self.b.add(node, Expr::Import(Symbol::new(&path)))
            }
        }
    }

    /// The pairs at the end of a list are one hash.
    pub(super) fn array(&mut self, node: Node<'_>) -> ExprId {
        let (pairs, items): (Vec<_>, Vec<_>) = (self.b.children(node).into_iter())
            .partition(|&item| matches!(self.b.kind(item), "pair" | "hash_splat_argument"));
        let mut entries = Vec::new();
        for item in items {
            entries.push(match self.b.kind(item) {
                "splat_argument" => Entry::Spread(self.operand(item)),
                _ => Entry::Item(self.expr(item)),
            });
        }
        if !pairs.is_empty() {
            let hash = self.hash(node, &pairs);
            if entries.is_empty() && self.b.kind(node) == "argument_list" {
                return hash;
            }
            entries.push(Entry::Item(hash));
        }
        self.b.add(node, Expr::List(entries.into()))
    }

    fn hash(&mut self, node: Node<'_>, pairs: &[Node<'_>]) -> ExprId {
        let entries = pairs.iter().map(|&pair| match self.b.kind(pair) {
            "pair" => Entry::Pair(self.expr_in(pair, "key"), self.pair_value(pair)),
            _ => Entry::Spread(self.operand(pair)),
        });
        let entries = entries.collect();
        self.b.add(node, Expr::Map(entries))
    }

    /// `name:` alone is `name: name`.
    pub(super) fn pair_value(&mut self, pair: Node<'_>) -> ExprId {
        match (self.b.child(pair, "value"), self.b.child(pair, "key")) {
            (Some(value), _) => self.expr(value),
            (None, Some(key)) => self.identifier(key),
            (None, None) => self.b.unknown(pair),
        }
    }

    fn element_reference(&mut self, node: Node<'_>) -> ExprId {
        let object = self.expr_in(node, "object");
        let keys = self
            .b
            .children(node)
            .split_off(1.min(node.named_child_count()));
        let bounds = match keys[..] {
            [range] if self.b.kind(range) == "range" => ["begin", "end"]
                .map(|field| {
                    self.optional(range, field)
                        .unwrap_or_else(|| self.b.constant(range, Literal::Null))
                })
                .to_vec(),
            [pattern, ..] if self.b.kind(pattern) == "regex" => {
                let args = self.exprs(keys);
                return self.send(node, object, "slice", args);
            }
            [key] if self.b.kind(key) != "pair" => return self.index(node, object, key),
            _ => self.exprs(keys),
        };
        let is_constant = matches!(self.b.module[object], Expr::Import(_));
        if is_constant {
            let callee = self.b.name(node, "<index>");
            return self
                .b
                .call(node, callee, std::iter::once(object).chain(bounds));
        }
        self.send(node, object, "<slice>", bounds)
    }

    /// Libraries use `[]` as a call too, as in `Dir[pattern]`, so the specs see it as `<index>`.
    fn index(&mut self, node: Node<'_>, object: ExprId, key: Node<'_>) -> ExprId {
        let key = self.expr(key);
        let is_constant = self.b.text(node).starts_with(char::is_uppercase);
        let may_be_call = match self.b.module[key] {
            Expr::Const(_) => false,
            Expr::Concat(_) => true,
            _ => is_constant,
        };
        if !may_be_call {
            return self.b.add(node, Expr::Index(object, key));
        }
        let mut block = Block::new();
        let (object, key) = (
            self.b.reusable(object, &mut block),
            self.b.reusable(key, &mut block),
        );
        let callee = self.b.name(node, "<index>");
        block.push(Stmt::Eval(self.b.call(node, callee, [object, key])));
        let found = self.b.add(node, Expr::Index(object, key));
        self.b.add(node, Expr::Sequence(block.into(), found))
    }

    fn binary(&mut self, node: Node<'_>) -> ExprId {
        match self.b.operator_text(node) {
            "&&" | "and" => self.operation(node, Operator::And),
            "||" | "or" => self.operation(node, Operator::Or),
            "+" if self.is_long_chain(node) => self.sum(node, &[]),
            sign => {
                let (left, right) = (self.expr_in(node, "left"), self.expr_in(node, "right"));
                self.apply_operator(node, sign, left, right)
            }
        }
    }

    /// Whether `a + b` has more than two terms or a string among them, and so joins no paths.
    fn is_long_chain(&mut self, node: Node<'_>) -> bool {
        let left = self.b.child(node, "left");
        left.is_some_and(|left| matches!(self.b.kind(left), "binary" | "string"))
    }

    pub(super) fn apply_operator(
        &mut self,
        node: Node<'_>,
        sign: &str,
        left: ExprId,
        right: ExprId,
    ) -> ExprId {
        match sign {
            "<<" | "&" | "|" | "*" => self.send(node, left, sign, [right]),
            "===" => self.case_equality(node, left, right),
            "=~" | "!~" => {
                let found = self.send(node, left, "=~", [right]);
                let found = self.keep_match(node, found);
                let found = self.named_groups(node, left, found);
                if sign == "!~" {
                    self.b.not(node, found)
                } else {
                    found
                }
            }
            _ => {
                let value = self.b.binary(node, operator(sign), left, right);
                if sign == "!=" {
                    self.b.not(node, value)
                } else {
                    value
                }
            }
        }
    }

    /// `/(?<year>\d+)/ =~ text` assigns `year`.
    fn named_groups(&mut self, node: Node<'_>, left: ExprId, found: ExprId) -> ExprId {
        let Expr::Regex { pattern, .. } = self.b.module[left].clone() else {
            return found;
        };
        let (mut block, last) = (vec![Stmt::Eval(found)], self.last_match(node));
        let groups = pattern
            .split("(?<")
            .skip(1)
            .filter_map(|rest| rest.split_once('>'));
        for (name, _) in groups.filter(|(name, _)| name.starts_with(char::is_lowercase)) {
            self.note_assigned(name.into());
            let (target, key) = (self.b.name(node, name), self.b.string(node, name));
            let group = self.b.add(node, Expr::Index(last, key));
            block.push(Stmt::Eval(self.b.assign(node, target, group)));
        }
        self.b.add(node, Expr::Sequence(block.into(), last))
    }

    fn unary(&mut self, node: Node<'_>) -> ExprId {
        let sign = self.b.operator_text(node);
        if sign == "defined?" {
            return self.b.unknown(node);
        }
        let operand = self.expr_in(node, "operand");
        match (sign, &self.b.module[operand]) {
            ("!" | "not", _) => self.b.not(node, operand),
            ("-", Expr::Const(Literal::Int(number))) => {
                self.b.constant(node, Literal::Int(-number))
            }
            // `+text` and `-text` are the text, unfrozen or frozen.
            ("+", _) | ("-", Expr::Const(_) | Expr::Concat(_)) => operand,
            _ => self.b.add(node, Expr::Opaque([operand].into())),
        }
    }
}
