//! The code that renders a template, found by the names that it may call it.

use std::collections::BTreeSet;

use memchr::memmem;
use rayon::prelude::*;

use super::lexicon::{Term, has_name};
use super::listing::Extent;
use super::{Side, Version};
use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;
use crate::change::ChangedFile;
use crate::syntax::template::{Dialect, is_blade, is_markup};
use crate::syntax::{LANGUAGES, Language, Tree, ViewRequest, folder_of};
use crate::test_paths::is_test_path;
use crate::words::has_word;

#[derive(Default)]
pub struct Renderers {
    /// The code that names one of the templates, or one that includes it, nearest first; then those
    /// of the latter that may read the request.
    pub files: Vec<String>,
    /// The templates for which no such code was found.
    pub unrendered: Vec<String>,
}

impl Renderers {
    /// Of the templates that may now print more of their variables unescaped.
    pub(super) fn of_change(head: Side<'_>) -> Self {
        // With no base, every file is analysed anyway.
        if !head.project.has_base() {
            return Self::default();
        }
        let base = head.project.side(Version::Base);
        let is_worse = |file: &&ChangedFile| {
            let before = || {
                file.base
                    .as_ref()
                    .and_then(|_| base.exposure(file.base_path()))
            };
            !file.hunks.is_empty()
                && !is_test_path(&file.path)
                && (head.exposure(&file.path))
                    .is_some_and(|now| now.may_exceed(&before().unwrap_or_default()))
        };
        let worse = head.project.change.files.iter().filter(is_worse);
        let templates: Vec<_> = worse.map(|file| file.path.as_str()).collect();
        match templates.first() {
            Some(first) => Self::find(head, folder_of(first), &templates),
            None => Self::default(),
        }
    }

    pub(super) fn find(side: Side<'_>, folder: &str, templates: &[&str]) -> Self {
        let mut all: BTreeSet<_> = templates.iter().map(|&path| path.to_owned()).collect();
        let (mut newest, mut includes) = (all.clone(), Vec::new());
        for depth in 0.. {
            if newest.is_empty() || !Limit::TemplateIncludes.has_room(depth) {
                break;
            }
            let found = naming(side, folder, &newest, Kind::Pages);
            newest = found
                .iter()
                .map(|(page, _)| page.clone())
                .filter(|page| all.insert(page.clone()))
                .collect();
            includes.extend(found);
        }
        let mut renders = naming(side, folder, &all, Kind::Programs);
        renders.extend(all.iter().filter_map(|template| {
            let views = Dialect::of_name(template)?.hosts[0]
                .conventions
                .view_layout?;
            let renderer = (views.renderer)(template).filter(|path| side.is_file(path))?;
            Some((renderer, template.clone()))
        }));

        // A JSP or a Razor component is served without any code.
        let served = all
            .iter()
            .filter(|path| path.ends_with(".jsp") || path.ends_with(".razor"));
        let mut rendered: BTreeSet<_> = renders
            .iter()
            .map(|(_, template)| template)
            .chain(served)
            .collect();
        for (page, part) in includes.iter().rev() {
            if rendered.contains(page) {
                rendered.insert(part);
            }
        }
        let may_read_request = |text: &str| {
            ["request", "param", "$_"]
                .iter()
                .any(|word| text.contains(word))
        };
        let readers = includes
            .iter()
            .filter(|(page, _)| side.scan(page, may_read_request) == Some(true));
        let mut files: Vec<_> = renders
            .iter()
            .chain(readers)
            .map(|(file, _)| file.clone())
            .collect();
        files.dedup();
        let unrendered = templates
            .iter()
            .filter(|path| !rendered.contains(&path.to_string()));
        Self {
            files,
            unrendered: unrendered.map(|&path| path.to_owned()).collect(),
        }
    }
}

/// Each file of the kind with each of the templates that it names.
fn naming(
    side: Side<'_>,
    folder: &str,
    templates: &BTreeSet<String>,
    kind: Kind,
) -> Vec<(String, String)> {
    let stems: Vec<_> = templates
        .iter()
        .map(|path| Term::within(view_name(path).unwrap_or(stem_of(path))))
        .collect();
    let mut pairs = Vec::new();
    for language in hosts(side, templates, kind) {
        let corpus = side.corpus(language, folder, Extent::Project);
        let mut paths = corpus.nearest_first(corpus.naming_any(&stems), &format!("{folder}/"));
        // The code behind a page has the page's name, with its own extension added.
        let extensions = language.iter().flat_map(|language| language.extensions);
        let behind =
            extensions.flat_map(|own| templates.iter().map(move |page| format!("{page}.{own}")));
        paths.extend(behind.filter(|path| side.is_file(path)));
        paths.retain(|path| (is_markup(path) || is_blade(path)) == (kind == Kind::Pages));
        // A template's name is a string, so the text must confirm what its words suggest.
        let named = |path: &String| {
            let lexicon = side.lexicon(path);
            let suggested = templates.iter().zip(&stems).filter(|&(template, &stem)| {
                path.starts_with(template) || lexicon.as_ref().is_some_and(|words| words.has(stem))
            });
            let in_text = |text: &str| {
                let named = suggested
                    .map(|(template, _)| template)
                    .filter(|template| names_template(path, text, template));
                named
                    .map(|template| (path.clone(), template.clone()))
                    .collect::<Vec<_>>()
            };
            side.scan(path, in_text).unwrap_or_default()
        };
        pairs.par_extend(paths.par_iter().flat_map_iter(named));
    }
    pairs
}

/// The corpora in which a file of the kind can name one of the templates.
fn hosts(
    side: Side<'_>,
    templates: &BTreeSet<String>,
    kind: Kind,
) -> Vec<Option<&'static Language>> {
    let can_name = |host: &Language, path: &String| match (Language::of(path), kind) {
        (Some(own), _) => own.name == host.name,
        (None, Kind::Pages) => false,
        (None, Kind::Programs) => {
            let dialect = side
                .snapshot()
                .read(path)
                .and_then(|text| Dialect::of(path, text.as_str()));
            dialect.is_none_or(|dialect| dialect.hosts.iter().any(|own| own.name == host.name))
        }
    };
    let hosts = LANGUAGES
        .into_iter()
        .filter(|host| templates.iter().any(|path| can_name(host, path)));
    hosts
        .map(Some)
        .chain((kind == Kind::Pages).then_some(None))
        .collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Pages,
    Programs,
}

fn stem_of(template: &str) -> &str {
    let file = template.rsplit('/').next().unwrap_or(template);
    file.split('.')
        .next()
        .filter(|stem| !stem.is_empty())
        .unwrap_or(file)
}

/// The name by which a view that is found by convention is rendered: a partial has no `_` in it.
fn view_name(template: &str) -> Option<&str> {
    Dialect::of_name(template)?.hosts[0]
        .conventions
        .view_layout?;
    Some(stem_of(template).trim_start_matches('_'))
}

/// Whether the text of the file at `path` has a name that the template may go by.
fn names_template(path: &str, text: &str, template: &str) -> bool {
    if let Some(name) = view_name(template) {
        let renders = |line: &str| has_word(line, "render erb haml slim partial");
        return text
            .lines()
            .any(|line| has_name(line, name) && renders(line));
    }
    let file = template.rsplit('/').next().unwrap_or(template);
    let stem = stem_of(template);
    let host = Dialect::of_name(template).map(|dialect| dialect.hosts[0]);
    if let Some(views) = host.and_then(|host| host.conventions.views) {
        let is_quoted = ["\"", "/"]
            .iter()
            .any(|before| text.contains(&format!("{before}{stem}")));
        let request = |name| ViewRequest {
            from: path,
            class: stem_of(path),
            function: stem,
            name,
        };
        let mut names = [None].into_iter().chain(is_quoted.then_some(Some(stem)));
        return names.any(|name| views(&request(name)).iter().any(|view| view == template))
            || text.contains(&format!("/{file}\""));
    }
    let bare = &template[..template.len() - file.len() + stem.len()];
    let is_in_path = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    let (is_page, mut passed) = (is_markup(path), 0);
    memmem::find_iter(text.as_bytes(), stem).any(|at| {
        if at < passed {
            return false;
        }
        let before = text[..at].trim_end_matches(is_in_path);
        let after = text[at..].trim_start_matches(is_in_path);
        passed = text.len() - after.len();
        let name = text[before.len()..passed].trim_start_matches(['.', '/']);
        let lead = before.trim_end_matches(' ');
        let is_quoted = before.ends_with(['"', '\'', '`']) && !before.ends_with("href=\"");
        let is_name = is_quoted
            || is_page
                && ["include", "extends", "{{>", "~{"]
                    .iter()
                    .any(|word| lead.ends_with(word));
        let ends_with = |whole: &str, name: &str| {
            let outer = whole
                .strip_suffix(name)
                .filter(|outer| outer.is_empty() || outer.ends_with('/'));
            // A page may name one beside it; code names it from a root.
            outer.is_some_and(|outer| {
                is_page
                    || outer
                        .rsplit('/')
                        .nth(1)
                        .is_none_or(|root| Guess::TemplateRoot.fits(root))
            })
        };
        is_name && (ends_with(template, name) || ends_with(bare, &name.replace('.', "/")))
    })
}
