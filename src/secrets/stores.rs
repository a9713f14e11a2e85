//! Files whose structure says which values are secret: a key file, a table with a password column,
//! a Kubernetes Secret.

use std::ops::Range;

use super::judge::judge;
use super::literals::{Literal, Role};
use super::name::{Name, Promise};
use super::shapes::rest_of_line;
use super::{Match, Place};
use crate::words::holds_any;

pub(super) fn matches(place: &Place, text: &str) -> Vec<Match> {
    let name = place.file_name.as_str();
    let values = match name.rsplit('.').next().unwrap_or_default() {
        _ if place.is_code || place.is_prose => Vec::new(),
        "csv" | "tsv" => columns(text),
        "yaml" | "yml" => kubernetes_data(text),
        "pgpass" => last_fields(text),
        _ => Vec::from_iter(whole_file(name, text)),
    };
    let judged = |(name, value): &(Name, Literal)| judge(place, text, name, value);
    values.iter().filter_map(judged).collect()
}

/// Each line's range, without its line break.
fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    text.split_inclusive('\n').map(move |line| {
        at += line.len();
        at - line.len()..at - line.len() + line.trim_end().len()
    })
}

/// Rails' `master.key`, `.vault-token`, or a Docker secret such as `db_password.txt`.
fn whole_file(file_name: &str, text: &str) -> Option<(Name, Literal)> {
    let value = text.trim_end();
    if value.len() > 1024 || value.contains(char::is_whitespace) {
        return None;
    }
    let name = match file_name.ends_with(".key") {
        true if holds_any(file_name, "pub licen") => return None,
        true => Name::unnamed(Promise::Token),
        false => Name::read(file_name.strip_suffix(".txt").unwrap_or(file_name))?,
    };
    let is_setting = value.trim_end_matches('=').contains('=');
    (!is_setting).then(|| (name, Literal::unquoted(0..value.len())))
}

/// `host:port:database:user:password`
fn last_fields(text: &str) -> Vec<(Name, Literal)> {
    let password = |line: Range<usize>| {
        let (at, _) = text[line.clone()].match_indices(':').nth(3)?;
        let value = Literal::unquoted(line.start + at + 1..line.end);
        Some((Name::unnamed(Promise::Password), value))
    };
    lines(text).filter_map(password).collect()
}

fn columns(text: &str) -> Vec<(Name, Literal)> {
    // A title may stand above the header.
    const MAX_TITLE_LINES: usize = 5;
    let mut rows = lines(text);
    let header = rows.by_ref().take(MAX_TITLE_LINES).find_map(|line| {
        let count = |sign: &char| text[line.clone()].matches(*sign).count();
        let separator = [',', ';', '\t'].into_iter().max_by_key(count)?;
        let names = cells(text, line, separator).map(|cell| column(&text[cell]));
        let names: Vec<Option<Name>> = names.collect();
        (names.len() > 1 && names.iter().any(Option::is_some)).then_some((separator, names))
    });
    let Some((separator, names)) = header else {
        return Vec::new();
    };
    let values = rows.flat_map(|row| names.iter().zip(cells(text, row, separator)));
    let named = values.filter_map(|(name, cell)| Some((name.clone()?, Literal::unquoted(cell))));
    named.collect()
}

fn column(heading: &str) -> Option<Name> {
    let is_heading = heading
        .chars()
        .all(|c| c.is_alphanumeric() || " _-.".contains(c));
    Name::read(heading).filter(|_| is_heading)
}

/// Without the quotes and spaces around them.
fn cells(text: &str, row: Range<usize>, separator: char) -> impl Iterator<Item = Range<usize>> {
    let (mut at, mut is_quoted) = (row.start, false);
    let parts = move |c: char| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    };
    text[row].split(parts).map(move |cell| {
        let start = at + cell.len() - cell.trim_start_matches([' ', '"']).len();
        at += cell.len() + 1;
        start..start + cell.trim_matches([' ', '"']).len()
    })
}

/// Every value of a Secret is one, whatever its key. Reporting is left to the key and the content.
fn kubernetes_data(text: &str) -> Vec<(Name, Literal)> {
    let name = Name {
        is_disclaimed: true,
        ..Name::unnamed(Promise::Password)
    };
    let (mut values, mut in_document) = (Vec::new(), Vec::new());
    let (mut is_secret, mut is_data) = (false, false);
    for line in lines(text).chain(std::iter::once(text.len()..text.len())) {
        match &text[line.clone()] {
            marker if marker == "---" || line.start == text.len() => {
                values.extend(in_document.drain(..).filter(|_| is_secret));
                (is_secret, is_data) = (false, false);
            }
            "" => {}
            entry if entry.starts_with(' ') => {
                let colon = entry.find(": ").filter(|_| is_data);
                in_document.extend(colon.map(|colon| {
                    let start = line.start + colon + 2;
                    let bare = || Literal::unquoted(rest_of_line(text, start));
                    let value = Literal::quoted(text, start).unwrap_or_else(bare);
                    let is_nested = entry.starts_with("     ");
                    let role = if is_nested { Role::Part } else { Role::Whole };
                    (name.clone(), value.with_role(role))
                }));
            }
            key => {
                is_secret |= key == "kind: Secret";
                is_data = matches!(key, "data:" | "stringData:");
            }
        }
    }
    values
}
