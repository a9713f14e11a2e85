//! What tests show about input. This file sorts tests by their shape, and asks each kind of flaw
//! what that shape proves of it.
//!
//! A test yields a value with a proof: the facts that hold if it is true, and if it is false. A branch
//! adds them to its state, so when the failing branch leaves, the rest of the code keeps the facts.

use std::rc::Rc;

use super::flows::FlowRule;
use super::{code, disclosure, html, path, prototype, url};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::safety::{Chars, Fact, Proof, Safety, add_facts};
use crate::analysis::domain::strings::{character_flag, text_of};
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::value::{HOLE, Kind, Value, is_true};
use crate::analysis::index::Site;
use crate::analysis::specs::{Classes, Sink, SourceKind};
use crate::syntax::ir::{Literal, Operator, Symbol, symbol};

/// Marks the result of `index-of`, whose proof is about the item being found.
fn position_flag() -> Symbol {
    symbol!("%position")
}

/// What the value's truth shows. Input that is false is empty, and so harmless.
pub fn proof_of<'a>(value: &Value<'a>, site: Site<'a>) -> Proof<'a> {
    let mut proof = value.proof.as_deref().cloned().unwrap_or_default();
    // That a pattern found nothing this time says nothing of the groups that it found before.
    let is_match = proof.nullable && value.rest.is_some();
    if value.kind != Kind::Object && !is_match {
        add_facts(
            &mut proof.if_false,
            &Fact::about(&value.taints, Safety::HARMLESS, site),
        );
        add_facts(&mut proof.if_false, &url::shown_by_empty_host(value, site));
    }
    proof
}

pub fn not<'a>(value: &Value<'a>, site: Site<'a>) -> Value<'a> {
    value.truth().map_or_else(
        || Value::test(proof_of(value, site).negated()),
        |truth| Value::boolean(!truth),
    )
}

/// The facts that hold when `value` is one of some values that the program chose.
fn shown_by_choice<'a>(value: &Value<'a>, site: Site<'a>) -> Vec<Fact<'a>> {
    let mut facts = Fact::about(&value.taints, Safety::HARMLESS, site);
    facts.extend(url::shown_by_chosen_host(value, site));
    facts.extend(path::shown_by_choice(value, site));
    facts
}

pub fn equals<'a>(left: &Value<'a>, right: &Value<'a>, site: Site<'a>) -> Value<'a> {
    if let Some(equal) = fold_equality(left, right) {
        return Value::boolean(equal);
    }
    let input = |value: &Value<'a>| (value.has_request_input(), value.is_tainted());
    let (value, other) = match left.constants.is_empty() && input(left) >= input(right) {
        true => (left, right),
        false => (right, left),
    };
    if value.flags.contains(&position_flag()) {
        return match other.single() {
            Some(Literal::Int(0)) => value.cell(&Literal::Int(0)).cloned().unwrap_or_default(),
            Some(Literal::Int(-1) | Literal::Bool(false)) => {
                Value::test(proof_of(value, site).negated())
            }
            _ => Value::of_kind(Kind::Boolean),
        };
    }
    let mut proof = match (other.single(), value.proof.as_deref()) {
        (Some(constant), _) => shown_by_constant(value, constant, site),
        // An error that is some library's own, as `sql.ErrNoRows` is, did not come from a check.
        (None, Some(own)) if own.nullable && other.kind == Kind::Static => {
            Proof::if_true(own.if_false.clone())
        }
        (None, _) => Proof::default(),
    };
    if let Some(text) = other
        .as_str()
        .filter(|text| text.len() == 1 && is_character(value))
    {
        add_facts(
            &mut proof.if_false,
            &Fact::about(&value.taints, Safety::lacking(Chars::of(text)), site),
        );
    }
    if other.has_request_input() {
        // `basename(name) == name`, and a URL's host against the request's.
        for (value, other) in [(value, other), (other, value)] {
            if let Some(safety) = other.taints.iter().map(Taint::safety).reduce(Safety::meet) {
                add_facts(
                    &mut proof.if_true,
                    &Fact::about(&value.taints, safety, site),
                );
            }
            add_facts(&mut proof.if_true, &url::shown_by_chosen_host(value, site));
        }
    } else if other.truth() != Some(false) {
        add_facts(&mut proof.if_true, &shown_by_choice(value, site));
    }
    Value::test(proof)
}

fn shown_by_constant<'a>(value: &Value<'a>, constant: &Literal, site: Site<'a>) -> Proof<'a> {
    match constant {
        Literal::Null | Literal::Bool(false) | Literal::Int(0 | -1) => {
            proof_of(value, site).negated()
        }
        Literal::Bool(true) | Literal::Int(1) => {
            value.proof.as_deref().cloned().unwrap_or_default()
        }
        Literal::Int(_) => Proof::default(),
        Literal::Str(text) => match &**text {
            "" => proof_of(value, site).negated(),
            ".." => path::shown_by_parent_step(value, site),
            "/" => url::shown_by_slash(value, site),
            "-" => Proof::if_false(Fact::about_wholes(
                &value.taints,
                Safety::lacking(Chars::LEADING_DASH),
                site,
            )),
            prototype::KEY => {
                Proof::if_false(Fact::about(&value.taints, prototype::without_key(), site))
            }
            _ => Proof::default(),
        },
    }
}

/// Whether it is any one character of a text.
fn is_character(value: &Value<'_>) -> bool {
    !value.taints.is_empty() && value.flags.contains(&character_flag())
}

pub fn is_of_type<'a>(value: &Value<'a>, ty: &Value<'a>, site: Site<'a>) -> Value<'a> {
    // Text that the program built is no list, whatever went into it.
    if value.kind == Kind::Text
        && value.text.is_some()
        && matches!(ty.kind, Kind::Text | Kind::List)
    {
        return Value::boolean(ty.kind == Kind::Text);
    }
    let facts = |classes| Fact::about(&value.taints, Safety::proving(classes), site);
    Value::test(match ty.kind {
        Kind::Number | Kind::Boolean => Proof::if_true(facts(Classes::ALL)),
        Kind::Text => Proof {
            if_false: Fact::doubting(
                &no_collections(value, site),
                Classes::ALL,
                Doubt::UnclearCheck,
                site,
            ),
            ..Proof::if_true(facts(Safety::TEXT))
        },
        // Where one type serves as list and map, it is the only one with keys.
        Kind::List if site.unit.traits().copies_collections => Proof::if_false(facts(Safety::TEXT)),
        Kind::Map => Proof::if_false(facts(Safety::TEXT)),
        _ => Proof::default(),
    })
}

/// The input that an earlier test in this function showed to have no keys. If it is no text either, it is a number.
fn no_collections<'a>(value: &Value<'a>, site: Site<'a>) -> Vec<Taint<'a>> {
    let function = |site: Site<'a>| (site.unit.id, site.unit.function_at(site.span));
    let is_shown = |taint: &&Taint<'a>| {
        taint.checked.proved & Safety::TEXT == Safety::TEXT
            && taint
                .protection
                .is_some_and(|test| function(test) == function(site))
    };
    value.taints.iter().filter(is_shown).cloned().collect()
}

pub fn contains<'a>(whole: &Value<'a>, item: &Value<'a>, site: Site<'a>) -> Value<'a> {
    if let Some((text, part)) = whole.as_str().zip(item.as_str()) {
        return Value::boolean(text.contains(part));
    }
    let mut proof = Proof::default();
    let mut keys = whole.taints.iter().chain(&whole.key_taints);
    let has_open_keys = keys.any(|taint| taint.origin.kind == SourceKind::Remote);
    // `for (key in source) if (source.hasOwnProperty(key))` rules nothing out.
    let is_own_key = item
        .taints
        .iter()
        .any(|taint| taint.is_key_of(&whole.taints));
    if item.is_tainted()
        && !has_open_keys
        && !is_own_key
        && (whole.kind == Kind::Map || !whole.has_request_input())
    {
        proof.if_true = shown_by_choice(item, site);
        if whole.any(&|entry| entry.as_str() == Some(prototype::KEY)) {
            proof.if_false = Fact::about(&item.taints, prototype::without_key(), site);
        }
    }
    if !is_own_key && item.is_tainted() && prototype::tests_own_keys(site) {
        let facts = Fact::about(&item.taints, prototype::without_key(), site);
        add_facts(&mut proof.if_true, &facts);
    }
    // A list that is looked for in a text is any of its items.
    let items = item
        .children()
        .filter(|_| item.kind == Kind::List && whole.kind == Kind::Text);
    for part in item
        .constants
        .iter()
        .chain(items.filter_map(|item| item.single()))
        .filter_map(text_of)
    {
        let mut searched = whole.taints.clone();
        searched.retain(|taint| !part.starts_with("..") || !path::has_lost_its_steps(taint));
        add_facts(
            &mut proof.if_false,
            &Fact::about_originals(&searched, without(&part), site),
        );
    }
    if !item.is_tainted() && item.constants.is_empty() {
        proof.if_true.extend(path::shown_by_parents(whole, site));
    }
    Value::test(proof)
}

/// Of text in which `part` does not occur.
pub(super) fn without(part: &str) -> Safety {
    match part {
        prototype::KEY => prototype::without_key(),
        ".." | "../" => Safety::lacking(Chars::DOT_DOT),
        "//" => Safety::lacking(Chars::LEADING_SLASHES),
        _ if part.len() == 1 => Safety::lacking(Chars::of(part)),
        _ => Safety::default(),
    }
}

pub fn contains_any<'a>(text: &Value<'a>, characters: &Value<'a>, site: Site<'a>) -> Value<'a> {
    let absent = Chars::of(characters.as_str().unwrap_or_default());
    Value::test(Proof::if_false(Fact::about(
        &text.taints,
        Safety::lacking(absent),
        site,
    )))
}

pub fn position_of<'a>(whole: &Value<'a>, item: &Value<'a>, site: Site<'a>) -> Value<'a> {
    let (found, at_start) = (contains(whole, item, site), starts_with(whole, item, site));
    found.widened().edit(|data| {
        data.kind = Kind::Number;
        data.proof.clone_from(&found.proof);
        data.flags.push(position_flag());
        data.set(Literal::Int(0), at_start);
    })
}

/// `index < 0`, `index >= 0` and `index > -1`.
pub fn compare_position<'a>(operator: Operator, left: &Value<'a>, right: &Value<'a>) -> Value<'a> {
    // `c >= 'a' && c <= 'z'` is how a loop keeps the harmless characters. The lower bound rules out the others.
    if let Some(character) = [left, right].into_iter().find(|value| is_character(value)) {
        let site = character.taints[0].trace.site;
        let above = Proof::if_true(Fact::doubting(
            &character.taints,
            Classes::ALL,
            Doubt::UnclearCheck,
            site,
        ));
        let is_greater = matches!(operator, Operator::Greater | Operator::GreaterOrEqual);
        return Value::test(if is_greater == is_character(left) {
            above
        } else {
            above.negated()
        });
    }
    let proof = left
        .proof
        .clone()
        .map(Rc::unwrap_or_clone)
        .unwrap_or_default();
    Value::test(match (operator, right.as_int()) {
        (Operator::Less, Some(0)) | (Operator::LessOrEqual, Some(-1)) => proof.negated(),
        (Operator::GreaterOrEqual, Some(0)) | (Operator::Greater, Some(-1 | 0)) => proof,
        _ => Proof::default(),
    })
}

pub fn starts_with<'a>(value: &Value<'a>, prefix: &Value<'a>, site: Site<'a>) -> Value<'a> {
    if let Some((text, prefix)) = value.as_str().zip(prefix.as_str()) {
        return Value::boolean(text.starts_with(prefix));
    }
    // Input that follows another start is not in the text where the test holds.
    let starts_otherwise = |taint: &Taint<'a>| {
        let pairs = taint
            .before()
            .chars()
            .zip(prefix.as_str().unwrap_or_default().chars());
        !taint.marks.normalised
            && pairs
                .take_while(|(own, _)| *own != '\0')
                .any(|(own, other)| own != other)
    };
    if !value.taints.is_empty() && value.taints.iter().all(starts_otherwise) {
        return Value::test(Proof::if_true(Fact::about(
            &value.taints,
            Safety::HARMLESS,
            site,
        )));
    }
    if path::is_clients_folder(prefix) {
        return Value::of_kind(Kind::Boolean);
    }
    let first_choice = || prefix.children().next()?.text.as_deref();
    let lacking = |absent| Fact::about(&value.taints, Safety::lacking(absent), site);
    Value::test(
        match prefix.text.as_deref().or_else(first_choice).unwrap_or(HOLE) {
            "/" => Proof {
                if_true: lacking(Chars::LEADING_SCHEME),
                ..Proof::if_false(lacking(Chars::LEADING_SLASH | Chars::LEADING_SLASHES))
            },
            "//" => Proof::if_false(lacking(Chars::LEADING_SLASHES)),
            "-" | "--" => Proof::if_false(lacking(Chars::LEADING_DASH)),
            "'" | "\"" => code::shown_by_quote_at_start(value, site),
            text if text.starts_with("..") => path::shown_by_climbing(value, site),
            text => {
                let mut proof = url::shown_by_prefix(value, text, site);
                if !text.starts_with(['-', '\0']) {
                    proof.add(Proof::if_true(lacking(Chars::LEADING_DASH)));
                }
                proof.add(path::shown_by_prefix(value, prefix, text, site));
                proof
            }
        },
    )
}

pub fn ends_with<'a>(value: &Value<'a>, suffix: &Value<'a>, site: Site<'a>) -> Value<'a> {
    match value.as_str().zip(suffix.as_str()) {
        Some((text, suffix)) => Value::boolean(text.ends_with(suffix)),
        None => Value::test(url::shown_by_suffix(value, suffix.text.as_deref(), site)),
    }
}

/// What finding `key` in a table of the program's own shows.
pub fn found_in_table<'a>(key: &Value<'a>, site: Site<'a>) -> Proof<'a> {
    Proof {
        nullable: true,
        ..Proof::if_true(Fact::about(&key.taints, prototype::of_key_in_table(), site))
    }
}

/// The same, where the table is filled while the program runs, and so maybe by another request.
pub fn found_in_open_table<'a>(key: &Value<'a>, site: Site<'a>) -> Proof<'a> {
    let classes = prototype::of_key_in_table().proved;
    Proof {
        nullable: true,
        ..Proof::if_true(Fact::doubting(
            &key.taints,
            classes,
            Doubt::UnclearCheck,
            site,
        ))
    }
}

/// What is known of an error's text before any check.
pub fn of_error() -> Safety {
    Safety::proving(Classes::ALL - disclosure::HARMS_OF_ERRORS)
}

/// Whether the errors of this sink tell of the system's insides.
pub fn has_revealing_errors(sink: &Sink) -> bool {
    sink.class
        .iter()
        .any(|class| FlowRule::of(class).has_revealing_errors)
}

/// The input is one segment of the request's path.
pub fn doubt_as_segment(taint: &mut Taint<'_>) {
    taint.doubt_for(
        url::DOUBTED_IN_A_SEGMENT,
        Doubt::PathSegment,
        taint.origin.source,
    );
}

/// The input came back from a library's function that no spec describes.
pub fn doubt_after_library<'a>(taint: &mut Taint<'a>, site: Site<'a>) {
    taint.doubt_for(html::DOUBTED_AFTER_A_LIBRARY, Doubt::UnknownCall, site);
}

/// Loose comparisons differ between languages, so only constants of one type, and null, are compared.
fn fold_equality(left: &Value<'_>, right: &Value<'_>) -> Option<bool> {
    let compare = |a: &Literal, b: &Literal| match (a, b) {
        _ if std::mem::discriminant(a) == std::mem::discriminant(b) => Some(a == b),
        (Literal::Null, other) | (other, Literal::Null) => is_true(other).then_some(false),
        _ => None,
    };
    let mut outcomes = left
        .constants
        .iter()
        .flat_map(|a| right.constants.iter().map(move |b| compare(a, b)));
    let first = outcomes.next()??;
    outcomes
        .all(|outcome| outcome == Some(first))
        .then_some(first)
}
