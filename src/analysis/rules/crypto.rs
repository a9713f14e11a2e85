//! Whether a weak hash or generator protects something, judged by the names around its result.

use rustc_hash::FxHashSet;

use crate::analysis::index::{Site, last_name, root_name};
use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Entry, Expr, ExprId, Module, Part, Stmt, Symbol};
use crate::words::{is_among, words};

/// How many assignments the result is followed through, and its neighbours are traced back.
const ROUNDS_FORWARD: usize = 3;
const ROUNDS_BACK: usize = 2;

struct Statement {
    expr: ExprId,
    names: Vec<Symbol>,
    assigned: Vec<Symbol>,
}

pub fn protects_something(site: Site<'_>) -> bool {
    let (unit, module) = (site.unit, &site.unit.module);
    let function = unit.function_at(site.span).map(|id| &module[id]);
    let all = simple_statements(
        module,
        function
            .and_then(|function| function.body.as_deref())
            .unwrap_or(&module.body),
    );
    let name = std::iter::successors(function, |function| function.parent.map(|id| &module[id]))
        .map(|function| function.name)
        .find(|name| !name.is_empty());
    let name = name.unwrap_or_default();
    let Some(own) = all
        .iter()
        .position(|&expr| module.span(expr).contains(site.span))
    else {
        return Guess::SecurityUse.fits(unit.text.lines(site.lines()));
    };
    if let Some(key) = key_of_entry(site, all[own]) {
        return Guess::SecurityUse.fits(key)
            || Guess::SecretEntry.fits(key) && Guess::SecurityUse.fits(&name);
    }
    // A field's name says what the value is for, whatever else its object holds.
    if let Expr::Assign { target, .. } = module[all[own]]
        && let Expr::Field(_, field) = module[target]
        && !names_secret(unit.code_of(all[own]))
    {
        return Guess::SecretEntry.fits(&field) && names_secret(&name);
    }
    let reach = Limit::PurposeStatements.value();
    let first = own.saturating_sub(reach);
    let statements: Vec<_> = all
        .iter()
        .skip(first)
        .take(2 * reach)
        .map(|&expr| describe(module, expr))
        .collect();
    let own = own - first;
    let says = |index: usize, guess: Guess| guess.fits(unit.code_of(statements[index].expr));
    if says(own, Guess::HarmlessUse) || Guess::HarmlessUse.fits(&name) {
        return false;
    }

    let mut related = FxHashSet::from_iter([own]);
    for _ in 0..ROUNDS_FORWARD {
        let results: Vec<_> = related
            .iter()
            .flat_map(|&index| statements[index].assigned.clone())
            .collect();
        related.extend((own..statements.len()).filter(|&index| {
            statements[index]
                .names
                .iter()
                .any(|name| results.contains(name))
        }));
    }
    if related.iter().any(|&index| {
        let code = unit.code_of(statements[index].expr);
        names_secret(code) || code.contains("SESSION[")
    }) || names_secret(&name)
    {
        return true;
    }
    if related.iter().any(|&index| says(index, Guess::HarmlessUse)) {
        return false;
    }
    for _ in 0..ROUNDS_BACK {
        let inputs: Vec<_> = related
            .iter()
            .flat_map(|&index| statements[index].names.clone())
            .collect();
        related.extend((0..statements.len()).filter(|&index| {
            statements[index]
                .assigned
                .iter()
                .any(|name| inputs.contains(name))
        }));
    }
    related.iter().any(|&index| says(index, Guess::Password))
}

/// Whether a name in the code is that of a secret, as `resetToken` is, and `tokenWidth` and
/// `anchorForToken` are not.
fn names_secret(code: &str) -> bool {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|name| {
            let subject: Vec<_> = words(name)
                .take_while(|word| !is_among(word, "for of by per"))
                .collect();
            let ends_in_secret = |end: usize| {
                let last = &subject[end.saturating_sub(2)..end];
                last.last()
                    .is_some_and(|word| Guess::SecurityUse.fits(word))
                    || Guess::SecurityUse.fits(&last.concat().to_lowercase())
            };
            let forms = subject
                .iter()
                .rev()
                .take_while(|word| Guess::FormWord.fits(word))
                .count();
            (subject.len() - forms..=subject.len()).any(ends_in_secret)
        })
}

/// The expressions that stand as statements or conditions, in order.
fn simple_statements(module: &Module, body: &[Stmt]) -> Vec<ExprId> {
    let mut found = Vec::new();
    let mut pending = vec![body];
    while let Some(block) = pending.pop() {
        for stmt in block {
            stmt.parts(&mut |part| match part {
                Part::Expr(expr) => found.push(expr),
                Part::Block(inner) => pending.push(inner),
            });
        }
    }
    found.sort_by_key(|&expr| module.span(expr).start);
    found
}

fn describe(module: &Module, expr: ExprId) -> Statement {
    let mut statement = Statement {
        expr,
        names: Vec::new(),
        assigned: Vec::new(),
    };
    module.walk(Part::Expr(expr), |_, inner| match *inner {
        Expr::Name(name) => statement.names.push(name),
        Expr::Declare { name, .. } => statement.assigned.push(name),
        Expr::Assign { target, .. } if matches!(module[target], Expr::Name(_)) => {
            statement.assigned.extend(root_name(module, target))
        }
        _ => {}
    });
    // `random.nextBytes(key)` and `digest.update(data)` change their operands.
    if let Expr::Call { callee, args, .. } = &module[expr]
        && last_name(module, *callee).is_some_and(|name| Guess::Mutator.fits(&name))
    {
        let operands = std::iter::once(*callee).chain(args.iter().map(|arg| arg.value));
        statement
            .assigned
            .extend(operands.filter_map(|operand| root_name(module, operand)));
    }
    statement
}

/// The innermost key under which the site's value is given. Its neighbours there
/// say nothing of it.
fn key_of_entry<'a>(site: Site<'a>, statement: ExprId) -> Option<&'a str> {
    let module = &site.unit.module;
    let holds = |value: ExprId| module.span(value).contains(site.span);
    let mut key = None;
    module.walk(Part::Expr(statement), |_, expr| {
        if let Expr::Map(entries) = expr {
            let own = entries.iter().find_map(|entry| match *entry {
                Entry::Pair(key, value) if holds(value) => Some(site.unit.code_of(key)),
                _ => None,
            });
            key = own.or(key);
        }
    });
    key
}
