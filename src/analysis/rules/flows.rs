//! Judging input at a dangerous use. The steps are the same for every class of flaw, and each class
//! fills them in with a [`FlowRule`].

use std::borrow::Cow;

use super::shapes::{self, Suspect};
use super::{Verdict, code, command, disclosure, html, nosql, path, prototype, quoting, sql, url};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::events::{Use, UseKind};
use crate::analysis::domain::stores::Container;
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::target::FunctionKey;
use crate::analysis::domain::value::{Kind, Value};
use crate::analysis::index::Site;
use crate::analysis::specs::{Class, Classes, Context, Form, Sink, SourceKind};
use crate::syntax::ir::Symbol;

/// The input that a use acts on, each piece with the worst that it can be there.
pub(super) type Exposed<'a> = Vec<(Taint<'a>, Verdict)>;

pub struct FlowRule {
    /// What its sinks are called in a message.
    pub destination: &'static str,
    pub(super) exposed: for<'a> fn(&Use<'a>) -> Exposed<'a>,
    /// What the text before the input, and the input's own form, let it do.
    pub(super) in_context: fn(&Taint<'_>) -> Verdict,
    /// Whether an escape for quoted or unquoted text holds just where the input stands so.
    pub(super) obeys_quoting: bool,
    pub(super) sources: Sources,
    /// What is wrong with the code on its face, whoever chooses the value. It completes "`name` …".
    pub(super) shape: for<'a> fn(&Suspect<'_, 'a>) -> Option<&'static str>,
    /// Whether a parameter that is named like a number or a choice, such as `port`, is taken for one.
    pub(super) trusts_names: bool,
    /// Whether the input is harmless wherever it is used after it was stored.
    pub(super) is_safe_to_store: fn(&Taint<'_>) -> bool,
    /// Whether input that was read back from a table counts.
    pub runs_through_tables: bool,
    /// Whether the errors of its sinks tell of the system's insides.
    pub(super) has_revealing_errors: bool,
}

static CUSTOM: FlowRule = FlowRule {
    exposed: whole,
    ..FlowRule::to("a restricted call")
};

/// Which kinds of input can cause a flaw.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sources {
    /// A request's. Any other needs a shape.
    Usual,
    RequestOnly,

    Errors,
}

impl FlowRule {
    pub(super) const fn to(destination: &'static str) -> Self {
        Self {
            destination,
            exposed: |used| as_text(&used.values, used.form()),
            in_context: |_| Verdict::Flaw,
            obeys_quoting: true,
            sources: Sources::Usual,
            shape: |_| None,
            trusts_names: true,
            is_safe_to_store: |_| false,
            runs_through_tables: false,
            has_revealing_errors: false,
        }
    }

    pub fn of(class: Class) -> &'static Self {
        match class {
            Class::Custom => &CUSTOM,
            Class::Sql => &sql::SQL,
            Class::Ldap => &sql::LDAP,
            Class::Xpath => &sql::XPATH,
            Class::NoSql => &nosql::FILTER,
            Class::MassAssignment => &nosql::MASS_ASSIGNMENT,
            Class::Command => &command::COMMAND,
            Class::Code => &code::CODE,
            Class::Template => &code::TEMPLATE,
            Class::Deserialization => &code::DESERIALIZATION,
            Class::Xxe => &code::XXE,
            Class::Regex => &code::REGEX,
            Class::Path => &path::TRAVERSAL,
            Class::Inclusion => &path::INCLUSION,
            Class::Ssrf => &url::SSRF,
            Class::Redirect => &url::REDIRECT,
            Class::Cors => &url::CORS,
            Class::Xss => &html::XSS,
            Class::Prototype => &prototype::POLLUTION,
            Class::TrustBoundary => &disclosure::TRUST_BOUNDARY,
            Class::Header => &disclosure::HEADER,
            Class::Log => &disclosure::LOG,
            Class::ErrorExposure => &disclosure::ERROR_EXPOSURE,
        }
    }
}

/// One piece of input at one use.
pub struct Flow<'a> {
    pub class: Class,
    pub rule: &'static str,
    pub verdict: Verdict,
    pub sink: Site<'a>,
    pub sink_name: Symbol,
    /// The function that was being analysed.
    pub entry: Option<FunctionKey>,
    /// The registration that led to it, when its handler is rechecked.
    pub route: Option<Site<'a>>,
    pub taint: Taint<'a>,

    pub row: Option<&'static Sink>,
    /// For a value of unknown origin, what is wrong with the code on its face.
    pub shape: Option<&'static str>,
    /// With [`Verdict::Likely`], the link that was not seen. A shape's is who chooses the value.
    pub depends_on: Option<Cow<'static, str>>,
    /// A check on the way that almost stops it, and what gets past that.
    pub near_miss: Option<(Site<'a>, &'static str)>,
    /// No call was seen to run or send the text.
    pub is_text: bool,
}

impl Flow<'_> {
    pub fn depend_on(&mut self, link: impl Into<Cow<'static, str>>) {
        if self.verdict == Verdict::Flaw {
            (self.verdict, self.depends_on) = (Verdict::Likely, Some(link.into()));
        }
    }
}

pub fn judge_use<'a>(used: &Use<'a>) -> Vec<Flow<'a>> {
    let exposed: Vec<(Class, Exposed<'a>)> = match used.kind {
        UseKind::Sink(row) => {
            let of = |class| (class, (FlowRule::of(class).exposed)(used));
            row.class.iter().map(of).collect()
        }
        UseKind::ChosenKey => vec![(Class::Prototype, prototype::chosen_keys(used))],
        UseKind::Arguments => vec![(Class::Command, command::in_argv(used))],
        UseKind::Text => shapes::in_text(used),
        UseKind::Search(_) => Vec::new(),
    };
    let pieces = exposed.into_iter().flat_map(|(class, exposed)| {
        exposed
            .into_iter()
            .map(move |(taint, worst)| (class, taint, worst))
    });
    pieces
        .map(|(class, taint, worst)| flow(used, class, taint, worst))
        .collect()
}

fn flow<'a>(used: &Use<'a>, class: Class, mut taint: Taint<'a>, worst: Verdict) -> Flow<'a> {
    let row = used.sink();
    let mut verdict = judge_value(class, &taint).max(worst);
    // A summary's placeholder passes the row's test for a client's input, whatever fills it later.
    let is_other_input =
        taint.origin.kind != SourceKind::Remote && row.is_some_and(Sink::asks_for_clients_input);
    if is_other_input || row.is_some_and(|row| row.lead) {
        verdict = verdict.max(Verdict::Doubtful(Doubt::SomeUsesOnly));
    }
    let mut closed = used.arrival.closed_fields.iter();
    if taint.origin.kind == SourceKind::Remote && closed.any(|field| field.covers(&taint.origin)) {
        verdict = verdict.max(Verdict::Doubtful(Doubt::RouteRestricts));
    }
    if used.excused_by.is_some() {
        (verdict, taint.protection) = (Verdict::Harmless, used.excused_by);
    }
    let link = match verdict {
        Verdict::Doubtful(doubt) => doubt.link(),
        _ => None,
    };
    let stands = verdict == Verdict::Flaw || link.is_some();
    let (rule, origin) = (FlowRule::of(class), &taint.origin);
    let shape = (stands && origin.kind.is_of_unknown_origin())
        .then(|| (rule.shape)(&Suspect::new(used, &taint, rule)?))
        .flatten();
    let is_text = matches!(used.kind, UseKind::Text);
    let latent =
        match verdict == Verdict::Flaw || link.is_some() && (!is_text || class == Class::Sql) {
            true => Verdict::Latent,
            false => Verdict::Harmless,
        };
    let verdict = match origin.kind {
        // What is kept on a request is mostly the server's own, such as the signed-in user.
        _ if matches!(origin.container, Some(Container::Request)) => latent,
        SourceKind::Remote | SourceKind::Error if stands => Verdict::Flaw,
        SourceKind::Remote | SourceKind::Error => verdict,
        _ if shape.is_some() => Verdict::Likely,
        SourceKind::Stored if is_text || rule.sources == Sources::RequestOnly => Verdict::Harmless,
        _ if rule.sources == Sources::RequestOnly && class != Class::MassAssignment => {
            Verdict::Harmless
        }
        SourceKind::Stored => verdict.max(Verdict::Doubtful(Doubt::StoredData)),
        SourceKind::Api | SourceKind::Unseen => latent,
    };
    let of_source = origin
        .row
        .filter(|source| source.depends_for.is_none_or(|classes| classes.has(class)));
    let link = link
        .or(of_source.and_then(|source| source.depends_on.as_deref()))
        .or(row.and_then(|row| row.depends_on.as_deref()));
    let mut flow = Flow {
        class,
        rule: row
            .and_then(|row| row.rule.as_ref())
            .map_or(class.rule(), |rule| rule.0.as_str()),
        verdict,
        sink: used.site,
        sink_name: used.name,
        entry: used.arrival.entry,
        route: used.arrival.route,
        taint,
        row,
        shape,
        depends_on: None,
        near_miss: None,
        is_text,
    };
    link.into_iter().for_each(|link| flow.depend_on(link));
    flow
}

/// What the value can do where it stands, if an attacker chooses it.
pub fn judge_value(class: Class, taint: &Taint<'_>) -> Verdict {
    let (rule, safety) = (FlowRule::of(class), taint.safety());
    if safety.proved.has(class)
        || (rule.sources == Sources::Errors) != (taint.origin.kind == SourceKind::Error)
        || rule.obeys_quoting && quoting::is_escaped_where_it_stands(class, taint)
    {
        return Verdict::Harmless;
    }
    let verdict = (rule.in_context)(taint);
    match safety.doubted.has(class) {
        true => verdict.max(Verdict::Doubtful(
            taint.doubt.map_or(Doubt::UnclearCheck, |(doubt, _)| doubt),
        )),
        false => verdict,
    }
}

/// The classes of flaw that the input can cause wherever it is later used.
pub(super) fn harms_once_stored(taint: &Taint<'_>) -> Classes {
    let escaped = taint.escaped[Context::Html as usize] | taint.escaped[Context::Unquoted as usize];
    let open = Classes::ALL - taint.safety().doubted - escaped;
    let harmful = open
        .iter()
        .filter(|&class| !(FlowRule::of(class).is_safe_to_store)(taint));
    harmful.fold(Classes::NONE, |all, class| all | class)
}

/// Exposes what `pick` takes from each operand.
pub(super) fn each<'a>(
    values: &[Value<'a>],
    pick: impl Fn(&Value<'a>) -> Vec<Taint<'a>>,
) -> Exposed<'a> {
    values
        .iter()
        .flat_map(pick)
        .map(|taint| (taint, Verdict::Flaw))
        .collect()
}

/// For a use that acts on everything in its operands.
pub(super) fn whole<'a>(used: &Use<'a>) -> Exposed<'a> {
    each(&used.values, Value::deep_taints)
}

/// For a use that reads its operands as text, or as a list of texts.
pub(super) fn as_text<'a>(values: &[Value<'a>], form: Form) -> Exposed<'a> {
    each(values, |value| {
        let is_container = matches!(value.kind, Kind::List | Kind::Map | Kind::Object)
            || value.taints.iter().all(|taint| taint.marks.whole);
        match value.kind {
            _ if form == Form::Text && is_container => Vec::new(),
            Kind::List => value.deep_taints(),
            _ => value.taints.clone(),
        }
    })
}
