//! Input in an address: forged requests, open redirects and permissive origins. What matters is
//! whether it has a say in the host.

use super::Verdict;
use super::flows::{FlowRule, Sources, as_text};
use super::shapes::{Suspect, code_around, function_name, runs_in_browser};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::regex::Regex;
use crate::analysis::domain::safety::{Chars, Fact, Proof, Safety, add_facts};
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::value::{HOLE, Value};
use crate::analysis::index::{Site, has_name};
use crate::analysis::specs::{Class, Classes, Guess};
use crate::syntax::ir::Expr;

const URLS: Classes = Classes::of(&[Class::Ssrf, Class::Redirect, Class::Cors]);

// A stored address that is later fetched or redirected to is most often the application's purpose,
// so none of these runs through tables.
pub static SSRF: FlowRule = FlowRule {
    exposed: |used| {
        let mut exposed = as_text(&used.values, used.form());
        if Guess::AddressGuard.fits(used.site.code()) {
            exposed
                .iter_mut()
                .for_each(|(_, worst)| *worst = Verdict::Doubtful(Doubt::UnclearCheck));
        }
        exposed
    },
    in_context: |taint| in_url(taint, Class::Ssrf),
    shape: unguarded_fetch,
    is_safe_to_store: has_fixed_start,
    ..FlowRule::to("the address of a request that the server makes")
};

pub static REDIRECT: FlowRule = FlowRule {
    in_context: |taint| in_url(taint, Class::Redirect),
    shape: |suspect| {
        (suspect.taint.before.is_none()
            && suspect.is_named(Guess::ReturnAddress)
            && suspect.taint.protection.is_none())
        .then_some("is the whole target of a redirect, with no check of its host")
    },
    is_safe_to_store: has_fixed_start,
    ..FlowRule::to("the target of a redirect")
};

pub static CORS: FlowRule = FlowRule {
    sources: Sources::RequestOnly,
    is_safe_to_store: has_fixed_start,
    ..FlowRule::to("the origin that may read responses with credentials")
};

/// One segment of a request's path has no slash to start a host with, unless it is encoded.
pub const DOUBTED_IN_A_SEGMENT: Classes = Classes::of(&[Class::Redirect, Class::Ssrf]);

fn unguarded_fetch(suspect: &Suspect<'_, '_>) -> Option<&'static str> {
    let site = suspect.used.site;
    if suspect.taint.before.is_some() || !suspect.is_named(Guess::Address) || runs_in_browser(site)
    {
        return None;
    }
    let is_users = suspect.is_parameter()
        && (suspect.is_named(Guess::ClientsAddress)
            || suspect.stands_in(Guess::ClientsAddress)
            || Guess::Fetcher.fits(&function_name(site)));
    let module = &site.unit.module;
    let guards = module.exprs().filter_map(|(_, expr)| match expr {
        Expr::Name(name) | Expr::Field(_, name) if Guess::AddressGuard.fits(name) => Some(*name),
        _ => None,
    });
    let guards: Vec<_> = guards.collect();
    let is_guarded = guards.iter().any(|name| has_name(code_around(site), name));
    (!is_guarded && (is_users || !guards.is_empty()))
        .then_some("is fetched by a client that also connects to internal addresses")
}

/// As in `"/items/" + name`.
fn has_fixed_start(taint: &Taint<'_>) -> bool {
    taint.before.is_some()
}

fn in_url(taint: &Taint<'_>, class: Class) -> Verdict {
    if taint
        .safety()
        .absent
        .has(Chars::LEADING_SCHEME | Chars::LEADING_SLASHES)
    {
        return Verdict::Harmless;
    }
    // Only a backslash, which some browsers read as a slash, could still start a host.
    if taint.before() == "/"
        && taint.safety().absent.has(Chars::LEADING_SLASH)
        && class == Class::Redirect
    {
        return Verdict::Doubtful(Doubt::UnclearCheck);
    }
    match fixes_host(taint.before(), class) {
        Some(is_fixed) => Verdict::flaw_if(!is_fixed),
        None => Verdict::Doubtful(Doubt::UnknownStart),
    }
}

/// Whether text that starts a URL leaves no say in its host to what follows. `None` if unknown.
fn fixes_host(start: &str, class: Class) -> Option<bool> {
    let is_header = start
        .get(..9)
        .is_some_and(|name| name.eq_ignore_ascii_case("location:"));
    let start = if is_header {
        start[9..].trim_start()
    } else {
        start
    };
    let authority = start
        .split_once("//")
        .filter(|(scheme, _)| !scheme.contains(['/', '?', '#']))
        .map(|(_, rest)| rest);
    match authority {
        Some(authority) if authority.trim_start_matches('/').contains(['/', '?', '#']) => {
            Some(true)
        }
        Some(authority) => (!authority.ends_with(HOLE)).then_some(false),
        None if start == "/" => Some(class == Class::Ssrf),
        None if start.contains(['/', '?', '#']) => Some(true),
        None if "https".starts_with(start) || start.ends_with(':') => Some(false),
        None => (!start.contains(HOLE)).then_some(true),
    }
}

/// Whether a URL with this start can go on to name another host.
pub(super) fn leaves_host_open(start: &str) -> bool {
    fixes_host(start, Class::Redirect) == Some(false)
}

fn hosts<'a>(value: &Value<'a>) -> Vec<Taint<'a>> {
    // A field named `host` straight from the request is not the host of a parsed URL.
    let is_parsed = |taint: &Taint<'a>| taint.origin.depth >= 2;
    let is_host =
        |taint: &&Taint<'a>| taint.marks.host || is_parsed(taint) && taint.origin.is_named_host();
    value.taints.iter().filter(is_host).cloned().collect()
}

/// A URL without a host stays on this site, unless a browser reads it more leniently.
pub fn shown_by_empty_host<'a>(value: &Value<'a>, site: Site<'a>) -> Vec<Fact<'a>> {
    let safety = Safety::doubting(Class::Redirect.into());
    let mut facts = Fact::about_originals(&hosts(value), safety, site);
    // Code that also looks at the address's slashes has thought of that.
    let mut signs = ["//\"", "//'", "\\\\"].iter();
    if !facts.is_empty() && !signs.any(|sign| code_around(site).contains(sign)) {
        facts.iter_mut().for_each(|fact| fact.doubt = Doubt::NoHost);
    }
    facts
}

/// The URL's host is one that the program chose, or the request's own.
pub fn shown_by_chosen_host<'a>(value: &Value<'a>, site: Site<'a>) -> Vec<Fact<'a>> {
    Fact::about_originals(&hosts(value), Safety::proving(URLS), site)
}

pub fn shown_by_prefix<'a>(value: &Value<'a>, text: &str, site: Site<'a>) -> Proof<'a> {
    let safety = match fixes_host(text, Class::Redirect) {
        Some(true) => Safety::proving(URLS),
        Some(false) => Safety::default(),
        None => Safety::doubting(URLS),
    };
    Proof::if_true(Fact::about(&value.taints, safety, site))
}

/// `host.endswith(".example.com")`. Without the dot, `evilexample.com` passes.
pub fn shown_by_suffix<'a>(value: &Value<'a>, suffix: Option<&str>, site: Site<'a>) -> Proof<'a> {
    let safety = match suffix {
        Some(domain) if domain.starts_with('.') => Safety::proving(URLS),
        Some(_) => Safety::default(),
        None => Safety::doubting(URLS),
    };
    let mut facts = Fact::about_originals(&hosts(value), safety, site);
    let of_origin = Safety::doubting(safety.doubted & Class::Cors.into());
    add_facts(&mut facts, &Fact::about(&value.taints, of_origin, site));
    Proof::if_true(facts)
}

/// What a match of `regex`, whose text is `pattern`, shows of a URL.
pub fn shown_by_match(regex: &Regex, pattern: &str, at_start: bool, is_whole: bool) -> Safety {
    let prefix = regex.literal_prefix();
    let is_fixed = fixes_host(&prefix, Class::Redirect);
    let is_local = prefix == "/" && regex.has_single_leading_slash();
    if at_start && (is_fixed == Some(true) || is_local) || is_whole && regex.is_literal() {
        return Safety::proving(URLS);
    }
    // `^https://example\.com` goes on to `example.com.evil.test`.
    let is_open_ended = regex.is_literal() && is_fixed == Some(false);
    match at_start && !is_open_ended && (pattern.contains("\\.") || pattern.contains("(?!")) {
        true => Safety::doubting(URLS),
        false => Safety::default(),
    }
}

/// What `url[0] == "/"` and `url[1] == "/"` show of the URL.
pub fn shown_by_slash<'a>(character: &Value<'a>, site: Site<'a>) -> Proof<'a> {
    let mut proof = Proof::default();
    for origin in character.taints.iter().map(|taint| &taint.origin) {
        let (Some(text), Derivation::Member(position)) = (&origin.parent, origin.step) else {
            continue;
        };
        let lacking = |absent| Fact::new(text.token, Safety::lacking(absent), site);
        match &*position {
            "0" => {
                proof.if_true.push(lacking(Chars::LEADING_SCHEME));
                proof
                    .if_false
                    .push(lacking(Chars::LEADING_SLASH | Chars::LEADING_SLASHES));
            }
            "1" => proof.if_false.push(lacking(Chars::LEADING_SLASHES)),
            _ => {}
        }
    }
    proof
}
