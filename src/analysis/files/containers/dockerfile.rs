//! Dockerfiles: what a build runs, whom the image runs as, and the secrets that it keeps.

use parse_dockerfile::{AddInstruction, Command, Dockerfile, Instruction, RunInstruction, Source};

use crate::analysis::files::shell::{self, Script};
use crate::analysis::files::{Candidate, Checked, Covered, Document, FileCheck, address, settings};
use crate::change::{Snapshot, Text};
use crate::report::Severity;
use crate::secrets::is_credential_file;
use crate::syntax::extension;
use crate::words::{ends_with_word, has_word, holds_any, is_among, is_listed, quoted};

const SECRET_WORDS: &str = "token password passwd secret credentials";

pub struct Dockerfiles;

impl FileCheck for Dockerfiles {
    fn applies(&self, file: Document<'_>) -> bool {
        let (name, extension) = (file.name(), extension(file.path));
        let stem = name.split(['.', '-', '_']).next().unwrap_or(name);
        let is_variant = is_among(stem, "dockerfile containerfile")
            && !is_listed(
                "dockerignore md txt rst html json yml yaml toml sh py rb go rs js ts java php",
                extension,
            );
        is_variant || is_among(extension, "dockerfile containerfile")
    }

    fn run(&self, file: Document<'_>, _: &Snapshot) -> Checked {
        let text = file.text;
        // The parser refuses the empty list that clears a base image's command.
        let code = (text.as_str().replace("\nENTRYPOINT []", "\nENTRYPOINT __"))
            .replace("\nCMD []", "\nCMD __");
        let parsed = match parse_dockerfile::parse(&code) {
            Ok(parsed) => parsed,
            // A fragment or a template is not what Docker builds.
            Err(_) if holds_any(text.as_str(), "{{ {% <%") || !file.contains("FROM") => {
                return Checked::nothing();
            }
            Err(error) => {
                let (line, error) = (error.line().max(1) as u32, error.to_string());
                return Checked::new(Vec::new(), Covered::Unparsed { line, error });
            }
        };
        let image = final_instructions(&parsed);
        let mut candidates = command_flaws(&parsed, text);
        candidates.extend(baked_secrets(&image, text));
        candidates.extend(regained_root(&image, file));
        let is_development =
            settings::is_for_development(file.name()) || file.path.contains(".devcontainer/");
        for (name, value, line) in variables(&image, text) {
            let flaw = settings::flaw(&name, &value, line);
            candidates.extend(
                flaw.filter(|flaw| !is_development && flaw.rule != "tls-verification-disabled"),
            );
        }
        Checked::new(candidates, Covered::Whole).if_used(file)
    }
}

/// Those of the last stage and of the stages that it is built on, in order. The others are thrown away.
fn final_instructions<'a, 'b>(parsed: &'b Dockerfile<'a>) -> Vec<&'b Instruction<'a>> {
    let stages = std::iter::successors(parsed.stages().last(), |stage| {
        let base = parsed.stage(&stage.from.image.value)?;
        (base.from.from.span.start < stage.from.from.span.start).then_some(base)
    });
    let stages: Vec<_> = stages.collect();
    stages
        .iter()
        .rev()
        .flat_map(|stage| stage.instructions)
        .collect()
}

/// Each `ENV`'s names and values, with its line.
fn variables(instructions: &[&Instruction<'_>], text: &Text) -> Vec<(String, String, u32)> {
    let mut found = Vec::new();
    for instruction in instructions {
        let Instruction::Env(env) = instruction else {
            continue;
        };
        let line = text.line_at(env.env.span.start);
        let assigned = Script::parse(&as_assignments(&env.arguments.value))
            .commands
            .into_iter();
        let assigned = assigned.flat_map(|command| command.assignments);
        found.extend(assigned.map(|(name, value)| {
            let end = text.line_at(env.arguments.span.end);
            let own = (line..=end).find(|&line| text.line(line).contains(&name));
            (name, value.text, own.unwrap_or(line))
        }));
    }
    found
}

/// `ENV NAME value` is an old spelling of `ENV NAME=value`.
fn as_assignments(arguments: &str) -> String {
    match arguments.split_once([' ', '\t']) {
        Some((name, value)) if !name.contains('=') => format!("{name}={}", value.trim()),
        _ => arguments.to_owned(),
    }
}

/// The file's commands as one script, since a later `RUN` may verify or run what an earlier one fetched.
#[derive(Default)]
struct Build(shell::Joined);

impl Build {
    fn add(&mut self, code: &str, first_line: u32) {
        // Docker drops comments and empty lines inside a continued command.
        let rows = (first_line..).zip(code.lines().map(str::trim_end));
        (self.0).add(rows.filter(|(_, row)| !row.is_empty() && !row.trim_start().starts_with('#')));
    }

    fn add_command(&mut self, command: &Command<'_>, text: &Text) {
        match command {
            Command::Shell(code) => self.add(code.value, text.line_at(code.span.start)),
            Command::Exec(words) => {
                let quote = |word: &str| format!("'{}' ", word.replace(['\'', '\n'], " "));
                let code: String = words.value.iter().map(|word| quote(&word.value)).collect();
                self.add(&code, text.line_at(words.span.start));
            }
            _ => {}
        }
    }

    fn add_run(&mut self, run: &RunInstruction<'_>, text: &Text) {
        let is_plain = match &run.arguments {
            Command::Shell(code) => {
                code.value.is_empty()
                    || code.value.starts_with("<<")
                    || is_listed("sh bash", code.value.trim())
            }
            _ => false,
        };
        if run.here_docs.is_empty() {
            self.add_command(&run.arguments, text);
        }
        for document in run.here_docs.iter().filter(|_| is_plain) {
            self.add(&document.value, text.line_at(document.span.start));
        }
    }

    /// `ADD URL` is a download by another name.
    fn add_download(&mut self, add: &AddInstruction<'_>, text: &Text) {
        let is_checked = add
            .options
            .iter()
            .any(|option| option.name.value == "checksum");
        for url in paths(&add.src).filter(|path| path.starts_with("http") && !is_checked) {
            let folder = add.dest.value.ends_with(['/', '.']);
            let target = if folder {
                address::path(url)
            } else {
                &add.dest.value
            };
            let mut code = format!("curl -o \"{target}\" \"{url}\"");
            if add
                .options
                .iter()
                .any(|option| option.name.value == "chmod")
            {
                let mode = add
                    .options
                    .iter()
                    .filter_map(|option| option.value.as_ref());
                let mode: Vec<&str> = mode.map(|value| &*value.value).collect();
                code += &format!("; chmod {} \"{target}\"", mode.join(" "));
            }
            self.add(&code, text.line_at(add.add.span.start));
        }
    }
}

fn paths<'a>(sources: &'a [Source<'_>]) -> impl Iterator<Item = &'a str> {
    sources.iter().filter_map(|source| match source {
        Source::Path(path) => Some(&*path.value),
        _ => None,
    })
}

fn command_flaws(parsed: &Dockerfile<'_>, text: &Text) -> Vec<Candidate> {
    let mut build = Build::default();
    for instruction in &parsed.instructions {
        let instruction = match instruction {
            Instruction::Onbuild(later) => &later.instruction,
            _ => instruction,
        };
        match instruction {
            Instruction::Run(run) => build.add_run(run, text),
            Instruction::Cmd(cmd) => build.add_command(&cmd.arguments, text),
            Instruction::Entrypoint(entry) => build.add_command(&entry.arguments, text),
            Instruction::Add(add) => build.add_download(add, text),
            Instruction::Env(env) => build.add(
                &as_assignments(&env.arguments.value),
                text.line_at(env.env.span.start),
            ),
            Instruction::Arg(arg) if arg.arguments.value.contains('=') => {
                build.add(&arg.arguments.value, text.line_at(arg.arg.span.start));
            }
            _ => {}
        }
    }
    build.0.flaws(&|_| None)
}

fn baked_secrets(image: &[&Instruction<'_>], text: &Text) -> Vec<Candidate> {
    let flaw = |start: usize, key: &str, message: String| {
        Candidate::new(
            "secret-in-image",
            Severity::Medium,
            text.line_at(start),
            key,
            message,
        )
    };
    let mut flaws = Vec::new();
    for instruction in image {
        let (sources, options, start) = match instruction {
            Instruction::Copy(copy) => (&copy.src, &copy.options, copy.copy.span.start),
            Instruction::Add(add) => (&add.src, &add.options, add.add.span.start),
            Instruction::Arg(arg) => {
                let name = arg.arguments.value.split('=').next().unwrap_or_default();
                let is_key = ends_with_word(name, "key")
                    && has_word(name, "api private secret access ssh deploy");
                if (ends_with_word(name, SECRET_WORDS) || is_key)
                    && !has_word(name, "public publishable")
                {
                    let message = format!(
                        "The build argument {} stays in the image's history, where anyone who pulls the image can read it.",
                        quoted(name)
                    );
                    flaws.push(flaw(arg.arg.span.start, name, message));
                }
                continue;
            }
            _ => continue,
        };
        let is_from_stage = options.iter().any(|option| option.name.value == "from");
        for path in paths(sources).filter(|path| !is_from_stage && holds_secrets(path)) {
            let message = format!(
                "{} is copied into a layer of the image, and stays there even if a later step deletes it.",
                quoted(path)
            );
            flaws.push(flaw(start, path, message));
        }
    }
    flaws
}

fn holds_secrets(path: &str) -> bool {
    let name = path
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(path);
    let stem = name.split('.').next().unwrap_or(name);
    // Certificates and package managers' settings are mostly copied for what is public in them.
    let is_mostly_public = is_listed("pem npmrc jks", extension(name))
        || name == ".npmrc"
        || has_word(name, "pub public gpg");
    !is_mostly_public
        && (is_credential_file(path)
            || is_listed(".ssh .aws", name)
            || is_among(stem, "secret secrets credentials")
                && is_listed("txt json yml yaml", extension(name)))
}

/// The name and the line of each `USER`.
fn users<'a>(image: &[&'a Instruction<'_>], text: &Text) -> Vec<(&'a str, u32)> {
    let user = |instruction: &&'a Instruction<'_>| match instruction {
        Instruction::User(user) => {
            let name = user.arguments.value.split(':').next()?.trim_matches('"');
            Some((name, text.line_at(user.user.span.start)))
        }
        _ => None,
    };
    image.iter().filter_map(user).collect()
}

fn regained_root(image: &[&Instruction<'_>], file: Document<'_>) -> Option<Candidate> {
    let is_root = |(name, _): &(&str, u32)| is_listed("root 0", name);
    let now = users(image, file.text);
    // An entry point may start as root in order to drop it.
    if now.last().is_some_and(|user| !is_root(user))
        || holds_any(file.text.as_str(), "gosu su-exec setpriv s6-overlay")
    {
        return None;
    }
    let was = file.before.and_then(|before| {
        let parsed = parse_dockerfile::parse(before.as_str()).ok()?;
        let last = users(&final_instructions(&parsed), before).pop();
        last.filter(|user| !is_root(user)).map(|(_, line)| line)
    });
    let message =
        "The image now runs as root, so a flaw in its program gives root in the container.";
    match now.last() {
        Some(&(_, line)) if was.is_some() || !now.iter().all(is_root) => Some(Candidate::new(
            "container-privilege",
            Severity::Medium,
            line,
            "root",
            message,
        )),
        // Such a base image names its own user.
        None if !holds_any(file.text.as_str(), "nonroot unprivileged rootless") => Some(
            Candidate::removal("container-privilege", was?, "root".into(), message.into()),
        ),
        _ => None,
    }
}
