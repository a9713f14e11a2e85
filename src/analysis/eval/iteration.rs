//! What a check of each element shows of the whole: `all(…)`, `every(…)`, and a loop that leaves at
//! the first element that fails.

use super::Evaluator;
use crate::analysis::domain::origin::{Derivation, Origin};
use crate::analysis::domain::safety::{Chars, Fact, Proof, Safety};
use crate::analysis::domain::taint::{Taint, hash};
use crate::analysis::domain::value::{Kind, Value};
use crate::analysis::index::Site;
use crate::analysis::rules::guards;
use crate::analysis::specs::Classes;
use crate::syntax::ir::Stmt;

/// The input in an element that a loop or a callback was given.
#[derive(Clone)]
pub(super) struct Iterated<'a> {
    taint: Taint<'a>,
    /// The elements are all that there is of its parent, unlike the keys of a map.
    makes_up_parent: bool,
    is_character: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Quantifier {
    Every,
    Any,
    None,
}

/// The latest test that a comprehension made of its elements.
pub(super) struct Collected<'a> {
    site: Site<'a>,
    proof: Proof<'a>,
    elements: Vec<Iterated<'a>>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn iterated(&self, element: &Value<'a>) -> Vec<Iterated<'a>> {
        let of = |taint: &Taint<'a>| {
            // Where iterating yields keys, input of unknown shape may be a map.
            let parent = taint.origin.parent.as_ref();
            let may_be_key = self.at.unit.traits().iterates_keys
                && element.kind != Kind::Text
                && (taint.marks.structured || parent.is_some_and(|parent| parent.parent.is_none()));
            Iterated {
                taint: taint.clone(),
                is_character: element.kind == Kind::Text
                    && taint.origin.step == Derivation::Element,
                makes_up_parent: taint.origin.step == Derivation::Element && !may_be_key,
            }
        };
        element.taints.iter().map(of).collect()
    }

    /// `element`, which the innermost loop has taken from `of`.
    pub(super) fn taken_by_loop(&mut self, element: Value<'a>, of: &Value<'a>) -> Value<'a> {
        if let Some(exits) = self.at.exits.last_mut() {
            let is_filled = of.length.is_some_and(|length| length > 0)
                || of.as_str().is_some_and(|text| !text.is_empty());
            exits.has_element.get_or_insert(is_filled);
        }
        if self.run.loop_depth > 0 {
            self.run.iterated.extend(self.iterated(&element));
        }
        element
    }

    /// A loop that goes through the characters of input, and may give up on it, is a check, even
    /// where a character is a number to the engine. `first` is the loop's first entry in `iterated`.
    pub(super) fn scanned(&self, first: usize, body: &[Stmt]) -> Vec<Fact<'a>> {
        let gives_up = |stmt: &Stmt| match stmt {
            Stmt::If { then, .. } => matches!(
                then.last(),
                Some(Stmt::Throw(_) | Stmt::Return(_) | Stmt::Break(_))
            ),
            _ => false,
        };
        let characters = self.run.iterated[first..]
            .iter()
            .filter(|element| element.is_character && body.iter().any(gives_up));
        let facts = characters.filter_map(|Iterated { taint, .. }| {
            let text = taint.origin.parent.as_ref()?;
            Some(Fact::new(
                text.token,
                Safety::doubting(Classes::ALL),
                taint.trace.site,
            ))
        });
        facts.collect()
    }

    /// Whether all of `items` are among `allowed`, which the program chose.
    pub(super) fn is_subset(
        &self,
        items: &Value<'a>,
        allowed: &Value<'a>,
        site: Site<'a>,
    ) -> Value<'a> {
        let taints = if allowed.has_request_input() {
            Vec::new()
        } else {
            items.deep_taints()
        };
        let facts = taints.iter().map(|taint| {
            let own = taint.origin.token;
            // The items of a map are its keys, which say nothing of its values.
            let may_be_map = taint.marks.structured || taint.origin.parent.is_none();
            let token = if may_be_map {
                hash((own, Derivation::Key))
            } else {
                own
            };
            Fact::new(token, Safety::HARMLESS, site)
        });
        Value::test(Proof {
            if_true: facts.collect(),
            ..Proof::default()
        })
    }

    /// `for key in input: input[key] = escape(input[key])` leaves no entry as it was. The facts
    /// cannot say in which contexts an escape holds, so they only cast doubt.
    pub(super) fn note_rewritten(
        &mut self,
        object: &Value<'a>,
        key: &Value<'a>,
        value: &Value<'a>,
        site: Site<'a>,
    ) {
        let own = key.taints.iter().find(|key| key.is_key_of(&object.taints));
        let Some(key) = own.filter(|_| self.run.loop_depth > 0) else {
            return;
        };
        let protected = value.deep_taints().iter().fold(Classes::ALL, |all, taint| {
            all & taint
                .escaped
                .iter()
                .fold(taint.safety().doubted, |own, &more| own | more)
        });
        let token = key.origin.token;
        self.state
            .learn(&[Fact::new(token, Safety::doubting(protected), site)]);
        self.run.iterated.push(Iterated {
            taint: key.clone(),
            makes_up_parent: true,
            is_character: false,
        });
    }

    /// Keeps what a test that a comprehension adds to its list shows, for an `all` or `any` around it.
    pub(super) fn note_collected(&mut self, test: &Value<'a>, site: Site<'a>) {
        if self.run.loop_depth > 0 && test.proof.is_some() {
            self.run.collected = Some(Collected {
                site,
                proof: guards::proof_of(test, site),
                elements: self.run.iterated.clone(),
            });
        }
    }

    /// The result of `all(…)` or `any(…)` at `site`.
    pub(super) fn quantify_collected(
        &mut self,
        quantifier: Quantifier,
        site: Site<'a>,
    ) -> Value<'a> {
        match self
            .run
            .collected
            .take()
            .filter(|test| site.contains(test.site))
        {
            Some(test) => quantify(quantifier, test.proof, &test.elements),
            None => Value::of_kind(Kind::Boolean),
        }
    }
}

/// Whether every, any or none of the `elements` passes the test that shows `proof`.
pub(super) fn quantify<'a>(
    quantifier: Quantifier,
    mut proof: Proof<'a>,
    elements: &[Iterated<'a>],
) -> Value<'a> {
    let of_each = match quantifier {
        Quantifier::Every => &mut proof.if_true,
        Quantifier::Any | Quantifier::None => &mut proof.if_false,
    };
    of_each.extend(of_every(elements, of_each));
    Value::test(match quantifier {
        Quantifier::None => proof.negated(),
        _ => proof,
    })
}

/// The facts that hold of the collection, when `facts` hold of whichever element was taken.
pub(super) fn of_every<'a>(elements: &[Iterated<'a>], facts: &[Fact<'a>]) -> Vec<Fact<'a>> {
    let mut general = Vec::new();
    for Iterated {
        taint,
        makes_up_parent,
        ..
    } in elements
    {
        let origin = &taint.origin;
        let Some(fact) = facts.iter().find(|fact| fact.token == origin.token) else {
            continue;
        };
        let parent = origin.parent.as_ref().filter(|_| *makes_up_parent);
        let tokens = [
            Some(origin.token),
            origin.siblings,
            parent.map(|parent| parent.token),
        ];
        general.extend(
            tokens
                .into_iter()
                .flatten()
                .map(|token| Fact { token, ..*fact }),
        );
        general.extend(parent.and_then(|pieces| of_whole_text(pieces, fact)));
    }
    general
}

/// What a check of every piece shows of the text that was split. Its separators went unchecked.
fn of_whole_text<'a>(pieces: &Origin<'a>, fact: &Fact<'a>) -> Option<Fact<'a>> {
    let text = pieces.parent.as_ref()?;
    let safety = Safety::doubting(fact.safety.doubted)
        .with(Safety::lacking(fact.safety.absent & Chars::DOT_DOT));
    pieces
        .is_split()
        .then_some(Fact::new(text.token, safety, fact.site))
}
