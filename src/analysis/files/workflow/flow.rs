//! Follows an outsider's text through variables, outputs, local actions and reusable workflows, to
//! the scripts that run it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::expression::{self, Source};
use super::scope::{Scope, Taint};
use super::{Triggers, steps, untrusted};
use crate::analysis::files::shell::{self, Command, Context, Rows, Script, Written};
use crate::analysis::files::tree::{self, Node, Tree};
use crate::analysis::files::{Candidate, Document, settings};
use crate::analysis::limits::Limit;
use crate::change::Snapshot;
use crate::report::Severity;
use crate::syntax::join_path;
use crate::words::{holds_any, is_listed, without_spaces};

type Outputs = Vec<(String, Taint)>;
/// Each `env.NAME` and `outputs.NAME` that a script sets. `None` is a safe value.
type Exports = Vec<(String, Option<Taint>)>;

/// The flaws, and whether every step was followed.
pub fn flaws(
    file: Document<'_>,
    root: Node<'_>,
    triggers: &Triggers<'_>,
    snapshot: &Snapshot,
) -> (Vec<Candidate>, bool) {
    let mut flow = Flow {
        triggers,
        snapshot,
        flaws: Vec::new(),
        depth: 0,
        steps: 0,
    };
    flow.file(file, root, &mut Scope::default());
    // A YAML alias repeats a node, which is reported only once.
    let mut seen = HashSet::new();
    (flow.flaws).retain(|flaw| seen.insert((flaw.rule, flaw.path.clone(), flaw.line)));
    (flow.flaws, flow.steps <= Limit::CalledSteps.value())
}

struct Flow<'a> {
    triggers: &'a Triggers<'a>,
    snapshot: &'a Snapshot,
    flaws: Vec<Candidate>,
    /// How many calls deep the file in hand is. A callee's own flaws are reported when it is checked.
    depth: usize,
    steps: usize,
}

impl Flow<'_> {
    fn file(&mut self, file: Document<'_>, root: Node<'_>, scope: &mut Scope) -> Outputs {
        if let Some(action) = root.get("runs") {
            self.job(file, action, scope);
            return scope.outputs(root.get("outputs"), file.path);
        }
        self.check_variables(root);
        let mut scope = scope.with_variables(root, file.path);
        for (name, job) in in_order(root.entries_of("jobs").collect()) {
            let mut inner = scope.clone();
            inner.add_matrix(job, file.path);
            let mut inner = inner.with_variables(job, file.path);
            self.check_variables(job);
            let outputs = self.call(file, job, &mut inner).unwrap_or_else(|| {
                self.job(file, job, &mut inner);
                inner.outputs(job.get("outputs"), file.path)
            });
            scope.add_outputs(&format!("jobs.{name}"), outputs.clone());
            scope.add_outputs(&format!("needs.{name}"), outputs);
        }
        scope.outputs(root.at("on.workflow_call.outputs"), file.path)
    }

    fn check_variables(&mut self, owner: Node<'_>) {
        for (name, value) in owner.entries_of("env").filter(|_| self.depth == 0) {
            (self.flaws).extend(settings::in_script(name, value.text(), value.line()));
        }
    }

    fn job(&mut self, file: Document<'_>, job: Node<'_>, scope: &mut Scope) {
        let all: Vec<Node<'_>> = job.items_of("steps").collect();
        let (mut has_checkout, mut has_artifact) = (false, false);
        for (index, &step) in all.iter().enumerate() {
            self.steps += 1;
            if self.steps > Limit::CalledSteps.value() {
                return;
            }
            let mut inner = scope.with_variables(step, file.path);
            self.check_variables(step);
            let owner = format!("steps.{}", step.text_of("id"));
            if !has_checkout && let Some((value, taint)) = untrusted::checkout_by(step, &inner) {
                has_checkout = true;
                let flaw = untrusted::checkout(self.triggers, job, &all[index..], value);
                self.report(file, flaw, taint, "is checked out");
            }
            if !has_artifact && untrusted::fetches_artifact(self.triggers, job, step) {
                has_artifact = true;
                self.report(file, untrusted::artifact(&all[index..]), None, "");
            }
            if let Some(script) = steps::script_of(step) {
                self.pasted_expressions(file, script, &inner);
                let exports = match step.get("run") {
                    Some(_) => self.commands(file, script, &inner, has_artifact),
                    None => set_by_javascript(file, script, &inner),
                };
                for (name, taint) in exports {
                    match name.starts_with("env.") {
                        true => scope.set(&name, taint),
                        false => scope.set(&format!("{owner}.{name}"), taint),
                    }
                }
            }
            let named = |name: &str| (name.to_owned(), Taint::new(Source::Git, name));
            scope.add_outputs(&owner, steps::git_outputs(step).map(named).collect());
            let before = inner.clone();
            if let Some(outputs) = self.call(file, step, &mut inner) {
                scope.add_outputs(&owner, outputs);
                scope.add_gained(&before, inner);
            }
        }
    }

    /// Runs the local action or workflow that `caller` uses. The variables that it sets join `scope`.
    fn call(&mut self, file: Document<'_>, caller: Node<'_>, scope: &mut Scope) -> Option<Outputs> {
        let target = join_path("", caller.text_of("uses").strip_prefix("./")?)?;
        let names = ["", "action.yml", "action.yaml"].into_iter();
        let mut paths = names.filter_map(|name| join_path(&target, name));
        let path = paths.find(|path| self.snapshot.is_file(path))?;
        let text =
            (self.snapshot.read(&path)).filter(|_| self.depth < Limit::CalledFiles.value())?;
        let yaml = file.cache.get::<Tree>(&path, || tree::yaml(&text));
        let root = yaml.documents().next()?;
        let mut inner = scope.for_callee(caller, file.path);
        for (name, input) in root.entries_of("inputs") {
            let default = inner.in_text(input.text_of("default"));
            if default.is_some() && caller.at("with").and_then(|with| with.get(name)).is_none() {
                let from_caller = |taint| Taint {
                    is_from_caller: true,
                    ..taint
                };
                let note = "is the input's default";
                let default =
                    default.map(|taint| from_caller(taint).through(&path, input.line(), note));
                inner.set(&format!("inputs.{name}"), default);
            }
        }
        self.steps += 1;
        if self.steps > Limit::CalledSteps.value() {
            return None;
        }
        self.depth += 1;
        let callee = Document {
            path: &path,
            text: &text,
            ..file
        };
        let outputs = self.file(callee, root, &mut inner);
        self.depth -= 1;
        scope.add_variables_of(inner);
        Some(outputs)
    }

    fn report(
        &mut self,
        file: Document<'_>,
        flaw: Option<Candidate>,
        taint: Option<Taint>,
        note: &str,
    ) {
        let Some(mut flaw) = flaw else { return };
        if self.depth > 0 {
            // Only the caller has a trigger, so the callee's own check cannot judge these.
            let needs_trigger = is_listed("untrusted-checkout untrusted-artifact", flaw.rule);
            if !needs_trigger && !taint.as_ref().is_some_and(|taint| taint.is_from_caller) {
                return;
            }
            flaw.path = Some(file.path.to_owned());
            flaw = flaw.within(file.path);
        }
        if let Some(taint) = taint.filter(|taint| !taint.trace.is_empty()) {
            flaw.trace = taint.through(file.path, flaw.line, note).trace;
        }
        self.flaws.push(flaw);
    }

    fn injection(
        &mut self,
        file: Document<'_>,
        line: u32,
        taint: Taint,
        message: String,
        note: &str,
    ) {
        let severity = match taint.source == Source::Git && self.triggers.only_run_own_code() {
            true => Severity::Medium,
            false => Severity::High,
        };
        let key = without_spaces(file.text.line(line));
        let key = key.trim_start_matches('-').trim_start_matches("run:");
        let flaw = Candidate::new("workflow-injection", severity, line, key, message);
        self.report(file, Some(flaw), Some(taint), note);
    }

    fn pasted_expressions(&mut self, file: Document<'_>, script: Node<'_>, scope: &Scope) {
        // The parser gives the script's text, so each expression's line is looked up in the file.
        let start = file.text.byte_range(script.line()..=script.line()).start;
        let openings = file.text.as_str()[start..].match_indices("${{");
        let lines = openings.map(|(at, _)| file.text.line_at(start + at));
        let lines = lines.chain(std::iter::repeat(script.line()));
        let mut flagged = 0;
        for (expression, line) in expression::all(script.text()).zip(lines) {
            let found = (line != flagged).then(|| scope.in_expression(expression));
            let Some((context, taint)) = found.flatten().filter(|(_, taint)| taint.is_text())
            else {
                continue;
            };
            flagged = line;
            let message = format!(
                "`{context}` holds text that an outsider writes, and it is pasted into the script \
                 before the script runs. Quotes do not stop it from adding commands."
            );
            self.injection(file, line, taint, message, "is pasted into a script");
        }
    }

    /// Checks a `run` script.
    fn commands(
        &mut self,
        file: Document<'_>,
        script: Node<'_>,
        scope: &Scope,
        has_artifact: bool,
    ) -> Exports {
        // With its variables respelled, a line of PowerShell mostly reads as one of the shell.
        let source = &script.text().replace("$env:", "$");
        if !shell::is_worth_parsing(source) && !holds_any(source, "GITHUB_ ::set-output") {
            return Vec::new();
        }
        let variable = &|name: &str| match name {
            "GITHUB_HEAD_REF" => scope.get("github.head_ref"),
            _ => scope.get(&format!("env.{}", name.to_ascii_lowercase())),
        };
        let output = &|command: &Command| printed_by(command, has_artifact);
        let effects = shell::follow(&Script::parse(source), &Context { variable, output });
        let rows = Rows::of(script, file.text);
        for flaw in effects.flaws {
            self.report(file, Some(rows.place(flaw)), None, "");
        }
        for (row, program, taint) in effects.evaluated.into_iter().filter(|(.., t)| t.is_text()) {
            let message = format!(
                "`{}` holds text that an outsider writes, and `{program}` reads it as code.",
                taint.origin
            );
            self.injection(file, rows.line(row), taint, message, "is run as code");
        }
        self.exports(file, &rows, scope, effects.written)
    }

    /// Checks what a script writes to `GITHUB_ENV` and `GITHUB_OUTPUT`, and returns what that sets.
    fn exports(
        &mut self,
        file: Document<'_>,
        rows: &Rows<'_>,
        scope: &Scope,
        writes: Vec<Written<Taint>>,
    ) -> Exports {
        let mut exports = Vec::new();
        // The name and the closing word of `NAME<<END`, while its lines are being written.
        let mut block: Option<(String, String)> = None;
        for mut written in writes {
            // The older way to set an output, which runners still obey.
            if let Some(output) = written.text.strip_prefix("::set-output name=") {
                (written.text, written.file) =
                    (output.replacen("::", "=", 1), "GITHUB_OUTPUT".into());
            }
            let (prefix, note) = match &written.file {
                file if file.contains("GITHUB_ENV") => ("env", "is written to `GITHUB_ENV`"),
                file if file.contains("GITHUB_OUTPUT") => ("outputs", "becomes a step's output"),
                _ => continue,
            };
            let line = rows.line(written.row);
            let pasted = || {
                scope
                    .in_text(&written.text)
                    .filter(|taint| !taint.is_text())
            };
            let taint = written.outside.or_else(pasted);
            if prefix == "env"
                && block.is_none()
                && !self.triggers.only_run_own_code()
                && let Some(taint) = taint.clone().filter(Taint::may_have_lines)
            {
                let message = format!(
                    "`{}` may hold line breaks, so an outsider can set any variable of the later \
                     steps, such as `BASH_ENV`, which runs code.",
                    taint.origin
                );
                self.injection(file, line, taint, message, note);
            }
            let taint = taint.map(|taint| taint.through(file.path, line, note));
            let text = written.text.trim();
            let name = text.split(['=', '<']).next().unwrap_or_default().trim();
            match (&block, text[name.len()..].strip_prefix("<<")) {
                (Some((_, end)), _) if end == text => block = None,
                (Some((name, _)), _) if taint.is_some() => {
                    exports.push((format!("{prefix}.{name}"), taint));
                }
                (Some(_), _) => {}
                (None, Some(end)) if taint.is_none() => block = Some((name.into(), end.into())),
                // A safe value on one branch of the script does not undo another branch's.
                (None, _) if taint.is_none() => {
                    exports.insert(0, (format!("{prefix}.{name}"), None))
                }
                (None, _) => exports.push((format!("{prefix}.{name}"), taint)),
            }
        }
        exports
    }
}

/// Each job after those that it needs, as far as there is no cycle.
fn in_order<'a>(mut jobs: Vec<(&'a str, Node<'a>)>) -> Vec<(&'a str, Node<'a>)> {
    let mut ordered = Vec::new();
    for _ in 0..Limit::FileNesting.value() {
        let waiting: HashSet<&str> = jobs.iter().map(|(name, _)| *name).collect();
        ordered.extend(jobs.extract_if(.., |(_, job)| {
            !job.items_of("needs")
                .any(|need| waiting.contains(need.text()))
        }));
    }
    ordered.extend(jobs);
    ordered
}

fn printed_by(command: &Command, has_artifact: bool) -> Option<Taint> {
    let asks_for = |fields| command.texts().any(|text| holds_any(text, fields));
    let is_view = command.program() == "gh" && command.has("view");
    if is_view && asks_for("title body") {
        Some(Taint::new(Source::FreeText, "gh view"))
    } else if is_view && asks_for("headRefName") {
        Some(Taint::new(Source::Git, "headRefName"))
    } else if command.program() == "git" && command.has("log show") && asks_for("%s %b %B %an") {
        Some(Taint::new(Source::Git, "git log"))
    } else if command.program() == "jq" && reads_event(command) {
        command.texts().find_map(|filter| {
            let context = format!("github.event.{}", filter.strip_prefix('.')?);
            Some(Taint::new(expression::source_of(&context)?, &context))
        })
    } else {
        let reads_file = command.program() == "cat" && !command.arguments().is_empty()
            || command.words.is_empty() && command.input_file.is_some();
        (has_artifact && reads_file).then(|| Taint::new(Source::Artifact, "the artifact"))
    }
}

fn reads_event(command: &Command) -> bool {
    let mut words = command.arguments().iter().chain(&command.input_file);
    words.any(|word| holds_any(&word.text, "GITHUB_EVENT_PATH github.event_path"))
}

/// What `actions/github-script` hands on with `core.setOutput`, `core.exportVariable` or `return`.
fn set_by_javascript(file: Document<'_>, script: Node<'_>, scope: &Scope) -> Exports {
    static EXPORT: LazyLock<Regex> = LazyLock::new(|| {
        let call = r#"core\.(setOutput|exportVariable)\(\s*['"`]([\w-]+)['"`]\s*,"#;
        let value = r"(context\.payload|process\.env)([\w.?]+)\s*(\)|;|$|\|\|)";
        Regex::new(&format!(r"(?-u)(?:{call}|\breturn)\s*{value}")).expect("a valid pattern")
    });
    let rows = Rows::of(script, file.text);
    let exports = |(row, code): (u32, &str)| {
        let found = EXPORT.captures(code)?;
        let root = if &found[3] == "process.env" {
            "env"
        } else {
            "github.event"
        };
        let context = format!("{root}{}", found[4].replace('?', "").to_ascii_lowercase());
        let name = match found.get(1).map(|function| function.as_str()) {
            Some("exportVariable") => format!("env.{}", &found[2]),
            Some(_) => format!("outputs.{}", &found[2]),
            None => "outputs.result".to_owned(),
        };
        let taint = scope.get(&context)?;
        Some((
            name,
            Some(taint.through(file.path, rows.line(row), "is handed on by the script")),
        ))
    };
    (0..)
        .zip(script.text().lines())
        .filter_map(exports)
        .collect()
}
