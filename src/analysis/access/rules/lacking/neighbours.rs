//! A new file of routes that has no checks, where the files beside it do.

use super::is_convention;
use crate::analysis::access::check::Kind;
use crate::analysis::access::protected::{Protected, Reach};
use crate::analysis::access::reader::Reader;
use crate::analysis::access::rules::issue::{self, Issue, Place};
use crate::analysis::access::subject::Subject;
use crate::analysis::index::Unit;
use crate::analysis::limits::Limit;
use crate::syntax::{Tree, extension, folder_of};
use crate::words::{has_word, quoted};

const MIN_GUARDED_FILES: usize = 3;

/// `first` is the file's first route that has no reason to be open.
pub fn unguarded_file<'a>(reader: &Reader<'a>, first: &Subject<'a>) -> Option<Issue<'a>> {
    let unit = first.site.unit;
    let is_new = reader
        .side
        .project
        .change
        .file(&unit.path)
        .is_some_and(|file| file.base.is_none());
    if first.route().is_none()
        || !is_new
        || has_word(&unit.path, "public auth login health demo example* common")
    {
        return None;
    }
    let paths = files_beside(reader, unit);
    let units = Limit::Neighbours
        .take(&paths)
        .filter_map(|path| reader.side.unit(path));
    let usual = units.filter_map(|other| usual_check(reader, other));
    let (with, without): (Vec<_>, Vec<_>) = usual.partition(Option::is_some);
    let with: Vec<_> = with.into_iter().flatten().collect();
    if with.len() < MIN_GUARDED_FILES || !is_convention(with.len(), without.len()) {
        return None;
    }
    let (kind, level) = (
        with.iter().map(|(kind, _)| *kind).min()?,
        strength(&first.protected(reader, Reach::Project)),
    );
    if level >= Some(kind) {
        return None;
    }
    let (rule, what) = if level.is_some() {
        (issue::AUTHORIZATION, "a check of rights")
    } else {
        (issue::AUTHENTICATION, "a check")
    };
    let message = format!(
        "Neither {} nor any other route of this file has {what}, while most routes of {} files beside it have one. Are they meant to be open?",
        quoted(&first.name),
        with.len()
    );
    let mut issue = Issue::new(
        rule,
        &first.name,
        Place::Head(first.site.first_line()),
        message,
        issue::MAY_BE_OPEN,
    );
    let shown = with.iter().take(MIN_GUARDED_FILES);
    issue.related = shown
        .map(|(_, route)| (route.site.first_line(), "this route has a check".to_owned()))
        .collect();
    Some(issue)
}

/// The other files of its folder or, for an `index` file, those of the folders beside its own.
fn files_beside(reader: &Reader<'_>, unit: &Unit) -> Vec<String> {
    let (folder, name) = unit.path.rsplit_once('/').unwrap_or(("", &unit.path));
    let is_index = has_word(
        name.split('.').next().unwrap_or_default(),
        "index init route",
    );
    let parent = if is_index { folder_of(folder) } else { folder };
    let path = |entry: &String| match is_index {
        true => format!("{parent}/{entry}/{name}"),
        false => format!("{parent}/{entry}"),
    };
    let paths = reader
        .side
        .list(parent)
        .iter()
        .map(path)
        .map(|path| path.trim_start_matches('/').to_owned())
        .collect::<Vec<_>>();
    let is_other = |path: &String| {
        *path != unit.path && extension(path) == extension(name) && reader.side.is_file(path)
    };
    paths.into_iter().filter(is_other).collect()
}

/// `None` for a file without routes. Otherwise the check that most of them have, with one such route.
fn usual_check<'a>(reader: &Reader<'a>, unit: &'a Unit) -> Option<Option<(Kind, Subject<'a>)>> {
    let outline = reader.outline(unit);
    let routes = outline
        .routes
        .routes
        .iter()
        .map(|route| Subject::of_route(unit, route));
    let mut levels: Vec<_> = routes
        .map(|route| (strength(&route.protected(reader, Reach::File)), route))
        .collect();
    levels.sort_by_key(|(level, _)| *level);
    let (level, route) = levels.into_iter().nth(outline.routes.routes.len() / 2)?;
    Some(level.map(|level| (level, route)))
}

fn strength(protected: &Protected<'_>) -> Option<Kind> {
    let kinds = protected.guards.iter().map(|check| check.kind);
    kinds.filter(|kind| kind.is_about_caller()).max()
}
