//! What the name of a call, a field or an option says of it, where its code cannot be read.

use crate::analysis::access::check::{self, Check, Kind};
use crate::analysis::access::code::{self, Link};
use crate::analysis::index::{Site, Unit};
use crate::analysis::specs::Guess;
use crate::syntax::ir::{ArgKind, Entry, Expr, Literal, Symbol};
use crate::words::{ends_with_word, has_word, is_among, words};

pub fn flag_kind(name: &str) -> Option<Kind> {
    let is_anonymous = has_word(name, "anonymous guest");
    let named = check::kind_by_name(name).filter(|kind| kind.protects());
    (is_anonymous.then_some(Kind::Identity))
        .or(named)
        .or(Guess::RightsWord.fits(name).then_some(Kind::Rights))
}

/// What a call checks, by its name alone.
pub fn named_kind(name: &str, involves_caller: bool) -> Option<Kind> {
    let name = name.trim_start_matches(['_', '#']);
    let is_checking = Guess::CheckingCall.fits(name)
        || name.ends_with('?')
        || has_word(name, "can authorize isgranted issubmitted")
        || words(name)
            .next()
            .is_some_and(|first| is_among(first, "role"))
            && involves_caller;
    if !is_checking || Guess::SettingTest.fits(name) {
        return None;
    }
    if name == "post?" {
        return Some(Kind::Post);
    }
    let is_of_token = Guess::Verifying.fits(name) && ends_with_word(name, "token");
    let kind = flag_kind(name).or((is_of_token && involves_caller).then_some(Kind::Proof))?;
    // `canRetry()` and `isAllowed(extension)` are about rights only when they are asked of the caller.
    let is_vague = kind == Kind::Rights
        && check::kind_by_name(&name.replace("can", "").replace("Can", "")).is_none();
    let is_of_record = has_word(
        name,
        "read write update delete create edit view manage access admin",
    );
    (involves_caller || !is_vague || has_word(name, "can cannot") && is_of_record).then_some(kind)
}

/// It answers true or false.
pub fn is_predicate(name: &str) -> bool {
    name.ends_with('?')
        || words(name)
            .next()
            .is_some_and(|first| is_among(first, "is has can cannot may allows denies owns role"))
}

/// The options by which a registration asks for a check: `admin_only: true`.
pub fn demands<'a>(unit: &'a Unit, link: Link<'a>) -> impl Iterator<Item = Check<'a>> {
    let module = &unit.module;
    let options = link
        .args
        .iter()
        .flat_map(move |arg| match (arg.kind, &module[arg.value]) {
            (ArgKind::Named(name), _) => vec![(name.as_str(), module.span(arg.value), arg.value)],
            (_, Expr::Map(entries) | Expr::List(entries)) => {
                let pair = |entry: &Entry| match *entry {
                    Entry::Pair(key, value) => {
                        Some((code::text(module, key)?, module.span(key), value))
                    }
                    _ => None,
                };
                entries.iter().filter_map(pair).collect()
            }
            _ => Vec::new(),
        });
    options.filter_map(move |(name, span, value)| {
        let is_demand = matches!(module[value], Expr::Const(Literal::Bool(true)))
            && has_word(name, "only require* needs");
        let kind = is_demand
            .then(|| check::kind_by_name(name))?
            .filter(|kind| kind.is_about_caller())?;
        Some(Check::new(kind, Site { unit, span }, Symbol::new(name)))
    })
}
