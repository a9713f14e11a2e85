//! Telling who will review a push, and saving that choice for git clients that lack the shell's
//! variables.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, Item, Value};

use crate::change::{Text, splice_lines};
use crate::config::{Caller, Flags, ModelSettings, Settings, SettingsFile};
use crate::output::{self, terminal_safe, write_whole};

/// With `save`, the endpoint and the model go into the user's settings without a question.
pub fn introduce_reviewer(reviewed: &str, flags: &Flags, save: bool) -> Result<()> {
    let say = |text: &str| output::print(&terminal_safe(text));
    let settings = Settings::without_policy(flags, Caller::Hook)?;
    let Some(model) = settings.model else {
        return Ok(say(&format!(
            "The built-in analysis will review {reviewed}, with no model. To add one, run\n  \
             vetdiff hook install --model NAME --base-url URL\n",
        ))?);
    };
    let (name, url) = (&model.name, model.shown_url());
    say(&format!(
        "The built-in analysis and the model {name} at {url} will review {reviewed}.\n"
    ))?;

    let user = SettingsFile::of_user()?;
    let saved_url = user.base_url.and_then(|url| url.parse().ok());
    let is_saved = user.model.as_ref() == Some(name)
        && saved_url.is_some_and(|saved: reqwest::Url| {
            saved == model.base_url || saved == storable_url(&model)
        });
    if is_saved {
        return Ok(());
    }
    let path = SettingsFile::user_path();
    // The hook is not run with this command's flags, so they mean nothing unless they are saved.
    let mut save = save || flags.model.is_some() || flags.base_url.is_some();
    if !save {
        say("They are named by this shell's variables, which graphical git clients lack.\n")?;
        save = match &path {
            Some(path) => output::agrees(&format!(
                "Save both in {}, without the key?",
                path.display()
            ))?,
            None => false,
        };
    }
    if !save {
        return Ok(say(
            "To save both, and never the key, run `vetdiff hook install --save`.\n",
        )?);
    }
    let path = path.context("there is no home folder to save settings in; set VETDIFF_CONFIG")?;
    store(&path, &model).with_context(|| format!("cannot save to {}", path.display()))?;
    say(&format!(
        "Saved the endpoint and the model in {}.\n",
        path.display()
    ))?;
    if model.api_key.is_some() || storable_url(&model) != model.base_url {
        say(
            "The key is not saved. A git client must have it in its environment, as VETDIFF_API_KEY.\n",
        )?;
    }
    Ok(())
}

/// Without a password, and with no part of the query that could be a key.
fn storable_url(model: &ModelSettings) -> reqwest::Url {
    let mut url = model.base_url.clone();
    let _ = (url.set_username(""), url.set_password(None));
    let mut parameters = model.base_url.query().unwrap_or_default().split('&');
    url.set_query(parameters.find(|parameter| parameter.starts_with("api-version=")));
    url
}

fn store(path: &Path, model: &ModelSettings) -> Result<()> {
    let stored = match path.exists() {
        true => std::fs::read(path)?,
        false => b"version = 1\n".to_vec(),
    };
    let existing = Text::decode(&stored);
    let mut document: DocumentMut = existing.as_str().parse()?;
    let saved_url = document
        .get("base_url")
        .and_then(|url| url.as_str()?.trim().parse().ok());
    let moves =
        saved_url.is_some_and(|saved: reqwest::Url| saved.origin() != model.base_url.origin());
    ensure!(
        !(moves && (document.contains_key("api_key") || document.contains_key("headers"))),
        "its `api_key` or `headers` is for another endpoint, and would go to this one; remove it first"
    );
    if model.is_public_http() {
        set(&mut document, "allow_http", true);
    }
    set(&mut document, "model", &model.name);
    set(&mut document, "base_url", storable_url(model).as_str());
    // Splicing keeps the file's encoding and line ends.
    let lines = 1..existing.line_count() + 1;
    let updated = splice_lines(&stored, lines, document.to_string().trim_end_matches('\n'))
        .context("it is not UTF-8, and the new settings need that; save it as UTF-8")?;
    path.parent().map(std::fs::create_dir_all).transpose()?;
    write_whole(path, updated)
}

/// A comment after the old value stays.
fn set(document: &mut DocumentMut, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    if let Some(old) = document.get(key).and_then(Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    document[key] = Item::Value(value);
}
