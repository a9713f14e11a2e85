//! The table of template dialects, and which one a file is written in.

use super::scanner::{Form, Kind, Read, Scanner, Tag};
use super::{blade, directives, elements, haml, pug, statements};
use crate::syntax::{Language, extension, go, java, javascript, php, python, ruby, rust};
use crate::words::is_among;

/// Files that may be in any dialect, or in none.
const PAGES: &str = "html htm xhtml tpl tmpl gohtml gotmpl";
/// Files whose markup a framework escapes in the browser.
const COMPONENTS: &str = "vue svelte";

pub struct Dialect {
    extensions: &'static str,
    forms: &'static [Form],
    /// The languages that render it. The first one's specs serve when it is analysed alone.
    pub hosts: &'static [&'static Language],
    /// Words by which it reads the request itself, whoever renders it.
    request_words: &'static [&'static str],
    /// It names another template from its own folder, not from that of all templates.
    pub includes_relatively: bool,
    pub(super) syntax: Syntax,
}

/// How a dialect's expressions are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// `a.b|filter:c`, `a|filter(c)`.
    Jinja,
    /// Likewise, but any later filter undoes `raw`, and a loop's second variable is the value.
    Twig,
    /// `a.b(c)`, as in Pug, Thymeleaf and JSP's expression language.
    Plain,
    /// `../a.b`.
    Paths,
    /// FreeMarker's `a.b?html` and `a!"none"`.
    BuiltIns,
    /// Velocity's and Smarty's `$a.b|escape:"html"`.
    Sigils,
    /// Only the host's.
    Host,
    /// C#, which no delimiter ends.
    Razor,
    /// Ruby's, whose blocks end with a word.
    Ruby,
}

const fn form(open: &'static str, close: &'static str, kind: Kind) -> Form {
    let read = Read::As(kind);
    Form { open, close, read }
}

const fn read(open: &'static str, close: &'static str, read: fn(&mut Scanner<'_>, Tag)) -> Form {
    let read = Read::With(read);
    Form { open, close, read }
}

const JINJA_FORMS: &[Form] = &[
    form("{#", "#}", Kind::Comment),
    form("{{", "}}", Kind::Print),
    read("{%", "%}", statements::jinja),
];

/// Django's templates, Nunjucks, Swig and Pebble too.
pub(super) static JINJA: Dialect = Dialect {
    extensions: "jinja jinja2 j2 njk nunjucks swig peb tera",
    forms: JINJA_FORMS,
    hosts: &[
        &python::LANGUAGE,
        &javascript::LANGUAGE,
        &php::LANGUAGE,
        &java::LANGUAGE,
        &rust::LANGUAGE,
    ],
    request_words: &["request."],
    includes_relatively: false,
    syntax: Syntax::Jinja,
};

static TWIG: Dialect = Dialect {
    extensions: "twig",
    forms: JINJA_FORMS,
    hosts: &[&php::LANGUAGE, &javascript::LANGUAGE],
    request_words: &["app.request"],
    includes_relatively: false,
    syntax: Syntax::Twig,
};

static BLADE: Dialect = Dialect {
    extensions: "",
    forms: &[
        form("{{--", "--}}", Kind::Comment),
        form("@{{", "}}", Kind::Other),
        form("@{!!", "!!}", Kind::Other),
        form("{{", "}}", Kind::Print),
        form("{!!", "!!}", Kind::RawCode("{!! !!}")),
        form("<?=", "?>", Kind::RawCode("<?= ?>")),
        read("<?php", "", blade::php),
        read("@", "", blade::directive),
    ],
    hosts: &[&php::LANGUAGE],
    request_words: &[],
    includes_relatively: false,
    syntax: Syntax::Host,
};

static EJS: Dialect = Dialect {
    extensions: "ejs",
    forms: &[
        read("<%%", "", |_, _| {}),
        form("<%#", "%>", Kind::Comment),
        form("<%=", "%>", Kind::Print),
        form("<%-", "%>", Kind::RawCode("<%- %>")),
        read("<%", "%>", statements::ejs),
    ],
    hosts: &[&javascript::LANGUAGE],
    request_words: &[],
    includes_relatively: true,
    syntax: Syntax::Host,
};

/// Mustache too.
static HANDLEBARS: Dialect = Dialect {
    extensions: "hbs handlebars mustache",
    forms: &[
        form("{{!--", "--}}", Kind::Comment),
        form("{{!", "}}", Kind::Comment),
        form("{{{", "}}}", Kind::Raw("{{{ }}}")),
        form("{{~{", "}}", Kind::Raw("{{{ }}}")),
        form("{{&", "}}", Kind::Raw("{{& }}")),
        read("{{", "}}", statements::handlebars),
    ],
    hosts: &[
        &javascript::LANGUAGE,
        &java::LANGUAGE,
        &php::LANGUAGE,
        &rust::LANGUAGE,
    ],
    request_words: &[],
    includes_relatively: false,
    syntax: Syntax::Paths,
};

/// It has lines in place of delimiters.
static PUG: Dialect = Dialect {
    extensions: "pug jade",
    forms: &[],
    hosts: &[&javascript::LANGUAGE],
    request_words: &[],
    includes_relatively: true,
    syntax: Syntax::Plain,
};

static THYMELEAF: Dialect = Dialect {
    extensions: "",
    forms: &[
        form("<!--", "-->", Kind::Comment),
        read("<", "", elements::thymeleaf),
        read("[(", "", elements::thymeleaf_inline),
        read("[[", "", elements::thymeleaf_inline),
    ],
    hosts: &[&java::LANGUAGE],
    request_words: &["param."],
    includes_relatively: false,
    syntax: Syntax::Plain,
};

static JSP: Dialect = Dialect {
    extensions: "jsp jspf",
    forms: &[
        form("<%--", "--%>", Kind::Comment),
        read("<%@", "", elements::jsp_directive),
        form("<%=", "%>", Kind::RawCode("<%= %>")),
        form("<%!", "%>", Kind::Code),
        form("<%", "%>", Kind::Code),
        read("<", "", elements::jsp),
        read("\\$", "", |_, _| {}),
        read("${", "", elements::jsp_expression),
    ],
    hosts: &[&java::LANGUAGE],
    request_words: &["<%", "param", "header", "cookie"],
    includes_relatively: true,
    syntax: Syntax::Plain,
};

static RAZOR: Dialect = Dialect {
    extensions: "cshtml razor",
    forms: &[],
    hosts: &[&crate::syntax::csharp::LANGUAGE],
    request_words: &["@"],
    includes_relatively: true,
    syntax: Syntax::Razor,
};

static ERB: Dialect = Dialect {
    extensions: "erb rhtml",
    forms: &[
        read("<%%", "", |_, _| {}),
        form("<%#", "%>", Kind::Comment),
        form("<%==", "%>", Kind::RawCode("<%== %>")),
        form("<%=", "%>", Kind::Print),
        form("<%", "%>", Kind::Code),
    ],
    hosts: &[&ruby::LANGUAGE],
    // Its code can call anything.
    request_words: &[""],
    includes_relatively: true,
    syntax: Syntax::Ruby,
};

/// These two have lines in place of delimiters.
static HAML: Dialect = Dialect {
    extensions: "haml",
    forms: &[],
    ..ERB
};
static SLIM: Dialect = Dialect {
    extensions: "slim",
    ..HAML
};

static FREEMARKER: Dialect = Dialect {
    extensions: "ftl ftlh",
    forms: &[
        form("<#--", "-->", Kind::Comment),
        read("<#", "", directives::freemarker),
        read("</#", ">", directives::freemarker_end),
        read("${", "", directives::interpolation),
    ],
    hosts: &[&java::LANGUAGE],
    request_words: &["RequestParameters"],
    includes_relatively: true,
    syntax: Syntax::BuiltIns,
};

static VELOCITY: Dialect = Dialect {
    extensions: "vm vtl",
    forms: &[
        form("#*", "*#", Kind::Comment),
        read("##", "", |scanner, tag| {
            scanner.at += scanner.rest().find('\n').unwrap_or(scanner.rest().len());
            scanner.add(tag.span.start, Kind::Comment, "", "");
        }),
        read("#", "", directives::velocity_directive),
        read("\\$", "", |_, _| {}),
        read("$", "", directives::velocity_reference),
    ],
    hosts: &[&java::LANGUAGE],
    request_words: &["request."],
    includes_relatively: false,
    syntax: Syntax::Sigils,
};

static SMARTY: Dialect = Dialect {
    extensions: "",
    forms: &[
        form("{*", "*}", Kind::Comment),
        read("{", "", directives::smarty),
    ],
    hosts: &[&php::LANGUAGE],
    request_words: &["$smarty."],
    includes_relatively: false,
    syntax: Syntax::Sigils,
};

static GO: Dialect = Dialect {
    extensions: "",
    forms: &[read("{{", "}}", directives::go)],
    hosts: &[&go::LANGUAGE],
    request_words: &[],
    includes_relatively: false,
    syntax: Syntax::Paths,
};

static BY_EXTENSION: &[&Dialect] = &[
    &RAZOR,
    &ERB,
    &HAML,
    &SLIM,
    &JINJA,
    &TWIG,
    &EJS,
    &HANDLEBARS,
    &PUG,
    &JSP,
    &FREEMARKER,
    &VELOCITY,
];

impl Dialect {
    pub fn of(path: &str, text: &str) -> Option<&'static Self> {
        match is_among(extension(path), PAGES) {
            true => Self::of_page(path, text),
            // Fluent's translations share FreeMarker's extension.
            false
                if extension(path) == "ftl"
                    && !["${", "<#", "<@"].iter().any(|tag| text.contains(tag)) =>
            {
                None
            }
            false => Self::of_name(path),
        }
    }

    pub fn of_name(path: &str) -> Option<&'static Self> {
        let is_its = |dialect: &&Self| is_among(extension(path), dialect.extensions);
        match is_blade(path) {
            true => Some(&BLADE),
            false if path.ends_with("Dockerfile.slim") => None,
            false => BY_EXTENSION.iter().copied().find(is_its),
        }
    }

    fn of_page(path: &str, text: &str) -> Option<&'static Self> {
        let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
        let is_view = || {
            let mut folders = path.split('/');
            folders.any(|folder| is_among(folder, "template templates view views jinja2"))
        };
        let is_html = has(&["</", "/>"]);
        if has(&["{%"]) {
            Some(&JINJA)
        } else if is_html
            && has(&[
                "{{.",
                "{{ .",
                "{{end}}",
                "{{ end }}",
                "{{- end",
                "{{template ",
                "{{ template ",
            ])
        {
            Some(&GO)
        } else if extension(path) == "tpl"
            && is_html
            && has(&["{$", "{if ", "{foreach "])
            && !has(&["{{"])
        {
            Some(&SMARTY)
        } else if has(&["<#if ", "<#list ", "<#include ", "<#assign "]) {
            Some(&FREEMARKER)
        } else if !extension(path).contains("htm") {
            None
        } else if has(&["xmlns:th", " th:", "\tth:", "data-th-", "[(${"]) {
            Some(&THYMELEAF)
        } else if !is_view() || has(&["{{.", "{{ .", "{{end", "{{ $", " ng-", "<#"]) {
            // Templates that run in the browser are not read.
            None
        } else if has(&["|safe", "| safe"]) {
            Some(&JINJA)
        } else if has(&["{{{", "{{#", "{{>"]) {
            Some(&HANDLEBARS)
        } else if has(&["<%"]) {
            Some(&EJS)
        } else {
            has(&["{{"]).then_some(&JINJA)
        }
    }

    /// Whether the template may read input without being given any.
    pub fn may_read_request(&self, text: &str) -> bool {
        self.request_words.iter().any(|word| text.contains(word))
    }

    /// For a dialect that prints raw by default, the words by which an application makes it escape.
    pub fn escaping_switches(&self, path: &str) -> Option<&'static [&'static str]> {
        match (self.syntax, self.hosts[0].name) {
            (Syntax::BuiltIns, _) if extension(path) != "ftlh" => {
                Some(&["HTMLOutputFormat", "output_format"])
            }
            (Syntax::Sigils, "php") => Some(&["escape_html", "setEscapeHtml", "default_modifiers"]),
            (Syntax::Sigils, _) => Some(&["EscapeHtmlReference"]),
            _ => None,
        }
    }

    /// Whether its engines have a setting that turns escaping off.
    pub fn may_leave_unescaped(&self) -> bool {
        matches!(self.syntax, Syntax::Jinja | Syntax::Twig)
    }

    pub(super) fn has_own_expressions(&self) -> bool {
        !matches!(self.syntax, Syntax::Host | Syntax::Razor | Syntax::Ruby)
    }

    pub(super) fn tags(&self, text: &str) -> Vec<Tag> {
        match self.forms {
            [] if self.syntax == Syntax::Razor => super::razor::tags(text),
            [] if self.extensions == HAML.extensions => haml::haml_tags(text),
            [] if self.extensions == SLIM.extensions => haml::slim_tags(text),
            [] => pug::tags(text),
            forms => Scanner::scan(text, forms),
        }
    }
}

/// The tags of a page that is in no known dialect, which are only holes in its scripts.
pub(super) fn unknown_tags(text: &str) -> Vec<Tag> {
    const FORMS: &[Form] = &[
        form("{{", "}}", Kind::Other),
        form("<%", "%>", Kind::Other),
        form("<#", ">", Kind::Comment),
        form("</#", ">", Kind::Comment),
        form("<?", "?>", Kind::Other),
    ];
    Scanner::scan(text, FORMS)
}

/// Whether a page has the tags of any dialect, known or not.
pub fn has_tags(text: &str) -> bool {
    let openers = ["{{", "{%", "{$", "<%", "<#", "<?php", "<?="];
    openers.iter().any(|opener| text.contains(opener))
}

pub fn is_blade(path: &str) -> bool {
    path.ends_with(".blade.php")
}

pub fn is_component(path: &str) -> bool {
    is_among(extension(path), COMPONENTS)
}

/// Whether the file is a page or a template, in none of the programming languages.
pub fn is_markup(path: &str) -> bool {
    is_among(extension(path), PAGES)
        || is_component(path)
        || !is_blade(path) && Dialect::of_name(path).is_some()
}
