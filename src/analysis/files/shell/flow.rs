//! Follows downloads, decoded text and an outsider's text through a script, to where they are run.

use std::collections::HashMap;

use super::parse::{Command, Script, Word};
use super::programs::{self, Fetched};
use crate::analysis::files::{Candidate, address, settings};
use crate::analysis::limits::Limit;
use crate::report::Severity;
use crate::words::{file_name, holds_any, is_listed, quoted};

/// How a script's surroundings see it. `T` is what they know of a piece of an outsider's text.
pub struct Context<'a, T> {
    /// The outsider's text that a variable of the environment holds.
    pub variable: &'a dyn Fn(&str) -> Option<T>,
    /// The outsider's text that a command prints.
    pub output: &'a dyn Fn(&Command) -> Option<T>,
}

/// Lines are rows of the script, from 0.
pub struct Effects<T> {
    pub flaws: Vec<Candidate>,
    /// Where an outsider's text is run as code: the row, the program, the text.
    pub evaluated: Vec<(u32, String, T)>,
    pub written: Vec<Written<T>>,
}

/// Text that a command writes to a file, or echoes.
pub struct Written<T> {
    pub row: u32,
    /// Empty for standard output.
    pub file: String,
    /// As the script spells it.
    pub text: String,
    pub outside: Option<T>,
}

#[derive(Clone)]
enum Content<T> {
    Download { address: String, is_exposed: bool },
    Decoded,
    Outside(T),
}

pub fn follow<T: Clone>(script: &Script, context: &Context<'_, T>) -> Effects<T> {
    let mut flow = Flow {
        context,
        variables: HashMap::new(),
        addresses: HashMap::new(),
        files: HashMap::new(),
        depth: 0,
        effects: Effects {
            flaws: Vec::new(),
            evaluated: Vec::new(),
            written: Vec::new(),
        },
    };
    flow.script(script, None);
    flow.effects
}

struct Flow<'a, T> {
    context: &'a Context<'a, T>,
    variables: HashMap<String, Option<Content<T>>>,
    /// The variables that hold an address.
    addresses: HashMap<String, String>,
    /// What was saved and not yet verified or run, by the file's name.
    files: HashMap<String, Content<T>>,
    depth: usize,
    effects: Effects<T>,
}

impl<T: Clone> Flow<'_, T> {
    /// `row` is that of the command which was handed this script as text.
    fn script(&mut self, script: &Script, row: Option<u32>) {
        let mut outputs: Vec<Option<Content<T>>> = Vec::new();
        for command in &script.commands {
            let row = row.unwrap_or(command.row);
            self.assign(command, &outputs, row);
            self.check_options(command, row);
            self.run(command, &outputs, row);
            let output = self.output(command, &outputs);
            self.write(command, script, output.as_ref(), row);
            outputs.push(output);
        }
    }

    fn content(&self, word: &Word, outputs: &[Option<Content<T>>]) -> Option<Content<T>> {
        let variable = |name: &String| match self.variables.get(name) {
            Some(content) => content.clone(),
            None => (self.context.variable)(name).map(Content::Outside),
        };
        let printed = word
            .commands
            .iter()
            .find_map(|&at| outputs.get(at)?.clone());
        printed.or_else(|| word.variables.iter().find_map(variable))
    }

    fn input(&self, command: &Command, outputs: &[Option<Content<T>>]) -> Option<Content<T>> {
        let piped = command.piped_from.and_then(|at| outputs.get(at)?.clone());
        let given = || self.content(command.input_text.as_ref()?, outputs);
        let read = || self.file(command.input_file.as_ref()?, outputs);
        piped.or_else(given).or_else(read)
    }

    /// What the file that this word names holds.
    fn file(&self, word: &Word, outputs: &[Option<Content<T>>]) -> Option<Content<T>> {
        match word.text.starts_with("<(") {
            true => self.content(word, outputs),
            false => self.files.get(file_name(&word.text)).cloned(),
        }
    }

    fn assign(&mut self, command: &Command, outputs: &[Option<Content<T>>], row: u32) {
        for (name, value) in &command.assignments {
            let flaw = settings::in_script(name, &value.text, row);
            self.effects.flaws.extend(flaw);
            if value.text.contains("://") && value.commands.is_empty() {
                self.addresses.insert(name.clone(), value.text.clone());
            }
            let content = self.content(value, outputs);
            self.variables.insert(name.clone(), content);
        }
    }

    fn address(&self, command: &Command) -> String {
        let Some(word) = programs::address_of(command) else {
            return String::new();
        };
        let known = (word.variables.first()).and_then(|name| self.addresses.get(name));
        match known.filter(|_| word.text.starts_with('$')) {
            Some(start) => {
                let rest = word.text.find('/').map_or("", |at| &word.text[at..]);
                format!("{start}{rest}")
            }
            // With no scheme, curl and wget speak plain http.
            None if !holds_any(&word.text, ":// $ {") => format!("http://{}", word.text),
            None => word.text.clone(),
        }
    }

    fn output(&mut self, command: &Command, outputs: &[Option<Content<T>>]) -> Option<Content<T>> {
        if let Some(outside) = (self.context.output)(command) {
            return Some(Content::Outside(outside));
        }
        if programs::is_downloader(command) {
            let address = self.address(command);
            let is_exposed =
                address::is_unencrypted(&address) || programs::skips_certificate(command).is_some();
            if address::is_local(&address) || address::is_pinned(&address) && !is_exposed {
                return None;
            }
            let file = programs::saved_as(command, &address).map(|f| file_name(f).to_owned());
            let download = Content::Download {
                address,
                is_exposed,
            };
            let Some(file) = file else {
                return Some(download);
            };
            self.files.insert(file, download);
            return None;
        }
        let mut arguments = command.arguments().iter();
        let given = self
            .input(command, outputs)
            .or_else(|| match command.program() {
                "cat" => arguments.find_map(|word| self.file(word, outputs)),
                _ => arguments.find_map(|word| self.content(word, outputs)),
            });
        if programs::is_decoder(command) {
            return given.or(Some(Content::Decoded));
        }
        let extracts = is_listed("jq yq grep cut awk head", command.program());
        given.filter(|content| {
            programs::passes_text_on(command)
                && (!extracts || matches!(content, Content::Outside(_)))
        })
    }

    fn write(&mut self, command: &Command, script: &Script, output: Option<&Content<T>>, row: u32) {
        if programs::is_verifier(command) {
            self.files.clear();
        }
        let operands: Vec<&str> = command.texts().filter(|t| !t.starts_with('-')).collect();
        if let ("mv" | "cp", [from, to]) = (command.program(), &operands[..])
            && let Some(content) = self.files.get(file_name(from)).cloned()
        {
            self.files.insert(file_name(to).to_owned(), content);
        }
        let (file, author) = match (command.program(), command.piped_from) {
            ("tee", Some(from)) => (operands.first().copied(), &script.commands[from]),
            _ => (command.output_file.as_deref(), command),
        };
        if file.is_none() && command.program() != "echo" {
            return;
        }
        if let (Some(file), Some(content @ (Content::Download { .. } | Content::Decoded))) =
            (file, output)
        {
            self.files
                .insert(file_name(file).to_owned(), content.clone());
        }
        let given = author.input_text.iter().map(|word| word.text.as_str());
        let texts = author
            .texts()
            .filter(|text| !text.starts_with('-'))
            .chain(given);
        self.effects.written.push(Written {
            row,
            file: file.unwrap_or_default().to_owned(),
            text: texts.collect::<Vec<_>>().join(" "),
            outside: match output {
                Some(Content::Outside(outside)) => Some(outside.clone()),
                _ => None,
            },
        });
    }

    fn run(&mut self, command: &Command, outputs: &[Option<Content<T>>], row: u32) {
        let code = programs::code_of(command);
        let content = (code
            .texts
            .iter()
            .find_map(|word| self.content(word, outputs)))
        .or_else(|| self.file(code.file?, outputs))
        .or_else(|| code.is_input.then(|| self.input(command, outputs))?)
        .or_else(|| programs::runs_encoded(command).then_some(Content::Decoded));
        if let Some(content) = content {
            if let Some(file) = code.file {
                self.files.remove(file_name(&file.text));
            }
            return self.report(command, content, Severity::Medium, row);
        }
        let makes_runnable = command.program() == "install"
            || command.program() == "chmod"
                && command
                    .texts()
                    .any(|mode| holds_any(mode, "+x +rx 755 775 777 700 555"));
        for word in command.arguments().iter().filter(|_| makes_runnable) {
            if let Some(content @ Content::Download { .. }) = self.file(word, outputs) {
                self.files.remove(file_name(&word.text));
                let is_script = word.text.ends_with(".sh");
                let severity = if is_script {
                    Severity::Medium
                } else {
                    Severity::Low
                };
                self.report(command, content, severity, row);
            }
        }
        let given = command.input_text.iter().filter(|_| code.is_input);
        let texts: Vec<&str> = (code.texts.iter().chain(given).map(|w| w.text.as_str())).collect();
        if !texts.is_empty() {
            self.run_text(command, &texts.join(" "), code.is_shell, row);
        }
    }

    /// The quoted program of `sh -c '…'` or `node -e '…'`.
    fn run_text(&mut self, command: &Command, text: &str, is_shell: bool, row: u32) {
        if is_shell && self.depth < Limit::CalledFiles.value() {
            self.depth += 1;
            self.script(&Script::parse(text), Some(row));
            self.depth -= 1;
        } else if let Some(fetched) = programs::inline_program_runs(text) {
            let mut pieces = text.split(['\'', '"', ' ', '(', ')']);
            let address = pieces
                .find(|piece| piece.contains("://"))
                .unwrap_or_default();
            let content = match fetched {
                Fetched::Encoded => Content::Decoded,
                Fetched::Download if address::is_local(address) => return,
                Fetched::Download => Content::Download {
                    is_exposed: address::is_unencrypted(address),
                    address: address.to_owned(),
                },
            };
            self.report(command, content, Severity::Medium, row);
        }
    }

    fn report(&mut self, command: &Command, content: Content<T>, severity: Severity, row: u32) {
        let flaw = match content {
            Content::Outside(outside) => {
                let program = command.program().to_owned();
                return self.effects.evaluated.push((row, program, outside));
            }
            Content::Decoded => {
                let message = "This decodes text and runs it, so a reader cannot see what it does.";
                Candidate::new(
                    "obscured-command",
                    Severity::Medium,
                    row,
                    command.program(),
                    message,
                )
            }
            Content::Download {
                address,
                is_exposed,
            } => {
                // The check of the certificate is the lesser part of this flaw.
                let is_lesser = |flaw: &mut Candidate| {
                    flaw.rule == "tls-verification-disabled" && is_exposed && flaw.line == row
                };
                self.effects.flaws.pop_if(is_lesser);
                unchecked_download(&address, is_exposed, severity, row)
            }
        };
        self.effects.flaws.push(flaw);
    }

    fn check_options(&mut self, command: &Command, row: u32) {
        let program = command.program();
        if let Some(option) = programs::skips_certificate(command) {
            let address = match programs::is_downloader(command) {
                true => self.address(command),
                false => String::new(),
            };
            if !address::is_local(&address) {
                let key = format!("{program} {}", address::host(&address));
                let message = format!(
                    "With `{option}`, `{program}` accepts any certificate, so anyone on the \
                     network's path can read and change what it exchanges."
                );
                let rule = "tls-verification-disabled";
                (self.effects.flaws).push(Candidate::new(
                    rule,
                    Severity::Medium,
                    row,
                    key,
                    message,
                ));
            }
        }
        if let Some(option) = programs::skips_signature(command) {
            let message = format!("With `{option}`, packages are installed whoever signed them.");
            let flaw = Candidate::new("unchecked-download", Severity::Medium, row, option, message);
            self.effects.flaws.push(flaw);
        }
    }
}

pub fn unchecked_download(
    address: &str,
    is_exposed: bool,
    severity: Severity,
    line: u32,
) -> Candidate {
    let from = match address::host(address) {
        host if host.is_empty() => String::new(),
        host => format!(" from {}", quoted(&host)),
    };
    let (severity, who) = match is_exposed {
        true => (
            Severity::High,
            "The connection is not protected, so anyone on the network's path chooses the code.",
        ),
        false => (severity, "Whoever controls that address chooses the code."),
    };
    let message = format!("A download{from} is run with no check of a hash or a signature. {who}");
    let key = address::without_version(address);
    Candidate::new("unchecked-download", severity, line, key, message)
}
