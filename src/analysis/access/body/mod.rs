//! What a function's code does, and which checks have passed on the way to each of its operations.

mod call;
mod conditions;
mod exits;
mod expressions;
mod naming;
mod operation;
mod sql;
pub mod value;
mod walk;

pub use walk::read;

use self::value::{Tie, Value};
use super::check::{Check, Kind};
use super::code;
use crate::analysis::index::Site;
use crate::syntax::ir::Symbol;
use crate::words::quoted;

#[derive(Default)]
pub struct Body<'a> {
    pub operations: Vec<Operation<'a>>,
    /// Every check that stands before any of its code.
    pub checks: Vec<Check<'a>>,
    /// Those that have passed when it ends without refusing. `None` if it never does.
    pub at_end: Option<Vec<Check<'a>>>,
    pub result: Value<'a>,
    /// Whatever happens, it refuses.
    pub refuses: Option<Kind>,
    /// It ends only by ending the request.
    pub halts: bool,
    /// Some way through it ends the request.
    pub may_halt: bool,
    pub consults_caller: bool,
    pub mistakes: Vec<Mistake<'a>>,
}

/// A call that is neither a check nor plumbing, or a statement of SQL.
pub struct Operation<'a> {
    pub site: Site<'a>,
    pub name: Symbol,
    /// The model, table or service that it acts on.
    pub subject: Symbol,
    pub checks: Vec<Check<'a>>,
    /// The inputs that it is passed as they are.
    pub keys: Vec<Symbol>,
    /// They are separate operands, and not alternatives for one.
    pub joins_keys: bool,
    pub scopes: Vec<Scope<'a>>,
    pub is_query: bool,
    pub writes: bool,
    pub destroys: bool,
    /// Its result is not used, so it is called for what it does.
    pub is_statement: bool,
}

/// A part of a query that comes from the caller.
#[derive(Clone)]
pub struct Scope<'a> {
    pub site: Site<'a>,
    pub tie: Tie,
    pub is_tenant: bool,
    /// It is in the code of the function that is called.
    pub is_inherited: bool,
}

/// A check that protects nothing, as it is written.
#[derive(Clone)]
pub struct Mistake<'a> {
    pub kind: MistakeKind,
    pub check: Check<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MistakeKind {
    NotAwaited,
    /// It answers true or false, and nothing looks.
    Ignored,
    /// It sends a refusal, and the function goes on.
    NoReturn,
    /// Its decorator wraps the function after the route has taken it.
    AboveRoute,
    /// It exempts paths by a search that the query can satisfy.
    Unanchored,
}

impl MistakeKind {
    pub fn explanation(self) -> &'static str {
        match self {
            Self::NotAwaited => {
                "The check is not awaited. A promise is always true, so it refuses nobody."
            }
            Self::Ignored => {
                "The check only answers true or false, and nothing looks at its answer."
            }
            Self::NoReturn => {
                "A refusal is sent, but no return follows it, so the code after it still runs."
            }
            Self::AboveRoute => {
                "The check's decorator stands above the route's, so the route runs the function without it."
            }
            Self::Unanchored => {
                "The exemption is searched for anywhere in the address, so a query such as `?/public` satisfies it."
            }
        }
    }
}

impl Scope<'_> {
    pub fn is_of_caller(&self) -> bool {
        self.tie >= Tie::Named
    }
}

impl<'a> Operation<'a> {
    /// Whether some part of it comes from the caller.
    pub fn is_scoped(&self) -> bool {
        self.scopes.iter().any(Scope::is_of_caller)
    }

    /// Whether they call the same function of the same model or service.
    pub fn is_same_call(&self, other: &Operation<'a>) -> bool {
        self.name == other.name && self.subject == other.subject
    }

    pub fn quoted(&self) -> String {
        quoted(&code::brief(self.site.code()))
    }
}

impl<'a> Body<'a> {
    pub fn writes(&self) -> bool {
        self.operations.iter().any(|operation| operation.writes)
    }

    pub fn scopes(&self) -> impl Iterator<Item = &Scope<'a>> {
        self.operations
            .iter()
            .flat_map(|operation| &operation.scopes)
    }
}
