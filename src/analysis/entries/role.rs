//! What part a file plays in its project: a test, a developer's tool, or code that nobody installs.

use crate::analysis::index::{Side, Unit};
use crate::analysis::specs::Guess;
use crate::syntax::{Tree, folders_above, join_path};
use crate::test_paths::{
    is_in_served_folder, is_left_out_of_builds, is_test_path, rust, serves_tests,
    uses_test_framework,
};

/// How many files of a folder, and of those below it, are tried for one that is a test.
const SAMPLED_FILES: usize = 40;

/// Whether the file is named as a test, is one or serves one, and is not served by a convention.
/// It is still product code if [`is_imported_by_product`], which costs more to know.
pub fn looks_like_test(side: Side<'_>, unit: &Unit) -> bool {
    let path = unit.path.as_str();
    if path.ends_with(".rs")
        && serves_tests(path)
        && rust::is_test_module(path, |parent| side.read(parent))
    {
        return true;
    }
    if !is_test_path(path) || is_left_out_of_builds(path) {
        return is_left_out_of_builds(path);
    }
    let mut entries = unit.library.entries.iter().filter(|entry| entry.exported);
    let is_route_file =
        entries.any(|entry| entry.file.as_ref().is_some_and(|file| file.is_match(path)));
    let runs_when_requested = unit.conventions().files_are_served && !unit.module.body.is_empty();
    match uses_test_framework(path, unit.text.as_str()) {
        _ if is_route_file => false,
        true => !(runs_when_requested && is_in_served_folder(path)),
        false => !runs_when_requested && is_among_tests(side, path),
    }
}

/// A helper or a sample uses no framework itself, but lies in a folder of files that do.
fn is_among_tests(side: Side<'_>, path: &str) -> bool {
    let named_for_tests =
        folders_above(path).filter(|folder| is_test_path(&format!("{folder}/file")));
    let Some(top) = named_for_tests.last() else {
        return false;
    };
    side.holds_tests(top, || {
        let (mut pending, mut tried) = (std::collections::VecDeque::from([top.to_owned()]), 0);
        while let Some(folder) = pending.pop_front().filter(|_| tried < SAMPLED_FILES) {
            for path in side
                .list(&folder)
                .iter()
                .filter_map(|name| join_path(&folder, name))
            {
                if side.is_folder(&path) {
                    pending.push_back(path);
                } else if tried < SAMPLED_FILES && crate::syntax::Language::of(&path).is_some() {
                    tried += 1;
                    if side
                        .read(&path)
                        .is_some_and(|text| uses_test_framework(&path, &text))
                    {
                        return true;
                    }
                }
            }
        }
        false
    })
}

pub fn is_imported_by_product<'a>(side: Side<'a>, unit: &'a Unit) -> bool {
    let is_product = |other: &Unit| !looks_like_test(side, other);
    !is_left_out_of_builds(&unit.path) && side.index().importers(unit).any(is_product)
}

pub fn is_test<'a>(side: Side<'a>, unit: &'a Unit) -> bool {
    looks_like_test(side, unit) && !is_imported_by_product(side, unit)
}

/// Whether it imports a library that gives it requests, or has a function shaped like a handler.
pub fn may_serve_requests(unit: &Unit) -> bool {
    let library = unit.library;
    let mut functions = unit.module.functions();
    unit.imported_modules()
        .any(|module| library.holds_input(&library.resolve(module)))
        || functions.any(|(_, function)| {
            library
                .entries
                .iter()
                .any(|entry| entry.is_signature_of(function))
        })
}

/// Whether other people's code may call its public functions.
pub fn is_published(side: Side<'_>, unit: &Unit) -> bool {
    !is_tooling(&unit.path)
        && !unit
            .path
            .split('/')
            .any(|folder| Guess::PrivateFolder.fits(folder))
        && !is_private_package(side, unit)
}

/// Whether the file is a copy of another project's.
pub fn is_foreign(path: &str) -> bool {
    let mut folders = path.split('/').rev().skip(1);
    folders
        .clone()
        .any(|folder| Guess::ForeignFolder.fits(folder))
        || folders
            .clone()
            .any(|folder| Guess::AssetFolder.fits(folder))
            && folders.any(|folder| Guess::LibraryFolder.fits(folder))
}

/// Whether the file serves the project's own developers.
pub fn is_tooling(path: &str) -> bool {
    let file = path.rsplit('/').next().unwrap_or(path);
    Guess::ToolFile.fits(file)
        || path
            .split('/')
            .rev()
            .skip(1)
            .any(|folder| Guess::ToolFolder.fits(folder))
}

/// Whether the nearest package manifest says that nobody installs this code.
fn is_private_package(side: Side<'_>, unit: &Unit) -> bool {
    let nearest = |name| {
        folders_above(&unit.path).find_map(|folder| side.read_manifest(&join_path(folder, name)?))
    };
    let manifest = unit.conventions().package_manifest.and_then(nearest);
    manifest.is_some_and(|manifest| manifest["private"] == true)
}
