//! The class that a Razor file stands for. Its directives and `@code` are the members, and its
//! markup is the module's body, which sees them.

use std::time::Instant;

use super::razor::route_names;
use super::scanner::{Kind, Tag, first_word};
use super::unescaped;
use crate::syntax::excerpt::Excerpt;
use crate::syntax::ir::{Expr, ExprId, Module, Span, Symbol};
use crate::syntax::{Builder, Unparsed, csharp};

/// Placeholders, since no grammar would parse the IR's own names.
const BODY: &str = "__vetdiff_body";
const TEMPLATE: &str = "__vetdiff_template";

pub(super) fn lower(
    text: &str,
    tags: &[Tag],
    deadline: Option<Instant>,
) -> Result<Module, Unparsed> {
    let module = program(text, tags).lower(&csharp::LANGUAGE, "cs", deadline)?;
    let mut b = Builder::resume(text, module);
    let render = (b.module.functions()).find(|(_, function)| &*function.name == BODY);
    if let Some((id, _)) = render {
        let function = b.function_mut(id);
        function.span = Span::default();
        b.module.body = function.body.take().unwrap_or_default();
    }
    let exprs: Vec<_> = b.module.exprs().map(|(id, _)| id).collect();
    for id in exprs {
        if let Some(expr) = respelled(&mut b, id) {
            b.module[id] = expr;
        }
    }
    fill_from_client(&mut b, text, tags);
    Ok(b.module)
}

fn program(text: &str, tags: &[Tag]) -> Excerpt {
    let mut program = Excerpt::default();
    let directives = |program: &mut Excerpt, word: &str, before: &str, after: &str| {
        for tag in directives(text, tags, word) {
            wrap(program, text, tag, before, after);
        }
    };
    directives(&mut program, "using", "using ", ";\n");
    program.write("class Page : ", 0);
    directives(&mut program, "inherits", "", ", ");
    program.write(&format!("{TEMPLATE} {{\n"), 0);
    directives(&mut program, "model", "", " Model;\n");
    directives(&mut program, "inject", "", ";\n");

    let (mut open, mut body) = (Vec::new(), Vec::new());
    let mut members = Vec::new();
    for tag in tags {
        if matches!(tag.kind, Kind::Macro | Kind::Scope) {
            open.push(tag);
        }
        match open.first().map(|outermost| outermost.kind) {
            Some(Kind::Macro) => members.push(*tag),
            _ => body.push(*tag),
        }
        if tag.kind == Kind::End && open.pop().is_some_and(|open| open.kind == Kind::Macro) {
            add_members(&mut program, text, &std::mem::take(&mut members));
        }
    }
    program.write(&format!("void {BODY}() {{\n"), 0);
    body.iter().for_each(|tag| add(&mut program, text, tag));
    program.write("\n}}", text.len() as u32);
    program
}

fn directives<'t>(text: &str, tags: &'t [Tag], word: &str) -> Vec<&'t Tag> {
    let is_it = |tag: &&Tag| tag.kind == Kind::Use && text[tag.names.range()] == *word;
    tags.iter().filter(is_it).collect()
}

/// `@code { … }` without its braces, or `@helper Row(string a) { … }` as a method.
fn add_members(program: &mut Excerpt, text: &str, block: &[Tag]) {
    let [opening, inside @ .., _] = block else {
        return;
    };
    let mut inside = inside.to_vec();
    if &text[opening.names.range()] == "helper" {
        program.write("void ", opening.span.start);
    } else if let Some(last) = inside.len().checked_sub(1) {
        inside[last].code.end = inside[last].code.end.saturating_sub(1);
        inside[0].code.start += 1;
    }
    inside.iter().for_each(|tag| add(program, text, tag));
}

fn add(program: &mut Excerpt, text: &str, tag: &Tag) {
    match tag.kind {
        Kind::Code => wrap(program, text, tag, "", "\n"),
        Kind::Print if !text[tag.code.range()].contains('(') => {}
        Kind::Print | Kind::RawCode(_) => wrap(program, text, tag, "_ = ", "\n;"),
        Kind::Include => {
            let name = text[tag.names.range()].escape_default();
            let comma = if tag.code.is_empty() { "" } else { ", " };
            let call = format!("Html.Partial(\"{name}\"{comma}");
            wrap(program, text, tag, &call, ");");
        }
        Kind::Scope => program.write("() => {", tag.span.start),
        Kind::End => program.write("}", tag.span.start),
        _ => {}
    }
}

fn wrap(program: &mut Excerpt, text: &str, tag: &Tag, before: &str, after: &str) {
    program.write(before, tag.span.start);
    program.copy(text, tag.code);
    program.write(after, tag.span.end);
}

/// What the expression means in a page, if that is not what it means elsewhere.
fn respelled(b: &mut Builder<'_>, id: ExprId) -> Option<Expr> {
    let is_named = |expr: ExprId, name: &str| b.module.name(expr).as_deref() == Some(name);
    let at = b.module.span(id);
    match b.module[id] {
        Expr::Name(name) if &*name == TEMPLATE => Some(Expr::Name("<template>".into())),
        // What the controller put there is a variable of the template.
        Expr::Field(bag, name) if is_named(bag, "ViewBag") => Some(Expr::Name(name)),
        Expr::Index(bag, key) if is_named(bag, "ViewData") => {
            let name = b.text(b.module.span(key)).strip_prefix('"')?;
            Some(Expr::Name(Symbol::new(name.strip_suffix('"')?)))
        }
        Expr::Cast(value, ref ty) if is_named(ty.name, "MarkupString") => {
            let output = unescaped(b, at, "MarkupString");
            let call = b.call(at, output, [value]);
            Some(b.module[call].clone())
        }
        _ => None,
    }
}

/// A component's fields hold what `@bind` reads from a form, and what the route's template names.
fn fill_from_client(b: &mut Builder<'_>, text: &str, tags: &[Tag]) {
    let bound = tags.iter().filter(|tag| tag.kind == Kind::Set);
    let bound = bound.map(|tag| (first_word(&text[tag.code.range()]).0, tag.span, "<bound>"));
    let routed = directives(text, tags, "page")
        .into_iter()
        .flat_map(|tag| route_names(text, tag.code).map(|name| (name, tag.code, "<route>")));
    let Some(&page) = b.module.top_classes.first() else {
        return;
    };
    for (name, at, source) in bound.chain(routed) {
        let input = b.name(at, source);
        let mut fields = b.class_mut(page).fields.iter_mut();
        if let Some(field) = fields.find(|field| field.name.eq_ignore_ascii_case(name)) {
            field.value = Some(input);
        }
    }
}
