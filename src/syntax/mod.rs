//! From source text to the IR. Each language is a lowering and a [`Language`] that describes it;
//! nothing outside this folder knows a grammar.

mod builder;
mod conventions;
mod csharp;
mod detect;
mod excerpt;
mod expressions;
mod go;
pub mod ir;
mod java;
mod javascript;
mod jumps;
mod kotlin;
mod notebook;
mod operators;
pub mod outline;
mod parse;
mod php;
mod python;
mod respell;
mod ruby;
mod rust;
pub mod template;
mod tree;

pub use builder::{Builder, MAX_NESTING};
pub use conventions::{Conventions, ViewRequest};
pub use detect::{grammar_extension, interpreter, is_notebook, is_read, is_xml};
pub use parse::{Unparsed, lower, lower_file, parse, parse_with};
pub use tree::{Tree, folder_of, folders_above, folders_matching, join_path, parse_json};
use tree_sitter::Node;

pub static LANGUAGES: [&Language; 9] = [
    &python::LANGUAGE,
    &javascript::LANGUAGE,
    &java::LANGUAGE,
    &go::LANGUAGE,
    &php::LANGUAGE,
    &csharp::LANGUAGE,
    &ruby::LANGUAGE,
    &rust::LANGUAGE,
    &kotlin::LANGUAGE,
];

/// Everything that the engine knows about one language.
pub struct Language {
    /// As written in a spec's `language`.
    pub name: &'static str,
    /// In lower case, without the dot.
    pub extensions: &'static [&'static str],
    /// The grammar for a file with this extension.
    pub grammar: fn(extension: &str) -> tree_sitter::Language,
    /// What to try when that grammar finds an error: code that it lacks, spelled another way.
    pub respellings: &'static [respell::Respelling],
    /// And then the grammar of this other extension, if there is one.
    pub fallback: fn(extension: &str) -> Option<&'static str>,
    /// Lowers the root node into the builder's module.
    pub lower: fn(&mut Builder<'_>, Node<'_>),
    /// The file that holds `module`, as imported by the file `from`; or, where a package is a
    /// folder, that folder. It looks paths up and never lists the whole tree. The engine also asks
    /// for `module.member` when `module` is not found or lacks the member.
    pub locate: fn(tree: &dyn Tree, from: &str, module: &str) -> Option<String>,
    /// The node kinds of comments.
    pub comments: &'static [&'static str],
    /// The node kinds of string literals.
    pub strings: &'static [&'static str],
    pub traits: Traits,
    pub conventions: Conventions,
}

impl Language {
    /// The name that it shares with the languages whose code it can call.
    pub fn family(&self) -> &'static str {
        self.traits.platform.unwrap_or(self.name)
    }
}

/// The ways in which languages differ in meaning.
pub struct Traits {
    /// The language whose libraries and code it uses as its own, and which can use its code.
    pub platform: Option<&'static str>,
    pub sharing: Sharing,
    /// Assigning to a name makes it local to the function, unless it is in `Function::outer`.
    pub assignment_declares: bool,
    /// A name that starts with this is a variable, which a function sees only when it is its own,
    /// an enclosing function's, in `Function::outer`, or known to the specs: PHP's `$`.
    pub variable_sigil: Option<char>,
    /// A bare name may be a field or method of the enclosing class.
    pub implicit_this: bool,
    /// A call of a bare name goes to the receiver's method, or else to a function, and never to a variable.
    pub implicit_receiver: bool,
    /// A call without arguments may be the reading of a field.
    pub calls_read_fields: bool,
    /// A class has methods apart from its instances', and is their receiver.
    pub class_methods: bool,
    /// Named arguments that a function does not declare are its last argument, as a map.
    pub options_hash: bool,
    /// A closure with several parameters that is given one list takes it apart.
    pub blocks_destructure: bool,
    /// Other modules see only `Module::exports`, not every top-level name.
    pub explicit_exports: bool,
    /// A value declared as a number is one at run time.
    pub types_enforced: bool,
    /// Calling a class constructs it, without `new`.
    pub calls_construct: bool,
    /// Lists and maps are copied on assignment.
    pub copies_collections: bool,
    /// Iterating over a map yields its keys, not its values.
    pub iterates_keys: bool,
    /// Iterating over a map yields pairs of a key and its value.
    pub iterates_entries: bool,
    /// `map[key]` throws when the map lacks the key.
    pub missing_keys_throw: bool,
    /// Objects inherit from prototypes that can be polluted.
    pub prototypes: bool,
    /// `a.b` and `a["b"]` are the same.
    pub members_are_keys: bool,
    /// A method and a field may share a name, and a field cannot be called.
    pub methods_are_not_fields: bool,
    /// Methods of one name are told apart by their parameters.
    pub overloads: bool,
    /// Methods are declared outside their type, in any file of its package.
    pub loose_methods: bool,
    /// A bare name may be a property, whose getter or setter runs, or a library base's field.
    pub properties: bool,
    /// `a.name` calls `a.getName()`, and assigning to it `a.setName(…)`.
    pub getters_are_properties: bool,
    /// Any file may add methods to a type: see `Function::is_extension`.
    pub extension_methods: bool,
    /// Each file is a module, from which its imports start, and may give methods to any type.
    pub files_are_modules: bool,
    /// A type implements an interface by having its methods, without naming it.
    pub structural_interfaces: bool,
    /// A decorator is a function that wraps the one below it.
    pub decorators_wrap: bool,
    /// A function has methods of its own: `exec.call(…)`.
    pub functions_are_objects: bool,
    /// A string can be called as the function of that name.
    pub strings_name_functions: bool,
    /// A call's last result is its error.
    pub returns_errors: bool,
    /// `folder / name` may join paths.
    pub slash_joins_paths: bool,
    /// `replace` changes only the first match, unless a flag or the method's name says otherwise.
    pub replaces_first: bool,
    /// Names of functions, classes and methods match in any letter case.
    pub ignores_case: bool,
    /// Regular expressions backtrack.
    pub backtracks: bool,
    /// A pattern is written between delimiters, with its flags after them: `"/a/i"`.
    pub delimited_patterns: bool,
    /// Packages whose members need no import, such as `java.lang`. A name that nothing declares is
    /// always looked up at the root of the specs too.
    pub prelude: &'static [&'static str],
    /// Whether the grammar reports an error at this node although the code is valid and none of it is lost.
    pub is_false_error: fn(Node<'_>, text: &str) -> bool,
    pub special_methods: SpecialMethods,
}

impl Traits {
    /// No trait set; a language names the ones it has.
    pub const PLAIN: Traits = Traits {
        platform: None,
        sharing: Sharing::File,
        assignment_declares: false,
        variable_sigil: None,
        implicit_this: false,
        implicit_receiver: false,
        calls_read_fields: false,
        class_methods: false,
        options_hash: false,
        blocks_destructure: false,
        explicit_exports: false,
        types_enforced: false,
        calls_construct: false,
        copies_collections: false,
        iterates_keys: false,
        iterates_entries: false,
        missing_keys_throw: false,
        prototypes: false,
        members_are_keys: false,
        methods_are_not_fields: false,
        overloads: false,
        loose_methods: false,
        properties: false,
        getters_are_properties: false,
        extension_methods: false,
        files_are_modules: false,
        structural_interfaces: false,
        decorators_wrap: false,
        functions_are_objects: false,
        strings_name_functions: false,
        returns_errors: false,
        slash_joins_paths: false,
        replaces_first: false,
        ignores_case: false,
        backtracks: false,
        delimited_patterns: false,
        prelude: &[],
        is_false_error: |_, _| false,
        special_methods: SpecialMethods::NONE,
    };
}

/// The methods that the language calls for an object although the code does not name them.
pub struct SpecialMethods {
    /// It is used as text.
    pub text: Option<&'static str>,
    /// A member that it lacks is read.
    pub member: Option<&'static str>,
    /// It is indexed.
    pub element: Option<&'static str>,
    /// It is called.
    pub call: Option<&'static str>,
    /// A member is assigned: what stands before and after that member's name in the method's.
    pub setter: Option<(&'static str, &'static str)>,
}

impl SpecialMethods {
    pub const NONE: Self = Self {
        text: None,
        member: None,
        element: None,
        call: None,
        setter: None,
    };
}

/// Which top-level names of other files a file sees without importing them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    /// None.
    File,
    /// The class that each file of its package is named after.
    NamedFiles,
    /// Those of every file in its folder.
    Folder,
    /// Those of its namespace, and the global functions and classes of the whole project.
    Project,
    /// Those of the namespaces that it opens with an import of every member, in whichever files they are.
    Namespaces,
}

/// The language of the scripts in a page.
pub static BROWSER: &Language = &javascript::LANGUAGE;

pub fn extension(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comment_and_string_kinds_exist_in_the_grammars() {
        for language in LANGUAGES {
            let grammar = (language.grammar)(language.extensions[0]);
            for kind in language.comments.iter().chain(language.strings) {
                assert_ne!(
                    grammar.id_for_node_kind(kind, true),
                    0,
                    "{}: {kind}",
                    language.name
                );
            }
        }
    }
}
