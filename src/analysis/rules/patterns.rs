//! Regular expressions and replacements as guards and sanitizers.

use std::rc::Rc;

use super::guards::without;
use super::{code, command, sql, url};
use crate::analysis::domain::call::Call;
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::events::Search;
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::regex::Regex;
use crate::analysis::domain::safety::{Chars, Fact, Proof, Safety};
use crate::analysis::domain::strings;
use crate::analysis::domain::taint::{Taint, derive_all, hash};
use crate::analysis::domain::value::{Data, HOLE, Kind, Value};
use crate::analysis::limits::Limit;
use crate::analysis::specs::{Classes, Context, Op};
use crate::syntax::ir::{Literal, Symbol};

/// The match of a compiled `pattern` in `subject`: its groups, and what its success shows.
pub fn matches<'a>(op: Op, pattern: &Value<'a>, subject: &Value<'a>, call: &Call<'a>) -> Value<'a> {
    if subject.taints.is_empty() {
        return Value::unknown();
    }
    let (site, text) = (call.site, pattern.text.as_deref());
    let facts = |safety| Fact::about(&subject.taints, safety, site);
    let step = Derivation::Through(call.name);
    let mut groups = derive_all(&subject.taints, step, hash(&pattern.text), site);
    let mut proof = Proof {
        nullable: true,
        ..Proof::default()
    };
    if let Some((text, regex)) = text.and_then(|text| Some((text, Regex::parse(text)?))) {
        let inside = Safety::lacking(Chars::outside(&regex)).with(Safety::proving(Safety::TEXT));
        groups
            .iter_mut()
            .for_each(|group| group.checked = group.checked.with(inside));
        let at_start = op != Op::MatchesPart || regex.is_anchored_at_start();
        let is_whole = op == Op::MatchesWhole || at_start && regex.is_anchored_at_end();
        let of_url = url::shown_by_match(&regex, text, at_start, is_whole);
        proof.if_true = facts(if is_whole {
            inside.with(of_url)
        } else {
            of_url
        });
        // `[...text].filter(c => /[a-z]/.test(c))` tests whole characters.
        if matches!(regex, Regex::One(_)) && subject.taints.iter().all(may_be_character) {
            proof.if_true = facts(Safety::doubting(inside.doubted));
        }
        if op == Op::MatchesPart {
            proof.if_false = facts(absent_unless_found(&regex));
        }
    } else {
        // Whatever it means, a pattern that may match anywhere says nothing of the rest.
        let is_unanchored = op == Op::MatchesPart
            && text.is_some_and(|text| !text.contains(['^', '\0']) && !text.contains("\\A"));
        if !is_unanchored {
            proof.if_true =
                Fact::doubting(&subject.taints, Classes::ALL, Doubt::UnreadPattern, site);
        }
        groups
            .iter_mut()
            .for_each(|group| group.doubt(Doubt::UnreadPattern, site));
    }
    Data {
        rest: Some(Value::tainted(groups.clone())),
        taints: groups,
        proof: Some(Rc::new(proof)),
        ..Data::default()
    }
    .into()
}

/// `from` is a compiled pattern, a text, or several texts.
pub fn replace<'a>(
    value: &Value<'a>,
    from: &Value<'a>,
    to: &Value<'a>,
    search: Search,
    call: &Call<'a>,
) -> Value<'a> {
    if let (Some(text), Some(old), Some(new)) = (value.as_str(), from.as_str(), to.as_str())
        && !old.is_empty()
        && Limit::Text.allows(text.len() + text.matches(old).count() * new.len())
    {
        return Value::string(&text.replace(old, new));
    }
    // A template's placeholder is replaced with input.
    let around = value
        .text
        .as_deref()
        .zip(from.as_str())
        .and_then(|(text, old)| text.split_once(old));
    if let Some((start, end)) = around.filter(|_| to.is_tainted()) {
        return strings::concat(&[Value::string(start), to.clone(), Value::string(end)])
            .edit(|data| data.add_taints(value.taints.iter().cloned()));
    }
    let is_once = search == Search::ReplaceFirst;
    let removed = match from.kind {
        _ if is_once || !value.is_tainted() => Some(Chars::NONE),
        Kind::Regex => (from.text.as_deref().and_then(Regex::parse))
            .map(|regex| Chars::matching(|special| regex.always_finds(special))),
        _ => single_characters(from),
    };
    let (removed, written) = (
        removed.unwrap_or_default(),
        to.text.as_deref().unwrap_or_default(),
    );
    let mut gone = Chars::matching(|special| {
        removed.has(Chars::of(special.encode_utf8(&mut [0; 4])))
            && !written.contains(special)
            && !written.contains(['$', '\0'])
    });
    match (from.as_str().filter(|_| !is_once), to.as_str()) {
        (Some(".."), Some(new)) if !new.contains('.') => gone = Chars::DOT_DOT,
        // Doubled, the quote around an SQL name cannot end it.
        (_, Some(doubled @ ("\"\"" | "``"))) => gone = removed & Chars::of(doubled),
        _ => {}
    }
    let replaced = strings::concat(std::slice::from_ref(value)).widened();
    replaced.edit(|data| {
        for taint in data
            .taints
            .iter_mut()
            .filter(|_| removed | gone != Chars::NONE)
        {
            let shown = Safety::lacking(gone).with(code::shown_by_replacing(removed));
            taint.encoded = taint.encoded.with(shown);
            taint.protection = Some(call.site);
            if removed.has(Chars::of("'")) {
                taint.escaped[Context::Quoted as usize] |=
                    sql::ESCAPED_WITH_QUOTES | command::ESCAPED_WITH_QUOTES;
            }
        }
        let inserted = strings::concat(&[Value::string(HOLE), to.clone()]);
        data.add_taints(inserted.taints.iter().cloned());
    })
}

/// The special characters among the strings to replace; `None` when those are unknown.
fn single_characters(from: &Value<'_>) -> Option<Chars> {
    let keys = from
        .cells
        .iter()
        .map(|(key, _)| key)
        .filter(|_| from.kind == Kind::Map);
    let parts: Vec<&Literal> = from
        .constants
        .iter()
        .chain(keys)
        .chain(
            from.children()
                .filter_map(|child| child.single())
                .filter(|_| from.kind == Kind::List),
        )
        .collect();
    let characters = parts
        .iter()
        .filter_map(|part| strings::text_of(part))
        .filter(|part| part.len() == 1);
    (!parts.is_empty()).then(|| Chars::of(&characters.collect::<String>()))
}

/// What text is free of when the pattern finds nothing in it.
fn absent_unless_found(regex: &Regex) -> Safety {
    let singles = Safety::lacking(Chars::matching(|special| regex.always_finds(special)));
    let literals = regex.literal_choices();
    literals
        .iter()
        .fold(singles, |safety, literal| safety.with(without(literal)))
}

/// An element of input of unknown shape may be one. A piece between separators is longer.
fn may_be_character(taint: &Taint<'_>) -> bool {
    let origin = &taint.origin;
    let by_character = Derivation::Through(Symbol::new(strings::INTO_CHARACTERS));
    let list = origin.parent.as_deref();
    origin.step == Derivation::Element
        && list.is_none_or(|list| !list.is_split() || list.step == by_character)
}
