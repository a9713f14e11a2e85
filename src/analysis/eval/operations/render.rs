//! Running a template with the variables that a call gives it.

use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::events::Events;
use crate::analysis::domain::origin::{Derivation, Origin};
use crate::analysis::domain::state::{FrameId, Variables};
use crate::analysis::domain::strings;
use crate::analysis::domain::taint::{Taint, hash};
use crate::analysis::domain::trace::Note;
use crate::analysis::domain::value::{Data, HOLE, Kind, Value};
use crate::analysis::eval::names::this_name;
use crate::analysis::eval::{Activation, Evaluator, Plan, module_frame};
use crate::analysis::index::{Site, Unit};
use crate::analysis::limits::Limit;
use crate::analysis::specs::{Guess, Operation, PathId, SourceKind};
use crate::syntax::ir::{Expr, Literal, Symbol, symbol};
use crate::syntax::template::{MACRO, is_blade, is_markup};
use crate::syntax::{BROWSER, Language, Tree, ViewRequest};

/// The frame of the variables that are meant for whichever template the request renders.
const EXPOSED: FrameId = 0;
/// A flag that starts with this names the template that an object stands for.
const VIEW: &str = "%view ";

/// Later ones hide earlier ones.
type Given<'a> = Vec<(Symbol, Value<'a>)>;

/// The variable that holds input whose keys are all variables: `res.render("a", req.query)`.
fn others() -> Symbol {
    symbol!("%others")
}

impl<'a> Evaluator<'a> {
    /// Analyses what `Side::embedded` found in a file.
    pub fn analyse_embedded(&mut self, unit: &'a Unit, plan: Plan<'a>) -> Events<'a> {
        if unit.language.name == BROWSER.name || is_class(unit) {
            return self.analyse(unit, plan);
        }
        self.start(unit, plan);
        if is_page(unit, "") {
            self.run_template(unit, Given::new());
        }
        std::mem::take(&mut self.pass.events)
    }

    /// Yields the receiver, so that calls can be chained.
    pub(super) fn expose(&mut self, operands: &[Argument<'a>], call: &Call<'a>) -> Value<'a> {
        for (name, value) in self.given(operands) {
            let value = self.noted(value, call.site, Note::Assigned(name));
            if !self.state.dead {
                self.state.set(EXPOSED, name, value);
            }
        }
        call.object()
            .map(|object| object.value.clone())
            .unwrap_or_default()
    }

    /// Yields a clean object that stands for the template, and may be rendered again.
    pub(super) fn render(
        &mut self,
        row: &Operation,
        operands: &[Argument<'a>],
        call: &Call<'a>,
    ) -> Value<'a> {
        if self.at.unit.conventions().views.is_some() {
            self.render_by_convention(operands, call);
            return Value::unknown();
        }
        let Some((view, operands)) = operands.split_first() else {
            return Value::unknown();
        };
        // A class whose method only supplies the variables names its template in a field.
        let names = match call.name == symbol!("return")
            && view.value.kind != Kind::Text
            && view.value.flags.is_empty()
        {
            true => {
                let (this, field) = (self.this(), self.at.unit.conventions().template_field);
                names_of(&self.member(&this, Symbol::new(field), call.site))
            }
            false => names_of(&view.value),
        };
        if self.is_reporting() && !names.is_empty() && !self.pass.plan.is_test {
            self.render_each(&names, operands, call);
        }
        let flags: Vec<_> = names
            .iter()
            .map(|name| Symbol::new(&format!("{VIEW}{name}")))
            .collect();
        for target in row
            .to
            .iter()
            .flat_map(|slot| self.pick(slot, call))
            .collect::<Vec<_>>()
        {
            let named = target.value.with(|data| data.flags.clone_from(&flags));
            self.write_to(&target, named);
        }
        Data {
            flags,
            ..Data::default()
        }
        .into()
    }

    /// The operands are the template's name, its model, both or neither.
    fn render_by_convention(&mut self, operands: &[Argument<'a>], call: &Call<'a>) -> Option<()> {
        let (unit, module) = (self.at.unit, self.module());
        (self.is_reporting() && !self.pass.plan.is_test).then_some(())?;
        let (name, model) = match operands {
            [name, rest @ ..] if name.value.kind == Kind::Text => {
                (Some(name.value.as_str()?), rest.first())
            }
            _ => (None, operands.first()),
        };
        let around = std::iter::successors(self.at.function, |&id| module[id].parent);
        let function = around.last().map(|id| &module[id]);
        let class = function.and_then(|function| function.class);
        let request = ViewRequest {
            from: &unit.path,
            class: class.map_or("", |id| &module[id].name),
            function: function.map_or("", |function| &function.name),
            name,
        };
        let mut paths = unit.conventions().views?(&request).into_iter();
        let path = paths.find(|path| self.side.is_file(path))?;
        let model = model.map(|model| Argument {
            name: unit.conventions().template_model.map(Symbol::new),
            ..model.clone()
        });
        self.render_each(&[path], model.as_slice(), call);
        Some(())
    }

    fn render_each(&mut self, names: &[String], operands: &[Argument<'a>], call: &Call<'a>) {
        let from = call.site.unit;
        let is_nested = is_markup(&from.path) || is_blade(&from.path);
        let mut given = self.variables_of(EXPOSED);
        if call.name == symbol!("<include>") {
            given.extend(self.variables_of(module_frame(from)));
            if self.at.frame != module_frame(from) {
                given.extend(self.variables_of(self.at.frame));
            }
        }
        let inherited = given.len();
        given.extend(self.given(operands));
        let is_clients = |taint: &Taint<'a>| {
            matches!(taint.origin.kind, SourceKind::Remote | SourceKind::Stored)
        };
        let mut has_input = given.iter().any(|(_, value)| {
            self.carries_input(value) || value.deep_taints().iter().any(is_clients)
        });
        if from.conventions().view_layout.is_some() {
            let this = self.this();
            has_input |= self
                .state
                .resolved(&this)
                .deep_taints()
                .iter()
                .any(is_clients);
            given.push((this_name(), this));
        }
        // What a template reads from the request itself is found when it is analysed alone.
        if !has_input && (!is_nested || self.pass.include_depth == 0)
            || !Limit::TemplateDepth.has_room(self.pass.include_depth)
            || !self.budget.is_within(Limit::TemplateSteps)
        {
            return;
        }
        for name in names {
            let unit = self.side.template(from, name);
            let Some(unit) =
                unit.filter(|unit| *unit != from && (is_nested || is_page(unit, &call.name)))
            else {
                continue;
            };
            self.pass.events.files.insert(&unit.path);
            let note = Note::Passed(unit.path.rsplit('/').next().unwrap_or_default().into());
            let passed = given.iter().enumerate().map(|(position, (name, value))| {
                let value = as_variable(self.state.resolved(value));
                match is_nested && position < inherited && !value.is_tainted() {
                    true => (*name, value),
                    false => (
                        *name,
                        value.map_taints(&|taint| taint.note(call.site, note)),
                    ),
                }
            });
            let (passed, start) = (passed.collect(), self.state.clone());
            self.run_template(unit, passed);
            let mut macros = self.variables_of(module_frame(unit));
            macros.retain(|(name, value)| {
                is_nested && name.starts_with(MACRO) && !value.targets.is_empty()
            });
            self.state = start;
            for (name, value) in macros {
                self.state.set(module_frame(from), name, value);
            }
        }
    }

    /// The variables in named arguments, in maps and objects, and in a name that a value follows.
    fn given(&mut self, operands: &[Argument<'a>]) -> Given<'a> {
        let mut given = Given::new();
        let mut operands = operands.iter();
        while let Some(operand) = operands.next() {
            let value = self.state.settled(&operand.value);
            match (operand.name.filter(|_| !operand.is_spread), value.as_str()) {
                (Some(name), _) => given.push((name, value)),
                (_, Some(name)) => given.extend(
                    operands
                        .next()
                        .map(|next| (name.into(), next.value.clone())),
                ),
                _ => {
                    given.extend(value.cells.iter().filter_map(|(key, cell)| match key {
                        Literal::Str(name) => Some((Symbol::new(name), cell.clone())),
                        _ => None,
                    }));
                    let is_whole = !value.taints.is_empty() && value.kind != Kind::Text;
                    given.extend(
                        is_whole.then(|| {
                            (others(), as_variable(value).edit(|data| data.cells.clear()))
                        }),
                    );
                }
            }
        }
        given
    }

    fn variables_of(&self, frame: FrameId) -> Given<'a> {
        let none = Variables::default();
        let entries = self.state.frame(frame).map(|own| own.compare(&none));
        let entries = entries.into_iter().flatten();
        entries
            .filter_map(|(name, value, _)| Some((name, value?.clone())))
            .collect()
    }

    /// Its variables are those of its module, so that its macros and closures see them too.
    fn run_template(&mut self, unit: &'a Unit, given: Given<'a>) {
        let frame = module_frame(unit);
        let sigil = Language::of(&unit.path).and_then(|language| language.traits.variable_sigil);
        self.state.drop_frame(frame);
        let mut all = Data {
            kind: Kind::Map,
            ..Data::default()
        };
        for (name, value) in given {
            if value.is_tainted() && !name.starts_with('%') {
                all.set(Literal::Str(name.as_str().into()), value.clone());
            }
            let name = match sigil {
                Some(sigil) if !name.starts_with([sigil, '%']) => {
                    Symbol::new(&format!("{sigil}{name}"))
                }
                _ => name,
            };
            self.state.set(frame, name, value);
        }
        if let Some(name) = unit.conventions().template_variables {
            self.state.set(frame, Symbol::new(name), all.into());
        }
        self.pass.include_depth += 1;
        self.within(Activation::new(unit, frame), |this| {
            if !is_class(unit) && !unit.traits().implicit_receiver {
                this.declare_free_names(sigil);
            }
            this.run_block(&unit.module.body);
        });
        self.pass.include_depth -= 1;
    }

    /// Gives a value to each name that the template uses and was not given.
    fn declare_free_names(&mut self, sigil: Option<char>) {
        let (unit, frame, library) = (self.at.unit, self.at.frame, self.library());
        let supplied = library.resolve(symbol!("<template>"));
        let others = self.state.get(frame, others()).cloned();
        for (id, expr) in unit.module.exprs() {
            let Expr::Name(name) = *expr else { continue };
            if self.state.get(frame, name).is_some() || unit.declared(name).is_some() {
                continue;
            }
            let (types, site): (_, Site<'a>) = (library.member(&supplied, name), self.site_of(id));
            let bare = sigil.map_or(Some(&*name), |sigil| name.strip_prefix(sigil));
            let is_variable = |bare: &&str| {
                bare.starts_with(|c: char| c.is_lowercase() || c == '_')
                    && library.member(&[PathId::ROOT], name).is_empty()
            };
            let value = match (bare.filter(is_variable), &others) {
                _ if !types.is_empty() && sigil.is_none() => {
                    self.typed(Data::default(), &types, site)
                }
                (Some(key), Some(others)) => self.index(others, &Value::string(key), site),
                (Some(key), None) if self.is_open() => {
                    let origin =
                        Origin::new(SourceKind::Unseen, Symbol::new(key), hash(key), site, None);
                    Value::tainted(vec![origin.into()])
                }
                (Some(_), None) => Value::unknown(),
                (None, _) if name.starts_with('%') => Value::unknown(),
                (None, _) => continue,
            };
            self.state.set(frame, name, value);
        }
    }
}

/// Whether the template is a class, whose members and bases supply the names that it uses.
fn is_class(template: &Unit) -> bool {
    template.traits().implicit_this && !template.module.top_classes.is_empty()
}

/// The templates that a value names or stands for.
fn names_of(view: &Value<'_>) -> Vec<String> {
    let constants = std::iter::once(view)
        .chain(view.children())
        .flat_map(|name| &name.constants);
    let remembered = view.flags.iter().filter_map(|flag| flag.strip_prefix(VIEW));
    constants
        .filter_map(strings::text_of)
        .map(String::from)
        .chain(remembered.map(String::from))
        .filter(|name| !name.is_empty() && name.len() < 200 && !name.contains(HOLE))
        .collect()
}

/// A copy that shares no identity with the caller's objects. One that was made from input, as a form
/// or a paginator is, prints markup of its own.
fn as_variable(value: Value<'_>) -> Value<'_> {
    if !value.is_tainted() {
        return value;
    }
    let is_made = |taint: &Taint<'_>| matches!(taint.origin.step, Derivation::Through(_));
    value.edit(|data| {
        data.id = 0;
        if data.kind == Kind::Object && data.taints.iter().any(is_made) {
            data.taints
                .iter_mut()
                .for_each(|taint| taint.doubt(Doubt::PrintsItself, taint.trace.site));
        }
        data.children_mut()
            .for_each(|child| *child = as_variable(child.clone()));
    })
}

/// Whether what the template prints goes to a browser. Engines also write mail and messages.
fn is_page(unit: &Unit, renderer: &str) -> bool {
    let text = unit.text.as_str();
    let has_markup = ["</", "/>", "<br", "extends"]
        .iter()
        .any(|mark| text.contains(mark));
    has_markup || !Guess::TextRenderer.fits(renderer) && !Guess::TextTemplate.fits(&unit.path)
}
