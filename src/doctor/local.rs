//! The checks that need no network: the repository, the settings, the hook, and where code goes.

use super::Checklist;
use super::Health::{Broken, Good, Note, Warning};
use crate::change::Repo;
use crate::config::{Caller, Dismissal, Flags, ScopeKind, Settings, SettingsFile, env};
use crate::hook;
use crate::review::Policy;

pub fn repository(checklist: &mut Checklist<'_>) -> Option<Repo> {
    const SUBJECT: &str = "repository";
    let repo = match Repo::discover() {
        Ok(repo) => repo,
        Err(error) => {
            // Trying a model out needs no repository.
            let folder = std::env::current_dir().unwrap_or_default();
            let is_in_one = folder
                .ancestors()
                .any(|folder| folder.join(".git").exists());
            checklist.add(
                if is_in_one { Broken } else { Warning },
                SUBJECT,
                format!("{error:#}"),
            );
            return None;
        }
    };
    let place = repo.work_tree().unwrap_or(repo.common_dir()).display();
    if repo.git().is_shallow() {
        let why = "which may lack a change's base; run `git fetch --unshallow`";
        let text = format!("{place} is a shallow clone, {why}");
        checklist.add(Warning, SUBJECT, text);
    } else {
        checklist.add(Good, SUBJECT, place.to_string());
    }
    Some(repo)
}

pub fn settings(
    flags: &Flags,
    repo: Option<&Repo>,
    checklist: &mut Checklist<'_>,
) -> Option<Settings> {
    const SUBJECT: &str = "settings";
    // A broken policy does not keep the endpoint from being checked.
    let policy = Policy::here(repo, flags);
    let policy = policy.inspect_err(|error| checklist.add(Broken, SUBJECT, format!("{error:#}")));
    let policy = policy.unwrap_or_default();
    for warning in &policy.warnings {
        checklist.add(Note, SUBJECT, warning);
    }
    let settings = policy.settings(flags, Caller::Command);
    let settings = settings
        .inspect_err(|error| checklist.add(Broken, SUBJECT, format!("{error:#}")))
        .ok()?;

    checklist.add(Note, SUBJECT, sources(&settings, &policy).join("\n"));
    let lapsed = lapsed_ids(&policy.file.dismissal);
    if !lapsed.is_empty() {
        let text = format!(
            "these dismissals have lapsed: {}; `vetdiff review --all` shows their findings",
            lapsed.join(", ")
        );
        checklist.add(Note, SUBJECT, text);
    }
    for warning in &settings.warnings {
        checklist.add(Warning, SUBJECT, warning);
    }
    Some(settings)
}

/// A line for each place that settings come from.
fn sources(settings: &Settings, policy: &Policy) -> Vec<String> {
    let mut sources: Vec<(&str, Vec<String>)> = Vec::new();
    for setting in &settings.provenance {
        let entry = format!("{}={}", setting.name, setting.value);
        match sources
            .iter_mut()
            .find(|(source, _)| *source == setting.source)
        {
            Some((_, entries)) => entries.push(entry),
            None => sources.push((setting.source, vec![entry])),
        }
    }
    let mut lines: Vec<String> = sources
        .iter()
        .map(|(source, entries)| format!("from {source}: {}", entries.join(", ")))
        .collect();
    lines.extend(
        policy
            .shared
            .name
            .iter()
            .map(|name| format!("the shared policy is {name}")),
    );
    lines.extend(
        policy
            .specs
            .iter()
            .map(|(name, _)| format!("the spec {name} applies")),
    );
    lines.extend(SettingsFile::user_path().map(|path| {
        let state = if path.exists() { "is" } else { "would be" };
        format!("your settings file {state} {}", path.display())
    }));
    lines
}

/// The dismissals that have lapsed, and were not renewed.
fn lapsed_ids(dismissals: &[Dismissal]) -> Vec<&str> {
    let holds = |id: &str| {
        dismissals
            .iter()
            .any(|one| one.is_of(id) && !one.has_lapsed())
    };
    let ids = dismissals.iter().map(|dismissal| dismissal.id.as_str());
    ids.filter(|id| !holds(id)).collect()
}

pub fn hook(repo: &Repo, checklist: &mut Checklist<'_>) {
    let status = hook::status(repo);
    let health = match status {
        _ if status.is_active() => Good,
        hook::Status::NotInstalled => Note,
        hook::Status::NeedsUpdate(_) => Warning,
        _ => Broken,
    };
    checklist.add(health, "hook", status.to_string());
    for file in hook::agent::installed_agents(repo) {
        checklist.add(Good, "agent", format!("the stop hook is in {file}"));
    }
}

pub fn privacy(settings: &Settings, checklist: &mut Checklist<'_>) {
    const SUBJECT: &str = "privacy";
    let Some(model) = &settings.model else {
        return checklist.add(Good, SUBJECT, "no code leaves this machine");
    };
    let files = match settings.scope {
        ScopeKind::Changed => "changed files",
        ScopeKind::Related => "changed and related files",
        ScopeKind::Repo => "any tracked files",
    };
    if let Some(why) = &model.withheld_key {
        checklist.add(Note, SUBJECT, why);
    }
    let host = model.base_url.host_str().unwrap_or_default();
    let leaves = format!("code leaves this machine: {files} go to {host}, with secrets masked");
    match (model.is_loopback(), model.base_url.scheme()) {
        // Ollama relays these to its own service.
        (true, _) if model.name.ends_with("-cloud") || model.name.ends_with(":cloud") => {
            let text = "code leaves this machine: by its name, the local server passes this \
                        model's requests to a cloud";
            checklist.add(Warning, SUBJECT, text);
        }
        (true, _) => checklist.add(
            Good,
            SUBJECT,
            "code stays on this machine, unless the server on loopback passes it on",
        ),
        (false, "https") => checklist.add(Note, SUBJECT, leaves),
        (false, _) => checklist.add(
            Warning,
            SUBJECT,
            format!("{leaves}, unencrypted; use an https:// address"),
        ),
    }
}

pub fn no_model(flags: &Flags, settings: &Settings, checklist: &mut Checklist<'_>) {
    let is_set = |names: &[&'static str]| names.iter().any(|name| env::var(name).is_some());
    let (health, cause) = match (is_set(&env::MODEL), is_set(&env::BASE_URL)) {
        _ if flags.no_model => (Note, "--no-model is given"),
        (true, false) => (Warning, "MODEL is set but OPENAI_BASE_URL is not"),
        (false, true) => (Warning, "OPENAI_BASE_URL is set but MODEL is not"),
        _ => (Note, "none is named in MODEL and OPENAI_BASE_URL"),
    };
    match settings.require_model {
        true => checklist.add(
            Broken,
            "model",
            format!("a model is required, but {cause}; `vetdiff help doctor` has recipes"),
        ),
        false => checklist.add(
            health,
            "model",
            format!(
                "{cause}, so the built-in analysis reviews alone; `vetdiff help doctor` has recipes"
            ),
        ),
    }
}
