//! Code that is dangerous on its face. Each kind of flaw has its own shapes; this file has what they
//! share: which code is worth an open run, and what a value's names say of it.

use rustc_hash::FxHashSet;

use super::flows::{Exposed, Flow, FlowRule};
use super::quoting::open_quote;
use super::{Verdict, command, disclosure, html, near_misses, sql};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::events::{Events, Use, UseKind};
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::trace::Note;
use crate::analysis::domain::value::{HOLE, Kind, Value};
use crate::analysis::index::{Site, last_name};
use crate::analysis::specs::{Class, Classes, Guess, Sink, SourceKind};
use crate::syntax::ir::{Expr, FunctionKind, Part, Symbol};
use crate::syntax::template::is_component;

/// The classes whose sinks are worth an open run whenever they get more than a constant.
const AT_ANY_SINK: Classes = Classes::of(&[
    Class::Command,
    Class::Code,
    Class::Template,
    Class::Deserialization,
    Class::Xxe,
    Class::Path,
    Class::Inclusion,
    Class::Ssrf,
    Class::Redirect,
    Class::MassAssignment,
    Class::Regex,
    Class::Ldap,
]);

/// A quick test, made before anything is known of where the values come from.
pub fn may_fit(kind: UseKind, site: Site<'_>, values: &[Value<'_>]) -> bool {
    let varies = |value: &Value<'_>| {
        value.constants.is_empty()
            && !matches!(
                value.kind,
                Kind::Number | Kind::Boolean | Kind::Regex | Kind::Static
            )
    };
    match kind {
        UseKind::Sink(row) => {
            let is_sql = || row.class.has(Class::Sql) && sql::may_have_shape(site, values);
            let is_elsewhere = || {
                row.when.iter().any(|when| {
                    when.file
                        .as_ref()
                        .is_some_and(|file| !file.is_match(&site.unit.path))
                })
            };
            !row.lead
                && !is_elsewhere()
                && values.iter().any(varies)
                && (row.raw || row.class & AT_ANY_SINK != Classes::NONE || is_sql())
        }
        UseKind::Text if is_tagged(site) => false,
        UseKind::Text => values
            .iter()
            .filter_map(|value| value.text.as_deref())
            .any(|text| class_of_text(text).is_some()),
        UseKind::Arguments => command::reads_as_git(site, values),
        UseKind::Search(search) => {
            values.first().is_some_and(varies) && near_misses::may_be(search, site, values)
        }
        UseKind::ChosenKey => true,
    }
}

/// Whether it is the template of a tag, as in ``sql`…` ``, whose function sees the holes.
fn is_tagged(site: Site<'_>) -> bool {
    let before = &site.unit.text.as_str()[..site.span.start as usize];
    site.code().starts_with('`')
        && before.ends_with(|c: char| c.is_alphanumeric() || ")>_".contains(c))
}

fn class_of_text(text: &str) -> Option<Class> {
    if text.len() < 8 || !text.contains(HOLE) {
        None
    } else if sql::reads_as_part(text) {
        Some(Class::Sql)
    } else if sql::reads_as_ldap_filter(text) {
        Some(Class::Ldap)
    } else if disclosure::reads_as_disposition(text) {
        Some(Class::Header)
    } else {
        html::reads_as_page(text).then_some(Class::Xss)
    }
}

/// Whether the built text is of the kind that the sink runs.
pub fn is_text_for(used: &Use<'_>, sink: &Sink) -> bool {
    let mut texts = used.values.iter().filter_map(|value| value.text.as_deref());
    texts.any(|text| class_of_text(text).is_some_and(|class| sink.class.has(class)))
}

/// The input in text that reads as a query or as markup.
pub(super) fn in_text<'a>(used: &Use<'a>) -> Vec<(Class, Exposed<'a>)> {
    let of = |value: &Value<'a>| {
        let class = class_of_text(value.text.as_deref()?)?;
        let stands_in_it = |taint: &&Taint<'a>| match class {
            // A clause that a helper has built is likelier to be a query builder's work than a slip.
            Class::Sql => {
                sql::reads_as_part(taint.before())
                    && (open_quote(taint.before()).is_some()
                        || built_at(taint).all(|site| site.unit == used.site.unit))
            }
            // Helpers build markup everywhere, which is too much to keep in their summaries.
            Class::Xss => {
                taint.before().contains('<')
                    && taint.origin.placeholder.is_none()
                    && taint.origin.source.unit == used.site.unit
            }
            Class::Header => disclosure::is_quoted_name(taint),
            _ => taint.before().contains('='),
        };
        let taints = value.taints.iter().filter(stands_in_it);
        Some((
            class,
            taints
                .map(|taint| (taint.clone(), Verdict::Doubtful(Doubt::NoKnownUse)))
                .collect(),
        ))
    };
    used.values.iter().filter_map(of).collect()
}

/// Keeps, of the flows into built text, the first step of each that no known call accounts for.
pub(super) fn settle_texts<'a>(flows: &mut Vec<Flow<'a>>, events: &Events<'a>) {
    if !flows.iter().any(|flow| flow.is_text) {
        return;
    }
    let key = |token: u64, site: Site<'a>| (token, site.unit.id, site.line());
    let mut accounted = FxHashSet::default();
    for used in events.uses.iter().filter(|used| used.sink().is_some()) {
        for taint in used.values.iter().flat_map(Value::deep_taints) {
            for site in taint
                .trace
                .steps()
                .into_iter()
                .map(|(site, _)| site)
                .chain([used.site])
            {
                accounted.extend(
                    taint
                        .origin
                        .originals()
                        .map(|origin| key(origin.token, site)),
                );
            }
        }
    }
    flows.retain(|flow| {
        let token = flow.taint.origin.token;
        // Input that is read inside the text has no step of its own there.
        let read_inside = Some(flow.taint.trace.site).filter(|site| flow.sink.contains(*site));
        let mut sites = built_at(&flow.taint).chain(read_inside).chain([flow.sink]);
        // A guess is no ground for a lead.
        !flow.is_text
            || flow.verdict == Verdict::Harmless
            || !matches!(flow.verdict, Verdict::Doubtful(_))
                && !sites.any(|site| accounted.contains(&key(token, site)))
                && accounted.insert(key(token, flow.sink))
    });
}

/// Each place where the input was put into a longer text.
fn built_at<'a>(taint: &Taint<'a>) -> impl Iterator<Item = Site<'a>> + use<'a> {
    let steps = taint.trace.steps().into_iter();
    steps.filter_map(|(site, note)| (note == Note::Built).then_some(site))
}

/// A value of unknown origin at a dangerous use, which nothing shows to be the program's own.
pub struct Suspect<'s, 'a> {
    pub used: &'s Use<'a>,
    pub taint: &'s Taint<'a>,
    names: Vec<Symbol>,
}

impl<'s, 'a> Suspect<'s, 'a> {
    pub(super) fn new(used: &'s Use<'a>, taint: &'s Taint<'a>, rule: &FlowRule) -> Option<Self> {
        let mut names = names_of(taint);
        // A property that it is assigned to, such as `innerHTML`, is the use and no name of the value.
        names.retain(|&name| name != used.name);
        let is_own = match rule.trusts_names || taint.origin.kind != SourceKind::Api {
            true => is_own(taint, &names),
            false => names.iter().any(|name| is_made_harmless(name)) || is_made_by_program(taint),
        };
        (!is_own).then_some(Self { used, taint, names })
    }

    pub(super) fn is_named(&self, guess: Guess) -> bool {
        self.names.iter().any(|name| guess.fits(name))
    }

    /// Whether its field, together with what that is a field of, fits: `entry.name`.
    pub(super) fn is_read_as(&self, guess: Guess) -> bool {
        let holder = self.taint.origin.source.code();
        let field = self.names.first();
        guess.fits(holder) || field.is_some_and(|field| guess.fits(&format!("{holder}.{field}")))
    }

    /// Whether it is a part of something whose name fits, as `comment.body` is of a comment.
    pub(super) fn is_part_of(&self, guess: Guess) -> bool {
        let (origin, members) = (&self.taint.origin, self.taint.origin.members());
        let holders = members.split_last().map_or(&[][..], |(_, holders)| holders);
        holders.iter().any(|name| guess.fits(name)) || guess.fits(origin.source.code())
    }

    /// Whether it is a field or an entry of another value.
    pub(super) fn is_field(&self) -> bool {
        let origin = &self.taint.origin;
        origin.members().len() > 1 || origin.source.code().contains(['.', '[', '>'])
    }

    pub(super) fn is_parameter(&self) -> bool {
        self.taint.origin.kind == SourceKind::Api
    }

    /// Whether it is a field in which its class's constructor keeps a parameter as it came.
    pub(super) fn is_constructor_parameter(&self) -> bool {
        let (site, members) = (self.taint.origin.source, self.taint.origin.members());
        let module = &site.unit.module;
        let mut around =
            std::iter::successors(site.unit.function_at(site.span), |&id| module[id].parent);
        let (Some(class), [field]) = (around.find_map(|id| module[id].class), &members[..]) else {
            return false;
        };
        let methods = module[class].methods.iter().map(|&id| &module[id]);
        let mut is_kept = false;
        for constructor in methods.filter(|method| method.kind == FunctionKind::Constructor) {
            let is_parameter = |name| constructor.params.iter().any(|param| param.name == name);
            module.walk(Part::Block(constructor.statements()), |_, expr| {
                if let Expr::Assign { target, value } = *expr
                    && let Expr::Name(name) = module[value]
                {
                    is_kept |= last_name(module, target) == Some(*field) && is_parameter(name);
                }
            });
        }
        is_kept
    }

    /// Whether it is a whole parameter of a named function, and not a callback's or a wrapper's.
    pub(super) fn is_declared_parameter(&self) -> bool {
        let origin = &self.taint.origin;
        origin
            .parameter()
            .is_some_and(|(id, _)| !origin.source.unit.module[id].name.is_empty())
            && origin.members().len() <= 2
    }

    /// Whether it is what a file or a connection held.
    pub(super) fn was_read(&self) -> bool {
        self.names
            .first()
            .is_some_and(|name| Guess::Reader.fits(name))
    }

    /// Whether the name of the function around the use, or of its file, fits.
    pub(super) fn stands_in(&self, guess: Guess) -> bool {
        let site = self.used.site;
        guess.fits(&site.unit.path) || guess.fits(&function_name(site))
    }
}

pub fn function_name(site: Site<'_>) -> Symbol {
    let module = &site.unit.module;
    let around = std::iter::successors(site.unit.function_at(site.span), |&id| module[id].parent);
    around
        .map(|id| module[id].name)
        .find(|name| !name.is_empty())
        .unwrap_or_default()
}

/// The code of the outermost function around the site, or of the whole file.
pub fn code_around(site: Site<'_>) -> &str {
    let unit = site.unit;
    let around = std::iter::successors(unit.function_at(site.span), |&id| unit.module[id].parent);
    around
        .last()
        .map_or(unit.text.as_str(), |id| unit.code(unit.module[id].span))
}

/// The field or parameter that it is, and then each variable that has held it.
pub fn names_of(taint: &Taint<'_>) -> Vec<Symbol> {
    let origin = &taint.origin;
    let is_name = |name: &Symbol| name.starts_with(|c: char| !c.is_ascii_digit() && c != '%');
    let field = origin.lineage().find_map(|piece| match piece.step {
        Derivation::Member(name) => Some(name).filter(is_name),
        Derivation::Through(name) => Some(name).filter(|name| Guess::Reader.fits(name)),
        _ => None,
    });
    let parameter = || {
        let (id, position) = origin.parameter()?;
        Some(origin.source.unit.module[id].params.get(position)?.name)
    };
    let steps = taint.trace.steps().into_iter();
    // Once it is part of a longer text, a variable is named for that text.
    let held = steps
        .take_while(|(_, note)| *note != Note::Built)
        .filter_map(|(_, note)| match note {
            // A loop's `k` or `i` says nothing of what it holds.
            Note::Assigned(name) => {
                Some(name).filter(|name| name.trim_start_matches('$').len() > 1)
            }
            _ => None,
        });
    field
        .or_else(parameter)
        .into_iter()
        .chain(held)
        .filter(is_name)
        .collect()
}

/// Whether the program chose the value, made it harmless, or made something else of it.
pub fn is_own(taint: &Taint<'_>, names: &[Symbol]) -> bool {
    names.is_empty() || names.iter().any(|name| is_own_name(name)) || is_made_by_program(taint)
}

pub fn is_own_name(name: &str) -> bool {
    is_made_harmless(name)
        || Guess::OwnName.fits(name)
        || Guess::OwnValue.fits(name) && !Guess::Ordering.fits(name)
}

/// Whether it is named as a constant is, or as what was escaped.
fn is_made_harmless(name: &str) -> bool {
    let is_constant = name.len() > 1
        && !name.contains(char::is_lowercase)
        && !matches!(name, "ID" | "URL" | "URI");
    is_constant || Guess::EscapedValue.fits(name)
}

/// Whether the code is a page's script, as far as its file shows.
pub(super) fn runs_in_browser(site: Site<'_>) -> bool {
    let (path, text) = (&site.unit.path, site.unit.text.as_str());
    site.unit.traits().prototypes
        && (is_component(path)
            || path.ends_with("sx")
            || path.split('/').any(|name| Guess::BrowserFolder.fits(name))
            || text.contains("document.")
            || text.contains("window."))
}

/// Whether it is a setting, or the result of a function that nothing is known of.
pub fn is_made_by_program(taint: &Taint<'_>) -> bool {
    let is_made = taint.origin.lineage().any(|piece| match piece.step {
        Derivation::Through(name) => {
            taint.protection.is_none()
                && ![
                    Guess::Transform,
                    Guess::Getter,
                    Guess::Reader,
                    Guess::Cutter,
                    Guess::FolderOf,
                    Guess::Wrapper,
                ]
                .iter()
                .any(|guess| guess.fits(&name))
        }
        Derivation::Member(name) => Guess::Setting.fits(&name),
        _ => false,
    });
    let source = taint.origin.source;
    is_made || Guess::Setting.fits(source.first_line().code())
}
