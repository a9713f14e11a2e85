//! Finding each of the head's subjects again in the base, and telling whether it changed.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::subject::{Form, Subject};
use crate::analysis::index::Unit;
use crate::analysis::specs::Guess;
use crate::change::ChangedFile;
use crate::syntax::ir::{ClassId, Span};

/// A subject as it was, if it was there, and as it is.
pub type Paired<'l, 'a> = (Option<&'l Subject<'a>>, &'l Subject<'a>);

type Key<'a> = fn(&Subject<'a>) -> Option<String>;

/// Each subject of the head, with the one that it was in the base.
pub fn paired<'l, 'a>(
    file: &ChangedFile,
    old: &'l [Subject<'a>],
    new: &'l [Subject<'a>],
) -> Vec<Paired<'l, 'a>> {
    let by_name = |subject: &Subject<'a>| {
        Some(format!(
            "{}{:?}",
            subject.name,
            subject
                .route()
                .map(|route| (&route.router.prefix, &route.path))
        ))
    };
    let by_bare_name = |subject: &Subject<'a>| Some(subject.name.clone());
    // Any number of routers may be mounted at the root, so a path does not tell mounts apart.
    let by_path = |subject: &Subject<'a>| match &subject.form {
        Form::Route(route) => Some(route.full_path()),
        _ => None,
    };
    let keys: [Key<'a>; 3] = [by_name, by_bare_name, by_path];
    let mut pairs: Vec<_> = new.iter().map(|after| (None, after)).collect();
    let mut unpaired: Vec<_> = old.iter().collect();
    for key in keys {
        let key =
            |subject: &Subject<'a>| Some((std::mem::discriminant(&subject.form), key(subject)?));
        let mut waiting = FxHashMap::<_, Vec<_>>::default();
        for (index, (before, after)) in pairs.iter().enumerate() {
            if let Some(key) = key(after).filter(|_| before.is_none()) {
                waiting.entry(key).or_default().push(index);
            }
        }
        // A function is listed after those that are written in it.
        for namesakes in waiting.values_mut() {
            namesakes.sort_by_key(|&index| pairs[index].1.site.span.start);
        }
        unpaired.retain(|&before| {
            let Some(namesakes) = key(before)
                .and_then(|key| waiting.get_mut(&key))
                .filter(|all| !all.is_empty())
            else {
                return true;
            };
            let line = file.head_line_of(before.site.line());
            let next = namesakes.partition_point(|&index| pairs[index].1.site.line() < line);
            let around = next.saturating_sub(1)..namesakes.len().min(next + 1);
            let nearest = around
                .min_by_key(|&at| pairs[namesakes[at]].1.site.line().abs_diff(line))
                .unwrap_or_default();
            pairs[namesakes.remove(nearest)].0 = Some(before);
            false
        });
    }
    pairs
}

/// Tells whether a subject's own file has changed what protects it. One side has one of these.
#[derive(Default)]
pub struct Signatures {
    classes: FxHashMap<ClassId, u64>,
}

impl Signatures {
    pub fn of(&mut self, subject: &Subject<'_>) -> u64 {
        let (unit, mut hasher) = (subject.site.unit, FxHasher::default());
        let module = &unit.module;
        let function = match &subject.form {
            Form::Function(id) => Some(&module[*id]),
            Form::Route(route) => route.inline_handler(unit).map(|id| &module[id]),
            _ => None,
        };
        let class = match subject.form {
            Form::Class(id) => Some(id),
            _ => function.and_then(|function| function.class),
        };
        let of_class = |id: ClassId| {
            let methods = module[id].methods.iter().map(|&method| &module[method]);
            let ordinary = methods.filter(|method| !Guess::BeforeMethod.fits(&method.name));
            hash_outside(unit, module[id].span, ordinary.map(|method| method.span))
        };
        class
            .map(|id| *self.classes.entry(id).or_insert_with(|| of_class(id)))
            .hash(&mut hasher);
        match subject.form {
            Form::TopLevel => {
                let functions = module.functions().map(|(_, function)| function.span);
                let declared = functions.chain(module.classes().map(|(_, class)| class.span));
                hash_outside(unit, Span::of(0..unit.text.as_str().len()), declared)
                    .hash(&mut hasher);
            }
            Form::Class(_) => {}
            _ => subject.extent().code().hash(&mut hasher),
        }
        if let Some(route) = subject.route() {
            let path = route.full_path();
            let middleware = route
                .router
                .middleware_for(&path)
                .chain(route.middleware.iter().copied());
            middleware.for_each(|expr| unit.code_of(expr).hash(&mut hasher));
            path.hash(&mut hasher);
        }
        // `GET = withAuth(…)`
        let nameless = function.filter(|function| function.name.is_empty());
        nameless
            .map(|function| unit.text.line(*unit.lines(function.span).start()))
            .hash(&mut hasher);
        hasher.finish()
    }
}

fn hash_outside(unit: &Unit, whole: Span, holes: impl Iterator<Item = Span>) -> u64 {
    let mut holes: Vec<_> = holes.filter(|hole| whole.contains(*hole)).collect();
    holes.sort_unstable();
    let (mut start, mut hasher) = (whole.start, FxHasher::default());
    for hole in holes.into_iter().chain([Span::empty(whole.end)]) {
        let between = unit.code(Span {
            start,
            end: hole.start.max(start),
        });
        between
            .split_whitespace()
            .for_each(|word| word.hash(&mut hasher));
        start = start.max(hole.end);
    }
    hasher.finish()
}
