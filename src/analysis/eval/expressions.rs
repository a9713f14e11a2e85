//! Evaluating expressions.

use std::rc::Rc;

use super::{Evaluator, module_frame};
use crate::analysis::domain::events::UseKind;
use crate::analysis::domain::state::Scope;
use crate::analysis::domain::strings;
use crate::analysis::domain::trace::Note;
use crate::analysis::domain::value::{ClassRef, Closure, Data, Kind, Target, Value};
use crate::analysis::index::Site;
use crate::analysis::rules::guards;
use crate::syntax::folder_of;
use crate::syntax::ir::{Entry, Expr, ExprId, FuncId, FunctionKind, Literal, Symbol};

impl<'a> Evaluator<'a> {
    pub(super) fn eval(&mut self, expr: ExprId) -> Value<'a> {
        if self.state.dead || !self.step() {
            return Value::unknown();
        }
        self.budget.depth += 1;
        let value = self.eval_kind(expr);
        self.budget.depth -= 1;
        match self.is_open() {
            true => self.opened(expr, value),
            false => value,
        }
    }

    /// Evaluates an expression whose value nothing uses.
    pub(super) fn eval_for_effect(&mut self, expr: ExprId) {
        match self.module()[expr] {
            Expr::Call { .. } if !self.state.dead => drop(self.eval_call(expr, false)),
            _ => drop(self.eval(expr)),
        }
    }

    fn eval_kind(&mut self, expr: ExprId) -> Value<'a> {
        let (unit, site) = (self.at.unit, self.site_of(expr));
        match &unit.module[expr] {
            Expr::Const(literal @ Literal::Str(_)) => {
                Value::constant(literal.clone()).edit(|data| data.written = Some(site))
            }
            Expr::Const(literal) => Value::constant(literal.clone()),
            Expr::Regex { pattern, flags } => self.regex(&Value::string(pattern), flags, site),
            Expr::Name(name) => self.look_up(*name, site),
            Expr::Implicit { .. } => {
                let meant = self.meant_by(expr);
                self.eval(meant)
            }
            Expr::This => self.this(),
            Expr::Super => self.super_value(),
            Expr::OwnClass => self
                .own_class(site)
                .map_or_else(Value::unknown, |class| self.class_value(class)),
            Expr::OwnExports => Value::target(Target::Module(unit)),
            Expr::OwnFile => Value::string(&format!("/{}", unit.path)),
            Expr::OwnFolder => Value::string(&format!("/{}", folder_of(&unit.path))),
            Expr::Import(module) => self.namespace(unit, *module),
            Expr::Lambda(id) => Value::target(Target::Function(self.close_over(*id))),
            Expr::Class(id) => {
                unit.module[*id]
                    .methods
                    .iter()
                    .for_each(|&method| drop(self.close_over(method)));
                self.class_value(ClassRef { unit, id: *id })
            }
            Expr::Field(object, name) => {
                let value = self.eval(*object);
                self.read_field(&value, Some(*object), *name, site)
            }
            Expr::Index(object, key) => {
                let (object, key) = (self.eval(*object), self.eval(*key));
                let found = self.index(&object, &key, site);
                // Where a missing key throws, finding it in the program's own table is a check.
                if object.kind == Kind::Map
                    && key.is_tainted()
                    && unit.traits().missing_keys_throw
                    && let Some(proof) = found.proof.as_ref().filter(|proof| proof.nullable)
                {
                    self.state.learn(&proof.if_true);
                }
                found
            }
            Expr::Element(of) => {
                let of = self.eval(*of);
                let element = if of.kind == Kind::Map && unit.traits().iterates_keys {
                    self.key(&of, site)
                } else if of.kind == Kind::Map && unit.traits().iterates_entries {
                    Value::list([self.key(&of, site), self.element(&of, site)])
                } else {
                    self.element(&of, site)
                };
                self.taken_by_loop(element, &of)
            }
            Expr::Key(of) => {
                let of = self.eval(*of);
                let key = self.key(&of, site);
                self.taken_by_loop(key, &of)
            }
            Expr::Call { .. } => self.eval_call(expr, true),
            Expr::Assign { target, value } => self.eval_assignment(*target, *value, site),
            Expr::Declare { name, ty, value } => self.declare(*name, ty.as_deref(), *value, site),
            Expr::Concat(parts) => {
                let parts = self.eval_all(parts).into_iter();
                let parts: Vec<_> = parts.map(|part| self.printed(part, site)).collect();
                self.built(strings::concat(&parts), site)
            }
            Expr::Not(operand) => {
                let operand = self.eval(*operand);
                guards::not(&operand, site)
            }
            Expr::Binary(..) => self.eval_binary(expr),
            Expr::Choice {
                test,
                then,
                otherwise,
            } => {
                let test = self.eval(*test);
                let failed = self.branch(&test);
                let then = self.eval(*then);
                let mut passed = std::mem::replace(&mut self.state, failed);
                let otherwise = self.eval(*otherwise);
                let value = passed.join_values(then, self.state.leave(), otherwise);
                self.state = passed;
                value
            }
            Expr::Cast(value, ty) => {
                let value = self.eval(*value);
                self.convert(value, ty, site)
            }
            Expr::Is(value, ty) => {
                let (value, ty) = (self.eval(*value), self.instance_of(unit, ty));
                guards::is_of_type(&self.state.resolved(&value), &ty, site)
            }
            Expr::Results(results) => {
                Value::list(self.eval_all(results)).edit(|data| data.kind = Kind::Results)
            }
            Expr::Result(call, position) => {
                let results = self.eval(*call);
                self.result(&results, *position, site)
            }
            Expr::List(entries) => self.eval_collection(Kind::List, entries, site),
            Expr::Map(entries) => self.eval_collection(Kind::Map, entries, site),
            Expr::Sequence(block, value) => {
                self.run_block(block);
                self.eval(*value)
            }
            Expr::Opaque(parts) => Value::tainted(
                self.eval_all(parts)
                    .iter()
                    .flat_map(Value::deep_taints)
                    .collect(),
            ),
        }
    }

    fn eval_all(&mut self, exprs: &[ExprId]) -> Vec<Value<'a>> {
        exprs.iter().map(|&expr| self.eval(expr)).collect()
    }

    /// The value, with one more step on the path of its input.
    pub(super) fn noted(&self, value: Value<'a>, site: Site<'a>, note: Note) -> Value<'a> {
        if value.taints.is_empty() {
            return value;
        }
        value.edit(|data| {
            data.taints
                .iter_mut()
                .for_each(|taint| taint.note(site, note))
        })
    }

    /// Text that was put together at `site`.
    pub(super) fn built(&mut self, text: Value<'a>, site: Site<'a>) -> Value<'a> {
        let text = self.noted(text, site, Note::Built);
        self.note_shape(
            UseKind::Text,
            site,
            Symbol::default(),
            std::slice::from_ref(&text),
        );
        text
    }

    /// The running function's variables, as a closure that is written in it captures them.
    pub(super) fn scope_here(&self) -> Option<Rc<Scope<'a>>> {
        let at = &self.at;
        (at.function.is_some() && at.frame != module_frame(at.unit)).then(|| {
            let variables = self.state.frame(at.frame).cloned().unwrap_or_default();
            Rc::new(Scope {
                frame: at.frame,
                variables,
                outer: at.scope.clone(),
            })
        })
    }

    fn close_over(&mut self, id: FuncId) -> Closure<'a> {
        let (at, scope) = (&self.at, self.scope_here());
        let mut closure = Closure {
            scope,
            ..Closure::plain(at.unit, id)
        };
        if closure.function().kind == FunctionKind::Lambda && at.function.is_none() {
            closure.this = self.state.get(at.frame, super::names::this_name()).cloned();
        }
        if self.is_reviewing()
            && closure.unit == self.pass.root
            && !self.pass.analysed.contains(&id)
        {
            self.at.created.push(closure.clone());
        }
        closure
    }

    fn eval_collection(&mut self, kind: Kind, entries: &'a [Entry], site: Site<'a>) -> Value<'a> {
        let mut data = Data {
            kind,
            length: (kind == Kind::List).then_some(0),
            ..Data::default()
        };
        let mut next_position = 0;
        for entry in entries {
            match *entry {
                Entry::Item(item) if kind == Kind::Map => {
                    data.set(Literal::Int(next_position), self.eval(item));
                    next_position += 1;
                }
                Entry::Item(item) => data.push(self.eval(item)),
                Entry::Pair(key, value) => data.put(&self.eval(key), self.eval(value)),
                Entry::Spread(other) => {
                    let other = self.eval(other);
                    self.extend(&mut data, &other, site);
                }
            }
        }
        self.new_collection(data.into())
    }

    pub(super) fn new_collection(&mut self, value: Value<'a>) -> Value<'a> {
        if self.at.unit.traits().copies_collections {
            value
        } else {
            self.identified(value)
        }
    }

    /// One of a call's several results. A library's later ones are named by number in the specs, and are
    /// otherwise the error.
    fn result(&mut self, results: &Value<'a>, position: u32, site: Site<'a>) -> Value<'a> {
        if results.kind == Kind::Results {
            return results
                .cell(&Literal::Int(position.into()))
                .map_or_else(Value::unknown, |result| self.state.latest(result));
        }
        if position == 0 {
            return match &results.proof {
                Some(proof) if proof.nullable => results.with(|data| data.proof = None),
                _ => results.clone(),
            };
        }
        let types = self
            .library()
            .member(&results.types, Symbol::new(&position.to_string()));
        if !types.is_empty() {
            return self.typed(
                Data {
                    taints: results.taints.clone(),
                    ..Data::default()
                },
                &types,
                site,
            );
        }
        self.error(site).edit(|data| {
            data.proof.clone_from(&results.proof);
            if !results.flags.contains(&super::library::system_flag()) {
                data.taints.clear();
            }
        })
    }
}
