//! Finding a template by the name that code gives it, and the code that names a template.

use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use memchr::memmem;
use rayon::prelude::*;

use super::corpus::{Extent, join};
use super::lexicon::{Term, has_name};
use super::memo::Memo;
use super::project::Layer;
use super::{Failure, Side, Unit, Version};
use crate::change::ChangedFile;
use crate::syntax::LANGUAGES;
use crate::syntax::template::{Dialect, Escaping, Exposure, is_blade, is_markup};
use crate::syntax::{Language, Tree, ViewRequest, folder_of, folders_above, join_path};
use crate::test_paths::is_test_path;
use crate::words::has_word;

const ROOT_DEPTH: usize = 5;
/// The endings that an engine adds to a name.
const ENDINGS: &[&str] = &[
    "",
    ".html.tera",
    ".blade.php",
    ".ejs",
    ".pug",
    ".hbs",
    ".handlebars",
    ".njk",
    ".mustache",
    ".jade",
    ".swig",
    ".twig",
    ".html.twig",
    ".jsp",
    ".peb",
    ".ftlh",
    ".ftl",
    ".vm",
    ".tpl",
    ".tmpl",
    ".gohtml",
    ".html",
    ".php",
];

#[derive(Default)]
pub(super) struct Known {
    roots: Memo<(Version, String), Arc<[String]>>,
    located: Memo<(Version, String, String), Option<Arc<str>>>,
    escaping: Memo<(Version, String), Escaping>,
    renderers: OnceLock<Renderers>,
}

#[derive(Default)]
pub struct Renderers {
    /// The code that names one of the templates, or one that includes it, nearest first; then those
    /// of the latter that may read the request.
    pub files: Vec<String>,
    /// The templates for which no such code was found.
    pub unrendered: Vec<String>,
}

impl<'a> Side<'a> {
    /// The template that `from`, which is code or another template, calls `name`.
    pub fn template(self, from: &Unit, name: &str) -> Option<&'a Unit> {
        let key = (self.version, from.path.clone(), name.to_owned());
        let path = self
            .project
            .templates
            .located
            .get(key, || self.locate_template(from, name))?;
        if Language::of(&path).is_some() {
            return self
                .unit(&path)
                .filter(|unit| unit.language.name == from.language.name);
        }
        let dialect = Dialect::of(&path, self.snapshot().read(&path)?.as_str())?;
        let host = dialect
            .hosts
            .iter()
            .find(|host| host.name == from.language.family())?;
        self.tags(&path, dialect, host).ok()
    }

    fn tags(self, path: &str, dialect: &Dialect, host: &Language) -> Result<&'a Unit, Failure> {
        self.load_layer(path, Layer::Tags(host.name, self.escaping(path, dialect)))
    }

    /// The tags of a page, whose scripts are `unit`, as they are without any code that renders it.
    pub fn own_tags(self, unit: &Unit) -> Option<Result<&'a Unit, Failure>> {
        let dialect =
            Dialect::of(&unit.path, unit.text.as_str()).filter(|_| is_markup(&unit.path))?;
        Some(self.tags(&unit.path, dialect, dialect.hosts[0]))
    }

    /// What else of the file is analysed in its own right: the scripts that PHP prints, or the tags of
    /// a template that reads the request itself.
    pub fn embedded(self, unit: &Unit) -> Option<&'a Unit> {
        let text = unit.text.as_str();
        if unit.language.name == "php" {
            let mut ends = text.match_indices("</script");
            let has_script = ends.any(|(at, _)| !text[..at].ends_with('>'));
            return has_script.then(|| self.load_layer(&unit.path, Layer::PrintedScripts).ok())?;
        }
        let dialect = Dialect::of(&unit.path, text)?;
        dialect
            .may_read_request(text)
            .then(|| self.own_tags(unit)?.ok())?
    }

    /// The tags of a page that prints anything unescaped.
    pub fn raw_tags(self, unit: &'a Unit) -> Option<&'a Unit> {
        let is_page = unit.text.as_str().contains("</") && !Guess::TextTemplate.fits(&unit.path);
        let prints_raw = is_page && !self.exposure(&unit.path)?.outputs.is_empty();
        match is_blade(&unit.path) {
            true => prints_raw.then_some(unit),
            false => prints_raw.then(|| self.own_tags(unit)?.ok())?,
        }
    }

    fn locate_template(self, from: &Unit, name: &str) -> Option<Arc<str>> {
        if from.conventions().views.is_some() {
            return self.is_file(name).then(|| name.into());
        }
        if let Some(views) = from.conventions().view_layout {
            return (views.locate)(&self, &from.path, name).map(Arc::from);
        }
        let own = folder_of(&from.path);
        let dialect = Dialect::of(&from.path, from.text.as_str());
        let name = name.split('?').next()?;
        let mut names = vec![name.to_owned()];
        if from.language.name == "php" && !name.starts_with('.') {
            names.push(name.replace('.', "/"));
        }
        let look_in = |folder: &str| {
            let stems = names.iter().filter_map(|name| join_path(folder, name));
            let mut paths =
                stems.flat_map(|stem| ENDINGS.iter().map(move |ending| format!("{stem}{ending}")));
            paths.find(|path| is_template(path, from.language) && self.is_file(path))
        };
        let is_relative =
            name.starts_with('.') || dialect.is_some_and(|dialect| dialect.includes_relatively);
        let in_roots = |folder: &str| self.roots(folder).iter().find_map(|root| look_in(root));
        // Django looks in the folder of each of a project's applications.
        let in_applications = |folder: &str| {
            let names = self.list(folder);
            names
                .iter()
                .find_map(|name| look_in(&join(&join(folder, name), "templates")))
        };
        (dialect.is_some() && is_relative && !name.starts_with('/'))
            .then(|| look_in(own))
            .flatten()
            .or_else(|| folders_above(&from.path).find_map(in_roots))
            .or_else(|| dialect.and_then(|_| folders_above(&from.path).find_map(look_in)))
            .or_else(|| {
                folders_above(&from.path)
                    .filter(|_| from.language.name == "python")
                    .find_map(in_applications)
            })
            .map(Arc::from)
    }

    /// The folders below this one in which templates are usually kept, nearest first.
    fn roots(self, folder: &str) -> Arc<[String]> {
        self.project
            .templates
            .roots
            .get((self.version, folder.to_owned()), || {
                let (mut roots, mut level) = (Vec::new(), vec![folder.to_owned()]);
                for _ in 0..ROOT_DEPTH {
                    for outer in std::mem::take(&mut level) {
                        for name in self.list(&outer).iter() {
                            let is_root = Guess::TemplateRoot.fits(name);
                            if is_root || Guess::WayToTemplates.fits(name) {
                                level.push(join(&outer, name));
                                roots.extend(is_root.then(|| join(&outer, name)));
                            }
                        }
                    }
                }
                roots.into()
            })
    }

    /// Whether the application around the template has its engine escape outputs.
    fn escaping(self, path: &str, dialect: &Dialect) -> Escaping {
        if dialect.hosts[0]
            .conventions
            .view_layout
            .is_some_and(|views| !(views.escapes)(&self, path))
        {
            return Escaping::Off;
        }
        if let Some(switches) = dialect.escaping_switches(path) {
            let is_set = |word: &&str| {
                let corpus = self.corpus(Some(dialect.hosts[0]), "", Extent::Project);
                let terms = [Term::within(word)];
                let mut files = corpus
                    .naming_any(&terms)
                    .filter(|file| !file.path.to_ascii_lowercase().contains("smarty/"));
                files.any(|file| self.scan(&file.path, |text| text.contains(word)) == Some(true))
            };
            let find = || {
                if switches.iter().any(is_set) {
                    Escaping::On
                } else {
                    Escaping::Off
                }
            };
            return self
                .project
                .templates
                .escaping
                .get((self.version, format!("\0{}", switches[0])), find);
        }
        if !dialect.may_leave_unescaped() {
            return Escaping::On;
        }
        let by_folder = |folder: &str| {
            self.project
                .templates
                .escaping
                .get((self.version, folder.to_owned()), || {
                    let is_setup = |name: &&String| {
                        let stem = name.split('.').next().unwrap_or_default().trim_matches('_');
                        Language::of(name).is_some()
                            && Guess::EngineSetup.fits(stem)
                            && stem != "views"
                    };
                    let names = self.list(folder);
                    let mut files = names.iter().filter(is_setup).map(|name| join(folder, name));
                    match files.any(|file| self.scan(&file, turns_escaping_off) == Some(true)) {
                        true => Escaping::Off,
                        false => Escaping::On,
                    }
                })
        };
        let is_off = folders_above(path).any(|folder| by_folder(folder) == Escaping::Off);
        if is_off { Escaping::Off } else { Escaping::On }
    }

    /// `None` unless the file is a template.
    pub fn exposure(self, path: &str) -> Option<Exposure> {
        let text = (is_markup(path) || is_blade(path)).then(|| self.snapshot().read(path))??;
        let exposure = |dialect| Exposure::of(dialect, text.as_str(), self.escaping(path, dialect));
        Some(
            Dialect::of(path, text.as_str())
                .map(exposure)
                .unwrap_or_default(),
        )
    }

    /// Who renders the templates that may now print more of their variables unescaped.
    pub fn renderers(self) -> &'a Renderers {
        self.project.templates.renderers.get_or_init(|| {
            let (change, base) = (self.project.change, self.project.side(Version::Base));
            let is_worse = |file: &&ChangedFile| {
                let is_edited = !file.hunks.is_empty() && !is_test_path(&file.path);
                let before = || {
                    file.base
                        .as_ref()
                        .and_then(|_| base.exposure(file.base_path()))
                };
                is_edited
                    && self
                        .exposure(&file.path)
                        .is_some_and(|now| now.may_exceed(&before().unwrap_or_default()))
            };
            // With no base, every file is analysed anyway.
            let files = change.files.iter().filter(|_| !base.list("").is_empty());
            let templates: Vec<_> = files
                .filter(is_worse)
                .map(|file| file.path.as_str())
                .collect();
            templates
                .first()
                .map(|first| self.find_renderers(folder_of(first), &templates))
                .unwrap_or_default()
        })
    }

    /// The code that renders the file, if it is a template.
    pub fn renderers_of(self, path: &str) -> Vec<String> {
        match is_markup(path) || is_blade(path) {
            true => self.find_renderers(folder_of(path), &[path]).files,
            false => Vec::new(),
        }
    }

    fn find_renderers(self, folder: &str, templates: &[&str]) -> Renderers {
        let mut all: BTreeSet<_> = templates.iter().map(|&path| path.to_owned()).collect();
        let (mut newest, mut includes) = (all.clone(), Vec::new());
        for depth in 0.. {
            if newest.is_empty() || !Limit::TemplateIncludes.has_room(depth) {
                break;
            }
            let found = self.naming(folder, &newest, Kind::Pages);
            newest = found
                .iter()
                .map(|(page, _)| page.clone())
                .filter(|page| all.insert(page.clone()))
                .collect();
            includes.extend(found);
        }
        let mut renders = self.naming(folder, &all, Kind::Programs);
        renders.extend(all.iter().filter_map(|template| {
            let views = Dialect::of_name(template)?.hosts[0]
                .conventions
                .view_layout?;
            let renderer = (views.renderer)(template).filter(|path| self.is_file(path))?;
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
            .filter(|(page, _)| self.scan(page, may_read_request) == Some(true));
        let mut files: Vec<_> = renders
            .iter()
            .chain(readers)
            .map(|(file, _)| file.clone())
            .collect();
        files.dedup();
        let unrendered = templates
            .iter()
            .filter(|path| !rendered.contains(&path.to_string()));
        Renderers {
            files,
            unrendered: unrendered.map(|&path| path.to_owned()).collect(),
        }
    }

    /// Each file of the kind with each of the templates that it names.
    fn naming(
        self,
        folder: &str,
        templates: &BTreeSet<String>,
        kind: Kind,
    ) -> Vec<(String, String)> {
        let stems: Vec<_> = templates
            .iter()
            .map(|path| Term::within(view_name(path).unwrap_or(stem_of(path))))
            .collect();
        let mut pairs = Vec::new();
        for language in self.hosts(templates, kind) {
            let corpus = self.corpus(language, folder, Extent::Project);
            let mut paths = corpus.nearest_first(corpus.naming_any(&stems), &format!("{folder}/"));
            // The code behind a page has the page's name, with its own extension added.
            let extensions = language.iter().flat_map(|language| language.extensions);
            let behind = extensions
                .flat_map(|own| templates.iter().map(move |page| format!("{page}.{own}")));
            paths.extend(behind.filter(|path| self.is_file(path)));
            paths.retain(|path| (is_markup(path) || is_blade(path)) == (kind == Kind::Pages));
            // A template's name is a string, so the text must confirm what its words suggest.
            let named = |path: &String| {
                let lexicon = self.lexicon(path);
                let suggested = templates.iter().zip(&stems).filter(|&(template, &stem)| {
                    path.starts_with(template)
                        || lexicon.as_ref().is_some_and(|words| words.has(stem))
                });
                let in_text = |text: &str| {
                    let named = suggested
                        .map(|(template, _)| template)
                        .filter(|template| names_template(path, text, template));
                    named
                        .map(|template| (path.clone(), template.clone()))
                        .collect::<Vec<_>>()
                };
                self.scan(path, in_text).unwrap_or_default()
            };
            pairs.par_extend(paths.par_iter().flat_map_iter(named));
        }
        pairs
    }

    /// The corpora in which a file of the kind can name one of the templates.
    fn hosts(self, templates: &BTreeSet<String>, kind: Kind) -> Vec<Option<&'static Language>> {
        let can_name = |host: &Language, path: &String| match (Language::of(path), kind) {
            (Some(own), _) => own.name == host.name,
            (None, Kind::Pages) => false,
            (None, Kind::Programs) => {
                let dialect = self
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

fn is_template(path: &str, host: &Language) -> bool {
    is_markup(path) || host.name == "php" && path.ends_with(".php")
}

/// Whether the code turns escaping off for the application's pages, and not for another engine beside them.
fn turns_escaping_off(code: &str) -> bool {
    if !code.contains("autoescape") {
        return false;
    }
    let mut in_comment = false;
    let mut settings = code.lines().map(str::trim).filter_map(|line| {
        let is_comment = in_comment || line.starts_with(['#', '/', '*']);
        in_comment = (in_comment || line.starts_with("/*")) && !line.contains("*/");
        let (before, after) = line.split_once("autoescape").filter(|_| !is_comment)?;
        let value = after.trim_start_matches(['\'', '"', ' ', ':', '=', '>']);
        Some(
            value.starts_with("false")
                || value.starts_with("False") && before.ends_with("jinja_env."),
        )
    });
    settings.next() == Some(true) && settings.all(|is_off| is_off) && !Guess::MailSetup.fits(code)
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
