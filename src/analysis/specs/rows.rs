//! A spec file and its rows about values and calls, as they are written. `docs/specs.md` describes each key.

use serde::Deserialize;

use super::notation::{Many, Paths, Slot};
use super::{
    Binding, Classes, Condition, Entry, Middleware, Op, Parameter, Protection, Restriction,
};
use crate::report::CustomRule;
use crate::syntax::ir::Symbol;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub language: toml::Spanned<String>,
    /// The libraries that it covers, as the documentation's table names them.
    #[serde(default)]
    pub libraries: Vec<String>,
    #[serde(default)]
    pub rule: Vec<toml::Spanned<CustomRule>>,
    #[serde(default, rename = "type")]
    pub types: Vec<Type>,
    #[serde(default)]
    pub source: Vec<Source>,
    #[serde(default)]
    pub entry: Vec<Entry>,
    #[serde(default)]
    pub parameter: Vec<Parameter>,
    #[serde(default)]
    pub sink: Vec<Sink>,
    #[serde(default)]
    pub store: Vec<Store>,
    #[serde(default)]
    pub sanitizer: Vec<Sanitizer>,
    #[serde(default)]
    pub propagator: Vec<Propagator>,
    #[serde(default)]
    pub operation: Vec<Operation>,
    #[serde(default)]
    pub callback: Vec<Callback>,
    #[serde(default)]
    pub guard: Vec<Guard>,
    #[serde(default)]
    pub restriction: Vec<Restriction>,
    #[serde(default)]
    pub exit: Vec<Exit>,
    #[serde(default)]
    pub state: Vec<State>,
    #[serde(default)]
    pub middleware: Vec<Middleware>,
    #[serde(default)]
    pub protection: Vec<Protection>,
    #[serde(default)]
    pub principal: Vec<super::Named>,
    #[serde(default)]
    pub refusal: Vec<super::Named>,
    #[serde(default)]
    pub misuse: Vec<Misuse>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Type {
    pub at: Paths,
    pub is: Paths,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub at: Paths,
    #[serde(default)]
    pub when: Many<Condition>,
    #[serde(default)]
    pub unless: Many<Condition>,
    #[serde(default)]
    pub kind: SourceKind,
    /// Where `stored` data is kept, if a `[[store]]` row or an assignment can fill it.
    pub from: Option<Storage>,
    pub to: Option<Slot>,
    pub only: Option<Classes>,
    #[serde(default)]
    pub except: Classes,
    #[serde(default)]
    pub structured: bool,
    /// What decides whether an attacker controls it. Its findings are then `medium`.
    pub depends_on: Option<String>,
    /// The classes for which that is in question, if not all.
    pub depends_for: Option<Classes>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[serde(rename_all = "kebab-case")]
pub enum SourceKind {
    #[default]
    Remote,
    /// A public function's parameter.
    #[serde(skip)]
    Api,
    Error,
    Stored,
    /// A value that the code under review got from code that was not seen.
    #[serde(skip)]
    Unseen,
}

impl SourceKind {
    /// Whether it is unknown who chooses the value.
    pub fn is_of_unknown_origin(self) -> bool {
        matches!(self, Self::Api | Self::Stored | Self::Unseen)
    }
}

/// The release of a library from which a call is safe by default.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SafeFrom {
    /// As its manifests name it. For Maven, the artifact.
    pub package: String,
    pub version: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Storage {
    /// What middleware leaves on the request for its handler.
    Request,
    Session,
    /// The table or collection that the call names.
    Records,
    /// The columns of the latest SQL statement.
    Statement,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Store {
    pub at: Paths,
    pub arg: Slot,
    pub key: Option<Slot>,
    pub to: Storage,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sink {
    pub at: Paths,
    #[serde(default)]
    pub when: Many<Condition>,
    #[serde(default)]
    pub unless: Many<Condition>,
    pub arg: Slot,
    #[serde(default = "Classes::custom")]
    pub class: Classes,
    /// What to report it as, in place of its class's rule.
    pub rule: Option<RuleId>,
    #[serde(default)]
    pub form: Form,
    /// The call turns escaping off, so free text of any origin is worth a question.
    #[serde(default)]
    pub raw: bool,
    /// What else must hold for it to be a flaw. Its findings are then `medium`.
    pub depends_on: Option<String>,
    pub safe_from: Option<SafeFrom>,
    #[serde(default)]
    pub lead: bool,
    #[serde(default)]
    pub fix: Many<Fix>,
}

impl Sink {
    pub fn asks_for_clients_input(&self) -> bool {
        let kinds = self
            .when
            .iter()
            .filter_map(|condition| condition.kind.as_ref());
        kinds
            .into_iter()
            .any(|kinds| kinds[..] == [super::ValueKind::Tainted])
    }
}

/// How a sink reads its argument.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    #[default]
    Any,
    /// Only as text: a list, a map or a library's object is harmless.
    Text,
    /// As a program and its arguments, with no shell.
    Argv,
    /// As an object of one of the project's classes, whose fields say what a client could gain.
    Record,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sanitizer {
    pub at: Paths,
    #[serde(default)]
    pub when: Many<Condition>,
    #[serde(default)]
    pub unless: Many<Condition>,
    #[serde(default)]
    pub clears: Classes,
    pub context: Option<Context>,
    /// The characters that the result lacks.
    #[serde(default)]
    pub removes: String,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Context {
    Quoted,
    Unquoted,
    Html,
    /// Inside a page's script, or as a whole response.
    Script,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Propagator {
    pub at: Paths,
    #[serde(default)]
    pub when: Many<Condition>,
    #[serde(default)]
    pub unless: Many<Condition>,
    pub from: Option<Slot>,
    pub to: Option<Slot>,
    #[serde(default)]
    pub mark: Many<Mark>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    Normalised,
    Decoded,
    Parsed,
    Host,
    Part,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operation {
    pub at: Paths,
    #[serde(default)]
    pub when: Many<Condition>,
    #[serde(default)]
    pub unless: Many<Condition>,
    pub op: Op,
    /// The operands; by default the receiver, if it is a value, and then the arguments.
    #[serde(default)]
    pub args: Vec<Slot>,
    pub to: Option<Slot>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Callback {
    pub at: Paths,
    #[serde(default)]
    pub unless: Many<Condition>,
    #[serde(default)]
    pub when: Many<Condition>,
    pub arg: Slot,
    #[serde(default)]
    pub params: Vec<CallbackParam>,
    pub result: Option<CallbackResult>,
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub enum CallbackParam {
    From(Slot),
    /// A function whose argument becomes the call's result: a promise's `resolve`.
    Resolve,
    Holds(Binding),
}

impl From<String> for CallbackParam {
    fn from(text: String) -> Self {
        let is_slot = text.starts_with(|c: char| c.is_ascii_digit())
            || text.starts_with("self")
            || text.starts_with("return");
        match Slot::try_from(text.clone()) {
            Ok(slot) if is_slot => Self::From(slot),
            _ if text == "resolve" => Self::Resolve,
            _ => Self::Holds(text.into()),
        }
    }
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum CallbackResult {
    Value,
    Accumulated,
    List,
    Test,
    Every,
    None,
    Kept,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    pub at: Paths,
    #[serde(default)]
    pub when: Many<Condition>,
    #[serde(default)]
    pub unless: Many<Condition>,
    pub subject: Slot,
    pub clears: Classes,
    #[serde(default)]
    pub on: Passing,
    pub requires: Option<Mark>,
}

/// The outcome of a guard that shows its subject to be harmless.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Passing {
    #[default]
    True,
    False,
    Return,
    NoError,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exit {
    pub at: Paths,
    #[serde(default)]
    pub when: Many<Condition>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    pub at: Paths,
    #[serde(default)]
    pub when: Many<Condition>,
    #[serde(default)]
    pub unless: Many<Condition>,
    pub on: Option<Slot>,
    pub set: Symbol,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Misuse {
    pub at: Paths,
    #[serde(default)]
    pub when: Many<Condition>,
    #[serde(default)]
    pub unless: Many<Condition>,
    pub rule: RuleId,
    /// By default the rule's title.
    #[serde(default)]
    pub message: String,
    /// Report it only where the code around shows that it protects something.
    #[serde(default)]
    pub protective: bool,
    /// What else must hold for it to be a flaw. Its findings are then `medium`.
    pub depends_on: Option<String>,
    pub safe_from: Option<SafeFrom>,
    #[serde(default)]
    pub lead: bool,
    #[serde(default)]
    pub fix: Many<Fix>,
}

/// Of the catalogue or of a `[[rule]]`, which may stand in another spec. `own_rules.rs` checks it.
#[derive(Deserialize)]
pub struct RuleId(pub Symbol);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fix {
    pub from: String,
    pub to: String,
}
