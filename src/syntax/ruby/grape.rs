//! Grape's `params` block, which declares what the route after it accepts.

use tree_sitter::Node;

use super::Lowering;
use crate::syntax::ir::{Entry, Expr, ExprId, Stmt};
use crate::words::is_listed;

impl Lowering<'_, '_, '_> {
    /// Starts a route's `handler` with `<declared>({ name: type })`. A list of values is the type `values`.
    pub(super) fn declare_params(&mut self, route: Node<'_>, handler: ExprId) -> Option<()> {
        is_listed("get post put patch delete", self.b.text_in(route, "method")).then_some(())?;
        let Expr::Lambda(handler) = self.b.module[handler] else {
            return None;
        };
        let earlier = std::iter::successors(route.prev_named_sibling(), Node::prev_named_sibling);
        let params = earlier
            .filter(|node| !node.is_extra())
            .find(|&node| !is_listed("desc route_setting", self.b.text_in(node, "method")))?;
        (self.b.text_in(params, "method") == "params").then_some(())?;
        let (block, mut entries) = (self.b.child(params, "block")?, Vec::new());
        for line in self.b.list_in(block, "body") {
            let rule = match self.option(line, "values") {
                Some(_) => Some("values"),
                None => self.option(line, "type").map(|ty| self.b.text(ty)),
            };
            for ((name, span), rule) in self.symbols_in(line).into_iter().zip(rule) {
                entries.push(Entry::Pair(
                    self.b.string(span, name),
                    self.b.string(span, rule),
                ));
            }
        }
        let rules = self.b.add(params, Expr::Map(entries.into()));
        let declared = self.b.name(params, "<declared>");
        let call = Stmt::Eval(self.b.call(params, declared, [rules]));
        self.b.function_mut(handler).body.as_mut()?.insert(0, call);
        Some(())
    }
}
