//! Rust's tests, which are told by `#[cfg(test)]` and can lie in any file.

use std::ops::Range;

use crate::words::{has_word, words};

/// The top-level items of a file that only tests compile. It goes by rustfmt's layout, in which only
/// a string's lines and an item's first and last are not indented.
pub fn test_items(text: &str) -> Vec<Range<usize>> {
    let (mut items, mut start, mut end, mut is_open) = (Vec::new(), None, 0, false);
    for line in text.split_inclusive('\n') {
        let code = line.trim_end();
        if start.is_none() && is_test_condition(code) {
            (start, is_open) = (Some(end), false);
        }
        end += line.len();
        if start.is_none() || code.starts_with([' ', '\t', '#', '/']) {
            continue;
        }
        let is_last = match is_open {
            // The last bracket of JSON in a string has the quote after it.
            true => matches!(code, "}" | "};") && !text[end..].trim_start().starts_with('"'),
            false => code.ends_with([';', '}']),
        };
        is_open |= code.ends_with('{');
        if is_last {
            items.extend(start.take().map(|start| start..end));
        }
    }
    items.extend(start.map(|start| start..end));
    items
}

/// Whether the file is a module that its parent declares for tests alone. `read` gives a file's text.
pub fn is_test_module<T: AsRef<str>>(path: &str, read: impl Fn(&str) -> Option<T>) -> bool {
    let Some(module) = path.strip_suffix("/mod.rs").or(path.strip_suffix(".rs")) else {
        return false;
    };
    let (folder, name) = module.rsplit_once('/').unwrap_or((".", module));
    let declaration = format!("mod {name};");
    let parents = ["/lib.rs", "/main.rs", "/mod.rs", ".rs"].map(|end| format!("{folder}{end}"));
    parents
        .iter()
        .filter_map(|parent| read(parent))
        .any(|text| {
            let text = text.as_ref();
            let items = test_items(text);
            let mut places = text.match_indices(&declaration).peekable();
            places.peek().is_some()
                && places.all(|(at, _)| items.iter().any(|item| item.contains(&at)))
        })
}

/// `test`, `all(test, …)`, or `any(test, feature = "test-helpers")`.
fn is_test_condition(line: &str) -> bool {
    let Some(condition) = line
        .strip_prefix("#[cfg(")
        .and_then(|rest| rest.strip_suffix(")]"))
    else {
        return false;
    };
    match condition.strip_prefix("any(") {
        Some(choices) => choices.split(',').all(|choice| {
            words(choice).all(|word| word != "not") && has_word(choice, "test* mock*")
        }),
        None => condition == "test" || condition.starts_with("all(test,"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_for_tests_ends_where_the_next_begins() {
        let text =
            "#[cfg(test)]\nmod checks {\n    const A: &str = \"{\n}\n\";\n}\nconst B: u8 = 2;\n";
        let items = test_items(text);
        assert_eq!(&text[items[0].end..], "const B: u8 = 2;\n");
        assert_eq!(items.len(), 1);
    }

    #[test]
    fn a_module_is_a_test_only_if_the_product_cannot_compile_it() {
        for (condition, is_test) in [
            ("test", true),
            ("all(test, unix)", true),
            ("any(test, feature = \"test-helpers\")", true),
            ("any(test, unix)", false),
            ("any(test, not(test))", false),
            ("not(test)", false),
        ] {
            let root = format!("#[cfg({condition})]\npub mod keys;\nmod store;\n");
            let read = |path: &str| (path == "src/lib.rs").then_some(&root);
            assert_eq!(is_test_module("src/keys.rs", read), is_test, "{condition}");
            assert!(!is_test_module("src/store.rs", read));
        }
    }
}
