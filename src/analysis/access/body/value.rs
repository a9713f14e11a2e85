//! Where a value comes from: the caller, the client, or a record that either of them picked.

use crate::analysis::access::check::{self, Check};
use crate::analysis::index::{Site, Unit};
use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Param, Symbol, symbol};
use crate::words::{is_among, words};

/// How closely a value is bound to the caller.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    #[default]
    None,
    /// It was loaded or worked out with the caller's help.
    Through,
    /// It has a name such as `user`, and may be another user.
    Named,
    /// It is the caller, or a field of theirs.
    Caller,
}

#[derive(Clone, Default)]
pub struct Value<'a> {
    pub tie: Tie,
    /// It is the caller's team or tenant, and not the caller alone.
    pub is_tenant: bool,
    /// It is the request, or the session.
    pub is_request: bool,
    /// The client sent it, as it is. In a function that is no handler, its caller did.
    pub is_input: bool,
    /// A call returned it.
    pub is_record: bool,
    /// That call was given the request.
    pub is_from_request: bool,
    /// The names of the inputs that it was made from.
    pub keys: Vec<Symbol>,
    /// The checks whose outcome it holds.
    pub checks: Vec<Check<'a>>,
    /// The function that returned it, and that call.
    pub returned_by: Symbol,
    pub returned_at: Option<Site<'a>>,
}

impl<'a> Value<'a> {
    pub fn tied(tie: Tie) -> Self {
        Self {
            tie,
            ..Self::default()
        }
    }

    fn request() -> Self {
        Self {
            is_request: true,
            ..Self::default()
        }
    }

    /// Without a key, it is everything that the client sent.
    pub fn input(key: Option<Symbol>) -> Self {
        Self {
            is_input: true,
            keys: Vec::from_iter(key.map(key_name)),
            ..Self::default()
        }
    }

    /// A variable that the function does not set.
    pub fn global(unit: &Unit, name: Symbol) -> Self {
        if is_caller(unit, &name) {
            Self::tied(Tie::Caller)
        } else if Guess::InputGlobal.fits(&name) {
            Self::input(None)
        } else if Guess::RequestObject.fits(&name) {
            Self::request()
        } else if is_callers_name(unit, &name) {
            Self::tied(Tie::Named)
        } else {
            Self::default()
        }
    }

    pub fn parameter(unit: &Unit, param: &Param, is_handler: bool) -> Self {
        let name = &*param.name;
        let mut marks = (param.decorators.iter().copied())
            .chain(param.default)
            .chain(param.ty.as_ref().map(|ty| ty.name))
            .map(|mark| unit.code_of(mark));
        if is_caller(unit, name) || marks.any(|mark| Guess::CallerType.fits(mark)) {
            Self::tied(Tie::Caller)
        } else if name.starts_with('%') || Guess::InputField.fits(name) {
            Self::input(None)
        } else if Guess::RequestObject.fits(name) {
            Self::request()
        } else if !is_handler && Guess::CallerName.fits(name) {
            Self::tied(Tie::Named)
        } else {
            Self::input(Some(param.name))
        }
    }

    /// Its field, its entry, or what its getter returns.
    pub fn member(&self, unit: &Unit, name: Symbol) -> Self {
        let tenant = |tie| Self {
            is_tenant: true,
            ..Self::tied(tie)
        };
        // A typed parameter may be a context of the project's own: `data.user`.
        if self.is_input
            && self.keys.len() == 1
            && unit.traits().returns_errors
            && name.eq_ignore_ascii_case("user")
        {
            return Self::tied(Tie::Named);
        }
        if self.is_input {
            let is_whole = self.keys.is_empty() && Guess::InputField.fits(&name);
            // A field of a form is a key of its own.
            return match self.keys.first() {
                _ if is_whole => self.clone(),
                Some(form)
                    if key_name(name).len() == "id".len()
                        && Guess::RecordKey.fits(&name)
                        && !Guess::RecordKey.fits(form) =>
                {
                    Self::input(Some(Symbol::new(&format!("{form}_id"))))
                }
                Some(_) if !Guess::RecordKey.fits(&name) => self.clone(),
                _ => Self::input(Some(name)),
            };
        }
        if is_caller(unit, &name) {
            return Self::tied(Tie::Caller);
        }
        if self.is_request {
            return if Guess::InputField.fits(&name) {
                Self::input(None)
            } else if Guess::CallerField.fits(&name) && !name.to_lowercase().contains("agent") {
                Self::tied(Tie::Caller)
            } else if Guess::TenantField.fits(&name) {
                tenant(Tie::Caller)
            } else if Guess::RequestObject.fits(&name) {
                Self::request()
            } else {
                Self::default()
            };
        }
        match self.tie {
            // `const { body } = await parseRequest(request)`
            _ if self.is_record && self.keys.is_empty() && is_among(&name, "body query params") => {
                Self::input(None)
            }
            Tie::Caller | Tie::Named if Guess::TenantField.fits(&name) => tenant(self.tie),
            // `const { auth } = await parseRequest(request)`
            Tie::None | Tie::Through
                if self.keys.is_empty()
                    && (!self.is_record || self.is_from_request)
                    && is_callers_name(unit, &name)
                    && !Guess::RecordKey.fits(&name)
                    && (&*name != "session" || self.is_from_request) =>
            {
                Self {
                    tie: Tie::Named,
                    ..self.clone()
                }
            }
            // `self.request`, but not `db.session`.
            Tie::None
                if !self.is_record && is_among(&name, "request req ctx context httpcontext") =>
            {
                Self::request()
            }
            _ => self.clone(),
        }
    }

    pub fn join(&mut self, other: &Self) {
        if other.tie > self.tie {
            (self.tie, self.is_tenant) = (other.tie, other.is_tenant);
        }
        self.is_request |= other.is_request;
        self.is_input |= other.is_input;
        self.is_record |= other.is_record;
        Limit::Checks.extend(&mut self.keys, &other.keys);
        check::merge(&mut self.checks, other.checks.iter().cloned());
        if self.returned_by.is_empty() {
            (self.returned_by, self.returned_at) = (other.returned_by, other.returned_at);
        }
    }

    pub fn is_of_caller(&self) -> bool {
        self.tie >= Tie::Named
    }
}

/// A capitalised `User` is a class, except where fields are capitalised too.
fn is_callers_name(unit: &Unit, name: &str) -> bool {
    let has_capitalised_fields = unit.traits().returns_errors
        || unit.traits().properties && unit.traits().platform.is_none();
    Guess::CallerName.fits(name)
        && (has_capitalised_fields || !name.starts_with(char::is_uppercase))
}

pub fn is_caller(unit: &Unit, name: &str) -> bool {
    Guess::CurrentUser.fits(name) || unit.library.access.is_principal(name)
}

/// `getUserId`, `$user_id` and `userId` are one key.
fn key_name(name: Symbol) -> Symbol {
    let words: Vec<_> = words(&name).map(str::to_lowercase).collect();
    match &words[..] {
        [] => symbol!("value"),
        [first, rest @ ..] if first == "get" && !rest.is_empty() => Symbol::new(&rest.join("_")),
        all => Symbol::new(&all.join("_")),
    }
}
