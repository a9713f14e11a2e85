//! The worklist that finds what a change affects: the code that it left alone and may have made unsafe.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};

use super::behaviour::Behaviour;
use super::flaw::Analyses;
use super::focus::{Focus, overlaps};
use super::{declarations, second_order};
use crate::analysis::domain::stores::Place;
use crate::analysis::entries::{role, routing};
use crate::analysis::eval::Evaluator;
use crate::analysis::index::{Definition, Project, Side, Site, Unit, User, Version, has_name};
use crate::analysis::limits::Limit;
use crate::change::ChangedFile;
use crate::syntax::ir::{FuncId, Symbol};
use crate::threads;

enum Item<'a> {
    /// It does worse than it did, so its users may too, and theirs.
    Weakened(Definition<'a>),
    /// Its users must be run again, though they offer their own callers nothing new.
    Redeclared(Definition<'a>, Limit),
    /// A key or a column that changed code writes or reads.
    Store(Place, &'a Unit),
    /// A file to run whole: it renders a changed template, or a changed route leads to it.
    File(String),
}

pub struct Worklist<'a> {
    head: Side<'a>,
    base: Side<'a>,
    pending: VecDeque<Item<'a>>,
    pub focus: Focus,
    /// The files to analyse next.
    due: BTreeSet<String>,
    /// One for each side, so that a caller's summary builds on its callee's.
    evaluators: Option<(Evaluator<'a>, Evaluator<'a>)>,
    weakened: FxHashSet<(u32, FuncId)>,
    middleware: Vec<Symbol>,
    places: Vec<Place>,
    compared: usize,
    rerouted: usize,
    /// The unchanged files that were read, and their size for each limit.
    read: FxHashSet<u32>,
    nodes: FxHashMap<Limit, usize>,
}

impl<'a> Worklist<'a> {
    /// Starts from the changed files, whose analyses are `head`.
    pub fn new(project: &'a Project<'a>, code: &[&ChangedFile], head: &Analyses<'a>) -> Self {
        let mut list = Self {
            head: project.side(Version::Head),
            base: project.side(Version::Base),
            pending: VecDeque::new(),
            focus: Focus::default(),
            due: BTreeSet::new(),
            evaluators: None,
            weakened: FxHashSet::default(),
            middleware: Vec::new(),
            places: Vec::new(),
            compared: 0,
            rerouted: 0,
            read: FxHashSet::default(),
            nodes: FxHashMap::default(),
        };
        for file in code.iter().filter(|file| !file.hunks.is_empty()) {
            let analysis = head
                .get(&file.path)
                .filter(|analysis| analysis.stopped.is_none());
            if let Some((analysis, unit)) =
                analysis.and_then(|it| Some((it, list.head.unit(&file.path)?)))
            {
                list.add_changed(file, unit, &analysis.handlers);
            }
        }
        // A flow that starts in an unchanged file may have been there before any changed file used it.
        let flaws = head
            .values()
            .flat_map(|analysis| &analysis.flaws)
            .filter(|flaw| flaw.can_be_shown(project.options));
        let sources = flaws.filter_map(|flaw| Some(&flaw.input.as_ref()?.source.unit.path));
        let sources = sources.filter(|path| !head.contains_key(*path));
        list.pending.extend(sources.cloned().map(Item::File));
        for path in &list.head.renderers().files {
            if list.can_read(Limit::AffectedNodes)
                && let Some(unit) = list.head.unit(path)
            {
                list.count(unit, Limit::AffectedNodes);
                list.pending.push_back(Item::File(path.clone()));
            }
        }
        list
    }

    fn add_changed(&mut self, file: &ChangedFile, unit: &'a Unit, handlers: &FxHashSet<FuncId>) {
        let first = self.pending.len();
        let is_test = role::looks_like_test(self.head, unit);
        if is_test && crate::test_paths::is_left_out_of_builds(&unit.path) {
            return;
        }
        for (id, function) in unit
            .module
            .functions()
            .filter(|(id, _)| overlaps(file, unit, *id))
        {
            let takes_next = function
                .params
                .last()
                .is_some_and(|last| &*last.name == "next");
            if !handlers.contains(&id) {
                // A test is called by its runner, with nothing.
                if (function.parent.is_none() || !function.name.is_empty())
                    && !(is_test && function.params.is_empty())
                {
                    self.add_if_weakened(unit, id);
                }
            } else if takes_next && !function.name.is_empty() && file.base.is_some() {
                self.middleware.push(function.name);
                self.pending.push_back(Item::Redeclared(
                    Definition::function(unit, id),
                    Limit::Routers,
                ));
            }
        }
        if !is_test {
            let named = |name| Definition::named(unit, name);
            let settings = declarations::changed_settings(file, unit).into_iter();
            self.pending.extend(settings.map(named).map(Item::Weakened));
            let redeclared = declarations::redeclared(self.base, file, unit).into_iter();
            self.pending.extend(
                redeclared.map(|name| Item::Redeclared(named(name), Limit::DeclarationUsers)),
            );
        } else if self.pending.len() > first && !role::is_imported_by_product(self.head, unit) {
            self.pending.truncate(first);
        }
    }

    /// Adds what only analysis shows: the routes and the stored values that the change touches.
    pub fn add_findings_of(&mut self, head: &Analyses<'a>) {
        let project = self.head.project;
        for (place, unit) in second_order::changed_places(project, head) {
            if !self
                .places
                .iter()
                .any(|known| known.is_searched_with(place))
                && Limit::StoredPlaces.has_room(self.places.len())
            {
                self.places.push(place);
                self.pending.push_back(Item::Store(place, unit));
            }
        }
        let is_affected = |route: Site<'a>| {
            routing::is_changed(project, route)
                || self
                    .middleware
                    .iter()
                    .any(|name| has_name(route.code(), name))
        };
        let routes = head.values().flat_map(|analysis| &analysis.routed);
        let files: BTreeSet<_> = routes
            .filter(|(route, _)| is_affected(*route))
            .map(|(_, unit)| &unit.path)
            .collect();
        for path in files
            .into_iter()
            .filter(|path| !self.focus.whole.contains(*path))
        {
            if Limit::ReroutedFiles.has_room(self.rerouted) {
                self.rerouted += 1;
                self.pending.push_back(Item::File(path.clone()));
            }
        }
    }

    /// Works through the list, and gives the files that it found.
    pub fn drain(&mut self) -> BTreeSet<String> {
        while let Some(item) = self
            .pending
            .pop_front()
            .filter(|_| self.head.project.stop_reason().is_none())
        {
            match item {
                Item::Weakened(definition) => self.follow_weakened(&definition),
                Item::Redeclared(definition, limit) => {
                    for user in limit.take(self.head.index().users(&definition)) {
                        self.add_user(&definition, &user);
                    }
                }
                Item::Store(place, unit) => self.follow_store(place, unit),
                Item::File(path) => self.add_whole(path),
            }
        }
        std::mem::take(&mut self.due)
    }

    fn follow_weakened(&mut self, definition: &Definition<'a>) {
        let mut users = self.head.index().users(definition);
        while self.can_read(Limit::AffectedNodes)
            && let Some(user) = users.next()
        {
            if user.unit != definition.unit && role::looks_like_test(self.head, user.unit) {
                continue;
            }
            self.add_user(definition, &user);
            for id in user.functions() {
                if Limit::AffectedFunctions.has_room(self.compared) {
                    self.compared += 1;
                    self.add_if_weakened(user.unit, id);
                }
            }
        }
    }

    fn add_user(&mut self, definition: &Definition<'a>, user: &User<'a>) {
        self.count(user.unit, Limit::AffectedNodes);
        self.focus
            .names
            .extend(definition.names_in(self.head.index(), user.unit));
        self.due.insert(user.unit.path.clone());
    }

    fn follow_store(&mut self, place: Place, unit: &'a Unit) {
        self.add_whole(unit.path.clone());
        let users = self
            .head
            .index()
            .near_files_naming(unit, &place.spellings());
        for path in Limit::StoreUsers.take(users) {
            if self.can_read(Limit::StoreNodes)
                && let Some(user) = self.head.unit(&path)
            {
                self.count(user, Limit::StoreNodes);
                self.add_whole(path);
            }
        }
    }

    fn add_whole(&mut self, path: String) {
        if self.focus.whole.insert(path.clone()) {
            self.due.insert(path);
        }
    }

    fn can_read(&self, limit: Limit) -> bool {
        limit.has_room(self.nodes.get(&limit).copied().unwrap_or_default())
    }

    fn count(&mut self, unit: &Unit, limit: Limit) {
        if self.head.project.change.file(&unit.path).is_none() && self.read.insert(unit.id) {
            *self.nodes.entry(limit).or_default() += unit.module.node_count();
        }
    }

    fn add_if_weakened(&mut self, unit: &'a Unit, id: FuncId) {
        if unit.module[id].body.is_none()
            || self.weakened.contains(&(unit.id, id))
            || self.head.project.stop_reason().is_some()
        {
            return;
        }
        match threads::contain(|| self.is_weakened(unit, id)) {
            Some(true) => {
                self.weakened.insert((unit.id, id));
                self.pending
                    .push_back(Item::Weakened(Definition::function(unit, id)));
            }
            Some(false) => {}
            None => self.evaluators = None,
        }
    }

    fn is_weakened(&mut self, unit: &'a Unit, id: FuncId) -> bool {
        let (head, base) = (self.head, self.base);
        let (now, then) = self
            .evaluators
            .get_or_insert_with(|| (Evaluator::new(head, unit), Evaluator::new(base, unit)));
        // A request calls a handler, and no code does.
        if now.is_entry_point(unit, id) {
            return false;
        }
        let behaviour = |evaluator: &mut Evaluator<'a>, unit: &'a Unit, id: FuncId| {
            Behaviour::of(
                &evaluator.summarise(unit, id),
                Site {
                    unit,
                    span: unit.module[id].span,
                },
            )
        };
        let current = behaviour(now, unit, id);
        match counterpart(base, unit, id) {
            Some((old, old_id)) => current.is_worse_than(&behaviour(then, old, old_id)),
            None => current.is_worse_than_absence(),
        }
    }
}

/// The same function in the base: of that name, and if possible with as many parameters.
fn counterpart<'a>(base: Side<'a>, unit: &'a Unit, id: FuncId) -> Option<(&'a Unit, FuncId)> {
    let Some(file) = base.project.change.file(&unit.path) else {
        return Some((unit, id));
    };
    let old = base.unit(file.base_path())?;
    let (function, name) = (&unit.module[id], unit.qualified_name(id));
    let namesakes = old
        .functions_named(function.name)
        .iter()
        .filter(|&&other| old.qualified_name(other) == name);
    let same =
        namesakes.min_by_key(|&&other| old.module[other].params.len() != function.params.len())?;
    Some((old, *same))
}
