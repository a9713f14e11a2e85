//! Which of a step's contexts, such as `env.title` or `inputs.ref`, hold an outsider's text.

use std::collections::HashMap;

use super::expression::{self, Source};
use crate::analysis::files::step;
use crate::analysis::files::tree::Node;
use crate::analysis::limits::Limit;
use crate::report::Step;

/// The endings of the contexts whose text may have line breaks.
const MULTILINE: [&str; 2] = [".body", ".message"];

#[derive(Clone)]
pub struct Taint {
    pub source: Source,
    /// The context that it first came from.
    pub origin: String,
    pub trace: Vec<Step>,
    /// A caller handed it to this action or workflow.
    pub is_from_caller: bool,
}

impl Taint {
    pub fn new(source: Source, origin: &str) -> Self {
        Self {
            source,
            origin: origin.to_owned(),
            trace: Vec::new(),
            is_from_caller: false,
        }
    }

    pub fn through(mut self, path: &str, line: u32, what_happens: &str) -> Self {
        if self.trace.len() < Limit::TraceSteps.value() {
            let subject = match self.trace.is_empty() {
                true => format!("`{}`", self.origin),
                false => "it".to_owned(),
            };
            (self.trace).push(step(path, line, format!("{subject} {what_happens}")));
        }
        self
    }

    pub fn is_text(&self) -> bool {
        self.source != Source::Revision
    }

    pub fn may_have_lines(&self) -> bool {
        self.source == Source::Artifact || MULTILINE.iter().any(|end| self.origin.ends_with(end))
    }
}

/// By context, in lower case.
#[derive(Clone, Default)]
pub struct Scope(HashMap<String, Taint>);

impl Scope {
    pub fn get(&self, context: &str) -> Option<Taint> {
        let known = self.0.get(context).cloned();
        known.or_else(|| Some(Taint::new(expression::source_of(context)?, context)))
    }

    pub fn set(&mut self, context: &str, taint: Option<Taint>) {
        let context = context.to_ascii_lowercase();
        match taint {
            Some(taint) => self.0.insert(context, taint),
            None => self.0.remove(&context),
        };
    }

    /// The context that makes this expression's value an outsider's. Text counts before a revision.
    pub fn in_expression(&self, expression: &str) -> Option<(String, Taint)> {
        let contexts = expression::yielded_contexts(expression).into_iter();
        let found = contexts.filter_map(|context| self.get(&context).map(|taint| (context, taint)));
        found.min_by_key(|(_, taint)| !taint.is_text())
    }

    pub fn in_text(&self, text: &str) -> Option<Taint> {
        let found = expression::all(text).filter_map(|expression| self.in_expression(expression));
        found
            .map(|(_, taint)| taint)
            .min_by_key(|taint| !taint.is_text())
    }

    /// This scope with the `env` block of a workflow, a job or a step.
    pub fn with_variables(&self, owner: Node<'_>, path: &str) -> Self {
        let mut inner = self.clone();
        for (name, value) in owner.entries_of("env") {
            let note = format!("is put in the variable `{name}`");
            let taint = self.in_text(value.text());
            let taint = taint.map(|taint| taint.through(path, value.line(), &note));
            inner.set(&format!("env.{name}"), taint);
        }
        inner
    }

    /// Adds the values of a job's matrix.
    pub fn add_matrix(&mut self, job: Node<'_>, path: &str) {
        let Some(matrix) = job.at("strategy.matrix") else {
            return;
        };
        let included = matrix.items_of("include").flat_map(Node::entries);
        for (name, values) in matrix.entries().chain(included) {
            for value in values.one_or_many() {
                if let Some(taint) = self.in_text(value.text()) {
                    let taint = taint.through(path, value.line(), "is put in the job's matrix");
                    self.set(&format!("matrix.{name}"), Some(taint));
                }
            }
        }
    }

    /// What an action or a workflow that `caller` uses starts with.
    pub fn for_callee(&self, caller: Node<'_>, path: &str) -> Self {
        let mut inner = self.clone();
        inner.0.retain(|context, _| context.starts_with("env."));
        for (name, value) in caller.entries_of("with") {
            let note = format!("is passed as the input `{name}`");
            let taint = self.in_text(value.text());
            let taint = taint.map(|taint| taint.through(path, value.line(), &note));
            inner.set(&format!("inputs.{name}"), taint);
        }
        inner
            .0
            .values_mut()
            .for_each(|taint| taint.is_from_caller = true);
        inner
    }

    /// Takes over the variables that a called action set.
    pub fn add_variables_of(&mut self, callee: Self) {
        let contexts = callee.0.into_iter();
        self.0
            .extend(contexts.filter(|(name, _)| name.starts_with("env.")));
    }

    /// Takes over what a step's scope gained between `before` and `after`.
    pub fn add_gained(&mut self, before: &Self, after: Self) {
        let contexts = after.0.into_iter();
        self.0
            .extend(contexts.filter(|(name, _)| !before.0.contains_key(name)));
    }

    /// The outputs in this block that hold an outsider's text. An action's have a `value`.
    pub fn outputs(&self, block: Option<Node<'_>>, path: &str) -> Vec<(String, Taint)> {
        let output = |(name, output): (&str, Node<'_>)| {
            let value = output.get("value").unwrap_or(output);
            let note = format!("becomes the output `{name}`");
            let taint = self
                .in_text(value.text())?
                .through(path, value.line(), &note);
            Some((name.to_owned(), taint))
        };
        (block.into_iter().flat_map(Node::entries).filter_map(output)).collect()
    }

    pub fn add_outputs(&mut self, owner: &str, outputs: Vec<(String, Taint)>) {
        for (name, taint) in outputs {
            self.set(&format!("{owner}.outputs.{name}"), Some(taint));
        }
    }
}
