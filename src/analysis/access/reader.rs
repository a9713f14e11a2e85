//! Reading one side's code on demand, and remembering what was read.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{self, Body};
use super::check::Check;
use super::code::{self, Link};
use super::guards;
use super::outline::Outline;
use super::resolve::{Function, Resolver};
use super::routes::{self, PathRule};
use crate::analysis::index::{Side, Unit, root_name};
use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, FuncId, Symbol};
use crate::words::{has_word, is_among, words};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// A client fills its parameters.
    Handler,
    Helper,
}

type Memo<Key, Value> = RefCell<FxHashMap<Key, Value>>;
type Rules<'a> = Rc<[(&'a Unit, PathRule)]>;

pub struct Reader<'a> {
    pub side: Side<'a>,
    /// The names on the change's lines. A call of one is followed, however it is named.
    changed_names: Rc<FxHashSet<Symbol>>,
    outlines: Memo<u32, Rc<Outline>>,
    bodies: Memo<(u32, Option<FuncId>, Role, usize), Rc<Body<'a>>>,
    guards: Memo<(u32, FuncId), Rc<[Check<'a>]>>,
    caller_fields: Memo<(&'static str, Symbol), bool>,
    rules: Memo<(&'static str, String), Rules<'a>>,
    mounts: Memo<(u32, Symbol, Option<FuncId>), Option<routes::Mounting<'a>>>,
}

fn memoized<Key: Eq + std::hash::Hash, Value: Clone>(
    memo: &Memo<Key, Value>,
    key: Key,
    make: impl FnOnce() -> Value,
) -> Value {
    let known = memo.borrow().get(&key).cloned();
    known.unwrap_or_else(|| {
        let value = make();
        memo.borrow_mut().insert(key, value.clone());
        value
    })
}

impl<'a> Reader<'a> {
    pub fn new(side: Side<'a>, changed_names: Rc<FxHashSet<Symbol>>) -> Self {
        Self {
            side,
            changed_names,
            outlines: Memo::default(),
            bodies: Memo::default(),
            guards: Memo::default(),
            caller_fields: Memo::default(),
            rules: Memo::default(),
            mounts: Memo::default(),
        }
    }

    pub fn resolver(&self) -> Resolver<'a> {
        Resolver::new(self.side)
    }

    pub fn outline(&self, unit: &'a Unit) -> Rc<Outline> {
        memoized(&self.outlines, unit.id, || Rc::new(Outline::of(unit)))
    }

    /// A function, or the file's top level.
    pub fn body(&self, unit: &'a Unit, id: Option<FuncId>, role: Role) -> Rc<Body<'a>> {
        self.body_at(unit, id, role, 0)
    }

    /// A function that lies `depth` calls below the one under review.
    pub fn helper(&self, (unit, id): Function<'a>, depth: usize) -> Option<Rc<Body<'a>>> {
        (depth <= Limit::HelperDepth.value())
            .then(|| self.body_at(unit, Some(id), Role::Helper, depth))
    }

    fn body_at(
        &self,
        unit: &'a Unit,
        id: Option<FuncId>,
        role: Role,
        depth: usize,
    ) -> Rc<Body<'a>> {
        memoized(&self.bodies, (unit.id, id, role, depth), || {
            Rc::new(body::read(self, unit, id, role, depth))
        })
    }

    pub fn guards(&self, (unit, id): Function<'a>) -> Rc<[Check<'a>]> {
        memoized(&self.guards, (unit.id, id), || {
            guards::of_function(self, (unit, id)).into()
        })
    }

    /// The rules that protect paths anywhere in the file's application.
    pub fn path_rules(&self, unit: &'a Unit) -> Rules<'a> {
        let key = (
            unit.language.name,
            crate::syntax::folder_of(&unit.path).to_owned(),
        );
        memoized(&self.rules, key, || routes::rules_around(self, unit).into())
    }

    /// What other files put above a router.
    pub fn above(
        &self,
        unit: &'a Unit,
        router: &routes::Router,
        depth: usize,
    ) -> Option<routes::Mounting<'a>> {
        let find = || routes::above(self, unit, router, depth);
        match depth {
            0 => memoized(&self.mounts, (unit.id, router.name, router.function), find),
            _ => find(),
        }
    }

    /// The project's function that a call goes to, if it may hold a check and so is worth reading.
    pub fn callee(&self, unit: &'a Unit, link: Link<'a>, depth: usize) -> Option<Function<'a>> {
        let (module, name) = (&unit.module, link.name);
        let Expr::Call {
            callee, new: false, ..
        } = module[link.call]
        else {
            return None;
        };
        let is_worth_reading = !unit.functions_named(name).is_empty()
            || Guess::CheckingCall.fits(&name) && words(&name).nth(1).is_some()
            || guards::middleware_kind(&name).is_some()
            || has_word(&name, "user request session") && link.args.len() <= 2
            || depth == 0 && self.changed_names.contains(&name) && !Guess::Plumbing.starts(&name);
        (is_worth_reading && depth < Limit::HelperDepth.value())
            .then(|| self.resolver().callee(unit, callee))?
    }

    /// Whether the project puts the caller on the request under this name: `req.member = verify(token)`.
    pub fn holds_caller(&self, unit: &'a Unit, field: Symbol) -> bool {
        const OF_THE_PROTOCOL: &str = "method path url headers header cookies cookie files file ip host hostname originalurl \
            baseurl protocol status app log logger meta context writer remote* content* socket connection db";
        if is_among(&field, OF_THE_PROTOCOL)
            || Guess::Reply.starts(&field)
            || Guess::Query.fits(&field)
        {
            return false;
        }
        memoized(&self.caller_fields, (unit.language.name, field), || {
            let paths = self
                .side
                .index()
                .near_files_naming(unit, &[field.to_string()]);
            let checking = paths
                .iter()
                .filter(|path| has_word(path, "auth* middleware* session* security guard* login"));
            let mut units = Limit::Routers
                .take(checking)
                .filter_map(|path| self.side.unit(path));
            units.any(|other| sets_caller(other, field))
        })
    }
}

/// Whether a function that reads a token or a session sets this field of the request from it.
fn sets_caller(unit: &Unit, field: Symbol) -> bool {
    let module = &unit.module;
    module.exprs().any(|(id, expr)| {
        let Expr::Assign { target, value } = *expr else {
            return false;
        };
        let is_on_request =
            root_name(module, target).is_some_and(|root| Guess::RequestObject.fits(&root));
        is_on_request
            && code::name(module, target) == field
            && !matches!(module[value], Expr::Const(_))
            && unit.function_at(module.span(id)).is_some_and(|function| {
                let code = unit.code(module[function].span);
                has_word(code, "jwt token bearer session")
                    && (code.contains("401") || Guess::Unauthorized.fits(code))
            })
    })
}
