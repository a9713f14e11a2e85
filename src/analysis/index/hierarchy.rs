//! Which classes extend which, and so which methods a call may dispatch to.

use rustc_hash::FxHashSet;

use super::corpus::{Corpus, File};
use super::lexicon::Term;
use super::listing::Extent;
use super::{Index, Unit, last_name};
use crate::analysis::limits::Limit;
use crate::syntax::folder_of;
use crate::syntax::ir::{ClassId, FuncId, Function};

type Method<'a> = (&'a Unit, FuncId);

impl<'a> Index<'a> {
    /// The methods with a body that stand in for `method` in the descendants of `class`, nearest first.
    pub fn overrides(
        self,
        (unit, class): (&'a Unit, ClassId),
        (home, method): Method<'a>,
    ) -> Vec<Method<'a>> {
        let (class, method) = (&unit.module[class], &home.module[method]);
        let is_structural = unit.traits().structural_interfaces;
        if is_structural && !class.is_interface {
            return Vec::new();
        }
        let corpus = self
            .side
            .corpus(Some(unit.language), folder_of(&unit.path), Extent::Project);
        let (family, mut paths) = match is_structural {
            true => {
                let names = class
                    .methods
                    .iter()
                    .map(|&id| Term::new(&unit.module[id].name));
                let files =
                    implementers(&corpus, Term::new(&method.name), &names.collect::<Vec<_>>());
                (
                    FxHashSet::default(),
                    corpus.nearest_first(files.into_iter(), &unit.path),
                )
            }
            false => {
                let (family, mut files) = descendants(&corpus, corpus.hash(&class.name));
                files.retain(|file| file.lexicon.has(Term::new(&method.name)));
                (family, corpus.nearest_first(files.into_iter(), &unit.path))
            }
        };
        // A script or a test is in no corpus.
        if !paths.contains(&unit.path) {
            paths.push(unit.path.clone());
        }
        let stands_in = |other: &Unit, candidate: &Function| {
            let descends = |id: ClassId| {
                let mut bases = other.module[id]
                    .bases
                    .iter()
                    .filter_map(|ty| last_name(&other.module, ty.name));
                bases.any(|base| base == class.name || family.contains(&corpus.hash(&base)))
            };
            let fits = !other.traits().overloads && !is_structural
                || candidate.params.len() == method.params.len();
            other.same_name(candidate.name, method.name)
                && candidate.body.is_some()
                && fits
                && candidate
                    .class
                    .map_or(is_structural && candidate.receiver.is_some(), descends)
        };
        let units = paths.iter().filter_map(|path| self.side.needed_unit(path));
        let methods = units.flat_map(|other| {
            let functions = other.module.functions();
            let found = functions.filter(|(_, candidate)| stands_in(other, candidate));
            found.map(|(id, _)| (other, id)).collect::<Vec<_>>()
        });
        Limit::Overrides.take(methods).collect()
    }
}

/// The hashes of a class and of all that may descend from it, and the files of the latter.
fn descendants(corpus: &Corpus, class: u32) -> (FxHashSet<u32>, Vec<&File>) {
    let (mut family, mut files, mut pending) =
        (FxHashSet::from_iter([class]), Vec::new(), vec![class]);
    while let Some(base) = pending.pop() {
        for (class, file) in corpus.subclasses(base) {
            files.push(file);
            pending.extend(family.insert(class).then_some(class));
        }
    }
    (family, files)
}

/// The files that declare `method` in the packages that declare most of its interface. A type
/// may get the rest from one that it embeds.
fn implementers<'c>(corpus: &'c Corpus, method: Term, interface: &[Term]) -> Vec<&'c File> {
    let packages = |&name: &Term| {
        corpus
            .declaring(name)
            .map(|file| folder_of(&file.path))
            .collect()
    };
    let packages: Vec<FxHashSet<_>> = interface.iter().map(packages).collect();
    let has_enough = |file: &&File| {
        let declared = packages
            .iter()
            .filter(|folders| folders.contains(folder_of(&file.path)));
        2 * declared.count() > interface.len()
    };
    corpus.declaring(method).filter(has_enough).collect()
}
