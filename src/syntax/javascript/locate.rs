//! Finds the file that an import names, as Node and the TypeScript compiler would.

use std::sync::Arc;

use serde_json::Value;

use super::workspaces;
use crate::syntax::{Language, Tree, folder_of, folders_above, join_path};

const EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs"];

/// How many `extends` of a `tsconfig.json` are followed.
const MAX_INHERITANCE_DEPTH: usize = 4;

/// Node's own modules that a project may well have a file named after. The runtime prefers its own.
const BUILT_IN: [&str; 12] = [
    "assert", "crypto", "events", "fs", "http", "https", "net", "os", "path", "stream", "url",
    "util",
];

pub(super) fn locate(tree: &dyn Tree, from: &str, module: &str) -> Option<String> {
    if module.starts_with('.') {
        return resolve(tree, folder_of(from), module);
    }
    if BUILT_IN.contains(&module.split(['/', '.']).next()?) {
        return None;
    }
    by_compiler_options(tree, from, module)
        .or_else(|| by_package_alias(tree, from, module))
        .or_else(|| in_workspace(tree, from, module))
}

/// The source file for a path that may lack its extension, or name a folder.
fn resolve(tree: &dyn Tree, folder: &str, relative: &str) -> Option<String> {
    let path = join_path(folder, relative)?;
    source_file(tree, &path).or_else(|| {
        if !tree.is_folder(&path) {
            return None;
        }
        let manifest = json(tree, &path, "package.json").unwrap_or_default();
        let entries = ["source", "main"]
            .into_iter()
            .filter_map(|key| manifest[key].as_str());
        entries
            .chain(["index"])
            .find_map(|entry| source_file(tree, &join_path(&path, entry)?))
    })
}

fn source_file(tree: &dyn Tree, path: &str) -> Option<String> {
    let has_extension = Language::of(path).is_some_and(|it| it.name == super::LANGUAGE.name);
    if has_extension && tree.is_file(path) {
        return Some(path.to_owned());
    }
    // TypeScript imports `./a.ts` as `./a.js`.
    let stem = path
        .rsplit_once('.')
        .filter(|_| has_extension)
        .map_or(path, |(stem, _)| stem);
    EXTENSIONS
        .iter()
        .map(|extension| format!("{stem}.{extension}"))
        .find(|file| tree.is_file(file))
}

/// Follows `paths` and `baseUrl` in the nearest `tsconfig.json` or `jsconfig.json`.
fn by_compiler_options(tree: &dyn Tree, from: &str, module: &str) -> Option<String> {
    let nearest = folders_above(from).find_map(|folder| {
        let names = ["tsconfig.app.json", "tsconfig.json", "jsconfig.json"];
        Some((
            folder.to_owned(),
            names.iter().find_map(|name| json(tree, folder, name))?,
        ))
    });
    let inherited = std::iter::successors(nearest, |(folder, config)| {
        let extends = &config["extends"];
        let path = join_path(folder, extends.as_str().or(extends[0].as_str())?)?;
        let config = json(
            tree,
            "",
            &format!("{}.json", path.trim_end_matches(".json")),
        )?;
        Some((folder_of(&path).to_owned(), config))
    });
    let configs: Vec<_> = inherited.take(MAX_INHERITANCE_DEPTH).collect();
    let option = |name: &str| {
        configs
            .iter()
            .find_map(|(folder, config)| Some((folder, config["compilerOptions"].get(name)?)))
    };
    let base = option("baseUrl").and_then(|(folder, url)| join_path(folder, url.as_str()?));
    option("paths")
        .and_then(|(folder, paths)| {
            by_patterns(tree, base.as_ref().unwrap_or(folder), paths, module)
        })
        .or_else(|| resolve(tree, &base?, module))
}

/// Looks `module` up in a table such as `{"@/*": ["src/*"]}`. The longest pattern goes first.
fn by_patterns(tree: &dyn Tree, folder: &str, table: &Value, module: &str) -> Option<String> {
    let mut patterns: Vec<_> = table.as_object()?.iter().collect();
    patterns.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.len()));
    patterns.into_iter().find_map(|(pattern, targets)| {
        let middle = match pattern.split_once('*') {
            Some((before, after)) => module.strip_prefix(before)?.strip_suffix(after)?,
            None => (pattern == module).then_some("")?,
        };
        let targets = targets
            .as_array()
            .map_or(std::slice::from_ref(targets), Vec::as_slice);
        targets
            .iter()
            .find_map(|target| resolve(tree, folder, &target.as_str()?.replace('*', middle)))
    })
}

/// `#a` from a package's `imports`, and the aliases for `src` that bundlers set up by default.
fn by_package_alias(tree: &dyn Tree, from: &str, module: &str) -> Option<String> {
    let package = || folders_above(from).find_map(|it| Some((it, json(tree, it, "package.json")?)));
    let (folders, rest) = match module.split_once('/') {
        _ if module.starts_with('#') => {
            let (folder, manifest) = package()?;
            return by_patterns(tree, folder, &manifest["imports"], module);
        }
        Some(("@" | "~" | "~~", rest)) => (&["src", "app", "."][..], rest),
        Some(("$lib", rest)) => (&["src/lib"][..], rest),
        Some(("src", rest)) => (&["src"][..], rest),
        _ => return None,
    };
    let root = package().map_or("", |(folder, _)| folder);
    folders
        .iter()
        .find_map(|folder| resolve(tree, root, &format!("{folder}/{rest}")))
}

/// `name/rest` or `@scope/name/rest`, in the package of the same repository that has that name.
fn in_workspace(tree: &dyn Tree, from: &str, module: &str) -> Option<String> {
    let mut slashes = module.match_indices('/').map(|(at, _)| at);
    let end = slashes
        .nth(usize::from(module.starts_with('@')))
        .unwrap_or(module.len());
    let (name, rest) = (&module[..end], module[end..].trim_start_matches('/'));
    let (package, manifest) = workspaces::package_named(tree, from, name)?;
    let export = if rest.is_empty() {
        ".".to_owned()
    } else {
        format!("./{rest}")
    };
    let exported = match manifest["exports"].get(&export) {
        None if rest.is_empty() => files_in(&manifest["exports"]),
        target => target.map(files_in).unwrap_or_default(),
    };
    // What a manifest names is mostly built from a file of the same name in `src`.
    let sources = exported.into_iter().flat_map(|file| {
        let (_, built) = file
            .trim_start_matches("./")
            .split_once('/')
            .unwrap_or_default();
        [file.to_owned(), format!("src/{built}")]
    });
    let mut paths = sources.chain([rest.to_owned(), format!("src/{rest}")]);
    paths.find_map(|path| resolve(tree, &package, &path))
}

/// The files in a value of `exports`, under whichever conditions.
fn files_in(target: &Value) -> Vec<&str> {
    match target {
        Value::String(file) if !file.ends_with(".d.ts") => vec![file],
        Value::Object(conditions) => {
            let own = conditions.iter().filter(|(key, _)| !key.starts_with('.'));
            own.flat_map(|(_, inner)| files_in(inner)).collect()
        }
        _ => Vec::new(),
    }
}

fn json(tree: &dyn Tree, folder: &str, name: &str) -> Option<Arc<Value>> {
    tree.read_manifest(&join_path(folder, name)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse_json;

    struct Files(&'static [(&'static str, &'static str)]);

    impl Tree for Files {
        fn is_file(&self, path: &str) -> bool {
            self.read(path).is_some()
        }

        fn is_folder(&self, path: &str) -> bool {
            self.0
                .iter()
                .any(|(file, _)| folders_above(file).any(|folder| folder == path))
        }

        fn list(&self, folder: &str) -> Arc<[String]> {
            let inside = self
                .0
                .iter()
                .filter_map(|(file, _)| file.strip_prefix(folder)?.strip_prefix('/'));
            inside
                .filter_map(|rest| rest.split('/').next())
                .map(str::to_owned)
                .collect()
        }

        fn read_manifest(&self, path: &str) -> Option<Arc<Value>> {
            parse_json(&self.read(path)?).map(Arc::new)
        }

        fn read(&self, path: &str) -> Option<Arc<str>> {
            self.0
                .iter()
                .find(|(file, _)| *file == path)
                .map(|&(_, text)| text.into())
        }
    }

    #[test]
    fn imports_resolve_as_node_and_typescript_resolve_them() {
        let tree = Files(&[
            (
                "base.json",
                r#"{"compilerOptions": {"paths": {"@db/*": ["db/*"],}, /* } */}} // end"#,
            ),
            ("db/pool.ts", ""),
            (
                "packages/shared/package.json",
                r#"{"name": "@shop/shared", "main": "dist/index.js"}"#,
            ),
            ("packages/shared/src/index.ts", ""),
            (
                "web/package.json",
                r##"{"imports": {"#lib/*": "./src/lib/*.js"}}"##,
            ),
            ("web/tsconfig.json", r#"{"extends": "../base"}"#),
            ("web/src/lib/index.js", ""),
            ("web/src/lib/mail.js", ""),
            ("web/src/user.service.ts", ""),
        ]);
        for (module, expected) in [
            ("./lib", Some("web/src/lib/index.js")),
            ("./user.service", Some("web/src/user.service.ts")),
            ("./user.service.js", Some("web/src/user.service.ts")),
            ("@db/pool", Some("db/pool.ts")),
            ("@/lib/mail", Some("web/src/lib/mail.js")),
            ("#lib/mail", Some("web/src/lib/mail.js")),
            ("@shop/shared", Some("packages/shared/src/index.ts")),
            ("@other/shared", None),
            ("../../../outside", None),
            ("express", None),
        ] {
            assert_eq!(
                locate(&tree, "web/src/app.ts", module).as_deref(),
                expected,
                "{module}"
            );
        }
    }
}
