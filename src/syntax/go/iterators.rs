//! What `range` runs over besides collections: channels, and functions such as
//! `func(yield func(K, V) bool)`.
//!
//! A lowering does not know a variable's type. So a channel is known by its name, and a function is
//! made to look like a collection: its value is either itself, or a map of what it yields.

use tree_sitter::Node;

use super::Lowering;
use crate::syntax::ir::{Block, Expr, ExprId, Function, FunctionKind, Param, Span, Stmt};

impl Lowering<'_, '_> {
    /// Notes the variables, fields and functions that the file declares with a channel's type.
    pub(super) fn find_channels(&mut self, root: Node<'_>) {
        /// From `chan` up to `a := make(chan T)`.
        const MAX_LEVELS: usize = 6;
        const MAX_CHANNELS: usize = 1000;
        for (at, _) in self.b.text(root).match_indices("chan ").take(MAX_CHANNELS) {
            let start = root.start_byte() + at;
            let keyword = root.descendant_for_byte_range(start, start + 1);
            let keyword = keyword.filter(|keyword| keyword.kind() == "chan");
            let mut around = std::iter::successors(keyword, Node::parent).take(MAX_LEVELS);
            let name = around.find_map(|node| {
                ["name", "left", "key"]
                    .into_iter()
                    .find_map(|field| self.b.child(node, field))
            });
            let last = name.and_then(|name| self.b.text(name).rsplit('.').next());
            self.channels.extend(last.map(|last| self.b.intern(last)));
        }
    }

    pub(super) fn names_channel(&self, operand: ExprId) -> bool {
        let named = match self.b.module[operand] {
            Expr::Call { callee, .. } => callee,
            _ => operand,
        };
        self.b
            .module
            .name(named)
            .is_some_and(|name| self.channels.contains(&name))
    }

    /// Whether this function or method has an iterator's signature.
    pub(super) fn is_iterator(&mut self, function: Node<'_>) -> bool {
        let [only] = self.b.list_in(function, "parameters")[..] else {
            return false;
        };
        let callback = self.b.child(only, "type");
        self.b.child(function, "result").is_none()
            && callback.is_some_and(|ty| {
                self.b.kind(ty) == "function_type" && self.b.text_in(ty, "result") == "bool"
            })
    }

    /// Whether a `range` operand names an iterator of this file, or a method with the usual name.
    pub(super) fn names_iterator(&self, operand: ExprId) -> bool {
        match self.b.module[operand] {
            Expr::Field(_, name) if name.as_str() == "All" => true,
            Expr::Name(name) | Expr::Field(_, name) => self.iterators.contains(&name),
            _ => false,
        }
    }

    /// `yielded := map{}; iterator(func(k, v) { yielded[k] = v })`, and then either of the two.
    pub(super) fn with_yielded(&mut self, iterator: ExprId) -> ExprId {
        let at = self.b.module.span(iterator);
        let mut block = Block::new();
        let iterator = self.b.reusable(iterator, &mut block);
        let empty = self.b.add(at, Expr::Map([].into()));
        let yielded = self.b.keep(empty, &mut block);

        let params = [(); 2].map(|()| Param {
            name: self.b.temporary(),
            span: at,
            ..Param::default()
        });
        let [key, value] = params.each_ref().map(|param| self.b.name(at, param.name));
        let entry = self.b.add(at, Expr::Index(yielded, key));
        let goes_on = self.b.unknown(at);
        let body = vec![
            Stmt::Eval(self.b.assign(at, entry, value)),
            Stmt::Return(Some(goes_on)),
        ];
        let collector = self.b.add_function(Function {
            kind: FunctionKind::Lambda,
            span: Span::empty(at.end),
            params: params.into(),
            body: Some(body),
            ..Function::default()
        });
        let collector = self.b.add(at, Expr::Lambda(collector));
        block.push(Stmt::Eval(self.b.call(at, iterator, [collector])));

        let either = self.b.choice(at, goes_on, iterator, yielded);
        self.b.add(at, Expr::Sequence(block.into(), either))
    }
}
