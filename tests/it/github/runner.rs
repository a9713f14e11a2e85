//! Just enough of a runner to carry out the steps of `action.yml`, with a folder for the cache.
//!
//! It panics at any expression or action that it does not know, so it cannot quietly skip one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use saphyr_parser::{Event, Parser};
use serde_json::{Map, Value, json};

use super::project::Job;
use crate::support::{Run, project_path};

pub struct Outcome {
    /// The output of every step, and the code of the first that failed.
    pub run: Run,
    pub outputs: BTreeMap<String, String>,
}

/// `github` adds to the context of that name.
pub fn run_action(job: &Job, inputs: &[(&str, &str)], mut github: Value) -> Outcome {
    let action = read_yaml(&project_path("action.yml"));
    let mut variables = job.variables.clone();
    // A runner offers the token only through the context.
    github["token"] = json!(variables.remove("GITHUB_TOKEN"));
    github["event"] =
        serde_json::from_str(&job.checkout.read(&variables["GITHUB_EVENT_PATH"])).unwrap();
    let mut context = json!({ "github": github, "inputs": {}, "steps": {} });
    for (name, input) in action["inputs"].as_object().unwrap() {
        context["inputs"][name] = json!(expand(&input["default"], &context));
    }
    for (name, value) in inputs {
        *context["inputs"].get_mut(name).unwrap() = json!(value);
    }

    let mut all = Run {
        code: 0,
        stdout: String::new(),
        stderr: String::new(),
    };
    for step in action["runs"]["steps"].as_array().unwrap() {
        if !is_due(step["if"].as_str(), all.code == 0, &context) {
            continue;
        }
        let outputs = match step["run"].as_str() {
            Some(script) => {
                assert!(step["shell"] == "bash" && !script.contains("${{"));
                let own = step["env"].as_object().into_iter().flatten();
                std::fs::write(&variables["GITHUB_OUTPUT"], "").unwrap();
                let mut bash = job.checkout.command("bash");
                bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script])
                    .envs([
                        ("RUNNER_OS", "Linux"),
                        ("RUNNER_ARCH", "X64"),
                        ("GITHUB_RUN_ATTEMPT", "1"),
                    ])
                    .env("GITHUB_ACTION_PATH", project_path(""))
                    .envs(&variables)
                    .envs(own.map(|(name, value)| (name, expand(value, &context))));
                let run = Run::of(&mut bash);
                all.code = if all.code == 0 { run.code } else { all.code };
                all.stdout += &run.stdout;
                all.stderr += &run.stderr;
                json!(job.outputs())
            }
            None => use_cache(job, step, &context),
        };
        if let Some(id) = step["id"].as_str() {
            context["steps"][id] = json!({ "outputs": outputs });
        }
    }
    let outputs = action["outputs"].as_object().unwrap().iter();
    let outputs = outputs.map(|(name, output)| (name.clone(), expand(&output["value"], &context)));
    Outcome {
        run: all,
        outputs: outputs.collect(),
    }
}

fn is_due(condition: Option<&str>, succeeding: bool, context: &Value) -> bool {
    let terms = || condition.into_iter().flat_map(|text| text.split(" && "));
    let holds = |term: &str| match term.split(' ').collect::<Vec<_>>()[..] {
        ["always()"] => true,
        [name, operator @ ("==" | "!="), text] => {
            (look_up(name, context) == text.trim_matches('\'')) == (operator == "==")
        }
        _ => panic!("unknown condition `{term}`"),
    };
    (succeeding || terms().any(|term| term == "always()")) && terms().all(holds)
}

fn expand(template: &Value, context: &Value) -> String {
    let mut parts = template.as_str().unwrap_or_default().split("${{");
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        let (name, rest) = part.split_once("}}").unwrap();
        text + &look_up(name.trim(), context) + rest
    })
}

fn look_up(name: &str, context: &Value) -> String {
    assert!(!name.contains([' ', '(']), "unknown expression `{name}`");
    match name.split('.').fold(context, |value, key| &value[key]) {
        Value::String(text) => text.clone(),
        Value::Null if name.starts_with("inputs.") => panic!("`{name}` is not declared"),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn use_cache(job: &Job, step: &Value, context: &Value) -> Value {
    let with = |name: &str| expand(&step["with"][name], context);
    let (path, key, prefix) = (
        PathBuf::from(with("path")),
        with("key"),
        with("restore-keys"),
    );
    let cache = job.checkout.outside("cache");
    match step["uses"].as_str().unwrap().split_once('@').unwrap().0 {
        "actions/cache/save" => {
            copy(&path, &cache.join(&key));
            json!({})
        }
        "actions/cache/restore" => {
            let entries = std::fs::read_dir(&cache).into_iter().flatten();
            let keys = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
            let found = keys
                .filter(|k| *k == key || (!prefix.is_empty() && k.starts_with(&prefix)))
                .max();
            found
                .iter()
                .for_each(|found| copy(&cache.join(found), &path));
            json!({ "cache-hit": found.map(|found| found == key) })
        }
        other => panic!("unknown action `{other}`"),
    }
}

fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        for entry in std::fs::read_dir(from).unwrap().flatten() {
            copy(&entry.path(), &to.join(entry.file_name()));
        }
    } else {
        std::fs::create_dir_all(to.parent().unwrap()).unwrap();
        std::fs::copy(from, to).unwrap();
    }
}

/// Every scalar is read as a string.
fn read_yaml(path: &Path) -> Value {
    let text = std::fs::read_to_string(path).unwrap();
    let mut open: Vec<Vec<Value>> = vec![Vec::new()];
    for event in Parser::new_from_str(&text) {
        let value = match event.unwrap().0 {
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                open.push(Vec::new());
                continue;
            }
            Event::Scalar(text, ..) => json!(text),
            Event::SequenceEnd => json!(open.pop()),
            Event::MappingEnd => {
                let entry =
                    |pair: &[Value]| (pair[0].as_str().unwrap().to_owned(), pair[1].clone());
                Value::Object(
                    open.pop()
                        .unwrap()
                        .chunks(2)
                        .map(entry)
                        .collect::<Map<_, _>>(),
                )
            }
            _ => continue,
        };
        open.last_mut().unwrap().push(value);
    }
    open.remove(0).remove(0)
}
