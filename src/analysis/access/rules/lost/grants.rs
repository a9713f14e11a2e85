//! A policy that grants more than it did. The handlers that ask it are unchanged, so no check of theirs is lost.

use crate::analysis::access::code;
use crate::analysis::access::rules::issue::{self, Certainty, Issue, Place};
use crate::analysis::index::{Site, Unit};
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Class, Expr, ExprId, Function, FunctionKind, Literal, Part, Stmt};
use crate::words::{has_word, quoted, without_spaces};

/// One statement of who may do something.
struct Grant<'a> {
    name: String,
    site: Site<'a>,
    limits_callers: bool,
    limits_records: bool,
}

impl Grant<'_> {
    fn is_wider_than(&self, old: &Self) -> bool {
        let limits = |grant: &Self| (grant.limits_callers, grant.limits_records);
        limits(self) != limits(old)
            && self.limits_callers <= old.limits_callers
            && self.limits_records <= old.limits_records
    }
}

pub fn may_be_in(unit: &Unit) -> bool {
    let text = unit.text.as_str();
    unit.module
        .classes()
        .any(|(_, class)| is_policy(unit, class))
        || text.contains("AddPolicy")
        || text.contains("Gate::define")
}

pub fn widened<'a>(base: &'a Unit, head: &'a Unit) -> Vec<Issue<'a>> {
    if !may_be_in(head) {
        return Vec::new();
    }
    let old = grants(base);
    let issue = |now: Grant<'a>| {
        let mut before = old.iter().filter(|own| own.name == now.name).peekable();
        let was = *before.peek()?;
        before.all(|own| now.is_wider_than(own)).then_some(())?;
        let (rule, whom) = match was.limits_callers && !now.limits_callers {
            true => (issue::AUTHORIZATION, "some callers, and now holds for all"),
            false => (issue::OWNERSHIP, "some records, and now holds for all"),
        };
        let message = format!("{} held only for {whom}. Is that meant?", quoted(&now.name));
        let certainty = Certainty::Medium("Whether the policy is meant to grant more.");
        Some(Issue::new(
            rule,
            &now.name,
            Place::Head(now.site),
            message,
            certainty,
        ))
    };
    grants(head).into_iter().filter_map(issue).collect()
}

fn is_policy(unit: &Unit, class: &Class) -> bool {
    let bases = class.bases.iter().map(|base| unit.code_of(base.name));
    let mut names = bases.chain([class.name.as_str()]);
    names.any(|name| Guess::PolicyClass.fits(name))
}

fn grants(unit: &Unit) -> Vec<Grant<'_>> {
    let (module, mut found) = (&unit.module, Vec::new());
    let policies = module.classes().filter(|(_, class)| is_policy(unit, class));
    for &id in policies.flat_map(|(_, class)| &class.methods) {
        let method = &module[id];
        found.extend(abilities(unit, method));
        // A retry or a cache has a policy too, but no user.
        if admits_all(unit, method) || has_word(unit.code(method.span), "user principal actor") {
            let site = Site {
                unit,
                span: method.span,
            }
            .first_line();
            found.push(of_callers(
                unit.qualified_name(id),
                site,
                !admits_all(unit, method),
            ));
        }
    }
    found.extend(module.exprs().filter_map(|(id, _)| registered(unit, id)));
    found
}

fn of_callers(name: String, site: Site<'_>, limits_callers: bool) -> Grant<'_> {
    Grant {
        name,
        site,
        limits_callers,
        limits_records: false,
    }
}

fn admits_all(unit: &Unit, function: &Function) -> bool {
    match *function.statements() {
        [.., Stmt::Return(Some(result))] if !function.statements().iter().any(branches) => {
            matches!(unit.module[result], Expr::Const(Literal::Bool(true)))
        }
        _ => false,
    }
}

fn branches(stmt: &Stmt) -> bool {
    let mut has_block = false;
    stmt.parts(&mut |part| has_block |= matches!(part, Part::Block(_)));
    has_block
}

/// `AddPolicy("Admin", p => p.RequireRole("Admin"))` and `Gate::define("edit", fn ($user) => …)`.
fn registered(unit: &Unit, call: ExprId) -> Option<Grant<'_>> {
    let (link, _) = code::link(&unit.module, call)?;
    let [name, rule] = link.args else { return None };
    let limits_callers = match (&*link.name, &unit.module[rule.value]) {
        ("AddPolicy", _) => {
            let rule = unit.code_of(rule.value);
            !rule.contains("RequireAuthenticatedUser") || rule.matches("Require").count() > 1
        }
        ("define", &Expr::Lambda(id)) => !admits_all(unit, &unit.module[id]),
        _ => return None,
    };
    let name = code::text(&unit.module, name.value).unwrap_or(unit.code_of(name.value));
    Some(of_callers(
        name.to_owned(),
        unit.site_of(call),
        limits_callers,
    ))
}

/// `can :manage, Post, user_id: user.id if user`
fn abilities<'a>(unit: &'a Unit, method: &Function) -> Vec<Grant<'a>> {
    let (module, mut found) = (&unit.module, Vec::new());
    // Any other method is called only for some users.
    let mut is_past_test = method.kind != FunctionKind::Constructor;
    for stmt in method.statements() {
        stmt.parts(&mut |part| match part {
            Part::Block(block) => is_past_test |= matches!(block.last(), Some(Stmt::Return(_))),
            Part::Expr(_) => {}
        });
        module.walk(Part::Block(std::slice::from_ref(stmt)), |call, expr| {
            let link = matches!(expr, Expr::Call { .. }).then(|| code::link(module, call));
            if let Some(Some((link, _))) = link
                && let [action, subject, conditions @ ..] = link.args
                && &*link.name == "can"
            {
                let [action, subject] =
                    [action, subject].map(|arg| without_spaces(unit.code_of(arg.value)));
                found.push(Grant {
                    name: format!("can {action}, {subject}"),
                    site: unit.site_of(call),
                    limits_callers: is_past_test || branches(stmt),
                    limits_records: !conditions.is_empty(),
                });
            }
        });
    }
    found
}
