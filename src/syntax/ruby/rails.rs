//! What Rails adds to the meaning of a class: the methods that its macros define, and the filters
//! and the view that run around a controller's action. What its calls do is in the specs.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::{Lowering, ScopeKind};
use crate::syntax::ir::{Block, Expr, ExprId, FuncId, FunctionKind, Span, Stmt, Symbol};
use crate::words::{has_word, is_listed};

/// After one of these in a filter, the action does not run.
const RESPONDERS: &str =
    "render head redirect_to redirect_back redirect_back_or_to send_file send_data";

const FILTER_VERBS: &str = "check ensure validate verify";

/// One method that `before_action` names.
pub(super) struct Filter {
    name: Symbol,
    span: Span,
    only: Option<Vec<Symbol>>,
    except: Vec<Symbol>,
    /// It has an `if:` or an `unless:`.
    is_conditional: bool,
}

impl Filter {
    fn applies_to(&self, action: Symbol) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&action))
            && !self.except.contains(&action)
    }
}

impl Lowering<'_, '_, '_> {
    pub(super) fn rails_macro(&mut self, node: Node<'_>, name: &str) -> Option<()> {
        let names = self.symbols_in(node);
        let &(first, span) = names.first()?;
        match name {
            // `scope :recent, ->(days) { … }`
            "scope" => {
                let body = *self.b.list_in(node, "arguments").get(1)?;
                let holder = match self.b.kind(body) {
                    "lambda" => body,
                    _ => self.b.child(body, "block")?,
                };
                let id = self.method(node, holder, first.into(), true);
                self.add_method(id);
                Some(())
            }
            "delegate" => {
                let holder = self.option(node, "to").and_then(|to| self.literal(to))?;
                self.option(node, "prefix")
                    .is_none()
                    .then(|| self.delegate(holder, &names))
            }
            "belongs_to" | "has_one" | "has_many" | "has_and_belongs_to_many" => {
                let is_many = name.ends_with("many");
                let class = match self.option(node, "class_name") {
                    Some(class) => self
                        .literal(class)?
                        .trim_start_matches(':')
                        .replace("::", "."),
                    None => class_name(&if is_many {
                        singular(first)
                    } else {
                        first.to_owned()
                    }),
                };
                let class = self.b.add(span, Expr::Import(Symbol::new(&class)));
                let records = self.send(span, class, if is_many { "all" } else { "take" }, []);
                let id = self.generated(span, first, FunctionKind::Method, Vec::new(), records);
                self.add_method(id);
                None
            }
            _ => None,
        }
    }

    /// Reads the filters of the class that has just been opened.
    pub(super) fn find_filters(&mut self, class: Node<'_>) {
        for call in self.b.list_in(class, "body") {
            let name = self.b.text_in(call, "method");
            if !matches!(
                name.trim_start_matches("prepend_"),
                "before_action" | "before_filter"
            ) {
                continue;
            }
            let (only, except) = (
                self.actions_in(call, "only"),
                self.actions_in(call, "except"),
            );
            let is_conditional = self
                .option(call, "if")
                .or(self.option(call, "unless"))
                .is_some();
            let filters = self
                .symbols_in(call)
                .into_iter()
                .map(|(name, span)| Filter {
                    name: name.into(),
                    span,
                    only: only.clone(),
                    except: except.clone().unwrap_or_default(),
                    is_conditional,
                });
            if let Some(owner) = self.owners.last_mut() {
                owner.filters.extend(filters);
            }
        }
    }

    /// `only: :show`, `only: %i[show edit]`
    fn actions_in(&mut self, call: Node<'_>, option: &str) -> Option<Vec<Symbol>> {
        let value = self.option(call, option)?;
        let items = match self.literal(value) {
            Some(_) => vec![value],
            None => self.b.children(value),
        };
        Some(
            items
                .into_iter()
                .filter_map(|item| self.literal(item))
                .map(Symbol::new)
                .collect(),
        )
    }

    /// The job that `ImportJob.perform_later(a)` or `ImportJob.set(…).perform_in(time, a)` has
    /// `perform(a)`, with how many of the arguments are the queue's own.
    pub(super) fn queued_job(
        &mut self,
        mut class: ExprId,
        method: &str,
    ) -> Option<(ExprId, usize)> {
        let skipped = match method {
            "perform_later" | "perform_now" | "perform_async" | "perform_inline" => 0,
            "perform_in" | "perform_at" => 1,
            _ => return None,
        };
        if let Expr::Call { callee, .. } = self.b.module[class]
            && let Expr::Field(inner, name) = self.b.module[callee]
            && &*name == "set"
        {
            class = inner;
        }
        let span = self.b.module.span(class);
        let is_constant = self
            .b
            .text(span)
            .trim_start_matches(':')
            .starts_with(char::is_uppercase)
            && !matches!(self.b.module[class], Expr::Call { .. });
        let job = Expr::Call {
            callee: class,
            args: Box::default(),
            new: true,
        };
        is_constant.then(|| (self.b.add(span, job), skipped))
    }

    /// A call that responds ends the request when a filter makes it.
    pub(super) fn halting(&mut self, node: Node<'_>, name: &str, call: ExprId) -> ExprId {
        let method = &self.scopes[self.home()].method;
        let mut filters = self
            .owners
            .last()
            .into_iter()
            .flat_map(|owner| &owner.filters);
        // A base class or a concern has filters that only its heirs name.
        let is_shared = || {
            let class = self
                .owners
                .last()
                .map_or("", |owner| owner.class.name.as_str());
            let is_base = !class.ends_with("Controller") || has_word(class, "application base");
            is_base
                && method
                    .name
                    .split_once('_')
                    .is_some_and(|(verb, _)| is_listed(FILTER_VERBS, verb))
        };
        if !is_listed(RESPONDERS, name)
            || !filters.any(|filter| filter.name == method.name) && !is_shared()
        {
            return call;
        }
        let nothing = self.b.unknown(node);
        let block = [Stmt::Eval(call), Stmt::Throw(nothing)];
        self.b.add(node, Expr::Sequence(block.into(), nothing))
    }

    /// A method that assigns `params[:page]` keeps `params` in a variable, so that it reads the new value.
    pub(super) fn keep_changed_params(&mut self, method: Node<'_>, body: &mut Block) {
        static CHANGE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m-u)^[ \t]*params(\[[:\w]+\])+ *=[ \w]").expect("the pattern is valid")
        });
        let (name, code) = (Symbol::new("params"), self.b.text(method));
        if self.scope().kind != ScopeKind::Method
            || self.is_local(name)
            || !code.contains("params[")
        {
            return;
        }
        if let Some(change) = CHANGE.find(code) {
            let start = method.start_byte()
                + change.start()
                + change.as_str().find('p').unwrap_or_default();
            let at = Span::of(start..start + name.len());
            let callee = self.b.name(at, name);
            let value = self.b.call(at, callee, []);
            body.push(self.b.declare(at, name, None, Some(value)));
            self.scope().locals.insert(name);
        }
    }

    pub(super) fn finish_controller(&mut self) {
        let Some(owner) = self
            .owners
            .last()
            .filter(|owner| owner.class.name.ends_with("Controller"))
        else {
            return;
        };
        let is_action = |&id: &FuncId| {
            let method = &self.b.module[id];
            method.public
                && method.kind == FunctionKind::Method
                && method.params.is_empty()
                && !method.name.ends_with(['?', '!', '='])
                && !owner
                    .filters
                    .iter()
                    .any(|filter| filter.name == method.name)
        };
        let actions: Vec<_> = owner
            .class
            .methods
            .iter()
            .copied()
            .filter(is_action)
            .collect();
        let base = self
            .b
            .name(Span::empty(owner.class.span.start), "<controller>");
        if let Some(owner) = self.owners.last_mut() {
            owner.class.bases.push(base.into());
        }
        actions
            .into_iter()
            .for_each(|action| self.finish_action(action));
    }

    /// Runs the class's own filters first, and the action's view last.
    fn finish_action(&mut self, id: FuncId) {
        let (name, span) = (self.b.module[id].name, self.b.module[id].span);
        let head = Span {
            end: span
                .end
                .min(span.start + ("def ".len() + name.len()) as u32),
            ..span
        };
        let (mut body, mut decorators) = (Block::new(), vec![self.b.name(head, "<action>")]);
        let filters = self
            .owners
            .last()
            .into_iter()
            .flat_map(|owner| &owner.filters);
        for filter in filters.filter(|filter| filter.applies_to(name)) {
            let callee = self.b.name(filter.span, filter.name);
            let run = Stmt::Eval(self.b.call(filter.span, callee, []));
            decorators.push(callee);
            body.push(match filter.is_conditional {
                true => Stmt::If {
                    test: self.b.unknown(filter.span),
                    then: vec![run],
                    otherwise: Block::new(),
                },
                false => run,
            });
        }
        let mut own = self.b.function_mut(id).body.take().unwrap_or_default();
        let (view, layout) = (
            self.b.string(head, &name),
            self.b.string(head, "layouts/application"),
        );
        let (views, render) = (
            self.b.list(head, [view, layout]),
            self.b.name(head, "<view>"),
        );
        let responds = match own.last() {
            Some(&Stmt::Return(Some(last))) => {
                let mut words = self.b.text(self.b.module.span(last)).split([' ', '(']);
                words.next().is_some_and(|word| is_listed(RESPONDERS, word))
            }
            _ => false,
        };
        discard_result(&mut own);
        body.extend(own);
        body.extend((!responds).then(|| Stmt::Eval(self.b.call(head, render, [views]))));
        let action = self.b.function_mut(id);
        (action.body, action.decorators) = (Some(body), decorators);
    }
}

/// Nothing uses an action's result, so its last statement runs on into its view.
fn discard_result(block: &mut Block) {
    let Some(last) = block.last_mut() else { return };
    match last {
        &mut Stmt::Return(Some(value)) => *last = Stmt::Eval(value),
        Stmt::If {
            then, otherwise, ..
        } => {
            discard_result(then);
            discard_result(otherwise);
        }
        Stmt::Try { body, .. } => discard_result(body),
        _ => {}
    }
}

fn singular(plural: &str) -> String {
    const ENDINGS: [(&str, &str); 7] = [
        ("ies", "y"),
        ("sses", "ss"),
        ("xes", "x"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("uses", "us"),
        ("s", ""),
    ];
    let changed = ENDINGS
        .iter()
        .find_map(|(many, one)| Some(format!("{}{one}", plural.strip_suffix(many)?)));
    changed.unwrap_or_else(|| plural.to_owned())
}

/// `line_item` is `LineItem`.
fn class_name(name: &str) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters
            .next()
            .map(|first| first.to_ascii_uppercase())
            .into_iter()
            .chain(letters)
            .collect::<String>()
    };
    name.split('_').map(capitalised).collect()
}
