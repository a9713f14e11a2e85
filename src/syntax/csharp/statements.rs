//! Statements.

use tree_sitter::Node;

use super::{Lowering, is_inert};
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{Block, Catch, Expr, ExprId, Literal, Stmt, Symbol, TypeRef};
use crate::words::has_word;

impl Lowering<'_, '_> {
    pub(super) fn block(&mut self, node: Node<'_>) -> Block {
        let mut block = Block::new();
        self.statement(node, &mut block);
        block
    }

    fn block_in(&mut self, node: Node<'_>, field: &'static str) -> Block {
        let child = self.b.child(node, field);
        child.map(|child| self.block(child)).unwrap_or_default()
    }

    pub(super) fn statements(&mut self, nodes: &[Node<'_>], out: &mut Block) {
        let (mut others, mut names) = (Vec::new(), Vec::new());
        for &node in nodes {
            match self.b.kind(node) {
                // It may be called above its declaration.
                "local_function_statement" => self.statement(node, out),
                "labeled_statement" => {
                    names.extend(self.b.label(node));
                    others.push((node, self.b.label(node)));
                }
                _ => others.push((node, None)),
            }
        }
        let mut labels = self.around.jumps.open(names);
        for (node, label) in others {
            if let Some(label) = label {
                (self.around.jumps).arrive(&mut labels, label, node.into(), self.b, out);
            }
            let start = out.len();
            self.statement(node, out);
            self.around.jumps.passed(&mut labels, start);
        }
    }

    fn statement(&mut self, node: Node<'_>, out: &mut Block) {
        if self.b.enter(node) {
            self.statement_by_kind(node, None, out);
            self.b.leave();
        }
    }

    fn statement_by_kind(&mut self, node: Node<'_>, label: Option<Symbol>, out: &mut Block) {
        let statement = match self.b.kind(node) {
            // A local variable cannot shadow another, so a nested block needs no scope of its own.
            "block"
            | "local_declaration_statement"
            | "using_statement"
            | "lock_statement"
            | "fixed_statement"
            | "checked_statement"
            | "unsafe_statement"
            | "finally_clause"
            | "ERROR" => return self.statements(&self.b.children(node), out),
            "variable_declaration" => {
                for declarator in self.b.children_of_kind(node, "variable_declarator") {
                    let (name, ty, value) = self.variable(node, declarator);
                    out.push(self.b.declare(declarator, name, ty, value));
                }
                return;
            }
            "expression_statement" => Stmt::Eval(self.operand(node)),
            "if_statement" => Stmt::If {
                test: self.expr_in(node, "condition"),
                then: self.block_in(node, "consequence"),
                otherwise: self.block_in(node, "alternative"),
            },
            "while_statement" | "for_statement" => self.counted_loop(node, label, out),
            "do_statement" => {
                let (body, test) = (self.block_in(node, "body"), self.expr_in(node, "condition"));
                self.b.do_while(label, body, test)
            }
            "foreach_statement" => self.for_each(node, label, out),
            "switch_statement" => self.switch(node, out),
            "try_statement" => self.try_catch(node),
            "return_statement" => match self.b.first(node) {
                Some(value) => self.returned(value),
                None => Stmt::Return(None),
            },
            "yield_statement" => match self.b.first(node) {
                Some(value) => Stmt::Yield(self.expr(value)),
                None => Stmt::Return(None),
            },
            "throw_statement" => Stmt::Throw(self.operand(node)),
            "break_statement" => Stmt::Break(self.b.label(node)),
            "continue_statement" => Stmt::Continue(self.b.label(node)),
            "goto_statement" => return out.extend(self.goto(node)),
            "labeled_statement" => {
                if let Some(&inner) = self.b.children(node).get(1)
                    && self.b.enter(inner)
                {
                    let label = self.b.label(node);
                    self.statement_by_kind(inner, label, out);
                    self.b.leave();
                }
                return;
            }
            "local_function_statement" => {
                let (name, function) = (self.b.symbol_in(node, "name"), self.lambda(node));
                self.b.declare(node, name, None, Some(function))
            }
            kind if kind == "modifier" || is_inert(kind) => return,
            _ => Stmt::Eval(self.expr(node)),
        };
        out.push(statement);
    }

    /// A jump backward is left out, so the code goes on below it.
    fn goto(&mut self, node: Node<'_>) -> Option<Stmt> {
        match self.b.has_token(node, "case") || self.b.has_token(node, "default") {
            true => Some(Stmt::Continue(self.around.switch)),
            false => self.around.jumps.goto(self.b.label(node)?),
        }
    }

    /// One `name = value` of a declaration.
    pub(super) fn variable(
        &mut self,
        declaration: Node<'_>,
        declarator: Node<'_>,
    ) -> (Symbol, Option<TypeRef>, Option<ExprId>) {
        let name = self.b.symbol_in(declarator, "name");
        let ty = self.type_in(declaration, "type");
        self.note_type(name, ty.as_ref());
        let value = self.b.children(declarator).into_iter().skip(1).next_back();
        let value = value.map(|value| self.expr_as(value, ty.clone()));
        (name, ty, value)
    }

    /// `while (a) …`, `for (var i = 0; a; i++) …`
    fn counted_loop(&mut self, node: Node<'_>, label: Option<Symbol>, out: &mut Block) -> Stmt {
        let parts = |this: &Self, field| {
            let mut parts = this.b.children_in(node, field);
            parts.retain(|part| part.is_named());
            parts
        };
        self.statements(&parts(self, "initializer"), out);
        let test = self.optional(node, "condition");
        let test = test.unwrap_or_else(|| self.b.constant(node, Literal::Bool(true)));
        let (body, mut step) = (self.block_in(node, "body"), Block::new());
        self.statements(&parts(self, "update"), &mut step);
        Stmt::Loop {
            label,
            test: Some(test),
            body,
            step,
        }
    }

    /// `foreach (var name in names) …`, `foreach (var (key, value) in map) …`
    fn for_each(&mut self, node: Node<'_>, label: Option<Symbol>, out: &mut Block) -> Stmt {
        let items = self.expr_in(node, "right");
        let (at, items) = (self.b.module.span(items), self.b.reusable(items, out));
        let (item, mut body) = (self.b.add(at, Expr::Element(items)), Block::new());
        match self.b.child(node, "left") {
            Some(name) if self.b.kind(name) == "identifier" => {
                let (name, ty) = (self.b.symbol(name), self.type_in(node, "type"));
                body.push(self.b.declare(at, name, ty, Some(item)));
            }
            Some(parts) => self.deconstruct(parts, item, &mut body),
            None => {}
        }
        body.extend(self.block_in(node, "body"));
        // `foreach (var c in banned) name = name.Replace(c, '_');` is written for a list that has items.
        let (item, code) = (self.b.text_in(node, "left"), self.b.text_in(node, "body"));
        if code.matches(';').count() == 1
            && code.contains(&format!(".Replace({item}"))
            && !has_word(code, "if")
        {
            return self.b.breakable(node, label, body);
        }
        Stmt::each(label, body)
    }

    fn try_catch(&mut self, node: Node<'_>) -> Stmt {
        let body = self.block_in(node, "body");
        let clauses = self.b.children_of_kind(node, "catch_clause");
        let catches = clauses.into_iter().map(|part| self.catch(part)).collect();
        let finally = self.b.child_of_kind(node, "finally_clause");
        Stmt::Try {
            body,
            catches,
            finally: finally.map(|part| self.block(part)).unwrap_or_default(),
        }
    }

    /// `catch (IOException error) when (Log(error)) { … }`
    fn catch(&mut self, node: Node<'_>) -> Catch {
        let caught = self.b.child_of_kind(node, "catch_declaration");
        let filter = self.b.child_of_kind(node, "catch_filter_clause");
        let mut body = Vec::from_iter(filter.map(|filter| Stmt::Eval(self.operand(filter))));
        body.extend(self.block_in(node, "body"));
        let name = caught.and_then(|caught| self.b.child(caught, "name"));
        Catch {
            span: caught.unwrap_or(node).into(),
            name: name.map(|name| self.b.symbol(name)),
            types: Vec::from_iter(caught.and_then(|caught| self.type_in(caught, "type"))),
            body,
        }
    }
}
