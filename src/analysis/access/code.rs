//! Reading the shape of an expression: its chain of calls, its constant text, its options.

use crate::analysis::index::{Declared, Unit, last_name};
use crate::syntax::ir::{Arg, ArgKind, Entry, Expr, ExprId, Literal, Module, Operator, Symbol};
use crate::words::{has_word, is_among};

/// One call of a chain such as `router.with(auth).get("/a", handler)`.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub name: Symbol,
    pub call: ExprId,
    pub args: &'a [Arg],
}

impl Link<'_> {
    pub fn positional(&self) -> impl DoubleEndedIterator<Item = ExprId> {
        let is_unnamed = |arg: &&Arg| !matches!(arg.kind, ArgKind::Named(name) if &*name != "&");
        self.args.iter().filter(is_unnamed).map(|arg| arg.value)
    }

    /// A named argument, or an entry of a map of options. `names` is separated by spaces.
    pub fn option(&self, module: &Module, names: &str) -> Option<ExprId> {
        self.args.iter().find_map(|arg| match arg.kind {
            ArgKind::Named(name) => is_among(&name, names).then_some(arg.value),
            _ => entry(module, arg.value, names),
        })
    }
}

/// The middleware that a route lists in an option, such as `dependencies` or `preHandler`.
pub fn listed_middleware(unit: &Unit, link: Link<'_>) -> Vec<ExprId> {
    let names = unit.library.access.middleware_options().iter();
    let mut lists: Vec<_> = names
        .filter_map(|name| link.option(&unit.module, name))
        .collect();
    lists.dedup();
    lists
}

/// The expression without what leaves its value as it is.
pub fn plain(module: &Module, mut expr: ExprId) -> ExprId {
    loop {
        match &module[expr] {
            Expr::Implicit { otherwise, .. } => expr = *otherwise,
            Expr::Cast(inner, _) => expr = *inner,
            _ => return expr,
        }
    }
}

/// The call that `expr` is, and its receiver.
pub fn link(module: &Module, expr: ExprId) -> Option<(Link<'_>, Option<ExprId>)> {
    let call = plain(module, expr);
    let Expr::Call { callee, args, .. } = &module[call] else {
        return None;
    };
    let receiver = match module[plain(module, *callee)] {
        Expr::Field(object, _) => Some(plain(module, object)),
        _ => None,
    };
    let name = name(module, *callee);
    Some((Link { name, call, args }, receiver))
}

/// What a chain starts from, and its calls in order.
pub fn chain(module: &Module, expr: ExprId) -> (Option<ExprId>, Vec<Link<'_>>) {
    let (mut root, mut links) = (Some(plain(module, expr)), Vec::new());
    while let Some((link, receiver)) = root.and_then(|root| link(module, root)) {
        links.push(link);
        root = receiver;
    }
    links.reverse();
    (root, links)
}

/// The last name in the expression, or none.
pub fn name(module: &Module, expr: ExprId) -> Symbol {
    last_name(module, plain(module, expr)).unwrap_or_default()
}

pub fn text(module: &Module, expr: ExprId) -> Option<&str> {
    match &module[plain(module, expr)] {
        Expr::Const(Literal::Str(text)) => Some(text),
        _ => None,
    }
}

/// A list's items, or the expression itself.
pub fn items(module: &Module, expr: ExprId) -> Vec<ExprId> {
    match &module[plain(module, expr)] {
        Expr::List(entries) => entries.iter().map(Entry::value).collect(),
        _ => vec![expr],
    }
}

pub fn texts(module: &Module, expr: ExprId) -> Vec<&str> {
    let items = items(module, expr).into_iter();
    items.filter_map(|item| text(module, item)).collect()
}

/// The value that a map has under one of `names`.
pub fn entry(module: &Module, map: ExprId, names: &str) -> Option<ExprId> {
    let (Expr::Map(entries) | Expr::List(entries)) = &module[plain(module, map)] else {
        return None;
    };
    entries.iter().find_map(|entry| match *entry {
        Entry::Pair(key, value) => is_among(text(module, key)?, names).then_some(value),
        _ => None,
    })
}

/// The variable that an expression sets, and to what.
pub fn assignment(module: &Module, expr: ExprId) -> Option<(Symbol, ExprId)> {
    match module[expr] {
        Expr::Declare { name, value, .. } => Some((name, value?)),
        Expr::Assign { target, value } => Some((name(module, target), value)),
        _ => None,
    }
}

/// What the file's top level first gives the variable that `expr` names.
pub fn initialiser(unit: &Unit, expr: ExprId) -> Option<ExprId> {
    let Expr::Name(name) = unit.module[plain(&unit.module, expr)] else {
        return None;
    };
    let first = *unit.initialisers.get(&name)?.first()?;
    assignment(&unit.module, first).map(|(_, value)| value)
}

/// A route's path, with `{name}` for each part that is not constant. `None` if it is no text.
pub fn path_text(unit: &Unit, expr: ExprId) -> Option<String> {
    let module = &unit.module;
    let constant = |expr| text(module, expr).or_else(|| text(module, initialiser(unit, expr)?));
    let part = |expr: ExprId| {
        path_text(unit, expr).unwrap_or_else(|| format!("{{{}}}", name(module, expr)))
    };
    match &module[plain(module, expr)] {
        Expr::Concat(parts) => Some(parts.iter().copied().map(part).collect()),
        Expr::Binary(Operator::Add, left, right) => Some(part(*left) + &part(*right)),
        Expr::List(_) => texts(module, expr).last().map(|&path| path.to_owned()),
        _ => constant(expr).map(str::to_owned),
    }
}

/// The library path that the expression names, as a spec writes it: `acme.auth.staff_only`.
pub fn library_path(unit: &Unit, expr: ExprId) -> Option<String> {
    match unit.module[plain(&unit.module, expr)] {
        Expr::Import(path) => Some(path.to_string()),
        Expr::Name(name) => Some(match unit.declared(name) {
            Some(Declared::Import(import)) => match import.member {
                Some(member) if &*member != "default" => format!("{}.{member}", import.module),
                _ => import.module.to_string(),
            },
            _ => match initialiser(unit, expr).map(|value| &unit.module[value]) {
                Some(Expr::Import(path)) => path.to_string(),
                _ => name.to_string(),
            },
        }),
        Expr::Field(object, name) => Some(format!("{}.{name}", library_path(unit, object)?)),
        Expr::Call { callee, .. } => library_path(unit, callee),
        _ => None,
    }
}

/// Code as one short line. A secret that is cut short would not be masked, so none is kept.
pub fn brief(code: &str) -> String {
    const MAX_CHARACTERS: usize = 70;
    let words: Vec<_> = code.split_whitespace().take(MAX_CHARACTERS).collect();
    let line = words.join(" ");
    let cut = line
        .char_indices()
        .nth(MAX_CHARACTERS)
        .map_or(line.len(), |(at, _)| at);
    let quotes: Vec<_> = line[..cut]
        .match_indices(['"', '\'', '`'])
        .map(|(at, _)| at)
        .collect();
    let end = match quotes[..] {
        [first, ..]
            if has_word(&line, "password secret basic key token") && !has_word(&line, "csrf") =>
        {
            first
        }
        [.., last] if cut < line.len() && quotes.len() % 2 == 1 => last,
        _ => cut,
    };
    format!(
        "{}{}",
        &line[..end],
        if end < line.len() { "…" } else { "" }
    )
}
