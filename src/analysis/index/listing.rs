//! Which files of a language lie around a folder. No file is read for that.

use std::collections::VecDeque;
use std::sync::Arc;

use super::memo::Memo;
use super::{Side, Version};
use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;
use crate::change::EntryKind;
use crate::syntax::template::is_markup;
use crate::syntax::{Language, folders_above};
use crate::test_paths::{is_in_served_folder, is_left_out_of_builds, is_test_path};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Extent {
    Folder,
    Near,
    Project,
}

/// A side, a language's family or none for pages, and a folder.
pub(super) type Scope = (Version, Option<&'static str>, String);

pub(super) fn scope(side: Side<'_>, language: Option<&'static Language>, folder: &str) -> Scope {
    (
        side.version,
        language.map(Language::family),
        folder.to_owned(),
    )
}

pub(super) struct Listing {
    pub paths: Vec<String>,
    pub is_truncated: bool,
}

#[derive(Default)]
pub(super) struct Listings {
    around: Memo<(Scope, Extent), Arc<Listing>>,
    below: Memo<Scope, Arc<Listing>>,
}

impl Listings {
    /// The highest folder above this one that fits in the index. All below it share one corpus.
    pub fn top_of<'f>(
        &self,
        side: Side<'_>,
        language: Option<&'static Language>,
        folder: &'f str,
    ) -> &'f str {
        let ends = folder.match_indices('/').map(|(end, _)| end);
        let mut downwards = [0].into_iter().chain(ends).map(|end| &folder[..end]);
        let top = downwards.find(|top| !self.below(side, language, top).is_truncated);
        top.unwrap_or(folder)
    }

    pub fn around(
        &self,
        side: Side<'_>,
        language: Option<&'static Language>,
        folder: &str,
        extent: Extent,
    ) -> Arc<Listing> {
        let outwards = |limit| {
            Arc::new(walk(
                side,
                language,
                folders_above(&format!("{folder}/")),
                limit,
            ))
        };
        self.around
            .get((scope(side, language, folder), extent), || match extent {
                Extent::Folder => {
                    let entries = side.snapshot().list(folder).into_iter();
                    let mut paths: Vec<_> = entries.map(|(name, _)| join(folder, &name)).collect();
                    paths.retain(|path| is_in(language, path) && !is_left_out_of_builds(path));
                    Arc::new(Listing {
                        paths,
                        is_truncated: false,
                    })
                }
                Extent::Project if folder.is_empty() => self.below(side, language, folder),
                Extent::Project => outwards(Limit::IndexedFiles),
                Extent::Near => outwards(Limit::NearFiles),
            })
    }

    fn below(
        &self,
        side: Side<'_>,
        language: Option<&'static Language>,
        folder: &str,
    ) -> Arc<Listing> {
        let list = || Arc::new(walk(side, language, [folder], Limit::IndexedFiles));
        self.below.get(scope(side, language, folder), list)
    }
}

/// The product's files below each of `tops` in turn, each of which holds the one before it.
fn walk<'f>(
    side: Side<'_>,
    language: Option<&Language>,
    tops: impl IntoIterator<Item = &'f str>,
    limit: Limit,
) -> Listing {
    let (mut paths, mut walked, max) = (Vec::new(), None, limit.value());
    let is_product = |path: &str| {
        !is_test_path(path) || is_in_served_folder(path) && !is_left_out_of_builds(path)
    };
    let mut is_truncated = false;
    for top in tops {
        let (mut pending, mut folders, mut entries) = (VecDeque::from([top.to_owned()]), 0, 0);
        while let Some(folder) = pending.pop_front() {
            if paths.len() >= max || folders >= max || !Limit::ListedEntries.allows(entries) {
                is_truncated = true;
                break;
            }
            folders += 1;
            for (name, kind) in side.snapshot().list(&folder) {
                entries += 1;
                let path = join(&folder, &name);
                match kind {
                    EntryKind::File if is_in(language, &path) && is_product(&path) => {
                        paths.push(path)
                    }
                    EntryKind::Folder
                        if Some(path.as_str()) != walked && !Guess::ForeignFolder.fits(&name) =>
                    {
                        pending.push_back(path);
                    }
                    _ => {}
                }
            }
        }
        walked = Some(top);
    }
    is_truncated |= paths.len() > max;
    paths.truncate(max);
    Listing {
        paths,
        is_truncated,
    }
}

pub(super) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

fn is_in(language: Option<&Language>, path: &str) -> bool {
    let is_of_kind = match language {
        Some(language) => Language::of(path).is_some_and(|own| own.family() == language.family()),
        None => is_markup(path),
    };
    is_of_kind && !path.contains(".min.")
}
