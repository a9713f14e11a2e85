//! Terraform and OpenTofu: the resources of a file, and of the local modules that it calls.

use std::collections::HashSet;

use hcl_edit::structure::Block;

use super::expression::Evaluator;
use super::module::{Module, Source, files_in, label};
use super::value::{Budget, Kind, Value};
use super::{Resource, attributes};
use crate::analysis::files::{Candidate, Checked, Covered, Document, FileCheck, plain_name, step};
use crate::analysis::limits::Limit;
use crate::change::Snapshot;
use crate::syntax::{extension, folder_of, folders_above, join_path};
use crate::words::{holds_any, is_listed};

pub struct Terraform;

impl FileCheck for Terraform {
    fn applies(&self, file: Document<'_>) -> bool {
        is_listed("tf tofu tfvars", extension(file.path))
    }

    fn run(&self, file: Document<'_>, snapshot: &Snapshot) -> Checked {
        let source = Source::of(file.path, file.text, file.cache);
        let module = Module::of(folder_of(file.path), snapshot, file.cache);
        let budget = Budget::default();
        let is_library = folders_above(file.path).any(|folder| folder.ends_with("modules"));
        let evaluator = Evaluator::new(&module, None, is_library, &budget);
        let walk = Walk {
            file,
            snapshot,
            budget: &budget,
        };
        let mut candidates = walk.flaws(&source, &evaluator, 0);
        if let Some(before) = file.before {
            let budget = Budget::default();
            let evaluator = Evaluator::new(&module, None, is_library, &budget);
            let before = own_resources(&Source::parse(file.path, before), &evaluator);
            let after = own_resources(&source, &evaluator);
            candidates.extend(attributes::deleted(&before, &after));
        }
        let mut seen = HashSet::new();
        candidates.sort_by_key(|flaw| flaw.depends_on.is_some());
        candidates.retain(|flaw| seen.insert(flaw.key.clone()));
        for flaw in &mut candidates {
            flaw.path.take_if(|path| path == file.path);
            // Each environment's folder has a resource of the same name.
            flaw.key = format!("{}\n{}", folder_of(file.path), flaw.key);
        }
        let covered = budget
            .exceeded()
            .map_or(source.covered.clone(), Covered::past);
        Checked::new(candidates, covered).if_used(file)
    }

    fn users(&self, file: Document<'_>, snapshot: &Snapshot) -> Vec<String> {
        let is_shared =
            file.path.ends_with(".tfvars") || holds_any(file.text.as_str(), "variable locals");
        match is_shared {
            true => files_in(snapshot, folder_of(file.path), "tf tofu"),
            false => Vec::new(),
        }
    }
}

/// Without the modules that it calls, which have defaults of their own.
fn own_resources(source: &Source, evaluator: &Evaluator<'_>) -> Vec<Resource> {
    let instances = |block: &Block| {
        let resource = |body| Resource {
            kind: plain_name(label(block, 0)),
            name: address(block),
            body,
        };
        Vec::from_iter(evaluator.instances(block, source).into_iter().map(resource))
    };
    (source.body.get_blocks("resource").flat_map(instances)).collect()
}

fn address(block: &Block) -> String {
    format!("{}.{}", label(block, 0), label(block, 1))
}

struct Walk<'a> {
    file: Document<'a>,
    snapshot: &'a Snapshot,
    budget: &'a Budget,
}

impl Walk<'_> {
    fn flaws(&self, source: &Source, evaluator: &Evaluator<'_>, depth: usize) -> Vec<Candidate> {
        let mut flaws = Vec::new();
        for block in source.body.blocks() {
            let kind = match (block.ident.as_str(), label(block, 0)) {
                ("resource", kind)
                | ("data", kind @ ("aws_iam_policy_document" | "google_iam_policy")) => kind,
                ("module", _) => "module",
                _ => continue,
            };
            let name = address(block);
            for body in evaluator.instances(block, source) {
                let origin = body
                    .all("source")
                    .first()
                    .map_or("", |origin| origin.text())
                    .to_owned();
                if kind == "module" && origin.starts_with('.') {
                    let inner = self.called(block, source, &origin, &body, depth);
                    flaws.extend(inner.into_iter().map(|flaw| flaw.within(&name)));
                    continue;
                }
                // A published module's inputs mostly have its resources' names.
                let kind = plain_name(if kind == "module" { &origin } else { kind });
                let name = name.clone();
                flaws.extend(Resource { kind, name, body }.flaws());
            }
        }
        flaws
    }

    /// The flaws that a call's inputs make. The module's own are reported when its files are checked.
    fn called(
        &self,
        block: &Block,
        caller: &Source,
        origin: &str,
        inputs: &Value,
        depth: usize,
    ) -> Vec<Candidate> {
        let folder = join_path(folder_of(&caller.path), origin);
        let Some(folder) = folder.filter(|_| depth < Limit::CalledFiles.value()) else {
            return Vec::new();
        };
        let module = Module::of(&folder, self.snapshot, self.file.cache);
        let with = |inputs: &Value| {
            let evaluator = Evaluator::new(&module, Some(inputs), false, self.budget);
            let flaws = module
                .sources
                .iter()
                .flat_map(|source| self.flaws(source, &evaluator, depth + 1));
            flaws.collect::<Vec<Candidate>>()
        };
        let mut flaws = with(inputs);
        if !flaws.is_empty() {
            let none = Value::new(Kind::Unknown, caller.place(block));
            let own: HashSet<String> = with(&none).into_iter().map(|flaw| flaw.key).collect();
            flaws.retain(|flaw| !own.contains(&flaw.key));
        }
        for flaw in &mut flaws {
            let call = caller.place(block);
            let call = step(&call.path, call.line, "the module is called here");
            flaw.trace.insert(0, call);
        }
        flaws
    }
}
