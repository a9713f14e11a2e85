//! All the specs of one language, as a tree of paths with rows at its nodes.

use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::{Binding, CallbackParam, Condition, Entry, File, Paths, Segment, rows, segments};
use crate::syntax::ir::Symbol;
use crate::syntax::{LANGUAGES, Language};

/// A path that some row mentions. A value's library type is a set of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathId(u32);

#[derive(Clone, Copy)]
pub enum Row {
    Source(&'static rows::Source),
    Decorator(&'static Entry),
    Registration(&'static Entry),
    Parameter(&'static super::Parameter),
    Sink(&'static rows::Sink),
    Store(&'static rows::Store),
    Sanitizer(&'static rows::Sanitizer),
    Propagator(&'static rows::Propagator),
    Operation(&'static rows::Operation),
    Callback(&'static rows::Callback),
    Guard(&'static rows::Guard),
    Restriction(&'static super::Restriction),
    Exit(&'static rows::Exit),
    State(&'static rows::State),
    Middleware(&'static super::Middleware),
    Misuse(&'static rows::Misuse),
}

#[derive(Default)]
struct Node {
    parent: Option<(PathId, Segment)>,
    is: Vec<PathId>,
    rows: Vec<Row>,
    has_any_member: bool,
    /// Whether a source lies at or below it.
    holds_input: bool,
}

/// The built-in paths, which every library has under the same numbers.
const BUILT_IN: [&str; 10] = [
    "?",
    "<global>",
    "<string>",
    "<number>",
    "<boolean>",
    "<list>",
    "<map>",
    "<regex>",
    "<function>",
    "<error>",
];

impl PathId {
    pub const ROOT: Self = Self(0);
    pub const UNKNOWN: Self = Self(1);
    pub const GLOBAL: Self = Self(2);
    pub const STRING: Self = Self(3);
    pub const NUMBER: Self = Self(4);
    pub const BOOLEAN: Self = Self(5);
    pub const LIST: Self = Self(6);
    pub const MAP: Self = Self(7);
    pub const REGEX: Self = Self(8);
    pub const FUNCTION: Self = Self(9);
    pub const ERROR: Self = Self(10);

    pub fn is_built_in(self) -> bool {
        self.0 as usize <= BUILT_IN.len()
    }
}

type Spec = (&'static str, &'static str, &'static File);

/// The repository's rows come first, so they win where the first row that applies is used.
fn read_specs(language: &Language, extra: &'static [(String, String)]) -> Vec<Spec> {
    let own = extra
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()));
    let specs = own.chain(super::built_in::of(language).iter().copied());
    let read = |(name, text)| {
        let file = super::read(name, text)
            .ok()
            .filter(|file| file.language.get_ref() == language.name)?;
        Some((name, text, &*Box::leak(Box::new(file))))
    };
    specs.filter_map(read).collect()
}

pub struct Library {
    nodes: Vec<Node>,
    edges: FxHashMap<(PathId, Segment), PathId>,
    /// The paths that rows name as text and the engine looks up as it runs.
    named: FxHashMap<&'static str, PathId>,
    latest_start: (&'static str, PathId),
    ignores_case: bool,
    /// The specs that it was built from, each with its name and its text.
    specs: Vec<Spec>,
    /// Entries that are recognised by the function alone.
    pub entries: Vec<&'static Entry>,
    pub access: super::AccessRows,
}

impl Library {
    /// The embedded specs of `language` and those of `extra` that are for it. A library is built
    /// once and kept, so that a process can analyse many changes.
    pub fn load(language: &'static Language, extra: &[(String, String)]) -> &'static Library {
        type Key = (&'static str, Vec<(String, String)>);
        static LOADED: LazyLock<Mutex<FxHashMap<Key, &'static OnceLock<Library>>>> =
            LazyLock::new(Mutex::default);

        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = *loaded
            .entry((language.name, extra.to_vec()))
            .or_insert_with(|| Box::leak(Box::default()));
        drop(loaded);
        slot.get_or_init(|| {
            let extra = &*extra.to_vec().leak();
            let platform = LANGUAGES
                .into_iter()
                .find(|other| other.name == language.family());
            let platform = platform.unwrap_or(language);
            let mut library =
                Self::build(read_specs(platform, extra), language.traits.ignores_case);
            if platform.name != language.name {
                library.extend(read_specs(language, extra));
            }
            library
        })
    }

    /// Adds rows that come before those of the platform. Its paths keep their numbers, so a value
    /// keeps its types on its way from one language to the other.
    fn extend(&mut self, specs: Vec<Spec>) {
        let inherited: Vec<_> = self.nodes.iter().map(|node| node.rows.len()).collect();
        specs.iter().for_each(|(.., file)| self.add(file));
        for (node, count) in self.nodes.iter_mut().zip(inherited) {
            node.rows.rotate_left(count);
        }
        self.specs.extend(specs);
        self.mark_input();
    }

    fn build(specs: Vec<Spec>, ignores_case: bool) -> Self {
        let mut library = Self {
            nodes: vec![Node::default()],
            edges: FxHashMap::default(),
            named: FxHashMap::default(),
            latest_start: ("", PathId::ROOT),
            ignores_case,
            specs: specs.clone(),
            entries: Vec::new(),
            access: super::AccessRows::default(),
        };
        for path in BUILT_IN {
            library.insert(path);
        }
        specs.iter().for_each(|(.., file)| library.add(file));
        library.mark_input();
        library
    }

    fn add(&mut self, file: &'static File) {
        for row in &file.types {
            let types: Vec<_> = row.is.iter().map(|path| self.insert(path)).collect();
            for path in row.at.iter() {
                let id = self.insert(path);
                self.nodes[id.0 as usize].is.extend(&types);
            }
        }
        macro_rules! attach {
            ($($rows:ident => $kind:ident [$($conditions:ident),*],)*) => {$(
                for row in &file.$rows {
                    self.attach(&row.at, Row::$kind(row));
                    $(self.name_conditions(&row.$conditions);)*
                }
            )*};
        }
        attach! {
            source => Source [when, unless],
            parameter => Parameter [when, unless],
            sink => Sink [when, unless],
            store => Store [],
            sanitizer => Sanitizer [when, unless],
            propagator => Propagator [when, unless],
            operation => Operation [when, unless],
            callback => Callback [when, unless],
            guard => Guard [when, unless],
            restriction => Restriction [],
            exit => Exit [when],
            state => State [when, unless],
            middleware => Middleware [],
            misuse => Misuse [when, unless],
        }
        for entry in &file.entry {
            self.attach(&entry.decorator, Row::Decorator(entry));
            self.attach(&entry.registered, Row::Registration(entry));
            self.name_conditions(&entry.when);
            self.name_conditions(&entry.unless);
            entry
                .method_of
                .iter()
                .chain(entry.param_type.iter())
                .for_each(|path| self.name(path));
            entry
                .returns
                .iter()
                .chain(&entry.finishes)
                .for_each(|path| self.name(path.as_str()));
            if entry.is_by_function_alone() {
                self.entries.push(entry);
            }
        }
        let of_entries = file
            .entry
            .iter()
            .flat_map(|entry| entry.params.iter().chain(&entry.rest));
        let of_callbacks = file
            .callback
            .iter()
            .flat_map(|row| &row.params)
            .filter_map(|param| match param {
                CallbackParam::Holds(binding) => Some(binding),
                _ => None,
            });
        for binding in of_entries
            .chain(of_callbacks)
            .chain(file.parameter.iter().map(|row| &row.holds))
        {
            if let Binding::Typed(path) = binding {
                self.name(path);
            }
        }
        self.access.add(file);
    }

    fn attach(&mut self, paths: &'static Paths, row: Row) {
        for path in paths.iter() {
            // An out-parameter's row belongs to the function, however it is written.
            let writes = matches!(row, Row::Source(source) if source.to.is_some());
            let id = self.insert(path.strip_suffix("()").filter(|_| writes).unwrap_or(path));
            self.nodes[id.0 as usize].rows.push(row);
        }
    }

    fn name_conditions(&mut self, conditions: &'static [Condition]) {
        for paths in conditions
            .iter()
            .filter_map(|condition| condition.is.as_ref())
        {
            paths.iter().for_each(|path| self.name(path));
        }
    }

    fn name(&mut self, path: &'static str) {
        let id = self.insert(path);
        self.named.insert(path, id);
    }

    fn insert(&mut self, path: &'static str) -> PathId {
        let Some((start, last)) = path.rsplit_once('.') else {
            return self.insert_below(PathId::ROOT, path);
        };
        // Most paths differ from the one before only in their last name.
        if self.latest_start.0 != start {
            self.latest_start = (start, self.insert_below(PathId::ROOT, start));
        }
        self.insert_below(self.latest_start.1, last)
    }

    fn insert_below(&mut self, start: PathId, path: &str) -> PathId {
        segments(path, self.ignores_case)
            .into_iter()
            .fold(start, |parent, segment| {
                *self.edges.entry((parent, segment)).or_insert_with(|| {
                    self.nodes[parent.0 as usize].has_any_member |= segment == Segment::AnyMember;
                    self.nodes.push(Node {
                        parent: Some((parent, segment)),
                        ..Node::default()
                    });
                    PathId(self.nodes.len() as u32 - 1)
                })
            })
    }

    fn mark_input(&mut self) {
        for index in 0..self.nodes.len() {
            let is_source = |row: &Row| match row {
                Row::Source(source) => source.kind == rows::SourceKind::Remote,
                _ => false,
            };
            let mut next = self.nodes[index]
                .rows
                .iter()
                .any(is_source)
                .then_some(index);
            while let Some(node) = next.map(|index| &mut self.nodes[index]) {
                node.holds_input = true;
                next = node.parent.map(|(parent, _)| parent.0 as usize);
            }
        }
    }

    /// A path that only a language built on this one knows has no rows here.
    fn node(&self, id: PathId) -> &Node {
        static UNKNOWN: LazyLock<Node> = LazyLock::new(Node::default);
        self.nodes.get(id.0 as usize).unwrap_or_else(|| &UNKNOWN)
    }

    /// A path that a row names in a condition, a binding or `returns`.
    pub fn named(&self, path: &str) -> Option<PathId> {
        self.named.get(path).copied()
    }

    /// `id` and everything that it also is.
    pub fn with_supertypes(&self, id: PathId) -> Vec<PathId> {
        let mut types = vec![id];
        self.close(&mut types);
        types
    }

    fn close(&self, types: &mut Vec<PathId>) {
        let mut done = 0;
        while let Some(&id) = types.get(done) {
            for &other in &self.node(id).is {
                if !types.contains(&other) {
                    types.push(other);
                }
            }
            done += 1;
        }
    }

    /// Where one step leads from any of `types`.
    pub fn step(&self, types: &[PathId], segment: Segment) -> Vec<PathId> {
        let mut next = self.own_step(types, segment);
        self.close(&mut next);
        next
    }

    /// The same, without what those paths also are.
    pub fn own_step(&self, types: &[PathId], segment: Segment) -> Vec<PathId> {
        let segment = match segment {
            Segment::Member(name) if self.ignores_case => Segment::Member(name.lower_case()),
            _ => segment,
        };
        let mut next: Vec<_> = types
            .iter()
            .filter_map(|&id| self.edges.get(&(id, segment)))
            .copied()
            .collect();
        if let Segment::Member(_) = segment {
            let open = types.iter().filter(|&&id| self.node(id).has_any_member);
            next.extend(open.filter_map(|&id| self.edges.get(&(id, Segment::AnyMember))));
        }
        next
    }

    pub fn member(&self, types: &[PathId], name: Symbol) -> Vec<PathId> {
        self.step(types, Segment::Member(name))
    }

    /// Whether nothing but a `*` leads from `types` to this member.
    pub fn has_only_as_any_member(&self, types: &[PathId], name: Symbol) -> bool {
        let is_any = |&id: &PathId| matches!(self.node(id).parent, Some((_, Segment::AnyMember)));
        let members = self.own_step(types, Segment::Member(name));
        !members.is_empty() && members.iter().all(is_any)
    }

    /// The types of a dotted name, such as a module's.
    pub fn resolve(&self, dotted: Symbol) -> Vec<PathId> {
        if !dotted.contains('.') {
            return self.member(&[PathId::ROOT], dotted);
        }
        let mut types = vec![PathId::ROOT];
        for part in dotted.split('.') {
            types = self.member(&types, Symbol::new(part));
            if types.is_empty() {
                break;
            }
        }
        types
    }

    pub fn rows<'l>(&'l self, types: &'l [PathId]) -> impl Iterator<Item = (PathId, Row)> + 'l {
        types
            .iter()
            .flat_map(|&id| self.node(id).rows.iter().map(move |&row| (id, row)))
    }

    /// Whether input can be read from a value of these types, as from a request.
    pub fn holds_input(&self, types: &[PathId]) -> bool {
        types.iter().any(|&id| self.node(id).holds_input)
    }

    /// Whether a `[[type]]` row says what the value at any of these paths is.
    pub fn is_typed(&self, types: &[PathId]) -> bool {
        types.iter().any(|&id| !self.node(id).is.is_empty())
    }

    /// The path as a spec writes it.
    pub fn path_of(&self, id: PathId) -> String {
        let Some((parent, segment)) = self.node(id).parent else {
            return String::new();
        };
        let (start, dot) = (
            self.path_of(parent),
            if parent == PathId::ROOT { "" } else { "." },
        );
        match segment {
            Segment::Member(name) => format!("{start}{dot}{name}"),
            Segment::AnyMember => format!("{start}{dot}*"),
            Segment::Call => start + "()",
            Segment::Element => start + "[]",
            Segment::Assign => start + "=",
        }
    }

    /// What follows the longest start of `path` that some row mentions.
    pub fn unknown_tail<'p>(&self, path: &'p str) -> &'p str {
        let is_known = |start: &str| {
            let step = |types: Vec<PathId>, segment| self.step(&types, segment);
            !segments(start, self.ignores_case)
                .into_iter()
                .fold(vec![PathId::ROOT], step)
                .is_empty()
        };
        let ends = path
            .match_indices('.')
            .map(|(at, _)| at)
            .chain([path.len()]);
        &path[ends
            .take_while(|&end| is_known(&path[..end]))
            .last()
            .unwrap_or(0)..]
    }

    /// The spec and the line in which the row is written.
    pub fn place_of(&self, row: &rows::Sink) -> Option<String> {
        self.specs.iter().find_map(|(name, text, file)| {
            let position = file.sink.iter().position(|own| std::ptr::eq(own, row))?;
            let table = toml::de::DeTable::parse(text).ok()?.into_inner();
            let written = table
                .get("sink")?
                .get_ref()
                .as_array()?
                .get(position)?
                .span();
            Some(format!("{name}:{}", super::line_at(text, written.start)))
        })
    }

    /// The last name in the path.
    pub fn last_name(&self, id: PathId) -> Symbol {
        match self.node(id).parent {
            Some((_, Segment::Member(name))) => name,
            Some((parent, _)) => self.last_name(parent),
            None => Symbol::default(),
        }
    }
}
