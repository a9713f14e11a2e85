//! Ruby's calls, with the methods of `Object` that are constructs of the IR.

use tree_sitter::Node;

use super::{BLOCK, Lowering, ScopeKind};
use crate::syntax::expressions::Expressions;
use crate::syntax::ir::{
    Arg, ArgKind, Block, Entry, Expr, ExprId, Import, Literal, Operator, Span, Symbol,
};
use crate::words::is_listed;

/// These call the method that their first argument names.
const SENDERS: &str = "send __send__ public_send try try!";
/// These change their receiver into what the method without the `!` returns.
const IN_PLACE: &str = "gsub! sub! strip! lstrip! rstrip! chomp! chop! downcase! upcase! squish! \
    delete! tr! map! collect! select! reject! filter! flatten! delete_prefix! delete_suffix!";

/// These take `key: value` as one hash.
const TAKE_HASHES: &str = "merge reverse_merge deep_merge with_defaults push unshift";

/// These take a condition and its values alike as a list and spread out. A list keeps its first item apart.
const TAKE_CONDITIONS: &str = "where rewhere having find_by find_by!";

/// The variables in which a method keeps the arguments that it passes on without naming them.
pub(super) const FORWARDED: [(&str, ArgKind); 2] =
    [("*", ArgKind::Spread), ("**", ArgKind::SpreadNamed)];

impl Lowering<'_, '_, '_> {
    /// `node` is a call, a bare name that is no variable, or `super`.
    pub(super) fn call(&mut self, node: Node<'_>) -> ExprId {
        let mut block = Block::new();
        if self.raise(node, &mut block).is_some() {
            let nothing = self.b.unknown(node);
            return self.b.add(node, Expr::Sequence(block.into(), nothing));
        }
        let receiver = self.b.child(node, "receiver");
        let method = self
            .b
            .child(node, "method")
            .or(receiver.is_none().then_some(node));
        let at = Span {
            end: method.unwrap_or(node).end_byte() as u32,
            ..node.into()
        };
        // `handler.(a)` is `handler.call(a)`.
        let mut name = method.map_or("call".into(), |method| self.b.symbol(method));
        let object = receiver.map(|receiver| self.expr(receiver));
        let mut args = self.arguments(node);
        if &*name == "super" && receiver.is_none() {
            return self.super_call(node, args);
        }
        if let [only] = &mut args[..]
            && only.kind == ArgKind::Spread
            && is_listed(TAKE_CONDITIONS, &name)
        {
            only.kind = ArgKind::Positional;
        }
        if is_listed(TAKE_HASHES, &name) {
            args = self.packed(node, args);
        }
        if is_listed(SENDERS, &name)
            && let Some(first) = args.first().filter(|arg| arg.kind == ArgKind::Positional)
        {
            match &self.b.module[first.value] {
                Expr::Const(Literal::Str(sent)) if !sent.contains(' ') => name = Symbol::new(sent),
                Expr::Concat(_) => return self.computed_call(node, object, args),
                _ => return self.plain_call(node, at, object, name, args),
            }
            args.remove(0);
        }
        if let Some((job, skipped)) = object.and_then(|class| self.queued_job(class, &name)) {
            args.drain(..skipped.min(args.len()));
            return self.plain_call(node, at, Some(job), "perform".into(), args);
        }
        (self.built_in(node, object, name, &args))
            .unwrap_or_else(|| self.plain_call(node, at, object, name, args))
    }

    fn plain_call(
        &mut self,
        node: Node<'_>,
        at: Span,
        object: Option<ExprId>,
        name: Symbol,
        args: Vec<Arg>,
    ) -> ExprId {
        let variable = object.filter(|&object| {
            is_listed(IN_PLACE, &name)
                && matches!(self.b.module[object], Expr::Name(_) | Expr::Field(..))
        });
        let name = variable.map_or(name, |_| name.trim_end_matches('!').into());
        let callee = match object {
            // `self.name` is looked up as `name` is.
            Some(object) if !matches!(self.b.module[object], Expr::This) => {
                self.b.field(at, object, name)
            }
            _ => self.b.name(at, name),
        };
        let call = self.b.add(
            node,
            Expr::Call {
                callee,
                args: args.into(),
                new: false,
            },
        );
        match variable {
            Some(variable) => {
                if let Expr::Name(name) = self.b.module[variable] {
                    self.note_assigned(name);
                }
                self.b.assign(node, variable, call)
            }
            None if &*name == "match" => self.keep_match(node, call),
            None if object.is_none() => self.halting(node, &name, call),
            None => call,
        }
    }

    fn packed(&mut self, node: Node<'_>, mut args: Vec<Arg>) -> Vec<Arg> {
        let mut pairs = Vec::new();
        args.retain(|arg| match arg.kind {
            ArgKind::Named(name) if &*name != BLOCK => {
                pairs.push(Entry::Pair(self.b.string(node, &name), arg.value));
                false
            }
            _ => true,
        });
        if !pairs.is_empty() {
            let value = self.b.add(node, Expr::Map(pairs.into()));
            args.push(Arg {
                kind: ArgKind::Positional,
                value,
            });
        }
        args
    }

    /// A call of a method that the code spells as an operator.
    pub(super) fn send(
        &mut self,
        at: impl Into<Span>,
        object: ExprId,
        name: &str,
        args: impl IntoIterator<Item = ExprId>,
    ) -> ExprId {
        let at = at.into();
        let callee = self.b.field(Span::empty(at.start), object, name);
        self.b.call(at, callee, args)
    }

    /// `send("on_#{event}", a)`. The specs see the choice as `<send>(name, receiver)`.
    fn computed_call(
        &mut self,
        node: Node<'_>,
        object: Option<ExprId>,
        mut args: Vec<Arg>,
    ) -> ExprId {
        let object = object.unwrap_or_else(|| self.receiver(node));
        let chooser = self.b.name(node, "<send>");
        let callee = self.b.call(node, chooser, [args.remove(0).value, object]);
        self.b.add(
            node,
            Expr::Call {
                callee,
                args: args.into(),
                new: false,
            },
        )
    }

    fn built_in(
        &mut self,
        node: Node<'_>,
        object: Option<ExprId>,
        name: Symbol,
        args: &[Arg],
    ) -> Option<ExprId> {
        let is_own = object.is_none_or(|object| matches!(self.b.module[object], Expr::This));
        Some(match (&*name, object, args) {
            ("new", ..) => {
                let callee = match object {
                    None if !self.is_in_method() || self.scopes[self.home()].method.is_static => {
                        self.receiver(node)
                    }
                    Some(class) if !matches!(self.b.module[class], Expr::Call { .. }) => class,
                    _ => return None,
                };
                self.b.add(
                    node,
                    Expr::Call {
                        callee,
                        args: args.into(),
                        new: true,
                    },
                )
            }
            ("class", Some(_), []) if is_own => self.b.add(node, Expr::OwnClass),
            ("last_match", Some(_), _) => self.last_match(node),
            ("nil?", Some(object), []) => {
                let null = self.b.constant(node, Literal::Null);
                self.b.binary(node, Operator::Equal, object, null)
            }
            ("is_a?" | "kind_of?" | "instance_of?", Some(object), [class]) => {
                self.type_test(node, object, self.b.text(self.b.module.span(class.value)))?
            }
            ("exclude?", Some(object), [item]) => {
                let test = self.send(node, object, "include?", [item.value]);
                self.b.not(node, test)
            }
            ("lambda" | "proc", None, [block]) => block.value,
            ("instance_variable_get" | "instance_variable_set", _, [variable, value @ ..]) => {
                let Expr::Const(Literal::Str(variable)) = self.b.module[variable.value].clone()
                else {
                    return None;
                };
                let object = object.unwrap_or_else(|| self.receiver(node));
                let field = self.b.field(node, object, &*variable);
                value
                    .first()
                    .map_or(field, |value| self.b.assign(node, field, value.value))
            }
            ("method", _, [method]) if is_own => {
                let Expr::Const(Literal::Str(method)) = self.b.module[method.value].clone() else {
                    return None;
                };
                self.forwarder(node, &method)
            }
            ("require" | "require_relative", None, [path]) => {
                let Expr::Const(Literal::Str(path)) = &self.b.module[path.value] else {
                    return None;
                };
                // Listed under a name that no code uses, as a link between the files.
                let module = Symbol::new(&format!("{}.rb", path.trim_end_matches(".rb")));
                self.b.module.imports.push(Import {
                    local: Some(module),
                    module,
                    member: None,
                });
                self.b.unknown(node)
            }
            _ => return None,
        })
    }

    pub(super) fn arguments(&mut self, node: Node<'_>) -> Vec<Arg> {
        let list = match self.b.kind(node) {
            "yield" => self.b.first(node),
            _ => self.b.child(node, "arguments"),
        };
        let mut args = Vec::new();
        for argument in list.map(|list| self.b.children(list)).unwrap_or_default() {
            self.argument(argument, &mut args);
        }
        if let Some(block) = self.b.child(node, "block") {
            let is_lambda = self.b.text_in(node, "method") == "lambda";
            let kind = if is_lambda {
                ScopeKind::Lambda
            } else {
                ScopeKind::Block
            };
            let value = self.closure(block, block, kind);
            self.declare_params(node, value);
            args.push(Arg {
                kind: ArgKind::Named(BLOCK.into()),
                value,
            });
        }
        args
    }

    fn argument(&mut self, node: Node<'_>, args: &mut Vec<Arg>) {
        let inner = self.b.first(node);
        let (kind, value) = match self.b.kind(node) {
            "pair" => {
                let (key, value) = (self.expr_in(node, "key"), self.pair_value(node));
                match &self.b.module[key] {
                    Expr::Const(Literal::Str(name)) => (ArgKind::Named(Symbol::new(name)), value),
                    _ => {
                        let hash = Expr::Map([Entry::Pair(key, value)].into());
                        (ArgKind::Positional, self.b.add(node, hash))
                    }
                }
            }
            "forward_argument" => {
                for (name, kind) in FORWARDED {
                    args.push(Arg {
                        kind,
                        value: self.b.name(node, name),
                    });
                }
                (ArgKind::Named(BLOCK.into()), self.own_block(node))
            }
            "block_argument" => {
                let block = match inner {
                    Some(name) if self.b.kind(name) == "simple_symbol" => self.symbol_block(name),
                    Some(block) => self.expr(block),
                    None => self.own_block(node),
                };
                (ArgKind::Named(BLOCK.into()), block)
            }
            kind @ ("splat_argument" | "hash_splat_argument") => {
                let (name, kind) = FORWARDED[usize::from(kind != "splat_argument")];
                match inner {
                    Some(inner) => (kind, self.expr(inner)),
                    None => (kind, self.b.name(node, name)),
                }
            }
            _ => (ArgKind::Positional, self.expr(node)),
        };
        args.push(Arg { kind, value });
    }

    /// The block that the method around this code was given.
    fn own_block(&mut self, node: Node<'_>) -> ExprId {
        let home = self.home();
        self.scopes[home].method.takes_block = true;
        self.b.name(node, BLOCK)
    }

    pub(super) fn yield_call(&mut self, node: Node<'_>) -> ExprId {
        let (block, args) = (self.own_block(node), self.arguments(node));
        let callee = self
            .b
            .field(Span::empty(node.start_byte() as u32), block, "call");
        self.b.add(
            node,
            Expr::Call {
                callee,
                args: args.into(),
                new: false,
            },
        )
    }

    /// Without brackets or arguments, `super` passes on the method's own.
    fn super_call(&mut self, node: Node<'_>, mut args: Vec<Arg>) -> ExprId {
        let method = &self.scopes[self.home()].method;
        let (name, own) = (method.name, method.passed_on.clone());
        if self.b.child(node, "arguments").is_none() {
            for (name, kind) in own {
                args.push(Arg {
                    kind,
                    value: self.b.name(node, name),
                });
            }
        }
        let base = self.b.add(node, Expr::Super);
        let callee = match &*name {
            "initialize" => base,
            _ => self
                .b
                .field(Span::empty(node.start_byte() as u32), base, name),
        };
        self.b.add(
            node,
            Expr::Call {
                callee,
                args: args.into(),
                new: false,
            },
        )
    }
}
