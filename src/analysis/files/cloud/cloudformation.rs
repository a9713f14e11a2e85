//! CloudFormation and SAM templates, in YAML or JSON.

use super::value::{Budget, Kind, Place, Value};
use super::{Resource, attributes};
use crate::analysis::files::tree::{self, Node, Tree};
use crate::analysis::files::{Checked, Covered, Document, FileCheck, plain_name};
use crate::change::Snapshot;
use crate::syntax::extension;
use crate::words::{holds_any, is_listed};

pub struct CloudFormation;

impl FileCheck for CloudFormation {
    fn applies(&self, file: Document<'_>) -> bool {
        is_listed("yml yaml json template cfn", extension(file.path))
            && file.contains("AWS::")
            && file.contains("Resources")
    }

    fn run(&self, file: Document<'_>, _: &Snapshot) -> Checked {
        let budget = Budget::default();
        let (tree, resources) = read(file, &budget);
        let mut candidates = Vec::from_iter(resources.iter().flat_map(Resource::flaws));
        if let Some(earlier) = file.earlier().filter(|_| tree.covered() == Covered::Whole) {
            let (_, before) = read(earlier, &Budget::default());
            candidates.extend(attributes::deleted(&before, &resources));
        }
        candidates.iter_mut().for_each(|flaw| flaw.path = None);
        let covered = match tree.covered() {
            Covered::Unparsed { .. } if holds_any(file.text.as_str(), "{% <%") => Covered::Nothing,
            Covered::Whole if resources.is_empty() => Covered::Nothing,
            covered => budget.exceeded().map_or(covered, Covered::past),
        };
        Checked::new(candidates, covered).if_used(file)
    }
}

fn read(file: Document<'_>, budget: &Budget) -> (Tree, Vec<Resource>) {
    let is_json = file.path.ends_with(".json") || file.text.as_str().trim_start().starts_with('{');
    let tree = if is_json {
        tree::json(file.text)
    } else {
        tree::yaml(file.text)
    };
    let place = &Place {
        path: file.path.into(),
        line: 1,
    };
    let mut resources = Vec::new();
    for root in tree.documents() {
        let template = Template {
            root,
            place,
            budget,
        };
        // The Serverless Framework nests a template.
        let nested = root.entries_of("resources.Resources");
        for (name, resource) in root.entries_of("Resources").chain(nested) {
            resources.extend(resource.get("Properties").map(|properties| Resource {
                kind: plain_name(resource.text_of("Type")),
                name: format!("{}\n{name}", file.name()),
                body: template.value(properties),
            }));
        }
    }
    (tree, resources)
}

struct Template<'a> {
    root: Node<'a>,
    place: &'a Place,
    budget: &'a Budget,
}

impl Template<'_> {
    fn value(&self, node: Node<'_>) -> Value {
        let place = self.place.at(node.line());
        let value = self.budget.nested(|| {
            // `!Ref x` is short for `{Ref: x}`.
            let spelled_out = node
                .entries()
                .next()
                .filter(|(name, _)| *name == "Ref" || name.starts_with("Fn::"));
            let (function, argument) = spelled_out.unwrap_or((node.tag(), node));
            self.call(function.trim_start_matches("Fn::"), argument, &place)
        });
        value
            .flatten()
            .unwrap_or_else(|| Value::new(Kind::Unknown, place))
    }

    /// With no function, the node as it stands.
    fn call(&self, function: &str, node: Node<'_>, place: &Place) -> Option<Value> {
        let kind = match function {
            "Ref" => return self.parameter(node.text(), place),
            "Sub" => match node
                .text()
                .strip_prefix("${")
                .and_then(|rest| rest.strip_suffix('}'))
            {
                Some(name) => return self.parameter(name, place),
                None => Kind::Text(node.text().into()),
            },
            "If" => {
                let both = Kind::Either(
                    node.items()
                        .skip(1)
                        .map(|branch| self.value(branch))
                        .collect(),
                );
                let doubt = "Whether the condition that chooses this value holds.";
                return Some(Value::new(both, place.clone()).doubted(doubt));
            }
            "FindInMap" => {
                let names: Vec<Value> = node.items().map(|name| self.value(name)).collect();
                let mappings = self.root.get("Mappings")?;
                let found = names
                    .iter()
                    .try_fold(mappings, |map, name| map.get(name.text()))?;
                return Some(self.budget.copy(&self.value(found), place));
            }
            _ if function.starts_with(char::is_uppercase) => return None,
            _ if node.is_scalar() => {
                self.budget.spend(node.text().len() / 16);
                let is_multiline = node.text().contains('\n');
                match Value::of_json(node.text(), place, is_multiline) {
                    Some(document) => return Some(document),
                    None => Kind::Text(node.text().into()),
                }
            }
            _ if node.is_mapping() => Kind::Map(
                node.entries()
                    .map(|(name, value)| (name.to_owned(), self.value(value)))
                    .collect(),
            ),
            _ => Kind::List(node.items().map(|item| self.value(item)).collect()),
        };
        Some(Value::new(kind, place.clone()))
    }

    fn parameter(&self, name: &str, place: &Place) -> Option<Value> {
        let default = self.root.get("Parameters")?.get(name)?.get("Default")?;
        let value = Value::new(
            Kind::Text(default.text().into()),
            self.place.at(default.line()),
        );
        Some(self.budget.copy(&value, place))
    }
}
