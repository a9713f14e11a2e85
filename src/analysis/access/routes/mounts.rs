//! What stands above a router: the prefix and the middleware that it gets where it is mounted.

use super::{Mount, Router, join_paths};
use crate::analysis::access::code;
use crate::analysis::access::reader::Reader;
use crate::analysis::access::resolve::Target;
use crate::analysis::index::{Declared, Definition, Unit};
use crate::analysis::limits::Limit;
use crate::syntax::ir::{Expr, ExprId, Symbol};
use crate::words::words;

#[derive(Clone, Default)]
pub struct Mounting<'a> {
    pub prefix: String,
    /// Each piece of middleware, with the whole path below which it applies.
    pub middleware: Vec<(String, &'a Unit, ExprId)>,
}

pub fn above<'a>(
    reader: &Reader<'a>,
    unit: &'a Unit,
    router: &Router,
    depth: usize,
) -> Option<Mounting<'a>> {
    if router.is_application || !Limit::MountDepth.has_room(depth) {
        return None;
    }
    let through = |home: &'a Unit, own: &Router| {
        let mut above = reader.above(home, own, depth + 1).unwrap_or_default();
        let middleware = own
            .middleware
            .iter()
            .map(|(below, expr)| (join_paths(&above.prefix, below), home, *expr));
        above.middleware.extend(middleware.collect::<Vec<_>>());
        above.prefix = join_paths(&above.prefix, &own.prefix);
        above
    };
    // `from . import blueprint`
    if let Some(Declared::Import(import)) = unit.declared(router.name) {
        let home = reader
            .side
            .unit(&reader.side.locate(unit, import.module)?)?;
        let outline = reader.outline(home);
        let own = outline
            .routes
            .routers
            .iter()
            .find(|own| Some(own.name) == import.member)?;
        return Some(through(home, own));
    }
    let index = reader.side.index();
    let function = router
        .function
        .filter(|&id| !unit.module[id].name.is_empty());
    let callers = function.into_iter().flat_map(|id| {
        let definition = Definition::function(unit, id);
        let users = index.users(&definition);
        Limit::Routers
            .take(users)
            .map(|user| user.unit)
            .collect::<Vec<_>>()
    });
    let importers = std::iter::once(()).flat_map(|()| Limit::Routers.take(index.importers(unit)));
    let by_name = std::iter::once(())
        .filter(|()| unit.path.ends_with("urls.py"))
        .flat_map(|()| {
            let paths = index
                .files_naming(unit, &["include".to_owned()])
                .into_iter();
            Limit::Routers
                .take(paths.filter(|path| path.ends_with("urls.py")))
                .filter_map(|path| reader.side.unit(&path))
        });
    let mut homes = std::iter::once(unit)
        .chain(callers)
        .chain(importers)
        .chain(by_name);
    homes.find_map(|home| {
        let outline = reader.outline(home);
        let mut mounts = outline.routes.mounts.iter();
        let mount = mounts.find(|mount| leads_to(reader, home, mount, unit, router))?;
        Some(through(home, &mount.router))
    })
}

fn leads_to<'a>(
    reader: &Reader<'a>,
    home: &'a Unit,
    mount: &Mount,
    unit: &'a Unit,
    router: &Router,
) -> bool {
    let module = &home.module;
    let name = code::name(module, mount.target);
    let function = router
        .function
        .map(|id| unit.module[id].name)
        .filter(|name| !name.is_empty());
    if Some(name) == function
        && (home != unit || mount.router.function != router.function)
        && (home == unit
            || !matches!(module[mount.target], Expr::Field(..))
            || router
                .function
                .is_some_and(|id| unit.module[id].receiver.is_some()))
    {
        return true;
    }
    if home == unit {
        return !name.is_empty() && name == router.name && mount.router.name != name;
    }
    // Finding the file that an import names costs less than reading it.
    let imported = match code::text(module, mount.target) {
        Some(text) => Some(Symbol::new(text)),
        None => code::library_path(home, mount.target).map(|path| Symbol::new(&path)),
    };
    let names_it = imported.is_some_and(|path| {
        let parent = path.rsplit_once('.').map(|(parent, _)| Symbol::new(parent));
        let mut modules = [Some(path), parent].into_iter().flatten();
        modules.any(|path| {
            reader
                .side
                .locate(home, path)
                .is_some_and(|found| *found == *unit.path)
        })
    });
    // `this.apiRouter.router`, in a file that imports `ApiRouter`
    let mut parts = home.code_of(mount.target).split('.');
    let is_named_after_it = unit.traits().explicit_exports
        && parts.any(|part| {
            part.eq_ignore_ascii_case(unit.module_name()) && words(part).nth(1).is_some()
        });
    let resolves_to_it = || {
        let target = reader.resolver().target(home, mount.target);
        matches!(target, Some(Target::Function((found, _))) if found == unit)
    };
    names_it || is_named_after_it || Some(name) == function && resolves_to_it()
}
