//! Finding a template by the name that code gives it.

use std::sync::{Arc, OnceLock};

use super::listing::join;
use super::memo::Memo;
use super::project::Layer;
use super::{Failure, Renderers, Side, Unit, Version, escaping};
use crate::analysis::specs::Guess;
use crate::syntax::template::{Dialect, Escaping, Exposure, is_blade, is_markup};
use crate::syntax::{Language, Tree, folder_of, folders_above, join_path};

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
    escaping: escaping::Settings,
    renderers: OnceLock<Renderers>,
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

    fn escaping(self, path: &str, dialect: &Dialect) -> Escaping {
        self.project.templates.escaping.of(self, path, dialect)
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
        let known = &self.project.templates.renderers;
        known.get_or_init(|| Renderers::of_change(self))
    }

    /// The code that renders the file, if it is a template.
    pub fn renderers_of(self, path: &str) -> Vec<String> {
        match is_markup(path) || is_blade(path) {
            true => Renderers::find(self, folder_of(path), &[path]).files,
            false => Vec::new(),
        }
    }
}

fn is_template(path: &str, host: &Language) -> bool {
    is_markup(path) || host.name == "php" && path.ends_with(".php")
}
