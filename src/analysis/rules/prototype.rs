//! Prototype pollution: input chooses an object, which may so be a prototype, and then a key in it.

use super::Verdict;
use super::flows::{Exposed, FlowRule, whole};
use crate::analysis::domain::events::Use;
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::safety::Safety;
use crate::analysis::domain::taint::Taint;
use crate::analysis::index::{Site, last_name};
use crate::analysis::specs::{Class, Classes, Form, SourceKind};
use crate::syntax::ir::{Expr, ExprId};
use crate::words::has_word;

/// The key that leads to an object's prototype.
pub const KEY: &str = "__proto__";

pub static POLLUTION: FlowRule = FlowRule {
    exposed: |used| {
        let mut exposed = whole(used);
        // A path such as `a.b.c` names keys as an object does.
        for (taint, _) in exposed.iter_mut().filter(|_| used.form() == Form::Text) {
            taint.marks.structured = true;
        }
        exposed
    },
    in_context: |taint| Verdict::flaw_if(taint.marks.structured),
    shape: |_| Some("chooses the keys of a nested write, and `__proto__` is not refused"),
    trusts_names: false,
    ..FlowRule::to("the keys of a write that can change a prototype")
};

/// Of a value that is known not to be [`KEY`].
pub fn without_key() -> Safety {
    Safety::proving(Class::Prototype.into())
}

/// Of a key that is found in the program's own table. Every object seems to have [`KEY`].
pub fn of_key_in_table() -> Safety {
    Safety::proving(Classes::ALL - Class::Prototype)
}

/// Whether a test of membership leaves inherited keys out, and so [`KEY`].
pub fn tests_own_keys(test: Site<'_>) -> bool {
    has_word(test.code(), "hasown")
}

pub fn chosen_keys<'a>(write: &Use<'a>) -> Exposed<'a> {
    let judge = |taint: &Taint<'a>| {
        let mut key = taint.clone();
        key.marks.structured = true;
        // A library walks a path or merges a tree by repeating; `counts[a][b] = 1` is a table.
        let is_table = key.origin.kind != SourceKind::Remote
            && !(is_one_of_many(&key) && is_plain_variable(write.site));
        let worst = Verdict::flaw_if(key.before.is_none() && !is_table);
        (key, worst)
    };
    let keys = write.values.iter().flat_map(|value| &value.taints);
    keys.map(judge).collect()
}

fn is_one_of_many(key: &Taint<'_>) -> bool {
    key.origin.lineage().any(|origin| match origin.step {
        Derivation::Element | Derivation::Key => true,
        Derivation::Through(name) => &*name == "split",
        Derivation::Member(position) => origin.parent.is_some() && &*position == "0",
        _ => false,
    })
}

/// Whether the assignment writes one key of a variable, as `node[key] = value` does.
fn is_plain_variable(assignment: Site<'_>) -> bool {
    let target = assignment.code().split('=').next();
    target.is_some_and(|target| !target.contains("]["))
}

/// Whether the object that is written to may have been reached by stepping down into another: its
/// variable is assigned again, or its function calls itself.
pub fn may_descend(site: Site<'_>, holder: ExprId) -> bool {
    let (unit, module) = (site.unit, &site.unit.module);
    let around = std::iter::successors(unit.function_at(site.span), |&id| module[id].parent);
    let (Expr::Name(variable), Some(function)) = (&module[holder], around.last()) else {
        return false;
    };
    unit.exprs_within(module[function].span)
        .any(|expr| match module[expr] {
            Expr::Assign { target, .. } => {
                matches!(module[target], Expr::Name(name) if name == *variable)
            }
            Expr::Call { callee, .. } => last_name(module, callee).is_some_and(|name| {
                name == module[function].name
                    || Some(name) == module[function].inner_name
                    || &*name == "reduce"
            }),
            _ => false,
        })
}
