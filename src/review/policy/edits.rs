//! The edits between two versions of a TOML file: applying them to a third, and putting them in words.

use toml::{Table, Value};

use crate::words::{first_few, shortened};

const MAX_VALUE_CHARS: usize = 60;
const MAX_LISTED_VALUES: usize = 5;

/// Makes in `table` the edits that turn `old` into `new`. A list gains and loses single items.
pub fn apply(table: &mut Table, old: &Table, new: &Table) {
    for (key, before, after) in differences(old, new) {
        match before.or(after) {
            Some(Value::Table(_)) => {
                let mut inner = table_of(table.get(key));
                apply(&mut inner, &table_of(before), &table_of(after));
                table.insert(key.to_owned(), inner.into());
            }
            Some(Value::Array(_)) => {
                let (before, after) = (items_of(before), items_of(after));
                let mut items = items_of(table.get(key)).to_vec();
                items.retain(|item| after.contains(item) || !before.contains(item));
                let gained = only_in(after, before).into_iter();
                let gained: Vec<Value> = gained.filter(|i| !items.contains(i)).cloned().collect();
                table.insert(key.to_owned(), [items, gained].concat().into());
            }
            _ => match after {
                Some(value) => drop(table.insert(key.to_owned(), value.clone())),
                None => drop(table.remove(key)),
            },
        }
    }
}

/// One phrase for each setting that differs. Added dismissals are left out: the report lists those.
pub fn describe(old: &Table, new: &Table) -> Vec<String> {
    describe_under("", old, new)
}

fn describe_under(prefix: &str, old: &Table, new: &Table) -> Vec<String> {
    let mut phrases = Vec::new();
    for (key, before, after) in differences(old, new) {
        let name = format!("{prefix}{key}");
        match (before.or(after), after) {
            _ if name == "version" => {}
            (Some(Value::Table(_)), _) => {
                let (before, after) = (table_of(before), table_of(after));
                phrases.extend(describe_under(&format!("{name}."), &before, &after));
            }
            (Some(Value::Array(_)), _) => {
                let (before, after) = (items_of(before), items_of(after));
                if name != "dismissal" {
                    phrases.extend(listing(&name, "gains", &only_in(after, before)));
                }
                phrases.extend(listing(&name, "loses", &only_in(before, after)));
            }
            (_, Some(value)) => phrases.push(format!("`{name}` becomes {}", shown(value))),
            (_, None) => phrases.push(format!("`{name}` goes back to its default")),
        }
    }
    phrases
}

fn differences<'a>(
    old: &'a Table,
    new: &'a Table,
) -> impl Iterator<Item = (&'a str, Option<&'a Value>, Option<&'a Value>)> {
    let keys = (old.keys()).chain(new.keys().filter(|key| !old.contains_key(*key)));
    keys.map(|key| (key.as_str(), old.get(key), new.get(key)))
        .filter(|(_, before, after)| before != after)
}

fn table_of(value: Option<&Value>) -> Table {
    value.and_then(Value::as_table).cloned().unwrap_or_default()
}

fn items_of(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

fn only_in<'a>(items: &'a [Value], others: &[Value]) -> Vec<&'a Value> {
    items.iter().filter(|item| !others.contains(item)).collect()
}

fn listing(name: &str, verb: &str, items: &[&Value]) -> Option<String> {
    let named = first_few(items.iter().map(|item| shown(item)), MAX_LISTED_VALUES);
    (!items.is_empty()).then(|| format!("`{name}` {verb} {named}"))
}

/// A long text is not cut but left out, because a part of a secret would escape masking.
fn shown(value: &Value) -> String {
    match value.get("id").unwrap_or(value) {
        Value::String(text) if text.chars().count() > MAX_VALUE_CHARS => "a long text".to_owned(),
        Value::String(text) => format!("{text:?}"),
        other => shortened(&other.to_string(), MAX_VALUE_CHARS),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(text: &str) -> Table {
        text.parse().unwrap()
    }

    #[test]
    fn only_what_was_edited_is_carried_over() {
        let mut policy = table("a = 1\nlist = ['base', 'dropped']\n[hook]\nb = 1");
        let old = table("a = 2\nlist = ['dropped', 'theirs']\n[hook]\nb = 2");
        let new = table("a = 2\nlist = ['theirs', 'mine']\n[hook]\nb = 2\nc = 3");
        apply(&mut policy, &old, &new);
        let expected = "a = 1\nlist = ['base', 'mine']\n[hook]\nb = 1\nc = 3";
        assert_eq!(policy, table(expected));
    }
}
