//! Rules that protect or open paths, and settings that protect every route.

use super::{is_below, join_paths, methods_in};
use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::reader::Reader;
use crate::analysis::access::{code, guards};
use crate::analysis::index::{Site, Unit};
use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;
use crate::syntax::folders_above;
use crate::syntax::ir::{Entry, Expr, ExprId, Span, Symbol};
use crate::words::{has_word, is_among};

pub const EVERYWHERE: &str = "/**";

/// A file that sets a rule for the whole application has one of these words.
const WORDS: [&str; 10] = [
    "DEFAULT_PERMISSION_CLASSES",
    "LoginRequiredMiddleware",
    "anyRequest",
    "antMatchers",
    "requestMatchers",
    "anyExchange",
    "APP_GUARD",
    "useGlobalGuards",
    "FallbackPolicy",
    "ShiroFilterFactoryBean",
];

#[derive(Clone)]
pub struct PathRule {
    /// The pattern, or the check where it applies everywhere.
    pub span: Span,
    pub pattern: String,
    pub method: Option<String>,
    pub check: ExprId,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `router.use(…)`, which reaches routes through their router.
    Router,
    /// Every rule that fits applies.
    Setting,
    /// The default of the views that declare no permissions of their own.
    ViewDefault,
    /// The first rule that fits decides.
    Ordered,
    /// A list of the paths for which a file's middleware runs.
    Matcher,
    /// A list of the paths that some check leaves out.
    Exemption,
}

impl PathRule {
    fn new(span: Span, pattern: &str, check: ExprId, form: Form) -> Self {
        Self {
            span,
            pattern: pattern.to_owned(),
            method: None,
            check,
            form,
        }
    }

    pub(super) fn of_router(span: Span, below: &str, check: ExprId) -> Self {
        Self::new(
            span,
            &join_paths(below.trim_end_matches('*'), "**"),
            check,
            Form::Router,
        )
    }

    pub fn fits(&self, method: &str, path: &str) -> bool {
        let is_open_ended = self.pattern.ends_with(['*', ')']);
        let own: Vec<_> = self.pattern.trim_end_matches('/').split('/').collect();
        let parts: Vec<_> = path.trim_end_matches('/').split('/').collect();
        let is_part = |(own, part): (&&str, &&str)| own == part || own.starts_with(['*', '{', ':']);
        let fits = match is_open_ended {
            true => is_below(path, &self.pattern),
            false => own.len() == parts.len() && own.iter().zip(&parts).all(is_part),
        };
        fits && self.method.as_ref().is_none_or(|own| method.contains(own))
    }

    pub fn checks<'a>(&self, reader: &Reader<'a>, unit: &'a Unit) -> Vec<Check<'a>> {
        let (module, name) = (&unit.module, code::name(&unit.module, self.check));
        let own = |kind, span| vec![Check::new(kind, Site { unit, span }, name)];
        let mut checks = match self.form {
            Form::Exemption => own(Kind::Public, self.span),
            Form::Matcher => own(Kind::Identity, module.span(self.check)),
            Form::Ordered if code::text(module, self.check).is_none() => {
                let span = module.span(self.check);
                let start = span.start + unit.code(span).rfind(&*name).unwrap_or_default() as u32;
                let kind = guards::middleware_kind(&name).unwrap_or(Kind::Rights);
                own(kind, Span { start, ..span })
            }
            // Shiro's chain of filters: `"authc, roles[admin]"`.
            Form::Ordered => {
                let kinds = [
                    ("roles perms", Kind::Rights),
                    ("authc user", Kind::Identity),
                ];
                let found = kinds
                    .into_iter()
                    .find(|(words, _)| has_word(unit.code_of(self.check), words));
                own(
                    found.map_or(Kind::Public, |(_, kind)| kind),
                    module.span(self.check),
                )
            }
            _ if unit
                .code_of(self.check)
                .contains("AuthorizationPolicyBuilder") =>
            {
                own(Kind::Identity, module.span(self.check))
            }
            _ => guards::of_expr(reader, unit, self.check, 0),
        };
        // These find out who is calling, and refuse nobody.
        checks.retain(|check| {
            !is_among(
                &check.name,
                "AuthenticationMiddleware SessionMiddleware SecurityMiddleware initialize session",
            )
        });
        checks
    }
}

pub fn read(unit: &Unit) -> Vec<PathRule> {
    let (module, mut rules) = (&unit.module, Vec::new());
    for (id, expr) in module.exprs() {
        match expr {
            Expr::Call { .. } => rules.extend(of_call(unit, id)),
            Expr::Map(entries) => {
                for entry in entries {
                    if let &Entry::Pair(key, value) = entry {
                        let name = code::text(module, key).unwrap_or_default();
                        let is_global =
                            name != "useClass" || unit.code_of(id).contains("APP_GUARD");
                        rules.extend(
                            of_setting(unit, name, value)
                                .into_iter()
                                .filter(|_| is_global && name != "middleware"),
                        );
                    }
                }
            }
            _ => rules.extend(
                code::assignment(module, id)
                    .into_iter()
                    .flat_map(|(name, value)| of_setting(unit, &name, value)),
            ),
        }
    }
    rules.sort_by_key(|rule| rule.span.start);
    rules
}

/// `requestMatchers("/admin/**").hasRole("ADMIN")`, `filters.put("/a/**", "anon")` and `app.useGlobalGuards(…)`.
fn of_call(unit: &Unit, call: ExprId) -> Vec<PathRule> {
    let module = &unit.module;
    let Some((link, receiver)) = code::link(module, call) else {
        return Vec::new();
    };
    if Guess::GlobalCheckCall.fits(&link.name) {
        let checks = match has_word(&link.name, "csrf") {
            true => vec![call],
            false => link.positional().collect(),
        };
        return checks
            .into_iter()
            .map(|check| PathRule::new(module.span(check), EVERYWHERE, check, Form::Setting))
            .collect();
    }
    if let [path, filter] = link.args
        && &*link.name == "put"
        && let (Some(pattern), Some(name)) = (
            code::text(module, path.value),
            code::text(module, filter.value),
        )
        && pattern.starts_with('/')
        && has_word(name, "anon authc user roles perms")
    {
        return vec![PathRule::new(
            module.span(path.value),
            pattern,
            filter.value,
            Form::Ordered,
        )];
    }
    // Spring's Kotlin DSL: `authorize("/admin/**", hasRole("ADMIN"))`.
    if let [.., path, check] = link.args
        && &*link.name == "authorize"
        && receiver.is_none()
        && let Some(pattern) = match unit.code_of(path.value) {
            "anyRequest" | "anyExchange" => Some(EVERYWHERE),
            _ => code::text(module, path.value).filter(|pattern| pattern.starts_with('/')),
        }
        && has_word(
            &code::name(module, check.value),
            "permit deny authenticated has",
        )
    {
        let method = link.args.first().filter(|_| link.args.len() > 2);
        return vec![PathRule {
            method: method.and_then(|arg| methods_in(unit.code_of(arg.value))),
            ..PathRule::new(module.span(path.value), pattern, check.value, Form::Ordered)
        }];
    }
    let Some((matcher, _)) = receiver.and_then(|receiver| code::link(module, receiver)) else {
        return Vec::new();
    };
    if !Guess::PathMatcher.fits(&matcher.name)
        || !has_word(&link.name, "permit deny authenticated has access anonymous")
    {
        return Vec::new();
    }
    let (methods, patterns): (Vec<_>, Vec<_>) = matcher
        .positional()
        .partition(|&arg| unit.code_of(arg).contains("Method."));
    let method = methods
        .first()
        .and_then(|&arg| methods_in(unit.code_of(arg)));
    let rule = |span, pattern: &str| PathRule {
        method: method.clone(),
        ..PathRule::new(span, pattern, call, Form::Ordered)
    };
    let listed = patterns.iter().map(|&arg| {
        let pattern = code::path_text(unit, arg)
            .unwrap_or_else(|| format!("{{{}}}", code::brief(unit.code_of(arg))));
        rule(module.span(arg), &pattern)
    });
    let end = module.span(call).end;
    listed
        .chain(matcher.args.is_empty().then(|| {
            rule(
                Span {
                    start: end.saturating_sub(1),
                    end,
                },
                EVERYWHERE,
            )
        }))
        .collect()
}

fn of_setting(unit: &Unit, name: &str, value: ExprId) -> Vec<PathRule> {
    let module = &unit.module;
    let items = || code::items(module, value).into_iter();
    let paths = || {
        items().filter_map(|item| {
            Some((
                item,
                code::text(module, item).filter(|text| text.starts_with('/'))?,
            ))
        })
    };
    if Guess::GlobalCheckList.fits(name) && name != "middleware" {
        let form = if has_word(name, "permission") {
            Form::ViewDefault
        } else {
            Form::Setting
        };
        // `MIDDLEWARE += […]` names itself.
        let own = match module[value] {
            Expr::Binary(_, _, added) => code::items(module, added),
            _ => items().collect(),
        };
        own.into_iter()
            .map(|item| PathRule::new(module.span(item), EVERYWHERE, item, form))
            .collect()
    } else if name == "matcher" && has_word(unit.module_name(), "middleware proxy") {
        let authenticates =
            |name: &str| Guess::IdentityCheck.fits(name) || has_word(name, "gettoken getsession");
        let check = module
            .exprs()
            .find(|(_, expr)| matches!(expr, Expr::Name(name) if authenticates(name)));
        let rule = |(item, pattern)| {
            Some(PathRule::new(
                module.span(item),
                pattern,
                check?.0,
                Form::Matcher,
            ))
        };
        paths().filter_map(rule).collect()
    } else if matches!(module[value], Expr::List(_))
        && Guess::OpenList.fits(name)
        && has_word(name, "path paths url urls routes endpoints whitelist")
    {
        let exempts = Guess::IdentityCheck.fits(name)
            || Guess::IdentityCheck.fits(&unit.path)
            || has_word(&unit.path, "middleware security");
        paths()
            .filter(|_| exempts)
            .map(|(item, pattern)| PathRule::new(module.span(item), pattern, item, Form::Exemption))
            .collect()
    } else {
        Vec::new()
    }
}

/// The rules of the whole application that `unit` belongs to.
pub fn rules_around<'a>(reader: &Reader<'a>, unit: &'a Unit) -> Vec<(&'a Unit, PathRule)> {
    let mut paths = match unit.path.contains("app/") || unit.path.contains("pages/") {
        true => folders_above(&unit.path)
            .flat_map(|folder| {
                ["middleware.ts", "middleware.js", "proxy.ts"]
                    .map(|name| join_paths(folder, name)[1..].to_owned())
            })
            .collect(),
        false => Vec::new(),
    };
    paths.retain(|path| unit.traits().explicit_exports && reader.side.unit(path).is_some());
    // Other frameworks have no such settings, and the search would cost an index of the whole project.
    let has_settings = |module: Symbol| has_word(&module, "django restframework nestjs");
    if is_among(unit.language.family(), "java csharp") || unit.imported_modules().any(has_settings)
    {
        let named = reader
            .side
            .index()
            .files_naming(unit, &WORDS.map(str::to_owned));
        paths.extend(Limit::Routers.take(named));
    }
    let units = paths.iter().filter_map(|path| reader.side.unit(path));
    let rules = units.flat_map(|home| {
        let rules = reader.outline(home).routes.rules.clone();
        rules
            .into_iter()
            .filter(|rule| rule.form != Form::Router)
            .map(move |rule| (home, rule))
    });
    rules.collect()
}

/// The checks that these rules put before a path. `is_view` says that its handler takes the default permissions.
pub fn applying<'a>(
    reader: &Reader<'a>,
    rules: &[(&'a Unit, PathRule)],
    method: &str,
    path: &str,
    is_view: bool,
) -> Vec<Check<'a>> {
    let (mut checks, mut is_decided) = (Vec::new(), false);
    for (unit, rule) in rules.iter().filter(|(_, rule)| rule.fits(method, path)) {
        let applies = match rule.form {
            Form::Ordered => !std::mem::replace(&mut is_decided, true),
            Form::ViewDefault => is_view,
            _ => true,
        };
        if applies {
            checks.extend(
                rule.checks(reader, unit)
                    .into_iter()
                    .filter(|check| check.kind != Kind::Unknown),
            );
        }
    }
    checks
}
